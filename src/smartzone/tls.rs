//! Verifies a server by its pins, or as usual when it has none. There is no way to skip verification.

use std::io;
use std::sync::{Arc, LazyLock};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, OtherError, RootCertStore, SignatureScheme};

use super::key::PublicKey;
use crate::crypto::{Digest, TLS_PROVIDER};

/// `None` on a system without root certificates.
static SYSTEM_TRUST: LazyLock<Option<Arc<WebPkiServerVerifier>>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    WebPkiServerVerifier::builder_with_provider(Arc::new(roots), TLS_PROVIDER.clone()).build().ok()
});

/// Each call gives a configuration with its own session cache, so no tenant resumes another's TLS session.
pub(super) fn client_config(pins: &[Digest]) -> Arc<ClientConfig> {
    let mut config = ClientConfig::builder_with_provider(TLS_PROVIDER.clone())
        .with_safe_default_protocol_versions()
        .expect("ring supports TLS 1.2 and 1.3")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { pins: pins.to_vec() }))
        .with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    config.resumption = rustls::client::Resumption::in_memory_sessions(16);
    Arc::new(config)
}

/// A SHA-256 fingerprint as tools print it: any case, with colons or spaces, after `SHA256 Fingerprint=`.
pub fn parse_pin(text: &str) -> Result<Digest, &'static str> {
    let digits: String = text.rsplit('=').next().unwrap_or(text).split([':', ' ', '\t', '\r', '\n']).collect();
    hex::FromHex::from_hex(digits).map(Digest).map_err(|_| "a pin is a certificate's SHA-256: 64 hex digits")
}

#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Untrusted {
    pub(super) fingerprint: Digest,
    reason: &'static str,
}

impl Untrusted {
    pub(crate) fn cause_of(error: &io::Error) -> Option<&Untrusted> {
        match error.get_ref()?.downcast_ref()? {
            rustls::Error::InvalidCertificate(CertificateError::Other(other)) => other.0.downcast_ref(),
            _ => None,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("has {0} that the gateway does not support")]
struct UnsupportedKey(String);

/// Why a handshake failed, as the rest of a sentence that begins with the server's address.
pub(super) fn explain(error: &rustls::Error) -> String {
    use rustls::AlertDescription::{HandshakeFailure, InsufficientSecurity, ProtocolVersion};
    use rustls::Error::{AlertReceived, InvalidCertificate, InvalidMessage, PeerIncompatible};
    use rustls::InvalidMessage::{InvalidContentType, UnknownProtocolVersion};
    use rustls::PeerIncompatible::ServerDoesNotSupportTls12Or13;
    const KEYS: &str = "a certificate whose key is RSA of 2048 to 8192 bits, ECDSA P-256 or P-384, or Ed25519";
    match error {
        InvalidMessage(InvalidContentType | UnknownProtocolVersion) => {
            "does not speak TLS. Check the port, which is usually 8443.".into()
        }
        AlertReceived(ProtocolVersion) | PeerIncompatible(ServerDoesNotSupportTls12Or13) => {
            "offers only versions of TLS before 1.2, which the gateway does not support. Turn on TLS 1.2 there.".into()
        }
        AlertReceived(HandshakeFailure | InsufficientSecurity) => format!(
            "speaks TLS, but shares no cipher or kind of key with the gateway, or demands a client certificate. It \
             needs ECDHE with AES-GCM or ChaCha20, and {KEYS}."
        ),
        InvalidCertificate(CertificateError::Other(key)) if key.0.is::<UnsupportedKey>() => {
            format!("{}. Give it {KEYS}.", key.0)
        }
        InvalidCertificate(CertificateError::BadSignature) => {
            "did not prove that it holds its certificate's key, so nothing was sent.".into()
        }
        _ => format!("did not complete the TLS handshake ({error})."),
    }
}

#[derive(Debug)]
struct Verifier {
    pins: Vec<Digest>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use CertificateError::{ExpiredContext, NotValidForNameContext};
        // First, so that nobody is asked to approve a certificate that could not work.
        if let Some(key) = PublicKey::of(certificate)?.unsupported() {
            return Err(CertificateError::Other(OtherError(Arc::new(UnsupportedKey(key)))).into());
        }
        let fingerprint = Digest::of(certificate);
        let reason = if self.pins.contains(&fingerprint) {
            return Ok(ServerCertVerified::assertion());
        } else if !self.pins.is_empty() {
            "is not the one that was approved"
        } else {
            match SYSTEM_TRUST.as_ref().map(|trust| trust.verify_server_cert(certificate, chain, name, ocsp, now)) {
                Some(Ok(verified)) => return Ok(verified),
                Some(Err(rustls::Error::InvalidCertificate(ExpiredContext { .. }))) => "has expired",
                Some(Err(rustls::Error::InvalidCertificate(NotValidForNameContext { .. }))) => "is for another name",
                _ => "is self-signed, or signed by an unknown authority",
            }
        };
        Err(CertificateError::Other(OtherError(Arc::new(Untrusted { fingerprint, reason }))).into())
    }

    // A pin proves nothing unless the server also shows that it holds the certificate's key.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        PublicKey::of(certificate)?.verify_tls12(message, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        PublicKey::of(certificate)?.verify_tls13(message, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        TLS_PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pin_reads_as_tools_print_it() {
        let pin = Digest::of("certificate");
        let colons = pin.0.map(|byte| format!("{byte:02X}")).join(":");
        for text in [pin.to_string(), format!(" {colons}\r\n"), format!("sha256 Fingerprint={colons}")] {
            assert_eq!(parse_pin(&text), Ok(pin));
        }
        assert!(parse_pin(&colons[3..]).is_err());
    }
}
