//! Decides what a program's result is: what it returns, its last expression, or the function that it only defines.

use oxc_ast::ast::*;
use oxc_span::{GetSpan, Span};

use super::edits::Edits;
use super::survey::{PRIMITIVES, Survey};
use super::{Fault, erase};

const NO_MODULES: &str = "There are no modules to import. call, paginate, search_endpoints, URL, crypto and the \
                          rest are globals: remove the import.";

/// A function that the top level names.
struct Named<'p, 'a> {
    name: &'a str,
    span: Span,
    parameters: &'p FormalParameters<'a>,
    is_async: bool,
}

struct Arranger<'p, 'a> {
    survey: &'p Survey<'a>,
    edits: &'p mut Edits,
    functions: Vec<Named<'p, 'a>>,
    /// What follows the program's last statement.
    ending: Option<String>,
    /// Mentions of a function in an export, which do not call it.
    exports: Vec<Span>,
}

/// Edits the program into the body of an async function, and gives the text to put before and after it.
pub fn arrange<'a>(
    program: &Program<'a>,
    survey: &Survey<'a>,
    edits: &mut Edits,
) -> Result<(&'static str, String), Fault> {
    if let Some(at) = survey.dynamic_import {
        return Err(Fault::new(NO_MODULES, at as usize));
    }
    if let Some(hashbang) = &program.hashbang {
        edits.replace(hashbang.span.start, hashbang.span.end, "");
    }
    keep_variables(program, edits);
    // An expression statement does get a position, and this one compiles to nothing.
    survey.unplaced.iter().for_each(|&at| edits.insert(at, ";0;"));
    let is_code =
        |statement: &&Statement| !matches!(statement, Statement::EmptyStatement(_)) && !erase::is_type(statement);
    let mut statements: Vec<_> = program.body.iter().filter(is_code).collect();
    if let (Some(text), true) = (program.directives.last(), statements.is_empty()) {
        edits.insert(text.span.start, "return ");
    }
    let mut arranger = Arranger { survey, edits, functions: Vec::new(), ending: None, exports: Vec::new() };
    statements.iter().for_each(|statement| arranger.note_functions(statement));
    let mut default = None;
    for statement in &statements {
        default = arranger.unexport(statement)?.or(default);
    }
    statements.retain(|statement| !is_export_only(statement) && !is_function(statement));
    match default {
        Some(name) => arranger.run_default(name),
        None => arranger.run_uncalled(&statements)?,
    }
    if arranger.ending.is_none()
        && let Some(last) = statements.pop()
    {
        arranger.give_value(last);
    }
    let started = statements.iter().filter(|statement| arranger.keep_started(statement)).count();
    let ending = arranger.ending.map_or(String::new(), |ending| format!(";return {ending}"));
    survey.shadowed.iter().for_each(|&at| edits.insert(at, "globalThis."));
    // The program gets a line of its own, since QuickJS counts some columns of the first line one short.
    Ok(if started == 0 {
        ("let $kept;(async()=>{\n", format!("\n{ending}}})()"))
    } else {
        let wait = "const all=await Promise.all($started);return result===undefined?all.pop():result";
        ("let $kept;(async $started=>{const result=await(async()=>{\n", format!("\n{ending}}})();{wait}}})([])"))
    })
}

/// Keeps the program's data alive past its end: freeing a large list row by row is wasted on a heap that is dropped whole.
fn keep_variables(program: &Program, edits: &mut Edits) {
    let variables = program.body.iter().filter_map(|statement| match statement {
        Statement::VariableDeclaration(variables) if !variables.declare => Some(&variables.declarations),
        _ => None,
    });
    let bindings = variables.flatten().flat_map(|variable| variable.id.get_binding_identifiers());
    let names = Vec::from_iter(bindings.map(|binding| binding.name.as_str()));
    if let (Some(first), false) = (program.body.first(), names.is_empty() || program.source_text.contains("$kept")) {
        edits.insert(first.span().start, format!(";$kept=()=>[{}];", names.join(",")));
    }
}

