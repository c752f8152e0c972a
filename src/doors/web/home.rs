//! `/`: what this is, for a visitor, and the next step, for a user.

use actix_web::web;
use askama::Template;

use crate::doors::kit::{Page, PageResult};

#[derive(Template)]
#[template(path = "welcome.html", config = "src/doors/askama.toml")]
struct Welcome {
    open: bool,
}

#[derive(Template)]
#[template(path = "home.html", config = "src/doors/askama.toml")]
struct Home {
    controller: Option<String>,
    has_client: bool,
    mcp_url: String,
    quota: crate::accounts::Quota,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.route("/", web::get().to(show));
}

async fn show(page: Page) -> PageResult {
    let services = &page.rooms.services;
    let Some(user) = &page.user else { return Ok(page.dialog("Welcome", &Welcome { open: page.is_sign_up_open() })) };
    let controller = page.rooms.controllers.saved(user.id).await?;
    let home = Home {
        controller: controller.map(|saved| if saved.label.is_empty() { saved.host } else { saved.label }),
        has_client: page.rooms.accounts.has_tokens(user.id).await?,
        mcp_url: format!("{}/mcp", services.public_url),
        quota: page.rooms.accounts.quota(user.id).await?,
    };
    Ok(page.render("Home", &home))
}
