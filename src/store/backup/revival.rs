//! What a restore puts back in force.
//!
//! A backup cannot know what happened after it. So every account and token that worked then is one whose suspension
//! or revocation the restore may have undone.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Entry;
use crate::crypto::Vault;
use crate::model::{AuditEvent, EventKind, TokenRecord, UserId, UserRecord};
use crate::store::StoreResult;

pub struct Revival {
    now: Timestamp,
    /// Of the backup's newest audit record. Suspensions and revocations are recorded, so none up to then is undone.
    pub complete_until: Option<Timestamp>,
    /// Those that are not suspended.
    pub accounts: BTreeMap<UserId, RevivedAccount>,
}

pub struct RevivedAccount {
    pub user: UserRecord,
    /// Personal tokens and clients' grants that have not expired.
    pub tokens: Vec<TokenRecord>,
    pub sessions: usize,
}

impl Revival {
    pub(super) fn at(now: Timestamp) -> Revival {
        Revival { now, complete_until: None, accounts: BTreeMap::new() }
    }

    pub(super) fn note(&mut self, entry: &Entry) {
        match entry {
            Entry::User(user) if !user.suspended => {
                self.accounts.insert(user.id, RevivedAccount { user: user.clone(), tokens: Vec::new(), sessions: 0 });
            }
            Entry::Token(token, _) if token.is_live(self.now) => {
                self.accounts.entry(token.user).and_modify(|account| account.tokens.push(token.clone()));
            }
            Entry::Session(_, session) if self.now < session.expires_at => {
                self.accounts.entry(session.user).and_modify(|account| account.sessions += 1);
            }
            Entry::Block(block) => self.complete_until = self.complete_until.max(Some(block.head.id.time())),
            _ => {}
        }
    }

    /// One sentence, for the operator and for the audit log.
    pub fn summary(&self) -> String {
        let accounts = self.accounts.len();
        let tokens: usize = self.accounts.values().map(|account| account.tokens.len()).sum();
        let sessions: usize = self.accounts.values().map(|account| account.sessions).sum();
        let since = self.complete_until.map_or("the backup".into(), |time| time.strftime("%F %T UTC").to_string());
        format!(
            "Suspensions, revocations, deletions and password changes since {since} are undone. In force again: \
             accounts {accounts}, tokens and clients {tokens}, web sessions {sessions}."
        )
    }

    /// An event in each operator's log. One for every account would push older events out of a large gateway's.
    pub(super) fn events(&self, vault: &Vault) -> StoreResult<Vec<Entry>> {
        let summary = self.summary();
        let event = |user: &UserRecord| {
            let event = AuditEvent::new(user.id, EventKind::BackupRestored).detail(&summary);
            event.seal(vault, user.workspace, self.now).map(Entry::Block)
        };
        self.accounts.values().map(|account| &account.user).filter(|user| user.operator).map(event).collect()
    }
}
