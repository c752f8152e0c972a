//! The part of the pool's memory that long runs may hold between them, so that short ones always find room.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::Meter;

/// What a run counts for at least, so that those admitted together have room to grow.
const LEAST_BYTES: u64 = 8 << 20;

pub(super) struct Share {
    bytes: u64,
    seats: Mutex<HashMap<u64, Option<Arc<Meter>>>>,
    next_seat: AtomicU64,
}

/// One long run's place in the share, until it is dropped.
pub struct Seat {
    id: u64,
    share: Arc<Share>,
}

fn weight(meter: &Option<Arc<Meter>>) -> u64 {
    meter.as_ref().map_or(0, |meter| meter.bytes()).max(LEAST_BYTES)
}

impl Share {
    pub(super) fn new(bytes: u64) -> Arc<Share> {
        Arc::new(Share { bytes, seats: Mutex::default(), next_seat: AtomicU64::new(0) })
    }

    pub(super) fn seat(self: &Arc<Self>) -> Option<Seat> {
        let mut seats = self.seats.lock();
        (seats.values().map(weight).sum::<u64>() + LEAST_BYTES <= self.bytes).then(|| {
            let id = self.next_seat.fetch_add(1, Relaxed);
            seats.insert(id, None);
            Seat { id, share: self.clone() }
        })
    }
}

impl Seat {
    pub fn occupy(&self, meter: Arc<Meter>) {
        self.share.seats.lock().insert(self.id, Some(meter));
    }

    /// Whether the share is overdrawn and this run is the largest in it.
    pub fn must_give_way(&self) -> bool {
        let seats = self.share.seats.lock();
        seats.values().map(weight).sum::<u64>() > self.share.bytes
            && seats.iter().map(|(id, meter)| (weight(meter), *id)).max().is_some_and(|(_, id)| id == self.id)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.share.seats.lock().remove(&self.id);
    }
}
