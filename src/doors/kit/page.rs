//! What every page is made of: the layout, the security headers, and a message left by the page before.

use std::net::IpAddr;

use actix_web::dev::Payload;
use actix_web::http::header::{self, ContentType, HeaderValue};
use actix_web::http::{Method, StatusCode};
use actix_web::web::Data;
use actix_web::{FromRequest, HttpRequest, HttpResponse};
use askama::Template;
use futures_util::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};

use super::format::sentence;
use super::{PageError, Rooms, client_ip, cookies, csrf, navigation, session};
use crate::config::SignUp;
use crate::crypto::{Secret, random_token};
use crate::model::{Caller, UserId, UserRecord};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; frame-ancestors 'none'";

/// A request for a page, by anyone.
pub struct Page {
    pub rooms: Data<Rooms>,
    pub request: HttpRequest,
    pub user: Option<UserRecord>,
    pub(super) caller: Option<Caller>,
    /// Another for each page that is shown, which is how a form that is sent twice is told from two forms.
    pub csrf: String,
    /// The browser's own cookie, if it has none yet.
    new_visitor: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Flash {
    tone: Tone,
    text: String,
    handed: Option<Handed>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Tone {
    Good,
    Info,
    Bad,
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Tone::Good => "good",
            Tone::Info => "info",
            Tone::Bad => "bad",
        }
    }
}

/// A secret to copy.
#[derive(Serialize, Deserialize)]
struct Handed {
    /// Nobody else who uses the browser is shown it.
    to: Option<UserId>,
    secret: String,
    /// Lines with the secret in them, each under a title.
    uses: Vec<(String, String)>,
}

impl FromRequest for Page {
    type Error = PageError;
    type Future = LocalBoxFuture<'static, Result<Page, PageError>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        Box::pin(async move {
            let new_visitor = cookies::read(&request, cookies::VISITOR).is_none();
            let new_visitor = new_visitor.then(|| random_token("").expose().to_owned());
            let secret = csrf::secret(&request).or(new_visitor.clone()).expect("a browser has a cookie or gets one");
            let (caller, user) = session(&request).await?.unzip();
            let csrf = csrf::token(&secret, user.is_some());
            Ok(Page { rooms: Rooms::of(&request).clone(), user, caller, csrf, new_visitor, request })
        })
    }
}

impl Page {
    /// `content` beside the navigation.
    pub fn render(&self, title: &str, content: &impl Template) -> HttpResponse {
        self.render_as(StatusCode::OK, title, content)
    }

    pub fn render_as(&self, status: StatusCode, title: &str, content: &impl Template) -> HttpResponse {
        self.finish(status, Layout { user: self.user.as_ref(), ..Layout::bare(title, content) })
    }

    /// `content` alone on a card, for signing in and consent. Its forms may lead to another site.
    pub fn dialog(&self, title: &str, content: &impl Template) -> HttpResponse {
        self.dialog_as(StatusCode::OK, title, content)
    }

    pub fn dialog_as(&self, status: StatusCode, title: &str, content: &impl Template) -> HttpResponse {
        self.finish(status, Layout::bare(title, content))
    }

    pub fn redirect(&self, to: &str) -> HttpResponse {
        see_other(to)
    }

    /// Redirects, and says on the next page what was done.
    pub fn done(&self, to: &str, message: impl ToString) -> HttpResponse {
        self.flash(to, Tone::Good, &message.to_string(), None)
    }

    /// Redirects, and says on the next page why nothing was done.
    pub fn refused(&self, to: &str, message: impl ToString) -> HttpResponse {
        self.flash(to, Tone::Bad, &message.to_string(), None)
    }

    /// Redirects, and says on the next page something that is neither a success nor a failure.
    pub fn inform(&self, to: &str, message: impl ToString) -> HttpResponse {
        self.flash(to, Tone::Info, &message.to_string(), None)
    }

    /// Redirects, and shows `secret` on the next page, once, to be copied. `uses` are titled lines that hold it.
    pub fn hand_over(
        &self,
        to: &str,
        message: impl ToString,
        secret: &Secret,
        uses: Vec<(String, String)>,
    ) -> HttpResponse {
        let handed = Handed { to: self.user_id(), secret: secret.expose().into(), uses };
        self.flash(to, Tone::Good, &message.to_string(), Some(handed))
    }

    fn user_id(&self) -> Option<UserId> {
        self.user.as_ref().map(|user| user.id)
    }

    pub fn ip(&self) -> IpAddr {
        client_ip(&self.request, &self.rooms.services.settings)
    }

