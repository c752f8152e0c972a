//! What operators do to other people's accounts.

use serde::Deserialize;

use super::error::{invalid, require};
use super::users::fold_email;
use super::{AccountResult, Accounts, IssuedLink};
use crate::model::{
    Access, AuditEvent, Caller, CallerKind, Conflict, EventKind, Holder, Level, LinkId, LinkRecord, Purpose,
    QuotaOverride, UserChange, UserId, UserRecord, WorkspaceId,
};

/// Proof that an operator is asking.
pub struct Operating<'a> {
    accounts: &'a Accounts,
    caller: &'a Caller,
    by: &'a UserRecord,
}

/// What is unset stays as it is.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Standing {
    pub suspended: Option<bool>,
    pub operator: Option<bool>,
    pub workspace_admin: Option<bool>,
}

impl Accounts {
    pub fn operating<'a>(&'a self, caller: &'a Caller, by: &'a UserRecord) -> AccountResult<Operating<'a>> {
        require(by.operator && caller.may_manage(), "this is for the gateway's operators")?;
        Ok(Operating { accounts: self, caller, by })
    }
}

impl Operating<'_> {
    /// For what leads to a web session as anyone, which would give a token more rights than it has.
    fn require_every_right(&self) -> AccountResult<()> {
        let has_all = self.caller.access == Access { level: Level::Admin, secrets: true };
        let refusal = "this needs the Operator page, or a token with admin access and secrets";
        require(self.caller.kind == CallerKind::Session || has_all, refusal)
    }

    pub async fn find_users(&self, search: &str, offset: usize, limit: usize) -> AccountResult<Vec<UserRecord>> {
        Ok(self.accounts.services.store.find_users(&fold_email(search), offset, limit).await?)
    }

    pub async fn user(&self, id: UserId) -> AccountResult<UserRecord> {
        Ok(self.accounts.services.store.user(id).await?.ok_or(Conflict::NoSuchUser)?)
    }

    pub async fn invite(&self, email: &str) -> AccountResult<IssuedLink> {
        let email = self.accounts.parse_email(email)?;
        if self.accounts.services.store.user_by_email(&email).await?.is_some() {
            return Err(invalid("email", "that email has an account already"));
        }
        self.accounts.issue_link(Some(self.by), Purpose::Account { email }).await
    }

    pub async fn invitations(&self) -> AccountResult<Vec<LinkRecord>> {
        Ok(self.accounts.open_invitations(Holder::Service).await?)
    }

    pub async fn withdraw_invitation(&self, id: LinkId) -> AccountResult<()> {
        self.accounts.withdraw(Holder::Service, id).await
    }

    pub async fn reset_link(&self, id: UserId) -> AccountResult<IssuedLink> {
        self.require_every_right()?;
        self.accounts.issue_link(Some(self.by), Purpose::Reset { user: self.user(id).await?.id }).await
    }

    /// Makes the changes one by one, and stops at the first that is refused.
    pub async fn set_standing(&self, id: UserId, standing: &Standing) -> AccountResult<UserRecord> {
        let mut user = self.user(id).await?;
        let event = |kind| AuditEvent::new(id, kind).by(self.by.id);
        if let Some(operator) = standing.operator {
            self.require_every_right()?;
            let role = if operator { "operator" } else { "no longer an operator" };
            user = self.change(id, UserChange::Operator(operator), event(EventKind::RoleChanged).detail(role)).await?;
        }
        if let Some(suspended) = standing.suspended {
            require(id != self.by.id, "you cannot suspend yourself")?;
            let kind = if suspended { EventKind::Suspended } else { EventKind::Reinstated };
            user = self.change(id, UserChange::Suspended(suspended), event(kind)).await?;
        }
        if let Some(admin) = standing.workspace_admin {
            user = self.accounts.set_role(self.by, id, user.workspace, admin).await?;
        }
        Ok(user)
    }

    async fn change(&self, id: UserId, change: UserChange, event: AuditEvent) -> AccountResult<UserRecord> {
        let user = self.accounts.services.store.change_user(id, &change, None).await??;
        self.accounts.services.record(event).await?;
        Ok(user)
    }

    /// The limits that an operator has set for the user, in place of the settings'.
    pub async fn quota_override(&self, id: UserId) -> AccountResult<QuotaOverride> {
        Ok(self.accounts.services.store.quota(id).await?.limits)
    }

    /// The cap that an operator has set for the workspace, in place of the settings'.
    pub async fn export_cap(&self, workspace: WorkspaceId) -> AccountResult<Option<u32>> {
        Ok(self.accounts.services.store.export_allowance(workspace).await?.limit)
    }

    pub async fn set_quota(&self, id: UserId, limits: QuotaOverride) -> AccountResult<()> {
        let services = &self.accounts.services;
        services.store.override_quota(self.user(id).await?.id, limits).await?;
        let [daily, monthly] =
            [limits.daily, limits.monthly].map(|limit| limit.map_or("the default".into(), |limit| limit.to_string()));
        let detail = format!("daily: {daily}, monthly: {monthly}");
        Ok(services.record(AuditEvent::new(id, EventKind::QuotaChanged).by(self.by.id).detail(detail)).await?)
    }

    /// Of the workspace that the user is in. `None` follows the settings.
    pub async fn set_export_cap(&self, id: UserId, limit: Option<u32>) -> AccountResult<UserRecord> {
        let services = &self.accounts.services;
        let user = self.user(id).await?;
        services.store.set_export_limit(user.workspace, limit).await?;
        let limit = limit.map_or("the default".into(), |limit| limit.to_string());
        let detail = format!("the workspace's daily exports: {limit}");
        services.record(AuditEvent::new(id, EventKind::QuotaChanged).by(self.by.id).detail(detail)).await?;
        Ok(user)
    }

    /// Whom to delete, if `email` is theirs. One's own account is deleted on the Account page, with its password.
    pub async fn user_to_delete(&self, id: UserId, email: &str) -> AccountResult<UserRecord> {
        require(id != self.by.id, "delete your own account on the Account page")?;
        let user = self.user(id).await?;
        self.accounts.confirm_email(&user, email)?;
        Ok(user)
    }
}
