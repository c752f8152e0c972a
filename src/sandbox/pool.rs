//! The actor that owns the spare and idle workers, the memory budget and each user's share of it. It decides who gets
//! a worker, and whose run ends when memory is short.
//!
//! It has a thread of its own, so that no request can keep it from its budget. Runs count their own bytes on their
//! meters, which it only reads.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use actix::prelude::*;
use tokio::sync::oneshot;

use super::fairness::{Holdings, LongRunPermit, LongRunShare};
use super::memory::{MemoryBudget, Meter};
use super::spawner::{Forked, Spawner, Worker};
use super::supervisor::LeasedWorker;
use crate::model::UserId;

const SPARES: usize = 4;

/// A new worker costs well under a millisecond, so few are worth keeping.
const MAX_IDLE: usize = 64;

/// Workers ask before their heaps grow, so this need not be short. It finds their other memory, and any worker that
/// has stopped asking.
const MEASURE_EVERY: Duration = Duration::from_millis(50);

pub(super) struct PoolActor {
    spawner: Spawner,
    budget: Arc<MemoryBudget>,
    long_runs: LongRunShare,
    /// Workers that have never run a program.
    spares: VecDeque<Worker>,
    forks_under_way: usize,
    /// Admitted runs that found no spare, oldest first.
    waiting: VecDeque<WaitingRun>,
    /// Workers that serve one user and have no run, with when each came back. Longest idle first.
    idle: VecDeque<(Instant, LeasedWorker)>,
    idle_timeout: Duration,
    meters: Vec<Weak<Meter>>,
    /// Kept until their workers have exited, so that their memory still counts.
    exiting: Vec<Arc<Meter>>,
    is_measuring: bool,
}

struct WaitingRun {
    meter: Arc<Meter>,
    reply: oneshot::Sender<Leased>,
}

/// Asks for a worker.
pub(super) struct Lease {
    pub(super) owner: UserId,
    /// The last one that this run got was dead. Whatever killed it may have killed the idle and spare ones too.
    pub(super) is_retry: bool,
    /// Dropped if there is no room, or no worker can be had.
    pub(super) reply: oneshot::Sender<Leased>,
}

pub(super) enum Leased {
    Idle(LeasedWorker),
    /// The caller starts its supervisor, which then shares a thread with the run.
    New(Worker, Arc<Meter>),
}

/// Gives back a worker that is fit for another run.
pub(super) struct Return(pub(super) LeasedWorker);

/// This meter's worker has been killed, or is about to be.
pub(super) struct WorkerEnded(pub(super) Arc<Meter>);

/// Asks for room among the long runs. The reply is dropped if there is none.
pub(super) struct AdmitLongRun {
    pub(super) owner: UserId,
    pub(super) reply: oneshot::Sender<Arc<LongRunPermit>>,
}

/// Asks for a meter, for work that needs no worker. The reply is dropped if there is no room.
pub(super) struct OpenMeter {
    pub(super) owner: UserId,
    pub(super) reply: oneshot::Sender<Arc<Meter>>,
}

/// A run is waiting for memory.
pub(super) struct OverBudget;

impl Message for Lease {
    type Result = ();
}

impl Message for Return {
    type Result = ();
}

impl Message for WorkerEnded {
    type Result = ();
}

impl Message for AdmitLongRun {
    type Result = ();
}

impl Message for OpenMeter {
    type Result = ();
}

impl Message for OverBudget {
    type Result = ();
}

impl Actor for PoolActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.order_forks(context);
    }
}

impl Handler<Lease> for PoolActor {
    type Result = ();

    fn handle(&mut self, Lease { owner, is_retry, reply }: Lease, context: &mut Context<Self>) {
        if !self.make_room(owner) {
            return;
        }
        if is_retry {
            self.spares.clear();
        } else if let Some(worker) = self.take_idle(owner) {
            let _ = reply.send(Leased::Idle(worker));
            return;
        }
        // It counts at once, so that a burst of runs cannot all pass the same check.
        let meter = Meter::with_worker(owner, self.budget.clone(), context.address());
        self.meters.push(Arc::downgrade(&meter));
        match self.spares.pop_front() {
            Some(worker) => _ = reply.send(Leased::New(worker, meter)),
            None => self.waiting.push_back(WaitingRun { meter, reply }),
        }
        self.order_forks(context);
        self.keep_measuring(context);
    }
}

impl Handler<Return> for PoolActor {
    type Result = ();

    fn handle(&mut self, Return(worker): Return, _: &mut Context<Self>) {
        if !worker.meter.is_running() {
            return;
        }
        if self.idle.len() == MAX_IDLE {
            self.idle.pop_front();
        }
        self.idle.push_back((Instant::now(), worker));
    }
}

impl Handler<WorkerEnded> for PoolActor {
    type Result = ();

    fn handle(&mut self, WorkerEnded(meter): WorkerEnded, _: &mut Context<Self>) {
        self.idle.retain(|(_, worker)| !Arc::ptr_eq(&worker.meter, &meter));
        if meter.is_exiting() {
            self.exiting.push(meter);
        }
    }
}

impl Handler<AdmitLongRun> for PoolActor {
    type Result = ();

