//! Parses a program as JavaScript if it is that, and otherwise as TypeScript.

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::Program;
use oxc_ast_visit::Visit;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{SourceType, Span};

use super::survey::Survey;
use super::{Fault, generics};

const PARENTHESIS: &str = ";(";

pub(super) struct Parsed<'a> {
    pub program: Program<'a>,
    pub survey: Survey<'a>,
    /// Where a parenthesis was put in, to make an expression of the program's end.
    pub parenthesis: Option<usize>,
}

pub(super) fn program<'a>(allocator: &'a Allocator, code: &'a str) -> Result<Parsed<'a>, Fault> {
    let fault = match either_language(allocator, code) {
        Ok(parsed) => return Ok(parsed),
        Err(fault) => fault,
    };
    let Some(at) = trailing_literal(code, fault.at) else { return Err(fault) };
    // After `if (a)` or `return`, the literal is no statement of its own, and must not be made one.
    if code[..at].trim_end().ends_with("return") || either_language(allocator, &code[..at]).is_err() {
        return Err(fault);
    }
    let mut literal = code[at..].trim_end();
    while let Some((before, _)) = literal.rsplit_once('\n').filter(|(_, last)| last.trim_start().starts_with("//")) {
        literal = before.trim_end();
    }
    let literal = literal.trim_end_matches(';');
    let wrapped = allocator.alloc_str(&format!("{}{PARENTHESIS}{literal}\n)", &code[..at]));
    match either_language(allocator, wrapped) {
        Ok(parsed) => Ok(Parsed { parenthesis: Some(at), ..parsed }),
        Err(second) if (fault.at + 1..at + literal.len()).contains(&offset_as_sent(second.at, Some(at))) => {
            Err(Fault { at: offset_as_sent(second.at, Some(at)), ..second })
        }
        Err(_) => Err(fault),
    }
}

pub(super) fn offset_as_sent(offset: usize, parenthesis: Option<usize>) -> usize {
    parenthesis.filter(|&at| offset > at).map_or(offset, |at| offset.saturating_sub(PARENTHESIS.len()).max(at))
}

pub(super) fn offset_as_parsed(offset: usize, parenthesis: Option<usize>) -> usize {
    parenthesis.filter(|&at| offset >= at).map_or(offset, |_| offset + PARENTHESIS.len())
}

/// An object or a nameless function cannot start a statement. Finds one that starts the least indented line.
fn trailing_literal(code: &str, fault: usize) -> Option<usize> {
    let starts = super::line_starts(code).take_while(|&start| start <= fault);
    let literals = starts.filter_map(|start| {
        let line = code[start..].trim_start_matches([' ', '\t']);
        let function = line.strip_prefix("async").unwrap_or(line).trim_start_matches(' ').strip_prefix("function");
        let is_literal = line.starts_with('{') || function.is_some_and(|rest| rest.trim_start().starts_with('('));
        let at = code.len() - line.len();
        is_literal.then_some((at - start, at))
    });
    literals.min_by_key(|&(indent, at)| (indent, std::cmp::Reverse(at))).map(|(_, at)| at)
}

fn either_language<'a>(allocator: &'a Allocator, code: &'a str) -> Result<Parsed<'a>, Fault> {
    let surveyed = |program: Program<'a>| Parsed { survey: Survey::of(&program), program, parenthesis: None };
    match parse(allocator, code, SourceType::mjs()).map(surveyed) {
        Ok(parsed) if generics::are_possible(code, &parsed.survey) => match typescript(allocator, code) {
            Ok(program) if generics::are_meant(&program, &parsed.survey) => Ok(surveyed(program)),
            _ => Ok(parsed),
        },
        Ok(parsed) => Ok(parsed),
        // The reading that got further is the one that the author meant.
        Err(first) => typescript(allocator, code)
            .map(surveyed)
            .map_err(|second| if first.at > second.at { first } else { second }),
    }
}

pub(super) fn typescript<'a>(allocator: &'a Allocator, code: &'a str) -> Result<Program<'a>, Fault> {
    parse(allocator, code, SourceType::ts().with_module(true))
}

fn parse<'a>(allocator: &'a Allocator, code: &'a str, language: SourceType) -> Result<Program<'a>, Fault> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(allocator, code, language).with_options(options).parse();
    let Some(error) = parsed.diagnostics.errors().next() else { return Ok(parsed.program) };
    let label = error.labels.iter().find(|label| label.primary()).or(error.labels.iter().next());
    let at = label.map_or(code.len(), |label| label.offset() as usize);
    let ending = if at >= code.trim_end().len() { ": the program ends too soon. Close every bracket" } else { "" };
    let token = label.and_then(|label| code.get(at..at + label.len() as usize)).filter(|token| !token.is_empty());
    let found = token.filter(|_| error.message == "Unexpected token").map(|token| format!(" `{token:.40}`"));
    Err(Fault::new(format!("{}{}{ending}", error.message, found.unwrap_or_default()), at))
}

/// Whether `code` is a program in which the byte `at` lies in a comment, string or regular expression.
pub(super) fn is_quoted(code: &str, at: usize) -> bool {
    struct Literals(Vec<Span>);
    impl<'a> Visit<'a> for Literals {
        fn enter_node(&mut self, node: AstKind<'a>) {
            match node {
                AstKind::StringLiteral(literal) => self.0.push(literal.span),
                AstKind::RegExpLiteral(literal) => self.0.push(literal.span),
                _ => {}
            }
        }
    }
    let allocator = Allocator::default();
    typescript(&allocator, code).is_ok_and(|program| {
        let mut quoted = Literals(program.comments.iter().map(|comment| comment.span).collect());
        quoted.visit_program(&program);
        quoted.0.iter().any(|span| (span.start..span.end).contains(&(at as u32)))
    })
}
