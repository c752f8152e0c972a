use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use super::SledStore;
use super::table::{Table, Transaction, owned};
use crate::crypto::Digest;
use crate::model::{Guesses, SessionRecord, TokenId, UserId};
use crate::store::{SessionStore, StoreResult};

pub(super) const SESSIONS: Table<SessionRecord> = Table::new("session");
const SESSIONS_OF_USER: Table<Digest> = Table::new("user-session");
/// Each value repeats its key, for the sweep.
pub(super) const GUESSES: Table<(Digest, Guesses)> = Table::new("guesses");

pub(super) fn put(tx: &mut Transaction, hash: Digest, session: &SessionRecord) -> StoreResult<()> {
    tx.put(&SESSIONS_OF_USER, owned(session.user, session.id), &hash)?;
    tx.put(&SESSIONS, hash.0, session)
}

fn remove(tx: &mut Transaction, hash: Digest) -> StoreResult<Option<SessionRecord>> {
    let session = SESSIONS.get(tx.db, hash.0)?;
    if let Some(session) = &session {
        tx.remove(&SESSIONS, hash.0);
        tx.remove(&SESSIONS_OF_USER, owned(session.user, session.id));
    }
    Ok(session)
}

pub(super) fn end_all(tx: &mut Transaction, user: UserId, keep: Option<TokenId>) -> StoreResult<()> {
    let kept = keep.map_or(Ok(None), |id| SESSIONS_OF_USER.get(tx.db, owned(user, id)))?;
    for hash in SESSIONS_OF_USER.scan(tx.db, user) {
        let hash = hash?;
        if Some(hash) != kept {
            remove(tx, hash)?;
        }
    }
    Ok(())
}

#[async_trait]
impl SessionStore for SledStore {
    async fn add_session(&self, hash: Digest, session: &SessionRecord, most: usize) -> StoreResult<()> {
        self.write(|tx| {
            for oldest in SESSIONS_OF_USER.scan(tx.db, session.user).rev().skip(most.saturating_sub(1)) {
                remove(tx, oldest?)?;
            }
            put(tx, hash, session)
        })
        .await
    }

    async fn session(&self, hash: Digest) -> StoreResult<Option<SessionRecord>> {
        SESSIONS.get(self.db(), hash.0)
    }

    async fn end_session(&self, hash: Digest) -> StoreResult<Option<SessionRecord>> {
        self.write(|tx| remove(tx, hash)).await
    }

    async fn count_guess(&self, key: Digest, most: u32, now: Timestamp, window: Duration) -> StoreResult<Guesses> {
        let counted = self.write_soon(|tx| {
            let attempts = Guesses::next(GUESSES.get(tx.db, key.0)?.map(|(_, earlier)| earlier), now, window);
            if attempts.count <= most {
                tx.put(&GUESSES, key.0, &(key, attempts))?;
            }
            Ok(attempts)
        });
        Ok(counted?.0)
    }

    async fn forgive_guesses(&self, key: Digest, count: u32) -> StoreResult<()> {
        let forgiven = self.write_soon(|tx| {
            match GUESSES.get(tx.db, key.0)?.and_then(|(_, guesses)| guesses.less(count)) {
                Some(left) => tx.put(&GUESSES, key.0, &(key, left))?,
                None => tx.remove(&GUESSES, key.0),
            }
            Ok(())
        });
        forgiven.map(drop)
    }

    async fn sweep_sessions(&self, now: Timestamp) -> StoreResult<()> {
        self.blocking(move |store| {
            for hash in SESSIONS_OF_USER.scan(store.db(), []) {
                let hash = hash?;
                if SESSIONS.get(store.db(), hash.0)?.is_some_and(|session| session.expires_at <= now) {
                    store.write_soon(|tx| remove(tx, hash))?;
                }
            }
            for entry in GUESSES.scan(store.db(), []) {
                let key = entry?.0;
                // Read again under the lock, since a new window may just have opened.
                store.write_soon(|tx| {
                    if GUESSES.get(tx.db, key.0)?.is_some_and(|(_, attempts)| attempts.expires_at <= now) {
                        tx.remove(&GUESSES, key.0);
                    }
                    Ok(())
                })?;
            }
            Ok(())
        })
        .await
    }
}
