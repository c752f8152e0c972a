//! A table's rows as objects. Every row arrives, or the error names the doubt and the flag that settles it.

use anyhow::{Context, bail, ensure};
use csv::StringRecord;
use serde_json::{Map, Value};

use super::header;

const MAX_TITLE_ROWS: usize = 5;

/// Where a table's columns get their names.
#[derive(clap::Args)]
pub(in crate::cli) struct Layout {
    /// The line of --input that names the columns. The lines above it are left out
    #[arg(long, value_name = "N", requires = "input", value_parser = clap::value_parser!(u32).range(1..))]
    header_line: Option<u32>,
    /// Names for the columns of an --input that has no header, such as mac,name
    #[arg(long, value_name = "NAMES", requires = "input", conflicts_with = "header_line", value_delimiter = ',')]
    columns: Vec<String>,
}

struct Table<'a> {
    text: &'a str,
    /// Above `text`.
    lines_left_out: usize,
    records: Vec<StringRecord>,
}

impl Layout {
    pub(super) fn is_given(&self) -> bool {
        self.header_line.is_some() || !self.columns.is_empty()
    }
}

/// One object a row, keyed by the header. Cells stay text, since serial numbers and VLAN lists are not numbers.
pub(super) fn rows(text: &str, layout: &Layout, program: &str) -> anyhow::Result<Value> {
    let lines_left_out = layout.header_line.map_or(0, |line| line as usize - 1);
    let text = &text[text.split_inclusive('\n').take(lines_left_out).map(str::len).sum()..];
    let titles = |records: &[StringRecord]| if layout.is_given() { 0 } else { title_rows(records, program) };
    let first_width = |&delimiter: &u8| {
        let comments = records(text, delimiter).take_while(is_comment).count();
        let opening: Vec<_> = records(text, delimiter).take(comments + MAX_TITLE_ROWS + 1).collect();
        opening.get(titles(&opening)).map(filled)
    };
    let delimiter = [b'\t', b';', b','].into_iter().max_by_key(first_width).unwrap_or(b',');
    if let Some(quote) = unclosed_quote(text.as_bytes(), delimiter) {
        let line = lines_left_out + text[..=quote].lines().count();
        bail!(
            "line {line} opens a quote that is not closed, which would swallow the rows below it. Close it, or remove it"
        );
    }
    let table = Table { text, lines_left_out, records: records(text, delimiter).collect() };
    if !layout.columns.is_empty() {
        ensure!(!table.records.is_empty(), "it is empty");
        return table.keyed(&layout.columns.iter().map(|name| name.trim()).collect(), &table.records, "--columns");
    }
    let (titles, body) = table.records.split_at(titles(&table.records));
    let emptiness =
        if lines_left_out == 0 { "it is empty" } else { "it ends before the line that --header-line gives" };
    let (names, records) = body.split_first().context(emptiness)?;
    if !layout.is_given() {
        table.check_header(body, program)?;
    }
    let line = table.line(names);
    let rows = table.keyed(names, records, &format!("line {line}"))?;
    let above = if titles.is_empty() { "" } else { ", and what is above it is left out" };
    eprintln!("note: line {line} ({}) names the columns{above}", excerpt(names));
    Ok(rows)
}

