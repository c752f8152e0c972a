//! Replaces the secrets in JSON text without parsing it.
//!
//! One SIMD search finds parts of secret names. A string that a colon follows is a key wherever it stands, so each
//! find is judged on the spot, and a reply without secrets is neither walked nor copied.

mod finder;
mod pairs;
mod prose;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde_json::Value;

use self::finder::Finder;
pub use self::prose::mask_error;
pub use crate::catalog::secrets::is_secret_name;
use crate::catalog::secrets::{ends_with, spells};
use crate::smartzone::Request;

pub const MASK: &str = "[masked]";
const QUOTED_MASK: &str = r#""[masked]""#;

/// JSON within a string within JSON, and so on. A string that lies deeper is masked whole.
const MAX_EMBEDDING: usize = 4;

static USUAL_FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(&[]));

/// A text with its secrets masked.
pub struct Masked {
    /// `None` if it has none.
    pub text: Option<Vec<u8>>,
    /// It ends within a secret's value, or before the value that goes with a secret's name.
    pub is_unfinished: bool,
}

/// `json` with its secrets masked, or `None` if it has none. Null, booleans and empty values stay.
pub fn mask(json: &[u8], also: &[&str]) -> Option<Vec<u8>> {
    mask_piece(json, also).text
}

/// For text that may go on.
pub fn mask_piece(json: &[u8], also: &[&str]) -> Masked {
    let special = (!also.is_empty()).then(|| Finder::new(also));
    replace(json, special.as_ref().unwrap_or(&USUAL_FINDER), &|name| is_secret_name(name, also), 0)
}

/// Masks only tickets, which no token may see.
pub fn mask_tickets(json: &[u8]) -> Masked {
    replace(json, &USUAL_FINDER, &|name| spells(name, "serviceTicket"), 0)
}

/// A name that is given more than once has an array.
pub(crate) fn query_object(request: &Request) -> Option<Value> {
    let mut values = IndexMap::<_, Vec<_>>::new();
    for (name, value) in request.query() {
        values.entry(name.trim()).or_default().push(value.as_str());
    }
    let member = |(name, values): (&str, Vec<&str>)| match values[..] {
        [only] => (name.to_owned(), Value::from(only)),
        _ => (name.to_owned(), values.into()),
    };
    (!values.is_empty()).then(|| values.into_iter().map(member).collect())
}

/// The texts that the secret fields of `value` hold.
pub(crate) fn secrets_in<'a>(value: &'a Value, also: &[&str]) -> Vec<&'a str> {
    let mut secrets = Vec::new();
    let mut left = vec![(value, false)];
    while let Some((value, is_secret)) = left.pop() {
        match value {
            Value::String(text) if is_secret && !text.is_empty() => secrets.push(text.as_str()),
            Value::Array(items) => left.extend(items.iter().map(|item| (item, is_secret))),
            Value::Object(members) => {
                let names_a_secret = |(key, name): (&String, &Value)| {
                    pairs::is_naming_key(key) && name.as_str().is_some_and(|name| is_secret_name(name, also))
                };
                let is_pair = members.iter().any(names_a_secret);
                let holds_one = |key| is_secret || is_secret_name(key, also) || (is_pair && pairs::is_holding_key(key));
                left.extend(members.iter().map(|(key, member)| (member, holds_one(key))));
            }
            _ => {}
        }
    }
    secrets
}

type IsSecret<'a> = &'a dyn Fn(&str) -> bool;

/// Where a secret starts, and what takes its place.
enum Edit {
    Value,
    /// A string that holds JSON, up to this position.
    Embedded(usize, Vec<u8>),
}

fn replace(json: &[u8], finder: &Finder, is_secret: IsSecret, embedding: usize) -> Masked {
    let mut edits = Vec::new();
    let mut has_pair = false;
    let mut judged = 0;
    finder.scan(json, |inside| {
        let Some(close) = closing_quote(json, inside) else { return json.len() };
        let open =
            memchr::memrchr_iter(b'"', &json[judged..inside]).map(|at| judged + at).find(|&at| is_bare(json, at));
        // In text that is not JSON, this quote may be the one that opens the next key.
        judged = close;
        let Some(open) = open else { return close + 1 };
        let quoted = &json[open..=close];
        let value = value_of_key(json, close);
        match value {
            Some(start) if names_a_secret(quoted, is_secret) => {
                edits.push((start, Edit::Value));
                judged = value_end(json, start).unwrap_or(json.len());
            }
            Some(_) => {}
            None if pairs::naming_key(json, open).is_some() && names_a_secret(quoted, is_secret) => has_pair = true,
            None => {
                let masked = mask_embedded(quoted, finder, is_secret, embedding);
                edits.extend(masked.map(|masked| (open, Edit::Embedded(close + 1, masked))));
            }
        }
        judged.max(close + 1)
    });
    let mut is_unfinished = false;
    if has_pair {
        let found = pairs::find(json, is_secret);
        is_unfinished = found.is_unfinished;
        edits.extend(found.values.into_iter().map(|start| (start, Edit::Value)));
        edits.sort_by_key(|(start, edit)| (*start, matches!(edit, Edit::Embedded(..))));
    }
    let masked = apply(json, edits);
    Masked { is_unfinished: masked.is_unfinished || is_unfinished, ..masked }
}

