//! Records, and the atomic operations on them.
//!
//! Each subject has a trait here and its implementations in `sled` and `postgres`.
//! Unless it says otherwise, an operation that
//! writes is durable when it returns. Callers seal secrets with the [`Vault`](crate::crypto::Vault) first.

mod accounts;
mod audit;
pub mod backup;
mod clients;
mod controllers;
mod exports;
mod files;
mod grants;
mod header;
mod links;
pub mod postgres;
mod quotas;
mod runs;
mod sessions;
pub mod sled;
mod tokens;

pub use accounts::*;
pub use audit::*;
pub use clients::*;
pub use controllers::*;
pub use exports::*;
pub use files::*;
pub use grants::*;
pub use header::{FORMAT, Header, MasterKeys, OpenError};
pub use links::*;
pub use quotas::*;
pub use runs::*;
pub use sessions::*;
pub use tokens::*;

#[async_trait::async_trait]
pub trait Store:
    AccountStore
    + SessionStore
    + AuditStore
    + TokenStore
    + ClientStore
    + GrantStore
    + LinkStore
    + ControllerStore
    + QuotaStore
    + RunStore
    + FileStore
    + ExportStore
    + Send
    + Sync
{
    /// Whether it has failed, or hung for this long, in a way that only a restart can mend.
    fn needs_restart(&self, _patience: std::time::Duration) -> bool {
        false
    }

    /// Makes every earlier write durable, the batched ones too.
    async fn flush(&self) -> StoreResult<()>;

    /// Bytes on disk. With `flush`, this is the check behind `/readyz`, so it must reach the disk or the database.
    async fn size(&self) -> StoreResult<u64>;

    /// The header and every record, as they were at one moment, while others go on writing. It blocks its thread.
    async fn copy(&self, to: &mut backup::Writer<'_>) -> StoreResult<()>;
}

pub type StoreResult<T> = Result<T, StoreError>;

/// For the log, not for users: they are told only that the store failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the store failed: {0}")]
pub struct StoreError(pub String);

impl StoreError {
    /// What users are told.
    pub const ADVICE: &str = "the gateway cannot use its store just now. Try again shortly, or tell its operator";

    /// Also counts it, for the metrics.
    pub fn new(cause: impl ToString) -> StoreError {
        crate::telemetry::STORE_ERRORS.inc();
        StoreError(cause.to_string())
    }
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        StoreError::new(error)
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        // The library's message can quote the record.
        StoreError::new(format!("a record is damaged at byte {}", error.column()))
    }
}

impl From<crate::crypto::DoesNotOpen> for StoreError {
    fn from(error: crate::crypto::DoesNotOpen) -> Self {
        StoreError::new(error)
    }
}
