//! Removing all that is kept of a deleted user.

use jiff::Timestamp;

use super::controllers::CONTROLLERS;
use super::quotas::QUOTAS;
use super::table::{Table, Transaction};
use super::{SledStore, audit, grants, sessions, tokens};
use crate::model::UserId;
use crate::store::StoreResult;

/// Runs off the request threads, may write in several steps, and must be harmless when repeated.
type Eraser = fn(&SledStore, UserId) -> StoreResult<()>;

/// Every subject that keeps anything of a user's has a line here.
const SUBJECTS: &[Eraser] =
    &[small_records, tokens_and_codes, audit::erase, super::runs::erase, super::exports::erase, super::files::erase];

/// Who was deleted, and when.
pub(super) const PENDING: Table<(UserId, Timestamp)> = Table::new("erasure");

fn small_records(store: &SledStore, user: UserId) -> StoreResult<()> {
    let removed = store.write_soon(|tx| {
        tx.remove(&CONTROLLERS, user);
        tx.remove(&QUOTAS, user);
        sessions::end_all(tx, user, None)
    });
    removed.map(drop)
}

fn tokens_and_codes(store: &SledStore, user: UserId) -> StoreResult<()> {
    let removed = store.write_soon(|tx| {
        tokens::TOKENS.scan(tx.db, user).try_for_each(|token| tokens::remove(tx, user, token?.id).map(drop))?;
        grants::CODES_OF_USER.scan(tx.db, user).try_for_each(|code| grants::remove_code(tx, code?))
    });
    removed.map(drop)
}

pub(super) fn begin(tx: &mut Transaction, user: UserId, now: Timestamp) -> StoreResult<()> {
    tx.put(&PENDING, user, &(user, now))
}

pub(super) fn erase(store: &SledStore, user: UserId) -> StoreResult<()> {
    SUBJECTS.iter().try_for_each(|erase| erase(store, user))
}

pub(super) fn finish(store: &SledStore, before: Timestamp) -> StoreResult<()> {
    for pending in PENDING.scan(store.db(), []) {
        let (user, deleted_at) = pending?;
        erase(store, user)?;
        if deleted_at < before {
            store.write_soon(|tx| {
                tx.remove(&PENDING, user);
                Ok(())
            })?;
        }
    }
    Ok(())
}
