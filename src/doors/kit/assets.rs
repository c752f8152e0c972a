//! Styles, scripts and the icon. A URL holds its content's hash, so browsers keep each for good.

use std::sync::OnceLock;

use actix_web::http::header;
use actix_web::{HttpResponse, web};

use crate::crypto::Digest;
use crate::rewriter::strip_types;

/// What every page loads.
pub static SHARED: [Asset; 4] = [
    Asset::new(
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
    Asset::new("site.ts", include_str!("assets/site.ts")),
    Asset::new("forms.ts", include_str!("assets/forms.ts")),
    Asset::new("icon.svg", include_str!("assets/icon.svg")),
];

/// A `.ts` file is served as JavaScript, and is loaded with `<script type="module">`.
pub struct Asset {
    name: &'static str,
    source: &'static str,
    url: OnceLock<String>,
    script: OnceLock<String>,
}

impl Asset {
    pub const fn new(name: &'static str, source: &'static str) -> Asset {
        Asset { name, source, url: OnceLock::new(), script: OnceLock::new() }
    }

    pub fn url_among(assets: &'static [Asset], name: &str) -> &'static str {
        let asset = assets.iter().find(|asset| asset.name == name).expect("templates name only listed assets");
        asset.url.get_or_init(|| format!("/assets/{name}?v={:.12}", Digest::of(asset.source).to_string()))
    }

    pub fn route(&'static self, config: &mut web::ServiceConfig) {
        config.route(&format!("/assets/{}", self.name), web::get().to(move || async move { self.serve() }));
    }

    fn serve(&'static self) -> HttpResponse {
        let (content_type, body): (_, &str) = match self.name.rsplit('.').next() {
            Some("css") => ("text/css; charset=utf-8", self.source),
            Some("svg") => ("image/svg+xml", self.source),
            _ => ("text/javascript; charset=utf-8", self.script.get_or_init(|| strip_types(self.source))),
        };
        HttpResponse::Ok()
            .content_type(content_type)
            .insert_header((header::CACHE_CONTROL, "public, max-age=31536000, immutable"))
            .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
            .body(body)
    }
}

/// For the layout: `{{ crate::doors::kit::assets::shared("site.css") }}`.
pub fn shared(name: &str) -> &'static str {
    Asset::url_among(&SHARED, name)
}
