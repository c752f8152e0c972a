//! Creating, finding and deleting accounts.

use std::net::IpAddr;

use super::error::{invalid, require};
use super::{AccountResult, Accounts, Throttle};
use crate::config::SignUp;
use crate::crypto::{Digest, Secret};
use crate::model::{AuditEvent, Conflict, EventKind, Purpose, UserId, UserRecord, WorkspaceId};
use crate::store::StoreResult;

pub struct NewUser {
    pub email: String,
    pub password: Option<Secret>,
    pub operator: bool,
}

/// How a new user will sign in.
pub enum Credential {
    Password(Secret),
    Identity(Digest),
}

pub(super) fn fold_email(typed: &str) -> String {
    typed.trim_matches(|character: char| character.is_whitespace() || character == '\u{feff}').to_lowercase()
}

impl Accounts {
    pub async fn user(&self, id: UserId) -> StoreResult<Option<UserRecord>> {
        self.services.store.user(id).await
    }

    /// The account that is linked to a user of the sign-in provider.
    pub async fn user_by_identity(&self, identity: Digest) -> StoreResult<Option<UserRecord>> {
        self.services.store.user_by_identity(identity).await
    }

    /// Ends the account, with its sessions and tokens. What it owned stays until [`Self::erase_account`]. Gives the
    /// workspace that it was in.
    pub async fn close_account(&self, user: UserId) -> AccountResult<WorkspaceId> {
        let workspace = self.user(user).await?.ok_or(Conflict::NoSuchUser)?.workspace;
        self.services.store.delete_user(user, self.services.clock.now()).await??;
        tracing::info!(%user, "an account was deleted");
        Ok(workspace)
    }

    pub async fn erase_account(&self, user: UserId) -> StoreResult<()> {
        self.services.store.erase_user(user).await
    }

    /// ASCII only, as in a browser's email field, so that no address can pass for another.
    pub(super) fn parse_email(&self, typed: &str) -> AccountResult<String> {
        let email = fold_email(typed);
        let most = self.services.limits().email_characters;
        let made_of = |part: &str, marks: &str| {
            !part.is_empty() && part.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter))
        };
        let is_address = |(name, domain)| made_of(name, ".!#$%&'*+/=?^_`{|}~-") && made_of(domain, ".-");
        if !email.split_once('@').is_some_and(is_address) {
            return Err(invalid("email", "give one email address alone, such as ann@example.com"));
        }
        if email.len() > most {
            return Err(invalid("email", format!("an email address has at most {most} characters")));
        }
        Ok(email)
    }

    /// The admin of a new workspace.
    fn draft(&self, email: &str) -> AccountResult<UserRecord> {
        let now = self.services.clock.now();
        Ok(UserRecord {
            id: UserId::new(now),
            email: self.parse_email(email)?,
            password_hash: None,
            identity: None,
            workspace: WorkspaceId::new(now),
            workspace_admin: true,
            operator: false,
            suspended: false,
            created_at: now,
        })
    }

    /// On the gateway's own authority.
    pub async fn create_user(&self, new: NewUser) -> AccountResult<UserRecord> {
        let mut user = UserRecord { operator: new.operator, ..self.draft(&new.email)? };
        if let Some(password) = new.password {
            user.password_hash = Some(self.hash_password(password).await?);
        }
        self.services.store.create_user(&user, None).await??;
        Ok(user)
    }

    /// `link` is the secret of an invitation or of the setup link.
    pub async fn sign_up(
        &self,
        email: &str,
        credential: Credential,
        link: Option<&str>,
        ip: IpAddr,
    ) -> AccountResult<UserRecord> {
        let settings = &self.services.settings;
        let mut user = self.draft(email)?;
        let mut event = AuditEvent::new(user.id, EventKind::AccountCreated).ip(ip);
        // The provider has shown whose address it is, so they may learn that it has an account.
        if matches!(credential, Credential::Identity(_))
            && self.services.store.user_by_email(&user.email).await?.is_some()
        {
            return Err(Conflict::EmailTaken.into());
        }
        if let Some(link) = link {
            let invitation = self.invitation(link).await?;
            if let Some(invited) = invitation.purpose.email().filter(|invited| *invited != user.email) {
                return Err(invalid("email", format!("this invitation is for {invited}")));
            }
            user.operator = invitation.purpose == Purpose::Setup;
            if let Purpose::Member { workspace, admin, .. } = invitation.purpose {
                user.workspace = workspace;
                user.workspace_admin = admin;
            }
            event = event.by(invitation.issued_by.unwrap_or(user.id));
        } else {
            let vouched_for = matches!(credential, Credential::Identity(_))
                && settings.oidc.as_ref().is_some_and(|provider| provider.create_accounts);
            let open = settings.sign_up == SignUp::Open || vouched_for;
            require(open, "a new account needs an invitation: ask the gateway's operator, or your workspace's admin")?;
        }
        self.attempt(Throttle::SignUp(ip)).await?;
        match credential {
            Credential::Password(password) => user.password_hash = Some(self.hash_password(password).await?),
            Credential::Identity(identity) => user.identity = Some(identity),
        }
        self.services.store.create_user(&user, link.map(Digest::of)).await??;
        self.services.record(event).await?;
        Ok(user)
    }
}
