//! Users and their workspaces.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{LinkRecord, Purpose, TokenId, UserId, WorkspaceId};
use crate::crypto::Digest;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UserRecord {
    pub id: UserId,
    /// Lower-case. Nobody has checked that the user receives mail there.
    pub email: String,
    /// An Argon2id hash in PHC form.
    pub password_hash: Option<String>,
    /// The hash of an OpenID provider's issuer and its name for the user.
    pub identity: Option<Digest>,
    pub workspace: WorkspaceId,
    pub workspace_admin: bool,
    pub operator: bool,
    pub suspended: bool,
    pub created_at: Timestamp,
}

/// A workspace exists while it has members.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkspaceRecord {
    pub name: String,
}

impl Default for WorkspaceRecord {
    fn default() -> Self {
        WorkspaceRecord { name: "Team workspace".into() }
    }
}

#[derive(Clone, Debug)]
pub enum UserChange {
    /// Also ends the user's reset links, and every session but `keep`.
    Password {
        hash: String,
        keep: Option<TokenId>,
    },
    Identity(Option<Digest>),
    /// Only if the user is still in `from`, which may equal `to`.
    Place {
        from: WorkspaceId,
        to: WorkspaceId,
        admin: bool,
    },
    Operator(bool),
    Suspended(bool),
}

/// Why an operation wrote nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Conflict {
    #[error("there is no such user")]
    NoSuchUser,
    #[error("an account with this email already exists: sign in instead")]
    EmailTaken,
    #[error("that sign-in is already linked to another account")]
    IdentityTaken,
    #[error("this link has been used or withdrawn, or has expired. Ask for a new one")]
    LinkGone,
    #[error("the workspace would be left without an admin: make another member an admin first")]
    LastAdmin,
    #[error("the gateway would be left without an operator: make another user an operator first")]
    LastOperator,
}

/// Who there is besides one user.
pub struct Others {
    pub members: bool,
    pub admins: bool,
    /// Suspended ones do not count.
    pub operators: bool,
}

/// What a store finds around a user who is about to be created (`old` is `None`), changed or deleted (`new` is).
pub struct Surroundings {
    /// By another user.
    pub email_taken: bool,
    pub identity_taken: bool,
    pub others: Others,
    /// If the operation was given a link: that link, unless it is gone.
    pub link: Option<Option<LinkRecord>>,
}

impl Surroundings {
    pub fn allow(&self, old: Option<&UserRecord>, new: Option<&UserRecord>) -> Result<(), Conflict> {
        if self.email_taken {
            return Err(Conflict::EmailTaken);
        }
        if self.identity_taken {
            return Err(Conflict::IdentityTaken);
        }
        old.map_or(Ok(()), |old| old.may_become(new, &self.others))?;
        let is_set_up = self.others.operators || old.is_some_and(UserRecord::is_active_operator);
        match &self.link {
            Some(None) => Err(Conflict::LinkGone),
            Some(Some(link)) if link.purpose == Purpose::Setup && is_set_up => Err(Conflict::LinkGone),
            _ => Ok(()),
        }
    }

    /// The workspace whose last member leaves.
    pub fn emptied_workspace(&self, old: Option<&UserRecord>, new: Option<&UserRecord>) -> Option<WorkspaceId> {
        let left = old.map(|old| old.workspace).filter(|left| new.is_none_or(|new| new.workspace != *left));
        left.filter(|_| !self.others.members)
    }
}

impl UserRecord {
    pub fn is_active_operator(&self) -> bool {
        self.operator && !self.suspended
    }

    pub fn changed(&self, change: &UserChange) -> Result<UserRecord, Conflict> {
        let mut user = self.clone();
        match *change {
            UserChange::Password { ref hash, .. } => user.password_hash = Some(hash.clone()),
            UserChange::Identity(identity) => user.identity = identity,
            UserChange::Place { from, .. } if from != self.workspace => return Err(Conflict::NoSuchUser),
            UserChange::Place { to, admin, .. } => (user.workspace, user.workspace_admin) = (to, admin),
            UserChange::Operator(operator) => user.operator = operator,
            UserChange::Suspended(suspended) => user.suspended = suspended,
        }
        Ok(user)
    }

    /// Whether this user may become `new`, or with `None` be deleted, and leave nothing without someone to run it.
    pub fn may_become(&self, new: Option<&UserRecord>, others: &Others) -> Result<(), Conflict> {
        let staying = new.filter(|new| new.workspace == self.workspace);
        let has_members = others.members || staying.is_some();
        if has_members && !others.admins && !staying.is_some_and(|new| new.workspace_admin) {
            return Err(Conflict::LastAdmin);
        }
        if self.is_active_operator() && !others.operators && !new.is_some_and(UserRecord::is_active_operator) {
            return Err(Conflict::LastOperator);
        }
        Ok(())
    }
}
