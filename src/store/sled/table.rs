//! Typed records in one sled tree, where a batch can change several tables at once.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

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

    fn key(&self, key: impl AsRef<[u8]>) -> Vec<u8> {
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
    batch: Option<sled::Batch>,
}

impl<'a> Transaction<'a> {
    pub(super) fn new(db: &'a sled::Tree) -> Self {
        Transaction { db, batch: None }
    }

    pub(super) fn put<T>(&mut self, table: &Table<T>, key: impl AsRef<[u8]>, record: &T) -> StoreResult<()>
    where
        T: Serialize + DeserializeOwned,
    {
        let value = serde_json::to_vec(record)?;
        if value.len() > MAX_VALUE {
            return Err(StoreError(format!("a record of {} is too large", table.name)));
        }
        self.batch.get_or_insert_default().insert(table.key(key), value);
        Ok(())
    }

    pub(super) fn remove<T: Serialize + DeserializeOwned>(&mut self, table: &Table<T>, key: impl AsRef<[u8]>) {
        self.batch.get_or_insert_default().remove(table.key(key));
    }

    /// Removes the records whose keys start with `prefix`.
    pub(super) fn remove_all<T>(&mut self, table: &Table<T>, prefix: impl AsRef<[u8]>) -> StoreResult<()>
    where
        T: Serialize + DeserializeOwned,
    {
        for key in self.db.scan_prefix(table.key(prefix)).keys() {
            self.batch.get_or_insert_default().remove(key?);
        }
        Ok(())
    }

    /// Whether anything was written.
    pub(super) fn commit(self) -> StoreResult<bool> {
        let Some(batch) = self.batch else { return Ok(false) };
        self.db.apply_batch(batch)?;
        Ok(true)
    }
}
