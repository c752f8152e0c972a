//! Builds the rooms, and serves them.

use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use actix_web::dev::{Server, ServerHandle};
use actix_web::middleware::from_fn;
use actix_web::{App, HttpResponse, HttpServer, web};
use anyhow::Context;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tracing_actix_web::TracingLogger;

use super::{lifecycle, storage};
use crate::accounts::Accounts;
use crate::audit::Audit;
use crate::calls::Calls;
use crate::clock::Clock;
use crate::config::{Limits, PublicUrl, Settings, TlsSettings};
use crate::controllers::Controllers;
use crate::crypto::TLS_PROVIDER;
use crate::doors::kit::{Rooms, Shares};
use crate::doors::mcp::{self, Mcp};
use crate::doors::oauth::{self, OAuth};
use crate::files::Files;
use crate::library::Exports;
use crate::runs::Runs;
use crate::sandbox::{Confinement, Pool};
use crate::services::Services;
use crate::telemetry::{Metrics, RequestSpan, admit};

/// Longer than the idle timeouts of the usual proxies, so that they close a connection first.
const KEEP_ALIVE: Duration = Duration::from_secs(75);

/// What a graceful stop gives clients to read the replies that are ready, such as a download.
const LAST_REPLIES_SECONDS: u64 = 5;

pub struct Gateway {
    pub rooms: Rooms,
    pub address: SocketAddr,
    pub metrics_url: String,
    pub confinement: Confinement,
    servers: [ServerHandle; 2],
}

impl Gateway {
    /// This process's own executable, for starting workers. On Linux it still works after the file is replaced.
    pub(crate) fn own_binary() -> std::io::Result<PathBuf> {
        if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
    }

    /// Must be called on an actix arbiter.
    pub fn start(settings: Settings, worker_binary: &Path, clock: Clock) -> anyhow::Result<Gateway> {
        let tls = settings.tls.as_ref().map(server_tls).transpose()?;
        let metrics = Arc::<Metrics>::default();
        let pool = Pool::start(worker_binary, &settings.limits, metrics.clone())?;
        let (store, vault) = storage::open(&settings)?;
        let listener = bind(settings.listen, "--listen")?;
        let metrics_listener = bind(settings.metrics_address(), "metrics.listen")?;
        let address = listener.local_addr()?;
        let metrics_url = format!("http://{}/metrics", metrics_listener.local_addr()?);

        let public_url = settings.public_url.clone().map_or_else(|| own_url(address, tls.is_some()), Ok)?;
        let services = Arc::new(Services { settings, public_url, store, vault, clock, metrics });
        let confinement = pool.confinement();
        let rooms = build_rooms(services, pool);
        actix::spawn(rooms.accounts.clone().keep_sweeping());
        actix::spawn(rooms.exports.clone().keep_schedules());
        actix::spawn(rooms.exports.clone().keep_rescuing());
        lifecycle::watch(&rooms.services);
        let servers = [serve_metrics(&rooms, metrics_listener)?, serve_doors(&rooms, listener, tls)?].map(|server| {
            let handle = server.handle();
            actix::spawn(server);
            handle
        });
        Ok(Gateway { rooms, address, metrics_url, confinement, servers })
    }

    pub fn url(&self) -> &PublicUrl {
        &self.rooms.services.public_url
    }

    /// Makes all that was written durable, after the requests and runs under way have finished if `graceful`.
    pub async fn stop(self, graceful: bool) -> anyhow::Result<()> {
        let [metrics, doors] = self.servers;
        if graceful {
            lifecycle::finish_work(&self.rooms).await;
        }
        self.rooms.runs.interrupt_long_runs();
        doors.stop(graceful).await;
        metrics.stop(false).await;
        let lost = "the audit records of the runs that ended in the store's last second, or since, are lost. Each \
                    change that was sent is on record, though its outcome may not be";
        self.rooms.audit.flush().await.context(lost)?;
        self.rooms.services.store.flush().await.context(lost)
    }
}

fn build_rooms(services: Arc<Services>, pool: Pool) -> Rooms {
    let accounts = Accounts::new(services.clone());
    let controllers = Controllers::new(services.clone());
    let audit = Audit::start(services.clone());
    let files = Files::new(services.clone());
    let calls = Calls {
        services: services.clone(),
        accounts: accounts.clone(),
        controllers: controllers.clone(),
        audit: audit.clone(),
    };
    let runs = Runs::new(calls, pool);
    let exports = Exports::new(services.clone(), runs.clone(), files.clone());
    Rooms { services, accounts, controllers, audit, files, runs, exports }
}