impl Table<'_> {
    /// A record's position is where the one before it ended, ahead of any line ends and blank lines.
    fn line(&self, record: &StringRecord) -> usize {
        let rest = &self.text[record.position().map_or(0, |position| position.byte() as usize)..];
        let above = &self.text[..self.text.len() - rest.trim_start_matches(['\r', '\n']).len()];
        self.lines_left_out + above.lines().count() + 1
    }

    /// Fails unless the first of `body`, and no other, is plainly the header.
    fn check_header(&self, body: &[StringRecord], program: &str) -> anyhow::Result<()> {
        let first = &body[0];
        let line = self.line(first);
        let evidence = header::evidence(body, program);
        let is_likelier =
            |&at: &usize| header::is_first(&body[at..], program) && header::evidence(&body[at..], program) > evidence;
        if let Some(likelier) = (1..body.len().min(MAX_TITLE_ROWS + 1)).find(is_likelier) {
            let other = self.line(&body[likelier]);
            bail!(
                "line {line} ({}) may be a title, since line {other} ({}) looks more like the header. \
                 Add --header-line {other}, or --header-line {line} if line {line} names the columns",
                excerpt(first),
                excerpt(&body[likelier])
            );
        }
        ensure!(
            header::is_first(body, program),
            "line {line} ({}) may be a row and not a header. Name the columns with --columns, as in --columns mac,name, \
             or add --header-line {line} if that line names them",
            excerpt(first)
        );
        if let Some(repeat) = body[1..].iter().find(|record| record.iter().eq(first)) {
            let repeat = self.line(repeat);
            bail!("line {repeat} repeats the header. Remove it, or add --header-line {line} to keep it as a row");
        }
        Ok(())
    }

    /// `source` is where the names come from.
    fn keyed(&self, names: &StringRecord, records: &[StringRecord], source: &str) -> anyhow::Result<Value> {
        let mut rows = Vec::new();
        for record in records {
            let mut row = Map::new();
            for column in 0..names.len().max(record.len()) {
                let name = names.get(column).unwrap_or_default();
                let cell = record.get(column).unwrap_or_default();
                ensure!(
                    !name.is_empty() || cell.is_empty(),
                    "line {} has a value in column {}, which {source} does not name. Name every column, or give the \
                     line that does with --header-line",
                    self.line(record),
                    column + 1
                );
                ensure!(
                    name.is_empty() || row.insert(name.into(), cell.into()).is_none(),
                    "two columns are named {name:?} by {source}. Rename one, or give the header's line with --header-line"
                );
            }
            rows.push(Value::Object(row));
        }
        Ok(rows.into())
    }
}

/// Without empty rows, a Markdown fence, or the `sep=;` line that some programs write for Excel.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let records = reader.from_reader(text.as_bytes()).into_records();
    let records = records.map(|record| record.expect("text in memory, in rows of any length, always reads"));
    records.skip(text.starts_with("sep=").into()).filter(|record| filled(record) > 0 && !record[0].starts_with("```"))
}

/// Where a quoted cell starts that runs to the end, or into a quote on a later line that does not end a cell. The `csv`
/// crate takes both for one long cell.
fn unclosed_quote(text: &[u8], delimiter: u8) -> Option<usize> {
    let is_boundary = |byte: &u8| [delimiter, b'\r', b'\n'].contains(byte);
    let mut quotes = memchr::memchr_iter(b'"', text);
    while let Some(open) = quotes.find(|&at| text[..at].last().is_none_or(is_boundary)) {
        let close = loop {
            match quotes.next() {
                None => return Some(open),
                Some(at) if text.get(at + 1) == Some(&b'"') => _ = quotes.next(),
                Some(at) => break at,
            }
        };
        let ends_cell = text[close + 1..].iter().find(|byte| **byte != b' ').is_none_or(is_boundary);
        if !ends_cell && text[open..close].contains(&b'\n') {
            return Some(open);
        }
    }
    None
}

fn is_comment(record: &StringRecord) -> bool {
    record[0].starts_with("# ") || &record[0] == "#" && record.len() == 1
}

fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !cell.is_empty()).count()
}

fn excerpt(record: &StringRecord) -> String {
    format!("{:.60}", Vec::from_iter(record).join(", "))
}

/// Comments, and then lone cells above a row of three or more. Above a row of two, one might be a header that lacks a
/// name. A last comment of nothing but names, such as `# MAC,Name`, is the header if no other follows.
fn title_rows(records: &[StringRecord], program: &str) -> usize {
    let mut comments = records.iter().take_while(|record| is_comment(record)).count();
    let has_only_names =
        |record: &StringRecord| record.len() > 1 && record.iter().all(|cell| header::by_name(cell, program) > 0);
    if records[..comments].last().is_some_and(has_only_names) && !header::is_first(&records[comments..], program) {
        comments -= 1;
    }
    let is_title = |record: &&StringRecord| filled(record) == 1 && !record.iter().any(header::is_value);
    let titles = comments + records[comments..].iter().take(MAX_TITLE_ROWS).take_while(is_title).count();
    if records.get(titles).is_some_and(|header| filled(header) >= 3) { titles } else { comments }
}
