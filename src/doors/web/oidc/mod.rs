//! Signing in through an OpenID Connect provider.
//!
//! An account is found by the provider's own name for the user, never by email. The gateway does not verify emails,
//! so an account that bears someone's may have been made by a stranger who waits for them to sign in to it. Its owner
//! links it instead, on the Account page, with its password.

mod claims;
mod provider;

use actix_web::http::StatusCode;
use actix_web::web;
use askama::Template;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::provider::{Challenge, Person, Provider};
use crate::accounts::{AccountError, Credential, Throttle};
use crate::config::OidcSettings;
use crate::crypto::{Digest, Secret};
use crate::doors::kit::{Form, Page, PageError, PageResult, Problem, SignedIn, again, safe_next};
use crate::model::{Conflict, UserId};

const COOKIE: &str = "szmcp_oidc";
const CALLBACK: &str = "/sign-in/oidc/callback";

/// Kept in a sealed cookie while the user is at the provider.
#[derive(Serialize, Deserialize)]
struct Trip {
    challenge: Challenge,
    began_at: Timestamp,
    errand: Errand,
}

#[derive(Serialize, Deserialize)]
enum Errand {
    SignIn(SignIn),
    Link(UserId),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct SignIn {
    next: String,
    invitation: String,
}

#[derive(Deserialize)]
struct Confirmation {
    current_password: Option<Secret>,
}

#[derive(Deserialize)]
struct Answer {
    state: String,
    code: Option<String>,
}

#[derive(Template)]
#[template(path = "account_link.html", config = "src/doors/askama.toml")]
struct Link<'a> {
    page: &'a SignedIn,
    provider: &'a str,
    problem: Problem,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    let sign_in = async |page: Page, Form(form): Form<SignIn>| leave(&page, Errand::SignIn(form)).await;
    let show_link = async |page: SignedIn| link_form(&page, Problem::default());
    config.route("/sign-in/oidc", web::post().to(sign_in)).route(CALLBACK, web::get().to(come_back));
    config.service(web::resource("/account/link").get(show_link).post(link));
}

fn settings(page: &Page) -> Result<&OidcSettings, PageError> {
    page.rooms.services.settings.oidc.as_ref().ok_or_else(PageError::not_found)
}

fn provider_failed(error: anyhow::Error) -> PageError {
    tracing::warn!(error = format!("{error:#}"), "sign-in through the OpenID provider failed");
    let message =
        "the sign-in provider gave no usable answer. Try again, or tell the operator: the gateway's log says why";
    PageError::new(StatusCode::BAD_GATEWAY, message)
}

async fn discover(page: &Page) -> Result<Provider<'_>, PageError> {
    let services = &page.rooms.services;
    let callback = format!("{}{CALLBACK}", services.public_url);
    match Provider::discover(settings(page)?, callback, &services.settings).await {
        Ok(provider) => Ok(provider),
        Err(error) => {
            // The provider's outage is nobody's failed attempt.
            page.rooms.accounts.forgive(Throttle::Provider(page.ip()), 1).await?;
            Err(provider_failed(error))
        }
    }
}

/// Each half of a trip makes the gateway call the provider, so each is counted until the trip succeeds or meets
/// an outage.
async fn throttled(page: &Page, half: impl Future<Output = PageResult>) -> PageResult {
    match page.rooms.accounts.attempt(Throttle::Provider(page.ip())).await {
        Ok(_) => half.await,
        Err(error) => again(error, async |problem| super::sign_in::form(page, "", "/", problem)).await,
    }
}

async fn leave(page: &Page, errand: Errand) -> PageResult {
    throttled(page, async {
        let (url, challenge) = discover(page).await?.begin();
        let mut response = page.redirect(url.as_str());
        let trip = Trip { challenge, began_at: page.rooms.services.clock.now(), errand };
        page.rooms.set_sealed_cookie(&mut response, COOKIE, &trip);
        Ok(response)
    })
    .await
}

fn link_form(page: &SignedIn, problem: Problem) -> PageResult {
    Ok(page.dialog("Link single sign-on", &Link { page, provider: &settings(page)?.name, problem }))
}

async fn link(page: SignedIn, Form(form): Form<Confirmation>) -> PageResult {
    match page.rooms.accounts.confirm(&page.caller, &page.user, form.current_password, page.ip()).await {
        Ok(()) => leave(&page, Errand::Link(page.user.id)).await,
        Err(error) => again(error, async |problem| link_form(&page, problem)).await,
    }
}

async fn come_back(page: Page, web::Query(answer): web::Query<Answer>) -> PageResult {
    let accounts = &page.rooms.accounts;
    let services = &page.rooms.services;
    let trip = page.rooms.sealed_cookie::<Trip>(&page.request, COOKIE).filter(|trip| {
        Digest::of(&trip.challenge.state) == Digest::of(&answer.state)
            && !services.clock.has_passed(trip.began_at, services.limits().oidc_sign_in)
    });
    let trip =
        trip.ok_or_else(|| PageError::bad_request("this sign-in took too long, or began elsewhere: start again"))?;
    let code = answer.code.ok_or_else(|| PageError::forbidden("the provider did not sign you in"))?;
    let mut response = throttled(&page, async {
        let provider = discover(&page).await?;
        let person = provider.finish(code, trip.challenge).await;
        if person.is_ok() || provider.is_down() {
            accounts.forgive(Throttle::Provider(page.ip()), 2).await?;
        }
        let person = person.map_err(provider_failed)?;
        match trip.errand {
            Errand::SignIn(errand) => sign_in(&page, person, errand).await,
            Errand::Link(id) => {
                let user = page.user.as_ref().filter(|user| user.id == id);
                let user = user.ok_or_else(|| PageError::forbidden("you were signed out meanwhile: start again"))?;
                let linked = accounts.set_identity(user, Some(person.identity), page.ip()).await;
                page.report("/account", linked, "single sign-on is linked")
            }
        }
    })
    .await?;
    page.rooms.remove_cookie(&mut response, COOKIE);
    Ok(response)
}

async fn sign_in(page: &Page, person: Person, SignIn { next, invitation }: SignIn) -> PageResult {
    let accounts = &page.rooms.accounts;
    let invitation = Some(invitation.as_str()).filter(|link| !link.is_empty());
    if let Some(user) = page.rooms.accounts.user_by_identity(person.identity).await? {
        let next = invitation.map_or(next, |link| format!("/join/{link}"));
        let session = accounts.admit(&user, "single sign-on", page.ip()).await?;
        return page.enter(&session, page.redirect(safe_next(&next))).await;
    }
    let email =
        person.email.ok_or_else(|| PageError::forbidden("the provider gave no verified email address for you"))?;
    match accounts.sign_up(&email, Credential::Identity(person.identity), invitation, page.ip()).await {
        Ok(user) => page.enter(&accounts.start_session(user.id).await?, page.redirect(safe_next(&next))).await,
        Err(AccountError::Conflict(Conflict::EmailTaken)) => Ok(page.refused(
            "/sign-in?next=/account/link",
            "an account has your email already. Sign in with its password, and link it to single sign-on next",
        )),
        Err(error) => again(error, async |problem| super::sign_in::form(page, "", "/", problem.whole())).await,
    }
}
