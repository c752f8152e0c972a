//! Refuses a program nested so deeply that the parser, which recurses without a limit, would run out of stack.
//!
//! The depth is estimated from tokens: every open bracket, and every token of an unfinished expression.

use super::Fault;

const MAX_DEPTH: usize = 2_400;
/// The parser descends through every level of precedence for a bracket.
const BRACKET: usize = 16;
const CLAUSE: usize = 3;

#[derive(Default)]
struct Level {
    /// The depth at which this level's bracket opened.
    base: usize,
    /// Tokens since the last separator.
    tokens: usize,
    /// What nests across commas and lines: `if`, loops, labels and type arguments.
    clauses: usize,
    in_template: bool,
}

pub(super) fn check(code: &str) -> Result<(), Fault> {
    let bytes = code.as_bytes();
    let mut outer = Vec::new();
    let mut level = Level::default();
    let mut at = 0;
    let mut after_operand = false;
    let mut on_new_line = false;
    while let Some(&byte) = bytes.get(at) {
        let rest = &code[at..];
        if let Some(length) = blank_length(rest) {
            on_new_line |= byte == b'\n';
            at += length;
            continue;
        }
        let mut length = 1;
        let mut is_operand = false;
        let mut opens = false;
        let resumes_template = byte == b'}' && level.in_template;
        if matches!(byte, b')' | b']' | b'}') {
            level = outer.pop().unwrap_or_default();
            is_operand = true;
        }
        match byte {
            _ if byte == b'`' || resumes_template => {
                length = quoted_length(rest, b'`');
                opens = rest[..length].ends_with("${");
                is_operand = !opens;
            }
            b'"' | b'\'' => (length, is_operand) = (quoted_length(rest, byte), true),
            b'/' if !after_operand => (length, is_operand) = (quoted_length(rest, byte), true),
            b'(' | b'[' | b'{' => opens = true,
            b',' => level.tokens = 0,
            b';' | b'}' => (level.tokens, level.clauses) = (level.tokens * usize::from(byte == b'}'), 0),
            b'<' => level.clauses += CLAUSE,
            _ if is_word(byte) => {
                length = rest.bytes().take_while(|&byte| is_word(byte)).count();
                match &rest[..length] {
                    "if" | "for" | "while" | "do" | "with" => level.clauses += CLAUSE,
                    "return" | "case" | "new" | "await" | "typeof" | "void" | "delete" | "yield" | "keyof" => {}
                    _ => is_operand = true,
                }
                if after_operand && on_new_line {
                    level.tokens = 0;
                }
            }
            _ => {}
        }
        level.tokens += 1;
        let depth = level.base + level.tokens + level.clauses;
        if depth > MAX_DEPTH {
            return Err(Fault::new("The program is nested too deeply. Split this into several statements.", at));
        }
        if opens {
            let inner = Level { base: depth + BRACKET, in_template: length > 1, ..Level::default() };
            outer.push(std::mem::replace(&mut level, inner));
        }
        at += length;
        after_operand = is_operand;
        on_new_line = false;
    }
    Ok(())
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The length of the space or comment that `text` starts with.
fn blank_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'/', b'/', ..] => Some(text.find(['\n', '\r']).unwrap_or(text.len())),
        [b'/', b'*', ..] => Some(text[2..].find("*/").map_or(text.len(), |end| end + 4)),
        [byte, ..] if byte.is_ascii_whitespace() => Some(1),
        _ => None,
    }
}

/// The length of a string, a regular expression, or a template as far as its next `${`.
fn quoted_length(text: &str, quote: u8) -> usize {
    let bytes = text.as_bytes();
    let mut at = 1;
    let mut in_class = false;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' => at += 1,
            b'$' if quote == b'`' && bytes.get(at + 1) == Some(&b'{') => return at + 2,
            b'[' | b']' if quote == b'/' => in_class = byte == b'[',
            b'\n' if quote != b'`' => return 1,
            _ if byte == quote && !in_class => return at + 1,
            _ => {}
        }
        at += 1;
    }
    1
}
