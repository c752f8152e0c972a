//! `/console`. Its script sends programs to `/api/v1/runs`, and browses the catalog here, which is no run.

use actix_web::{HttpResponse, web};
use askama::Template;
use serde::Deserialize;
use serde_json::json;

use crate::catalog::Catalog;
use crate::controllers::LookUp;
use crate::doors::kit::format::sentence;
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
    receipt_milliseconds: u128,
}

/// What the console asks of the catalog. A program's primitives take the same.
#[derive(Deserialize)]
struct Question {
    query: Option<String>,
    surface: Option<String>,
    tag: Option<String>,
    method: Option<String>,
    path: Option<String>,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.route("/console", web::get().to(show));
    config.route("/console/endpoints", web::get().to(look_up));
}

async fn show(visit: SignedIn) -> PageResult {
    let services = &visit.rooms.services;
    let view = View {
        has_controller: visit.rooms.controllers.saved(visit.user.id).await?.is_some(),
        examples: examples::ALL,
        max_changes: services.limits().changes_per_run,
        receipt_milliseconds: services.limits().receipt_lifetime.as_millis(),
    };
    Ok(visit.render("Console", &view))
}

/// Gives `found`, or a `problem` to show.
async fn look_up(visit: SignedIn, question: web::Query<Question>) -> PageResult {
    let Question { query, surface, tag, method, path } = question.0;
    let (primitive, argument): (LookUp, _) = match (query, tag, path) {
        (Some(query), ..) => (Catalog::search_endpoints, json!({ "query": query })),
        (_, Some(tag), _) => (Catalog::list_endpoints_by_tag, json!({ "surface": surface, "tag": tag, "limit": 200 })),
        (.., Some(path)) => {
            let operation = json!({ "surface": surface, "method": method, "path": path, "format": "typescript" });
            (Catalog::get_endpoint_details, operation)
        }
        _ => (Catalog::list_tags, json!({})),
    };
    Ok(HttpResponse::Ok().json(match visit.rooms.controllers.look_up(visit.user.id, primitive, argument).await? {
        Ok(found) => json!({ "found": found }),
        Err(problem) => json!({ "problem": sentence(&problem) }),
    }))
}
