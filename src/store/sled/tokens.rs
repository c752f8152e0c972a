use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::SledStore;
use super::table::{Table, Transaction, owned};
use crate::crypto::Digest;
use crate::store::{StoreResult, TokenId, TokenRecord, TokenStore, UserId};

const TOKENS: Table<TokenRecord> = Table::new("token");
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
            if held.iter().filter(|held| held.client.is_none() && held.is_live(token.created_at)).count() >= most {
                return Ok(false);
            }
            let key = owned(token.user, token.id);
            tx.put(&TOKENS, &key, token)?;
            tx.put(&BEARERS, hash.0, &Bearer { user: token.user, token: token.id, expires_at: token.expires_at })?;
            tx.put(&BEARERS_OF_TOKEN, &key, &vec![hash])?;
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
        self.write(|tx| {
            let Some(token) = TOKENS.get(tx.db, owned(user, id))? else { return Ok(None) };
            remove(tx, &token)?;
            Ok(Some(token))
        })
        .await
    }
}

fn remove(tx: &mut Transaction, token: &TokenRecord) -> StoreResult<()> {
    let key = owned(token.user, token.id);
    for hash in BEARERS_OF_TOKEN.get(tx.db, &key)?.unwrap_or_default() {
        tx.remove(&BEARERS, hash.0);
    }
    tx.remove(&BEARERS_OF_TOKEN, &key);
    tx.remove(&TOKENS, &key);
    Ok(())
}
