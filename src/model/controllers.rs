//! A controller: its owner, its credentials, its ticket and its Swagger documents.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Checkup, ControllerId, Revision, Surface, UserId};
use crate::crypto::{Digest, Sealed};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ControllerRecord {
    /// The password and the ticket are sealed to this.
    pub id: ControllerId,
    pub owner: Owner,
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
    /// These settings had a ticket before Test connection flushed it.
    #[serde(default)]
    pub had_ticket: bool,
    /// What the latest call or test ran into.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trouble: Option<Trouble>,
    /// Settings that were to replace these and failed their test. No call uses them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Box<ControllerRecord>>,
}

/// Whether calls can reach a controller, as far as the gateway knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Connected,
    /// There has been no logon since it was saved or tested.
    NotConnected,
    /// No SmartZone API answers at its address.
    Down,
    Untrusted,
    PasswordRefused,
    /// It answers, and gives no ticket that works.
    LogonFails,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trouble {
    pub condition: Condition,
    pub since: Timestamp,
    /// In whole sentences.
    pub detail: String,
}

#[derive(Clone, Debug)]
pub enum ControllerChange {
    Trouble(Option<Trouble>),
    Candidate(Option<Box<ControllerRecord>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    Account(UserId),
}

impl Owner {
    pub fn key(self) -> [u8; 16] {
        let Owner::Account(user) = self;
        user.0
    }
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
    pub fn apply(&mut self, change: &ControllerChange) {
        match change {
            ControllerChange::Trouble(trouble) => self.trouble = trouble.clone(),
            ControllerChange::Candidate(candidate) => self.candidate = candidate.clone(),
        }
    }

    pub fn condition(&self) -> Condition {
        match &self.trouble {
            Some(trouble) if trouble.condition != Condition::LogonFails || !self.logon_refused => trouble.condition,
            _ if self.logon_refused => Condition::PasswordRefused,
            _ if self.ticket.is_some() => Condition::Connected,
            _ => Condition::NotConnected,
        }
    }

    pub fn has_connected(&self) -> bool {
        self.had_ticket || self.ticket.is_some()
    }

    /// What people call it.
    pub fn name(&self) -> &str {
        if self.label.is_empty() { &self.host } else { &self.label }
    }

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
