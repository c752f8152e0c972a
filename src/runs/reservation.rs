//! The memory that the gateway needs to answer a question. It is claimed for the run before it is allocated.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::config::Limits;
use crate::config::limits::bytes;
use crate::json_weight::tree_bytes;
use crate::offload::{aside_if_large, is_large};
use crate::primitives::{Ask, FileStep};
use crate::sandbox::{Charge, Meter};

/// A run's questions are worked on together while they fit in a quarter of its memory. The others wait, so a program
/// that sends many large requests at once needs room for only one of them to be parsed.
pub(super) struct WorkQueue {
    permits: Semaphore,
    most: u32,
}

/// Held while a question is answered.
pub(super) struct Reservation<'a> {
    _permit: SemaphorePermit<'a>,
    _charge: Option<Charge>,
}

/// Work on another thread outlives a run that ends, so its memory must count for as long as the argument is held.
struct Charged {
    argument: Bytes,
    _charge: Charge,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.argument
    }
}

impl WorkQueue {
    pub(super) fn new(limits: &Limits) -> WorkQueue {
        let most = u32::try_from(bytes(limits.run_memory) / 4).unwrap_or(u32::MAX);
        WorkQueue { permits: Semaphore::new(most as usize), most }
    }

    /// If the run may not hold that much, a large call gets `None`, since it can fail alone. For any other question
    /// this never returns, and the run ends as `memory_exceeded`.
    pub(super) async fn reserve(&self, meter: &Arc<Meter>, ask: Ask, argument: &mut Bytes) -> Option<Reservation<'_>> {
        let tree = match ask {
            Ask::File(FileStep::Text) => 0,
            _ => aside_if_large(argument, |json| tree_bytes(&json)).await,
        };
        // Checks and plans copy the tree. The text is in the tree, in the request, and in the socket's buffer.
        let needed = 2 * tree + 3 * argument.len();
        let permits = u32::try_from(needed).unwrap_or(u32::MAX).min(self.most);
        let _permit = self.permits.acquire_many(permits).await.expect("the semaphore is never closed");
        if is_large(argument) && matches!(ask, Ask::Call | Ask::Update) && !meter.may_claim(needed) {
            return None;
        }
        let _charge = meter.claim(needed).await;
        if !is_large(argument) {
            return Some(Reservation { _permit, _charge: Some(_charge) });
        }
        *argument = Bytes::from_owner(Charged { argument: std::mem::take(argument), _charge });
        Some(Reservation { _permit, _charge: None })
    }
}
