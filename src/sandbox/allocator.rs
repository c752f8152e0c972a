//! The binary's allocator: mimalloc, except that a worker's first blocks lie side by side and are never freed.
//!
//! mimalloc gives each size its own pages, and a new worker would pay a fault to copy each of those from the zygote.
#![expect(unsafe_code, reason = "a global allocator")]

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use mimalloc::MiMalloc;

/// Enough for a short run.
const BYTES: usize = 192 << 10;
const ALIGNMENT: usize = align_of::<u128>();

static mut ARENA: [u128; BYTES / size_of::<u128>()] = [0; _];
static LEFT: AtomicUsize = AtomicUsize::new(0);

/// # Safety
/// Called once, in a process that will never have a second thread.
pub(super) unsafe fn open_arena() {
    LEFT.store(BYTES, Relaxed);
}

fn take(layout: Layout) -> Option<*mut u8> {
    let left = LEFT.load(Relaxed).checked_sub(layout.size()).filter(|_| layout.align() <= ALIGNMENT)?;
    LEFT.store(left - left % ALIGNMENT, Relaxed);
    Some((&raw mut ARENA).cast::<u8>().wrapping_add(left - left % ALIGNMENT))
}

fn holds(block: *mut u8) -> bool {
    block.addr().wrapping_sub((&raw const ARENA).addr()) < BYTES
}

/// mimalloc is quicker than glibc's allocator on short runs. glibc's also places TLS buffers a few bytes apart in their
/// pages, where AMD processors copy twenty times slower.
pub struct Allocator;

// SAFETY: each part of `ARENA` is given out once, aligned and still zero. All other blocks are mimalloc's.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: by the caller's promise.
        take(layout).unwrap_or_else(|| unsafe { MiMalloc.alloc(layout) })
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: by the caller's promise.
        take(layout).unwrap_or_else(|| unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !holds(block) {
            // SAFETY: by the caller's promise.
            unsafe { MiMalloc.dealloc(block, layout) }
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: by the caller's promise. The new block is apart from the old, and both hold what is copied.
        unsafe {
            if !holds(block) {
                return MiMalloc.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
            }
            moved
        }
    }
}
