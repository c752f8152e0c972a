//! Exports, their recent executions, and each workspace's daily allowance of executions on demand.

use jiff::Timestamp;

use super::USER;
use super::controllers::own_controller;
use crate::crypto::Sealed;
use crate::model::*;
use crate::store::kind::{Index, Kind, Select, key, time_key};
use crate::store::transaction::{Mode, Transaction};
use crate::store::{Store, StoreResult};

/// The content is the export's program.
pub(in crate::store) static EXPORTS: Kind<ExportRecord> = Kind {
    indexes: &[NAME, CREATOR, DUE, LEASED],
    owner: Some(CREATOR.name),
    ..Kind::new("export", |export| key![export.id])
};
const NAME: Index<ExportRecord> = Index::unique("name", |export| Some(key![export.workspace, export.name]));
const CREATOR: Index<ExportRecord> = Index::shared("creator", |export| Some(key![export.creator]));
const DUE: Index<ExportRecord> = Index::shared("due", |export| export.next_due.map(|due| key![time_key(due)]));
const LEASED: Index<ExportRecord> =
    Index::shared("leased", |export| export.is_running(Timestamp::UNIX_EPOCH).then(Vec::new));

pub(super) static ALLOWANCES: Kind<(WorkspaceId, ExportAllowance)> =
    Kind::new("export_allowance", |(workspace, _)| key![workspace]);

impl Store {
    /// Refused if the name is taken, or the workspace has `most`. It names its creator's controller, if there is one.
    pub async fn create_export(
        &self,
        export: &ExportRecord,
        program: &Sealed,
        most: usize,
    ) -> StoreResult<Result<(), ExportConflict>> {
        let mut tx = self.lock("exports", export.workspace).await?;
        tx.lock(USER, export.creator).await?;
        let (held, own) = tx.both(EXPORTS.under(export.workspace).by(&NAME), own_controller(export.creator)).await?;
        let allowed = ExportConflict::check_new(held.iter().any(|other| other.name == export.name), held.len(), most);
        if allowed.is_ok() {
            let controller = export.controller.or(own.first().map(|own| own.id));
            tx.put_with(&EXPORTS, &ExportRecord { controller, ..export.clone() }, program.clone());
        }
        tx.commit().await.map(|()| allowed)
    }

    /// By name.
    pub async fn exports_of(&self, workspace: WorkspaceId) -> StoreResult<Vec<ExportRecord>> {
        self.begin().all(EXPORTS.under(workspace).by(&NAME)).await
    }

    pub async fn export(&self, workspace: WorkspaceId, name: &str) -> StoreResult<Option<ExportRecord>> {
        self.begin().first(EXPORTS.at(key![workspace, name]).by(&NAME)).await
    }

    pub async fn export_program(&self, id: ExportId) -> StoreResult<Option<Sealed>> {
        self.begin().content(EXPORTS.at(id)).await
    }

    /// [`ExportRecord::apply`] to the export and its workspace's allowance, as one step. Returns both as they then
    /// are. A renewal need not be durable.
    pub async fn change_export(
        &self,
        id: ExportId,
        change: &ExportChange,
    ) -> StoreResult<Result<(ExportRecord, ExportAllowance), ExportConflict>> {
        let mut tx = self.lock("export", id).await?;
        let Some(mut export) = tx.first(EXPORTS.at(id)).await? else { return Ok(Err(ExportConflict::Gone)) };
        let is_charged = matches!(change, ExportChange::Demand { .. });
        if is_charged {
            tx.lock("export allowance", export.workspace).await?;
        }
        let mut allowance = tx.value(ALLOWANCES.at(export.workspace)).await?.unwrap_or_default();
        if let Err(conflict) = export.apply(change, &mut allowance) {
            return Ok(Err(conflict));
        }
        if is_charged {
            tx.put(&ALLOWANCES, &(export.workspace, allowance));
        }
        tx.replace(&EXPORTS, &export);
        tx.finish(!matches!(change, ExportChange::Renew { .. })).await.map(|()| Ok((export, allowance)))
    }

