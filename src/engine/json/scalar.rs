//! Makes strings, numbers and literals from text that has been validated.

use super::raw::Owned;
use super::{Buffer, Fault, Json, Parsed};

/// As many digits as always fit in an `i32`.
const SMALL_DIGITS: usize = 9;

#[inline]
pub(super) fn scalar(json: Json, token: &[u8]) -> Parsed<Owned> {
    match token {
        [b'"', content @ .., _] => string(json, content),
        [b'n', ..] => Ok(json.null()),
        [b't', ..] => Ok(json.boolean(true)),
        [b'f', ..] => Ok(json.boolean(false)),
        _ => number(json, token),
    }
}

fn number(json: Json, token: &[u8]) -> Parsed<Owned> {
    let (sign, digits) = token.strip_prefix(b"-").map_or((1, token), |digits| (-1, digits));
    if digits.len() <= SMALL_DIGITS && digits.iter().all(u8::is_ascii_digit) && token != b"-0" {
        return Ok(json.integer(sign * digits.iter().fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0'))));
    }
    let number = str::from_utf8(token).ok().and_then(|token| token.parse().ok());
    Ok(json.float(number.ok_or(Fault::Malformed)?))
}

/// ASCII without escapes. Has no early exit, so that it is vectorised.
pub(super) fn is_plain(content: &[u8]) -> bool {
    content.iter().fold(true, |plain, byte| plain & byte.is_ascii() & (*byte != b'\\'))
}

/// `content` is what stands between the quotes.
pub(super) fn string(json: Json, mut content: &[u8]) -> Parsed<Owned> {
    if is_plain(content) {
        return json.string(content);
    }
    let mut decoded = Buffer::new(json);
    decoded.reserve(content.len())?;
    while let Some(at) = memchr::memchr(b'\\', content) {
        push_lossy(&mut decoded, &content[..at])?;
        let (unit, length) = unescape(&content[at..]);
        push_unit(&mut decoded, unit)?;
        content = &content[at + length..];
    }
    push_lossy(&mut decoded, content)?;
    json.string(&decoded)
}

/// A string of bytes in which a backslash means nothing.
pub(super) fn text(json: Json, bytes: &[u8]) -> Parsed<Owned> {
    if str::from_utf8(bytes).is_ok() {
        return json.string(bytes);
    }
    let mut decoded = Buffer::new(json);
    push_lossy(&mut decoded, bytes)?;
    json.string(&decoded)
}

/// The UTF-16 unit that an escape stands for, and the escape's length.
fn unescape(escape: &[u8]) -> (u32, usize) {
    let byte = match escape[1] {
        b'u' => {
            return (
                escape[2..6]
                    .iter()
                    .filter_map(|digit| char::from(*digit).to_digit(16))
                    .fold(0, |sum, digit| sum * 16 + digit),
                6,
            );
        }
        b'b' => 0x08,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        itself => itself,
    };
    (byte.into(), 2)
}

/// Each half of a surrogate pair is written alone; they meet again in the UTF-16 string.
fn push_unit(decoded: &mut Buffer<u8>, unit: u32) -> Parsed<()> {
    match char::from_u32(unit) {
        Some(character) => decoded.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        None => decoded.extend(&[0xed, 0x80 | ((unit >> 6) & 0x3f) as u8, 0x80 | (unit & 0x3f) as u8]),
    }
}

fn push_lossy(decoded: &mut Buffer<u8>, bytes: &[u8]) -> Parsed<()> {
    for chunk in bytes.utf8_chunks() {
        decoded.extend(chunk.valid().as_bytes())?;
        if !chunk.invalid().is_empty() {
            decoded.extend("\u{fffd}".as_bytes())?;
        }
    }
    Ok(())
}
