//! The gateway's side of a running program: it answers each [`Ask`] of the table of primitives.

use std::cell::RefCell;

use serde_json::Value;

use super::activity::Activity;
use super::outputs::Outputs;
use super::reservation::WorkQueue;
use super::transcript::Transcript;
use super::{RunError, Shared};
use crate::calls::Executor;
use crate::catalog::{Catalog, CatalogError};
use crate::config::{Limits, reached};
use crate::engine::frame::ThrowKind;
use crate::model::Surface;
use crate::primitives::Ask;
use crate::sandbox::{Answer, Pieces, Question};

type Discovery = fn(&Catalog, &Value, &Limits) -> Result<Value, CatalogError>;

pub(super) struct Host<'a> {
    shared: &'a Shared,
    executor: &'a Executor<'a>,
    transcript: &'a RefCell<Transcript>,
    work_queue: WorkQueue,
    outputs: Outputs<'a>,
}

impl<'a> Host<'a> {
    pub(super) fn new(
        shared: &'a Shared,
        executor: &'a Executor<'a>,
        transcript: &'a RefCell<Transcript>,
        export_name: Option<&'a str>,
    ) -> Host<'a> {
        let work_queue = WorkQueue::new(shared.services.limits());
        Host { shared, executor, transcript, work_queue, outputs: Outputs::new(executor, export_name) }
    }

    pub(super) async fn answer(&self, mut question: Question, pieces: Pieces) -> (u32, Answer) {
        let Host { shared, executor, .. } = *self;
        let Some(ask) = Ask::named(&question.name) else {
            return (question.id, Answer::invalid("there is no such primitive"));
        };
        let reservation = self.work_queue.reserve(&executor.client().meter, ask, &mut question.argument).await;
        let argument = &question.argument;
        let user = executor.mandate().caller.user;
        let answer = match ask {
            Ask::Call | Ask::Update => executor.call(argument, ask == Ask::Update, reservation.is_some(), pieces).await,
            Ask::MalformedReply => {
                executor.note_malformed_reply(argument).await;
                Answer::value(&())
            }
            Ask::Shortfall => {
                executor.add_shortfall(&String::from_utf8_lossy(argument));
                Answer::value(&())
            }
            Ask::Activity => {
                let _permit = shared.activity_searches.acquire(user, 1).await;
                Activity { services: &shared.services, audit: &shared.calls.audit, executor }.answer(argument).await
            }
            Ask::SearchEndpoints => self.discover(Catalog::search_endpoints, argument).await,
            Ask::ListTags => self.discover(Catalog::list_tags, argument).await,
            Ask::ListEndpointsByTag => self.discover(Catalog::list_endpoints_by_tag, argument).await,
            Ask::GetEndpointDetails => self.discover(Catalog::get_endpoint_details, argument).await,
            Ask::Quota => match shared.calls.accounts.quota(user).await {
                Ok(quota) => Answer::value(&quota),
                Err(error) => RunError::internal(error).into(),
            },
            Ask::ResultRoom => {
                Answer::value(&self.transcript.borrow().room_for_result(&executor.ledger(), &executor.notes()))
            }
            Ask::File(step) => self.outputs.answer(step, argument).await,
        };
        (question.id, answer)
    }

    async fn discover(&self, primitive: Discovery, argument: &[u8]) -> Answer {
        if argument.len() > 10_000 {
            return Answer::invalid("the argument is too long: give a few words, a tag or a path");
        }
        let Ok(argument) = serde_json::from_slice::<Value>(argument) else {
            return Answer::invalid("the argument must be a plain object of text and numbers");
        };
        let client = self.executor.client();
        let (wsg, switchm) = tokio::join!(client.document(Surface::Wsg), client.document(Surface::Switchm));
        let catalog = Catalog { wsg: wsg.clone().ok(), switchm: switchm.clone().ok() };
        let services = self.shared.services.clone();
        let found = client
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
                wsg.err().into_iter().for_each(|missing| self.executor.warn(missing));
                answer
            }
            (Ok(Err(CatalogError::NoDocument(Some(Surface::Switchm)))), _, Err(why))
            | (Ok(Err(CatalogError::NoDocument(_))), Err(why), _) => Answer::throw(ThrowKind::Unavailable, why),
            (Ok(Err(error)), ..) => Answer::invalid(error),
            (Err(panic), ..) => RunError::internal(panic).into(),
        }
    }
}

impl From<RunError> for Answer {
    fn from(error: RunError) -> Answer {
        Answer::throw(ThrowKind::Internal, error.message)
    }
}
