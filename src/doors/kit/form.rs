//! Posted forms: each acts once, and is shown again with what was wrong.

use actix_web::body::MessageBody;
use actix_web::dev::{Payload, ServiceRequest, ServiceResponse};
use actix_web::http::{Method, StatusCode, header};
use actix_web::middleware::Next;
use actix_web::{FromRequest, HttpRequest, HttpResponse, web};
use futures_util::future::LocalBoxFuture;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::{Position, Url};

use super::body::read_ahead;
use super::format::{link, sentence};
use super::once::{self, Step};
use super::{
    BodyError, PageError, PageResult, Rooms, Sender, client_ip, cookies, csrf, page, read_body, safe_next, session,
};
use crate::accounts::{Answer, Receipt, Repeat};
use crate::config::limits::bytes;
use crate::config::reached;
use crate::model::client_network;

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

/// The middleware of every page. A form that is sent again, from the same page and with the same values, gets the
/// answer that it got before.
pub async fn forms_act_once(
    mut request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse> {
    let step = if request.method() == Method::POST { first_step(&mut request).await } else { Ok(Step::Pass) };
    once::take(step, request, next).await
}

async fn first_step(request: &mut ServiceRequest) -> Result<Step, PageError> {
    let user = session(request.request()).await?.map(|(caller, _)| caller.user);
    if let Some(user) = user {
        Sender(user).mark(request.request());
    }
    let body = read_ahead(request, largest(request.request())).await;
    let request = request.request();
    let rooms = Rooms::of(request);
    let body = match body {
        // Only users may send a long form.
        Err(BodyError::TooLarge(_)) if user.is_none() && form_page(request).is_some() => {
            return Ok(Step::Answer(session_ended(request)));
        }
        body => body?,
    };
    if !csrf::is_from_here(request) {
        return Ok(Step::Pass);
    }
    let token = token_in(&String::from_utf8_lossy(&body));
    // The answer may hold a session, so it goes only to the browser that asked. That browser's session is no part of
    // this, since the first answer may have begun or ended it.
    let browser = cookies::read(request, cookies::VISITOR).unwrap_or_default();
    let holder = match user {
        Some(user) => user.to_string(),
        None => client_network(client_ip(request, &rooms.services.settings)).to_string(),
    };
    let receipt = Receipt::new(&holder, &[browser.as_bytes(), request.uri().to_string().as_bytes(), &body], &[]);
    let has_ended = user.is_none() && csrf::was_shown_to_a_user(&token);
    let may_act = !has_ended && csrf::is_genuine(request, &token);
    let repeat = match may_act {
        true => rooms.accounts.claim_receipt(&receipt).await?,
        false => rooms.accounts.find_receipt(&receipt).await?,
    };
    match repeat {
        // An answer outlives the session that it was for only if it began or ended a session itself.
        Some(Repeat::Answered(answer)) if !may_act && cookies::session_set_by(&answer).is_none() => {
            Err(PageError::new(
                StatusCode::CONFLICT,
                "this form was sent before, in a session that has ended. Nothing more was done",
            ))
        }
        Some(repeat) => answer_to(repeat).map(Step::Answer),
        None if may_act && user.is_some() => Ok(Step::Act(receipt, |_| true)),
        // Otherwise anyone could fill the store, and push out the answers of others at their address.
        None if may_act => Ok(Step::Act(receipt, begins_session)),
        None if has_ended => Ok(Step::Answer(session_ended(request))),
        None => Ok(Step::Pass),
    }
}

fn begins_session(answer: &Answer) -> bool {
    cookies::session_set_by(answer).is_some_and(|session| !session.is_empty())
}

fn answer_to(repeat: Repeat) -> PageResult {
    match repeat {
        Repeat::Answered(answer) => Ok(once::replay(answer)),
        Repeat::Unanswered => {
            let message = format!("this form was sent before, and has had no answer yet. {}", reached!(repeat_wait));
            Err(PageError::new(StatusCode::CONFLICT, message))
        }
        Repeat::Differs => Err(PageError::forbidden(OUT_OF_DATE)),
    }
}

/// The page that the form is on.
fn form_page(request: &HttpRequest) -> Option<String> {
    let referrer = Url::parse(request.headers().get(header::REFERER)?.to_str().ok()?).ok()?;
    Some(safe_next(&referrer[Position::BeforePath..Position::AfterQuery]).to_owned())
}

fn session_ended(request: &HttpRequest) -> HttpResponse {
    if request.path() == "/sign-out" {
        return page::see_other("/sign-in");
    }
    let back = form_page(request).unwrap_or_else(|| request.uri().to_string());
    let message = "nothing was done, because your session had ended. Sign in to go back to the form";
    page::refused(Rooms::of(request), &link("/sign-in", &[("next", &back)]), message)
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
