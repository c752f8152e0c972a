//! Takes a run's changes back, in reverse. Each inverse goes through the [`Executor`] as a request of the caller's.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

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
use crate::reversal::{self, ApiCall, Conflict, NewIds, Parts, Rules, Step, Undo, UndoPlan, label};
use crate::sandbox::Charge;
use crate::smartzone::CallError;
use crate::store::StoreError;

const RECORDS_AT_ONCE: usize = 50;

const REFUSED_ADVICE: &str = "The undo stopped at a step that the controller refused. With skip_conflicts: true, it goes \
                              on with the other objects.";
const REFUSED_ADVICE_ON_A_PAGE: &str = "The undo stopped at a step that the controller refused.";

/// How many changes' objects are held at once, where the run allows it.
const PART_CHANGES: usize = 200;

const VALUE_CHARACTERS: usize = 300;

/// Kept free for the reads that are on their way.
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
    /// Each is an [`Original`].
    originals: Vec<Packed>,
    /// For each of `originals`.
    labels: Vec<Left>,
    parts: Parts,
    without_original: Vec<Left>,
}

/// A value as JSON, which takes a tenth of the memory that it does when parsed.
struct Packed {
    json: Vec<u8>,
    _charge: Charge,
}

impl Packed {
    fn unpack<T: DeserializeOwned>(&self) -> Result<T, UndoError> {
        Ok(serde_json::from_slice(&self.json).map_err(StoreError::from)?)
    }
}

/// What the checks found.
#[derive(Default)]
struct Plan {
    /// Each [`Step`], with the position of the change that it undoes.
    steps: Vec<(usize, Packed)>,
    conflicts: Vec<Conflict>,
    conflict_count: usize,
    irreversible: Vec<Left>,
}

