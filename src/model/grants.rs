//! How an OAuth grant begins and is renewed: authorization codes and refresh tokens, known only by their hashes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::TokenRecord;
use crate::crypto::{Digest, Sealed};

/// Kept until it expires, redeemed or not, so that a replay is recognised.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CodeRecord {
    /// What redeeming it makes.
    pub grant: TokenRecord,
    pub redirect_uri: String,
    pub challenge: Digest,
    pub expires_at: Timestamp,
    pub redeemed: bool,
}

/// An access token and a refresh token.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    pub access: Digest,
    pub access_expires_at: Timestamp,
    pub refresh: Digest,
    /// The part that all of a grant's refresh tokens share. It marks a spent one without a record of each.
    pub family: Digest,
    pub refresh_expires_at: Timestamp,
}

impl Pair {
    /// `grant` as it is once it has this pair.
    pub fn renew(&self, grant: TokenRecord) -> (TokenRecord, Refresh) {
        let refresh = Refresh { family: self.family, newest: self.refresh };
        (TokenRecord { expires_at: Some(self.refresh_expires_at), ..grant }, refresh)
    }
}

/// What is kept of a grant's refresh tokens.
#[derive(Serialize, Deserialize)]
pub struct Refresh {
    pub family: Digest,
    pub newest: Digest,
}

pub enum Redemption {
    /// With the grants that it replaced, or that made room for it.
    Granted {
        displaced: Vec<TokenRecord>,
    },
    /// The code was redeemed before. What that made has now been revoked.
    Replayed {
        revoked: Option<TokenRecord>,
    },
    Unknown,
}

/// The answer that a refresh token got, for whoever repeats it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Successor {
    pub sealed: Sealed,
    pub expires_at: Timestamp,
}

pub struct Rotation {
    pub presented: Digest,
    pub now: Timestamp,
    pub next: Pair,
    /// `next`, as it is kept for a repeat of `presented`.
    pub successor: Successor,
    /// How many of the grant's access tokens go on working, the new one included.
    pub access_tokens: usize,
}

pub enum Rotated {
    Renewed,
    Repeated(Sealed),
    /// A spent token came back late, so someone else may hold it. The grant has been revoked.
    Reused,
    Unknown,
}

impl Rotation {
    /// `newest` is the grant's live refresh token, and `earlier` what `presented` got if it was spent.
    pub fn verdict(&self, newest: Digest, earlier: Option<Successor>) -> Rotated {
        match earlier {
            _ if self.presented == newest => Rotated::Renewed,
            Some(earlier) if self.now < earlier.expires_at => Rotated::Repeated(earlier.sealed),
            _ => Rotated::Reused,
        }
    }
}

/// Those of a user's `tokens` that go when they make the grant `new`: its client's older ones, and the longest unused
/// of the others if it would not fit within `most`.
pub fn displaced_grants(tokens: Vec<TokenRecord>, new: &TokenRecord, most: usize) -> Vec<TokenRecord> {
    let grants = tokens.into_iter().filter(|token| token.client.is_some());
    let (replaced, mut others): (Vec<_>, Vec<_>) = grants.partition(|grant| grant.has_client_of(new));
    others.sort_by_key(|grant| grant.last_used_at.unwrap_or(grant.created_at));
    others.truncate((others.len() + 1).saturating_sub(most));
    [replaced, others].concat()
}
