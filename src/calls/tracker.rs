//! Follows each change of a run: reads its objects before it is sent, says what it changes, and reads it back.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::client::Client;
use super::objects::{ObjectLock, ObjectLocks, Objects};
use super::prepare::{Call, Origin};
use super::reading::opening;
use super::{CallResult, Mandate, is_planned_id};
use crate::audit::ChangeDetails;
use crate::audit::details::masked_diff;
use crate::catalog::secrets::contextual_secret_names;
use crate::catalog::{classify, needs_catalog};
use crate::config::limits::bytes;
use crate::config::{Limits, reached};
use crate::json_weight::tree_bytes;
use crate::offload::{aside_by_size, aside_if_large};
use crate::reversal::{self, Answer, ApiCall, Effect, Known, Rules};
use crate::sandbox::Charge;
use crate::smartzone::{CallError, ErrorKind};

/// A controller can take a moment to show a change, so one that seems not to hold is read again after each of these.
const SETTLING: [Duration; 3] = [Duration::from_millis(200), Duration::from_millis(600), Duration::from_millis(1200)];

/// How many times the limit on its text a change may take in memory. Only text made to be dense comes near this.
const TREE_FACTOR: usize = 8;

/// The rules keep a body as it was sent, and as what it writes.
const BODY_COPIES: usize = 3;

/// A dry run forgets what its earlier steps would have made of their objects once that takes this much memory.
const PLANNED_BYTES: usize = 32 << 20;

type Once<T> = RefCell<HashMap<ApiCall, Rc<OnceCell<Option<T>>>>>;

pub(super) struct Tracker<'a> {
    limits: &'a Limits,
    mandate: &'a Mandate<'a>,
    locks: Rc<ObjectLocks>,
    /// What each collection held before the run's first creation in it.
    censuses: Once<Rc<Reading>>,
    owner_names: Once<String>,
    planned: RefCell<Rc<Knowledge>>,
}

/// What the gateway's own read gave, and the memory that it takes.
pub(super) struct Reading {
    pub answer: Answer,
    pub bytes: usize,
    pub charge: Charge,
}

/// What reads have given.
#[derive(Default)]
pub(super) struct Knowledge {
    known: RefCell<Known>,
    bytes: Cell<usize>,
    charges: RefCell<Vec<Charge>>,
}

impl Knowledge {
    fn count(&self, bytes: usize, charge: Charge) {
        self.bytes.update(|held| held + bytes);
        self.charges.borrow_mut().push(charge);
    }
}

/// A change that has its place in the order of those to the same objects.
pub(super) struct Claim {
    rules: Rules,
    lock: ObjectLock,
    /// `None` for a change that is too large to follow.
    reads: Option<Vec<ApiCall>>,
    body_bytes: usize,
}

/// A change with the state before it. It holds secrets.
pub(super) struct Tracked {
    pub change: Option<reversal::Change>,
    /// The fields that the caller gave, where the request carries others too.
    written: Option<Value>,
    may_show_values: bool,
    pub lock: ObjectLock,
    knowledge: Rc<Knowledge>,
}

