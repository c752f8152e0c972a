//! Everything between a door and a user's controller. [`Tenants::run`] is the one way to run a program.
//!
//! The `directory` finds the user's `actor`, which gives the run a turn. `run` leases a worker, and `host` answers
//! its questions. Every request to the controller goes through `call`. A run that outlasts its request goes the same
//! way, watched over by `background`.

mod actor;
pub mod audit;
mod background;
mod call;
mod catalogs;
mod checkup;
mod credentials;
mod directory;
mod failures;
mod files;
mod host;
mod job;
mod ledger;
pub mod mask;
mod pins;
mod quota;
mod report;
mod request;
mod reservation;
mod revocation;
mod run;
mod transcript;
mod unknown_arguments;

use std::pin::pin;
use std::sync::Arc;

pub use background::{Lease, LongRun};
pub use checkup::Certificate;
pub use credentials::{ControllerForm, SaveError};
pub use files::{FileInfo, Withheld};
pub use job::{ExportFile, Waiting};
pub use pins::{Approval, MAX_PINS};
pub use quota::Quota;
pub use report::{ErrorCode, Report, RunError, Verdict, even_null};
pub use request::{OnDisconnect, RunRequest};

use self::catalogs::Catalogs;
use self::directory::Directory;
use self::job::Job;
use self::request::Order;
use crate::accounts::{Accounts, Caller};
use crate::keyed_semaphore::KeyedSemaphore;
use crate::sandbox::Pool;
use crate::store::{RunId, Services, StoreResult, UserId};

#[derive(Clone)]
pub struct Tenants(Arc<Shared>);

struct Shared {
    services: Arc<Services>,
    pool: Pool,
    catalogs: Catalogs,
    directory: Directory,
    batch: audit::Batch,
    background: background::Background,
    /// Programs' searches of the audit log. The doors count theirs.
    activity_searches: KeyedSemaphore<UserId>,
}

impl Shared {
    async fn is_still_valid(&self, caller: &Caller) -> StoreResult<bool> {
        Accounts::new(self.services.clone()).is_still_valid(caller).await
    }
}

impl Tenants {
    /// Must be called on an actix arbiter.
    pub fn new(services: Arc<Services>, pool: Pool) -> Tenants {
        let (catalogs, directory, batch, background) = Default::default();
        let activity_searches = KeyedSemaphore::new(services.limits().audit_searches_per_user);
        let shared = Arc::new(Shared { activity_searches, services, pool, catalogs, directory, batch, background });
        actix::spawn(audit::keep(Arc::downgrade(&shared)));
        Tenants(shared)
    }

    /// Runs the tool. `arguments` are the tool's, as JSON. Must be called on an actix arbiter.
    pub async fn run(&self, caller: Caller, arguments: &str, waiting: impl Into<Waiting>) -> Report {
        let user = caller.user;
        let mut warnings = Vec::new();
        let order = Order::parse(arguments, self.0.services.limits(), &mut warnings);
        let work = pin!(async { self.carry_out(caller.clone(), order?, waiting.into()).await });
        let Some(report) = self.0.unless_revoked(&caller, work).await else { return Report::withheld() };
        let mut report = report.unwrap_or_else(|refusal| {
            self.0.services.metrics.run_refused(user.0, refusal.code.name());
            Report::refused(refusal)
        });
        report.warnings.append(&mut warnings);
        report
    }

    async fn carry_out(&self, caller: Caller, order: Order, waiting: Waiting) -> Result<Report, RunError> {
        let (services, Waiting { on_disconnect, patience, progress }) = (&self.0.services, waiting);
        let withheld = |withheld| match withheld {
            Withheld::Store(error) => RunError::internal(error),
            refusal => RunError::new(ErrorCode::InvalidArguments, refusal.to_string()),
        };
        let id = match order {
            Order::Run(request) => {
                let job = Job { id: RunId::new(services.clock.now()), seat: None, export: None, progress };
                return self.submit(caller, request, job, on_disconnect, None).await;
            }
            Order::Start(request) => self.start_in_background(caller.clone(), request).await?,
            Order::Collect { id, cancel: true } => self.cancel(&caller, id).await.map(|()| id).map_err(withheld)?,
            Order::Collect { id, cancel: false } => id,
        };
        let collected = self.wait_for(&caller, id, patience, progress.as_ref()).await;
        // The run may be under way all the same, so its id must not be lost.
        Ok(collected.unwrap_or_else(|error| Report { run_id: Some(id), ..Report::refused(withheld(error)) }))
    }
}
