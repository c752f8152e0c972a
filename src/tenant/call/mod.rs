//! `call`, the one way from a program to the controller:
//! normalise, classify, permit, charge, record, send, mask. No check lives in JavaScript.

mod arguments;
mod hints;
mod masker;
mod permit;
mod port_guard;
mod relay;
mod save_as;

use awc::http::header::RETRY_AFTER;
use bytes::Bytes;
use serde::Serialize;
use serde_json::{Value, json};

use self::arguments::Call;
use self::masker::Masker;
use self::relay::Relay;
use self::save_as::Saving;
use super::FileInfo;
use super::host::Host;
use super::ledger::{Entry, Target};
use crate::catalog::{classify, needs_catalog};
use crate::config::reached;
use crate::controller::{CallError, Download, ErrorKind, Progress, Reply, Request};
use crate::sandbox::{Answer, Charge, Pieces};

/// How the ids that a dry run makes up begin.
const PLANNED_ID: &str = "planned-";

type CallResult<T> = Result<T, CallError>;

/// What `call` resolves with. The worker adds `body`.
#[derive(Default, Serialize)]
struct Response {
    ok: bool,
    status: u16,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    planned: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<FileInfo>,
    #[serde(skip)]
    body: Bytes,
}

impl Response {
    fn planned(body: Value, hint: Option<String>) -> Response {
        Response { ok: true, status: 200, planned: true, hint, body: body.to_string().into(), ..Response::default() }
    }
}

