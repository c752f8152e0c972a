//! Client ID Metadata Documents: a client whose identifier is the URL of its own description.
//!
//! The last good copy of each is kept in the store, among the registrations, for when its server cannot be reached. A
//! record there without redirect URIs says that there is no document to be had.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use actix_web::http::Method;
use actix_web::http::header::{self, CacheDirective, HeaderMap};
use indexmap::IndexMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use url::{Position, Url};

use super::client::Metadata;
use super::{OAuth, redirect};
use crate::accounts::registrations::Register;
use crate::config::reached;
use crate::model::ClientRecord;
use crate::services::Services;
use crate::smartzone::{Address, AddressGuard, Bounds, ErrorKind, Link, Progress, Reply, Route};
use crate::store::StoreResult;

/// For a document whose server does not say how long it keeps.
const USUAL_FRESHNESS: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Documents {
    /// Those that need not be fetched yet, oldest fetch first.
    fresh: Mutex<IndexMap<String, (ClientRecord, Timestamp)>>,
    /// When the well-known ones that could not be had were last tried again.
    retried_at: Mutex<Option<Timestamp>>,
}

/// Why there is no document, as the end of a sentence about it.
enum Miss {
    /// Something is in the way, which says nothing of the client.
    Unreachable(String),
    /// Its publisher has removed it, or put one in its place that cannot be used.
    Withdrawn(String),
}

impl OAuth {
    /// The inner error finishes a sentence about the document. `asker` is the address of the user who needs it.
    pub(super) async fn published_client(
        &self,
        id: &str,
        asker: Option<IpAddr>,
    ) -> StoreResult<Result<ClientRecord, String>> {
        let services = &self.services;
        let now = services.clock.now();
        if !services.settings.oauth.cimd {
            return Ok(Err("is not used, since the operator has turned oauth.cimd off".into()));
        }
        if let Some((client, _)) = self.documents.fresh.lock().get(id).filter(|(_, stale_at)| now < *stale_at) {
            return Ok(Ok(client.clone()));
        }
        // Only a URL in its normal form, so that no dot segment or other spelling hides whose it is.
        let url = redirect::parse(id).filter(|url| url.as_str() == id && url.path() != "/");
        let Some(url) = url.filter(|_| id.len() <= services.limits().redirect_uri_characters) else {
            return Ok(Err("needs a plain https URL with a path, and without a fragment or a password".into()));
        };
        let fetched = fetch(&url, services).await.and_then(|reply| Ok((read(id, &reply, services)?, reply.headers)));
        let copy = self.accounts.registered_client(id).await?;
        match (fetched, copy) {
            (Ok((client, headers)), copy) => {
                self.keep_copy(&client, copy, asker).await?;
                self.keep_fresh(&client, now + freshness(&headers).min(services.limits().client_document_cache));
                Ok(Ok(client))
            }
            (Err(Miss::Unreachable(why)), Some(copy)) if !is_absence(&copy) => {
                tracing::warn!(document = id, why, "using the last good copy of a client's metadata document");
                Ok(Ok(copy))
            }
            (Err(Miss::Unreachable(why) | Miss::Withdrawn(why)), _) if is_well_known(id, services) => {
                tracing::warn!(document = id, why, "clients are told to register until this document can be had");
                self.note_absence(id).await?;
                Ok(Err(why))
            }
            (Err(Miss::Unreachable(why) | Miss::Withdrawn(why)), copy) => {
                if copy.is_some_and(|copy| !is_absence(&copy)) {
                    self.note_absence(id).await?;
                }
                Ok(Err(why))
            }
        }
    }

    /// Whether to offer CIMD. A client that has chosen it does not fall back to registration when it fails.
    pub(super) async fn offers_documents(self: Arc<Self>) -> bool {
        let Services { settings, clock, .. } = &*self.services;
        if !settings.oauth.cimd {
            return false;
        }
        let mut absent = Vec::new();
        for id in &settings.oauth.well_known_clients {
            // Discovery does not depend on the store.
            let Ok(copy) = self.accounts.registered_client(id).await else { break };
            absent.extend(copy.filter(is_absence));
        }
        if absent.is_empty() {
            return true;
        }
        // No client sends a document's URL any more, so nothing else would find that it is back.
        let mut retried_at = self.documents.retried_at.lock();
        if retried_at.is_none_or(|at| clock.has_passed(at, settings.limits.client_document_retry)) {
            *retried_at = Some(clock.now());
            for ClientRecord { id, .. } in absent {
                let oauth = self.clone();
                actix::spawn(async move { oauth.published_client(&id, None).await });
            }
        }
        false
    }

    fn keep_fresh(&self, client: &ClientRecord, stale_at: Timestamp) {
        let mut fresh = self.documents.fresh.lock();
        fresh.shift_remove(&client.id);
        fresh.insert(client.id.clone(), (client.clone(), stale_at));
        if fresh.len() > self.services.limits().client_documents_kept {
            reached!(client_documents_kept);
            fresh.shift_remove_index(0);
        }
    }

    async fn keep_copy(&self, new: &ClientRecord, old: Option<ClientRecord>, asker: Option<IpAddr>) -> StoreResult<()> {
        let Services { clock, settings, .. } = &*self.services;
        match (old, asker) {
            (Some(old), _) if old.name == new.name && old.redirect_uris == new.redirect_uris => Ok(()),
            _ if is_well_known(&new.id, &self.services) => self.accounts.keep_client(new).await,
            (Some(old), _) => {
                self.accounts.keep_client(&ClientRecord { expires_at: old.expires_at, ..new.clone() }).await
            }
            // Any user can name any URL, so a first copy is counted and expires as a registration does. Past that
            // limit the client still works, without a copy.
            (None, Some(from)) => {
                let expires_at = Some(clock.after(settings.limits.registration_lifetime));
                let _ =
                    self.registrar.send(Register { client: ClientRecord { expires_at, ..new.clone() }, from }).await;
                Ok(())
            }
            (None, None) => Ok(()),
        }
    }

