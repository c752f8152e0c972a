//! Typed records in one sled tree, where a batch can change several tables at once.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::snapshot::Snapshots;
use crate::store::{StoreError, StoreResult};

/// Larger values are split, or kept as files: see [`super::SEGMENT_BYTES`].
pub(super) const MAX_VALUE: usize = 32 << 10;

/// Keys are the table's name, a zero byte, and the record's own key. Values are JSON.
pub(super) struct Table<T> {
    name: &'static str,
    record: PhantomData<fn() -> T>,
}

impl<T: Serialize + DeserializeOwned> Table<T> {
    pub(super) const fn new(name: &'static str) -> Self {
        Table { name, record: PhantomData }
    }

    pub(super) fn key(&self, key: impl AsRef<[u8]>) -> Vec<u8> {
        [self.name.as_bytes(), b"\0", key.as_ref()].concat()
    }

    pub(super) fn get(&self, db: &sled::Tree, key: impl AsRef<[u8]>) -> StoreResult<Option<T>> {
        Ok(db.get(self.key(key))?.map(|value| serde_json::from_slice(&value)).transpose()?)
    }

    /// The records whose keys start with `prefix`, in key order.
    pub(super) fn scan<P: AsRef<[u8]>>(
        &self,
        db: &sled::Tree,
        prefix: P,
    ) -> impl DoubleEndedIterator<Item = StoreResult<T>> + use<T, P> {
        db.scan_prefix(self.key(prefix)).values().map(|value| Ok(serde_json::from_slice(&value?)?))
    }

    /// The records whose keys are in `keys`, in key order.
    pub(super) fn range(
        &self,
        db: &sled::Tree,
        keys: std::ops::Range<Vec<u8>>,
    ) -> impl DoubleEndedIterator<Item = StoreResult<T>> + use<T> {
        db.range(self.key(keys.start)..self.key(keys.end)).values().map(|value| Ok(serde_json::from_slice(&value?)?))
    }
}

/// The key of a record that belongs to `owner`, so that a scan by `owner` finds it.
pub(super) fn owned(owner: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Vec<u8> {
    [owner.as_ref(), key.as_ref()].concat()
}

/// Reads see the store as it was before the transaction, not its own writes.
pub(super) struct Transaction<'a> {
    pub(super) db: &'a sled::Tree,
    snapshots: &'a Snapshots,
    /// `None` removes.
    writes: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

impl<'a> Transaction<'a> {
    pub(super) fn new(db: &'a sled::Tree, snapshots: &'a Snapshots) -> Self {
        Transaction { db, snapshots, writes: Vec::new() }
    }

    pub(super) fn put<T>(&mut self, table: &Table<T>, key: impl AsRef<[u8]>, record: &T) -> StoreResult<()>
    where
        T: Serialize + DeserializeOwned,
    {
        let value = serde_json::to_vec(record)?;
        if value.len() > MAX_VALUE {
            return Err(StoreError(format!("a record of {} is too large", table.name)));
        }
        self.writes.push((table.key(key), Some(value)));
        Ok(())
    }

    pub(super) fn remove<T: Serialize + DeserializeOwned>(&mut self, table: &Table<T>, key: impl AsRef<[u8]>) {
        self.writes.push((table.key(key), None));
    }

    /// Removes the records whose keys start with `prefix`.
    pub(super) fn remove_all<T>(&mut self, table: &Table<T>, prefix: impl AsRef<[u8]>) -> StoreResult<()>
    where
        T: Serialize + DeserializeOwned,
    {
        for key in self.db.scan_prefix(table.key(prefix)).keys() {
            self.writes.push((key?.to_vec(), None));
        }
        Ok(())
    }

    /// Whether anything was written.
    pub(super) fn commit(self) -> StoreResult<bool> {
        self.writes.iter().try_for_each(|(key, _)| self.snapshots.preserve(self.db, key))?;
        match &self.writes[..] {
            [] => return Ok(false),
            // A batch stops all readers and makes sled write out its log at once, which one record does not need.
            [(key, Some(value))] => _ = self.db.insert(key, &value[..])?,
            _ => {
                let mut batch = sled::Batch::default();
                for (key, value) in self.writes {
                    match value {
                        Some(value) => batch.insert(key, value),
                        None => batch.remove(key),
                    }
                }
                self.db.apply_batch(batch)?;
            }
        }
        Ok(true)
    }
}
