//! The scripts and styles of single pages.

use actix_web::web;

use crate::doors::kit::assets::{Asset, SHARED};

static ASSETS: [Asset; 4] = [
    Asset::new("console.ts", include_str!("assets/console.ts")),
    Asset::new("dashboard.css", include_str!("assets/dashboard.css")),
    Asset::new("dashboard.ts", include_str!("assets/dashboard.ts")),
    Asset::new("home.ts", include_str!("assets/home.ts")),
];

/// For templates: `{{ crate::doors::web::asset("console.ts") }}`.
pub fn asset(name: &str) -> &'static str {
    Asset::url_among(&ASSETS, name)
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    for asset in SHARED.iter().chain(&ASSETS) {
        asset.route(config);
    }
}
