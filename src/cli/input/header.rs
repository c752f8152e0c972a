//! Weighs whether a row names the columns. A row taken for the header in error would never reach the program.

use std::net::IpAddr;

use csv::StringRecord;

use crate::words::words;

/// Words that name a column, and are hardly ever a cell's value.
const PROPERTIES: &str = "action address comment date description email hostname id ip label lat latitude location \
    longitude mac model name note number passphrase password psk role serial ssid status tag type username value vlan zone \
    adres adresse beschreibung bezeichnung descripción dirección emplacement endereço gerät indirizzo lieu lugar naam namn \
    navn nazwa nom nombre nome ort standort ubicación";
/// Words that name a column, but may as well be the name of a WLAN, a place or a kind of device.
const THINGS: &str = "access ap apartment band building channel client customer device domain floor group host key new no \
    old point port resident room site switch tenant unit user wlan";
/// What stands in a row for an address or a number that it lacks.
const PLACEHOLDERS: &str =
    "- ? all any auto default dhcp dynamic n/a na none null pending static tbc tbd unknown untagged";
/// One sure sign, or two that could each be chance.
const ENOUGH: usize = 2;

/// Whether the first row is plainly the header.
pub(super) fn is_first(records: &[StringRecord], program: &str) -> bool {
    !is_like_a_row(records) && evidence(records, program) >= ENOUGH
}

/// How much shows the first row's cells to be names: their words, the program's use of them, and standing above cells of
/// another kind.
pub(super) fn evidence(records: &[StringRecord], program: &str) -> usize {
    let Some((row, below)) = records.split_first() else { return 0 };
    let heads = |column: usize, is_kind: fn(&str) -> bool| {
        let mut cells = cells(below, column).peekable();
        !row[column].is_empty() && !has_digit(&row[column]) && cells.peek().is_some() && cells.all(is_kind)
    };
    // `Lobby` above `Room 1` and `Room 2` is no sign by itself.
    let heads_values = (0..row.len()).any(|column| heads(column, is_value));
    let by_kind = |column| {
        usize::from(heads_values && heads(column, |cell| is_value(cell) || has_digit(cell)))
            + usize::from(heads(column, |cell| is_mac(cell) && !is_number(cell)))
    };
    row.iter().enumerate().map(|(column, cell)| by_name(cell, program) + by_kind(column)).sum()
}

pub(super) fn by_name(cell: &str, program: &str) -> usize {
    let is_among =
        |list: &str, word: &String| list.split(' ').any(|known| word == known || word.strip_suffix('s') == Some(known));
    let words = words(cell);
    match words.iter().all(|word| is_among(PROPERTIES, word) || is_among(THINGS, word)) {
        _ if words.is_empty() || is_value(cell) => 0,
        _ if is_used(cell, program) => ENOUGH,
        true if words.iter().any(|word| is_among(PROPERTIES, word)) => ENOUGH,
        is_usual => usize::from(is_usual),
    }
}

/// A cell of the first row is a value, or differs only in its digits from one below it. A year may head other numbers.
fn is_like_a_row(records: &[StringRecord]) -> bool {
    let Some((row, below)) = records.split_first() else { return false };
    let others = Vec::from_iter(below.iter().filter(|record| !record.iter().eq(row)));
    let letters = |cell: &str| cell.replace(|character: char| character.is_ascii_digit(), "");
    let is_year = |cell: &str| cell.parse().is_ok_and(|year: u32| (1990..2100).contains(&year));
    row.iter().enumerate().any(|(column, cell)| {
        let mut cells = cells(others.iter().copied(), column);
        match cell {
            "" => false,
            _ if is_year(cell) => others.is_empty() || cells.any(is_year),
            _ if is_value(cell) => true,
            _ if PLACEHOLDERS.split(' ').any(|word| cell.eq_ignore_ascii_case(word)) => cells.any(is_value),
            _ => cells.any(|other| letters(other) == letters(cell)),
        }
    })
}

fn cells<'r>(records: impl IntoIterator<Item = &'r StringRecord>, column: usize) -> impl Iterator<Item = &'r str> {
    records.into_iter().filter_map(move |record| record.get(column)).filter(|cell| !cell.is_empty())
}

/// A number, or an IP or MAC address in any notation.
pub(super) fn is_value(cell: &str) -> bool {
    is_number(cell) || is_mac(cell) || cell.split('/').next().is_some_and(|address| address.parse::<IpAddr>().is_ok())
}

fn unpunctuated(cell: &str) -> impl Iterator<Item = char> {
    cell.chars().filter(|character| !":-., ".contains(*character))
}

fn is_number(cell: &str) -> bool {
    has_digit(cell) && unpunctuated(cell).all(|character| character.is_ascii_digit())
}

fn is_mac(cell: &str) -> bool {
    unpunctuated(cell).count() == 12 && unpunctuated(cell).all(|character| character.is_ascii_hexdigit())
}

fn has_digit(cell: &str) -> bool {
    cell.contains(|character: char| character.is_ascii_digit())
}

/// As `row.Name` or `row["Name"]`.
fn is_used(cell: &str, program: &str) -> bool {
    let member = format!(".{cell}");
    let ends_there =
        |(at, _)| !program[at + member.len()..].starts_with(|next: char| next.is_alphanumeric() || next == '(');
    program.match_indices(&member).any(ends_there)
        || ['"', '\''].iter().any(|quote| program.contains(&format!("[{quote}{cell}{quote}]")))
}
