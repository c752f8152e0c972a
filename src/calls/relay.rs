//! A long reply to a read goes to the worker as it arrives, so that the gateway does not hold it too.

use std::cell::{Cell, OnceCell};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::BytesMut;
use tokio::sync::{Mutex, MutexGuard};

use super::masker::Masker;
use super::reading::may_stream;
use crate::sandbox::Pieces;
use crate::smartzone::{CallError, Download, Reply, Sink};

/// How long one reply waits for the worker in all. A program that computes must not make its requests time out, so
/// after this the rest stays in the gateway.
const PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct Relay<'a> {
    masker: Masker<'a>,
    pieces: Pieces,
    /// One of a run's replies at a time: the worker sets aside room for all of it at its first piece.
    relaying: &'a Mutex<()>,
    lock: OnceCell<MutexGuard<'a, ()>>,
    patience: Cell<Duration>,
}

impl<'a> Relay<'a> {
    pub(super) fn new(masker: Masker<'a>, pieces: Pieces, relaying: &'a Mutex<()>) -> Relay<'a> {
        Relay { masker, pieces, relaying, lock: OnceCell::new(), patience: Cell::new(PATIENCE) }
    }

    /// The reply's `body` is then only its end.
    pub(super) fn has_begun(&self) -> bool {
        self.lock.get().is_some()
    }

    pub(super) fn download(&self) -> Download<'_> {
        Download { sink: self, file_time: None }
    }
}

#[async_trait(?Send)]
impl Sink for Relay<'_> {
    async fn take(&self, head: &Reply, text: &mut BytesMut, usable: usize) -> Result<(), CallError> {
        if self.lock.get().is_none() && !may_stream(head, self.masker.class, text) {
            return Ok(());
        }
        let has_lock =
            self.lock.get().is_some() || self.relaying.try_lock().is_ok_and(|lock| self.lock.set(lock).is_ok());
        if has_lock && !self.patience.get().is_zero() {
            let written = self.pieces.send(self.masker.front(head, text, usable)?, head.declared_length());
            let since = Instant::now();
            let _ = tokio::time::timeout(self.patience.get(), written).await;
            self.patience.update(|left| left.saturating_sub(since.elapsed()));
        }
        Ok(())
    }
}
