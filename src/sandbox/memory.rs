//! The pool's memory budget, and each worker's share of it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use anyhow::Context;
use parking_lot::Mutex;

use crate::telemetry::Metrics;

pub(super) struct MemoryBudget {
    pub(super) total: u64,
    /// Its `pool_memory_bytes` is the count itself.
    metrics: Arc<Metrics>,
    meters: Mutex<HashMap<u64, Weak<Meter>>>,
    next_meter: AtomicU64,
}

/// What one worker holds, with what the gateway holds for its run.
pub struct Meter {
    id: u64,
    bytes: AtomicU64,
    budget: Arc<MemoryBudget>,
}

/// Bytes that count against a meter until this is dropped.
pub struct Charge {
    bytes: AtomicU64,
    meter: Arc<Meter>,
}

impl MemoryBudget {
    pub(super) fn new(total: u64, metrics: Arc<Metrics>) -> Arc<MemoryBudget> {
        metrics.pool_budget_bytes.set(total as i64);
        Arc::new(MemoryBudget { total, metrics, meters: Mutex::default(), next_meter: AtomicU64::new(0) })
    }

    pub(super) fn used(&self) -> u64 {
        self.metrics.pool_memory_bytes.get().max(0) as u64
    }

    pub(super) fn meter(self: &Arc<Self>) -> Arc<Meter> {
        let id = self.next_meter.fetch_add(1, Relaxed);
        let meter = Arc::new(Meter { id, bytes: AtomicU64::new(0), budget: self.clone() });
        self.meters.lock().insert(id, Arc::downgrade(&meter));
        meter
    }
}

impl Meter {
    pub fn charge(self: &Arc<Self>, bytes: usize) -> Charge {
        let charge = Charge { bytes: AtomicU64::new(0), meter: self.clone() };
        charge.set(bytes);
        charge
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// Whether the pool is over its budget and this run is the largest in it.
    pub(super) fn must_give_way(&self) -> bool {
        if self.budget.used() <= self.budget.total {
            return false;
        }
        // Collected first: dropping the last reference to a meter takes the same lock.
        let meters: Vec<_> = self.budget.meters.lock().values().filter_map(Weak::upgrade).collect();
        meters.iter().max_by_key(|meter| (meter.bytes(), meter.id)).is_some_and(|largest| largest.id == self.id)
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.budget.meters.lock().remove(&self.id);
    }
}

impl Charge {
    pub fn set(&self, bytes: usize) {
        let growth = (bytes as u64).wrapping_sub(self.bytes.swap(bytes as u64, Relaxed));
        self.meter.bytes.fetch_add(growth, Relaxed);
        self.meter.budget.metrics.pool_memory_bytes.inc_by(growth as i64);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// The container's memory limit, or the machine's memory.
pub(super) fn available_memory() -> anyhow::Result<u64> {
    let mut system = sysinfo::System::new().context("cannot tell the size of memory: set limits.pool_memory")?;
    system.refresh_memory();
    Ok(system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory))
}
