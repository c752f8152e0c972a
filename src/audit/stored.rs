//! What the sealed values of runs hold. Released stores hold these, so fields are only ever added.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ChangeDetails;
use crate::crypto::{Digest, Vault};
use crate::model::{
    Access, Block, BlockHead, Caller, ChangeRecord, ControllerId, Fate, Outcome, RecordId, RunId, Shelf, Surface,
    UserId, Verdict, WorkspaceId,
};
use crate::store::StoreResult;

/// The tag of a block whose run has not written its end.
pub(crate) const UNFINISHED: &str = "unfinished";

/// A run as the audit log wants it.
#[derive(Clone, Copy)]
pub struct FinishedRun<'a> {
    pub id: RunId,
    pub caller: &'a Caller,
    pub workspace: WorkspaceId,
    pub controller: ControllerId,
    pub program: &'a str,
    pub input: Option<Digest>,
    pub dry_run: bool,
    pub undoes: Option<RunId>,
    pub verdict: Verdict,
    pub wall: Duration,
    pub cpu: Duration,
    pub calls: usize,
    pub failed_calls: usize,
}

/// What all the runs of a block have in common.
pub(crate) type Origin = (UserId, WorkspaceId, ControllerId);

impl FinishedRun<'_> {
    pub(crate) fn origin(&self) -> Origin {
        (self.caller.user, self.workspace, self.controller)
    }
}

/// The content of a block of runs.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Runs {
    pub(crate) clients: Vec<(Arc<str>, Access)>,
    pub(crate) programs: Vec<String>,
    pub(crate) runs: Vec<StoredRun>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredRun {
    pub(crate) id: RecordId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) client: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) program: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) input: Option<Box<Digest>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) dry_run: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) undoes: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<Cow<'static, str>>,
    /// Left out where it is false and the run tried no change. Release 0.1.0 never wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    partial: Option<bool>,
    /// Microseconds.
    pub(crate) wall: u64,
    pub(crate) cpu: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) calls: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) failed_calls: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) changes: Option<Box<ChangeSummary>>,
}

impl StoredRun {
    /// The name of its [`Verdict`], once it has ended.
    pub(crate) fn outcome(&self) -> Cow<'static, str> {
        let fell_short = || self.changes.as_ref().is_some_and(|changes| changes.tally.falls_short());
        let verdict = if self.partial.unwrap_or_else(fell_short) { Verdict::Partial } else { Verdict::Ok };
        self.error.clone().unwrap_or(verdict.name().into())
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ChangeSummary {
    #[serde(with = "stored_tally")]
    pub(crate) tally: Tally,
    /// The first few, as in `PUT /aps/move`.
    pub(crate) first: Vec<String>,
    /// Set until the run writes its end. If this time passes first, the gateway stopped under it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) due: Option<Timestamp>,
}

impl ChangeSummary {
    pub(crate) const FIRST: usize = 3;
}

/// A run's changes by outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub done: usize,
    pub rejected: usize,
    pub unknown: usize,
    pub not_sent: usize,
    pub planned: usize,
}

impl Tally {
    pub(crate) fn add(&mut self, fate: &Fate) {
        *match fate.outcome {
            Outcome::Done => &mut self.done,
            Outcome::Rejected => &mut self.rejected,
            Outcome::Unknown => &mut self.unknown,
            Outcome::NotSent => &mut self.not_sent,
            Outcome::Planned => &mut self.planned,
        } += 1;
    }

    pub fn total(&self) -> usize {
        self.done + self.rejected + self.unknown + self.not_sent + self.planned
    }

    fn falls_short(&self) -> bool {
        self.rejected + self.unknown + self.not_sent > 0
    }

    /// The names of the counts that are not zero.
    pub(crate) fn outcomes(&self) -> impl Iterator<Item = &'static str> {
        let Tally { done, rejected, unknown, not_sent, planned } = *self;
        [("done", done), ("rejected", rejected), ("unknown", unknown), ("not_sent", not_sent), ("planned", planned)]
            .into_iter()
            .filter_map(|(name, count)| (count > 0).then_some(name))
    }
}

/// In the store, `done` counts the rejected changes too.
mod stored_tally {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Tally;

