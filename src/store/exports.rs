//! Exports, their recent executions, and each workspace's daily allowance of executions on demand.

use super::StoreResult;
use crate::crypto::Sealed;
use crate::model::*;
use async_trait::async_trait;
use jiff::Timestamp;

/// A store that only one process can open ends every lease as it opens.
#[async_trait]
pub trait ExportStore {
    /// Refused if the name is taken, or the workspace has `most`. `program` may have a hundred kilobytes.
    async fn create_export(
        &self,
        export: &ExportRecord,
        program: &Sealed,
        most: usize,
    ) -> StoreResult<Result<(), ExportConflict>>;

    /// By name.
    async fn exports_of(&self, workspace: WorkspaceId) -> StoreResult<Vec<ExportRecord>>;

    async fn export(&self, workspace: WorkspaceId, name: &str) -> StoreResult<Option<ExportRecord>>;

    async fn export_program(&self, id: ExportId) -> StoreResult<Option<Sealed>>;

    /// [`ExportRecord::apply`] to the export and its workspace's allowance, as one step. Returns both as they then
    /// are. A renewal need not be durable.
    async fn change_export(
        &self,
        id: ExportId,
        change: &ExportChange,
    ) -> StoreResult<Result<(ExportRecord, ExportAllowance), ExportConflict>>;

    /// [`ExportRecord::edit`] and a new program, as one step. Returns the export as it then is.
    async fn edit_export(&self, id: ExportId, edit: &ExportEdit, program: &Sealed)
    -> StoreResult<Option<ExportRecord>>;

    /// Returns what was there, whose files the caller deletes.
    async fn delete_export(&self, id: ExportId) -> StoreResult<Option<ExportRecord>>;

    /// Those whose `next_due` is before `now`, the longest due first.
    async fn due_exports(&self, now: Timestamp, limit: usize) -> StoreResult<Vec<ExportRecord>>;

    async fn export_allowance(&self, workspace: WorkspaceId) -> StoreResult<ExportAllowance>;

    async fn set_export_limit(&self, workspace: WorkspaceId, limit: Option<u32>) -> StoreResult<()>;
}
