//! The actor of one active user. Its handlers decide which of their runs start, wait, are refused or are stopped, and
//! it owns their connection to the controller. All of that is rebuilt from the store, so an idle actor is dropped.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::job::Job;
use super::{OnDisconnect, Report, RunError, RunRequest, Shared, run};
use crate::config::reached;
use crate::controllers::{Connection, Session};
use crate::model::{Caller, ControllerRecord, ErrorCode, RunId, TokenId, UserId};
use crate::telemetry::Held;

/// How often an actor with waiting runs looks for those that have waited too long, or whose callers have gone.
const QUEUE_CHECK: Duration = Duration::from_millis(20);

/// Finds each user's actor. It decides nothing.
#[derive(Default)]
pub(super) struct Directory(Mutex<HashMap<UserId, Listing>>);

struct Listing {
    actor: Addr<UserActor>,
    runs_sent: u64,
}

pub(super) struct UserActor {
    shared: Arc<Shared>,
    user: UserId,
    connection: Option<Rc<Connection>>,
    running: HashMap<RunId, Running>,
    waiting: VecDeque<Waiter>,
    is_watching_queue: bool,
    runs_received: u64,
    last_active: Instant,
}

struct Running {
    /// A long run has limits of its own, and does not count towards `runs_per_user`.
    is_long: bool,
    stop: Option<oneshot::Sender<RunError>>,
}

struct Waiter {
    run: Run,
    since: Instant,
    _waiting: Held,
}

struct Run {
    caller: Caller,
    request: RunRequest,
    job: Job,
    on_disconnect: OnDisconnect,
    reply: oneshot::Sender<Result<Report, RunError>>,
    _open: Held,
}

pub(super) struct Stop {
    pub(super) which: Which,
    pub(super) reason: RunError,
}

#[derive(Clone, Copy)]
pub(super) enum Which {
    Run(RunId),
    /// The waiting runs of a token, grant or web session. One that has begun ends as if its caller had gone away, and
    /// the Executor refuses its changes.
    WaitingOf(TokenId),
}

struct Ended(RunId);

/// Sends [`Ended`] however a run's task ends, a panic included.
struct EndNotice(Addr<UserActor>, RunId);

impl Drop for EndNotice {
    fn drop(&mut self) {
        self.0.do_send(Ended(self.1));
    }
}

impl Message for Run {
    type Result = ();
}

impl Message for Stop {
    type Result = ();
}

impl Message for Ended {
    type Result = ();
}

/// Starts the user's actor on this thread, unless they have one.
pub(super) async fn submit(
    shared: &Arc<Shared>,
    caller: Caller,
    request: RunRequest,
    job: Job,
    on_disconnect: OnDisconnect,
) -> Result<Report, RunError> {
    let (reply, replied) = oneshot::channel();
    {
        let user = caller.user;
        let mut listings = shared.directory.0.lock();
        let start = || Listing { actor: UserActor::new(shared.clone(), user).start(), runs_sent: 0 };
        let listing = listings.entry(user).or_insert_with(start);
        // actix does not restart an actor that has panicked.
        if !listing.actor.connected() {
            *listing = start();
        }
        listing.runs_sent += 1;
        let _open = shared.services.metrics.runs_open.hold();
        listing.actor.do_send(Run { caller, request, job, on_disconnect, reply, _open });
    }
    replied.await.unwrap_or_else(|_| Err(RunError::internal("a run ended without a report")))
}

impl Directory {
    /// A user without an actor has nothing to stop.
    pub(super) fn tell(&self, user: UserId, stop: Stop) {
        if let Some(listing) = self.0.lock().get(&user) {
            listing.actor.do_send(stop);
        }
    }

    /// Fails if a run is on its way to the actor.
    fn remove(&self, user: UserId, runs_received: u64) -> bool {
        let mut listings = self.0.lock();
        listings.get(&user).is_some_and(|listing| listing.runs_sent == runs_received)
            && listings.remove(&user).is_some()
    }
}

impl Drop for UserActor {
    fn drop(&mut self) {
        self.shared.services.metrics.active_users.dec();
    }
}

impl Actor for UserActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        let idle = self.shared.services.limits().user_idle;
        context.run_interval((idle / 4).max(Duration::from_millis(10)), move |actor, context| {
            let is_idle = actor.running.is_empty() && actor.last_active.elapsed() >= idle;
            if is_idle && actor.shared.directory.remove(actor.user, actor.runs_received) {
                context.stop();
            }
        });
    }
}

impl Handler<Run> for UserActor {
    type Result = ();

    fn handle(&mut self, run: Run, context: &mut Context<Self>) {
        self.runs_received += 1;
        if run.job.is_long() || self.has_room() {
            return self.start_run(run, false, context);
        }
        self.drop_stale_waiters();
        let limits = self.shared.services.limits();
        if self.waiting.len() >= limits.waiting_runs_per_user {
            let message = format!(
                "you have {} runs under way and {} waiting, which is the limit",
                limits.runs_per_user, limits.waiting_runs_per_user
            );
            return run.refuse(RunError::new(ErrorCode::Busy, message).advising(reached!(waiting_runs_per_user)));
        }
        reached!(runs_per_user);
        let _waiting = self.shared.services.metrics.runs_waiting.hold();
        self.waiting.push_back(Waiter { run, since: Instant::now(), _waiting });
        self.watch_queue(context);
    }
}

impl Handler<Ended> for UserActor {
    type Result = ();

