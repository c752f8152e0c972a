//! Workspaces and their members. In each method, `by` is the user who asks.

use super::error::{invalid, require};
use super::{AccountResult, Accounts, IssuedLink};
use crate::crypto::Digest;
use crate::model::{
    AuditEvent, Conflict, EventKind, Holder, LinkId, LinkRecord, Purpose, UserChange, UserId, UserRecord, WorkspaceId,
};
use crate::store::StoreResult;

fn require_admin(by: &UserRecord) -> AccountResult<()> {
    require(by.workspace_admin, "only the workspace's admins can do that")
}

impl Accounts {
    pub async fn workspace_name(&self, workspace: WorkspaceId) -> StoreResult<String> {
        Ok(self.services.store.workspace(workspace).await?.name)
    }

    pub async fn members(&self, workspace: WorkspaceId, offset: usize, limit: usize) -> StoreResult<Vec<UserRecord>> {
        self.services.store.members(workspace, offset, limit).await
    }

    pub async fn rename_workspace(&self, by: &UserRecord, name: &str) -> AccountResult<()> {
        require_admin(by)?;
        let name = name.trim();
        let most = self.services.limits().label_characters;
        if !(1..=most).contains(&name.chars().count()) || name.contains(char::is_control) {
            return Err(invalid("name", format!("a name is one line of 1 to {most} characters")));
        }
        self.services.store.rename_workspace(by.workspace, name).await?;
        let event = AuditEvent::new(by.id, EventKind::WorkspaceChanged).detail(format!("renamed to {name}"));
        Ok(self.services.record(event).await?)
    }

    /// Whether the email has an account elsewhere makes no difference, and is not told.
    pub async fn invite_member(&self, by: &UserRecord, email: &str, admin: bool) -> AccountResult<IssuedLink> {
        require_admin(by)?;
        let email = self.parse_email(email)?;
        if self.services.store.user_by_email(&email).await?.is_some_and(|user| user.workspace == by.workspace) {
            return Err(invalid("email", "that user is a member already"));
        }
        self.issue_link(Some(by), Purpose::Member { email, workspace: by.workspace, admin }).await
    }

    pub async fn member_invitations(&self, by: &UserRecord) -> AccountResult<Vec<LinkRecord>> {
        require_admin(by)?;
        Ok(self.open_invitations(Holder::Workspace(by.workspace)).await?)
    }

    pub async fn withdraw_member_invitation(&self, by: &UserRecord, id: LinkId) -> AccountResult<()> {
        require_admin(by)?;
        self.withdraw(Holder::Workspace(by.workspace), id).await
    }

    /// Moves an existing account to the workspace that invited it.
    pub async fn join_workspace(&self, by: &UserRecord, link: &str) -> AccountResult<()> {
        let invitation = self.invitation(link).await?;
        let (to, admin) = match invitation.purpose {
            Purpose::Member { email, workspace, admin } if email == by.email => (workspace, admin),
            _ => return require(false, "this invitation is for someone else"),
        };
        let change = UserChange::Place { from: by.workspace, to, admin };
        self.services.store.change_user(by.id, &change, Some(Digest::of(link))).await??;
        self.services.record(AuditEvent::new(by.id, EventKind::MemberRemoved).workspace(by.workspace)).await?;
        let joined = AuditEvent::new(by.id, EventKind::MemberJoined).by(invitation.issued_by.unwrap_or(by.id));
        Ok(self.services.record(joined).await?)
    }

    pub async fn set_member_role(&self, by: &UserRecord, member: UserId, admin: bool) -> AccountResult<UserRecord> {
        require_admin(by)?;
        self.set_role(by, member, by.workspace, admin).await
    }

    pub(super) async fn set_role(
        &self,
        by: &UserRecord,
        member: UserId,
        workspace: WorkspaceId,
        admin: bool,
    ) -> AccountResult<UserRecord> {
        let change = UserChange::Place { from: workspace, to: workspace, admin };
        let user = self.services.store.change_user(member, &change, None).await??;
        let role = if admin { "workspace admin" } else { "member" };
        self.services.record(AuditEvent::new(member, EventKind::RoleChanged).by(by.id).detail(role)).await?;
        Ok(user)
    }

    /// The member keeps their account, in a new workspace of their own. Anyone may remove themselves.
    pub async fn remove_member(&self, by: &UserRecord, member: UserId) -> AccountResult<UserRecord> {
        if member != by.id {
            require_admin(by)?;
        } else if self.services.store.members(by.workspace, 0, 2).await?.len() < 2 {
            return Err(Conflict::LastAdmin.into());
        }
        let own = WorkspaceId::new(self.services.clock.now());
        let change = UserChange::Place { from: by.workspace, to: own, admin: true };
        let user = self.services.store.change_user(member, &change, None).await??;
        self.services
            .record(AuditEvent::new(member, EventKind::MemberRemoved).by(by.id).workspace(by.workspace))
            .await?;
        Ok(user)
    }
}
