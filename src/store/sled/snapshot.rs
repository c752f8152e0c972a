//! The store as it was at one moment, which sled itself cannot give. While a snapshot is held, each write first hands
//! it the values that it is about to replace, and files are not deleted.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use sled::IVec;

use super::Sled;
use super::files::if_present;
use super::tree::{View, head_key};
use crate::config::reached;
use crate::store::backup::Writer;
use crate::store::records::KINDS;
use crate::store::{StoreError, StoreResult};

/// About what a map's entry takes besides its key and value.
const ENTRY_OVERHEAD: usize = 96;

#[derive(Default)]
pub(super) struct Snapshots {
    held: Vec<Arc<Mutex<Replaced>>>,
    /// To delete once none is held.
    doomed: HashSet<PathBuf>,
}

struct Replaced {
    /// `None` for a key that had no value.
    values: BTreeMap<Vec<u8>, Option<IVec>>,
    /// Bytes. `None` once it has run out: the snapshot then fails, not the write.
    room: Option<u64>,
}

impl Snapshots {
    /// Before a file is written. Whether it was waiting to be deleted.
    pub(super) fn spare(&mut self, path: &Path) -> bool {
        self.doomed.remove(path)
    }

    /// Before `key` is written, and under the writer's lock.
    pub(super) fn preserve(&self, db: &sled::Tree, key: &[u8]) -> StoreResult<()> {
        for replaced in &self.held {
            let Replaced { values, room } = &mut *replaced.lock();
            if let Some(left) = room.filter(|_| !values.contains_key(key)) {
                let value = db.get(key)?;
                *room =
                    left.checked_sub((ENTRY_OVERHEAD + key.len() + value.as_ref().map_or(0, |old| old.len())) as u64);
                match room {
                    Some(_) => _ = values.insert(key.to_vec(), value),
                    None => values.clear(),
                }
            }
        }
        Ok(())
    }
}

impl Sled {
    pub(super) fn copy_snapshot(&self, to: &mut Writer<'_>) -> StoreResult<()> {
        let replaced = Arc::new(Mutex::new(Replaced { values: BTreeMap::new(), room: Some(to.overlap()) }));
        self.0.writer.lock().held.push(replaced.clone());
        let snapshot = Snapshot { sled: self, replaced };
        to.begin(&self.0.header)?;
        for &table in KINDS {
            snapshot.each(&head_key(table.shape().name, &[]), |key, head| {
                let found = snapshot.assemble(table, key, head, true)?;
                let content = found.content.map_or_else(|| self.read_file(table, key), |content| Ok(Some(content)))?;
                to.record(table, str::from_utf8(&found.record).map_err(StoreError::damaged)?, content.as_deref())
            })?;
        }
        Ok(())
    }

    /// Deletes a record's file, which is named from the data folder, once no snapshot needs it.
    pub(super) fn discard(&self, file: PathBuf) -> StoreResult<()> {
        let path = self.0.folder.join(file);
        let mut snapshots = self.0.writer.lock();
        if snapshots.held.is_empty() {
            drop(snapshots);
            if_present(fs::remove_file(path))?;
        } else {
            snapshots.doomed.insert(path);
        }
        Ok(())
    }
}

struct Snapshot<'a> {
    sled: &'a Sled,
    replaced: Arc<Mutex<Replaced>>,
}

impl Snapshot<'_> {
    /// To look at after the tree has been read, so that whatever had changed by then is among them.
    fn replaced(&self) -> StoreResult<MutexGuard<'_, Replaced>> {
        let replaced = self.replaced.lock();
        replaced.room.ok_or_else(|| StoreError::Backup(reached!(backup_overlap).into()))?;
        Ok(replaced)
    }

    /// The values whose keys start with `prefix`, in key order, each with the rest of its key.
    fn each(&self, prefix: &[u8], mut take: impl FnMut(&[u8], &[u8]) -> StoreResult<()>) -> StoreResult<()> {
        let mut current = self.sled.db().scan_prefix(prefix);
        let mut after = Bound::Included(prefix.to_vec());
        loop {
            let next = current.next().transpose()?;
            let mut due: BTreeMap<_, _> = next.iter().map(|(key, value)| (key.to_vec(), Some(value.clone()))).collect();
            let is_due = |key: &[u8]| key.starts_with(prefix) && next.as_ref().is_none_or(|next| *key <= *next.0);
            let replaced = self.replaced()?;
            let earlier = replaced.values.range((after, Bound::Unbounded)).take_while(|(key, _)| is_due(key));
            due.extend(earlier.map(|(key, value)| (key.clone(), value.clone())));
            drop(replaced);
            for (key, value) in due.iter().filter_map(|(key, value)| Some((key, value.as_ref()?))) {
                take(&key[prefix.len()..], value)?;
            }
            let Some((key, _)) = next else { return Ok(()) };
            after = Bound::Excluded(key.to_vec());
        }
    }
}

impl View for Snapshot<'_> {
    fn value(&self, key: &[u8]) -> StoreResult<Option<IVec>> {
        let current = self.sled.db().get(key)?;
        Ok(self.replaced()?.values.get(key).cloned().unwrap_or(current))
    }
}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        let mut snapshots = self.sled.0.writer.lock();
        snapshots.held.retain(|held| !Arc::ptr_eq(held, &self.replaced));
        if snapshots.held.is_empty() {
            // Under the lock, since a name can be used again. What stays is dropped as a stray at the next start.
            snapshots.doomed.drain().for_each(|path| _ = fs::remove_file(path));
        }
    }
}
