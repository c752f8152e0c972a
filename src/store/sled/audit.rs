//! A block is its head in three indexes, and its sealed values cut into parts that sled can sync.

use std::collections::HashMap;
use std::ops::Range;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::SledStore;
use super::table::{MAX_VALUE, Table, Transaction, owned};
use crate::crypto::Sealed;
use crate::model::{
    Block, BlockHead, BlockQuery, ChangeRecord, Fate, RecordId, Retention, Scope, Shedding, Shelf, UserId,
};
use crate::store::{AuditStore, StoreError, StoreResult};

/// By shelf and id.
pub(super) const BLOCKS: Table<Shelved> = Table::new("audit");
/// By user or workspace, shelf and id.
const OF_USER: Table<BlockHead> = Table::new("audit-user");
const OF_WORKSPACE: Table<BlockHead> = Table::new("audit-workspace");
/// By block and number.
pub(super) const CHANGES: Table<(u32, Fate)> = Table::new("audit-change");
/// By block, change's number or [`CONTENT`], and part.
pub(super) const PARTS: Table<Sealed> = Table::new("audit-part");
/// Bytes by shelf, and by shelf and user.
const USAGE: Table<u64> = Table::new("audit-usage");
/// By shelf and user: who has written since the last trim.
const GROWN: Table<UserId> = Table::new("audit-grown");

pub(super) const CONTENT: u32 = u32::MAX;

/// Leaves room for Base64.
const PART_BYTES: usize = MAX_VALUE / 4 * 3 - 16;

/// Each transaction costs a write to the disk, and holds up all readers while it lasts.
const AT_ONCE: usize = 16;

/// About what keys and indexes add.
const BLOCK_OVERHEAD: u64 = 900;
const CHANGE_OVERHEAD: u64 = 120;

#[derive(Serialize, Deserialize)]
pub(super) struct Shelved {
    pub(super) head: BlockHead,
    content_bytes: u64,
    change_bytes: u64,
}

impl Shelved {
    fn bytes(&self) -> i64 {
        (BLOCK_OVERHEAD + self.content_bytes + self.change_bytes) as i64
    }
}

fn on_shelf(shelf: Shelf, key: impl AsRef<[u8]>) -> Vec<u8> {
    owned([shelf as u8], key)
}

fn as_base64(length: usize) -> u64 {
    length as u64 * 4 / 3
}

pub(super) fn numbered(block: RecordId, number: u32) -> Vec<u8> {
    owned(block, number.to_be_bytes())
}

/// Writes blocks, and counts their bytes once at the end: a transaction does not read its own writes.
pub(super) struct Writer<'t, 'a> {
    tx: &'t mut Transaction<'a>,
    growth: HashMap<Vec<u8>, i64>,
}

impl<'t, 'a> Writer<'t, 'a> {
    pub(super) fn within(
        tx: &'t mut Transaction<'a>,
        write: impl FnOnce(&mut Self) -> StoreResult<()>,
    ) -> StoreResult<()> {
        let mut writer = Writer { tx, growth: HashMap::new() };
        write(&mut writer)?;
        for (key, growth) in writer.growth {
            match USAGE.get(writer.tx.db, &key)?.unwrap_or(0).saturating_add_signed(growth) {
                0 => writer.tx.remove(&USAGE, key),
                bytes => writer.tx.put(&USAGE, key, &bytes)?,
            }
        }
        Ok(())
    }

    fn count(&mut self, head: &BlockHead, bytes: i64) {
        for key in [on_shelf(head.shelf, []), on_shelf(head.shelf, head.user)] {
            *self.growth.entry(key).or_default() += bytes;
        }
    }

    pub(super) fn put(&mut self, Block { head, sealed, changes }: &Block) -> StoreResult<()> {
        let before = BLOCKS.get(self.tx.db, on_shelf(head.shelf, head.id))?;
        let mut change_bytes = before.as_ref().map_or(0, |before| before.change_bytes);
        for change in changes {
            change_bytes += self.put_change(head.id, change)?;
        }
        self.put_content(head, sealed, before.as_ref(), change_bytes)
    }

