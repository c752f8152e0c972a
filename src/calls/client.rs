//! One run's use of a controller: its requests and its Swagger documents, counted against the run's memory.

use std::cell::Cell;
use std::sync::Arc;

use super::CallResult;
use crate::catalog::{Catalog, Document};
use crate::controllers::{Connection, Controllers, Missing};
use crate::model::Surface;
use crate::sandbox::{Charge, Meter};
use crate::smartzone::{CallError, Download, Reply, Request};

pub(crate) struct Client<'a> {
    controllers: &'a Controllers,
    pub connection: &'a Connection,
    pub meter: Arc<Meter>,
    is_closed: Cell<bool>,
}

impl<'a> Client<'a> {
    pub(super) fn new(controllers: &'a Controllers, connection: &'a Connection, meter: Arc<Meter>) -> Client<'a> {
        Client { controllers, connection, meter, is_closed: Cell::new(false) }
    }

    pub async fn document(&self, surface: Surface) -> Result<Arc<Document>, Missing> {
        let charge = self.meter.charge(0);
        self.controllers.document(self.connection, surface, move |bytes| charge.set(bytes)).await
    }

    /// With one surface's document, if there is one.
    pub(super) async fn catalog(&self, surface: Surface) -> Catalog {
        let document = self.document(surface).await.ok();
        match surface {
            Surface::Wsg => Catalog { wsg: document, switchm: None },
            Surface::Switchm => Catalog { wsg: None, switchm: document },
        }
    }

    /// Only a request that changes nothing may be sent again after an upgrade.
    pub(super) async fn read(
        &self,
        request: &Request,
        charge: &Charge,
        download: Option<Download<'_>>,
    ) -> CallResult<Reply> {
        let mut slot = self.connection.session.slot().await?;
        slot.download = download;
        self.check_open()?;
        let reply = slot.send(request, &|bytes| charge.set(bytes)).await?;
        match slot.follow_upgrade(&reply).await {
            true => slot.send(request, &|bytes| charge.set(bytes)).await,
            false => Ok(reply),
        }
    }

    pub(super) fn close(&self) {
        self.is_closed.set(true);
    }

    pub(super) fn check_open(&self) -> CallResult<()> {
        if self.is_closed.get() { Err(CallError::not_permitted("the run has ended")) } else { Ok(()) }
    }
}
