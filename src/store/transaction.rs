//! The transaction over which every operation is written, and what an engine gives for it.
//!
//! A read sees all that was committed before it, and none of the transaction's own writes, which are applied together
//! at the commit. So an operation that decides something first takes a lock, and all that could upset the decision
//! take the same one.

use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::OwnedSemaphorePermit;

use super::backup::Writer;
use super::kind::{Kind, MAX_VALUE_BYTES, Query, Record, Row, Select, Table, key};
use super::records::kind_named;
use super::{Store, StoreError, StoreResult};
use crate::config::reached;
use crate::crypto::{Digest, Sealed};

#[async_trait]
pub(super) trait Engine: Send + Sync {
    fn session(&self) -> Box<dyn Session + '_>;

    /// `None` for an engine that no other process shares.
    fn database_wait(&self) -> Option<Duration>;

    /// How many small records one step of a long job should write.
    fn batch(&self) -> usize;

    /// Removes what `query` finds at that moment, and says how many. Need not be durable.
    async fn purge(&self, query: Query) -> StoreResult<usize>;

    /// The holders in a class who have more than `above` bytes, and how many.
    async fn holders(&self, kind: &str, class: u8, above: u64) -> StoreResult<Vec<([u8; 16], u64)>>;

    fn needs_restart(&self, patience: Duration) -> bool;

    async fn flush(&self) -> StoreResult<()>;

    async fn size(&self) -> StoreResult<u64>;

    /// The header and every record, as they were at one moment, while others go on writing. It blocks its thread.
    async fn copy(&self, to: &mut Writer<'_>) -> StoreResult<()>;
}

/// An engine's side of one transaction.
#[async_trait]
pub(super) trait Session: Send {
    /// Keeps out other processes.
    async fn lock(&mut self, number: i64) -> StoreResult<()>;

    async fn read(&mut self, queries: Vec<Query>) -> StoreResult<Vec<Vec<Found<Vec<u8>>>>>;

    /// The bytes of one holder in a class, or of all.
    async fn total(&mut self, kind: &str, class: u8, holder: Option<[u8; 16]>) -> StoreResult<u64>;

    /// `permits` are to be dropped once others can read the writes.
    async fn commit(&mut self, writes: Vec<Write>, durable: bool, permits: Permits) -> StoreResult<()>;
}

pub(super) type Permits = Vec<OwnedSemaphorePermit>;

pub(super) enum Write {
    Put(Row, Mode),
    Remove(&'static dyn Table, Vec<u8>),
}

/// In each, a row without content leaves the content that is stored.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    AddOrReplace,
    /// Does nothing if the record is gone, so a removal needs no lock.
    Replace,
    /// Content that is stored stays, even if the row has some.
    KeepContent,
}

impl Write {
    pub(super) fn target(&self) -> (&'static dyn Table, &[u8]) {
        match self {
            Write::Put(row, _) => (row.table, &row.key),
            Write::Remove(table, key) => (*table, key),
        }
    }
}

pub(super) struct Found<T> {
    pub(super) record: T,
    pub(super) content: Option<Vec<u8>>,
    /// As its meter counts them.
    pub(super) bytes: u64,
    /// The parent's record, as JSON.
    pub(super) parent: Option<Vec<u8>>,
}

fn parsed<T: Record>(found: Vec<Found<Vec<u8>>>) -> StoreResult<Vec<Found<T>>> {
    let parse = |Found { record, content, bytes, parent }: Found<Vec<u8>>| {
        Ok(Found { record: serde_json::from_slice(&record)?, content, bytes, parent })
    };
    found.into_iter().map(parse).collect()
}

fn records<T: Record>(found: Option<Vec<Found<Vec<u8>>>>) -> StoreResult<Vec<T>> {
    found.iter().flatten().map(|found| Ok(serde_json::from_slice(&found.record)?)).collect()
}

pub(super) fn lock_number(subject: &str, key: &[u8]) -> i64 {
    let [a, b, c, d, e, f, g, h, ..] = Digest::of(key![subject, [0], key]).0;
    i64::from_be_bytes([a, b, c, d, e, f, g, h])
}

/// One that is dropped without a commit writes nothing.
pub(super) struct Transaction<'a> {
    store: &'a Store,
    session: Box<dyn Session + 'a>,
    locks: Vec<i64>,
    permits: Permits,
    writes: Vec<Write>,
}

impl Store {
    /// For reads, and for writes that depend on none.
    pub(super) fn begin(&self) -> Transaction<'_> {
        let session = self.engine.session();
        Transaction { store: self, session, locks: Vec::new(), permits: Vec::new(), writes: Vec::new() }
    }

    pub(super) async fn lock(&self, subject: &str, key: impl AsRef<[u8]>) -> StoreResult<Transaction<'_>> {
        let mut tx = self.begin();
        tx.lock(subject, key).await?;
        Ok(tx)
    }

    /// `None` if someone on this replica has the lock.
    pub(super) async fn try_lock(&self, subject: &str, key: impl AsRef<[u8]>) -> StoreResult<Option<Transaction<'_>>> {
        let number = lock_number(subject, key.as_ref());
        let Some(permit) = self.locks.try_acquire(number) else { return Ok(None) };
        let mut tx = Transaction { locks: vec![number], permits: vec![permit], ..self.begin() };
        tx.session.lock(number).await?;
        Ok(Some(tx))
    }
}

