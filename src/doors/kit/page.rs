//! What every page is made of: the layout, the security headers, and a message left by the page before.

use std::net::IpAddr;

use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, ContentType, HeaderValue};
use actix_web::web::Data;
use actix_web::{FromRequest, HttpRequest, HttpResponse};
use askama::Template;
use futures_util::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};

use super::format::sentence;
use super::{PageError, Rooms, client_ip, cookies, csrf, navigation, session};
use crate::config::SignUp;
use crate::crypto::{Secret, random_token};
use crate::model::{Caller, UserRecord};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; frame-ancestors 'none'";

/// A request for a page, by anyone.
pub struct Page {
    pub rooms: Data<Rooms>,
    pub request: HttpRequest,
    pub user: Option<UserRecord>,
    pub(super) caller: Option<Caller>,
    pub csrf: String,
    /// The secret behind `csrf`, if the browser has none yet.
    new_visitor: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Flash {
    good: bool,
    text: String,
    /// Something to copy.
    handed: Option<String>,
}

impl FromRequest for Page {
    type Error = PageError;
    type Future = LocalBoxFuture<'static, Result<Page, PageError>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        Box::pin(async move {
            let known = csrf::secret(&request);
            let secret = known.clone().unwrap_or_else(|| random_token("").expose().to_owned());
            let (caller, user) = session(&request).await?.unzip();
            Ok(Page {
                rooms: Rooms::of(&request).clone(),
                user,
                caller,
                csrf: csrf::token(&secret),
                new_visitor: known.is_none().then_some(secret),
                request,
            })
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
        self.flash(to, true, &message.to_string(), None)
    }

    /// Redirects, and says on the next page why nothing was done.
    pub fn refused(&self, to: &str, message: impl ToString) -> HttpResponse {
        self.flash(to, false, &message.to_string(), None)
    }

    /// Redirects, and shows `secret` on the next page, once, to be copied.
    pub fn hand_over(&self, to: &str, message: impl ToString, secret: &Secret) -> HttpResponse {
        self.flash(to, true, &message.to_string(), Some(secret.expose().into()))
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

    fn flash(&self, to: &str, good: bool, message: &str, handed: Option<String>) -> HttpResponse {
        let mut response = see_other(to);
        self.rooms.set_sealed_cookie(&mut response, cookies::FLASH, &Flash { good, text: sentence(message), handed });
        response
    }

    fn finish(&self, status: StatusCode, layout: Layout) -> HttpResponse {
        let flash = self.rooms.sealed_cookie::<Flash>(&self.request, cookies::FLASH);
        let layout = Layout { path: self.request.path(), csrf: &self.csrf, flash: flash.as_ref(), ..layout };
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
    path: &'a str,
    csrf: &'a str,
    flash: Option<&'a Flash>,
}

impl<'a> Layout<'a> {
    pub(super) fn bare(title: &'a str, content: &impl Template) -> Layout<'a> {
        Layout { title, content: html(content), user: None, path: "", csrf: "", flash: None }
    }

    fn links(&self) -> impl Iterator<Item = &'static navigation::Item> {
        let operator = self.user.is_some_and(|user| user.operator);
        navigation::ITEMS.iter().filter(move |item| operator || !item.operators_only)
    }

    pub(super) fn respond(&self, status: StatusCode) -> HttpResponse {
        // Browsers apply form-action to every redirect after a form, and those of sign-in and consent end in a client.
        let forms = if self.user.is_some() { "; form-action 'self'" } else { "" };
        HttpResponse::build(status)
            .content_type(ContentType::html())
            .insert_header((header::CONTENT_SECURITY_POLICY, format!("{POLICY}{forms}")))
            .insert_header((header::CACHE_CONTROL, "no-store"))
            .insert_header((header::REFERRER_POLICY, "same-origin"))
            .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
            .insert_header((header::X_FRAME_OPTIONS, "DENY"))
            .body(html(self))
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