    fn handle(&mut self, AdmitLongRun { owner, reply }: AdmitLongRun, _: &mut Context<Self>) {
        if let Some(permit) = self.long_runs.admit(owner) {
            let _ = reply.send(permit);
        }
    }
}

impl Handler<OpenMeter> for PoolActor {
    type Result = ();

    fn handle(&mut self, OpenMeter { owner, reply }: OpenMeter, context: &mut Context<Self>) {
        if self.make_room(owner) {
            let meter = Meter::without_worker(owner, self.budget.clone(), context.address());
            self.meters.push(Arc::downgrade(&meter));
            self.keep_measuring(context);
            let _ = reply.send(meter);
        }
    }
}

impl Handler<Forked> for PoolActor {
    type Result = ();

    /// A failure is not tried again until the next lease, so that a system without room is not asked in a loop.
    fn handle(&mut self, Forked(forked): Forked, _: &mut Context<Self>) {
        self.forks_under_way -= 1;
        match (forked, self.waiting.pop_front()) {
            (Ok(worker), run) => {
                // A zygote that has died took its workers with it.
                self.spares.retain(|spare| spare.process.zygote == worker.process.zygote);
                match run {
                    Some(run) => _ = run.reply.send(Leased::New(worker, run.meter)),
                    None => self.spares.push_back(worker),
                }
            }
            (Err(error), Some(_)) => tracing::error!(error = format!("{error:#}"), "cannot start a worker"),
            (Err(_), None) => {}
        }
    }
}

impl Handler<OverBudget> for PoolActor {
    type Result = ();

    fn handle(&mut self, OverBudget: OverBudget, _: &mut Context<Self>) {
        self.budget.clear_alarm();
        self.enforce_budget();
    }
}

impl PoolActor {
    pub(super) fn new(
        spawner: Spawner,
        budget: Arc<MemoryBudget>,
        long_runs: LongRunShare,
        idle_timeout: Duration,
    ) -> PoolActor {
        PoolActor {
            spawner,
            budget,
            long_runs,
            spares: VecDeque::new(),
            forks_under_way: 0,
            waiting: VecDeque::new(),
            idle: VecDeque::new(),
            idle_timeout,
            meters: Vec::new(),
            exiting: Vec::new(),
            is_measuring: false,
        }
    }

    fn order_forks(&mut self, context: &mut Context<Self>) {
        while self.spares.len() + self.forks_under_way < SPARES + self.waiting.len() {
            self.forks_under_way += 1;
            self.spawner.fork(context.address().recipient());
        }
    }

    fn take_idle(&mut self, owner: UserId) -> Option<LeasedWorker> {
        let newest = self.idle.iter().rposition(|(_, worker)| worker.meter.owner == owner)?;
        let (_, worker) = self.idle.remove(newest)?;
        worker.meter.resume().then_some(worker)
    }

    fn meters(&self) -> impl Iterator<Item = Arc<Meter>> {
        self.meters.iter().filter_map(Weak::upgrade)
    }

    /// The meters that are not about to give their memory back, and what each user holds on them.
    fn staying(&self) -> (Vec<Arc<Meter>>, Holdings) {
        let staying: Vec<_> = self.meters().filter(|meter| !meter.is_leaving()).collect();
        let holdings = staying.iter().map(|meter| (meter.owner, meter.bytes())).collect();
        (staying, holdings)
    }

    /// Whether `owner` may start a run, once idle workers have gone if they are in its way.
    fn make_room(&self, owner: UserId) -> bool {
        if self.budget.admits_run_beside(self.budget.used()) {
            return true;
        }
        self.retire_all_idle();
        let (_, holdings) = self.staying();
        self.budget.admits_run_beside(holdings.total()) || holdings.may_displace(owner)
    }

    /// By their meters, which also reaches those whose `Return` is still on its way.
    fn retire_all_idle(&self) {
        self.meters().for_each(|meter| meter.kill_if_idle());
    }

    /// Stops when there are no meters to read, so that an idle gateway sleeps.
    fn keep_measuring(&mut self, context: &mut Context<Self>) {
        if self.is_measuring || self.meters.is_empty() {
            return;
        }
        self.is_measuring = true;
        context.run_later(MEASURE_EVERY, |pool, context| {
            pool.is_measuring = false;
            pool.idle.retain(|(since, _)| since.elapsed() < pool.idle_timeout);
            pool.meters.retain(|meter| meter.strong_count() > 0);
            pool.enforce_budget();
            pool.long_runs.enforce();
            pool.keep_measuring(context);
        });
    }

    /// Kills runs until the rest fit. Those that wait for room go on only when the killed have given their memory back.
    fn enforce_budget(&mut self) {
        self.exiting.retain(|meter| meter.is_exiting());
        self.meters().for_each(|meter| meter.measure());
        if !self.budget.is_exceeded() {
            return;
        }
        self.retire_all_idle();
        loop {
            let (staying, holdings) = self.staying();
            // A run that has ended may hold much still, and others must not give way in its place.
            let started = staying.iter().filter(|meter| !meter.awaits_worker());
            match started.max_by_key(|meter| holdings.rank(meter.owner, meter.bytes())) {
                Some(heaviest) if holdings.total() > self.budget.total => heaviest.evict(),
                _ => return,
            }
        }
    }
}
