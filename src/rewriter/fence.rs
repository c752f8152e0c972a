//! Finds the code in a message that wraps it in a Markdown fence, with or without prose around it.

use std::ops::Range;

use super::{Fault, foreign, nesting, parse};

const FENCE: &str = "```";
const LANGUAGES: [&str; 9] = ["js", "javascript", "ts", "typescript", "mjs", "cjs", "jsx", "tsx", "node"];

/// How lines of code start, and lines of prose do not.
const CODE: [&str; 13] =
    ["//", "/*", "*/", "const ", "let ", "var ", "await ", "return ", "throw ", "async ", "function ", "if (", "for ("];

struct Block<'a> {
    language: &'a str,
    code: Range<usize>,
}

pub(super) fn code_range(source: &str) -> Result<Range<usize>, Fault> {
    let whole = 0..source.len();
    let Some(first) = source.find(FENCE) else { return Ok(whole) };
    if nesting::check(source).is_ok() && parse::is_quoted(source, first) {
        return Ok(whole);
    }
    // The fence may be in a comment of a program that has a mistake, and what it holds an example.
    if source[..first].lines().any(is_code) {
        return Ok(whole);
    }
    let blocks = blocks(source);
    let mut programs: Vec<_> = blocks.iter().filter(|block| is_script(block.language)).collect();
    if programs.is_empty() {
        programs = blocks.iter().filter(|block| block.language.is_empty()).collect();
    }
    match programs[..] {
        [block] => match stray_code(source, &blocks) {
            Some(at) => Err(Fault::new("There is code outside the fenced block. Send one program.", at)),
            None => Ok(block.code.clone()),
        },
        [_, second, ..] => {
            Err(Fault::new("There is more than one block of code. Send one program.", second.code.start))
        }
        [] => match blocks.first() {
            Some(block) => Err(Fault::new(foreign::advice(block.language), first)),
            None => Ok(whole),
        },
    }
}

fn is_code(line: &str) -> bool {
    let line = line.trim();
    CODE.iter().any(|start| line.starts_with(start)) || line.ends_with('{') || line.ends_with(");")
}

/// Where a line of code starts that no block holds.
fn stray_code(source: &str, blocks: &[Block]) -> Option<usize> {
    let is_outside = |start: usize| {
        let line = source[start..].lines().next().unwrap_or("");
        is_code(line) && blocks.iter().all(|block| start + line.len() < block.code.start || start >= block.code.end)
    };
    super::line_starts(source).find(|&start| is_outside(start))
}

fn is_script(language: &str) -> bool {
    LANGUAGES.iter().any(|known| known.eq_ignore_ascii_case(language))
}

fn blocks(source: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut rest = source;
    while let Some(opening) = next_fence(rest, true) {
        let info = rest[opening..].trim_start_matches('`').trim_start_matches(' ');
        let line = info.lines().next().unwrap_or("");
        let word = line.split_whitespace().next().unwrap_or("");
        let is_label = is_script(word) || (word == line.trim() && word.chars().all(char::is_alphanumeric));
        let language = if is_label { word } else { "" };
        let code = &info[language.len()..];
        let start = source.len() - code.len();
        let length = next_fence(code, false).unwrap_or(code.len());
        blocks.push(Block { language, code: start..start + length });
        rest = code[length..].trim_start_matches('`');
    }
    blocks
}

/// A fence begins a line or ends one; an opening one may have its language after it.
fn next_fence(text: &str, opening: bool) -> Option<usize> {
    text.match_indices(FENCE).map(|(at, _)| at).find(|&at| {
        let before = text[..at].trim_end_matches([' ', '\t']);
        let after = text[at..].trim_start_matches('`').lines().next().unwrap_or("").trim();
        before.is_empty() || before.ends_with('\n') || after.is_empty() || (opening && is_script(after))
    })
}
