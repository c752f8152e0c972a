//! `saveAs`: a reply goes to a file as it arrives, masked as any other.

use std::cell::{Cell, OnceCell};

use async_trait::async_trait;
use awc::http::header::CONTENT_TYPE;
use bytes::BytesMut;
use tokio::sync::Mutex;

use super::masker::Masker;
use super::prepare::Call;
use super::reading::{may_stream, opens_as_json};
use super::run_files::RunFiles;
use crate::files::{FileInfo, FileWriter};
use crate::smartzone::{CallError, Download, Reply, Sink};

pub(super) struct Saving<'a> {
    files: &'a RunFiles<'a>,
    masker: Masker<'a>,
    /// Decided by the reply's first bytes.
    is_verbatim: OnceCell<bool>,
    /// Set once a piece has been written, to whether the reply is one JSON value.
    began_as_json: OnceCell<bool>,
    nesting: Cell<Nesting>,
    file: Mutex<FileWriter>,
}

/// How far into its brackets a JSON text has come. No worker parses what is saved, so this tells if it is whole.
#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: i64,
    in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    fn after(mut self, text: &[u8]) -> Nesting {
        for byte in text {
            match (self.in_string, byte) {
                _ if self.is_escaped => self.is_escaped = false,
                (true, b'\\') => self.is_escaped = true,
                (_, b'"') => self.in_string = !self.in_string,
                (false, b'{' | b'[') => self.depth += 1,
                (false, b'}' | b']') => self.depth -= 1,
                _ => {}
            }
        }
        self
    }
}

impl<'a> Saving<'a> {
    /// Made before the request is sent, so that no change is made for a file that cannot begin.
    pub(super) async fn begin(
        files: &'a RunFiles<'a>,
        call: &Call,
        masker: Masker<'a>,
    ) -> Result<Option<Self>, CallError> {
        let Some(name) = &call.save_as else { return Ok(None) };
        let file = Mutex::new(files.begin(name).await?);
        Ok(Some(Saving {
            files,
            masker,
            is_verbatim: OnceCell::new(),
            began_as_json: OnceCell::new(),
            nesting: Cell::default(),
            file,
        }))
    }

    pub(super) fn download(&self) -> Download<'_> {
        Download { sink: self, file_time: Some(self.files.time_left()) }
    }

    /// The reply's `body` is then only its end.
    pub(super) fn has_begun(&self) -> bool {
        self.began_as_json.get().is_some()
    }

    pub(super) fn is_cut_off(&self, reply: &Reply) -> bool {
        self.began_as_json.get() == Some(&true) && self.nesting.get().after(&reply.body).depth != 0
    }

    /// Takes the rest of the reply's body.
    pub(super) async fn finish(self, reply: &mut Reply) -> Result<FileInfo, CallError> {
        let rest = if self.is_verbatim(reply, &reply.body) { reply.body.clone() } else { self.masker.rest(reply)? };
        reply.body.clear();
        let mut file = self.file.into_inner();
        file.write(&rest).await?;
        self.files.keep(file, None).await
    }

    /// Masking would spoil a binary file.
    fn is_verbatim(&self, head: &Reply, text: &[u8]) -> bool {
        *self.is_verbatim.get_or_init(|| {
            let is_json = head.header(CONTENT_TYPE).is_some_and(|kind| kind.to_lowercase().contains("json"))
                || matches!(text.trim_ascii_start(), [b'{' | b'[', ..]);
            !is_json && (self.masker.shows_secrets(head) || self.masker.class.download)
        })
    }
}

#[async_trait(?Send)]
impl Sink for Saving<'_> {
    async fn take(&self, head: &Reply, text: &mut BytesMut, usable: usize) -> Result<(), CallError> {
        if self.began_as_json.get().is_none() && !may_stream(head, self.masker.class, text) {
            return Ok(());
        }
        let is_json = *self.began_as_json.get_or_init(|| !self.masker.class.download && opens_as_json(text));
        let piece = match self.is_verbatim(head, text) {
            true => text.split_to(usable).freeze(),
            false => self.masker.front(head, text, usable)?,
        };
        if is_json {
            self.nesting.update(|nesting| nesting.after(&piece));
        }
        self.file.lock().await.write(&piece).await
    }
}
