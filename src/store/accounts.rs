//! Users and their workspaces.

use super::StoreResult;
use crate::crypto::Digest;
use crate::model::*;
use async_trait::async_trait;
use jiff::Timestamp;

/// An operation that is given a `link` uses it up, and fails if it is gone. A user who loses a right also loses the
/// links that they issued with it.
#[async_trait]
pub trait AccountStore {
    async fn create_user(&self, user: &UserRecord, link: Option<Digest>) -> StoreResult<Result<(), Conflict>>;

    async fn change_user(
        &self,
        id: UserId,
        change: &UserChange,
        link: Option<Digest>,
    ) -> StoreResult<Result<UserRecord, Conflict>>;

    /// Removes the account, its sessions and its links, and notes that the rest is to be erased.
    async fn delete_user(&self, id: UserId, now: Timestamp) -> StoreResult<Result<(), Conflict>>;

    /// Removes what every other subject keeps of a deleted user.
    async fn erase_user(&self, id: UserId) -> StoreResult<()>;

    /// Erases once more, and then forgets, those deleted before `before`. That catches an erasure that a crash cut
    /// short, and whatever a run still under way wrote afterwards.
    async fn finish_erasures(&self, before: Timestamp) -> StoreResult<()>;

    async fn user(&self, id: UserId) -> StoreResult<Option<UserRecord>>;

    /// Whether the user exists and is not suspended. Every request asks, so it is cheaper than [`Self::user`].
    async fn is_active(&self, id: UserId) -> StoreResult<bool>;

    async fn user_by_email(&self, email: &str) -> StoreResult<Option<UserRecord>>;

    async fn user_by_identity(&self, identity: Digest) -> StoreResult<Option<UserRecord>>;

    /// Those whose email starts with `search`, or whose domain does if it starts with `@`. In that order.
    async fn find_users(&self, search: &str, offset: usize, limit: usize) -> StoreResult<Vec<UserRecord>>;

    async fn has_operator(&self) -> StoreResult<bool>;

    /// By email.
    async fn members(&self, workspace: WorkspaceId, offset: usize, limit: usize) -> StoreResult<Vec<UserRecord>>;

    async fn workspace(&self, id: WorkspaceId) -> StoreResult<WorkspaceRecord>;

    async fn rename_workspace(&self, id: WorkspaceId, name: &str) -> StoreResult<()>;
}
