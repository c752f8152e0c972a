//! The part of the pool's memory that long runs may hold between them, so that short ones always find room.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::Meter;
use super::fairness::Holdings;
use crate::model::UserId;

/// What a run counts for at least, so that those admitted together have room to grow.
const LEAST_BYTES: u64 = 8 << 20;

pub(super) struct Share {
    bytes: u64,
    seats: Mutex<HashMap<u64, Occupant>>,
    next_seat: AtomicU64,
}

struct Occupant {
    owner: UserId,
    /// `None` until its program has started.
    meter: Option<Arc<Meter>>,
}

/// One long run's place in the share, until it is dropped.
pub struct Seat {
    id: u64,
    share: Arc<Share>,
}

impl Occupant {
    fn bytes(&self) -> u64 {
        self.meter.as_ref().map_or(0, |meter| meter.bytes()).max(LEAST_BYTES)
    }
}

fn holdings(seats: &HashMap<u64, Occupant>) -> Holdings {
    seats.values().map(|occupant| (occupant.owner, occupant.bytes())).collect()
}

impl Share {
    pub(super) fn new(bytes: u64) -> Arc<Share> {
        Arc::new(Share { bytes, seats: Mutex::default(), next_seat: AtomicU64::new(0) })
    }

    pub(super) fn seat(self: &Arc<Self>, owner: UserId) -> Option<Seat> {
        let mut seats = self.seats.lock();
        let holdings = holdings(&seats);
        (holdings.total() + LEAST_BYTES <= self.bytes || holdings.may_displace(owner)).then(|| {
            let id = self.next_seat.fetch_add(1, Relaxed);
            seats.insert(id, Occupant { owner, meter: None });
            Seat { id, share: self.clone() }
        })
    }
}

impl Seat {
    pub fn occupy(&self, meter: Arc<Meter>) {
        self.share.seats.lock().entry(self.id).and_modify(|occupant| occupant.meter = Some(meter));
    }

    /// Whether the share is overdrawn, and this is the largest run of the user who holds most of it.
    pub fn must_give_way(&self) -> bool {
        let seats = self.share.seats.lock();
        let holdings = holdings(&seats);
        let ranks = seats.iter().map(|(id, occupant)| (holdings.rank(occupant.owner, occupant.bytes()), *id));
        holdings.total() > self.share.bytes && ranks.max().is_some_and(|(_, id)| id == self.id)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.share.seats.lock().remove(&self.id);
    }
}
