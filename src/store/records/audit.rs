//! The audit log, kept as sealed blocks of records, and the quota that a run's first change is charged to.

use std::cmp::Reverse;
use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::USER;
use super::undo::put_original;
use crate::crypto::{Sealed, Vault};
use crate::model::*;
use crate::store::kind::{Index, KEY, Kind, Meter, Parent, key};
use crate::store::transaction::{Found, Mode, Transaction};
use crate::store::{Store, StoreResult};

/// The weights are about what keys and indexes add to the sealed content.
pub(in crate::store) static BLOCKS: Kind<BlockHead> = Kind {
    indexes: &[ON_SHELF, OF_USER, OF_WORKSPACE],
    owner: Some(OF_USER.name),
    labels: |head| &head.tags,
    meter: Some(|head| Meter { class: head.shelf as u8, holder: head.user.0 }),
    weight: Some(|_| 900),
    ..Kind::new("audit_block", |head| key![head.id])
};
const ON_SHELF: Index<BlockHead> = Index::shared("shelf", |head| Some(vec![head.shelf as u8]));
const OF_USER: Index<BlockHead> = Index::shared("user", |head| Some(key![head.user, [head.shelf as u8]]));
const OF_WORKSPACE: Index<BlockHead> =
    Index::shared("workspace", |head| Some(key![head.workspace, [head.shelf as u8]]));

/// By run and number. The content is the request.
pub(in crate::store) static CHANGES: Kind<(RecordId, u32, Fate)> = Kind {
    part_of: Some(Parent { table: &BLOCKS, key_length: 16 }),
    weight: Some(|_| 120),
    ..Kind::new("audit_change", |(run, number, _)| key![run, number.to_be_bytes()])
};

pub(super) static QUOTAS: Kind<(UserId, QuotaRecord)> =
    Kind { owner: Some(KEY), ..Kind::new("quota", |(user, _)| key![user]) };

/// The most heads that one step of a search reads from each shelf.
const SEARCH_STEP: usize = 1000;

fn put_block(tx: &mut Transaction, Block { head, sealed, changes }: Block) {
    tx.put_with(&BLOCKS, &head, sealed);
    changes.into_iter().for_each(|change| put_change(tx, head.id, change));
}

fn put_change(tx: &mut Transaction, run: RecordId, ChangeRecord { number, fate, sealed }: ChangeRecord) {
    tx.write(&CHANGES, &(run, number, fate), Some(sealed), Mode::KeepContent);
}

fn block(found: Found<BlockHead>) -> Block {
    Block { head: found.record, sealed: Sealed(found.content.unwrap_or_default()), changes: Vec::new() }
}

impl Store {
    pub async fn quota(&self, user: UserId) -> StoreResult<QuotaRecord> {
        Ok(self.begin().value(QUOTAS.at(user)).await?.unwrap_or_default())
    }

    async fn lock_quota(&self, user: UserId) -> StoreResult<(Transaction<'_>, QuotaRecord)> {
        let mut tx = self.lock(USER, user).await?;
        let quota = tx.value(QUOTAS.at(user)).await?.unwrap_or_default();
        Ok((tx, quota))
    }

    /// Counts a run against its user's quota, unless it is free, and stores its block with its first change, in one
    /// write. False, and nothing is written, if the allowance is spent.
    pub async fn charge_run(
        &self,
        run: &Block,
        original: Option<&OriginalRecord>,
        charge: Option<(Date, QuotaLimits)>,
    ) -> StoreResult<bool> {
        let (mut tx, quota) = self.lock_quota(run.head.user).await?;
        if let Some((today, defaults)) = charge {
            let Some(charged) = quota.charged(today, defaults) else { return Ok(false) };
            tx.put(&QUOTAS, &(run.head.user, charged));
        }
        put_block(&mut tx, run.clone());
        put_original(&mut tx, original);
        tx.commit().await.map(|()| true)
    }

    pub async fn refund_run(&self, user: UserId, charged_on: Date) -> StoreResult<()> {
        let (mut tx, quota) = self.lock_quota(user).await?;
        tx.replace(&QUOTAS, &(user, quota.refunded(charged_on)));
        tx.commit().await
    }

    pub async fn override_quota(&self, user: UserId, limits: QuotaOverride) -> StoreResult<()> {
        let (mut tx, quota) = self.lock_quota(user).await?;
        tx.put(&QUOTAS, &(user, QuotaRecord { limits, ..quota }));
        tx.commit().await
    }

