//! `simulator`: the simulated controller alone.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use super::{print, serve, stop_signal};
use crate::simulator::{Options, Simulator};

/// What the simulated controller holds.
#[derive(clap::Args)]
pub(super) struct Fleet {
    /// How many access points to simulate
    #[arg(long, value_name = "N", default_value_t = Options::default().aps)]
    aps: usize,
    /// How many clients to simulate
    #[arg(long, value_name = "N", default_value_t = Options::default().clients)]
    clients: usize,
    /// Serve this wireless Swagger document, and fill rows to its full width
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// Serve this Switch Manager Swagger document
    #[arg(long, value_name = "FILE")]
    switch_spec: Option<PathBuf>,
}

impl From<Fleet> for Options {
    fn from(Fleet { aps, clients, spec, switch_spec }: Fleet) -> Options {
        Options { aps, clients, spec, switch_spec, ..Options::default() }
    }
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8443")]
    listen: SocketAddr,
    #[command(flatten)]
    fleet: Fleet,
    /// Wait this long before each answer
    #[arg(long, value_name = "MS", default_value_t = 0)]
    latency_ms: u64,
    /// How many SmartZone sessions may be open at once
    #[arg(long, value_name = "N", default_value_t = Options::default().max_sessions)]
    max_sessions: usize,
    /// Print one line of JSON once ready
    #[arg(long)]
    json: bool,
}

pub(super) async fn main(Arguments { listen, fleet, latency_ms, max_sessions, json }: Arguments) -> anyhow::Result<()> {
    let stop = stop_signal()?;
    serve::allow_many_descriptors();
    let latency = Duration::from_millis(latency_ms);
    let simulator = Simulator::start(Options { listen, latency, max_sessions, ..fleet.into() })?;
    let mut certificate = tempfile::Builder::new().prefix("sz-mcp-simulator-").suffix(".pem").tempfile()?;
    certificate.write_all(simulator.certificate_pem().as_bytes())?;
    let facts = serde_json::json!({
        "url": simulator.url(),
        "username": simulator.username(),
        "password": simulator.password(),
        "pin": simulator.pin(),
        "certificate": certificate.path(),
    });
    if json {
        print(facts)?;
    } else {
        print("A simulated SmartZone controller is running. Ctrl-C stops it.\n")?;
        for (name, value) in facts.as_object().into_iter().flatten() {
            print(format_args!("  {name:12} {}", value.as_str().unwrap_or_default()))?;
        }
    }
    stop.await;
    Ok(())
}
