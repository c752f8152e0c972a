//! Each user's controller: its credentials, its ticket and its Swagger documents.

use super::StoreResult;
use crate::crypto::Digest;
use crate::model::*;
use async_trait::async_trait;
use bytes::Bytes;

/// Operations that take a `revision` do nothing once the record has another. They return the record as it then is.
#[async_trait]
pub trait ControllerStore {
    async fn controller(&self, user: UserId) -> StoreResult<Option<ControllerRecord>>;

    /// For the start of a run. It may be up to a second behind another replica's write.
    async fn recent_controller(&self, user: UserId) -> StoreResult<Option<ControllerRecord>> {
        self.controller(user).await
    }

    /// Saves or deletes. Returns the record that was there, whose ticket the caller logs off.
    async fn replace_controller(
        &self,
        user: UserId,
        new: Option<&ControllerRecord>,
    ) -> StoreResult<Option<ControllerRecord>>;

    /// Replaces the record, so that an edit of an outdated one cannot bring it back. Unlike the others, it returns
    /// the record that was replaced, if one was.
    async fn revise_controller(
        &self,
        user: UserId,
        revision: Revision,
        new: &ControllerRecord,
    ) -> StoreResult<Option<ControllerRecord>>;

    async fn amend_controller(
        &self,
        user: UserId,
        revision: Revision,
        change: &ControllerChange,
    ) -> StoreResult<Option<ControllerRecord>>;

    async fn keep_checkup(
        &self,
        user: UserId,
        revision: Revision,
        checkup: &Checkup,
    ) -> StoreResult<Option<ControllerRecord>>;

    /// Stores `new` only if the ticket is still `expected`, so that two actors for one user settle on one ticket.
    async fn swap_ticket(
        &self,
        user: UserId,
        revision: Revision,
        expected: Option<&TicketRecord>,
        new: &TicketRecord,
    ) -> StoreResult<Option<ControllerRecord>>;

    async fn mark_logon_refused(&self, user: UserId, revision: Revision) -> StoreResult<Option<ControllerRecord>>;

    /// Keeps `content` once, however many users have it, and drops documents that nobody has any more.
    async fn attach_document(
        &self,
        user: UserId,
        revision: Revision,
        surface: Surface,
        document: DocumentRecord,
        content: Bytes,
    ) -> StoreResult<Option<ControllerRecord>>;

    async fn document(&self, hash: Digest) -> StoreResult<Option<Bytes>>;
}
