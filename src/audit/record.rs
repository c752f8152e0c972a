//! Records of the audit log as its readers get them.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::filter::{Filter, Viewer};
use super::stored::{Runs, StoredChange, Tally};
use super::{Audit, ChangeDetails};
use crate::crypto::Digest;
use crate::model::{Access, BlockQuery, ChangeRecord, Fate, RecordId, RunId, Surface, UserId};
use crate::offload::aside_by_size;
use crate::store::StoreResult;

#[derive(Clone, Debug, Serialize)]
pub struct Record {
    pub id: RecordId,
    pub at: Timestamp,
    /// `run`, or the kind of event.
    pub kind: &'static str,
    /// `ok`, `partial`, `running`, `interrupted`, a run's error code, or `failed` for a sign-in.
    pub outcome: Cow<'static, str>,
    /// An email address.
    pub user: Arc<str>,
    pub user_id: UserId,
    #[serde(flatten)]
    pub run: Option<RunFacts>,
    #[serde(flatten)]
    pub event: Option<EventFacts>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RunFacts {
    pub client: Arc<str>,
    pub access: Access,
    pub dry_run: bool,
    /// The run whose changes this one takes back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoes: Option<RunId>,
    /// These three are unknown of a run that has not written its end.
    pub wall_ms: Option<f64>,
    pub cpu_ms: Option<f64>,
    pub calls: Option<usize>,
    #[serde(skip_serializing_if = "is_zero")]
    pub failed_calls: usize,
    /// The number of the first change that has the text which was searched for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matching_change: Option<u32>,
    /// For a viewer who may read the program.
    #[serde(skip)]
    pub program_start: Option<Arc<str>>,
    #[serde(rename = "change_counts", skip_serializing_if = "Option::is_none")]
    pub changes: Option<Tally>,
    /// As in `PUT /aps/move`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub first_changes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct EventFacts {
    pub title: &'static str,
    pub detail: String,
    /// Who did it, if not the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip: Option<IpAddr>,
}

impl Record {
    pub fn has_failed(&self) -> bool {
        !matches!(&*self.outcome, "ok" | "partial" | "running")
    }
}

/// A record with what only a run's author may see.
#[derive(Debug, Serialize)]
pub struct RunDetail {
    #[serde(flatten)]
    pub record: Record,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// A short input can be guessed from its hash, so this goes only where the program goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_sha256: Option<Digest>,
}

#[derive(Clone, Debug, Serialize)]
pub struct AuditedChange {
    /// From 1.
    pub number: u32,
    pub at: Timestamp,
    pub surface: Surface,
    pub method: String,
    pub path: String,
    #[serde(flatten)]
    pub fate: Fate,
    #[serde(flatten)]
    pub details: ChangeDetails,
    /// Masked JSON, or its start if it was `cut`.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "json_or_text")]
    pub query: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "json_or_text")]
    pub body: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    pub body_bytes: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

fn json_or_text<S: Serializer>(text: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    match serde_json::from_str::<&RawValue>(text.as_deref().unwrap_or_default()) {
        Ok(json) => json.serialize(serializer),
        Err(_) => text.serialize(serializer),
    }
}

impl Audit {
    /// `None` if there is no such record, or `viewer` may not see it.
    pub async fn record(self: &Arc<Self>, viewer: Viewer, id: RecordId) -> StoreResult<Option<RunDetail>> {
        let just_after = RecordId(u128::from_be_bytes(id.0).saturating_add(1).to_be_bytes());
        let filter = Filter { since: Some(id.time()), before: Some(just_after), ..Filter::default() };
        let Some(query) = filter.blocks(&viewer) else { return Ok(None) };
        let mut search = self.search(viewer, filter).await?;
        let services = &self.services;
        for block in services.store.blocks(BlockQuery { limit: usize::MAX, ..query }).await? {
            let Some(record) = search.matches_in(&block).await?.into_iter().find(|record| record.id == id) else {
                continue;
            };
            let mut detail = RunDetail { record, program: None, input_sha256: None };
            let may_read = |access| viewer.may_read_program(block.head.user, access);
            if block.head.shelf.holds_runs() {
                let Runs { clients, programs, runs } = block.open(&services.vault)?;
                if let Some(run) = runs.into_iter().find(|run| run.id == id && may_read(clients[run.client].1)) {
                    detail.program = programs.into_iter().nth(run.program);
                    detail.input_sha256 = run.input.as_deref().copied();
                }
            }
            return Ok(Some(detail));
        }
        Ok(None)
    }

    /// Some of the changes of a record that the reader has been given.
    pub async fn changes(&self, run: &Record, offset: usize, limit: usize) -> StoreResult<Vec<AuditedChange>> {
        if run.run.as_ref().is_none_or(|facts| facts.changes.is_none()) {
            return Ok(Vec::new());
        }
        let services = self.services.clone();
        let user = run.user_id;
        let stored = services.store.changes(run.id, offset..offset.saturating_add(limit)).await?;
        let open = move |change: ChangeRecord| {
            let StoredChange { at, surface, method, path, query, body, cut, body_bytes, details } =
                StoredChange::open(&services.vault, user, &change)?;
            let number = change.number + 1;
            let fate = change.fate;
            Ok(AuditedChange { number, at, surface, method, path, fate, query, body, cut, body_bytes, details })
        };
        let bytes = stored.iter().map(|change| change.sealed.0.len()).sum();
        aside_by_size(bytes, || stored.into_iter().map(open).collect()).await
    }
}