fn masked(mut conflict: Conflict) -> Conflict {
    let also =
        [Surface::Wsg, Surface::Switchm].map(|surface| contextual_secret_names(surface, &conflict.path)).concat();
    for value in [&mut conflict.expected, &mut conflict.found] {
        let shown = masked_values(std::iter::once((&*conflict.field, Some(&*value))), &also).pop().flatten();
        *value = shown.unwrap_or_default();
        if let Some(long) = Some(value.to_string()).filter(|text| text.len() > VALUE_CHARACTERS) {
            *value = format!("{long:.VALUE_CHARACTERS$}…").into();
        }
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
        let Plan { steps, conflicts: listed, conflict_count: count, mut irreversible } = self.plan_undo(order).await?;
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
        if let Some(Left { target: Target { method, path, .. }, why, .. }) = irreversible.first() {
            let count = irreversible.len();
            self.fall_short(format!("{count} of the run's changes cannot be undone, such as {method} {path}: {why}"));
        }
        irreversible.truncate(MOST_LISTED);
        undone.irreversible = irreversible;
        if steps.is_empty() && undone.conflicts.is_empty() && undone.irreversible.is_empty() {
            self.warn("Nothing was left to undo: every field already holds its earlier value.".into());
        }
        if self.may_send_all(&steps).await? {
            self.take_steps(steps, order.skip_conflicts, &mut undone).await?;
        }
        undone.is_complete = undone.steps_done == undone.steps;
        match self.ledger().shortfall() {
            Some(why) if undone.steps_done == 0 && !undone.is_complete => Err(UndoError::NoStepTaken(why)),
            _ => Ok(undone),
        }
    }

    async fn history(&self, UndoOrder { run, author, .. }: UndoOrder) -> Result<History, UndoError> {
        let services = &self.rooms.services;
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
                let original = self.pack(json)?;
                let Original { controller, change } = original.unpack()?;
                if controller != own_controller {
                    return Err(UndoError::OtherController(controller));
                }
                history.parts.add(&change);
                history.originals.push(original);
                history.labels.push(label);
            }
            // The embedded store never makes this wait, and other users share the thread.
            tokio::task::yield_now().await;
        }
        Ok(history)
    }

    fn charge(&self, bytes: usize) -> Result<Charge, UndoError> {
        let meter = &self.client().meter;
        meter.may_claim(bytes + SPARE_BYTES).then(|| meter.charge(bytes)).ok_or(UndoError::Memory)
    }

    fn pack(&self, json: Vec<u8>) -> Result<Packed, UndoError> {
        Ok(Packed { _charge: self.charge(json.capacity())?, json })
    }

    /// Checks every object, and works out all the steps, before any is sent.
    async fn plan_undo(&self, order: UndoOrder) -> Result<Plan, UndoError> {
        let History { originals, labels, parts, without_original } = self.history(order).await?;
        let mut plan = Plan { irreversible: without_original, ..Plan::default() };
        for part in parts.split(PART_CHANGES) {
            let mut charges = Vec::new();
            let mut changes = Vec::new();
            for original in part.iter().map(|position| &originals[*position]) {
                tokio::task::consume_budget().await;
                charges.push(self.charge(tree_bytes(&original.json))?);
                changes.push(original.unpack::<Original>()?.change.into_owned());
            }
            let UndoPlan { steps, conflicts, irreversible } = self.plan_part(order, changes, &mut charges).await?;
            for step in steps {
                let json = serde_json::to_vec(&step).map_err(StoreError::from)?;
                plan.steps.push((part[step.undoes], self.pack(json)?));
            }
            plan.conflict_count += conflicts.len();
            let room = MOST_LISTED - plan.conflicts.len();
            plan.conflicts.extend(conflicts.into_iter().take(room).map(|(_, conflict)| masked(conflict)));
            let left = |(index, why): (usize, String)| Left { why, ..labels[part[index]].clone() };
            plan.irreversible.extend(irreversible.into_iter().map(left));
        }
        // Stable, so the steps that undo one change keep their order.
        plan.steps.sort_by_key(|(undoes, _)| std::cmp::Reverse(*undoes));
        Ok(plan)
    }

    /// Reads the objects that the changes touched, and works out the inverses.
    async fn plan_part(
        &self,
        order: UndoOrder,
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
        let mut undo =
            aside_by_size(size, move || Undo::new(Rules::new(catalog), changes).resumed(order.is_resumed)).await;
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
                // Planning keeps a copy of each object.
                charges.extend([self.charge(reading.bytes)?, reading.charge]);
                undo.learn(read, reading.answer);
            }
        }
    }

    /// Lists the first step that the caller may not send as a failed call.
    async fn may_send_all(&self, steps: &[(usize, Packed)]) -> Result<bool, UndoError> {
        for (_, step) in steps {
            // Other users share the thread.
            tokio::task::consume_budget().await;
            let call = step.unpack::<Step>()?.change.call;
            let permitted = match Change::from(call.clone()).into_call(Origin::Written) {
                Ok(call) => self.judge(&call).await.1,
                Err(invalid) => Err(invalid),
            };
            if let Err(refusal) = permitted {
                let target = Target { method: call.method.clone(), path: call.path.clone(), surface: call.surface };
                self.ledger.borrow_mut().begin_call();
                let _ = self.carry_out(&Err((refusal, target)), &self.client().meter.charge(0), None).await;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Stops at the first step that fails. With `goes_on`, a step that the controller refuses stops only the later
    /// ones that may depend on it.
    async fn take_steps(
        &self,
        steps: Vec<(usize, Packed)>,
        goes_on: bool,
        undone: &mut Undone,
    ) -> Result<(), UndoError> {
        let mut ids = NewIds::default();
        let mut refused = Refused::default();
        for (_, step) in steps {
            let Step { mut change, placeholder, notes, may_be_refused, .. } = step.unpack()?;
            ids.apply_to(&mut change);
            if refused.holds_back(&change.call) {
                refused.placeholders.extend(placeholder);
                continue;
            }
            let object = change.subject().map(|subject| subject.name);
            let call = ApiCall { body: None, ..change.call.clone() };
            let position = self.ledger().listed();
            let Ok(response) = self.send_inverse(change, placeholder.is_some()).await else { break };
            // Its refusal is listed as a failed call, and leaves only those fields set.
            if !(response.ok || (may_be_refused && matches!(response.status, 400 | 422))) {
                if self.ledger().outcome_of(position) != Some(Outcome::Rejected) {
                    break;
                }
                if !goes_on {
                    self.warn(self.mandate().caller.reader().choose(REFUSED_ADVICE, REFUSED_ADVICE_ON_A_PAGE).into());
                    break;
                }
                refused.add(&call, placeholder);
                continue;
            }
            undone.steps_done += 1;
            match (placeholder, &response.created_id) {
                (Some(placeholder), Some(id)) => ids.insert(placeholder, id.clone()),
                (Some(_), None) if undone.steps_done < undone.steps => {
                    let why = "The controller gave no id for an object that was made anew. Undo again to go on.";
                    self.fall_short(why.into());
                    break;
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
        Ok(())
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
