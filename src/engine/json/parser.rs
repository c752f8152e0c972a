//! The one pass over a text: makes values, and packs the rows that can wait.

use super::layout::{Layout, Lead, SharedLayout};
use super::raw::{Owned, Stack};
use super::{Buffer, Fault, Json, Parsed, row, scalar, scan};

/// Narrower objects are as cheap to make as to put off.
const NARROWEST_ROW: usize = 8;
/// An object that turns out too large for a row is scanned again, so only a few levels may try.
const DEEPEST_ROW: usize = 6;
/// Values up to this long are copied without a loop or a call.
const SHORT_VALUE: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rows {
    Lazy,
    Eager,
}

pub(super) fn parse(json: Json, text: &[u8], rows: Rows) -> Parsed<Owned> {
    let mut parser =
        Parser { json, text, rows, stack: Stack::new(json), leads: Buffer::new(json), packed: Buffer::new(json) };
    let (value, end) = parser.value(scan::space(text, 0), 0)?;
    scan::require(scan::space(text, end) == text.len())?;
    Ok(value)
}

struct Parser<'text> {
    json: Json,
    text: &'text [u8],
    rows: Rows,
    stack: Stack,
    /// Of the objects that are still open.
    leads: Buffer<Lead>,
    /// Where a row is put together, before its size is known.
    packed: Buffer<u8>,
}

impl Parser<'_> {
    /// A value and its end.
    #[inline]
    fn value(&mut self, at: usize, depth: usize) -> Parsed<(Owned, usize)> {
        match scan::byte(self.text, at) {
            b'[' => self.array(at, depth),
            b'{' => self.object(at, depth, &mut None),
            _ => {
                let end = scan::value(self.text, at, depth)?;
                Ok((scalar::scalar(self.json, &self.text[at..end])?, end))
            }
        }
    }

    fn array(&mut self, at: usize, depth: usize) -> Parsed<(Owned, usize)> {
        let first = self.stack.height();
        let may_wait = self.rows == Rows::Lazy && depth < DEEPEST_ROW;
        let mut previous = None;
        let end = scan::elements(self.text, at, depth, |at| {
            let (element, end) = if !may_wait || scan::byte(self.text, at) != b'{' {
                self.value(at, depth + 1)?
            } else if let Some(row) = self.row(at, depth + 1, &mut previous)? {
                row
            } else {
                self.object(at, depth + 1, &mut previous)?
            };
            self.stack.push(element).map(|()| end)
        })?;
        Ok((self.stack.pop_array(first)?, end))
    }

    /// Makes an object now, and leaves its layout in `layout`.
    fn object(&mut self, at: usize, depth: usize, layout: &mut Option<SharedLayout>) -> Parsed<(Owned, usize)> {
        let (found, end) = self.members(at, depth, |parser, at| {
            let (member, end) = parser.value(at, depth + 1)?;
            parser.stack.push(member).map(|()| end)
        })?;
        Ok((self.stack.pop_object(layout.insert(found))?, end))
    }

    /// An object's layout and its end. `member` passes over each value.
    #[inline(always)]
    fn members(
        &mut self,
        at: usize,
        depth: usize,
        mut member: impl FnMut(&mut Self, usize) -> Parsed<usize>,
    ) -> Parsed<(SharedLayout, usize)> {
        let first = self.leads.len();
        let end = scan::members(self.text, at, depth, |lead| {
            self.leads.push(Lead { start: lead.start as u32, end: lead.end as u32 })?;
            member(self, lead.end)
        })?;
        let layout = SharedLayout::of(self.json, self.text, &self.leads[first..])?;
        self.leads.truncate(first);
        Ok((layout, end))
    }

    /// Puts off an object, if the one before it was wide. Nearly always the two have the same keys.
    fn row(&mut self, at: usize, depth: usize, previous: &mut Option<SharedLayout>) -> Parsed<Option<(Owned, usize)>> {
        let Some(layout) = previous.as_mut().filter(|layout| suits_rows(layout)) else { return Ok(None) };
        if self.packed.is_empty() {
            self.packed.lengthen(row::LARGEST + SHORT_VALUE).map_err(|_| Fault::Thrown)?;
        }
        let mut packing = pack(self.text, at, depth, layout, &mut self.packed);
        if packing.is_none() {
            *layout = self.members(at, depth, |parser, at| scan::value(parser.text, at, depth + 1))?.0;
            packing = suits_rows(layout).then(|| pack(self.text, at, depth, layout, &mut self.packed)).flatten();
        }
        let Some((length, end)) = packing else { return Ok(None) };
        Ok(Some((row::new(layout, &self.packed[..length])?, end)))
    }
}

fn suits_rows(layout: &Layout) -> bool {
    layout.is_shareable && (NARROWEST_ROW..row::LARGEST / 8).contains(&layout.keys.len())
}

/// If the object at `at` is valid, has exactly this layout and fits, writes it to `packed` in the form that
/// [`row::new`] takes, and returns that length and the object's end.
#[inline(never)]
fn pack(text: &[u8], mut at: usize, depth: usize, layout: &Layout, packed: &mut [u8]) -> Option<(usize, usize)> {
    let (ends, values) = packed.split_at_mut(layout.keys.len() * size_of::<u16>());
    let mut length = 0;
    for (key, end) in layout.keys.iter().zip(ends.as_chunks_mut().0) {
        let start = layout.skip_lead(*key, text, at)?;
        at = scan::value(text, start, depth + 1).ok()?;
        // Two statements, or the compiler merges the copies into one call.
        let short = scan::block::<SHORT_VALUE>(text, start);
        if let Some(bytes) = short {
            *values.get_mut(length..)?.first_chunk_mut()? = *bytes;
        }
        if short.is_none() || at - start > SHORT_VALUE {
            values.get_mut(length..length + at - start)?.copy_from_slice(&text[start..at]);
        }
        length += at - start;
        *end = (length as u16).to_ne_bytes();
    }
    let close = scan::space(text, at);
    (scan::byte(text, close) == b'}' && length <= row::LARGEST).then_some((ends.len() + length, close + 1))
}
