//! `/account`: the password, single sign-on, and deletion.

use actix_web::web;
use askama::Template;
use serde::Deserialize;

use super::refusal::again;
use super::{Form, Nothing, PageResult, Problem, SignedIn, cookies};
use crate::accounts::AccountResult;
use crate::crypto::Secret;
use crate::doors::kit::Rooms;
use crate::model::{Caller, UserId, UserRecord};

#[derive(Template)]
#[template(path = "account.html", config = "src/doors/web/askama.toml")]
struct View<'a> {
    page: &'a SignedIn,
    workspace: String,
    problem: Problem,
}

#[derive(Template)]
#[template(path = "account_delete.html", config = "src/doors/web/askama.toml")]
struct Delete<'a> {
    page: &'a SignedIn,
    problem: Problem,
}

fn none() -> Secret {
    "".into()
}

#[derive(Deserialize)]
pub struct PasswordChange {
    #[serde(default = "none")]
    pub current_password: Secret,
    pub password: Secret,
}

#[derive(Deserialize)]
pub struct Deletion {
    pub email: String,
    #[serde(default = "none")]
    pub current_password: Secret,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config
        .route("/account", web::get().to(async |page: SignedIn| show(&page, Problem::default()).await))
        .route("/account/password", web::post().to(change_password))
        .route("/account/unlink", web::post().to(unlink))
        .service(web::resource("/account/delete").get(show_delete).post(delete));
}

impl Rooms {
    pub async fn delete_own_account(
        &self,
        caller: &Caller,
        user: &UserRecord,
        deletion: Deletion,
        ip: std::net::IpAddr,
    ) -> AccountResult<()> {
        self.accounts.confirm_email(user, &deletion.email)?;
        self.accounts.confirm(caller, user, deletion.current_password, ip).await?;
        self.delete_account(user.id).await
    }

    /// The account goes first, since that step can be refused, and ends all its sessions and tokens at once.
    pub async fn delete_account(&self, user: UserId) -> AccountResult<()> {
        let rooms = self.clone();
        // A task of its own, so that a client that hangs up leaves no ticket logged on.
        let deletion = actix::spawn(async move {
            rooms.services.store.delete_user(user, rooms.services.clock.now()).await??;
            rooms.controllers.delete_controller(user).await?;
            tracing::info!(%user, "an account was deleted");
            Ok(rooms.services.store.erase_user(user).await?)
        });
        deletion.await.expect("deleting does not panic")
    }
}

async fn show(page: &SignedIn, problem: Problem) -> PageResult {
    let workspace = page.rooms.services.store.workspace(page.user.workspace).await?.name;
    Ok(page.render("Account", &View { page, workspace, problem }))
}

async fn change_password(page: SignedIn, Form(form): Form<PasswordChange>) -> PageResult {
    let passwords = (form.current_password, form.password);
    match page.rooms.accounts.change_password(&page.caller, &page.user, passwords, page.ip()).await {
        Ok(()) => Ok(page.done("/account", "your password is changed, and your other browsers are signed out")),
        Err(error) => again(error, async |problem| show(&page, problem).await).await,
    }
}

async fn unlink(page: SignedIn, _: Form<Nothing>) -> PageResult {
    let unlinked = page.rooms.accounts.set_identity(&page.user, None, page.ip()).await;
    page.report("/account", unlinked, "from now on you sign in with your password")
}

async fn show_delete(page: SignedIn) -> PageResult {
    Ok(page.dialog("Delete your account", &Delete { page: &page, problem: Problem::default() }))
}

async fn delete(page: SignedIn, Form(form): Form<Deletion>) -> PageResult {
    if let Err(error) = page.rooms.delete_own_account(&page.caller, &page.user, form, page.ip()).await {
        return again(error, async |problem| Ok(page.dialog("Delete your account", &Delete { page: &page, problem })))
            .await;
    }
    let mut response = page.done("/", "your account is deleted");
    page.rooms.remove_cookie(&mut response, cookies::SESSION);
    Ok(response)
}
