//! One walk over a program, noting the names that it binds and uses, and what it calls. Types are left out.

use oxc_ast::AstKind;
use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::erase;

/// Stands for the function that the whole program becomes.
pub(super) const TOP: Span = Span::new(0, u32::MAX);

pub(super) struct Reference<'a> {
    pub name: &'a str,
    pub span: Span,
    /// The innermost function around it.
    pub function: Span,
    pub is_callee: bool,
    pub is_shorthand: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    Function,
    Class,
    /// An object or array literal, or what `new` gives.
    Object,
    Unknown,
}

pub(super) struct Binding<'a> {
    pub name: &'a str,
    pub declaration: Span,
    pub function: Span,
    pub holds: Holds,
    /// Of a variable.
    pub keyword: Option<VariableDeclarationKind>,
    scope: Span,
}

/// A call, a `new` or a tagged template.
pub(super) struct Call {
    pub span: Span,
    pub callee: Span,
    pub function: Span,
}

#[derive(Default)]
pub(super) struct Survey<'a> {
    pub references: Vec<Reference<'a>>,
    pub bindings: Vec<Binding<'a>>,
    pub calls: Vec<Call>,
    /// Where statements start that QuickJS gives no position, so that it would blame an earlier line for their errors.
    pub unpositioned: Vec<u32>,
    pub dynamic_import: Option<u32>,
    /// Whether it awaits outside any function.
    pub awaits: bool,
    pub has_less_than: bool,
    scopes: Vec<Span>,
    functions: Vec<Span>,
    callee: Span,
    shorthand: Span,
}

impl<'a> Survey<'a> {
    pub(super) fn of(program: &Program<'a>) -> Survey<'a> {
        let mut survey = Survey::default();
        survey.visit_program(program);
        // A last expression becomes a return.
        if let Some(Statement::ExpressionStatement(last)) = program.body.last() {
            survey.unpositioned.push(last.span.start);
        }
        survey
    }

    /// Every binding of `name` whose scope holds `span`.
    pub(super) fn visible(&self, name: &str, span: Span) -> impl Iterator<Item = &Binding<'a>> {
        self.bindings.iter().filter(move |binding| binding.name == name && binding.scope.contains_inclusive(span))
    }

    /// What `name` means at `span`. A global has no binding.
    pub(super) fn resolve(&self, name: &str, span: Span) -> Option<&Binding<'a>> {
        self.visible(name, span).min_by_key(|binding| binding.scope.size())
    }

    /// The uses of the name that is bound at `bound`.
    pub(super) fn uses(&self, name: &str, bound: Span) -> impl Iterator<Item = &Reference<'a>> {
        let scope = move |span| self.resolve(name, span).map(|binding| binding.scope);
        let own = scope(bound);
        self.references.iter().filter(move |reference| reference.name == name && scope(reference.span) == own)
    }

    fn scope(&self) -> Span {
        self.scopes.last().copied().unwrap_or(TOP)
    }

    fn function(&self) -> Span {
        self.functions.last().copied().unwrap_or(TOP)
    }

    fn bind(&mut self, name: &BindingIdentifier<'a>, declaration: Span, scope: Span, holds: Holds) -> &mut Binding<'a> {
        let function = self.function();
        let binding = Binding { name: name.name.as_str(), declaration, function, holds, keyword: None, scope };
        self.bindings.push(binding);
        self.bindings.last_mut().expect("it was just pushed")
    }

    fn bind_parameter(&mut self, pattern: &BindingPattern<'a>) {
        for name in pattern.get_binding_identifiers() {
            self.bind(name, name.span, self.scope(), Holds::Unknown);
        }
    }

    fn bind_variables(&mut self, variables: &VariableDeclaration<'a>) {
        let scope = if variables.kind.is_var() { self.function() } else { self.scope() };
        for variable in &variables.declarations {
            let value = variable.init.as_ref().filter(|_| variable.id.is_binding_identifier());
            for name in variable.id.get_binding_identifiers() {
                self.bind(name, variable.span, scope, value.map_or(Holds::Unknown, holds)).keyword =
                    Some(variables.kind);
            }
        }
    }

    fn note_call(&mut self, span: Span, callee: &Expression) {
        self.callee = callee.get_inner_expression().span();
        self.calls.push(Call { span, callee: callee.span(), function: self.function() });
    }

    fn note_unpositioned(&mut self, statements: &[Statement]) {
        let unpositioned = statements
            .iter()
            .filter(|it| matches!(it, Statement::VariableDeclaration(_) | Statement::ReturnStatement(_)));
        self.unpositioned.extend(unpositioned.map(|statement| statement.span().start));
    }
}

