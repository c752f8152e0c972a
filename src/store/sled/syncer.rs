//! Makes writes durable, many with one `fsync`, off the request threads.

use std::fs::File;
use std::io;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::store::{StoreError, StoreResult};

/// Is told how a sync that began after it asked has ended.
type Waiter = Box<dyn FnOnce(StoreResult<()>) + Send>;

pub(super) struct Syncer {
    waiters: Option<mpsc::Sender<Waiter>>,
    thread: Option<JoinHandle<()>>,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    /// Final: sled writes no more after a failure, and a later `fsync` can succeed without the data that one dropped.
    failure: OnceLock<String>,
    syncing_since: Mutex<Option<Instant>>,
}

impl State {
    fn attempt(&self, sync: impl FnOnce() -> sled::Result<()>) -> StoreResult<()> {
        if self.failure.get().is_none() {
            *self.syncing_since.lock() = Some(Instant::now());
            if let Err(error) = sync() {
                self.failure.get_or_init(|| error.to_string());
            }
            *self.syncing_since.lock() = None;
        }
        self.failure.get().map_or(Ok(()), |cause| Err(StoreError::unavailable(cause)))
    }

    fn is_broken(&self, patience: Duration) -> bool {
        self.failure.get().is_some() || self.syncing_since.lock().is_some_and(|since| since.elapsed() >= patience)
    }
}

impl Syncer {
    /// `log` is sled's own data file: on Linux its `flush` hands the data to the disk, but does not sync it.
    pub(super) fn start(db: sled::Db, log: File) -> io::Result<Syncer> {
        let (waiters, queue) = mpsc::channel::<Waiter>();
        let state = Arc::<State>::default();
        let shared = state.clone();
        let thread = std::thread::Builder::new().name("store-sync".into()).spawn(move || {
            while let Ok(first) = queue.recv() {
                let group: Vec<_> = std::iter::once(first).chain(queue.try_iter()).collect();
                let result = shared.attempt(|| db.flush().and_then(|_| Ok(log.sync_data()?)));
                for waiter in group {
                    waiter(result.clone());
                }
            }
        })?;
        Ok(Syncer { waiters: Some(waiters), thread: Some(thread), state })
    }

    /// On a full disk, sled's `flush` either fails or never returns.
    pub(super) fn is_broken(&self, patience: Duration) -> bool {
        self.state.is_broken(patience)
    }

    pub(super) async fn sync(&self) -> StoreResult<()> {
        let (waiter, synced) = oneshot::channel();
        self.ask(Box::new(move |result| _ = waiter.send(result)));
        synced.await.map_err(|_| stopped())?
    }

    pub(super) fn sync_blocking(&self) -> StoreResult<()> {
        let (waiter, synced) = mpsc::channel();
        self.ask(Box::new(move |result| _ = waiter.send(result)));
        synced.recv().map_err(|_| stopped())?
    }

    fn ask(&self, waiter: Waiter) {
        if let Some(waiters) = &self.waiters {
            let _ = waiters.send(waiter);
        }
    }
}

fn stopped() -> StoreError {
    StoreError::Unavailable("the sync thread has stopped".into())
}

impl Drop for Syncer {
    /// The thread holds sled open, and the folder must be free once the store is dropped.
    fn drop(&mut self) {
        self.waiters = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sync_that_hangs_is_broken_while_it_does_and_one_that_fails_for_good() {
        let state = State::default();
        let slow = || {
            assert!(state.is_broken(Duration::ZERO) && !state.is_broken(Duration::MAX));
            Ok(())
        };
        state.attempt(slow).unwrap();
        assert!(!state.is_broken(Duration::ZERO));

        state.attempt(|| Err(io::Error::other("no space").into())).unwrap_err();
        assert!(state.attempt(|| Ok(())).unwrap_err().to_string().contains("no space"));
        assert!(state.is_broken(Duration::MAX));
    }
}
