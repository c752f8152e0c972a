//! Keeps one run's changes to the same object in order, so that each knows the state before it and reads back its own.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use tokio::sync::Notify;

use crate::reversal::ApiCall;

/// The objects that some reads give. An object includes those whose paths lie below its own.
#[derive(Clone, Default)]
pub(super) struct Objects(BTreeSet<String>);

impl Objects {
    pub(super) fn of<'a>(reads: impl IntoIterator<Item = &'a ApiCall>) -> Objects {
        Objects(reads.into_iter().map(key).collect())
    }

    pub(super) fn add(&mut self, read: &ApiCall) {
        self.0.insert(key(read));
    }

    pub(super) fn include(&self, read: &ApiCall) -> bool {
        self.touch(&key(read))
    }

    fn touch(&self, key: &str) -> bool {
        let mut above = key.match_indices('/').map(|(end, _)| &key[..=end]);
        let first_below = self.0.range::<str, _>((std::ops::Bound::Included(key), std::ops::Bound::Unbounded)).next();
        first_below.is_some_and(|other| other.starts_with(key)) || above.any(|path| self.0.contains(path))
    }

    fn overlap(&self, other: &Objects) -> bool {
        let (fewer, more) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        fewer.0.iter().any(|key| more.touch(key))
    }
}

/// A MAC address may be written in either case. A query's body says which objects it gives.
fn key(read: &ApiCall) -> String {
    let body = read.body.as_ref().filter(|_| read.method == "POST").map(|body| format!("{body}/")).unwrap_or_default();
    format!("{}{}/{body}", read.surface, read.path).to_lowercase()
}

#[derive(Default)]
pub(super) struct ObjectLocks {
    /// In the order in which the program asked.
    claims: RefCell<BTreeMap<u64, Objects>>,
    last: Cell<u64>,
    released: Notify,
}

/// Later changes to these objects wait until it is dropped.
pub(super) struct ObjectLock {
    locks: Rc<ObjectLocks>,
    number: u64,
}

impl ObjectLocks {
    pub(super) fn claim(self: &Rc<Self>, objects: Objects) -> ObjectLock {
        let number = self.last.get() + 1;
        self.last.set(number);
        self.claims.borrow_mut().insert(number, objects);
        ObjectLock { locks: self.clone(), number }
    }
}

impl ObjectLock {
    /// Waits for the earlier claims to any of the same objects.
    pub(super) async fn acquired(&self) {
        let is_first = || {
            let claims = self.locks.claims.borrow();
            let own = &claims[&self.number];
            !claims.range(..self.number).any(|(_, earlier)| earlier.overlap(own))
        };
        while !is_first() {
            self.locks.released.notified().await;
        }
    }

    /// For an object that the change has just created, which nothing can have claimed yet.
    pub(super) fn extend(&self, objects: &Objects) {
        self.locks.claims.borrow_mut().entry(self.number).or_default().0.extend(objects.0.iter().cloned());
    }
}

impl Drop for ObjectLock {
    fn drop(&mut self) {
        self.locks.claims.borrow_mut().remove(&self.number);
        self.locks.released.notify_waiters();
    }
}
