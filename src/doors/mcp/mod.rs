//! `/mcp`: Streamable HTTP without sessions, for the 2026-07-28 protocol and the four revisions before it.
//!
//! This file makes the HTTP checks. `message` reads JSON-RPC, `revision` tells the eras apart, `methods` answers.

mod message;
mod methods;
mod progress;
mod revision;
mod tool;

use std::sync::Arc;

use actix_web::http::{Method, StatusCode, header};
use actix_web::{HttpRequest, HttpResponse, web};
use futures_util::future::join_all;
use serde_json::value::RawValue;
use tokio::sync::watch;

use self::message::{Fault, INTERNAL_ERROR, INVALID_REQUEST, Message, PARSE_ERROR};
use self::revision::Revision;
use super::kit::{BodyError, Sender, cors, credentials, read_body};
use crate::accounts::Accounts;
use crate::config::{Limits, reached};
use crate::model::{Caller, CallerKind};
use crate::runs::{Report, RunRequest, Runs};
use crate::services::Services;
use crate::store::StoreError;

const MAX_BATCH: usize = 20;

pub struct Mcp {
    pub services: Arc<Services>,
    pub accounts: Accounts,
    pub runs: Runs,
}

pub fn routes(config: &mut web::ServiceConfig, mcp: web::Data<Mcp>) {
    for path in ["/mcp", "/mcp/"] {
        config.service(web::resource(path).app_data(mcp.clone()).to(endpoint));
    }
}

async fn endpoint(mcp: web::Data<Mcp>, request: HttpRequest, payload: web::Payload) -> HttpResponse {
    if cors::is_foreign(&request, &mcp.services) {
        return Fault::new(StatusCode::FORBIDDEN, INVALID_REQUEST, cors::FOREIGN_ORIGIN).into_response(None);
    }
    let serve = async || mcp.clone().into_inner().serve(&request, payload).await.unwrap_or_else(|refusal| refusal);
    cors::share(&request, Method::POST, serve).await
}

impl Mcp {
    async fn serve(
        self: Arc<Self>,
        request: &HttpRequest,
        payload: web::Payload,
    ) -> Result<HttpResponse, HttpResponse> {
        let caller = self.authenticate(request).await?;
        if request.method() != Method::POST {
            return Err(HttpResponse::MethodNotAllowed().insert_header((header::ALLOW, "POST")).finish());
        }
        Sender(caller.user).mark(request);
        let body = self.read_body(request, payload).await.map_err(|fault| fault.into_response(None))?;
        let not_json = |why: &dyn std::fmt::Display| {
            Fault::bad_request(PARSE_ERROR, format!("the body is not JSON: {why}")).into_response(None)
        };
        let text = str::from_utf8(&body).map_err(|error| not_json(&error))?.trim_start_matches('\u{feff}');
        if text.trim_start().starts_with('[') {
            let batch = serde_json::from_str(text).map_err(|error| not_json(&error))?;
            return self.serve_batch(request, &caller, batch).await.map_err(|fault| fault.into_response(None));
        }
        let Some(token) = progress::token(request, text) else {
            return Ok(respond(self.serve_message(request, &caller, text, None).await));
        };
        let request = request.clone();
        let text = text.to_owned();
        let (progress, seen) = watch::channel(Report::default());
        let reply = async move { self.serve_message(&request, &caller, &text, Some(progress)).await };
        Ok(progress::respond(token, seen, Box::pin(reply)).await)
    }

