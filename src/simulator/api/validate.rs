//! Checking a request's body against its schema. Patterns are not checked.

use serde_json::Value;

use super::schema::Schema;
use crate::simulator::Service;

/// The first fault, after the path of the field that has it: `["filters/type"] ...`.
pub fn validate(service: Service, schema: Schema, value: &Value, at: &str) -> Result<(), String> {
    let fault = |what: String| Err(format!("[{at:?}] {what}"));
    let inside = |name: &str| if at.is_empty() { name.to_owned() } else { format!("{at}/{name}") };
    if let Some(kind) = schema.kind().filter(|kind| !has_kind(value, kind)) {
        return fault(format!("instance type does not match the allowed type ({kind})"));
    }
    if let Some(choices @ Value::Array(allowed)) = schema.keyword("enum")
        && !allowed.contains(value)
    {
        return fault(format!("instance value ({value}) not found in enum (possible values: {choices})"));
    }
    let (what, size, least, most) = match value {
        Value::Number(number) => ("numeric instance", number.as_f64().unwrap_or_default(), "minimum", "maximum"),
        Value::String(text) => ("string length", text.chars().count() as f64, "minLength", "maxLength"),
        Value::Array(items) => ("array length", items.len() as f64, "minItems", "maxItems"),
        _ => ("", 0.0, "", ""),
    };
    if let Some(bound) = schema.keyword(least).and_then(Value::as_f64).filter(|bound| size < *bound) {
        return fault(format!("{what} is lower than the required minimum (minimum: {bound}, found: {size})"));
    }
    if let Some(bound) = schema.keyword(most).and_then(Value::as_f64).filter(|bound| size > *bound) {
        return fault(format!("{what} is greater than the required maximum (maximum: {bound}, found: {size})"));
    }
    if let (Value::Array(items), Some(schema)) = (value, schema.items()) {
        return items.iter().try_for_each(|item| validate(service, schema, item, at));
    }
    let Value::Object(object) = value else { return Ok(()) };
    if let Some(name) = schema.required().find(|name| value[name].is_null()) {
        return fault(format!("object has missing required properties ([{name:?}])"));
    }
    let properties = schema.properties();
    for (name, member) in object {
        match properties.get(name.as_str()) {
            Some(schema) if member.is_null() && takes_null(service, *schema) => {}
            Some(schema) => validate(service, *schema, member, &inside(name))?,
            None if schema.keyword("additionalProperties") == Some(&Value::Bool(false)) => {
                return fault(format!(
                    "object instance has properties which are not allowed by the schema: [{name:?}]"
                ));
            }
            None => {}
        }
    }
    Ok(())
}

fn takes_null(service: Service, schema: Schema) -> bool {
    match service {
        // Its document does not say which fields may be null; arrays are known not to be.
        Service::Wireless => schema.kind() != Some("array"),
        Service::Switches => schema.keyword("x-isnullable") == Some(&Value::Bool(true)),
    }
}

fn has_kind(value: &Value, kind: &str) -> bool {
    match kind {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        _ => true,
    }
}
