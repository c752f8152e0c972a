//! Values as a terminal shows them.

use comfy_table::{Table, presets};
use indexmap::IndexSet;
use serde_json::Value;

/// A list of objects as a table, text as it is, and anything else as JSON.
pub(super) fn render(value: &Value) -> String {
    let rows = value.as_array().and_then(|rows| rows.iter().map(Value::as_object).collect::<Option<Vec<_>>>());
    let columns: IndexSet<_> = rows.iter().flatten().flat_map(|row| row.keys()).collect();
    match (value, rows) {
        (Value::String(text), _) => printable(text),
        (_, Some(rows)) if !columns.is_empty() => {
            let mut table = Table::new();
            table.load_style(presets::NOTHING).set_header(columns.iter().map(|name| printable(name)));
            table.add_rows(rows.iter().map(|row| columns.iter().map(|&name| cell(row.get(name))).collect::<Vec<_>>()));
            table.trim_fmt()
        }
        _ => printable(&format!("{value:#}")),
    }
}

fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => printable(&text.replace('\n', " ")),
        Some(other) => printable(&other.to_string()),
    }
}

/// Strangers choose SSIDs and host names, and a terminal would obey the escape sequences in them.
pub(super) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() && !matches!(character, '\n' | '\t') {
            true => shown += &format!("\\u{:04x}", u32::from(character)),
            false => shown.push(character),
        }
    }
    shown
}