impl<'p, 'a> Arranger<'p, 'a> {
    fn note_functions(&mut self, statement: &'p Statement<'a>) {
        let declaration = match statement {
            Statement::ExportDeclaration(export) => Some(&export.declaration),
            Statement::ExportDefaultDeclaration(export) => {
                if let ExportDefaultDeclarationKind::FunctionDeclaration(function) = &export.declaration {
                    self.note_function(function);
                }
                None
            }
            _ => statement.as_declaration(),
        };
        match declaration {
            Some(Declaration::FunctionDeclaration(function)) => self.note_function(function),
            Some(Declaration::VariableDeclaration(variables)) => {
                for variable in &variables.declarations {
                    if let Some(binding) = variable.id.get_binding_identifier()
                        && let Some((parameters, is_async)) = variable.init.as_ref().and_then(function_literal)
                    {
                        self.functions.push(Named {
                            name: binding.name.as_str(),
                            span: variable.span,
                            parameters,
                            is_async,
                        });
                    }
                }
            }
            _ => {}
        }
    }

    fn note_function(&mut self, function: &'p Function<'a>) {
        let name = function.id.as_ref().map_or("$default", |binding| binding.name.as_str());
        self.functions.push(Named {
            name,
            span: function.span,
            parameters: &function.params,
            is_async: function.r#async,
        });
    }

