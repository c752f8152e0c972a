//! A logical copy of a store, which either kind of store can write and take back. Sealed values stay sealed.

mod file;
mod revival;

use std::io;

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::file::{Checker, Reader, Writer};
pub use self::revival::{Revival, RevivedAccount};
use super::{OpenError, Store, StoreError, StoreResult};
use crate::config::Limits;
use crate::crypto::{Digest, Sealed};
use crate::model::{
    Bearer, Block, ChangeRecord, ClientRecord, CodeRecord, ControllerRecord, ExportAllowance, ExportRecord, FileId,
    FileRecord, Guesses, LinkRecord, QuotaRecord, RecordId, Refresh, RegistrationCount, RunRecord, SessionRecord,
    Successor, TokenId, TokenRecord, UserId, UserRecord, WorkspaceId, WorkspaceRecord,
};

/// One line of a backup. An entry comes after those that it refers to. Indexes are left out, and rebuilt.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    User(UserRecord),
    Workspace(WorkspaceId, WorkspaceRecord),
    Erasure(UserId, Timestamp),
    Link(Digest, LinkRecord),
    Session(Digest, SessionRecord),
    Guesses(Digest, Guesses),
    Token(TokenRecord, Option<Refresh>),
    /// Those of one token come oldest first.
    Bearer(Digest, Bearer),
    /// With the refresh token that was spent for it.
    Successor(UserId, TokenId, Digest, Successor),
    Code(Digest, CodeRecord),
    Client(ClientRecord),
    Registrations(RegistrationCount),
    Controller(UserId, ControllerRecord),
    Document(Digest, Content),
    Quota(UserId, QuotaRecord),
    Block(Block),
    Change(RecordId, ChangeRecord),
    /// With its report.
    Run(RunRecord, Option<Sealed>),
    /// One that is still being written is left out.
    File(FileRecord),
    Chunk(FileId, u32, Sealed),
    /// With its program.
    Export(ExportRecord, Sealed),
    ExportAllowance(WorkspaceId, ExportAllowance),
}

/// Written in Base64, as a sealed value is.
pub struct Content(pub Bytes);

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Sealed(self.0.to_vec()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Sealed::deserialize(deserializer).map(|bytes| Content(bytes.0.into()))
    }
}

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
pub async fn write(store: &dyn Store, out: &mut (dyn io::Write + Send), limits: &Limits) -> StoreResult<u64> {
    let mut writer = Writer::new(out, limits.backup_overlap.as_u64());
    store.copy(&mut writer).await?;
    writer.finish()
}
