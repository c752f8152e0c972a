//! A trigger keeps `audit_usage`, a row for each user and shelf. A transaction that touches several such rows goes in
//! their order, so that two cannot wait for each other.

use std::ops::Range;

use async_trait::async_trait;
use tokio_postgres::Row;

use super::lease::Lease;
use super::values::{Json, json, key, params};
use super::{BATCH, PostgresStore};
use crate::crypto::Sealed;
use crate::model::{
    Block, BlockHead, BlockQuery, ChangeRecord, Fate, RecordId, Retention, Scope, Shedding, Shelf, UserId,
};
use crate::store::{AuditStore, StoreResult};

/// About what columns and indexes add.
const BLOCK_OVERHEAD: usize = 900;
const CHANGE_OVERHEAD: usize = 120;

const USED_BY_ONE: &str = "SELECT coalesce(sum(bytes), 0)::bigint FROM audit_usage WHERE shelf = $1 AND user_id = $2";
const USED_BY_ALL: &str =
    "SELECT coalesce(sum(bytes), 0)::bigint FROM audit_usage WHERE shelf = $1 AND $2::bytea IS NULL";

pub(super) fn put(tx: &mut Lease, Block { head, sealed, changes }: &Block) {
    let BlockHead { id, oldest, user, workspace, shelf, tags } = head;
    tx.queue(
        "INSERT INTO audit_blocks AS old VALUES ($1, $2, $3, $4, $5, $6, $7::bigint + length($9::bytea), $8, $9)
         ON CONFLICT (id) DO UPDATE SET shelf = $2, workspace = $4, oldest = $5, tags = $6, head = $8, sealed = $9,
             bytes = old.bytes - length(old.sealed) + length($9)",
        params![id, shelf, user, workspace, oldest, tags, BLOCK_OVERHEAD, Json(head), sealed],
    );
    put_changes(tx, *id, changes);
}

/// Fails if the block is gone.
pub(super) fn put_changes(tx: &mut Lease, block: RecordId, changes: &[ChangeRecord]) {
    if changes.is_empty() {
        return;
    }
    let numbers: Vec<_> = changes.iter().map(|change| change.number).collect();
    let sizes: Vec<_> = changes.iter().map(|change| CHANGE_OVERHEAD + change.sealed.0.len()).collect();
    tx.queue(
        "UPDATE audit_blocks SET bytes = bytes + (
             SELECT coalesce(sum(size), 0) FROM unnest($2::bigint[], $3::bigint[]) AS added (number, size)
             WHERE NOT EXISTS (SELECT FROM audit_changes WHERE block = $1 AND number = added.number))
         WHERE id = $1",
        params![block, numbers, sizes],
    );
    let (fates, sealed): (Vec<_>, Vec<_>) = changes.iter().map(|change| (Json(&change.fate), &change.sealed)).unzip();
    tx.queue(
        "INSERT INTO audit_changes SELECT $1::bytea, * FROM unnest($2::bigint[], $3::json[], $4::bytea[])
         ON CONFLICT (block, number) DO UPDATE SET fate = excluded.fate",
        params![block, numbers, fates, sealed],
    );
}

/// From `head, sealed`.
pub(super) fn block(row: &Row) -> StoreResult<Block> {
    Ok(Block { head: json(row, 0)?, sealed: Sealed(row.try_get(1)?), changes: Vec::new() })
}

/// From `number, fate, sealed`.
pub(super) fn change(row: &Row) -> StoreResult<ChangeRecord> {
    Ok(ChangeRecord { number: row.try_get::<_, i64>(0)? as u32, fate: json(row, 1)?, sealed: Sealed(row.try_get(2)?) })
}

