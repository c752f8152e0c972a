//! One run's use of a controller: its requests and its Swagger documents, counted against the run's memory.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::CallResult;
use super::reading::Flaw;
use super::recent_reads::RecentReads;
use crate::catalog::{Catalog, Class, Document};
use crate::controllers::{Connection, Controllers, Missing};
use crate::model::Surface;
use crate::reversal::ApiCall;
use crate::sandbox::{Charge, Meter};
use crate::smartzone::{CallError, Download, ErrorKind, Reply, Request};

pub(crate) struct Client<'a> {
    controllers: &'a Controllers,
    pub connection: &'a Connection,
    pub meter: Arc<Meter>,
    pub(super) recent: RefCell<RecentReads>,
    is_closed: Cell<bool>,
}

impl<'a> Client<'a> {
    pub(super) fn new(controllers: &'a Controllers, connection: &'a Connection, meter: Arc<Meter>) -> Client<'a> {
        Client { controllers, connection, meter, recent: RefCell::default(), is_closed: Cell::new(false) }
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
        self.read_unless(|| self.check_open(), request, charge, download).await
    }

    async fn read_unless(
        &self,
        refusal: impl FnOnce() -> CallResult<()>,
        request: &Request,
        charge: &Charge,
        download: Option<Download<'_>>,
    ) -> CallResult<Reply> {
        let mut request_permit = self.connection.session.request_permit().await?;
        request_permit.download = download;
        refusal()?;
        let reply = request_permit.send(request, &|bytes| charge.set(bytes)).await?;
        match request_permit.follow_upgrade(&reply).await {
            true => request_permit.send(request, &|bytes| charge.set(bytes)).await,
            false => Ok(reply),
        }
    }

    /// The gateway's own look at an object, unless the run has only just read it.
    pub(super) async fn look_up(&self, read: &ApiCall) -> CallResult<Arc<Reply>> {
        let recent = self.recent.borrow().find(read);
        match recent {
            Some(reply) => Ok(reply),
            None => self.check_open().map(|()| self.look_afresh(read))?.await,
        }
    }

    /// The reply is unmasked, and is the API's own. This works after the run has ended, for reading back.
    pub(super) async fn look_afresh(&self, read: &ApiCall) -> CallResult<Arc<Reply>> {
        let pending = self.recent.borrow_mut().begin(read.clone());
        let reply = self.read_unless(|| Ok(()), &read.request()?, &self.meter.charge(0), None).await;
        // Whatever became of the read, the change that it was for has not been sent.
        let reply = reply.map_err(|error| CallError::new(error.kind, error.message))?;
        let flaw = Flaw::of_whole(&reply, Class::default(), true).and_then(Flaw::message);
        let is_passing = matches!(reply.status, 300..400 | 429 | 502..=504);
        if is_passing || (reply.is_success() && flaw.is_some()) {
            let why = flaw.filter(|_| !is_passing).map(String::from);
            let why = why.unwrap_or_else(|| format!("the controller answered {}. Try again later.", reply.status));
            return Err(CallError::new(ErrorKind::NetworkError, why));
        }
        self.recent.borrow_mut().end(pending, &reply, |bytes| self.meter.charge(bytes));
        Ok(Arc::new(reply))
    }

    pub(super) fn close(&self) {
        self.is_closed.set(true);
    }

    pub(super) fn check_open(&self) -> CallResult<()> {
        if self.is_closed.get() { Err(CallError::not_permitted("the run has ended")) } else { Ok(()) }
    }
}
