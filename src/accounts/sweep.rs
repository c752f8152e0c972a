//! Removing what has expired. Nothing relies on it for safety: each use checks the time itself.

use std::time::Duration;

use super::Accounts;
use crate::store::StoreResult;

const INTERVAL: Duration = Duration::from_secs(15 * 60);

/// Longer than any run that a user could have had under way when they were deleted.
const ERASURE_WATCH: Duration = Duration::from_secs(60 * 60);

impl Accounts {
    pub async fn sweep(&self) -> StoreResult<()> {
        let store = &self.services.store;
        let now = self.services.clock.now();
        store.sweep(now).await?;
        store.finish_erasures(now - ERASURE_WATCH).await
    }

    pub async fn keep_sweeping(self) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            if let Err(error) = self.sweep().await {
                tracing::error!(%error, "cannot sweep expired sessions and links");
            }
        }
    }
}
