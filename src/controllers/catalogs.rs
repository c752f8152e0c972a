//! Gets each user's Swagger documents from their controller, and shares the parsed form by content.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use awc::http::Method;
use bytes::Bytes;
use indexmap::IndexMap;
use jiff::Timestamp;
use serde_json::Value;

use super::credentials::with_next_step;
use super::{Controllers, Session};
use crate::catalog::{Catalog, CatalogError, Document, content_hash};
use crate::config::Limits;
use crate::config::limits::{bytes, reached};
use crate::crypto::Digest;
use crate::keyed_semaphore::KeyedSemaphore;
use crate::model::{ControllerRecord, DocumentRecord, Surface, UserId};
use crate::services::Services;
use crate::smartzone::{Bounds, CallError, ErrorKind};
use crate::store::StoreResult;

/// How long a failed download is not tried again.
const RETRY_AFTER: Duration = Duration::from_secs(30);

/// A sentence that says why there is no document.
pub(crate) type Missing = String;

/// When a download last failed, and why.
type Failure = Option<(Timestamp, Missing)>;

/// One of the catalog's questions, such as [`Catalog::search_endpoints`].
pub type LookUp = fn(&Catalog, &Value, &Limits) -> Result<Value, CatalogError>;

#[derive(Clone)]
pub(super) struct Catalogs {
    /// Least recently used first.
    parsed: Arc<parking_lot::Mutex<IndexMap<Digest, Arc<Document>>>>,
    /// One parse at a time bounds their memory, and users who bring the same document wait for the first.
    parsing: Arc<tokio::sync::Mutex<()>>,
    /// One look-up at a time for each user, since it may download a document and no run is charged for that.
    look_ups: Arc<KeyedSemaphore<UserId>>,
}

impl Default for Catalogs {
    fn default() -> Catalogs {
        Catalogs { parsed: Arc::default(), parsing: Arc::default(), look_ups: Arc::new(KeyedSemaphore::new(1)) }
    }
}

/// One surface's document on one user's controller. It borrows nothing, so that a download can outlast a run.
struct Source {
    services: Arc<Services>,
    catalogs: Catalogs,
    session: Rc<Session>,
    surface: Surface,
}

/// One revision of a user's controller.
pub struct Connection {
    pub(crate) session: Rc<Session>,
    consulting: tokio::sync::Mutex<()>,
    /// For each surface, the last failed download. Held during a download, so that there is only one.
    failures: [Arc<tokio::sync::Mutex<Failure>>; 2],
}

impl Connection {
    pub fn new(session: Rc<Session>) -> Connection {
        Connection { session, consulting: Default::default(), failures: Default::default() }
    }

    /// Works on a catalog off this thread, which other users share: the first search of a document builds its index.
    /// One at a time, so that one user holds one such thread.
    pub(crate) async fn consult<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, tokio::task::JoinError> {
        let _permit = self.consulting.lock().await;
        tokio::task::spawn_blocking(work).await
    }
}

impl Controllers {
    /// Answers a person who browses the catalog. That is no run, so the audit log does not have it.
    pub async fn look_up(&self, user: UserId, look_up: LookUp, argument: Value) -> StoreResult<Result<Value, String>> {
        let _permit = self.catalogs.look_ups.acquire(user, 1).await;
        let Some(record) = self.saved(user).await? else { return Ok(Err("no controller is connected".into())) };
        let connection = Connection::new(Session::new(self.services.clone(), user, record));
        let document = |surface| self.document(&connection, surface, |_| ());
        let catalog = match tokio::join!(document(Surface::Wsg), document(Surface::Switchm)) {
            (Ok(wsg), switchm) => Catalog { wsg: Some(wsg), switchm: switchm.ok() },
            (Err(missing), _) => return Ok(Err(missing)),
        };
        let services = self.services.clone();
        Ok(off_thread(move || look_up(&catalog, &argument, services.limits())).await)
    }

