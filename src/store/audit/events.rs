//! Recording what happens to an account.

use std::net::IpAddr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Block, BlockHead, Shelf};
use crate::crypto::Vault;
use crate::store::{RecordId, Services, StoreResult, UserId, WorkspaceId};

const DETAIL_CHARACTERS: usize = 400;

macro_rules! event_kinds {
    ($($kind:ident = $name:literal, $title:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum EventKind {
            $(#[serde(rename = $name)] $kind,)*
        }

        impl EventKind {
            pub const ALL: &[EventKind] = &[$(EventKind::$kind,)*];

            /// As stored, and in the API.
            pub fn name(self) -> &'static str {
                match self { $(EventKind::$kind => $name,)* }
            }

            pub fn title(self) -> &'static str {
                match self { $(EventKind::$kind => $title,)* }
            }
        }
    };
}

event_kinds! {
    AccountCreated = "account_created", "Account created";
    SignIn = "sign_in", "Signed in";
    SignInFailed = "sign_in_failed", "Sign-in failed";
    SignOut = "sign_out", "Signed out";
    PasswordChanged = "password_changed", "Password changed";
    ResetLinkIssued = "reset_link_issued", "Reset link issued";
    Suspended = "suspended", "Account suspended";
    Reinstated = "reinstated", "Account reinstated";

    ControllerSaved = "controller_saved", "Controller saved";
    ControllerDeleted = "controller_deleted", "Controller removed";
    ControllerTested = "controller_tested", "Connection tested";
    CertificateApproved = "certificate_approved", "Certificate approved";
    CertificateRemoved = "certificate_removed", "Certificate removed";

    TokenCreated = "token_created", "Token created";
    TokenRevoked = "token_revoked", "Token revoked";
    ClientAuthorized = "client_authorized", "Client authorized";
    ClientRevoked = "client_revoked", "Client disconnected";

    MemberInvited = "member_invited", "Invitation issued";
    MemberJoined = "member_joined", "Joined the workspace";
    MemberRemoved = "member_removed", "Left the workspace";
    RoleChanged = "role_changed", "Role changed";
    WorkspaceChanged = "workspace_changed", "Workspace changed";

    ExportCreated = "export_created", "Export created";
    ExportDeleted = "export_deleted", "Export deleted";

    QuotaChanged = "quota_changed", "Quota changed";
    BackupTaken = "backup_taken", "Backup taken";
    BackupRestored = "backup_restored", "Restored from a backup";
}

/// The content of an event's block.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EventRecord {
    pub kind: EventKind,
    pub by: Option<UserId>,
    pub detail: String,
    pub ip: Option<IpAddr>,
}

/// For [`Services::record`].
#[derive(Clone, Debug)]
#[must_use]
pub struct AuditEvent {
    user: UserId,
    workspace: Option<WorkspaceId>,
    record: EventRecord,
}

impl AuditEvent {
    /// `user` is whose account it concerns.
    pub fn new(user: UserId, kind: EventKind) -> AuditEvent {
        AuditEvent { user, workspace: None, record: EventRecord { kind, by: None, detail: String::new(), ip: None } }
    }

    /// Who did it, if that may be someone else.
    pub fn by(mut self, actor: UserId) -> AuditEvent {
        self.record.by = Some(actor).filter(|actor| *actor != self.user);
        self
    }

    /// A few words that workspace admins may read: never a secret.
    pub fn detail(mut self, detail: impl AsRef<str>) -> AuditEvent {
        self.record.detail = detail.as_ref().chars().take(DETAIL_CHARACTERS).collect();
        self
    }

    pub fn ip(mut self, ip: impl Into<Option<IpAddr>>) -> AuditEvent {
        self.record.ip = ip.into();
        self
    }

    /// For an event that the admins of a workspace which the user has just left should see.
    pub fn workspace(self, workspace: WorkspaceId) -> AuditEvent {
        AuditEvent { workspace: Some(workspace), ..self }
    }

    /// `workspace` is where the user is now.
    pub(in crate::store) fn seal(&self, vault: &Vault, workspace: WorkspaceId, now: Timestamp) -> StoreResult<Block> {
        let (shelf, outcome) = match self.record.kind {
            EventKind::SignInFailed => (Shelf::FailedSignIns, "failed"),
            EventKind::ExportCreated | EventKind::ExportDeleted => (Shelf::Exports, "ok"),
            _ => (Shelf::Events, "ok"),
        };
        let id = RecordId::new(now);
        let tags = vec![self.record.kind.name().into(), outcome.into()];
        let workspace = self.workspace.unwrap_or(workspace);
        Block::seal(vault, BlockHead { id, oldest: id, user: self.user, workspace, shelf, tags }, &self.record)
    }
}

impl Services {
    /// Adds an event to the audit log, durably. Nothing is recorded for a user who does not exist.
    pub async fn record(&self, event: AuditEvent) -> StoreResult<()> {
        let Some(account) = self.store.user(event.user).await? else { return Ok(()) };
        self.store.put_blocks(vec![event.seal(&self.vault, account.workspace, self.clock.now())?]).await?;
        // Waiting for the disk would tell a stranger which email addresses have accounts.
        if event.record.kind == EventKind::SignInFailed { Ok(()) } else { self.store.flush().await }
    }
}
