//! What every room above the store is built on.

use std::sync::Arc;

use super::Store;
use crate::clock::Clock;
use crate::config::{Limits, PublicUrl, Settings};
use crate::crypto::Vault;
use crate::telemetry::Metrics;

pub struct Services {
    pub settings: Settings,
    /// The setting, or else the address that the gateway listens on.
    pub public_url: PublicUrl,
    pub store: Box<dyn Store>,
    pub vault: Vault,
    pub clock: Clock,
    pub metrics: Arc<Metrics>,
}

impl Services {
    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }
}
