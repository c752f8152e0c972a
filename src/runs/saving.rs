//! The gateway's side of `save` and `emit`. The worker opens a file, sends it in pieces, and closes it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::host::Host;
use super::table::Table;
use crate::config::reached;
use crate::files::{FileInfo, FileWriter, NAME};
use crate::model::{FileCaveats, FileFormat, FileId, FileRecord};
use crate::sandbox::{Answer, Charge};
use crate::smartzone::{CallError, ErrorKind};
use crate::store::StoreError;

/// The handle of the file that `emit` adds to. The worker numbers the others from 1.
const EMITTED: u32 = 0;

/// How long after its run's deadline an unfinished file is swept.
const GRACE: Duration = Duration::from_secs(60);

/// The files that a program has open.
#[derive(Default)]
pub(super) struct Outputs {
    /// One is taken out while a piece is written, and an error leaves it out, so no file is kept with a gap.
    open: RefCell<HashMap<u32, (Table, Charge)>>,
    begun: Cell<usize>,
    has_emitted: Cell<bool>,
}

/// A name that is safe in a folder and in a header, on any system.
fn clean_name(name: &str, most: usize) -> Result<String, CallError> {
    let unsafe_here = |character: char| character.is_control() || r#"/\:*?"<>|"#.contains(character);
    let clean = name.trim().trim_start_matches('.').replace(unsafe_here, "_");
    match (1..=most).contains(&clean.chars().count()) {
        true => Ok(clean),
        false => Err(CallError::invalid(format!("a file needs a name of 1 to {most} characters, such as aps.csv"))),
    }
}

impl Host<'_> {
    pub(super) async fn begin_file(&self, name: &str) -> Result<FileWriter, CallError> {
        if self.job.export.is_some() {
            return Err(CallError::not_permitted("an export has one file: return its rows, or give them to emit"));
        }
        self.begin_any_file(name).await
    }

    async fn begin_any_file(&self, name: &str) -> Result<FileWriter, CallError> {
        let (services, limits) = (self.services, self.services.limits());
        let name = clean_name(name, limits.label_characters)?;
        if self.outputs.begun.replace(self.outputs.begun.get() + 1) >= limits.files_per_run {
            let message = format!("a run saves at most {} files. {}", limits.files_per_run, reached!(files_per_run));
            return Err(CallError::new(ErrorKind::TooLarge, message));
        }
        let file = FileRecord {
            id: FileId::new(services.clock.now()),
            owner: self.caller.user,
            run: self.id,
            export: self.job.export.as_ref().map(|export| export.id),
            access: self.caller.access,
            name: services.vault.seal(NAME, self.caller.user, name),
            size: 0,
            sha256: None,
            expires_at: services.clock.after(self.deadline.saturating_duration_since(Instant::now()) + GRACE),
            caveats: FileCaveats { dry_run: self.request.dry_run, partial: false },
        };
        FileWriter::begin(self.shared.services.clone(), file).await
    }

    pub(super) async fn keep_file(&self, file: FileWriter, rows: Option<u64>) -> Result<FileInfo, CallError> {
        let limits = self.services.limits();
        let lifetime = if self.job.export.is_some() { limits.export_retention } else { limits.file_retention };
        let info = FileInfo::of(self.services, &file.finish(lifetime).await?)?;
        let info = FileInfo { rows, ..info.ok_or_else(|| StoreError("a file expired as it was saved".into()))? };
        self.transcript.borrow_mut().add_file(info.clone());
        Ok(info)
    }

    /// `argument` is a handle, a colon, and what `step` takes.
    pub(super) async fn answer_about_file(&self, step: &str, argument: &Bytes) -> Answer {
        let colon = argument.iter().take(11).position(|byte| *byte == b':').unwrap_or(0);
        let Some(handle) = str::from_utf8(&argument[..colon]).ok().and_then(|handle| handle.parse().ok()) else {
            return Answer::throw("a file's handle is missing");
        };
        let done = self.take_step(step, handle, argument.slice(colon + 1..)).await;
        Answer::value(&done.unwrap_or_else(|CallError { kind, message, .. }| {
            self.fall_short(format!("A file was not saved: {message}"));
            json!({ "ok": false, "error": kind, "message": message })
        }))
    }

    async fn take_step(&self, step: &str, handle: u32, content: Bytes) -> Result<Value, CallError> {
        let held = self.outputs.open.borrow_mut().remove(&handle);
        let (mut table, charge) = match held {
            Some(held) => held,
            None if handle == EMITTED && !self.outputs.has_emitted.replace(true) => {
                self.open(self.job.export.as_ref().map_or("rows.csv", |export| &export.file_name), true).await?
            }
            None if step == "open" => self.open(&String::from_utf8_lossy(&content), false).await?,
            None => return Err(CallError::invalid("an earlier piece of this file was not saved")),
        };
        match step {
            "rows" => table.add(content).await?,
            "text" => table.file.write(String::from_utf8_lossy(&content).as_bytes()).await?,
            "close" => {
                let (mut file, rows) = table.close().await?;
                // Which rows came from where is not known, so whatever has fallen short by now counts.
                file.file.caveats.partial = self.ledger.borrow().shortfall().is_some();
                let mut saved = json!(self.keep_file(file, rows).await?);
                saved["ok"] = true.into();
                return Ok(saved);
            }
            _ => {}
        }
        charge.set(table.bytes());
        self.outputs.open.borrow_mut().insert(handle, (table, charge));
        Ok(json!({ "ok": true }))
    }

    async fn open(&self, name: &str, is_emitted: bool) -> Result<(Table, Charge), CallError> {
        let file = if is_emitted { self.begin_any_file(name).await? } else { self.begin_file(name).await? };
        let format = if name.trim().to_lowercase().ends_with(".csv") { FileFormat::Csv } else { FileFormat::Json };
        Ok((Table::new(file, format, self.meter.clone()), self.meter.charge(0)))
    }
}
