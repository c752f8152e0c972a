//! Receipts: the answers to recent requests, kept so that one which is sent again gets its answer and does not act.
//!
//! An answer may hold a new token, link or session. It is sealed with a key that comes from the request's own secrets,
//! and the gateway keeps neither, so not even the master key opens it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Accounts;
use crate::crypto::{Digest, Vault};
use crate::model::ReceiptRecord;
use crate::store::{StoreError, StoreResult};

const ANSWER: &str = "answer";
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Names one request and its repeats.
pub struct Receipt {
    id: Digest,
    holder: Digest,
    request: Digest,
    key: Digest,
}

/// An HTTP response.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

/// What became of the request that claimed a receipt first.
pub enum Repeat {
    Answered(Answer),
    /// It is still under way, or the gateway stopped in the middle of it.
    Unanswered,
    /// It had other content.
    Differs,
}

fn digest(purpose: &str, parts: &[&[u8]]) -> Digest {
    let mut digests = Digest::of(purpose).0.to_vec();
    digests.extend(parts.iter().flat_map(|part| Digest::of(part).0));
    Digest::of(digests)
}

impl Receipt {
    /// `name` holds a secret that only the sender has, and a repeat must have the same `content`. The receipt counts
    /// against `holder`.
    pub fn new(holder: &str, name: &[&[u8]], content: &[&[u8]]) -> Receipt {
        let name = digest("name", name).0;
        Receipt {
            id: digest("id", &[&name]),
            holder: Digest::of(holder),
            request: digest("request", &[&name, &digest("content", content).0]),
            key: digest("key", &[&name]),
        }
    }

    fn vault(&self) -> Vault {
        Vault::new(&self.key.to_string().parse().expect("a digest is 32 bytes in hex"))
    }
}

impl Accounts {
    /// `None` if this request is the first, which must then [settle](Self::settle_receipt) the receipt.
    pub async fn claim_receipt(&self, receipt: &Receipt) -> StoreResult<Option<Repeat>> {
        let limits = self.services.limits();
        loop {
            let now = self.services.clock.now();
            let record = ReceiptRecord {
                id: receipt.id,
                holder: receipt.holder,
                request: receipt.request,
                answer: None,
                expires_at: now + limits.receipt_lifetime,
            };
            if self.services.store.add_receipt(&record, limits.receipts_per_user, now).await? {
                return Ok(None);
            }
            // It is gone again if the first request was refused.
            if let Some(repeat) = self.find_receipt(receipt).await? {
                return Ok(Some(repeat));
            }
        }
    }

    /// Waits for the answer, if the first request is still under way.
    pub async fn find_receipt(&self, receipt: &Receipt) -> StoreResult<Option<Repeat>> {
        let clock = &self.services.clock;
        let began_at = clock.now();
        loop {
            let record = self.services.store.receipt(receipt.id).await?;
            let Some(record) = record.filter(|record| clock.now() < record.expires_at) else { return Ok(None) };
            if record.request != receipt.request {
                return Ok(Some(Repeat::Differs));
            }
            if let Some(sealed) = record.answer {
                let answer = receipt.vault().open(ANSWER, receipt.id.0, &sealed).map_err(StoreError::from)?;
                return Ok(Some(Repeat::Answered(serde_json::from_slice(&answer)?)));
            }
            if clock.has_passed(began_at, self.services.limits().repeat_wait) {
                return Ok(Some(Repeat::Unanswered));
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Keeps the answer, or with `None` frees the receipt for another try. A failure is only logged: the request has
    /// been dealt with, and its sender must learn how.
    pub async fn settle_receipt(&self, receipt: &Receipt, answer: Option<&Answer>) {
        let plain = answer.map(|answer| serde_json::to_vec(answer).expect("an answer is plain data"));
        let sealed = plain.map(|plain| receipt.vault().seal(ANSWER, receipt.id.0, plain));
        if let Err(error) = self.services.store.settle_receipt(receipt.id, sealed).await {
            tracing::error!(%error, "cannot keep the answer to a request for its repeats");
        }
    }
}
