//! What one user's requests may hold at once: large bodies, searches of the audit log, and downloads.

use std::convert::Infallible;
use std::sync::Arc;

use actix_web::body::{MessageBody, SizedStream};
use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse};
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

use crate::config::limits::bytes;
use crate::config::{Limits, reached};
use crate::keyed_semaphore::KeyedSemaphore;
use crate::model::UserId;

/// A reply that holds a permit is handed to its connection in pieces of this size.
const PIECE_BYTES: usize = 64 << 10;

pub struct Shares {
    pub(super) limits: Limits,
    body_bytes: Arc<Semaphore>,
    body_bytes_by_user: KeyedSemaphore<UserId>,
    audit_searches: KeyedSemaphore<UserId>,
    downloads: KeyedSemaphore<UserId>,
}

/// For an HTTP 429.
#[derive(Debug, thiserror::Error)]
#[error("{cause}. {advice}")]
pub struct TooMany {
    cause: &'static str,
    advice: &'static str,
}

pub(super) struct BodyRoom {
    _of_user: OwnedSemaphorePermit,
    _of_all: OwnedSemaphorePermit,
}

/// One of the reads of the audit log that a user may have at once.
pub struct AuditPermit {
    _permit: OwnedSemaphorePermit,
}

impl AuditPermit {
    /// Keeps the permit until a long reply has been sent, or replies that nobody reads could pile up in memory.
    pub fn until_sent(self, response: HttpResponse) -> HttpResponse {
        response.map_body(|_, body| match body.try_into_bytes() {
            Ok(whole) if whole.len() > PIECE_BYTES => {
                let length = whole.len();
                let pieces = (0..length).step_by(PIECE_BYTES).map(move |start| {
                    let _held = &self;
                    Ok::<_, Infallible>(whole.slice(start..length.min(start + PIECE_BYTES)))
                });
                SizedStream::new(length as u64, stream::iter(pieces)).boxed()
            }
            Ok(whole) => whole.boxed(),
            Err(body) => body,
        })
    }
}

/// A semaphore gives at most this many permits at once.
fn permits(bytes: usize) -> u32 {
    u32::try_from(bytes).unwrap_or(u32::MAX)
}

impl Shares {
    pub fn new(limits: &Limits) -> Shares {
        Shares {
            limits: limits.clone(),
            body_bytes: Arc::new(Semaphore::new(permits(bytes(limits.large_bodies_size)) as usize)),
            body_bytes_by_user: KeyedSemaphore::new(bytes(limits.large_bodies_per_user)),
            audit_searches: KeyedSemaphore::new(limits.audit_searches_per_user),
            downloads: KeyedSemaphore::new(limits.downloads_per_user),
        }
    }

    pub fn of(request: &HttpRequest) -> &Shares {
        request.app_data::<Data<Shares>>().expect("the gateway registers its shares")
    }

    /// The user's share comes first, so that their backlog does not stand in everyone's queue.
    pub(super) async fn room_for_body(&self, user: UserId, length: usize) -> Result<BodyRoom, TooMany> {
        let deadline = Instant::now() + self.limits.queue_wait;
        let of_user = timeout_at(deadline, self.body_bytes_by_user.acquire(user, length)).await;
        let _of_user = of_user.map_err(|_| TooMany {
            cause: "your other large requests left no room for this one",
            advice: reached!(large_bodies_per_user),
        })?;
        let wanted = permits(length.min(bytes(self.limits.large_bodies_size)));
        let of_all = timeout_at(deadline, self.body_bytes.clone().acquire_many_owned(wanted)).await;
        let _of_all = of_all.ok().and_then(Result::ok).ok_or_else(|| TooMany {
            cause: "the gateway has no room for another large request",
            advice: reached!(large_bodies_size),
        })?;
        Ok(BodyRoom { _of_user, _of_all })
    }

    pub async fn audit_permit(&self, user: UserId) -> Result<AuditPermit, TooMany> {
        let permit = timeout(self.limits.audit_search_time, self.audit_searches.acquire(user, 1)).await;
        let _permit = permit.map_err(|_| TooMany {
            cause: "your other requests for the audit log left no turn for this one",
            advice: reached!(audit_searches_per_user),
        })?;
        Ok(AuditPermit { _permit })
    }

    /// Counts `content` against `user` until it is dropped, and fails it once it has taken too long.
    pub fn download<S, T, E>(
        &self,
        user: UserId,
        content: S,
    ) -> Result<impl Stream<Item = anyhow::Result<T>> + use<S, T, E>, TooMany>
    where
        S: Stream<Item = Result<T, E>>,
        E: Into<anyhow::Error>,
    {
        let permit = self.downloads.try_acquire(user).ok_or_else(|| TooMany {
            cause: "you have too many downloads under way",
            advice: reached!(downloads_per_user),
        })?;
        let deadline = Instant::now() + self.limits.download_time;
        Ok(content.map(move |piece| {
            let _held = &permit;
            anyhow::ensure!(Instant::now() < deadline, "the download took too long. {}", reached!(download_time));
            piece.map_err(Into::into)
        }))
    }
}
