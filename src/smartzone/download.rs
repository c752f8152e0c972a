//! Reads a reply's body, and passes a long one on as it arrives instead of holding it whole.

use std::time::Duration;

use async_trait::async_trait;
use awc::http::header::CONTENT_LENGTH;
use bytes::{Bytes, BytesMut};
use futures_util::StreamExt;
use memchr::memmem::Finder;

use super::{Bounds, CallError, ErrorKind, Reply};
use crate::config::{ADVICE, limits};

/// Small enough to stay in the processor's cache from decryption to the worker's socket.
const PIECE_BYTES: usize = 128 << 10;

/// Is offered the body of a successful reply as it grows. What it leaves is the reply's `body` in the end.
#[async_trait(?Send)]
pub trait Sink {
    /// Removes what it can use from the first `usable` bytes of `text`. An error stops the download.
    async fn take(&self, head: &Reply, text: &mut BytesMut, usable: usize) -> Result<(), CallError>;
}

#[derive(Clone, Copy)]
pub struct Download<'a> {
    pub sink: &'a dyn Sink,
    /// A file has this long in place of the limit on one request, and only what waits counts as its size.
    pub file_time: Option<Duration>,
}

pub(crate) async fn read(
    response: &mut awc::ClientResponse,
    bounds: Bounds<'_>,
    download: Option<Download<'_>>,
) -> Result<Reply, CallError> {
    let head = Reply { status: response.status().as_u16(), headers: response.headers().clone(), body: Bytes::new() };
    let download = download.filter(|_| head.is_success());
    let is_file = download.is_some_and(|download| download.file_time.is_some());
    let check_size = |whole: usize, waiting: usize| {
        let (what, size) = if is_file { ("one value of the reply", waiting) } else { ("the reply", whole) };
        if size <= limits::bytes(bounds.size) {
            return Ok(());
        }
        let message = format!("{what} is larger than {}. {}", bounds.size, ADVICE.controller_reply_size);
        Err(CallError::new(ErrorKind::TooLarge, message))
    };
    let cut_off = || CallError::new(ErrorKind::NetworkError, "the reply was cut off before its end.");

    let declared = head.declared_length();
    check_size(declared, 0)?;
    let mut text = BytesMut::with_capacity(download.map_or(declared, |_| declared.min(2 * PIECE_BYTES)));
    let mut received = 0;
    let mut offer_at = PIECE_BYTES;
    while let Some(chunk) = response.next().await {
        let chunk = chunk.map_err(|_| cut_off())?;
        received += chunk.len();
        check_size(received, text.len() + chunk.len())?;
        text.extend_from_slice(&chunk);
        if let Some(download) = download.filter(|_| text.len() >= offer_at) {
            let usable = text.len();
            download.sink.take(&head, &mut text, usable).await?;
            // Text that the sink cannot use is offered again when it has doubled, which keeps the work linear.
            offer_at = PIECE_BYTES.max(2 * text.len());
            if text.len() == usable && !is_file {
                text.reserve(declared.saturating_sub(received));
            }
        }
        (bounds.buffering)(text.len());
    }
    // awc reports a connection that closes early as a body that has ended.
    if received < declared { Err(cut_off()) } else { Ok(Reply { body: text.freeze(), ..head }) }
}

impl Reply {
    /// Zero if the controller did not say.
    pub(crate) fn declared_length(&self) -> usize {
        let declared = self.header(CONTENT_LENGTH).and_then(|length| length.parse().ok());
        declared.filter(|_| !matches!(self.status, 204 | 304)).unwrap_or(0)
    }
}

/// `text` with every ticket masked. `None` if it has none.
pub(crate) fn without_ticket(ticket: &Finder, text: &[u8]) -> Option<BytesMut> {
    let mut clean = BytesMut::new();
    let mut from = 0;
    for at in ticket.find_iter(text) {
        clean.extend_from_slice(&text[from..at]);
        clean.extend_from_slice(b"[masked]");
        from = at + ticket.needle().len();
    }
    (from > 0).then(|| {
        clean.extend_from_slice(&text[from..]);
        clean
    })
}

/// Keeps the ticket from a sink, also while only its start has arrived.
pub(crate) struct Scrubber<'a> {
    pub(crate) ticket: &'a Finder<'static>,
    pub(crate) sink: &'a dyn Sink,
}

#[async_trait(?Send)]
impl Sink for Scrubber<'_> {
    async fn take(&self, head: &Reply, text: &mut BytesMut, _: usize) -> Result<(), CallError> {
        if let Some(clean) = without_ticket(self.ticket, text) {
            *text = clean;
        }
        let usable = text.len().saturating_sub(self.ticket.needle().len());
        self.sink.take(head, text, usable).await
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use futures_util::FutureExt;

    use super::*;

    #[async_trait(?Send)]
    impl Sink for RefCell<Vec<u8>> {
        async fn take(&self, _: &Reply, text: &mut BytesMut, usable: usize) -> Result<(), CallError> {
            self.borrow_mut().extend_from_slice(&text.split_to(usable));
            Ok(())
        }
    }

    #[test]
    fn no_cut_lets_a_ticket_through() {
        let ticket = Finder::new("ST-1-abc");
        let whole = b"GET /?t=ST-1-abc ST-1-ab ST-1-abcST-1-abc";
        let head = Reply { status: 200, headers: Default::default(), body: Default::default() };
        for size in 1..=whole.len() {
            let taken = RefCell::new(Vec::new());
            let mut text = BytesMut::new();
            for piece in whole.chunks(size) {
                text.extend_from_slice(piece);
                Scrubber { ticket: &ticket, sink: &taken }.take(&head, &mut text, 0).now_or_never().unwrap().unwrap();
            }
            let seen = [taken.take(), text.to_vec()].concat();
            assert_eq!(seen, b"GET /?t=[masked] ST-1-ab [masked][masked]", "pieces of {size}");
        }
    }
}
