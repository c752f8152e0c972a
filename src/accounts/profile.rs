//! What users do to their own accounts.

use std::net::IpAddr;

use super::error::{invalid, require};
use super::users::fold_email;
use super::{AccountResult, Accounts, Throttle};
use crate::crypto::{Digest, Secret};
use crate::model::{AuditEvent, Caller, CallerKind, EventKind, UserChange, UserRecord};

impl Accounts {
    /// Asks for the password again, so that a borrowed session cannot take the account over. An account that signs
    /// in only through the provider has none, and then no token will do.
    pub async fn confirm(
        &self,
        caller: &Caller,
        user: &UserRecord,
        current: Option<Secret>,
        ip: IpAddr,
    ) -> AccountResult<()> {
        let current = current.unwrap_or_else(|| "".into());
        // `user` may be from before a change of password on another replica.
        let latest = self.services.store.user_by_email(&user.email).await?.filter(|latest| latest.id == user.id);
        let user = latest.as_ref().unwrap_or(user);
        match user.password_hash {
            Some(_) => self.check_password(&user.email, Some(user), "current_password", current, ip).await.map(drop),
            None => require(caller.kind == CallerKind::Session, "this account has no password: use the Account page"),
        }
    }

    /// Ends every session but the caller's.
    pub async fn change_password(
        &self,
        caller: &Caller,
        user: &UserRecord,
        current: Option<Secret>,
        new: Secret,
        ip: IpAddr,
    ) -> AccountResult<()> {
        self.confirm(caller, user, current, ip).await?;
        let change = UserChange::Password { hash: self.hash_password(new).await?, keep: Some(caller.credential) };
        self.services.store.change_user(user.id, &change, None).await??;
        Ok(self.services.record(AuditEvent::new(user.id, EventKind::PasswordChanged).ip(ip)).await?)
    }

    /// Ends every session, and lifts the account's sign-in throttle.
    pub async fn reset_password(&self, link: &str, new: Secret, ip: IpAddr) -> AccountResult<UserRecord> {
        let user = self.user_to_reset(link).await?;
        let change = UserChange::Password { hash: self.hash_password(new).await?, keep: None };
        let user = self.services.store.change_user(user.id, &change, Some(Digest::of(link))).await??;
        self.forgive(Throttle::Account(&user.email), u32::MAX).await?;
        self.services.record(AuditEvent::new(user.id, EventKind::PasswordChanged).detail("reset link").ip(ip)).await?;
        Ok(user)
    }

    /// Links the account to the provider's user, after [`Self::confirm`], or with `None` unlinks it.
    pub async fn set_identity(&self, user: &UserRecord, identity: Option<Digest>, ip: IpAddr) -> AccountResult<()> {
        require(identity.is_some() || user.password_hash.is_some(), "set a password first, or you could not sign in")?;
        self.services.store.change_user(user.id, &UserChange::Identity(identity), None).await??;
        let kind = if identity.is_some() { EventKind::SingleSignOnLinked } else { EventKind::SingleSignOnUnlinked };
        Ok(self.services.record(AuditEvent::new(user.id, kind).ip(ip)).await?)
    }

    /// Guards a deletion against a slip: the account's email must be typed out.
    pub fn confirm_email(&self, user: &UserRecord, typed: &str) -> AccountResult<()> {
        match fold_email(typed) == user.email {
            true => Ok(()),
            false => Err(invalid("email", format!("to confirm, give the account's email, {}", user.email))),
        }
    }
}
