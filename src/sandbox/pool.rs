//! Leases workers. A worker serves one user for life, and the pool keeps to a memory budget.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use actix::{Actor, Addr};
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::confine::Confinement;
use super::fairness::Holdings;
use super::memory::{MemoryBudget, Meter, WORKER_BYTES, available_memory};
use super::run::{Budget, Run};
use super::share::{Seat, Share};
use super::spawner::Spawner;
use super::supervisor::{Execute, Supervisor};
use super::watcher;
use crate::config::Limits;
use crate::engine::frame::Start;
use crate::model::UserId;
use crate::telemetry::Metrics;

/// A new worker costs well under a millisecond, so few are worth keeping.
const MAX_IDLE: usize = 64;

#[derive(Debug)]
pub struct Busy;

#[derive(Clone)]
pub struct Pool(Arc<Shared>);

pub(super) struct Shared {
    spawner: Spawner,
    pub(super) budget: Arc<MemoryBudget>,
    long_runs: Arc<Share>,
    /// Longest idle first.
    idle: Mutex<VecDeque<(Instant, Lease)>>,
}

/// The supervisor stops, and its worker dies, when the last of these is dropped.
#[derive(Clone)]
pub(super) struct Lease {
    supervisor: Addr<Supervisor>,
    meter: Arc<Meter>,
}

impl Pool {
    /// `binary` is an `sz-mcp` executable. Must be called on an actix arbiter.
    pub fn start(binary: &Path, limits: &Limits, metrics: Arc<Metrics>) -> anyhow::Result<Pool> {
        let total = match limits.pool_memory {
            Some(size) => size.as_u64(),
            None => available_memory()? / 4 * 3,
        };
        let shared = Arc::new(Shared {
            spawner: Spawner::start(binary, limits.run_memory.as_u64(), metrics.clone())?,
            budget: MemoryBudget::new(total, limits.run_memory.as_u64(), metrics),
            long_runs: Share::new(total / 100 * limits.background_memory_percent.min(100)),
            idle: Mutex::default(),
        });
        watcher::start(&shared)?;
        actix::spawn(retire_idle(Arc::downgrade(&shared), limits.worker_idle));
        Ok(Pool(shared))
    }

    pub fn confinement(&self) -> Confinement {
        self.0.spawner.confinement
    }

    /// Room for a long run, if their share has any or another user must give way.
    pub fn seat(&self, owner: UserId) -> Option<Seat> {
        self.0.long_runs.seat(owner)
    }

    /// Starts a program on a worker of `owner`'s. A new worker's supervisor lives on the caller's arbiter.
    pub async fn run(&self, owner: UserId, start: &Start, input: Bytes, budget: Budget) -> Result<Run, Busy> {
        self.0.make_room(owner)?;
        let head = Bytes::from(serde_json::to_vec(start).expect("a start frame is plain data"));
        // A worker that died while it waited costs no run. Only a new one is tried after that.
        let mut waiting = self.0.take_idle(owner);
        for _ in 0..3 {
            let lease = match waiting.take() {
                Some(lease) => lease,
                None => self.0.new_lease(owner).await?,
            };
            let (events, events_out) = mpsc::unbounded_channel();
            let (answers_in, answers) = mpsc::unbounded_channel();
            let (started, has_started) = oneshot::channel();
            let (wanted, unwanted) = oneshot::channel();
            let (pool, meter) = (Arc::downgrade(&self.0), lease.meter.clone());
            let supervisor = lease.supervisor.clone();
            let give_back = Box::new(move || pool.upgrade().into_iter().for_each(|pool| pool.give_back(lease.clone())));
            let (head, input, limits) = (head.clone(), input.clone(), start.into());
            supervisor.do_send(Execute { head, input, limits, budget, started, events, answers, unwanted, give_back });
            if has_started.await.is_ok() {
                return Ok(Run { events: events_out, answers: answers_in, meter, wanted });
            }
            self.0.spawner.discard_spares();
        }
        tracing::error!("new workers die before they read a program");
        Err(Busy)
    }
}

impl Shared {
    /// Leaves some of the budget for the runs under way to grow into, and for users who hold little of it.
    fn make_room(&self, owner: UserId) -> Result<(), Busy> {
        let fits = |used: u64| used + WORKER_BYTES <= self.budget.total / 10 * 9;
        if fits(self.budget.used()) {
            return Ok(());
        }
        self.retire_all_idle();
        let staying = self.budget.meters().into_iter().filter(|meter| !meter.is_leaving());
        let holdings: Holdings = staying.map(|meter| (meter.owner, meter.bytes())).collect();
        if fits(holdings.total()) || holdings.may_displace(owner) { Ok(()) } else { Err(Busy) }
    }

    pub(super) fn retire_all_idle(&self) {
        let retired = std::mem::take(&mut *self.idle.lock());
        retired.iter().for_each(|(_, lease)| lease.meter.end());
    }

    fn take_idle(&self, owner: UserId) -> Option<Lease> {
        let mut idle = self.idle.lock();
        let newest = idle.iter().rposition(|(_, lease)| lease.meter.owner == owner && lease.meter.is_running())?;
        idle.remove(newest).map(|(_, lease)| lease)
    }

    async fn new_lease(&self, owner: UserId) -> Result<Lease, Busy> {
        let meter = self.budget.meter(owner);
        let supervisor = async { anyhow::Ok(Supervisor::new(self.spawner.take().await?, meter.clone())?) };
        match supervisor.await {
            Ok(supervisor) => Ok(Lease { supervisor: supervisor.start(), meter }),
            Err(error) => {
                tracing::error!(error = format!("{error:#}"), "cannot start a worker");
                Err(Busy)
            }
        }
    }

    fn give_back(&self, lease: Lease) {
        if !lease.meter.is_running() {
            return;
        }
        let mut idle = self.idle.lock();
        if idle.len() == MAX_IDLE {
            idle.pop_front();
        }
        idle.push_back((Instant::now(), lease));
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.budget.wake_watcher();
    }
}

async fn retire_idle(pool: Weak<Shared>, after: Duration) {
    loop {
        tokio::time::sleep((after / 4).max(Duration::from_millis(10))).await;
        let Some(pool) = pool.upgrade() else { return };
        pool.idle.lock().retain(|(since, _)| since.elapsed() < after);
    }
}
