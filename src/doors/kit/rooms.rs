//! What a door calls inward.

use std::sync::Arc;

use actix_web::{HttpRequest, web};

use crate::accounts::{AccountResult, Accounts};
use crate::audit::Audit;
use crate::controllers::Controllers;
use crate::files::Files;
use crate::library::Exports;
use crate::model::UserId;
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

    /// The account goes first, since that step can be refused, and ends all its sessions and tokens at once.
    pub async fn delete_account(&self, user: UserId) -> AccountResult<()> {
        let rooms = self.clone();
        // A task of its own, so that a client that hangs up leaves no ticket logged on.
        let deletion = actix::spawn(async move {
            let workspace = rooms.accounts.close_account(user).await?;
            rooms.controllers.delete_controller(user).await?;
            rooms.accounts.erase_account(user).await?;
            Ok(rooms.exports.rescue_from(workspace).await?)
        });
        deletion.await.expect("deleting does not panic")
    }
}
