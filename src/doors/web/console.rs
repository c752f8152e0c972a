//! `/console`. Its script sends programs to `/api/v1/runs`, and browses the catalog through programs too.

use actix_web::web;
use askama::Template;

use crate::doors::kit::{PageResult, SignedIn};
use crate::examples::{self, Example};

const FIRST_PROGRAM: &str = r#"const request = { method: "POST", path: "/query/ap" };
const fields = ["deviceName", "apMac", "model", "status"];
const aps = await paginate(request, { fields, max: 25 });
return aps.ok ? aps.list : aps;"#;

#[derive(Template)]
#[template(path = "console.html", config = "src/doors/askama.toml")]
struct View {
    has_controller: bool,
    examples: &'static [Example],
    max_changes: usize,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.route("/console", web::get().to(show));
}

async fn show(visit: SignedIn) -> PageResult {
    let services = &visit.rooms.services;
    let view = View {
        has_controller: visit.rooms.controllers.saved(visit.user.id).await?.is_some(),
        examples: examples::ALL,
        max_changes: services.limits().changes_per_run,
    };
    Ok(visit.render("Console", &view))
}
