//! What the store's operations promise, asked of both stores.

use std::sync::{Arc, Barrier};

use sz_mcp::store::{Store, StoreResult};

use super::records::user;
use super::{Place, block_on};

/// Makes each `async fn(&Replicas) -> StoreResult<()>` a test on each store.
macro_rules! on_both_stores {
    ($($case:ident),* $(,)?) => {
        on_both_stores!(@ sled $($case)*);
        on_both_stores!(@ postgres $($case)*);
    };
    (@ $store:ident $($case:ident)*) => {
        mod $store {$(
            #[test]
            fn $case() {
                crate::storage::contract::Replicas::try_out(crate::storage::Place::$store(), super::$case);
            }
        )*}
    };
}

mod accounts;
mod audit;
mod controllers;
mod tokens;
mod work;

const RACERS: u32 = 12;

/// Two views of one store that has users 1 and 2. Outside a race, a test uses the first.
pub struct Replicas([Arc<Store>; 2]);

impl std::ops::Deref for Replicas {
    type Target = Store;

    fn deref(&self) -> &Self::Target {
        &self.0[0]
    }
}

impl Replicas {
    fn try_out(place: Place, case: impl AsyncFnOnce(&Replicas) -> StoreResult<()>) {
        let first = place.open().0;
        let second = if let Place::Sled(_) = place { first.clone() } else { place.open().0 };
        for number in [1, 2] {
            block_on(first.create_user(&user(number), None)).unwrap().unwrap();
        }
        block_on(case(&Replicas([first, second]))).unwrap();
    }

    /// Runs `attempt` on many threads at once, each with a number from 100 up, and counts those that give true.
    fn winners(&self, attempt: impl AsyncFn(&Store, u32) -> StoreResult<bool> + Sync) -> usize {
        let start = &Barrier::new(RACERS as usize);
        std::thread::scope(|scope| {
            let racer = |number: u32| {
                let store = &*self.0[number as usize % 2];
                let attempt = &attempt;
                scope.spawn(move || {
                    // So that it has a connection ready.
                    block_on(store.has_operator()).unwrap();
                    start.wait();
                    block_on(attempt(store, 100 + number)).unwrap()
                })
            };
            let racers: Vec<_> = (0..RACERS).map(racer).collect();
            racers.into_iter().map(|racer| usize::from(racer.join().unwrap())).sum()
        })
    }
}
