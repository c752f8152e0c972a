//! The embedded engine.
//!
//! The data folder holds `store.json` (the header, apart from sled so that a refusal to start touches nothing),
//! `sled/`, and `documents/` and `files/` (content that is kept in files).

mod files;
mod folder;
mod format_1;
mod snapshot;
mod syncer;
mod tree;

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;

pub use self::files::{create_private_folder, write_durably};
pub use self::folder::{check, exists};
use self::snapshot::Snapshots;
use self::syncer::Syncer;
use self::tree::Batch;
use super::backup::Writer;
use super::kind::{Placement, Query};
use super::records::parts_of;
use super::transaction::{Engine, Found, Permits, Session, Write};
use super::{Header, StoreError, StoreResult};

/// The folders that hold content.
const CONTENT: [&str; 2] = ["documents", "files"];

/// Each batch costs a write to the disk, and holds up all readers while it lasts.
const BATCH: usize = 16;

#[derive(Clone)]
pub(super) struct Sled(Arc<Inner>);

struct Inner {
    db: sled::Db,
    header: Header,
    folder: PathBuf,
    /// Held while a batch is made and applied, and while a value in several pieces is read.
    writer: Mutex<Snapshots>,
    syncer: Syncer,
    _folder_lock: File,
}

impl Sled {
    fn db(&self) -> &sled::Tree {
        &self.0.db
    }

    /// Applies all of `change` or none. Gives the files of the records that it removed.
    fn apply(&self, change: impl FnOnce(&mut Batch) -> StoreResult<()>) -> StoreResult<Vec<PathBuf>> {
        let snapshots = self.0.writer.lock();
        let mut batch = Batch::new(self.db());
        change(&mut batch)?;
        batch.apply(&snapshots)
    }

    /// A file is there before its record is, and goes after it.
    fn write(&self, writes: &[Write], durable: bool) -> StoreResult<()> {
        self.write_files(writes, durable)?;
        let applied = self.apply(|batch| writes.iter().try_for_each(|write| batch.write(write)));
        self.discard_unclaimed(writes)?;
        let removed = applied?;
        if durable && !removed.is_empty() {
            self.0.syncer.sync_blocking()?;
        }
        removed.into_iter().try_for_each(|path| self.discard(path))
    }

    /// For long scans and files, which would stall every actor on the calling thread.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Sled) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let sled = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&sled)).await;
        done.map_err(|error| StoreError::Unavailable(error.to_string()))?
    }
}

#[async_trait]
impl Session for &Sled {
    async fn lock(&mut self, _: i64) -> StoreResult<()> {
        Ok(())
    }

    async fn read(&mut self, queries: Vec<Query>) -> StoreResult<Vec<Vec<Found<Vec<u8>>>>> {
        let is_quick = |query: &Query| {
            query.offset.saturating_add(query.limit) <= 2 && query.labels.is_empty() && !query.with_content
        };
        let are_quick = queries.len() <= BATCH && queries.iter().all(is_quick);
        let read = move |sled: &Sled| queries.iter().map(|query| sled.find(query)).collect();
        if are_quick { read(self) } else { self.blocking(read).await }
    }

    async fn total(&mut self, kind: &str, class: u8, holder: Option<[u8; 16]>) -> StoreResult<u64> {
        tree::total(self.db(), kind, class, holder)
    }

    async fn commit(&mut self, writes: Vec<Write>, durable: bool, permits: Permits) -> StoreResult<()> {
        if writes.is_empty() {
            return Ok(());
        }
        let is_quick = |write: &Write| {
            let shape = write.target().0.shape();
            matches!(shape.placement, Placement::Inline)
                && match write {
                    Write::Put(row, _) => row.size() <= 256 << 10,
                    Write::Remove(..) => parts_of(shape.name).next().is_none(),
                }
        };
        let are_quick = writes.len() <= BATCH / 2 && writes.iter().all(is_quick);
        // The permits go with the work, which goes on even if its caller does not.
        let write = move |sled: &Sled| sled.write(&writes, durable).map(|()| drop(permits));
        if are_quick {
            write(self)?
        } else {
            self.blocking(write).await?
        }
        if durable { self.0.syncer.sync().await } else { Ok(()) }
    }
}

#[async_trait]
impl Engine for Sled {
    fn session(&self) -> Box<dyn Session + '_> {
        Box::new(self)
    }

    fn database_wait(&self) -> Option<Duration> {
        None
    }

    fn batch(&self) -> usize {
        BATCH
    }

    async fn purge(&self, query: Query) -> StoreResult<usize> {
        self.blocking(move |sled| {
            let mut keys = Vec::new();
            let removed = sled.apply(|batch| {
                keys = tree::keys(sled.db(), &query)?;
                keys.iter().try_for_each(|key| batch.remove(query.table, key))
            })?;
            removed.into_iter().try_for_each(|path| sled.discard(path)).map(|()| keys.len())
        })
        .await
    }

    async fn holders(&self, kind: &str, class: u8, above: u64) -> StoreResult<Vec<([u8; 16], u64)>> {
        let kind = kind.to_owned();
        self.blocking(move |sled| tree::holders(sled.db(), &kind, class, above)).await
    }

    fn needs_restart(&self, patience: Duration) -> bool {
        self.0.syncer.is_broken(patience)
    }

    async fn flush(&self) -> StoreResult<()> {
        self.0.syncer.sync().await
    }

    async fn size(&self) -> StoreResult<u64> {
        self.blocking(|sled| {
            let mut size = sled.0.db.size_on_disk()?;
            for name in CONTENT {
                // A sweep may take a file between the listing and the look at it.
                let files = fs::read_dir(sled.0.folder.join(name))?.filter_map(|entry| entry.ok()?.metadata().ok());
                size += files.map(|file| file.len()).sum::<u64>();
            }
            Ok(size)
        })
        .await
    }

    async fn copy(&self, to: &mut Writer<'_>) -> StoreResult<()> {
        if self.0.header.is_current() {
            return self.copy_snapshot(to);
        }
        to.begin(&self.0.header)?;
        format_1::read(self, true, &mut |entry| to.entry(&entry))
    }
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        StoreError::unavailable(error)
    }
}
