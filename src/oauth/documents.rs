//! Client ID Metadata Documents: a client whose identifier is the URL of its own description.

use std::time::Duration;

use actix_web::http::Method;
use actix_web::http::header::{self, CacheDirective, HeaderMap};
use indexmap::IndexMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use url::{Position, Url};

use super::client::Metadata;
use super::redirect;
use crate::controller::{Address, AddressGuard, Bounds, ErrorKind, Link, Reply};
use crate::store::{ClientRecord, Services};

/// For a document whose server does not say how long it keeps.
const USUAL_FRESHNESS: Duration = Duration::from_secs(300);

/// The valid documents, oldest fetch first. A failure is not kept.
#[derive(Default)]
pub(super) struct Documents(Mutex<IndexMap<String, (ClientRecord, Timestamp)>>);

impl Documents {
    /// The error finishes a sentence about the document.
    pub(super) async fn client(&self, id: &str, services: &Services) -> Result<ClientRecord, String> {
        let (limits, now) = (services.limits(), services.clock.now());
        if let Some((client, _)) = self.0.lock().get(id).filter(|(_, stale_at)| now < *stale_at) {
            return Ok(client.clone());
        }
        let reply = fetch(id, services).await?;
        let client = read(id, &reply, services)?;
        let fresh_for = freshness(&reply.headers).min(limits.client_document_cache);
        let mut kept = self.0.lock();
        kept.shift_remove(id);
        kept.insert(id.into(), (client.clone(), now + fresh_for));
        if kept.len() > limits.client_documents_kept {
            kept.shift_remove_index(0);
        }
        Ok(client)
    }
}

async fn fetch(id: &str, services: &Services) -> Result<Reply, String> {
    let limits = services.limits();
    // Only a URL in its normal form, so that no dot segment or other spelling hides whose it is.
    let url = redirect::parse(id).filter(|url| url.as_str() == id && url.path() != "/");
    let url = url.filter(|_| id.len() <= limits.redirect_uri_characters);
    let url: Url = url.ok_or("needs a plain https URL with a path, and without a fragment or a password")?;
    let address = Address { host: url.host_str().unwrap_or_default().into(), port: url.port().unwrap_or(443) };
    // Not `controllers.allow`: a link from anyone must not aim the gateway at its users' networks.
    let link = Link::new(address, &[], AddressGuard::allowing(&services.settings.oauth.documents_allow), limits);
    let bounds = Bounds::new(limits.client_document_time, limits.client_document_size);
    let reply = link.exchange(Method::GET, &url[Position::BeforePath..], None, bounds).await;
    // The link's own messages speak of controllers, and would tell what a private name resolves to.
    reply.map_err(|error| match error.kind {
        ErrorKind::TooLarge => format!("is larger than {}", limits.client_document_size),
        ErrorKind::UntrustedCertificate => "is on a server whose certificate the gateway does not trust".into(),
        ErrorKind::InvalidHost => {
            "is not on a public HTTPS server. The operator can allow a private one in oauth.documents_allow".into()
        }
        _ => "is on a server that did not answer. Try again".into(),
    })
}

fn read(id: &str, reply: &Reply, services: &Services) -> Result<ClientRecord, String> {
    if reply.status != 200 {
        return Err(format!("is not there: its server answered HTTP {}", reply.status));
    }
    let invalid = |error| format!("is not valid: {error}");
    let metadata = Metadata::parse(String::from_utf8_lossy(&reply.body).trim_start_matches('\u{feff}'));
    let metadata = metadata.map_err(invalid)?;
    if metadata.client_id.as_deref() != Some(id) {
        return Err("has a client_id other than its own URL".into());
    }
    if metadata.token_endpoint_auth_method.is_some() && !metadata.can_be_public() {
        return Err("must offer \"none\" as a token_endpoint_auth_method".into());
    }
    metadata.record(id.into(), services.limits()).map_err(invalid)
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