    /// Adds blocks, or replaces those with the same ids. Durable only after [`flush`](Store::flush).
    pub async fn put_blocks(&self, mut blocks: Vec<Block>) -> StoreResult<()> {
        // Totals are locked in the order of the writes, which must therefore be the same in every transaction.
        blocks.sort_by_key(|block| (block.head.shelf as u8, block.head.user, block.head.id));
        while !blocks.is_empty() {
            let rest = blocks.split_off(self.engine.batch().min(blocks.len()));
            let mut tx = self.begin();
            for block in std::mem::replace(&mut blocks, rest) {
                // Shedding must not write over a run's end.
                if block.head.shelf == Shelf::Changes {
                    tx.lock("block", block.head.id).await?;
                }
                put_block(&mut tx, block);
            }
            tx.commit_soon().await?;
        }
        Ok(())
    }

    /// Adds to a run that [`charge_run`](Store::charge_run) has stored, and fails if that is gone.
    pub async fn add_change(
        &self,
        run: RecordId,
        change: &ChangeRecord,
        original: Option<&OriginalRecord>,
    ) -> StoreResult<()> {
        let mut tx = self.begin();
        put_change(&mut tx, run, change.clone());
        put_original(&mut tx, original);
        tx.commit().await
    }

    /// Keeps what has been learnt of a change. Need not be durable when it returns: until it is, the change reads as it did.
    pub async fn revise_change(
        &self,
        run: RecordId,
        change: &ChangeRecord,
        original: Option<&OriginalRecord>,
    ) -> StoreResult<()> {
        let mut tx = self.begin();
        tx.write(&CHANGES, &(run, change.number, change.fate.clone()), Some(change.sealed.clone()), Mode::Replace);
        put_original(&mut tx, original);
        tx.commit_soon().await
    }

    /// Highest id first.
    pub async fn blocks(&self, query: BlockQuery) -> StoreResult<Vec<Block>> {
        let owners = match query.scope {
            Scope::User(user) | Scope::UserIn(user, _) => vec![(OF_USER, user.0)],
            Scope::UserOrWorkspace(user, workspace) => vec![(OF_USER, user.0), (OF_WORKSPACE, workspace.0)],
        };
        let mut wanted = Vec::new();
        let mut below = query.ids.end;
        // A few more than are asked for, since the newest may all be younger than `oldest_below`.
        let mut step = query.limit.saturating_add(2).min(SEARCH_STEP);
        while wanted.len() < query.limit {
            let mut shelves = Vec::new();
            for (index, owner) in &owners {
                for &shelf in &query.shelves {
                    let [start, end] = [query.ids.start, below].map(|id| key![owner, [shelf as u8], id]);
                    shelves.push(BLOCKS.between(start, end).by(index).reversed().labelled(&query.tags).page(0, step));
                }
            }
            let mut heads: Vec<_> = self.begin().read(shelves).await?.into_iter().flatten().collect();
            heads.sort_by_key(|head| Reverse(head.record.id));
            // A block can be in both indexes.
            heads.dedup_by_key(|head| head.record.id);
            heads.truncate(step);
            wanted.extend(heads.iter().filter(|head| query.wants(&head.record)).map(|head| head.record.id));
            let Some(last) = heads.get(step - 1) else { break };
            below = last.record.id;
            step = SEARCH_STEP.min(4 * step);
        }
        let selects = wanted.into_iter().take(query.limit).map(|id| BLOCKS.at(id).with_content()).collect();
        Ok(self.begin().read(selects).await?.into_iter().flatten().map(block).collect())
    }

    /// Those at `positions` in the order of their numbers.
    pub async fn changes(&self, run: RecordId, positions: Range<usize>) -> StoreResult<Vec<ChangeRecord>> {
        let found =
            self.begin().found(CHANGES.under(run).page(positions.start, positions.len()).with_content()).await?;
        let change = |Found { record: (_, number, fate), content, .. }| ChangeRecord {
            number,
            fate,
            sealed: Sealed(content.unwrap_or_default()),
        };
        Ok(found.into_iter().map(change).collect())
    }

    /// What one user holds on a shelf, or all users.
    pub async fn audit_bytes(&self, shelf: Shelf, user: Option<UserId>) -> StoreResult<u64> {
        self.begin().total(&BLOCKS, shelf as u8, user.map(|user| user.0)).await
    }

    /// The users who hold more than `above` bytes on a shelf, and how many.
    pub async fn audit_holders(&self, shelf: Shelf, above: u64) -> StoreResult<Vec<(UserId, u64)>> {
        let holders = self.engine.holders(BLOCKS.name, shelf as u8, above).await?;
        Ok(holders.into_iter().map(|(user, bytes)| (UserId(user), bytes)).collect())
    }

