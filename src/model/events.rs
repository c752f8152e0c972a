//! Recording what happens to an account.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{ControllerId, UserId, WorkspaceId};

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
    SingleSignOnLinked = "single_sign_on_linked", "Single sign-on linked";
    SingleSignOnUnlinked = "single_sign_on_unlinked", "Single sign-on unlinked";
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
    ExportEdited = "export_edited", "Export edited";
    ExportMoved = "export_moved", "Export brought along";
    ExportDeleted = "export_deleted", "Export deleted";

    QuotaChanged = "quota_changed", "Quota changed";
    BackupTaken = "backup_taken", "Backup taken";
    BackupRestored = "backup_restored", "Restored from a backup";
}

/// The content of an event's block.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredEvent")]
pub struct EventRecord {
    pub kind: EventKind,
    pub by: Option<UserId>,
    pub detail: String,
    pub ip: Option<IpAddr>,
}

#[derive(Deserialize)]
struct StoredEvent {
    kind: EventKind,
    by: Option<UserId>,
    detail: String,
    ip: Option<IpAddr>,
}

impl From<StoredEvent> for EventRecord {
    /// Format 1 recorded a change of single sign-on as one of the password, and said which in the detail.
    fn from(StoredEvent { kind, by, detail, ip }: StoredEvent) -> EventRecord {
        let (kind, detail) = match (kind, detail.as_str()) {
            (EventKind::PasswordChanged, "single sign-on linked") => (EventKind::SingleSignOnLinked, String::new()),
            (EventKind::PasswordChanged, "single sign-on unlinked") => (EventKind::SingleSignOnUnlinked, String::new()),
            _ => (kind, detail),
        };
        EventRecord { kind, by, detail, ip }
    }
}

/// An event on its way into the audit log.
#[derive(Clone, Debug)]
#[must_use]
pub struct AuditEvent {
    pub(crate) user: UserId,
    pub(crate) workspace: Option<WorkspaceId>,
    pub(crate) controller: Option<ControllerId>,
    pub(crate) record: EventRecord,
}

impl AuditEvent {
    /// `user` is whose account it concerns.
    pub fn new(user: UserId, kind: EventKind) -> AuditEvent {
        AuditEvent {
            user,
            workspace: None,
            controller: None,
            record: EventRecord { kind, by: None, detail: String::new(), ip: None },
        }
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

    pub fn controller(self, controller: ControllerId) -> AuditEvent {
        AuditEvent { controller: Some(controller), ..self }
    }

    /// For an event that the admins of a workspace which the user has just left should see.
    pub fn workspace(self, workspace: WorkspaceId) -> AuditEvent {
        AuditEvent { workspace: Some(workspace), ..self }
    }
}
