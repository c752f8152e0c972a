//! One walk over a program, noting the names that it binds and uses.

use oxc_ast::AstKind;
use oxc_ast::ast::{BinaryOperator, Expression, Program, Statement};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

/// The globals that a program may name a parameter or a variable after.
pub const PRIMITIVES: [&str; 12] = [
    "call",
    "paginate",
    "search_endpoints",
    "list_tags",
    "list_endpoints_by_tag",
    "get_endpoint_details",
    "quota",
    "sleep",
    "save",
    "input",
    "dryRun",
    "console",
];

const TYPE_KEYWORDS: [&str; 7] = ["string", "number", "boolean", "any", "unknown", "object", "bigint"];

#[derive(Default)]
pub struct Survey<'a> {
    pub references: Vec<(&'a str, Span)>,
    /// Uses of a primitive in the initialiser of a variable of its name: `const quota = await quota()`.
    pub shadowed: Vec<u32>,
    /// Where statements start that QuickJS gives no position, so that it would blame an earlier line for their errors.
    pub unplaced: Vec<u32>,
    pub dynamic_import: Option<u32>,
    /// Whether it awaits, and whether it returns, outside any function.
    pub awaits: bool,
    pub returns: bool,
    bindings: Vec<&'a str>,
    /// What follows a `<` and might be a type. An object has no name.
    compared: Vec<&'a str>,
    functions: usize,
    declaring: Option<(&'a str, Span, usize)>,
    shorthand: Option<Span>,
}

impl<'a> Survey<'a> {
    pub fn of(program: &Program<'a>) -> Survey<'a> {
        let mut survey = Survey::default();
        survey.visit_program(program);
        // A last expression becomes a return.
        if let Some(Statement::ExpressionStatement(last)) = program.body.last() {
            survey.unplaced.push(last.span.start);
        }
        survey
    }

    fn note_unplaced(&mut self, statements: &[Statement]) {
        let unplaced = statements
            .iter()
            .filter(|it| matches!(it, Statement::VariableDeclaration(_) | Statement::ReturnStatement(_)));
        self.unplaced.extend(unplaced.map(|statement| statement.span().start));
    }

    /// `new Set<string>(names)` parses as two comparisons, but with a variable that does not exist.
    pub fn compares_with_a_type(&self) -> bool {
        self.compared.iter().any(|name| !self.bindings.contains(name))
    }
}

impl<'a> Visit<'a> for Survey<'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::IdentifierReference(reference) => {
                let name = reference.name.as_str();
                self.references.push((name, reference.span));
                if let Some((declared, span, functions)) = self.declaring
                    && (declared, functions) == (name, self.functions)
                    && span.contains_inclusive(reference.span)
                    && self.shorthand != Some(reference.span)
                {
                    self.shadowed.push(reference.span.start);
                }
            }
            AstKind::Program(program) => self.note_unplaced(&program.body),
            AstKind::BlockStatement(block) => self.note_unplaced(&block.body),
            AstKind::FunctionBody(body) => self.note_unplaced(&body.statements),
            AstKind::SwitchCase(case) => self.note_unplaced(&case.consequent),
            AstKind::BindingIdentifier(binding) => self.bindings.push(binding.name.as_str()),
            AstKind::ObjectProperty(property) if property.shorthand => self.shorthand = Some(property.span),
            AstKind::VariableDeclarator(variable) if self.functions == 0 || self.declaring.is_none() => {
                let name = variable.id.get_binding_identifier().map(|binding| binding.name.as_str());
                let primitive = name.filter(|name| PRIMITIVES.contains(name));
                self.declaring = primitive.map(|name| (name, variable.span, self.functions));
            }
            AstKind::BinaryExpression(binary) if binary.operator == BinaryOperator::LessThan => match &binary.right {
                Expression::Identifier(right) if is_type_name(&right.name) => self.compared.push(right.name.as_str()),
                Expression::ObjectExpression(_) => self.compared.push(""),
                _ => {}
            },
            AstKind::Function(_) | AstKind::ArrowFunctionExpression(_) => self.functions += 1,
            AstKind::AwaitExpression(_) => self.awaits |= self.functions == 0,
            AstKind::ReturnStatement(_) => self.returns |= self.functions == 0,
            AstKind::ImportExpression(import) => self.dynamic_import = Some(import.span.start),
            _ => {}
        }
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        if matches!(node, AstKind::Function(_) | AstKind::ArrowFunctionExpression(_)) {
            self.functions -= 1;
        }
    }
}

fn is_type_name(name: &str) -> bool {
    TYPE_KEYWORDS.contains(&name) || (name.starts_with(char::is_uppercase) && !matches!(name, "Infinity" | "NaN"))
}