    fn put_content(
        &mut self,
        head: &BlockHead,
        sealed: &Sealed,
        before: Option<&Shelved>,
        change_bytes: u64,
    ) -> StoreResult<()> {
        if let Some(before) = before {
            self.count(head, -before.bytes());
            self.tx.remove_all(&PARTS, numbered(head.id, CONTENT))?;
        }
        let content_bytes = self.put_parts(head.id, CONTENT, sealed)?;
        self.tx.put(&OF_USER, owned(head.user, on_shelf(head.shelf, head.id)), head)?;
        self.tx.put(&OF_WORKSPACE, owned(head.workspace, on_shelf(head.shelf, head.id)), head)?;
        self.shelve(&Shelved { head: head.clone(), content_bytes, change_bytes })
    }

    fn shelve(&mut self, block: &Shelved) -> StoreResult<()> {
        let BlockHead { shelf, id, user, .. } = block.head;
        self.count(&block.head, block.bytes());
        self.tx.put(&GROWN, on_shelf(shelf, user), &user)?;
        self.tx.put(&BLOCKS, on_shelf(shelf, id), block)
    }

    /// Returns the bytes added.
    fn put_change(&mut self, run: RecordId, ChangeRecord { number, fate, sealed }: &ChangeRecord) -> StoreResult<u64> {
        let is_new = CHANGES.get(self.tx.db, numbered(run, *number))?.is_none();
        self.tx.put(&CHANGES, numbered(run, *number), &(*number, fate.clone()))?;
        Ok(if is_new { CHANGE_OVERHEAD + self.put_parts(run, *number, sealed)? } else { 0 })
    }

    fn put_parts(&mut self, block: RecordId, number: u32, sealed: &Sealed) -> StoreResult<u64> {
        for (index, part) in (0u32..).zip(sealed.0.chunks(PART_BYTES)) {
            self.tx.put(&PARTS, owned(numbered(block, number), index.to_be_bytes()), &Sealed(part.to_vec()))?;
        }
        Ok(as_base64(sealed.0.len()))
    }

    /// Returns the bytes freed, or `None` if there is no such change.
    fn remove_request(&mut self, run: RecordId, number: u32) -> StoreResult<Option<u64>> {
        let lengths = PARTS.scan(self.tx.db, numbered(run, number)).map(|part| Ok(part?.0.len()));
        let length = lengths.sum::<StoreResult<usize>>()?;
        self.tx.remove_all(&PARTS, numbered(run, number))?;
        Ok((length > 0).then(|| as_base64(length)))
    }

    fn shed(&mut self, Shedding { tags_before, block, dropped }: &Shedding) -> StoreResult<()> {
        let BlockHead { shelf, id, .. } = block.head;
        let before = BLOCKS.get(self.tx.db, on_shelf(shelf, id))?;
        let Some(before) = before.filter(|before| before.head.tags == *tags_before) else { return Ok(()) };
        let mut change_bytes = before.change_bytes;
        for change in &block.changes {
            if let Some(freed) = self.remove_request(id, change.number)? {
                change_bytes =
                    change_bytes.saturating_sub(freed) + self.put_parts(id, change.number, &change.sealed)?;
            }
        }
        for &number in dropped {
            if let Some(freed) = self.remove_request(id, number)? {
                self.tx.remove(&CHANGES, numbered(id, number));
                change_bytes = change_bytes.saturating_sub(CHANGE_OVERHEAD + freed);
            }
        }
        self.put_content(&block.head, &block.sealed, Some(&before), change_bytes)
    }

    fn remove(&mut self, BlockHead { shelf, id, .. }: &BlockHead) -> StoreResult<()> {
        let key = on_shelf(*shelf, id);
        let Some(block) = BLOCKS.get(self.tx.db, &key)? else { return Ok(()) };
        self.count(&block.head, -block.bytes());
        self.tx.remove(&OF_USER, owned(block.head.user, &key));
        self.tx.remove(&OF_WORKSPACE, owned(block.head.workspace, &key));
        self.tx.remove(&BLOCKS, key);
        self.tx.remove_all(&CHANGES, id)?;
        self.tx.remove_all(&PARTS, id)
    }
}

impl SledStore {
    /// `None` if it has been trimmed meanwhile.
    fn sealed_value(&self, block: RecordId, number: u32) -> StoreResult<Option<Sealed>> {
        // A scan is no snapshot, and could otherwise join the parts of two versions.
        let _writer = self.0.writer.lock();
        let parts = PARTS.scan(self.db(), numbered(block, number)).map(|part| Ok(part?.0));
        let whole = parts.collect::<StoreResult<Vec<_>>>()?.concat();
        Ok((!whole.is_empty()).then_some(Sealed(whole)))
    }