    pub(crate) async fn document(
        &self,
        connection: &Connection,
        surface: Surface,
        buffering: impl Fn(usize) + 'static,
    ) -> Result<Arc<Document>, Missing> {
        let source = Source {
            services: self.services.clone(),
            catalogs: self.catalogs.clone(),
            session: connection.session.clone(),
            surface,
        };
        let failure = &connection.failures[surface as usize];
        let Some(stored) = source.stored().await else {
            let mut failure = failure.lock().await;
            return match source.stored().await {
                Some(just_fetched) => Ok(just_fetched),
                None => source.fetch(&mut failure, &buffering).await,
            };
        };
        let Some(Ok(mut failure)) = source.is_stale().then(|| failure.clone().try_lock_owned()) else {
            return Ok(stored);
        };
        let refresh = actix::spawn(async move { source.fetch(&mut failure, &buffering).await });
        match tokio::time::timeout(self.services.limits().catalog_refresh_wait, refresh).await {
            Ok(Ok(Ok(refreshed))) => Ok(refreshed),
            Ok(_) => Ok(stored),
            Err(_) => {
                reached!(catalog_refresh_wait);
                Ok(stored)
            }
        }
    }
}

impl Source {
    fn record(&self) -> Option<DocumentRecord> {
        self.session.record().documents.get(&self.surface).copied()
    }

    fn is_stale(&self) -> bool {
        let lifetime = self.services.limits().catalog_refresh;
        self.record().is_none_or(|record| self.services.clock.has_passed(record.fetched_at, lifetime))
    }

    async fn stored(&self) -> Option<Arc<Document>> {
        let hash = self.record()?.hash;
        match self.catalogs.get(hash) {
            Some(parsed) => Some(parsed),
            None => self.parse(hash, self.services.store.document(hash).await.ok()??).await.ok(),
        }
    }

    async fn fetch(&self, failure: &mut Failure, buffering: &dyn Fn(usize)) -> Result<Arc<Document>, Missing> {
        let clock = &self.services.clock;
        if let Some((_, missing)) = failure.as_ref().filter(|(at, _)| !clock.has_passed(*at, RETRY_AFTER)) {
            return Err(missing.clone());
        }
        self.download(buffering).await.inspect_err(|missing| *failure = Some((clock.now(), missing.clone())))
    }

    async fn download(&self, buffering: &dyn Fn(usize)) -> Result<Arc<Document>, Missing> {
        let Source { ref session, surface, .. } = *self;
        let limits = self.services.limits();
        let unavailable = |error: CallError| match error.kind {
            ErrorKind::TooLarge => {
                reached!(swagger_size);
                CatalogError::TooLarge { limit: bytes(limits.swagger_size), unit: "bytes" }.to_string()
            }
            _ => format!(
                "The controller's Swagger document could not be fetched: {}",
                with_next_step(&self.services, error)
            ),
        };
        let bounds = Bounds { time: limits.controller_request, size: limits.swagger_size, buffering };
        let reply =
            session.link().exchange(Method::GET, surface.swagger_path(), None, bounds).await.map_err(unavailable)?;
        if !reply.is_success() {
            return Err(CatalogError::NoDocument(Some(surface)).to_string());
        }
        let content = reply.body.clone();
        let hash = Digest(off_thread(move || content_hash(&content)).await?);
        let document = self.parse(hash, reply.body.clone()).await?;
        let record = DocumentRecord { hash, fetched_at: self.services.clock.now() };
        let ControllerRecord { id, revision, .. } = *session.record();
        let attached = self.services.store.attach_document(id, revision, surface, record, reply.body).await;
        attached.map_err(CallError::from).and_then(|stored| session.observe(stored)).map_err(unavailable)?;
        Ok(document)
    }

    async fn parse(&self, hash: Digest, content: Bytes) -> Result<Arc<Document>, Missing> {
        let _parsing = self.catalogs.parsing.lock().await;
        if let Some(parsed) = self.catalogs.get(hash) {
            return Ok(parsed);
        }
        let services = self.services.clone();
        let document = Arc::new(off_thread(move || Document::parse(&content, services.limits())).await?);
        let mut parsed = self.catalogs.parsed.lock();
        parsed.insert(hash, document.clone());
        let most = bytes(self.services.limits().catalog_cache_size);
        while parsed.len() > 1 && parsed.values().map(|document| document.weight()).sum::<usize>() > most {
            reached!(catalog_cache_size);
            parsed.shift_remove_index(0);
        }
        self.services.metrics.catalogs.set(parsed.len() as i64);
        Ok(document)
    }
}

impl Catalogs {
    fn get(&self, hash: Digest) -> Option<Arc<Document>> {
        let mut parsed = self.parsed.lock();
        let document = parsed.shift_remove(&hash)?;
        parsed.insert(hash, document.clone());
        Some(document)
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, CatalogError> + Send + 'static,
) -> Result<T, Missing> {
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|_| Err(CatalogError::Malformed("the parser failed".into()))).map_err(|error| error.to_string())
}
