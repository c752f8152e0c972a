//! The audit of runs: writing it, trimming it and reading it back.
//!
//! A run that only reads goes into the `batch`. One that tries a change leaves a `trail` as it goes. Both are
//! `stored` in blocks, which `search` turns into `record`s. The records of sent changes have a `room` that nothing
//! else can take.

mod activity;
mod batch;
mod csv;
mod filter;
mod keeper;
mod query;
mod record;
mod recovery;
mod room;
mod search;
mod stored;
mod trail;

pub(super) use self::batch::Batch;
pub use self::filter::{Filter, Kind, OUTCOMES, Viewer};
pub(super) use self::keeper::keep;
pub use self::query::{AuditQuery, QueryError};
pub use self::record::{AuditedChange, EventFacts, Record, RunDetail, RunFacts};
pub use self::search::{Found, Search};
pub use self::stored::{FinishedRun, Tally};
pub(super) use self::trail::Trail;
