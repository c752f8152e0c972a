//! Tokens and OAuth records in the order in which they expire, so that a sweep reads only what is due.

use ipnet::IpNet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::table::{Table, Transaction, owned};
use super::{clients, grants, tokens};
use crate::crypto::Digest;
use crate::model::{TokenId, UserId};
use crate::store::StoreResult;

const EXPIRY: Table<(Timestamp, Expiring)> = Table::new("token-expiry");

/// Whoever removes a record or moves its end also cancels its entry.
#[derive(Serialize, Deserialize)]
pub(super) enum Expiring {
    Token(UserId, TokenId),
    Code(Digest),
    Successor(UserId, TokenId, Digest),
    Client(String),
    Count(IpNet),
}

impl Expiring {
    pub(super) fn schedule(self, tx: &mut Transaction, at: impl Into<Option<Timestamp>>) -> StoreResult<()> {
        let Some(at) = at.into() else { return Ok(()) };
        tx.put(&EXPIRY, self.key(at)?, &(at, self))
    }

    pub(super) fn cancel(&self, tx: &mut Transaction, at: impl Into<Option<Timestamp>>) -> StoreResult<()> {
        if let Some(at) = at.into() {
            tx.remove(&EXPIRY, self.key(at)?);
        }
        Ok(())
    }

    fn key(&self, at: Timestamp) -> StoreResult<Vec<u8>> {
        Ok(owned(at.as_millisecond().to_be_bytes(), &Digest::of(serde_json::to_vec(self)?).0[..16]))
    }
}

pub(super) fn sweep(tx: &mut Transaction, now: Timestamp, most: usize) -> StoreResult<usize> {
    let mut swept = 0;
    for entry in EXPIRY.scan(tx.db, []).take(most) {
        let (at, expiring) = entry?;
        if now < at {
            break;
        }
        expiring.cancel(tx, at)?;
        match expiring {
            Expiring::Token(user, id) => drop(tokens::remove(tx, user, id)?),
            Expiring::Code(hash) => grants::remove_code(tx, hash)?,
            Expiring::Successor(user, id, spent) => tx.remove(&grants::SUCCESSORS, owned(owned(user, id), spent.0)),
            Expiring::Client(id) => tx.remove(&clients::CLIENTS, id),
            Expiring::Count(network) => tx.remove(&clients::COUNTS, network.to_string()),
        }
        swept += 1;
    }
    Ok(swept)
}
