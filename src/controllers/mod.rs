//! Saved controllers: their settings and pins, Test connection, sessions, and their Swagger documents.

mod attempts;
mod candidate;
mod catalogs;
mod checkup;
mod credentials;
mod health;
mod pins;
mod session;

use std::sync::Arc;

pub use self::attempts::{Attempts, minutes};
use self::catalogs::Catalogs;
pub use self::catalogs::Connection;
pub use self::catalogs::LookUp;
pub(crate) use self::catalogs::Missing;
pub use self::checkup::{Certificate, Sighting};
pub use self::credentials::{ControllerForm, SaveError};
pub use self::pins::{Approval, MAX_PINS};
pub use self::session::{PASSWORD, RequestPermit, Session};
use crate::model::{ControllerRecord, UserId};
use crate::services::Services;
use crate::store::StoreResult;

#[derive(Clone)]
pub struct Controllers {
    services: Arc<Services>,
    catalogs: Catalogs,
}

impl Controllers {
    pub fn new(services: Arc<Services>) -> Controllers {
        Controllers { services, catalogs: Catalogs::default() }
    }

    /// The user's controller, if they have saved one.
    pub async fn saved(&self, user: UserId) -> StoreResult<Option<ControllerRecord>> {
        self.services.store.controller(user).await
    }
}