impl<'a> Tracker<'a> {
    pub(super) fn new(limits: &'a Limits, mandate: &'a Mandate<'a>) -> Tracker<'a> {
        Tracker {
            limits,
            mandate,
            locks: Rc::default(),
            censuses: Once::default(),
            owner_names: Once::default(),
            planned: RefCell::default(),
        }
    }

    fn most_bytes(&self) -> usize {
        TREE_FACTOR * bytes(self.limits.undo_change_size)
    }

    /// The memory that `text` takes once it is parsed, or `None` if that is too much to follow.
    async fn weigh(&self, text: &Bytes) -> Option<usize> {
        if text.len() > bytes(self.limits.undo_change_size) {
            return None;
        }
        let weight = text.len() + aside_if_large(text, |text| tree_bytes(&text)).await;
        (weight <= self.most_bytes()).then_some(weight)
    }

    /// What following the change would take for its body, or `None` if that is too much.
    pub(super) async fn weigh_body(&self, call: &Call) -> Option<usize> {
        let Some(body) = call.request.body.as_ref().filter(|_| !call.has_files) else { return Some(0) };
        self.weigh(&body.bytes).await.map(|weight| BODY_COPIES * weight).filter(|weight| *weight <= self.most_bytes())
    }

    pub(super) fn claim(&self, rules: Rules, call: &Call, body_bytes: Option<usize>) -> Claim {
        let request = &call.request;
        let reads = body_bytes.map(|_| match call.origin {
            Origin::Update => rules.reads_for_update(request.surface, request.path.as_str(), &Known::default()),
            _ => rules.reads_before(&call.api_call(), &Known::default()),
        });
        let reads = reads.filter(|reads| reads.len() <= self.limits.undo_change_objects);
        // A deletion takes what lies below its path too, whether or not that can be read.
        let deleted = (request.method == "DELETE" && request.body.is_none()).then(|| ApiCall::of(request, None));
        let lock = self.locks.claim(Objects::of(reads.iter().flatten().chain(&deleted)));
        Claim { lock, rules, reads, body_bytes: body_bytes.unwrap_or(0) }
    }

    /// Reads the objects that `call` will change. For an `update`, it also gives the request that makes it.
    pub(super) async fn before(
        &self,
        client: &Client<'_>,
        Claim { rules, lock, reads, body_bytes }: Claim,
        call: &Call,
    ) -> CallResult<(Before, Option<ApiCall>)> {
        lock.acquired().await;
        let knowledge = self.knowledge();
        let request = &call.request;
        let surface = request.surface;
        let path = request.path.as_str();
        let unread = match (&reads, &call.origin) {
            (None, _) => Vec::new(),
            (_, Origin::Update) => rules.reads_for_update(surface, path, &knowledge.known.borrow()),
            _ => rules.reads_before(&call.api_call(), &knowledge.known.borrow()),
        };
        knowledge.count(body_bytes, client.meter.charge(body_bytes));
        // An undo has read its objects to plan its steps, and must see whether they are still so.
        let afresh = matches!(call.origin, Origin::Inverse(_));
        let is_whole = self.learn(client, &knowledge, &unread, afresh).await.map_err(|error| {
            let is_about_the_object = matches!(error.kind, ErrorKind::NetworkError | ErrorKind::TooLarge);
            let lead = if is_about_the_object {
                "the change was not sent, since its object could not be read first: "
            } else {
                ""
            };
            CallError::new(error.kind, format!("{lead}{error}"))
        })?;
        let is_followed = is_whole && reads.is_some();
        let update = match call.origin {
            Origin::Update if !is_followed => {
                let advice = reached!(undo_change_size);
                return Err(CallError::new(ErrorKind::TooLarge, format!("this is too large for update. {advice}")));
            }
            Origin::Update => {
                let patch = call.body.as_ref().unwrap_or(&Value::Null);
                let update = rules.update(surface, path, patch, &knowledge.known.borrow());
                Some(update.map_err(|error| CallError::invalid(format!("{error} Nothing was sent.")))?)
            }
            _ => None,
        };
        let written = call.body.clone().filter(|_| update.is_some());
        Ok((Before { rules, lock, knowledge, is_followed, written }, update))
    }

    /// `call` is the request as it will be sent.
    pub(super) async fn track(
        &self,
        client: &Client<'_>,
        before: Before,
        call: &Call,
        may_show_values: bool,
    ) -> Tracked {
        let Before { rules, lock, knowledge, is_followed, written } = before;
        let mut change = None;
        if is_followed {
            let call = call.api_call();
            let census = match rules.census(&call).filter(|_| !self.mandate.dry_run) {
                Some(list) => once(&self.censuses, &list, async || self.take_census(client, &list).await).await,
                None => None,
            };
            let change = change.insert(rules.change(call, &knowledge.known.borrow()));
            census.inspect(|census| change.note_census(&census.answer));
        } else {
            reached!(undo_change_size);
        }
        Tracked { change, written, may_show_values, lock, knowledge }
    }

    /// Without one, a creation whose answer is lost cannot be told from a namesake.
    async fn take_census(&self, client: &Client<'_>, list: &ApiCall) -> Option<Rc<Reading>> {
        self.read(client, list, false).await.ok().map(Rc::new)
    }

    fn knowledge(&self) -> Rc<Knowledge> {
        if !self.mandate.dry_run {
            return Rc::default();
        }
        if self.planned.borrow().bytes.get() > PLANNED_BYTES {
            self.planned.take();
        }
        self.planned.borrow().clone()
    }

    /// False if the answers take too much memory.
    async fn learn(
        &self,
        client: &Client<'_>,
        knowledge: &Knowledge,
        reads: &[ApiCall],
        afresh: bool,
    ) -> CallResult<bool> {
        let readings = stream::iter(reads).map(async |read| self.read(client, read, afresh).await.map(|it| (read, it)));
        let mut readings = readings.buffer_unordered(self.limits.requests_per_user);
        let mut total = 0;
        while let Some((read, Reading { answer, bytes, charge })) = readings.try_next().await? {
            knowledge.known.borrow_mut().learn(read, answer);
            knowledge.count(bytes, charge);
            total += bytes;
            if total > self.most_bytes() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A reply that is too large counts as refused. A read that would act, or whose secrets cannot be masked, is never sent.
    pub(super) async fn read(&self, client: &Client<'_>, read: &ApiCall, afresh: bool) -> CallResult<Reading> {
        let refused = || Reading { answer: Answer::Refused, bytes: 0, charge: client.meter.charge(0) };
        let ApiCall { surface, method, path, .. } = read;
        let document = match needs_catalog(*surface, method, path) {
            true => client.document(*surface).await.ok(),
            false => None,
        };
        let class = classify(*surface, method, path, document.as_deref());
        let is_planned = self.mandate.dry_run && path.split('/').any(is_planned_id);
        if class.changes || class.download || class.needs_secrets || is_planned || read.request().is_err() {
            return Ok(refused());
        }
        let reply = if afresh { client.look_afresh(read).await? } else { client.look_up(read).await? };
        let Some(bytes) = self.weigh(&reply.body).await else { return Ok(refused()) };
        let charge = client.meter.claim(bytes).await;
        let answer = aside_by_size(reply.body.len(), move || Answer::of(reply.status, opening(&reply.body))).await;
        Ok(Reading { answer, bytes, charge })
    }

    /// Gives up at the first read that gets no answer.
    pub(super) async fn read_back(&self, client: &Client<'_>, change: &mut reversal::Change) -> Effect {
        let reads = change.reads_after();
        let mut pauses = SETTLING.iter();
        loop {
            let knowledge = Knowledge::default();
            if !self.learn(client, &knowledge, &reads, true).await.unwrap_or(false) {
                return Effect::Unverified;
            }
            let effect = change.verify(&knowledge.known.borrow());
            match pauses.next() {
                Some(pause) if effect == Effect::Differs => tokio::time::sleep(*pause).await,
                _ => return effect,
            }
        }
    }

    /// The name of the zone, AP or switch that the change's object belongs to.
    pub(super) async fn owner_name(&self, client: &Client<'_>, owner: Option<ApiCall>) -> Option<String> {
        let owner = owner?;
        let name = |answer| match answer {
            Answer::Found(object) => reversal::name_of(&object),
            _ => None,
        };
        if let Some(planned) = self.planned.borrow().known.borrow().predicted(&owner) {
            return name(planned);
        }
        once(&self.owner_names, &owner, async || name(self.read(client, &owner, true).await.ok()?.answer)).await
    }

    /// Whoever asks for the name of one of these next gets it afresh.
    pub(super) fn forget_names(&self, changed: &[ApiCall]) {
        let mut names = self.owner_names.borrow_mut();
        changed.iter().for_each(|read| _ = names.remove(read));
    }
}

async fn once<T: Clone>(cells: &Once<T>, read: &ApiCall, fill: impl AsyncFnOnce() -> Option<T>) -> Option<T> {
    let cell = cells.borrow_mut().entry(read.clone()).or_default().clone();
    cell.get_or_init(|| fill()).await.clone()
}

/// What was read for a change whose request is not final yet.
pub(super) struct Before {
    rules: Rules,
    lock: ObjectLock,
    knowledge: Rc<Knowledge>,
    is_followed: bool,
    written: Option<Value>,
}

impl Before {
    pub(super) fn conflicts_with(&self, expected: &reversal::Change) -> Vec<reversal::Conflict> {
        expected.conflicts(&self.knowledge.known.borrow())
    }
}

impl Tracked {
    pub(super) fn owner(&self) -> Option<ApiCall> {
        self.change.as_ref()?.subject()?.owner
    }

    /// For a dry run, whose later steps build on this one.
    pub(super) fn assume(&mut self, reply: &Value) {
        if let Some(change) = &mut self.change {
            change.accept(Some(reply));
            self.knowledge.known.borrow_mut().assume(change);
        }
    }

    pub(super) fn details(&self, owner: Option<&str>, sees_secrets: bool) -> ChangeDetails {
        let Some(change) = &self.change else {
            let irreversible = "it is too large for the state before it to be kept";
            return ChangeDetails { irreversible: Some(irreversible.into()), ..ChangeDetails::default() };
        };
        let ApiCall { surface, path, .. } = &change.call;
        let own_name = change.subject().map(|subject| subject.name);
        let names: Vec<_> = owner.into_iter().chain(own_name.as_deref()).filter(|name| !name.is_empty()).collect();
        let object = (!names.is_empty()).then(|| names.join(" / "));
        let was_written = |field: &str| {
            let is_in = |patch: &Value| field.split('.').try_fold(patch, |parent, name| parent.get(name)).is_some();
            self.written.as_ref().is_none_or(is_in)
        };
        let also = contextual_secret_names(*surface, path);
        let is_action = change.is_action() || !self.may_show_values;
        let fields = if is_action { Vec::new() } else { change.diff() };
        let diff = masked_diff(&fields, also, |field| !sees_secrets && was_written(field));
        let verb = path.rsplit('/').next().filter(|last| last.bytes().all(|byte| byte.is_ascii_alphabetic()));
        let action = match change.call.method.as_str() {
            _ if !is_action => None,
            "DELETE" if verb.is_none() => Some("deleted"),
            _ => verb.or(Some("changed")),
        };
        ChangeDetails {
            irreversible: change.irreversible().map(String::from),
            ..ChangeDetails::new(object, diff, action)
        }
    }
}
