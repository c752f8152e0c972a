//! Exports, their recent executions, and each workspace's daily allowance of executions on demand.

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{ControllerId, ExportId, FileId, RunId, UserId, WorkspaceId};
use crate::crypto::Sealed;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FileFormat {
    #[default]
    Csv,
    Json,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExportRecord {
    pub id: ExportId,
    pub workspace: WorkspaceId,
    /// Lower-case, and unique in its workspace.
    pub name: String,
    /// Its files count as this user's, and it goes with their account.
    pub creator: UserId,
    /// The one that its creator saved last. The store keeps this up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub controller: Option<ControllerId>,
    pub format: FileFormat,
    /// A cron expression.
    pub schedule: Option<String>,
    pub time_zone: String,
    /// While a scheduled execution is under way, the end of its lease: one that is cut off is then due again.
    pub next_due: Option<Timestamp>,
    /// The schedule's next time, which is kept here until that execution has ended by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due_after_execution: Option<Timestamp>,
    pub created_at: Timestamp,
    /// Newest first. Only the first can be under way.
    pub history: Vec<Execution>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Execution {
    pub run: RunId,
    pub scheduled: bool,
    pub started_at: Timestamp,
    /// As for a [background run](super::RunRecord).
    pub lease_until: Timestamp,
    pub end: Option<ExecutionEnd>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExecutionEnd {
    pub at: Timestamp,
    pub status: ExecutionStatus,
    /// Why it is not `done`, in at most [`ExecutionEnd::PROBLEM_BYTES`].
    pub problem: Option<Sealed>,
    pub rows: u64,
    pub file: Option<FileId>,
}

impl ExecutionEnd {
    pub const PROBLEM_BYTES: usize = 600;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExecutionStatus {
    Running,
    Done,
    Partial,
    Failed,
    Interrupted,
}

impl ExecutionStatus {
    pub fn name(self) -> &'static str {
        match self {
            ExecutionStatus::Running => "running",
            ExecutionStatus::Done => "done",
            ExecutionStatus::Partial => "partial",
            ExecutionStatus::Failed => "failed",
            ExecutionStatus::Interrupted => "interrupted",
        }
    }
}

impl Execution {
    pub fn status(&self, now: Timestamp) -> ExecutionStatus {
        match &self.end {
            Some(end) => end.status,
            None if now < self.lease_until => ExecutionStatus::Running,
            None => ExecutionStatus::Interrupted,
        }
    }

    pub fn is_good(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.status == ExecutionStatus::Done)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ExportAllowance {
    /// The UTC day that `used` belongs to.
    pub day: Date,
    pub used: u32,
    /// An operator's. Unset, it follows the settings.
    pub limit: Option<u32>,
}

impl ExportAllowance {
    /// As it stands on `today`. A clock that steps back gives no fresh allowance.
    pub fn on(self, today: Date) -> ExportAllowance {
        if today <= self.day { self } else { ExportAllowance { day: today, used: 0, ..self } }
    }
}

#[derive(Clone, Debug)]
pub enum ExportChange {
    /// Counts against the workspace.
    Demand {
        execution: Execution,
        today: Date,
        default_limit: u32,
    },
    /// Moves the schedule on from `due`, which succeeds once. Without an execution, that time is skipped.
    Fire {
        due: Timestamp,
        next: Option<Timestamp>,
        execution: Option<Execution>,
    },
    Renew {
        run: RunId,
        now: Timestamp,
        until: Timestamp,
    },
    End {
        run: RunId,
        end: ExecutionEnd,
    },
}

/// What can change of an export, besides its program.
#[derive(Clone, Debug)]
pub struct ExportEdit {
    pub format: FileFormat,
    pub schedule: Option<String>,
    pub time_zone: String,
    /// The schedule's first time from now on.
    pub next_due: Option<Timestamp>,
}

/// Why an operation wrote nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportConflict {
    /// The export, the due time or the execution is no longer there.
    Gone,
    NameTaken,
    TooMany,
    Running,
    AllowanceSpent,
}

impl ExportConflict {
    /// Whether a workspace that has `held` exports may have one more.
    pub fn check_new(name_taken: bool, held: usize, most: usize) -> Result<(), ExportConflict> {
        match (name_taken, held < most) {
            (true, _) => Err(ExportConflict::NameTaken),
            (false, false) => Err(ExportConflict::TooMany),
            (false, true) => Ok(()),
        }
    }
}

impl ExportRecord {
    /// Executions kept.
    pub const HISTORY: usize = 20;

    /// After this many interruptions in a row an export waits for its next time, since it may be their cause.
    const TRIES: usize = 3;

    /// When the schedule next starts it, if nothing goes wrong.
    pub fn next_run(&self, now: Timestamp) -> Option<Timestamp> {
        self.due_after_execution.filter(|_| self.is_running(now)).or(self.next_due)
    }

    pub fn is_running(&self, now: Timestamp) -> bool {
        self.history.first().is_some_and(|newest| newest.status(now) == ExecutionStatus::Running)
    }

    /// A schedule that stays the same keeps its due time, even one that has passed.
    pub fn edit(&mut self, edit: &ExportEdit) {
        self.format = edit.format;
        if self.schedule != edit.schedule || self.time_zone != edit.time_zone {
            self.schedule.clone_from(&edit.schedule);
            self.time_zone.clone_from(&edit.time_zone);
            self.next_due = edit.next_due;
            self.due_after_execution = None;
        }
    }

    /// After an error, neither this nor `allowance` is to be stored. Only `Demand` touches `allowance`.
    pub fn apply(&mut self, change: &ExportChange, allowance: &mut ExportAllowance) -> Result<(), ExportConflict> {
        match change {
            ExportChange::Demand { execution, today, default_limit } => {
                *allowance = allowance.on(*today);
                if allowance.used >= allowance.limit.unwrap_or(*default_limit) {
                    return Err(ExportConflict::AllowanceSpent);
                }
                allowance.used += 1;
                self.begin(execution)
            }
            ExportChange::Fire { due, .. } if self.next_due != Some(*due) => Err(ExportConflict::Gone),
            ExportChange::Fire { next, execution, .. } => {
                self.next_due = *next;
                self.due_after_execution = None;
                let Some(execution) = execution else { return Ok(()) };
                let is_interrupted =
                    |earlier: &&Execution| earlier.status(execution.started_at) == ExecutionStatus::Interrupted;
                let tries = 1 + self.history.iter().take_while(is_interrupted).count();
                if execution.end.is_none() && tries < Self::TRIES {
                    self.due_after_execution = *next;
                    self.stay_due(execution.lease_until);
                }
                self.begin(execution)
            }
            ExportChange::Renew { now, .. } if !self.is_running(*now) => Err(ExportConflict::Gone),
            ExportChange::Renew { run, until, .. } => {
                let open = self.open(*run)?;
                open.lease_until = *until;
                if open.scheduled {
                    self.stay_due(*until);
                }
                Ok(())
            }
            ExportChange::End { run, end } => {
                let open = self.open(*run)?;
                open.end = Some(end.clone());
                match (open.scheduled, end.status) {
                    (false, _) => {}
                    (true, ExecutionStatus::Interrupted) => self.stay_due(end.at),
                    (true, _) => self.next_due = self.due_after_execution.take().or(self.next_due),
                }
                Ok(())
            }
        }
    }

    fn stay_due(&mut self, from: Timestamp) {
        if self.due_after_execution.is_some() {
            self.next_due = Some(from);
        }
    }

    fn begin(&mut self, execution: &Execution) -> Result<(), ExportConflict> {
        if self.is_running(execution.started_at) {
            return Err(ExportConflict::Running);
        }
        self.history.insert(0, execution.clone());
        if self.history.len() > Self::HISTORY {
            // No number of failures pushes out the last good one.
            let oldest_is_last_good = self.history.iter().position(Execution::is_good) == Some(Self::HISTORY);
            self.history.remove(Self::HISTORY - usize::from(oldest_is_last_good));
        }
        Ok(())
    }

    fn open(&mut self, run: RunId) -> Result<&mut Execution, ExportConflict> {
        self.history.first_mut().filter(|newest| newest.run == run && newest.end.is_none()).ok_or(ExportConflict::Gone)
    }
}
