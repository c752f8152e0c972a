//! The life of a data folder: making, opening, migrating and restoring it. A kill at any point leaves a folder that
//! is whole, or on which the same command can be run again. Other people's files are told from ours before anything
//! is changed.

use std::fs::{self, DirEntry, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use super::files::{entries, if_present, is_ours, sync};
use super::syncer::Syncer;
use super::tree::{SEGMENT_BYTES, head_key};
use super::{BATCH, CONTENT, Inner, Sled, create_private_folder, format_1, write_durably};
use crate::crypto::Vault;
use crate::store::backup::{Reader, RestoreError};
use crate::store::format_1::Upgrade;
use crate::store::kind::Row;
use crate::store::records::accounts::USERS;
use crate::store::transaction::{Mode, Write};
use crate::store::{Header, MasterKeys, OpenError, StoreError, StoreResult};

const HEADER: &str = "store.json";

/// The header's name during a first start, so that [`HEADER`] is only ever found beside records.
const NEW_HEADER: &str = "store.json.new";

const RECORDS: &str = "sled";
const PARTS: [&str; 3] = [RECORDS, "documents", "files"];

/// Where a restore builds the store.
const RESTORING: &str = "restoring";

/// Where a migration builds the records. They count from the moment that the header has the new format.
const MIGRATED: &str = "sled.format-2";

/// sled's default is 1 GiB, and it is no ceiling.
const CACHE_BYTES: u64 = 8 << 20;

pub fn exists(folder: &Path) -> bool {
    folder.join(HEADER).exists()
}

/// Whether a gateway can start here: on a store, or where one can be made.
pub fn check(folder: &Path) -> Result<(), OpenError> {
    if !exists(folder) && folder.join(RESTORING).exists() {
        return Err(OpenError::Damaged);
    }
    check_parts(folder)
}

impl Sled {
    pub(in crate::store) fn open(folder: &Path, keys: &MasterKeys) -> Result<(Sled, Vault), OpenError> {
        let lock = lock_folder(folder)?;
        check(folder)?;
        let is_new = !exists(folder);
        let header_path = folder.join(if is_new { NEW_HEADER } else { HEADER });
        if is_new {
            write_durably(&header_path, &Header::create(&keys.current).to_json())?;
        }
        let stored = Header::parse(&fs::read(&header_path)?)?;
        let (vault, header) = stored.open(keys)?;
        if !stored.is_current() {
            migrate(folder, &header, &lock)?;
        }
        if header != stored {
            write_durably(&header_path, &header.to_json())?;
        }
        settle_migration(folder)?;
        let sled = Sled::start(folder, RECORDS, &header, &lock)?;
        if is_new {
            sled.0.syncer.sync_blocking()?;
            fs::rename(header_path, folder.join(HEADER))?;
            sync(folder)?;
        }
        sled.drop_stray_files()?;
        Ok((sled, vault))
    }

    pub(in crate::store) fn open_sealed(folder: &Path) -> Result<Sled, OpenError> {
        let lock = lock_folder(folder)?;
        check(folder)?;
        Sled::start(folder, RECORDS, &Header::parse(&fs::read(folder.join(HEADER))?)?, &lock)
    }

    /// The store is built in a folder of its own, and moved into place with its header last.
    pub(in crate::store) fn restore(folder: &Path, from: &mut Reader<'_>) -> Result<(), RestoreError> {
        let lock = lock_folder(folder)?;
        let restoring = folder.join(RESTORING);
        let is_half_moved = restoring.join(HEADER).exists() && !exists(folder);
        if !is_half_moved {
            check_parts(folder)?;
        }
        check_replaceable(folder)?;
        if is_half_moved {
            remove_store(folder)?;
        } else if folder.join(RECORDS).exists() {
            // Users have had the same keys in every format.
            let there = Sled::start(folder, RECORDS, from.header(), &lock)?;
            if there.db().scan_prefix(head_key(USERS.name, &[])).next().is_some() {
                return Err(RestoreError::NotEmpty);
            }
        }
        if_present(fs::remove_dir_all(&restoring))?;
        if let Err(error) = build(&restoring, from) {
            if_present(fs::remove_dir_all(&restoring))?;
            return Err(error);
        }
        remove_store(folder)?;
        for name in PARTS.into_iter().chain([HEADER]) {
            fs::rename(restoring.join(name), folder.join(name))?;
            lock.sync_all()?;
        }
        Ok(fs::remove_dir(restoring)?)
    }

    fn start(folder: &Path, records: &str, header: &Header, lock: &File) -> Result<Sled, OpenError> {
        let records = folder.join(records);
        CONTENT.iter().try_for_each(|name| create_private_folder(&folder.join(name)))?;
        create_private_folder(&records)?;
        // A kill while sled starts can leave half a snapshot, and sled would refuse to open. It rebuilds from its log.
        for path in entries(&records)?.iter().map(DirEntry::path) {
            if path.extension().is_some_and(|extension| extension == "generating") {
                fs::remove_file(path)?;
            }
        }
        let config = sled::Config::new().path(&records).cache_capacity(CACHE_BYTES).segment_size(SEGMENT_BYTES);
        let db = config.open().map_err(StoreError::from)?;
        sync(&records)?;
        sync(folder)?;
        Ok(Sled(Arc::new(Inner {
            syncer: Syncer::start(db.clone(), File::open(records.join("db"))?)?,
            db,
            header: header.clone(),
            folder: folder.into(),
            writer: Default::default(),
            _folder_lock: lock.try_clone()?,
        })))
    }

    /// Adds `row` to those that wait, and writes them once they are enough, or with `None` at the end.
    fn import(&self, waiting: &mut Vec<Write>, row: Option<Row>) -> StoreResult<()> {
        let is_enough = row.as_ref().is_none_or(|row| row.size() > 64 << 10 || waiting.len() >= 16 * BATCH);
        waiting.extend(row.map(|row| Write::Put(row, Mode::AddOrReplace)));
        if is_enough { self.write(&std::mem::take(waiting), false) } else { Ok(()) }
    }

    /// Returns once all is durable, and sled's own threads have let go of its file.
    fn close(self, records: &str) -> StoreResult<()> {
        let log = File::open(self.0.folder.join(records).join("db"))?;
        self.0.syncer.sync_blocking()?;
        drop(self);
        log.lock()?;
        log.sync_all()?;
        Ok(log.unlock()?)
    }
}

/// Builds the records anew, and leaves the old ones and all files as they are.
fn migrate(folder: &Path, header: &Header, lock: &File) -> Result<(), OpenError> {
    let records = fs::symlink_metadata(folder.join(RECORDS))?;
    if records.is_symlink() || records.dev() != fs::metadata(folder)?.dev() {
        let why = format!(
            "the migration to format 2 replaces {RECORDS}/, which is a link or a mount point here. Move its files into a \
             plain folder of that name, and start again. Nothing was changed"
        );
        return Err(std::io::Error::other(why).into());
    }
    tracing::info!("migrating the store to format 2");
    let old = Sled::start(folder, RECORDS, header, lock)?;
    let new = Sled::start(folder, MIGRATED, header, lock)?;
    let mut upgrade = Upgrade::default();
    let mut waiting = Vec::new();
    format_1::read(&old, false, &mut |entry| new.import(&mut waiting, Some(upgrade.row(entry)?)))?;
    new.import(&mut waiting, None)?;
    old.close(RECORDS)?;
    Ok(new.close(MIGRATED)?)
}

/// Puts migrated records in place if the header says that they count, and otherwise drops them.
fn settle_migration(folder: &Path) -> Result<(), OpenError> {
    let migrated = folder.join(MIGRATED);
    if !migrated.exists() {
        return Ok(());
    }
    if exists(folder) && Header::parse(&fs::read(folder.join(HEADER))?)?.is_current() {
        if_present(fs::remove_dir_all(folder.join(RECORDS)))?;
        fs::rename(migrated, folder.join(RECORDS))?;
        tracing::info!("the store has format 2");
    } else {
        fs::remove_dir_all(migrated)?;
    }
    Ok(sync(folder)?)
}

fn build(folder: &Path, from: &mut Reader<'_>) -> Result<(), RestoreError> {
    let sled = Sled::start(folder, RECORDS, from.header(), &lock_folder(folder)?)?;
    let mut waiting = Vec::new();
    while let Some(row) = from.row()? {
        sled.import(&mut waiting, Some(row))?;
    }
    sled.import(&mut waiting, None)?;
    let files = folder.join("files");
    entries(&files)?.iter().try_for_each(|file| sync(&file.path()))?;
    sync(&files)?;
    sled.close(RECORDS)?;
    Ok(write_durably(&folder.join(HEADER), &from.header().to_json())?)
}

fn remove_store(folder: &Path) -> io::Result<()> {
    for header in [NEW_HEADER, HEADER] {
        if_present(fs::remove_file(folder.join(header)))?;
    }
    PARTS.iter().try_for_each(|name| if_present(fs::remove_dir_all(folder.join(name))).map(drop))
}

/// Makes the folder if need be, and settles a migration that was killed in it.
fn lock_folder(folder: &Path) -> Result<File, OpenError> {
    create_private_folder(folder)?;
    let lock = File::open(folder)?;
    lock.try_lock().map_err(|error| match error {
        fs::TryLockError::WouldBlock => OpenError::InUse,
        fs::TryLockError::Error(error) => error.into(),
    })?;
    settle_migration(folder)?;
    Ok(lock)
}

fn check_parts(folder: &Path) -> Result<(), OpenError> {
    if exists(folder) {
        let records = if_present(fs::metadata(folder.join("sled/db")))?;
        return records.filter(|file| file.len() > 0).map(drop).ok_or(OpenError::NoRecords);
    }
    if folder.join(NEW_HEADER).exists() {
        return Ok(());
    }
    if folder.join(RECORDS).exists() {
        return Err(OpenError::Damaged);
    }
    CONTENT.iter().try_for_each(|name| holds_only(&folder.join(name), |_| false))
}

/// A restore deletes these folders whole.
fn check_replaceable(folder: &Path) -> Result<(), OpenError> {
    let is_part = |entry: &DirEntry| PARTS.iter().chain(&[HEADER]).any(|name| entry.file_name() == *name);
    holds_only(&folder.join(RESTORING), |entry| is_part(entry) || is_ours(entry))?;
    CONTENT.iter().try_for_each(|name| holds_only(&folder.join(name), is_ours))
}

fn holds_only(folder: &Path, may_stay: impl Fn(&DirEntry) -> bool) -> Result<(), OpenError> {
    entries(folder)?.iter().find(|entry| !may_stay(entry)).map_or(Ok(()), |entry| Err(OpenError::Foreign(entry.path())))
}
