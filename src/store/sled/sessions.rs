use async_trait::async_trait;

use super::SledStore;
use super::table::Table;
use crate::crypto::Digest;
use crate::store::{SessionRecord, SessionStore, StoreResult};

const SESSIONS: Table<SessionRecord> = Table::new("session");

#[async_trait]
impl SessionStore for SledStore {
    async fn add_session(&self, hash: Digest, session: &SessionRecord) -> StoreResult<()> {
        self.write(|tx| tx.put(&SESSIONS, hash.0, session)).await
    }

    async fn session(&self, hash: Digest) -> StoreResult<Option<SessionRecord>> {
        SESSIONS.get(self.db(), hash.0)
    }

    async fn end_session(&self, hash: Digest) -> StoreResult<()> {
        self.write(|tx| {
            tx.remove(&SESSIONS, hash.0);
            Ok(())
        })
        .await
    }
}
