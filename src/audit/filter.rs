//! Who is reading the audit log, and which records they ask for.

use jiff::Timestamp;

use super::Needle;
use super::record::Record;
use super::stored::UNFINISHED;
use crate::model::{
    Access, BlockHead, BlockQuery, Caller, CallerKind, EventKind, RecordId, Scope, Shelf, UserId, UserRecord,
    WorkspaceId,
};

/// How a run or an event ended, and then what became of any one of a run's changes.
pub const OUTCOMES: &[&str] = &[
    "ok",
    "partial",
    "failed",
    "running",
    "interrupted",
    "cancelled",
    "syntax_error",
    "runtime_error",
    "wallclock_exceeded",
    "cpu_exceeded",
    "memory_exceeded",
    "export_failed",
    "conflict",
    "internal",
    "done",
    "rejected",
    "unknown",
    "not_sent",
    "planned",
];

#[derive(Clone, Copy, Debug)]
pub struct Viewer {
    user: UserId,
    administers: Option<WorkspaceId>,
    token: Option<Access>,
}

impl Viewer {
    /// `account` is the caller's. An admin sees their workspace through a credential that may manage it.
    pub fn new(caller: &Caller, account: &UserRecord) -> Viewer {
        Viewer {
            user: caller.user,
            administers: (account.workspace_admin && caller.may_manage()).then_some(account.workspace),
            token: (caller.kind != CallerKind::Session).then_some(caller.access),
        }
    }

    /// For an undo, which an admin may ask for with any of their tokens.
    pub(crate) fn of_undoable_runs(caller: &Caller, account: &UserRecord) -> Viewer {
        Viewer { administers: account.workspace_admin.then_some(account.workspace), ..Viewer::new(caller, account) }
    }

    /// For a program, which never sees the workspace, whoever runs it.
    pub(crate) fn of_own_records(caller: &Caller) -> Viewer {
        Viewer { user: caller.user, administers: None, token: Some(caller.access) }
    }

    /// A program can hold what its run was allowed to see, so a token needs at least that run's rights.
    pub(super) fn may_read_program(&self, author: UserId, of_run: Access) -> bool {
        author == self.user && self.token.is_none_or(|access| access.includes(of_run))
    }

    /// `None` if they may see nothing of `user`'s.
    fn scope(&self, user: Option<UserId>) -> Option<Scope> {
        match (user, self.administers) {
            (None, Some(workspace)) => Some(Scope::UserOrWorkspace(self.user, workspace)),
            (Some(other), workspace) if other != self.user => workspace.map(|it| Scope::UserIn(other, it)),
            _ => Some(Scope::User(self.user)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Run,
    AnyEvent,
    Event(EventKind),
}

impl Kind {
    pub fn all() -> impl Iterator<Item = Kind> {
        [Kind::Run, Kind::AnyEvent].into_iter().chain(EventKind::ALL.iter().copied().map(Kind::Event))
    }

    pub fn name(self) -> &'static str {
        match self {
            Kind::Run => "run",
            Kind::AnyEvent => "event",
            Kind::Event(kind) => kind.name(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub since: Option<Timestamp>,
    /// Exclusive.
    pub until: Option<Timestamp>,
    /// Only records older than this one. Unlike an offset, it keeps its place while new records arrive.
    pub before: Option<RecordId>,
    pub kind: Option<Kind>,
    /// One of [`OUTCOMES`].
    pub outcome: Option<&'static str>,
    pub user: Option<UserId>,
    /// Only runs that tried a change.
    pub changes_only: bool,
    /// Part of a client's name, of a change, or of an event's title or detail.
    pub text: Option<Needle>,
}

impl Filter {
    pub(super) fn ids(&self) -> std::ops::Range<RecordId> {
        let until = RecordId::first_at(self.until.unwrap_or(Timestamp::MAX));
        RecordId::first_at(self.since.unwrap_or(Timestamp::MIN))..self.before.map_or(until, |id| id.min(until))
    }

    /// The blocks that could hold a match, or `None` if none can.
    pub(super) fn blocks(&self, viewer: &Viewer) -> Option<BlockQuery> {
        let holds = |shelf: &Shelf| {
            let fits_kind = self.kind.is_none_or(|kind| shelf.holds_runs() == (kind == Kind::Run));
            fits_kind && (!self.changes_only || matches!(shelf, Shelf::Changes | Shelf::Attempts))
        };
        let tags = match (self.kind, self.outcome) {
            (Some(Kind::Event(kind)), _) => vec![kind.name()],
            // The blocks of release 0.1.0 have only the tags of their changes.
            (_, Some("partial")) => vec!["partial", "rejected", "unknown", "not_sent"],
            (_, Some(outcome)) => vec![outcome, UNFINISHED],
            _ => Vec::new(),
        };
        let ids = self.ids();
        let latest = ids.end.time().checked_add(BlockHead::SPAN).unwrap_or(Timestamp::MAX);
        let query = BlockQuery {
            scope: viewer.scope(self.user)?,
            shelves: Shelf::ALL.into_iter().filter(holds).collect(),
            ids: ids.start..RecordId::first_at(latest),
            oldest_below: ids.end,
            tags,
            limit: 0,
        };
        (!ids.is_empty()).then_some(query)
    }

    pub(super) fn fits_outcome(&self, record: &Record) -> bool {
        self.outcome.is_none_or(|wanted| {
            let tally = record.run.as_ref().and_then(|run| run.changes);
            wanted == record.outcome
                || (wanted == "failed" && record.has_failed())
                || tally.is_some_and(|tally| tally.outcomes().any(|outcome| outcome == wanted))
        })
    }
}
