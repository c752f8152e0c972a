//! Argon2id, off the request threads and a few at a time.

use argon2::{Algorithm, Argon2, Params, PasswordHasher, PasswordVerifier, Version};

use super::error::invalid;
use super::{AccountError, AccountResult, Accounts};
use crate::config::ADVICE;
use crate::crypto::Secret;

/// OWASP's 46 MiB and one pass. Of its equally strong settings, only this one is above the 32 MiB past which glibc
/// always hands freed memory back to the system.
fn argon2() -> Argon2<'static> {
    let params = Params::new(46 << 10, 1, 1, None).expect("the parameters are valid");
    Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
}

fn hash(password: &Secret) -> String {
    argon2().hash_password(password.expose().as_bytes()).expect("the parameters are valid").to_string()
}

impl Accounts {
    /// Checks a password that is being chosen, and hashes it.
    pub(super) async fn hash_password(&self, password: Secret) -> AccountResult<String> {
        let limits = self.services.limits();
        let least = limits.account_password_minimum;
        let most = limits.account_password_characters;
        if !(least..=most).contains(&password.expose().chars().count()) {
            let advice = ADVICE.account_password_minimum;
            return Err(invalid("password", format!("a password has {least} to {most} characters. {advice}")));
        }
        self.in_turn(move || hash(&password)).await
    }

    /// Takes as long without a hash as with one, so that timing does not tell which accounts exist.
    pub(super) async fn password_matches(&self, password: Secret, stored: Option<String>) -> AccountResult<bool> {
        self.in_turn(move || match stored {
            Some(stored) => argon2().verify_password(password.expose().as_bytes(), stored.as_str()).is_ok(),
            None => {
                std::hint::black_box(hash(&password));
                false
            }
        })
        .await
    }

    async fn in_turn<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> AccountResult<T> {
        let permit = tokio::time::timeout(self.services.limits().queue_wait, self.hashing.clone().acquire_owned());
        let permit = permit.await.map_err(|_| AccountError::Busy)?;
        // The thread holds the permit, since it works on even if the client hangs up.
        let done = tokio::task::spawn_blocking(move || (work(), drop(permit)).0);
        Ok(done.await.expect("hashing does not panic"))
    }
}
