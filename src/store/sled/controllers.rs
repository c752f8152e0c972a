use std::collections::HashSet;
use std::ffi::OsString;
use std::{fs, io};

use async_trait::async_trait;
use bytes::Bytes;

use super::folder::drop_strays;
use super::table::{Table, Transaction};
use super::{SledStore, write_durably};
use crate::crypto::Digest;
use crate::model::{
    Checkup, ControllerChange, ControllerRecord, DocumentRecord, Revision, Surface, TicketRecord, UserId,
};
use crate::store::{ControllerStore, StoreResult};

pub(super) const CONTROLLERS: Table<ControllerRecord> = Table::new("controller");

fn amend(
    tx: &mut Transaction,
    user: UserId,
    revision: Revision,
    change: impl FnOnce(&mut ControllerRecord),
) -> StoreResult<Option<ControllerRecord>> {
    let mut record = CONTROLLERS.get(tx.db, user)?;
    if let Some(record) = record.as_mut().filter(|record| record.revision == revision) {
        change(record);
        tx.put(&CONTROLLERS, user, record)?;
    }
    Ok(record)
}

impl SledStore {
    fn drop_unused_documents(&self) -> StoreResult<()> {
        if self.0.writer.lock().is_held() {
            return Ok(());
        }
        let mut used = HashSet::<OsString>::new();
        for record in CONTROLLERS.scan(self.db(), []) {
            used.extend(record?.documents.values().map(|document| document.hash.to_string().into()));
        }
        Ok(drop_strays(&self.0.documents, |file| used.contains(&file.file_name()))?)
    }
}

#[async_trait]
impl ControllerStore for SledStore {
    async fn controller(&self, user: UserId) -> StoreResult<Option<ControllerRecord>> {
        CONTROLLERS.get(self.db(), user)
    }

    async fn replace_controller(
        &self,
        user: UserId,
        new: Option<&ControllerRecord>,
    ) -> StoreResult<Option<ControllerRecord>> {
        self.write(|tx| {
            match new {
                Some(new) => tx.put(&CONTROLLERS, user, new)?,
                None => tx.remove(&CONTROLLERS, user),
            }
            CONTROLLERS.get(tx.db, user)
        })
        .await
    }

    async fn revise_controller(
        &self,
        user: UserId,
        revision: Revision,
        new: &ControllerRecord,
    ) -> StoreResult<Option<ControllerRecord>> {
        self.write(|tx| {
            let mut old = None;
            amend(tx, user, revision, |record| old = Some(std::mem::replace(record, new.clone())))?;
            Ok(old)
        })
        .await
    }

    async fn amend_controller(
        &self,
        user: UserId,
        revision: Revision,
        change: &ControllerChange,
    ) -> StoreResult<Option<ControllerRecord>> {
        self.write(|tx| amend(tx, user, revision, |record| record.apply(change))).await
    }

    async fn keep_checkup(
        &self,
        user: UserId,
        revision: Revision,
        checkup: &Checkup,
    ) -> StoreResult<Option<ControllerRecord>> {
        self.write(|tx| amend(tx, user, revision, |record| record.checkup = Some(checkup.clone()))).await
    }

    async fn swap_ticket(
        &self,
        user: UserId,
        revision: Revision,
        expected: Option<&TicketRecord>,
        new: &TicketRecord,
    ) -> StoreResult<Option<ControllerRecord>> {
        self.write(|tx| amend(tx, user, revision, |record| record.swap_ticket(expected, new))).await
    }

    async fn mark_logon_refused(&self, user: UserId, revision: Revision) -> StoreResult<Option<ControllerRecord>> {
        self.write(|tx| amend(tx, user, revision, |record| record.logon_refused = true)).await
    }

    async fn attach_document(
        &self,
        user: UserId,
        revision: Revision,
        surface: Surface,
        document: DocumentRecord,
        content: Bytes,
    ) -> StoreResult<Option<ControllerRecord>> {
        self.blocking(move |store| {
            let _documents = store.0.documents_lock.lock();
            let path = store.0.documents.join(document.hash.to_string());
            // The folder grows only here, so sweeping here bounds it.
            if !path.exists() {
                store.drop_unused_documents()?;
                write_durably(&path, &content)?;
            }
            let attach = |record: &mut ControllerRecord| _ = record.documents.insert(surface, document);
            // Losing this costs only another download.
            Ok(store.write_soon(|tx| amend(tx, user, revision, attach))?.0)
        })
        .await
    }

    async fn document(&self, hash: Digest) -> StoreResult<Option<Bytes>> {
        self.blocking(move |store| match fs::read(store.0.documents.join(hash.to_string())) {
            Ok(content) => Ok(Some(content.into())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        })
        .await
    }
}
