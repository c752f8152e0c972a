//! Tells a store from what is left of one, and our files from other people's, before anything is changed.

use std::fs::{self, DirEntry};
use std::io;
use std::path::Path;

use super::files::if_present;
use super::{HEADER, NEW_HEADER, PARTS, SledStore, UNFINISHED};
use crate::store::OpenError;

impl SledStore {
    /// Whether a gateway can start here: on a store, or where one can be made.
    pub fn check(folder: &Path) -> Result<(), OpenError> {
        if !SledStore::exists(folder) && folder.join(UNFINISHED).exists() {
            return Err(OpenError::Damaged);
        }
        check_parts(folder)
    }
}

pub(super) fn check_parts(folder: &Path) -> Result<(), OpenError> {
    if SledStore::exists(folder) {
        let records = if_present(fs::metadata(folder.join("sled/db")))?;
        return records.filter(|file| file.len() > 0).map(drop).ok_or(OpenError::NoRecords);
    }
    if folder.join(NEW_HEADER).exists() {
        return Ok(());
    }
    if folder.join("sled").exists() {
        return Err(OpenError::Damaged);
    }
    check_contents(folder, |_| false)
}

/// A restore deletes these folders whole.
pub(super) fn check_replaceable(folder: &Path) -> Result<(), OpenError> {
    let is_part = |entry: &DirEntry| PARTS.iter().chain(&[HEADER]).any(|name| entry.file_name() == *name);
    holds_only(&folder.join(UNFINISHED), |entry| is_part(entry) || is_ours(entry))?;
    check_contents(folder, is_ours)
}

fn check_contents(folder: &Path, may_stay: fn(&DirEntry) -> bool) -> Result<(), OpenError> {
    ["documents", "files"].iter().try_for_each(|name| holds_only(&folder.join(name), may_stay))
}

fn holds_only(folder: &Path, may_stay: impl Fn(&DirEntry) -> bool) -> Result<(), OpenError> {
    entries(folder)?.iter().find(|entry| !may_stay(entry)).map_or(Ok(()), |entry| Err(OpenError::Foreign(entry.path())))
}

/// Deletes those of our files in `folder` that no record refers to.
pub(super) fn drop_strays(folder: &Path, is_known: impl Fn(&DirEntry) -> bool) -> io::Result<()> {
    let is_stray = |entry: &&DirEntry| is_ours(entry) && !is_known(entry);
    entries(folder)?.iter().filter(is_stray).try_for_each(|entry| fs::remove_file(entry.path()))
}

fn entries(folder: &Path) -> io::Result<Vec<DirEntry>> {
    if_present(fs::read_dir(folder))?.into_iter().flatten().collect()
}

/// Named by an id or a hash, or left by a killed [`super::write_durably`].
fn is_ours(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let name = name.as_encoded_bytes();
    let id = name.strip_suffix(b".report").unwrap_or(name);
    let is_id = matches!(id.len(), 32 | 64) && id.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let is_partial =
        name.strip_prefix(b".tmp").is_some_and(|rest| rest.len() == 6 && rest.iter().all(u8::is_ascii_alphanumeric));
    (is_id || is_partial) && entry.file_type().is_ok_and(|kind| kind.is_file())
}
