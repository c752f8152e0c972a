//! Makes writes durable, many with one `fsync`, off the request threads.

use std::fs::File;
use std::io;
use std::sync::mpsc;
use std::thread::JoinHandle;

use tokio::sync::oneshot;

use crate::store::{StoreError, StoreResult};

pub(super) struct Syncer {
    waiters: Option<mpsc::Sender<oneshot::Sender<StoreResult<()>>>>,
    thread: Option<JoinHandle<()>>,
}

impl Syncer {
    /// `log` is sled's own data file: on Linux its `flush` hands the data to the disk, but does not sync it.
    pub(super) fn start(db: sled::Db, log: File) -> io::Result<Syncer> {
        let (waiters, queue) = mpsc::channel::<oneshot::Sender<_>>();
        let thread = std::thread::Builder::new().name("store-sync".into()).spawn(move || {
            while let Ok(first) = queue.recv() {
                let group: Vec<_> = std::iter::once(first).chain(queue.try_iter()).collect();
                let result = db.flush().map_err(StoreError::from).and_then(|_| Ok(log.sync_data()?));
                for waiter in group {
                    let _ = waiter.send(result.clone());
                }
            }
        })?;
        Ok(Syncer { waiters: Some(waiters), thread: Some(thread) })
    }

    pub(super) async fn sync(&self) -> StoreResult<()> {
        let (waiter, synced) = oneshot::channel();
        if let Some(waiters) = &self.waiters {
            let _ = waiters.send(waiter);
        }
        synced.await.map_err(|_| StoreError("the sync thread has stopped".into()))?
    }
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
