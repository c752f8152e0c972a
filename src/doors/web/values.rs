//! JSON as people read it: fields with their values, and tables.

use indexmap::IndexSet;
use serde_json::Value;

use crate::audit::ChangeDetails;

/// These bound a page, since names are repeated for each row and field.
const MOST_COLUMNS: usize = 40;
const MOST_ROWS: usize = 1000;
const MOST_FIELDS: usize = 200;
const NAME_CHARACTERS: usize = 120;

/// A result, or the content of a file.
#[derive(Default)]
pub(super) struct Shown {
    /// A value that has no members.
    pub(super) text: Option<String>,
    pub(super) fields: Fields,
    pub(super) tables: Vec<Table>,
}

#[derive(Default)]
pub(super) struct Fields {
    /// Each with its path, as in `vlan.accessVlan`.
    pub(super) listed: Vec<(String, String)>,
    pub(super) left_off: usize,
}

pub(super) struct Table {
    pub(super) title: String,
    pub(super) columns: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
    pub(super) is_cut: bool,
}

fn rows_in(value: &Value) -> Option<&[Value]> {
    value.as_array().filter(|rows| !rows.is_empty() && rows.iter().all(Value::is_object)).map(Vec::as_slice)
}

impl Shown {
    /// Lists of objects become tables, whether they are the value or its members.
    pub(super) fn of(value: &Value) -> Shown {
        let mut shown = Shown::default();
        match value {
            Value::Object(members) if !members.is_empty() => {
                for (name, member) in members {
                    match rows_in(member) {
                        Some(rows) => shown.tables.push(Table::of(name, rows)),
                        None => shown.fields.add(name, member),
                    }
                }
            }
            _ => match rows_in(value) {
                Some(rows) => shown.tables.push(Table::of("", rows)),
                None => shown.text = Some(in_words(value)),
            },
        }
        shown
    }
}

impl Fields {
    /// `None` for text that is not whole JSON.
    pub(super) fn parse(json: &str) -> Option<Fields> {
        let mut fields = Fields::default();
        fields.add("", &serde_json::from_str(json).ok()?);
        Some(fields)
    }

    /// Each field that a change changed, before and after.
    pub(super) fn of_diff(details: &ChangeDetails) -> Fields {
        let listed = details.diff.iter().map(|field| {
            let values = Vec::from_iter([&field.from, &field.to].into_iter().flatten().map(in_words)).join(" → ");
            let removed = if field.to.is_none() { " (removed)" } else { "" };
            let got = field.got.as_ref().map(|got| format!(", but the controller has {}", in_words(got)));
            (field.field.clone(), format!("{values}{removed}{}", got.unwrap_or_default()))
        });
        Fields { listed: listed.collect(), left_off: details.diff_omitted }
    }

    fn add(&mut self, path: &str, value: &Value) {
        let below = |name: &str| {
            format!("{:.NAME_CHARACTERS$}", if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") })
        };
        match value {
            Value::Object(members) if !members.is_empty() => {
                members.iter().for_each(|(name, member)| self.add(&below(name), member));
            }
            Value::Array(items) if items.iter().any(Value::is_object) => {
                (1_usize..).zip(items).for_each(|(number, item)| self.add(&below(&number.to_string()), item));
            }
            _ if self.listed.len() >= MOST_FIELDS => self.left_off += 1,
            _ => self.listed.push((if path.is_empty() { "value" } else { path }.to_owned(), in_words(value))),
        }
    }
}

impl Table {
    fn of(title: &str, all: &[Value]) -> Table {
        let rows = &all[..all.len().min(MOST_ROWS)];
        let names: IndexSet<_> = rows.iter().filter_map(Value::as_object).flat_map(|row| row.keys()).collect();
        let is_cut = rows.len() < all.len() || names.len() > MOST_COLUMNS;
        let columns: Vec<String> = names.into_iter().take(MOST_COLUMNS).cloned().collect();
        let cell = |value: &Value| if value.is_null() { String::new() } else { in_words(value) };
        let rows = rows.iter().map(|row| columns.iter().map(|name| cell(&row[name])).collect()).collect();
        Table { title: title.to_owned(), columns, rows, is_cut }
    }
}

pub(super) fn in_words(value: &Value) -> String {
    let nested = |value: &Value| match value {
        Value::Object(_) | Value::Array(_) => format!("({})", in_words(value)),
        _ => in_words(value),
    };
    match value {
        Value::Null => "none".into(),
        Value::String(text) if !text.is_empty() => text.clone(),
        Value::Array(items) if !items.is_empty() => Vec::from_iter(items.iter().map(nested)).join(", "),
        Value::Object(members) if !members.is_empty() => {
            Vec::from_iter(members.iter().map(|(name, member)| format!("{name}: {}", nested(member)))).join(", ")
        }
        Value::String(_) | Value::Array(_) | Value::Object(_) => "empty".into(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}
