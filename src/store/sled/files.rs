//! A file's sealed chunks lie end to end in one file in `files/`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

use async_trait::async_trait;
use jiff::Timestamp;

use super::SledStore;
use super::folder::drop_strays;
use super::runs::RUNS;
use super::table::{Table, Transaction, owned};
use crate::crypto::{Digest, Sealed};
use crate::model::{CHUNK_BYTES, FileCaveats, FileId, FileRecord, UserId};
use crate::store::{FileStore, StoreError, StoreResult};

/// By owner and id.
pub(super) const FILES: Table<FileRecord> = Table::new("file");
const EXPIRY: Table<(UserId, FileId)> = Table::new("file-expiry");
/// The sum of each owner's footprints.
const USAGE: Table<u64> = Table::new("file-usage");

/// A full chunk with its nonce and tag.
const STRIDE: u64 = CHUNK_BYTES as u64 + 28;

/// A key that sorts by time.
pub(super) fn timed(time: Timestamp, key: impl AsRef<[u8]>) -> Vec<u8> {
    owned(time.as_millisecond().max(0).to_be_bytes(), key)
}

pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Creates, changes or deletes a record, unless that would pass `room`. Once a transaction for each owner.
pub(super) fn replace(
    tx: &mut Transaction,
    old: Option<&FileRecord>,
    new: Option<&FileRecord>,
    room: u64,
) -> StoreResult<bool> {
    let Some(&FileRecord { owner, id, .. }) = old.or(new) else { return Ok(true) };
    let others = USAGE.get(tx.db, owner)?.unwrap_or(0).saturating_sub(old.map_or(0, FileRecord::footprint));
    match others + new.map_or(0, FileRecord::footprint) {
        used if used > room => return Ok(false),
        0 => tx.remove(&USAGE, owner),
        used => tx.put(&USAGE, owner, &used)?,
    }
    if let Some(old) = old {
        tx.remove(&EXPIRY, timed(old.expires_at, id));
        tx.remove(&FILES, owned(owner, id));
    }
    if let Some(new) = new {
        tx.put(&EXPIRY, timed(new.expires_at, id), &(owner, id))?;
        tx.put(&FILES, owned(owner, id), new)?;
    }
    Ok(true)
}

pub(super) fn erase(store: &SledStore, user: UserId) -> StoreResult<()> {
    FILES.scan(store.db(), user).try_for_each(|file| store.remove_file(user, file?.id))
}

impl SledStore {
    pub(super) fn content_path(&self, id: FileId) -> PathBuf {
        self.0.files.join(id.to_string())
    }

    pub(super) fn write_chunk(&self, id: FileId, position: u32, chunk: &Sealed) -> StoreResult<()> {
        let content = File::options().write(true).open(self.content_path(id))?;
        Ok(content.write_all_at(&chunk.0, u64::from(position) * STRIDE)?)
    }

    pub(super) fn read_chunk(&self, id: FileId, position: u32) -> StoreResult<Option<Sealed>> {
        let Some(mut content) = if_present(File::open(self.content_path(id)))? else { return Ok(None) };
        content.seek(SeekFrom::Start(u64::from(position) * STRIDE))?;
        let mut chunk = Vec::with_capacity(STRIDE as usize);
        content.take(STRIDE).read_to_end(&mut chunk)?;
        Ok((!chunk.is_empty()).then_some(Sealed(chunk)))
    }

    fn remove_file(&self, owner: UserId, id: FileId) -> StoreResult<()> {
        let (_, existed) =
            self.write_soon(|tx| replace(tx, FILES.get(tx.db, owned(owner, id))?.as_ref(), None, u64::MAX))?;
        if existed {
            self.discard(self.content_path(id))?;
        }
        Ok(())
    }

    /// A crash can leave content whose record never reached the disk. Only for the start, when nothing is writing.
    pub(super) fn drop_stray_files(&self) -> StoreResult<()> {
        let files = FILES.scan(self.db(), []).map(|file| Ok(self.content_path(file?.id)));
        let reports = RUNS.scan(self.db(), []).map(|run| Ok(self.report_path(run?.id)));
        let known = files.chain(reports).collect::<StoreResult<HashSet<_>>>()?;
        Ok(drop_strays(&self.0.files, |file| known.contains(&file.path()))?)
    }
}

#[async_trait]
impl FileStore for SledStore {
    async fn begin_file(&self, file: &FileRecord, room: u64) -> StoreResult<bool> {
        let file = file.clone();
        self.blocking(move |store| {
            let (fits, _) = store.write_soon(|tx| replace(tx, None, Some(&file), room))?;
            if fits {
                File::options().write(true).create_new(true).mode(0o600).open(store.content_path(file.id))?;
            }
            Ok(fits)
        })
        .await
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
        self.blocking(move |store| {
            let (fits, _) = store.write_soon(|tx| {
                let old = FILES.get(tx.db, owned(owner, id))?;
                let old = old.ok_or_else(|| StoreError("a file was deleted while it was being written".into()))?;
                replace(tx, Some(&old), Some(&FileRecord { size: old.size + bytes, ..old.clone() }), room)
            })?;
            if fits {
                store.write_chunk(id, position, &chunk)?;
            }
            Ok(fits)
        })
        .await
    }

    async fn finish_file(
        &self,
        owner: UserId,
        id: FileId,
        sha256: Digest,
        caveats: FileCaveats,
        expires_at: Timestamp,
    ) -> StoreResult<Option<FileRecord>> {
        self.blocking(move |store| {
            if_present(File::open(store.content_path(id)).and_then(|content| content.sync_all()))?;
            Ok(File::open(&store.0.files)?.sync_all()?)
        })
        .await?;
        self.write(|tx| {
            let Some(old) = FILES.get(tx.db, owned(owner, id))? else { return Ok(None) };
            let new = FileRecord { sha256: Some(sha256), caveats, expires_at, ..old.clone() };
            replace(tx, Some(&old), Some(&new), u64::MAX).map(|_| Some(new))
        })
        .await
    }

    async fn file(&self, owner: UserId, id: FileId) -> StoreResult<Option<FileRecord>> {
        FILES.get(self.db(), owned(owner, id))
    }

    async fn files_of(&self, owner: UserId, offset: usize, limit: usize) -> StoreResult<Vec<FileRecord>> {
        self.blocking(move |store| {
            let is_unlisted = |file: &FileRecord| !file.is_listed();
            let listed = FILES.scan(store.db(), owner).rev().filter(|file| !file.as_ref().is_ok_and(is_unlisted));
            listed.skip(offset).take(limit).collect()
        })
        .await
    }

    async fn chunk(&self, _: UserId, id: FileId, position: u32) -> StoreResult<Option<Sealed>> {
        self.blocking(move |store| store.read_chunk(id, position)).await
    }

    async fn delete_file(&self, owner: UserId, id: FileId) -> StoreResult<()> {
        self.blocking(move |store| store.remove_file(owner, id)).await?;
        self.0.syncer.sync().await
    }

    async fn expire_files(&self, now: Timestamp) -> StoreResult<()> {
        self.blocking(move |store| {
            let mut expired = EXPIRY.range(store.db(), Vec::new()..timed(now, []));
            expired.try_for_each(|file| file.and_then(|(owner, id)| store.remove_file(owner, id)))
        })
        .await
    }
}