impl Transaction<'_> {
    /// Held until the commit. Operations that take several take them in one order.
    pub(super) async fn lock(&mut self, subject: &str, key: impl AsRef<[u8]>) -> StoreResult<()> {
        let number = lock_number(subject, key.as_ref());
        if self.locks.contains(&number) {
            return Ok(());
        }
        let permit = self.store.locks.acquire(number, 1);
        match self.store.engine.database_wait() {
            None => self.permits.push(permit.await),
            // Callers queue here, since in the database each would hold a connection to wait.
            Some(wait) if self.locks.is_empty() => {
                self.permits.push(tokio::time::timeout(wait, permit).await.map_err(|_| queued_too_long(subject))?);
            }
            // This one has its connection, for which the permit's holder may be waiting.
            Some(_) => {}
        }
        self.locks.push(number);
        self.session.lock(number).await
    }

    /// Several reads in one round trip.
    pub(super) async fn read<T: Record>(&mut self, selects: Vec<Select<T>>) -> StoreResult<Vec<Vec<Found<T>>>> {
        let queries = selects.into_iter().map(|select| select.0).collect();
        self.session.read(queries).await?.into_iter().map(parsed).collect()
    }

    /// Reads of two kinds in one round trip.
    pub(super) async fn both<A: Record, B: Record>(
        &mut self,
        first: Select<A>,
        second: Select<B>,
    ) -> StoreResult<(Vec<A>, Vec<B>)> {
        let mut found = self.session.read(vec![first.0, second.0]).await?.into_iter();
        Ok((records(found.next())?, records(found.next())?))
    }

    pub(super) async fn found<T: Record>(&mut self, select: Select<T>) -> StoreResult<Vec<Found<T>>> {
        parsed(self.session.read(vec![select.0]).await?.pop().unwrap_or_default())
    }

    pub(super) async fn all<T: Record>(&mut self, select: Select<T>) -> StoreResult<Vec<T>> {
        records(self.session.read(vec![select.0]).await?.pop())
    }

    pub(super) async fn first<T: Record>(&mut self, select: Select<T>) -> StoreResult<Option<T>> {
        Ok(self.all(select.page(0, 1)).await?.pop())
    }

    /// The value of a record that is stored as a pair of its key and that.
    pub(super) async fn value<K: Record, V: Record>(&mut self, select: Select<(K, V)>) -> StoreResult<Option<V>> {
        Ok(self.first(select).await?.map(|(_, value)| value))
    }

    pub(super) async fn content<T: Record>(&mut self, select: Select<T>) -> StoreResult<Option<Sealed>> {
        Ok(self.found(select.with_content()).await?.pop().and_then(|found| found.content).map(Sealed))
    }

    pub(super) async fn total<T>(&mut self, kind: &Kind<T>, class: u8, holder: Option<[u8; 16]>) -> StoreResult<u64> {
        self.session.total(kind.name, class, holder).await
    }

    pub(super) fn put<T: Record>(&mut self, kind: &'static Kind<T>, record: &T) {
        self.write(kind, record, None, Mode::AddOrReplace);
    }

    pub(super) fn put_with<T: Record>(&mut self, kind: &'static Kind<T>, record: &T, content: Sealed) {
        self.write(kind, record, Some(content), Mode::AddOrReplace);
    }

    /// See [`Mode::Replace`].
    pub(super) fn replace<T: Record>(&mut self, kind: &'static Kind<T>, record: &T) {
        self.write(kind, record, None, Mode::Replace);
    }

    pub(super) fn write<T: Record>(&mut self, kind: &'static Kind<T>, record: &T, content: Option<Sealed>, mode: Mode) {
        debug_assert!(kind_named(kind.name).is_some(), "add {} to KINDS", kind.name);
        self.writes.push(Write::Put(kind.row(record, content.map(|content| content.0)), mode));
    }

    /// With its parts.
    pub(super) fn remove<T: Record>(&mut self, kind: &'static Kind<T>, key: impl AsRef<[u8]>) {
        self.writes.push(Write::Remove(kind, key.as_ref().into()));
    }

    pub(super) fn remove_each<T: Record>(&mut self, kind: &'static Kind<T>, records: &[T]) {
        records.iter().for_each(|record| self.remove(kind, (kind.key)(record)));
    }

    /// Durable when it returns.
    pub(super) async fn commit(self) -> StoreResult<()> {
        self.finish(true).await
    }

    /// Durable within a second.
    pub(super) async fn commit_soon(self) -> StoreResult<()> {
        self.finish(false).await
    }

    pub(super) async fn finish(mut self, durable: bool) -> StoreResult<()> {
        for write in &self.writes {
            if let Write::Put(row, _) = write
                && row.size() > MAX_VALUE_BYTES
            {
                return Err(StoreError::TooLarge { kind: row.table.shape().name, bytes: row.size() });
            }
        }
        self.session.commit(self.writes, durable, self.permits).await
    }
}

fn queued_too_long(subject: &str) -> StoreError {
    reached!(database_wait);
    StoreError::unavailable(format!(
        "a write waited limits.database_wait behind this replica's other writes for the same lock ({subject}): too \
         many came at once, or the database is slow"
    ))
}
