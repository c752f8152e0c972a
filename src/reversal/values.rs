//! Fields of JSON values, and three senses in which two values are equal.

use std::collections::{BTreeSet, VecDeque};
use std::net::IpAddr;

use indexmap::IndexSet;
use serde_json::{Map, Value};

use crate::catalog::resources::{is_secret, is_setting};
use crate::catalog::secrets::is_secret_name;

/// The names that lead to a field. A list is one field, however much it holds.
pub type Path = Vec<String>;

/// The one list whose rows the controller merges, keeping those that a request leaves out.
const MERGED_LIST: &str = "serviceCertificates";

/// More VLANs than a range can name.
const MOST_IN_RANGE: u32 = 4_096;

pub fn at<'a>(value: &'a Value, field: &[String]) -> &'a Value {
    field.iter().fold(value, |value, name| &value[name])
}

pub fn has(value: &Value, field: &[String]) -> bool {
    field.iter().try_fold(value, |value, name| value.get(name)).is_some()
}

/// What `patch` does to a field, if anything. It unsets all that lies beneath a member which it makes no object.
pub fn patched<'a>(patch: &'a Value, field: &[String]) -> Option<&'a Value> {
    let Some((name, rest)) = field.split_first() else { return Some(patch) };
    let member = patch.get(name)?;
    if member.is_object() || rest.is_empty() { patched(member, rest) } else { Some(&Value::Null) }
}

pub fn set(value: &mut Value, field: &[String], new: Value) {
    let Some((name, rest)) = field.split_first() else { return *value = new };
    if !value.is_object() {
        *value = Map::new().into();
    }
    set(&mut value[name], rest, new);
}

pub fn merge(base: &mut Value, patch: &Value) {
    let Value::Object(members) = patch else { return *base = patch.clone() };
    if !base.is_object() {
        *base = Map::new().into();
    }
    for (name, member) in members {
        merge(&mut base[name], member);
    }
}

pub fn names<'a>(values: &[&'a Value]) -> IndexSet<&'a String> {
    values.iter().filter_map(|value| value.as_object()).flat_map(Map::keys).collect()
}

/// Every field that any of the values has, as deep as the deepest goes.
pub fn leaves(values: &[&Value]) -> Vec<Path> {
    fn collect(values: &[&Value], field: &mut Path, leaves: &mut Vec<Path>) {
        let names = names(values);
        if names.is_empty() && !field.is_empty() {
            leaves.push(field.clone());
        }
        for name in names {
            field.push(name.clone());
            collect(&values.iter().map(|value| &value[name]).collect::<Vec<_>>(), field, leaves);
            field.pop();
        }
    }
    let mut leaves = Vec::new();
    collect(values, &mut Vec::new(), &mut leaves);
    leaves
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Controllers give an unset field as missing, as `null` or as empty.
pub fn is_unset(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.values().all(is_unset),
        _ => false,
    }
}

/// What a field that was reset may well hold.
pub fn is_off(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().all(is_off),
        _ => is_unset(value) || *value == false || *value == 0 || value.as_str().is_some_and(|it| it.ends_with("NONE")),
    }
}

/// Some controllers give a secret as a row of asterisks.
pub fn is_starred(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.len() > 2 && text.bytes().all(|byte| byte == b'*'))
}

/// Whether a field's value is, or holds at any depth, something that a caller may see only masked. It errs towards yes.
/// `also` holds the names that are secrets only on the path in question.
pub fn holds_secret(field: &[String], value: &Value, also: &[&str]) -> bool {
    let is_named = field.iter().any(|name| is_secret_name(name, also));
    match value {
        _ if is_unset(value) => false,
        _ if is_named => true,
        Value::Object(members) => {
            members.iter().any(|(name, member)| holds_secret(std::slice::from_ref(name), member, also))
        }
        Value::Array(items) => items.iter().any(|item| holds_secret(field, item, also)),
        // JSON within a text has its secrets masked too.
        Value::String(text) => text.contains("\":") || field.last().is_some_and(|name| may_be_paired(name)),
        _ => false,
    }
}

/// A member such as `value` is a secret if the `type` beside it names one.
fn may_be_paired(name: &str) -> bool {
    name.to_lowercase().trim_end_matches('s').ends_with("value")
}

pub fn is_mac(text: &str) -> bool {
    let fits = |(at, byte): (usize, u8)| if at % 3 == 2 { b":-".contains(&byte) } else { byte.is_ascii_hexdigit() };
    text.len() == 17 && text.bytes().enumerate().all(fits)
}

/// A reference is `{id, name}`, and its name follows its id.
pub fn is_reference_name(field: &[String], object: &Value) -> bool {
    matches!(field, [parent @ .., name] if !parent.is_empty() && name == "name" && !is_unset(&at(object, parent)["id"]))
}

/// Nothing would be gained by writing one over the other.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(_), Value::Object(_)) => names(&[a, b]).into_iter().all(|name| same(&a[name], &b[name])),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Number(x), Value::Number(y)) if x.is_f64() || y.is_f64() => x.as_f64() == y.as_f64(),
        _ => a == b || (is_unset(a) && is_unset(b)),
    }
}

/// Two readings of a field that differ at most in spelling and order.
pub fn alike(field: &[String], a: &Value, b: &Value) -> bool {
    same(a, b) || Comparison { field, is_exact: true }.agrees(a, b)
}

/// What was read bears out what was sent. In the rows of a list, the controller may add members and withhold some.
pub fn holds(field: &[String], sent: &Value, got: &Value) -> bool {
    same(sent, got) || Comparison { field, is_exact: false }.agrees(sent, got)
}

#[derive(Clone, Copy)]
struct Comparison<'a> {
    /// Only its last name counts.
    field: &'a [String],
    is_exact: bool,
}

