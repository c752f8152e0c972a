//! Exports: named programs whose rows become a file, on a schedule or on demand, for a whole workspace.
//!
//! `definition` checks and stores one, `execution` runs it through `runs`, `scheduler` fires those that are due,
//! and `view` is what members see.

mod allowance;
mod definition;
mod execution;
mod moving;
mod schedule;
mod scheduler;
mod templates;
mod view;

use std::sync::Arc;

pub use self::allowance::DailyQuota;
pub use self::definition::{ExportPatch, NewExport};
pub use self::templates::{TEMPLATES, Template};
pub use self::view::{ExecutionView, ExportView, Preview};
use crate::files::Files;
use crate::keyed_semaphore::KeyedSemaphore;
use crate::model::{ExportRecord, UserId, UserRecord};
use crate::runs::{RunError, Runs};
use crate::services::Services;
use crate::store::StoreError;

#[derive(Clone)]
pub struct Exports {
    services: Arc<Services>,
    runs: Runs,
    files: Files,
    /// One at a time for each user, since each takes a worker.
    syntax_checks: Arc<KeyedSemaphore<UserId>>,
}

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("{1}")]
    Invalid(&'static str, String),
    #[error("{0}")]
    NotFound(String),
    #[error(
        "only its creator can delete an export, or a workspace admin who is signed in or has a management token with write access"
    )]
    NotYours,
    #[error("only its creator can edit an export, since it reads their controller")]
    NotItsCreator,
    #[error("this export is disabled, because {0}")]
    Disabled(&'static str),
    #[error("this export is running already: wait for that execution to end")]
    Running,
    #[error("the workspace's {limit} exports on demand a day are used up. {1}", limit = .0.daily_limit)]
    AllowanceSpent(DailyQuota, &'static str),
    #[error("{why}. {advice}", why = .0.message, advice = .0.advice.as_deref().unwrap_or_default())]
    NotStarted(RunError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub type ExportResult<T> = Result<T, ExportError>;

impl Exports {
    pub fn new(services: Arc<Services>, runs: Runs, files: Files) -> Exports {
        Exports { services, runs, files, syntax_checks: Arc::new(KeyedSemaphore::new(1)) }
    }

    async fn find(&self, member: &UserRecord, name: &str) -> ExportResult<ExportRecord> {
        let export = self.services.store.export(member.workspace, &name.trim().to_lowercase()).await?;
        export.ok_or_else(|| ExportError::NotFound(format!("the workspace has no export named {name:.100}")))
    }
}