    /// Takes the module syntax off a statement. Gives the name of the default export, if this is it.
    fn unexport(&mut self, statement: &'p Statement<'a>) -> Result<Option<&'a str>, Fault> {
        let Span { start, end, .. } = statement.span();
        match statement {
            Statement::ImportDeclaration(_)
            | Statement::ExportAllDeclaration(_)
            | Statement::ExportFromDeclaration(_)
            | Statement::TSImportEqualsDeclaration(_) => return Err(Fault::new(NO_MODULES, start as usize)),
            Statement::ExportDeclaration(export) => self.edits.replace(start, export.declaration.span().start, ";"),
            Statement::ExportNamedDeclaration(export) => {
                self.edits.replace(start, end, ";");
                self.exports.push(export.span);
            }
            Statement::ExportDefaultDeclaration(export) => {
                let value = export.declaration.span();
                match &export.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(function) => {
                        let name = function.id.as_ref().map(|binding| binding.name.as_str());
                        self.edits.replace(start, value.start, if name.is_some() { ";" } else { ";const $default=" });
                        self.edits.insert(end, ";");
                        return Ok(name.or(Some("$default")));
                    }
                    ExportDefaultDeclarationKind::ClassDeclaration(_) => self.edits.replace(start, value.start, ";"),
                    other => return Ok(other.as_expression().map(|value| self.export_value(start, value))),
                }
            }
            _ => return Ok(common_js_export(statement).map(|value| self.export_value(start, value))),
        }
        Ok(None)
    }

    fn export_value(&mut self, start: u32, value: &'p Expression<'a>) -> &'a str {
        self.edits.replace(start, value.span().start, ";const $default=");
        if let Some((parameters, is_async)) = function_literal(value) {
            self.functions.push(Named { name: "$default", span: value.span(), parameters, is_async });
        }
        let Some(name) = self.named(value).map(|function| function.name) else { return "$default" };
        self.exports.push(value.span());
        name
    }

    fn named(&self, expression: &Expression) -> Option<&Named<'p, 'a>> {
        let Expression::Identifier(reference) = expression.get_inner_expression() else { return None };
        self.functions.iter().find(|function| function.name == reference.name.as_str())
    }

    fn is_used(&self, function: &Named) -> bool {
        let is_use = |span: Span| !self.exports.iter().chain([&function.span]).any(|own| own.contains_inclusive(span));
        self.survey.references.iter().any(|&(name, span)| name == function.name && is_use(span))
    }

    fn run_default(&mut self, name: &str) {
        self.ending = match self.functions.iter().find(|function| function.name == name) {
            Some(function) if self.is_used(function) => None,
            Some(function) => Some(format!("{name}({})", arguments(function.parameters))),
            None => Some(name.to_owned()),
        };
    }

    /// An unused helper beside code that does the work must not run: it might change something.
    fn run_uncalled(&mut self, statements: &[&Statement]) -> Result<(), Fault> {
        let ends_in_value = matches!(statements.last(), Some(Statement::ExpressionStatement(last)) if !is_log(last));
        if self.survey.returns || ends_in_value {
            return Ok(());
        }
        let unused: Vec<_> = self.functions.iter().filter(|function| !self.is_used(function)).collect();
        let only_declares = !self.survey.awaits && statements.iter().all(|statement| self.only_declares(statement));
        let entry = match (unused.iter().find(|function| function.name == "main"), &unused[..]) {
            (Some(main), _) => main,
            (None, [only]) if only_declares => only,
            (None, [first, second, ..]) if only_declares => {
                let (one, other) = (first.name, second.name);
                let message =
                    format!("Neither {one} nor {other} is ever called. End with a call, such as: return {other}()");
                return Err(Fault::new(message, second.span.start as usize));
            }
            _ => return Ok(()),
        };
        self.ending = Some(format!("{}({})", entry.name, arguments(entry.parameters)));
        Ok(())
    }

    fn only_declares(&self, statement: &Statement) -> bool {
        let starts_work =
            |variable: &VariableDeclarator| variable.init.as_ref().is_some_and(|init| self.starts_async(init));
        match statement {
            Statement::VariableDeclaration(variables) => !variables.declarations.iter().any(starts_work),
            _ => statement.is_declaration() || statement.is_module_declaration(),
        }
    }

    /// Makes the last statement return its value, as a console would show it.
    fn give_value(&mut self, statement: &Statement) {
        match statement {
            Statement::ExpressionStatement(last) => {
                let value = without_void(&last.expression);
                self.edits.replace(last.span.start, value.span().start, "return ");
                self.call_if_function(value);
            }
            Statement::ReturnStatement(last) => last.argument.iter().for_each(|value| self.call_if_function(value)),
            Statement::BlockStatement(block) if is_object(block) => self.edits.insert(block.span.start, "return "),
            Statement::BlockStatement(block) => self.give_last_value(block),
            Statement::IfStatement(choice) => {
                for branch in choice.alternate.iter().chain([&choice.consequent]) {
                    match branch {
                        Statement::BlockStatement(block) => self.give_last_value(block),
                        _ => self.give_value(branch),
                    }
                }
            }
            Statement::TryStatement(attempt) => {
                // Without the await, a rejection would pass the catch by.
                if let Some(Statement::ExpressionStatement(last)) = attempt.block.body.last() {
                    self.edits.insert(last.span.start, ";return await(");
                    self.edits.insert(last.expression.span().end, ")");
                }
                attempt.handler.iter().for_each(|handler| self.give_last_value(&handler.body));
            }
            _ => {}
        }
    }

    fn give_last_value(&mut self, block: &BlockStatement) {
        block.body.last().into_iter().for_each(|last| self.give_value(last));
    }

    fn call_if_function(&mut self, value: &Expression) {
        let is_only_use = |function: &&Named| {
            let uses = self.survey.references.iter().filter(|(name, _)| *name == function.name);
            uses.filter(|(_, span)| !function.span.contains_inclusive(*span)).count() == 1
        };
        let named = self.named(value).filter(is_only_use).map(|function| function.parameters);
        if let Some(parameters) = function_literal(value).map(|(parameters, _)| parameters).or(named) {
            let call = format!(")({})", arguments(parameters));
            self.edits.insert(value.span().start, "(");
            self.edits.insert(value.span().end, call);
        }
    }

    /// Has the run wait for an async function that a statement calls and does not await.
    fn keep_started(&mut self, statement: &Statement) -> bool {
        let Statement::ExpressionStatement(statement) = statement else { return false };
        let value = without_void(&statement.expression);
        let starts = self.starts_async(value);
        if starts {
            self.edits.replace(statement.span.start, value.span().start, "$started[$started.length]=");
        }
        starts
    }

    fn starts_async(&self, expression: &Expression) -> bool {
        let Expression::CallExpression(call) = expression.get_inner_expression() else { return false };
        match call.callee.get_inner_expression() {
            Expression::StaticMemberExpression(member) => {
                matches!(member.property.name.as_str(), "then" | "catch" | "finally")
            }
            callee => {
                let named = self.named(callee).map(|function| function.is_async);
                function_literal(callee).map(|(_, is_async)| is_async).or(named) == Some(true)
            }
        }
    }
}

