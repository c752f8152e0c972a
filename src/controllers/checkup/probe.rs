//! A quick look at a controller as it is now. Neither a password nor a ticket is sent.

use std::time::Duration;

use awc::http::Method;
use bytesize::ByteSize;

use crate::controllers::Controllers;
use crate::controllers::health::Health;
use crate::crypto::Digest;
use crate::model::{Condition, ControllerRecord, Surface, UserId};
use crate::smartzone::{Address, AddressGuard, Bounds, CallError, Link, Progress, detect_version};
use crate::store::StoreResult;

/// No certificate has this hash, so each one is refused, with its fingerprint.
const NO_CERTIFICATE: Digest = Digest([0; 32]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Certificate {
    pub fingerprint: Digest,
    pub trusted: bool,
}

/// A saved controller, with what a look at it has just found.
pub struct Sighting {
    pub record: ControllerRecord,
    /// The one that it presents, if it answered quickly.
    pub certificate: Option<Certificate>,
}

impl Controllers {
    /// Keeps what it finds, as a call does.
    pub async fn probe(&self, user: UserId) -> StoreResult<Option<Sighting>> {
        let Some(mut record) = self.saved(user).await? else { return Ok(None) };
        let limits = self.services.limits();
        let link = |pins: &[Digest]| {
            let address = Address { host: record.host.clone(), port: record.port };
            Link::new(address, pins, AddressGuard::allowing(&self.services.settings.controllers.allow), limits)
        };
        let refusing = link(&[NO_CERTIFICATE]);
        let calling = link(&record.pins);
        let (refusal, answer) = tokio::join!(
            handshake(&refusing, limits.certificate_probe),
            tokio::time::timeout(limits.certificate_probe, detect_version(&calling, limits)),
        );
        let health = Health::new(self.services.clone(), &record);
        let mut certificate = refusal
            .err()
            .and_then(|error| error.fingerprint)
            .map(|fingerprint| Certificate { fingerprint, trusted: true });
        match answer {
            Ok(Ok(version)) => match record.trouble.as_ref().map(|trouble| trouble.condition) {
                // Only a logon can tell whether logons work again, or whether what lists no versions is a SmartZone.
                Some(Condition::LogonFails) => {}
                Some(Condition::Down) if version.is_none() => {}
                _ => health.note_answer(),
            },
            Ok(Err(error)) => {
                health.note_unreachable(&error);
                certificate =
                    error.fingerprint.map(|fingerprint| Certificate { fingerprint, trusted: false }).or(certificate);
            }
            Err(_) => {
                let time = humantime_serde::re::humantime::format_duration(limits.certificate_probe);
                health.note(Condition::Down, &format!("{} did not answer within {time}.", record.address()));
            }
        }
        health.write().await;
        record.trouble = health.trouble();
        Ok(Some(Sighting { record, certificate }))
    }
}

/// Succeeds if a request may have left, whatever became of it.
pub(super) async fn handshake(link: &Link, time: Duration) -> Result<(), CallError> {
    let target = format!("{}/apiInfo", Surface::Wsg.api_root());
    match link.exchange(Method::GET, &target, None, Bounds::new(time, ByteSize::kib(4))).await {
        Err(error) if error.progress == Progress::NotSent => Err(error),
        _ => Ok(()),
    }
}
