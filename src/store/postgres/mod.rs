//! The store that several replicas share.
//!
//! A row is a record as JSON, beside the columns by which it is found. An operation that decides something takes a
//! lock and reads in one round trip, lets the record decide, and writes and commits in a second. Every write is
//! durable when it returns.

mod accounts;
mod audit;
mod backup;
mod clients;
mod connect;
mod controllers;
mod exports;
mod files;
mod grants;
mod lease;
mod links;
mod pool;
mod quotas;
mod recent;
mod runs;
mod schema;
mod sessions;
mod tokens;
mod values;
mod verify_ca;

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::de::DeserializeOwned;

pub use self::connect::Database;
use self::lease::{Lease, USER_LOCK, lock_number};
use self::pool::Pool;
use self::recent::Recent;
use self::values::{Params, params};
use super::backup::Writer;
use super::{MasterKeys, OpenError, Store, StoreError, StoreResult};
use crate::config::reached;
use crate::crypto::Vault;
use crate::keyed_semaphore::KeyedSemaphore;
use crate::model::UserId;

/// Rows that one statement of a sweep removes, so that none runs for long.
const BATCH: usize = 1000;

pub struct PostgresStore {
    pool: Arc<Pool>,
    /// For each lock, the one caller of this replica that may ask the database for it.
    lock_turns: KeyedSemaphore<i64>,
    recent: Recent,
}

impl PostgresStore {
    /// Creates or migrates the tables. Blocks until that is done.
    pub fn open(database: Database, keys: &MasterKeys) -> Result<(PostgresStore, Vault), OpenError> {
        let (store, keys) = (PostgresStore::connect(database.for_writing())?, keys.clone());
        let vault = store.pool.wait_for(schema::open(store.pool.clone(), keys))?;
        Ok((store, vault))
    }

    /// Checks and changes nothing, which is all that a backup needs.
    pub fn connect(database: Database) -> Result<PostgresStore, OpenError> {
        Ok(PostgresStore {
            pool: Pool::start(database)?,
            lock_turns: KeyedSemaphore::new(1),
            recent: Recent::default(),
        })
    }

    /// For one statement.
    async fn lease(&self) -> StoreResult<Lease> {
        self.pool.lease().await
    }

    async fn begin(&self) -> StoreResult<Lease> {
        Ok(self.lease().await?.begin())
    }

    /// Begins with a lock. Callers queue for it here, since in the database each would hold a connection to wait.
    async fn begin_locked(&self, subject: &str, key: impl AsRef<[u8]>) -> StoreResult<Lease> {
        let turn = self.lock_turns.acquire(lock_number(subject, &key), 1);
        let turn = tokio::time::timeout(self.pool.patience(), turn).await;
        let turn = turn.map_err(|_| {
            reached!(database_wait);
            StoreError::new(format!(
                "a write waited limits.database_wait behind this replica's other writes for the same lock ({subject}): \
                 too many came at once, or the database is slow"
            ))
        })?;
        let mut tx = self.begin().await?.in_turn(turn);
        tx.lock(subject, key);
        Ok(tx)
    }

    async fn begin_for_user(&self, user: UserId) -> StoreResult<Lease> {
        self.begin_locked(USER_LOCK, user).await
    }

    async fn record<T: DeserializeOwned>(&self, sql: &'static str, params: Params) -> StoreResult<Option<T>> {
        self.lease().await?.record(sql, params).await
    }

    async fn records<T: DeserializeOwned>(&self, sql: &'static str, params: Params) -> StoreResult<Vec<T>> {
        self.lease().await?.records(sql, params).await
    }

    /// For a statement that gives at most one value.
    async fn bytes(&self, sql: &'static str, params: Params) -> StoreResult<Option<Vec<u8>>> {
        Ok(self.lease().await?.rows(sql, params).await?.first().map_or(Ok(None), |row| row.try_get(0))?)
    }

    async fn execute(&self, sql: &'static str, params: Params) -> StoreResult<()> {
        self.lease().await?.rows(sql, params).await.map(drop)
    }

    /// Runs a statement of [`expired`] once, and says how many rows went.
    async fn sweep(&self, sql: &'static str, now: Timestamp, most: usize) -> StoreResult<usize> {
        Ok(self.lease().await?.rows(sql, params![now, most]).await?.len())
    }

    async fn sweep_all(&self, sql: &'static str, now: Timestamp, batch: usize) -> StoreResult<()> {
        while self.sweep(sql, now, batch).await? == batch {}
        Ok(())
    }
}

/// Deletes up to `$2` rows that had expired at `$1`, and passes by those that another replica is working on.
macro_rules! expired {
    ($table:literal) => {
        concat!(
            "DELETE FROM ",
            $table,
            " WHERE ctid = ANY(ARRAY(SELECT ctid FROM ",
            $table,
            " WHERE expires_at <= $1 LIMIT $2 FOR UPDATE SKIP LOCKED)) RETURNING true"
        )
    };
}
use expired;

#[async_trait]
impl Store for PostgresStore {
    async fn flush(&self) -> StoreResult<()> {
        Ok(())
    }

    async fn size(&self) -> StoreResult<u64> {
        let sql = "SELECT CASE current_setting('transaction_read_only')
                   WHEN 'off' THEN pg_database_size(current_database()) END";
        let size = self.lease().await?.value::<Option<i64>>(sql, params![]).await?;
        size.map(|size| size as u64).ok_or_else(|| StoreError::new("the database does not allow writes"))
    }

    async fn copy(&self, to: &mut Writer<'_>) -> StoreResult<()> {
        backup::export(self.lease().await?, to).await
    }
}
