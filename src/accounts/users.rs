//! Creating accounts.

use argon2::{Argon2, PasswordHasher};

use super::{AccountError, Accounts};
use crate::crypto::Secret;
use crate::store::{UserId, UserRecord, WorkspaceId};

pub struct NewUser {
    pub email: String,
    pub password: Option<Secret>,
    pub operator: bool,
}

impl Accounts {
    /// The user becomes the admin of a new workspace.
    pub async fn create_user(&self, new: NewUser) -> Result<UserRecord, AccountError> {
        let now = self.services.clock.now();
        let password_hash = match new.password {
            Some(password) => Some(hash_password(password).await),
            None => None,
        };
        let user = UserRecord {
            id: UserId::new(now),
            email: new.email.trim().to_lowercase(),
            password_hash,
            workspace: WorkspaceId::new(now),
            workspace_admin: true,
            operator: new.operator,
            created_at: now,
        };
        if self.services.store.create_user(&user).await? { Ok(user) } else { Err(AccountError::EmailTaken) }
    }
}

async fn hash_password(password: Secret) -> String {
    let hash = move || {
        let hash = Argon2::default().hash_password(password.expose().as_bytes());
        hash.expect("the default parameters are valid").to_string()
    };
    tokio::task::spawn_blocking(hash).await.expect("hashing does not panic")
}
