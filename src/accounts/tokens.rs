//! Checking bearer tokens; making personal ones; listing and revoking them and OAuth grants.

use std::time::Duration;

use jiff::Timestamp;

use super::Accounts;
use crate::config::{ADVICE, reached};
use crate::crypto::{Digest, Secret, random_token};
use crate::model::{Access, AuditEvent, Caller, CallerKind, EventKind, TokenId, TokenRecord, UserId};
use crate::store::{StoreError, StoreResult};

pub const TOKEN_PREFIX: &str = "szmk_";

/// Noting every use would put a write on every request.
const LAST_USE_STEP: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default)]
pub struct NewToken {
    pub label: String,
    pub access: Access,
    pub management: bool,
    pub backup: bool,
    /// `None` lasts until it is revoked.
    pub lifetime: Option<Duration>,
}

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotPermitted(&'static str),
    #[error("an account holds at most {0} personal tokens. {advice}", advice = ADVICE.personal_tokens_per_user)]
    TooMany(usize),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Accounts {
    pub async fn authenticate(&self, token: &str) -> StoreResult<Option<Caller>> {
        let store = &self.services.store;
        let clock = &self.services.clock;
        let now = clock.now();
        let Some(record) = store.token(Digest::of(token)).await?.filter(|record| record.is_live(now)) else {
            return Ok(None);
        };
        if !store.is_active(record.user).await? {
            return Ok(None);
        }
        let kind = match &record.client {
            Some(client) if !client.is_for(&self.services.public_url) => return Ok(None),
            Some(_) => CallerKind::OAuth,
            None if record.backup => CallerKind::Backup,
            None if record.management => CallerKind::Management,
            None => CallerKind::Personal,
        };
        if record.last_used_at.is_none_or(|used| clock.has_passed(used, LAST_USE_STEP))
            && let Err(error) = store.note_token_use(&record, now).await
        {
            tracing::error!(%error, "cannot note a token's use");
        }
        Ok(Some(Caller { user: record.user, access: record.access, client: record.label, kind, credential: record.id }))
    }

    /// For work that outlasts its request: false once the caller's token or grant is revoked or has expired. What a
    /// web session began goes on while the account exists.
    pub async fn is_still_valid(&self, caller: &Caller) -> StoreResult<bool> {
        let store = &self.services.store;
        let active = store.is_active(caller.user).await?;
        if caller.kind == CallerKind::Session || !active {
            return Ok(active);
        }
        let record = store.token_by_id(caller.user, caller.credential).await?;
        Ok(record.is_some_and(|record| record.is_live(self.services.clock.now())))
    }

    /// A token for `maker`'s own account. One made through a token has at most its rights, and ends no later.
    /// The token itself is returned once and never stored.
    pub async fn create_personal_token(
        &self,
        maker: &Caller,
        new: NewToken,
    ) -> Result<(Secret, TokenRecord), TokenError> {
        let latest = match maker.kind {
            CallerKind::Session => None,
            CallerKind::Management if maker.access.includes(new.access) => {
                let own = self.services.store.token_by_id(maker.user, maker.credential).await?;
                own.ok_or(TokenError::NotPermitted("this token has been revoked"))?.expires_at
            }
            CallerKind::Management => {
                return Err(TokenError::NotPermitted(
                    "a token cannot make one with more rights than its own: make it on the Connect page",
                ));
            }
            CallerKind::Personal | CallerKind::OAuth | CallerKind::Backup => {
                return Err(TokenError::NotPermitted(
                    "only a token with management rights can make tokens: make one on the Connect page",
                ));
            }
        };
        if new.backup {
            self.check_backup_token(maker.user, &new).await?;
        }
        self.issue(maker.user, new, latest).await
    }

    async fn check_backup_token(&self, user: UserId, new: &NewToken) -> Result<(), TokenError> {
        if !self.services.store.user(user).await?.is_some_and(|user| user.operator) {
            return Err(TokenError::NotPermitted("only an operator can make a token that takes backups"));
        }
        if new.management || new.access != Access::default() {
            let why = "a backup token can do nothing else: leave its level at read, and secrets and management off";
            return Err(TokenError::Invalid(why.into()));
        }
        Ok(())
    }

    /// A personal token without management rights or an end, on the gateway's own authority.
    pub async fn create_token(&self, user: UserId, label: &str, access: Access) -> Result<Secret, TokenError> {
        Ok(self.issue(user, NewToken { label: label.into(), access, ..NewToken::default() }, None).await?.0)
    }

    async fn issue(
        &self,
        user: UserId,
        new: NewToken,
        latest: Option<Timestamp>,
    ) -> Result<(Secret, TokenRecord), TokenError> {
        let limits = self.services.limits();
        let now = self.services.clock.now();
        let label = new.label.trim();
        if !(1..=limits.label_characters).contains(&label.chars().count()) || label.contains(char::is_control) {
            let most = limits.label_characters;
            return Err(TokenError::Invalid(format!("give the token a label: one line of at most {most} characters")));
        }
        let end = new.lifetime.map(|lifetime| {
            let end = now.checked_add(lifetime).ok().filter(|end| *end > now);
            end.ok_or_else(|| TokenError::Invalid("give a lifetime such as 90 days, or none".into()))
        });
        let record = TokenRecord {
            id: TokenId::new(now),
            user,
            label: label.into(),
            access: new.access,
            management: new.management,
            backup: new.backup,
            client: None,
            created_at: now,
            expires_at: end.transpose()?.into_iter().chain(latest).min(),
            last_used_at: None,
        };
        let token = random_token(TOKEN_PREFIX);
        let most = limits.personal_tokens_per_user;
        if !self.services.store.add_token(Digest::of(token.expose()), &record, most).await? {
            reached!(personal_tokens_per_user);
            return Err(TokenError::TooMany(most));
        }
        self.services.record(token_event(EventKind::TokenCreated, &record, None)).await?;
        Ok((token, record))
    }

    /// Newest first.
    pub async fn personal_tokens(&self, user: UserId) -> StoreResult<Vec<TokenRecord>> {
        Ok(self.live_tokens(user).await?.filter(|token| token.client.is_none()).collect())
    }

    /// The user's OAuth grants, newest first.
    pub async fn connected_clients(&self, user: UserId) -> StoreResult<Vec<TokenRecord>> {
        Ok(self.live_tokens(user).await?.filter(|token| token.client.is_some()).collect())
    }

    /// Whether any client or personal token can reach the user's controller.
    pub async fn has_tokens(&self, user: UserId) -> StoreResult<bool> {
        Ok(self.live_tokens(user).await?.next().is_some())
    }

    async fn live_tokens(&self, user: UserId) -> StoreResult<impl Iterator<Item = TokenRecord>> {
        let now = self.services.clock.now();
        Ok(self.services.store.tokens_of(user).await?.into_iter().rev().filter(move |token| token.is_live(now)))
    }

    /// Ends one of `owner`'s personal tokens or connected clients. False if there is no such one.
    pub async fn revoke_token(&self, owner: &Caller, id: TokenId) -> StoreResult<bool> {
        let Some(token) = self.services.store.revoke_token(owner.user, id).await? else { return Ok(false) };
        let kind = if token.client.is_some() { EventKind::ClientRevoked } else { EventKind::TokenRevoked };
        self.services.record(token_event(kind, &token, None)).await?;
        Ok(true)
    }
}

/// Such as `Claude (claude.ai, write, secrets)`.
pub fn token_event(kind: EventKind, token: &TokenRecord, why: Option<&str>) -> AuditEvent {
    let level = if token.backup { "backups only".into() } else { token.access.level.to_string() };
    let host = token.client.as_ref().map(|client| client.host.as_str());
    let facts =
        [host, Some(&level), token.access.secrets.then_some("secrets"), token.management.then_some("management")];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let why = why.map(|why| format!(": {why}")).unwrap_or_default();
    AuditEvent::new(token.user, kind).detail(format!("{} ({facts}){why}", token.label))
}
