//! Receipts of recent requests. Their writes are not waited for: what a request goes on to write durably takes its
//! receipt to the disk with it.

use jiff::Timestamp;

use crate::crypto::{Digest, Sealed};
use crate::model::ReceiptRecord;
use crate::store::kind::{Index, Kind, key, time_key};
use crate::store::{Store, StoreResult};

pub(super) static RECEIPTS: Kind<ReceiptRecord> = Kind {
    indexes: &[HOLDER],
    expiry: Some(|receipt| Some(receipt.expires_at)),
    ..Kind::new("receipt", |receipt| key![receipt.id.0])
};
const HOLDER: Index<ReceiptRecord> =
    Index::shared("holder", |receipt| Some(key![receipt.holder.0, time_key(receipt.expires_at)]));

impl Store {
    /// Drops the holder's oldest, to leave at most `most`. False, and nothing is written, if it is there already.
    pub async fn add_receipt(&self, receipt: &ReceiptRecord, most: usize, now: Timestamp) -> StoreResult<bool> {
        // Not the holder's lock: a repeat has another holder if the first request signed its sender in.
        let mut tx = self.lock("receipt", receipt.id.0).await?;
        let oldest = RECEIPTS.under(receipt.holder.0).by(&HOLDER).surplus(most);
        let (same, mut oldest) = tx.both(RECEIPTS.at(receipt.id.0), oldest).await?;
        if same.iter().any(|same| now < same.expires_at) {
            return Ok(false);
        }
        oldest.retain(|old| old.id != receipt.id);
        tx.remove_each(&RECEIPTS, &oldest);
        tx.put(&RECEIPTS, receipt);
        tx.commit_soon().await.map(|()| true)
    }

    pub async fn receipt(&self, id: Digest) -> StoreResult<Option<ReceiptRecord>> {
        self.begin().first(RECEIPTS.at(id.0)).await
    }

    /// Adds the answer, or with `None` removes the receipt.
    pub async fn settle_receipt(&self, id: Digest, answer: Option<Sealed>) -> StoreResult<()> {
        let mut tx = self.begin();
        if answer.is_none() {
            tx.remove(&RECEIPTS, id.0);
        } else if let Some(receipt) = tx.first(RECEIPTS.at(id.0)).await? {
            tx.replace(&RECEIPTS, &ReceiptRecord { answer, ..receipt });
        }
        tx.commit_soon().await
    }
}
