//! The gateway's side of a running program: it answers the worker's questions and keeps what the report needs.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::job::Job;
use super::ledger::Ledger;
use super::reservation::WorkQueue;
use super::saving::Outputs;
use super::trail::Trail;
use super::transcript::Transcript;
use super::{Report, RunError, RunRequest, Shared};
use crate::catalog::{Catalog, CatalogError, Document};
use crate::config::{ADVICE, Limits, reached};
use crate::controllers::{Connection, Missing};
use crate::engine::frame::ROOM_QUESTION;
use crate::model::{Caller, ErrorCode, RunId, Surface, WorkspaceId};
use crate::sandbox::{Answer, Meter, Pieces, Question};
use crate::services::Services;

type Discovery = fn(&Catalog, &Value, &Limits) -> Result<Value, CatalogError>;

pub(super) struct Host<'a> {
    pub(super) shared: &'a Arc<Shared>,
    pub(super) services: &'a Services,
    pub(super) connection: &'a Connection,
    pub(super) caller: &'a Caller,
    pub(super) request: &'a RunRequest,
    pub(super) job: &'a Job,
    pub(super) workspace: WorkspaceId,
    pub(super) id: RunId,
    pub(super) started: Instant,
    pub(super) deadline: Instant,
    pub(super) meter: Arc<Meter>,
    pub(super) work_queue: WorkQueue,
    pub(super) ledger: RefCell<Ledger>,
    pub(super) transcript: RefCell<Transcript>,
    pub(super) trail: Trail,
    pub(super) outputs: Outputs,
    /// Held by the reply that is going to the worker in pieces.
    pub(super) relaying: tokio::sync::Mutex<()>,
    /// The program has ended, so nothing more may be sent.
    pub(super) ended: Cell<bool>,
}

