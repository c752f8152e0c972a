//! Running programs. [`Runs::run`] is the one way to run one.
//!
//! The user's `actor` admits a run. `run` leases a worker, and `host` answers its questions. A run that outlasts its
//! request goes the same way, with a `long_run` beside it, and `background` keeps its result. An `undo` is
//! such a run, with no worker.

mod activity;
mod actor;
mod background;
mod host;
mod job;
mod long_run;
mod outputs;
mod report;
mod request;
mod reservation;
mod revocation;
mod run;
mod syntax;
mod table;
mod transcript;
mod undo;
mod unknown_arguments;

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::sync::Notify;

use self::actor::Directory;
use self::job::Job;
pub use self::job::{ExportFile, Waiting};
pub use self::long_run::{LeaseState, LongRun};
pub use self::report::{Report, RunError};
use self::request::Order;
pub use self::request::{OnDisconnect, RunRequest};
pub use self::undo::Undoability;
use crate::calls::Calls;
use crate::files::Withheld;
use crate::keyed_semaphore::KeyedSemaphore;
use crate::model::{Caller, ErrorCode, RunId, UserId};
use crate::sandbox::Pool;
use crate::services::Services;

#[derive(Clone)]
pub struct Runs(Arc<Shared>);

struct Shared {
    services: Arc<Services>,
    calls: Calls,
    pool: Pool,
    directory: Directory,
    started_at: jiff::Timestamp,
    is_closing: AtomicBool,
    /// Spares a reader on this replica the wait for its next look at the store.
    background_run_ended: Notify,
    /// Programs' searches of the audit log. The doors count theirs.
    activity_searches: KeyedSemaphore<UserId>,
}

impl Runs {
    pub fn new(calls: Calls, pool: Pool) -> Runs {
        Runs(Arc::new(Shared {
            services: calls.services.clone(),
            started_at: calls.services.clock.now(),
            activity_searches: KeyedSemaphore::new(calls.services.limits().audit_searches_per_user),
            calls,
            pool,
            directory: Directory::default(),
            is_closing: AtomicBool::new(false),
            background_run_ended: Notify::new(),
        }))
    }

    /// For a gateway that is stopping: within a second, its long runs end as `interrupted`.
    pub fn interrupt_long_runs(&self) {
        self.0.is_closing.store(true, Relaxed);
    }

    /// Runs the tool. `arguments` are the tool's, as JSON. Must be called on an actix arbiter.
    pub async fn run(&self, caller: Caller, arguments: &str, waiting: impl Into<Waiting>) -> Report {
        let user = caller.user;
        let mut warnings = Vec::new();
        let order = Order::parse(arguments, self.0.services.limits(), &mut warnings);
        let work = pin!(async { self.carry_out(caller.clone(), order?, waiting.into()).await });
        let Some(report) = self.unless_revoked(&caller, work).await else { return Report::withheld(caller.reader()) };
        let mut report = report.unwrap_or_else(|refusal| {
            self.0.services.metrics.run_refused(user.0, refusal.code.name());
            Report::refused(refusal)
        });
        report.warnings.append(&mut warnings);
        report.for_reader(caller.reader())
    }

    async fn carry_out(&self, caller: Caller, order: Order, waiting: Waiting) -> Result<Report, RunError> {
        let services = &self.0.services;
        let Waiting { on_disconnect, patience, progress } = waiting;
        let withheld = |withheld| match withheld {
            Withheld::Store(error) => RunError::internal(error),
            refusal => RunError::new(ErrorCode::InvalidArguments, refusal.to_string()),
        };
        let id = match order {
            Order::Run(request) => {
                let job =
                    Job { id: RunId::new(services.clock.now()), long_run: None, export: None, undo: None, progress };
                return actor::submit(&self.0, caller, request, job, on_disconnect).await;
            }
            Order::Start(request) => self.start_in_background(caller.clone(), request, None).await?,
            Order::Undo(request) => self.start_undo(&caller, request).await?,
            Order::Collect { id, cancel: true } => self.cancel(&caller, id).await.map(|()| id).map_err(withheld)?,
            Order::Collect { id, cancel: false } => id,
        };
        let collected = self.wait_for(&caller, id, patience, progress.as_ref()).await;
        // The run may be under way all the same, so its id must not be lost.
        Ok(collected.unwrap_or_else(|error| Report { run_id: Some(id), ..Report::refused(withheld(error)) }))
    }
}
