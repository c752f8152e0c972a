use async_trait::async_trait;
use bytes::Bytes;

use super::PostgresStore;
use super::lease::Lease;
use super::values::{Json, params};
use crate::crypto::Digest;
use crate::model::{
    Checkup, ControllerChange, ControllerRecord, DocumentRecord, Revision, Surface, TicketRecord, UserId,
};
use crate::store::{ControllerStore, StoreResult};

const CONTROLLER: &str = "SELECT record FROM controllers WHERE user_id = $1";

pub(super) fn put(tx: &mut Lease, user: UserId, record: &ControllerRecord) {
    let documents: Vec<Digest> = record.documents.values().map(|document| document.hash).collect();
    let sql =
        "INSERT INTO controllers VALUES ($1, $2, $3) ON CONFLICT (user_id) DO UPDATE SET documents = $2, record = $3";
    tx.queue(sql, params![user, documents, Json(record)]);
}

pub(super) fn put_document(tx: &mut Lease, hash: Digest, content: &Bytes) {
    tx.queue("INSERT INTO documents VALUES ($1, $2)", params![hash, content]);
}

impl PostgresStore {
    /// `tx` must hold the user's lock.
    async fn amend(
        &self,
        mut tx: Lease,
        user: UserId,
        revision: Revision,
        change: impl FnOnce(&mut ControllerRecord),
    ) -> StoreResult<Option<ControllerRecord>> {
        let _outdating = self.recent.outdate(user);
        let mut record = tx.record::<ControllerRecord>(CONTROLLER, params![user]).await?;
        if let Some(record) = record.as_mut().filter(|record| record.revision == revision) {
            change(record);
            put(&mut tx, user, record);
        }
        tx.commit().await.map(|()| record)
    }
}

#[async_trait]
impl ControllerStore for PostgresStore {
    async fn controller(&self, user: UserId) -> StoreResult<Option<ControllerRecord>> {
        self.recent.controllers.refresh(user, self.record(CONTROLLER, params![user])).await
    }

    async fn recent_controller(&self, user: UserId) -> StoreResult<Option<ControllerRecord>> {
        self.recent.controllers.get(user, self.record(CONTROLLER, params![user])).await
    }

    async fn replace_controller(
        &self,
        user: UserId,
        new: Option<&ControllerRecord>,
    ) -> StoreResult<Option<ControllerRecord>> {
        let _outdating = self.recent.outdate(user);
        let mut tx = self.begin_for_user(user).await?;
        let old = tx.record("DELETE FROM controllers WHERE user_id = $1 RETURNING record", params![user]).await?;
        if let Some(new) = new {
            put(&mut tx, user, new);
        }
        tx.commit().await.map(|()| old)
    }

    async fn revise_controller(
        &self,
        user: UserId,
        revision: Revision,
        new: &ControllerRecord,
    ) -> StoreResult<Option<ControllerRecord>> {
        let mut old = None;
        let revise = |record: &mut ControllerRecord| old = Some(std::mem::replace(record, new.clone()));
        self.amend(self.begin_for_user(user).await?, user, revision, revise).await?;
        Ok(old)
    }

    async fn amend_controller(
        &self,
        user: UserId,
        revision: Revision,
        change: &ControllerChange,
    ) -> StoreResult<Option<ControllerRecord>> {
        self.amend(self.begin_for_user(user).await?, user, revision, |record| record.apply(change)).await
    }

    async fn keep_checkup(
        &self,
        user: UserId,
        revision: Revision,
        checkup: &Checkup,
    ) -> StoreResult<Option<ControllerRecord>> {
        self.amend(self.begin_for_user(user).await?, user, revision, |record| record.checkup = Some(checkup.clone()))
            .await
    }

    async fn swap_ticket(
        &self,
        user: UserId,
        revision: Revision,
        expected: Option<&TicketRecord>,
        new: &TicketRecord,
    ) -> StoreResult<Option<ControllerRecord>> {
        self.amend(self.begin_for_user(user).await?, user, revision, |record| record.swap_ticket(expected, new)).await
    }

    async fn mark_logon_refused(&self, user: UserId, revision: Revision) -> StoreResult<Option<ControllerRecord>> {
        self.amend(self.begin_for_user(user).await?, user, revision, |record| record.logon_refused = true).await
    }

    async fn attach_document(
        &self,
        user: UserId,
        revision: Revision,
        surface: Surface,
        document: DocumentRecord,
        content: Bytes,
    ) -> StoreResult<Option<ControllerRecord>> {
        // Held until it is recorded who has the document, so that no sweep takes it in between.
        let mut tx = self.begin_locked("documents", []).await?;
        // The table grows only here, so sweeping here bounds it.
        if tx.rows("SELECT FROM documents WHERE hash = $1", params![document.hash]).await?.is_empty() {
            let unused =
                "DELETE FROM documents WHERE NOT EXISTS (SELECT FROM controllers c WHERE c.documents @> ARRAY[hash])";
            tx.queue(unused, params![]);
            put_document(&mut tx, document.hash, &content);
        }
        tx.lock_user(user);
        self.amend(tx, user, revision, |record| _ = record.documents.insert(surface, document)).await
    }

    async fn document(&self, hash: Digest) -> StoreResult<Option<Bytes>> {
        Ok(self.bytes("SELECT content FROM documents WHERE hash = $1", params![hash]).await?.map(Bytes::from))
    }
}
