//! Web sessions, known only by the hashes of their cookies, and counts of attempts to get one.

use std::time::Duration;

use jiff::Timestamp;

use super::USER;
use crate::crypto::Digest;
use crate::model::{Guesses, SessionRecord};
use crate::store::kind::{Index, Kind, key};
use crate::store::{Store, StoreResult};

pub(in crate::store) static SESSIONS: Kind<(Digest, SessionRecord)> = Kind {
    indexes: &[OF_USER],
    owner: Some(OF_USER.name),
    expiry: Some(|(_, session)| Some(session.expires_at)),
    ..Kind::new("session", |(hash, _)| key![hash.0])
};
pub(super) const OF_USER: Index<(Digest, SessionRecord)> =
    Index::shared("user", |(_, session)| Some(key![session.user, session.id]));

pub(super) static GUESSES: Kind<(Digest, Guesses)> =
    Kind { expiry: Some(|(_, guesses)| Some(guesses.expires_at)), ..Kind::new("guesses", |(hash, _)| key![hash.0]) };

impl Store {
    /// Ends the user's oldest sessions, to leave at most `most`.
    pub async fn add_session(&self, hash: Digest, session: &SessionRecord, most: usize) -> StoreResult<()> {
        let mut tx = self.lock(USER, session.user).await?;
        let oldest = tx.all(SESSIONS.under(session.user).by(&OF_USER).surplus(most)).await?;
        tx.remove_each(&SESSIONS, &oldest);
        tx.put(&SESSIONS, &(hash, session.clone()));
        tx.commit().await
    }

    pub async fn session(&self, hash: Digest) -> StoreResult<Option<SessionRecord>> {
        self.begin().value(SESSIONS.at(hash.0)).await
    }

    pub async fn end_session(&self, hash: Digest) -> StoreResult<Option<SessionRecord>> {
        let mut tx = self.lock("session", hash.0).await?;
        let Some(session) = tx.value(SESSIONS.at(hash.0)).await? else { return Ok(None) };
        tx.remove(&SESSIONS, hash.0);
        tx.commit().await.map(|()| Some(session))
    }

    /// Gives [`Guesses::next`], and stores it unless its count is above `most`. Durable within a second.
    pub async fn count_guess(&self, key: Digest, most: u32, now: Timestamp, window: Duration) -> StoreResult<Guesses> {
        let mut tx = self.lock("guesses", key.0).await?;
        let guesses = Guesses::next(tx.value(GUESSES.at(key.0)).await?, now, window);
        if guesses.count <= most {
            tx.put(&GUESSES, &(key, guesses));
        }
        tx.commit_soon().await.map(|()| guesses)
    }

    /// Takes back up to `count`. Durable within a second.
    pub async fn forgive_guesses(&self, key: Digest, count: u32) -> StoreResult<()> {
        let mut tx = self.lock("guesses", key.0).await?;
        match tx.value(GUESSES.at(key.0)).await?.and_then(|guesses| guesses.less(count)) {
            Some(left) => tx.put(&GUESSES, &(key, left)),
            None => tx.remove(&GUESSES, key.0),
        }
        tx.commit_soon().await
    }
}
