//! JSON bodies.

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use futures_util::future::LocalBoxFuture;
use serde::de::DeserializeOwned;

use super::ApiError;
use crate::config::limits::bytes;
use crate::doors::kit::{BodyError, Rooms, read_body};

impl From<BodyError> for ApiError {
    fn from(error: BodyError) -> ApiError {
        match error {
            BodyError::NoRoom(too_many) => too_many.into(),
            _ => ApiError::new(error.status(), "invalid_request", error),
        }
    }
}

/// Read whatever the `Content-Type`, since `curl -d` sends another. No body is `{}`.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned> FromRequest for Json<T> {
    type Error = ApiError;
    type Future = LocalBoxFuture<'static, Result<Self, ApiError>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let request = request.clone();
        let payload = payload.take();
        Box::pin(async move {
            let body = read_body(&request, payload, bytes(Rooms::of(&request).services.limits().form_size)).await?;
            let text = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body).trim_ascii();
            let value = serde_json::from_slice(if text.is_empty() { b"{}" } else { text });
            value
                .map(Json)
                .map_err(|error| ApiError::bad_request(format!("the body is not the JSON expected: {error}")))
        })
    }
}
