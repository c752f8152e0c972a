//! Everything between a door and a user's controller. [`Tenants::run`] is the one way to run a program.
//!
//! The `directory` finds the user's `actor`, which gives the run a turn. `run` leases a worker, and `host` answers
//! its questions. Every request to the controller goes through `call`.

mod actor;
pub mod audit;
mod call;
mod catalogs;
mod checkup;
mod credentials;
mod directory;
mod host;
mod ledger;
pub mod mask;
mod pins;
mod quota;
mod report;
mod request;
mod run;

use std::sync::Arc;

pub use checkup::Certificate;
pub use credentials::{ControllerForm, SaveError};
pub use pins::{Approval, MAX_PINS};
pub use quota::Quota;
pub use report::{ErrorCode, Report, RunError};
pub use request::{OnDisconnect, RunRequest};

use self::catalogs::Catalogs;
use self::directory::Directory;
use crate::accounts::Caller;
use crate::sandbox::Pool;
use crate::store::Services;

#[derive(Clone)]
pub struct Tenants(Arc<Shared>);

struct Shared {
    services: Arc<Services>,
    pool: Pool,
    catalogs: Catalogs,
    directory: Directory,
    batch: audit::Batch,
}

impl Tenants {
    /// Must be called on an actix arbiter.
    pub fn new(services: Arc<Services>, pool: Pool) -> Tenants {
        let (catalogs, directory, batch) = Default::default();
        let shared = Arc::new(Shared { services, pool, catalogs, directory, batch });
        actix::spawn(audit::keep(Arc::downgrade(&shared)));
        Tenants(shared)
    }

    /// Runs the tool. `arguments` are the tool's, as JSON. Must be called on an actix arbiter.
    pub async fn run(&self, caller: Caller, arguments: &str, on_disconnect: OnDisconnect) -> Report {
        let user = caller.user;
        let report = match RunRequest::parse(arguments, self.0.services.limits()) {
            Ok(request) => self.submit(caller, request, on_disconnect).await,
            Err(error) => Err(error),
        };
        report.unwrap_or_else(|refusal| {
            self.0.services.metrics.run_refused(user.0, refusal.code.name());
            Report::refused(refusal)
        })
    }
}
