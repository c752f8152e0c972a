//! Approving a controller's certificates. What is pinned is always the fingerprint that the user gave or was shown,
//! never whatever the controller presents by then.

use jiff::Timestamp;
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

/// The new revision drops the connections that were verified under the old pins.
fn repin(record: &mut ControllerRecord, pins: &[Digest], now: Timestamp) {
    record.revision = Revision::new(now);
    record.pins = pins.to_vec();
    record.checkup.take_if(|checkup| checkup.fingerprint.is_some());
    record.trouble.take_if(|trouble| trouble.condition == Condition::Untrusted);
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
        self.set_pins(user, saved, &pins, EventKind::CertificateApproved, pin).await.map(drop)
    }

    pub async fn remove_pin(&self, user: UserId, fingerprint: &str) -> Result<(), SaveError> {
        let saved = self.saved_controller(user).await?;
        let pin = parse_pin(fingerprint).ok().filter(|pin| saved.pins.contains(pin)).ok_or(SaveError::NoSuchPin)?;
        let pins: Vec<_> = saved.pins.iter().copied().filter(|other| *other != pin).collect();
        self.set_pins(user, saved, &pins, EventKind::CertificateRemoved, pin).await.map(drop)
    }

    /// Gives the record as it is stored now. The ticket stays. Pins belong to an address, so a candidate at the same
    /// one gets them too.
    pub(super) async fn set_pins(
        &self,
        user: UserId,
        mut record: ControllerRecord,
        pins: &[Digest],
        kind: EventKind,
        pin: Digest,
    ) -> Result<ControllerRecord, SaveError> {
        let services = &self.services;
        let now = services.clock.now();
        let address = record.address();
        let revision = record.revision;
        repin(&mut record, pins, now);
        if let Some(candidate) = record.candidate.as_deref_mut().filter(|candidate| candidate.address() == address) {
            repin(candidate, pins, now);
        }
        self.revise_controller(revision, &record).await?;
        services.record(AuditEvent::new(user, kind).controller(record.id).detail(format!("{address}: {pin}"))).await?;
        Ok(record)
    }
}
