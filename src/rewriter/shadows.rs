//! Lets a variable take the name of the global that fills it, as in `const zones = await zones()`.

use oxc_ast::ast::Program;
use oxc_ast::ast::VariableDeclarationKind::{Const, Let, Var};
use oxc_span::GetSpan;

use super::edits::Edits;
use super::survey::{Reference, Survey, TOP};
use crate::primitives::Primitive;

/// `dryRun` is no lookup: `dryRun ?? true` must never turn out false by our doing.
pub(super) fn reach_globals(survey: &Survey, edits: &mut Edits) {
    let is_lookup = |reference: &&Reference| match reference.name {
        "input" => !reference.is_shorthand,
        name => reference.is_callee && Primitive::named(name).is_some_and(|primitive| primitive.is_lookup),
    };
    for reference in survey.references.iter().filter(is_lookup).filter(|it| is_sure_to_throw(survey, it)) {
        edits.insert(reference.span.start, "globalThis.");
    }
}

/// As in a script, where `var input` leaves the global's value alone.
pub(super) fn keep_input(program: &Program, survey: &Survey, edits: &mut Edits) {
    if let Some(first) = program.body.first()
        && survey.visible("input", TOP).any(|binding| binding.keyword == Some(Var))
    {
        edits.insert(first.span().start, ";var input=globalThis.input;");
    }
}

/// It is read in its own variable's initialiser, and hides nothing but the global.
fn is_sure_to_throw(survey: &Survey, reference: &Reference) -> bool {
    let mut visible = survey.visible(reference.name, reference.span);
    let (Some(binding), None) = (visible.next(), visible.next()) else { return false };
    matches!(binding.keyword, Some(Const | Let))
        && binding.function == reference.function
        && binding.declaration.contains_inclusive(reference.span)
}
