use async_trait::async_trait;

use super::SledStore;
use super::table::{Table, owned};
use crate::crypto::Digest;
use crate::store::{StoreResult, TokenId, TokenRecord, TokenStore, UserId};

const TOKENS: Table<TokenRecord> = Table::new("token");
const TOKENS_OF_USER: Table<Digest> = Table::new("user-token");

#[async_trait]
impl TokenStore for SledStore {
    async fn add_token(&self, hash: Digest, token: &TokenRecord) -> StoreResult<()> {
        self.write(|tx| {
            tx.put(&TOKENS, hash.0, token)?;
            tx.put(&TOKENS_OF_USER, owned(token.user, token.id), &hash)
        })
        .await
    }

    async fn token(&self, hash: Digest) -> StoreResult<Option<TokenRecord>> {
        TOKENS.get(self.db(), hash.0)
    }

    async fn tokens_of(&self, user: UserId) -> StoreResult<Vec<TokenRecord>> {
        let tokens = TOKENS_OF_USER.scan(self.db(), user).map(|hash| TOKENS.get(self.db(), hash?.0));
        tokens.filter_map(Result::transpose).collect()
    }

    async fn revoke_token(&self, user: UserId, id: TokenId) -> StoreResult<bool> {
        self.write(|tx| {
            let Some(hash) = TOKENS_OF_USER.get(tx.db, owned(user, id))? else { return Ok(false) };
            tx.remove(&TOKENS, hash.0);
            tx.remove(&TOKENS_OF_USER, owned(user, id));
            Ok(true)
        })
        .await
    }
}