    /// A user's blocks past `after` that lack a tag, lowest id first.
    pub async fn oldest_blocks(
        &self,
        user: UserId,
        shelf: Shelf,
        after: RecordId,
        without_tag: &'static str,
        limit: usize,
    ) -> StoreResult<Vec<Block>> {
        let later = BLOCKS.between(key![user, [shelf as u8], after, [0]], key![user, [shelf as u8 + 1]]).by(&OF_USER);
        let found = self.begin().found(later.without_label(without_tag).page(0, limit).with_content()).await?;
        Ok(found.into_iter().map(block).collect())
    }

    /// All or nothing, and nothing if the block is gone or its tags have changed. Need not be durable.
    pub async fn shed(&self, Shedding { tags_before, block, dropped }: Shedding) -> StoreResult<()> {
        let run = block.head.id;
        let mut tx = self.lock("block", run).await?;
        let (heads, stored) = tx.both(BLOCKS.at(run), CHANGES.under(run)).await?;
        if heads.first().is_none_or(|head| head.tags != tags_before) {
            return Ok(());
        }
        tx.write(&BLOCKS, &block.head, Some(block.sealed), Mode::Replace);
        for change in block.changes {
            if let Ok(position) = stored.binary_search_by_key(&change.number, |(_, number, _)| *number) {
                tx.write(&CHANGES, &stored[position], Some(change.sealed), Mode::Replace);
            }
        }
        dropped.into_iter().for_each(|number| tx.remove(&CHANGES, key![run, number.to_be_bytes()]));
        tx.commit_soon().await
    }

    /// Deletes the oldest blocks, with their changes, until the shelf is within `keep`.
    pub async fn trim_audit(&self, shelf: Shelf, keep: Retention) -> StoreResult<()> {
        for (user, _) in self.audit_holders(shelf, keep.user_bytes).await? {
            self.remove_oldest(shelf, Some(user), keep.from, keep.user_bytes).await?;
        }
        let aged = BLOCKS.between([shelf as u8], key![[shelf as u8], keep.from]).by(&ON_SHELF);
        if self.audit_bytes(shelf, None).await? > keep.total_bytes || self.begin().first(aged).await?.is_some() {
            self.remove_oldest(shelf, None, keep.from, keep.total_bytes).await?;
        }
        Ok(())
    }

    /// Removes a shelf's or one user's oldest blocks, until none is before `from` and at most `bytes` are left.
    async fn remove_oldest(&self, shelf: Shelf, user: Option<UserId>, from: RecordId, bytes: u64) -> StoreResult<()> {
        let batch = self.engine.batch();
        loop {
            // Otherwise two replicas could each remove the same excess.
            let mut tx = self.lock("trim", [shelf as u8]).await?;
            let mut used = tx.total(&BLOCKS, shelf as u8, user.map(|user| user.0)).await?;
            let oldest = match user {
                Some(user) => BLOCKS.under(key![user, [shelf as u8]]).by(&OF_USER),
                None => BLOCKS.under([shelf as u8]).by(&ON_SHELF),
            };
            let mut going = Vec::new();
            for found in tx.found(oldest.page(0, batch)).await? {
                if found.record.id < from || used > bytes {
                    used = used.saturating_sub(found.bytes);
                    going.push(found.record);
                }
            }
            // In the order in which totals are locked.
            going.sort_by_key(|head| head.user);
            tx.remove_each(&BLOCKS, &going);
            tx.commit_soon().await?;
            if going.len() < batch {
                return Ok(());
            }
        }
    }
}

impl Block {
    pub fn seal(vault: &Vault, head: BlockHead, content: &impl Serialize) -> StoreResult<Block> {
        let sealed = vault.seal("audit block", head.user, serde_json::to_vec(content)?);
        Ok(Block { head, sealed, changes: Vec::new() })
    }

    pub fn open<T: DeserializeOwned>(&self, vault: &Vault) -> StoreResult<T> {
        Ok(serde_json::from_slice(&vault.open("audit block", self.head.user, &self.sealed)?)?)
    }
}

impl AuditEvent {
    /// `workspace` is where the user is now.
    pub(crate) fn seal(&self, vault: &Vault, workspace: WorkspaceId, now: Timestamp) -> StoreResult<Block> {
        let (shelf, outcome) = match self.record.kind {
            EventKind::SignInFailed => (Shelf::FailedSignIns, "failed"),
            EventKind::ExportCreated | EventKind::ExportEdited | EventKind::ExportDeleted => (Shelf::Exports, "ok"),
            _ => (Shelf::Events, "ok"),
        };
        let id = RecordId::new(now);
        let tags = vec![self.record.kind.name().into(), outcome.into()];
        let workspace = self.workspace.unwrap_or(workspace);
        let head = BlockHead { id, oldest: id, user: self.user, workspace, controller: self.controller, shelf, tags };
        Block::seal(vault, head, &self.record)
    }
}
