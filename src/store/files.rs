//! Saved files and the files of exports, as streams of sealed chunks.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Access, ExportId, FileId, RunId, StoreResult, UserId};
use crate::crypto::{Digest, Sealed};

/// The content of every chunk but a file's last, which may be shorter or empty. Part of the store's format.
pub const CHUNK_BYTES: usize = 256 << 10;

/// What a file counts for before it has content, which bounds how many a user can have.
pub const FILE_OVERHEAD: u64 = 16 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileRecord {
    pub id: FileId,
    pub owner: UserId,
    pub run: RunId,
    /// An export's file is reached only through its export.
    pub export: Option<ExportId>,
    /// That of the token that made it.
    pub access: Access,
    pub name: Sealed,
    /// Of the content so far.
    pub size: u64,
    /// Set once the file is whole.
    pub sha256: Option<Digest>,
    /// Near while the file is being written, so that what a crash leaves is soon swept.
    pub expires_at: Timestamp,
    #[serde(flatten)]
    pub caveats: FileCaveats,
}

/// Why a file may not be what it seems.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FileCaveats {
    /// A dry run saved it, so any changes that it describes were not made.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// Its run was already partial when it was saved, so rows may be missing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

impl FileRecord {
    /// Whether it is among its owner's saved files.
    pub fn is_listed(&self) -> bool {
        self.sha256.is_some() && self.export.is_none()
    }

    /// What it takes of its owner's room.
    pub fn footprint(&self) -> u64 {
        FILE_OVERHEAD + self.size
    }
}

/// `room` bounds the sum of an owner's footprints. An operation that would pass it writes nothing and gives false.
#[async_trait]
pub trait FileStore {
    /// Need not be durable.
    async fn begin_file(&self, file: &FileRecord, room: u64) -> StoreResult<bool>;

    /// Adds chunk number `position`, the next one, whose content has `bytes`. Fails if the file is gone. Need not be
    /// durable.
    async fn append_chunk(
        &self,
        owner: UserId,
        id: FileId,
        position: u32,
        chunk: Sealed,
        bytes: u64,
        room: u64,
    ) -> StoreResult<bool>;

    /// Makes the file and all its chunks durable. `None` if it is gone.
    async fn finish_file(
        &self,
        owner: UserId,
        id: FileId,
        sha256: Digest,
        caveats: FileCaveats,
        expires_at: Timestamp,
    ) -> StoreResult<Option<FileRecord>>;

    async fn file(&self, owner: UserId, id: FileId) -> StoreResult<Option<FileRecord>>;

    /// Whole files that belong to no export, newest first.
    async fn files_of(&self, owner: UserId, offset: usize, limit: usize) -> StoreResult<Vec<FileRecord>>;

    async fn chunk(&self, owner: UserId, id: FileId, position: u32) -> StoreResult<Option<Sealed>>;

    async fn delete_file(&self, owner: UserId, id: FileId) -> StoreResult<()>;

    /// Deletes those that expired before `now`.
    async fn expire_files(&self, now: Timestamp) -> StoreResult<()>;
}
