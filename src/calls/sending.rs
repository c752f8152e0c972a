//! The way of one change through the [`Executor`]: admit, read before, record, send, and read back beside the program.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::change::MaskedChange;
use super::ledger::{Entry, Target};
use super::objects::Objects;
use super::prepare::{Call, Origin};
use super::reading::{self, Flaw};
use super::save_as::Saving;
use super::tracker::{Claim, Tracked};
use super::undo::{Original, conflict_sentence};
use super::{CallResult, Change, Executor, PLANNED_ID, Response, hints, reset_guard};
use crate::catalog::Class;
use crate::config::reached;
use crate::model::{OriginalRecord, Outcome};
use crate::reversal::{self, Effect, Rules};
use crate::sandbox::Charge;
use crate::smartzone::{CallError, Reply};

/// Longer replies to a change hold no id that an undo needs.
const MOST_PARSED_REPLY_BYTES: usize = 64 << 10;

/// The sent changes that have not been read back yet.
#[derive(Default)]
pub(super) struct ReadBacks {
    queued: RefCell<Vec<(Entry, Tracked)>>,
    was_queued: Notify,
    unfinished: Cell<usize>,
    one_finished: Notify,
    /// The latest creation to be read back, and its id, which some replies lack.
    pub(super) found_id: RefCell<Option<(Entry, String)>>,
    one_differed: Cell<bool>,
}

/// A change that has passed every check.
struct Ready {
    call: Arc<Call>,
    class: Class,
    masked: MaskedChange,
    tracked: Tracked,
}

