//! The one way to a controller's API. Every check sits in the [`Executor`], which needs no worker.
//!
//! `prepare` makes one request of what a program wrote. One that changes something is a [`Change`], a value that can be
//! stored and applied later. The `ledger` lists what was asked and what came of it, and the `journal` makes that durable.
//! `sending` is the way of one change, which the `tracker` reads before and after. `undo` takes a run's changes back.

mod change;
mod client;
mod executor;
mod failures;
mod hints;
mod journal;
mod ledger;
mod masker;
mod notes;
mod objects;
mod prepare;
mod reading;
mod recent_reads;
mod relay;
mod reset_guard;
mod run_files;
mod save_as;
mod sending;
mod tracker;
mod undo;

use std::sync::Arc;

use tokio::time::Instant;

pub use self::change::Change;
pub use self::executor::{Executor, Response};
pub(crate) use self::ledger::{CallSummary, Ledger, Target};
pub(crate) use self::notes::{Notes, cut, length};
pub(crate) use self::undo::{UndoError, UndoOrder, conflict_sentence};
use crate::accounts::Accounts;
use crate::audit::Audit;
use crate::controllers::Controllers;
use crate::model::{Caller, ControllerId, ExportId, RunId, WorkspaceId};
use crate::services::Services;
use crate::smartzone::CallError;

type CallResult<T> = Result<T, CallError>;

/// How the ids that a dry run makes up begin.
const PLANNED_ID: &str = "planned-";

fn is_planned_id(text: &str) -> bool {
    text.strip_prefix(PLANNED_ID).is_some_and(|number| number.parse::<u32>().is_ok())
}

/// The rooms that an [`Executor`] works with.
#[derive(Clone)]
pub struct Calls {
    pub services: Arc<Services>,
    pub accounts: Accounts,
    pub controllers: Controllers,
    pub audit: Arc<Audit>,
}

/// For whom an [`Executor`] works, and within which bounds. The audit log keeps it as one run.
pub struct Mandate<'a> {
    pub run: RunId,
    pub caller: &'a Caller,
    pub workspace: WorkspaceId,
    pub controller: ControllerId,
    pub program: &'a str,
    /// JSON, or empty.
    pub input: &'a [u8],
    pub dry_run: bool,
    pub max_changes: usize,
    pub started: Instant,
    pub deadline: Instant,
    pub export: Option<ExportId>,
    pub undoes: Option<RunId>,
    /// It takes no run from the quota, and is not refused for want of room in the audit log.
    pub is_free: bool,
}

impl Mandate<'_> {
    fn time_left(&self) -> std::time::Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}