    async fn authenticate(&self, request: &HttpRequest) -> Result<Caller, HttpResponse> {
        let token = credentials(request, "Bearer");
        if let Some(token) = token {
            match self.accounts.authenticate(token).await {
                Ok(Some(caller)) if caller.kind == CallerKind::Backup => {
                    let fault = Fault::new(StatusCode::FORBIDDEN, INVALID_REQUEST, Caller::BACKUPS_ONLY);
                    return Err(fault.into_response(None));
                }
                Ok(Some(caller)) => return Ok(caller),
                Ok(None) => {}
                // A 401 would make the client throw its token away.
                Err(error) => {
                    tracing::error!(%error, "cannot check a token");
                    let fault = Fault::new(StatusCode::SERVICE_UNAVAILABLE, INTERNAL_ERROR, StoreError::ADVICE);
                    let mut refusal = fault.into_response(None);
                    refusal.headers_mut().insert(header::RETRY_AFTER, 5.into());
                    return Err(refusal);
                }
            }
        }
        let gateway = &self.services.public_url;
        let error = if token.is_some() { r#"error="invalid_token", "# } else { "" };
        let challenge = format!(
            r#"Bearer {error}resource_metadata="{gateway}/.well-known/oauth-protected-resource/mcp", scope="sz:call""#
        );
        let description = match token {
            Some(_) => "the token is unknown, expired or revoked: connect again, or make a new one",
            None => "send a token as `Authorization: Bearer szmk_...`",
        };
        Err(HttpResponse::Unauthorized()
            .insert_header((header::WWW_AUTHENTICATE, challenge))
            .json(serde_json::json!({ "error": "invalid_token", "error_description": description })))
    }

    async fn read_body(&self, request: &HttpRequest, payload: web::Payload) -> Result<web::Bytes, Fault> {
        let limits = self.services.limits();
        let body = read_body(request, payload.into_inner(), RunRequest::largest_body(limits)).await;
        body.map_err(|error| match error {
            BodyError::TooLarge(_) => {
                reached!(input_size);
                let Limits { input_size, code_characters, .. } = limits;
                let message = format!(
                    "the request is too large: input may be {input_size}, and code {code_characters} characters"
                );
                Fault::new(error.status(), INVALID_REQUEST, message)
            }
            BodyError::NoRoom(_) => Fault::new(error.status(), INVALID_REQUEST, error.to_string()),
            BodyError::CutOff | BodyError::Late => Fault::new(error.status(), PARSE_ERROR, error.to_string()),
        })
    }

    async fn serve_batch(
        &self,
        request: &HttpRequest,
        caller: &Caller,
        batch: Vec<&RawValue>,
    ) -> Result<HttpResponse, Fault> {
        if !Revision::allows_batches(request.headers()) {
            return Err(Fault::bad_request(INVALID_REQUEST, "only 2025-03-26 has batches: send one message a request"));
        }
        if !(1..=MAX_BATCH).contains(&batch.len()) {
            return Err(Fault::bad_request(INVALID_REQUEST, format!("a batch holds 1 to {MAX_BATCH} messages")));
        }
        let replies =
            join_all(batch.iter().map(|message| self.serve_message(request, caller, message.get(), None))).await;
        let replies: Vec<_> = replies.into_iter().flatten().map(|(_, reply)| reply).collect();
        Ok(match replies.is_empty() {
            true => HttpResponse::Accepted().finish(),
            false => json(StatusCode::OK, format!("[{}]", replies.join(","))),
        })
    }

    /// `None` for a message that takes no reply.
    async fn serve_message(
        &self,
        request: &HttpRequest,
        caller: &Caller,
        text: &str,
        progress: Option<watch::Sender<Report>>,
    ) -> Option<(StatusCode, String)> {
        let message = match Message::parse(text) {
            Ok(message) => message?,
            Err((id, fault)) => return Some(fault.render(id)),
        };
        let result = match Revision::of(&message, request.headers()) {
            Ok(revision) => self.answer(&message, revision, caller, progress).await,
            Err(fault) => Err(fault),
        };
        Some(
            result
                .map_or_else(|fault| fault.render(Some(message.id)), |result| (StatusCode::OK, message.reply(&result))),
        )
    }
}

fn respond(reply: Option<(StatusCode, String)>) -> HttpResponse {
    reply.map_or_else(|| HttpResponse::Accepted().finish(), |(status, reply)| json(status, reply))
}

fn json(status: StatusCode, body: String) -> HttpResponse {
    HttpResponse::build(status).content_type(header::ContentType::json()).body(body)
}
