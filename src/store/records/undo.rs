//! The state before each change, and each run's undo.

use jiff::Timestamp;

use crate::crypto::Sealed;
use crate::model::{OriginalRecord, RunId, UndoRecord, UserId};
use crate::store::kind::{KEY, Kind, Meter, key};
use crate::store::transaction::Transaction;
use crate::store::{Store, StoreResult};

/// By user, run and number, so that a user's oldest come first. The content is the change with its earlier state.
pub(super) static ORIGINALS: Kind<(UserId, RunId, u32, Timestamp)> = Kind {
    owner: Some(KEY),
    expiry: Some(|(.., expires_at)| Some(*expires_at)),
    meter: Some(|(user, ..)| Meter { class: 0, holder: user.0 }),
    weight: Some(|_| 300),
    ..Kind::new("original", |(user, run, number, _)| key![user, run, number.to_be_bytes()])
};

pub(super) static UNDOS: Kind<UndoRecord> = Kind {
    owner: Some(KEY),
    expiry: Some(|undo| Some(undo.expires_at)),
    ..Kind::new("undo", |undo| key![undo.author, undo.run])
};

/// It is written together with its change's record.
pub(super) fn put_original(tx: &mut Transaction, original: Option<&OriginalRecord>) {
    if let Some(OriginalRecord { user, run, number, expires_at, sealed }) = original.cloned() {
        tx.put_with(&ORIGINALS, &(user, run, number, expires_at), sealed);
    }
}

impl Store {
    /// Those of a run's changes whose numbers are from `first` to `last`.
    pub async fn originals(&self, user: UserId, run: RunId, first: u32, last: u32) -> StoreResult<Vec<OriginalRecord>> {
        let select = ORIGINALS.between(key![user, run, first.to_be_bytes()], key![user, run, last.to_be_bytes(), [0]]);
        let found = self.begin().found(select.with_content()).await?.into_iter().map(|found| {
            let (user, run, number, expires_at) = found.record;
            OriginalRecord { user, run, number, expires_at, sealed: Sealed(found.content.unwrap_or_default()) }
        });
        Ok(found.collect())
    }

    /// Removes the oldest originals of each user who holds more than `most` bytes, and says whether there was one.
    pub async fn trim_originals(&self, most: u64) -> StoreResult<bool> {
        let holders = self.engine.holders(ORIGINALS.name, 0, most).await?;
        for (user, _) in &holders {
            loop {
                let mut tx = self.lock("trim originals", user).await?;
                let mut held = tx.total(&ORIGINALS, 0, Some(*user)).await?;
                let mut going = Vec::new();
                for found in tx.found(ORIGINALS.under(user).page(0, self.engine.batch())).await? {
                    going.extend((held > most).then_some(found.record));
                    held = held.saturating_sub(found.bytes);
                }
                if going.is_empty() {
                    break;
                }
                tx.remove_each(&ORIGINALS, &going);
                tx.commit_soon().await?;
            }
        }
        Ok(!holders.is_empty())
    }

    pub async fn undo_of(&self, author: UserId, run: RunId) -> StoreResult<Option<UndoRecord>> {
        self.begin().first(UNDOS.at(key![author, run])).await
    }

    /// Stores `new` only if the run's latest undo is still `expected`, and unfinished. Returns the latest as it then is.
    pub async fn swap_undo(&self, expected: Option<RunId>, new: &UndoRecord) -> StoreResult<RunId> {
        let mut tx = self.lock("undo", new.run).await?;
        let latest = tx.first(UNDOS.at(key![new.author, new.run])).await?;
        if let Some(latest) = latest.filter(|latest| latest.is_complete || Some(latest.undo) != expected) {
            return Ok(latest.undo);
        }
        tx.put(&UNDOS, new);
        tx.commit().await.map(|()| new.undo)
    }
}
