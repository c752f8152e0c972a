//! The trace of a recent request, by which a repeat of it is known.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::crypto::{Digest, Sealed};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReceiptRecord {
    pub id: Digest,
    /// The user or the network that it counts against.
    pub holder: Digest,
    /// Of the request's content, salted with a secret of its sender's.
    pub request: Digest,
    /// `None` while the request is under way.
    pub answer: Option<Sealed>,
    pub expires_at: Timestamp,
}
