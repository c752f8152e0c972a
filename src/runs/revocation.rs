//! A token that is revoked while it waits for a run gets nothing more of it.

use std::time::{Duration, Instant};

use super::actor::{Stop, Which};
use super::{Report, RunError, Runs};
use crate::model::{Caller, ErrorCode, Reader};

const CHECK_EVERY: Duration = Duration::from_millis(400);

/// The door's own check of the token stands for this long, which spares a short run the store.
const FRESH_FOR: Duration = Duration::from_millis(20);

/// A store that hangs must not keep the list of a run's changes from its caller.
const STORE_PATIENCE: Duration = Duration::from_secs(1);

impl Runs {
    /// What `work` gives, or `None` once the caller is known to have lost their token or account. `work` is then
    /// dropped as if they had gone away, which ends its progress too.
    pub(super) async fn unless_revoked<T>(&self, caller: &Caller, work: impl Future<Output = T>) -> Option<T> {
        let started = Instant::now();
        let is_revoked = async || {
            // Boxed, since few runs come here and the store's futures are large.
            let check = Box::pin(tokio::time::timeout(STORE_PATIENCE, self.0.calls.accounts.is_still_valid(caller)));
            matches!(check.await, Ok(Ok(false)))
        };
        let revoked = async {
            loop {
                tokio::time::sleep(CHECK_EVERY).await;
                if is_revoked().await {
                    break;
                }
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = work => outcome,
            () = revoked => {
                let stop = Stop { which: Which::WaitingOf(caller.credential), reason: RunError::revoked() };
                self.0.directory.tell(caller.user, stop);
                return None;
            }
        };
        (started.elapsed() < FRESH_FOR || !is_revoked().await).then_some(outcome)
    }
}

impl Report {
    pub(super) fn withheld(reader: Reader) -> Report {
        let cause = reader.choose("the token or account is no longer valid", "you have been signed out");
        let error = RunError::new(ErrorCode::Cancelled, format!("{cause}, so the result is withheld"));
        Report::refused(error.advising("The run may have sent changes before that: the History page lists them."))
    }
}
