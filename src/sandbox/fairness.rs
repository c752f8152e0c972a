//! Who gives way when memory is short. Anyone may use what is free, but whoever holds the most loses it first.

use std::collections::HashMap;

use crate::model::UserId;

/// What a newcomer must be able to grow to while still holding less than the user whom it displaces.
const SMALL_RUN_BYTES: u64 = 16 << 20;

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

    pub(super) fn of(&self, user: UserId) -> u64 {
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
