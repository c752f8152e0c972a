//! `/oauth/authorize`: the page on which a user approves a client, and the one that says why they cannot.
//!
//! The request stays in the URL's query from first to last, so nothing is stored until the user approves.

use actix_web::http::StatusCode;
use actix_web::web;
use askama::Template;
use serde::Deserialize;

use super::authorize::{Callback, Parameters};
use super::client::is_document;
use super::{OAuth, OAuthError, redirect};
use crate::crypto::Digest;
use crate::doors::kit::format::link;
use crate::doors::kit::{Form, Page, PageError, PageResult};
use crate::model::{Access, ClientRecord, CodeRecord, Grantee, Level, TokenId, TokenRecord, UserRecord};
use crate::store::StoreError;

#[derive(Template)]
#[template(path = "oauth/templates/consent.html", config = "src/doors/askama.toml")]
struct Consent<'a> {
    page: &'a Page,
    name: &'a str,
    email: &'a str,
    /// The host of its metadata document.
    publisher: Option<String>,
    destination: String,
    local: bool,
    controller: Option<String>,
    add_controller: String,
    /// The grant that approving would replace.
    earlier: Option<TokenRecord>,
    here: &'a str,
}

#[derive(Template)]
#[template(path = "oauth/templates/refusal.html", config = "src/doors/askama.toml")]
struct Refusal {
    reason: String,
    /// Where the client would hear of it, and the link there. Anyone can register a client, so going there unasked
    /// would make the gateway an open redirector.
    way_back: Option<(String, String)>,
}

#[derive(Deserialize)]
pub(super) struct Decision {
    decision: String,
    #[serde(default)]
    level: Level,
    #[serde(default)]
    secrets: bool,
}

/// A valid authorization request, and who is to decide on it.
struct Request<'a> {
    user: &'a UserRecord,
    client: ClientRecord,
    callback: Callback,
    challenge: Digest,
    audience: String,
}

enum Obstacle {
    Refused(Refusal),
    SignInFirst,
    Store(StoreError),
}

impl Obstacle {
    fn because(reason: impl ToString) -> Obstacle {
        Obstacle::Refused(Refusal { reason: reason.to_string(), way_back: None })
    }

    fn show(self, page: &Page) -> PageResult {
        match self {
            Obstacle::Refused(refusal) => Ok(page.dialog_as(StatusCode::BAD_REQUEST, "Cannot connect", &refusal)),
            Obstacle::SignInFirst => Ok(page.redirect(&link("/sign-in", &[("next", &here(page))]))),
            Obstacle::Store(error) => Err(error.into()),
        }
    }
}

pub(super) async fn show(oauth: web::Data<OAuth>, page: Page) -> PageResult {
    let Request { user, client, callback, .. } = match read_request(&oauth, &page).await {
        Ok(request) => request,
        Err(obstacle) => return obstacle.show(&page),
    };
    let here = here(&page);
    let controller = page.rooms.controllers.saved(user.id).await?;
    let mut grants = page.rooms.accounts.connected_clients(user.id).await?.into_iter();
    let consent = Consent {
        page: &page,
        name: &client.name,
        email: &user.email,
        publisher: redirect::parse(&client.id).map(|document| redirect::destination(&document)),
        destination: redirect::destination(&callback.url),
        local: redirect::is_local(&callback.url),
        controller: controller.map(|saved| if saved.label.is_empty() { saved.host } else { saved.label }),
        add_controller: link("/controller", &[("next", &here)]),
        earlier: grants.find(|grant| grant.client.as_ref().is_some_and(|holder| holder.id == client.id)),
        here: &here,
    };
    Ok(page.dialog("Connect a client", &consent))
}

pub(super) async fn decide(oauth: web::Data<OAuth>, page: Page, Form(form): Form<Decision>) -> PageResult {
    let Request { user, client, callback, challenge, audience } = match read_request(&oauth, &page).await {
        Ok(request) => request,
        Err(obstacle) => return obstacle.show(&page),
    };
    let issuer = &oauth.services.public_url;
    let now = oauth.services.clock.now();
    if form.decision != "approve" {
        return Ok(page.redirect(&callback.with_error(&OAuthError::AccessDenied, issuer)));
    }
    let grant = TokenRecord {
        id: TokenId::new(now),
        user: user.id,
        label: client.name,
        access: Access { level: form.level, secrets: form.secrets },
        management: false,
        backup: false,
        client: Some(Grantee { id: client.id, host: redirect::destination(&callback.url), audience }),
        created_at: now,
        expires_at: None,
        last_used_at: None,
    };
    let expires_at = now + oauth.services.limits().code_lifetime;
    let code = CodeRecord { grant, redirect_uri: callback.uri.clone(), challenge, expires_at, redeemed: false };
    let code = oauth.accounts.issue_code(&code, page.ip()).await?.ok_or_else(PageError::not_found)?;
    Ok(page.redirect(&callback.with(&[("code", code.expose())], issuer)))
}

/// Encoded afresh, since browsers leave characters in a query that a `next` may not have.
fn here(page: &Page) -> String {
    let query = url::form_urlencoded::parse(page.request.query_string().as_bytes());
    format!("/oauth/authorize?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish())
}

/// A bad request is refused before anyone signs in for it.
async fn read_request<'a>(oauth: &OAuth, page: &'a Page) -> Result<Request<'a>, Obstacle> {
    let query = Parameters::parse(page.request.query_string());
    let issuer = &oauth.services.public_url;
    let client = find_client(oauth, page, query.require("client_id").map_err(Obstacle::because)?).await?;
    let callback = Callback::of(&client, &query).map_err(Obstacle::because)?;
    let with_way_back = |error: OAuthError| {
        let way_back = Some((redirect::destination(&callback.url), callback.with_error(&error, issuer)));
        Obstacle::Refused(Refusal { reason: error.to_string(), way_back })
    };
    let challenge = query.challenge().map_err(with_way_back)?;
    let audience = query.audience(issuer).map_err(with_way_back)?;
    Ok(Request { user: page.user.as_ref().ok_or(Obstacle::SignInFirst)?, client, callback, challenge, audience })
}

async fn find_client(oauth: &OAuth, page: &Page, id: &str) -> Result<ClientRecord, Obstacle> {
    if !is_document(id) {
        let client = oauth.accounts.registered_client(id).await.map_err(Obstacle::Store)?;
        return client.ok_or_else(|| Obstacle::because("its registration is unknown here, or has expired"));
    }
    // Otherwise a stranger could make the gateway fetch any URL.
    if page.user.is_none() {
        return Err(Obstacle::SignInFirst);
    }
    let client = oauth.published_client(id, Some(page.ip())).await.map_err(Obstacle::Store)?;
    client.map_err(|why| Obstacle::because(format!("its metadata document {why}")))
}
