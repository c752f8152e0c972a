//! The actor of one active user. It owns their connection to the controller and their turns to run. All that it
//! holds is rebuilt from the store, so it can be dropped whenever it is idle.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit, oneshot};

use super::job::Job;
use super::{OnDisconnect, Report, RunError, RunRequest, Shared, run};
use crate::config::reached;
use crate::controllers::{Connection, Session};
use crate::model::{Caller, ErrorCode, UserId};

pub(super) struct UserActor(Rc<User>);

struct User {
    shared: Arc<Shared>,
    id: UserId,
    turns: Semaphore,
    connection: RefCell<Option<Rc<Connection>>>,
    last_active: Cell<Instant>,
}

pub(super) struct Submit {
    pub(super) caller: Caller,
    pub(super) request: RunRequest,
    pub(super) job: Job,
    pub(super) on_disconnect: OnDisconnect,
    /// Brings the reason for which a long run must end.
    pub(super) stop: Option<oneshot::Receiver<RunError>>,
    pub(super) reply: oneshot::Sender<Result<Report, RunError>>,
    pub(super) _place: OwnedSemaphorePermit,
}

impl Message for Submit {
    type Result = ();
}

impl UserActor {
    pub(super) fn new(shared: Arc<Shared>, id: UserId) -> UserActor {
        shared.services.metrics.active_users.inc();
        let turns = Semaphore::new(shared.services.limits().runs_per_user);
        UserActor(Rc::new(User {
            shared,
            id,
            turns,
            connection: RefCell::default(),
            last_active: Instant::now().into(),
        }))
    }
}

impl Drop for User {
    fn drop(&mut self) {
        self.shared.services.metrics.active_users.dec();
    }
}

impl Actor for UserActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        let idle = self.0.shared.services.limits().user_idle;
        context.run_interval((idle / 4).max(Duration::from_millis(10)), move |UserActor(user), context| {
            if user.last_active.get().elapsed() >= idle && user.shared.directory.remove_if_unused(user.id) {
                context.stop();
            }
        });
    }
}

impl Handler<Submit> for UserActor {
    type Result = ();

    /// Each run is a task of its own, so that a panic in one costs no other.
    fn handle(&mut self, mut submit: Submit, _: &mut Context<Self>) {
        let user = self.0.clone();
        let open = user.shared.services.metrics.runs_open.hold();
        actix::spawn(async move {
            let _open = open;
            let report = user.run(&mut submit).await;
            user.last_active.set(Instant::now());
            drop((submit._place, submit.job));
            let _ = submit.reply.send(report);
        });
    }
}

impl User {
    async fn run(&self, submit: &mut Submit) -> Result<Report, RunError> {
        let Submit { caller, request, job, on_disconnect, stop, reply, .. } = submit;
        let wait = self.shared.services.limits().queue_wait;
        let _turn = tokio::select! {
            biased;
            () = reply.closed() => return Err(RunError::cancelled()),
            () = async {}, if job.seat.is_some() => None,
            turn = self.turn(caller) => Some(turn?),
            () = tokio::time::sleep(wait) => {
                let message = format!("your other runs left no turn for this one within {}ms", wait.as_millis());
                return Err(RunError::new(ErrorCode::Busy, message).advising(reached!(queue_wait)));
            }
        };
        let connection = self.connection().await?;
        let stopped = async {
            match (stop, on_disconnect) {
                (Some(stop), _) => stop.await.unwrap_or_else(|_| RunError::interrupted()),
                (None, OnDisconnect::Cancel) => {
                    reply.closed().await;
                    RunError::cancelled()
                }
                (None, OnDisconnect::Finish) => std::future::pending().await,
            }
        };
        run::run(&self.shared, &connection, caller, request, job, stopped).await
    }

    async fn turn(&self, caller: &Caller) -> Result<SemaphorePermit<'_>, RunError> {
        if let Ok(turn) = self.turns.try_acquire() {
            return Ok(turn);
        }
        reached!(runs_per_user);
        let _waiting = self.shared.services.metrics.runs_waiting.hold();
        let turn = self.turns.acquire().await.expect("the semaphore is never closed");
        match self.shared.accounts.is_still_valid(caller).await.map_err(RunError::internal)? {
            true => Ok(turn),
            false => Err(RunError::new(ErrorCode::Cancelled, "the run's token or account is no longer valid")),
        }
    }

    /// Reads the store for each run, so that saved or deleted credentials count from the next one on.
    async fn connection(&self) -> Result<Rc<Connection>, RunError> {
        let services = &self.shared.services;
        let record = services.store.recent_controller(self.id).await.map_err(RunError::internal)?;
        let mut held = self.connection.borrow_mut();
        let Some(record) = record else {
            *held = None;
            return Err(RunError::no_controller(&services.public_url));
        };
        held.take_if(|connection| connection.session.record().revision != record.revision);
        let connect = || Rc::new(Connection::new(Session::new(services.clone(), self.id, record)));
        Ok(held.get_or_insert_with(connect).clone())
    }
}
