//! Background runs. All that a reader needs is here, so that any replica can collect or cancel one.

use super::StoreResult;
use crate::crypto::Sealed;
use crate::model::*;
use async_trait::async_trait;
use jiff::Timestamp;

/// A store that only one process can open ends every lease as it opens.
#[async_trait]
pub trait RunStore {
    /// False, and nothing is written, if `most` of the user's runs are running at `run.started_at`.
    async fn begin_run(&self, run: &RunRecord, most: usize) -> StoreResult<bool>;

    /// Applies `change`, and replaces the run's report (up to a few hundred kilobytes) if one is given. Returns the
    /// record as it then is. A renewal need not be durable.
    async fn change_run(
        &self,
        user: UserId,
        id: RunId,
        change: RunChange,
        report: Option<Sealed>,
    ) -> StoreResult<Option<RunRecord>>;

    async fn run(&self, user: UserId, id: RunId) -> StoreResult<Option<RunRecord>>;

    /// At least as new as a record that was read before it.
    async fn run_report(&self, user: UserId, id: RunId) -> StoreResult<Option<Sealed>>;

    /// Newest first. Callers keep the list short.
    async fn runs_of(&self, user: UserId) -> StoreResult<Vec<RunRecord>>;

    /// Need not be durable.
    async fn delete_run(&self, user: UserId, id: RunId) -> StoreResult<()>;

    /// Deletes those that expired before `now`.
    async fn expire_runs(&self, now: Timestamp) -> StoreResult<()>;
}