fn function_literal<'p, 'a>(expression: &'p Expression<'a>) -> Option<(&'p FormalParameters<'a>, bool)> {
    match expression.get_inner_expression() {
        Expression::ArrowFunctionExpression(arrow) => Some((&arrow.params, arrow.r#async)),
        Expression::FunctionExpression(function) => Some((&function.params, function.r#async)),
        _ => None,
    }
}

/// A parameter named after a primitive gets it, a pattern picks from the primitives and `input`, and any other
/// first parameter gets `input`.
fn arguments(parameters: &FormalParameters) -> String {
    let argument = |(index, parameter): (usize, &FormalParameter)| match &parameter.pattern {
        BindingPattern::BindingIdentifier(binding) if PRIMITIVES.contains(&binding.name.as_str()) => {
            format!("globalThis.{}", binding.name.as_str())
        }
        BindingPattern::ObjectPattern(_) => "{__proto__:globalThis,...globalThis.input}".to_owned(),
        _ if index == 0 => "globalThis.input??undefined".to_owned(),
        _ => "undefined".to_owned(),
    };
    parameters.items.iter().enumerate().map(argument).collect::<Vec<_>>().join(",")
}

fn without_void<'p, 'a>(expression: &'p Expression<'a>) -> &'p Expression<'a> {
    match expression {
        Expression::UnaryExpression(unary) if unary.operator.is_void() && unary.argument.is_call_expression() => {
            &unary.argument
        }
        _ => expression,
    }
}

fn common_js_export<'p, 'a>(statement: &'p Statement<'a>) -> Option<&'p Expression<'a>> {
    let Statement::ExpressionStatement(statement) = statement else { return None };
    let Expression::AssignmentExpression(assignment) = &statement.expression else { return None };
    let target = assignment.left.as_member_expression()?;
    target.is_specific_member_access("module", "exports").then_some(&assignment.right)
}

fn is_export_only(statement: &Statement) -> bool {
    matches!(statement, Statement::ExportNamedDeclaration(_) | Statement::ExportDefaultDeclaration(_))
        || common_js_export(statement).is_some()
}

fn is_function(statement: &Statement) -> bool {
    matches!(statement, Statement::FunctionDeclaration(_))
}

fn is_log(statement: &ExpressionStatement) -> bool {
    let Expression::CallExpression(call) = &statement.expression else { return false };
    call.callee.as_member_expression().is_some_and(|member| member.object().is_specific_id("console"))
}

/// `{ zones, aps }` and `{ total: 3 }` parse as blocks that do nothing.
fn is_object(block: &BlockStatement) -> bool {
    let is_bare = |statement: &ExpressionStatement| statement.span == statement.expression.span();
    match &block.body[..] {
        [Statement::LabeledStatement(member)] => {
            matches!(&member.body, Statement::ExpressionStatement(value) if is_bare(value))
        }
        [Statement::ExpressionStatement(names)] if is_bare(names) => match &names.expression {
            Expression::SequenceExpression(list) => list.expressions.iter().all(Expression::is_identifier_reference),
            name => name.is_identifier_reference(),
        },
        _ => false,
    }
}
