//! OAuth clients, by registration or as a copy of their metadata document, and how many each network has registered.

use ipnet::IpNet;
use jiff::Timestamp;

use crate::model::{Admission, ClientRecord, RegistrationCount};
use crate::store::kind::{Kind, key};
use crate::store::transaction::Transaction;
use crate::store::{Store, StoreResult};

pub(super) static CLIENTS: Kind<ClientRecord> =
    Kind { expiry: Some(|client| client.expires_at), ..Kind::new("client", |client| key![client.id]) };

pub(super) static REGISTRATIONS: Kind<RegistrationCount> = Kind {
    expiry: Some(RegistrationCount::expires_at),
    ..Kind::new("registrations", |count| key![count.network.to_string()])
};

impl Store {
    /// Adds the client and counts it against `network`, if [`RegistrationCount::admit`] allows it.
    pub async fn register_client(
        &self,
        client: &ClientRecord,
        network: IpNet,
        now: Timestamp,
        limit: u32,
    ) -> StoreResult<Admission> {
        let mut tx = self.lock("registrations", network.to_string()).await?;
        let before = tx.first(REGISTRATIONS.at(network.to_string())).await?;
        let admission = before.unwrap_or(RegistrationCount::none(network)).admit(now, limit);
        if admission.admitted {
            tx.put(&REGISTRATIONS, &admission.count);
            tx.put(&CLIENTS, client);
        }
        tx.commit().await.map(|()| admission)
    }

    /// Adds or replaces a client, without counting it.
    pub async fn put_client(&self, client: &ClientRecord) -> StoreResult<()> {
        let mut tx = self.lock("client", &client.id).await?;
        tx.put(&CLIENTS, client);
        tx.commit().await
    }

    pub async fn client(&self, id: &str) -> StoreResult<Option<ClientRecord>> {
        self.begin().first(CLIENTS.at(id)).await
    }

    /// The `most` networks with the highest totals at `now`, highest first.
    pub async fn busiest_networks(&self, now: Timestamp, most: usize) -> StoreResult<Vec<RegistrationCount>> {
        Ok(RegistrationCount::busiest(self.begin().all(REGISTRATIONS.under([])).await?, now, most))
    }
}

/// Keeps a registration, or the copy of a metadata document, for good.
pub(super) async fn keep(tx: &mut Transaction<'_>, id: &str) -> StoreResult<()> {
    tx.lock("client", id).await?;
    if let Some(client) = tx.first(CLIENTS.at(id)).await?.filter(|client| client.expires_at.is_some()) {
        tx.put(&CLIENTS, &ClientRecord { expires_at: None, ..client });
    }
    Ok(())
}
