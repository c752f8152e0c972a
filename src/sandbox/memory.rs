//! Counts memory: the pool's budget, and what each run holds of it. What to do when it is short is the pool's decision.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use actix::Addr;
use anyhow::Context;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate};
use tokio::sync::Notify;

use super::pool::{OverBudget, PoolActor, WorkerEnded};
use super::process;
use crate::engine::frame::GRANT_SIGNAL;
use crate::model::UserId;
use crate::telemetry::Metrics;

/// What a worker counts for at least.
const WORKER_BYTES: u64 = 2 << 20;

/// A worker's own needs beyond its run's memory limit: the engine, its stack, and the result on its way out.
const OVERHEAD_BYTES: u64 = 32 << 20;

/// A worker that is larger than this has begun to grow, and takes long enough to exit that it is counted until it has.
const SMALL_WORKER_BYTES: u64 = 8 << 20;

/// How long after its worker's end a run usually takes to drop what the gateway holds for it.
const TIDYING: Duration = Duration::from_millis(100);

const CLAIM_AGAIN_EVERY: Duration = Duration::from_millis(5);

pub(super) struct MemoryBudget {
    pub(super) total: u64,
    per_run: u64,
    /// Its `pool_memory_bytes` is the count itself.
    metrics: Arc<Metrics>,
    /// Set while an `OverBudget` is in the pool's mailbox, so that many waiting runs send one between them.
    alarm: AtomicBool,
}

/// What one worker holds, with what the gateway holds for its run.
pub struct Meter {
    pub(super) owner: UserId,
    has_worker: bool,
    bytes: AtomicU64,
    has_claimed_too_much: AtomicBool,
    worker: Mutex<WorkerMemory>,
    recall: Notify,
    budget: Arc<MemoryBudget>,
    pub(super) pool: Addr<PoolActor>,
}

#[derive(Default)]
struct WorkerMemory {
    /// `None` until it has been forked, and once it no longer counts.
    pid: Option<Pid>,
    /// What it counts for: the greater of the next two.
    bytes: u64,
    measured: u64,
    granted: u64,
    cpu_when_measured: Duration,
    /// From then on it gets no signal, since its id may pass to another process.
    ended_at: Option<Instant>,
    /// It is between runs.
    is_idle: bool,
    is_evicted: bool,
    /// There was no worker to kill, so its holder has been told to drop what the gateway holds for it.
    is_recalled: bool,
}

/// Bytes that count against a meter until this is dropped.
pub struct Charge {
    bytes: AtomicU64,
    meter: Arc<Meter>,
}

impl MemoryBudget {
    pub(super) fn new(total: u64, run_memory: u64, metrics: Arc<Metrics>) -> Arc<MemoryBudget> {
        metrics.pool_budget_bytes.set(total as i64);
        let per_run = run_memory.saturating_add(OVERHEAD_BYTES);
        Arc::new(MemoryBudget { total, per_run, metrics, alarm: AtomicBool::new(false) })
    }

    pub(super) fn used(&self) -> u64 {
        self.metrics.pool_memory_bytes.get().max(0) as u64
    }

    pub(super) fn is_exceeded(&self) -> bool {
        self.used() > self.total
    }

    /// Leaves some of the budget for the runs under way to grow into, and for users who hold little of it.
    pub(super) fn admits_run_beside(&self, used: u64) -> bool {
        used + WORKER_BYTES <= self.total / 10 * 9
    }

    pub(super) fn clear_alarm(&self) {
        self.alarm.store(false, Relaxed);
    }
}

impl Meter {
    fn new(owner: UserId, has_worker: bool, budget: Arc<MemoryBudget>, pool: Addr<PoolActor>) -> Arc<Meter> {
        Arc::new(Meter {
            owner,
            has_worker,
            bytes: AtomicU64::new(0),
            has_claimed_too_much: AtomicBool::new(false),
            worker: Mutex::default(),
            recall: Notify::new(),
            budget,
            pool,
        })
    }

    /// It counts for its worker even before that has been forked.
    pub(super) fn with_worker(owner: UserId, budget: Arc<MemoryBudget>, pool: Addr<PoolActor>) -> Arc<Meter> {
        let meter = Meter::new(owner, true, budget, pool);
        meter.count_worker(&mut meter.worker.lock(), WORKER_BYTES);
        meter
    }

