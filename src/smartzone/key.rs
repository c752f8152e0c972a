//! The public key in a server's certificate.
//!
//! Nothing else in the certificate is read. Appliances make ones that no validator accepts, such as X.509 version 1,
//! and a pin has already said that this one is right.

use der::asn1::{AnyRef, BitStringRef, UintRef};
use der::{Decode, Encode, Tagged};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::verify_tls13_signature_with_raw_key;
use rustls::pki_types::{SignatureVerificationAlgorithm, alg_id};
use rustls::{CertificateError, DigitallySignedStruct};

use crate::crypto::TLS_PROVIDER;

/// What ring verifies.
const RSA_BITS: std::ops::RangeInclusive<usize> = 2048..=8192;

pub(super) struct PublicKey<'a> {
    /// The whole `SubjectPublicKeyInfo`.
    info: AnyRef<'a>,
    algorithm: &'a [u8],
    bytes: &'a [u8],
}

impl<'a> PublicKey<'a> {
    pub(super) fn of(certificate: &'a [u8]) -> Result<Self, CertificateError> {
        let read = || {
            let members = |sequence: &AnyRef<'a>| sequence.decode_as::<Vec<AnyRef<'a>>>().ok();
            let signed = members(members(&AnyRef::from_der(certificate).ok()?)?.first()?)?;
            // After the optional version come the serial number, signature algorithm, issuer, validity and subject.
            let info = *signed.iter().filter(|member| !member.tag().is_context_specific()).nth(5)?;
            let [algorithm, bits] = members(&info)?.try_into().ok()?;
            let bytes = bits.decode_as::<BitStringRef<'a>>().ok()?.as_bytes()?;
            Some(PublicKey { info, algorithm: algorithm.value(), bytes })
        };
        read().ok_or(CertificateError::BadEncoding)
    }

    /// What kind of key it is, if it is one that cannot be used.
    pub(super) fn unsupported(&self) -> Option<String> {
        if self.algorithm == &*alg_id::RSA_ENCRYPTION {
            let bits = 8 * Vec::<UintRef>::from_der(self.bytes).ok()?.first()?.as_bytes().len();
            return (!RSA_BITS.contains(&bits)).then(|| format!("a {bits}-bit RSA key"));
        }
        let is_known = TLS_PROVIDER.signature_verification_algorithms.all.iter().any(|known| self.suits(*known));
        (!is_known).then(|| "a kind of key".into())
    }

    fn suits(&self, algorithm: &dyn SignatureVerificationAlgorithm) -> bool {
        self.algorithm == &*algorithm.public_key_alg_id()
    }

    /// In TLS 1.2 a scheme does not name the curve, so it stands for several algorithms.
    pub(super) fn verify_tls12(
        &self,
        message: &[u8],
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let schemes = TLS_PROVIDER.signature_verification_algorithms.mapping.iter();
        let algorithms = schemes.filter(|(scheme, _)| *scheme == signed.scheme).flat_map(|(_, algorithms)| *algorithms);
        let mut suited = algorithms.filter(|algorithm| self.suits(**algorithm));
        match suited.any(|algorithm| algorithm.verify_signature(self.bytes, message, signed.signature()).is_ok()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    pub(super) fn verify_tls13(
        &self,
        message: &[u8],
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let info = self.info.to_der().map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(
            message,
            &info.into(),
            signed,
            &TLS_PROVIDER.signature_verification_algorithms,
        )
    }
}
