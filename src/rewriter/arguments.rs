//! The arguments of a function that is called for the program. A default gives way only to `input`.

use oxc_ast::ast::*;
use serde_json::Value;

use super::survey::{Holds, Survey, holds};
use super::{TIMERS, idle};
use crate::primitives::Primitive;

/// Besides primitives, the globals that a parameter gets by its name alone. Any other must be called by the function.
const GLOBALS: [&str; 4] = ["input", "dryRun", "console", "crypto"];
/// Names that stand for all of `input`, even if it has a member of that name.
const WHOLE: &str =
    "input inputs args options opts params parameters config cfg settings data payload event context ctx";
const INPUT: &str = "globalThis.input";
const MEMBERS: &str = "({__proto__:null,...globalThis.input})";

/// How plainly a program says that a function is the one to run. The less so, the less may be missing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// An export, or a function without a name that the program ends in.
    Entry,
    Main,
    Helper,
}

pub(super) struct Arguments {
    pub list: String,
    /// Statements that throw if an argument is missing. They need nothing but `input`.
    pub checks: String,
}

struct Signature<'s, 'a> {
    survey: &'s Survey<'a>,
    function: &'s str,
    role: Role,
    parameters: &'s FormalParameters<'a>,
    checks: String,
}

pub(super) fn of<'a>(survey: &Survey<'a>, function: &str, role: Role, parameters: &FormalParameters<'a>) -> Arguments {
    let mut signature = Signature { survey, function, role, parameters, checks: String::new() };
    let list = Vec::from_iter(parameters.items.iter().enumerate().map(|(at, it)| signature.argument(it, at == 0)));
    Arguments { list: list.join(","), checks: signature.checks }
}

impl Signature<'_, '_> {
    fn argument(&mut self, parameter: &FormalParameter, is_first: bool) -> String {
        match (&parameter.pattern, parameter.initializer.as_deref()) {
            (BindingPattern::ObjectPattern(pattern), default) => self.picked(pattern, default),
            (BindingPattern::BindingIdentifier(name), Some(default)) => self.defaulted(name, default, is_first),
            (BindingPattern::BindingIdentifier(name), None) => self.plain(name, parameter.optional, is_first),
            _ if is_first => format!("{INPUT}??undefined"),
            _ => "undefined".to_owned(),
        }
    }

    fn is_global(&self, name: &BindingIdentifier) -> bool {
        is_named_global(&name.name) || self.survey.uses(&name.name, name.span).any(|reference| reference.is_callee)
    }

    fn plain(&mut self, binding: &BindingIdentifier, is_optional: bool, is_first: bool) -> String {
        let name = binding.name.as_str();
        match name {
            "dryRun" => return format!("({})??globalThis.dryRun", flag(name, is_first)),
            "input" => return INPUT.to_owned(),
            _ if self.is_global(binding) => return member_or(name, &format!("globalThis.{name}")),
            _ => {}
        }
        let value = if is_first { self.member_or_all(name) } else { member_or(name, "undefined") };
        match self.role {
            _ if is_optional => {}
            Role::Helper => self.refuse_if(&format!("({value})===undefined"), name),
            _ if is_first => self.refuse_if(&format!("{INPUT}!=null&&({value})===undefined"), name),
            _ => {}
        }
        value
    }

    /// An `input` that names a later parameter is a list of arguments, and so is not the first of them.
    fn member_or_all(&self, name: &str) -> String {
        let all = format!("{INPUT}??undefined");
        if WHOLE.split(' ').any(|whole| whole == name) {
            return all;
        }
        let later = self.parameters.items.iter().skip(1).filter_map(|it| it.pattern.get_binding_identifier());
        let named = later.filter(|it| !self.is_global(it)).map(|it| format!("'{}' in {MEMBERS}?undefined:", it.name));
        member_or(name, &(named.collect::<String>() + &all))
    }

    /// The members of `input`, over the globals that the pattern names without a default.
    fn picked(&mut self, pattern: &ObjectPattern, default: Option<&Expression>) -> String {
        let has_values = default.is_some_and(|default| {
            !matches!(default.get_inner_expression(), Expression::ObjectExpression(it) if it.properties.is_empty())
        });
        let mut globals = String::new();
        for property in &pattern.properties {
            let Some(key) = property.key.static_name() else { continue };
            let is_global = match &property.value {
                BindingPattern::AssignmentPattern(_) => continue,
                BindingPattern::BindingIdentifier(name) if self.is_global(name) => true,
                _ => is_named_global(&key) || idle::is_harmless(&key),
            };
            let quoted = Value::from(&*key);
            let is_absent = format!("{MEMBERS}[{quoted}]==null");
            match self.role {
                _ if is_global => globals += &format!("{quoted}:globalThis[{quoted}],"),
                Role::Helper if has_values => self.refuse_if(&format!("{INPUT}!=null&&{is_absent}"), &key),
                Role::Helper => self.refuse_if(&is_absent, &key),
                // `main()` would throw here too.
                Role::Main if default.is_none() => self.refuse_if(&format!("{INPUT}==null"), &key),
                _ => {}
            }
        }
        let members = format!("{{{globals}...{INPUT}}}");
        if has_values { format!("{INPUT}==null?undefined:{members}") } else { members }
    }

    /// All of `input` takes the place only of a default of its own kind: an object would make `apply = false` true.
    fn defaulted(&self, name: &BindingIdentifier, default: &Expression, is_first: bool) -> String {
        let name = name.name.as_str();
        let default = default.get_inner_expression();
        let variable = default.get_identifier_reference().and_then(|it| self.survey.resolve(&it.name, it.span));
        let is_container = variable.map_or(holds(default), |binding| binding.holds) == Holds::Object;
        let takes_all = is_first && name != "dryRun" && (is_container || default.is_null_or_undefined());
        match default {
            _ if takes_all || name == "input" => format!("({})??undefined", self.member_or_all(name)),
            Expression::NumericLiteral(_) | Expression::StringLiteral(_) | Expression::TemplateLiteral(_)
                if is_first =>
            {
                format!("typeof {INPUT}!='object'?{INPUT}:{}", member(name))
            }
            _ => flag(name, is_first),
        }
    }

    fn refuse_if(&mut self, condition: &str, parameter: &str) {
        let message = match self.function {
            "$default" => format!("The program's function did not run, since nothing gives it {parameter}."),
            function => format!("{function} did not run, since nothing gives it {parameter}."),
        };
        let message = Value::from(format!("{message} Put {parameter} in input, or call the function yourself."));
        self.checks += &format!("if({condition})throw {message};");
    }
}

fn is_named_global(name: &str) -> bool {
    GLOBALS.contains(&name) || TIMERS.contains(&name) || Primitive::named(name).is_some_and(|it| it.fills_parameter)
}

fn flag(name: &str, is_first: bool) -> String {
    if is_first { format!("typeof {INPUT}=='boolean'?{INPUT}:{}", member(name)) } else { member(name) }
}

fn member(name: &str) -> String {
    format!("{MEMBERS}.{name}??undefined")
}

fn member_or(name: &str, otherwise: &str) -> String {
    format!("'{name}' in {MEMBERS}?{MEMBERS}.{name}:{otherwise}")
}
