use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use super::SledStore;
use super::table::{Table, owned};
use crate::store::{Attempt, AttemptStore, Attempts, StoreResult, UserId};

pub(super) const ATTEMPTS: Table<Attempts> = Table::new("controller attempts");

#[async_trait]
impl AttemptStore for SledStore {
    async fn attempts(&self, user: UserId, kind: Attempt) -> StoreResult<Attempts> {
        Ok(ATTEMPTS.get(self.db(), owned(user, [kind as u8]))?.unwrap_or_default())
    }

    async fn count_attempt(
        &self,
        user: UserId,
        kind: Attempt,
        now: Timestamp,
        most: u32,
        window: Duration,
    ) -> StoreResult<Option<Duration>> {
        let key = owned(user, [kind as u8]);
        self.write(|tx| {
            let attempts = ATTEMPTS.get(tx.db, &key)?.unwrap_or_default();
            let wait = attempts.wait(now, most);
            if wait.is_none() {
                tx.put(&ATTEMPTS, &key, &attempts.and_one(now, window))?;
            }
            Ok(wait)
        })
        .await
    }

    async fn forget_attempts(&self, user: UserId, kind: Attempt) -> StoreResult<()> {
        self.write(|tx| {
            tx.remove(&ATTEMPTS, owned(user, [kind as u8]));
            Ok(())
        })
        .await
    }
}
