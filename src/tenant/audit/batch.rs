//! Runs that only read wait here for a moment, and are then sealed and stored many at a time.

use std::collections::HashMap;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::stored::{FinishedRun, Runs};
use crate::store::{Block, BlockHead, RecordId, Shelf, StoreResult, UserId, WorkspaceId};
use crate::tenant::{Shared, Tenants};

/// A block of this much is quick to open for the sake of one page.
const BLOCK_BYTES: usize = 24 << 10;

/// With more than this waiting, runs wait for the store. It also bounds what is kept while the store fails.
const WAITING_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(in crate::tenant) struct Batch {
    waiting: Mutex<Waiting>,
    /// Blocks that the store did not take. Held during a write, so that a reader's flush waits for the keeper's.
    unwritten: tokio::sync::Mutex<Vec<Block>>,
}

#[derive(Default)]
struct Waiting {
    blocks: HashMap<(UserId, WorkspaceId), Vec<Filling>>,
    bytes: usize,
}

struct Filling {
    runs: Runs,
    bytes: usize,
    opened_by: Timestamp,
}

impl Waiting {
    fn add(&mut self, run: FinishedRun) {
        let started = RecordId::from(run.id).time();
        let blocks = self.blocks.entry((run.caller.user, run.workspace)).or_default();
        let has_room = |block: &&mut Filling| {
            block.bytes < BLOCK_BYTES && started.duration_since(block.opened_by).unsigned_abs() < BlockHead::SPAN / 2
        };
        let block = match blocks.last_mut().filter(has_room) {
            Some(block) => block,
            None => blocks.push_mut(Filling { runs: Runs::default(), bytes: 0, opened_by: started }),
        };
        let bytes = block.runs.add(run, None);
        block.bytes += bytes;
        self.bytes += bytes;
    }
}

impl Tenants {
    /// Records a run that changed nothing, as every such run does. Benchmarks fill the log with it.
    pub async fn audit_read(&self, run: FinishedRun<'_>) {
        self.0.audit_read(run).await;
    }

    /// Hands the runs that wait in memory to the store.
    pub async fn flush_audit(&self) -> StoreResult<()> {
        self.0.write_batch().await.map(drop)
    }
}

impl Shared {
    pub(in crate::tenant) async fn audit_read(&self, run: FinishedRun<'_>) {
        let is_full = {
            let mut waiting = self.batch.waiting.lock();
            waiting.add(run);
            waiting.bytes > WAITING_BYTES
        };
        if is_full && let Err(error) = self.write_batch().await {
            tracing::error!(%error, "cannot write the audit log");
        }
    }

    /// Whether there was anything to write.
    pub(super) async fn write_batch(&self) -> StoreResult<bool> {
        let mut unwritten = self.batch.unwritten.lock().await;
        let waiting = std::mem::take(&mut *self.batch.waiting.lock());
        for (owner, blocks) in waiting.blocks {
            for block in blocks {
                unwritten.push(block.runs.seal(&self.services.vault, owner, Shelf::Reads)?);
            }
        }
        if unwritten.is_empty() {
            return Ok(false);
        }
        let written = self.services.store.put_blocks(unwritten.clone()).await;
        let is_too_much = || unwritten.iter().map(|block| block.sealed.0.len()).sum::<usize>() > WAITING_BYTES;
        if written.is_ok() {
            unwritten.clear();
        } else if is_too_much() {
            tracing::error!(blocks = unwritten.len(), "records of runs that only read are lost");
            unwritten.clear();
        }
        written.map(|()| true)
    }
}
