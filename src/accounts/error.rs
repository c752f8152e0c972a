//! Why something asked of an account was not done.

use crate::config::ADVICE;
use crate::model::{Conflict, RateLimit};
use crate::store::StoreError;

pub type AccountResult<T> = Result<T, AccountError>;

#[derive(Debug, thiserror::Error)]
pub enum AccountError {
    #[error("{message}")]
    Invalid { field: &'static str, message: String },
    /// With an empty `field`, the email may be what is wrong.
    #[error("{} is wrong", if field.is_empty() { "the email or the password" } else { "the password" })]
    WrongPassword { field: &'static str, left: RateLimit },
    #[error("too many attempts: try again in {} min", .0.reset_seconds().div_ceil(60))]
    Throttled(RateLimit),
    #[error("{}", ADVICE.password_hashes)]
    Busy,
    #[error("{0}")]
    NotPermitted(&'static str),
    #[error("there is no such invitation")]
    NoSuchInvitation,
    #[error(transparent)]
    Conflict(#[from] Conflict),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub(super) fn invalid(field: &'static str, message: impl ToString) -> AccountError {
    AccountError::Invalid { field, message: message.to_string() }
}

pub(super) fn require(allowed: bool, otherwise: &'static str) -> AccountResult<()> {
    if allowed { Ok(()) } else { Err(AccountError::NotPermitted(otherwise)) }
}
