//! One-time links: the first operator's, invitations, and password resets. Whoever issues one passes it on, so the
//! gateway sends no mail.

use super::error::{invalid, require};
use super::users::fold_email;
use super::{AccountError, AccountResult, Accounts};
use crate::config::ADVICE;
use crate::crypto::{Digest, Secret, random_token};
use crate::model::{AuditEvent, Conflict, EventKind, Holder, LinkId, LinkRecord, Purpose, UserRecord};
use crate::store::StoreResult;

pub struct IssuedLink {
    /// Given once, and never stored.
    pub url: Secret,
    pub record: LinkRecord,
}

impl Accounts {
    /// `None` once the gateway has an operator.
    pub async fn setup_link(&self) -> AccountResult<Option<IssuedLink>> {
        match self.services.store.has_operator().await? {
            true => Ok(None),
            false => self.issue_link(None, Purpose::Setup).await.map(Some),
        }
    }

    /// On the authority of whoever starts the gateway, for an operator who cannot sign in.
    pub async fn recovery_link(&self, email: &str) -> AccountResult<IssuedLink> {
        let user = self.services.store.user_by_email(&fold_email(email)).await?.ok_or(Conflict::NoSuchUser)?;
        self.issue_link(None, Purpose::Reset { user: user.id }).await
    }

    pub(super) async fn issue_link(&self, by: Option<&UserRecord>, purpose: Purpose) -> AccountResult<IssuedLink> {
        require(by.is_none_or(|by| purpose.may_be_issued_by(by)), "only the workspace's admins can invite")?;
        let secret = random_token("");
        let now = self.services.clock.now();
        let limits = self.services.limits();
        let (path, lifetime, most) = match purpose {
            Purpose::Setup => ("join", limits.reset_link_lifetime, usize::MAX),
            Purpose::Reset { .. } => ("reset", limits.reset_link_lifetime, usize::MAX),
            _ => ("join", limits.invitation_lifetime, limits.open_invitations),
        };
        let issued_by = by.map(|by| by.id);
        let record = LinkRecord { id: LinkId::new(now), purpose, issued_by, expires_at: now + lifetime };
        if !self.services.store.add_link(Digest::of(secret.expose()), &record, most, now).await? {
            return Err(invalid("email", format!("{most} invitations are open already. {}", ADVICE.open_invitations)));
        }
        let event = match (&record.purpose, issued_by) {
            (Purpose::Reset { user }, by) => {
                Some(AuditEvent::new(*user, EventKind::ResetLinkIssued).by(by.unwrap_or(*user)))
            }
            (purpose, Some(by)) => {
                Some(AuditEvent::new(by, EventKind::MemberInvited).detail(purpose.email().unwrap_or_default()))
            }
            (_, None) => None,
        };
        if let Some(event) = event {
            self.services.record(event).await?;
        }
        Ok(IssuedLink { url: format!("{}/{path}/{}", self.services.public_url, secret.expose()).into(), record })
    }

    async fn live_link(&self, secret: &str) -> AccountResult<LinkRecord> {
        let link = self.services.store.link(Digest::of(secret)).await?;
        Ok(link.filter(|link| self.services.clock.now() < link.expires_at).ok_or(Conflict::LinkGone)?)
    }

    /// An invitation or a setup link that still works. Looking does not use it up, since chat apps open links too.
    pub async fn invitation(&self, secret: &str) -> AccountResult<LinkRecord> {
        let link = self.live_link(secret).await?;
        match link.purpose {
            Purpose::Reset { .. } => Err(Conflict::LinkGone.into()),
            Purpose::Setup if self.services.store.has_operator().await? => Err(Conflict::LinkGone.into()),
            _ => Ok(link),
        }
    }

    /// Whose password a reset link sets.
    pub async fn user_to_reset(&self, secret: &str) -> AccountResult<UserRecord> {
        let Purpose::Reset { user } = self.live_link(secret).await?.purpose else {
            return Err(Conflict::LinkGone.into());
        };
        let user = self.services.store.user(user).await?.ok_or(Conflict::LinkGone)?;
        let suspended =
            "this account is suspended, so its password cannot be changed. Ask the operator to reinstate it";
        require(!user.suspended, suspended)?;
        Ok(user)
    }

    /// Newest first.
    pub(super) async fn open_invitations(&self, holder: Holder) -> StoreResult<Vec<LinkRecord>> {
        let links = self.services.store.links_of(holder).await?;
        let now = self.services.clock.now();
        Ok(links.into_iter().rev().filter(|link| link.purpose.email().is_some() && now < link.expires_at).collect())
    }

    pub(super) async fn withdraw(&self, holder: Holder, id: LinkId) -> AccountResult<()> {
        self.services.store.withdraw_link(holder, id).await?.then_some(()).ok_or(AccountError::NoSuchInvitation)
    }
}
