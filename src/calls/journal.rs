//! The record of one run, written as the run goes. A change that cannot be recorded is not sent.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::civil::Date;
use tokio::sync::OnceCell;

use super::change::MaskedChange;
use super::ledger::{Entry, Ledger};
use super::undo::Original;
use super::{Calls, Mandate, length};
use crate::audit::ChangeDetails;
use crate::audit::room::{LEAST_BODY_BYTES, RunRoom};
use crate::audit::stored::{ChangeSummary, FinishedRun, Runs, StoredChange};
use crate::config::limits::bytes;
use crate::crypto::Digest;
use crate::model::{Block, ChangeRecord, Fate, OriginalRecord, Shelf, Verdict};
use crate::sandbox::{Charge, Meter};
use crate::smartzone::{CallError, Request};
use crate::store::StoreResult;

/// How long after its deadline a run may still be writing its end.
const GRACE: Duration = Duration::from_secs(5);

/// A run's originals must all outlast the time in which it can be undone, however long it took.
const A_DAY: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Journal<'a> {
    rooms: &'a Calls,
    mandate: &'a Mandate<'a>,
    meter: Arc<Meter>,
    /// The changes whose last state the store does not have yet. They count against the run's memory.
    unsaved: RefCell<BTreeMap<Entry, (StoredChange, Charge)>>,
    first: RefCell<BTreeMap<Entry, String>>,
    body_bytes: Cell<usize>,
    diff_bytes: Cell<usize>,
    room: RunRoom,
    /// Set by the run's first change, for all of them, to the day whose quota it took from.
    charged: OnceCell<Result<Option<Date>, CallError>>,
    /// The store may hold the run's block already.
    shelved: Cell<bool>,
}

