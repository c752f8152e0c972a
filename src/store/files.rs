//! Saved files and the files of exports, as streams of sealed chunks.

use super::StoreResult;
use crate::crypto::{Digest, Sealed};
use crate::model::*;
use async_trait::async_trait;
use jiff::Timestamp;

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
