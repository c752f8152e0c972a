//! Turns a program, however a model wrote it, into a script that the engine can run.
//!
//! The text is edited, never printed from a tree, so every position in the script leads back to the text as sent.

mod edits;
mod entry;
mod erase;
mod fence;
mod nesting;
mod parse;
mod survey;
#[cfg(test)]
mod tests;

use oxc_allocator::Allocator;

use self::edits::{Edits, Origins};
use crate::sandbox::frame::{Failure, FailureCode};

/// A program that is ready to run.
pub struct Prepared {
    /// A classic script, not strict, whose evaluation gives a promise of the result.
    pub script: String,
    source: String,
    /// Where the code starts in `source`, past any prose and fence.
    start: usize,
    parenthesis: Option<usize>,
    origins: Origins,
}

/// Why a program cannot run, and the byte at fault.
struct Fault {
    message: String,
    at: usize,
}

impl Fault {
    fn new(message: impl Into<String>, at: usize) -> Fault {
        Fault { message: message.into(), at }
    }
}

pub fn prepare(source: &str) -> Result<Prepared, Failure> {
    let source = source.trim_start_matches('\u{feff}');
    let failure = |fault: Fault, start: usize| {
        let (line, column) = position(source, start + fault.at);
        Failure { code: FailureCode::SyntaxError, message: fault.message, line: Some(line), column: Some(column) }
    };
    let range = fence::code_range(source).map_err(|fault| failure(fault, 0))?;
    let start = range.start;
    let (script, origins, parenthesis) = translate(&source[range]).map_err(|fault| failure(fault, start))?;
    Ok(Prepared { script, source: source.to_owned(), start, parenthesis, origins })
}

fn translate(code: &str) -> Result<(String, Origins, Option<usize>), Fault> {
    nesting::check(code)?;
    let allocator = Allocator::default();
    let parsed = parse::program(&allocator, code)?;
    let mut edits = Edits::default();
    let as_sent = |fault: Fault| Fault { at: parse::offset_as_sent(fault.at, parsed.parenthesis), ..fault };
    let (opening, closing) = entry::arrange(&parsed.program, &parsed.survey, &mut edits).map_err(as_sent)?;
    erase::types(&parsed.program, &mut edits).map_err(as_sent)?;
    let (script, origins) = edits.apply(opening, parsed.program.source_text, &closing);
    Ok((script, origins, parsed.parenthesis))
}

/// Our own TypeScript as JavaScript. Imports and exports of values stay.
///
/// # Panics
/// If it does not parse, which the tests of whatever embeds it would show.
pub fn strip_types(source: &str) -> String {
    let allocator = Allocator::default();
    let mut edits = Edits::default();
    if let Err(fault) = parse::typescript(&allocator, source).and_then(|program| erase::types(&program, &mut edits)) {
        panic!("built-in TypeScript, line {}: {}", position(source, fault.at).0, fault.message);
    }
    edits.apply("", source, "").0
}

impl Prepared {
    /// Maps a position that QuickJS reports in the script (from 1, columns in bytes) to the text as sent (from 1,
    /// columns in characters). The wrapper around the program has no position.
    pub fn locate(&self, line: u32, column: u32) -> Option<(u32, u32)> {
        let line_start = line_starts(&self.script).nth(line.checked_sub(1)? as usize)?;
        let offset = self.origins.of(line_start + column.saturating_sub(1) as usize)?;
        Some(position(&self.source, self.start + parse::offset_as_sent(offset, self.parenthesis)))
    }
}

fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    std::iter::once(0).chain(ends.map(|at| at + 1))
}

fn position(text: &str, offset: usize) -> (u32, u32) {
    let offset = text.floor_char_boundary(offset);
    let (index, start) = line_starts(text).take_while(|&start| start <= offset).enumerate().last().unwrap_or((0, 0));
    (index as u32 + 1, text[start..offset].chars().count() as u32 + 1)
}
