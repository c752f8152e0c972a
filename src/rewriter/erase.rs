//! Takes TypeScript's syntax out of a program, and writes out the two parts of it that run: enums and
//! parameter properties.

use oxc_ast::AstKind;
use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::Fault;
use super::edits::Edits;
use super::survey::Survey;

const MODIFIERS: [&str; 6] = ["public", "private", "protected", "readonly", "override", "abstract"];

struct Eraser<'e> {
    text: &'e str,
    edits: &'e mut Edits,
    /// Where the furthest erasure so far ends.
    erased_to: u32,
    namespace: Option<u32>,
}

pub(super) fn types(program: &Program, edits: &mut Edits) -> Result<(), Fault> {
    let mut eraser = Eraser { text: program.source_text, edits, erased_to: 0, namespace: None };
    eraser.visit_program(program);
    let refusal = |at| Fault::new("A namespace can hold only types here. Use a plain object.", at as usize);
    eraser.namespace.map(refusal).map_or(Ok(()), Err)
}

/// Whether nothing of a statement is left to run.
pub(super) fn is_type(statement: &Statement) -> bool {
    match statement {
        Statement::ImportDeclaration(import) => import.import_kind.is_type(),
        Statement::ExportNamedDeclaration(export) => export.export_kind.is_type(),
        Statement::ExportFromDeclaration(export) => export.export_kind.is_type(),
        Statement::ExportDeclaration(export) => declares_type(&export.declaration),
        Statement::ExportDefaultDeclaration(export) => {
            matches!(export.declaration, ExportDefaultDeclarationKind::TSInterfaceDeclaration(_))
        }
        _ => statement.as_declaration().is_some_and(declares_type),
    }
}

fn declares_type(declaration: &Declaration) -> bool {
    match declaration {
        Declaration::TSTypeAliasDeclaration(_) | Declaration::TSInterfaceDeclaration(_) => true,
        Declaration::FunctionDeclaration(function) => function.body.is_none(),
        Declaration::TSNamespaceDeclaration(namespace) if !namespace.declare => {
            matches!(&namespace.body, TSNamespaceDeclarationBody::TSModuleBlock(block) if block.body.iter().all(is_type))
        }
        _ => declaration.declare(),
    }
}

impl<'a> Visit<'a> for Eraser<'_> {
    fn visit_statement(&mut self, statement: &Statement<'a>) {
        let span = statement.span();
        if is_type(statement) {
            return self.edits.replace(span.start, span.end, ";");
        }
        walk::walk_statement(self, statement);
        // A type may have been all that kept the next line from continuing this one.
        if self.erased_to == span.end {
            self.edits.insert(span.end, ";");
            self.erased_to = 0;
        }
    }

    fn visit_class_element(&mut self, element: &ClassElement<'a>) {
        let span = element.span();
        match element {
            ClassElement::MethodDefinition(method) if method.value.body.is_some() => {
                self.erase_modifiers(span.start, method.key.span().start);
                self.erase_mark(method.optional, method.key.span().end);
                self.assign_parameter_properties(&method.value);
            }
            ClassElement::PropertyDefinition(field) if !field.declare && !field.r#type.is_abstract() => {
                self.erase_modifiers(span.start, field.key.span().start);
                self.erase_mark(field.optional || field.definite, field.key.span().end);
            }
            ClassElement::StaticBlock(_) | ClassElement::AccessorProperty(_) => {}
            _ => return self.edits.replace(span.start, span.end, ";"),
        }
        walk::walk_class_element(self, element);
        if matches!(element, ClassElement::PropertyDefinition(_)) {
            self.edits.insert(span.end, ";");
        }
    }

    fn visit_ts_type(&mut self, _: &TSType<'a>) {}

    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::TSTypeAnnotation(_)
            | AstKind::TSTypeParameterDeclaration(_)
            | AstKind::TSTypeParameterInstantiation(_) => self.erase(node.span().start, node.span().end),
            AstKind::TSAsExpression(cast) => self.erase(cast.expression.span().end, cast.span.end),
            AstKind::TSSatisfiesExpression(cast) => self.erase(cast.expression.span().end, cast.span.end),
            AstKind::TSNonNullExpression(cast) => self.erase(cast.expression.span().end, cast.span.end),
            AstKind::TSTypeAssertion(cast) => {
                let value = cast.expression.span();
                let is_object = matches!(cast.expression, Expression::ObjectExpression(_));
                self.edits.replace(cast.span.start, value.start, if is_object { "(" } else { " " });
                if is_object {
                    self.edits.replace(value.end - 1, value.end, "})");
                }
            }
            AstKind::Function(function) => {
                if let Some(this) = &function.this_param {
                    let first = function.params.items.first().map(|parameter| parameter.span);
                    let next = first.or(function.params.rest.as_ref().map(|rest| rest.span));
                    self.erase(this.span.start, next.map_or(function.params.span.end - 1, |span| span.start));
                }
            }
            AstKind::FormalParameter(parameter) => {
                self.erase_modifiers(parameter.span.start, parameter.pattern.span().start);
                self.erase_mark(parameter.optional, parameter.pattern.span().end);
            }
            AstKind::VariableDeclarator(variable) => self.erase_mark(variable.definite, variable.id.span().end),
            AstKind::ImportSpecifier(name) if name.import_kind.is_type() => {
                let after = self.text[name.span.end as usize..].trim_start();
                self.erase(name.span.start, (self.text.len() - after.strip_prefix(',').unwrap_or(after).len()) as u32);
            }
            AstKind::Class(class) => self.erase_class_heading(class),
            AstKind::TSEnumDeclaration(declaration) => self.write_enum(declaration),
            AstKind::TSNamespaceDeclaration(namespace) => self.namespace = Some(namespace.span.start),
            AstKind::ArrowFunctionExpression(arrow) => {
                // A line break that is left after `return` or `async`, or before `=>`, would end the statement.
                if let Some(types) = &arrow.type_parameters {
                    self.erase(types.span.start, arrow.params.span.start);
                }
                if let Some(returned) = &arrow.return_type {
                    self.erase(arrow.params.span.end, returned.span.end);
                }
            }
            _ => {}
        }
    }
}

