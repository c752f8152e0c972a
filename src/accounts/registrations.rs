//! Registered OAuth clients, and the actor that holds each address to its hourly limit and sweeps what has expired.
//!
//! The store keeps the counts, so they are exact across restarts and replicas. The actor remembers only who has just
//! been refused, so that a flood costs the store nothing.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use actix::prelude::*;
use indexmap::IndexMap;
use ipnet::IpNet;
use jiff::Timestamp;

use super::Accounts;
use crate::config::Settings;
use crate::config::limits::reached;
use crate::model::{Admission, ClientRecord, RateLimit, client_network};
use crate::services::Services;
use crate::store::{StoreError, StoreResult};

/// Records removed at a time, between which other writers get their turn.
const SWEEP_STEP: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum RegistrationError {
    #[error("this address has registered too many clients")]
    RateLimited(RateLimit),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Accounts {
    pub async fn registered_client(&self, id: &str) -> StoreResult<Option<ClientRecord>> {
        let now = self.services.clock.now();
        Ok(self.services.store.client(id).await?.filter(|client| client.expires_at.is_none_or(|end| now < end)))
    }

    /// Adds or replaces a client, without counting it against any address.
    pub async fn keep_client(&self, client: &ClientRecord) -> StoreResult<()> {
        self.services.store.put_client(client).await
    }
}

pub struct Registrar {
    services: Arc<Services>,
    /// Until when each is refused.
    refused: IndexMap<IpNet, Timestamp>,
}

pub struct Register {
    pub client: ClientRecord,
    pub from: IpAddr,
}

impl Message for Register {
    /// What is left of the address's allowance.
    type Result = Result<RateLimit, RegistrationError>;
}

impl Registrar {
    pub fn start(services: Arc<Services>) -> Addr<Registrar> {
        Actor::start(Registrar { services, refused: IndexMap::new() })
    }

    fn remember(&mut self, network: IpNet, until: Timestamp) {
        self.refused.insert(network, until);
        if self.refused.len() > self.services.limits().refused_addresses_kept {
            self.refused.swap_remove_index(fastrand::usize(..self.refused.len()));
        }
    }

    fn sweep_later(&self, context: &mut Context<Self>) {
        context.run_later(self.services.limits().token_sweep_interval, |registrar, context| {
            let services = registrar.services.clone();
            let now = registrar.services.clock.now();
            registrar.refused.retain(|_, until| now < *until);
            let sweep = async move {
                while services.store.sweep_tokens(now, SWEEP_STEP).await? == SWEEP_STEP {}
                StoreResult::Ok(())
            };
            context.spawn(sweep.into_actor(registrar).map(|swept, registrar, context| {
                if let Err(error) = swept {
                    tracing::error!(%error, "cannot sweep expired tokens");
                }
                registrar.sweep_later(context);
            }));
        });
    }
}

impl Actor for Registrar {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.sweep_later(context);
    }
}

impl Handler<Register> for Registrar {
    type Result = ResponseActFuture<Self, Result<RateLimit, RegistrationError>>;

    fn handle(&mut self, Register { client, from }: Register, _: &mut Context<Self>) -> Self::Result {
        let services = self.services.clone();
        let network = client_network(from);
        let limit = hourly_limit(&services.settings, network);
        let now = services.clock.now();
        let allowance = move |remaining, eases_at: Timestamp| {
            let reset = eases_at.duration_since(now).unsigned_abs();
            RateLimit { policy: "registrations", limit, remaining, reset }
        };
        if let Some(until) = self.refused.get(&network).filter(|until| now < **until) {
            reached!(registrations_per_hour);
            return Box::pin(fut::ready(Err(RegistrationError::RateLimited(allowance(0, *until)))));
        }
        let register = async move { services.store.register_client(&client, network, now, limit).await };
        Box::pin(register.into_actor(self).map(move |admission, registrar, _| {
            let Admission { admitted, count } = admission?;
            // A limit of zero never eases.
            let eases_at = count.eases_at(limit).unwrap_or(now + Duration::from_secs(3600));
            if admitted {
                return Ok(allowance(limit - count.total(), eases_at));
            }
            reached!(registrations_per_hour);
            registrar.remember(network, eases_at);
            Err(RegistrationError::RateLimited(allowance(0, eases_at)))
        }))
    }
}

/// That of the narrowest range in the settings that holds `network`, or else the usual one.
fn hourly_limit(settings: &Settings, network: IpNet) -> u32 {
    let ranges = settings.oauth.registration_limits.iter();
    let holding = ranges.filter(|limit| limit.range.contains(&network) || network.contains(&limit.range));
    holding.max_by_key(|limit| limit.range.prefix_len()).map_or(settings.limits.registrations_per_hour, |l| l.per_hour)
}

/// One address's registrations in the last hour.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Registrations {
    /// An IPv4 address, or an IPv6 /64.
    pub network: IpNet,
    pub count: u32,
    pub limit: u32,
    pub last_at: Timestamp,
}

/// For operators: the `most` addresses that registered the most clients in the last hour, busiest first.
pub async fn busiest(services: &Services, most: usize) -> StoreResult<Vec<Registrations>> {
    let counts = services.store.busiest_networks(services.clock.now(), most).await?;
    let rows = counts.iter().filter_map(|count| {
        let network = count.network;
        let limit = hourly_limit(&services.settings, count.network);
        Some(Registrations { network, count: count.total(), limit, last_at: count.last_at()? })
    });
    Ok(rows.collect())
}
