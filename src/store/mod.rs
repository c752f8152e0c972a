//! Records, and the atomic operations on them.
//!
//! `records` declares each kind and writes each operation once, over a transaction that `sled` and `postgres` both
//! give. Unless it says otherwise, an operation that writes is durable when it returns. Callers seal secrets with the
//! [`Vault`] first.

pub mod backup;
mod format_1;
mod header;
mod kind;
mod postgres;
mod recent;
mod records;
pub mod sled;
mod transaction;

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use self::backup::{Reader, RestoreError};
pub use self::header::{FORMAT, Header, MasterKeys, OpenError};
pub use self::kind::MAX_VALUE_BYTES;
use self::kind::{EXPIRY, Placement, Query, Table, time_key};
use self::postgres::{Database, Postgres};
use self::recent::Recent;
use self::records::KINDS;
use self::sled::Sled;
use self::transaction::Engine;
use crate::config::Settings;
use crate::crypto::Vault;
use crate::keyed_semaphore::KeyedSemaphore;

/// Where a store is, or is to be made.
pub enum Location {
    Folder(PathBuf),
    Database(Box<Database>),
}

impl Location {
    pub fn of(settings: &Settings) -> anyhow::Result<Location> {
        Ok(match Database::of(settings)? {
            Some(database) => Location::Database(Box::new(database)),
            None => Location::Folder(settings.data_dir.clone()),
        })
    }
}

pub struct Store {
    engine: Box<dyn Engine>,
    /// For each lock, the one caller of this replica that holds it or asks the database for it.
    locks: KeyedSemaphore<i64>,
    recent: Recent,
}

impl Store {
    /// Creates or migrates the store. Blocks until that is done.
    pub fn open(location: Location, keys: &MasterKeys) -> Result<(Store, Vault), OpenError> {
        let opening = async move || match location {
            Location::Database(database) => {
                let postgres = Postgres::connect(database.for_writing())?;
                let vault = postgres.open(keys).await?;
                Ok((Store::on(postgres), vault))
            }
            Location::Folder(folder) => {
                let (sled, vault) = Sled::open(&folder, keys)?;
                let store = Store::on(sled);
                // Whoever held a lease is gone, since this process has the folder.
                store.end_run_leases().await?;
                store.end_export_leases().await?;
                Ok((store, vault))
            }
        };
        // The caller may be on a runtime, which cannot be blocked on from within.
        let open = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(opening());
        std::thread::scope(|scope| scope.spawn(open).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// A store that exists, without its key and in whatever format it has, which is all that a backup needs.
    pub fn open_sealed(location: Location) -> Result<Store, OpenError> {
        Ok(match location {
            Location::Database(database) => Store::on(Postgres::connect(*database)?),
            Location::Folder(folder) => Store::on(Sled::open_sealed(&folder)?),
        })
    }

    /// All or nothing, into a store that is new or has no accounts. It blocks its thread.
    pub async fn restore(location: Location, from: &mut Reader<'_>) -> Result<(), RestoreError> {
        match location {
            Location::Database(database) => Postgres::connect(*database)?.restore(from).await,
            Location::Folder(folder) => Sled::restore(&folder, from),
        }
    }

    fn on(engine: impl Engine + 'static) -> Store {
        Store { engine: Box::new(engine), locks: KeyedSemaphore::new(1), recent: Recent::default() }
    }

    /// Whether it has failed, or hung for this long, in a way that only a restart can repair.
    pub fn needs_restart(&self, patience: Duration) -> bool {
        self.engine.needs_restart(patience)
    }

    /// Makes every earlier write durable.
    pub async fn flush(&self) -> StoreResult<()> {
        self.engine.flush().await
    }

    /// Bytes on disk. With `flush`, this is the check behind `/readyz`, so it reaches the disk or the database.
    pub async fn size(&self) -> StoreResult<u64> {
        self.engine.size().await
    }

    /// Removes the records of every kind that have expired. Not durable when it returns.
    pub async fn sweep(&self, now: Timestamp) -> StoreResult<()> {
        self.sweep_kinds(KINDS, now, usize::MAX).await.map(drop)
    }

    /// Removes at most `most` expired records of these kinds, and says how many.
    async fn sweep_kinds(&self, kinds: &[&'static dyn Table], now: Timestamp, most: usize) -> StoreResult<usize> {
        let mut swept = 0;
        for &table in kinds {
            if table.shape().expires {
                let expired = Query { index: EXPIRY, limit: most - swept, ..Query::under(table, &time_key(now)) };
                swept += self.purge(Query { start: Vec::new(), ..expired }).await?;
            }
        }
        self.recent.tokens.forget(|_, token| !token.is_live(now));
        Ok(swept)
    }

    /// Removes the records of every kind that `owner` owns.
    async fn erase(&self, owner: [u8; 16]) -> StoreResult<()> {
        let _outdating = self.recent.outdate(owner);
        for &table in KINDS {
            if let Some(index) = table.shape().owner {
                self.purge(Query { index, ..Query::under(table, &owner) }).await?;
            }
        }
        Ok(())
    }

    /// Removes what `query` finds, in steps that hold nobody up for long, and says how many.
    async fn purge(&self, query: Query) -> StoreResult<usize> {
        // A record with a file may have hundreds of megabytes.
        let is_large = matches!(query.table.shape().placement, Placement::File { .. });
        let step = if is_large { 1 } else { self.engine.batch() };
        let mut purged = 0;
        while purged < query.limit {
            let limit = step.min(query.limit - purged);
            let removed = self.engine.purge(Query { limit, ..query.clone() }).await?;
            purged += removed;
            if removed < limit {
                break;
            }
        }
        Ok(purged)
    }
}

pub type StoreResult<T> = Result<T, StoreError>;

/// For the log, not for users: they are told only that the store failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// The disk or the database failed, or did not answer in time. A write may or may not have been made.
    #[error("the store failed: {0}")]
    Unavailable(String),
    /// What was read does not parse or open, and trying again will not help.
    #[error("the store is damaged: {0}")]
    Damaged(String),
    /// What an operation works on was deleted meanwhile.
    #[error("the store no longer has {0}")]
    Gone(&'static str),
    #[error("a {kind} record of {bytes} bytes is above the store's limit of {MAX_VALUE_BYTES}")]
    TooLarge { kind: &'static str, bytes: usize },
    /// A backup could not be taken or delivered. The store itself is well.
    #[error("{0}")]
    Backup(String),
}

impl StoreError {
    /// What users are told.
    pub const ADVICE: &str = "the gateway cannot use its store just now. Try again shortly, or tell its operator";

    /// Also counts it, for the metrics.
    pub fn unavailable(cause: impl ToString) -> StoreError {
        crate::telemetry::STORE_ERRORS.inc();
        StoreError::Unavailable(cause.to_string())
    }

    /// Also counts it, for the metrics.
    pub fn damaged(cause: impl ToString) -> StoreError {
        crate::telemetry::STORE_ERRORS.inc();
        StoreError::Damaged(cause.to_string())
    }
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        StoreError::unavailable(error)
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        // The library's message can quote the record.
        StoreError::damaged(format!("a record does not parse at byte {}", error.column()))
    }
}

impl From<crate::crypto::DoesNotOpen> for StoreError {
    fn from(error: crate::crypto::DoesNotOpen) -> Self {
        StoreError::damaged(error)
    }
}
