//! Personal tokens and OAuth grants. The bearer tokens that stand for them are known only by their hashes.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{TokenId, UserId};
use crate::config::PublicUrl;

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

impl Access {
    pub const ALL: Access = Access { level: Level::Admin, secrets: true };

    pub fn includes(self, other: Access) -> bool {
        self.level >= other.level && (self.secrets || !other.secrets)
    }
}

/// A personal token, or what a user granted to an OAuth client. A grant keeps its record through every refresh.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TokenRecord {
    pub id: TokenId,
    pub user: UserId,
    /// The name of the client, or what the user called the token.
    pub label: String,
    pub access: Access,
    /// Whether it may manage credentials, tokens, members and the service. Never set on a grant.
    pub management: bool,
    /// Whether it takes backups, and then it can do nothing else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub backup: bool,
    /// `None` for a personal token.
    pub client: Option<Grantee>,
    pub created_at: Timestamp,
    /// For a grant, the end of its newest refresh token.
    pub expires_at: Option<Timestamp>,
    /// Up to a minute behind.
    pub last_used_at: Option<Timestamp>,
}

impl TokenRecord {
    pub fn is_live(&self, now: Timestamp) -> bool {
        self.expires_at.is_none_or(|end| now < end)
    }

    /// Whether both are grants to one client.
    pub fn has_client_of(&self, other: &TokenRecord) -> bool {
        self.client.as_ref().zip(other.client.as_ref()).is_some_and(|(own, other)| own.id == other.id)
    }

    /// Whether this personal token may join its user's `held` ones.
    pub fn fits_beside(&self, held: &[TokenRecord], most: usize) -> bool {
        held.iter().filter(|held| held.client.is_none() && held.is_live(self.created_at)).count() < most
    }

    /// With a use at `now`, unless another has been noted since it was `read`.
    pub fn used(self, read: &TokenRecord, now: Timestamp) -> Option<TokenRecord> {
        (self.last_used_at == read.last_used_at).then_some(TokenRecord { last_used_at: Some(now), ..self })
    }
}

/// What is kept under the hash of a bearer token.
#[derive(Serialize, Deserialize)]
pub struct Bearer {
    pub user: UserId,
    pub token: TokenId,
    pub expires_at: Option<Timestamp>,
}

impl Bearer {
    pub fn of(token: &TokenRecord, expires_at: Option<Timestamp>) -> Bearer {
        Bearer { user: token.user, token: token.id, expires_at }
    }

    pub fn standing_for(&self, token: TokenRecord) -> TokenRecord {
        TokenRecord { expires_at: self.expires_at, ..token }
    }
}

/// The OAuth client that holds a grant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grantee {
    pub id: String,
    /// Where the approval was sent, which says more than a name that the client chose for itself.
    pub host: String,
    /// The one URL at which its tokens work.
    pub audience: String,
}

impl Grantee {
    pub fn is_for(&self, gateway: &PublicUrl) -> bool {
        self.audience.strip_suffix("/mcp") == Some(gateway.as_str())
    }
}
