//! The record of one run, written as the run goes. A change that cannot be recorded is not sent.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use jiff::civil::Date;
use tokio::sync::OnceCell;

use super::call::MaskedChange;
use super::host::Host;
use super::ledger::Entry;
use crate::audit::room::{LEAST_BODY_BYTES, RunRoom};
use crate::audit::stored::{ChangeSummary, FinishedRun, Runs, StoredChange};
use crate::config::limits::bytes;
use crate::crypto::{Digest, Sealed};
use crate::model::{Block, ChangeRecord, Fate, Outcome, Shelf, Verdict};
use crate::sandbox::Charge;
use crate::smartzone::{CallError, Request};
use crate::store::StoreResult;

/// How long after its deadline a run may still be writing its end.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Trail {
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

impl Host<'_> {
    /// Keeps a masked copy of a change that the ledger has listed.
    pub(super) fn note_change(&self, entry: Entry, request: &Request, masked: &MaskedChange) {
        let (trail, limits) = (&self.trail, self.services.limits());
        let left = bytes(limits.audit_run_bodies).saturating_sub(trail.body_bytes.get());
        let most = left.clamp(LEAST_BODY_BYTES, bytes(limits.audit_body).max(LEAST_BODY_BYTES));
        let mut cut = false;
        let mut start_of = |json: &String| {
            let start = &json[..json.floor_char_boundary(most)];
            cut |= json.len() > most;
            trail.body_bytes.set(trail.body_bytes.get() + start.len());
            start.to_owned()
        };
        let query = masked.query.as_ref().map(&mut start_of);
        let body = masked.body.as_ref().map(&mut start_of);
        let change = StoredChange {
            at: self.services.clock.now(),
            surface: request.surface,
            method: request.method.to_string(),
            path: request.path.to_string(),
            query,
            body,
            cut,
            body_bytes: request.body.as_ref().map_or(0, |body| body.bytes.len()),
        };
        if trail.first.borrow().len() < ChangeSummary::FIRST {
            trail.first.borrow_mut().push(change.line());
        }
        let json = serde_json::to_vec(&change).expect("a change is plain data");
        let sealed = self.services.vault.seal(StoredChange::PURPOSE, self.caller.user, &json);
        trail.unsaved.borrow_mut().insert(entry, (sealed, self.meter.charge(json.len())));
    }

    /// Makes a change's record durable, as `unknown`. The first also charges the quota, in the same write.
    pub(super) async fn record_change(&self, entry: Entry) -> Result<(), CallError> {
        let sealed = self.trail.unsaved.borrow()[&entry].0.clone();
        self.trail.room.take(self.services, self.caller.user, sealed.0.len()).await?;
        let mut change = Some(ChangeRecord { number: entry.number(), fate: Fate::UNKNOWN, sealed });
        let charge = async || {
            let time_left = self.deadline.saturating_duration_since(tokio::time::Instant::now());
            let due = self.services.clock.now().checked_add(time_left + GRACE).ok();
            let summary = ChangeSummary { due, ..ChangeSummary::default() };
            let block = self.block(self.facts(Verdict::Ok, Duration::ZERO), summary, Shelf::Changes, change.take())?;
            // Set first: the run may end, and this be dropped, while the store is at work.
            self.trail.shelved.set(true);
            let today = self.shared.accounts.today();
            let refusal = self.shared.accounts.charge_run(&block, today).await?;
            self.trail.shelved.set(refusal.is_none());
            refusal.map_or(Ok(today), Err)
        };
        self.trail.charged.get_or_init(charge).await.clone()?;
        if let Some(change) = change {
            self.services.store.add_change(self.id.into(), &change).await?;
        }
        Ok(())
    }

    /// Does not wait for the disk. Whatever is not saved here is saved with the run's end.
    pub(super) async fn record_outcome(&self, entry: Entry) {
        let fate = self.ledger.borrow().fate(entry);
        if fate.outcome != Outcome::NotSent
            && self.services.store.settle_change(self.id.into(), entry.number(), fate).await.is_ok()
        {
            self.trail.unsaved.borrow_mut().remove(&entry);
        }
    }

    pub(super) async fn record_end(&self, verdict: Verdict, cpu: Duration) {
        let run = self.facts(verdict, cpu);
        if !self.ledger.borrow().tried_a_change() {
            return self.shared.audit.record_read(run).await;
        }
        let block = {
            let ledger = self.ledger.borrow();
            let summary = ChangeSummary { tally: ledger.tally(), first: self.trail.first.take(), due: None };
            let unsaved = self.trail.unsaved.take().into_iter().map(|(entry, (sealed, _))| ChangeRecord {
                number: entry.number(),
                fate: ledger.fate(entry),
                sealed,
            });
            self.block(run, summary, if self.trail.shelved.get() { Shelf::Changes } else { Shelf::Attempts }, unsaved)
        };
        if let Err(error) = async { self.shared.audit.write_end(block?).await }.await {
            tracing::error!(%error, run = %self.id, "cannot record the end of a run yet");
        }
        // The charge comes before the first change is sent, when nobody knows yet that the controller is down.
        if let Some(Ok(day)) = self.trail.charged.get().filter(|_| !self.ledger.borrow().has_sent_a_change())
            && let Err(error) = self.services.store.refund_run(self.caller.user, *day).await
        {
            tracing::error!(%error, run = %self.id, "cannot refund a run that sent no change");
        }
    }

    fn facts(&self, verdict: Verdict, cpu: Duration) -> FinishedRun<'_> {
        let request = self.request;
        FinishedRun {
            id: self.id,
            caller: self.caller,
            workspace: self.workspace,
            program: &request.code,
            input: (!request.input.is_empty()).then(|| Digest::of(&request.input)),
            dry_run: request.dry_run,
            verdict,
            wall: self.started.elapsed(),
            cpu,
            calls: self.ledger.borrow().calls(),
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
        let block = runs.seal(&self.services.vault, (run.caller.user, run.workspace), shelf)?;
        Ok(Block { changes: changes.into_iter().collect(), ..block })
    }
}
