use async_trait::async_trait;
use jiff::Timestamp;

use super::PostgresStore;
use super::lease::{Lease, records};
use super::values::{Json, json, params};
use crate::crypto::Digest;
use crate::model::{Bearer, Refresh, TokenId, TokenRecord, UserId};
use crate::store::{StoreResult, TokenStore};

pub(super) const OF_USER: &str = "SELECT record FROM tokens WHERE user_id = $1 ORDER BY id";
pub(super) const USER_EXISTS: &str = "SELECT FROM users WHERE id = $1";
/// Its bearer tokens and successors go with it.
pub(super) const REMOVE: &str = "DELETE FROM tokens WHERE user_id = $1 AND id = $2 RETURNING record";

pub(super) fn put(tx: &mut Lease, token: &TokenRecord, refresh: Option<&Refresh>) {
    let family = refresh.map(|refresh| refresh.family);
    tx.queue(
        "INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (user_id, id) DO UPDATE SET expires_at = $3, record = $4, refresh = $6",
        params![token.user, token.id, token.expires_at, Json(token), family, refresh.map(Json)],
    );
}

pub(super) fn put_bearer(tx: &mut Lease, hash: Digest, bearer: &Bearer) {
    let sql = "INSERT INTO bearers (hash, user_id, token, record) VALUES ($1, $2, $3, $4)";
    tx.queue(sql, params![hash, bearer.user, bearer.token, Json(bearer)]);
}

#[async_trait]
impl TokenStore for PostgresStore {
    async fn add_token(&self, hash: Digest, token: &TokenRecord, most: usize) -> StoreResult<bool> {
        let mut tx = self.begin_for_user(token.user).await?;
        tx.queue(USER_EXISTS, params![token.user]);
        tx.queue(OF_USER, params![token.user]);
        let [user, held] = tx.send().await?;
        if user.is_empty() || !token.fits_beside(&records(&held)?, most) {
            return Ok(false);
        }
        put(&mut tx, token, None);
        put_bearer(&mut tx, hash, &Bearer::of(token, token.expires_at));
        tx.commit().await.map(|()| true)
    }

    async fn token(&self, hash: Digest) -> StoreResult<Option<TokenRecord>> {
        let read = async {
            let sql = "SELECT bearers.record, tokens.record FROM bearers
                       JOIN tokens ON tokens.user_id = bearers.user_id AND tokens.id = bearers.token WHERE hash = $1";
            let rows = self.lease().await?.rows(sql, params![hash]).await?;
            rows.first().map(|row| Ok(json::<Bearer>(row, 0)?.standing_for(json(row, 1)?))).transpose()
        };
        self.recent.tokens.get(hash, read).await
    }

    async fn token_by_id(&self, user: UserId, id: TokenId) -> StoreResult<Option<TokenRecord>> {
        self.record("SELECT record FROM tokens WHERE user_id = $1 AND id = $2", params![user, id]).await
    }

    async fn tokens_of(&self, user: UserId) -> StoreResult<Vec<TokenRecord>> {
        self.records(OF_USER, params![user]).await
    }

    async fn note_token_use(&self, token: &TokenRecord, now: Timestamp) -> StoreResult<()> {
        let (_outdating, mut tx) = (self.recent.outdate(token.user), self.begin().await?);
        // Whoever holds the row is noting a use or a refresh already, and a request should not wait for that.
        let sql = "SELECT record FROM tokens WHERE user_id = $1 AND id = $2 FOR UPDATE SKIP LOCKED";
        let stored = tx.record::<TokenRecord>(sql, params![token.user, token.id]).await?;
        if let Some(used) = stored.and_then(|stored| stored.used(token, now)) {
            let sql = "UPDATE tokens SET record = $3 WHERE user_id = $1 AND id = $2";
            tx.queue(sql, params![token.user, token.id, Json(used)]);
        }
        tx.commit().await
    }

    async fn revoke_token(&self, user: UserId, id: TokenId) -> StoreResult<Option<TokenRecord>> {
        let _outdating = self.recent.outdate(user);
        self.record(REMOVE, params![user, id]).await
    }
}
