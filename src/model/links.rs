//! One-time links, known only by their hashes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{LinkId, UserId, UserRecord, WorkspaceId};
use crate::crypto::Digest;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LinkRecord {
    pub id: LinkId,
    pub purpose: Purpose,
    /// `None` for a link that the gateway printed as it started.
    pub issued_by: Option<UserId>,
    pub expires_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// Makes an operator, while there is none.
    Setup,
    /// From an operator, to an account with a workspace of its own.
    Account {
        email: String,
    },
    /// From a workspace's admin.
    Member {
        email: String,
        workspace: WorkspaceId,
        admin: bool,
    },
    Reset {
        user: UserId,
    },
}

/// Whose list a link is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Service,
    Workspace(WorkspaceId),
    User(UserId),
}

impl Holder {
    pub fn key(self) -> [u8; 16] {
        match self {
            Holder::Service => [0; 16],
            Holder::Workspace(id) => id.0,
            Holder::User(id) => id.0,
        }
    }
}

impl LinkRecord {
    /// Those of its holder's links that go when this is added. `None` if `most` others stay.
    pub fn displaces(&self, held: Vec<(Digest, LinkRecord)>, most: usize, now: Timestamp) -> Option<Vec<Digest>> {
        let is_outdated = |(_, old): &(_, LinkRecord)| old.expires_at <= now || self.replaces(old);
        let (outdated, others): (Vec<_>, Vec<_>) = held.into_iter().partition(is_outdated);
        (others.len() < most).then(|| outdated.into_iter().map(|(hash, _)| hash).collect())
    }

    /// Of two links on one list. Each replica prints a link of its own, and any of them may be the one opened.
    fn replaces(&self, older: &LinkRecord) -> bool {
        self.issued_by.or(older.issued_by).is_some() && self.purpose.email() == older.purpose.email()
    }

    /// Whether it stays when its issuer becomes `issuer`, or with `None` is deleted.
    pub fn outlives(&self, issuer: Option<&UserRecord>) -> bool {
        issuer.is_some_and(|issuer| self.purpose.may_be_issued_by(issuer))
    }
}

impl Purpose {
    /// Whom an invitation is for.
    pub fn email(&self) -> Option<&str> {
        match self {
            Purpose::Account { email } | Purpose::Member { email, .. } => Some(email),
            Purpose::Setup | Purpose::Reset { .. } => None,
        }
    }

    pub fn holder(&self) -> Holder {
        match *self {
            Purpose::Setup | Purpose::Account { .. } => Holder::Service,
            Purpose::Member { workspace, .. } => Holder::Workspace(workspace),
            Purpose::Reset { user } => Holder::User(user),
        }
    }

    pub fn may_be_issued_by(&self, user: &UserRecord) -> bool {
        match *self {
            Purpose::Member { workspace, .. } => user.workspace == workspace && user.workspace_admin && !user.suspended,
            _ => user.is_active_operator(),
        }
    }
}