impl<'a> Visit<'a> for Survey<'a> {
    fn visit_statement(&mut self, statement: &Statement<'a>) {
        if !erase::is_type(statement) {
            walk::walk_statement(self, statement);
        }
    }

    fn visit_ts_type(&mut self, _: &TSType<'a>) {}

    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::IdentifierReference(reference) => self.references.push(Reference {
                name: reference.name.as_str(),
                span: reference.span,
                function: self.function(),
                is_callee: reference.span == self.callee,
                is_shorthand: reference.span == self.shorthand,
            }),
            AstKind::ObjectProperty(property) if property.shorthand => self.shorthand = property.span,
            AstKind::Program(program) => self.note_unpositioned(&program.body),
            AstKind::BlockStatement(block) => self.note_unpositioned(&block.body),
            AstKind::FunctionBody(body) => self.note_unpositioned(&body.statements),
            AstKind::SwitchCase(case) => self.note_unpositioned(&case.consequent),
            AstKind::VariableDeclaration(variables) => self.bind_variables(variables),
            AstKind::FormalParameter(parameter) => self.bind_parameter(&parameter.pattern),
            AstKind::FormalParameterRest(parameter) => self.bind_parameter(&parameter.rest.argument),
            AstKind::CatchParameter(parameter) => self.bind_parameter(&parameter.pattern),
            AstKind::Function(Function { id: Some(name), span, r#type, .. }) => {
                // Outside strict mode, a function that a block declares can be seen beyond the block.
                let scope = if *r#type == FunctionType::FunctionExpression { *span } else { self.function() };
                self.bind(name, *span, scope, Holds::Function);
            }
            AstKind::Class(class @ Class { id: Some(name), .. }) => {
                let scope = if class.is_expression() { class.span } else { self.scope() };
                self.bind(name, class.span, scope, Holds::Class);
            }
            AstKind::TSEnumDeclaration(members) => {
                self.bind(&members.id, members.span, self.function(), Holds::Object);
            }
            AstKind::CallExpression(call) => self.note_call(call.span, &call.callee),
            AstKind::NewExpression(call) => self.note_call(call.span, &call.callee),
            AstKind::TaggedTemplateExpression(call) => self.note_call(call.span, &call.tag),
            AstKind::BinaryExpression(binary) => self.has_less_than |= binary.operator == BinaryOperator::LessThan,
            AstKind::AwaitExpression(_) => self.awaits |= self.functions.is_empty(),
            AstKind::ImportExpression(import) => self.dynamic_import = Some(import.span.start),
            _ => {}
        }
        if is_function(node) {
            self.functions.push(node.span());
        }
        if is_scope(node) {
            self.scopes.push(node.span());
        }
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        if is_function(node) {
            self.functions.pop();
        }
        if is_scope(node) {
            self.scopes.pop();
        }
    }
}

pub(super) fn holds(value: &Expression) -> Holds {
    match value.get_inner_expression() {
        Expression::ArrowFunctionExpression(_) | Expression::FunctionExpression(_) => Holds::Function,
        Expression::ClassExpression(_) => Holds::Class,
        Expression::ObjectExpression(_) | Expression::ArrayExpression(_) | Expression::NewExpression(_) => {
            Holds::Object
        }
        _ => Holds::Unknown,
    }
}

/// Whether its code runs later than the code around it, as an instance's field does.
fn is_function(node: AstKind) -> bool {
    match node {
        AstKind::Function(_) | AstKind::ArrowFunctionExpression(_) => true,
        AstKind::PropertyDefinition(field) => !field.r#static && !field.computed,
        _ => false,
    }
}

fn is_scope(node: AstKind) -> bool {
    is_function(node)
        || matches!(
            node,
            AstKind::BlockStatement(_)
                | AstKind::StaticBlock(_)
                | AstKind::CatchClause(_)
                | AstKind::SwitchStatement(_)
                | AstKind::ForStatement(_)
                | AstKind::ForInStatement(_)
                | AstKind::ForOfStatement(_)
        )
}
