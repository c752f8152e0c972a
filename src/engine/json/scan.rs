//! Finds and validates the extent of JSON values without making any. Each function takes the position at which
//! something starts and returns the position after it.

use std::ops::Range;

use super::{Fault, Parsed};

/// Deeper texts are left to QuickJS's own parser, which watches the stack.
pub(super) const MAX_DEPTH: usize = 200;
/// How many bytes are looked at together.
pub(super) const BLOCK: usize = 16;

/// Past the end it is NUL, which is valid nowhere.
#[inline(always)]
pub(super) fn byte(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(0)
}

#[inline(always)]
pub(super) fn block<const LENGTH: usize>(text: &[u8], at: usize) -> Option<&[u8; LENGTH]> {
    text.get(at..)?.first_chunk()
}

#[inline(always)]
pub(super) fn space(text: &[u8], mut at: usize) -> usize {
    while matches!(byte(text, at), b' ' | b'\n' | b'\r' | b'\t') {
        at += 1;
    }
    at
}

#[inline(always)]
pub(super) fn value(text: &[u8], at: usize, depth: usize) -> Parsed<usize> {
    // Comparisons are predicted better than the jump table that a `match` becomes.
    let first = byte(text, at);
    if first == b'"' {
        string(text, at)
    } else if first <= b'9' {
        number(text, at)
    } else if matches!(first, b'[' | b'{') {
        container(text, at, depth)
    } else {
        // No branch between the three, since flags differ from row to row.
        let (start, word) =
            if first == b'f' { (at + 1, b"alse") } else { (at, if first == b't' { b"true" } else { b"null" }) };
        require(block(text, start) == Some(word)).map(|()| start + 4)
    }
}

#[inline(never)]
fn container(text: &[u8], at: usize, depth: usize) -> Parsed<usize> {
    if byte(text, at) == b'[' {
        elements(text, at, depth, |start| value(text, start, depth + 1))
    } else {
        members(text, at, depth, |lead| value(text, lead.end, depth + 1))
    }
}

/// An array. `element` is given the start of each, and returns its end.
#[inline(always)]
pub(super) fn elements(
    text: &[u8],
    at: usize,
    depth: usize,
    mut element: impl FnMut(usize) -> Parsed<usize>,
) -> Parsed<usize> {
    sequence(text, at, depth, b']', |_, start| element(start))
}

/// An object. `member` is given the lead of each, and returns the end of its value. A lead is all the text from the
/// previous value, or the start of the object, up to this value: `,"name":`.
#[inline(always)]
pub(super) fn members(
    text: &[u8],
    at: usize,
    depth: usize,
    mut member: impl FnMut(Range<usize>) -> Parsed<usize>,
) -> Parsed<usize> {
    sequence(text, at, depth, b'}', |previous_end, key| {
        require(byte(text, key) == b'"')?;
        let colon = space(text, string(text, key)?);
        require(byte(text, colon) == b':')?;
        member(previous_end..space(text, colon + 1))
    })
}

#[inline(always)]
fn sequence(
    text: &[u8],
    at: usize,
    depth: usize,
    close: u8,
    mut item: impl FnMut(usize, usize) -> Parsed<usize>,
) -> Parsed<usize> {
    if depth >= MAX_DEPTH {
        return Err(Fault::TooDeep);
    }
    let mut end = at;
    let mut next = space(text, at + 1);
    if byte(text, next) == close {
        return Ok(next + 1);
    }
    loop {
        end = item(end, next)?;
        let separator = space(text, end);
        if byte(text, separator) != b',' {
            return require(byte(text, separator) == close).map(|()| separator + 1);
        }
        next = space(text, separator + 1);
    }
}

#[inline(always)]
pub(super) fn require(condition: bool) -> Parsed<()> {
    if condition { Ok(()) } else { Err(Fault::Malformed) }
}

#[inline(always)]
fn string(text: &[u8], mut at: usize) -> Parsed<usize> {
    at += 1;
    loop {
        while let Some(bytes) = block(text, at) {
            let plain = plain_prefix(bytes);
            if plain < BLOCK {
                at += plain;
                break;
            }
            at += BLOCK;
        }
        at += match byte(text, at) {
            b'"' => return Ok(at + 1),
            b'\\' => escape_length(text, at)?,
            ..b' ' => return Err(Fault::Malformed),
            _ => 1,
        };
    }
}

