//! What a change changed, as the reply, the pages, the CSV and the CLI show it. Secrets are masked, whoever asks.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::policy::mask::{MASK, mask};
use crate::reversal::{Effect, Field, label};

/// A longer value is shown by its start.
const VALUE_CHARACTERS: usize = 300;
const VALUE_CHARACTERS_IN_WORDS: usize = 60;
const FIELDS_IN_WORDS: usize = 4;
const OBJECT_CHARACTERS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangeDetails {
    /// As in `Cork Office / Guest`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// As in `Cork Office / Guest: VLAN 20 → 120`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<Field>,
    /// How many more fields changed than `diff` has room for.
    #[serde(skip_serializing_if = "is_zero")]
    pub diff_omitted: usize,
    /// Why it cannot be undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub irreversible: Option<String>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// The fields that changed or did not hold, masked. A field that holds a secret also counts if `may_be_guess` says
/// so, since leaving it out would confirm that the secret was guessed.
pub(crate) fn masked_diff(fields: &[Field], also: &[&str], may_be_guess: impl Fn(&str) -> bool) -> Vec<Field> {
    // Several objects of one change may have the same name, and their fields must not be taken for each other's.
    let mut seen = HashSet::new();
    let objects = fields.chunk_by(|earlier, next| {
        seen.insert(earlier.field.clone());
        let is_repeat = seen.contains(&next.field);
        if is_repeat {
            seen.clear();
        }
        !is_repeat
    });
    objects.flat_map(|fields| masked_fields(fields, also, &may_be_guess)).collect()
}

fn masked_fields(fields: &[Field], also: &[&str], may_be_guess: impl Fn(&str) -> bool) -> Vec<Field> {
    let from = masked_values(fields.iter().map(|it| (&*it.field, it.from.as_ref())), also);
    let to = masked_values(fields.iter().map(|it| (&*it.field, it.to.as_ref())), also);
    let got = masked_values(fields.iter().map(|it| (&*it.field, it.got.as_ref())), also);
    let values = from.into_iter().zip(to).zip(got);
    let shown = fields.iter().zip(values).filter_map(|(field, ((from, to), got))| {
        let is_shown = field.changed || got.is_some() || (to != field.to && may_be_guess(&field.field));
        is_shown.then(|| Field { field: field.field.clone(), from, to, got, changed: false })
    });
    shown.collect()
}

/// As in `VLAN 20 → 120`.
pub fn field_in_words(change: &Field) -> String {
    let name = label(&change.field);
    let got = change.got.as_ref().map(|got| format!(" (but it is {})", in_words(got))).unwrap_or_default();
    match (&change.from, &change.to) {
        (Some(from), Some(to)) => format!("{name} {} → {}{got}", in_words(from), in_words(to)),
        (None, Some(to)) => format!("{name} → {}{got}", in_words(to)),
        (Some(from), None) => format!("{name} {} → none{got}", in_words(from)),
        (None, None) => format!("{name}{got}"),
    }
}

/// Puts dotted fields back into one object, so that they are masked by the same rules as a reply.
pub(crate) fn masked_values<'a>(
    fields: impl Iterator<Item = (&'a str, Option<&'a Value>)> + Clone,
    also: &[&str],
) -> Vec<Option<Value>> {
    let mut whole = Value::Object(Map::new());
    for (field, value) in fields.clone() {
        let spot = field.split('.').try_fold(&mut whole, |parent, name| {
            Some(parent.as_object_mut()?.entry(name).or_insert_with(|| Map::new().into()))
        });
        spot.zip(value).into_iter().for_each(|(spot, value)| *spot = value.clone());
    }
    if let Some(masked) = mask(whole.to_string().as_bytes(), also) {
        whole = serde_json::from_slice(&masked).unwrap_or_default();
    }
    let find = |field: &str| field.split('.').try_fold(&whole, |parent, name| parent.get(name)).cloned();
    fields.map(|(field, value)| value.map(|_| find(field).unwrap_or(MASK.into()))).collect()
}

fn in_words(value: &Value) -> String {
    match value {
        Value::Null => "none".into(),
        Value::String(text) if text.is_empty() => "empty".into(),
        Value::String(text) => start_of(text, VALUE_CHARACTERS_IN_WORDS),
        other => start_of(&other.to_string(), VALUE_CHARACTERS_IN_WORDS),
    }
}

fn start_of(text: &str, characters: usize) -> String {
    text.char_indices().nth(characters).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

impl ChangeDetails {
    /// `action` names a change that touches no field, such as `reboot`.
    pub(crate) fn new(object: Option<String>, mut diff: Vec<Field>, action: Option<&str>) -> ChangeDetails {
        let object = object.map(|object| start_of(&object, OBJECT_CHARACTERS));
        let all = |has: fn(&Field) -> bool| diff.iter().all(has);
        let is_creation = all(|field| field.from.is_none());
        let is_deletion = all(|field| field.to.is_none());
        // What did not hold must survive any shortening.
        diff.sort_by_key(|field| field.got.is_none());
        let list = |fields: &[Field]| {
            let words: Vec<_> = fields.iter().take(FIELDS_IN_WORDS).map(field_in_words).collect();
            let more = fields.len().checked_sub(FIELDS_IN_WORDS + 1).map(|more| format!(" and {} more", more + 1));
            words.join(", ") + &more.unwrap_or_default()
        };
        let unheld = &diff[..diff.partition_point(|field| field.got.is_some())];
        let what = match action {
            Some(action) => action.to_owned(),
            None if diff.is_empty() => "no field changed".into(),
            None if is_deletion && unheld.is_empty() => "deleted".into(),
            None if is_deletion => "to be deleted, but it is still there".into(),
            None if is_creation && unheld.is_empty() => "created".into(),
            None if is_creation => format!("created, with {}", list(unheld)),
            None => list(&diff),
        };
        let summary = match &object {
            Some(object) => Some(format!("{object}: {what}")),
            None => action.is_none().then_some(what),
        };
        ChangeDetails { object, summary, diff, ..ChangeDetails::default() }
    }

    /// Keeps as many fields as fit in about `bytes` of JSON, and returns what they take.
    pub(crate) fn shorten(&mut self, bytes: usize) -> usize {
        let mut taken = 0;
        let mut kept = 0;
        for field in &mut self.diff {
            let mut size = field.field.len() + 30;
            for value in [&mut field.from, &mut field.to, &mut field.got].into_iter().flatten() {
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                let start = start_of(&text, VALUE_CHARACTERS);
                size += start.len();
                if start != text {
                    *value = start.into();
                }
            }
            if taken + size > bytes {
                break;
            }
            taken += size;
            kept += 1;
        }
        self.diff_omitted += self.diff.len() - kept;
        self.diff.truncate(kept);
        self.diff.shrink_to_fit();
        taken
    }
}
