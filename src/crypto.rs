//! Randomness, hashes and sealing, on `ring`.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{SecureRandom, SystemRandom};
use rustls::crypto::CryptoProvider;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub static TLS_PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    #[expect(deprecated, reason = "rustls prefers a provider with post-quantum key exchange, which ring lacks")]
    let mut provider = rustls::crypto::ring::default_provider();
    // Replies run to tens of megabytes, and AES-128 has fewer rounds than AES-256.
    provider.cipher_suites.sort_by_key(|suite| suite.suite() != rustls::CipherSuite::TLS13_AES_128_GCM_SHA256);
    Arc::new(provider)
});

pub(crate) fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

/// 256 random bits after `prefix`, safe in a URL or a header.
pub(crate) fn random_token(prefix: &str) -> Secret {
    Secret(format!("{prefix}{}", URL_SAFE_NO_PAD.encode(random_bytes::<32>())))
}

/// A SHA-256 hash, written in hex.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest(#[serde(with = "hex")] pub [u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Digest {
        let digest = ring::digest::digest(&ring::digest::SHA256, bytes.as_ref());
        Digest(digest.as_ref().try_into().expect("SHA-256 has 32 bytes"))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Text that must not reach a log: it has no `Display`, and its `Debug` hides it.
#[derive(Clone, PartialEq, Eq, Deserialize)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for Secret {
    fn from(text: T) -> Secret {
        Secret(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

/// A 256-bit key, written in Base64.
#[derive(Clone)]
pub struct Key([u8; 32]);

#[derive(Debug, thiserror::Error)]
#[error("a master key is 32 bytes in Base64 or hex: make one with `openssl rand -base64 32`")]
pub struct InvalidKey;

impl Key {
    pub fn generate() -> Key {
        Key(random_bytes())
    }

    pub fn encode(&self) -> Secret {
        Secret(STANDARD.encode(self.0))
    }
}

impl FromStr for Key {
    type Err = InvalidKey;

    fn from_str(text: &str) -> Result<Key, InvalidKey> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let bytes = hex::decode(text).or_else(|_| STANDARD.decode(text)).map_err(|_| InvalidKey)?;
        bytes.try_into().map(Key).map_err(|_| InvalidKey)
    }
}

/// A nonce, a ciphertext and its tag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sealed(pub Vec<u8>);

impl Serialize for Sealed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Sealed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map(Sealed).map_err(de::Error::custom)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a stored value cannot be decrypted: it is damaged, or belongs to another key or owner")]
pub struct DoesNotOpen;

/// Seals with AES-256-GCM. A value opens only for the purpose and owner that it was sealed for, so a record
/// copied to another user is useless.
pub struct Vault(LessSafeKey);

impl Vault {
    pub fn new(key: &Key) -> Vault {
        Vault(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &key.0).expect("the key has 32 bytes")))
    }

    pub fn seal(&self, purpose: &str, owner: impl AsRef<[u8]>, plain: impl AsRef<[u8]>) -> Sealed {
        let nonce = random_bytes::<NONCE_LEN>();
        let mut sealed = [&nonce, plain.as_ref()].concat();
        let nonce = Nonce::assume_unique_for_key(nonce);
        let binding = binding(purpose, owner.as_ref());
        let tag = self.0.seal_in_place_separate_tag(nonce, binding, &mut sealed[NONCE_LEN..]);
        sealed.extend_from_slice(tag.expect("values are far below AES-GCM's 64 GiB").as_ref());
        Sealed(sealed)
    }

    pub fn open(&self, purpose: &str, owner: impl AsRef<[u8]>, sealed: &Sealed) -> Result<Vec<u8>, DoesNotOpen> {
        let (nonce, ciphertext) = sealed.0.split_first_chunk::<NONCE_LEN>().ok_or(DoesNotOpen)?;
        let mut plain = ciphertext.to_vec();
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let binding = binding(purpose, owner.as_ref());
        let length = self.0.open_in_place(nonce, binding, &mut plain).map_err(|_| DoesNotOpen)?.len();
        plain.truncate(length);
        Ok(plain)
    }

    pub(crate) fn open_secret(
        &self,
        purpose: &str,
        owner: impl AsRef<[u8]>,
        sealed: &Sealed,
    ) -> Result<Secret, DoesNotOpen> {
        String::from_utf8(self.open(purpose, owner, sealed)?).map(Secret).map_err(|_| DoesNotOpen)
    }

    pub(crate) fn wrap(&self, key: &Key) -> Sealed {
        self.seal("data key", [], key.0)
    }

    pub fn unwrap(&self, wrapped: &Sealed) -> Result<Key, DoesNotOpen> {
        self.open("data key", [], wrapped)?.try_into().map(Key).map_err(|_| DoesNotOpen)
    }
}

fn binding(purpose: &str, owner: &[u8]) -> Aad<Vec<u8>> {
    Aad::from([purpose.as_bytes(), b"\0", owner].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_for_its_key_purpose_and_owner() {
        let vault = Vault::new(&Key::generate());
        let sealed = vault.seal("password", "ann", "hunter2");
        assert_eq!(vault.open("password", "ann", &sealed).unwrap(), b"hunter2");
        assert!(vault.open("password", "bob", &sealed).is_err());
        assert!(vault.open("ticket", "ann", &sealed).is_err());
        assert!(Vault::new(&Key::generate()).open("password", "ann", &sealed).is_err());
        assert!(vault.open("password", "ann", &Sealed(sealed.0[..5].to_vec())).is_err());
    }

    #[test]
    fn a_key_reads_as_editors_save_it() {
        let key = Key::generate();
        for text in [format!("\u{feff}{}\r\n", key.encode().expose()), hex::encode_upper(key.0)] {
            assert_eq!(text.parse::<Key>().unwrap().0, key.0);
        }
        assert!("c2hvcnQ=".parse::<Key>().is_err());
    }
}
