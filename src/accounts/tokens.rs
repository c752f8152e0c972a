//! Issuing and checking bearer tokens.

use super::Accounts;
use crate::crypto::{Digest, Secret, random_token};
use crate::store::{Access, StoreResult, TokenId, TokenRecord, UserId};

const PREFIX: &str = "szmk_";

/// Who is asking, and what they may do to their controller.
#[derive(Clone, Debug)]
pub struct Caller {
    pub user: UserId,
    pub access: Access,
    /// The label of the token or client.
    pub client: String,
}

impl Accounts {
    /// The token itself is returned once and never stored.
    pub async fn create_token(&self, user: UserId, label: &str, access: Access) -> StoreResult<Secret> {
        let (token, now) = (random_token(PREFIX), self.services.clock.now());
        let record =
            TokenRecord { id: TokenId::new(now), user, label: label.into(), access, created_at: now, expires_at: None };
        self.services.store.add_token(Digest::of(token.expose()), &record).await?;
        Ok(token)
    }

    pub async fn authenticate(&self, token: &str) -> StoreResult<Option<Caller>> {
        let record = self.services.store.token(Digest::of(token)).await?;
        let live = record.filter(|record| record.expires_at.is_none_or(|end| self.services.clock.now() < end));
        Ok(live.map(|record| Caller { user: record.user, access: record.access, client: record.label }))
    }
}
