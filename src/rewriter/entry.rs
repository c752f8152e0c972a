//! Decides what a program's result is: what it returns, its last expression, or the function that it only defines.

use oxc_ast::ast::*;
use oxc_span::{GetSpan, Span};

use super::arguments::Role;
use super::edits::Edits;
use super::survey::{Survey, TOP};
use super::{Fault, arguments, erase, idle, shadows};

const NO_MODULES: &str = "There are no modules to import. call, paginate, search_endpoints, URL, crypto and the \
                          rest are globals: remove the import.";
/// Gives a position to a statement that QuickJS gives none, such as a `return`. It compiles to nothing.
const POSITION_MARK: &str = ";0;";

/// The text to put around the program, and what its author should know of how it was read.
pub(super) struct Arrangement {
    pub opening: String,
    pub closing: String,
    pub warning: Option<String>,
}

/// A function that the top level names.
struct Named<'p, 'a> {
    name: &'a str,
    span: Span,
    parameters: &'p FormalParameters<'a>,
    is_async: bool,
}

struct Arranger<'p, 'a> {
    program: &'p Program<'a>,
    survey: &'p Survey<'a>,
    edits: &'p mut Edits,
    functions: Vec<Named<'p, 'a>>,
    /// What follows the program's last statement.
    ending: Option<String>,
    /// What comes before the program, and throws if its function lacks an argument.
    checks: String,
    warning: Option<String>,
    /// Mentions of a function in an export, which do not call it.
    exports: Vec<Span>,
}

