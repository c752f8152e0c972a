//! The web app: pages rendered on the server, with their assets inside the binary.
//!
//! A handler takes a [`Page`] (anyone) or a [`SignedIn`], and a [`Form`] if it changes something. Its template holds
//! only what goes inside `<main>`, built from `templates/ui.html` and the classes of `assets/*.css`, and is declared
//! with `#[template(path = "NAME.html", config = "src/doors/web/askama.toml")]`. No inline script or style is allowed.

pub mod account;
mod activity;
mod assets;
mod connect;
mod console;
mod controller;
mod cookies;
pub mod csrf;
mod dashboard;
mod error;
mod examples;
mod exports;
mod form;
pub mod format;
mod home;
mod navigation;
mod oidc;
pub mod operator;
mod page;
mod paging;
mod refusal;
mod runs;
mod session;
mod setup;
mod sign_in;
mod sign_up;
pub mod workspace;

use actix_web::web;

pub use self::assets::asset;
pub use self::error::{PageError, PageResult};
pub use self::form::{Form, Nothing, Problem};
pub use self::page::Page;
pub use self::paging::{Pager, Paging};
pub use self::refusal::Refusal;
pub use self::session::{SignedIn, session};
pub use self::setup::bridge_configuration;

pub fn routes(config: &mut web::ServiceConfig) {
    let bad_query = web::QueryConfig::default().error_handler(|error, _| PageError::bad_request(error).into());
    let bad_path = web::PathConfig::default().error_handler(|_, _| PageError::not_found().into());
    config.app_data(bad_query).app_data(bad_path);
    config.default_service(web::to(async || PageResult::Err(PageError::not_found())));
    config.configure(activity::routes);
    config.configure(assets::routes);
    config.configure(connect::routes);
    config.configure(console::routes);
    config.configure(controller::routes);
    config.configure(dashboard::routes);
    config.configure(examples::routes);
    config.configure(exports::routes);
    config.configure(home::routes);
    config.configure(runs::routes);
    config.configure(sign_in::routes);
    config.configure(sign_up::routes);
    config.configure(oidc::routes);
    config.configure(account::routes);
    config.configure(workspace::routes);
    config.configure(operator::routes);
}
