//! The thread that keeps the pool within its budget. Supervisors cannot: each sees one worker, and shares its thread
//! with requests.

use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::fairness::Holdings;
use super::memory::{MemoryBudget, Meter, SMALL_WORKER_BYTES};
use super::pool::Shared;
use super::process::Priority;

/// About the most fresh memory that one core can fill in a second.
const FILL_RATE: f64 = (4u64 << 30) as f64;

const SHORTEST_REST: Duration = Duration::from_millis(4);
const LONGEST_REST: Duration = Duration::from_millis(100);

/// How long workers stay paused at most, should a killed one fail to exit.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(super) fn start(pool: &Arc<Shared>) -> std::io::Result<()> {
    let fill_rate = FILL_RATE * pool.cores as f64;
    let weak = Arc::downgrade(pool);
    let watcher = thread::Builder::new().name("memory-watcher".into()).spawn(move || watch(&weak, fill_rate))?;
    pool.budget.watcher.get_or_init(|| watcher.thread().clone());
    Ok(())
}

/// Looks again before the workers could have filled what is left.
fn watch(pool: &Weak<Shared>, fill_rate: f64) {
    while let Some(pool) = pool.upgrade() {
        let is_empty = measure(&pool.budget).is_empty();
        if pool.budget.used() > pool.budget.total {
            relieve(&pool);
        }
        let left = pool.budget.total.saturating_sub(pool.budget.used());
        drop(pool);
        match is_empty {
            true => thread::park(),
            false => thread::park_timeout(
                Duration::from_secs_f64(left as f64 / fill_rate).clamp(SHORTEST_REST, LONGEST_REST),
            ),
        }
    }
}

fn measure(budget: &MemoryBudget) -> Vec<Arc<Meter>> {
    budget.forget_exited();
    let meters = budget.meters();
    for meter in &meters {
        meter.measure();
        // Those that could fill what is left must not keep this thread from the CPU meanwhile.
        if meter.bytes() > SMALL_WORKER_BYTES && budget.used() > budget.total / 2 {
            meter.lower_priority(Priority::Lowest);
        }
    }
    meters
}

/// Kills runs until the rest fit. The others are paused meanwhile: a killed worker needs CPU time to give its memory
/// back, and they would grow faster than it shrinks.
fn relieve(pool: &Shared) {
    let began = Instant::now();
    while began.elapsed() < LONGEST_PAUSE {
        pool.retire_all_idle();
        pool.budget.meters().iter().for_each(|meter| meter.signal(Signal::STOP));
        let meters = measure(&pool.budget);
        if pool.budget.used() <= pool.budget.total {
            break;
        }
        let staying: Vec<_> = meters.iter().filter(|meter| !meter.is_leaving()).collect();
        let holdings: Holdings = staying.iter().map(|meter| (meter.owner, meter.bytes())).collect();
        if holdings.total() <= pool.budget.total {
            thread::sleep(Duration::from_millis(1));
            continue;
        }
        let running = staying.into_iter().filter(|meter| meter.is_running());
        let Some(heaviest) = running.max_by_key(|meter| holdings.rank(meter.owner, meter.bytes())) else { break };
        heaviest.evict();
    }
    pool.budget.meters().iter().for_each(|meter| meter.signal(Signal::CONT));
}
