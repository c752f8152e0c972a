//! What the doors share: who is asking, from which page and how much they may hold; and what every page is made of,
//! which is its session, CSRF token, layout, forms, paging and refusals.

pub mod assets;
mod body;
mod client_ip;
pub mod cookies;
pub mod cors;
pub mod csrf;
mod error;
mod form;
pub mod format;
mod navigation;
pub mod once;
mod page;
mod paging;
mod rate_limit;
mod refusal;
mod rooms;
mod session;
mod shares;

use actix_web::HttpRequest;
use actix_web::http::header::AUTHORIZATION;

pub use self::body::{BodyError, Sender, read_ahead, read_body};
pub use self::client_ip::client_ip;
pub use self::error::{PageError, PageResult};
pub use self::form::{Form, Nothing, Problem, forms_act_once, nearest_page};
pub use self::page::Page;
pub use self::paging::{Pager, Paging};
pub use self::refusal::{Refusal, again};
pub use self::rooms::Rooms;
pub use self::session::{SignedIn, safe_next, session};
pub use self::shares::{Shares, TooMany};

/// What follows `scheme` in the `Authorization` header. Another scheme may be a proxy's, in front of the pages.
pub fn credentials<'a>(request: &'a HttpRequest, scheme: &str) -> Option<&'a str> {
    let (sent, credentials) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.trim().split_once(' ')?;
    sent.eq_ignore_ascii_case(scheme).then_some(credentials.trim())
}
