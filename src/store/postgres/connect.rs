//! Where the database is, and how it is verified. No error here may quote the URL, which holds a password.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::config::Settings;
use crate::crypto::TLS_PROVIDER;
use crate::store::StoreError;

/// By this a restore sees that a gateway is running.
pub(super) const APPLICATION: &str = "sz-mcp";

#[derive(Clone)]
pub struct Database {
    config: Config,
    tls: MakeRustlsConnect,
    pub(super) connections: usize,
    pub(super) wait: Duration,
}

impl Database {
    /// `None` if the settings choose sled.
    pub fn of(settings: &Settings) -> anyhow::Result<Option<Database>> {
        let Some(url) = &settings.database_url else { return Ok(None) };
        // The client has no names for the verifying modes, and here every mode but `disable` verifies.
        let url = url.expose().trim_start_matches('\u{feff}').trim();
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
        let tls = tls.with_root_certificates(roots(settings.database_ca_file.as_deref())?).with_no_client_auth();
        let (connections, wait) = (settings.limits.database_connections, settings.limits.database_wait);
        Ok(Some(Database { config, tls: MakeRustlsConnect::new(tls), connections, wait }))
    }

    /// The connection lives on the runtime that calls this.
    pub(super) async fn dial(self) -> Result<Client, tokio_postgres::Error> {
        let (client, connection) = self.config.connect(self.tls).await?;
        tokio::spawn(connection);
        // Frees the locks of a replica that has vanished in the middle of a transaction.
        client.batch_execute("SET idle_in_transaction_session_timeout = '10s'").await?;
        Ok(client)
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
    match cause.contains("TLS") {
        true => format!(
            "{cause}. The database's certificate must name the host in database_url, and come from a public authority \
             or the one in database_ca_file. To go without TLS, add sslmode=disable to database_url"
        ),
        false => format!("cannot use the database: {cause}"),
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        StoreError::new(describe(&error))
    }
}
