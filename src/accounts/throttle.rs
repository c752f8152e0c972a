//! Limits on guessing. An attempt is counted before it is judged, so that racing ones cannot pass a limit, and is
//! taken back if it was right.

use std::net::IpAddr;
use std::time::Duration;

use super::{AccountError, AccountResult, Accounts};
use crate::crypto::Digest;
use crate::model::{RateLimit, client_network};
use crate::store::StoreResult;

#[derive(Clone, Copy)]
pub enum Throttle<'a> {
    /// By email, whether or not it has an account.
    Account(&'a str),
    Address(IpAddr),
    /// Trips to the OpenID provider. They are counted apart, so that its failures leave passwords working.
    Provider(IpAddr),
    SignUp(IpAddr),
}

impl Throttle<'_> {
    fn policy(self) -> &'static str {
        match self {
            Throttle::Account(_) => "sign-in-account",
            Throttle::Address(_) => "sign-in-address",
            Throttle::Provider(_) => "sign-in-provider",
            Throttle::SignUp(_) => "sign-up",
        }
    }

    fn key(self) -> Digest {
        Digest::of(match self {
            Throttle::Account(email) => format!("{} {email}", self.policy()),
            Throttle::Address(ip) | Throttle::Provider(ip) | Throttle::SignUp(ip) => {
                format!("{} {}", self.policy(), client_network(ip))
            }
        })
    }
}

impl Accounts {
    /// Gives what is left after this attempt.
    pub async fn attempt(&self, throttle: Throttle<'_>) -> AccountResult<RateLimit> {
        let limits = self.services.limits();
        let now = self.services.clock.now();
        let limit = match throttle {
            Throttle::Account(_) => limits.sign_in_failures_per_account,
            Throttle::Address(_) | Throttle::Provider(_) => limits.sign_in_failures_per_address,
            Throttle::SignUp(_) => limits.sign_ups_per_address,
        };
        let attempts = self.services.store.count_guess(throttle.key(), limit, now, limits.sign_in_window).await?;
        let left = RateLimit {
            policy: throttle.policy(),
            limit,
            remaining: limit.saturating_sub(attempts.count),
            reset: Duration::try_from(attempts.expires_at.duration_since(now)).unwrap_or_default(),
        };
        if attempts.count <= limit { Ok(left) } else { Err(AccountError::Throttled(left)) }
    }

    pub async fn forgive(&self, throttle: Throttle<'_>, count: u32) -> StoreResult<()> {
        self.services.store.forgive_guesses(throttle.key(), count).await
    }
}