    fn handle(&mut self, Ended(id): Ended, context: &mut Context<Self>) {
        self.running.remove(&id);
        self.last_active = Instant::now();
        while self.has_room()
            && let Some(Waiter { run, .. }) = self.waiting.pop_front()
        {
            self.start_run(run, true, context);
        }
    }
}

impl Handler<Stop> for UserActor {
    type Result = ();

    fn handle(&mut self, Stop { which, reason }: Stop, _: &mut Context<Self>) {
        match which {
            Which::Run(id) => {
                let stop = self.running.get_mut(&id).and_then(|running| running.stop.take());
                stop.map(|stop| stop.send(reason));
            }
            Which::WaitingOf(credential) => {
                self.refuse_waiters(|waiter| (waiter.run.caller.credential == credential).then(|| reason.clone()));
            }
        }
    }
}

impl UserActor {
    fn new(shared: Arc<Shared>, user: UserId) -> UserActor {
        shared.services.metrics.active_users.inc();
        UserActor {
            shared,
            user,
            connection: None,
            running: HashMap::new(),
            waiting: VecDeque::new(),
            is_watching_queue: false,
            runs_received: 0,
            last_active: Instant::now(),
        }
    }

    fn has_room(&self) -> bool {
        self.running.values().filter(|running| !running.is_long).count() < self.shared.services.limits().runs_per_user
    }

    fn watch_queue(&mut self, context: &mut Context<Self>) {
        if !self.waiting.is_empty() && !std::mem::replace(&mut self.is_watching_queue, true) {
            context.run_later(QUEUE_CHECK, |actor, context| {
                actor.is_watching_queue = false;
                actor.drop_stale_waiters();
                actor.watch_queue(context);
            });
        }
    }

    fn drop_stale_waiters(&mut self) {
        let wait = self.shared.services.limits().queue_wait;
        self.refuse_waiters(|waiter| {
            if waiter.run.reply.is_closed() {
                return Some(RunError::cancelled());
            }
            (waiter.since.elapsed() >= wait).then(|| {
                let message = format!("your other runs left no turn for this one within {}ms", wait.as_millis());
                RunError::new(ErrorCode::Busy, message).advising(reached!(queue_wait))
            })
        });
    }

    fn refuse_waiters(&mut self, reason: impl Fn(&Waiter) -> Option<RunError>) {
        for waiter in std::mem::take(&mut self.waiting) {
            match reason(&waiter) {
                Some(reason) => waiter.run.refuse(reason),
                None => self.waiting.push_back(waiter),
            }
        }
    }

    /// The controller is read from the store for each run, since another replica may have changed it.
    fn start_run(&mut self, run: Run, has_waited: bool, context: &mut Context<Self>) {
        if run.reply.is_closed() {
            return;
        }
        let (stop, stopped) = oneshot::channel();
        let running = Running { is_long: run.job.is_long(), stop: Some(stop) };
        self.running.insert(run.job.id, running);
        let notice = EndNotice(context.address(), run.job.id);
        let shared = self.shared.clone();
        let look_up = async move {
            let saved = look_up_controller(&shared, &run.caller, has_waited).await;
            (run, saved)
        };
        context.spawn(look_up.into_actor(self).map(|(run, saved), actor, _| {
            match saved.and_then(|saved| actor.connect(saved)) {
                // A task of its own, so that a panic in one run costs no other.
                Ok(connection) => drop(actix::spawn(run.carry_out(actor.shared.clone(), connection, stopped, notice))),
                Err(error) => {
                    drop(notice);
                    run.refuse(error);
                }
            }
        }));
    }

    /// A controller that has been saved again or deleted loses its connections and its ticket here.
    fn connect(&mut self, saved: Option<ControllerRecord>) -> Result<Rc<Connection>, RunError> {
        let services = &self.shared.services;
        let revision = saved.as_ref().map(|saved| saved.revision);
        self.connection.take_if(|connection| Some(connection.session.record().revision) != revision);
        let saved = saved.ok_or_else(|| RunError::no_controller(&services.public_url))?;
        self.connection.iter().for_each(|connection| connection.session.learn_of(&saved.trouble));
        let connect = || Rc::new(Connection::new(Session::new(services.clone(), self.user, saved)));
        Ok(self.connection.get_or_insert_with(connect).clone())
    }
}

async fn look_up_controller(
    shared: &Shared,
    caller: &Caller,
    has_waited: bool,
) -> Result<Option<ControllerRecord>, RunError> {
    if has_waited && !shared.calls.accounts.is_still_valid(caller).await.map_err(RunError::internal)? {
        return Err(RunError::revoked());
    }
    shared.services.store.recent_controller(caller.user).await.map_err(RunError::internal)
}

impl Run {
    fn refuse(self, reason: RunError) {
        let _ = self.reply.send(Err(reason));
    }

    async fn carry_out(
        mut self,
        shared: Arc<Shared>,
        connection: Rc<Connection>,
        stopped: oneshot::Receiver<RunError>,
        notice: EndNotice,
    ) {
        let stopped = async {
            tokio::select! {
                biased;
                reason = stopped => reason.unwrap_or_else(|_| RunError::interrupted()),
                () = self.reply.closed(), if self.on_disconnect == OnDisconnect::Cancel => RunError::cancelled(),
            }
        };
        let report = run::run(&shared, &connection, &self.caller, &self.request, &self.job, stopped).await;
        // Before the reply, so that the caller's next run finds the room that this one leaves.
        drop((notice, self.job));
        let _ = self.reply.send(report);
    }
}