    /// [`ExportRecord::edit`] and a new program, as one step. Returns the export as it then is.
    pub async fn edit_export(
        &self,
        id: ExportId,
        edit: &ExportEdit,
        program: &Sealed,
    ) -> StoreResult<Option<ExportRecord>> {
        let mut tx = self.lock("export", id).await?;
        let Some(mut export) = tx.first(EXPORTS.at(id)).await? else { return Ok(None) };
        export.edit(edit);
        tx.write(&EXPORTS, &export, Some(program.clone()), Mode::Replace);
        tx.commit().await.map(|()| Some(export))
    }

    /// Moves an export that is still in `from`, under the name that `rename` gives it beside those already in `to`.
    pub async fn move_export(
        &self,
        id: ExportId,
        from: WorkspaceId,
        to: WorkspaceId,
        rename: fn(&str, &[ExportRecord]) -> String,
    ) -> StoreResult<Option<ExportRecord>> {
        let mut tx = self.lock("exports", to).await?;
        tx.lock("export", id).await?;
        let (mut found, held) = tx.both(EXPORTS.at(id), EXPORTS.under(to).by(&NAME)).await?;
        let Some(export) = found.pop().filter(|export| export.workspace == from) else { return Ok(None) };
        let moved = ExportRecord { workspace: to, name: rename(&export.name, &held), ..export };
        tx.replace(&EXPORTS, &moved);
        tx.commit().await.map(|()| Some(moved))
    }

    /// Of all workspaces, in the order of their ids, from the first after `id`.
    pub async fn exports_after(&self, id: ExportId, limit: usize) -> StoreResult<Vec<ExportRecord>> {
        self.begin().all(EXPORTS.between(key![id, [0]], [u8::MAX; 17]).page(0, limit)).await
    }

    /// Returns what was there, whose files the caller deletes.
    pub async fn delete_export(&self, id: ExportId) -> StoreResult<Option<ExportRecord>> {
        let mut tx = self.lock("export", id).await?;
        let export = tx.first(EXPORTS.at(id)).await?;
        tx.remove_each(&EXPORTS, export.as_slice());
        tx.commit().await.map(|()| export)
    }

    /// Those whose `next_due` is before `now`, the longest due first.
    pub async fn due_exports(&self, now: Timestamp, limit: usize) -> StoreResult<Vec<ExportRecord>> {
        self.begin().all(EXPORTS.between([], time_key(now)).by(&DUE).page(0, limit)).await
    }

    pub async fn export_allowance(&self, workspace: WorkspaceId) -> StoreResult<ExportAllowance> {
        Ok(self.begin().value(ALLOWANCES.at(workspace)).await?.unwrap_or_default())
    }

    pub async fn set_export_limit(&self, workspace: WorkspaceId, limit: Option<u32>) -> StoreResult<()> {
        let mut tx = self.lock("export allowance", workspace).await?;
        let allowance = tx.value(ALLOWANCES.at(workspace)).await?.unwrap_or_default();
        tx.put(&ALLOWANCES, &(workspace, ExportAllowance { limit, ..allowance }));
        tx.commit().await
    }

    /// Only for the start of the one process that has the store.
    pub(in crate::store) async fn end_export_leases(&self) -> StoreResult<()> {
        let mut tx = self.begin();
        for mut export in tx.all(EXPORTS.under([]).by(&LEASED)).await? {
            export.history.iter_mut().for_each(|execution| execution.lease_until = Timestamp::UNIX_EPOCH);
            tx.replace(&EXPORTS, &export);
        }
        tx.commit_soon().await
    }
}

pub(super) fn created_by(user: UserId) -> Select<ExportRecord> {
    EXPORTS.under(user).by(&CREATOR)
}

/// Makes each of `exports` name `controller`.
pub(super) async fn move_to(
    tx: &mut Transaction<'_>,
    mut exports: Vec<ExportRecord>,
    controller: ControllerId,
) -> StoreResult<()> {
    exports.retain(|export| export.controller != Some(controller));
    for ExportRecord { id, .. } in exports {
        tx.lock("export", id).await?;
        if let Some(export) = tx.first(EXPORTS.at(id)).await? {
            tx.replace(&EXPORTS, &ExportRecord { controller: Some(controller), ..export });
        }
    }
    Ok(())
}
