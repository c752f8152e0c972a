//! Reads programs and their `--input` as editors and spreadsheets save them.

mod header;
mod table;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::Value;

pub(super) use self::table::Layout;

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

/// JSON as it is, PEM as a string, and a table as an array of rows. The names that `program` uses help to find the header.
pub(super) fn read_data(path: &Path, layout: &Layout, program: &str) -> anyhow::Result<Value> {
    let text = read_text(path)?;
    // Read as a table, a key or a certificate would become one column of nonsense.
    if text.trim_start().starts_with("-----BEGIN ") && !layout.is_given() {
        return Ok(text.into());
    }
    let is_json = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "json" => true,
        Some(extension) if extension == "csv" || extension == "tsv" => false,
        _ => text.trim_start().starts_with(['{', '[']) && !layout.is_given(),
    };
    ensure!(
        !(is_json && layout.is_given()),
        "--header-line and --columns are for a table, and {} is JSON",
        path.display()
    );
    match is_json {
        true => serde_json::from_str(&text).with_context(|| format!("{} is not valid JSON", path.display())),
        false => {
            table::rows(&text, layout, program).with_context(|| format!("cannot read {} as a table", path.display()))
        }
    }
}
