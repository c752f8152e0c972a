//! The list of a run's calls and changes. The gateway keeps it, so it survives any end of the program.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::change::MaskedChange;
use super::failures::{Failure, Failures};
use super::notes::length;
use crate::audit::{ChangeDetails, Tally};
use crate::config::Limits;
use crate::model::{Fate, Outcome, Surface};
use crate::policy::mask::MASK;
use crate::reversal::Effect;
use crate::smartzone::{ErrorKind, Request};

#[derive(Clone, Debug, Serialize)]
pub struct Target {
    pub method: String,
    pub path: String,
    #[serde(skip_serializing_if = "is_default_surface")]
    pub surface: Surface,
}

fn is_default_surface(surface: &Surface) -> bool {
    *surface == Surface::default()
}

impl Target {
    pub(super) fn of(request: &Request) -> Target {
        Target { method: request.method.to_string(), path: request.path.to_string(), surface: request.surface }
    }

    /// Of a call that was refused as it was written.
    pub(super) fn as_written(argument: &Value) -> Target {
        let text = |name, default| argument[name].as_str().unwrap_or(default).chars().take(200).collect();
        let surface = serde_json::from_value(argument["surface"].clone()).unwrap_or_default();
        Target { method: text("method", "GET"), path: text("path", ""), surface }
    }
}

const FEWER_DETAILS: &str = "Some changes are listed without their diffs. activity({run_id}) has them all.";

/// The most that one change's diff takes in the reply. The audit log has more.
const DIFF_BYTES: usize = 1_200;

#[derive(Clone, Debug, Serialize)]
struct ListedChange {
    #[serde(flatten)]
    target: Target,
    outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(flatten)]
    details: ChangeDetails,
    #[serde(skip_serializing_if = "Option::is_none")]
    query: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Value>,
    /// For the audit log. The reply has it under `failed`.
    #[serde(skip)]
    error: Option<ErrorKind>,
}

impl ListedChange {
    fn new(target: Target, outcome: Outcome, status: Option<u16>) -> ListedChange {
        ListedChange {
            target,
            outcome,
            status,
            details: ChangeDetails::default(),
            query: None,
            body: None,
            error: None,
        }
    }

    fn fate(&self) -> Fate {
        Fate { outcome: self.outcome, status: self.status, error: self.error.map(|kind| kind.name().into()) }
    }

    fn differs(&self) -> bool {
        self.details.effect == Some(Effect::Differs)
    }

    fn brief(&self) -> ListedChange {
        ListedChange { details: brief(&self.details), ..self.clone() }
    }
}

/// What a change keeps when the reply has no room for the rest.
fn brief(details: &ChangeDetails) -> ChangeDetails {
    ChangeDetails { effect: details.effect, ..ChangeDetails::default() }
}

#[derive(Debug, Serialize)]
struct ChangeCount {
    outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    /// Only `differs` is counted apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    effect: Option<Effect>,
    count: usize,
}

#[derive(Debug, Serialize)]
pub struct CallSummary {
    total: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failed: Vec<Failure>,
    /// Present when `failed` is not the whole list.
    #[serde(skip_serializing_if = "Option::is_none")]
    failed_count: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    changes: Vec<ListedChange>,
    /// Present when `changes` is not the whole list.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    change_counts: Vec<ChangeCount>,
    /// Where the rest of the list is.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
}

/// A change's position in the ledger.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry(usize);

impl Entry {
    pub(super) fn number(self) -> u32 {
        self.0 as u32
    }
}

#[derive(Default)]
pub(crate) struct Ledger {
    total: usize,
    finished: usize,
    failures: Failures,
    /// The first way in which the run fell short, other than a failed call.
    shortfall: Option<String>,
    changes: Vec<ListedChange>,
    admitted: usize,
    refused: usize,
    /// Refusals past this many are only counted.
    listed_refusals: usize,
    planned: usize,
    in_flight: usize,
    /// Planned bodies that could never fit in the reply are not kept.
    body_characters_left: usize,
    /// The same for the details of changes that held, and of those that did not.
    detail_characters_left: [usize; 2],
}

impl Ledger {
    pub(super) fn new(limits: &Limits) -> Ledger {
        Ledger {
            body_characters_left: limits.tool_reply_characters,
            detail_characters_left: [limits.tool_reply_characters; 2],
            listed_refusals: limits.audit_refusals.max(1),
            ..Ledger::default()
        }
    }

    /// Of a run that was cut off after at least `calls`.
    pub(crate) fn recovered(limits: &Limits, calls: usize, changes: Vec<(Target, Fate, ChangeDetails)>) -> Ledger {
        let mut ledger = Ledger { total: calls.max(changes.len()), admitted: changes.len(), ..Ledger::new(limits) };
        for (target, Fate { outcome, status, .. }, details) in changes {
            ledger.changes.push(ListedChange::new(target, outcome, status));
            ledger.describe(Entry(ledger.changes.len() - 1), details);
        }
        ledger
    }

    /// Grows whenever a call begins or ends.
    pub(crate) fn version(&self) -> usize {
        self.total + self.finished
    }

