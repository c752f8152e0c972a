//! Turns a program, however a model wrote it, into a script that the engine can run.
//!
//! The text is edited, never printed from a tree, so every position in the script leads back to the text as sent.

mod arguments;
mod callee;
mod edits;
mod entry;
mod erase;
mod fence;
mod foreign;
mod generics;
mod idle;
mod nesting;
mod parse;
mod shadows;
mod survey;
#[cfg(test)]
mod tests;

use std::ffi::CStr;
use std::ops::Range;

use oxc_allocator::Allocator;

use self::edits::{Edits, Origins};

/// The file name to compile a script under. In a stack, it gives way to `program` once the position has been mapped.
pub(crate) const SCRIPT_NAME: &CStr = c"script";
const TIMERS: [&str; 4] = ["sleep", "setTimeout", "setInterval", "setImmediate"];

/// A program that is ready to run.
pub(crate) struct Prepared {
    /// A classic script, not strict, whose evaluation gives a promise of the result. It throws at once if a
    /// function that was to be called for the program lacks an argument.
    pub script: String,
    /// Says that a function was called for the program, or was not.
    pub warning: Option<String>,
    pub sets_timers: bool,
    source: String,
    /// Where the code is in `source`, without any prose and fence.
    code: Range<usize>,
    parenthesis: Option<usize>,
    origins: Origins,
}

/// Why a program cannot run, and where in the text as it was sent.
#[derive(Debug)]
pub struct SyntaxError {
    pub message: String,
    pub line: u32,
    pub column: u32,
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

pub(crate) fn prepare(source: &str) -> Result<Prepared, SyntaxError> {
    let source = source.trim_start_matches('\u{feff}');
    let failure = |fault: Fault, start: usize| {
        let (line, column) = position(source, start + fault.at);
        SyntaxError { message: fault.message, line, column }
    };
    let range = fence::code_range(source).map_err(|fault| failure(fault, 0))?;
    let start = range.start;
    translate(source, range).map_err(|fault| failure(fault, start))
}

fn translate(source: &str, range: Range<usize>) -> Result<Prepared, Fault> {
    let code = &source[range.clone()];
    foreign::check_interpreter(code)?;
    nesting::check(code)?;
    let allocator = Allocator::default();
    let parse::Parsed { program, survey, parenthesis } =
        parse::program(&allocator, code).map_err(|fault| foreign::explain(code, fault))?;
    let mut edits = Edits::default();
    let as_sent = |fault: Fault| Fault { at: parse::offset_as_sent(fault.at, parenthesis), ..fault };
    let entry::Arrangement { opening, closing, warning } =
        entry::arrange(&program, &survey, &mut edits).map_err(as_sent)?;
    erase::types(&program, &mut edits).map_err(as_sent)?;
    let (script, origins) = edits.apply(&opening, program.source_text, &closing);
    let sets_timers = survey.references.iter().any(|reference| TIMERS.contains(&reference.name));
    Ok(Prepared { script, warning, sets_timers, source: source.to_owned(), code: range, parenthesis, origins })
}

/// Our own TypeScript as JavaScript. Imports and exports of values stay.
///
/// # Panics
/// If it does not parse, which the tests of whatever embeds it would show.
pub(crate) fn strip_types(source: &str) -> String {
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
    pub(crate) fn locate(&self, line: u32, column: u32) -> Option<(u32, u32)> {
        Some(position(&self.source, self.code.start + self.offset_in_code(line, column)?))
    }

    fn offset_in_code(&self, line: u32, column: u32) -> Option<usize> {
        let line_start = line_starts(&self.script).nth(line.checked_sub(1)? as usize)?;
        let offset = self.origins.of(line_start + column.saturating_sub(1) as usize)?;
        Some(parse::offset_as_sent(offset, self.parenthesis))
    }

    /// The frames of QuickJS's stack that are in the program's own text, with their positions in the text as sent.
    pub(crate) fn trace(&self, stack: &str) -> String {
        let mapped = frames(stack, "script").filter_map(|(function, line, column)| {
            let (line, column) = self.locate(line, column)?;
            Some(format!("\n{function}program:{line}:{column}{}", if function.ends_with('(') { ")" } else { "" }))
        });
        mapped.collect()
    }

    /// The innermost position in the program's own text, from a stack that has been traced or not.
    pub(crate) fn innermost_position(&self, stack: &str) -> Option<(u32, u32)> {
        let traced = frames(stack, "program").map(|(_, line, column)| (line, column));
        frames(stack, "script").filter_map(|(_, line, column)| self.locate(line, column)).chain(traced).next()
    }

    /// What may have been called at the innermost position of QuickJS's stack.
    pub(crate) fn callees(&self, stack: &str) -> Vec<String> {
        let at = frames(stack, "script").find_map(|(_, line, column)| self.offset_in_code(line, column));
        at.map_or(Vec::new(), |at| callee::suspects(&self.source[self.code.clone()], at))
    }
}

/// Of each frame in `file`: the text before the file's name, the line and the column.
fn frames<'s>(stack: &'s str, file: &str) -> impl Iterator<Item = (&'s str, u32, u32)> {
    // `<eval>` is the script itself, which only starts the program.
    stack.lines().filter(|line| line.starts_with("    at ") && !line.starts_with("    at <eval>")).filter_map(
        move |frame| {
            let (rest, column) = frame.trim_end_matches(')').rsplit_once(':')?;
            let (rest, line) = rest.rsplit_once(':')?;
            Some((rest.strip_suffix(file)?, line.parse().ok()?, column.parse().ok()?))
        },
    )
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
