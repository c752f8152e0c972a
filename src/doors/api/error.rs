//! The one shape of every error: `{"error": {"code", "message"}}`, with `field` when one is to blame.

use std::fmt::Display;

use actix_web::dev::ServiceResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderName};
use actix_web::middleware::ErrorHandlerResponse;
use actix_web::{HttpResponse, ResponseError};
use serde::Serialize;

use crate::accounts::AccountError;
use crate::doors::kit::format::link;
use crate::doors::kit::{PageError, Refusal, TooMany, credentials};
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

/// Someone who follows a link to a download gets a page in place of JSON, or signs in and comes back.
pub(super) fn as_page_for_a_browser<B>(refusal: ServiceResponse<B>) -> actix_web::Result<ErrorHandlerResponse<B>> {
    let request = refusal.request();
    let accepted = request.headers().get(header::ACCEPT).map_or(&[][..], |accepted| accepted.as_bytes());
    // Java's own HTTP client asks for HTML too, but it sends a token.
    let is_a_browser = accepted.starts_with(b"text/html") && credentials(request, "Bearer").is_none();
    let Some(error) =
        refusal.response().error().and_then(|error| error.as_error::<ApiError>()).filter(|_| is_a_browser)
    else {
        return Ok(ErrorHandlerResponse::Response(refusal.map_into_left_body()));
    };
    let page = match error.status {
        StatusCode::UNAUTHORIZED => PageError::Redirect(link("/sign-in", &[("next", &request.uri().to_string())])),
        StatusCode::BAD_REQUEST => PageError::bad_address(),
        status => PageError::new(status, error),
    };
    Ok(ErrorHandlerResponse::Response(refusal.error_response(page).map_into_right_body()))
}
