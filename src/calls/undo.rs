//! Takes a run's changes back, in reverse. Each inverse goes through the [`Executor`] as a request of the caller's.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ledger::Target;
use super::objects::Objects;
use super::prepare::Origin;
use super::{CallResult, Change, Executor, Response};
use crate::audit::details::masked_values;
use crate::audit::stored::StoredChange;
use crate::catalog::Catalog;
use crate::catalog::secrets::contextual_secret_names;
use crate::json_weight::tree_bytes;
use crate::model::{Outcome, RunId, Surface, UserId};
use crate::offload::aside_by_size;
use crate::reversal::{self, ApiCall, Conflict, NewIds, Rules, Step, Undo, UndoPlan, label};
use crate::sandbox::Charge;
use crate::smartzone::CallError;
use crate::store::StoreError;

const RECORDS_AT_ONCE: usize = 50;

const REFUSED_ADVICE: &str = "The undo stopped at a step that the controller refused. With skip_conflicts: true, it goes \
                              on with the other objects.";
const REFUSED_ADVICE_ON_A_PAGE: &str = "The undo stopped at a step that the controller refused.";

const SPARE_BYTES: usize = 8 << 20;

/// The reply lists this many conflicts, changes left and objects made anew. It counts them all.
const MOST_LISTED: usize = 25;

/// What is kept of a change so that it can be undone.
#[derive(Serialize, Deserialize)]
pub(super) struct Original<'a> {
    /// The host and port that it went to.
    pub controller: String,
    pub change: Cow<'a, reversal::Change>,
}

impl Original<'_> {
    pub(super) const PURPOSE: &'static str = "change original";

    pub(super) fn bound_to(user: UserId, run: RunId, number: u32) -> Vec<u8> {
        [&user.0[..], &run.0, &number.to_be_bytes()].concat()
    }
}

/// The caller's right to ask for it has been checked.
#[derive(Clone, Copy)]
pub(crate) struct UndoOrder {
    pub run: RunId,
    pub author: UserId,
    /// Leaves alone the objects that someone has changed since or whose steps are refused, and undoes the rest.
    pub skip_conflicts: bool,
    /// An earlier attempt may have taken some steps.
    pub is_resumed: bool,
}

/// Why nothing was undone.
pub(crate) enum UndoError {
    Conflicts { listed: Vec<Conflict>, count: usize },
    OtherController(String),
    Unread(CallError),
    Memory,
    NoStepTaken(String),
    Store(StoreError),
}

impl From<StoreError> for UndoError {
    fn from(error: StoreError) -> UndoError {
        UndoError::Store(error)
    }
}

/// An undo's `result`.
#[derive(Default, Serialize)]
pub(crate) struct Undone {
    /// Requests that were sent, or planned, to take changes back.
    steps_done: usize,
    steps: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    recreated: Vec<Recreated>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    irreversible: Vec<Left>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    conflicts: Vec<Conflict>,
    /// Another try could do no more.
    #[serde(skip)]
    pub is_complete: bool,
}

#[derive(Serialize)]
struct Recreated {
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    notes: Vec<String>,
}

/// A change that stays as it is.
#[derive(Clone, Serialize)]
struct Left {
    #[serde(flatten)]
    target: Target,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<String>,
    why: String,
}

/// The changes of a run that were, or may have been, made.
#[derive(Default)]
struct History {
    changes: Vec<reversal::Change>,
    /// For each of `changes`.
    labels: Vec<Left>,
    without_original: Vec<Left>,
    charges: Vec<Charge>,
}

fn masked(mut conflict: Conflict) -> Conflict {
    let also =
        [Surface::Wsg, Surface::Switchm].map(|surface| contextual_secret_names(surface, &conflict.path)).concat();
    for value in [&mut conflict.expected, &mut conflict.found] {
        let shown = masked_values(std::iter::once((&*conflict.field, Some(&*value))), &also).pop().flatten();
        *value =
            shown
                .map(|shown| {
                    if shown.to_string().len() > 300 { format!("{:.300}…", shown.to_string()).into() } else { shown }
                })
                .unwrap_or(Value::Null);
    }
    conflict
}

pub(crate) fn conflict_sentence(conflict: &Conflict) -> String {
    let Conflict { object, field, expected, found, .. } = masked(conflict.clone());
    let what = if field.is_empty() { "it".into() } else { label(&field) };
    format!("{object:.200} has changed since: {what} is {found}, where {expected} was expected")
}

