//! One execution: from claiming it in the store to keeping its file.

use super::{DailyQuota, ExportError, ExportResult, Exports};
use crate::config::reached;
use crate::model::{
    Access, Caller, CallerKind, ErrorCode, Execution, ExecutionEnd, ExecutionStatus, ExportChange, ExportConflict,
    ExportRecord, FileFormat, RunId, TokenId, UserRecord,
};
use crate::runs::{ExportFile, LeaseState, LongRun, Report, RunError, RunRequest};
use crate::store::StoreResult;

pub(super) const PROBLEM: &str = "export problem";

impl Exports {
    /// Starts it, and counts it against the workspace. One that is refused is not counted.
    pub async fn execute(&self, member: &UserRecord, name: &str) -> ExportResult<(RunId, DailyQuota)> {
        let export = self.find(member, name).await?;
        if let Some(why) = self.why_disabled(&export).await? {
            return Err(ExportError::Disabled(why));
        }
        // A task of its own, so that a caller who goes away cannot leave an execution counted but not run.
        let exports = self.clone();
        let started = actix::spawn(async move { exports.demand(export).await }).await;
        started.map_err(|panic| ExportError::NotStarted(RunError::internal(panic)))?
    }

    async fn demand(self, export: ExportRecord) -> ExportResult<(RunId, DailyQuota)> {
        let long = self.admit(&export).await.map_err(ExportError::NotStarted)?;
        let execution = self.execution(long.id, false);
        let default_limit = self.services.limits().daily_exports;
        let demand = ExportChange::Demand { execution, today: self.today(), default_limit };
        match self.services.store.change_export(export.id, &demand).await? {
            Ok((export, allowance)) => {
                let started = (long.id, self.quota_of(allowance));
                actix::spawn(async move { self.carry_out(export, long).await });
                Ok(started)
            }
            Err(ExportConflict::Running) => Err(ExportError::Running),
            Err(ExportConflict::AllowanceSpent) => {
                Err(ExportError::AllowanceSpent(self.daily_quota(export.workspace).await?, reached!(daily_exports)))
            }
            Err(_) => Err(ExportError::NotFound("the export has just been deleted".into())),
        }
    }

    pub(super) async fn why_disabled(&self, export: &ExportRecord) -> StoreResult<Option<&'static str>> {
        Ok(match self.services.store.user(export.creator).await? {
            Some(creator) if creator.suspended => Some("its creator is suspended"),
            Some(creator) if creator.workspace == export.workspace => None,
            _ => Some("its creator is no longer in the workspace"),
        })
    }

    /// It reads, with secrets masked, whatever its creator or the member who asks may do.
    pub(super) async fn admit(&self, export: &ExportRecord) -> Result<LongRun, RunError> {
        let client = format!("Export {}", export.name);
        let credential = TokenId(export.id.0);
        let caller =
            Caller { user: export.creator, access: Access::default(), client, kind: CallerKind::Session, credential };
        self.runs.admit_long_run(caller).await.map_err(|error| match error.code {
            ErrorCode::NoController => RunError { message: "the export's creator has no controller".into(), ..error },
            _ => error,
        })
    }

    pub(super) fn execution(&self, run: RunId, scheduled: bool) -> Execution {
        let clock = &self.services.clock;
        let lease = self.services.limits().run_lease;
        Execution { run, scheduled, started_at: clock.now(), lease_until: clock.after(lease), end: None }
    }

    pub(super) async fn carry_out(&self, export: ExportRecord, long: LongRun) {
        let store = &self.services.store;
        let run = long.id;
        let renew = async |now, until, _| {
            Ok(match store.change_export(export.id, &ExportChange::Renew { run, now, until }).await? {
                Ok(_) if self.why_disabled(&export).await?.is_some() => LeaseState::Withdrawn,
                Ok(_) => LeaseState::Renewed,
                Err(_) => LeaseState::Lapsed,
            })
        };
        let extension = if export.format == FileFormat::Csv { "csv" } else { "json" };
        let file_name = format!("{}-{}.{extension}", export.name, self.services.clock.now().strftime("%Y%m%d-%H%MZ"));
        let report = match self.program(export.id).await {
            Ok(code) => long.run(RunRequest::reading(code), Some(ExportFile { id: export.id, file_name }), renew).await,
            Err(error) => Report::refused(RunError::internal(error)),
        };
        if let Err(error) = long.record_end(async || self.conclude(&export, run, &report).await).await {
            tracing::error!(%error, %run, "cannot record the end of an export");
        }
    }

    pub(super) fn ending(&self, export: &ExportRecord, report: &Report) -> ExecutionEnd {
        let (status, problem) = verdict(report);
        let problem = problem.map(|text| {
            self.services.vault.seal(PROBLEM, export.id, &text[..text.floor_char_boundary(ExecutionEnd::PROBLEM_BYTES)])
        });
        let file = report.files.first();
        let rows = file.and_then(|file| file.rows).unwrap_or(0);
        let file = file.map(|file| file.id);
        ExecutionEnd { at: self.services.clock.now(), status, problem, rows, file }
    }

    async fn conclude(&self, export: &ExportRecord, run: RunId, report: &Report) -> StoreResult<()> {
        let store = &self.services.store;
        let end = self.ending(export, report);
        let own_file = end.file;
        let unwanted = match store.change_export(export.id, &ExportChange::End { run, end }).await? {
            Ok((ExportRecord { history, .. }, _)) => {
                let last_good = history.iter().position(Execution::is_good);
                let kept = self.services.limits().export_files;
                let old = history.into_iter().enumerate().skip(kept.max(1)).filter(|(at, _)| Some(*at) != last_good);
                old.filter_map(|(_, execution)| execution.end?.file).collect()
            }
            // An earlier try may have been stored after all, so only a deleted export's file is sure to be unwanted.
            Err(_) if store.export_program(export.id).await?.is_none() => Vec::from_iter(own_file),
            Err(_) => Vec::new(),
        };
        for file in unwanted {
            if store.file(export.creator, file).await?.is_some() {
                store.delete_file(export.creator, file).await?;
            }
        }
        Ok(())
    }
}

/// How it ended, and why if that is not `done`.
fn verdict(report: &Report) -> (ExecutionStatus, Option<String>) {
    let Some(RunError { code, message, line, .. }) = &report.error else {
        let status = if report.partial { ExecutionStatus::Partial } else { ExecutionStatus::Done };
        return (status, report.shortfall.clone());
    };
    let status = if *code == ErrorCode::Interrupted { ExecutionStatus::Interrupted } else { ExecutionStatus::Failed };
    if *code == ErrorCode::ExportFailed {
        return (status, Some(message.clone()));
    }
    let line = line.map(|line| format!(" at line {line}")).unwrap_or_default();
    // A program that trips over a failed call's missing body says less than the call does.
    let cause = report.shortfall.as_ref().map(|cause| format!(" Before that: {cause}")).unwrap_or_default();
    (status, Some(format!("{}{line}: {message}{cause}", code.name())))
}
