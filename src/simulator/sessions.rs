//! The one administrator's account and its service tickets.

use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::Options;
use super::reply::Refusal;

pub const USERNAME: &str = "admin";
const TICKET_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
const LOCKOUT: Duration = Duration::from_secs(30 * 60);

/// What a logon past the session cap does. Which of these real controllers do is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenFull {
    Refuse,
    EvictOldest,
}

pub struct Sessions {
    pub password: String,
    pub most: usize,
    pub when_full: WhenFull,
    /// When each was minted, oldest first.
    tickets: IndexMap<String, Instant>,
    minted: u64,
    lockout_after: u32,
    failures: u32,
    locked_until: Option<Instant>,
}

impl Sessions {
    pub fn new(options: &Options) -> Sessions {
        Sessions {
            password: "simulated-admin-password".to_owned(),
            most: options.max_sessions,
            when_full: WhenFull::Refuse,
            tickets: IndexMap::new(),
            minted: 0,
            lockout_after: options.lockout_after,
            failures: 0,
            locked_until: None,
        }
    }

    pub fn log_on(&mut self, username: &str, password: &str) -> Result<String, Refusal> {
        let denied = Err(Refusal::LogonDenied("Login denied"));
        if username != USERNAME || self.locked_until.is_some_and(|until| Instant::now() < until) {
            return denied;
        }
        if password != self.password {
            self.failures += 1;
            if self.failures >= self.lockout_after {
                self.failures = 0;
                self.locked_until = Some(Instant::now() + LOCKOUT);
            }
            return denied;
        }
        self.failures = 0;
        let mut gone = self.tickets.len() - self.live();
        if self.live() >= self.most {
            match self.when_full {
                WhenFull::Refuse => return Err(Refusal::LogonDenied("The limit of concurrent sessions is reached")),
                WhenFull::EvictOldest => gone = self.tickets.len() - self.most.saturating_sub(1),
            }
        }
        self.tickets.drain(..gone);
        self.minted += 1;
        let random: String = std::iter::repeat_with(fastrand::alphanumeric).take(20).collect();
        let ticket = format!("ST-{}-{random}-node-1", self.minted);
        self.tickets.insert(ticket.clone(), Instant::now());
        Ok(ticket)
    }

    pub fn is_live(&self, ticket: &str) -> bool {
        self.tickets.get(ticket).is_some_and(|minted| minted.elapsed() < TICKET_LIFE)
    }

    pub fn live(&self) -> usize {
        self.tickets.len() - self.tickets.partition_point(|_, minted| minted.elapsed() >= TICKET_LIFE)
    }

    pub fn log_off(&mut self, ticket: &str) {
        self.tickets.shift_remove(ticket);
    }

    pub fn expire_all(&mut self) {
        self.tickets.clear();
    }

    pub fn unlock(&mut self) {
        self.failures = 0;
        self.locked_until = None;
    }
}
