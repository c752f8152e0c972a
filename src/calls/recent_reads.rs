//! What a run has just read, unmasked, so that a change need not read its object again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::objects::Objects;
use crate::reversal::ApiCall;
use crate::sandbox::Charge;
use crate::smartzone::Reply;

const FRESH_FOR: Duration = Duration::from_secs(2);
const MOST_READS: usize = 512;

/// A longer reply is a list, not an object.
const MOST_REPLY_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct RecentReads {
    /// Oldest first.
    reads: VecDeque<Read>,
    last_id: u64,
}

struct Read {
    id: u64,
    call: ApiCall,
    sent_at: Instant,
    reply: Option<(Arc<Reply>, Charge)>,
}

/// A read that is on its way.
pub(super) struct Pending(u64);

impl RecentReads {
    pub(super) fn begin(&mut self, call: ApiCall) -> Pending {
        while self.reads.len() >= MOST_READS || self.reads.front().is_some_and(|read| !read.is_fresh()) {
            self.reads.pop_front();
        }
        self.last_id += 1;
        self.reads.push_back(Read { id: self.last_id, call, sent_at: Instant::now(), reply: None });
        Pending(self.last_id)
    }

    /// Keeps nothing if the object has been changed since the read began.
    pub(super) fn end(&mut self, Pending(id): Pending, reply: &Reply, charge: impl FnOnce(usize) -> Charge) {
        if let Ok(index) = self.reads.binary_search_by_key(&id, |read| read.id)
            && reply.is_success()
            && reply.body.len() <= MOST_REPLY_BYTES
        {
            // A copy, since the body may be a small part of a large buffer.
            let copy = Reply { status: reply.status, headers: Default::default(), body: reply.body.to_vec().into() };
            self.reads[index].reply = Some((Arc::new(copy), charge(reply.body.len())));
        }
    }

    pub(super) fn find(&self, call: &ApiCall) -> Option<Arc<Reply>> {
        let mut same = self.reads.iter().rev().filter(|read| read.call == *call && read.is_fresh());
        same.find_map(|read| Some(read.reply.as_ref()?.0.clone()))
    }

    /// `None` stands for a change whose objects are not known.
    pub(super) fn forget(&mut self, changed: Option<&Objects>) {
        self.reads.retain(|read| changed.is_some_and(|changed| !changed.include(&read.call)));
    }
}

impl Read {
    fn is_fresh(&self) -> bool {
        self.sent_at.elapsed() < FRESH_FOR
    }
}
