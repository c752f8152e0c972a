use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use super::lease::Lease;
use super::values::{Json, params};
use super::{BATCH, PostgresStore, expired};
use crate::crypto::Digest;
use crate::model::{Guesses, SessionRecord};
use crate::store::{SessionStore, StoreResult};

pub(super) fn put(tx: &mut Lease, hash: Digest, session: &SessionRecord) {
    let row = params![hash, session.user, session.id, session.expires_at, Json(session)];
    tx.queue("INSERT INTO sessions VALUES ($1, $2, $3, $4, $5)", row);
}

pub(super) fn put_guesses(tx: &mut Lease, key: Digest, guesses: Guesses) {
    let sql = "INSERT INTO guesses VALUES ($1, $2, $3) ON CONFLICT (key) DO UPDATE SET expires_at = $2, record = $3";
    tx.queue(sql, params![key, guesses.expires_at, Json(guesses)]);
}

impl PostgresStore {
    async fn lock_guesses(&self, key: Digest) -> StoreResult<(Lease, Option<Guesses>)> {
        let mut tx = self.begin_locked("guesses", key.0).await?;
        let guesses = tx.record("SELECT record FROM guesses WHERE key = $1", params![key]).await?;
        Ok((tx, guesses))
    }
}

#[async_trait]
impl SessionStore for PostgresStore {
    async fn add_session(&self, hash: Digest, session: &SessionRecord, most: usize) -> StoreResult<()> {
        let mut tx = self.begin_for_user(session.user).await?;
        tx.queue(
            "DELETE FROM sessions WHERE hash IN (SELECT hash FROM sessions WHERE user_id = $1 ORDER BY id DESC OFFSET $2)",
            params![session.user, most.saturating_sub(1)],
        );
        put(&mut tx, hash, session);
        tx.commit().await
    }

    async fn session(&self, hash: Digest) -> StoreResult<Option<SessionRecord>> {
        self.record("SELECT record FROM sessions WHERE hash = $1", params![hash]).await
    }

    async fn end_session(&self, hash: Digest) -> StoreResult<Option<SessionRecord>> {
        self.record("DELETE FROM sessions WHERE hash = $1 RETURNING record", params![hash]).await
    }

    async fn count_guess(&self, key: Digest, most: u32, now: Timestamp, window: Duration) -> StoreResult<Guesses> {
        let (mut tx, earlier) = self.lock_guesses(key).await?;
        let guesses = Guesses::next(earlier, now, window);
        if guesses.count <= most {
            put_guesses(&mut tx, key, guesses);
        }
        tx.commit().await.map(|()| guesses)
    }

    async fn forgive_guesses(&self, key: Digest, count: u32) -> StoreResult<()> {
        let (mut tx, guesses) = self.lock_guesses(key).await?;
        match guesses.and_then(|guesses| guesses.less(count)) {
            Some(left) => put_guesses(&mut tx, key, left),
            None => tx.queue("DELETE FROM guesses WHERE key = $1", params![key]),
        }
        tx.commit().await
    }

    async fn sweep_sessions(&self, now: Timestamp) -> StoreResult<()> {
        self.sweep_all(expired!("sessions"), now, BATCH).await?;
        self.sweep_all(expired!("guesses"), now, BATCH).await
    }
}
