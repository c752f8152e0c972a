//! Signing in with a password, and web sessions.

use std::net::IpAddr;

use super::error::require;
use super::users::fold_email;
use super::{AccountError, AccountResult, Accounts, Throttle};
use crate::crypto::{Digest, Secret, random_token};
use crate::model::{Access, AuditEvent, Caller, CallerKind, EventKind, SessionRecord, TokenId, UserId, UserRecord};
use crate::store::StoreResult;

impl Accounts {
    /// Gives the session's cookie.
    pub async fn sign_in(&self, email: &str, password: Secret, ip: IpAddr) -> AccountResult<Secret> {
        let store = &self.services.store;
        let email = fold_email(email);
        let user = store.user_by_email(&email).await?;
        let user = self.check_password(&email, user.as_ref(), "", password, ip).await?;
        let cookie = self.admit(user, "password", ip).await?;
        // A password changed during the check ended every session but this one, which did not exist yet.
        let unchanged = store.user(user.id).await?.is_some_and(|now| now.password_hash == user.password_hash);
        if !unchanged {
            store.end_session(Digest::of(cookie.expose())).await?;
        }
        require(unchanged, "the password has just been changed: sign in with the new one")?;
        Ok(cookie)
    }

    /// Every guess at a password comes through here. `field` is what an error blames.
    pub(super) async fn check_password<'a>(
        &self,
        email: &str,
        user: Option<&'a UserRecord>,
        field: &'static str,
        password: Secret,
        ip: IpAddr,
    ) -> AccountResult<&'a UserRecord> {
        let address = Throttle::Address(ip);
        let account = Throttle::Account(email);
        let left = [self.attempt(address).await?, self.attempt(account).await?];
        let matches = self.password_matches(password, user.and_then(|user| user.password_hash.clone())).await;
        if !matches!(matches, Ok(false)) {
            self.forgive(address, 1).await?;
            self.forgive(account, 1).await?;
        }
        match (matches?, user) {
            (true, Some(user)) => return Ok(user),
            (false, Some(user)) => {
                self.services.record(AuditEvent::new(user.id, EventKind::SignInFailed).ip(ip)).await?
            }
            (_, None) => {}
        }
        Err(AccountError::WrongPassword { field, left: std::cmp::min_by_key(left[0], left[1], |left| left.remaining) })
    }

    /// Signs in someone who has shown who they are, by the means named in `how`.
    pub async fn admit(&self, user: &UserRecord, how: &str, ip: IpAddr) -> AccountResult<Secret> {
        require(!user.suspended, "this account is suspended: ask the gateway's operator")?;
        self.services.record(AuditEvent::new(user.id, EventKind::SignIn).detail(how).ip(ip)).await?;
        Ok(self.start_session(user.id).await?)
    }

    /// The value of the cookie, which is never stored.
    pub async fn start_session(&self, user: UserId) -> StoreResult<Secret> {
        let cookie = random_token("");
        let now = self.services.clock.now();
        let limits = self.services.limits();
        let session = SessionRecord { id: TokenId::new(now), user, expires_at: now + limits.session_lifetime };
        self.services.store.add_session(Digest::of(cookie.expose()), &session, limits.sessions_per_user).await?;
        Ok(cookie)
    }

    pub async fn session(&self, cookie: &str) -> StoreResult<Option<(Caller, UserRecord)>> {
        let session = self.services.store.session(Digest::of(cookie)).await?;
        let Some(session) = session.filter(|session| self.services.clock.now() < session.expires_at) else {
            return Ok(None);
        };
        let caller = Caller {
            user: session.user,
            access: Access::default(),
            client: "web".into(),
            kind: CallerKind::Session,
            credential: session.id,
        };
        Ok(self.services.store.user(session.user).await?.filter(|user| !user.suspended).map(|user| (caller, user)))
    }

    pub async fn sign_out(&self, cookie: &str, ip: IpAddr) -> StoreResult<()> {
        match self.services.store.end_session(Digest::of(cookie)).await? {
            Some(session) => self.services.record(AuditEvent::new(session.user, EventKind::SignOut).ip(ip)).await,
            None => Ok(()),
        }
    }
}
