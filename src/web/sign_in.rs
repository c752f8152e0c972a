//! Signing in and out.

use actix_web::web;
use askama::Template;
use serde::Deserialize;

use super::session::safe_next;
use super::{Form, Nothing, Page, PageResult, Problem, cookies};
use crate::crypto::Secret;

#[derive(Template)]
#[template(path = "sign_in.html", config = "src/web/askama.toml")]
struct View<'a> {
    page: &'a Page,
    email: &'a str,
    next: &'a str,
    problem: Problem,
}

#[derive(Deserialize)]
struct Next {
    #[serde(default)]
    next: String,
}

#[derive(Deserialize)]
struct Fields {
    email: String,
    password: Secret,
    #[serde(default)]
    next: String,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.service(web::resource("/sign-in").get(show).post(sign_in)).route("/sign-out", web::post().to(sign_out));
}

async fn show(page: Page, query: web::Query<Next>) -> PageResult {
    let next = safe_next(&query.next);
    if page.user.is_some() {
        return Ok(page.redirect(next));
    }
    Ok(page.dialog("Sign in", &View { page: &page, email: "", next, problem: Problem::default() }))
}

async fn sign_in(page: Page, Form(form): Form<Fields>) -> PageResult {
    let next = safe_next(&form.next);
    let Some(session) = page.site.accounts.sign_in(&form.email, form.password).await? else {
        let problem = Problem::new("", "the email or the password is wrong");
        return Ok(page.dialog_as(
            problem.status(),
            "Sign in",
            &View { page: &page, email: &form.email, next, problem },
        ));
    };
    let mut response = page.redirect(next);
    let lifetime = page.site.services.limits().session_lifetime;
    page.site.set_cookie(&mut response, cookies::SESSION, session.expose(), Some(lifetime));
    Ok(response)
}

async fn sign_out(page: Page, _: Form<Nothing>) -> PageResult {
    if let Some(session) = cookies::read(&page.request, cookies::SESSION) {
        page.site.accounts.sign_out(&session).await?;
    }
    let mut response = page.done("/sign-in", "you are signed out");
    page.site.remove_cookie(&mut response, cookies::SESSION);
    Ok(response)
}
