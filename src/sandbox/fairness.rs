//! Who gives way when memory is short. Anyone may use what is free, but whoever holds the most loses it first.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use super::memory::Meter;
use crate::model::UserId;

/// What a newcomer must be able to grow to while still holding less than the user whom it displaces.
const SMALL_RUN_BYTES: u64 = 16 << 20;

/// What a long run counts for at least, so that those admitted together have room to grow.
const LONG_RUN_BYTES: u64 = 8 << 20;

/// Bytes by user.
pub(super) struct Holdings(HashMap<UserId, u64>);

impl FromIterator<(UserId, u64)> for Holdings {
    fn from_iter<I: IntoIterator<Item = (UserId, u64)>>(runs: I) -> Holdings {
        let mut totals = HashMap::new();
        for (owner, bytes) in runs {
            *totals.entry(owner).or_default() += bytes;
        }
        Holdings(totals)
    }
}

impl Holdings {
    pub(super) fn total(&self) -> u64 {
        self.0.values().sum()
    }

    fn of(&self, user: UserId) -> u64 {
        self.0.get(&user).copied().unwrap_or(0)
    }

    /// Whether `user` may start a run although there is no room, because someone else would give way for it.
    pub(super) fn may_displace(&self, user: UserId) -> bool {
        let with_new_run = self.of(user) + SMALL_RUN_BYTES;
        self.0.values().any(|bytes| *bytes > with_new_run)
    }

    /// The run that is highest by this gives way: the largest of the user who holds the most.
    pub(super) fn rank(&self, owner: UserId, bytes: u64) -> (u64, u64) {
        (self.of(owner), bytes)
    }
}

/// The part of the pool's memory that long runs may hold between them, so that short ones always find room.
pub(super) struct LongRunShare {
    bytes: u64,
    /// Oldest first.
    permits: Vec<Weak<LongRunPermit>>,
}

/// Counts one long run in that share, until it is dropped.
pub struct LongRunPermit {
    owner: UserId,
    /// Unset until its program has started.
    meter: OnceLock<Arc<Meter>>,
    must_give_way: AtomicBool,
}

impl LongRunShare {
    pub(super) fn new(bytes: u64) -> LongRunShare {
        LongRunShare { bytes, permits: Vec::new() }
    }

    fn live(&mut self) -> (Vec<Arc<LongRunPermit>>, Holdings) {
        self.permits.retain(|permit| permit.strong_count() > 0);
        let permits: Vec<_> = self.permits.iter().filter_map(Weak::upgrade).collect();
        let holdings = permits.iter().map(|permit| (permit.owner, permit.bytes())).collect();
        (permits, holdings)
    }

    /// A permit, if the share has room or another user must give way.
    pub(super) fn admit(&mut self, owner: UserId) -> Option<Arc<LongRunPermit>> {
        let (_, holdings) = self.live();
        (holdings.total() + LONG_RUN_BYTES <= self.bytes || holdings.may_displace(owner)).then(|| {
            let permit =
                Arc::new(LongRunPermit { owner, meter: OnceLock::new(), must_give_way: AtomicBool::new(false) });
            self.permits.push(Arc::downgrade(&permit));
            permit
        })
    }

    /// While the share is overdrawn, marks the largest run of the user who holds most of it, and no other.
    pub(super) fn enforce(&mut self) {
        let (permits, holdings) = self.live();
        let heaviest = permits.iter().max_by_key(|permit| holdings.rank(permit.owner, permit.bytes()));
        let heaviest = heaviest.filter(|_| holdings.total() > self.bytes);
        for permit in &permits {
            permit.must_give_way.store(heaviest.is_some_and(|heaviest| Arc::ptr_eq(heaviest, permit)), Relaxed);
        }
    }
}

impl LongRunPermit {
    /// From now on the run counts for what it holds.
    pub(crate) fn attach(&self, meter: Arc<Meter>) {
        let _ = self.meter.set(meter);
    }

    /// As the pool last decided.
    pub(crate) fn must_give_way(&self) -> bool {
        self.must_give_way.load(Relaxed)
    }

    fn bytes(&self) -> u64 {
        self.meter.get().map_or(0, |meter| meter.bytes()).max(LONG_RUN_BYTES)
    }
}
