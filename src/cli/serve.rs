//! `serve`, and what `demo` shares with it.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use super::{print, stop_signal};
use crate::clock::Clock;
use crate::config::Settings;
use crate::server::Gateway;
use crate::telemetry::start_logging;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A TOML file of settings. SZMCP_* variables override it
    #[arg(long, value_name = "FILE", env = "SZMCP_CONFIG")]
    config: Option<PathBuf>,
    /// The address to listen on; port 0 picks a free one [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    /// Where the store and its master key are kept
    #[arg(long, value_name = "FOLDER")]
    pub(super) data_dir: Option<PathBuf>,
    /// Print one line of JSON once ready
    #[arg(long)]
    pub(super) json: bool,
}

#[derive(clap::Args)]
pub(super) struct Serve {
    #[command(flatten)]
    server: Arguments,
    /// Also print a link that sets this account's password, for an operator who cannot sign in
    #[arg(long, value_name = "EMAIL")]
    reset_link: Option<String>,
}

impl Arguments {
    pub(super) fn settings(&self) -> anyhow::Result<Settings> {
        let mut settings = Settings::load(self.config.as_deref())?;
        settings.listen = self.listen.unwrap_or(settings.listen);
        settings.data_dir = self.data_dir.clone().unwrap_or(settings.data_dir);
        Ok(settings)
    }
}

pub(super) async fn main(Serve { server: arguments, reset_link }: Serve) -> anyhow::Result<()> {
    let stop = stop_signal()?;
    let gateway = start(arguments.settings()?)?;
    let accounts = &gateway.rooms.accounts;
    let mut facts = addresses(&gateway);
    let reset = match &reset_link {
        Some(email) => Some(accounts.recovery_link(email).await.with_context(|| format!("no reset link for {email}"))?),
        None => None,
    };
    // Whoever holds one of these gets in, so they go to standard output and never to the log.
    for (key, purpose, link) in [
        ("setup_url", "create the first operator's account", accounts.setup_link().await?),
        ("reset_url", "set a new password", reset),
    ] {
        let Some(link) = link else { continue };
        facts[key] = link.url.expose().into();
        if !arguments.json {
            print(format_args!("\nOpen this link to {purpose}. It works once:\n\n  {}\n", link.url.expose()))?;
        }
    }
    if arguments.json {
        print(facts)?;
    }
    stop.await;
    tracing::info!("stopping once the requests under way have finished");
    gateway.stop(true).await
}

pub(super) fn start(settings: Settings) -> anyhow::Result<Gateway> {
    settings.check_cleartext()?;
    start_logging(&settings.log);
    allow_many_descriptors();
    // Keeps the master key out of core dumps, and away from other processes of the same user.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;

    let gateway = Gateway::start(settings, &Gateway::own_binary()?, Clock::default())?;
    actix::spawn(give_back_freed_memory());
    let confinement = gateway.confinement;
    if !confinement.seccomp {
        tracing::warn!("for development only: on this system workers are not confined, and their CPU is not metered");
    }
    tracing::info!(
        url = gateway.url().as_str(),
        metrics = gateway.metrics_url,
        seccomp = confinement.seccomp,
        landlock = confinement.landlock,
        "ready"
    );
    Ok(gateway)
}

/// The allocator returns memory to the system only while it is in use, so an idle gateway would stay at its peak.
#[expect(unsafe_code, reason = "the allocator has no safe call for this")]
async fn give_back_freed_memory() {
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        // SAFETY: it touches only memory that has been freed.
        unsafe { mimalloc::sys::mi_collect(false) };
    }
}

pub(super) fn addresses(gateway: &Gateway) -> Value {
    let url = gateway.url().as_str();
    json!({ "url": url, "mcp_url": format!("{url}/mcp"), "metrics_url": gateway.metrics_url, "listen": gateway.address })
}

/// Each worker and each connection takes one, and the usual soft limit is 1,024.
pub(super) fn allow_many_descriptors() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum.or(Some(10_240)), maximum });
}
