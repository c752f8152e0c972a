//! Users, their workspaces, and what they sign in with: passwords, sessions, links, tokens and OAuth grants.

mod backup;
mod error;
mod grants;
mod hashing;
mod links;
mod operators;
mod profile;
mod quota;
mod receipts;
pub mod registrations;
mod sessions;
mod sweep;
mod throttle;
mod tokens;
mod users;
mod workspaces;

use std::sync::Arc;

pub use error::{AccountError, AccountResult};
pub use grants::{GrantError, Issued};
pub use links::IssuedLink;
pub use operators::{Operating, Standing};
pub use quota::Quota;
pub use receipts::{Answer, Receipt, Repeat};
pub use throttle::Throttle;
pub use tokens::{NewToken, TOKEN_PREFIX, TokenError};
use tokio::sync::Semaphore;
pub use users::{Credential, NewUser};

use crate::services::Services;

#[derive(Clone)]
pub struct Accounts {
    services: Arc<Services>,
    /// Turns at hashing a password.
    hashing: Arc<Semaphore>,
}

impl Accounts {
    pub fn new(services: Arc<Services>) -> Accounts {
        Accounts { hashing: Arc::new(Semaphore::new(services.limits().password_hashes)), services }
    }
}
