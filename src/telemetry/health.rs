//! Whether this process should be sent requests.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use prometheus_client::metrics::gauge::Gauge;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Serving,
    /// Not ready, but still serving, while load balancers take notice.
    Draining,
    /// New requests are refused, and those under way finish.
    Closing,
}

pub struct Health {
    phase: AtomicU8,
    store_up: Gauge,
}

impl Health {
    /// A gateway starts only once its store has opened.
    pub(super) fn new(store_up: Gauge) -> Health {
        store_up.set(1);
        Health { phase: AtomicU8::new(Phase::Serving as u8), store_up }
    }

    pub(crate) fn phase(&self) -> Phase {
        [Phase::Serving, Phase::Draining, Phase::Closing][usize::from(self.phase.load(SeqCst))]
    }

    pub(crate) fn enter(&self, phase: Phase) {
        self.phase.store(phase as u8, SeqCst);
    }

    /// Returns what it was before.
    pub(crate) fn set_store_up(&self, up: bool) -> bool {
        self.store_up.set(up.into()) == 1
    }

    /// An error is the reason why not.
    pub fn ready(&self) -> Result<(), &'static str> {
        match (self.phase(), self.store_up.get()) {
            (Phase::Serving, 1) => Ok(()),
            (Phase::Serving, _) => Err("the store is failing"),
            _ => Err("stopping"),
        }
    }
}
