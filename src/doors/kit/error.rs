//! Error pages.

use std::fmt::Display;

use actix_web::http::StatusCode;
use actix_web::{HttpResponse, ResponseError};
use askama::Template;

use super::format::sentence;
use super::page::{Layout, see_other};
use crate::store::StoreError;

pub type PageResult = Result<HttpResponse, PageError>;

#[derive(Debug, thiserror::Error)]
pub enum PageError {
    #[error("{message}")]
    Shown { status: StatusCode, message: String },
    #[error("see {0}")]
    Redirect(String),
}

#[derive(Template)]
#[template(path = "error.html", config = "src/doors/askama.toml")]
struct View<'a> {
    title: &'a str,
    message: String,
}

impl PageError {
    pub fn new(status: StatusCode, message: impl ToString) -> PageError {
        PageError::Shown { status, message: message.to_string() }
    }

    pub fn bad_request(message: impl ToString) -> PageError {
        PageError::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn forbidden(message: impl ToString) -> PageError {
        PageError::new(StatusCode::FORBIDDEN, message)
    }

    /// For a query string that does not parse. The parser's own words would mean nothing to the reader.
    pub fn bad_address() -> PageError {
        PageError::bad_request("this address has a part that the page cannot use. Check that it was copied whole")
    }

    /// Also for what belongs to someone else.
    pub fn not_found() -> PageError {
        PageError::new(StatusCode::NOT_FOUND, "there is nothing at this address")
    }

    /// The cause goes to the log only.
    pub fn internal(error: impl Display) -> PageError {
        tracing::error!(%error, "a page failed");
        PageError::new(StatusCode::INTERNAL_SERVER_ERROR, "the gateway failed. Try again, or tell its operator")
    }
}

impl From<StoreError> for PageError {
    fn from(error: StoreError) -> PageError {
        tracing::error!(%error, "a page failed");
        PageError::new(StatusCode::SERVICE_UNAVAILABLE, StoreError::ADVICE)
    }
}

impl ResponseError for PageError {
    fn status_code(&self) -> StatusCode {
        match self {
            PageError::Shown { status, .. } => *status,
            PageError::Redirect(_) => StatusCode::SEE_OTHER,
        }
    }

    fn error_response(&self) -> HttpResponse {
        let (status, message) = match self {
            PageError::Shown { status, message } => (*status, sentence(message)),
            PageError::Redirect(to) => return see_other(to),
        };
        let title = match status {
            StatusCode::NOT_FOUND => "Page not found",
            StatusCode::FORBIDDEN => "Not allowed",
            StatusCode::GONE => "This link no longer works",
            _ if status.is_server_error() => "Something went wrong",
            _ => "That did not work",
        };
        Layout::bare(title, &View { title, message }).respond(status)
    }
}
