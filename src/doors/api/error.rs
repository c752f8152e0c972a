//! The one shape of every error: `{"error": {"code", "message"}}`, with `field` when one is to blame.

use std::fmt::Display;

use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderName};
use actix_web::{HttpResponse, ResponseError};
use serde::Serialize;

use crate::accounts::AccountError;
use crate::doors::kit::{Refusal, TooMany};
use crate::store::StoreError;

pub type ApiResult = Result<HttpResponse, ApiError>;

#[derive(Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    code: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<&'static str>,
    #[serde(skip)]
    headers: Vec<(HeaderName, String)>,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &'static str, message: impl ToString) -> ApiError {
        ApiError { status, code, message: message.to_string(), field: None, headers: Vec::new() }
    }

    pub fn bad_request(message: impl ToString) -> ApiError {
        ApiError::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub fn invalid(field: &'static str, message: impl ToString) -> ApiError {
        ApiError { field: Some(field), ..ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_field", message) }
    }

    pub fn unauthorized(message: impl ToString) -> ApiError {
        ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", message).with_header(header::WWW_AUTHENTICATE, "Bearer")
    }

    pub fn forbidden(message: impl ToString) -> ApiError {
        ApiError::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    /// Also for what belongs to someone else.
    pub fn not_found(message: impl ToString) -> ApiError {
        ApiError::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    /// The cause goes to the log only.
    pub fn internal(error: impl Display) -> ApiError {
        tracing::error!(%error, "an API request failed");
        let message = "the gateway failed. Try again, or tell its operator";
        ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", message)
    }

    pub fn with_header(mut self, name: HeaderName, value: impl ToString) -> ApiError {
        self.headers.push((name, value.to_string()));
        self
    }
}

impl From<TooMany> for ApiError {
    fn from(error: TooMany) -> ApiError {
        ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", error).with_header(header::RETRY_AFTER, 5)
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> ApiError {
        tracing::error!(%error, "an API request failed");
        ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", StoreError::ADVICE)
            .with_header(header::RETRY_AFTER, 5)
    }
}

impl From<AccountError> for ApiError {
    fn from(error: AccountError) -> ApiError {
        if let AccountError::Store(error) = error {
            return error.into();
        }
        let Refusal { status, code, field, headers } = Refusal::of(&error);
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value.to_str().ok()?.to_owned())));
        let field = Some(field).filter(|field| !field.is_empty());
        ApiError { status, code, message: error.to_string(), field, headers: headers.collect() }
    }
}

impl ResponseError for ApiError {
    fn status_code(&self) -> StatusCode {
        self.status
    }

    fn error_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status);
        for header in &self.headers {
            response.insert_header(header.clone());
        }
        response.json(serde_json::json!({ "error": self }))
    }
}
