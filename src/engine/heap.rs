//! The one region of memory that QuickJS lives in: its allocator, its limit and its snapshot.
//!
//! The allocator's own state is at the start of the region, so copying the snapshot back undoes a whole run.
#![expect(unsafe_code, reason = "an allocator over a raw mapping")]

use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::rc::Rc;
use std::{io, ptr, slice};

use dlmalloc::Dlmalloc;
use rquickjs::qjs;
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};

use super::frame::FREE_HEAP_MIB;

const MIB: usize = 1 << 20;
/// Address space only.
const RESERVED: usize = 16 << 30;
/// Stays resident between runs. What lies above is given back, and uses huge pages where the system has them.
const WARM: usize = 2 * MIB;
const HUGE_PAGE: usize = 2 * MIB;
/// The region is made writable in steps, so that strict overcommit never counts the whole reservation.
const STEP: usize = 16 * MIB;
/// How much more than it needs a growing heap asks for, so that it asks seldom.
const GRANT_AHEAD: usize = 4 * MIB;
const PAGE: usize = 4096;
/// Each block starts with its size.
const PREFIX: usize = size_of::<usize>();
/// What dlmalloc and the prefix add to a block, at most.
const OVERHEAD: usize = 32;
/// Looking for cycles writes to every object and seldom finds any, so it waits for these sizes or half the limit.
const COLLECTIONS_AT: [usize; 2] = [16 * MIB, 64 * MIB];

/// Hands dlmalloc the region from its start upwards, as `sbrk` would.
struct Break {
    base: usize,
    end: Cell<usize>,
    writable: Cell<usize>,
    /// Bounds the waste between live blocks.
    ceiling: Cell<usize>,
}

// SAFETY: each range is writable, and is handed out once.
unsafe impl dlmalloc::Allocator for Break {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let start = self.end.get();
        let end = self.end.get().saturating_add(size);
        if end > self.ceiling.get() || (end > self.writable.get() && make_writable(self.base, end).is_err()) {
            return (ptr::null_mut(), 0, 0);
        }
        self.writable.set(end.next_multiple_of(STEP));
        self.end.set(end);
        ((self.base + start) as *mut u8, size, 0)
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        ptr::null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        false
    }

    fn page_size(&self) -> usize {
        PAGE
    }
}

fn make_writable(base: usize, length: usize) -> io::Result<()> {
    // SAFETY: the range is within the reservation, which is a multiple of the step.
    Ok(unsafe { mm::mprotect(base as _, length.next_multiple_of(STEP), MprotectFlags::READ | MprotectFlags::WRITE) }?)
}

/// If the system refuses, the memory merely stays.
///
/// # Safety
/// The addresses are whole pages of the region that hold nothing.
unsafe fn give_back(addresses: Range<usize>) {
    #[cfg(target_os = "linux")]
    let advice = mm::Advice::LinuxDontNeed;
    #[cfg(not(target_os = "linux"))]
    let advice = mm::Advice::DontNeed;
    // SAFETY: by the caller's promise.
    let _ = unsafe { mm::madvise(addresses.start as _, addresses.len(), advice) };
}

/// Keeps the holes that a growing array leaves behind from staying resident.
///
/// # Safety
/// The block has just been freed.
unsafe fn give_back_if_large(block: *mut u8, size: usize) {
    if size >= STEP {
        // dlmalloc keeps its links at the two ends of a free block.
        let start = block as usize + PAGE;
        let end = block as usize + size - PAGE;
        // SAFETY: by the caller's promise.
        unsafe { give_back(start.next_multiple_of(HUGE_PAGE)..end - end % HUGE_PAGE) };
    }
}

pub(super) struct Heap {
    mapping: *mut u8,
    base: *mut u8,
    used: Cell<usize>,
    limit: Cell<usize>,
    alarm: Cell<Option<Box<dyn FnOnce()>>>,
    /// What may be used before `ask` is called again.
    granted: Cell<usize>,
    /// Returns once the pool has room for so many MiB. Without it the heap grows unasked.
    ask: OnceCell<Box<dyn Fn(u32)>>,
    /// Whose search for cycles follows this heap.
    paced: OnceCell<*mut qjs::JSRuntime>,
    /// The region's bytes, and how many were in use.
    snapshot: OnceCell<(Box<[u8]>, usize)>,
}

