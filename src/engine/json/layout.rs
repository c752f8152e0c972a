//! The keys that objects have in common: as text, to recognise the next such object, and as atoms and a shape, to
//! make it.
#![expect(unsafe_code, reason = "counted references into the world's heap, and QuickJS's atoms")]

use std::cell::Cell;
use std::ops::Deref;
use std::ptr::NonNull;

use rquickjs::qjs;

use super::raw::Owned;
use super::{Buffer, Fault, Json, Parsed, object, scalar, scan};

const CACHE_PAIRS: usize = 64;
/// A larger layout is freed with its last object, so the cache holds a few megabytes at worst.
const MOST_CACHED_KEYS: usize = 512;
const MOST_CACHED_BYTES: usize = 16 * 1024;
/// Leads up to this long are compared without a loop.
const SHORT_LEAD: usize = 32;

/// Where a member's lead (see [`scan::members`]) is in a text.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    pub start: u32,
    pub end: u32,
}

impl Lead {
    fn of(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..self.end as usize]
    }
}

#[derive(Clone, Copy)]
pub(super) struct Key {
    pub atom: qjs::JSAtom,
    /// In the layout's own text.
    lead: Lead,
}

pub(super) struct Layout {
    pub json: Json,
    pub keys: Buffer<Key>,
    /// An object with these keys, each holding its position.
    pub template: Owned,
    /// No key is repeated, and other objects may use the template's shape.
    pub is_shareable: bool,
    /// No key has an escape, or could be an array index, which objects list first.
    pub has_plain_keys: bool,
    leads: Buffer<u8>,
    references: Cell<usize>,
}

impl Layout {
    /// If `key`'s lead is at `at`, the position after it.
    #[inline(always)]
    pub(super) fn skip_lead(&self, key: Key, text: &[u8], at: usize) -> Option<usize> {
        let start = key.lead.start as usize;
        let length = (key.lead.end - key.lead.start) as usize;
        let is_there = match (scan::block(&self.leads, start), scan::block(text, at)) {
            (Some(expected), Some(found)) if length <= SHORT_LEAD => common_prefix(expected, found) >= length,
            _ => text.get(at..at + length) == Some(key.lead.of(&self.leads)),
        };
        is_there.then_some(at + length)
    }

    #[inline]
    pub(super) fn position(&self, atom: qjs::JSAtom) -> Option<usize> {
        let mut found = std::mem::MaybeUninit::uninit();
        // SAFETY: the template is ordinary and holds only integers, so nothing is thrown and nothing needs freeing.
        unsafe {
            (qjs::JS_GetOwnProperty(self.json.ctx(), found.as_mut_ptr(), self.template.as_raw(), atom) > 0)
                .then(|| qjs::JS_VALUE_GET_INT(found.assume_init().value) as usize)
        }
    }

    pub(super) fn name(&self, key: Key) -> &[u8] {
        name_in(key.lead.of(&self.leads))
    }

    fn has_leads(&self, text: &[u8], leads: &[Lead]) -> bool {
        self.keys.len() == leads.len()
            && self
                .keys
                .iter()
                .zip(leads)
                .all(|(key, lead)| self.skip_lead(*key, text, lead.start as usize) == Some(lead.end as usize))
    }

    fn new(json: Json, text: &[u8], leads: &[Lead]) -> Parsed<Layout> {
        let keys = Buffer::new(json);
        let template = json.object()?;
        let is_plain = |name: &[u8]| scalar::is_plain(name) && !name.first().is_some_and(u8::is_ascii_digit);
        let has_plain_keys = leads.iter().all(|lead| is_plain(name_in(lead.of(text))));
        let leads_text = Buffer::new(json);
        let references = Cell::new(1);
        let mut layout =
            Layout { json, keys, template, is_shareable: false, has_plain_keys, leads: leads_text, references };
        layout.keys.reserve(leads.len())?;
        layout.leads.reserve(leads.iter().map(|lead| lead.of(text).len()).sum::<usize>() + SHORT_LEAD)?;
        for (position, lead) in leads.iter().enumerate() {
            let start = layout.leads.len() as u32;
            layout.leads.extend(lead.of(text))?;
            let atom = atom_of(json, name_in(lead.of(text)))?;
            layout.keys.push(Key { atom, lead: Lead { start, end: layout.leads.len() as u32 } })?;
            // SAFETY: the template and the atom are alive.
            unsafe { object::define(json, layout.template.as_raw(), atom, json.integer(position as i32)) }?;
        }
        layout.leads.extend(&[0; SHORT_LEAD])?;
        layout.is_shareable = object::can_share_shape(&layout);
        Ok(layout)
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        // SAFETY: these references are ours.
        self.keys.iter().for_each(|key| unsafe { qjs::JS_FreeAtom(self.json.ctx(), key.atom) });
    }
}