/// Edits the program into the body of an async function.
pub(super) fn arrange<'a>(program: &Program<'a>, survey: &Survey<'a>, edits: &mut Edits) -> Result<Arrangement, Fault> {
    if let Some(at) = survey.dynamic_import {
        return Err(Fault::new(NO_MODULES, at as usize));
    }
    if let Some(hashbang) = &program.hashbang {
        edits.replace(hashbang.span.start, hashbang.span.end, "");
    }
    keep_variables(program, edits);
    shadows::keep_input(program, survey, edits);
    survey.unpositioned.iter().for_each(|&at| edits.insert(at, POSITION_MARK));
    let is_code =
        |statement: &&Statement| !matches!(statement, Statement::EmptyStatement(_)) && !erase::is_type(statement);
    let mut statements: Vec<_> = program.body.iter().filter(is_code).collect();
    if let (Some(text), true) = (program.directives.last(), statements.is_empty()) {
        edits.insert(text.span.start, "return ");
    }
    let mut arranger = Arranger {
        program,
        survey,
        edits,
        functions: Vec::new(),
        ending: None,
        checks: String::new(),
        warning: None,
        exports: Vec::new(),
    };
    statements.iter().for_each(|statement| arranger.note_functions(statement));
    let mut default = None;
    for statement in &statements {
        default = arranger.unexport(statement)?.or(default);
    }
    statements.retain(|statement| !is_export_only(survey, statement) && !is_function(statement));
    match default {
        Some(name) => arranger.run_default(name, &statements)?,
        None => arranger.run_uncalled(&statements)?,
    }
    if arranger.ending.is_none()
        && let Some(last) = statements.pop()
    {
        arranger.give_value(last);
        arranger.run_last(last, &statements)?;
    }
    let started = statements.iter().filter(|statement| arranger.keep_started(statement)).count();
    let Arranger { ending, checks, warning, .. } = arranger;
    let ending = ending.map_or(String::new(), |ending| format!(";return {ending}"));
    shadows::reach_globals(survey, edits);
    // The program gets a line of its own, since QuickJS counts some columns of the first line one short.
    Ok(if started == 0 {
        Arrangement { opening: checks + "let $kept;(async()=>{\n", closing: format!("\n{ending}}})()"), warning }
    } else {
        // The program is an argument, so that it cannot see these variables.
        let opening = "let $kept;(async(program,started=[])=>{const result=await program(started),\
                       all=await Promise.all(started);return result===undefined?all.pop():result})(async $started=>{\n";
        Arrangement { opening: checks + opening, closing: format!("\n{ending}}})"), warning }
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
            _ => return Ok(common_js_export(self.survey, statement).map(|value| self.export_value(start, value))),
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

    /// How often the program mentions a function, outside the function itself and its exports.
    fn uses(&self, function: &Named) -> usize {
        let is_use = |span: Span| !self.exports.iter().chain([&function.span]).any(|own| own.contains_inclusive(span));
        self.survey.uses(function.name, TOP).filter(|reference| is_use(reference.span)).count()
    }

    /// `// main();` is how an author says not to run it, with whatever words around it.
    fn is_commented_out(&self, name: &str) -> bool {
        let is_in_name = |character: char| character.is_alphanumeric() || "_$".contains(character);
        self.program.comments.iter().any(|comment| {
            let text = comment.content_span().source_text(self.program.source_text);
            text.match_indices(name).any(|(at, _)| {
                !text[..at].ends_with(is_in_name) && text[at + name.len()..].trim_start().starts_with('(')
            })
        })
    }

    /// Fails if the program is otherwise idle, since a run that did nothing must not pass for a success.
    fn leave_uncalled(&mut self, name: &str, function: Span, is_idle: bool) -> Result<(), Fault> {
        let message = match name {
            "$default" => "The program's function did not run, since the program has other statements too and never \
                           calls it. If it should run, name it and call it."
                .to_owned(),
            _ if self.is_commented_out(name) => {
                format!("{name} did not run, since only a comment calls it. Such a function is never called for you.")
            }
            _ => {
                format!("{name} did not run, since the program never calls it. If it should, end with: return {name}()")
            }
        };
        if is_idle {
            return Err(Fault::new(message, function.start as usize));
        }
        self.warning = Some(message);
        Ok(())
    }

    fn arguments(&mut self, name: &str, role: Role, parameters: &FormalParameters<'a>) -> String {
        let arguments = arguments::of(self.survey, name, role, parameters);
        self.checks = arguments.checks;
        arguments.list
    }

    fn note_called(&mut self, name: &str) {
        self.warning = Some(format!(
            "The program only defines {name} and never calls it, so it was called for you. To call it yourself, end \
             with: return {name}()"
        ));
    }

    /// An export says which function is the entry, so the preparation beside it may do anything.
    fn run_default(&mut self, name: &str, statements: &[&Statement]) -> Result<(), Fault> {
        match self.functions.iter().find(|function| function.name == name) {
            None => self.ending = Some(name.to_owned()),
            Some(function) if self.uses(function) > 0 => {}
            Some(&Named { parameters, .. })
                if statements.iter().all(|it| idle::is_preparation(it)) && !self.is_commented_out(name) =>
            {
                self.ending = Some(format!("{name}({})", self.arguments(name, Role::Entry, parameters)));
            }
            Some(&Named { span, .. }) => {
                self.leave_uncalled(name, span, idle::come_to_nothing(self.survey, statements, span))?;
            }
        }
        Ok(())
    }

    /// An unused function beside code that does the work must not run: it might change something.
    fn run_uncalled(&mut self, statements: &[&Statement]) -> Result<(), Fault> {
        let unused: Vec<_> = self.functions.iter().filter(|function| self.uses(function) == 0).collect();
        if unused.is_empty() {
            return Ok(());
        }
        let main = unused.iter().find(|function| function.name == "main");
        let withheld = unused.iter().find(|function| self.is_commented_out(function.name));
        let only_prepares = idle::only_prepare(self.survey, statements);
        if withheld.is_some() || !only_prepares {
            let may_be_meant =
                |it: &&&Named| !self.is_commented_out(it.name) && !idle::give_result(statements, it.span);
            let Some(&&Named { name, span, .. }) = main.or(unused.iter().find(may_be_meant)).or(withheld) else {
                return Ok(());
            };
            let is_idle = only_prepares || main.is_some() && idle::come_to_nothing(self.survey, statements, span);
            return self.leave_uncalled(name, span, is_idle);
        }
        if let (None, [first, second, ..]) = (main, &unused[..]) {
            let message = format!(
                "Neither {} nor {1} is ever called. End with a call, such as: return {1}()",
                first.name, second.name
            );
            return Err(Fault::new(message, second.span.start as usize));
        }
        let &Named { name, parameters, .. } = *main.unwrap_or(&unused[0]);
        self.ending = Some(format!("{name}({})", self.arguments(name, role(name), parameters)));
        self.note_called(name);
        Ok(())
    }

    /// Calls the function that a program ends in, or returns, if all before it only prepares.
    fn run_last(&mut self, last: &Statement<'a>, before: &[&Statement]) -> Result<(), Fault> {
        let value = match last {
            Statement::ExpressionStatement(last) => Some(&last.expression),
            Statement::ReturnStatement(last) => last.argument.as_ref(),
            _ => None,
        };
        let Some(value) = value else { return Ok(()) };
        let named = self.named(value).filter(|function| self.uses(function) == 1);
        let name = named.map_or("$default", |function| function.name);
        let literal = function_literal(value).map(|(parameters, _)| parameters);
        let Some(parameters) = literal.or(named.map(|function| function.parameters)) else { return Ok(()) };
        if !idle::only_prepare(self.survey, before) || self.is_commented_out(name) {
            return self.leave_uncalled(name, value.span(), idle::come_to_nothing(self.survey, before, value.span()));
        }
        let call = format!(")({})", self.arguments(name, role(name), parameters));
        self.edits.insert(value.span().start, "(");
        self.edits.insert(value.span().end, call);
        if literal.is_none() {
            self.note_called(name);
        }
        Ok(())
    }

    /// Makes the last statement return its value, as a console would show it.
    fn give_value(&mut self, statement: &Statement) {
        match statement {
            Statement::ExpressionStatement(last) => {
                let value = without_void(&last.expression);
                self.edits.replace(last.span.start, value.span().start, "return ");
            }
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
                // A promise is returned and not awaited, so its rejection passes the catch by, as it would have.
                self.give_last_value(&attempt.block);
                attempt.handler.iter().for_each(|handler| self.give_last_value(&handler.body));
            }
            _ => {}
        }
    }

    fn give_last_value(&mut self, block: &BlockStatement) {
        let Some(last) = block.body.last() else { return };
        if matches!(last, Statement::ExpressionStatement(_)) {
            self.edits.insert(last.span().start, POSITION_MARK);
        }
        self.give_value(last);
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

fn role(name: &str) -> Role {
    match name {
        "$default" => Role::Entry,
        "main" => Role::Main,
        _ => Role::Helper,
    }
}

fn function_literal<'p, 'a>(expression: &'p Expression<'a>) -> Option<(&'p FormalParameters<'a>, bool)> {
    match expression.get_inner_expression() {
        Expression::ArrowFunctionExpression(arrow) => Some((&arrow.params, arrow.r#async)),
        Expression::FunctionExpression(function) => Some((&function.params, function.r#async)),
        _ => None,
    }
}

fn without_void<'p, 'a>(expression: &'p Expression<'a>) -> &'p Expression<'a> {
    match expression {
        Expression::UnaryExpression(unary) if unary.operator.is_void() && unary.argument.is_call_expression() => {
            &unary.argument
        }
        _ => expression,
    }
}

fn common_js_export<'p, 'a>(survey: &Survey, statement: &'p Statement<'a>) -> Option<&'p Expression<'a>> {
    let Statement::ExpressionStatement(statement) = statement else { return None };
    let Expression::AssignmentExpression(assignment) = &statement.expression else { return None };
    let target = assignment.left.as_member_expression()?;
    let is_export = target.is_specific_member_access("module", "exports") && survey.resolve("module", TOP).is_none();
    is_export.then_some(&assignment.right)
}

fn is_export_only(survey: &Survey, statement: &Statement) -> bool {
    matches!(statement, Statement::ExportNamedDeclaration(_) | Statement::ExportDefaultDeclaration(_))
        || common_js_export(survey, statement).is_some()
}

fn is_function(statement: &Statement) -> bool {
    matches!(statement, Statement::FunctionDeclaration(_))
}

/// `{ zones, aps }` and `{ total: 3 }` parse as blocks that do nothing.
fn is_object(block: &BlockStatement) -> bool {
    let is_bare = |statement: &ExpressionStatement| statement.span == statement.expression.span();
    let are_names = |list: &[Expression]| list.iter().all(Expression::is_identifier_reference);
    let (has_label, members) = match &block.body[..] {
        [Statement::LabeledStatement(member)] => (true, &member.body),
        [members] => (false, members),
        _ => return false,
    };
    let Statement::ExpressionStatement(members) = members else { return false };
    is_bare(members)
        && match &members.expression {
            Expression::SequenceExpression(list) => are_names(&list.expressions[usize::from(has_label)..]),
            value => has_label || value.is_identifier_reference(),
        }
}
