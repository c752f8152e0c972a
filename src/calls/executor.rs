//! Carries out a run's calls: prepare, classify, permit, count, record, send, mask. No check lives anywhere else.

use std::cell::{Ref, RefCell, RefMut};
use std::sync::Arc;
use std::time::Duration;

use awc::http::header::RETRY_AFTER;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::Client;
use super::failures::Failure;
use super::journal::Journal;
use super::ledger::{Entry, Ledger, Target};
use super::masker::Masker;
use super::prepare::{Call, Origin};
use super::reading::{self, Flaw};
use super::relay::Relay;
use super::run_files::RunFiles;
use super::save_as::Saving;
use super::sending::ReadBacks;
use super::tracker::Tracker;
use super::{CallResult, Calls, Change, Mandate, Notes, hints, is_planned_id};
use crate::catalog::{Class, classify, needs_catalog, trap_met};
use crate::config::reached;
use crate::controllers::Connection;
use crate::engine::frame::MALFORMED_REPLY;
use crate::files::FileInfo;
use crate::model::{Level, Outcome, Verdict};
use crate::offload::aside_if_large;
use crate::policy::permit;
use crate::reversal::ApiCall;
use crate::sandbox::{Answer, Charge, Meter, Pieces};
use crate::smartzone::{CallError, ErrorKind, Reply, Request};

const MAY_HAVE_BEEN_MADE: &str = " The change may have been made: read it back before sending it again.";

/// What `call` resolves with. The worker adds `body`.
#[derive(Default, Serialize)]
pub struct Response {
    pub ok: bool,
    pub status: u16,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    planned: bool,
    /// With `message`, for an answer that is not the API's.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ErrorKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<FileInfo>,
    #[serde(skip)]
    pub body: Bytes,
    #[serde(skip)]
    pub(super) created_id: Option<String>,
}

impl Response {
    pub(super) fn planned(body: Value, hint: Option<String>) -> Response {
        Response { ok: true, status: 200, planned: true, hint, body: body.to_string().into(), ..Response::default() }
    }
}

/// An error comes with the call's target as it was written.
pub(super) type Prepared = Result<Arc<Call>, (CallError, Target)>;

async fn parse(argument: &Bytes) -> Result<Call, (CallError, Target)> {
    aside_if_large(argument, |argument| {
        let as_written = || Target::as_written(&serde_json::from_slice(&argument).unwrap_or_default());
        Call::parse(&argument).map_err(|error| (error, as_written()))
    })
    .await
}

/// For a call that there is no room to parse. Only its target is read.
async fn too_large(argument: &Bytes) -> (CallError, Target) {
    #[derive(Deserialize, Serialize)]
    struct Written {
        method: Option<String>,
        path: Option<String>,
        surface: Option<String>,
    }
    let read = |argument: Bytes| Target::as_written(&json!(serde_json::from_slice::<Written>(&argument).ok()));
    let advice = reached!(controller_request_size);
    let message = format!("the request was not sent: checking it takes more memory than the run has left. {advice}");
    (CallError::new(ErrorKind::TooLarge, message), aside_if_large(argument, read).await)
}

pub struct Executor<'a> {
    pub(super) rooms: &'a Calls,
    mandate: &'a Mandate<'a>,
    client: Client<'a>,
    pub(super) journal: Journal<'a>,
    pub(super) tracker: Tracker<'a>,
    pub(super) read_backs: ReadBacks,
    files: RunFiles<'a>,
    pub(super) ledger: RefCell<Ledger>,
    notes: RefCell<Notes>,
    /// Held by the reply that is going to the worker in pieces.
    relaying: tokio::sync::Mutex<()>,
}

impl<'a> Executor<'a> {
    pub fn new(rooms: &'a Calls, mandate: &'a Mandate<'a>, connection: &'a Connection, meter: Arc<Meter>) -> Self {
        let limits = rooms.services.limits();
        Executor {
            rooms,
            mandate,
            client: Client::new(&rooms.controllers, connection, meter.clone()),
            journal: Journal::new(rooms, mandate, meter),
            tracker: Tracker::new(limits, mandate),
            read_backs: ReadBacks::default(),
            files: RunFiles::new(&rooms.services, mandate),
            ledger: Ledger::new(limits).into(),
            notes: Notes::new(limits.tool_reply_characters).into(),
            relaying: Default::default(),
        }
    }

