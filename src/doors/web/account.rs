//! `/account`: the password, single sign-on, and deletion.

use actix_web::web;
use askama::Template;
use serde::Deserialize;

use crate::crypto::Secret;
use crate::doors::kit::{Form, Nothing, PageResult, Problem, SignedIn, again, cookies};

#[derive(Template)]
#[template(path = "account.html", config = "src/doors/askama.toml")]
struct View<'a> {
    page: &'a SignedIn,
    workspace: String,
    problem: Problem,
}

#[derive(Template)]
#[template(path = "account_delete.html", config = "src/doors/askama.toml")]
struct Delete<'a> {
    page: &'a SignedIn,
    email: &'a str,
    problem: Problem,
}

#[derive(Deserialize)]
struct PasswordChange {
    current_password: Option<Secret>,
    password: Secret,
}

#[derive(Deserialize)]
struct Deletion {
    email: String,
    current_password: Option<Secret>,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config
        .route("/account", web::get().to(async |page: SignedIn| show(&page, Problem::default()).await))
        .route("/account/password", web::post().to(change_password))
        .route("/account/unlink", web::post().to(unlink))
        .service(web::resource("/account/delete").get(show_delete).post(delete));
}

async fn show(page: &SignedIn, problem: Problem) -> PageResult {
    let workspace = page.rooms.accounts.workspace_name(page.user.workspace).await?;
    Ok(page.render("Account", &View { page, workspace, problem }))
}

async fn change_password(page: SignedIn, Form(form): Form<PasswordChange>) -> PageResult {
    match page
        .rooms
        .accounts
        .change_password(&page.caller, &page.user, form.current_password, form.password, page.ip())
        .await
    {
        Ok(()) => Ok(page.done("/account", "your password is changed, and your other browsers are signed out")),
        Err(error) => again(error, async |problem| show(&page, problem).await).await,
    }
}

async fn unlink(page: SignedIn, _: Form<Nothing>) -> PageResult {
    let unlinked = page.rooms.accounts.set_identity(&page.user, None, page.ip()).await;
    page.report("/account", unlinked, "from now on you sign in with your password")
}

async fn show_delete(page: SignedIn) -> PageResult {
    Ok(page.dialog("Delete your account", &Delete { page: &page, email: "", problem: Problem::default() }))
}

async fn delete(page: SignedIn, Form(form): Form<Deletion>) -> PageResult {
    let deletion = async {
        page.rooms.accounts.confirm_email(&page.user, &form.email)?;
        page.rooms.accounts.confirm(&page.caller, &page.user, form.current_password, page.ip()).await?;
        page.rooms.delete_account(page.user.id).await
    };
    if let Err(error) = deletion.await {
        return again(error, async |problem| {
            Ok(page.dialog("Delete your account", &Delete { page: &page, email: &form.email, problem }))
        })
        .await;
    }
    let mut response = page.done("/", "your account is deleted");
    page.rooms.remove_cookie(&mut response, cookies::SESSION);
    Ok(response)
}
