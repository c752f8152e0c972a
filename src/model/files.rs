//! Saved files and the files of exports, as streams of sealed chunks.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Access, ExportId, FileId, RunId, UserId};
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