impl PostgresStore {
    /// Removes a shelf's or one user's oldest blocks, until none is before `from` and at most `bytes` are left.
    async fn remove_oldest(&self, shelf: Shelf, user: Option<UserId>, from: RecordId, bytes: u64) -> StoreResult<()> {
        let (used, oldest) = match user {
            Some(_) => (
                USED_BY_ONE,
                "SELECT user_id, id, bytes FROM audit_blocks WHERE shelf = $1 AND user_id = $2 ORDER BY id LIMIT $3",
            ),
            None => (
                USED_BY_ALL,
                "SELECT user_id, id, bytes FROM audit_blocks WHERE shelf = $1 AND $2::bytea IS NULL ORDER BY id LIMIT $3",
            ),
        };
        loop {
            let mut tx = self.begin().await?;
            // Otherwise two replicas could each remove the same excess.
            tx.lock("trim", [shelf as u8]);
            tx.queue(used, params![shelf, user]);
            tx.queue(oldest, params![shelf, user, BATCH]);
            let [used, oldest] = tx.send().await?;
            let (mut used, mut going) = (used[0].try_get::<_, i64>(0)?, Vec::new());
            for row in &oldest {
                let (owner, id) = (UserId(key(row, 0)?), RecordId(key(row, 1)?));
                if id < from || used.max(0) as u64 > bytes {
                    used -= row.try_get::<_, i64>(2)?;
                    going.push((owner, id));
                }
            }
            going.sort();
            going.iter().for_each(|(_, id)| tx.queue("DELETE FROM audit_blocks WHERE id = $1", params![id]));
            tx.commit().await?;
            if going.len() < BATCH {
                return Ok(());
            }
        }
    }

