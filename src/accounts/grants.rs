//! The life of an OAuth grant: its code, its tokens, their renewal and their end.

use std::net::IpAddr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::GrantError::InvalidGrant;
use super::Accounts;
use super::tokens::{TOKEN_PREFIX, token_event};
use crate::config::limits::reached;
use crate::crypto::{Digest, Secret, random_token};
use crate::model::{CodeRecord, EventKind, Pair, Redemption, Rotated, Rotation, Successor, TokenRecord};
use crate::store::{StoreError, StoreResult};

const SUCCESSOR: &str = "refresh successor";

const DEAD_CODE: GrantError = InvalidGrant("the code is unknown, used or expired: authorize again");
const DEAD_TOKEN: GrantError = InvalidGrant("the refresh token is unknown, revoked or expired: authorize again");

#[derive(Debug, thiserror::Error)]
pub enum GrantError {
    /// The client must discard its tokens.
    #[error("{0}")]
    InvalidGrant(&'static str),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Serialize, Deserialize)]
pub struct Issued {
    pub access_token: String,
    pub access_expires_at: Timestamp,
    /// The grant's family, a dot, and a part of its own.
    pub refresh_token: String,
}

impl Accounts {
    /// `None` if the account is gone.
    pub async fn issue_code(&self, code: &CodeRecord, ip: IpAddr) -> StoreResult<Option<Secret>> {
        let services = &self.services;
        let secret = random_token("");
        if !services.store.add_code(Digest::of(secret.expose()), code, services.limits().clients_per_user).await? {
            return Ok(None);
        }
        let event = token_event(EventKind::ClientAuthorized, &code.grant, None);
        services.record(event.ip(ip)).await?;
        Ok(Some(secret))
    }

    /// Only someone who passes every check can spend a code, or revoke by replaying it.
    pub async fn redeem_code(
        &self,
        client: &str,
        code: &str,
        verifier: &str,
        redirect_uri: Option<&str>,
    ) -> Result<Issued, GrantError> {
        let store = &self.services.store;
        let now = self.services.clock.now();
        let hash = Digest::of(code);
        let code = store.code(hash).await?.filter(|code| now < code.expires_at && self.holds(client, &code.grant));
        let code = code.ok_or(DEAD_CODE)?;
        self.require_active(&code.grant).await?;
        // OAuth 2.1 no longer asks for it, since the verifier already binds the code.
        if redirect_uri.is_some_and(|uri| uri != code.redirect_uri) {
            return Err(InvalidGrant("redirect_uri is not the one of the authorization request"));
        }
        if !(43..=128).contains(&verifier.len()) || Digest::of(verifier) != code.challenge {
            return Err(InvalidGrant("code_verifier must have 43 to 128 characters, and match the code_challenge"));
        }
        let (issued, pair) = self.mint(random_token("szmr_").expose(), now);
        match store.redeem_code(hash, pair, self.services.limits().clients_per_user).await? {
            Redemption::Granted { displaced } => {
                let (replaced, unused): (Vec<_>, Vec<_>) =
                    displaced.into_iter().partition(|grant| grant.has_client_of(&code.grant));
                if !unused.is_empty() {
                    reached!(clients_per_user);
                }
                self.record_ends(replaced, "replaced by a new approval").await;
                self.record_ends(unused, "the longest unused, to make room for another").await;
                Ok(issued)
            }
            Redemption::Replayed { revoked } => {
                self.record_ends(revoked, "its authorization code was used twice").await;
                Err(DEAD_CODE)
            }
            Redemption::Unknown => Err(DEAD_CODE),
        }
    }

    pub async fn refresh_grant(&self, client: &str, token: &str) -> Result<Issued, GrantError> {
        let services = &self.services;
        let now = self.services.clock.now();
        let presented = Digest::of(token);
        let family = family_of(token).ok_or(DEAD_TOKEN)?;
        let grant = services.store.grant_of_family(Digest::of(family)).await?;
        let grant = grant.filter(|grant| grant.is_live(now) && self.holds(client, grant)).ok_or(DEAD_TOKEN)?;
        self.require_active(&grant).await?;

        let (issued, next) = self.mint(family, now);
        let limits = services.limits();
        let sealed =
            services.vault.seal(SUCCESSOR, presented.0, serde_json::to_vec(&issued).map_err(StoreError::from)?);
        let successor = Successor { sealed, expires_at: now + limits.refresh_repeat };
        let rotation = Rotation { presented, now, next, successor, access_tokens: limits.access_tokens_per_client };
        match services.store.rotate(&rotation).await? {
            Rotated::Renewed => Ok(issued),
            Rotated::Repeated(sealed) => {
                let earlier = services.vault.open(SUCCESSOR, presented.0, &sealed).map_err(StoreError::from)?;
                Ok(serde_json::from_slice(&earlier).map_err(StoreError::from)?)
            }
            Rotated::Reused => {
                reached!(refresh_repeat);
                self.record_ends([grant], "a spent refresh token was used again, so it may have been copied").await;
                Err(InvalidGrant("this refresh token was already used, so the grant is revoked: authorize again"))
            }
            Rotated::Unknown => Err(DEAD_TOKEN),
        }
    }

    /// Either kind of token ends the whole grant.
    pub async fn revoke_grant(&self, client: &str, token: &str) -> StoreResult<()> {
        let store = &self.services.store;
        let grant = match family_of(token) {
            Some(family) => store.grant_of_family(Digest::of(family)).await?,
            None => store.token(Digest::of(token)).await?,
        };
        if let Some(grant) = grant.filter(|grant| self.holds(client, grant)) {
            self.record_ends(store.revoke_token(grant.user, grant.id).await?, "by the client").await;
        }
        Ok(())
    }

    fn holds(&self, client: &str, grant: &TokenRecord) -> bool {
        grant.client.as_ref().is_some_and(|holder| holder.id == client && holder.is_for(&self.services.public_url))
    }

    async fn require_active(&self, grant: &TokenRecord) -> Result<(), GrantError> {
        let active = self.services.store.is_active(grant.user).await?;
        active.then_some(()).ok_or(InvalidGrant("the account is suspended: ask the gateway's operator"))
    }

    fn mint(&self, family: &str, now: Timestamp) -> (Issued, Pair) {
        let limits = self.services.limits();
        let issued = Issued {
            access_token: random_token(TOKEN_PREFIX).expose().into(),
            access_expires_at: now + limits.access_token_lifetime.min(limits.refresh_token_lifetime),
            refresh_token: random_token(&format!("{family}.")).expose().into(),
        };
        let pair = Pair {
            access: Digest::of(&issued.access_token),
            access_expires_at: issued.access_expires_at,
            refresh: Digest::of(&issued.refresh_token),
            family: Digest::of(family),
            refresh_expires_at: now + limits.refresh_token_lifetime,
        };
        (issued, pair)
    }

    /// A failure is only logged: the grants have ended, and the client must get the answer that says so.
    async fn record_ends(&self, grants: impl IntoIterator<Item = TokenRecord>, why: &str) {
        for grant in grants {
            if let Err(error) = self.services.record(token_event(EventKind::ClientRevoked, &grant, Some(why))).await {
                tracing::error!(%error, "cannot record the end of a grant");
            }
        }
    }
}

/// A token that was cut short in copying has none, so it is unknown rather than a sign of theft.
fn family_of(refresh_token: &str) -> Option<&str> {
    refresh_token.split_once('.').filter(|(_, own)| own.len() == 43).map(|(family, _)| family)
}
