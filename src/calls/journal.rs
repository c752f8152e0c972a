//! The record of one run, written as the run goes. A change that cannot be recorded is not sent.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::civil::Date;
use tokio::sync::OnceCell;

use super::change::MaskedChange;
use super::ledger::{Entry, Ledger};
use super::{Calls, Mandate};
use crate::audit::room::{LEAST_BODY_BYTES, RunRoom};
use crate::audit::stored::{ChangeSummary, FinishedRun, Runs, StoredChange};
use crate::config::limits::bytes;
use crate::crypto::{Digest, Sealed};
use crate::model::{Block, ChangeRecord, Fate, Outcome, Shelf, Verdict};
use crate::sandbox::{Charge, Meter};
use crate::smartzone::{CallError, Request};
use crate::store::StoreResult;

/// How long after its deadline a run may still be writing its end.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Journal<'a> {
    rooms: &'a Calls,
    mandate: &'a Mandate<'a>,
    meter: Arc<Meter>,
    /// The changes whose last outcome the store does not have yet. They count against the run's memory.
    unsaved: RefCell<BTreeMap<Entry, (Sealed, Charge)>>,
    first: RefCell<Vec<String>>,
    body_bytes: Cell<usize>,
    room: RunRoom,
    /// Set by the run's first change, for all of them, to the day of the charge.
    charged: OnceCell<Result<Date, CallError>>,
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
            room: RunRoom::default(),
            charged: OnceCell::new(),
            shelved: Cell::new(false),
        }
    }

    /// Keeps a masked copy of a change that the ledger has listed.
    pub(super) fn note_change(&self, entry: Entry, request: &Request, masked: &MaskedChange) {
        let limits = self.rooms.services.limits();
        let left = bytes(limits.audit_run_bodies).saturating_sub(self.body_bytes.get());
        let most = left.clamp(LEAST_BODY_BYTES, bytes(limits.audit_body).max(LEAST_BODY_BYTES));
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
        };
        if self.first.borrow().len() < ChangeSummary::FIRST {
            self.first.borrow_mut().push(change.line());
        }
        let json = serde_json::to_vec(&change).expect("a change is plain data");
        let sealed = self.rooms.services.vault.seal(StoredChange::PURPOSE, self.mandate.caller.user, &json);
        self.unsaved.borrow_mut().insert(entry, (sealed, self.meter.charge(json.len())));
    }

    /// Makes a change's record durable, as `unknown`. The first also charges the quota, in the same write.
    pub(super) async fn record_change(&self, entry: Entry, calls: usize) -> Result<(), CallError> {
        let sealed = self.unsaved.borrow()[&entry].0.clone();
        self.room.take(&self.rooms.services, self.mandate.caller.user, sealed.0.len()).await?;
        let mut change = Some(ChangeRecord { number: entry.number(), fate: Fate::UNKNOWN, sealed });
        let charge = async || {
            let due = self.rooms.services.clock.now().checked_add(self.mandate.time_left() + GRACE).ok();
            let summary = ChangeSummary { due, ..ChangeSummary::default() };
            let block =
                self.block(self.facts(Verdict::Ok, Duration::ZERO, calls), summary, Shelf::Changes, change.take())?;
            // Set first: the run may end, and this be dropped, while the store is at work.
            self.shelved.set(true);
            let today = self.rooms.accounts.today();
            let refusal = self.rooms.accounts.charge_run(&block, today).await?;
            self.shelved.set(refusal.is_none());
            refusal.map_or(Ok(today), Err)
        };
        self.charged.get_or_init(charge).await.clone()?;
        if let Some(change) = change {
            self.rooms.services.store.add_change(self.mandate.run.into(), &change).await?;
        }
        Ok(())
    }

    /// Does not wait for the disk. Whatever is not saved here is saved with the run's end.
    pub(super) async fn record_outcome(&self, entry: Entry, fate: Fate) {
        if fate.outcome != Outcome::NotSent
            && self.rooms.services.store.settle_change(self.mandate.run.into(), entry.number(), fate).await.is_ok()
        {
            self.unsaved.borrow_mut().remove(&entry);
        }
    }

    pub(super) async fn record_end(&self, ledger: &Ledger, verdict: Verdict, cpu: Duration) {
        let run = FinishedRun { failed_calls: ledger.failed_calls(), ..self.facts(verdict, cpu, ledger.calls()) };
        if !ledger.tried_a_change() {
            return self.rooms.audit.record_read(run).await;
        }
        let block = {
            let summary = ChangeSummary { tally: ledger.tally(), first: self.first.take(), due: None };
            let unsaved = self.unsaved.take().into_iter().map(|(entry, (sealed, _))| ChangeRecord {
                number: entry.number(),
                fate: ledger.fate(entry),
                sealed,
            });
            self.block(run, summary, if self.shelved.get() { Shelf::Changes } else { Shelf::Attempts }, unsaved)
        };
        if let Err(error) = async { self.rooms.audit.write_end(block?).await }.await {
            tracing::error!(%error, run = %self.mandate.run, "cannot record the end of a run yet");
        }
        // The charge comes before the first change is sent, when nobody knows yet that the controller is down.
        if let Some(Ok(day)) = self.charged.get().filter(|_| !ledger.has_sent_a_change())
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
            program: self.mandate.program,
            input: (!self.mandate.input.is_empty()).then(|| Digest::of(self.mandate.input)),
            dry_run: self.mandate.dry_run,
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
        let block = runs.seal(&self.rooms.services.vault, (run.caller.user, run.workspace), shelf)?;
        Ok(Block { changes: changes.into_iter().collect(), ..block })
    }
}