impl Heap {
    pub(super) fn reserve() -> io::Result<Heap> {
        // SAFETY: a new mapping, at an address that the system chooses.
        let mapping: *mut u8 = unsafe {
            mm::mmap_anonymous(ptr::null_mut(), RESERVED + HUGE_PAGE, ProtFlags::empty(), MapFlags::PRIVATE)
        }?
        .cast();
        let base = mapping.wrapping_add(mapping.align_offset(HUGE_PAGE));
        make_writable(base as usize, STEP)?;
        #[cfg(target_os = "linux")]
        // SAFETY: advice on our own mapping that changes no content. A kernel without huge pages refuses it.
        unsafe {
            let _ = mm::madvise(base.cast(), WARM, mm::Advice::LinuxNoHugepage);
            let _ = mm::madvise(base.add(WARM).cast(), RESERVED - WARM, mm::Advice::LinuxHugepage);
        }
        let source = Break { base: base as usize, end: PAGE.into(), writable: STEP.into(), ceiling: RESERVED.into() };
        const { assert!(size_of::<Dlmalloc<Break>>() <= PAGE) };
        // SAFETY: the first page is writable and is never handed out.
        unsafe { base.cast::<Dlmalloc<Break>>().write(Dlmalloc::new_with_allocator(source)) };
        Ok(Heap {
            mapping,
            base,
            used: 0.into(),
            limit: RESERVED.into(),
            alarm: None.into(),
            granted: RESERVED.into(),
            ask: OnceCell::new(),
            paced: OnceCell::new(),
            snapshot: OnceCell::new(),
        })
    }

    fn with_allocator<T>(&self, act: impl FnOnce(&mut Dlmalloc<Break>) -> T) -> T {
        // SAFETY: written by `reserve`; there is one thread, and no caller's `act` comes back here.
        act(unsafe { &mut *self.base.cast() })
    }

    /// The first request past `limit` raises `alarm`; it and all later ones are refused.
    pub(super) fn limit(&self, limit: usize, alarm: Box<dyn FnOnce()>) {
        self.limit.set(limit);
        self.alarm.set(Some(alarm));
        self.granted.set(FREE_HEAP_MIB as usize * MIB);
        let ceiling = limit.saturating_mul(2).saturating_add(STEP).min(RESERVED);
        self.with_allocator(|allocator| allocator.allocator().ceiling.set(ceiling));
    }

    pub(super) fn ask_before_growing(&self, ask: Box<dyn Fn(u32)>) {
        self.ask.get_or_init(|| ask);
    }

    fn cover(&self, bytes: usize) {
        let most = self.limit.get().next_multiple_of(MIB);
        if bytes.min(most) > self.granted.get() {
            let wanted = (bytes + GRANT_AHEAD).next_multiple_of(MIB).min(most);
            self.ask.get().into_iter().for_each(|ask| ask((wanted / MIB) as u32));
            self.granted.set(wanted);
        }
    }

    pub(super) fn used(&self) -> usize {
        self.used.get()
    }

    pub(super) fn room(&self) -> usize {
        self.limit.get().saturating_sub(self.used.get())
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.limit.get() == 0
    }

    /// Counts memory against the limit, whether or not it is in the region.
    pub(super) fn charge(&self, bytes: usize) -> bool {
        if bytes > self.room() {
            self.exhaust();
            return false;
        }
        self.used.set(self.used.get() + bytes);
        self.cover(self.used.get());
        self.plan_collection();
        true
    }

    /// # Safety
    /// `runtime` is never freed.
    pub(super) unsafe fn pace(&self, runtime: *mut qjs::JSRuntime) {
        self.paced.get_or_init(|| runtime);
    }

    /// QuickJS looks for cycles when its heap has grown by half, which is too often, and could be past the limit.
    fn plan_collection(&self) {
        let Some(&runtime) = self.paced.get() else { return };
        // Never so soon that a program which fills its memory would spend its CPU budget on collections instead.
        let latest = self.used() + (self.room() / 2).max(self.used() / 16);
        let sizes = COLLECTIONS_AT.map(|bytes| bytes.min(self.limit.get() / 2));
        // SAFETY: reads and writes one number of a live runtime.
        unsafe {
            let wanted = qjs::JS_GetGCThreshold(runtime) as usize;
            let planned = sizes.into_iter().find(|bytes| *bytes >= wanted).unwrap_or(wanted);
            qjs::JS_SetGCThreshold(runtime, planned.min(latest) as _);
        }
    }

