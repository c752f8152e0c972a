//! Posted forms, and what was wrong with one.

use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::{FromRequest, HttpRequest, web};
use futures_util::future::LocalBoxFuture;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::format::sentence;
use super::{PageError, Rooms, Sender, csrf, may_be_large, read_body, session};
use crate::config::limits::bytes;

/// A posted form whose CSRF token was right. Its template has `{% call ui::csrf(page) %}{% endcall %}`.
pub struct Form<T>(pub T);

/// The fields of a form that is only a button.
#[derive(Deserialize)]
pub struct Nothing {}

#[derive(Deserialize)]
struct Token {
    csrf: String,
}

impl<T: DeserializeOwned> FromRequest for Form<T> {
    type Error = PageError;
    type Future = LocalBoxFuture<'static, Result<Self, PageError>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let (request, payload) = (request.clone(), payload.take());
        Box::pin(async move {
            if may_be_large(&request)
                && let Some((caller, _)) = session(&request).await?
            {
                Sender(caller.user).mark(&request);
            }
            let most = bytes(Rooms::of(&request).services.limits().form_size);
            let body =
                read_body(&request, payload, most).await.map_err(|error| PageError::new(error.status(), error))?;
            let text = String::from_utf8_lossy(&body);
            if !web::Query::<Token>::from_query(&text).is_ok_and(|token| csrf::is_genuine(&request, &token.csrf)) {
                return Err(PageError::forbidden(
                    "this form is out of date, or cookies are blocked. Go back, reload the page and try again",
                ));
            }
            let fields: Vec<_> =
                text.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("csrf=")).collect();
            web::Query::from_query(&fields.join("&")).map(|fields| Form(fields.0)).map_err(PageError::bad_request)
        })
    }
}

/// Why a form is shown again. The default is a form with nothing wrong.
#[derive(Default)]
pub struct Problem(Option<(&'static str, String)>);

impl Problem {
    /// With an empty `field`, it is about the whole form, and `ui::problem` shows it.
    pub fn new(field: &'static str, message: impl ToString) -> Problem {
        Problem(Some((field, sentence(&message.to_string()))))
    }

    pub fn at(&self, field: &str) -> Option<&str> {
        self.0.as_ref().filter(|(at, _)| *at == field).map(|(_, message)| message.as_str())
    }

    /// For a form that does not have the field.
    pub fn whole(self) -> Problem {
        Problem(self.0.map(|(_, message)| ("", message)))
    }

    pub fn status(&self) -> StatusCode {
        if self.0.is_some() { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK }
    }
}