impl<'a> Host<'a> {
    pub(super) fn new(
        shared: &'a Arc<Shared>,
        connection: &'a Connection,
        caller: &'a Caller,
        (request, job): (&'a RunRequest, &'a Job),
        workspace: WorkspaceId,
        started: Instant,
        meter: Arc<Meter>,
    ) -> Host<'a> {
        let services = &*shared.services;
        let characters = services.limits().tool_reply_characters;
        let (ledger, transcript) = (Ledger::new(services.limits()).into(), Transcript::new(characters).into());
        let (trail, outputs, relaying, ended) = Default::default();
        Host {
            shared,
            services,
            connection,
            caller,
            request,
            workspace,
            job,
            id: job.id,
            started,
            deadline: started + job.wall_clock(services.limits()),
            outputs,
            meter,
            work_queue: WorkQueue::new(services.limits()),
            ledger,
            transcript,
            trail,
            relaying,
            ended,
        }
    }

    pub(super) async fn document(&self, surface: Surface) -> Result<Arc<Document>, Missing> {
        let charge = self.meter.charge(0);
        self.shared.controllers.document(self.connection, surface, move |bytes| charge.set(bytes)).await
    }

    /// With one surface's document, if there is one.
    pub(super) async fn catalog(&self, surface: Surface) -> Catalog {
        let document = self.document(surface).await.ok();
        match surface {
            Surface::Wsg => Catalog { wsg: document, switchm: None },
            Surface::Switchm => Catalog { wsg: None, switchm: document },
        }
    }

    pub(super) fn warn(&self, warning: String) {
        // The worker enforces this limit, and its counts are not the gateway's.
        if warning.ends_with(ADVICE.tool_reply_characters) {
            reached!(tool_reply_characters);
        }
        self.transcript.borrow_mut().warn(warning);
    }

    /// Warns, and makes the run partial.
    pub(super) fn fall_short(&self, reason: String) {
        self.ledger.borrow_mut().add_shortfall(&reason);
        self.warn(reason);
    }

    pub(super) async fn answer(&self, mut question: Question, pieces: Pieces) -> (u32, Answer) {
        let reservation = self.reserve(&question.name, &mut question.argument).await;
        let argument = &question.argument;
        let answer = match str::from_utf8(&question.name).unwrap_or_default() {
            "call" => self.call(argument, reservation.is_some(), pieces).await,
            "malformed_reply" => self.note_malformed_reply(argument).await,
            "shortfall" => {
                self.ledger.borrow_mut().add_shortfall(&String::from_utf8_lossy(argument));
                Answer::value(&())
            }
            "activity" => self.activity(argument).await,
            "search_endpoints" => self.discover(Catalog::search_endpoints, argument).await,
            "list_tags" => self.discover(Catalog::list_tags, argument).await,
            "list_endpoints_by_tag" => self.discover(Catalog::list_endpoints_by_tag, argument).await,
            "get_endpoint_details" => self.discover(Catalog::get_endpoint_details, argument).await,
            "quota" => match self.shared.accounts.quota(self.caller.user).await {
                Ok(quota) => Answer::value(&quota),
                Err(error) => Answer::throw(RunError::internal(error).message),
            },
            ROOM_QUESTION => Answer::value(&self.transcript.borrow().room_for_result(&self.ledger.borrow())),
            other => match other.strip_prefix("file.") {
                Some(step) => self.answer_about_file(step, argument).await,
                None => Answer::throw("there is no such primitive"),
            },
        };
        (question.id, answer)
    }

    async fn discover(&self, primitive: Discovery, argument: &[u8]) -> Answer {
        if argument.len() > 10_000 {
            return Answer::throw("the argument is too long: give a few words, a tag or a path");
        }
        let Ok(argument) = serde_json::from_slice::<Value>(argument) else {
            return Answer::throw("the argument must be a plain object of text and numbers");
        };
        let (wsg, switchm) = tokio::join!(self.document(Surface::Wsg), self.document(Surface::Switchm));
        let catalog = Catalog { wsg: wsg.clone().ok(), switchm: switchm.clone().ok() };
        let services = self.shared.services.clone();
        let found = self
            .connection
            .consult(move || primitive(&catalog, &argument, services.limits()).map(|found| Answer::value(&found)));
        let found = found.await;
        match found {
            Ok(Err(CatalogError::Explodes(_))) => _ = reached!(details_size),
            Ok(Err(CatalogError::TooDeep(_))) => _ = reached!(swagger_nesting),
            _ => {}
        }
        match (found, wsg, switchm) {
            (Ok(Ok(answer)), wsg, _) => {
                // Many controllers have no Switch Manager, but a search without the wireless API would mislead.
                wsg.err().into_iter().for_each(|missing| self.warn(missing));
                answer
            }
            (Ok(Err(CatalogError::NoDocument(Some(Surface::Switchm)))), _, Err(why))
            | (Ok(Err(CatalogError::NoDocument(_))), Err(why), _) => Answer::throw(why),
            (Ok(Err(error)), ..) => Answer::throw(error),
            (Err(panic), ..) => Answer::throw(RunError::internal(panic).message),
        }
    }

    /// Tells whoever is watching how far the run has come, unless that is still as at `told`.
    pub(super) fn publish_progress(&self, told: &mut usize) {
        let (ledger, transcript) = (self.ledger.borrow(), self.transcript.borrow());
        let version = ledger.version() + transcript.version();
        if let Some(progress) = self.job.progress.as_ref().filter(|_| std::mem::replace(told, version) != version) {
            progress.send_replace(transcript.clone().complete(Report::default(), &ledger));
        }
    }

    /// The reply's first members, which hold the verdict.
    pub(super) fn judge(&self, outcome: Result<Box<RawValue>, RunError>) -> Report {
        let shortfall = self.ledger.borrow().shortfall();
        let is_empty_export = self.job.export.is_some() && !self.transcript.borrow().has_rows();
        match shortfall {
            Some(why) if outcome.is_ok() && is_empty_export => {
                Report::refused(RunError::new(ErrorCode::ExportFailed, why))
            }
            _ => Report::new(outcome, shortfall),
        }
    }

    pub(super) async fn into_report(self, mut report: Report) -> Report {
        let ledger = self.ledger.into_inner();
        if ledger.tried_a_change() {
            report.run_id = Some(self.id);
            report.quota = self.shared.accounts.quota(self.caller.user).await.ok();
        }
        self.transcript.into_inner().complete(report, &ledger)
    }
}
