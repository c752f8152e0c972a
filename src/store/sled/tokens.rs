use async_trait::async_trait;
use jiff::Timestamp;

use super::accounts::USERS;
use super::table::{Table, Transaction, owned};
use super::token_expiry::Expiring;
use super::{SledStore, grants};
use crate::crypto::Digest;
use crate::model::{Bearer, TokenId, TokenRecord, UserId};
use crate::store::{StoreResult, TokenStore};

pub(super) const TOKENS: Table<TokenRecord> = Table::new("token");
pub(super) const BEARERS: Table<Bearer> = Table::new("bearer");
/// Oldest first.
pub(super) const BEARERS_OF_TOKEN: Table<Vec<Digest>> = Table::new("token-bearers");

#[async_trait]
impl TokenStore for SledStore {
    async fn add_token(&self, hash: Digest, token: &TokenRecord, most: usize) -> StoreResult<bool> {
        self.write(|tx| {
            let held = TOKENS.scan(tx.db, token.user).collect::<StoreResult<Vec<_>>>()?;
            if !token.fits_beside(&held, most) || USERS.get(tx.db, token.user)?.is_none() {
                return Ok(false);
            }
            put_record(tx, token)?;
            put_bearer(tx, hash, &Bearer::of(token, token.expires_at), 1)?;
            Ok(true)
        })
        .await
    }

    async fn token(&self, hash: Digest) -> StoreResult<Option<TokenRecord>> {
        let Some(bearer) = BEARERS.get(self.db(), hash.0)? else { return Ok(None) };
        Ok(TOKENS.get(self.db(), owned(bearer.user, bearer.token))?.map(|token| bearer.standing_for(token)))
    }

    async fn token_by_id(&self, user: UserId, id: TokenId) -> StoreResult<Option<TokenRecord>> {
        TOKENS.get(self.db(), owned(user, id))
    }

    async fn tokens_of(&self, user: UserId) -> StoreResult<Vec<TokenRecord>> {
        TOKENS.scan(self.db(), user).collect()
    }

    async fn note_token_use(&self, token: &TokenRecord, now: Timestamp) -> StoreResult<()> {
        let key = owned(token.user, token.id);
        let noted = self.write_soon(|tx| match TOKENS.get(tx.db, &key)?.and_then(|stored| stored.used(token, now)) {
            Some(used) => tx.put(&TOKENS, &key, &used),
            None => Ok(()),
        });
        noted.map(drop)
    }

    async fn revoke_token(&self, user: UserId, id: TokenId) -> StoreResult<Option<TokenRecord>> {
        self.write(|tx| remove(tx, user, id)).await
    }
}

pub(super) fn put_record(tx: &mut Transaction, token: &TokenRecord) -> StoreResult<()> {
    tx.put(&TOKENS, owned(token.user, token.id), token)?;
    Expiring::Token(token.user, token.id).schedule(tx, token.expires_at)
}

/// Keeps the newest `most` of the token's bearer tokens.
pub(super) fn put_bearer(tx: &mut Transaction, hash: Digest, bearer: &Bearer, most: usize) -> StoreResult<()> {
    let key = owned(bearer.user, bearer.token);
    let mut bearers = BEARERS_OF_TOKEN.get(tx.db, &key)?.unwrap_or_default();
    for surplus in bearers.drain(..bearers.len().saturating_sub(most.saturating_sub(1))) {
        tx.remove(&BEARERS, surplus.0);
    }
    bearers.push(hash);
    tx.put(&BEARERS, hash.0, bearer)?;
    tx.put(&BEARERS_OF_TOKEN, &key, &bearers)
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
