//! The one way to read a request's body: bounded in size and in time, and counted against its sender.

use actix_web::dev::{Payload, ServiceRequest};
use actix_web::http::StatusCode;
use actix_web::http::header::CONTENT_LENGTH;
use actix_web::{HttpMessage, HttpRequest};
use bytes::{Bytes, BytesMut};
use bytesize::ByteSize;
use futures_util::StreamExt;

use super::{Shares, TooMany};
use crate::config::limits::bytes;
use crate::config::reached;
use crate::model::UserId;

/// The user whom a door has authenticated. A request without one may have only a small body.
#[derive(Clone, Copy)]
pub struct Sender(pub UserId);

impl Sender {
    pub fn mark(self, request: &HttpRequest) {
        request.extensions_mut().insert(self);
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the request is larger than {}", ByteSize(*.0 as u64))]
    TooLarge(usize),
    #[error("the request was cut off")]
    CutOff,
    #[error("the request's body did not arrive")]
    Late,
    #[error(transparent)]
    NoRoom(#[from] TooMany),
}

impl BodyError {
    pub fn status(&self) -> StatusCode {
        match self {
            BodyError::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            BodyError::CutOff => StatusCode::BAD_REQUEST,
            BodyError::Late => StatusCode::REQUEST_TIMEOUT,
            BodyError::NoRoom(_) => StatusCode::TOO_MANY_REQUESTS,
        }
    }
}

fn declared_length(request: &HttpRequest) -> Option<usize> {
    request.headers().get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

/// A body that a middleware has read ahead of the handler.
struct ReadAhead(Bytes);

/// Reads the body, and leaves it for the handler's [`read_body`].
pub async fn read_ahead(request: &mut ServiceRequest, most: usize) -> Result<Bytes, BodyError> {
    let payload = request.take_payload();
    let body = read_body(request.request(), payload, most).await?;
    request.extensions_mut().insert(ReadAhead(body.clone()));
    Ok(body)
}

/// Reads at most `most` bytes. A small body costs about as much as its connection, and never waits. A larger one is
/// read on only once there is room for all of it, and keeps that room until the request has been answered.
pub async fn read_body(request: &HttpRequest, mut payload: Payload, most: usize) -> Result<Bytes, BodyError> {
    if let Some(ReadAhead(body)) = request.extensions_mut().remove() {
        return if body.len() > most { Err(BodyError::TooLarge(most)) } else { Ok(body) };
    }
    let shares = Shares::of(request);
    let small = bytes(shares.limits.small_body_size).min(most);
    let mut body = BytesMut::new();
    if read_up_to(small, &mut payload, &mut body, shares).await? {
        return Ok(body.freeze());
    }
    let sender = request.extensions().get::<Sender>().copied();
    let Some(Sender(user)) = sender else {
        if small < most {
            reached!(small_body_size);
        }
        return Err(BodyError::TooLarge(small));
    };
    let length = declared_length(request).unwrap_or(most);
    if length.max(body.len()) > most {
        discard_up_to(most, &mut payload, shares).await;
        return Err(BodyError::TooLarge(most));
    }
    let room = shares.room_for_body(user, length).await?;
    request.extensions_mut().insert(room);
    body.reserve(length.saturating_sub(body.len()));
    match read_up_to(length, &mut payload, &mut body, shares).await? {
        true => Ok(body.freeze()),
        false => Err(BodyError::TooLarge(most)),
    }
}

/// Whether the body ended within `most` bytes.
async fn read_up_to(
    most: usize,
    payload: &mut Payload,
    body: &mut BytesMut,
    shares: &Shares,
) -> Result<bool, BodyError> {
    let read = async {
        while let Some(chunk) = payload.next().await {
            body.extend_from_slice(&chunk.map_err(|_| BodyError::CutOff)?);
            if body.len() > most {
                return Ok(false);
            }
        }
        Ok(true)
    };
    tokio::time::timeout(shares.limits.request_body_time, read).await.map_err(|_| {
        reached!(request_body_time);
        BodyError::Late
    })?
}

/// Many clients read no answer until they have sent everything. This lets one that is a little over learn why.
async fn discard_up_to(most: usize, payload: &mut Payload, shares: &Shares) {
    let discard = async {
        let mut discarded = 0;
        while discarded <= most
            && let Some(Ok(chunk)) = payload.next().await
        {
            discarded += chunk.len();
        }
    };
    let _ = tokio::time::timeout(shares.limits.request_body_time, discard).await;
}
