//! New accounts, and invitations to existing ones.

use actix_web::web;
use askama::Template;

use super::sign_in::{Credentials, Next};
use crate::accounts::Credential;
use crate::doors::kit::format::link;
use crate::doors::kit::{Form, Nothing, Page, PageError, PageResult, Problem, Rooms, SignedIn, again, safe_next};
use crate::library::ExportError;
use crate::model::Purpose;

#[derive(Template)]
#[template(path = "sign_up.html", config = "src/doors/askama.toml")]
struct View<'a> {
    page: &'a Page,
    title: &'a str,
    lead: String,
    email: &'a str,
    /// The email is an invitation's.
    fixed: bool,
    invitation: &'a str,
    next: &'a str,
    problem: Problem,
}

#[derive(Template)]
#[template(path = "join.html", config = "src/doors/askama.toml")]
struct Join<'a> {
    page: &'a SignedIn,
    invited: &'a str,
    workspace: &'a str,
    issuer: String,
    /// How many would come along.
    exports: usize,
    invitation: &'a str,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.service(web::resource("/sign-up").get(show_open).post(create));
    config.service(web::resource("/join/{link}").get(show_invitation).post(create));
    config.route("/join/{link}/accept", web::post().to(accept));
}

async fn show_open(page: Page, query: web::Query<Next>) -> PageResult {
    match page.user {
        Some(_) => Ok(page.redirect(safe_next(&query.next))),
        None => form(&page, "", safe_next(&query.next), Problem::default()).await,
    }
}

async fn show_invitation(page: Page, secret: web::Path<String>) -> PageResult {
    let accounts = &page.rooms.accounts;
    let invitation = match accounts.invitation(&secret).await {
        Ok(invitation) => invitation,
        Err(error) => return page.refuse_link(error),
    };
    let Purpose::Member { email, workspace, .. } = &invitation.purpose else {
        return form(&page, "", "/", Problem::default()).await;
    };
    if page.user.is_none() {
        return form(&page, "", "/", Problem::default()).await;
    }
    let workspace = accounts.workspace_name(*workspace).await?;
    let issuer = match invitation.issued_by {
        Some(issuer) => accounts.user(issuer).await?.map(|issuer| issuer.email).unwrap_or_default(),
        None => String::new(),
    };
    let page = page.signed_in()?;
    let exports = page.rooms.exports.count_own(&page.user).await?;
    let view = Join { exports, page: &page, invited: email, workspace: &workspace, issuer, invitation: &secret };
    Ok(page.dialog("Join a workspace", &view))
}

/// It looks the same whether or not an invited email has an account, since whoever invites can open it too.
async fn form(page: &Page, typed: &str, next: &str, problem: Problem) -> PageResult {
    let secret = page.request.match_info().get("link");
    let purpose = match secret {
        Some(secret) => Some(page.rooms.accounts.invitation(secret).await?.purpose),
        None if page.is_sign_up_open() => None,
        None => return Err(PageError::forbidden("a new account needs an invitation: ask the gateway's operator")),
    };
    let (title, lead) = match &purpose {
        Some(Purpose::Setup) => {
            ("Set up this gateway", "The first account is its operator, who invites others.".into())
        }
        Some(Purpose::Member { workspace, .. }) => {
            let name = page.rooms.accounts.workspace_name(*workspace).await?;
            ("Create your account", format!("You are invited to the workspace “{name}”."))
        }
        _ => ("Create your account", "Next you will connect your controller and your AI client.".into()),
    };
    let invited = purpose.as_ref().and_then(Purpose::email);
    let email = invited.unwrap_or(typed);
    let fixed = invited.is_some();
    let invitation = secret.unwrap_or_default();
    Ok(page.dialog(title, &View { page, title, lead, email, fixed, invitation, next, problem }))
}

impl View<'_> {
    /// A member who has an account signs in, and comes back to accept.
    fn sign_in_link(&self) -> String {
        link("/sign-in", &[("next", if self.fixed { self.page.request.path() } else { self.next })])
    }
}

async fn create(page: Page, Form(Credentials { email, password, next }): Form<Credentials>) -> PageResult {
    let accounts = &page.rooms.accounts;
    let secret = page.request.match_info().get("link");
    let next = safe_next(&next);
    match accounts.sign_up(&email, Credential::Password(password), secret, page.ip()).await {
        Ok(user) => page.enter(&accounts.start_session(user.id).await?, page.redirect(next)).await,
        Err(error) => again(error, async |problem| form(&page, &email, next, problem).await).await,
    }
}

async fn accept(page: SignedIn, secret: web::Path<String>, _: Form<Nothing>) -> PageResult {
    let Rooms { accounts, exports, .. } = &**page.rooms;
    if let Purpose::Member { workspace, email, .. } = accounts.invitation(&secret).await?.purpose
        && email == page.user.email
    {
        match exports.check_move(&page.user, workspace).await {
            Ok(()) => {}
            Err(ExportError::Store(error)) => return Err(error.into()),
            Err(refusal) => return Ok(page.refused(&format!("/join/{secret}"), refusal)),
        }
    }
    let joined = accounts.join_workspace(&page.user, &secret).await;
    let moved = if joined.is_ok() { exports.bring_along(&page.user).await? } else { Vec::new() };
    let renamed: Vec<_> = moved.iter().filter(|export| export.is != export.was).collect();
    let news = match renamed.as_slice() {
        [] if moved.is_empty() => String::new(),
        [] => " with your exports".into(),
        [one] => format!(" with your exports. It had one named {}, so yours is now {}", one.was, one.is),
        many => format!(" with your exports. It had the names of {} of them, which now end in a number", many.len()),
    };
    page.report("/workspace", joined, &format!("you have joined this workspace{news}"))
}