    pub(crate) fn mandate(&self) -> &Mandate<'a> {
        self.mandate
    }

    pub(crate) fn client(&self) -> &Client<'a> {
        &self.client
    }

    pub(crate) fn files(&self) -> &RunFiles<'a> {
        &self.files
    }

    pub(crate) fn ledger(&self) -> Ref<'_, Ledger> {
        self.ledger.borrow()
    }

    pub(crate) fn notes(&self) -> RefMut<'_, Notes> {
        self.notes.borrow_mut()
    }

    pub(crate) fn warn(&self, warning: String) {
        self.notes().warn(warning);
    }

    /// Makes the run partial.
    pub(crate) fn add_shortfall(&self, reason: &str) {
        self.ledger.borrow_mut().add_shortfall(reason);
    }

    /// Warns, and makes the run partial.
    pub(crate) fn fall_short(&self, reason: String) {
        self.add_shortfall(&reason);
        self.warn(reason);
    }

    /// Nothing more is sent. A change on its way may still learn its outcome.
    pub(crate) fn close(&self) {
        self.client.close();
    }

    /// Writes the run's end to the audit log, and gives what its reply is made of.
    pub(crate) async fn finish(&self, verdict: Verdict, cpu: Duration) -> (Ledger, Notes) {
        let ledger = self.ledger.take();
        self.journal.record_end(&ledger, verdict, cpu).await;
        (ledger, self.notes.replace(Notes::new(0)))
    }

    /// A program's `call` or `update`. With `fits` false, there is no room to parse it.
    pub(crate) async fn call(&self, argument: &Bytes, is_update: bool, fits: bool, pieces: Pieces) -> Answer {
        self.ledger.borrow_mut().begin_call();
        let charge = self.client.meter.charge(0);
        let parsed = if fits { parse(argument).await } else { Err(too_large(argument).await) };
        let call = match parsed {
            Ok(call) if is_update => {
                let target = Target { method: "PATCH".into(), ..Target::of(&call.request) };
                call.into_update().map(Arc::new).map_err(|error| (error, target))
            }
            parsed => self.encode(parsed).await,
        };
        let answer = match self.carry_out(&call, &charge, Some(pieces)).await {
            Ok(response) => Answer::reply(&response, response.body.clone(), charge),
            Err(CallError { kind, message, .. }) => {
                Answer::value(&json!({ "ok": false, "status": 0, "error": kind, "message": message }))
            }
        };
        // Freeing a large tree takes about as long as building it.
        aside_if_large(argument, |_| drop(call)).await;
        answer
    }

    /// Sends a change that no program is asking for, past the same checks.
    pub async fn apply(&self, change: Change) -> CallResult<Response> {
        self.apply_as(change, Origin::Written).await
    }

    pub(super) async fn apply_as(&self, change: Change, origin: Origin) -> CallResult<Response> {
        self.ledger.borrow_mut().begin_call();
        let ApiCall { method, path, surface, .. } = &change.call;
        let target = Target { method: method.clone(), path: path.clone(), surface: *surface };
        let call = self.encode(change.into_call(origin).map_err(|error| (error, target))).await;
        self.carry_out(&call, &self.client.meter.charge(0), None).await
    }

    /// Lists whatever goes wrong among the run's failures.
    pub(super) async fn carry_out(
        &self,
        call: &Prepared,
        charge: &Charge,
        pieces: Option<Pieces>,
    ) -> CallResult<Response> {
        let mut change = None;
        let result = match call {
            Ok(call) => self.perform(call, charge, pieces, &mut change).await,
            Err((error, _)) => Err(error.clone()),
        };
        self.ledger.borrow_mut().end_call();
        let outcome = change.map(|entry| self.ledger.borrow().fate(entry).outcome);
        let fail = |status, error, mut message: String| {
            if outcome == Some(Outcome::Unknown) {
                message += MAY_HAVE_BEEN_MADE;
            }
            // A change that was lost or never sent is a failure, whatever the program expects.
            let is_expected = call.as_ref().is_ok_and(|call| call.expect.contains(&status));
            if !is_expected || outcome.is_some_and(|outcome| outcome != Outcome::Rejected) {
                let target = match (change, call) {
                    (Some(entry), _) => self.ledger.borrow().target(entry),
                    (None, Ok(call)) => Target::of(&call.request),
                    (None, Err((_, target))) => target.clone(),
                };
                self.ledger.borrow_mut().add_failure(Failure { target, status, error, message: message.clone() });
            }
            message
        };
        let mut response = result.map_err(|error| {
            let error = self.rooms.controllers.with_next_step(error);
            CallError { message: fail(0, Some(error.kind), error.message), ..error }
        })?;
        let Response { ok, status, error, .. } = response;
        if let Some(message) = response.message.take() {
            response.message = Some(fail(status, error, message));
        } else if !ok {
            fail(status, None, reading::reason(status, &response.body, response.hint.as_deref()));
        }
        Ok(response)
    }

    /// Writes the body as the operation takes it.
    pub(super) async fn encode(&self, parsed: Result<Call, (CallError, Target)>) -> Prepared {
        let mut call = parsed?;
        let Request { surface, method, path, .. } = &call.request;
        // The POSTs that are known without a catalog all take JSON.
        if call.has_plain_body()
            && (method != "POST" || needs_catalog(*surface, method.as_str(), path.as_str()))
            && let Ok(document) = self.client.document(*surface).await
        {
            let encoding = document.encoding(method.as_str(), path.as_str());
            call.encode(encoding).map_err(|error| (error, Target::of(&call.request)))?;
        }
        Ok(Arc::new(call))
    }

    /// The worker could not parse the successful reply to this call.
    pub(crate) async fn note_malformed_reply(&self, argument: &Bytes) {
        if let Some(call) = parse(argument).await.ok().filter(|call| !call.expect.contains(&200)) {
            let target = Target::of(&call.request);
            let error = Some(ErrorKind::NetworkError);
            self.ledger.borrow_mut().add_failure(Failure {
                target,
                status: 200,
                error,
                message: MALFORMED_REPLY.into(),
            });
        }
    }

    /// What the call may do, and whether its caller may make it.
    pub(super) async fn judge(&self, call: &Call) -> (Class, CallResult<()>) {
        let Request { surface, method, path, .. } = &call.request;
        let method = method.as_str();
        let path = path.as_str();
        let document = match needs_catalog(*surface, method, path) {
            true => Some(self.client.document(*surface).await),
            false => None,
        };
        let class = classify(*surface, method, path, document.as_ref().and_then(|found| found.as_deref().ok()));
        let permitted = permit::check(&call.sending(), class, self.mandate.caller, &self.rooms.services.public_url);
        let permitted = permitted.map_err(|mut error| {
            if let Some(Err(missing)) = &document {
                error.message += &format!(" This POST counts as a change for want of a catalog. {missing}");
            }
            error
        });
        (class, permitted)
    }

    pub(super) fn masker(&self, call: &Call, class: Class) -> Masker<'_> {
        Masker::new(call, class, self.mandate.caller, &self.rooms.services.public_url)
    }

    pub(super) fn concerns_a_plan(&self, request: &Request) -> bool {
        let values = request.query().iter().map(|(_, value)| value.as_str());
        self.mandate.dry_run && request.path.as_str().split('/').chain(values).any(is_planned_id)
    }

    /// `listed` gets the call's position in the ledger, if it is a change.
    async fn perform(
        &self,
        call: &Arc<Call>,
        charge: &Charge,
        pieces: Option<Pieces>,
        listed: &mut Option<Entry>,
    ) -> CallResult<Response> {
        let (class, permitted) = self.judge(call).await;
        let request = &call.request;
        if let Some(trap) =
            trap_met(request.surface, request.method.as_str(), request.path.as_str(), call.body.as_ref())
        {
            self.warn(trap);
        }
        if class.changes {
            // Boxed, so that a read's future stays small.
            return Box::pin(self.change(call, class, permitted, charge, listed)).await;
        }
        permitted?;
        if self.concerns_a_plan(request) {
            return Ok(Response::planned(json!({}), Some("Not sent: this exists only in the dry run's plan.".into())));
        }
        let masker = self.masker(call, class);
        let may_precede_a_change = self.mandate.caller.access.level > Level::Read && request.method == "GET";
        let pending = (may_precede_a_change && call.save_as.is_none() && !call.read_only)
            .then(|| self.client.recent.borrow_mut().begin(call.api_call()));
        let saving = Saving::begin(&self.files, call, masker).await?;
        let relay = pieces.map(|pieces| Relay::new(masker, pieces, &self.relaying));
        let download = saving.as_ref().map(Saving::download).or(relay.as_ref().map(Relay::download));
        let reply = self.client.read(&call.request, charge, download).await?;
        let is_whole = !relay.as_ref().is_some_and(Relay::has_begun);
        let flaw = if is_whole { self.flaw(call, class, &reply, saving.as_ref()).await } else { None };
        if let Some(pending) = pending.filter(|_| is_whole && flaw.is_none()) {
            self.client.recent.borrow_mut().end(pending, &reply, |bytes| self.client.meter.charge(bytes));
        }
        self.respond(call, masker, reply, flaw, saving).await
    }

    pub(super) async fn flaw(
        &self,
        call: &Call,
        class: Class,
        reply: &Reply,
        saving: Option<&Saving<'_>>,
    ) -> Option<Flaw> {
        if let Some(saving) = saving.filter(|saving| saving.has_begun()) {
            return saving.is_cut_off(reply).then_some(Flaw::Malformed);
        }
        // No worker parses what is saved, so it is checked as a change's reply is.
        let flaw = Flaw::of_whole(reply, class, class.changes || saving.is_some());
        if flaw.is_some() || class.download || class.needs_secrets || !reading::is_plain_text(reply) {
            return flaw;
        }
        let Request { surface, method, path, .. } = call.request.clone();
        let catalog = self.client.catalog(surface).await;
        let promises_json = move || catalog.promises_json(surface, method.as_str(), path.as_str());
        self.client.connection.consult(promises_json).await.ok()?.then_some(Flaw::PlainText)
    }

    pub(super) async fn respond(
        &self,
        call: &Arc<Call>,
        masker: Masker<'_>,
        mut reply: Reply,
        flaw: Option<Flaw>,
        saving: Option<Saving<'_>>,
    ) -> CallResult<Response> {
        let ok = reply.is_success() && flaw.is_none();
        let file = match saving.filter(|_| ok) {
            Some(saving) => Some(saving.finish(&mut reply).await?),
            None => None,
        };
        file.iter().for_each(|file| self.notes().add_file(file.clone()));
        let lists_failures = masker.class.changes && ok && hints::failures_in_body(call, &reply.body).is_some();
        let body = match flaw {
            Some(Flaw::NotText) => Bytes::new(),
            _ if ok && !lists_failures => masker.rest(&reply)?,
            _ => masker.error(call, &reply)?,
        };
        if lists_failures {
            let cut_short = || format!("{} {} reports failures in its body.", call.request.method, call.request.path);
            self.fall_short(hints::failures_in_body(call, &body).unwrap_or_else(cut_short));
        }
        let retry_after = reply.header(RETRY_AFTER).map(|text| text.parse::<u64>().map_or(text.into(), Value::from));
        let hint = hints::hint(&self.client, call, &reply).await;
        // A web server's own error page, as for a wrong path, is better explained by its status.
        let message = flaw.filter(|_| reply.is_success() || hint.is_none()).and_then(Flaw::message).map(String::from);
        let error = message.as_ref().map(|_| ErrorKind::NetworkError);
        Ok(Response {
            ok,
            status: reply.status,
            planned: false,
            error,
            message,
            hint,
            retry_after,
            file,
            body,
            created_id: None,
        })
    }
}
