//! A vector in the world's heap, so that it counts against the run's memory and goes with the run.
#![expect(unsafe_code, reason = "a vector over QuickJS's allocator")]

use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};
use std::slice;

use rquickjs::qjs;

use super::{Fault, Json, Parsed};

pub(crate) struct Buffer<T: Copy> {
    json: Json,
    items: NonNull<T>,
    length: usize,
    capacity: usize,
}

impl<T: Copy> Buffer<T> {
    pub(super) fn new(json: Json) -> Self {
        const { assert!(align_of::<T>() <= 8 && size_of::<T>() > 0) };
        Buffer { json, items: NonNull::dangling(), length: 0, capacity: 0 }
    }

    #[inline]
    pub(super) fn reserve(&mut self, more: usize) -> Parsed<()> {
        if more > self.spare() { self.grow(more) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, more: usize) -> Parsed<()> {
        let capacity = (self.length + more).max(self.capacity + self.capacity / 2).max(8);
        let old = if self.capacity == 0 { ptr::null_mut() } else { self.items.as_ptr() };
        // SAFETY: `old` is null or our block, which a failure leaves as it was.
        let items = unsafe { qjs::js_realloc(self.json.ctx(), old.cast(), (capacity * size_of::<T>()) as _) };
        self.items = NonNull::new(items.cast()).ok_or(Fault::Thrown)?;
        self.capacity = capacity;
        Ok(())
    }

    #[inline]
    pub(super) fn push(&mut self, item: T) -> Parsed<()> {
        self.extend(&[item])
    }

    #[inline]
    pub(super) fn extend(&mut self, items: &[T]) -> Parsed<()> {
        self.reserve(items.len())?;
        // SAFETY: there is room, and `items` cannot borrow from `self`.
        unsafe { ptr::copy_nonoverlapping(items.as_ptr(), self.items.as_ptr().add(self.length), items.len()) };
        self.length += items.len();
        Ok(())
    }

    pub(crate) fn spare(&self) -> usize {
        self.capacity - self.length
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }
}

impl Buffer<u8> {
    /// Adds bytes to be overwritten. They hold whatever the heap last had there, which is all mapped memory.
    pub(crate) fn lengthen(&mut self, more: usize) -> rquickjs::Result<&mut [u8]> {
        self.reserve(more)?;
        let start = self.length;
        self.length += more;
        Ok(&mut self[start..])
    }
}

impl<T: Copy> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the first `length` items are written.
        unsafe { slice::from_raw_parts(self.items.as_ptr(), self.length) }
    }
}

impl<T: Copy> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `length` items are written.
        unsafe { slice::from_raw_parts_mut(self.items.as_ptr(), self.length) }
    }
}

impl<T: Copy> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.capacity > 0 {
            // SAFETY: our block.
            unsafe { qjs::js_free(self.json.ctx(), self.items.as_ptr().cast()) };
        }
    }
}
