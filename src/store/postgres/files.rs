use async_trait::async_trait;
use jiff::Timestamp;

use super::lease::{Lease, record};
use super::values::{Json, params};
use super::{PostgresStore, expired};
use crate::crypto::{Digest, Sealed};
use crate::model::{FileCaveats, FileId, FileRecord, UserId};
use crate::store::{FileStore, StoreError, StoreResult};

/// Each may have hundreds of megabytes.
const SWEPT_AT_ONCE: usize = 4;

pub(super) fn put(tx: &mut Lease, file: &FileRecord) {
    let FileRecord { id, owner, sha256, expires_at, .. } = file;
    tx.queue(
        "INSERT INTO files VALUES ($1, $2, $3, $4, $5, $6, $7)
         ON CONFLICT (id) DO UPDATE SET whole = $3, listed = $4, footprint = $5, expires_at = $6, record = $7",
        params![id, owner, sha256.is_some(), file.is_listed(), file.footprint(), expires_at, Json(file)],
    );
}

pub(super) fn put_chunk(tx: &mut Lease, file: FileId, position: u32, chunk: &Sealed) {
    tx.queue("INSERT INTO chunks VALUES ($1, $2, $3)", params![file, position, chunk]);
}

impl PostgresStore {
    /// The file, and the room that its owner's other files take.
    async fn lock_file(&self, owner: UserId, id: FileId) -> StoreResult<(Lease, Option<FileRecord>, u64)> {
        let mut tx = self.begin_locked("files", owner).await?;
        tx.queue("SELECT record FROM files WHERE user_id = $1 AND id = $2 FOR UPDATE", params![owner, id]);
        tx.queue(
            "SELECT coalesce(sum(footprint), 0)::bigint FROM files WHERE user_id = $1 AND id <> $2",
            params![owner, id],
        );
        let [file, others] = tx.send().await?;
        Ok((tx, record(&file)?, others[0].try_get::<_, i64>(0)? as u64))
    }
}

#[async_trait]
impl FileStore for PostgresStore {
    async fn begin_file(&self, file: &FileRecord, room: u64) -> StoreResult<bool> {
        let (mut tx, _, others) = self.lock_file(file.owner, file.id).await?;
        if others + file.footprint() > room {
            return Ok(false);
        }
        put(&mut tx, file);
        tx.commit().await.map(|()| true)
    }

    async fn append_chunk(
        &self,
        owner: UserId,
        id: FileId,
        position: u32,
        chunk: Sealed,
        bytes: u64,
        room: u64,
    ) -> StoreResult<bool> {
        let (mut tx, file, others) = self.lock_file(owner, id).await?;
        let mut file = file.ok_or_else(|| StoreError("a file was deleted while it was being written".into()))?;
        file.size += bytes;
        if others + file.footprint() > room {
            return Ok(false);
        }
        put(&mut tx, &file);
        put_chunk(&mut tx, id, position, &chunk);
        tx.commit().await.map(|()| true)
    }

    async fn finish_file(
        &self,
        owner: UserId,
        id: FileId,
        sha256: Digest,
        caveats: FileCaveats,
        expires_at: Timestamp,
    ) -> StoreResult<Option<FileRecord>> {
        let (mut tx, Some(file), _) = self.lock_file(owner, id).await? else { return Ok(None) };
        let whole = FileRecord { sha256: Some(sha256), caveats, expires_at, ..file };
        put(&mut tx, &whole);
        tx.commit().await.map(|()| Some(whole))
    }

    async fn file(&self, owner: UserId, id: FileId) -> StoreResult<Option<FileRecord>> {
        self.record("SELECT record FROM files WHERE user_id = $1 AND id = $2", params![owner, id]).await
    }

    async fn files_of(&self, owner: UserId, offset: usize, limit: usize) -> StoreResult<Vec<FileRecord>> {
        let sql = "SELECT record FROM files WHERE user_id = $1 AND listed ORDER BY id DESC OFFSET $2 LIMIT $3";
        self.records(sql, params![owner, offset, limit]).await
    }

    async fn chunk(&self, _: UserId, id: FileId, position: u32) -> StoreResult<Option<Sealed>> {
        let sql = "SELECT sealed FROM chunks WHERE file = $1 AND position = $2";
        Ok(self.bytes(sql, params![id, position]).await?.map(Sealed))
    }

    async fn delete_file(&self, owner: UserId, id: FileId) -> StoreResult<()> {
        self.execute("DELETE FROM files WHERE user_id = $1 AND id = $2", params![owner, id]).await
    }

    async fn expire_files(&self, now: Timestamp) -> StoreResult<()> {
        self.sweep_all(expired!("files"), now, SWEPT_AT_ONCE).await
    }
}
