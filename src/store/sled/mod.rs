//! The embedded store.
//!
//! The data folder holds `store.json` (the header, apart from sled so that a refusal to start touches nothing),
//! `sled/`, and `documents/` and `files/` (values too large for sled to sync).

mod accounts;
mod audit;
mod backup;
mod clients;
mod controllers;
mod erasure;
mod exports;
mod files;
mod folder;
mod grants;
mod links;
mod quotas;
mod runs;
mod sessions;
mod snapshot;
mod syncer;
mod table;
mod token_expiry;
mod tokens;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;

use self::snapshot::Snapshots;
use self::syncer::Syncer;
use self::table::Transaction;
use super::backup::Writer;
use super::{Header, MasterKeys, OpenError, Store, StoreError, StoreResult};
use crate::crypto::Vault;

const HEADER: &str = "store.json";

/// The header's name during a first start, so that [`HEADER`] is only ever found beside records.
const NEW_HEADER: &str = "store.json.new";

const PARTS: [&str; 3] = ["sled", "documents", "files"];

/// Where a restore builds the store.
const UNFINISHED: &str = "restoring";

/// sled's default is 1 GiB, and it is no ceiling.
const CACHE_BYTES: u64 = 8 << 20;

/// sled writes a page larger than a quarter of a segment to a file that it never syncs. With this size, a page
/// of values of at most [`table::MAX_VALUE`] stays below that. It cannot change once a store exists.
const SEGMENT_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub struct SledStore(Arc<Inner>);

struct Inner {
    db: sled::Db,
    header: Header,
    /// Held from a transaction's first read to its batch, which makes it atomic.
    writer: Mutex<Snapshots>,
    syncer: Syncer,
    documents: PathBuf,
    /// Held from writing a document to recording who has it, so that a sweep cannot take it in between.
    documents_lock: Mutex<()>,
    files: PathBuf,
    _folder_lock: File,
}

impl SledStore {
    pub fn exists(folder: &Path) -> bool {
        folder.join(HEADER).exists()
    }

    pub fn open(folder: &Path, keys: &MasterKeys) -> Result<(SledStore, Vault), OpenError> {
        let folder_lock = lock_folder(folder)?;
        SledStore::check(folder)?;
        let is_new = !SledStore::exists(folder);
        let header_path = folder.join(if is_new { NEW_HEADER } else { HEADER });
        if is_new {
            write_durably(&header_path, &Header::create(&keys.current).to_json())?;
        }
        let header = Header::parse(&fs::read(&header_path)?)?;
        let (vault, rewrapped) = header.open(keys)?;
        if let Some(rewrapped) = &rewrapped {
            write_durably(&header_path, &rewrapped.to_json())?;
        }
        let store = SledStore::start(folder, rewrapped.unwrap_or(header), folder_lock)?;
        if is_new {
            store.db().flush().map_err(StoreError::from)?;
            File::open(folder.join("sled/db"))?.sync_all()?;
            fs::rename(header_path, folder.join(HEADER))?;
            File::open(folder)?.sync_all()?;
        }
        store.write_soon(|tx| runs::end_leases(tx).and_then(|()| exports::end_leases(tx)))?;
        store.drop_stray_files()?;
        Ok((store, vault))
    }

    /// A store that exists, without its key, which is all that a backup needs.
    pub fn open_sealed(folder: &Path) -> Result<SledStore, OpenError> {
        let folder_lock = lock_folder(folder)?;
        SledStore::check(folder)?;
        SledStore::start(folder, Header::parse(&fs::read(folder.join(HEADER))?)?, folder_lock)
    }

    fn start(folder: &Path, header: Header, folder_lock: File) -> Result<SledStore, OpenError> {
        let db_folder = folder.join("sled");
        let documents = folder.join("documents");
        create_private_folder(&documents)?;
        let files = folder.join("files");
        create_private_folder(&files)?;
        create_private_folder(&db_folder)?;
        discard_partial_snapshots(&db_folder)?;
        let config = sled::Config::new().path(&db_folder).cache_capacity(CACHE_BYTES).segment_size(SEGMENT_BYTES);
        let db = config.open().map_err(StoreError::from)?;
        for made in [&db_folder, folder] {
            File::open(made)?.sync_all()?;
        }
        let syncer = Syncer::start(db.clone(), File::open(db_folder.join("db"))?)?;
        let (writer, documents_lock) = Default::default();
        let inner = Inner { db, header, writer, syncer, documents, documents_lock, files, _folder_lock: folder_lock };
        Ok(SledStore(Arc::new(inner)))
    }

    fn db(&self) -> &sled::Tree {
        &self.0.db
    }

    /// Applies all of `change` or none. The result is durable within a second.
    fn write_soon<T>(&self, change: impl FnOnce(&mut Transaction) -> StoreResult<T>) -> StoreResult<(T, bool)> {
        let snapshots = self.0.writer.lock();
        let mut transaction = Transaction::new(self.db(), &snapshots);
        let result = change(&mut transaction)?;
        Ok((result, transaction.commit()?))
    }

    /// Applies all of `change` or none, durably.
    async fn write<T>(&self, change: impl FnOnce(&mut Transaction) -> StoreResult<T>) -> StoreResult<T> {
        let (result, wrote) = self.write_soon(change)?;
        if wrote {
            self.0.syncer.sync().await?;
        }
        Ok(result)
    }

    /// For long scans and files, which would stall every actor on the calling thread.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&SledStore) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let store = self.clone();
        tokio::task::spawn_blocking(move || work(&store)).await.map_err(|error| StoreError(error.to_string()))?
    }
}

#[async_trait]
impl Store for SledStore {
    fn needs_restart(&self, patience: Duration) -> bool {
        self.0.syncer.is_broken(patience)
    }

    async fn flush(&self) -> StoreResult<()> {
        self.0.syncer.sync().await
    }

    async fn copy(&self, to: &mut Writer<'_>) -> StoreResult<()> {
        backup::export(self, to)
    }

    async fn size(&self) -> StoreResult<u64> {
        self.blocking(|store| {
            // A sweep may take a document between the listing and the look at it.
            let entries = fs::read_dir(&store.0.documents)?.chain(fs::read_dir(&store.0.files)?);
            let documents = entries.filter_map(|entry| entry.ok()?.metadata().ok());
            Ok(store.0.db.size_on_disk()? + documents.map(|file| file.len()).sum::<u64>())
        })
        .await
    }
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        StoreError::new(error)
    }
}

/// Makes the folder if need be.
fn lock_folder(folder: &Path) -> Result<File, OpenError> {
    create_private_folder(folder)?;
    let lock = File::open(folder)?;
    lock.try_lock().map_err(|error| match error {
        fs::TryLockError::WouldBlock => OpenError::InUse,
        fs::TryLockError::Error(error) => error.into(),
    })?;
    Ok(lock)
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Writes a file that only its owner can read, and that is whole or absent after a crash.
pub fn write_durably(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(folder)?.sync_all()
}

/// A kill while sled starts can leave half a snapshot, and sled would then refuse to open. It rebuilds from its log.
fn discard_partial_snapshots(db_folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(db_folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "generating") {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
