//! The web app: pages rendered on the server, with their assets inside the binary.
//!
//! A handler takes the kit's `Page` (anyone) or `SignedIn`, and a `Form` if it changes something. It redirects
//! when it has acted, and answers a mistake with the form and an error's status. Its template holds
//! only what goes inside `<main>`, built from the kit's `templates/ui.html` and `assets/*.css`, and is declared
//! with `#[template(path = "NAME.html", config = "src/doors/askama.toml")]`. No inline script or style is allowed.

mod account;
mod assets;
mod condition;
mod connect;
mod console;
mod controller;
mod dashboard;
mod exports;
mod history;
mod home;
mod library;
mod oidc;
mod operator;
mod setup;
mod sign_in;
mod sign_up;
mod values;
mod workspace;

use actix_web::middleware::from_fn;
use actix_web::web;

pub use self::assets::asset;
pub use self::setup::bridge_configuration;
use super::kit::{PageError, forms_act_once, nearest_page};

pub fn routes(config: &mut web::ServiceConfig) {
    let bad_query = web::QueryConfig::default().error_handler(|_, _| PageError::bad_address().into());
    let bad_path = web::PathConfig::default().error_handler(|_, _| PageError::not_found().into());
    config.app_data(bad_query).app_data(bad_path);
    config
        .service(web::scope("").configure(pages).default_service(web::to(nearest_page)).wrap(from_fn(forms_act_once)));
}

fn pages(config: &mut web::ServiceConfig) {
    config.configure(history::routes);
    config.configure(assets::routes);
    config.configure(connect::routes);
    config.configure(console::routes);
    config.configure(controller::routes);
    config.configure(dashboard::routes);
    config.configure(library::routes);
    config.configure(exports::routes);
    config.configure(home::routes);
    config.configure(sign_in::routes);
    config.configure(sign_up::routes);
    config.configure(oidc::routes);
    config.configure(account::routes);
    config.configure(workspace::routes);
    config.configure(operator::routes);
}
