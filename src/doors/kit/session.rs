//! Who the `szmcp_session` cookie says is asking.

use std::ops::Deref;

use actix_web::dev::Payload;
use actix_web::http::Method;
use actix_web::{FromRequest, HttpRequest};
use futures_util::future::LocalBoxFuture;

use super::format::link;
use super::{Page, PageError, Rooms, cookies};
use crate::model::{Caller, UserRecord};
use crate::store::StoreResult;

/// Proxies commonly refuse a longer address.
const NEXT_CHARACTERS: usize = 8_192;

pub async fn session(request: &HttpRequest) -> StoreResult<Option<(Caller, UserRecord)>> {
    match cookies::read(request, cookies::SESSION) {
        Some(session) => Rooms::of(request).accounts.session(&session).await,
        None => Ok(None),
    }
}

/// A request for a page by a user. Anyone else is sent to sign in, and comes back afterwards.
pub struct SignedIn {
    pub user: UserRecord,
    /// Its `access` is `read`. A session may choose any, so a page that runs programs sets it for each.
    pub caller: Caller,
    pub page: Page,
}

impl Deref for SignedIn {
    type Target = Page;

    fn deref(&self) -> &Page {
        &self.page
    }
}

impl Page {
    /// For a handler that has checks to make before it asks anyone to sign in.
    pub fn signed_in(self) -> Result<SignedIn, PageError> {
        match self.user.clone().zip(self.caller.clone()) {
            Some((user, caller)) => Ok(SignedIn { user, caller, page: self }),
            None => {
                let here = self.request.uri().path_and_query().filter(|_| self.request.method() == Method::GET);
                Err(PageError::Redirect(link("/sign-in", &[("next", here.map_or("", |here| here.as_str()))])))
            }
        }
    }
}

impl SignedIn {
    pub fn require_operator(&self) -> Result<(), PageError> {
        if self.user.operator { Ok(()) } else { Err(PageError::forbidden("this page is for the gateway's operators")) }
    }
}

impl FromRequest for SignedIn {
    type Error = PageError;
    type Future = LocalBoxFuture<'static, Result<SignedIn, PageError>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let page = Page::from_request(request, payload);
        Box::pin(async move { page.await?.signed_in() })
    }
}

/// `next` if it is a path on this site, and otherwise `/`. Browsers read `//host` and `/\host` as another site, and
/// drop tabs and line breaks first.
pub fn safe_next(next: &str) -> &str {
    let plain = next.len() <= NEXT_CHARACTERS && next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}
