//! Values made up from a schema alone.

use serde_json::{Value, json};

use super::schema::Schema;
use crate::simulator::SECRET_PREFIX;

/// Ends a schema that contains itself. The real documents nest less deeply.
const DEEPEST: usize = 12;

const SECRET_ENDINGS: [&str; 5] = ["password", "passphrase", "secret", "token", "psk"];
const SECRET_NAMES: [&str; 6] =
    ["keyInHex", "recoverySsidPskKey", "communityName", "preSharedKey", "privateKeyData", "signatureSigningKey"];
/// A `key` is a secret where its description has one of these, and elsewhere only an id.
const SECRET_KEYS: [&str; 2] = ["Authentication Key", "guest pass"];

/// A value for the field `name`. A list has one item, or as many as it must.
pub fn sample(schema: Schema, name: &str) -> Value {
    sample_within(schema, name, DEEPEST)
}

fn sample_within(schema: Schema, name: &str, depth: usize) -> Value {
    let Some(depth) = depth.checked_sub(1) else { return Value::Null };
    if let Some(choice) = schema.keyword("enum").and_then(|choices| choices.get(0)) {
        return choice.clone();
    }
    let bound = |keyword| schema.keyword(keyword).and_then(Value::as_f64).map(|bound| bound as i64);
    match schema.kind() {
        Some("object") => {
            let properties = schema.properties().into_iter();
            properties.map(|(name, schema)| (name, sample_within(schema, name, depth))).collect()
        }
        Some("array") => {
            let item = schema.items().map(|items| sample_within(items, name, depth));
            item.into_iter().cycle().take(bound("minItems").unwrap_or(1).clamp(1, 64) as usize).collect()
        }
        Some("integer" | "number") if name == "firstIndex" => json!(0),
        Some("integer" | "number") => {
            json!(bound("minimum").unwrap_or(1).max(1).min(bound("maximum").unwrap_or(i64::MAX)))
        }
        Some("boolean") => json!(false),
        Some("string") if is_secret(name, schema) => json!(format!("{SECRET_PREFIX}{name}")),
        Some("string") => {
            let text = text_for(name);
            let longest = bound("maxLength").map_or(text.len(), |longest| longest.clamp(0, text.len() as i64) as usize);
            json!(format!("{:x<1$}", &text[..longest], bound("minLength").unwrap_or(0).clamp(0, 1024) as usize))
        }
        _ => Value::Null,
    }
}

fn is_secret(name: &str, schema: Schema) -> bool {
    let description = schema.keyword("description").and_then(Value::as_str).unwrap_or_default();
    let lower = name.to_ascii_lowercase();
    SECRET_ENDINGS.iter().any(|ending| lower.ends_with(ending))
        || SECRET_NAMES.contains(&name)
        || (name == "key" && SECRET_KEYS.iter().any(|words| description.contains(words)))
}

fn text_for(name: &str) -> &'static str {
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    if name == "id" || ends_with(&["Id", "UUID"]) {
        "5d1c7a52-3f0e-4b6a-9c41-7e2b8f60a9d3"
    } else if name == "mac" || ends_with(&["Mac"]) {
        "00:00:5E:00:53:00"
    } else if name == "ip" || ends_with(&["Ip", "IP", "Gateway"]) {
        "192.0.2.1"
    } else {
        "sample"
    }
}
