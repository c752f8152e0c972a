use async_trait::async_trait;
use ipnet::IpNet;
use jiff::Timestamp;

use super::SledStore;
use super::table::{Table, Transaction};
use super::token_expiry::Expiring;
use crate::model::{Admission, ClientRecord, RegistrationCount};
use crate::store::{ClientStore, StoreResult};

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
                Expiring::Count(network).cancel(tx, former_end)?;
                put_count(tx, &admission.count)?;
                put(tx, client)?;
            }
            Ok(admission)
        })
        .await
    }

    async fn put_client(&self, client: &ClientRecord) -> StoreResult<()> {
        self.write(|tx| put(tx, client)).await
    }

    async fn client(&self, id: &str) -> StoreResult<Option<ClientRecord>> {
        CLIENTS.get(self.db(), id)
    }

    async fn busiest_networks(&self, now: Timestamp, most: usize) -> StoreResult<Vec<RegistrationCount>> {
        self.blocking(move |store| RegistrationCount::busiest(COUNTS.scan(store.db(), []), now, most)).await
    }
}

pub(super) fn put(tx: &mut Transaction, client: &ClientRecord) -> StoreResult<()> {
    let former_end = CLIENTS.get(tx.db, &client.id)?.and_then(|former| former.expires_at);
    Expiring::Client(client.id.clone()).cancel(tx, former_end)?;
    tx.put(&CLIENTS, &client.id, client)?;
    Expiring::Client(client.id.clone()).schedule(tx, client.expires_at)
}

pub(super) fn put_count(tx: &mut Transaction, count: &RegistrationCount) -> StoreResult<()> {
    tx.put(&COUNTS, count.network.to_string(), count)?;
    Expiring::Count(count.network).schedule(tx, count.expires_at())
}

/// Keeps a registration, or the copy of a metadata document, for good.
pub(super) fn keep(tx: &mut Transaction, id: &str) -> StoreResult<()> {
    let Some(client) = CLIENTS.get(tx.db, id)?.filter(|client| client.expires_at.is_some()) else { return Ok(()) };
    Expiring::Client(id.into()).cancel(tx, client.expires_at)?;
    tx.put(&CLIENTS, id, &ClientRecord { expires_at: None, ..client })
}