fn serve_doors(rooms: &Rooms, listener: TcpListener, tls: Option<rustls::ServerConfig>) -> std::io::Result<Server> {
    let metrics = web::Data::from(rooms.services.metrics.clone());
    // This follows the container's CPU limit.
    let threads = std::thread::available_parallelism()?.get();
    metrics.http_threads.set(threads as i64);
    let Rooms { services, accounts, runs, .. } = rooms.clone();
    let shares = web::Data::new(Shares::new(services.limits()));
    give_up_on_stalled_readers(&listener, services.limits())?;
    let rooms = web::Data::new(rooms.clone());
    let oauth = web::Data::new(OAuth::start(services.clone(), accounts.clone()));
    let mcp = web::Data::new(Mcp { services, accounts, runs });
    let app = move || {
        App::new()
            .app_data(metrics.clone())
            .app_data(shares.clone())
            .wrap(from_fn(admit))
            .wrap(TracingLogger::<RequestSpan>::new())
            .configure(|config| mcp::routes(config, mcp.clone()))
            .configure(lifecycle::probes)
            .app_data(rooms.clone())
            .configure(|config| oauth::routes(config, oauth.clone()))
            .configure(crate::doors::api::routes)
            .configure(crate::doors::web::routes)
    };
    let server = HttpServer::new(app)
        .workers(threads)
        .disable_signals()
        .tcp_nodelay(true)
        .keep_alive(KEEP_ALIVE)
        // Otherwise a handler never learns that its client has gone.
        .h1_allow_half_closed(false)
        .shutdown_timeout(LAST_REPLIES_SECONDS);
    Ok(match tls {
        Some(tls) => server.listen_rustls_0_23(listener, tls)?.run(),
        None => server.listen(listener)?.run(),
    })
}

/// The HTTP server waits for ever to write to a client that does not read, so the kernel must end such a connection.
/// Accepted sockets inherit the option.
fn give_up_on_stalled_readers(listener: &TcpListener, limits: &Limits) -> std::io::Result<()> {
    let milliseconds = limits.reply_stall.max(limits.backup_stall).as_millis().min(i32::MAX as u128) as u32;
    #[cfg(target_os = "linux")]
    rustix::net::sockopt::set_tcp_user_timeout(listener, milliseconds)?;
    Ok(())
}

fn serve_metrics(rooms: &Rooms, listener: TcpListener) -> std::io::Result<Server> {
    let metrics = web::Data::from(rooms.services.metrics.clone());
    let render = async |metrics: web::Data<Metrics>| {
        HttpResponse::Ok().content_type(Metrics::CONTENT_TYPE).body(metrics.render())
    };
    let app = move || App::new().app_data(metrics.clone()).route("/metrics", web::get().to(render));
    Ok(HttpServer::new(app).workers(1).disable_signals().listen(listener)?.run())
}

fn bind(address: SocketAddr, setting: &str) -> anyhow::Result<TcpListener> {
    let listen = || {
        let listener = TcpListener::bind(address)?;
        // The standard library's backlog of 128 would drop connections in a burst.
        rustix::net::listen(&listener, 4096)?;
        std::io::Result::Ok(listener)
    };
    listen().with_context(|| format!("cannot listen on {address} (choose another with {setting})"))
}

fn own_url(address: SocketAddr, tls: bool) -> anyhow::Result<PublicUrl> {
    let scheme = if tls { "https" } else { "http" };
    let host =
        if address.ip().is_unspecified() { format!("localhost:{}", address.port()) } else { address.to_string() };
    PublicUrl::try_from(format!("{scheme}://{host}")).map_err(anyhow::Error::msg)
}

fn server_tls(TlsSettings { certificate, key }: &TlsSettings) -> anyhow::Result<rustls::ServerConfig> {
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain = chain.with_context(|| format!("cannot read tls.certificate, {}, as PEM", certificate.display()))?;
    let key =
        PrivateKeyDer::from_pem_file(key).with_context(|| format!("cannot read tls.key, {}, as PEM", key.display()))?;
    let config =
        rustls::ServerConfig::builder_with_provider(TLS_PROVIDER.clone()).with_safe_default_protocol_versions()?;
    let config = config.with_no_client_auth().with_single_cert(chain, key);
    config.context("tls.certificate and tls.key do not make a pair")
}
