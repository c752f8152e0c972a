use async_trait::async_trait;
use jiff::Timestamp;

use super::lease::Lease;
use super::values::{Json, json, key, params};
use super::{BATCH, PostgresStore, expired};
use crate::crypto::Digest;
use crate::model::{Holder, LinkId, LinkRecord};
use crate::store::{LinkStore, StoreResult};

const HELD: &str = "SELECT record, hash FROM links WHERE holder = $1 ORDER BY id";

pub(super) fn put(tx: &mut Lease, hash: Digest, link: &LinkRecord) {
    let LinkRecord { id, purpose, issued_by, expires_at } = link;
    let row = params![hash, purpose.holder().key(), id, issued_by, expires_at, Json(link)];
    tx.queue("INSERT INTO links VALUES ($1, $2, $3, $4, $5, $6)", row);
}

pub(super) fn remove(tx: &mut Lease, hash: Digest) {
    tx.queue("DELETE FROM links WHERE hash = $1", params![hash]);
}

#[async_trait]
impl LinkStore for PostgresStore {
    async fn add_link(&self, hash: Digest, link: &LinkRecord, most: usize, now: Timestamp) -> StoreResult<bool> {
        let mut tx = self.begin_with_accounts().await?;
        let held = tx.rows(HELD, params![link.purpose.holder().key()]).await?;
        let held = held.iter().map(|row| Ok((Digest(key(row, 1)?), json(row, 0)?))).collect::<StoreResult<_>>()?;
        let Some(outdated) = link.displaces(held, most, now) else { return Ok(false) };
        outdated.into_iter().for_each(|old| remove(&mut tx, old));
        put(&mut tx, hash, link);
        tx.commit().await.map(|()| true)
    }

    async fn link(&self, hash: Digest) -> StoreResult<Option<LinkRecord>> {
        self.record("SELECT record FROM links WHERE hash = $1", params![hash]).await
    }

    async fn links_of(&self, holder: Holder) -> StoreResult<Vec<LinkRecord>> {
        self.records(HELD, params![holder.key()]).await
    }

    async fn withdraw_link(&self, holder: Holder, id: LinkId) -> StoreResult<bool> {
        let sql = "DELETE FROM links WHERE holder = $1 AND id = $2 RETURNING record";
        Ok(self.record::<LinkRecord>(sql, params![holder.key(), id]).await?.is_some())
    }

    async fn sweep_links(&self, now: Timestamp) -> StoreResult<()> {
        self.sweep_all(expired!("links"), now, BATCH).await
    }
}