    pub(super) fn refund(&self, bytes: usize) {
        self.used.set(self.used.get().saturating_sub(bytes));
    }

    #[cold]
    fn exhaust(&self) {
        self.limit.set(0);
        if let Some(alarm) = self.alarm.take() {
            alarm();
        }
    }

    fn end(&self) -> usize {
        self.with_allocator(|allocator| allocator.allocator().end.get())
    }

    pub(super) fn take_snapshot(&self) {
        // SAFETY: all below the break is mapped.
        let bytes = unsafe { slice::from_raw_parts(self.base, self.end()) };
        self.snapshot.get_or_init(|| (bytes.into(), self.used.get()));
    }

    /// Any run writes to most of the snapshot's pages, and copying them in one call costs less than a fault for each.
    pub(super) fn unshare(&self) {
        #[cfg(target_os = "linux")]
        // SAFETY: changes no content. A kernel before 5.14 refuses it, and the pages are copied as they are written.
        let _ = unsafe { mm::madvise(self.base.cast(), self.end(), mm::Advice::LinuxPopulateWrite) };
    }

    /// Gives back most of what a run has used.
    ///
    /// # Safety
    /// The region must be restored before it is used again.
    pub(super) unsafe fn shrink(&self) {
        let Some((snapshot, _)) = self.snapshot.get() else { return };
        let kept = snapshot.len().next_multiple_of(WARM);
        let end = self.end();
        if end > kept {
            // SAFETY: the range is above the snapshot's break.
            unsafe { give_back(self.base as usize + kept..self.base as usize + end.next_multiple_of(HUGE_PAGE)) };
        }
    }

    /// # Safety
    /// Nothing outside the region may refer to, or have counted a reference to, anything in it since the snapshot.
    pub(super) unsafe fn restore(&self) {
        let Some((snapshot, used)) = self.snapshot.get() else { return };
        // SAFETY: the snapshot was taken from this range, and the caller holds nothing in it.
        unsafe { slice::from_raw_parts_mut(self.base, snapshot.len()) }.copy_from_slice(snapshot);
        self.used.set(*used);
    }

    /// Records the size of a block that dlmalloc gave, and returns the part that QuickJS may use.
    fn label(&self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            self.exhaust();
            return block;
        }
        // SAFETY: the block is aligned and was asked for with room for the prefix.
        unsafe {
            block.cast::<usize>().write(size);
            block.add(PREFIX)
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: the runtime owns a handle to this heap, so it is gone.
        let _ = unsafe { mm::munmap(self.mapping.cast(), RESERVED + HUGE_PAGE) };
    }
}

/// QuickJS serves blocks of up to 512 bytes from 4 KiB slabs of its own, so few requests come this far.
pub(super) struct Allocator(pub Rc<Heap>);

// SAFETY: blocks are at least as large as asked, aligned to a word, and labelled with their size.
unsafe impl rquickjs::allocator::Allocator for Allocator {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        if !self.0.charge(size.saturating_add(OVERHEAD)) {
            return ptr::null_mut();
        }
        // SAFETY: any size may be asked for.
        self.0.label(self.0.with_allocator(|allocator| unsafe { allocator.c_malloc(size + PREFIX) }), size)
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let block = self.alloc(count.saturating_mul(size));
        if !block.is_null() {
            // SAFETY: just allocated with this size.
            unsafe { block.write_bytes(0, count * size) };
        }
        block
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller got the block from `label`.
        unsafe {
            let size = Self::usable_size(block);
            self.0.refund(size + OVERHEAD);
            self.0.with_allocator(|allocator| allocator.c_free(block.sub(PREFIX)));
            give_back_if_large(block, size);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        // SAFETY: the caller got the block from `label`; QuickJS never passes null here.
        unsafe {
            let old_size = Self::usable_size(block);
            if !self.0.charge(size.saturating_sub(old_size)) {
                return ptr::null_mut();
            }
            self.0.refund(old_size.saturating_sub(size));
            // A block that moves is in both places for a moment.
            self.0.cover(self.0.used() + old_size);
            let resized = self.0.with_allocator(|allocator| allocator.c_realloc(block.sub(PREFIX), size + PREFIX));
            if !resized.is_null() && resized != block.sub(PREFIX) {
                give_back_if_large(block, old_size);
            }
            self.0.label(resized, size)
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller got the block from `label`.
        unsafe { block.sub(PREFIX).cast::<usize>().read() }
    }
}
