//! What every run reads, kept for a moment so that a busy user does not cost three reads a run.
//!
//! Another replica's write shows within [`LIFETIME`], and this replica's at once. That something is absent is never
//! kept, so a new token works everywhere at once.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::StoreResult;
use crate::crypto::Digest;
use crate::model::{ControllerRecord, TokenRecord, UserId, UserRecord};

/// Counted from before the read was sent. Revocations are promised to reach every replica within a second.
const LIFETIME: Duration = Duration::from_millis(750);

/// More than a replica serves in one lifetime.
const CAPACITY: usize = 8192;

#[derive(Default)]
pub(super) struct Recent {
    pub(super) tokens: Cache<Digest, TokenRecord>,
    pub(super) users: Cache<UserId, UserRecord>,
    pub(super) controllers: Cache<UserId, ControllerRecord>,
}

impl Recent {
    /// To hold across a write that concerns the user or controller with this id. It acts when dropped, so also if the
    /// write fails, which does not show that nothing was written.
    pub(super) fn outdate(&self, id: [u8; 16]) -> Outdating<'_> {
        Outdating(self, id)
    }
}

pub(super) struct Outdating<'a>(&'a Recent, [u8; 16]);

impl Drop for Outdating<'_> {
    fn drop(&mut self) {
        let Outdating(recent, id) = *self;
        recent.tokens.forget(|_, token| token.user.0 == id);
        recent.users.forget(|user, _| user.0 == id);
        recent.controllers.forget(|user, controller| user.0 == id || controller.id.0 == id);
    }
}

pub(super) struct Cache<K, V>(Mutex<State<K, V>>);

struct State<K, V> {
    /// Each with the time at which its read began. `None` marks a record that has gone.
    entries: HashMap<K, (Instant, Option<V>)>,
    /// A read that began before this may have missed a write.
    written_at: Instant,
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Cache(Mutex::new(State { entries: HashMap::new(), written_at: Instant::now() }))
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    pub(super) async fn get(
        &self,
        key: K,
        read: impl Future<Output = StoreResult<Option<V>>>,
    ) -> StoreResult<Option<V>> {
        let kept = self.0.lock().entries.get(&key).filter(|(began, _)| began.elapsed() < LIFETIME).cloned();
        match kept {
            Some((_, Some(value))) => Ok(Some(value)),
            _ => self.refresh(key, read).await,
        }
    }

    /// Always reads. No later [`Cache::get`] gives anything older.
    pub(super) async fn refresh(
        &self,
        key: K,
        read: impl Future<Output = StoreResult<Option<V>>>,
    ) -> StoreResult<Option<V>> {
        let began = Instant::now();
        let value = read.await?;
        let State { entries, written_at } = &mut *self.0.lock();
        match entries.get(&key) {
            Some((later, _)) if began < *later => {}
            _ if began <= *written_at => _ = entries.remove(&key),
            // Strangers' guesses take no room.
            None if value.is_none() => {}
            _ => {
                if entries.len() >= CAPACITY {
                    entries.clear();
                }
                entries.insert(key, (began, value.clone()));
            }
        }
        Ok(value)
    }

    /// Drops what has aged too, so that the next call has little to look through.
    pub(super) fn forget(&self, is_outdated: impl Fn(&K, &V) -> bool) {
        let State { entries, written_at } = &mut *self.0.lock();
        *written_at = Instant::now();
        entries.retain(|key, (began, value)| {
            *written_at < *began + LIFETIME && value.as_ref().is_some_and(|value| !is_outdated(key, value))
        });
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_read_that_a_write_overtook_is_not_kept() {
        let cache = Cache::<u8, &str>::default();
        let get = |stored| cache.get(1, async move { Ok(Some(stored)) }).now_or_never().unwrap().unwrap();
        let overtaken = cache.get(1, async {
            cache.forget(|key, _| *key == 1);
            Ok(Some("before"))
        });
        assert_eq!(overtaken.now_or_never().unwrap().unwrap(), Some("before"));
        std::thread::sleep(Duration::from_millis(1));
        assert_eq!(get("after"), Some("after"));
        assert!(cache.0.lock().entries.contains_key(&1));
    }
}