    pub(super) fn without_worker(owner: UserId, budget: Arc<MemoryBudget>, pool: Addr<PoolActor>) -> Arc<Meter> {
        Meter::new(owner, false, budget, pool)
    }

    /// For memory that is held already, or that arrives no faster than a network brings it.
    pub fn charge(self: &Arc<Self>, bytes: usize) -> Charge {
        let charge = Charge { bytes: AtomicU64::new(0), meter: self.clone() };
        charge.set(bytes);
        charge
    }

    /// For memory that the gateway is about to allocate. Waits until the pool has made room for it. Never returns if
    /// the run may not hold that much: the supervisor ends the run, and work without a worker is recalled.
    pub async fn claim(self: &Arc<Self>, bytes: usize) -> Charge {
        // Not charged even for a moment, or others would have to give way to what is never allocated.
        if !self.may_claim(bytes) {
            self.has_claimed_too_much.store(true, Relaxed);
            if !self.has_worker {
                self.evict();
            }
            return pending().await;
        }
        let charge = self.charge(bytes);
        if !self.wait_for_room().await {
            drop(charge);
            return pending().await;
        }
        charge
    }

    /// Whether the run's own limit leaves room for this much more.
    pub(crate) fn may_claim(&self, bytes: usize) -> bool {
        self.held().saturating_add(bytes as u64) <= self.budget.per_run
    }

    /// Counts a heap of this size before the worker has it, and lets the worker go on once the pool has made room.
    pub(super) async fn grant(&self, heap_bytes: u64) {
        self.set_grant(&mut self.worker.lock(), WORKER_BYTES + heap_bytes);
        if self.wait_for_room().await {
            self.worker.lock().signal(GRANT_SIGNAL);
        }
    }

    /// For the end of a run, when a worker gives its heap back.
    pub(super) fn pause(&self) {
        let mut worker = self.worker.lock();
        worker.is_idle = true;
        self.set_grant(&mut worker, 0);
    }

    /// For the start of another run. False if the pool has killed the worker meanwhile.
    pub(super) fn resume(&self) -> bool {
        let mut worker = self.worker.lock();
        worker.is_idle = false;
        worker.is_running()
    }

    fn set_grant(&self, worker: &mut WorkerMemory, bytes: u64) {
        if worker.ended_at.is_none() {
            worker.granted = bytes;
            let measured = worker.measured;
            self.count_worker(worker, measured);
        }
    }

    /// False if the run ends first, as it does when it is the one that must give way.
    async fn wait_for_room(&self) -> bool {
        while self.budget.is_exceeded() {
            if self.has_ended() {
                return false;
            }
            if !self.budget.alarm.swap(true, Relaxed) {
                self.pool.do_send(OverBudget);
            }
            tokio::time::sleep(CLAIM_AGAIN_EVERY).await;
        }
        true
    }

    pub(super) fn is_over_its_limit(&self) -> bool {
        self.held() > self.budget.per_run || self.has_claimed_too_much.load(Relaxed)
    }

    /// Without what has been granted and is not in use, which counts for the pool alone.
    fn held(&self) -> u64 {
        let worker = self.worker.lock();
        self.bytes().saturating_sub(worker.bytes - worker.measured)
    }

    pub(super) fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    fn change(&self, from: u64, to: u64) {
        let growth = to.wrapping_sub(from);
        self.bytes.fetch_add(growth, Relaxed);
        self.budget.metrics.pool_memory_bytes.inc_by(growth as i64);
    }

    fn count_worker(&self, worker: &mut WorkerMemory, measured: u64) {
        let bytes = measured.max(worker.granted);
        worker.measured = measured;
        self.change(std::mem::replace(&mut worker.bytes, bytes), bytes);
    }

    fn forget_worker(&self, worker: &mut WorkerMemory) {
        worker.pid = None;
        worker.granted = 0;
        self.count_worker(worker, 0);
    }

    pub(super) fn attach(&self, pid: Pid) {
        self.worker.lock().pid = Some(pid);
    }

