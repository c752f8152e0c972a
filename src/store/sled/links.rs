use async_trait::async_trait;
use jiff::Timestamp;

use super::SledStore;
use super::table::{Table, Transaction, owned};
use crate::crypto::Digest;
use crate::model::{Holder, LinkId, LinkRecord, UserId};
use crate::store::{LinkStore, StoreResult};

/// Each value repeats its key, for the sweep.
pub(super) const LINKS: Table<(Digest, LinkRecord)> = Table::new("link");
const HELD: Table<Digest> = Table::new("holder-link");
const ISSUED: Table<Digest> = Table::new("issuer-link");

pub(super) fn put(tx: &mut Transaction, hash: Digest, link: &LinkRecord) -> StoreResult<()> {
    tx.put(&LINKS, hash.0, &(hash, link.clone()))?;
    tx.put(&HELD, owned(link.purpose.holder().key(), link.id), &hash)?;
    link.issued_by.iter().try_for_each(|issuer| tx.put(&ISSUED, owned(issuer, link.id), &hash))
}

fn listed(db: &sled::Tree, index: &Table<Digest>, owner: [u8; 16]) -> StoreResult<Vec<(Digest, LinkRecord)>> {
    index.scan(db, owner).map(|hash| LINKS.get(db, hash?.0)).filter_map(Result::transpose).collect()
}

/// Removes the link, and gives it.
pub(super) fn take(tx: &mut Transaction, hash: Digest) -> StoreResult<Option<LinkRecord>> {
    let Some((_, link)) = LINKS.get(tx.db, hash.0)? else { return Ok(None) };
    tx.remove(&LINKS, hash.0);
    tx.remove(&HELD, owned(link.purpose.holder().key(), link.id));
    if let Some(issuer) = link.issued_by {
        tx.remove(&ISSUED, owned(issuer, link.id));
    }
    Ok(Some(link))
}

pub(super) fn withdraw_held(tx: &mut Transaction, holder: Holder) -> StoreResult<()> {
    HELD.scan(tx.db, holder.key()).try_for_each(|hash| take(tx, hash?).map(drop))
}

pub(super) fn withdraw_issued(
    tx: &mut Transaction,
    issuer: UserId,
    keep: impl Fn(&LinkRecord) -> bool,
) -> StoreResult<()> {
    let mut withdrawn = listed(tx.db, &ISSUED, issuer.0)?.into_iter().filter(|(_, link)| !keep(link));
    withdrawn.try_for_each(|(hash, _)| take(tx, hash).map(drop))
}

#[async_trait]
impl LinkStore for SledStore {
    async fn add_link(&self, hash: Digest, link: &LinkRecord, most: usize, now: Timestamp) -> StoreResult<bool> {
        self.write(|tx| {
            let held = listed(tx.db, &HELD, link.purpose.holder().key())?;
            let Some(outdated) = link.displaces(held, most, now) else { return Ok(false) };
            for old in outdated {
                take(tx, old)?;
            }
            put(tx, hash, link).map(|()| true)
        })
        .await
    }

    async fn link(&self, hash: Digest) -> StoreResult<Option<LinkRecord>> {
        Ok(LINKS.get(self.db(), hash.0)?.map(|(_, link)| link))
    }

    async fn links_of(&self, holder: Holder) -> StoreResult<Vec<LinkRecord>> {
        Ok(listed(self.db(), &HELD, holder.key())?.into_iter().map(|(_, link)| link).collect())
    }

    async fn withdraw_link(&self, holder: Holder, id: LinkId) -> StoreResult<bool> {
        self.write(|tx| match HELD.get(tx.db, owned(holder.key(), id))? {
            Some(hash) => Ok(take(tx, hash)?.is_some()),
            None => Ok(false),
        })
        .await
    }

    async fn sweep_links(&self, now: Timestamp) -> StoreResult<()> {
        self.blocking(move |store| {
            for entry in LINKS.scan(store.db(), []) {
                let (hash, link) = entry?;
                if link.expires_at <= now {
                    store.write_soon(|tx| take(tx, hash))?;
                }
            }
            Ok(())
        })
        .await
    }
}
