use std::cmp::Reverse;

use async_trait::async_trait;
use ipnet::IpNet;
use jiff::Timestamp;

use super::SledStore;
use super::table::{Table, Transaction};
use super::token_expiry::Expiring;
use crate::store::{Admission, ClientRecord, ClientStore, RegistrationCount, StoreResult};

pub(super) const CLIENTS: Table<ClientRecord> = Table::new("client");
pub(super) const COUNTS: Table<RegistrationCount> = Table::new("registrations");

#[async_trait]
impl ClientStore for SledStore {
    async fn register_client(
        &self,
        client: &ClientRecord,
        network: IpNet,
        now: Timestamp,
        limit: u32,
    ) -> StoreResult<Admission> {
        self.write(|tx| {
            let before = COUNTS.get(tx.db, network.to_string())?.unwrap_or(RegistrationCount::none(network));
            let former_end = before.expires_at();
            let admission = before.admit(now, limit);
            if admission.admitted {
                tx.put(&COUNTS, network.to_string(), &admission.count)?;
                Expiring::Count(network).cancel(tx, former_end)?;
                Expiring::Count(network).schedule(tx, admission.count.expires_at())?;
                tx.put(&CLIENTS, &client.id, client)?;
                Expiring::Client(client.id.clone()).schedule(tx, client.expires_at)?;
            }
            Ok(admission)
        })
        .await
    }

    async fn client(&self, id: &str) -> StoreResult<Option<ClientRecord>> {
        CLIENTS.get(self.db(), id)
    }

    async fn busiest_networks(&self, now: Timestamp, most: usize) -> StoreResult<Vec<RegistrationCount>> {
        self.blocking(move |store| {
            let mut busiest: Vec<RegistrationCount> = Vec::new();
            for count in COUNTS.scan(store.db(), []) {
                let count = count?.at(now);
                let rank = |count: &RegistrationCount| Reverse((count.total(), count.last_at()));
                if count.total() > 0 {
                    busiest.insert(busiest.partition_point(|other| rank(other) <= rank(&count)), count);
                    busiest.truncate(most);
                }
            }
            Ok(busiest)
        })
        .await
    }
}

/// Keeps a registration for good. A client known by its metadata document has none.
pub(super) fn keep(tx: &mut Transaction, id: &str) -> StoreResult<()> {
    let Some(client) = CLIENTS.get(tx.db, id)?.filter(|client| client.expires_at.is_some()) else { return Ok(()) };
    Expiring::Client(id.into()).cancel(tx, client.expires_at)?;
    tx.put(&CLIENTS, id, &ClientRecord { expires_at: None, ..client })
}
