//! A logical copy of a store, which either kind of store can write and take back. Sealed values stay sealed.

mod file;
mod revival;

use std::io;

pub(super) use self::file::Writer;
pub use self::file::{Checker, Reader};
pub use self::revival::{Revival, RevivedAccount};
use super::{OpenError, Store, StoreError, StoreResult};
use crate::config::Limits;

#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error("this is not a backup: `sz-mcp backup` makes them, and a compressed one must be unpacked first")]
    NotABackup,
    #[error("the backup is cut short: its end marker is missing")]
    Cut,
    #[error("the backup is damaged at line {0}")]
    Damaged(u64),
    #[error("the backup is damaged: its checksum does not match")]
    Checksum,
    #[error(
        "the master key does not open this backup. Set master_key or master_key_file to the key that it was made \
         with, or set previous_master_key to that"
    )]
    WrongKey,
    #[error("the store already has accounts. Restore into a new data_dir or an empty database")]
    NotEmpty,
    #[error("a gateway is using this database. Stop every replica first")]
    InUse,
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Writes `store` as it is at this moment, and says how many entries that took. It blocks its thread.
pub async fn write(store: &Store, out: &mut (dyn io::Write + Send), limits: &Limits) -> StoreResult<u64> {
    let mut writer = Writer::new(out, limits.backup_overlap.as_u64());
    store.engine.copy(&mut writer).await?;
    writer.finish()
}