    async fn note_absence(&self, id: &str) -> StoreResult<()> {
        let Services { clock, settings, .. } = &*self.services;
        let expires_at = Some(clock.after(settings.limits.registration_lifetime));
        let absence =
            ClientRecord { id: id.into(), name: String::new(), redirect_uris: vec![], secret: None, expires_at };
        self.accounts.keep_client(&absence).await
    }
}

fn is_absence(record: &ClientRecord) -> bool {
    record.redirect_uris.is_empty()
}

fn is_well_known(id: &str, services: &Services) -> bool {
    services.settings.oauth.well_known_clients.iter().any(|known| known == id)
}

async fn fetch(url: &Url, services: &Services) -> Result<Reply, Miss> {
    let limits = services.limits();
    let address = Address { host: url.host_str().unwrap_or_default().into(), port: url.port().unwrap_or(443) };
    let mut route = Route::outbound(&address.host, &services.settings);
    if !is_well_known(url.as_str(), services) {
        // Not `controllers.allow`: a link from anyone must not aim the gateway at its users' networks.
        route = route.guarded(AddressGuard::allowing(&services.settings.oauth.documents_allow));
    }
    let link = Link::new(address, &[], route, limits);
    let bounds = Bounds::new(limits.client_document_time, limits.client_document_size);
    let error = match link.exchange(Method::GET, &url[Position::BeforePath..], None, bounds).await {
        Ok(reply) => return Ok(reply),
        Err(error) => error,
    };
    // The link's own messages speak of controllers, and would tell a user what a private name resolves to.
    tracing::warn!(%error, "cannot fetch a client's metadata document");
    Err(Miss::Unreachable(match (error.kind, error.progress) {
        // A firewall's page of refusal is often longer than any document.
        (_, Progress::Answered(status)) if status != 200 => return Err(refusal(status)),
        (ErrorKind::TooLarge, _) => format!("is larger than {}", limits.client_document_size),
        (ErrorKind::UntrustedCertificate, _) => "is on a server whose certificate the gateway does not trust".into(),
        (ErrorKind::InvalidHost, _) => {
            "is not on a public HTTPS server. The operator can allow a private one in oauth.documents_allow".into()
        }
        _ => "is on a server that the gateway could not reach. Try again, or ask the operator: the log says why".into(),
    }))
}

fn refusal(status: u16) -> Miss {
    match status {
        404 | 410 => Miss::Withdrawn(format!("is not there: its server answered HTTP {status}")),
        403 => Miss::Unreachable(
            "was refused to the gateway with HTTP 403. Some servers refuse the addresses of data centres: the operator \
             can set outbound_proxy"
                .into(),
        ),
        _ => Miss::Unreachable(format!("could not be fetched: its server answered HTTP {status}")),
    }
}

fn read(id: &str, reply: &Reply, services: &Services) -> Result<ClientRecord, Miss> {
    if reply.status != 200 {
        return Err(refusal(reply.status));
    }
    let invalid = |error| format!("is not valid: {error}");
    let metadata = Metadata::parse(String::from_utf8_lossy(&reply.body).trim_start_matches('\u{feff}'));
    // A firewall's challenge can come with a 200 too.
    let metadata = metadata.map_err(invalid).map_err(Miss::Unreachable)?;
    // So can its JSON, which only this member tells from a document.
    let named = metadata.client_id.as_deref().ok_or_else(|| Miss::Unreachable("has no client_id".into()))?;
    if named != id {
        return Err(Miss::Withdrawn("has a client_id other than its own URL".into()));
    }
    if metadata.token_endpoint_auth_method.is_some() && !metadata.can_be_public() {
        return Err(Miss::Withdrawn("must offer \"none\" as a token_endpoint_auth_method".into()));
    }
    metadata.record(id.into(), services.limits()).map_err(invalid).map_err(Miss::Withdrawn)
}

fn freshness(headers: &HeaderMap) -> Duration {
    let directives: Vec<_> = header::from_comma_delimited(headers.get_all(header::CACHE_CONTROL)).unwrap_or_default();
    let lifetimes = directives.iter().filter_map(|directive| match directive {
        CacheDirective::NoStore | CacheDirective::NoCache => Some(0),
        CacheDirective::MaxAge(seconds) => Some(u64::from(*seconds)),
        _ => None,
    });
    let age = headers.get(header::AGE).and_then(|age| age.to_str().ok()?.parse().ok()).unwrap_or(0);
    lifetimes.min().map_or(USUAL_FRESHNESS, |lifetime| Duration::from_secs(lifetime.saturating_sub(age)))
}

#[cfg(test)]
mod tests {
    use actix_web::http::header::HeaderValue;

    use super::*;

    #[test]
    fn a_document_keeps_as_long_as_its_headers_say() {
        for (cache_control, age, seconds) in
            [("public, max-age=3600", "600", 3000), ("max-age=60, no-store", "0", 0), ("public", "0", 300)]
        {
            let mut headers = HeaderMap::new();
            headers.insert(header::CACHE_CONTROL, HeaderValue::from_static(cache_control));
            headers.insert(header::AGE, HeaderValue::from_static(age));
            assert_eq!(freshness(&headers).as_secs(), seconds, "{cache_control}");
        }
    }
}
