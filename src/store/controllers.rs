//! Each user's controller: its credentials, its ticket and its Swagger documents.

use std::collections::BTreeMap;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Checkup, Revision, StoreResult, UserId};
use crate::crypto::{Digest, Sealed};
use crate::surface::Surface;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ControllerRecord {
    pub revision: Revision,
    pub label: String,
    /// A name, an IPv4 address, or an IPv6 address in brackets.
    pub host: String,
    pub port: u16,
    pub username: String,
    pub password: Sealed,
    /// Approved certificates. With none, the certificate must be one that the system trusts.
    pub pins: Vec<Digest>,
    /// The controller refused the password, which must not be tried again in this revision.
    pub logon_refused: bool,
    pub ticket: Option<TicketRecord>,
    pub documents: BTreeMap<Surface, DocumentRecord>,
    /// What Test connection found, if it has run in this revision.
    #[serde(default)]
    pub checkup: Option<Checkup>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TicketRecord {
    pub value: Sealed,
    pub minted_at: Timestamp,
    /// Such as `v13_1`.
    pub api_version: String,
    /// Such as `7.1.1.0.551`.
    pub release: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DocumentRecord {
    pub hash: Digest,
    pub fetched_at: Timestamp,
}

impl ControllerRecord {
    pub fn swap_ticket(&mut self, expected: Option<&TicketRecord>, new: &TicketRecord) {
        if self.ticket.as_ref() == expected {
            self.set_ticket(new.clone());
        }
    }

    /// Whether it reaches the same controller in the same way. A password that is given again counts as another.
    pub fn has_settings_of(&self, other: &ControllerRecord) -> bool {
        (&self.host, self.port, &self.username, &self.password, &self.pins)
            == (&other.host, other.port, &other.username, &other.password, &other.pins)
    }

    pub fn address(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// A ticket from another release means an upgrade, which outdates the documents.
    pub fn set_ticket(&mut self, new: TicketRecord) {
        if self.ticket.as_ref().is_some_and(|old| old.release != new.release || old.api_version != new.api_version) {
            self.documents.clear();
        }
        self.ticket = Some(new);
    }
}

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
