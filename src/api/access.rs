//! Who may call an operation: a personal token, or a page's script with its session and CSRF token.

use actix_web::dev::Payload;
use actix_web::http::header;
use actix_web::{FromRequest, HttpRequest};
use futures_util::future::LocalBoxFuture;

use super::ApiError;
use crate::accounts::{Caller, CallerKind};
use crate::store::UserRecord;
use crate::web::{Site, csrf, session};

/// For the caller's own runs, quota, files and exports: any personal token, or a web session.
pub struct Owner(pub Caller);

/// For credentials, tokens and members: a token with management rights, or a web session.
pub struct Manager {
    pub caller: Caller,
    pub user: UserRecord,
}

/// For the service: a [`Manager`] who is an operator.
pub struct Operator(pub Manager);

impl Owner {
    async fn of(request: &HttpRequest) -> Result<Owner, ApiError> {
        let site = Site::of(request);
        let make_one = || format!("make a personal token at {}/connect", site.services.public_url);
        // Another scheme is a proxy's, such as Basic in front of the pages.
        let token = request.headers().get(header::AUTHORIZATION).and_then(|value| {
            let (scheme, token) = value.to_str().ok()?.trim().split_once(' ')?;
            scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
        });
        if let Some(token) = token {
            return match site.accounts.authenticate(token).await? {
                None => {
                    Err(ApiError::unauthorized(format!("the token is unknown, expired or revoked: {}", make_one())))
                }
                Some(Caller { kind: CallerKind::OAuth, .. }) => {
                    Err(ApiError::forbidden(format!("an OAuth token works on /mcp only: {}", make_one())))
                }
                Some(caller) => Ok(Owner(caller)),
            };
        }
        let Some((caller, _)) = session(request).await? else {
            let message = format!("sign in, or {} and send it as `Authorization: Bearer szmk_...`", make_one());
            return Err(ApiError::unauthorized(message));
        };
        let sent = request.headers().get(csrf::HEADER).and_then(|value| value.to_str().ok());
        if !request.method().is_safe() && !csrf::is_genuine(request, sent.unwrap_or_default()) {
            return Err(ApiError::forbidden("the X-CSRF-Token header is missing or out of date: reload the page"));
        }
        Ok(Owner(caller))
    }
}

impl Manager {
    async fn of(request: &HttpRequest) -> Result<Manager, ApiError> {
        let (Owner(caller), services) = (Owner::of(request).await?, &Site::of(request).services);
        if !caller.may_manage() {
            let gateway = &services.public_url;
            let message = format!("this needs a token with management rights: make one at {gateway}/connect");
            return Err(ApiError::forbidden(message));
        }
        let user = services.store.user(caller.user).await?;
        Ok(Manager { caller, user: user.ok_or_else(|| ApiError::unauthorized("the account has been deleted"))? })
    }
}

impl Operator {
    async fn of(request: &HttpRequest) -> Result<Operator, ApiError> {
        let manager = Manager::of(request).await?;
        match manager.user.operator {
            true => Ok(Operator(manager)),
            false => Err(ApiError::forbidden("this is for the gateway's operators")),
        }
    }
}

macro_rules! extractors {
    ($($name:ident),*) => {$(
        impl FromRequest for $name {
            type Error = ApiError;
            type Future = LocalBoxFuture<'static, Result<Self, ApiError>>;

            fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
                let request = request.clone();
                Box::pin(async move { Self::of(&request).await })
            }
        }
    )*};
}

extractors!(Owner, Manager, Operator);
