use async_trait::async_trait;
use jiff::Timestamp;

use super::PostgresStore;
use super::lease::{Lease, record};
use super::values::{Json, params};
use crate::crypto::Sealed;
use crate::model::{ExportAllowance, ExportChange, ExportConflict, ExportEdit, ExportId, ExportRecord, WorkspaceId};
use crate::store::{ExportStore, StoreResult};

const ALLOWANCE: &str = "SELECT record FROM export_allowances WHERE workspace = $1";
const NAMED: &str = "SELECT record FROM exports WHERE workspace = $1 AND name = $2";

pub(super) fn put(tx: &mut Lease, export: &ExportRecord, program: &Sealed) {
    let ExportRecord { id, workspace, name, creator, next_due, .. } = export;
    let row = params![id, workspace, name, creator, next_due, Json(export), program];
    tx.queue("INSERT INTO exports VALUES ($1, $2, $3, $4, $5, $6, $7)", row);
}

pub(super) fn put_allowance(tx: &mut Lease, workspace: WorkspaceId, allowance: ExportAllowance) {
    let sql = "INSERT INTO export_allowances VALUES ($1, $2) ON CONFLICT (workspace) DO UPDATE SET record = $2";
    tx.queue(sql, params![workspace, Json(allowance)]);
}

async fn lock_allowance(tx: &mut Lease, workspace: WorkspaceId) -> StoreResult<ExportAllowance> {
    tx.lock("export allowance", workspace);
    Ok(tx.record(ALLOWANCE, params![workspace]).await?.unwrap_or_default())
}

#[async_trait]
impl ExportStore for PostgresStore {
    async fn create_export(
        &self,
        export: &ExportRecord,
        program: &Sealed,
        most: usize,
    ) -> StoreResult<Result<(), ExportConflict>> {
        let mut tx = self.begin_locked("exports", export.workspace).await?;
        tx.queue(NAMED, params![export.workspace, export.name]);
        tx.queue("SELECT FROM exports WHERE workspace = $1", params![export.workspace]);
        let [named, all] = tx.send().await?;
        let allowed = ExportConflict::check_new(!named.is_empty(), all.len(), most);
        if allowed.is_ok() {
            put(&mut tx, export, program);
            tx.commit().await?;
        }
        Ok(allowed)
    }

    async fn exports_of(&self, workspace: WorkspaceId) -> StoreResult<Vec<ExportRecord>> {
        self.records("SELECT record FROM exports WHERE workspace = $1 ORDER BY name", params![workspace]).await
    }

    async fn export(&self, workspace: WorkspaceId, name: &str) -> StoreResult<Option<ExportRecord>> {
        self.record(NAMED, params![workspace, name]).await
    }

    async fn export_program(&self, id: ExportId) -> StoreResult<Option<Sealed>> {
        Ok(self.bytes("SELECT program FROM exports WHERE id = $1", params![id]).await?.map(Sealed))
    }

    async fn change_export(
        &self,
        id: ExportId,
        change: &ExportChange,
    ) -> StoreResult<Result<(ExportRecord, ExportAllowance), ExportConflict>> {
        let mut tx = self.begin_locked("export", id).await?;
        tx.queue("SELECT record FROM exports WHERE id = $1 FOR UPDATE", params![id]);
        tx.queue("SELECT a.record FROM export_allowances a JOIN exports USING (workspace) WHERE id = $1", params![id]);
        let [export, allowance] = tx.send().await?;
        let Some(mut export) = record::<ExportRecord>(&export)? else { return Ok(Err(ExportConflict::Gone)) };
        let is_charged = matches!(change, ExportChange::Demand { .. });
        let mut allowance = match is_charged {
            true => lock_allowance(&mut tx, export.workspace).await?,
            false => record(&allowance)?.unwrap_or_default(),
        };
        if let Err(conflict) = export.apply(change, &mut allowance) {
            return Ok(Err(conflict));
        }
        if is_charged {
            put_allowance(&mut tx, export.workspace, allowance);
        }
        let sql = "UPDATE exports SET next_due = $2, record = $3 WHERE id = $1";
        tx.queue(sql, params![id, export.next_due, Json(&export)]);
        tx.commit().await.map(|()| Ok((export, allowance)))
    }

    async fn edit_export(
        &self,
        id: ExportId,
        edit: &ExportEdit,
        program: &Sealed,
    ) -> StoreResult<Option<ExportRecord>> {
        let mut tx = self.begin_locked("export", id).await?;
        let found =
            tx.record::<ExportRecord>("SELECT record FROM exports WHERE id = $1 FOR UPDATE", params![id]).await?;
        let Some(mut export) = found else { return Ok(None) };
        export.edit(edit);
        let sql = "UPDATE exports SET next_due = $2, record = $3, program = $4 WHERE id = $1";
        tx.queue(sql, params![id, export.next_due, Json(&export), program]);
        tx.commit().await.map(|()| Some(export))
    }

    async fn delete_export(&self, id: ExportId) -> StoreResult<Option<ExportRecord>> {
        self.record("DELETE FROM exports WHERE id = $1 RETURNING record", params![id]).await
    }

    async fn due_exports(&self, now: Timestamp, limit: usize) -> StoreResult<Vec<ExportRecord>> {
        let sql = "SELECT record FROM exports WHERE next_due < $1 ORDER BY next_due, id LIMIT $2";
        self.records(sql, params![now, limit]).await
    }

    async fn export_allowance(&self, workspace: WorkspaceId) -> StoreResult<ExportAllowance> {
        Ok(self.record(ALLOWANCE, params![workspace]).await?.unwrap_or_default())
    }

    async fn set_export_limit(&self, workspace: WorkspaceId, limit: Option<u32>) -> StoreResult<()> {
        let mut tx = self.begin().await?;
        let allowance = lock_allowance(&mut tx, workspace).await?;
        put_allowance(&mut tx, workspace, ExportAllowance { limit, ..allowance });
        tx.commit().await
    }
}
