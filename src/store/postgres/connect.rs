//! Where the database is, and how it is verified. No error here may quote the URL, which holds a password.

use std::error::Error;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use futures_util::future::select;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio::sync::oneshot;
use tokio_postgres::config::{SslMode, TargetSessionAttrs};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::verify_ca::AuthorityVerifier;
use crate::config::Settings;
use crate::crypto::TLS_PROVIDER;
use crate::store::StoreError;

/// By this a restore sees that a gateway is running.
pub(super) const APPLICATION: &str = "sz-mcp";

/// Every statement reads a range of one index in its order. Left to itself, the planner would choose otherwise while
/// a table is small, and keep that plan as it grows.
const PLANNER: &str =
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan";

#[derive(Clone)]
pub struct Database {
    config: Config,
    tls: MakeRustlsConnect,
    pub(super) connections: usize,
    pub(super) wait: Duration,
    pub(super) idle: Duration,
}

impl Database {
    /// `None` if the settings choose sled.
    pub(in crate::store) fn of(settings: &Settings) -> anyhow::Result<Option<Database>> {
        let Some(url) = &settings.database_url else { return Ok(None) };
        let url = url.expose().trim_start_matches('\u{feff}').trim();
        // Anyone can have a certificate from a public authority, so with those the name is checked all the same.
        let takes_any_name = url.contains("sslmode=verify-ca") && settings.database_ca_file.is_some();
        // The client has no names for the verifying modes, and here every mode but `disable` verifies.
        let url = url.replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
        let mut config = url.parse::<Config>().ok().filter(|config| !config.get_hosts().is_empty()).ok_or(anyhow!(
            "database_url must look like postgres://user:password@host:5432/name, with any of @ : / ? # % in the \
             password percent-encoded. In place of sslrootcert, set database_ca_file"
        ))?;
        if config.get_ssl_mode() != SslMode::Disable {
            config.ssl_mode(SslMode::Require);
        }
        config.application_name(APPLICATION);

        let tls = ClientConfig::builder_with_provider(TLS_PROVIDER.clone()).with_safe_default_protocol_versions()?;
        let roots = roots(settings.database_ca_file.as_deref())?;
        let tls = match takes_any_name {
            true => tls.dangerous().with_custom_certificate_verifier(Arc::new(AuthorityVerifier(roots))),
            false => tls.with_root_certificates(roots),
        };
        Ok(Some(Database {
            config,
            tls: MakeRustlsConnect::new(tls.with_no_client_auth()),
            connections: settings.limits.database_connections,
            wait: settings.limits.database_wait,
            idle: settings.limits.database_idle,
        }))
    }

    /// Refuses a session that begins read-only, since it can stay so after the database takes writes again.
    pub(in crate::store) fn for_writing(mut self) -> Database {
        self.config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        self
    }

    /// The connection lives on the runtime that calls this, until the sender is dropped.
    pub(super) async fn dial(self) -> Result<(Client, oneshot::Sender<()>), tokio_postgres::Error> {
        let (client, connection) = self.config.connect(self.tls).await?;
        let (keeps_open, dropped) = oneshot::channel();
        // By itself it would wait for every answer that is owed. It goes first, to say goodbye if none is.
        tokio::spawn(async { drop(select(pin!(connection), dropped).await) });
        // The first frees the locks of a replica that has vanished in the middle of a transaction. The second ends a
        // statement that nobody waits for any more: the server notices a closed socket only between statements.
        let wait = self.wait.as_millis().min(i32::MAX as u128);
        let timeouts = format!("SET idle_in_transaction_session_timeout = '10s'; SET statement_timeout = {wait}");
        client.batch_execute(&format!("{timeouts}; {PLANNER}")).await?;
        Ok((client, keeps_open))
    }
}

fn roots(authority: Option<&Path>) -> anyhow::Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    let Some(file) = authority else {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        return Ok(roots);
    };
    let certificates = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let certificates = certificates.with_context(|| format!("cannot read database_ca_file, {}", file.display()))?;
    let (added, _) = roots.add_parsable_certificates(certificates);
    ensure!(added > 0, "database_ca_file, {}, holds no PEM certificate", file.display());
    Ok(roots)
}

/// Leaves out the server's detail, which can quote a row.
pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    if let Some(refusal) = error.as_db_error() {
        return format!("the database answered: {} ({})", refusal.message(), refusal.code().code());
    }
    let cause = error.source().map_or(error.to_string(), |cause| format!("{error}: {cause}"));
    if cause.contains("UnsupportedCertVersion") {
        return "the database's certificate is X.509 version 1, which cannot be verified in any sslmode. Reissue it with \
                a subjectAltName, which makes it version 3"
            .into();
    }
    match cause.contains("TLS") {
        true => format!(
            "{cause}. The database's certificate must name the host in database_url, and come from a public authority \
             or the one in database_ca_file. With that file and sslmode=verify-ca in database_url, it may name any \
             host. To go without TLS, use sslmode=disable"
        ),
        false => format!("cannot use the database: {cause}"),
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.code() {
            Some(&SqlState::FOREIGN_KEY_VIOLATION) => StoreError::Gone("the record that this one is a part of"),
            _ => StoreError::unavailable(describe(&error)),
        }
    }
}
