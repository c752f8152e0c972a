//! Whether statements only prepare. Only then may a function that the program never calls be called for it.

use oxc_ast::ast::{Expression, Statement};
use oxc_span::{GetSpan, Span};

use super::survey::{Survey, TOP};

/// Globals that only compute. Any other, such as a primitive, `console` or `eval`, counts as acting.
const HARMLESS: &str = "input dryRun undefined NaN Infinity Array BigInt Boolean Date Error Intl JSON Map Math Number \
    Object RegExp Set String Symbol TextDecoder TextEncoder TypeError RangeError URL URLSearchParams Uint8Array WeakMap \
    WeakSet atob btoa crypto decodeURIComponent encodeURIComponent isFinite isNaN parseFloat parseInt performance \
    structuredClone";

pub(super) fn is_harmless(global: &str) -> bool {
    HARMLESS.split(' ').any(|name| name == global)
}

/// A declaration, or a guard such as `if (!input.zone) throw ...`.
pub(super) fn is_preparation(statement: &Statement) -> bool {
    match statement {
        Statement::IfStatement(guard) => guard.alternate.is_none() && only_throws(&guard.consequent),
        _ => statement.is_declaration() || statement.is_module_declaration(),
    }
}

fn only_throws(statement: &Statement) -> bool {
    match statement {
        Statement::BlockStatement(block) => block.body.first().is_some_and(only_throws),
        _ => matches!(statement, Statement::ThrowStatement(_)),
    }
}

/// They are preparation, and whatever they run can reach nothing but values.
pub(super) fn only_prepare(survey: &Survey, statements: &[&Statement]) -> bool {
    statements.iter().all(|statement| is_preparation(statement))
        && !reach(survey, statements, |name| !is_harmless(name))
}

/// Beside the function at `entry`, they give no result and do no more than log.
pub(super) fn come_to_nothing(survey: &Survey, statements: &[&Statement], entry: Span) -> bool {
    !give_result(statements, entry) && !reach(survey, statements, |name| !is_harmless(name) && name != "console")
}

/// A value above the `function` that a program ends in is unlikely to be meant as its result.
pub(super) fn give_result(statements: &[&Statement], function: Span) -> bool {
    statements.last().is_some_and(|last| {
        let is_value = last.span().start >= function.end && !is_preparation(last) && !is_log(last);
        is_value || matches!(last, Statement::ReturnStatement(_))
    })
}

fn is_log(statement: &Statement) -> bool {
    let Statement::ExpressionStatement(statement) = statement else { return false };
    let Expression::CallExpression(call) = &statement.expression else { return false };
    call.callee.as_member_expression().is_some_and(|member| member.object().is_specific_id("console"))
}

/// Whether they await, or run code that leads to a global which `acts`. Each name that the code mentions is followed to
/// its declaration, whether or not it is called.
fn reach(survey: &Survey, statements: &[&Statement], acts: fn(&str) -> bool) -> bool {
    let runs_code =
        |span: &Span| survey.calls.iter().any(|call| call.function == TOP && span.contains_inclusive(call.span));
    let mut code = Vec::from_iter(statements.iter().map(|statement| statement.span()).filter(runs_code));
    let mut next = 0;
    while let Some(&span) = code.get(next) {
        next += 1;
        for reference in survey.references.iter().filter(|reference| span.contains_inclusive(reference.span)) {
            match survey.resolve(reference.name, reference.span) {
                None if acts(reference.name) => return true,
                Some(binding) if binding.function == TOP && !code.contains(&binding.declaration) => {
                    code.push(binding.declaration);
                }
                _ => {}
            }
        }
    }
    survey.awaits
}
