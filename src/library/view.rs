//! Exports as a workspace's members see them.

use std::pin::pin;

use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::execution::PROBLEM;
use super::schedule::Schedule;
use super::{ExportError, ExportResult, Exports};
use crate::files::FileInfo;
use crate::model::{Execution, ExecutionStatus, ExportRecord, FileFormat, FileRecord, RunId, UserId, UserRecord};
use crate::store::StoreResult;

const PREVIEW_ROWS: usize = 10;
const PREVIEW_COLUMNS: usize = 40;
const PREVIEW_CHARACTERS: usize = 200;

#[derive(Serialize)]
pub struct ExportView {
    pub name: String,
    pub format: FileFormat,
    pub schedule: Option<String>,
    #[serde(skip)]
    pub schedule_in_words: Option<String>,
    pub time_zone: String,
    pub next_run: Option<Timestamp>,
    pub creator: String,
    #[serde(skip)]
    pub creator_id: UserId,
    /// Why it does not run.
    pub disabled: Option<&'static str>,
    pub last_good: Option<ExecutionView>,
    /// Newest first.
    pub history: Vec<ExecutionView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
}

#[derive(Serialize)]
pub struct ExecutionView {
    pub run_id: RunId,
    pub status: ExecutionStatus,
    pub scheduled: bool,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub rows: u64,
    pub problem: Option<String>,
    pub file: Option<FileInfo>,
}

/// The start of a file.
pub enum Preview {
    /// The header comes first.
    Rows(Vec<Vec<String>>),
    /// The first rows of a JSON file, or its one value.
    Value(Value),
    TooLong,
}

impl Exports {
    /// Each with only its newest execution.
    pub async fn list(&self, member: &UserRecord) -> StoreResult<Vec<ExportView>> {
        let mut views = Vec::new();
        for export in self.services.store.exports_of(member.workspace).await? {
            views.push(self.view(&export, 1).await?);
        }
        Ok(views)
    }

    pub async fn show(&self, member: &UserRecord, name: &str) -> ExportResult<ExportView> {
        let export = self.find(member, name).await?;
        Ok(ExportView { code: Some(self.program(export.id).await?), ..self.view(&export, usize::MAX).await? })
    }

    /// That of execution `run`, or else the last good one.
    pub async fn file(
        &self,
        member: &UserRecord,
        name: &str,
        run: Option<RunId>,
    ) -> ExportResult<(FileRecord, FileInfo)> {
        let export = self.find(member, name).await?;
        let found = match export.history.iter().find(|it| run.map_or(it.is_good(), |run| it.run == run)) {
            Some(execution) => self.file_of(&export, execution).await?,
            None => None,
        };
        found.ok_or_else(|| match run {
            Some(_) => ExportError::NotFound("that execution has no file, or it is no longer kept".into()),
            None => ExportError::NotFound(format!("{} has no complete file: execute it first", export.name)),
        })
    }

    /// The file's name tells its format, since the export's may have been edited since.
    pub async fn preview(&self, file: &FileRecord, name: &str) -> StoreResult<Preview> {
        let start = pin!(self.files.content(file)).try_next().await?.unwrap_or_default();
        let start = String::from_utf8_lossy(&start);
        let short = |text: &str| match text.char_indices().nth(PREVIEW_CHARACTERS) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.to_owned(),
        };
        if name.ends_with(".json") {
            // Rows are written one to a line.
            let Some(rows) = start.strip_prefix("[\n") else {
                return Ok(serde_json::from_str(&start).map_or(Preview::TooLong, Preview::Value));
            };
            let rows = rows.lines().map_while(|line| serde_json::from_str::<Value>(line.trim_end_matches(',')).ok());
            let rows = Vec::from_iter(rows.take(PREVIEW_ROWS));
            return Ok(if rows.is_empty() { Preview::TooLong } else { Preview::Value(rows.into()) });
        }
        let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(start.as_bytes());
        let rows = reader.into_records().map_while(Result::ok).take(PREVIEW_ROWS + 1);
        Ok(Preview::Rows(rows.map(|row| row.iter().take(PREVIEW_COLUMNS).map(short).collect()).collect()))
    }

    pub(super) async fn view(&self, export: &ExportRecord, executions: usize) -> StoreResult<ExportView> {
        let mut history = Vec::new();
        for execution in export.history.iter().take(executions) {
            history.push(self.execution_view(export, execution).await?);
        }
        let last_good = match export.history.iter().find(|execution| execution.is_good()) {
            Some(execution) => Some(self.execution_view(export, execution).await?),
            None => None,
        };
        let schedule = export.schedule.as_ref().and_then(|text| Schedule::parse(text, &export.time_zone).ok());
        let disabled = self.why_disabled(export).await?;
        Ok(ExportView {
            name: export.name.clone(),
            format: export.format,
            schedule: export.schedule.clone(),
            schedule_in_words: schedule.map(|schedule| schedule.in_words()),
            time_zone: export.time_zone.clone(),
            next_run: export.next_run(self.services.clock.now()).filter(|_| disabled.is_none()),
            creator: self.services.store.user(export.creator).await?.map(|user| user.email).unwrap_or_default(),
            creator_id: export.creator,
            disabled,
            last_good,
            history,
            code: None,
        })
    }

    async fn execution_view(&self, export: &ExportRecord, execution: &Execution) -> StoreResult<ExecutionView> {
        let end = execution.end.as_ref();
        let problem = end.and_then(|end| end.problem.as_ref());
        let problem = problem.map(|sealed| self.services.vault.open_secret(PROBLEM, export.id, sealed)).transpose()?;
        Ok(ExecutionView {
            run_id: execution.run,
            status: execution.status(self.services.clock.now()),
            scheduled: execution.scheduled,
            started_at: execution.started_at,
            ended_at: end.map(|end| end.at),
            rows: end.map_or(0, |end| end.rows),
            problem: problem.map(|problem| problem.expose().into()),
            file: self.file_of(export, execution).await?.map(|(_, info)| info),
        })
    }

    async fn file_of(
        &self,
        export: &ExportRecord,
        execution: &Execution,
    ) -> StoreResult<Option<(FileRecord, FileInfo)>> {
        let Some(id) = execution.end.as_ref().and_then(|end| end.file) else { return Ok(None) };
        let Some(file) = self.services.store.file(export.creator, id).await? else { return Ok(None) };
        let url = format!("{}/api/v1/exports/{}/file?run_id={}", self.services.public_url, export.name, execution.run);
        Ok(FileInfo::of(&self.services, &file)?.map(|info| (file, FileInfo { url, ..info })))
    }
}
