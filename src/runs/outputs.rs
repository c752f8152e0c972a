//! The gateway's side of `save` and `emit`. The worker opens a file, sends it in pieces, and closes it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use bytes::Bytes;
use serde_json::{Value, json};

use super::table::Table;
use crate::calls::Executor;
use crate::files::FileWriter;
use crate::model::FileFormat;
use crate::primitives::FileStep;
use crate::sandbox::{Answer, Charge};
use crate::smartzone::CallError;

/// The handle of the file that `emit` adds to. The worker numbers the others from 1.
const EMITTED: u32 = 0;

/// The files that a program has open.
pub(super) struct Outputs<'a> {
    executor: &'a Executor<'a>,
    emitted_name: &'a str,
    /// One is taken out while a piece is written, and an error leaves it out, so no file is kept with a gap.
    open: RefCell<HashMap<u32, (Table, Charge)>>,
    has_emitted: Cell<bool>,
}

impl<'a> Outputs<'a> {
    pub(super) fn new(executor: &'a Executor<'a>, export_name: Option<&'a str>) -> Outputs<'a> {
        let emitted_name = export_name.unwrap_or("rows.csv");
        Outputs { executor, emitted_name, open: RefCell::default(), has_emitted: Cell::new(false) }
    }

    /// `argument` is a handle, a colon, and what `step` takes.
    pub(super) async fn answer(&self, step: FileStep, argument: &Bytes) -> Answer {
        let colon = argument.iter().take(11).position(|byte| *byte == b':').unwrap_or(0);
        let Some(handle) = str::from_utf8(&argument[..colon]).ok().and_then(|handle| handle.parse().ok()) else {
            return Answer::invalid("a file's handle is missing");
        };
        let done = self.take_step(step, handle, argument.slice(colon + 1..)).await;
        Answer::value(&done.unwrap_or_else(|CallError { kind, message, .. }| {
            self.executor.fall_short(format!("A file was not saved: {message}"));
            json!({ "ok": false, "error": kind, "message": message })
        }))
    }

    async fn take_step(&self, step: FileStep, handle: u32, content: Bytes) -> Result<Value, CallError> {
        let files = self.executor.files();
        let held = self.open.borrow_mut().remove(&handle);
        let (mut table, charge) = match held {
            Some(held) => held,
            None if handle == EMITTED && !self.has_emitted.replace(true) => {
                self.table(files.begin_emitted(self.emitted_name).await?, self.emitted_name)
            }
            None if step == FileStep::Open => {
                let name = String::from_utf8_lossy(&content);
                self.table(files.begin(&name).await?, &name)
            }
            None => return Err(CallError::invalid("an earlier piece of this file was not saved")),
        };
        match step {
            FileStep::Open => {}
            FileStep::Rows => table.add(content).await?,
            FileStep::Text => table.file.write(String::from_utf8_lossy(&content).as_bytes()).await?,
            FileStep::Close => {
                let (mut file, rows) = table.close().await?;
                // Which rows came from where is not known, so whatever has fallen short by now counts.
                file.file.caveats.partial = self.executor.ledger().shortfall().is_some();
                let info = files.keep(file, rows).await?;
                let mut saved = json!(info);
                saved["ok"] = true.into();
                self.executor.notes().add_file(info);
                return Ok(saved);
            }
        }
        charge.set(table.bytes());
        self.open.borrow_mut().insert(handle, (table, charge));
        Ok(json!({ "ok": true }))
    }

    fn table(&self, file: FileWriter, name: &str) -> (Table, Charge) {
        let format = if name.trim().to_lowercase().ends_with(".csv") { FileFormat::Csv } else { FileFormat::Json };
        let meter = &self.executor.client().meter;
        (Table::new(file, format, meter.clone()), meter.charge(0))
    }
}