    pub(super) fn measure(&self) {
        let mut worker = self.worker.lock();
        let Some(pid) = worker.pid else { return };
        let cpu = process::cpu_time(pid).unwrap_or_default();
        // A worker that has only waited has not grown.
        if std::mem::replace(&mut worker.cpu_when_measured, cpu) == cpu {
            return;
        }
        // A process reads as empty as soon as it begins to exit, which is before its memory is free.
        let least = if worker.ended_at.is_some() { worker.measured } else { WORKER_BYTES };
        if let Some(bytes @ 1..) = process::memory(pid) {
            self.count_worker(&mut worker, bytes.max(least));
        }
    }

    pub(super) fn is_running(&self) -> bool {
        self.worker.lock().is_running()
    }

    pub(super) fn awaits_worker(&self) -> bool {
        let worker = self.worker.lock();
        self.has_worker && worker.pid.is_none() && worker.ended_at.is_none()
    }

    fn has_ended(&self) -> bool {
        let worker = self.worker.lock();
        worker.ended_at.is_some() || worker.is_recalled
    }

    pub(super) fn is_evicted(&self) -> bool {
        self.worker.lock().is_evicted
    }

    /// Whether it is about to give memory back.
    pub(super) fn is_leaving(&self) -> bool {
        let worker = self.worker.lock();
        let is_tidying = |at: Instant| worker.pid.is_some() || (at.elapsed() < TIDYING && self.bytes() > 0);
        worker.is_recalled || worker.ended_at.is_some_and(is_tidying)
    }

    /// For a worker that has ended. Stops counting it once it has exited.
    pub(super) fn is_exiting(&self) -> bool {
        let mut worker = self.worker.lock();
        let has_exited = worker.pid.is_none_or(process::has_exited);
        if has_exited {
            self.forget_worker(&mut worker);
        }
        !has_exited
    }

    /// Returns when the pool needs back what the gateway holds for a run that has ended, or for work without a worker.
    pub async fn recalled(&self) {
        self.recall.notified().await;
    }

    /// Kills the worker, for the pool's sake. If there is none, or it has gone already, recalls the rest.
    pub(super) fn evict(self: &Arc<Self>) {
        let mut worker = self.worker.lock();
        if !self.has_worker || worker.ended_at.is_some() {
            worker.is_recalled = true;
            return self.recall.notify_one();
        }
        worker.is_evicted = true;
        worker.signal(Signal::KILL);
        self.end_worker(&mut worker);
    }

    pub(super) fn kill_if_idle(self: &Arc<Self>) {
        let mut worker = self.worker.lock();
        if worker.is_idle {
            worker.signal(Signal::KILL);
            self.end_worker(&mut worker);
        }
    }

    /// For when its worker has been killed, or is about to be.
    pub(super) fn end(self: &Arc<Self>) {
        self.end_worker(&mut self.worker.lock());
    }

    fn end_worker(self: &Arc<Self>, worker: &mut WorkerMemory) {
        if worker.ended_at.is_some() {
            return;
        }
        worker.ended_at = Some(Instant::now());
        if worker.bytes <= SMALL_WORKER_BYTES {
            self.forget_worker(worker);
        }
        self.pool.do_send(WorkerEnded(self.clone()));
    }
}

impl WorkerMemory {
    fn is_running(&self) -> bool {
        self.pid.is_some() && self.ended_at.is_none()
    }

    fn signal(&self, signal: Signal) {
        if let WorkerMemory { pid: Some(pid), ended_at: None, .. } = *self {
            let _ = kill_process(pid, signal);
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.change(self.bytes(), 0);
    }
}

impl Charge {
    pub fn set(&self, bytes: usize) {
        self.meter.change(self.bytes.swap(bytes as u64, Relaxed), bytes as u64);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// The lowest limit of this process's cgroup and those above it, or the machine's memory.
pub(super) fn available_memory() -> anyhow::Result<u64> {
    let mut system = sysinfo::System::new().context("cannot tell the size of memory: set limits.pool_memory")?;
    let own = sysinfo::Pid::from_u32(std::process::id());
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, ProcessRefreshKind::nothing());
    // A container may see its own cgroup mounted as the root, while /proc names it by its path on the host.
    let limits = [system.process(own).and_then(sysinfo::Process::cgroup_limits), system.cgroup_limits()];
    Ok(limits.into_iter().flatten().map(|limits| limits.total_memory).fold(system.total_memory(), u64::min))
}