impl Eraser<'_> {
    fn erase(&mut self, start: u32, end: u32) {
        self.edits.replace(start, end, " ");
        self.erased_to = self.erased_to.max(end);
    }

    /// Erases the `?` or `!` that follows a name.
    fn erase_mark(&mut self, present: bool, from: u32) {
        if present && let Some(offset) = self.text[from as usize..].find(['?', '!']) {
            self.erase(from + offset as u32, from + offset as u32 + 1);
        }
    }

    fn erase_modifiers(&mut self, mut start: u32, end: u32) {
        for word in self.text[start as usize..end as usize].split_inclusive(char::is_whitespace) {
            if MODIFIERS.contains(&word.trim_end()) {
                self.erase(start, start + word.len() as u32);
            }
            start += word.len() as u32;
        }
    }

    fn erase_class_heading(&mut self, class: &Class) {
        if class.r#abstract {
            self.erase_modifiers(class.span.start, class.id.as_ref().map_or(class.body.span, |id| id.span).start);
        }
        if let Some(first) = class.implements.first()
            && let Some(keyword) = self.text[..first.span.start as usize].rfind("implements")
        {
            self.erase(keyword as u32, class.body.span.start);
        }
    }

    fn assign_parameter_properties(&mut self, constructor: &Function) {
        let properties = constructor.params.items.iter().filter(|parameter| parameter.has_modifier());
        let names = properties.filter_map(|parameter| parameter.pattern.get_binding_identifier());
        let assignments: String = names.map(|binding| format!(";this.{0}={0};", binding.name.as_str())).collect();
        if let Some(body) = constructor.body.as_ref().filter(|_| !assignments.is_empty()) {
            let calls_super = |statement: &&Statement| matches!(statement, Statement::ExpressionStatement(call) if call.expression.is_super_call_expression());
            let at = body.statements.iter().find(calls_super).map_or(body.span.start + 1, |call| call.span().end);
            self.edits.insert(at, assignments);
        }
    }

    fn write_enum(&mut self, declaration: &TSEnumDeclaration) {
        let mut survey = Survey::default();
        survey.visit_ts_enum_body(&declaration.body);
        let name = declaration.id.name.as_str();
        let mut pending = format!("var {name}={name}||{{}};(($enum,$value=-1)=>{{");
        let mut from = declaration.span.start;
        for member in &declaration.body.members {
            let key = member.id.static_name();
            let quoted = serde_json::Value::from(key.as_str());
            pending.push_str(&format!("$enum[{quoted}]=$value="));
            match member.initializer.as_ref().map(GetSpan::span) {
                Some(Span { start, end, .. }) => {
                    self.edits.replace(from, start, std::mem::take(&mut pending));
                    from = end;
                }
                None => pending.push_str("$value+1"),
            }
            pending.push_str(&format!(";if(typeof $value!='string')$enum[$value]={quoted};"));
            if survey.references.iter().any(|used| used.name == key.as_str()) {
                pending.push_str(&format!("const {}=$value;", key.as_str()));
            }
        }
        self.edits.replace(from, declaration.span.end, format!("{pending}}})({name});"));
    }
}
