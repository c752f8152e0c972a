//! The site's cookies. No script can read them, and other sites' forms do not carry them.

use std::time::Duration;

use actix_web::cookie::{Cookie, SameSite, time};
use actix_web::{HttpRequest, HttpResponse};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Rooms;
use crate::accounts::Answer;
use crate::crypto::Sealed;

pub const SESSION: &str = "szmcp_session";
/// Tells one browser from another, and stands in for the session in the forms of someone who has none.
pub(super) const VISITOR: &str = "szmcp_visitor";
pub(super) const FLASH: &str = "szmcp_flash";

pub fn read(request: &HttpRequest, name: &str) -> Option<String> {
    request.cookie(name).map(|cookie| cookie.value().to_owned()).filter(|value| !value.is_empty())
}

/// What `answer` sets the session cookie to, which is empty if it ends the session.
pub(super) fn session_set_by(answer: &Answer) -> Option<String> {
    let lines = answer.headers.iter().filter(|(name, _)| name == "set-cookie");
    let cookie =
        lines.filter_map(|(_, line)| Cookie::parse(line.as_str()).ok()).find(|cookie| cookie.name() == SESSION);
    cookie.map(|cookie| cookie.value().to_owned())
}

impl Rooms {
    pub fn is_https(&self) -> bool {
        self.services.public_url.as_str().starts_with("https:")
    }

    /// Without a lifetime, it lasts until the browser closes.
    pub fn set_cookie(&self, response: &mut HttpResponse, name: &str, value: &str, lifetime: Option<Duration>) {
        // Lax, not Strict: an MCP client sends the user here from its own site, and they must arrive signed in.
        let cookie = Cookie::build(name, value).path("/").http_only(true).same_site(SameSite::Lax);
        let mut cookie = cookie.secure(self.is_https()).finish();
        cookie.set_max_age(lifetime.and_then(|lifetime| time::Duration::try_from(lifetime).ok()));
        response.add_cookie(&cookie).expect("cookie values are Base64");
    }

    pub fn remove_cookie(&self, response: &mut HttpResponse, name: &str) {
        self.set_cookie(response, name, "", Some(Duration::ZERO));
    }

    /// The browser can neither read nor forge it.
    pub fn set_sealed_cookie(&self, response: &mut HttpResponse, name: &str, value: &impl Serialize) {
        let sealed = self.services.vault.seal(name, [], serde_json::to_vec(value).expect("cookies hold plain data"));
        self.set_cookie(response, name, &URL_SAFE_NO_PAD.encode(sealed.0), None);
    }

    pub fn sealed_cookie<T: DeserializeOwned>(&self, request: &HttpRequest, name: &str) -> Option<T> {
        let sealed = Sealed(URL_SAFE_NO_PAD.decode(read(request, name)?).ok()?);
        serde_json::from_slice(&self.services.vault.open(name, [], &sealed).ok()?).ok()
    }
}
