//! A semaphore for each user or other key, so that one who asks for much queues behind nobody but themselves.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(crate) struct KeyedSemaphore<K> {
    permits_per_key: usize,
    /// A semaphore lives while one of its permits is held or awaited.
    semaphores: Mutex<HashMap<K, Weak<Semaphore>>>,
}

impl<K: Hash + Eq> KeyedSemaphore<K> {
    pub(crate) fn new(permits_per_key: usize) -> Self {
        KeyedSemaphore { permits_per_key: permits_per_key.min(Semaphore::MAX_PERMITS), semaphores: Mutex::default() }
    }

    /// First come, first served. Asking for more than a key has takes all that it has.
    pub(crate) async fn acquire(&self, key: K, permits: usize) -> OwnedSemaphorePermit {
        let permits = u32::try_from(permits.min(self.permits_per_key)).unwrap_or(u32::MAX);
        self.semaphore(key).acquire_many_owned(permits).await.expect("the semaphore is never closed")
    }

    pub(crate) fn try_acquire(&self, key: K) -> Option<OwnedSemaphorePermit> {
        self.semaphore(key).try_acquire_owned().ok()
    }

    pub(crate) fn held_by(&self, key: &K) -> usize {
        let semaphore = self.semaphores.lock().get(key).and_then(Weak::upgrade);
        semaphore.map_or(0, |semaphore| self.permits_per_key - semaphore.available_permits())
    }

    fn semaphore(&self, key: K) -> Arc<Semaphore> {
        let mut semaphores = self.semaphores.lock();
        if let Some(semaphore) = semaphores.get(&key).and_then(Weak::upgrade) {
            return semaphore;
        }
        // Swept only when the map would grow, which costs as much.
        if semaphores.len() == semaphores.capacity() {
            semaphores.retain(|_, semaphore| semaphore.strong_count() > 0);
        }
        let semaphore = Arc::new(Semaphore::new(self.permits_per_key));
        semaphores.insert(key, Arc::downgrade(&semaphore));
        semaphore
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_hold_nothing_are_forgotten_and_the_others_keep_their_count() {
        let semaphore = KeyedSemaphore::new(1);
        let _held = semaphore.try_acquire(0).unwrap();
        for key in 1..10_000 {
            assert!(semaphore.try_acquire(key).is_some());
        }
        assert!(semaphore.try_acquire(0).is_none());
        assert!(semaphore.semaphores.lock().capacity() < 100);
    }
}