    pub fn is_at(&self, path: &str) -> bool {
        self.request.path() == path
    }

    pub fn is_sign_up_open(&self) -> bool {
        self.rooms.services.settings.sign_up == SignUp::Open
    }

    pub fn password_hint(&self) -> String {
        format!("At least {} characters.", self.rooms.services.limits().account_password_minimum)
    }

    fn flash(&self, to: &str, tone: Tone, message: &str, handed: Option<Handed>) -> HttpResponse {
        redirect_with(&self.rooms, to, &Flash { tone, text: sentence(message), handed })
    }

    fn finish(&self, status: StatusCode, layout: Layout) -> HttpResponse {
        // A page that a script fetches again, perhaps in another tab, is shown to nobody.
        let is_fetched = self.request.headers().get("sec-fetch-dest").is_some_and(|it| it == "empty");
        let flash = self.rooms.sealed_cookie::<Flash>(&self.request, cookies::FLASH).filter(|_| !is_fetched);
        let layout = Layout {
            user_id: self.user_id().map(|id| id.to_string()).unwrap_or_default(),
            failed: self.request.method() == Method::POST,
            path: self.request.path(),
            csrf: &self.csrf,
            flash: flash
                .as_ref()
                .filter(|flash| flash.handed.as_ref().is_none_or(|handed| handed.to == self.user_id())),
            ..layout
        };
        let mut response = layout.respond(status);
        if flash.is_some() {
            self.rooms.remove_cookie(&mut response, cookies::FLASH);
        }
        if let Some(secret) = &self.new_visitor {
            self.rooms.set_cookie(&mut response, cookies::VISITOR, secret, None);
        }
        if self.rooms.is_https() {
            let year = HeaderValue::from_static("max-age=31536000");
            response.headers_mut().insert(header::STRICT_TRANSPORT_SECURITY, year);
        }
        response
    }
}

#[derive(Template)]
#[template(path = "layout.html", config = "src/doors/askama.toml")]
pub(super) struct Layout<'a> {
    title: &'a str,
    content: String,
    /// Without one there is no navigation.
    user: Option<&'a UserRecord>,
    user_id: String,
    path: &'a str,
    csrf: &'a str,
    flash: Option<&'a Flash>,
    /// It is an error, or the answer to a form, since a form that has acted redirects.
    failed: bool,
}

impl<'a> Layout<'a> {
    pub(super) fn bare(title: &'a str, content: &impl Template) -> Layout<'a> {
        Layout {
            title,
            content: html(content),
            user: None,
            user_id: String::new(),
            path: "",
            csrf: "",
            flash: None,
            failed: false,
        }
    }

    fn brings_bad_news(&self) -> bool {
        self.flash.is_some_and(|flash| flash.tone == Tone::Bad)
    }

    fn links(&self) -> impl Iterator<Item = &'static navigation::Item> {
        let operator = self.user.is_some_and(|user| user.operator);
        navigation::ITEMS.iter().filter(move |item| operator || !item.operators_only)
    }

    pub(super) fn respond(mut self, status: StatusCode) -> HttpResponse {
        self.failed |= !status.is_success();
        // Browsers apply form-action to every redirect after a form, and those of sign-in and consent end in a client.
        let forms = if self.user.is_some() { "; form-action 'self'" } else { "" };
        HttpResponse::build(status)
            .content_type(ContentType::html())
            .insert_header((header::CONTENT_SECURITY_POLICY, format!("{POLICY}{forms}")))
            .insert_header((header::CACHE_CONTROL, "no-store"))
            .insert_header((header::REFERRER_POLICY, "same-origin"))
            .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
            .insert_header((header::X_FRAME_OPTIONS, "DENY"))
            .body(html(&self))
    }
}

fn html(template: &impl Template) -> String {
    template.render().expect("templates only write to a string")
}

/// 303, since a 307 would post the form again to wherever it leads.
pub(super) fn see_other(to: &str) -> HttpResponse {
    HttpResponse::SeeOther()
        .insert_header((header::LOCATION, to))
        .insert_header((header::CACHE_CONTROL, "no-store"))
        .finish()
}

fn redirect_with(rooms: &Rooms, to: &str, flash: &Flash) -> HttpResponse {
    let mut response = see_other(to);
    rooms.set_sealed_cookie(&mut response, cookies::FLASH, flash);
    response
}

/// As [`Page::refused`], for a request that has reached no handler.
pub(super) fn refused(rooms: &Rooms, to: &str, message: &str) -> HttpResponse {
    redirect_with(rooms, to, &Flash { tone: Tone::Bad, text: sentence(message), handed: None })
}
