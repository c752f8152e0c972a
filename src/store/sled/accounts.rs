use async_trait::async_trait;

use super::SledStore;
use super::table::Table;
use crate::store::{AccountStore, StoreResult, UserId, UserRecord};

pub(super) const USERS: Table<UserRecord> = Table::new("user");
const EMAILS: Table<UserId> = Table::new("email");

#[async_trait]
impl AccountStore for SledStore {
    async fn create_user(&self, user: &UserRecord) -> StoreResult<bool> {
        self.write(|tx| {
            if EMAILS.get(tx.db, &user.email)?.is_some() {
                return Ok(false);
            }
            tx.put(&EMAILS, &user.email, &user.id)?;
            tx.put(&USERS, user.id, user)?;
            Ok(true)
        })
        .await
    }

    async fn user(&self, id: UserId) -> StoreResult<Option<UserRecord>> {
        USERS.get(self.db(), id)
    }

    async fn user_by_email(&self, email: &str) -> StoreResult<Option<UserRecord>> {
        EMAILS.get(self.db(), email)?.map_or(Ok(None), |id| USERS.get(self.db(), id))
    }
}
