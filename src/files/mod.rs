//! Files: what is too big or too binary for a reply. `content` seals and opens them.

mod content;

use std::sync::Arc;

use bytes::Bytes;
use futures_util::Stream;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) use self::content::FileWriter;
use crate::crypto::Digest;
use crate::model::{Caller, FileCaveats, FileId, FileRecord, RunId};
use crate::services::Services;
use crate::store::StoreResult;

pub(crate) const NAME: &str = "file name";

/// A whole file, as its owner sees it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileInfo {
    pub name: String,
    pub size: u64,
    pub sha256: Digest,
    pub url: String,
    pub id: FileId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<u64>,
    pub expires_at: Timestamp,
    #[serde(flatten)]
    pub caveats: FileCaveats,
}

/// Why a run or a file is not given.
#[derive(Debug, thiserror::Error)]
pub enum Withheld {
    /// Also for what belongs to someone else.
    #[error("you have no such {0}: it may have expired")]
    Unknown(&'static str),
    #[error(
        "this {0} was made with more access than this token has: use a token with at least that access, or the web"
    )]
    MoreAccess(&'static str),
    #[error(transparent)]
    Store(#[from] crate::store::StoreError),
}

impl FileInfo {
    /// `None` for one that is unfinished or has expired.
    pub fn of(services: &Services, file: &FileRecord) -> StoreResult<Option<FileInfo>> {
        let Some(sha256) = file.sha256.filter(|_| services.clock.now() < file.expires_at) else { return Ok(None) };
        Ok(Some(FileInfo {
            name: services.vault.open_secret(NAME, file.owner, &file.name)?.expose().into(),
            size: file.size,
            sha256,
            url: format!("{}/api/v1/files/{}", services.public_url, file.id),
            id: file.id,
            rows: None,
            expires_at: file.expires_at,
            caveats: file.caveats,
        }))
    }
}

#[derive(Clone)]
pub struct Files {
    services: Arc<Services>,
}

impl Files {
    pub fn new(services: Arc<Services>) -> Files {
        Files { services }
    }

    /// Newest first, without those that `caller` may not have.
    pub async fn list(&self, caller: &Caller, offset: usize, limit: usize) -> StoreResult<Vec<FileInfo>> {
        self.select(caller, None, offset, limit).await
    }

    /// Those that one of the caller's runs saved, and that are still kept.
    pub async fn saved_by(&self, caller: &Caller, run: RunId) -> StoreResult<Vec<FileInfo>> {
        self.select(caller, Some(run), 0, self.services.limits().files_per_run).await
    }

    async fn select(
        &self,
        caller: &Caller,
        run: Option<RunId>,
        offset: usize,
        limit: usize,
    ) -> StoreResult<Vec<FileInfo>> {
        let services = &self.services;
        let mut found = Vec::new();
        let mut read = 0;
        while found.len() < offset.saturating_add(limit) {
            let page = services.store.files_of(caller.user, read, 1_000).await?;
            if page.is_empty() {
                break;
            }
            read += page.len();
            for file in page.iter().filter(|file| caller.may_have(file.access) && run.is_none_or(|run| file.run == run))
            {
                found.extend(FileInfo::of(services, file)?);
            }
        }
        Ok(found.into_iter().skip(offset).take(limit).collect())
    }

    pub async fn find(&self, caller: &Caller, id: FileId) -> Result<(FileRecord, FileInfo), Withheld> {
        let file = self.services.store.file(caller.user, id).await?.filter(|file| file.export.is_none());
        let file = file.ok_or(Withheld::Unknown("file"))?;
        let info = FileInfo::of(&self.services, &file)?.ok_or(Withheld::Unknown("file"))?;
        if caller.may_have(file.access) { Ok((file, info)) } else { Err(Withheld::MoreAccess("file")) }
    }

    pub async fn delete(&self, caller: &Caller, id: FileId) -> Result<(), Withheld> {
        self.find(caller, id).await?;
        Ok(self.services.store.delete_file(caller.user, id).await?)
    }

    /// A chunk at a time. The caller has checked who is asking.
    pub fn content(&self, file: &FileRecord) -> impl Stream<Item = StoreResult<Bytes>> + use<> {
        content::read(self.services.clone(), file)
    }
}
