//! Reads programs and their `--input` as editors and spreadsheets save them.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use csv::StringRecord;
use serde_json::{Map, Value};

/// Far above what a gateway accepts, so that a wrong file is refused before it is read whole.
const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_TITLE_ROWS: usize = 5;

/// UTF-8, or UTF-16 with a byte-order mark. `-` is standard input.
pub(super) fn read_text(path: &Path) -> anyhow::Result<String> {
    let read = || {
        let source: Box<dyn Read> =
            if path.as_os_str() == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
        let mut bytes = Vec::new();
        ensure!(source.take(MAX_FILE_BYTES).read_to_end(&mut bytes)? < MAX_FILE_BYTES as usize, "it is over 64 MiB");
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!malformed && !text.contains('\0'), "it is not UTF-8 text: save it as UTF-8, or as \"CSV UTF-8\"");
        Ok(text.into_owned())
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// JSON as it is, PEM as a string, and a table as an array of rows.
pub(super) fn read_data(path: &Path) -> anyhow::Result<Value> {
    let text = read_text(path)?;
    // Read as a table, a key or a certificate would become one column of nonsense.
    if text.trim_start().starts_with("-----BEGIN ") {
        return Ok(text.into());
    }
    let is_json = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "json" => true,
        Some(extension) if extension == "csv" || extension == "tsv" => false,
        _ => text.trim_start().starts_with(['{', '[']),
    };
    match is_json {
        true => serde_json::from_str(&text).with_context(|| format!("{} is not valid JSON", path.display())),
        false => rows(&text).with_context(|| format!("{} is not a table with a header row", path.display())),
    }
}

/// One object a row, keyed by the header. Cells stay text, since serial numbers and VLAN lists are not numbers.
fn rows(text: &str) -> anyhow::Result<Value> {
    let header_width = |&delimiter: &u8| {
        let opening: Vec<_> = records(text, delimiter).take(MAX_TITLE_ROWS + 1).collect();
        opening.get(title_rows(&opening)).map(filled)
    };
    let delimiter = [b'\t', b';', b','].into_iter().max_by_key(header_width).unwrap_or(b',');
    let records: Vec<_> = records(text, delimiter).collect();
    let (titles, table) = records.split_at(title_rows(&records));
    let (header, records) = table.split_first().context("it is empty")?;
    // A record's position is where the one before it ended, ahead of any line ends and blank lines.
    let line = |record: &StringRecord| {
        let rest = &text[record.position().map_or(0, |position| position.byte() as usize)..];
        text[..text.len() - rest.trim_start_matches(['\r', '\n']).len()].lines().count() + 1
    };
    if !titles.is_empty() {
        eprintln!("note: line {} names the columns, and the title above it is left out", line(header));
    }
    let mut rows = Vec::new();
    for record in records {
        let mut row = Map::new();
        for column in 0..header.len().max(record.len()) {
            let (name, cell) = (header.get(column).unwrap_or_default(), record.get(column).unwrap_or_default());
            if name.is_empty() && !cell.is_empty() {
                bail!(
                    "line {} has a value in column {}, which line {} does not name. Start the file with one row that \
                     names every column",
                    line(record),
                    column + 1,
                    line(header)
                );
            }
            ensure!(
                name.is_empty() || row.insert(name.into(), cell.into()).is_none(),
                "two columns are named {name:?}"
            );
        }
        rows.push(Value::Object(row));
    }
    Ok(rows.into())
}

/// Without empty rows, a Markdown fence, or the `sep=;` line that some programs write for Excel.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let records = reader.from_reader(text.as_bytes()).into_records();
    let records = records.map(|record| record.expect("text in memory, in rows of any length, always reads"));
    records.skip(text.starts_with("sep=").into()).filter(|record| filled(record) > 0 && !record[0].starts_with("```"))
}

fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !cell.is_empty()).count()
}

/// Lone cells above a row of three or more. Above a row of two, one might be a header that lacks a name.
fn title_rows(records: &[StringRecord]) -> usize {
    let lone = records.iter().take(MAX_TITLE_ROWS).take_while(|record| filled(record) == 1).count();
    if records.get(lone).is_some_and(|header| filled(header) >= 3) { lone } else { 0 }
}