impl Executor<'_> {
    pub(super) async fn change(
        &self,
        call: &Arc<Call>,
        class: Class,
        permitted: CallResult<()>,
        charge: &Charge,
        listed: &mut Option<Entry>,
    ) -> CallResult<Response> {
        let rules = match permitted {
            Ok(()) => Ok(Rules::new(self.client().catalog(call.request.surface).await)),
            Err(refusal) => Err(refusal),
        };
        let masked = MaskedChange::of(call).await;
        let body_bytes = self.tracker.weigh_body(call).await;
        // Nothing is awaited between listing a change and noting it, so a run that ends has both or neither.
        let admitted = rules.and_then(|rules| Ok((self.admit(call)?, rules)));
        let (entry, rules) = admitted.inspect_err(|error| *listed = self.refuse(call, &masked, error))?;
        *listed = Some(entry);
        self.journal.note_change(entry, &call.request, &masked);
        let claim = self.tracker.claim(rules, call, body_bytes);
        let ready = self.examine(call, class, masked, claim, entry).await;
        let ready = ready.inspect_err(|error| self.ledger.borrow_mut().turn_down(entry, error.kind))?;
        match self.mandate().dry_run {
            true => Ok(self.plan(ready, entry).await),
            false => self.send(ready, entry, charge).await,
        }
    }

    fn admit(&self, call: &Call) -> CallResult<Entry> {
        let most = self.mandate().max_changes;
        self.ledger.borrow_mut().admit_change(&call.request, most).ok_or_else(|| {
            CallError::not_permitted(self.mandate().caller.reader().choose(
                format!("this run has reached max_changes ({most}). {}", reached!(changes_per_run)),
                format!(
                    "this run has made the most changes that it may ({most}). If more are meant, raise that under \
                     Input and limits."
                ),
            ))
        })
    }

    fn refuse(&self, call: &Call, masked: &MaskedChange, error: &CallError) -> Option<Entry> {
        let entry = self.ledger.borrow_mut().refuse_change(&call.request)?;
        self.ledger.borrow_mut().fail(entry, error.kind);
        self.journal.note_change(entry, &call.request, masked);
        Some(entry)
    }

    /// The checks that need the object's present state.
    async fn examine(
        &self,
        written: &Arc<Call>,
        mut class: Class,
        mut masked: MaskedChange,
        claim: Claim,
        entry: Entry,
    ) -> CallResult<Ready> {
        let (before, update) = self.tracker.before(self.client(), claim, written).await?;
        let other = match (&written.origin, update) {
            (_, Some(update)) => {
                let call = Call { expect: written.expect.clone(), ..Change::from(update).into_call(Origin::Written)? };
                let call = self.encode(Ok(call)).await.map_err(|(error, _)| error)?;
                let permitted;
                (class, permitted) = self.judge(&call).await;
                permitted.map(|()| Some(call))?
            }
            (Origin::Inverse(expected), _) => match before.conflicts_with(expected).first() {
                Some(conflict) => return Err(CallError::not_permitted(conflict_sentence(conflict))),
                None => None,
            },
            _ => reset_guard::guard(self, written).await?.map(Arc::new),
        };
        if let Some(call) = &other {
            masked = MaskedChange::of(call).await;
            self.ledger.borrow_mut().retarget(entry, &call.request);
            self.journal.note_change(entry, &call.request, &masked);
        }
        let call = other.unwrap_or_else(|| written.clone());
        let tracked = self.tracker.track(self.client(), before, &call, !class.needs_secrets).await;
        Ok(Ready { call, class, masked, tracked })
    }

    /// Returns what the change was to do, in words.
    fn describe(&self, entry: Entry, tracked: &Tracked, owner: Option<&str>, effect: Option<Effect>) -> String {
        let outcome = self.ledger().fate(entry).outcome;
        self.describe_as(outcome, entry, tracked, owner, effect)
    }

    fn describe_as(
        &self,
        outcome: Outcome,
        entry: Entry,
        tracked: &Tracked,
        owner: Option<&str>,
        effect: Option<Effect>,
    ) -> String {
        let mut details = tracked.details(owner, self.mandate().caller.access.secrets);
        details.effect = effect;
        let mut ledger = self.ledger.borrow_mut();
        let Target { method, path, .. } = ledger.target(entry);
        let summary = details.summary.clone().unwrap_or_else(|| format!("{method} {path}"));
        // The summary is shown by itself, so it must not pass for something that happened.
        let doubt = match outcome {
            Outcome::Done | Outcome::Planned => "",
            Outcome::Rejected | Outcome::NotSent => "Not made: ",
            Outcome::Unknown => "Not confirmed: ",
        };
        details.summary.iter_mut().for_each(|summary| summary.insert_str(0, doubt));
        self.journal.describe(entry, details.clone());
        ledger.describe(entry, details);
        summary
    }

    async fn plan(&self, Ready { call, masked, mut tracked, .. }: Ready, entry: Entry) -> Response {
        let number = self.ledger.borrow_mut().plan(entry, masked);
        let id = format!("{PLANNED_ID}{number}");
        let reply = json!({ "id": id });
        tracked.assume(&reply);
        self.describe(entry, &tracked, None, None);
        if let Some(owner) = self.tracker.owner_name(self.client(), tracked.owner()).await {
            self.describe(entry, &tracked, Some(&owner), None);
        }
        let hint = hints::disagreement(self.client(), &call).await;
        if let Some(hint) = &hint {
            self.warn(format!("{} {} would probably fail. {hint}", call.request.method, call.request.path));
        }
        let mut response = Response::planned(reply, hint);
        response.created_id = Some(id);
        response
    }

    async fn send(&self, ready: Ready, entry: Entry, charge: &Charge) -> CallResult<Response> {
        let Ready { call, class, mut tracked, .. } = ready;
        drop(ready.masked);
        self.describe_as(Outcome::Unknown, entry, &tracked, None, None);
        let masker = self.masker(&call, class);
        let sent = async {
            let saving = Saving::begin(self.files(), &call, masker).await?;
            let (reply, flaw) = self.record_and_send(&call, class, entry, &tracked, charge, saving.as_ref()).await?;
            CallResult::Ok((reply, flaw, saving))
        };
        let sent = sent.await.inspect_err(|error| self.ledger.borrow_mut().fail(entry, error.kind));
        let reply = sent.as_ref().ok().map(|(reply, ..)| reply);
        let created_id = self.follow_up(entry, &mut tracked, reply).await;
        if self.ledger().fate(entry).outcome != Outcome::NotSent {
            self.read_backs.queued.borrow_mut().push((entry, tracked));
            self.read_backs.unfinished.update(|count| count + 1);
            self.read_backs.was_queued.notify_one();
        }
        let (reply, flaw, saving) = sent?;
        let mut response = self.respond(&call, masker, reply, flaw, saving).await?;
        response.created_id = created_id;
        Ok(response)
    }

    async fn record_and_send(
        &self,
        call: &Call,
        class: Class,
        entry: Entry,
        tracked: &Tracked,
        charge: &Charge,
        saving: Option<&Saving<'_>>,
    ) -> CallResult<(Reply, Option<Flaw>)> {
        let client = self.client();
        // The permit and the ticket come first, so that a change which cannot be sent costs nothing.
        let mut request_permit = client.connection.session.request_permit().await?;
        request_permit.download = saving.map(Saving::download);
        if !self.rooms.accounts.is_still_valid(self.mandate().caller).await? {
            return Err(CallError::not_permitted(self.mandate().caller.reader().choose(
                "this run's token or account is no longer valid",
                "you were signed out while this run went on",
            )));
        }
        client.check_open()?;
        let calls = self.ledger().calls();
        self.journal.record_change(entry, calls, self.original(entry, tracked)).await?;
        client.check_open()?;
        self.ledger.borrow_mut().sending(entry);
        let sent = request_permit.send(&call.request, &|bytes| charge.set(bytes)).await;
        let reply = sent.inspect_err(|error| {
            let (outcome, status) = reading::outcome_of_error(error);
            self.ledger.borrow_mut().settle(entry, outcome, status);
        })?;
        let flaw = self.flaw(call, class, &reply, saving).await;
        self.ledger.borrow_mut().settle(entry, reading::outcome_of_reply(reply.status, flaw), Some(reply.status));
        if request_permit.follow_upgrade(&reply).await {
            self.warn(
                "The controller was upgraded, and refused a change in its old API version. Send it again.".into(),
            );
        }
        Ok((reply, flaw))
    }

    /// An action leaves nothing to restore.
    fn original(&self, entry: Entry, tracked: &Tracked) -> Option<OriginalRecord> {
        let change = tracked.change.as_ref().filter(|change| !change.is_action())?;
        let controller = self.client().connection.session.record().address();
        Some(self.journal.original(entry, &Original { controller, change: std::borrow::Cow::Borrowed(change) }))
    }

    /// Takes in the controller's answer. Returns the id of what the change created.
    async fn follow_up(&self, entry: Entry, tracked: &mut Tracked, reply: Option<&Reply>) -> Option<String> {
        let fate = self.ledger().fate(entry);
        if fate.outcome == Outcome::NotSent {
            self.describe(entry, tracked, None, None);
            return None;
        }
        let mut created_id = None;
        if let Some(change) = tracked.change.as_mut().filter(|_| fate.outcome == Outcome::Done) {
            let body =
                reply.map(|reply| reading::opening(&reply.body)).filter(|it| it.len() <= MOST_PARSED_REPLY_BYTES);
            change.accept(body.and_then(|body| serde_json::from_slice::<Value>(body).ok()).as_ref());
            created_id = change.created_id().map(String::from);
        }
        let reads = tracked.change.as_ref().filter(|change| !change.is_action()).map(|change| change.reads_after());
        let changed = reads.as_ref().map(Objects::of);
        self.client().recent.borrow_mut().forget(changed.as_ref());
        self.tracker.forget_names(reads.as_deref().unwrap_or_default());
        changed.inspect(|changed| tracked.lock.extend(changed));
        self.describe(entry, tracked, None, (fate.outcome == Outcome::Done).then_some(Effect::Unverified));
        // Only a new id is worth a second write before the change has been read back.
        let original = created_id.as_ref().and_then(|_| self.original(entry, tracked));
        self.journal.record_outcome(entry, fate, original).await;
        created_id
    }

    /// Reads sent changes back, for as long as it is polled. Whoever drives the Executor polls this beside its calls.
    pub(crate) async fn keep_reading_back(&self) -> std::convert::Infallible {
        let mut reading = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                () = self.read_backs.was_queued.notified() => {
                    let queued = self.read_backs.queued.take().into_iter();
                    reading.extend(queued.map(|(entry, tracked)| self.read_back(entry, tracked)));
                }
                Some(()) = reading.next() => {
                    self.read_backs.unfinished.update(|count| count - 1);
                    self.read_backs.one_finished.notify_waiters();
                }
            }
        }
    }

    pub(crate) fn all_changes_held(&self) -> bool {
        !self.read_backs.one_differed.get()
    }

    /// Ends when every sent change has been read back, or none has for `patience`.
    pub(crate) async fn read_backs_finished(&self, patience: Duration) {
        while self.read_backs.unfinished.get() > 0 {
            let finished = pin!(self.read_backs.one_finished.notified());
            if tokio::time::timeout(patience, finished).await.is_err() {
                reached!(read_back_wait);
                return;
            }
        }
    }

    async fn read_back(&self, entry: Entry, mut tracked: Tracked) {
        let outcome = self.ledger().fate(entry).outcome;
        let owner = self.tracker.owner_name(self.client(), tracked.owner());
        let effect = async {
            match &mut tracked.change {
                _ if outcome == Outcome::Rejected => None,
                Some(change) if !change.is_action() => Some(self.tracker.read_back(self.client(), change).await),
                _ => Some(Effect::Unverified),
            }
        };
        let (owner, effect) = tokio::join!(owner, effect);
        if let Some(id) = tracked.change.as_ref().and_then(|change| change.created_id()) {
            self.read_backs.found_id.replace_with(|known| known.take().max(Some((entry, id.into()))));
        }
        // A change that asked for the values which were there already leaves no trace.
        let shows = |change: &reversal::Change| {
            change.was_made() == Some(true) && change.diff().iter().any(|field| field.changed)
        };
        let was_made = outcome == Outcome::Unknown && tracked.change.as_ref().is_some_and(shows);
        if was_made {
            self.ledger.borrow_mut().confirm(entry);
        }
        let summary = self.describe(entry, &tracked, owner.as_deref(), effect);
        if was_made {
            self.warn(format!("A change got no answer, but reading back shows that it was made: {summary:.300}"));
        }
        if effect == Some(Effect::Differs) && !self.read_backs.one_differed.replace(true) {
            let why = match outcome == Outcome::Done || was_made {
                true => "The controller accepted a change, but reading back shows that it did not hold",
                false => "A change got no answer, and reading back does not show it so far",
            };
            self.fall_short(format!("{why}: {summary:.300}. Each such change has the effect \"differs\"."));
        }
        let original =
            effect.filter(|effect| *effect != Effect::Unverified).and_then(|_| self.original(entry, &tracked));
        // The next change to the object need not wait for the store.
        drop(tracked);
        let fate = self.ledger().fate(entry);
        self.journal.record_effect(entry, fate, original).await;
    }
}
