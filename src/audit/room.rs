//! The room for the records of sent changes, which only age deletes.
//!
//! A user who runs short sheds the bulk of their oldest records. If that is not enough, their new changes are refused.
//! The size for all users together only sheds, from the heaviest first, so that nobody can use up another's room.

use std::collections::HashMap;

use super::Audit;
use super::stored::{Runs, StoredChange, UNFINISHED};
use crate::config::{Limits, reached};
use crate::model::{Block, BlockHead, ChangeRecord, Outcome, RecordId, Shedding, Shelf, UserId};
use crate::services::Services;
use crate::smartzone::{CallError, ErrorKind};
use crate::store::StoreResult;

/// What is always kept of a body, a query or a program.
pub(crate) const LEAST_BODY_BYTES: usize = 200;

/// The tag of a block that has nothing left to shed.
const SHED: &str = "shed";

const REST_OF_PROGRAM: &str = "\n// The rest was dropped to make room in the audit log.";

/// How much a run may record before it looks at its user's room again. Runs at once can each go this far past it.
const GRANT_BYTES: u64 = 256 << 10;

const BLOCKS_AT_ONCE: usize = 16;

/// Shedding starts here, which leaves the operator time to act before changes are refused.
fn nearly_full(limits: &Limits) -> u64 {
    limits.audit_changes_per_user.as_u64() / 10 * 9
}

impl Audit {
    /// The users whose room is nearly or wholly taken, fullest first, with the bytes that they hold.
    pub async fn short_of_room(&self) -> StoreResult<Vec<(UserId, u64)>> {
        let services = &self.services;
        let mut users = services.store.audit_holders(Shelf::Changes, nearly_full(services.limits())).await?;
        users.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
        Ok(users)
    }
}

/// What one run may record before it looks at the store again. A refusal stands for the rest of the run.
pub(crate) struct RunRoom(tokio::sync::Mutex<Result<u64, CallError>>);

impl Default for RunRoom {
    fn default() -> RunRoom {
        RunRoom(Ok(0).into())
    }
}

impl RunRoom {
    /// For a change whose request is sealed in `bytes`.
    pub(crate) async fn take(&self, services: &Services, user: UserId, bytes: usize) -> Result<(), CallError> {
        let mut left = self.0.lock().await;
        if matches!(*left, Ok(0)) {
            *left = grant(services, user).await?;
        }
        // With its keys and encoding, a change takes up to twice its size.
        *left = Ok(left.clone()?.saturating_sub(2 * bytes as u64));
        Ok(())
    }
}

/// How many more bytes a run of `user`'s may record, or the refusal of its changes.
async fn grant(services: &Services, user: UserId) -> StoreResult<Result<u64, CallError>> {
    let limits = services.limits();
    let most = limits.audit_changes_per_user;
    let mut held = services.store.audit_bytes(Shelf::Changes, Some(user)).await?;
    if held >= most.as_u64() {
        held = shed_to(services, user, nearly_full(limits)).await?;
    }
    if held < most.as_u64() {
        return Ok(Ok(GRANT_BYTES.min(most.as_u64() - held)));
    }
    tracing::warn!(%user, "a user's changes are refused because their space in the audit log is full: raise limits.audit_changes_per_user");
    let advice = reached!(audit_changes_per_user);
    let message = format!("the audit log has no room for more of your changes ({most}), so none is sent. {advice}");
    Ok(Err(CallError::new(ErrorKind::QuotaExceeded, message)))
}

/// Sheds ahead of need, and tells the operator what shedding cannot fix.
#[derive(Default)]
pub(super) struct Survey {
    /// Users with nothing left to shed, and what they held then. They are passed by until that changes.
    exhausted: HashMap<UserId, u64>,
}

