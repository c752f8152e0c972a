//! The simulator's certificate and key.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

#[derive(Clone)]
pub struct Identity {
    pub certificate_pem: String,
    pub pin: String,
    pub tls: ServerConfig,
}

impl Identity {
    pub fn generate() -> anyhow::Result<Identity> {
        let (certificate, key) = self_signed()?;
        Identity::from_pem(&certificate, &key)
    }

    /// The identity in `folder`, made on first use.
    pub fn kept_in(folder: &Path) -> anyhow::Result<Identity> {
        let certificate_path = folder.join("certificate.pem");
        let key_path = folder.join("key.pem");
        let load = || {
            if !certificate_path.exists() {
                fs::create_dir_all(folder)?;
                let (certificate, key) = self_signed()?;
                // The certificate goes last: once it is there, so is its key.
                write_privately(folder, &key_path, &key)?;
                write_privately(folder, &certificate_path, &certificate)?;
            }
            Identity::from_pem(&fs::read_to_string(&certificate_path)?, &fs::read_to_string(&key_path)?)
        };
        load().with_context(|| {
            format!("cannot use the simulator's certificate in {}; remove that folder for a new one", folder.display())
        })
    }

    pub fn from_pem(certificate_pem: &str, key_pem: &str) -> anyhow::Result<Identity> {
        let certificate = CertificateDer::from_pem_slice(certificate_pem.as_bytes())?;
        let pin = hex::encode(ring::digest::digest(&ring::digest::SHA256, &certificate));
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, which a simulator does not need")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = ServerConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate], PrivateKeyDer::from_pem_slice(key_pem.as_bytes())?)?;
        Ok(Identity { certificate_pem: certificate_pem.to_owned(), pin, tls })
    }
}

/// With neither a CA flag nor key usages, OpenSSL, BoringSSL and webpki all take it as both anchor and leaf.
fn self_signed() -> anyhow::Result<(String, String)> {
    let key = rcgen::KeyPair::generate()?;
    let mut params = rcgen::CertificateParams::new(["localhost", "127.0.0.1", "::1"].map(String::from))?;
    params.distinguished_name.push(rcgen::DnType::CommonName, "Simulated SmartZone");
    Ok((params.self_signed(&key)?.pem(), key.serialize_pem()))
}

fn write_privately(folder: &Path, path: &Path, text: &str) -> anyhow::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
