//! A row of the history, on its own page and on Home.

use jiff::Timestamp;

use super::wording::{self, Badge};
use crate::audit::{AuditedChange, Needle, Record};
use crate::doors::web::values::Fields;
use crate::model::{RecordId, RunRecord, RunStatus};

/// How many of a change's fields a row shows, if they have the text that was searched for.
const MATCHING_FIELDS: usize = 3;

pub(crate) struct Entry {
    pub(crate) id: RecordId,
    pub(crate) at: Timestamp,
    pub(crate) link: String,
    pub(crate) title: String,
    /// The title is a method and a path.
    pub(crate) is_request: bool,
    pub(crate) note: String,
    /// The request of the change that a search found, if the title is its summary.
    pub(crate) matching_request: Option<String>,
    pub(crate) matching_fields: Vec<(String, String)>,
    pub(crate) program_start: String,
    pub(crate) badges: Vec<Badge>,
    pub(crate) user: String,
    /// A run's client, or the address that an event came from.
    pub(crate) source: String,
}

impl Entry {
    fn new(id: RecordId, user: &str, title: &str) -> Entry {
        Entry {
            id,
            at: id.time(),
            link: format!("/history/{id}"),
            title: title.to_owned(),
            is_request: false,
            note: String::new(),
            matching_request: None,
            matching_fields: Vec::new(),
            program_start: String::new(),
            badges: Vec::new(),
            user: user.to_owned(),
            source: String::new(),
        }
    }

    pub(super) fn of_record(record: &Record) -> Entry {
        let mut entry = Entry::new(record.id, &record.user, "Run");
        if let Some(event) = &record.event {
            entry.title = event.title.into();
            let by = event.by.as_ref().map(|by| format!(" by {by}")).unwrap_or_default();
            entry.note = format!("{}{by}", event.detail);
            entry.source = event.ip.map(|ip| ip.to_string()).unwrap_or_default();
            entry.badges.extend(record.has_failed().then(|| Badge::new("bad", "Failed")));
        }
        if let Some(run) = &record.run {
            let others = run.changes.unwrap_or_default().total().saturating_sub(1);
            match run.first_changes.first() {
                Some(first) => {
                    entry.title.clone_from(first);
                    entry.is_request = true;
                    entry.note = if others > 0 { format!("{others} more") } else { String::new() };
                }
                None => entry.note = run.calls.map(wording::calls).unwrap_or_default(),
            }
            entry.program_start = run.program_start.as_deref().unwrap_or_default().into();
            entry.badges = wording::badges(&record.outcome, run.dry_run, Some(run));
            entry.source = run.client.to_string();
        }
        entry
    }

    /// For one that the audit log does not have, such as a run that only reads and has not ended.
    pub(super) fn of_background(run: &RunRecord, status: RunStatus, user: &str, program_start: String) -> Entry {
        Entry {
            program_start,
            badges: wording::badges(ending(run, status), run.dry_run, None),
            source: run.client.clone(),
            ..Entry::new(run.id.into(), user, "Background run")
        }
    }

    /// Names the row after `change`, in words if it has a summary.
    pub(super) fn show_change(&mut self, change: &AuditedChange) {
        self.is_request = change.details.summary.is_none();
        self.title = change.details.summary.clone().unwrap_or_else(|| request(change));
    }

    /// Shows why a search found `change`, and leads to it.
    pub(super) fn show_match(&mut self, change: &AuditedChange, needle: &Needle, changes_per_page: usize) {
        self.matching_request = Some(request(change)).filter(|request| !self.is_request && needle.is_in(request));
        let offset = (change.number as usize - 1) / changes_per_page * changes_per_page;
        let page = if offset > 0 { format!("?offset={offset}") } else { String::new() };
        self.link = format!("/history/{}{page}#change-{}", self.id, change.number);
        let fields = [&change.query, &change.body].into_iter().flatten().filter_map(|json| Fields::parse(json));
        let matching =
            fields.flat_map(|fields| fields.listed).filter(|(name, value)| needle.is_in(name) || needle.is_in(value));
        self.matching_fields = matching.take(MATCHING_FIELDS).collect();
    }
}

fn request(change: &AuditedChange) -> String {
    format!("{} {}", change.method, change.path)
}

/// A background run's status, as the audit log would name it.
pub(super) fn ending(run: &RunRecord, status: RunStatus) -> &'static str {
    match status {
        RunStatus::Done if run.partial => "partial",
        RunStatus::Done => "ok",
        _ => status.name(),
    }
}
