//! Signing in and out, and setting a password through a reset link.

use actix_web::{HttpResponse, web};
use askama::Template;
use serde::Deserialize;

use crate::crypto::Secret;
use crate::doors::kit::format::link;
use crate::doors::kit::{Form, Page, PageResult, Problem, again, cookies, safe_next};
use crate::store::StoreResult;

#[derive(Template)]
#[template(path = "sign_in.html", config = "src/doors/askama.toml")]
struct View<'a> {
    page: &'a Page,
    email: &'a str,
    next: &'a str,
    problem: Problem,
}

#[derive(Template)]
#[template(path = "reset.html", config = "src/doors/askama.toml")]
struct Reset<'a> {
    page: &'a Page,
    email: String,
    problem: Problem,
}

#[derive(Deserialize)]
pub(super) struct Next {
    #[serde(default)]
    pub(super) next: String,
}

#[derive(Deserialize)]
pub(super) struct Credentials {
    pub(super) email: String,
    pub(super) password: Secret,
    #[serde(default)]
    pub(super) next: String,
}

#[derive(Deserialize)]
struct NewPassword {
    password: Secret,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.service(web::resource("/sign-in").get(show).post(sign_in)).route("/sign-out", web::post().to(sign_out));
    config.service(web::resource("/reset/{link}").get(show_reset).post(reset));
}

impl Page {
    /// Hands the browser its new session, in place of any that it had.
    pub(super) async fn enter(&self, session: &Secret, mut response: HttpResponse) -> PageResult {
        self.end_session().await?;
        let lifetime = self.rooms.services.limits().session_lifetime;
        self.rooms.set_cookie(&mut response, cookies::SESSION, session.expose(), Some(lifetime));
        Ok(response)
    }

    async fn end_session(&self) -> StoreResult<()> {
        match cookies::read(&self.request, cookies::SESSION) {
            Some(session) => self.rooms.accounts.sign_out(&session, self.ip()).await,
            None => Ok(()),
        }
    }
}

impl View<'_> {
    fn sign_up_link(&self) -> String {
        link("/sign-up", &[("next", self.next)])
    }
}

pub(super) fn form(page: &Page, email: &str, next: &str, problem: Problem) -> PageResult {
    Ok(page.dialog("Sign in", &View { page, email, next, problem }))
}

async fn show(page: Page, query: web::Query<Next>) -> PageResult {
    let next = safe_next(&query.next);
    if page.user.is_some() {
        return Ok(page.redirect(next));
    }
    form(&page, "", next, Problem::default())
}

async fn sign_in(page: Page, Form(Credentials { email, password, next }): Form<Credentials>) -> PageResult {
    let email = email.as_str();
    let next = safe_next(&next);
    match page.rooms.accounts.sign_in(email, password, page.ip()).await {
        Ok(session) => page.enter(&session, page.redirect(next)).await,
        Err(error) => again(error, async |problem| form(&page, email, next, problem)).await,
    }
}

async fn sign_out(page: Page, Form(form): Form<Next>) -> PageResult {
    page.end_session().await?;
    let to = if form.next.is_empty() { "/sign-in" } else { safe_next(&form.next) };
    let mut response = page.done(to, "you are signed out");
    page.rooms.remove_cookie(&mut response, cookies::SESSION);
    Ok(response)
}

fn reset_form(page: &Page, email: String, problem: Problem) -> PageResult {
    Ok(page.dialog("Choose a new password", &Reset { page, email, problem }))
}

async fn show_reset(page: Page, link: web::Path<String>) -> PageResult {
    match page.rooms.accounts.user_to_reset(&link).await {
        Ok(user) => reset_form(&page, user.email, Problem::default()),
        Err(error) => page.refuse_link(error),
    }
}

async fn reset(page: Page, link: web::Path<String>, Form(form): Form<NewPassword>) -> PageResult {
    let accounts = &page.rooms.accounts;
    match accounts.reset_password(&link, form.password, page.ip()).await {
        Ok(user) => {
            let session = accounts.admit(&user, "reset link", page.ip()).await?;
            page.enter(&session, page.done("/", "your password is changed")).await
        }
        Err(error) => {
            again(error, async |problem| reset_form(&page, accounts.user_to_reset(&link).await?.email, problem)).await
        }
    }
}
