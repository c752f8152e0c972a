//! Which certificate a controller presents now. Neither a password nor a ticket is sent.

use std::time::Duration;

use awc::http::Method;
use bytesize::ByteSize;

use crate::controllers::Controllers;
use crate::crypto::Digest;
use crate::model::{ControllerRecord, Surface};
use crate::smartzone::{Address, AddressGuard, Bounds, CallError, Link, Progress};

/// No certificate has this hash, so each one is refused, with its fingerprint.
const NO_CERTIFICATE: Digest = Digest([0; 32]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Certificate {
    pub fingerprint: Digest,
    pub trusted: bool,
}

impl Controllers {
    /// `None` if the controller does not answer quickly.
    pub async fn presented_certificate(&self, record: &ControllerRecord) -> Option<Certificate> {
        let (settings, limits) = (&self.services.settings, self.services.limits());
        let refused = async |pins: &[Digest]| {
            let address = Address { host: record.host.clone(), port: record.port };
            let link = Link::new(address, pins, AddressGuard::allowing(&settings.controllers.allow), limits);
            handshake(&link, limits.certificate_probe).await.err()?.fingerprint
        };
        let fingerprint = refused(&[NO_CERTIFICATE]).await?;
        let trusted = match record.pins.as_slice() {
            [] => refused(&[]).await.is_none(),
            pins => pins.contains(&fingerprint),
        };
        Some(Certificate { fingerprint, trusted })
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
