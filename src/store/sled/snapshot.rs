//! The store as it was at one moment, which sled itself cannot give. While a snapshot is held, each write first hands
//! it the values that it is about to replace, and files are not deleted.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Bound;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sled::IVec;

use super::SledStore;
use super::files::if_present;
use super::table::Table;
use crate::config::reached;
use crate::store::{StoreError, StoreResult};

/// About what a map's entry takes besides its key and value.
const ENTRY_OVERHEAD: usize = 96;

#[derive(Default)]
pub(super) struct Snapshots {
    held: Vec<Arc<Mutex<Replaced>>>,
    /// To delete once none is held.
    doomed: Vec<PathBuf>,
}

struct Replaced {
    /// `None` for a key that had no value.
    values: BTreeMap<Vec<u8>, Option<IVec>>,
    /// Bytes. `None` once it has run out: the snapshot then fails, not the write.
    room: Option<u64>,
}

impl Snapshots {
    pub(super) fn is_held(&self) -> bool {
        !self.held.is_empty()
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

impl SledStore {
    pub(super) fn snapshot(&self, room: u64) -> Snapshot<'_> {
        let replaced = Arc::new(Mutex::new(Replaced { values: BTreeMap::new(), room: Some(room) }));
        // Waits for a sweep of documents that is under way.
        let _documents = self.0.documents_lock.lock();
        self.0.writer.lock().held.push(replaced.clone());
        Snapshot { store: self, replaced }
    }

    /// For a file whose name is never used again.
    pub(super) fn discard(&self, path: PathBuf) -> StoreResult<()> {
        let mut snapshots = self.0.writer.lock();
        if snapshots.is_held() {
            snapshots.doomed.push(path);
        } else {
            drop(snapshots);
            if_present(fs::remove_file(path))?;
        }
        Ok(())
    }
}

pub(super) struct Snapshot<'a> {
    store: &'a SledStore,
    replaced: Arc<Mutex<Replaced>>,
}

impl Snapshot<'_> {
    /// The records whose keys start with `prefix`, in key order, each with its key.
    pub(super) fn each<T: Serialize + DeserializeOwned>(
        &self,
        table: &Table<T>,
        prefix: impl AsRef<[u8]>,
        mut take: impl FnMut(&[u8], T) -> StoreResult<()>,
    ) -> StoreResult<()> {
        let (name_length, prefix) = (table.key([]).len(), table.key(prefix));
        let (mut current, mut after) = (self.store.db().scan_prefix(&prefix), Bound::Included(prefix.clone()));
        loop {
            // The store is read first, so whatever has changed up to that key is among the replaced values by now.
            let next = current.next().transpose()?;
            let mut due: BTreeMap<_, _> = next.iter().map(|(key, value)| (key.to_vec(), Some(value.clone()))).collect();
            {
                let replaced = self.replaced.lock();
                replaced.room.ok_or_else(|| StoreError(reached!(backup_overlap).into()))?;
                let is_due = |key: &[u8]| key.starts_with(&prefix) && next.as_ref().is_none_or(|next| *key <= *next.0);
                let earlier = replaced.values.range((after, Bound::Unbounded)).take_while(|(key, _)| is_due(key));
                due.extend(earlier.map(|(key, value)| (key.clone(), value.clone())));
            }
            for (key, value) in due.iter().filter_map(|(key, value)| Some((key, value.as_ref()?))) {
                take(&key[name_length..], serde_json::from_slice(value)?)?;
            }
            let Some((key, _)) = next else { return Ok(()) };
            after = Bound::Excluded(key.to_vec());
        }
    }

    /// For a `prefix` that few keys have.
    pub(super) fn all<T: Serialize + DeserializeOwned>(
        &self,
        table: &Table<T>,
        prefix: impl AsRef<[u8]>,
    ) -> StoreResult<Vec<T>> {
        let mut found = Vec::new();
        self.each(table, prefix, |_, record| {
            found.push(record);
            Ok(())
        })?;
        Ok(found)
    }
}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        let doomed = {
            let mut snapshots = self.store.0.writer.lock();
            snapshots.held.retain(|held| !Arc::ptr_eq(held, &self.replaced));
            std::mem::take(&mut snapshots.doomed)
        };
        for path in doomed {
            // What stays is dropped as a stray at the next start.
            let _ = self.store.discard(path);
        }
    }
}
