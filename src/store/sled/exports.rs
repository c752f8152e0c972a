use async_trait::async_trait;
use jiff::Timestamp;

use super::SledStore;
use super::files::timed;
use super::table::{MAX_VALUE, Table, Transaction, owned};
use crate::crypto::Sealed;
use crate::model::{
    ExportAllowance, ExportChange, ExportConflict, ExportEdit, ExportId, ExportRecord, UserId, WorkspaceId,
};
use crate::store::{ExportStore, StoreResult};

pub(super) const EXPORTS: Table<ExportRecord> = Table::new("export");
/// By export and part.
pub(super) const PROGRAMS: Table<Sealed> = Table::new("export-program");
/// By workspace.
pub(super) const ALLOWANCES: Table<ExportAllowance> = Table::new("export-allowance");

type Index = Table<ExportId>;
const NAMES: Index = Table::new("export-name");
const CREATORS: Index = Table::new("export-creator");
const DUE: Index = Table::new("export-due");
const LEASED: Index = Table::new("export-leased");

/// Every index entry that leads to `export`.
fn entries(export: &ExportRecord) -> impl Iterator<Item = (Index, Vec<u8>)> {
    let entries = [
        (NAMES, Some(owned(export.workspace, &export.name))),
        (CREATORS, Some(owned(export.creator, export.id))),
        (DUE, export.next_due.map(|due| timed(due, export.id))),
        (LEASED, export.is_running(Timestamp::UNIX_EPOCH).then(|| export.id.0.into())),
    ];
    entries.into_iter().filter_map(|(index, key)| Some((index, key?)))
}

pub(super) fn put(tx: &mut Transaction, export: &ExportRecord) -> StoreResult<()> {
    entries(export).try_for_each(|(index, key)| tx.put(&index, key, &export.id))?;
    tx.put(&EXPORTS, export.id, export)
}

pub(super) fn put_program(tx: &mut Transaction, id: ExportId, program: &Sealed) -> StoreResult<()> {
    let mut parts = (0u32..).zip(program.0.chunks(MAX_VALUE / 2));
    parts.try_for_each(|(index, part)| tx.put(&PROGRAMS, owned(id, index.to_be_bytes()), &Sealed(part.to_vec())))
}

fn unlink(tx: &mut Transaction, export: &ExportRecord) {
    entries(export).for_each(|(index, key)| tx.remove(&index, key));
}

fn remove(tx: &mut Transaction, id: ExportId) -> StoreResult<Option<ExportRecord>> {
    let Some(export) = EXPORTS.get(tx.db, id)? else { return Ok(None) };
    unlink(tx, &export);
    tx.remove(&EXPORTS, id);
    tx.remove_all(&PROGRAMS, id).map(|()| Some(export))
}

fn load(db: &sled::Tree, ids: impl Iterator<Item = StoreResult<ExportId>>) -> StoreResult<Vec<ExportRecord>> {
    ids.map(|id| EXPORTS.get(db, id?)).filter_map(Result::transpose).collect()
}

/// Whoever held them is gone, since this process has the folder.
pub(super) fn end_leases(tx: &mut Transaction) -> StoreResult<()> {
    for mut export in load(tx.db, LEASED.scan(tx.db, []))? {
        unlink(tx, &export);
        export.history.iter_mut().for_each(|execution| execution.lease_until = Timestamp::UNIX_EPOCH);
        put(tx, &export)?;
    }
    Ok(())
}

pub(super) fn erase(store: &SledStore, user: UserId) -> StoreResult<()> {
    CREATORS.scan(store.db(), user).try_for_each(|id| store.write_soon(|tx| remove(tx, id?)).map(drop))
}

#[async_trait]
impl ExportStore for SledStore {
    async fn create_export(
        &self,
        export: &ExportRecord,
        program: &Sealed,
        most: usize,
    ) -> StoreResult<Result<(), ExportConflict>> {
        self.write(|tx| {
            let name_taken = NAMES.get(tx.db, owned(export.workspace, &export.name))?.is_some();
            let allowed = ExportConflict::check_new(name_taken, NAMES.scan(tx.db, export.workspace).count(), most);
            if allowed.is_err() {
                return Ok(allowed);
            }
            put_program(tx, export.id, program)?;
            put(tx, export).map(Ok)
        })
        .await
    }

    async fn exports_of(&self, workspace: WorkspaceId) -> StoreResult<Vec<ExportRecord>> {
        load(self.db(), NAMES.scan(self.db(), workspace))
    }

    async fn export(&self, workspace: WorkspaceId, name: &str) -> StoreResult<Option<ExportRecord>> {
        NAMES.get(self.db(), owned(workspace, name))?.map_or(Ok(None), |id| EXPORTS.get(self.db(), id))
    }

    async fn export_program(&self, id: ExportId) -> StoreResult<Option<Sealed>> {
        let parts = PROGRAMS.scan(self.db(), id).map(|part| Ok(part?.0));
        let whole = parts.collect::<StoreResult<Vec<_>>>()?.concat();
        Ok((!whole.is_empty()).then_some(Sealed(whole)))
    }

    async fn change_export(
        &self,
        id: ExportId,
        change: &ExportChange,
    ) -> StoreResult<Result<(ExportRecord, ExportAllowance), ExportConflict>> {
        let apply = |tx: &mut Transaction| {
            let Some(old) = EXPORTS.get(tx.db, id)? else { return Ok(Err(ExportConflict::Gone)) };
            let (mut new, mut allowance) = (old.clone(), ALLOWANCES.get(tx.db, old.workspace)?.unwrap_or_default());
            if let Err(conflict) = new.apply(change, &mut allowance) {
                return Ok(Err(conflict));
            }
            if matches!(change, ExportChange::Demand { .. }) {
                tx.put(&ALLOWANCES, old.workspace, &allowance)?;
            }
            unlink(tx, &old);
            put(tx, &new).map(|()| Ok((new, allowance)))
        };
        match change {
            ExportChange::Renew { .. } => Ok(self.write_soon(apply)?.0),
            _ => self.write(apply).await,
        }
    }

    async fn edit_export(
        &self,
        id: ExportId,
        edit: &ExportEdit,
        program: &Sealed,
    ) -> StoreResult<Option<ExportRecord>> {
        self.write(|tx| {
            let Some(mut export) = remove(tx, id)? else { return Ok(None) };
            export.edit(edit);
            put_program(tx, id, program)?;
            put(tx, &export).map(|()| Some(export))
        })
        .await
    }

    async fn delete_export(&self, id: ExportId) -> StoreResult<Option<ExportRecord>> {
        self.write(|tx| remove(tx, id)).await
    }

    async fn due_exports(&self, now: Timestamp, limit: usize) -> StoreResult<Vec<ExportRecord>> {
        load(self.db(), DUE.range(self.db(), Vec::new()..timed(now, [])).take(limit))
    }

    async fn export_allowance(&self, workspace: WorkspaceId) -> StoreResult<ExportAllowance> {
        Ok(ALLOWANCES.get(self.db(), workspace)?.unwrap_or_default())
    }

    async fn set_export_limit(&self, workspace: WorkspaceId, limit: Option<u32>) -> StoreResult<()> {
        self.write(|tx| {
            let allowance = ALLOWANCES.get(tx.db, workspace)?.unwrap_or_default();
            tx.put(&ALLOWANCES, workspace, &ExportAllowance { limit, ..allowance })
        })
        .await
    }
}
