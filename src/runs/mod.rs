//! Running programs. [`Runs::run`] is the one way to run a program.
//!
//! The `directory` finds the user's `actor`, which gives the run a turn. `run` leases a worker, and `host` answers
//! its questions. Every request to the controller goes through `call`. A run that outlasts its request goes the same
//! way, watched over by `background`.

mod activity;
mod actor;
mod background;
mod call;
mod directory;
mod failures;
mod host;
mod job;
mod ledger;
mod recovery;
mod report;
mod request;
mod reservation;
mod revocation;
mod run;
mod saving;
mod table;
mod trail;
mod transcript;
mod unknown_arguments;

use std::pin::pin;
use std::sync::Arc;

pub use background::{Lease, LongRun};
pub use job::{ExportFile, Waiting};
pub use report::{Report, RunError, even_null};
pub use request::{OnDisconnect, RunRequest};

use self::directory::Directory;
use self::job::Job;
use self::request::Order;
use crate::accounts::Accounts;
use crate::audit::Audit;
use crate::controllers::Controllers;
use crate::files::Withheld;
use crate::keyed_semaphore::KeyedSemaphore;
use crate::model::{Caller, ErrorCode, RunId, UserId};
use crate::sandbox::Pool;
use crate::services::Services;

#[derive(Clone)]
pub struct Runs(Arc<Shared>);

struct Shared {
    services: Arc<Services>,
    pool: Pool,
    accounts: Accounts,
    controllers: Controllers,
    audit: Arc<Audit>,
    directory: Directory,
    background: background::Background,
    /// Programs' searches of the audit log. The doors count theirs.
    activity_searches: KeyedSemaphore<UserId>,
}

impl Runs {
    pub fn new(
        services: Arc<Services>,
        accounts: Accounts,
        controllers: Controllers,
        audit: Arc<Audit>,
        pool: Pool,
    ) -> Runs {
        Runs(Arc::new(Shared {
            activity_searches: KeyedSemaphore::new(services.limits().audit_searches_per_user),
            directory: Directory::default(),
            background: background::Background::default(),
            services,
            pool,
            accounts,
            controllers,
            audit,
        }))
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