fn apply(json: &[u8], edits: Vec<(usize, Edit)>) -> Masked {
    let mut masked = Vec::new();
    let mut copied = 0;
    let mut is_unfinished = false;
    for (start, edit) in edits {
        if start < copied {
            continue;
        }
        let (end, replacement) = match &edit {
            Edit::Embedded(end, text) => (*end, text.as_slice()),
            Edit::Value => {
                // A value that is cut off or malformed takes the rest of the text.
                let end = value_end(json, start);
                is_unfinished |= end.is_none();
                (end.unwrap_or(json.len()), QUOTED_MASK.as_bytes())
            }
        };
        if !hides_nothing(json, start..end) {
            masked.reserve(json.len() - copied);
            masked.extend_from_slice(&json[copied..start]);
            masked.extend_from_slice(replacement);
            copied = end;
        }
    }
    let text = (copied > 0).then(|| {
        masked.extend_from_slice(&json[copied..]);
        masked
    });
    Masked { text, is_unfinished }
}

/// The string, in quotes again, if it holds JSON with a secret.
fn mask_embedded(quoted: &[u8], finder: &Finder, is_secret: IsSecret, embedding: usize) -> Option<Vec<u8>> {
    memchr::memchr(b'\\', quoted)?;
    let text = unquoted(quoted).filter(|text| text.contains('"'))?;
    if embedding == MAX_EMBEDDING {
        return Some(QUOTED_MASK.into());
    }
    let masked = replace(text.as_bytes(), finder, is_secret, embedding + 1).text?;
    serde_json::to_vec(&String::from_utf8_lossy(&masked)).ok()
}

fn closing_quote(json: &[u8], inside: usize) -> Option<usize> {
    memchr::memchr_iter(b'"', &json[inside..]).map(|at| inside + at).find(|&at| is_bare(json, at))
}

/// Whether the quote at `at` is not escaped.
fn is_bare(json: &[u8], at: usize) -> bool {
    json[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
}

/// Where the value starts, if the string that ends at `close` is a key.
fn value_of_key(json: &[u8], close: usize) -> Option<usize> {
    let after_colon = json[close + 1..].trim_ascii_start().strip_prefix(b":")?;
    Some(json.len() - after_colon.trim_ascii_start().len())
}

/// As a worker would read it: what is not Unicode becomes U+FFFD.
fn unquoted(quoted: &[u8]) -> Option<Cow<'_, str>> {
    struct Bytes;
    impl serde::de::Visitor<'_> for Bytes {
        type Value = String;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }
    if !quoted.contains(&b'\\') {
        return Some(String::from_utf8_lossy(&quoted[1..quoted.len() - 1]));
    }
    serde::Deserializer::deserialize_bytes(&mut serde_json::Deserializer::from_slice(quoted), Bytes)
        .ok()
        .map(Cow::Owned)
}

fn names_a_secret(quoted: &[u8], is_secret: IsSecret) -> bool {
    unquoted(quoted).is_some_and(|name| is_secret(&name))
}

/// `None` if the value at `start` is cut off or malformed.
fn value_end(json: &[u8], start: usize) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(&json[start..]).into_iter::<IgnoredAny>();
    values.next()?.is_ok().then(|| start + values.byte_offset())
}

