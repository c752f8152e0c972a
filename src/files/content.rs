//! A file's content as sealed chunks. Each opens only for its owner, file and position, and says whether it is the
//! last, so a file that is cut short or reordered does not pass for whole.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use ring::digest::{Context, SHA256};

use crate::config::reached;
use crate::crypto::Digest;
use crate::model::{CHUNK_BYTES, FileId, FileRecord, UserId};
use crate::services::Services;
use crate::smartzone::{CallError, ErrorKind};
use crate::store::{StoreError, StoreResult};

const CHUNK: &str = "file chunk";

fn chunk_binding(owner: UserId, file: FileId, position: u32, is_last: bool) -> Vec<u8> {
    [&owner.0[..], &file.0, &position.to_be_bytes(), &[u8::from(is_last)]].concat()
}

pub(super) fn read(services: Arc<Services>, file: &FileRecord) -> impl Stream<Item = StoreResult<Bytes>> + use<> {
    let owner = file.owner;
    let id = file.id;
    let last = (file.size / CHUNK_BYTES as u64) as u32;
    stream::iter(0..=last).then(move |position| {
        let services = services.clone();
        async move {
            let sealed = services.store.chunk(owner, id, position).await?;
            let sealed = sealed.ok_or(StoreError::Gone("a file that is being read"))?;
            Ok(services.vault.open(CHUNK, chunk_binding(owner, id, position, position == last), &sealed)?.into())
        }
    })
}

/// Dropping it before [`finish`](Self::finish) deletes the file.
pub(crate) struct FileWriter {
    pub(crate) services: Arc<Services>,
    pub(crate) file: FileRecord,
    position: u32,
    waiting: Vec<u8>,
    hash: Context,
    is_kept: bool,
}

fn no_room(services: &Services) -> CallError {
    let most = services.limits().files_per_user;
    CallError::new(ErrorKind::TooLarge, format!("your files would pass {most}. {}", reached!(files_per_user)))
}

fn not_stored(error: StoreError) -> CallError {
    tracing::error!(%error, "a file was not saved");
    CallError::new(ErrorKind::NetworkError, "the gateway could not store the file. Try again, or tell the operator.")
}

impl FileWriter {
    pub(crate) async fn begin(services: Arc<Services>, file: FileRecord) -> Result<FileWriter, CallError> {
        let waiting = Vec::new();
        let hash = Context::new(&SHA256);
        let writer = FileWriter { services, file, position: 0, waiting, hash, is_kept: false };
        let FileWriter { services, file, .. } = &writer;
        match services.store.begin_file(file, services.limits().files_per_user.as_u64()).await.map_err(not_stored)? {
            true => Ok(writer),
            false => Err(no_room(services)),
        }
    }

    pub(crate) async fn write(&mut self, mut content: &[u8]) -> Result<(), CallError> {
        let most = self.services.limits().file_size;
        self.file.size += content.len() as u64;
        if self.file.size > most.as_u64() {
            let message = format!("the file is larger than {most}. {}", reached!(file_size));
            return Err(CallError::new(ErrorKind::TooLarge, message));
        }
        self.hash.update(content);
        while let Some((filling, rest)) = content.split_at_checked(CHUNK_BYTES - self.waiting.len()) {
            self.waiting.extend_from_slice(filling);
            self.store_chunk().await?;
            content = rest;
        }
        self.waiting.extend_from_slice(content);
        Ok(())
    }

    pub(crate) fn buffer_bytes(&self) -> usize {
        self.waiting.capacity()
    }

    async fn store_chunk(&mut self) -> Result<(), CallError> {
        let Services { store, vault, .. } = &*self.services;
        let FileRecord { owner, id, .. } = &self.file;
        let bytes = self.waiting.len();
        let room = self.services.limits().files_per_user.as_u64();
        let sealed = vault.seal(CHUNK, chunk_binding(*owner, *id, self.position, bytes < CHUNK_BYTES), &self.waiting);
        if !store.append_chunk(*owner, *id, self.position, sealed, bytes as u64, room).await.map_err(not_stored)? {
            return Err(no_room(&self.services));
        }
        self.position += 1;
        self.waiting.clear();
        Ok(())
    }

    /// What has been written, for a file that is to be written anew. Nothing more can be added.
    pub(crate) async fn read_back(
        &mut self,
    ) -> Result<impl Stream<Item = Result<Bytes, CallError>> + use<>, CallError> {
        self.store_chunk().await?;
        Ok(read(self.services.clone(), &self.file).map(|chunk| chunk.map_err(not_stored)))
    }

    pub(crate) async fn finish(mut self, lifetime: Duration) -> Result<FileRecord, CallError> {
        self.store_chunk().await?;
        let sha256 = Digest(self.hash.clone().finish().as_ref().try_into().expect("SHA-256 has 32 bytes"));
        let Services { store, clock, .. } = &*self.services;
        let file =
            store.finish_file(self.file.owner, self.file.id, sha256, self.file.caveats, clock.after(lifetime)).await;
        let file = file.and_then(|file| file.ok_or(StoreError::Gone("a file that is being written")));
        self.is_kept = file.is_ok();
        file.map_err(not_stored)
    }
}

impl Drop for FileWriter {
    /// If this fails, the file soon expires.
    fn drop(&mut self) {
        if let (false, Ok(runtime)) = (self.is_kept, tokio::runtime::Handle::try_current()) {
            let services = self.services.clone();
            let owner = self.file.owner;
            let id = self.file.id;
            runtime.spawn(async move { services.store.delete_file(owner, id).await });
        }
    }
}
