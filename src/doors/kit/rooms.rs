//! What a door calls inward.

use std::sync::Arc;

use actix_web::{HttpRequest, web};

use crate::accounts::Accounts;
use crate::audit::Audit;
use crate::controllers::Controllers;
use crate::files::Files;
use crate::library::Exports;
use crate::runs::Runs;
use crate::services::Services;

#[derive(Clone)]
pub struct Rooms {
    pub services: Arc<Services>,
    pub accounts: Accounts,
    pub controllers: Controllers,
    pub audit: Arc<Audit>,
    pub files: Files,
    pub runs: Runs,
    pub exports: Exports,
}

impl Rooms {
    pub fn of(request: &HttpRequest) -> &web::Data<Rooms> {
        request.app_data().expect("the gateway registers its rooms")
    }
}