/// What stands between the quotes.
fn name_in(lead: &[u8]) -> &[u8] {
    let is_quote = |byte: &u8| *byte == b'"';
    let quotes = lead.iter().position(is_quote).zip(lead.iter().rposition(is_quote));
    quotes.map_or(lead, |(open, close)| &lead[open + 1..close])
}

fn atom_of(json: Json, name: &[u8]) -> Parsed<qjs::JSAtom> {
    // SAFETY: QuickJS copies the name, and the atom is ours.
    let atom = unsafe {
        if scalar::is_plain(name) {
            qjs::JS_NewAtomLen(json.ctx(), name.as_ptr().cast(), name.len() as _)
        } else {
            qjs::JS_ValueToAtom(json.ctx(), scalar::string(json, name)?.as_raw())
        }
    };
    if atom == qjs::JS_ATOM_NULL { Err(Fault::Thrown) } else { Ok(atom) }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn common_prefix(left: &[u8; SHORT_LEAD], right: &[u8; SHORT_LEAD]) -> usize {
    use std::arch::x86_64::*;
    // SAFETY: SSE2, which every x86-64 processor has; unaligned loads within the arrays.
    let equal = |at: usize| unsafe {
        let load = |bytes: &[u8; SHORT_LEAD]| _mm_loadu_si128(bytes.as_ptr().add(at).cast());
        _mm_movemask_epi8(_mm_cmpeq_epi8(load(left), load(right))) as u64
    };
    (equal(0) | equal(16) << 16).trailing_ones() as usize
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn common_prefix(left: &[u8; SHORT_LEAD], right: &[u8; SHORT_LEAD]) -> usize {
    let left = left.as_chunks().0;
    let right = right.as_chunks().0;
    let equal = |half: usize| {
        (u128::from_le_bytes(left[half]) ^ u128::from_le_bytes(right[half])).trailing_zeros() as usize / 8
    };
    if equal(0) < 16 { equal(0) } else { 16 + equal(1) }
}

/// A counted reference, like `Rc` but in the world's heap.
pub(super) struct SharedLayout(NonNull<Layout>);

impl SharedLayout {
    /// The layout of an object with these leads.
    pub(super) fn of(json: Json, text: &[u8], leads: &[Lead]) -> Parsed<SharedLayout> {
        // Two cache entries for each, or a row and its nested object could evict one another all through a page.
        let [newer, older] = &json.state().layouts.0[hash(text, leads) % CACHE_PAIRS];
        for entry in [newer, older] {
            let cached = entry.take();
            let found = cached.as_ref().filter(|cached| cached.has_leads(text, leads)).cloned();
            entry.set(cached);
            if let Some(found) = found {
                return Ok(found);
            }
        }
        let layout = Layout::new(json, text, leads)?;
        let block = json.allocate(size_of::<Layout>())?;
        // SAFETY: just allocated for it.
        unsafe { block.write(layout) };
        let shared = SharedLayout(block);
        if shared.keys.len() <= MOST_CACHED_KEYS && shared.leads.len() <= MOST_CACHED_BYTES {
            older.set(newer.replace(Some(shared.clone())));
        }
        Ok(shared)
    }
}

/// Looks at the length and the end of each lead. A collision costs time only.
fn hash(text: &[u8], leads: &[Lead]) -> usize {
    let mixed = leads.iter().fold(0, |hash: u64, lead| {
        let bytes = lead.of(text);
        let tail = bytes.last_chunk().map_or_else(
            || bytes.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte)),
            |tail| u64::from_le_bytes(*tail),
        );
        (hash.rotate_left(23) ^ tail ^ bytes.len() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    });
    (mixed >> 57) as usize
}

impl Deref for SharedLayout {
    type Target = Layout;

    fn deref(&self) -> &Layout {
        // SAFETY: alive while it is counted.
        unsafe { self.0.as_ref() }
    }
}

impl Clone for SharedLayout {
    fn clone(&self) -> Self {
        self.references.set(self.references.get() + 1);
        SharedLayout(self.0)
    }
}

impl Drop for SharedLayout {
    fn drop(&mut self) {
        self.references.set(self.references.get() - 1);
        if self.references.get() == 0 {
            let ctx = self.json.ctx();
            // SAFETY: this was the last reference.
            unsafe {
                self.0.drop_in_place();
                qjs::js_free(ctx, self.0.as_ptr().cast());
            }
        }
    }
}

/// The layouts that a run has met lately.
pub(super) struct Cache([[Cell<Option<SharedLayout>>; 2]; CACHE_PAIRS]);

impl Default for Cache {
    fn default() -> Cache {
        Cache([const { [Cell::new(None), Cell::new(None)] }; CACHE_PAIRS])
    }
}
