use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::accounts::USERS;
use super::table::{Table, Transaction, owned};
use super::token_expiry::Expiring;
use super::{SledStore, grants};
use crate::crypto::Digest;
use crate::store::{StoreResult, TokenId, TokenRecord, TokenStore, UserId};

pub(super) const TOKENS: Table<TokenRecord> = Table::new("token");
const BEARERS: Table<Bearer> = Table::new("bearer");
/// Oldest first.
const BEARERS_OF_TOKEN: Table<Vec<Digest>> = Table::new("token-bearers");

#[derive(Serialize, Deserialize)]
struct Bearer {
    user: UserId,
    token: TokenId,
    expires_at: Option<Timestamp>,
}

#[async_trait]
impl TokenStore for SledStore {
    async fn add_token(&self, hash: Digest, token: &TokenRecord, most: usize) -> StoreResult<bool> {
        self.write(|tx| {
            let held = TOKENS.scan(tx.db, token.user).collect::<StoreResult<Vec<_>>>()?;
            let live = held.iter().filter(|held| held.client.is_none() && held.is_live(token.created_at));
            if live.count() >= most || USERS.get(tx.db, token.user)?.is_none() {
                return Ok(false);
            }
            put(tx, token, hash, token.expires_at, 1)?;
            Ok(true)
        })
        .await
    }

    async fn token(&self, hash: Digest) -> StoreResult<Option<TokenRecord>> {
        let Some(Bearer { user, token, expires_at }) = BEARERS.get(self.db(), hash.0)? else { return Ok(None) };
        Ok(TOKENS.get(self.db(), owned(user, token))?.map(|token| TokenRecord { expires_at, ..token }))
    }

    async fn token_by_id(&self, user: UserId, id: TokenId) -> StoreResult<Option<TokenRecord>> {
        TOKENS.get(self.db(), owned(user, id))
    }

    async fn tokens_of(&self, user: UserId) -> StoreResult<Vec<TokenRecord>> {
        TOKENS.scan(self.db(), user).collect()
    }

    async fn note_token_use(&self, token: &TokenRecord, now: Timestamp) -> StoreResult<()> {
        let key = owned(token.user, token.id);
        let noted = self.write_soon(|tx| match TOKENS.get(tx.db, &key)? {
            Some(stored) if stored.last_used_at == token.last_used_at => {
                tx.put(&TOKENS, &key, &TokenRecord { last_used_at: Some(now), ..stored })
            }
            _ => Ok(()),
        });
        noted.map(drop)
    }

    async fn revoke_token(&self, user: UserId, id: TokenId) -> StoreResult<Option<TokenRecord>> {
        self.write(|tx| remove(tx, user, id)).await
    }
}

/// Writes `token` with one more bearer token, and keeps the newest `most` of those.
pub(super) fn put(
    tx: &mut Transaction,
    token: &TokenRecord,
    bearer: Digest,
    expires_at: Option<Timestamp>,
    most: usize,
) -> StoreResult<()> {
    let key = owned(token.user, token.id);
    let mut bearers = BEARERS_OF_TOKEN.get(tx.db, &key)?.unwrap_or_default();
    for surplus in bearers.drain(..bearers.len().saturating_sub(most.saturating_sub(1))) {
        tx.remove(&BEARERS, surplus.0);
    }
    bearers.push(bearer);
    tx.put(&BEARERS, bearer.0, &Bearer { user: token.user, token: token.id, expires_at })?;
    tx.put(&BEARERS_OF_TOKEN, &key, &bearers)?;
    tx.put(&TOKENS, &key, token)?;
    Expiring::Token(token.user, token.id).schedule(tx, token.expires_at)
}

pub(super) fn remove(tx: &mut Transaction, user: UserId, id: TokenId) -> StoreResult<Option<TokenRecord>> {
    let key = owned(user, id);
    let Some(token) = TOKENS.get(tx.db, &key)? else { return Ok(None) };
    for hash in BEARERS_OF_TOKEN.get(tx.db, &key)?.unwrap_or_default() {
        tx.remove(&BEARERS, hash.0);
    }
    tx.remove(&BEARERS_OF_TOKEN, &key);
    tx.remove(&TOKENS, &key);
    grants::remove_refresh_tokens(tx, user, id)?;
    Expiring::Token(user, id).cancel(tx, token.expires_at)?;
    Ok(Some(token))
}
