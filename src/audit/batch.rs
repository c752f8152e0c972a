//! Runs that only read wait here for a moment, and are then sealed and stored many at a time. So does the
//! end of any other run, if the store did not take it.

use std::collections::HashMap;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::Audit;
use super::stored::{FinishedRun, Origin, Runs};
use crate::model::{Block, BlockHead, RecordId, Shelf};
use crate::store::StoreResult;

/// A block of this much is quick to open for the sake of one page.
const BLOCK_BYTES: usize = 24 << 10;

/// With more than this waiting, runs wait for the store. It also bounds what is kept while the store fails.
const WAITING_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Batch {
    waiting: Mutex<Waiting>,
    /// Blocks that the store did not take. Held during a write, so that a reader's flush waits for the keeper's.
    unwritten: tokio::sync::Mutex<Vec<Block>>,
}

#[derive(Default)]
struct Waiting {
    blocks: HashMap<Origin, Vec<Filling>>,
    bytes: usize,
    /// On their way to `unwritten`, whose lock a failing write holds for longer than a run's reply should wait.
    ends: Vec<Block>,
}

struct Filling {
    runs: Runs,
    bytes: usize,
    opened_by: Timestamp,
}

impl Waiting {
    fn add(&mut self, run: FinishedRun) {
        let started = RecordId::from(run.id).time();
        let blocks = self.blocks.entry(run.origin()).or_default();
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

impl Audit {
    /// Hands the runs that wait in memory to the store.
    pub async fn flush(&self) -> StoreResult<()> {
        self.write_batch().await.map(drop)
    }

    /// Records a run that changed nothing.
    pub async fn record_read(&self, run: FinishedRun<'_>) {
        let is_full = {
            let mut waiting = self.batch.waiting.lock();
            waiting.add(run);
            waiting.bytes > WAITING_BYTES
        };
        if is_full && let Err(error) = self.write_batch().await {
            tracing::error!(%error, "cannot write the audit log");
        }
    }

    /// For a run that tried a change. After an error, it is tried again with each batch.
    pub(crate) async fn write_end(&self, block: Block) -> StoreResult<()> {
        let written = self.services.store.put_blocks(vec![block.clone()]).await;
        written.inspect_err(|_| self.batch.waiting.lock().ends.push(block))
    }

    /// Whether there was anything to write.
    pub(super) async fn write_batch(&self) -> StoreResult<bool> {
        let mut unwritten = self.batch.unwritten.lock().await;
        let waiting = std::mem::take(&mut *self.batch.waiting.lock());
        unwritten.extend(waiting.ends);
        for (origin, blocks) in waiting.blocks {
            for block in blocks {
                unwritten.push(block.runs.seal(&self.services.vault, origin, Shelf::Reads)?);
            }
        }
        if unwritten.is_empty() {
            return Ok(false);
        }
        let written = self.services.store.put_blocks(unwritten.clone()).await;
        if written.is_ok() {
            unwritten.clear();
        }
        if is_too_much(&unwritten) {
            let blocks = unwritten.extract_if(.., |block| block.head.shelf == Shelf::Reads).count();
            tracing::error!(blocks, "records of runs that only read are lost");
        }
        if is_too_much(&unwritten) {
            tracing::error!(runs = unwritten.len(), "the ends of runs that tried changes are lost");
            unwritten.clear();
        }
        written.map(|()| true)
    }
}

fn is_too_much(blocks: &[Block]) -> bool {
    let changes = blocks.iter().flat_map(|block| &block.changes).map(|change| &change.sealed);
    blocks.iter().map(|block| &block.sealed).chain(changes).map(|sealed| sealed.0.len()).sum::<usize>() > WAITING_BYTES
}
