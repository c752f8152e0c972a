//! One value of one row, borrowed where it can be, since a page has 200,000 of them.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde_json::Value;

pub enum Cell<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Text(Cow<'a, str>),
    Mac(u64),
    /// A fraction, an array or an object.
    Json(Cow<'a, Value>),
}

impl<'a> From<&'a Value> for Cell<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Null => Cell::Null,
            Value::Bool(flag) => Cell::Bool(*flag),
            Value::String(text) => text.as_str().into(),
            _ => value.as_i64().map_or(Cell::Json(Cow::Borrowed(value)), Cell::Int),
        }
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Cell::Text(text.into())
    }
}

impl From<String> for Cell<'_> {
    fn from(text: String) -> Self {
        Cell::Text(text.into())
    }
}

impl<'a> Cell<'a> {
    pub fn count(count: usize) -> Cell<'a> {
        Cell::Int(count as i64)
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        let written = match self {
            Cell::Null => serde_json::to_writer(out, &()),
            Cell::Bool(flag) => serde_json::to_writer(out, flag),
            Cell::Int(number) => serde_json::to_writer(out, number),
            Cell::Text(text) => serde_json::to_writer(out, text),
            Cell::Mac(mac) => serde_json::to_writer(out, &format_mac(*mac)),
            Cell::Json(value) => serde_json::to_writer(out, value),
        };
        written.expect("plain values can be written to memory");
    }

    pub fn into_value(self) -> Value {
        match self {
            Cell::Null => Value::Null,
            Cell::Bool(flag) => flag.into(),
            Cell::Int(number) => number.into(),
            Cell::Text(text) => text.into(),
            Cell::Mac(mac) => format_mac(mac).into(),
            Cell::Json(value) => value.into_owned(),
        }
    }

    /// What filters and searches compare. Null has no text.
    pub fn into_text(self) -> Option<Cow<'a, str>> {
        match self {
            Cell::Null => None,
            Cell::Bool(flag) => Some(flag.to_string().into()),
            Cell::Int(number) => Some(number.to_string().into()),
            Cell::Text(text) => Some(text),
            Cell::Mac(mac) => Some(format_mac(mac).into()),
            Cell::Json(value) => Some(value.to_string().into()),
        }
    }

    /// The order of cells of one column, with nulls first.
    pub fn order(&self, other: &Cell) -> Ordering {
        match (self, other) {
            (Cell::Text(a), Cell::Text(b)) => a.cmp(b),
            _ => self.rank().0.cmp(&other.rank().0).then(self.rank().1.total_cmp(&other.rank().1)),
        }
    }

    fn rank(&self) -> (u8, f64) {
        match self {
            Cell::Null => (0, 0.0),
            Cell::Bool(flag) => (1, f64::from(*flag)),
            Cell::Int(number) => (1, *number as f64),
            Cell::Mac(mac) => (1, *mac as f64),
            Cell::Json(value) => (1, value.as_f64().unwrap_or_default()),
            Cell::Text(_) => (2, 0.0),
        }
    }
}

pub fn format_mac(mac: u64) -> String {
    let mut text = String::with_capacity(18);
    for byte in &mac.to_be_bytes()[2..] {
        text.extend([byte >> 4, byte & 15].map(|digit| char::from(b"0123456789ABCDEF"[usize::from(digit)])));
        text.push(':');
    }
    text.pop();
    text
}

/// Colons are required; either case will do.
pub fn parse_mac(text: &str) -> Option<u64> {
    let mac = u64::from_str_radix(&text.replace(':', ""), 16).ok()?;
    format_mac(mac).eq_ignore_ascii_case(text).then_some(mac)
}
