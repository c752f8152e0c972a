//! Names what a program tried to call. QuickJS says only "not a function", at a position near the call's arguments.

use oxc_allocator::Allocator;

use super::parse;
use super::survey::{Call, Holds, Survey};

const LONGEST_NAME: usize = 60;
const NAMESPACES: [&str; 7] = ["console", "JSON", "Object", "Array", "Math", "Promise", "Date"];

/// The callees that may have failed at the byte `at` of `code`, innermost first. `f(g(x))` has one position for both.
pub(super) fn suspects(code: &str, at: usize) -> Vec<String> {
    let allocator = Allocator::default();
    let Ok(parsed) = parse::program(&allocator, code) else { return Vec::new() };
    let survey = &parsed.survey;
    let text = parsed.program.source_text;
    let at = parse::offset_as_parsed(at, parsed.parenthesis) as u32;
    let mut around = Vec::from_iter(survey.calls.iter().filter(|call| may_fail_at(call, at, text)));
    around.sort_by_key(|call| call.span.size());
    let Some(&innermost) = around.first() else { return Vec::new() };
    // A name in a later argument would have moved the position on.
    let is_last = |call: &Call| {
        let later = innermost.span.end..call.span.end;
        !survey.references.iter().any(|it| it.function == call.function && later.contains(&it.span.start))
    };
    around.retain(|call| call.function == innermost.function && is_last(call) && !is_known(survey, call, text));
    if around.is_empty() {
        around.push(innermost);
    }
    around.iter().map(|call| abbreviate(call.callee.source_text(text))).collect()
}

/// QuickJS places a token at the latest name or space, so a call may be placed at the last of those in its callee.
fn may_fail_at(call: &Call, at: u32, text: &str) -> bool {
    let is_name = |character: char| character.is_alphabetic() || "_$#".contains(character);
    let rest = text.get(at as usize..call.callee.end as usize).unwrap_or("");
    let rest = rest.trim_start_matches(|character: char| is_name(character) || character.is_numeric());
    let mut unquoted = rest.split(['"', '\'', '`']).step_by(2).flat_map(str::chars);
    (call.span.start..call.span.end).contains(&at) && !unquoted.any(|it| is_name(it) || it.is_whitespace())
}

/// A function that the program declares, a global, or most likely a method of a built-in.
fn is_known(survey: &Survey, call: &Call, text: &str) -> bool {
    let callee = call.callee.source_text(text);
    match callee.split_once('.') {
        Some((owner, method)) => NAMESPACES.contains(&owner) && !method.contains(['.', '(']),
        None if callee.contains(['(', '[']) => false,
        None => survey.resolve(callee, call.callee).is_none_or(|binding| binding.holds != Holds::Unknown),
    }
}

/// On one line, and without the arguments of the calls in it.
fn abbreviate(callee: &str) -> String {
    let mut short = String::new();
    let mut hidden = 0;
    for character in callee.lines().flat_map(|line| line.trim().chars()) {
        match character {
            '(' if hidden > 0 => hidden += 1,
            '(' if short.ends_with(|last: char| last.is_alphanumeric() || "_$>)]".contains(last)) => hidden = 1,
            ')' if hidden > 0 => {
                hidden -= 1;
                short.push_str(if hidden == 0 { "(...)" } else { "" });
            }
            _ if hidden == 0 => short.push(character),
            _ => {}
        }
    }
    match short.char_indices().nth_back(LONGEST_NAME) {
        Some((cut, _)) => format!("…{}", &short[cut..]),
        None => short,
    }
}