    pub(super) fn begin_call(&mut self) {
        self.total += 1;
    }

    pub(super) fn end_call(&mut self) {
        self.finished += 1;
    }

    pub(super) fn add_failure(&mut self, failure: Failure) {
        self.failures.add(failure);
    }

    pub(crate) fn add_shortfall(&mut self, reason: &str) {
        self.shortfall.get_or_insert_with(|| reason.chars().take(500).collect());
    }

    /// Why the run is partial, if it is.
    pub(crate) fn shortfall(&self) -> Option<String> {
        let failed_call = self.failures.iter().next();
        // An incomplete list's reason may quote the failed call's.
        let quoted = failed_call.map_or("", |call| &call.message);
        let other = self.shortfall.as_ref().map(|reason| reason.replace(quoted, ""));
        let reasons: Vec<_> = failed_call.map(Failure::sentence).into_iter().chain(other).collect();
        (!reasons.is_empty()).then(|| reasons.join(" "))
    }

    pub(super) fn has_room_for_a_change(&self, most: usize) -> bool {
        self.admitted < most
    }

    /// `None` once the run has had `most` changes.
    pub(super) fn admit_change(&mut self, request: &Request, most: usize) -> Option<Entry> {
        self.has_room_for_a_change(most).then(|| {
            self.admitted += 1;
            self.list(request)
        })
    }

    pub(super) fn refuse_change(&mut self, request: &Request) -> Option<Entry> {
        self.refused += 1;
        (self.refused <= self.listed_refusals).then(|| self.list(request))
    }

    pub(super) fn fail(&mut self, Entry(index): Entry, error: ErrorKind) {
        self.changes[index].error = Some(error);
    }

    /// A change that was admitted, and then refused for what its object turned out to be. While refusals are still
    /// listed, it does not count towards `max_changes`.
    pub(super) fn turn_down(&mut self, entry: Entry, error: ErrorKind) {
        self.fail(entry, error);
        if self.refused < self.listed_refusals {
            self.admitted -= 1;
            self.refused += 1;
        }
    }

    fn list(&mut self, request: &Request) -> Entry {
        self.changes.push(ListedChange::new(Target::of(request), Outcome::NotSent, None));
        Entry(self.changes.len() - 1)
    }

    /// For an `update`, once its request is known.
    pub(super) fn retarget(&mut self, Entry(index): Entry, request: &Request) {
        self.changes[index].target = Target::of(request);
    }

    pub(super) fn describe(&mut self, Entry(index): Entry, mut details: ChangeDetails) {
        details.shorten(DIFF_BYTES);
        let earlier = &self.changes[index].details;
        let left = &mut self.detail_characters_left[usize::from(details.effect == Some(Effect::Differs))];
        let growth = length(&details).saturating_sub(length(earlier));
        self.changes[index].details = match left.checked_sub(growth) {
            Some(rest) => {
                *left = rest;
                details
            }
            None => brief(&details),
        };
    }

    /// Reading back has shown that a change with an unknown outcome was made.
    pub(super) fn confirm(&mut self, Entry(index): Entry) {
        self.changes[index].outcome = Outcome::Done;
    }

    /// Returns how many changes have been planned, this one included.
    pub(super) fn plan(&mut self, Entry(index): Entry, MaskedChange { query, body }: MaskedChange) -> usize {
        let change = &mut self.changes[index];
        change.outcome = Outcome::Planned;
        let parse = |json: &String| serde_json::from_str::<Value>(json).unwrap_or(MASK.into());
        // No character takes more than four bytes, so a longer text is not worth parsing.
        let may_fit = query.iter().chain(&body).map(String::len).sum::<usize>() / 4 <= self.body_characters_left;
        let shown = may_fit.then(|| (query.as_ref().map(parse), body.as_ref().map(parse)));
        let fitting = shown.and_then(|shown| Some((self.body_characters_left.checked_sub(length(&shown))?, shown)));
        (change.query, change.body) = match fitting {
            Some((left, shown)) => {
                self.body_characters_left = left;
                shown
            }
            None => (None, body.map(|_| "[too long to show]".into())),
        };
        self.planned += 1;
        self.planned
    }

    /// Until it is settled, the change counts as `unknown`.
    pub(super) fn sending(&mut self, Entry(index): Entry) {
        self.changes[index].outcome = Outcome::Unknown;
        self.in_flight += 1;
    }

    pub(super) fn settle(&mut self, Entry(index): Entry, outcome: Outcome, status: Option<u16>) {
        self.changes[index].outcome = outcome;
        self.changes[index].status = status;
        self.in_flight -= 1;
    }

    pub(super) fn target(&self, Entry(index): Entry) -> Target {
        self.changes[index].target.clone()
    }

    pub(super) fn fate(&self, Entry(index): Entry) -> Fate {
        self.changes[index].fate()
    }

    pub(super) fn tally(&self) -> Tally {
        let mut tally = Tally { not_sent: self.unlisted(), ..Tally::default() };
        self.changes.iter().for_each(|change| tally.add(&change.fate()));
        tally
    }

