//! Finds or starts each user's actor, and bounds how many runs wait for it.

use std::collections::HashMap;
use std::sync::Arc;

use actix::{Actor, Addr};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

use super::actor::{Submit, UserActor};
use super::job::Job;
use super::{OnDisconnect, Report, RunError, RunRequest, Runs};
use crate::config::reached;
use crate::model::{Caller, ErrorCode, UserId};

#[derive(Default)]
pub(super) struct Directory(Mutex<HashMap<UserId, Entry>>);

struct Entry {
    actor: Addr<UserActor>,
    /// One permit for each run under way or waiting. A mailbox's capacity is no such limit.
    places: Arc<Semaphore>,
}

impl Directory {
    /// Forgets the user unless a run holds a place. Places are taken under the same lock, so none can slip in.
    pub(super) fn remove_if_unused(&self, user: UserId) -> bool {
        let mut entries = self.0.lock();
        let unused = entries.get(&user).is_none_or(|entry| Arc::strong_count(&entry.places) == 1);
        if unused {
            entries.remove(&user);
        }
        unused
    }
}

impl Runs {
    pub(super) async fn submit(
        &self,
        caller: Caller,
        request: RunRequest,
        job: Job,
        on_disconnect: OnDisconnect,
        stop: Option<oneshot::Receiver<RunError>>,
    ) -> Result<Report, RunError> {
        let (limits, user) = (self.0.services.limits(), caller.user);
        let (reply, replied) = oneshot::channel();
        {
            let mut entries = self.0.directory.0.lock();
            let start = || Entry {
                actor: UserActor::new(self.0.clone(), user).start(),
                places: Arc::new(Semaphore::new(limits.runs_per_user + limits.waiting_runs_per_user)),
            };
            let entry = entries.entry(user).or_insert_with(start);
            // actix does not restart an actor that has panicked.
            if !entry.actor.connected() {
                *entry = start();
            }
            // A long run takes no place, but its permit still keeps the actor.
            let place = entry.places.clone().try_acquire_many_owned(job.seat.is_none().into()).map_err(|_| {
                let (running, waiting) = (limits.runs_per_user, limits.waiting_runs_per_user);
                let message = format!("you have {running} runs under way and {waiting} waiting, which is the limit");
                RunError::new(ErrorCode::Busy, message).advising(reached!(waiting_runs_per_user))
            })?;
            entry.actor.do_send(Submit { caller, request, job, on_disconnect, stop, reply, _place: place });
        }
        replied.await.unwrap_or_else(|_| Err(RunError::internal("a run ended without a report")))
    }
}
