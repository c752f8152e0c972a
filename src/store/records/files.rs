//! Saved files and the files of exports, as streams of sealed chunks.
//!
//! `room` bounds the sum of an owner's footprints. An operation that would pass it writes nothing and gives false.

use jiff::Timestamp;

use crate::crypto::{Digest, Sealed};
use crate::model::{CHUNK_BYTES, FileCaveats, FileId, FileRecord, UserId};
use crate::store::kind::{Index, Kind, Meter, Parent, Placement, Select, key};
use crate::store::{Store, StoreError, StoreResult};

/// A full chunk with its nonce and tag.
pub(in crate::store) const STRIDE: u64 = CHUNK_BYTES as u64 + 28;

pub(super) static FILES: Kind<FileRecord> = Kind {
    indexes: &[OF_OWNER, LISTED],
    owner: Some(OF_OWNER.name),
    expiry: Some(|file| Some(file.expires_at)),
    placement: Placement::File { folder: "files", extension: "" },
    meter: Some(|file| Meter { class: 0, holder: file.owner.0 }),
    weight: Some(FileRecord::footprint),
    ..Kind::new("file", |file| key![file.id])
};
const OF_OWNER: Index<FileRecord> = Index::shared("owner", |file| Some(key![file.owner]));
const LISTED: Index<FileRecord> = Index::shared("listed", |file| file.is_listed().then(|| key![file.owner]));

pub(in crate::store) static CHUNKS: Kind<(FileId, u32)> = Kind {
    part_of: Some(Parent { table: &FILES, key_length: 16 }),
    placement: Placement::Slice { stride: STRIDE },
    ..Kind::new("chunk", |(file, position)| key![file, position.to_be_bytes()])
};

/// Nothing if the file is another user's.
fn owned(owner: UserId, id: FileId) -> Select<FileRecord> {
    FILES.at(key![owner, id]).by(&OF_OWNER)
}

impl Store {
    /// Need not be durable.
    pub async fn begin_file(&self, file: &FileRecord, room: u64) -> StoreResult<bool> {
        let mut tx = self.lock("files", file.owner).await?;
        if tx.total(&FILES, 0, Some(file.owner.0)).await? + file.footprint() > room {
            return Ok(false);
        }
        tx.put(&FILES, file);
        tx.commit_soon().await.map(|()| true)
    }

    /// Adds chunk number `position`, the next one, whose content has `bytes`. Fails if the file is gone. Need not be
    /// durable.
    pub async fn append_chunk(
        &self,
        owner: UserId,
        id: FileId,
        position: u32,
        chunk: Sealed,
        bytes: u64,
        room: u64,
    ) -> StoreResult<bool> {
        let mut tx = self.lock("files", owner).await?;
        let file = tx.first(owned(owner, id)).await?.ok_or(StoreError::Gone("a file that is being written"))?;
        if tx.total(&FILES, 0, Some(owner.0)).await? + bytes > room {
            return Ok(false);
        }
        tx.replace(&FILES, &FileRecord { size: file.size + bytes, ..file });
        tx.put_with(&CHUNKS, &(id, position), chunk);
        tx.commit_soon().await.map(|()| true)
    }

    /// Makes the file and all its chunks durable. `None` if it is gone.
    pub async fn finish_file(
        &self,
        owner: UserId,
        id: FileId,
        sha256: Digest,
        caveats: FileCaveats,
        expires_at: Timestamp,
    ) -> StoreResult<Option<FileRecord>> {
        let mut tx = self.lock("files", owner).await?;
        let Some(file) = tx.first(owned(owner, id)).await? else { return Ok(None) };
        let whole = FileRecord { sha256: Some(sha256), caveats, expires_at, ..file };
        tx.replace(&FILES, &whole);
        tx.commit().await.map(|()| Some(whole))
    }

    pub async fn file(&self, owner: UserId, id: FileId) -> StoreResult<Option<FileRecord>> {
        self.begin().first(owned(owner, id)).await
    }

    /// Whole files that belong to no export, newest first.
    pub async fn files_of(&self, owner: UserId, offset: usize, limit: usize) -> StoreResult<Vec<FileRecord>> {
        self.begin().all(FILES.under(owner).by(&LISTED).reversed().page(offset, limit)).await
    }

    /// A chunk is sealed to its owner, so that is not checked here.
    pub async fn chunk(&self, _: UserId, id: FileId, position: u32) -> StoreResult<Option<Sealed>> {
        self.begin().content(CHUNKS.at(key![id, position.to_be_bytes()])).await
    }

    pub async fn delete_file(&self, owner: UserId, id: FileId) -> StoreResult<()> {
        self.purge(owned(owner, id).0).await?;
        self.flush().await
    }
}
