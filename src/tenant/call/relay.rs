//! A long reply to a read goes to the worker as it arrives, so that the gateway does not hold it too.

use std::cell::Cell;
use std::time::Duration;

use async_trait::async_trait;
use bytes::BytesMut;

use super::masker::Masker;
use crate::controller::{CallError, Download, Reply, Sink};
use crate::sandbox::Pieces;

/// A program that computes for longer must not make its other requests time out, so their rest waits in the gateway.
const PATIENCE: Duration = Duration::from_millis(100);

pub(super) struct Relay<'a> {
    masker: Masker<'a>,
    pieces: Pieces,
    is_stalled: Cell<bool>,
}

impl<'a> Relay<'a> {
    pub(super) fn new(masker: Masker<'a>, pieces: Pieces) -> Relay<'a> {
        Relay { masker, pieces, is_stalled: Cell::new(false) }
    }

    pub(super) fn download(&self) -> Download<'_> {
        Download { sink: self, file_time: None }
    }
}

#[async_trait(?Send)]
impl Sink for Relay<'_> {
    async fn take(&self, head: &Reply, text: &mut BytesMut, usable: usize) -> Result<(), CallError> {
        if !self.is_stalled.get() {
            let written = self.pieces.send(self.masker.front(head, text, usable)?, head.declared_length());
            self.is_stalled.set(tokio::time::timeout(PATIENCE, written).await.is_err());
        }
        Ok(())
    }
}
