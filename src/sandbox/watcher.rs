//! The thread that keeps the pool within its budget. Supervisors cannot: each sees one worker, and shares its thread
//! with requests.
//!
//! Workers ask before their heaps grow, and wait while the pool is over its budget, so this thread need not be quick.
//! It measures them for their other memory, and in case one has stopped asking.

use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use super::fairness::Holdings;
use super::pool::Shared;

const LOOK_EVERY: Duration = Duration::from_millis(50);

pub(super) fn start(pool: &Arc<Shared>) -> std::io::Result<()> {
    let weak = Arc::downgrade(pool);
    let watcher = thread::Builder::new().name("memory-watcher".into()).spawn(move || watch(&weak))?;
    pool.budget.watcher.get_or_init(|| watcher.thread().clone());
    Ok(())
}

fn watch(pool: &Weak<Shared>) {
    while let Some(pool) = pool.upgrade() {
        pool.budget.forget_exited();
        let meters = pool.budget.meters();
        meters.iter().for_each(|meter| meter.measure());
        if pool.budget.used() > pool.budget.total {
            relieve(&pool);
        }
        let is_empty = meters.is_empty();
        drop((meters, pool));
        if is_empty { thread::park() } else { thread::park_timeout(LOOK_EVERY) }
    }
}

/// Kills runs until the rest fit. Those that wait for room go on only when the killed have given their memory back.
fn relieve(pool: &Shared) {
    pool.retire_all_idle();
    loop {
        let staying: Vec<_> = pool.budget.meters().into_iter().filter(|meter| !meter.is_leaving()).collect();
        let holdings: Holdings = staying.iter().map(|meter| (meter.owner, meter.bytes())).collect();
        // A run that has ended may hold much still, and others must not give way in its place.
        let started = staying.iter().filter(|meter| meter.is_running() || meter.has_ended());
        match started.max_by_key(|meter| holdings.rank(meter.owner, meter.bytes())) {
            Some(heaviest) if holdings.total() > pool.budget.total => heaviest.evict(),
            _ => return,
        }
    }
}
