//! Who is asking.

use super::{Access, TokenId, UserId};

/// Who is asking, and what they may do to their controller.
#[derive(Clone, Debug)]
pub struct Caller {
    pub user: UserId,
    pub access: Access,
    /// The label of the token or client.
    pub client: String,
    pub kind: CallerKind,
    /// Names the personal token, grant or web session. A refresh does not change it.
    pub credential: TokenId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallerKind {
    /// Works on `/mcp` only.
    OAuth,
    /// Also works on `/api/v1`, for its owner's runs, quota, files and exports.
    Personal,
    /// A personal token that may also manage credentials, tokens, members and the service.
    Management,
    /// A personal token that works on `GET /api/v1/backup` only.
    Backup,
    Session,
}

/// Who reads a refusal, which decides what it can advise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// A model or a script, which has a token and the tool's arguments.
    Client,
    /// Someone on a page, who has its buttons and links.
    Person,
}

impl Reader {
    pub fn choose<T>(self, for_client: T, for_person: T) -> T {
        match self {
            Reader::Client => for_client,
            Reader::Person => for_person,
        }
    }
}

impl Caller {
    /// What every other door tells a [`CallerKind::Backup`].
    pub const BACKUPS_ONLY: &str = "this token only takes backups: make another on the Connect page";

    /// Whether it may see what its user made with `access`. A web session may choose any access.
    pub fn may_have(&self, access: Access) -> bool {
        self.kind == CallerKind::Session || self.access.includes(access)
    }

    pub fn reader(&self) -> Reader {
        if self.kind == CallerKind::Session { Reader::Person } else { Reader::Client }
    }

    pub fn may_manage(&self) -> bool {
        matches!(self.kind, CallerKind::Management | CallerKind::Session)
    }
}
