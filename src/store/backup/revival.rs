//! What a restore puts back in force.
//!
//! A backup cannot know what happened after it. So every account and token that worked then is one whose suspension
//! or revocation the restore may have undone.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::crypto::Vault;
use crate::model::{AuditEvent, EventKind, TokenRecord, UserId, UserRecord};
use crate::store::StoreResult;
use crate::store::kind::Row;
use crate::store::records::accounts::USERS;
use crate::store::records::audit::BLOCKS;
use crate::store::records::sessions::SESSIONS;
use crate::store::records::tokens::TOKENS;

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

    pub(super) fn note(&mut self, row: &Row) -> StoreResult<()> {
        if let Some(user) = USERS.record_in(row)?.filter(|user| !user.suspended) {
            self.accounts.insert(user.id, RevivedAccount { user, tokens: Vec::new(), sessions: 0 });
        }
        if let Some((token, _)) = TOKENS.record_in(row)?.filter(|(token, _)| token.is_live(self.now)) {
            self.accounts.entry(token.user).and_modify(|account| account.tokens.push(token));
        }
        if let Some((_, session)) = SESSIONS.record_in(row)?.filter(|(_, session)| self.now < session.expires_at) {
            self.accounts.entry(session.user).and_modify(|account| account.sessions += 1);
        }
        self.complete_until = self.complete_until.max(BLOCKS.record_in(row)?.map(|head| head.id.time()));
        Ok(())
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
    pub(super) fn events(&self, vault: &Vault) -> StoreResult<Vec<Row>> {
        let summary = self.summary();
        let event = |user: &UserRecord| {
            let event = AuditEvent::new(user.id, EventKind::BackupRestored).detail(&summary);
            event.seal(vault, user.workspace, self.now).map(|block| BLOCKS.row(&block.head, Some(block.sealed.0)))
        };
        self.accounts.values().map(|account| &account.user).filter(|user| user.operator).map(event).collect()
    }
}
