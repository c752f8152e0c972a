//! A run's side of the pool: leasing a worker, starting the program on it, and returning it.
//!
//! Waking the pool's thread twice for each run would cost a short run too much. So a worker is returned a little late,
//! and a run of the same user that comes first takes it over, for as long as the budget has plenty of room.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::Path;
use std::rc::{self, Rc};
use std::sync::Arc;
use std::time::Duration;

use actix::{Actor, Addr, Arbiter};
use bytes::Bytes;
use tokio::sync::{mpsc, oneshot};

use super::confine::Confinement;
use super::fairness::{LongRunPermit, LongRunShare};
use super::memory::{MemoryBudget, Meter, available_memory};
use super::pool::{AdmitLongRun, Lease, Leased, OpenMeter, PoolActor, Return};
use super::run::{Budget, Run};
use super::spawner::Spawner;
use super::supervisor::{Execute, LeasedWorker, Supervisor};
use crate::config::Limits;
use crate::engine::frame::Start;
use crate::model::UserId;
use crate::telemetry::Metrics;

const RETURN_DELAY: Duration = Duration::from_millis(50);

/// For each thread. Past this, the oldest is returned at once.
const MAX_DELAYED_RETURNS: usize = 16;

/// The pool has no room for the run, or no worker can be started.
#[derive(Debug)]
pub struct Busy;

/// The pool's address. The pool stops, and its workers die, when this is dropped.
pub struct Pool {
    actor: Addr<PoolActor>,
    arbiter: Arbiter,
    budget: Arc<MemoryBudget>,
    confinement: Confinement,
}

impl Pool {
    /// `binary` is an `sz-mcp` executable. Must be called on an actix arbiter.
    pub fn start(binary: &Path, limits: &Limits, metrics: Arc<Metrics>) -> anyhow::Result<Pool> {
        let total = match limits.pool_memory {
            Some(size) => size.as_u64(),
            None => available_memory()? / 4 * 3,
        };
        let (spawner, confinement) = Spawner::start(binary, limits.run_memory.as_u64(), metrics.clone())?;
        let budget = MemoryBudget::new(total, limits.run_memory.as_u64(), metrics);
        let long_runs = LongRunShare::new(total / 100 * limits.background_memory_percent.min(100));
        let actor = PoolActor::new(spawner, budget.clone(), long_runs, limits.worker_idle);
        let arbiter = Arbiter::new();
        let actor = PoolActor::start_in_arbiter(&arbiter.handle(), |_| actor);
        Ok(Pool { actor, arbiter, budget, confinement })
    }

    pub fn confinement(&self) -> Confinement {
        self.confinement
    }

    /// Room for a long run, if their share has any or another user must give way.
    pub(crate) async fn admit_long_run(&self, owner: UserId) -> Result<Arc<LongRunPermit>, Busy> {
        let (reply, admitted) = oneshot::channel();
        self.actor.do_send(AdmitLongRun { owner, reply });
        admitted.await.map_err(|_| Busy)
    }

    /// Counts work that has no worker against the budget and its owner's share, as a run is counted. No supervisor
    /// can end that work, so it must stop when [`Meter::recalled`] returns.
    pub async fn meter(&self, owner: UserId) -> Result<Arc<Meter>, Busy> {
        let (reply, opened) = oneshot::channel();
        self.actor.do_send(OpenMeter { owner, reply });
        opened.await.map_err(|_| Busy)
    }

    /// Starts a program on a worker of `owner`'s. A new worker's supervisor lives on the caller's arbiter.
    pub(crate) async fn run(&self, owner: UserId, start: &Start, input: Bytes, budget: Budget) -> Result<Run, Busy> {
        let head = Bytes::from(serde_json::to_vec(start).expect("a start frame is plain data"));
        // A worker that died while it waited costs no run.
        for is_retry in [false, true, true] {
            let worker = self.lease(owner, is_retry).await?;
            let meter = worker.meter.clone();
            let (events, events_out) = mpsc::unbounded_channel();
            let (answers_in, answers) = mpsc::unbounded_channel();
            let (started, has_started) = oneshot::channel();
            let (wanted, unwanted) = oneshot::channel();
            worker.supervisor.clone().do_send(Execute {
                head: head.clone(),
                input: input.clone(),
                limits: start.into(),
                budget,
                started,
                events,
                answers,
                unwanted,
                leased: worker,
            });
            if has_started.await.is_ok() {
                return Ok(Run { events: events_out, answers: answers_in, meter, wanted });
            }
        }
        tracing::error!("new workers die before they read a program");
        Err(Busy)
    }

    async fn lease(&self, owner: UserId, is_retry: bool) -> Result<LeasedWorker, Busy> {
        let may_take_over = !is_retry && self.budget.admits_run_beside(self.budget.used());
        if may_take_over && let Some(worker) = DelayedReturns::take(owner) {
            return Ok(worker);
        }
        let (reply, leased) = oneshot::channel();
        self.actor.do_send(Lease { owner, is_retry, reply });
        match leased.await.map_err(|_| Busy)? {
            Leased::Idle(worker) => Ok(worker),
            Leased::New(worker, meter) => Supervisor::lease(worker, meter).map_err(|error| {
                tracing::error!(%error, "cannot start a worker");
                Busy
            }),
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.arbiter.stop();
    }
}

impl LeasedWorker {
    /// For a worker that is fit for another run.
    pub(super) fn give_back(self) {
        self.meter.pause();
        DelayedReturns::push(self);
    }

    fn return_now(self) {
        self.meter.clone().pool.do_send(Return(self));
    }
}

/// The workers whose runs have just ended on this thread, oldest first. A thread serves one gateway, and so one pool.
#[derive(Default)]
struct DelayedReturns(RefCell<VecDeque<LeasedWorker>>);

thread_local! {
    /// Owned by the task that will return them, so that they end with the thread's runtime.
    static DELAYED: RefCell<rc::Weak<DelayedReturns>> = const { RefCell::new(rc::Weak::new()) };
}

impl DelayedReturns {
    fn push(worker: LeasedWorker) {
        let delayed = DELAYED.with_borrow(rc::Weak::upgrade).unwrap_or_else(DelayedReturns::begin);
        let mut workers = delayed.0.borrow_mut();
        workers.push_back(worker);
        if workers.len() > MAX_DELAYED_RETURNS {
            workers.drain(..1).for_each(LeasedWorker::return_now);
        }
    }

    fn begin() -> Rc<DelayedReturns> {
        let delayed = Rc::<DelayedReturns>::default();
        DELAYED.set(Rc::downgrade(&delayed));
        let due = delayed.clone();
        actix::spawn(async move {
            tokio::time::sleep(RETURN_DELAY).await;
            DELAYED.take();
            due.0.take().into_iter().for_each(LeasedWorker::return_now);
        });
        delayed
    }

    fn take(owner: UserId) -> Option<LeasedWorker> {
        let delayed = DELAYED.with_borrow(rc::Weak::upgrade)?;
        let mut workers = delayed.0.borrow_mut();
        let newest = workers.iter().rposition(|worker| worker.meter.owner == owner)?;
        workers.remove(newest).filter(|worker| worker.meter.resume())
    }
}