impl Survey {
    pub(super) async fn make_room(&mut self, services: &Services) -> StoreResult<()> {
        let store = &services.store;
        let limits = services.limits();
        let size = limits.audit_changes_size.as_u64();
        let is_over = store.audit_bytes(Shelf::Changes, None).await? > size;
        let holders = store.audit_holders(Shelf::Changes, if is_over { 0 } else { nearly_full(limits) }).await?;
        let share = if is_over { equal_cap(holders.iter().map(|(_, bytes)| *bytes).collect(), size) } else { u64::MAX };
        let target = share.min(nearly_full(limits));

        let mut exhausted = HashMap::new();
        for (user, mut held) in holders.into_iter().filter(|(_, held)| *held > target) {
            let known = self.exhausted.get(&user).copied();
            if known != Some(held) {
                held = shed_to(services, user, target).await?;
            }
            if held > nearly_full(limits) && known.is_none_or(|before| before <= nearly_full(limits)) {
                tracing::warn!(%user, "a user's space in the audit log is nearly full: raise limits.audit_changes_per_user");
            }
            if held > target {
                exhausted.insert(user, held);
            }
        }
        let short = exhausted.values().filter(|held| **held > nearly_full(limits)).count();
        services.metrics.audit_users_short_of_room.set(short as i64);
        let excess = match exhausted.values().any(|held| *held > share) {
            true => store.audit_bytes(Shelf::Changes, None).await?.saturating_sub(size),
            false => 0,
        };
        if services.metrics.audit_excess_bytes.set(excess as i64) == 0 && excess > 0 {
            let advice = reached!(audit_changes_size);
            tracing::warn!(advice, "the records of changes have outgrown their size");
        }
        self.exhausted = exhausted;
        Ok(())
    }
}

/// The highest cap on each of `holdings` that brings their sum within `total`.
fn equal_cap(mut holdings: Vec<u64>, mut total: u64) -> u64 {
    holdings.sort_unstable();
    for (lighter, held) in holdings.iter().enumerate() {
        let cap = total / (holdings.len() - lighter) as u64;
        if *held > cap {
            return cap;
        }
        total -= held;
    }
    u64::MAX
}

/// Oldest first. Returns what the user still holds, which is above `target` if there is no more to shed.
async fn shed_to(services: &Services, user: UserId, target: u64) -> StoreResult<u64> {
    let store = &services.store;
    let mut held = store.audit_bytes(Shelf::Changes, Some(user)).await?;
    let mut after = RecordId([0; 16]);
    while held > target {
        let blocks = store.oldest_blocks(user, Shelf::Changes, after, SHED, BLOCKS_AT_ONCE).await?;
        let Some(last) = blocks.last() else { break };
        after = last.head.id;
        for block in blocks {
            if held > target {
                shed(services, block).await?;
                held = store.audit_bytes(Shelf::Changes, Some(user)).await?;
            }
        }
    }
    Ok(held)
}

/// Cuts a run's program, bodies, queries and diffs to their starts, and leaves the changes that it did not send to its tally.
async fn shed(services: &Services, block: Block) -> StoreResult<()> {
    let vault = &services.vault;
    let mut runs: Runs = block.open(vault)?;
    let mut due = runs.runs.iter().filter_map(|run| run.changes.as_ref()?.due);
    if due.any(|due| services.clock.now() < due) {
        return Ok(());
    }
    for program in runs.programs.iter_mut().filter(|program| program.len() > LEAST_BODY_BYTES + REST_OF_PROGRAM.len()) {
        cut(program);
        program.push_str(REST_OF_PROGRAM);
    }
    let mut head = block.head;
    let tags_before = head.tags.clone();
    // A run that never wrote its end has no tally but its changes.
    let has_tally = !head.tags.iter().any(|tag| tag == UNFINISHED);
    head.tags.push(SHED.into());
    let mut shedding = Shedding { tags_before, block: Block::seal(vault, head, &runs)?, dropped: Vec::new() };
    let BlockHead { id: run, user, .. } = shedding.block.head;
    for record in services.store.changes(run, 0..u32::MAX as usize).await? {
        if has_tally && record.fate.outcome == Outcome::NotSent {
            shedding.dropped.push(record.number);
            continue;
        }
        let mut change = StoredChange::open(vault, user, &record)?;
        let fields = change.details.diff.len();
        change.details.shorten(LEAST_BODY_BYTES);
        let is_cut = change.query.as_mut().is_some_and(cut) | change.body.as_mut().is_some_and(cut);
        if is_cut || change.details.diff.len() < fields {
            change.cut |= is_cut;
            let sealed = vault.seal(StoredChange::PURPOSE, user, serde_json::to_vec(&change)?);
            shedding.block.changes.push(ChangeRecord { sealed, ..record });
        }
    }
    services.store.shed(shedding).await
}

/// Whether it was too long.
fn cut(text: &mut String) -> bool {
    let is_long = text.len() > LEAST_BODY_BYTES;
    text.truncate(text.floor_char_boundary(LEAST_BODY_BYTES));
    is_long
}

#[cfg(test)]
mod tests {
    use super::equal_cap;

    #[test]
    fn only_the_heaviest_are_capped() {
        assert_eq!(equal_cap(vec![90, 5, 70, 15], 100), 40);
        assert_eq!(equal_cap(vec![60, 60], 100), 50);
        assert_eq!(equal_cap(vec![5, 95], 100), u64::MAX);
    }
}
