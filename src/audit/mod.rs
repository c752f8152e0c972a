//! The audit log: writing it, trimming it and reading it back.
//!
//! A run that only reads goes into the `batch`, and one that tries a change gets a block to itself. Both are `stored`
//! in blocks, which `search` turns into `record`s. The records of sent changes have a `room` that nothing else can take.

mod batch;
mod csv;
pub(crate) mod details;
mod filter;
mod keeper;
mod needle;
mod query;
mod record;
pub(crate) mod room;
mod search;
pub(crate) mod stored;

use std::sync::Arc;

use self::batch::Batch;
pub use self::details::{ChangeDetails, field_in_words};
pub use self::filter::{Filter, Kind, OUTCOMES, Viewer};
pub use self::needle::Needle;
pub use self::query::{AuditQuery, QueryError};
pub use self::record::{AuditedChange, EventFacts, Record, RunDetail, RunFacts};
pub use self::search::{Found, Search};
pub use self::stored::{FinishedRun, Tally};
use crate::services::Services;

pub struct Audit {
    services: Arc<Services>,
    batch: Batch,
}

impl Audit {
    /// Must be called on an actix arbiter.
    pub fn start(services: Arc<Services>) -> Arc<Audit> {
        let audit = Arc::new(Audit { services, batch: Batch::default() });
        actix::spawn(keeper::keep(Arc::downgrade(&audit)));
        audit
    }
}