    fn find_blocks(&self, query: &BlockQuery) -> StoreResult<Vec<Block>> {
        let indexes = match query.scope {
            Scope::User(user) | Scope::UserIn(user, _) => vec![(&OF_USER, user.0)],
            Scope::UserOrWorkspace(user, workspace) => vec![(&OF_USER, user.0), (&OF_WORKSPACE, workspace.0)],
        };
        let mut lanes = Vec::new();
        for ((index, owner), shelf) in indexes.iter().flat_map(|index| query.shelves.iter().map(move |s| (index, s))) {
            let [from, below] = [query.ids.start, query.ids.end].map(|id| owned(owner, on_shelf(*shelf, id)));
            let mut heads = index.range(self.db(), from..below).rev();
            lanes.push((heads.next().transpose()?, heads));
        }
        let (mut blocks, mut last) = (Vec::new(), None);
        while blocks.len() < query.limit {
            let newest = lanes.iter_mut().max_by_key(|(next, _)| next.as_ref().map(|head| head.id));
            let Some((next @ Some(_), heads)) = newest else { break };
            let Some(head) = std::mem::replace(next, heads.next().transpose()?) else { break };
            // A block can be in both indexes.
            if last.replace(head.id) != Some(head.id) && query.wants(&head) {
                let sealed = self.sealed_value(head.id, CONTENT)?;
                blocks.extend(sealed.map(|sealed| Block { head, sealed, changes: Vec::new() }));
            }
        }
        Ok(blocks)
    }

    /// A block at a time, so that other writers get their turns.
    fn remove_while(
        &self,
        oldest_first: impl Iterator<Item = StoreResult<BlockHead>>,
        must_go: impl Fn(&BlockHead) -> StoreResult<bool>,
    ) -> StoreResult<()> {
        for head in oldest_first {
            let head = head?;
            if !must_go(&head)? {
                break;
            }
            self.write_soon(|tx| Writer::within(tx, |writer| writer.remove(&head)))?;
        }
        Ok(())
    }

    fn holders(&self, shelf: Shelf, above: u64) -> StoreResult<Vec<(UserId, u64)>> {
        let prefix = USAGE.key([shelf as u8]);
        let mut holders = Vec::new();
        for entry in self.db().scan_prefix(&prefix) {
            let (key, bytes) = entry?;
            let bytes: u64 = serde_json::from_slice(&bytes)?;
            match key[prefix.len()..].try_into() {
                Ok(user) if bytes > above => holders.push((UserId(user), bytes)),
                // The whole shelf's count comes first, and nobody holds more than that.
                Err(_) if bytes <= above => break,
                _ => {}
            }
        }
        Ok(holders)
    }

    fn trim(&self, shelf: Shelf, keep: Retention) -> StoreResult<()> {
        let used = |key: &[u8]| StoreResult::Ok(USAGE.get(self.db(), on_shelf(shelf, key))?.unwrap_or(0));
        let grown = GROWN.scan(self.db(), [shelf as u8]).collect::<StoreResult<Vec<_>>>()?;
        for users in grown.chunks(8 * AT_ONCE) {
            self.write_soon(|tx| {
                users.iter().for_each(|user| tx.remove(&GROWN, on_shelf(shelf, user)));
                Ok(())
            })?;
            for user in users {
                let is_over = || Ok(used(&user.0)? > keep.user_bytes);
                if is_over()? {
                    self.remove_while(OF_USER.scan(self.db(), owned(user, [shelf as u8])), |_| is_over())?;
                }
            }
        }
        let all = BLOCKS.scan(self.db(), [shelf as u8]).map(|block| Ok(block?.head));
        self.remove_while(all, |head| Ok(head.id < keep.from || used(&[])? > keep.total_bytes))
    }
}

