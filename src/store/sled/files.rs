//! Content that is kept in files beside sled.

use std::fs::{self, DirEntry, File};
use std::io::{self, Read, Seek, SeekFrom, Write as _};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::tree::head_key;
use super::{CONTENT, Sled};
use crate::store::StoreResult;
use crate::store::kind::{Placement, Table};
use crate::store::records::{KINDS, parts_of};
use crate::store::transaction::{Mode, Write};

/// The file that is a record's own, from the data folder.
pub(super) fn file_of(table: &dyn Table, key: &[u8]) -> Option<PathBuf> {
    let Placement::File { folder, extension } = table.shape().placement else { return None };
    Some(Path::new(folder).join(hex::encode(key) + extension))
}

/// The record whose file holds this record's content: itself, or its parent.
fn holder<'a>(table: &'a dyn Table, key: &'a [u8]) -> (&'a dyn Table, &'a [u8]) {
    let shape = table.shape();
    let parent = shape.part_of.filter(|_| matches!(shape.placement, Placement::Slice { .. }));
    parent.map_or((table, key), |parent| (parent.table, &key[..parent.key_length]))
}

fn offset(key: &[u8], stride: u64) -> u64 {
    key.last_chunk().map_or(0, |position| u64::from(u32::from_be_bytes(*position)) * stride)
}

impl Sled {
    fn path(&self, table: &dyn Table, key: &[u8]) -> Option<PathBuf> {
        let (table, key) = holder(table, key);
        file_of(table, key).map(|file| self.0.folder.join(file))
    }

    pub(super) fn read_file(&self, table: &dyn Table, key: &[u8]) -> StoreResult<Option<Vec<u8>>> {
        let shape = table.shape();
        // A file of slices is not the content of the record that owns it.
        let is_sliced = parts_of(shape.name).any(|part| matches!(part.shape().placement, Placement::Slice { .. }));
        let Some(path) = self.path(table, key).filter(|_| !is_sliced) else { return Ok(None) };
        let Some(mut file) = if_present(File::open(path))? else { return Ok(None) };
        let mut content = Vec::new();
        if let Placement::Slice { stride } = shape.placement {
            content.reserve(stride as usize);
            file.seek(SeekFrom::Start(offset(key, stride)))?;
            file.take(stride).read_to_end(&mut content)?;
        } else {
            file.read_to_end(&mut content)?;
        }
        Ok(Some(content))
    }

    pub(super) fn write_files(&self, writes: &[Write], durable: bool) -> StoreResult<()> {
        for write in writes {
            let Write::Put(row, mode) = write else { continue };
            let Some(path) = self.path(row.table, &row.key) else { continue };
            let is_spared = row.content.is_some() && self.0.writer.lock().spare(&path);
            match (&row.content, row.table.shape().placement) {
                (Some(content), Placement::Slice { stride }) => {
                    let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(path)?;
                    file.write_all_at(content, offset(&row.key, stride))?;
                }
                (Some(_), _) if *mode == Mode::KeepContent && !is_spared && path.exists() => {}
                (Some(content), _) => write_durably(&path, content)?,
                (None, _) if durable && path.exists() => {
                    path.ancestors().take(2).try_for_each(|path| if_present(sync(path)).map(drop))?;
                }
                (None, _) => {}
            }
        }
        Ok(())
    }

    /// For files whose records were removed while they were being written.
    pub(super) fn discard_unclaimed(&self, writes: &[Write]) -> StoreResult<()> {
        for write in writes {
            let Write::Put(row, _) = write else { continue };
            let (table, key) = holder(row.table, &row.key);
            if let Some(file) = file_of(table, key).filter(|_| row.content.is_some())
                && !self.db().contains_key(head_key(table.shape().name, key))?
            {
                self.discard(file)?;
            }
        }
        Ok(())
    }

    /// A crash can leave content whose record never reached the disk. Only for the start, when nothing is writing.
    pub(super) fn drop_stray_files(&self) -> StoreResult<()> {
        for folder in CONTENT {
            for entry in entries(&self.0.folder.join(folder))?.iter().filter(|entry| is_ours(entry)) {
                let head = record_of(entry).map(|(kind, key)| head_key(kind, &key));
                if !head.map_or(Ok(false), |head| self.db().contains_key(head))? {
                    fs::remove_file(entry.path())?;
                }
            }
        }
        Ok(())
    }
}

/// The kind and key of the record whose file this would be.
fn record_of(entry: &DirEntry) -> Option<(&'static str, Vec<u8>)> {
    let path = entry.path();
    let key = hex::decode(path.file_stem()?.as_encoded_bytes()).ok()?;
    // Others name files in hex too. Without an extension, ours are ids and hashes.
    let is_plausible = path.extension().is_some() || matches!(key.len(), 16 | 32);
    let table = KINDS.iter().find(|table| file_of(**table, &key).is_some_and(|file| path.ends_with(file)))?;
    is_plausible.then_some((table.shape().name, key))
}

/// Named as a record's file is, or left by a killed [`write_durably`].
pub(super) fn is_ours(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let rest = name.as_encoded_bytes().strip_prefix(b".tmp");
    let is_partial = rest.is_some_and(|rest| rest.len() == 6 && rest.iter().all(u8::is_ascii_alphanumeric));
    (is_partial || record_of(entry).is_some()) && entry.file_type().is_ok_and(|kind| kind.is_file())
}

pub(super) fn entries(folder: &Path) -> io::Result<Vec<DirEntry>> {
    if_present(fs::read_dir(folder))?.into_iter().flatten().collect()
}

pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// A file or a folder.
pub(super) fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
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
    sync(folder)
}