    pub(crate) fn serialize<S: Serializer>(tally: &Tally, serializer: S) -> Result<S::Ok, S::Error> {
        Tally { done: tally.done + tally.rejected, ..*tally }.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tally, D::Error> {
        Tally::deserialize(deserializer).map(|tally| Tally { done: tally.done.saturating_sub(tally.rejected), ..tally })
    }
}

/// The sealed part of a change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredChange {
    pub(crate) at: Timestamp,
    pub(crate) surface: Surface,
    pub(crate) method: String,
    pub(crate) path: String,
    /// Masked JSON, which may have been cut.
    pub(crate) query: Option<String>,
    pub(crate) body: Option<String>,
    pub(crate) cut: bool,
    /// The size of the body that was sent, with any files.
    pub(crate) body_bytes: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) details: ChangeDetails,
}

impl StoredChange {
    pub(crate) const PURPOSE: &str = "audit change";

    pub(crate) fn open(vault: &Vault, user: UserId, change: &ChangeRecord) -> StoreResult<StoredChange> {
        Ok(serde_json::from_slice(&vault.open(Self::PURPOSE, user, &change.sealed)?)?)
    }

    pub(crate) fn line(&self) -> String {
        format!("{} {}", self.method, self.path)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Runs {
    /// Returns about how many bytes that took. A client or a program that is here already is not added again.
    pub(crate) fn add(&mut self, run: FinishedRun, changes: Option<ChangeSummary>) -> usize {
        let Caller { client: name, access, .. } = run.caller;
        let mut bytes = size_of::<StoredRun>();
        let client = self.clients.iter().rposition(|known| *known.0 == **name && known.1 == *access);
        let client = client.unwrap_or_else(|| {
            bytes += name.len();
            self.clients.push((name.as_str().into(), *access));
            self.clients.len() - 1
        });
        let program = self.programs.iter().rposition(|known| known == run.program).unwrap_or_else(|| {
            bytes += run.program.len();
            self.programs.push(run.program.into());
            self.programs.len() - 1
        });
        let is_partial = run.verdict == Verdict::Partial;
        self.runs.push(StoredRun {
            id: run.id.into(),
            client,
            program,
            input: run.input.map(Box::new),
            dry_run: run.dry_run,
            undoes: run.undoes,
            error: matches!(run.verdict, Verdict::Failed(_)).then(|| run.verdict.name().into()),
            partial: (is_partial || changes.is_some()).then_some(is_partial),
            wall: run.wall.as_micros() as u64,
            cpu: run.cpu.as_micros() as u64,
            calls: run.calls,
            failed_calls: run.failed_calls,
            changes: changes.map(Box::new),
        });
        bytes
    }

    pub(crate) fn seal(&self, vault: &Vault, origin: Origin, shelf: Shelf) -> StoreResult<Block> {
        let mut tags = BTreeSet::new();
        for run in &self.runs {
            match (run.changes.as_ref().and_then(|changes| changes.due), run.error.as_deref()) {
                (Some(_), _) => tags.extend([UNFINISHED]),
                (None, Some(code)) => tags.extend(["failed", code]),
                (None, None) if run.partial == Some(true) => tags.extend(["partial"]),
                (None, None) => tags.extend(["ok"]),
            }
            run.changes.iter().flat_map(|changes| changes.tally.outcomes()).for_each(|outcome| {
                tags.insert(outcome);
            });
        }
        let ids = || self.runs.iter().map(|run| run.id);
        let (id, oldest) = ids().max().zip(ids().min()).expect("a block is sealed only once it has a run");
        let (user, workspace, controller) = origin;
        let tags = tags.into_iter().map(String::from).collect();
        Block::seal(vault, BlockHead { id, oldest, user, workspace, controller: Some(controller), shelf, tags }, self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_refusal_that_was_stored_as_done_reads_as_rejected_and_its_run_as_partial() {
        let tally = json!({ "done": 3, "rejected": 1, "unknown": 0, "not_sent": 0, "planned": 0 });
        let stored = json!({ "id": "0".repeat(32), "wall": 1, "cpu": 1, "changes": { "tally": tally, "first": [] } });
        let run: StoredRun = serde_json::from_str(&stored.to_string()).unwrap();
        assert_eq!(run.outcome(), "partial");
        assert_eq!(run.changes.as_ref().unwrap().tally, Tally { done: 2, rejected: 1, ..Tally::default() });
        assert_eq!(json!(run)["changes"]["tally"], tally);
        for (status, outcome) in [(204, Outcome::Done), (422, Outcome::Rejected), (504, Outcome::Unknown)] {
            let fate: Fate = serde_json::from_value(json!({ "outcome": "done", "status": status })).unwrap();
            assert_eq!(fate.outcome, outcome);
        }
    }
}