fn hides_nothing(json: &[u8], value: Range<usize>) -> bool {
    match &json[value] {
        b"" | b"null" | b"true" | b"false" | b"\"\"" => true,
        [b'[', inner @ .., b']'] | [b'{', inner @ .., b'}'] => inner.trim_ascii().is_empty(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;
    use crate::catalog::secrets::{NOT_SECRET_NAMES, SECRET_NAMES};

    fn masked(text: &str) -> String {
        mask(text.as_bytes(), &["key"]).map_or(text.to_owned(), |bytes| String::from_utf8(bytes).unwrap())
    }

    /// The same rule, on a tree.
    fn masked_tree(value: Value) -> Value {
        let hides_nothing = [json!(null), json!(true), json!(false), json!(""), json!([]), json!({})];
        match value {
            Value::Array(items) => items.into_iter().map(masked_tree).collect(),
            Value::Object(members) => {
                let names_a_secret = |(key, value): (&String, &Value)| {
                    let is_name = ["name", "key"].iter().any(|ending| ends_with(key.as_bytes(), ending));
                    is_name && value.as_str().is_some_and(|name| is_secret_name(name, &["key"]))
                };
                let is_pair = members.iter().any(names_a_secret);
                let hides_numbers = members.iter().any(|member| member.0 != "key" && names_a_secret(member));
                let mask_member = |(name, value): (String, Value)| {
                    let is_pair = is_pair && (hides_numbers || !value.is_number());
                    let is_secret = is_secret_name(&name, &["key"]) || (is_pair && name.ends_with("value"));
                    let hidden = is_secret && !hides_nothing.contains(&value);
                    (name, if hidden { MASK.into() } else { masked_tree(value) })
                };
                members.into_iter().map(mask_member).collect()
            }
            other => other,
        }
    }

    #[test]
    fn every_listed_name_is_masked_and_no_look_alike() {
        for name in
            SECRET_NAMES.iter().chain(&["radiusPassword", "passWord", "wpaPassPhrase", "CLIENT_SECRET", "Key", "Psk"])
        {
            let snake: String =
                name.chars().flat_map(|it| [it.is_uppercase().then_some('_'), Some(it)]).flatten().collect();
            let spellings = [name.to_string(), name.to_uppercase(), name.to_lowercase()];
            for name in spellings.into_iter().chain(SECRET_NAMES.contains(name).then(|| snake.to_uppercase())) {
                // At each distance from the end of the block that the finder takes at once.
                for padding in (finder::BLOCK_BYTES - 40..finder::BLOCK_BYTES).chain([0]).map(|it| " ".repeat(it)) {
                    let text = |value| format!("{padding}{}", json!({ &name: value }));
                    assert!(masked(&text("x")) == text(MASK), "{name} after {}", padding.len());
                }
            }
        }
        for name in NOT_SECRET_NAMES {
            assert_eq!(mask(json!({ *name: "x" }).to_string().as_bytes(), &["key"]), None, "{name}");
        }
    }

    #[test]
    fn escapes_and_broken_text_hide_nothing() {
        assert_eq!(masked(r#"{"passwor\u0064" : "a\"b"}"#), r#"{"passwor\u0064" : "[masked]"}"#);
        assert_eq!(masked(r#"{"n\u0061me":"psk","value":1}"#), r#"{"n\u0061me":"psk","value":"[masked]"}"#);
        assert_eq!(masked(r#"{"a":1,"password":"cut of"#), r#"{"a":1,"password":"[masked]""#);
        assert_eq!(masked(r#"<p>it's 5" {"secret": 1234}"#), r#"<p>it's 5" {"secret": "[masked]"}"#);
        assert_eq!(masked(r#"a secret log {"psk":"x"}"#), r#"a secret log {"psk":"[masked]"}"#);
        assert_eq!(masked(r#"["\ud800 {\"psk\":1}"]"#).replace('\u{fffd}', ""), r#"[" {\"psk\":\"[masked]\"}"]"#);
    }

    #[test]
    fn the_value_beside_a_secrets_name_is_masked_in_either_order() {
        let text = |it| {
            json!([{"value": it, "more": {}, "name": "RADIUS secret"}, {"name": "vlan", "value": 5},
                               {"key2": 1, "type": "PSK", "oldValue": it}, {"method": "PSK", "value": 6}])
        };
        assert_eq!(masked(&text("x").to_string()), text(MASK).to_string());
        assert_eq!(mask(br#"[{"key": "PSK", "value": 979}]"#, &[]), None);
        assert!(mask_piece(br#"[{"name": "password","#, &[]).is_unfinished);
    }

    fn documents() -> impl Strategy<Value = Value> {
        let text = r#"(password|saePassphrase|key|publicKey|TOKEN|Name|name|value|"|\\|:|,|\{| |é|\\u0064|\x01){0,3}"#;
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map_into(),
            (0..99).prop_map_into(),
            text.prop_map_into()
        ];
        leaf.prop_recursive(4, 40, 5, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map_into(),
                prop::collection::vec((text, inner), 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1_000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn masking_text_equals_masking_the_tree(document in documents()) {
            for text in [document.to_string(), format!("{document:#}"), document.to_string().replace('w', r"\u0077")] {
                prop_assert_eq!(serde_json::from_str::<Value>(&masked(&text)).unwrap(), masked_tree(document.clone()));
            }
            let as_text = json!({ "held": document.to_string() }).to_string();
            let held = serde_json::from_str::<Value>(&masked(&as_text)).unwrap()["held"].take();
            prop_assert_eq!(serde_json::from_str::<Value>(held.as_str().unwrap()).unwrap(), masked_tree(document));
        }
    }
}
