//! How pages and the API tell of an [`AccountError`].

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderMap};

use super::{Page, PageError, PageResult, Problem};
use crate::accounts::{AccountError, AccountResult};
use crate::model::Conflict;

pub struct Refusal {
    pub status: StatusCode,
    pub code: &'static str,
    /// Empty if no one field is to blame.
    pub field: &'static str,
    pub headers: HeaderMap,
}

impl Refusal {
    pub fn of(error: &AccountError) -> Refusal {
        let mut headers = HttpResponse::Ok();
        let (status, code, field) = match error {
            AccountError::Invalid { field, .. } => (StatusCode::UNPROCESSABLE_ENTITY, "invalid_field", *field),
            AccountError::WrongPassword { field, left } => {
                left.describe(&mut headers);
                (StatusCode::UNPROCESSABLE_ENTITY, "wrong_password", *field)
            }
            AccountError::Throttled(limit) => {
                headers = limit.refusal();
                (StatusCode::TOO_MANY_REQUESTS, "rate_limited", "")
            }
            AccountError::Busy => {
                headers.insert_header((header::RETRY_AFTER, 5));
                (StatusCode::SERVICE_UNAVAILABLE, "busy", "")
            }
            AccountError::NotPermitted(_) => (StatusCode::FORBIDDEN, "forbidden", ""),
            AccountError::NoSuchInvitation => (StatusCode::NOT_FOUND, "not_found", ""),
            AccountError::Conflict(conflict) => match conflict {
                Conflict::NoSuchUser => (StatusCode::NOT_FOUND, "not_found", ""),
                Conflict::LinkGone => (StatusCode::GONE, "link_gone", ""),
                Conflict::EmailTaken => (StatusCode::CONFLICT, "email_taken", "email"),
                Conflict::IdentityTaken => (StatusCode::CONFLICT, "identity_taken", ""),
                Conflict::LastAdmin => (StatusCode::CONFLICT, "last_admin", ""),
                Conflict::LastOperator => (StatusCode::CONFLICT, "last_operator", ""),
            },
            AccountError::Store(_) => (StatusCode::INTERNAL_SERVER_ERROR, "internal", ""),
        };
        Refusal { status, code, field, headers: headers.finish().headers().clone() }
    }
}

impl From<AccountError> for PageError {
    fn from(error: AccountError) -> PageError {
        match error {
            AccountError::Store(error) => error.into(),
            _ => PageError::new(Refusal::of(&error).status, error),
        }
    }
}

/// Shows a form again with what was wrong, unless trying again cannot help.
pub async fn again(error: AccountError, show: impl AsyncFnOnce(Problem) -> PageResult) -> PageResult {
    let Refusal { status, field, headers, .. } = Refusal::of(&error);
    if matches!(status, StatusCode::NOT_FOUND | StatusCode::GONE | StatusCode::INTERNAL_SERVER_ERROR) {
        return Err(error.into());
    }
    let mut response = show(Problem::new(field, error)).await?;
    *response.status_mut() = status;
    for (name, value) in headers {
        response.headers_mut().insert(name, value);
    }
    Ok(response)
}

impl Page {
    /// For opening an invitation or a reset link. Back leads here whoever has just used it, and they need no new one.
    pub fn refuse_link(&self, error: AccountError) -> PageResult {
        match (&self.user, error) {
            (Some(user), AccountError::Conflict(Conflict::LinkGone)) => Ok(self.inform(
                "/",
                format!("that link has been used or is out of date. You are signed in as {}", user.email),
            )),
            (_, error) => Err(error.into()),
        }
    }

    /// For a form that is only a button: goes back `to` its page, and says how it went.
    pub fn report<T>(&self, to: &str, outcome: AccountResult<T>, done: &str) -> PageResult {
        match outcome {
            Ok(_) => Ok(self.done(to, done)),
            Err(error) if Refusal::of(&error).status == StatusCode::CONFLICT => Ok(self.refused(to, error)),
            Err(error) => Err(error.into()),
        }
    }
}
