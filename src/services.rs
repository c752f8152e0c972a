//! What every room above the store is built on.

use std::sync::Arc;

use crate::clock::Clock;
use crate::config::{Limits, PublicUrl, Settings};
use crate::crypto::Vault;
use crate::model::{AuditEvent, EventKind};
use crate::store::{Store, StoreResult};
use crate::telemetry::Metrics;

pub struct Services {
    pub settings: Settings,
    /// The setting, or else the address that the gateway listens on.
    pub public_url: PublicUrl,
    pub store: Store,
    pub vault: Vault,
    pub clock: Clock,
    pub metrics: Arc<Metrics>,
}

impl Services {
    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }

    /// Adds an event to the audit log, durably. Nothing is recorded for a user who does not exist.
    pub async fn record(&self, event: AuditEvent) -> StoreResult<()> {
        let Some(account) = self.store.user(event.user).await? else { return Ok(()) };
        self.store.put_blocks(vec![event.seal(&self.vault, account.workspace, self.clock.now())?]).await?;
        // Waiting for the disk would tell a stranger which email addresses have accounts.
        if event.record.kind == EventKind::SignInFailed { Ok(()) } else { self.store.flush().await }
    }
}
