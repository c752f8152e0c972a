//! Approving a controller's certificates. What is pinned is always the fingerprint that the user gave or was shown,
//! never whatever the controller presents by then.

use serde::Deserialize;

use super::credentials::invalid;
use super::{Controllers, SaveError};
use crate::crypto::Digest;
use crate::model::{AuditEvent, Condition, ControllerRecord, EventKind, Revision, UserId};
use crate::smartzone::{Address, parse_pin};

/// The one in use, and one approved ahead of a renewal.
pub const MAX_PINS: usize = 2;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    pub fingerprint: String,
    /// Whose certificate the user takes it to be. It is refused if another host has been saved since.
    pub host: Option<String>,
    /// Withdraws the other pins.
    #[serde(default)]
    pub replace: bool,
}

pub(super) fn check_count(pins: &[Digest]) -> Result<(), SaveError> {
    match pins.len() {
        ..=MAX_PINS => Ok(()),
        _ => Err(invalid("pins", "at most two certificates can be approved: remove one first")),
    }
}

impl Controllers {
    pub async fn approve_certificate(&self, user: UserId, approval: &Approval) -> Result<(), SaveError> {
        let saved = self.saved_controller(user).await?;
        let pin = parse_pin(&approval.fingerprint).map_err(|why| invalid("fingerprint", why))?;
        let meant = approval.host.as_ref().map(|host| Address::parse(host, self.services.limits()));
        if meant.is_some_and(|meant| !meant.is_ok_and(|meant| meant.to_string() == saved.address())) {
            return Err(invalid("host", "that certificate was for another address than the one saved now"));
        }
        let kept = saved.pins.iter().copied().filter(|other| !approval.replace && *other != pin);
        let pins: Vec<_> = kept.chain([pin]).collect();
        check_count(&pins)?;
        self.set_pins(user, saved, pins, EventKind::CertificateApproved, pin).await
    }

    pub async fn remove_pin(&self, user: UserId, fingerprint: &str) -> Result<(), SaveError> {
        let saved = self.saved_controller(user).await?;
        let pin = parse_pin(fingerprint).ok().filter(|pin| saved.pins.contains(pin)).ok_or(SaveError::NoSuchPin)?;
        let pins = saved.pins.iter().copied().filter(|other| *other != pin).collect();
        self.set_pins(user, saved, pins, EventKind::CertificateRemoved, pin).await
    }

    /// The ticket stays. The new revision drops the connections that were verified under the old pins.
    async fn set_pins(
        &self,
        user: UserId,
        saved: ControllerRecord,
        pins: Vec<Digest>,
        kind: EventKind,
        pin: Digest,
    ) -> Result<(), SaveError> {
        let services = &self.services;
        let event = AuditEvent::new(user, kind).controller(saved.id).detail(format!("{}: {pin}", saved.address()));
        let checkup = saved.checkup.filter(|checkup| checkup.fingerprint.is_none());
        let trouble = saved.trouble.filter(|trouble| trouble.condition != Condition::Untrusted);
        let new = ControllerRecord { revision: Revision::new(services.clock.now()), pins, checkup, trouble, ..saved };
        self.revise_controller(saved.revision, &new).await?;
        Ok(services.record(event).await?)
    }
}
