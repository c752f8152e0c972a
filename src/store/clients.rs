//! OAuth clients, by registration or as a copy of their metadata document, and how many each network has registered.

use super::StoreResult;
use crate::model::*;
use async_trait::async_trait;
use ipnet::IpNet;
use jiff::Timestamp;

#[async_trait]
pub trait ClientStore {
    /// Adds the client and counts it against `network`, if [`RegistrationCount::admit`] allows it.
    async fn register_client(
        &self,
        client: &ClientRecord,
        network: IpNet,
        now: Timestamp,
        limit: u32,
    ) -> StoreResult<Admission>;

    /// Adds or replaces a client, without counting it.
    async fn put_client(&self, client: &ClientRecord) -> StoreResult<()>;

    async fn client(&self, id: &str) -> StoreResult<Option<ClientRecord>>;

    /// The `most` networks with the highest totals at `now`, highest first.
    async fn busiest_networks(&self, now: Timestamp, most: usize) -> StoreResult<Vec<RegistrationCount>>;
}