    pub(super) async fn erase_audit(&self, user: UserId) -> StoreResult<()> {
        for shelf in Shelf::ALL {
            self.remove_oldest(shelf, Some(user), RecordId([0; 16]), 0).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl AuditStore for PostgresStore {
    async fn put_blocks(&self, mut blocks: Vec<Block>) -> StoreResult<()> {
        if blocks.is_empty() {
            return Ok(());
        }
        blocks.sort_by_key(|block| (block.head.shelf as u8, block.head.user));
        let mut tx = self.begin().await?;
        blocks.iter().for_each(|block| put(&mut tx, block));
        tx.commit().await
    }

    async fn add_change(&self, run: RecordId, change: &ChangeRecord) -> StoreResult<()> {
        let mut tx = self.begin().await?;
        put_changes(&mut tx, run, std::slice::from_ref(change));
        tx.commit().await
    }

    async fn settle_change(&self, run: RecordId, number: u32, fate: Fate) -> StoreResult<()> {
        let sql = "UPDATE audit_changes SET fate = $3 WHERE block = $1 AND number = $2";
        self.execute(sql, params![run, number, Json(fate)]).await
    }

    async fn blocks(&self, query: BlockQuery) -> StoreResult<Vec<Block>> {
        let BlockQuery { scope, shelves, ids, oldest_below, tags, limit } = query;
        let (user, only_in, also_all_of) = match scope {
            Scope::User(user) => (user, None, None),
            Scope::UserIn(user, workspace) => (user, Some(workspace), None),
            Scope::UserOrWorkspace(user, workspace) => (user, None, Some(workspace)),
        };
        // Each owner and shelf is read from its index, newest first, and no further than the limit.
        let sql = "WITH wanted AS NOT MATERIALIZED (
                       SELECT id, shelf, user_id, workspace FROM audit_blocks
                       WHERE id >= $5 AND id < $6 AND oldest < $7 AND (cardinality($8::text[]) = 0 OR tags && $8))
                   SELECT head, sealed FROM audit_blocks WHERE id = ANY(ARRAY(
                       SELECT id FROM unnest($4::bigint[]) AS shelves (number), LATERAL (
                           (SELECT id FROM wanted WHERE user_id = $1 AND shelf = number
                                AND ($2::bytea IS NULL OR workspace = $2) ORDER BY id DESC LIMIT $9)
                           UNION
                           (SELECT id FROM wanted WHERE workspace = $3 AND shelf = number ORDER BY id DESC LIMIT $9)
                       ) AS found ORDER BY id DESC LIMIT $9))
                   ORDER BY id DESC";
        let with = params![user, only_in, also_all_of, shelves, ids.start, ids.end, oldest_below, tags, limit];
        self.lease().await?.rows(sql, with).await?.iter().map(block).collect()
    }

    async fn changes(&self, run: RecordId, places: Range<usize>) -> StoreResult<Vec<ChangeRecord>> {
        let sql = "SELECT number, fate, sealed FROM audit_changes WHERE block = $1 ORDER BY number OFFSET $2 LIMIT $3";
        self.lease().await?.rows(sql, params![run, places.start, places.len()]).await?.iter().map(change).collect()
    }

    async fn audit_bytes(&self, shelf: Shelf, user: Option<UserId>) -> StoreResult<u64> {
        let sql = if user.is_some() { USED_BY_ONE } else { USED_BY_ALL };
        Ok(self.lease().await?.value::<i64>(sql, params![shelf, user]).await?.max(0) as u64)
    }

    async fn audit_holders(&self, shelf: Shelf, above: u64) -> StoreResult<Vec<(UserId, u64)>> {
        let sql = "SELECT user_id, bytes FROM audit_usage WHERE shelf = $1 AND bytes > $2";
        let rows = self.lease().await?.rows(sql, params![shelf, above]).await?;
        rows.iter().map(|row| Ok((UserId(key(row, 0)?), row.try_get::<_, i64>(1)? as u64))).collect()
    }

    async fn oldest_blocks(
        &self,
        user: UserId,
        shelf: Shelf,
        after: RecordId,
        without_tag: &'static str,
        limit: usize,
    ) -> StoreResult<Vec<Block>> {
        let sql = "SELECT head, sealed FROM audit_blocks
                   WHERE user_id = $1 AND shelf = $2 AND id > $3 AND $4::text <> ALL(tags) ORDER BY id LIMIT $5";
        self.lease()
            .await?
            .rows(sql, params![user, shelf, after, without_tag, limit])
            .await?
            .iter()
            .map(block)
            .collect()
    }

    async fn shed(&self, Shedding { tags_before, block, dropped }: Shedding) -> StoreResult<()> {
        let Block { head, sealed, changes } = &block;
        // A trim takes the same oldest blocks, and their user's count in between.
        let mut tx = self.begin_locked("trim", [head.shelf as u8]).await?;
        let unchanged = "SELECT FROM audit_blocks WHERE id = $1 AND tags = $2 FOR UPDATE";
        if tx.rows(unchanged, params![head.id, tags_before]).await?.is_empty() {
            return tx.commit().await;
        }
        let (numbers, requests): (Vec<_>, Vec<_>) =
            changes.iter().map(|change| (change.number, &change.sealed)).unzip();
        tx.queue(
            "UPDATE audit_changes SET sealed = cut.sealed FROM unnest($2::bigint[], $3::bytea[]) AS cut (number, sealed)
             WHERE block = $1 AND audit_changes.number = cut.number",
            params![head.id, numbers, requests],
        );
        tx.queue(
            "DELETE FROM audit_changes WHERE block = $1 AND number = ANY($2::bigint[])",
            params![head.id, dropped],
        );
        tx.queue(
            "UPDATE audit_blocks SET tags = $2, head = $3, sealed = $4, bytes = $5::bigint + length($4::bytea)
                 + (SELECT coalesce(sum($6::bigint + length(c.sealed)), 0) FROM audit_changes c WHERE block = $1)
             WHERE id = $1",
            params![head.id, head.tags, Json(head), sealed, BLOCK_OVERHEAD, CHANGE_OVERHEAD],
        );
        tx.commit().await
    }

    async fn trim_audit(&self, shelf: Shelf, keep: Retention) -> StoreResult<()> {
        for (user, _) in self.audit_holders(shelf, keep.user_bytes).await? {
            self.remove_oldest(shelf, Some(user), keep.from, keep.user_bytes).await?;
        }
        self.remove_oldest(shelf, None, keep.from, keep.total_bytes).await
    }
}
