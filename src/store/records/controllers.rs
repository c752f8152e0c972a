//! Controllers, with their credentials and tickets, and their Swagger documents.
//!
//! An operation that takes a `revision` does nothing once the record has another, and returns the record as it then is.

use bytes::Bytes;

use super::{USER, exports};
use crate::crypto::{Digest, Sealed};
use crate::model::*;
use crate::store::kind::{Index, Kind, Placement, Select, key};
use crate::store::transaction::Transaction;
use crate::store::{Store, StoreResult};

pub(in crate::store) static CONTROLLERS: Kind<ControllerRecord> = Kind {
    indexes: &[OWNER, WSG_DOCUMENT, SWITCHM_DOCUMENT],
    owner: Some(OWNER.name),
    ..Kind::new("controller", |controller| key![controller.id])
};
const OWNER: Index<ControllerRecord> = Index::shared("owner", |controller| Some(key![controller.owner.key()]));
const WSG_DOCUMENT: Index<ControllerRecord> = Index::shared("wsg", |it| document_key(it, Surface::Wsg));
const SWITCHM_DOCUMENT: Index<ControllerRecord> = Index::shared("switchm", |it| document_key(it, Surface::Switchm));

fn document_key(controller: &ControllerRecord, surface: Surface) -> Option<Vec<u8>> {
    controller.documents.get(&surface).map(|document| key![document.hash.0])
}

/// Each is kept once, however many controllers serve it.
pub(in crate::store) static DOCUMENTS: Kind<Digest> = Kind {
    placement: Placement::File { folder: "documents", extension: "" },
    ..Kind::new("document", |hash| key![hash.0])
};

pub(super) fn own_controller(user: UserId) -> Select<ControllerRecord> {
    CONTROLLERS.under(user).by(&OWNER).page(0, 1)
}

type Saved = StoreResult<Option<ControllerRecord>>;

impl Store {
    /// The account's own controller.
    pub async fn controller(&self, user: UserId) -> Saved {
        self.recent.controllers.refresh(user, self.read_controller(user)).await
    }

    /// The same, for the start of a run. It may be up to a second behind another replica's write.
    pub async fn recent_controller(&self, user: UserId) -> Saved {
        self.recent.controllers.get(user, self.read_controller(user)).await
    }

    async fn read_controller(&self, user: UserId) -> Saved {
        self.begin().first(own_controller(user)).await
    }

    /// Saves or deletes the account's own controller, which its exports then name. Returns the record that was
    /// there, whose ticket the caller logs off.
    pub async fn replace_controller(&self, user: UserId, new: Option<&ControllerRecord>) -> Saved {
        let _outdating = self.recent.outdate(user.0);
        let mut tx = self.lock(USER, user).await?;
        let (mut saved, exports) = tx.both(own_controller(user), exports::created_by(user)).await?;
        let mut old = None;
        if let Some(ControllerRecord { id, .. }) = saved.pop() {
            // Read again under its own lock, since it may have just been given a ticket.
            tx.lock("controller", id).await?;
            old = tx.first(CONTROLLERS.at(id)).await?;
            tx.remove(&CONTROLLERS, id);
        }
        if let Some(new) = new {
            debug_assert_eq!(new.owner, Owner::Account(user));
            tx.put(&CONTROLLERS, new);
            exports::move_to(&mut tx, exports, new.id).await?;
        }
        tx.commit().await.map(|()| old)
    }

    /// Replaces the record, so that an edit of an outdated one cannot bring it back. Unlike the others, it returns
    /// the record that was replaced, if one was.
    pub async fn revise_controller(&self, revision: Revision, new: &ControllerRecord) -> Saved {
        let mut old = None;
        self.amend(self.begin(), new.id, revision, |record| old = Some(std::mem::replace(record, new.clone()))).await?;
        Ok(old)
    }

    pub async fn amend_controller(&self, id: ControllerId, revision: Revision, change: &ControllerChange) -> Saved {
        self.amend(self.begin(), id, revision, |record| record.apply(change)).await
    }

    pub async fn keep_checkup(&self, id: ControllerId, revision: Revision, checkup: &Checkup) -> Saved {
        self.amend(self.begin(), id, revision, |record| record.checkup = Some(checkup.clone())).await
    }

    /// Stores `new` only if the ticket is still `expected`, so that all who use a controller settle on one ticket.
    pub async fn swap_ticket(
        &self,
        id: ControllerId,
        revision: Revision,
        expected: Option<&TicketRecord>,
        new: &TicketRecord,
    ) -> Saved {
        self.amend(self.begin(), id, revision, |record| record.swap_ticket(expected, new)).await
    }

    pub async fn mark_logon_refused(&self, id: ControllerId, revision: Revision) -> Saved {
        self.amend(self.begin(), id, revision, |record| record.logon_refused = true).await
    }

    /// Keeps `content` unless it is kept already, and drops documents that no controller has any more.
    pub async fn attach_document(
        &self,
        id: ControllerId,
        revision: Revision,
        surface: Surface,
        document: DocumentRecord,
        content: Bytes,
    ) -> Saved {
        // Held until it is recorded who has the document, so that it is not dropped in between.
        let mut tx = self.lock("documents", []).await?;
        // Documents are added only here, so dropping the unused ones here bounds them.
        if tx.first(DOCUMENTS.at(document.hash.0)).await?.is_none() {
            remove_unused_documents(&mut tx).await?;
            tx.put_with(&DOCUMENTS, &document.hash, Sealed(content.into()));
        }
        self.amend(tx, id, revision, |record| _ = record.documents.insert(surface, document)).await
    }

    pub async fn document(&self, hash: Digest) -> StoreResult<Option<Bytes>> {
        Ok(self.begin().content(DOCUMENTS.at(hash.0)).await?.map(|content| content.0.into()))
    }

    pub(super) async fn drop_unused_documents(&self) -> StoreResult<()> {
        let mut tx = self.lock("documents", []).await?;
        remove_unused_documents(&mut tx).await?;
        tx.commit().await
    }

    async fn amend(
        &self,
        mut tx: Transaction<'_>,
        id: ControllerId,
        revision: Revision,
        change: impl FnOnce(&mut ControllerRecord),
    ) -> Saved {
        let _outdating = self.recent.outdate(id.0);
        tx.lock("controller", id).await?;
        let mut record = tx.first(CONTROLLERS.at(id)).await?;
        if let Some(record) = record.as_mut().filter(|record| record.revision == revision) {
            change(record);
            tx.replace(&CONTROLLERS, record);
        }
        tx.commit().await.map(|()| record)
    }
}

async fn remove_unused_documents(tx: &mut Transaction<'_>) -> StoreResult<()> {
    let hashes = tx.all(DOCUMENTS.under([])).await?;
    let mut selects = Vec::new();
    for hash in &hashes {
        selects.extend([WSG_DOCUMENT, SWITCHM_DOCUMENT].map(|index| CONTROLLERS.under(hash.0).by(&index).page(0, 1)));
    }
    let users = tx.read(selects).await?;
    for (hash, users) in hashes.iter().zip(users.chunks(2)) {
        if users.iter().all(Vec::is_empty) {
            tx.remove(&DOCUMENTS, hash.0);
        }
    }
    Ok(())
}
