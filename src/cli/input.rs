//! Reads programs and their `--input` as editors and spreadsheets save them.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde_json::{Map, Value};

/// Far above what a gateway accepts, so that a wrong file is refused before it is read whole.
const MAX_FILE_BYTES: u64 = 64 << 20;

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

pub(super) fn read_data(path: &Path) -> anyhow::Result<Value> {
    let text = read_text(path)?;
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
    let header_line = text.lines().find(|line| !line.trim().is_empty()).context("it is empty")?;
    let delimiter =
        [b'\t', b';', b','].into_iter().max_by_key(|&it| header_line.bytes().filter(|&byte| byte == it).count());
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter.unwrap_or(b',')).has_headers(false).flexible(true).trim(csv::Trim::All);
    let records = reader.from_reader(text.as_bytes()).into_records().collect::<Result<Vec<_>, _>>()?;
    let mut records = records.iter().filter(|record| record.iter().any(|cell| !cell.is_empty()));
    let header = records.next().context("it is empty")?;
    let mut rows = Vec::new();
    for record in records {
        let mut row = Map::new();
        for column in 0..header.len().max(record.len()) {
            let (name, cell) = (header.get(column).unwrap_or_default(), record.get(column).unwrap_or_default());
            if name.is_empty() && !cell.is_empty() {
                let line = record.position().map_or(0, csv::Position::line);
                bail!("line {line} has a value in column {}, which the first row does not name", column + 1);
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
