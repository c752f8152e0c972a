//! Styles, scripts and the icon. A URL holds its content's hash, so browsers keep each for good.

use std::sync::{LazyLock, OnceLock};

use actix_web::http::header;
use actix_web::{HttpResponse, web};

use super::{PageError, PageResult};
use crate::crypto::Digest;
use crate::rewriter::strip_types;

/// A `.ts` file is served as JavaScript, and is loaded with `<script type="module">`.
const FILES: &[(&str, &str)] = &[
    (
        "site.css",
        concat!(
            include_str!("assets/base.css"),
            include_str!("assets/layout.css"),
            include_str!("assets/forms.css"),
            include_str!("assets/components.css"),
            include_str!("assets/pages.css"),
            include_str!("assets/activity.css")
        ),
    ),
    ("site.ts", include_str!("assets/site.ts")),
    ("console.ts", include_str!("assets/console.ts")),
    ("controller.ts", include_str!("assets/controller.ts")),
    ("dashboard.css", include_str!("assets/dashboard.css")),
    ("dashboard.ts", include_str!("assets/dashboard.ts")),
    ("icon.svg", include_str!("assets/icon.svg")),
];

struct Asset {
    name: &'static str,
    source: &'static str,
    url: String,
    body: OnceLock<String>,
}

fn find(name: &str) -> Option<&'static Asset> {
    static ASSETS: LazyLock<Vec<Asset>> = LazyLock::new(|| {
        let url = |name, source| format!("/assets/{name}?v={:.12}", Digest::of(source).to_string());
        let asset = |&(name, source)| Asset { name, source, url: url(name, source), body: OnceLock::new() };
        FILES.iter().map(asset).collect()
    });
    ASSETS.iter().find(|asset| asset.name == name)
}

/// For templates: `{{ crate::doors::web::asset("site.css") }}`.
pub fn asset(name: &str) -> &'static str {
    &find(name).expect("templates name only listed assets").url
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.route("/assets/{name}", web::get().to(serve));
}

async fn serve(name: web::Path<String>) -> PageResult {
    let asset = find(&name).ok_or_else(PageError::not_found)?;
    let (content_type, body): (_, &str) = match name.rsplit('.').next() {
        Some("css") => ("text/css; charset=utf-8", asset.source),
        Some("svg") => ("image/svg+xml", asset.source),
        _ => ("text/javascript; charset=utf-8", asset.body.get_or_init(|| strip_types(asset.source))),
    };
    Ok(HttpResponse::Ok()
        .content_type(content_type)
        .insert_header((header::CACHE_CONTROL, "public, max-age=31536000, immutable"))
        .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .body(body))
}
