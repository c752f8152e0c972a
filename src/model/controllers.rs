//! Each user's controller: its credentials, its ticket and its Swagger documents.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Checkup, Revision, Surface};
use crate::crypto::{Digest, Sealed};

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
