//! Who may call an operation: a personal token, or a page's script with its session and CSRF token.

use std::future::{Ready, ready};

use actix_web::body::MessageBody;
use actix_web::dev::{Payload, ServiceRequest, ServiceResponse};
use actix_web::middleware::Next;
use actix_web::{FromRequest, HttpMessage, HttpRequest};

use super::ApiError;
use crate::doors::kit::{Rooms, Sender, credentials, csrf, session};
use crate::model::{Caller, CallerKind, UserId, UserRecord};

const OPERATORS_ONLY: &str = "this is for the gateway's operators";

/// For the caller's own runs, quota, files and exports: any personal token, or a web session.
pub struct Owner(pub Caller);

/// For credentials, tokens and members: a token with management rights, or a web session.
pub struct Manager {
    pub caller: Caller,
    pub user: UserRecord,
}

/// For the service: a [`Manager`] who is an operator.
pub struct Operator(pub Manager);

/// For a backup: an [`Operator`], or an operator's backup token.
pub struct BackupTaker(pub UserRecord);

/// Who sent a request, or why they are refused. The account is read only for those who may manage it or take backups.
type Identity = Result<(Caller, Option<UserRecord>), ApiError>;

/// Ahead of all extractors, which actix runs together: a bad body or id must not be answered before a bad token.
pub(super) async fn identify(
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let identity = authenticate(request.request()).await;
    if let Ok((caller, _)) = &identity {
        Sender(caller.user).mark(request.request());
    }
    request.extensions_mut().insert(identity);
    next.call(request).await
}

/// Whose token or session the request has, if that is valid.
pub(super) fn user(request: &HttpRequest) -> Option<UserId> {
    Some(request.extensions().get::<Identity>()?.as_ref().ok()?.0.user)
}

/// Refuses a backup token, so that no route takes one unless it asks for a [`BackupTaker`].
fn identity(request: &HttpRequest) -> Identity {
    match any_identity(request)? {
        (Caller { kind: CallerKind::Backup, .. }, _) => Err(ApiError::forbidden(Caller::BACKUPS_ONLY)),
        other => Ok(other),
    }
}

fn any_identity(request: &HttpRequest) -> Identity {
    request.extensions_mut().remove().expect("`identify` has run, and a handler takes one of these extractors")
}

async fn authenticate(request: &HttpRequest) -> Identity {
    let rooms = Rooms::of(request);
    let make_one = || format!("make a personal token at {}/connect", rooms.services.public_url);
    if let Some(token) = credentials(request, "Bearer") {
        return match rooms.accounts.authenticate(token).await? {
            None => Err(ApiError::unauthorized(format!("the token is unknown, expired or revoked: {}", make_one()))),
            Some(Caller { kind: CallerKind::OAuth, .. }) => {
                Err(ApiError::forbidden(format!("an OAuth token works on /mcp only: {}", make_one())))
            }
            Some(caller) if caller.may_manage() || caller.kind == CallerKind::Backup => {
                let user = rooms.accounts.user(caller.user).await?;
                Ok((caller, user))
            }
            Some(caller) => Ok((caller, None)),
        };
    }
    let sent = request.headers().get(csrf::HEADER).and_then(|value| value.to_str().ok());
    let Some((caller, user)) = session(request).await? else {
        if sent.is_some() || request.headers().get("sec-fetch-site").is_some_and(|site| site == "same-origin") {
            return Err(ApiError::unauthorized("your session has ended: sign in again"));
        }
        let message = format!("sign in, or {} and send it as `Authorization: Bearer szmk_...`", make_one());
        return Err(ApiError::unauthorized(message));
    };
    if !request.method().is_safe() && !csrf::is_genuine(request, sent.unwrap_or_default()) {
        return Err(ApiError::forbidden(match sent {
            Some(_) => "this page is out of date: reload it",
            None => "a request with a session needs the page's X-CSRF-Token header",
        }));
    }
    Ok((caller, Some(user)))
}

impl Owner {
    fn of(request: &HttpRequest) -> Result<Owner, ApiError> {
        Ok(Owner(identity(request)?.0))
    }
}

impl Manager {
    fn of(request: &HttpRequest) -> Result<Manager, ApiError> {
        let (caller, user) = identity(request)?;
        if !caller.may_manage() {
            let gateway = &Rooms::of(request).services.public_url;
            let message = format!("this needs a token with management rights: make one at {gateway}/connect");
            return Err(ApiError::forbidden(message));
        }
        Ok(Manager { caller, user: user.ok_or_else(|| ApiError::unauthorized("the account has been deleted"))? })
    }
}

impl Operator {
    fn of(request: &HttpRequest) -> Result<Operator, ApiError> {
        let manager = Manager::of(request)?;
        match manager.user.operator {
            true => Ok(Operator(manager)),
            false => Err(ApiError::forbidden(OPERATORS_ONLY)),
        }
    }
}

impl BackupTaker {
    fn of(request: &HttpRequest) -> Result<BackupTaker, ApiError> {
        let Some(user) = any_identity(request)?.1 else {
            let gateway = &Rooms::of(request).services.public_url;
            return Err(ApiError::forbidden(format!(
                "this needs a backup token, or one with management rights: an operator makes it at {gateway}/connect"
            )));
        };
        user.operator.then_some(BackupTaker(user)).ok_or_else(|| ApiError::forbidden(OPERATORS_ONLY))
    }
}

macro_rules! extractors {
    ($($name:ident),*) => {$(
        impl FromRequest for $name {
            type Error = ApiError;
            type Future = Ready<Result<Self, ApiError>>;

            fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
                ready(Self::of(request))
            }
        }
    )*};
}

extractors!(Owner, Manager, Operator, BackupTaker);