pub(super) fn add_change(tx: &mut Transaction, run: RecordId, change: &ChangeRecord) -> StoreResult<()> {
    let found = Shelf::ALL.into_iter().find_map(|shelf| BLOCKS.get(tx.db, on_shelf(shelf, run)).transpose());
    let mut block = found.ok_or_else(|| StoreError("a run's record is gone from the audit log".into()))??;
    Writer::within(tx, |writer| {
        writer.count(&block.head, -block.bytes());
        block.change_bytes += writer.put_change(run, change)?;
        writer.shelve(&block)
    })
}

pub(super) fn erase(store: &SledStore, user: UserId) -> StoreResult<()> {
    store.remove_while(OF_USER.scan(store.db(), user), |_| Ok(true))?;
    let removed = store.write_soon(|tx| {
        Shelf::ALL.into_iter().for_each(|shelf| tx.remove(&GROWN, on_shelf(shelf, user)));
        Ok(())
    });
    removed.map(drop)
}

#[async_trait]
impl AuditStore for SledStore {
    async fn put_blocks(&self, blocks: Vec<Block>) -> StoreResult<()> {
        let is_small = blocks.iter().map(|block| 1 + block.changes.len()).sum::<usize>() <= 8;
        let put = move |store: &SledStore| {
            for group in blocks.chunks(AT_ONCE) {
                let put_all = |writer: &mut Writer| group.iter().try_for_each(|block| writer.put(block));
                store.write_soon(|tx| Writer::within(tx, put_all))?;
            }
            Ok(())
        };
        if is_small { put(self) } else { self.blocking(put).await }
    }

    async fn add_change(&self, run: RecordId, change: &ChangeRecord) -> StoreResult<()> {
        self.write(|tx| add_change(tx, run, change)).await
    }

    async fn settle_change(&self, run: RecordId, number: u32, fate: Fate) -> StoreResult<()> {
        let settled = self.write_soon(|tx| match CHANGES.get(tx.db, numbered(run, number))? {
            Some(_) => tx.put(&CHANGES, numbered(run, number), &(number, fate)),
            None => Ok(()),
        });
        settled.map(drop)
    }

    async fn blocks(&self, query: BlockQuery) -> StoreResult<Vec<Block>> {
        self.blocking(move |store| store.find_blocks(&query)).await
    }

    async fn changes(&self, run: RecordId, places: Range<usize>) -> StoreResult<Vec<ChangeRecord>> {
        self.blocking(move |store| {
            let mut changes = Vec::new();
            for change in CHANGES.scan(store.db(), run).skip(places.start).take(places.len()) {
                let (number, fate) = change?;
                changes.extend(store.sealed_value(run, number)?.map(|sealed| ChangeRecord { number, fate, sealed }));
            }
            Ok(changes)
        })
        .await
    }

    async fn audit_bytes(&self, shelf: Shelf, user: Option<UserId>) -> StoreResult<u64> {
        let key = user.map_or(on_shelf(shelf, []), |user| on_shelf(shelf, user));
        Ok(USAGE.get(self.db(), key)?.unwrap_or(0))
    }

    async fn audit_holders(&self, shelf: Shelf, above: u64) -> StoreResult<Vec<(UserId, u64)>> {
        self.blocking(move |store| store.holders(shelf, above)).await
    }

    async fn oldest_blocks(
        &self,
        user: UserId,
        shelf: Shelf,
        after: RecordId,
        without_tag: &'static str,
        limit: usize,
    ) -> StoreResult<Vec<Block>> {
        self.blocking(move |store| {
            let mut blocks = Vec::new();
            for head in OF_USER.range(store.db(), owned(user, on_shelf(shelf, after))..owned(user, [shelf as u8 + 1])) {
                let head = head?;
                if blocks.len() == limit {
                    break;
                }
                if head.id > after && !head.tags.iter().any(|tag| tag == without_tag) {
                    let sealed = store.sealed_value(head.id, CONTENT)?;
                    blocks.extend(sealed.map(|sealed| Block { head, sealed, changes: Vec::new() }));
                }
            }
            Ok(blocks)
        })
        .await
    }

    async fn shed(&self, shedding: Shedding) -> StoreResult<()> {
        self.blocking(move |store| store.write_soon(|tx| Writer::within(tx, |writer| writer.shed(&shedding))).map(drop))
            .await
    }

    async fn trim_audit(&self, shelf: Shelf, keep: Retention) -> StoreResult<()> {
        self.blocking(move |store| store.trim(shelf, keep)).await
    }
}
