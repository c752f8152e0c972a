//! Bearer tokens, known only by their hashes.

use std::fmt;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{StoreResult, TokenId, UserId};
use crate::crypto::Digest;

/// Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Read, including the POST queries
    #[default]
    Read,
    /// Also change configuration and devices
    Write,
    /// Also delete zones and domains, and change the cluster itself
    Admin,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Level::Read => "read",
            Level::Write => "write",
            Level::Admin => "admin",
        })
    }
}

/// What a token may do to the controller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub level: Level,
    pub secrets: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TokenRecord {
    pub id: TokenId,
    pub user: UserId,
    /// The name of the client, or what the user called the token.
    pub label: String,
    pub access: Access,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

#[async_trait]
pub trait TokenStore {
    async fn add_token(&self, hash: Digest, token: &TokenRecord) -> StoreResult<()>;

    async fn token(&self, hash: Digest) -> StoreResult<Option<TokenRecord>>;

    /// Oldest first.
    async fn tokens_of(&self, user: UserId) -> StoreResult<Vec<TokenRecord>>;

    /// False if `user` has no such token.
    async fn revoke_token(&self, user: UserId, id: TokenId) -> StoreResult<bool>;
}
