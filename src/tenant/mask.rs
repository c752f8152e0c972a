//! Replaces the secrets in JSON text without parsing it.
//!
//! One SIMD search finds the endings of secret names. A string that a colon follows is a key wherever it stands,
//! so each find is judged on the spot, and a reply without secrets is neither walked nor copied.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Match, packed};
use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::catalog::secrets::{NOT_SECRET_NAMES, SECRET_NAMES};
use crate::controller::Request;

pub const MASK: &str = "[masked]";

/// These also catch the fields of releases that nobody has gone through.
const SECRET_ENDINGS: [&str; 3] = ["password", "passphrase", "secret"];

/// Letters written as escapes could spell any name.
const ESCAPE: &str = r"\u00";

/// `AhoCorasick` alone would search for the quote, which JSON is full of. The SIMD searcher needs x86-64 or AArch64.
type Finder = Box<dyn Fn(&[u8]) -> Option<Match> + Send + Sync>;

static USUAL_FINDER: LazyLock<Finder> = LazyLock::new(|| finder(&[]));

/// `also` holds the names that are secrets only on the path in question.
pub fn is_secret_name(name: &str, also: &[&str]) -> bool {
    let among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let ends_with = |ending: &&str| {
        name.len()
            .checked_sub(ending.len())
            .is_some_and(|at| name.as_bytes()[at..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    among(SECRET_NAMES) || among(also) || (SECRET_ENDINGS.iter().any(ends_with) && !among(NOT_SECRET_NAMES))
}

/// `json` with its secrets masked, or `None` if it has none. Null, booleans and empty values stay.
pub fn mask(json: &[u8], also: &[&str]) -> Option<Vec<u8>> {
    let special = (!also.is_empty()).then(|| finder(also));
    replace(json, special.as_ref().unwrap_or(&USUAL_FINDER), |name| is_secret_name(name, also))
}

/// For a request. A program may write a name in any case, so this looks at every key.
pub fn mask_request(json: &[u8], also: &[&str]) -> Option<Vec<u8>> {
    let every_string: Finder = Box::new(|text| memchr::memchr(b'"', text).map(|at| Match::must(0, at + 1..at + 1)));
    replace(json, &every_string, |name| is_secret_name(name, also))
}

pub(super) fn mask_value(value: &Value, also: &[&str]) -> Value {
    let masked = mask_request(value.to_string().as_bytes(), also);
    masked.map_or_else(|| value.clone(), |json| serde_json::from_slice(&json).unwrap_or(MASK.into()))
}

/// A name that is given more than once has an array.
pub(super) fn query_object(request: &Request) -> Option<Value> {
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

/// Masks only tickets, which no token may see.
pub fn mask_tickets(json: &[u8]) -> Option<Vec<u8>> {
    replace(json, &USUAL_FINDER, |name| name.eq_ignore_ascii_case("serviceTicket"))
}

/// The search compares four bytes of each pattern at every position, and slows as patterns grow many or short.
fn finder(also: &[&str]) -> Finder {
    let is_covered = |name: &&&str| SECRET_ENDINGS.iter().any(|ending| name.to_lowercase().ends_with(ending));
    let names = SECRET_NAMES.iter().chain(also).filter(|name| !is_covered(name));
    let mut patterns = vec![ESCAPE.to_owned()];
    // Three letters, so that `passWord` and `PassPhrase` are found too.
    for tail in SECRET_ENDINGS.map(|ending| &ending[ending.len() - 3..]) {
        patterns.extend([format!("{tail}\""), format!("{}\"", tail.to_uppercase())]);
    }
    for name in names {
        // Without its first letter, a name is found whether or not that is a capital.
        match name.split_at(1) {
            (_, rest) if rest.len() >= 3 => patterns.push(format!("{rest}\"")),
            (first, rest) => patterns.extend([first, &first.to_uppercase()].map(|first| format!("{first}{rest}\""))),
        }
    }
    match packed::Searcher::new(&patterns) {
        Some(simd) => Box::new(move |text| simd.find(text)),
        None => {
            let portable = AhoCorasick::new(&patterns).expect("the patterns are few and short");
            Box::new(move |text| portable.find(text))
        }
    }
}

fn replace(json: &[u8], finder: &Finder, is_secret: impl Fn(&str) -> bool) -> Option<Vec<u8>> {
    let (mut masked, mut copied, mut from) = (Vec::new(), 0, 0);
    while let Some(found) = finder(&json[from..]) {
        let inside = from + found.start();
        let Some(close) =
            memchr::memchr_iter(b'"', &json[inside..]).map(|at| inside + at).find(|&at| is_bare(json, at))
        else {
            break;
        };
        let open = memchr::memrchr_iter(b'"', &json[from..inside]).map(|at| from + at).find(|&at| is_bare(json, at));
        from = close + 1;
        let Some(after_colon) = json[from..].trim_ascii_start().strip_prefix(b":") else { continue };
        if !open.is_some_and(|open| names_a_secret(&json[open..=close], &is_secret)) {
            continue;
        }
        if let Some(value) = secret_value(json, json.len() - after_colon.trim_ascii_start().len()) {
            masked.reserve(json.len() - copied);
            masked.extend_from_slice(&json[copied..value.start]);
            masked.extend_from_slice(format!("\"{MASK}\"").as_bytes());
            (copied, from) = (value.end, value.end);
        }
    }
    (copied > 0).then(|| {
        masked.extend_from_slice(&json[copied..]);
        masked
    })
}

/// Whether the quote at `at` is not escaped.
fn is_bare(json: &[u8], at: usize) -> bool {
    json[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
}

fn names_a_secret(quoted: &[u8], is_secret: impl Fn(&str) -> bool) -> bool {
    match serde_json::from_slice::<&str>(quoted) {
        Ok(name) => is_secret(name),
        Err(_) => serde_json::from_slice::<String>(quoted).is_ok_and(|name| is_secret(&name)),
    }
}

/// The value at `start`, unless it hides nothing. One that is cut off or malformed takes the rest of the text.
fn secret_value(json: &[u8], start: usize) -> Option<Range<usize>> {
    let mut values = serde_json::Deserializer::from_slice(&json[start..]).into_iter::<IgnoredAny>();
    let end = if values.next()?.is_ok() { start + values.byte_offset() } else { json.len() };
    match &json[start..end] {
        b"null" | b"true" | b"false" | b"\"\"" => None,
        [b'[', inner @ .., b']'] | [b'{', inner @ .., b'}'] if inner.trim_ascii().is_empty() => None,
        _ => Some(start..end),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn masked(text: &str) -> String {
        mask(text.as_bytes(), &["key"]).map_or(text.to_owned(), |bytes| String::from_utf8(bytes).unwrap())
    }

    /// The same rule, on a tree.
    fn masked_tree(value: Value) -> Value {
        let hides_nothing = [json!(null), json!(true), json!(false), json!(""), json!([]), json!({})];
        match value {
            Value::Array(items) => items.into_iter().map(masked_tree).collect(),
            Value::Object(members) => members
                .into_iter()
                .map(|(name, value)| {
                    let hidden = is_secret_name(&name, &["key"]) && !hides_nothing.contains(&value);
                    (name, if hidden { MASK.into() } else { masked_tree(value) })
                })
                .collect(),
            other => other,
        }
    }

    #[test]
    fn every_listed_name_is_masked_and_no_look_alike() {
        for name in
            SECRET_NAMES.iter().chain(&["radiusPassword", "passWord", "wpaPassPhrase", "CLIENT_SECRET", "Key", "Psk"])
        {
            assert_eq!(masked(&json!({ *name: "x" }).to_string()), json!({ *name: MASK }).to_string());
        }
        for name in NOT_SECRET_NAMES {
            assert_eq!(mask(json!({ *name: "x" }).to_string().as_bytes(), &["key"]), None, "{name}");
        }
    }

    #[test]
    fn escapes_and_broken_text_hide_nothing() {
        assert_eq!(masked(r#"{"passwor\u0064" : "a\"b"}"#), r#"{"passwor\u0064" : "[masked]"}"#);
        assert_eq!(masked(r#"{"a":1,"password":"cut of"#), r#"{"a":1,"password":"[masked]""#);
        assert_eq!(masked(r#"<p>it's 5" {"secret": 1234}"#), r#"<p>it's 5" {"secret": "[masked]"}"#);
    }

    fn documents() -> impl Strategy<Value = Value> {
        let text = r#"(password|saePassphrase|key|publicKey|token|Name|name|"|\\|:|,|\{| |é|\\u0064|\x01){0,3}"#;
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
            let text = document.to_string().into_bytes();
            let request = mask_request(&text, &["key"]).unwrap_or(text);
            prop_assert_eq!(serde_json::from_slice::<Value>(&request).unwrap(), masked_tree(document));
        }
    }
}