impl<'a> Comparison<'a> {
    fn agrees(self, sent: &'a Value, got: &'a Value) -> bool {
        match (sent, got) {
            (Value::Object(_), Value::Object(_)) => names(&[sent, got]).into_iter().all(|name| {
                let field = std::slice::from_ref(name);
                let is_withheld = got.get(name).is_none() || (is_secret(field) && is_unset(&got[name]));
                let is_excused = sent[name].is_null() || is_withheld || is_starred(&got[name]);
                let is_bookkeeping = !is_setting(field) && name != "id";
                let follows_id =
                    name == "name" && !is_unset(&sent["id"]) && sent.as_object().is_some_and(|it| it.len() == 2);
                is_bookkeeping
                    || follows_id
                    || (is_excused && !self.is_exact)
                    || Comparison { field, ..self }.agrees(&sent[name], &got[name])
            }),
            (Value::Array(sent), Value::Array(got)) => {
                let may_be_longer = !self.is_exact && self.field.last().is_some_and(|name| name == MERGED_LIST);
                (sent.len() == got.len() || may_be_longer) && self.agrees_in_any_order(sent, got)
            }
            (Value::Array(_) | Value::Object(_) | Value::Null, _)
            | (_, Value::Array(_) | Value::Object(_) | Value::Null) => is_unset(sent) && is_unset(got),
            _ => sent == got || self.spelled(sent) == self.spelled(got),
        }
    }

    fn agrees_in_any_order(self, sent: &'a [Value], got: &'a [Value]) -> bool {
        if sent.iter().zip(got).all(|(sent, got)| self.agrees(sent, got)) {
            return sent.len() <= got.len();
        }
        // Sorted alike, each item mostly finds its match at the front.
        let is_shared = |name: &&String| !sent[0][*name].is_null() && !got[0][*name].is_null();
        let shared: Vec<_> = names(&[&sent[0]]).into_iter().filter(is_shared).collect();
        let sorted = |items: &'a [Value]| {
            let mut items: Vec<_> = items.iter().collect();
            items.sort_by_cached_key(|item| match item {
                Value::Object(_) => shared.iter().map(|name| self.spelled(&item[*name])).collect::<String>(),
                _ => self.spelled(item),
            });
            VecDeque::from(items)
        };
        let mut left = sorted(got);
        sorted(sent).into_iter().all(|sent| {
            let matching = left.iter().position(|got| self.agrees(sent, got));
            matching.and_then(|at| left.remove(at)).is_some()
        })
    }

    /// One spelling for all that a controller takes to mean the same.
    fn spelled(self, value: &Value) -> String {
        let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
        let name = self.field.last().map(|name| name.to_lowercase()).unwrap_or_default();
        let is_free_text = ["name", "ssid", "description", "location"].iter().any(|ending| name.ends_with(ending));
        if is_free_text || is_secret(self.field) {
            return text;
        }
        if let Some(vlans) = name.contains("vlan").then(|| numbers(&text)).flatten() {
            return format!("{vlans:?}");
        }
        if let Some(number) = text.parse::<f64>().ok().filter(|_| value.is_number() || text.len() < 16) {
            return format!("{number:.5}");
        }
        if let Ok(address) = text.parse::<IpAddr>() {
            return address.to_string();
        }
        if is_mac(&text) { text.replace('-', ":").to_lowercase() } else { text.to_lowercase() }
    }
}

/// A list such as `10, 20-22`.
fn numbers(text: &str) -> Option<BTreeSet<u32>> {
    let mut numbers = BTreeSet::new();
    for part in text.split([',', ' ']).filter(|part| !part.is_empty()) {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let last = last.parse().ok().filter(|last| *last <= MOST_IN_RANGE)?;
        numbers.extend(first.parse::<u32>().ok()?..=last);
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn held(name: &str, sent: Value, got: Value) -> bool {
        holds(&[name.to_owned()], &sent, &got)
    }

    #[test]
    fn the_controllers_spelling_order_and_additions_are_no_difference() {
        assert!(held("mac", json!("aa-bb-cc-00-00-01"), json!("AA:BB:CC:00:00:01")));
        assert!(held("port", json!("1812"), json!(1812)));
        assert!(held("latitude", json!(51.123_456_78), json!(51.123_457)));
        assert!(held("ip", json!("2001:0db8:0::1"), json!("2001:db8::1")));
        assert!(held("countryCode", json!("ie"), json!("IE")));
        assert!(held("taggedVlans", json!("30,10-12"), json!("10 11 12 30")));
        assert!(held("description", json!(""), Value::Null));
        assert!(held("channels", json!([11, 1, 6]), json!([1, 6, 11])));
        assert!(held(
            "rules",
            json!([{"a": 2}, {"a": 1, "password": "x"}]),
            json!([{"a": 1, "b": 0}, {"a": 2, "b": 0}])
        ));
    }

    #[test]
    fn a_real_difference_is_one() {
        assert!(!held("ssid", json!("Guest"), json!("guest")));
        assert!(!held("passphrase", json!("Secret-1"), json!("secret-1")));
        assert!(!held("passphrase", json!("012345678"), json!("12345678")));
        assert!(!held("taggedVlans", json!("10-12"), json!("10,12")));
        assert!(!held("channels", json!([1, 1, 6]), json!([1, 6, 6])));
        assert!(!held("profileId", json!("p"), Value::Null));
        assert!(!held("enabled", json!(false), Value::Null));
        assert!(!held("rules", json!([{"a": 2}]), json!([{"a": 1}])));
        assert!(!alike(&["rules".into()], &json!([{"a": 1}]), &json!([{"a": 1, "b": 2}])));
    }
}