impl<'a> Journal<'a> {
    pub(super) fn new(rooms: &'a Calls, mandate: &'a Mandate<'a>, meter: Arc<Meter>) -> Journal<'a> {
        Journal {
            rooms,
            mandate,
            meter,
            unsaved: RefCell::default(),
            first: RefCell::default(),
            body_bytes: Cell::new(0),
            diff_bytes: Cell::new(0),
            room: RunRoom::default(),
            charged: OnceCell::new(),
            shelved: Cell::new(false),
        }
    }

    /// Keeps a masked copy of a change that the ledger has listed.
    pub(super) fn note_change(&self, entry: Entry, request: &Request, masked: &MaskedChange) {
        let most = self.room_for_text(self.body_bytes.get());
        let mut cut = false;
        let mut start_of = |json: &String| {
            let start = &json[..json.floor_char_boundary(most)];
            cut |= json.len() > most;
            self.body_bytes.set(self.body_bytes.get() + start.len());
            start.to_owned()
        };
        let query = masked.query.as_ref().map(&mut start_of);
        let body = masked.body.as_ref().map(&mut start_of);
        let change = StoredChange {
            at: self.rooms.services.clock.now(),
            surface: request.surface,
            method: request.method.to_string(),
            path: request.path.to_string(),
            query,
            body,
            cut,
            body_bytes: request.body.as_ref().map_or(0, |body| body.bytes.len()),
            details: ChangeDetails::default(),
        };
        if (entry.number() as usize) < ChangeSummary::FIRST {
            self.first.borrow_mut().insert(entry, change.line());
        }
        let charge = self.meter.charge(size_of_val(&change) + length(&change));
        self.unsaved.borrow_mut().insert(entry, (change, charge));
    }

    /// For one more body or diff, after `used` bytes of them.
    fn room_for_text(&self, used: usize) -> usize {
        let limits = self.rooms.services.limits();
        let left = bytes(limits.audit_run_bodies).saturating_sub(used);
        left.clamp(LEAST_BODY_BYTES, bytes(limits.audit_body).max(LEAST_BODY_BYTES))
    }

    pub(super) fn describe(&self, entry: Entry, mut details: ChangeDetails) {
        if let Some((change, charge)) = self.unsaved.borrow_mut().get_mut(&entry) {
            let used = self.diff_bytes.get().saturating_sub(change.details.shorten(usize::MAX));
            self.diff_bytes.set(used + details.shorten(self.room_for_text(used)));
            change.details = details;
            charge.set(size_of_val(change) + length(change));
        }
    }

    fn seal(&self, entry: Entry, change: &StoredChange, fate: Fate) -> ChangeRecord {
        let json = serde_json::to_vec(change).expect("a change is plain data");
        let sealed = self.rooms.services.vault.seal(StoredChange::PURPOSE, self.mandate.caller.user, json);
        ChangeRecord { number: entry.number(), fate, sealed }
    }

    /// Makes a change's record durable, as `unknown`, with the state before it. The first change also takes a run from
    /// the quota, in the same write.
    pub(super) async fn record_change(
        &self,
        entry: Entry,
        calls: usize,
        original: Option<OriginalRecord>,
    ) -> Result<(), CallError> {
        let Calls { services, accounts, .. } = self.rooms;
        let change = self.seal(entry, &self.unsaved.borrow()[&entry].0, Fate::UNKNOWN);
        if !self.mandate.is_free {
            self.room.take(services, self.mandate.caller.user, change.sealed.0.len()).await?;
        }
        let mut unwritten = Some((change, original));
        let begin = async || {
            let (change, original) = unwritten.take().expect("this runs at most once");
            let due = services.clock.now().checked_add(self.mandate.time_left() + GRACE).ok();
            let summary = ChangeSummary { due, ..ChangeSummary::default() };
            let block =
                self.block(self.facts(Verdict::Ok, Duration::ZERO, calls), summary, Shelf::Changes, [change])?;
            // Set first: the run may end, and this be dropped, while the store is at work.
            self.shelved.set(true);
            let day = (!self.mandate.is_free).then(|| accounts.today());
            let refusal = accounts.charge_run(&block, original.as_ref(), day).await?;
            self.shelved.set(refusal.is_none());
            refusal.map_or(Ok(day), Err)
        };
        self.charged.get_or_init(begin).await.clone()?;
        if let Some((change, original)) = unwritten {
            services.store.add_change(self.mandate.run.into(), &change, original.as_ref()).await?;
        }
        Ok(())
    }

    /// Does not wait for the disk. Whatever is not saved here is saved with the run's end.
    pub(super) async fn record_outcome(&self, entry: Entry, fate: Fate, original: Option<OriginalRecord>) -> bool {
        let change = self.seal(entry, &self.unsaved.borrow()[&entry].0, fate);
        self.rooms.services.store.revise_change(self.mandate.run.into(), &change, original.as_ref()).await.is_ok()
    }

    /// The same, once nothing more will be learnt of the change.
    pub(super) async fn record_effect(&self, entry: Entry, fate: Fate, original: Option<OriginalRecord>) {
        if self.record_outcome(entry, fate, original).await {
            self.unsaved.borrow_mut().remove(&entry);
        }
    }

    /// What an undo needs of a change, secrets included.
    pub(super) fn original(&self, entry: Entry, original: &Original) -> OriginalRecord {
        let services = &self.rooms.services;
        let Mandate { run, caller, .. } = *self.mandate;
        let json = serde_json::to_vec(original).expect("a change is plain data");
        OriginalRecord {
            user: caller.user,
            run,
            number: entry.number(),
            expires_at: services.clock.after(services.limits().undo_retention + self.mandate.time_left().min(A_DAY)),
            sealed: services.vault.seal(Original::PURPOSE, Original::bound_to(caller.user, run, entry.number()), json),
        }
    }

    pub(super) async fn record_end(&self, ledger: &Ledger, verdict: Verdict, cpu: Duration) {
        let run = FinishedRun { failed_calls: ledger.failed_calls(), ..self.facts(verdict, cpu, ledger.calls()) };
        if !ledger.tried_a_change() {
            return self.rooms.audit.record_read(run).await;
        }
        let block = {
            let first = self.first.take().into_values().collect();
            let summary = ChangeSummary { tally: ledger.tally(), first, due: None };
            let unsaved = self.unsaved.take().into_iter();
            let unsaved = unsaved.map(|(entry, (change, _))| self.seal(entry, &change, ledger.fate(entry)));
            self.block(run, summary, if self.shelved.get() { Shelf::Changes } else { Shelf::Attempts }, unsaved)
        };
        if let Err(error) = async { self.rooms.audit.write_end(block?).await }.await {
            tracing::error!(%error, run = %self.mandate.run, "cannot record the end of a run yet");
        }
        // The charge comes before the first change is sent, when nobody knows yet that the controller is down.
        if let Some(Ok(Some(day))) = self.charged.get().filter(|_| !ledger.has_sent_a_change())
            && let Err(error) = self.rooms.services.store.refund_run(self.mandate.caller.user, *day).await
        {
            tracing::error!(%error, run = %self.mandate.run, "cannot refund a run that sent no change");
        }
    }

    fn facts(&self, verdict: Verdict, cpu: Duration, calls: usize) -> FinishedRun<'_> {
        FinishedRun {
            id: self.mandate.run,
            caller: self.mandate.caller,
            workspace: self.mandate.workspace,
            controller: self.mandate.controller,
            program: self.mandate.program,
            input: (!self.mandate.input.is_empty()).then(|| Digest::of(self.mandate.input)),
            dry_run: self.mandate.dry_run,
            undoes: self.mandate.undoes,
            verdict,
            wall: self.mandate.started.elapsed(),
            cpu,
            calls,
            failed_calls: 0,
        }
    }

    fn block(
        &self,
        run: FinishedRun,
        summary: ChangeSummary,
        shelf: Shelf,
        changes: impl IntoIterator<Item = ChangeRecord>,
    ) -> StoreResult<Block> {
        let mut runs = Runs::default();
        runs.add(run, Some(summary));
        let block = runs.seal(&self.rooms.services.vault, run.origin(), shelf)?;
        Ok(Block { changes: changes.into_iter().collect(), ..block })
    }
}