impl Host<'_> {
    pub(super) async fn call(&self, argument: &[u8], pieces: Pieces) -> Answer {
        self.ledger.borrow_mut().begin_call();
        let charge = self.meter.charge(0);
        let (result, target) = match Call::parse(argument) {
            Ok(call) => (self.perform(&call, &charge, pieces).await, Target::of(&call.request)),
            Err(error) => (Err(error), Target::as_written(&serde_json::from_slice(argument).unwrap_or_default())),
        };
        match result {
            Ok(response) => {
                self.ledger.borrow_mut().end_call((!response.ok).then_some((target, response.status, None)));
                Answer::reply(&response, response.body.clone(), charge)
            }
            Err(error) => {
                self.ledger.borrow_mut().end_call(Some((target, 0, Some(error.kind))));
                let CallError { kind, message, .. } = self.shared.with_next_step(error);
                Answer::value(&json!({ "ok": false, "status": 0, "error": kind, "message": message }))
            }
        }
    }

    async fn perform(&self, call: &Call, charge: &Charge, pieces: Pieces) -> Result<Response, CallError> {
        let Request { surface, method, path, .. } = &call.request;
        let (method, path) = (method.as_str(), path.as_str());
        let document = match needs_catalog(*surface, method, path) {
            true => Some(self.document(*surface).await),
            false => None,
        };
        let class = classify(*surface, method, path, document.as_ref().and_then(|found| found.as_deref().ok()));
        let permitted =
            permit::check(call, class, self.caller.access, &self.services.public_url).map_err(|mut error| {
                if let Some(Err(missing)) = &document {
                    error.message += &format!(" This POST counts as a change for want of a catalog. {missing}");
                }
                error
            });
        let masker = Masker::new(self, call, class);
        if class.changes {
            let entry = self.admit(call, permitted).await.inspect_err(|error| self.refuse(call, error))?;
            self.note_change(entry, &call.request, call.body.as_ref());
            if self.request.dry_run {
                return Ok(self.plan(call, entry).await);
            }
            let sent = async {
                let saving = Saving::begin(self, call, masker).await?;
                CallResult::Ok((self.send_change(call, entry, charge, saving.as_ref()).await?, saving))
            };
            let sent = sent.await;
            let sent = sent.inspect_err(|error| self.ledger.borrow_mut().fail(entry, error.kind));
            self.record_outcome(entry).await;
            let (reply, saving) = sent?;
            return self.respond(call, masker, reply, saving).await;
        }
        permitted?;
        if self.concerns_a_plan(&call.request) {
            return Ok(Response::planned(json!({}), Some("Not sent: this exists only in the dry run's plan.".into())));
        }
        let saving = Saving::begin(self, call, masker).await?;
        let relay = Relay::new(masker, pieces, &self.relaying);
        let download = saving.as_ref().map_or(relay.download(), Saving::download);
        let reply = self.send_read(&call.request, charge, Some(download)).await?;
        self.respond(call, masker, reply, saving).await
    }

    async fn admit(&self, call: &Call, permitted: Result<(), CallError>) -> Result<Entry, CallError> {
        permitted?;
        self.guard_port_settings(call).await?;
        let most = self.request.max_changes;
        self.ledger.borrow_mut().admit_change(&call.request, most).ok_or_else(|| {
            CallError::not_permitted(format!(
                "this run has reached max_changes ({most}). {}",
                reached!(changes_per_run)
            ))
        })
    }

    fn refuse(&self, call: &Call, error: &CallError) {
        let Some(entry) = self.ledger.borrow_mut().refuse_change(&call.request) else { return };
        self.ledger.borrow_mut().fail(entry, error.kind);
        self.note_change(entry, &call.request, call.body.as_ref());
    }

    async fn plan(&self, call: &Call, entry: Entry) -> Response {
        let number = self.ledger.borrow_mut().plan(entry, &call.request, call.body.as_ref());
        let hint = self.disagreement(call).await;
        if let Some(hint) = &hint {
            self.warn(format!("{} {} would probably fail. {hint}", call.request.method, call.request.path));
        }
        Response::planned(json!({ "id": format!("{PLANNED_ID}{number}") }), hint)
    }

    fn concerns_a_plan(&self, request: &Request) -> bool {
        let is_planned = |text: &str| text.strip_prefix(PLANNED_ID).is_some_and(|number| number.parse::<u32>().is_ok());
        let values = request.query().iter().map(|(_, value)| value.as_str());
        self.request.dry_run && request.path.as_str().split('/').chain(values).any(is_planned)
    }

    async fn send_read(&self, request: &Request, charge: &Charge, download: Option<Download<'_>>) -> CallResult<Reply> {
        let mut slot = self.connection.session.slot().await?;
        slot.download = download;
        self.check_still_running()?;
        let reply = slot.send(request, &|bytes| charge.set(bytes)).await?;
        match slot.follow_upgrade(&reply).await {
            true => slot.send(request, &|bytes| charge.set(bytes)).await,
            false => Ok(reply),
        }
    }

    async fn send_change(
        &self,
        call: &Call,
        entry: Entry,
        charge: &Charge,
        saving: Option<&Saving<'_>>,
    ) -> CallResult<Reply> {
        // The turn and the ticket come first, so that a change which cannot be sent costs nothing.
        let mut slot = self.connection.session.slot().await?;
        slot.download = saving.map(Saving::download);
        if !self.shared.is_still_valid(self.caller).await? {
            return Err(CallError::not_permitted("this run's token or account is no longer valid"));
        }
        self.check_still_running()?;
        self.record_change(entry).await?;
        self.check_still_running()?;
        self.ledger.borrow_mut().sending(entry);
        let sent = slot.send(&call.request, &|bytes| charge.set(bytes)).await;
        let progress = sent.as_ref().map_or_else(|error| error.progress, |reply| Progress::Answered(reply.status));
        self.ledger.borrow_mut().settle(entry, progress);
        let reply = sent.map_err(hints::with_outcome)?;
        if slot.follow_upgrade(&reply).await {
            self.warn(
                "The controller was upgraded, and refused a change in its old API version. Send it again.".into(),
            );
        }
        Ok(reply)
    }

    fn check_still_running(&self) -> Result<(), CallError> {
        if self.ended.get() { Err(CallError::new(ErrorKind::NotPermitted, "the run has ended")) } else { Ok(()) }
    }

    async fn respond(
        &self,
        call: &Call,
        masker: Masker<'_>,
        mut reply: Reply,
        saving: Option<Saving<'_>>,
    ) -> CallResult<Response> {
        let file = match saving.filter(|_| reply.is_success()) {
            Some(saving) => Some(saving.finish(&mut reply).await?),
            None => None,
        };
        let body = masker.rest(&reply)?;
        if masker.class.changes
            && reply.is_success()
            && let Some(warning) = hints::failures_in_body(call, &body)
        {
            self.warn(warning);
        }
        let retry_after = reply.header(RETRY_AFTER).map(|text| text.parse::<u64>().map_or(text.into(), Value::from));
        let hint = self.hint(call, &reply).await;
        Ok(Response { ok: reply.is_success(), status: reply.status, planned: false, hint, retry_after, file, body })
    }
}
