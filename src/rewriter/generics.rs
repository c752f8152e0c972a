//! `new Set<Ap>(aps)` is valid JavaScript too: two comparisons. Tells which of the two readings a program means.

use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, Program, TSType, TSTypeName, TSTypeParameterInstantiation};
use oxc_ast_visit::Visit;
use oxc_span::GetSpan;

use super::survey::{Holds, Survey};

/// The globals that it makes sense to compare.
const VALUES: [&str; 5] = ["input", "dryRun", "undefined", "NaN", "Infinity"];

/// Whether TypeScript could read a program, which JavaScript has parsed, differently.
pub(super) fn are_possible(code: &str, survey: &Survey) -> bool {
    let opens_arguments = |at: usize| code[at + 1..].trim_start().starts_with(['(', '`', '/']);
    survey.has_less_than && code.match_indices('>').any(|(at, _)| !code[..at].ends_with('=') && opens_arguments(at))
}

/// Whether a call in TypeScript's reading makes no sense as comparisons: those would compare a function, or a type.
pub(super) fn are_meant(typescript: &Program, survey: &Survey) -> bool {
    let mut reader = Reader { survey, are_meant: false };
    reader.visit_program(typescript);
    reader.are_meant
}

struct Reader<'s, 'a> {
    survey: &'s Survey<'a>,
    are_meant: bool,
}

impl<'a> Visit<'a> for Reader<'_, '_> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        let (callee, types) = match node {
            AstKind::CallExpression(call) => (&call.callee, &call.type_arguments),
            AstKind::NewExpression(call) => (&call.callee, &call.type_arguments),
            AstKind::TaggedTemplateExpression(call) => (&call.tag, &call.type_arguments),
            _ => return,
        };
        self.are_meant |= types.as_ref().is_some_and(|types| self.is_generic(callee, types));
    }
}

impl Reader<'_, '_> {
    fn is_generic(&self, callee: &Expression, types: &TSTypeParameterInstantiation) -> bool {
        let mut evidence = Evidence { survey: self.survey, of_type: false, of_value: false };
        evidence.visit_ts_type_parameter_instantiation(types);
        let calls_function =
            callee.get_identifier_reference().is_some_and(|name| match self.survey.resolve(&name.name, name.span) {
                Some(binding) => matches!(binding.holds, Holds::Function | Holds::Class),
                None => !VALUES.contains(&name.name.as_str()),
            });
        // With a comma, as in `[a < b, c > (d)]`, the comparisons are separate and may well be meant.
        (calls_function && types.params.len() == 1) || (!evidence.of_value && (evidence.of_type || calls_function))
    }
}

/// What stands between the angle brackets.
struct Evidence<'s, 'a> {
    survey: &'s Survey<'a>,
    of_type: bool,
    of_value: bool,
}

impl<'a> Visit<'a> for Evidence<'_, '_> {
    fn visit_ts_type(&mut self, part: &TSType<'a>) {
        let name = match part {
            TSType::TSTypeReference(reference) => {
                reference.type_arguments.iter().for_each(|types| self.visit_ts_type_parameter_instantiation(types));
                match &reference.type_name {
                    TSTypeName::IdentifierReference(name) => name.name.as_str(),
                    _ => return self.of_value = true,
                }
            }
            TSType::TSStringKeyword(_) => "string",
            TSType::TSNumberKeyword(_) => "number",
            TSType::TSBooleanKeyword(_) => "boolean",
            TSType::TSBigIntKeyword(_) => "bigint",
            TSType::TSObjectKeyword(_) => "object",
            TSType::TSAnyKeyword(_) => "any",
            TSType::TSUnknownKeyword(_) => "unknown",
            TSType::TSNeverKeyword(_) => "never",
            TSType::TSTypeLiteral(_) | TSType::TSTupleType(_) | TSType::TSTypeQuery(_) => return self.of_type = true,
            _ => return oxc_ast_visit::walk::walk_ts_type(self, part),
        };
        match self.survey.resolve(name, part.span()) {
            Some(binding) if binding.holds != Holds::Class => self.of_value = true,
            None if VALUES.contains(&name) => self.of_value = true,
            _ => self.of_type = true,
        }
    }
}
