//! `/library`: the workspace's exports, the programs that ship with the gateway, and the types of their globals.

use actix_web::http::header::{ContentDisposition, ContentType};
use actix_web::{HttpResponse, web};
use askama::Template;

use crate::doors::kit::{PageResult, SignedIn};
use crate::examples::{self, Example};
use crate::library::{DailyQuota, ExportView};

#[derive(Template)]
#[template(path = "library.html", config = "src/doors/askama.toml")]
struct View<'a> {
    page: &'a SignedIn,
    exports: Vec<ExportView>,
    quota: DailyQuota,
    examples: &'static [Example],
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.service(web::resource(["/library", "/examples"]).get(show));
    config.route("/examples/globals.d.ts", web::get().to(globals));
}

pub(super) async fn show(page: SignedIn) -> PageResult {
    let exports = page.rooms.exports.list(&page.user).await?;
    let quota = page.rooms.exports.daily_quota(page.user.workspace).await?;
    Ok(page.render("Library", &View { page: &page, exports, quota, examples: examples::ALL }))
}

async fn globals() -> HttpResponse {
    HttpResponse::Ok()
        .content_type(ContentType::plaintext())
        .insert_header(ContentDisposition::attachment("globals.d.ts"))
        .body(examples::GLOBALS)
}
