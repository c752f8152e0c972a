//! What is chosen when a simulator starts.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

#[derive(Clone, Debug)]
pub struct Options {
    pub listen: SocketAddr,
    pub aps: usize,
    pub clients: usize,
    pub switches: usize,
    /// A Swagger document to serve and follow in place of the built-in wireless one.
    pub spec: Option<PathBuf>,
    /// The same for Switch Manager.
    pub switch_spec: Option<PathBuf>,
    /// A folder that keeps the certificate and its key from one start to the next.
    pub identity: Option<PathBuf>,
    /// Added to every request.
    pub latency: Duration,
    pub max_sessions: usize,
    /// How many wrong passwords in a row lock the account.
    pub lockout_after: u32,
    pub delays: Delays,
    /// The size of a configuration backup. It is streamed, so any size costs the same memory.
    pub backup_bytes: usize,
    pub seed: u64,
    /// The network's timestamps count back from here. With `seed`, it fixes all the data.
    pub started_at: SystemTime,
}

/// How long after its answer a change takes effect.
#[derive(Clone, Copy, Debug)]
pub struct Delays {
    pub reboot: Duration,
    pub ap_move: Duration,
    pub switch_deploy: Duration,
}

impl Delays {
    /// The same delay for every kind of change.
    pub fn all(delay: Duration) -> Delays {
        Delays { reboot: delay, ap_move: delay, switch_deploy: delay }
    }
}

impl Default for Options {
    fn default() -> Self {
        Options {
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            aps: 10_000,
            clients: 10_000,
            switches: 12,
            spec: None,
            switch_spec: None,
            identity: None,
            latency: Duration::ZERO,
            max_sessions: 64,
            lockout_after: 5,
            delays: Delays {
                reboot: Duration::from_secs(30),
                ap_move: Duration::from_secs(1),
                switch_deploy: Duration::from_secs(27),
            },
            backup_bytes: 2 << 20,
            seed: 1,
            started_at: SystemTime::now(),
        }
    }
}
