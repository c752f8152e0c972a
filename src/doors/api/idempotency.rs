//! The `Idempotency-Key` header, after the IETF draft of that name: a request that is sent again acts once.

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::{StatusCode, header};
use actix_web::middleware::Next;

use super::{ApiError, access};
use crate::accounts::{Receipt, Repeat};
use crate::config::limits::bytes;
use crate::config::reached;
use crate::doors::kit::once::{self, Step};
use crate::doors::kit::{Rooms, cookies, credentials, read_ahead};
use crate::runs::RunRequest;

pub(super) async fn act_once(
    mut request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse> {
    let step = first_step(&mut request).await;
    once::take(step, request, next).await
}

async fn first_step(request: &mut ServiceRequest) -> Result<Step, ApiError> {
    let key = request.headers().get("idempotency-key").filter(|_| !request.method().is_safe()).cloned();
    let Some(key) = key else { return Ok(Step::Pass) };
    let Some(user) = access::user(request.request()) else { return Ok(Step::Pass) };
    if key.is_empty() {
        return Err(ApiError::bad_request("Idempotency-Key is empty: give a new random value, such as a UUID"));
    }
    let rooms = Rooms::of(request.request()).clone();
    let limits = rooms.services.limits();
    let body = read_ahead(request, RunRequest::largest_body(limits).max(bytes(limits.form_size))).await?;
    let request = request.request();
    // The answer is for this credential alone: another of the user's may have fewer rights.
    let credential = credentials(request, "Bearer").map(str::to_owned);
    let credential = credential.or_else(|| cookies::read(request, cookies::SESSION)).unwrap_or_default();
    let target = format!("{} {}", request.method(), request.uri());
    let receipt =
        Receipt::new(&user.to_string(), &[credential.as_bytes(), key.as_bytes()], &[target.as_bytes(), &body]);
    match rooms.accounts.claim_receipt(&receipt).await? {
        None => Ok(Step::Act(receipt, |_| true)),
        Some(Repeat::Answered(answer)) => Ok(Step::Answer(once::replay(answer))),
        Some(Repeat::Unanswered) => {
            let message = format!("the first request with this key has had no answer yet. {}", reached!(repeat_wait));
            Err(ApiError::new(StatusCode::CONFLICT, "in_progress", message).with_header(header::RETRY_AFTER, 5))
        }
        Some(Repeat::Differs) => {
            let message = "this Idempotency-Key was sent with another request: give each request a key of its own";
            Err(ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "key_reused", message))
        }
    }
}
