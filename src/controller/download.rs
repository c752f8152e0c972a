//! Replies that are passed on as they arrive, instead of being held whole.

use std::cell::RefCell;
use std::time::Duration;

use async_trait::async_trait;
use memchr::memmem::Finder;

use super::{CallError, Reply};

/// Takes the body of a successful reply. An error stops the download.
#[async_trait(?Send)]
pub trait Sink {
    /// `head` has the status and the headers, and the body's first bytes.
    async fn take(&self, head: &Reply, piece: &[u8]) -> Result<(), CallError>;
}

#[derive(Clone, Copy)]
pub struct Download<'a> {
    pub sink: &'a dyn Sink,
    /// In place of the limit on one request.
    pub time: Duration,
}

/// `text` with every ticket masked, and where the last one ended in it. `None` if it has none.
pub(super) fn without_ticket(ticket: &Finder, text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let (mut clean, mut from) = (Vec::new(), 0);
    for at in ticket.find_iter(text) {
        clean.extend_from_slice(&text[from..at]);
        clean.extend_from_slice(b"[masked]");
        from = at + ticket.needle().len();
    }
    (from > 0).then(|| ([&clean, &text[from..]].concat(), clean.len()))
}

/// Keeps the ticket from a sink, also where it lies across two pieces.
pub(super) struct Scrubber<'a> {
    pub(super) ticket: &'a Finder<'static>,
    pub(super) sink: &'a dyn Sink,
    /// What could be the start of a ticket.
    pub(super) held: RefCell<Vec<u8>>,
}

#[async_trait(?Send)]
impl Sink for Scrubber<'_> {
    /// An empty piece is the last.
    async fn take(&self, head: &Reply, piece: &[u8]) -> Result<(), CallError> {
        let mut text = self.held.take();
        text.extend_from_slice(piece);
        let (mut text, clean_up_to) = without_ticket(self.ticket, &text).unwrap_or((text, 0));
        if !piece.is_empty() {
            let sure = text.len().saturating_sub(self.ticket.needle().len()).max(clean_up_to);
            self.held.replace(text.split_off(sure));
        }
        self.sink.take(head, &text).await
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[async_trait(?Send)]
    impl Sink for RefCell<Vec<u8>> {
        async fn take(&self, _: &Reply, piece: &[u8]) -> Result<(), CallError> {
            self.borrow_mut().extend_from_slice(piece);
            Ok(())
        }
    }

    #[test]
    fn no_cut_lets_a_ticket_through() {
        let (ticket, text) = (Finder::new("ST-1-abc"), b"GET /?t=ST-1-abc ST-1-ab ST-1-abcST-1-abc");
        let head = Reply { status: 200, headers: Default::default(), body: Default::default() };
        for size in 1..=text.len() {
            let taken = RefCell::new(Vec::new());
            let scrubber = Scrubber { ticket: &ticket, sink: &taken, held: RefCell::default() };
            for piece in text.chunks(size).chain([&[][..]]) {
                scrubber.take(&head, piece).now_or_never().unwrap().unwrap();
            }
            assert_eq!(*taken.borrow(), b"GET /?t=[masked] ST-1-ab [masked][masked]", "pieces of {size}");
        }
    }
}