impl Executor<'_> {
    pub(crate) async fn undo(&self, order: UndoOrder) -> Result<Undone, UndoError> {
        let History { changes, labels, mut without_original, mut charges } = self.history(order).await?;
        let UndoPlan { steps, conflicts, irreversible } = self.plan_undo(changes, &mut charges).await?;
        let count = conflicts.len();
        let listed: Vec<_> = conflicts.into_iter().take(MOST_LISTED).map(|(_, conflict)| masked(conflict)).collect();
        if count > 0 && !order.skip_conflicts {
            return Err(UndoError::Conflicts { listed, count });
        }
        let mut undone = Undone { steps: steps.len(), conflicts: listed, ..Undone::default() };
        if let Some(first) = undone.conflicts.first() {
            self.fall_short(format!(
                "Objects that were changed since are left as they are. {}.",
                conflict_sentence(first)
            ));
        }
        without_original.extend(irreversible.into_iter().map(|(index, why)| Left { why, ..labels[index].clone() }));
        if let Some(Left { target: Target { method, path, .. }, why, .. }) = without_original.first() {
            let count = without_original.len();
            self.fall_short(format!("{count} of the run's changes cannot be undone, such as {method} {path}: {why}"));
        }
        without_original.truncate(MOST_LISTED);
        undone.irreversible = without_original;
        if steps.is_empty() && undone.conflicts.is_empty() && undone.irreversible.is_empty() {
            self.warn("Nothing was left to undo: every field already holds its earlier value.".into());
        }
        if self.may_send_all(&steps).await {
            self.take_steps(steps, order.skip_conflicts, &mut undone).await;
        }
        undone.is_complete = undone.steps_done == undone.steps;
        match self.ledger().shortfall() {
            Some(why) if undone.steps_done == 0 && !undone.is_complete => Err(UndoError::NoStepTaken(why)),
            _ => Ok(undone),
        }
    }

    async fn history(&self, UndoOrder { run, author, .. }: UndoOrder) -> Result<History, UndoError> {
        let services = &self.rooms.services;
        let meter = &self.client().meter;
        let own_controller = self.client().connection.session.record().address();
        let mut history = History::default();
        for first in (0..).step_by(RECORDS_AT_ONCE) {
            let records = services.store.changes(run.into(), first..first + RECORDS_AT_ONCE).await?;
            let Some((first, last)) = records.first().zip(records.last()) else { break };
            let originals = services.store.originals(author, run, first.number, last.number).await?;
            for record in
                records.iter().filter(|record| matches!(record.fate.outcome, Outcome::Done | Outcome::Unknown))
            {
                let StoredChange { method, path, surface, details, .. } =
                    StoredChange::open(&services.vault, author, record)?;
                let why = details.irreversible.unwrap_or_else(|| "the state before it was not kept".into());
                let label = Left { target: Target { method, path, surface }, object: details.object, why };
                let Some(stored) = originals.iter().find(|original| original.number == record.number) else {
                    history.without_original.push(label);
                    continue;
                };
                let bound_to = Original::bound_to(author, run, record.number);
                let json =
                    services.vault.open(Original::PURPOSE, bound_to, &stored.sealed).map_err(StoreError::from)?;
                let weight = json.len() + tree_bytes(&json);
                if !meter.may_claim(weight) {
                    return Err(UndoError::Memory);
                }
                history.charges.push(meter.charge(weight));
                let Original { controller, change } = serde_json::from_slice(&json).map_err(StoreError::from)?;
                if controller != own_controller {
                    return Err(UndoError::OtherController(controller));
                }
                history.changes.push(change.into_owned());
                history.labels.push(label);
            }
            // The embedded store never makes this wait, and other users share the thread.
            tokio::task::yield_now().await;
        }
        Ok(history)
    }

    /// Reads every object that the changes touched, and works out the inverses.
    async fn plan_undo(
        &self,
        changes: Vec<reversal::Change>,
        charges: &mut Vec<Charge>,
    ) -> Result<UndoPlan, UndoError> {
        let client = self.client();
        let uses = |surface| changes.iter().any(|change| change.call.surface == surface);
        let mut catalog = Catalog { wsg: None, switchm: None };
        for (surface, document) in [(Surface::Wsg, &mut catalog.wsg), (Surface::Switchm, &mut catalog.switchm)] {
            *document = if uses(surface) { client.document(surface).await.ok() } else { None };
        }
        let size = changes.len() << 10;
        let mut undo = aside_by_size(size, || Undo::new(Rules::new(catalog), changes)).await;
        loop {
            let reads;
            (undo, reads) = aside_by_size(size, move || {
                let reads = undo.reads();
                (undo, reads)
            })
            .await;
            if reads.is_empty() {
                return Ok(aside_by_size(size, move || undo.plan()).await);
            }
            let answers =
                stream::iter(&reads).map(async |read| Ok((read, self.tracker.read(client, read, true).await?)));
            let mut answers = answers.buffer_unordered(self.rooms.services.limits().requests_per_user);
            while let Some((read, reading)) = answers.try_next().await.map_err(UndoError::Unread)? {
                charges.push(reading.charge);
                undo.learn(read, reading.answer);
                // With room to spare for the reads that are on their way.
                if !client.meter.may_claim(SPARE_BYTES) {
                    return Err(UndoError::Memory);
                }
            }
        }
    }

    /// Lists the first step that the caller may not send as a failed call.
    async fn may_send_all(&self, steps: &[Step]) -> bool {
        for Step { change: reversal::Change { call, .. }, .. } in steps {
            let permitted = match Change::from(call.clone()).into_call(Origin::Written) {
                Ok(call) => self.judge(&call).await.1,
                Err(invalid) => Err(invalid),
            };
            if let Err(refusal) = permitted {
                let target = Target { method: call.method.clone(), path: call.path.clone(), surface: call.surface };
                self.ledger.borrow_mut().begin_call();
                let _ = self.carry_out(&Err((refusal, target)), &self.client().meter.charge(0), None).await;
                return false;
            }
        }
        true
    }

    /// Stops at the first step that fails. With `goes_on`, a step that the controller refuses stops only the later
    /// ones that may depend on it.
    async fn take_steps(&self, steps: Vec<Step>, goes_on: bool, undone: &mut Undone) {
        let mut ids = NewIds::default();
        let mut refused = Refused::default();
        for Step { mut change, placeholder, notes, may_be_refused, .. } in steps {
            ids.apply_to(&mut change);
            if refused.holds_back(&change.call) {
                refused.placeholders.extend(placeholder);
                continue;
            }
            let object = change.subject().map(|subject| subject.name);
            let call = ApiCall { body: None, ..change.call.clone() };
            let position = self.ledger().listed();
            let Ok(response) = self.send_inverse(change, placeholder.is_some()).await else { return };
            // Its refusal is listed as a failed call, and leaves only those fields set.
            if !(response.ok || (may_be_refused && matches!(response.status, 400 | 422))) {
                if self.ledger().outcome_of(position) != Some(Outcome::Rejected) {
                    return;
                }
                if !goes_on {
                    return self
                        .warn(self.mandate().caller.reader().choose(REFUSED_ADVICE, REFUSED_ADVICE_ON_A_PAGE).into());
                }
                refused.add(&call, placeholder);
                continue;
            }
            undone.steps_done += 1;
            match (placeholder, &response.created_id) {
                (Some(placeholder), Some(id)) => ids.insert(placeholder, id.clone()),
                (Some(_), None) if undone.steps_done < undone.steps => {
                    let why = "The controller gave no id for an object that was made anew. Undo again to go on.";
                    return self.fall_short(why.into());
                }
                _ => {}
            }
            if let Some(note) = notes.first().filter(|_| undone.recreated.is_empty()) {
                self.warn(format!("{} was made anew. {note}", object.as_deref().unwrap_or("An object")));
            }
            if !notes.is_empty() && undone.recreated.len() < MOST_LISTED {
                undone.recreated.push(Recreated { object, id: response.created_id, notes });
            }
        }
    }

    async fn send_inverse(&self, change: reversal::Change, needs_id: bool) -> CallResult<Response> {
        let position = self.ledger().listed();
        let mut response = self.apply_as(Change::from(change.call.clone()), Origin::Inverse(Arc::new(change))).await?;
        if needs_id && response.ok && response.created_id.is_none() {
            self.read_backs_finished(self.rooms.services.limits().read_back_wait).await;
            let found = self.read_backs.found_id.take().filter(|(entry, _)| entry.number() == position);
            response.created_id = found.map(|(_, id)| id);
        }
        Ok(response)
    }
}

/// What the controller has refused to restore.
#[derive(Default)]
struct Refused {
    is_any: bool,
    objects: Objects,
    /// Of objects that were not made anew.
    placeholders: HashSet<String>,
}

impl Refused {
    fn add(&mut self, call: &ApiCall, placeholder: Option<String>) {
        self.is_any = true;
        match placeholder {
            Some(placeholder) => _ = self.placeholders.insert(placeholder),
            None => self.objects.add(call),
        }
    }

    /// Nothing more is deleted, since an object that stayed as it was may refer to it.
    fn holds_back(&self, call: &ApiCall) -> bool {
        let names_a_missing_object = || {
            let text = serde_json::json!(call).to_string();
            text.split(['"', '/']).any(|word| self.placeholders.contains(word))
        };
        self.is_any && (call.method == "DELETE" || self.objects.include(call) || names_a_missing_object())
    }
}
