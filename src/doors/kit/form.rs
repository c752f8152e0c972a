//! Posted forms, and what was wrong with one.

use actix_web::dev::Payload;
use actix_web::http::{Method, StatusCode};
use actix_web::{FromRequest, HttpRequest, web};
use futures_util::future::LocalBoxFuture;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::format::sentence;
use super::{BodyError, PageError, PageResult, Rooms, Sender, csrf, may_be_large, page, read_body, safe_next, session};
use crate::config::limits::bytes;

const OUT_OF_DATE: &str = "nothing was done, because the form was out of date or cookies are blocked. Open it again";

/// A posted form whose CSRF token was right. Its template has `{% call ui::csrf(page) %}{% endcall %}`.
pub struct Form<T>(pub T);

/// The fields of a form that is only a button.
#[derive(Deserialize)]
pub struct Nothing {}

#[derive(Deserialize)]
struct Token {
    csrf: String,
}

fn token_in(body: &str) -> String {
    web::Query::<Token>::from_query(body).map(|token| token.0.csrf).unwrap_or_default()
}

fn largest(request: &HttpRequest) -> usize {
    bytes(Rooms::of(request).services.limits().form_size)
}

impl From<BodyError> for PageError {
    fn from(error: BodyError) -> PageError {
        PageError::new(error.status(), error)
    }
}

impl<T: DeserializeOwned> FromRequest for Form<T> {
    type Error = PageError;
    type Future = LocalBoxFuture<'static, Result<Self, PageError>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let request = request.clone();
        let payload = payload.take();
        Box::pin(async move {
            if may_be_large(&request)
                && let Some((caller, _)) = session(&request).await?
            {
                Sender(caller.user).mark(&request);
            }
            let body = read_body(&request, payload, largest(&request)).await?;
            let text = String::from_utf8_lossy(&body);
            if !csrf::is_genuine(&request, &token_in(&text)) {
                return Err(PageError::forbidden(OUT_OF_DATE));
            }
            let fields: Vec<_> =
                text.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("csrf=")).collect();
            let unreadable =
                "nothing was done, because a value in the form is missing or cannot be used. Open it again";
            let fields = web::Query::from_query(&fields.join("&")).map_err(|_| PageError::bad_request(unreadable))?;
            Ok(Form(fields.0))
        })
    }
}

/// The answer where no route matches. A form's own address is in the browser's bar after a mistake, so opening it
/// leads to the nearest page above.
pub async fn nearest_page(request: HttpRequest) -> PageResult {
    let is_routed = |path: &&str| request.resource_map().has_resource(path);
    let path = request.path();
    if request.method() != Method::GET || !is_routed(&path) {
        return Err(PageError::not_found());
    }
    let mut above = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
    Ok(page::see_other(safe_next(above.find(is_routed).unwrap_or("/"))))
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
