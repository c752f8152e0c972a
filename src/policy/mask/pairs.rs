//! Secrets that are named by a member beside them, as in `{"name": "password", "value": "..."}`.

use std::borrow::Cow;

use super::{IsSecret, closing_quote, ends_with, is_bare, names_a_secret, unquoted, value_of_key};

const NAMING_ENDINGS: [&str; 6] = ["name", "key", "field", "label", "attribute", "variable"];
const NAMING_KEYS: [&str; 2] = ["type", "id"];
const HOLDING_KEYS: [&str; 2] = ["value", "values"];

pub(super) struct Found {
    /// Where each secret starts.
    pub(super) values: Vec<usize>,
    /// The text ends inside an object that names a secret.
    pub(super) is_unfinished: bool,
}

/// An open object with a member of either kind.
struct Object {
    depth: isize,
    names_a_secret: bool,
    /// Statistics come as `{"key": an SSID, "value": a number}`, so a name under `key` leaves numbers alone.
    hides_numbers: bool,
    values: Vec<usize>,
}

impl Object {
    fn secrets(self, json: &[u8]) -> impl Iterator<Item = usize> {
        let is_number = |start: usize| matches!(json.get(start), Some(b'0'..=b'9' | b'-'));
        self.values.into_iter().filter(move |&start| self.names_a_secret && (self.hides_numbers || !is_number(start)))
    }
}

pub(super) fn is_naming_key(key: &str) -> bool {
    NAMING_ENDINGS.iter().any(|ending| ends_with(key.as_bytes(), ending))
        || NAMING_KEYS.iter().any(|whole| key.eq_ignore_ascii_case(whole))
}

pub(super) fn is_holding_key(key: &str) -> bool {
    HOLDING_KEYS.iter().any(|ending| ends_with(key.as_bytes(), ending))
}

/// The key whose value is the string that starts at `open`, if it is one that names something.
pub(super) fn naming_key(json: &[u8], open: usize) -> Option<Cow<'_, str>> {
    let before = json[..open].trim_ascii_end().strip_suffix(b":")?.trim_ascii_end().strip_suffix(b"\"")?;
    let start = memchr::memrchr_iter(b'"', before).find(|&at| is_bare(json, at))?;
    unquoted(&json[start..=before.len()]).filter(|key| is_naming_key(key))
}

/// The text may be a piece of a reply, which starts and ends at any depth.
pub(super) fn find(json: &[u8], is_secret: IsSecret) -> Found {
    let mut objects: Vec<Object> = Vec::new();
    let mut values = Vec::new();
    let mut depth = 0;
    let mut from = 0;
    while let Some(at) = memchr::memchr3(b'"', b'{', b'}', &json[from..]).map(|at| from + at) {
        from = at + 1;
        if json[at] == b'{' {
            depth += 1;
        } else if json[at] == b'}' {
            let closed = objects.pop_if(|object| object.depth == depth);
            values.extend(closed.into_iter().flat_map(|object| object.secrets(json)));
            depth -= 1;
        } else {
            let Some(close) = closing_quote(json, from) else { break };
            // No JSON string holds a line end, so this was a stray quote in a log.
            if json[at..close].contains(&b'\n') {
                continue;
            }
            from = close + 1;
            let quoted = &json[at..=close];
            let value = value_of_key(json, close).filter(|_| unquoted(quoted).is_some_and(|key| is_holding_key(&key)));
            let named_under = naming_key(json, at).filter(|_| names_a_secret(quoted, is_secret));
            if value.is_none() && named_under.is_none() {
                continue;
            }
            if objects.last().is_none_or(|object| object.depth != depth) {
                objects.push(Object { depth, names_a_secret: false, hides_numbers: false, values: Vec::new() });
            }
            let object = objects.last_mut().expect("there is one at this depth");
            object.names_a_secret |= named_under.is_some();
            object.hides_numbers |= named_under.is_some_and(|key| key != "key");
            object.values.extend(value);
        }
    }
    objects.retain(|object| object.names_a_secret);
    let is_unfinished = !objects.is_empty();
    values.extend(objects.into_iter().flat_map(|object| object.secrets(json)));
    Found { values, is_unfinished }
}
