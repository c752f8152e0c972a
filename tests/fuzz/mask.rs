//! Masking JSON as text hides every secret that its tree has, changes nothing else, and holds when the text is cut off.

use serde_json::{Map, Value};
use sz_mcp::policy::mask::{MASK, is_secret_name, mask, mask_error};

/// A secret of the request that an error answers.
const SENT: &str = "hunter22";

pub fn check(input: &[u8]) {
    // Making a search for further names is slow, so only some inputs get one.
    let also: &[&str] = if input.len().is_multiple_of(16) { &["key"] } else { &[] };
    let masked = |text: &[u8]| mask(text, also).unwrap_or_else(|| text.to_vec());
    let whole = masked(input);

    let error = String::from_utf8(mask_error(input, also, &[SENT])).expect("an error is text");
    assert!(!error.contains(SENT) || error.parse::<Value>().is_ok(), "{error}");

    let Ok(tree) = serde_json::from_slice::<Value>(input) else { return };
    assert_hidden(&serde_json::from_slice(&whole).expect("it is still JSON"), also);
    // Written again, since the tree has lost the members whose names repeat.
    let rewritten = serde_json::from_slice(&masked(tree.to_string().as_bytes())).expect("it is still JSON");
    assert_only_secrets_differ(&tree, &rewritten, also);

    // A value that stands before its name, or JSON within a string, can be judged only once it is whole.
    if !input.contains(&b'\\') && !input.to_ascii_lowercase().windows(5).any(|word| word == b"value") {
        for length in [input.len() / 3, input.len() / 2, input.len().saturating_sub(3)] {
            let start = masked(&input[..length]);
            let shown = start.strip_suffix(format!("\"{MASK}\"").as_bytes()).unwrap_or(&start);
            assert!(whole.starts_with(shown), "{}", String::from_utf8_lossy(&start));
        }
    }
}

fn ends_with_any(key: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| key.to_ascii_lowercase().ends_with(ending))
}

/// By its own name, or by that in a member beside it, as in `{"name": "password", "value": 1}`.
fn is_secret_member(object: &Map<String, Value>, key: &str, also: &[&str]) -> bool {
    let is_number = object[key].is_number();
    let names_a_secret = |(key, name): (&String, &Value)| {
        let is_naming = ends_with_any(key, &["name", "key", "field", "label", "attribute", "variable"])
            || ["type", "id"].iter().any(|word| key.eq_ignore_ascii_case(word));
        is_naming && !(is_number && key == "key") && name.as_str().is_some_and(|name| is_secret_name(name, also))
    };
    is_secret_name(key, also) || (ends_with_any(key, &["value", "values"]) && object.iter().any(names_a_secret))
}

fn assert_hidden(masked: &Value, also: &[&str]) {
    match masked {
        Value::String(text) => text.parse().iter().for_each(|embedded| assert_hidden(embedded, also)),
        Value::Array(items) => items.iter().for_each(|item| assert_hidden(item, also)),
        Value::Object(members) => {
            for (key, value) in members {
                let tells_nothing = ["null", "true", "false", "\"\"", "[]", "{}"].contains(&value.to_string().as_str());
                assert!(!is_secret_member(members, key, also) || tells_nothing || value == MASK, "{key} in {masked}");
                assert_hidden(value, also);
            }
        }
        _ => {}
    }
}

fn assert_only_secrets_differ(plain: &Value, masked: &Value, also: &[&str]) {
    match (plain, masked) {
        (Value::Array(plain), Value::Array(masked)) => {
            assert_eq!(plain.len(), masked.len());
            plain.iter().zip(masked).for_each(|(plain, masked)| assert_only_secrets_differ(plain, masked, also));
        }
        (Value::Object(plain), Value::Object(masked)) => {
            assert!(plain.keys().eq(masked.keys()));
            for (key, value) in plain.iter().filter(|(key, _)| !is_secret_member(plain, key, also)) {
                assert_only_secrets_differ(value, &masked[key], also);
            }
        }
        // It may hold JSON, or something like it.
        (Value::String(plain), Value::String(masked)) if plain.contains('"') && masked.contains(MASK) => {}
        _ => assert_eq!(plain, masked),
    }
}