    fn unlisted(&self) -> usize {
        self.refused.saturating_sub(self.listed_refusals)
    }

    /// The number that the next change will get.
    pub(super) fn listed(&self) -> u32 {
        self.changes.len() as u32
    }

    pub(super) fn outcome_of(&self, number: u32) -> Option<Outcome> {
        self.changes.get(number as usize).map(|change| change.outcome)
    }

    pub(super) fn calls(&self) -> usize {
        self.total
    }

    pub(crate) fn has_changes_in_flight(&self) -> bool {
        self.in_flight > 0
    }

    pub(crate) fn tried_a_change(&self) -> bool {
        !self.changes.is_empty()
    }

    pub(crate) fn has_sent_a_change(&self) -> bool {
        self.changes.iter().any(|change| !matches!(change.outcome, Outcome::NotSent | Outcome::Planned))
    }

    pub(crate) fn has_plan(&self) -> bool {
        self.planned > 0
    }

    pub(crate) fn failed_calls(&self) -> usize {
        self.failures.count
    }

    /// For a run that ran out of time.
    pub(crate) fn progress(&self) -> String {
        let calls = format!("{} of the {} calls that it started had finished", self.finished, self.total);
        match self.changes.iter().filter(|change| change.outcome == Outcome::Done).count() {
            0 => format!("{calls}."),
            done => {
                format!("{calls}, {done} of them changes: skip those when you go on. activity({{run_id}}) lists them.")
            }
        }
    }

    /// `None` for a run without calls.
    pub(crate) fn summary(&self, characters: usize) -> Option<CallSummary> {
        if self.total == 0 {
            return None;
        }
        let failed = fitting(self.failures.iter(), characters / 3);
        let failed_count = (failed.len() < self.failures.count).then_some(self.failures.count);
        let mut calls = CallSummary {
            total: self.total,
            failed,
            failed_count,
            changes: Vec::new(),
            change_counts: Vec::new(),
            note: None,
        };
        if self.changes.is_empty() {
            return Some(calls);
        }
        let room = |calls: &CallSummary| characters.saturating_sub(length(calls) + r#","changes":[]"#.len());
        if let Some(all) = self.all_changes(room(&calls)) {
            if all.iter().zip(&self.changes).any(|(shown, held)| shown.details != held.details) {
                calls.note = Some(FEWER_DETAILS);
            }
            calls.changes = all;
        } else {
            calls.change_counts = self.counts();
            calls.note = Some("Only some changes are listed here. activity({run_id}) has them all.");
            let mut by_concern: Vec<_> = self.changes.iter().collect();
            by_concern.sort_by_key(|change| match change.outcome {
                _ if change.differs() => 0,
                Outcome::Unknown => 0,
                Outcome::Rejected => 1,
                Outcome::NotSent => 2,
                Outcome::Done | Outcome::Planned => 3,
            });
            // The counts say all that there is to say of a long run of successes.
            calls.changes = fitting(by_concern.into_iter(), room(&calls) / if self.has_plan() { 1 } else { 2 });
        }
        Some(calls)
    }

    /// Every change, if they fit, with the details of as many as possible: first of those that did not hold.
    fn all_changes(&self, characters: usize) -> Option<Vec<ListedChange>> {
        if self.changes.len() < self.admitted + self.refused {
            return None;
        }
        let whole = fitting(self.changes.iter(), characters);
        if whole.len() == self.changes.len() {
            return Some(whole);
        }
        let mut left = characters.checked_sub(FEWER_DETAILS.len() + r#","note":"""#.len())?;
        let mut listed = Vec::new();
        for change in self.changes.iter().map(ListedChange::brief) {
            left = left.checked_sub(length(&change) + 1)?;
            listed.push(change);
        }
        let mut by_concern: Vec<_> = listed.iter_mut().zip(&self.changes).collect();
        by_concern.sort_by_key(|(_, change)| !change.differs());
        for (shown, change) in by_concern {
            let Some(rest) = left.checked_sub(length(change) - length(shown)) else { break };
            left = rest;
            *shown = change.clone();
        }
        Some(listed)
    }

    fn counts(&self) -> Vec<ChangeCount> {
        let mut counts = BTreeMap::from([((Outcome::NotSent, None, false), self.unlisted())]);
        for change in &self.changes {
            *counts.entry((change.outcome, change.status, change.differs())).or_default() += 1;
        }
        let count = |((outcome, status, differs), count): ((_, _, bool), _)| ChangeCount {
            outcome,
            status,
            effect: differs.then_some(Effect::Differs),
            count,
        };
        counts.into_iter().filter(|(_, count)| *count > 0).map(count).collect()
    }
}

fn fitting<'a, T: Clone + Serialize + 'a>(entries: impl Iterator<Item = &'a T>, characters: usize) -> Vec<T> {
    let mut taken = 0;
    let fits = |entry: &&T| {
        taken += length(entry) + 1;
        taken <= characters
    };
    entries.take_while(fits).cloned().collect()
}
