//! Acting once on a request that may be sent again: a form, or a call to the API with an `Idempotency-Key`.
//!
//! The first request claims a receipt in the store, which every replica sees, and its answer is kept there. An error
//! is not kept, so that a request which was refused can be tried again.

use actix_web::body::{self, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::StatusCode;
use actix_web::middleware::Next;
use actix_web::{HttpResponse, ResponseError, error};
use tracing::Instrument;

use super::Rooms;
use crate::accounts::{Answer, Receipt};

/// What a door has decided to do with a request.
pub enum Step {
    /// Hands it to its handler, with no receipt.
    Pass,
    /// It has claimed this receipt, and says which answers to keep there.
    Act(Receipt, fn(&Answer) -> bool),
    Answer(HttpResponse),
}

pub async fn take(
    step: Result<Step, impl ResponseError + 'static>,
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse> {
    match step {
        Ok(Step::Pass) => Ok(next.call(request).await?.map_into_boxed_body()),
        // A task of its own, since a browser hangs up on the first request as it sends the second.
        Ok(Step::Act(receipt, keeps)) => {
            let task = actix::spawn(act(receipt, keeps, request, next).in_current_span());
            task.await.map_err(error::ErrorInternalServerError)?
        }
        Ok(Step::Answer(response)) => Ok(request.into_response(response)),
        Err(error) => Ok(request.error_response(error)),
    }
}

async fn act(
    receipt: Receipt,
    keeps: fn(&Answer) -> bool,
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse> {
    let accounts = Rooms::of(request.request()).accounts.clone();
    let (request, response) = match next.call(request).await {
        Ok(response) if response.status() < StatusCode::BAD_REQUEST => response.into_parts(),
        refusal => {
            accounts.settle_receipt(&receipt, None).await;
            return Ok(refusal?.map_into_boxed_body());
        }
    };
    let (head, body) = response.into_parts();
    let body = body::to_bytes(body).await.map_err(|error| error::ErrorInternalServerError(error.into()))?;
    let headers =
        head.headers().iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
    let answer = Answer {
        status: head.status().as_u16(),
        headers: headers.collect(),
        body: String::from_utf8_lossy(&body).into_owned(),
    };
    accounts.settle_receipt(&receipt, keeps(&answer).then_some(&answer)).await;
    Ok(ServiceResponse::new(request, head.set_body(body).map_into_boxed_body()))
}

pub fn replay(answer: Answer) -> HttpResponse {
    let mut response = HttpResponse::build(StatusCode::from_u16(answer.status).expect("it was a response's"));
    for header in answer.headers {
        response.append_header(header);
    }
    response.insert_header(("idempotent-replayed", "true")).body(answer.body)
}
