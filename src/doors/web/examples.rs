//! `/examples`: the programs that ship with the gateway, and the types of their globals.

use actix_web::http::header::{ContentDisposition, ContentType};
use actix_web::{HttpResponse, web};
use askama::Template;

use crate::doors::kit::{PageResult, SignedIn};
use crate::examples::{self, Example};

#[derive(Template)]
#[template(path = "examples.html", config = "src/doors/askama.toml")]
struct View {
    examples: &'static [Example],
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.route("/examples", web::get().to(show));
    config.route("/examples/globals.d.ts", web::get().to(globals));
}

async fn show(visit: SignedIn) -> PageResult {
    Ok(visit.render("Examples", &View { examples: examples::ALL }))
}

async fn globals() -> HttpResponse {
    HttpResponse::Ok()
        .content_type(ContentType::plaintext())
        .insert_header(ContentDisposition::attachment("globals.d.ts"))
        .body(examples::GLOBALS)
}