fn escape_length(text: &[u8], at: usize) -> Parsed<usize> {
    match byte(text, at + 1) {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Ok(2),
        b'u' if block::<4>(text, at + 2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit)) => Ok(6),
        _ => Err(Fault::Malformed),
    }
}

#[inline(always)]
fn number(text: &[u8], mut at: usize) -> Parsed<usize> {
    at += usize::from(byte(text, at) == b'-');
    at = if byte(text, at) == b'0' { at + 1 } else { digits(text, at)? };
    if byte(text, at) == b'.' {
        at = digits(text, at + 1)?;
    }
    if matches!(byte(text, at), b'e' | b'E') {
        at = digits(text, at + 1 + usize::from(matches!(byte(text, at + 1), b'+' | b'-')))?;
    }
    Ok(at)
}

const ONES: u64 = u64::from_ne_bytes([0x01; 8]);
const HIGH_BITS: u64 = ONES * 0x80;

/// One or more. Eight are tested at once, since a branch for each is mispredicted at every number's end.
#[inline(always)]
fn digits(text: &[u8], start: usize) -> Parsed<usize> {
    let mut at = start;
    while let Some(bytes) = block(text, at) {
        let offsets = u64::from_le_bytes(*bytes) ^ (ONES * b'0' as u64);
        let others = (offsets.wrapping_add(ONES * (0x80 - 10)) | offsets) & HIGH_BITS;
        if others != 0 {
            at += others.trailing_zeros() as usize / 8;
            return require(at > start).map(|()| at);
        }
        at += 8;
    }
    while byte(text, at).is_ascii_digit() {
        at += 1;
    }
    require(at > start).map(|()| at)
}

/// How many bytes come before the first quote, backslash or control character.
#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "SSE2, which every x86-64 processor has")]
#[inline(always)]
fn plain_prefix(bytes: &[u8; BLOCK]) -> usize {
    use std::arch::x86_64::*;
    // SAFETY: an unaligned load of exactly these bytes.
    let special = unsafe {
        let bytes = _mm_loadu_si128(bytes.as_ptr().cast());
        let equals = |other: u8| _mm_cmpeq_epi8(bytes, _mm_set1_epi8(other as i8));
        let control = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1f)), bytes);
        _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(equals(b'"'), equals(b'\\')), control))
    };
    (special | 1 << BLOCK).trailing_zeros() as usize
}

#[cfg(not(target_arch = "x86_64"))]
use portable_plain_prefix as plain_prefix;

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn portable_plain_prefix(bytes: &[u8; BLOCK]) -> usize {
    const ONES: u128 = u128::from_ne_bytes([0x01; BLOCK]);
    let bytes = u128::from_le_bytes(*bytes);
    // A borrow can only mark bytes after the first true match.
    let below = |bytes: u128, bound: u128| bytes.wrapping_sub(ONES * bound) & !bytes & (ONES * 0x80);
    let equals = |other: u8| below(bytes ^ (ONES * other as u128), 1);
    (equals(b'"') | equals(b'\\') | below(bytes, 0x20)).trailing_zeros() as usize / 8
}

/// Whether a text that is not JSON was meant to be, unlike `[2027-01-02] started` or `{name}`.
pub(crate) fn starts_like_json(text: &[u8]) -> bool {
    let open = space(text, 0);
    let first = space(text, open + 1);
    let rest = text.get(first..).unwrap_or_default();
    match (byte(text, open), rest) {
        (b'{', [] | [b'"' | b'}', ..]) | (b'[', [] | [b'"' | b'{' | b'[' | b']', ..]) => true,
        (b'[', _) => match value(text, first, 0) {
            Ok(end) => matches!(text.get(space(text, end)), None | Some(b',')),
            Err(_) => {
                ["true", "false", "null"].iter().any(|word| word.as_bytes().starts_with(rest))
                    || rest.iter().all(|byte| b"0123456789+-.eE".contains(byte))
            }
        },
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_finding_a_strings_end_agrees() {
        for filler in [b' ', b'!', b'#', b']', 0x80, 0xff] {
            for (at, byte) in (0..BLOCK).flat_map(|at| (0..=u8::MAX).map(move |byte| (at, byte))) {
                let mut bytes = [filler; BLOCK];
                bytes[at] = byte;
                let expected = if matches!(byte, b'"' | b'\\' | ..b' ') { at } else { BLOCK };
                assert_eq!((plain_prefix(&bytes), portable_plain_prefix(&bytes)), (expected, expected), "{bytes:?}");
            }
        }
    }
}
