//! The files that one run saves.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use super::{CallResult, Mandate};
use crate::config::reached;
use crate::files::{FileInfo, FileWriter, NAME};
use crate::model::{FileCaveats, FileId, FileRecord};
use crate::services::Services;
use crate::smartzone::{CallError, ErrorKind};
use crate::store::StoreError;

/// How long after its run's deadline an unfinished file is swept.
const GRACE: Duration = Duration::from_secs(60);

pub(crate) struct RunFiles<'a> {
    services: &'a Arc<Services>,
    mandate: &'a Mandate<'a>,
    begun: Cell<usize>,
}

impl<'a> RunFiles<'a> {
    pub(super) fn new(services: &'a Arc<Services>, mandate: &'a Mandate<'a>) -> RunFiles<'a> {
        RunFiles { services, mandate, begun: Cell::new(0) }
    }

    /// For `save` and `saveAs`.
    pub async fn begin(&self, name: &str) -> CallResult<FileWriter> {
        if self.mandate.export.is_some() {
            return Err(CallError::not_permitted("an export has one file: return its rows, or give them to emit"));
        }
        self.begin_emitted(name).await
    }

    pub async fn begin_emitted(&self, name: &str) -> CallResult<FileWriter> {
        let RunFiles { services, mandate, .. } = *self;
        let limits = services.limits();
        let name = clean_name(name, limits.label_characters)?;
        if self.begun.replace(self.begun.get() + 1) >= limits.files_per_run {
            let message = format!("a run saves at most {} files. {}", limits.files_per_run, reached!(files_per_run));
            return Err(CallError::new(ErrorKind::TooLarge, message));
        }
        let file = FileRecord {
            id: FileId::new(services.clock.now()),
            owner: mandate.caller.user,
            run: mandate.run,
            export: mandate.export,
            access: mandate.caller.access,
            name: services.vault.seal(NAME, mandate.caller.user, name),
            size: 0,
            sha256: None,
            expires_at: services.clock.after(mandate.time_left() + GRACE),
            caveats: FileCaveats { dry_run: mandate.dry_run, partial: false },
        };
        FileWriter::begin(services.clone(), file).await
    }

    pub async fn keep(&self, file: FileWriter, rows: Option<u64>) -> CallResult<FileInfo> {
        let limits = self.services.limits();
        let lifetime = if self.mandate.export.is_some() { limits.export_retention } else { limits.file_retention };
        let info = FileInfo::of(self.services, &file.finish(lifetime).await?)?;
        Ok(FileInfo { rows, ..info.ok_or(StoreError::Gone("a file that was just saved"))? })
    }

    pub(super) fn time_left(&self) -> Duration {
        self.mandate.time_left()
    }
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
