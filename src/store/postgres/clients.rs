use async_trait::async_trait;
use ipnet::IpNet;
use jiff::Timestamp;

use super::PostgresStore;
use super::lease::Lease;
use super::values::{Json, params};
use crate::model::{Admission, ClientRecord, RegistrationCount};
use crate::store::{ClientStore, StoreResult};

pub(super) fn put(tx: &mut Lease, client: &ClientRecord) {
    let sql = "INSERT INTO clients VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET expires_at = $2, record = $3";
    tx.queue(sql, params![client.id, client.expires_at, Json(client)]);
}

pub(super) fn put_count(tx: &mut Lease, count: &RegistrationCount) {
    tx.queue(
        "INSERT INTO registrations VALUES ($1, $2, $3) ON CONFLICT (network) DO UPDATE SET expires_at = $2, record = $3",
        params![count.network.to_string(), count.expires_at(), Json(count)],
    );
}

#[async_trait]
impl ClientStore for PostgresStore {
    async fn register_client(
        &self,
        client: &ClientRecord,
        network: IpNet,
        now: Timestamp,
        limit: u32,
    ) -> StoreResult<Admission> {
        let mut tx = self.begin_locked("registrations", network.to_string()).await?;
        let before =
            tx.record("SELECT record FROM registrations WHERE network = $1", params![network.to_string()]).await?;
        let admission = before.unwrap_or(RegistrationCount::none(network)).admit(now, limit);
        if admission.admitted {
            put_count(&mut tx, &admission.count);
            put(&mut tx, client);
        }
        tx.commit().await.map(|()| admission)
    }

    async fn put_client(&self, client: &ClientRecord) -> StoreResult<()> {
        let mut tx = self.begin().await?;
        put(&mut tx, client);
        tx.commit().await
    }

    async fn client(&self, id: &str) -> StoreResult<Option<ClientRecord>> {
        self.record("SELECT record FROM clients WHERE id = $1", params![id]).await
    }

    async fn busiest_networks(&self, now: Timestamp, most: usize) -> StoreResult<Vec<RegistrationCount>> {
        let sql = "SELECT record FROM registrations WHERE expires_at >= $1 ORDER BY network";
        RegistrationCount::busiest(self.records(sql, params![now]).await?.into_iter().map(Ok), now, most)
    }
}
