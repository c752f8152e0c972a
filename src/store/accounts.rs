//! Users and their workspaces.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{StoreResult, UserId, WorkspaceId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UserRecord {
    pub id: UserId,
    /// Lower-case.
    pub email: String,
    /// An Argon2id hash in PHC form.
    pub password_hash: Option<String>,
    pub workspace: WorkspaceId,
    pub workspace_admin: bool,
    pub operator: bool,
    pub created_at: Timestamp,
}

#[async_trait]
pub trait AccountStore {
    /// False, and nothing is written, if the email is taken.
    async fn create_user(&self, user: &UserRecord) -> StoreResult<bool>;

    async fn user(&self, id: UserId) -> StoreResult<Option<UserRecord>>;

    async fn user_by_email(&self, email: &str) -> StoreResult<Option<UserRecord>>;
}
