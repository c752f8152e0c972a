//! Rows into a file, a batch at a time, as CSV or as one JSON array.

use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::TryStreamExt;
use indexmap::IndexSet;
use serde_json::Value;

use crate::files::FileWriter;
use crate::model::{FileFormat, FileId, FileRecord};
use crate::sandbox::{Charge, Meter};
use crate::smartzone::CallError;
use crate::spreadsheet::{self, Sheet};

/// As many as a spreadsheet has.
const MAX_COLUMNS: usize = 16_384;

/// What a column takes besides its name.
const COLUMN_BYTES: usize = 64;

/// Where a batch ends in the file is all that has to be known to read it back alone.
const BLOCK_BYTES: usize = 64 << 10;

pub(super) struct Table {
    pub(super) file: FileWriter,
    format: FileFormat,
    rows: u64,
    /// In the order in which they first appear.
    columns: IndexSet<String>,
    /// How many of them the header has, and its length.
    header: Option<(usize, usize)>,
    /// The lengths of runs of whole rows, after the header.
    blocks: Vec<usize>,
    meter: Arc<Meter>,
}

fn not_rows() -> CallError {
    CallError::invalid("the rows nest more than 128 levels deep, or have text that is not Unicode")
}

/// Off the thread that other users share.
async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, CallError> + Send + 'static,
) -> Result<T, CallError> {
    tokio::task::spawn_blocking(work).await.map_err(|_| not_rows())?
}

/// A row's cells by column. An array's columns are numbered, and a lone value's is `value`.
fn members(row: Value) -> Vec<(String, Value)> {
    match row {
        Value::Object(members) => members.into_iter().collect(),
        Value::Array(items) => (1..).map(|number: usize| number.to_string()).zip(items).collect(),
        value => vec![("value".into(), value)],
    }
}

/// A row's cells, each with the number of its column.
type Row = Vec<(usize, Value)>;

/// Adds the batch's new columns.
fn parse_rows(json: &[u8], columns: &mut IndexSet<String>, most_cells: u64) -> Result<Vec<Row>, CallError> {
    let rows: Vec<Value> = serde_json::from_slice(json).map_err(|_| not_rows())?;
    let mut by_column = |(name, value)| (columns.insert_full(name).0, value);
    let rows: Vec<Row> = rows.into_iter().map(|row| members(row).into_iter().map(&mut by_column).collect()).collect();
    if columns.len() > MAX_COLUMNS || (rows.len() * columns.len()) as u64 > most_cells {
        return Err(CallError::invalid("the rows have too many different keys for a table: save them as JSON"));
    }
    Ok(rows)
}

fn to_csv(rows: Vec<Row>, width: usize) -> Vec<u8> {
    let mut sheet = Sheet::without_header();
    for row in rows {
        let mut cells = vec![Value::Null; width];
        row.into_iter().for_each(|(column, value)| cells[column] = value);
        sheet.row(cells.iter().map(spreadsheet::cell));
    }
    sheet.take()
}

fn widened(block: &[u8], width: usize) -> Result<Vec<u8>, CallError> {
    let mut sheet = Sheet::without_header();
    for row in csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(block).records() {
        sheet.row(row.map_err(|_| not_rows())?.iter().chain(std::iter::repeat("")).take(width));
    }
    Ok(sheet.take())
}

impl Table {
    pub(super) fn new(file: FileWriter, format: FileFormat, meter: Arc<Meter>) -> Table {
        Table { file, format, rows: 0, columns: IndexSet::new(), header: None, blocks: Vec::new(), meter }
    }

    /// What it holds between batches.
    pub(super) fn bytes(&self) -> usize {
        self.file.buffer_bytes() + self.columns.iter().map(|name| name.len() + COLUMN_BYTES).sum::<usize>()
    }

    /// An empty cell is no part of a batch, but takes a comma, in a buffer that doubles.
    async fn claim_cells(&self, rows: usize) -> Charge {
        self.meter.claim(2 * rows * self.columns.len()).await
    }

    /// `json` is an array.
    pub(super) async fn add(&mut self, json: Bytes) -> Result<(), CallError> {
        if self.format == FileFormat::Json {
            return self.add_json(json).await;
        }
        let mut columns = std::mem::take(&mut self.columns);
        let most_cells = self.file.services.limits().run_memory.as_u64() / 8;
        let rows;
        (rows, self.columns) = aside(move || Ok((parse_rows(&json, &mut columns, most_cells)?, columns))).await?;
        let count = rows.len();
        let width = self.columns.len();
        let charge = self.claim_cells(count).await;
        let (csv, _charge) = aside(move || Ok((to_csv(rows, width), charge))).await?;
        if count == 0 {
            return Ok(());
        }
        if self.header.is_none() {
            let header = Sheet::new(&self.columns).take();
            self.header = Some((self.columns.len(), header.len()));
            self.file.write(&header).await?;
        }
        match self.blocks.last_mut().filter(|last| **last < BLOCK_BYTES) {
            Some(last) => *last += csv.len(),
            None => self.blocks.push(csv.len()),
        }
        self.rows += count as u64;
        self.file.write(&csv).await
    }

    async fn add_json(&mut self, json: Bytes) -> Result<(), CallError> {
        let is_first = self.rows == 0;
        let (lines, count) = aside(move || {
            let rows: Vec<&serde_json::value::RawValue> = serde_json::from_slice(&json).map_err(|_| not_rows())?;
            let before = |index| if is_first && index == 0 { "[\n" } else { ",\n" };
            let lines = rows.iter().enumerate().flat_map(|(index, row)| [before(index), row.get()]);
            Ok((lines.collect::<String>(), rows.len()))
        })
        .await?;
        self.rows += count as u64;
        self.file.write(lines.as_bytes()).await
    }

    /// The file with all its content, and the number of rows if it was made of rows.
    pub(super) async fn close(mut self) -> Result<(FileWriter, Option<u64>), CallError> {
        match (self.format, self.header) {
            _ if self.rows == 0 && self.file.file.size > 0 => return Ok((self.file, None)),
            (FileFormat::Json, _) => self.file.write(if self.rows == 0 { b"[]\n" } else { b"\n]\n" }).await?,
            (FileFormat::Csv, Some((width, length))) if width < self.columns.len() => self.widen(length).await?,
            (FileFormat::Csv, _) => {}
        }
        Ok((self.file, Some(self.rows)))
    }

    /// A column turned up after the header had been written, so the file is written once more.
    async fn widen(&mut self, header_length: usize) -> Result<(), CallError> {
        let services = self.file.services.clone();
        let record = FileRecord { id: FileId::new(services.clock.now()), size: 0, ..self.file.file.clone() };
        let mut wider = FileWriter::begin(services, record).await?;
        wider.write(&Sheet::new(&self.columns).take()).await?;
        let mut chunks = pin!(self.file.read_back().await?);
        let mut read = Vec::new();
        let mut skip = header_length;
        let width = self.columns.len();
        for &length in &self.blocks {
            while read.len() < skip + length {
                read.extend_from_slice(&chunks.try_next().await?.ok_or_else(not_rows)?);
            }
            let block: Vec<_> = read.drain(..skip + length).skip(std::mem::take(&mut skip)).collect();
            let charge = self.claim_cells(memchr::memchr_iter(b'\n', &block).count()).await;
            let (csv, _charge) = aside(move || Ok((widened(&block, width)?, charge))).await?;
            wider.write(&csv).await?;
        }
        self.file = wider;
        Ok(())
    }
}
