//! Weighs whether a row names the columns. A row taken for the header in error would never reach the program.

use std::net::IpAddr;

use csv::StringRecord;

use crate::words::words;

/// What the names of columns are made of.
const COLUMN_WORDS: &str = "access action address ap apartment band building channel client comment customer date \
    description device domain email floor group host hostname id ip key label lat latitude location longitude mac model \
    name new no note number old passphrase password point port psk resident role room serial site ssid status switch \
    tag tenant type unit user username value vlan wlan zone";

/// How many of the first row's cells are shown to be names: by their words, by the program's use of them, or by
/// standing above nothing but addresses or numbers.
pub(super) fn names(records: &[StringRecord], program: &str) -> usize {
    let Some((row, below)) = records.split_first() else { return 0 };
    let evidence = |(column, cell): (usize, &str)| {
        let mut cells = below.iter().filter_map(|record| record.get(column)).filter(|cell| !cell.is_empty()).peekable();
        let heads_values = cells.peek().is_some() && cells.all(is_value);
        usize::from(is_usual(cell) || is_used(cell, program)) + usize::from(heads_values)
    };
    row.iter().enumerate().filter(|(_, cell)| !cell.is_empty() && !is_value(cell)).map(evidence).sum()
}

/// A number, or an IP or MAC address in any notation.
pub(super) fn is_value(cell: &str) -> bool {
    let digits: Vec<_> = cell.chars().filter(|character| !":-., ".contains(*character)).collect();
    let is_number = !digits.is_empty() && digits.iter().all(char::is_ascii_digit);
    let is_mac = digits.len() == 12 && digits.iter().all(char::is_ascii_hexdigit);
    is_number || is_mac || cell.split('/').next().is_some_and(|address| address.parse::<IpAddr>().is_ok())
}

fn is_usual(cell: &str) -> bool {
    let words = words(cell);
    let is_known =
        |word: &String| COLUMN_WORDS.split(' ').any(|known| word == known || word.strip_suffix('s') == Some(known));
    !words.is_empty() && words.iter().all(is_known)
}

/// As `row.Name` or `row["Name"]`.
fn is_used(cell: &str, program: &str) -> bool {
    let member = format!(".{cell}");
    let ends_there =
        |(at, _)| !program[at + member.len()..].starts_with(|next: char| next.is_alphanumeric() || next == '(');
    program.match_indices(&member).any(ends_there)
        || ['"', '\''].iter().any(|quote| program.contains(&format!("[{quote}{cell}{quote}]")))
}
