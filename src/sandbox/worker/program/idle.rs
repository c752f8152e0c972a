//! Whether statements only prepare. Only then may a function that the program never calls be called for it.

use oxc_ast::ast::Statement;
use oxc_span::{GetSpan, Span};

use super::survey::{Survey, TOP};

/// Globals that only compute. Any other, such as a primitive, `console` or `eval`, counts as acting.
const HARMLESS: &str = "input dryRun undefined NaN Infinity Array BigInt Boolean Date Error Intl JSON Map Math Number \
    Object RegExp Set String Symbol TextDecoder TextEncoder TypeError RangeError URL URLSearchParams Uint8Array WeakMap \
    WeakSet atob btoa crypto decodeURIComponent encodeURIComponent isFinite isNaN parseFloat parseInt performance \
    structuredClone";

pub fn is_declaration(statement: &Statement) -> bool {
    statement.is_declaration() || statement.is_module_declaration()
}

/// They are declarations, and whatever they run as they are made can reach nothing but values.
pub fn only_prepare(survey: &Survey, statements: &[&Statement]) -> bool {
    let runs_code =
        |span: &Span| survey.calls.iter().any(|call| call.function == TOP && span.contains_inclusive(call.span));
    !survey.awaits
        && statements.iter().all(|statement| is_declaration(statement))
        && !reaches_outside(survey, statements.iter().map(|statement| statement.span()).filter(runs_code).collect())
}

/// Follows each name that the code mentions to its declaration, whether or not it is called.
fn reaches_outside(survey: &Survey, mut code: Vec<Span>) -> bool {
    let mut next = 0;
    while let Some(&span) = code.get(next) {
        next += 1;
        for reference in survey.references.iter().filter(|reference| span.contains_inclusive(reference.span)) {
            match survey.resolve(reference.name, reference.span) {
                None if !HARMLESS.split(' ').any(|name| name == reference.name) => return true,
                Some(binding) if binding.function == TOP && !code.contains(&binding.declaration) => {
                    code.push(binding.declaration);
                }
                _ => {}
            }
        }
    }
    false
}
