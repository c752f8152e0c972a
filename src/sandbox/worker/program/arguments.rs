//! The arguments of a function that is called for the program. A default gives way only to `input`.

use oxc_ast::ast::*;

use super::survey::{Holds, Survey, holds};

/// The globals that a parameter gets by its name alone. Any other must be called by the function, since `{ update }`
/// or `{ save }` may as well be a flag that `input` left out, and a function would count as true.
const GLOBALS: [&str; 10] = [
    "call",
    "paginate",
    "search_endpoints",
    "list_tags",
    "list_endpoints_by_tag",
    "get_endpoint_details",
    "input",
    "dryRun",
    "console",
    "crypto",
];
const INPUT: &str = "globalThis.input";

/// `helper` names a function that nothing marks as the program's entry. It is not called with an argument missing.
pub fn list(survey: &Survey, parameters: &FormalParameters, helper: Option<&str>) -> String {
    let argument = |(index, parameter): (usize, &FormalParameter)| {
        let is_first = index == 0;
        match (&parameter.pattern, parameter.initializer.as_deref()) {
            (BindingPattern::ObjectPattern(pattern), default) => picked(survey, pattern, default),
            (BindingPattern::BindingIdentifier(name), Some(default)) => defaulted(survey, name, default, is_first),
            (BindingPattern::BindingIdentifier(name), None) if name.name == "dryRun" => {
                format!("({})??globalThis.dryRun", flag(name, is_first))
            }
            (BindingPattern::BindingIdentifier(name), None) if is_global(survey, name) => {
                format!("globalThis.{}", name.name)
            }
            (pattern, default) => {
                let missing = match (helper.filter(|_| default.is_none() && !parameter.optional), pattern) {
                    (Some(helper), BindingPattern::BindingIdentifier(name)) => refusal(helper, name),
                    _ => "undefined".to_owned(),
                };
                if is_first { format!("{INPUT}??{missing}") } else { missing }
            }
        }
    };
    parameters.items.iter().enumerate().map(argument).collect::<Vec<_>>().join(",")
}

fn is_global(survey: &Survey, name: &BindingIdentifier) -> bool {
    GLOBALS.contains(&name.name.as_str()) || survey.uses(&name.name, name.span).any(|reference| reference.is_callee)
}

/// The members of `input`, over the globals that the pattern names without a default.
fn picked(survey: &Survey, pattern: &ObjectPattern, default: Option<&Expression>) -> String {
    let globals = pattern.properties.iter().filter_map(|property| {
        let key = property.key.static_name()?;
        let is_wanted = match &property.value {
            BindingPattern::AssignmentPattern(_) => false,
            BindingPattern::BindingIdentifier(name) if is_global(survey, name) => true,
            _ => GLOBALS.contains(&&*key),
        };
        is_wanted.then(|| format!("{0}:globalThis[{0}],", serde_json::Value::from(key)))
    });
    let members = format!("{{{}...{INPUT}}}", globals.collect::<String>());
    match default.map(Expression::get_inner_expression) {
        Some(Expression::ObjectExpression(object)) if object.properties.is_empty() => members,
        Some(_) => format!("{INPUT}==null?undefined:{members}"),
        None => members,
    }
}

/// All of `input` takes the place only of a default of its own kind: an object would make `apply = false` true.
fn defaulted(survey: &Survey, name: &BindingIdentifier, default: &Expression, is_first: bool) -> String {
    let default = default.get_inner_expression();
    let variable = default.get_identifier_reference().and_then(|it| survey.resolve(&it.name, it.span));
    let is_container = variable.map_or(holds(default), |binding| binding.holds) == Holds::Object;
    let takes_all = is_first && name.name != "dryRun" && (is_container || default.is_null_or_undefined());
    match default {
        _ if takes_all || name.name == "input" => format!("{INPUT}??undefined"),
        Expression::NumericLiteral(_) | Expression::StringLiteral(_) | Expression::TemplateLiteral(_) if is_first => {
            format!("typeof {INPUT}!='object'?{INPUT}:{}", member(name))
        }
        _ => flag(name, is_first),
    }
}

fn flag(name: &BindingIdentifier, is_first: bool) -> String {
    if is_first { format!("typeof {INPUT}=='boolean'?{INPUT}:{}", member(name)) } else { member(name) }
}

fn member(name: &BindingIdentifier) -> String {
    format!("{{__proto__:null,...{INPUT}}}.{}??undefined", name.name)
}

fn refusal(helper: &str, parameter: &BindingIdentifier) -> String {
    let parameter = parameter.name.as_str();
    let message = format!("{helper} is never called, and nothing gives it {parameter}. End with: return {helper}(...)");
    format!("(()=>{{throw {}}})()", serde_json::Value::from(message))
}
