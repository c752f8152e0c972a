//! Users and their tokens.

mod sessions;
mod tokens;
mod users;

use std::sync::Arc;

pub use tokens::{Caller, CallerKind, NewToken, TOKEN_PREFIX, TokenError, token_event};
pub use users::NewUser;

use crate::store::{Services, StoreError};

#[derive(Clone)]
pub struct Accounts {
    services: Arc<Services>,
}

#[derive(Debug, thiserror::Error)]
pub enum AccountError {
    #[error("an account with this email already exists: sign in instead")]
    EmailTaken,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Accounts {
    pub fn new(services: Arc<Services>) -> Accounts {
        Accounts { services }
    }
}
