//! The registration actor: holds each address to its hourly limit, and sweeps what has expired.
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

use super::OAuthError;
use crate::accounts::registrations::hourly_limit;
use crate::config::limits::reached;
use crate::model::{Admission, ClientRecord, RateLimit, client_network};
use crate::services::Services;
use crate::store::StoreResult;

/// Records removed at a time, between which other writers get their turn.
const SWEEP_STEP: usize = 100;

pub(super) struct Registrar {
    services: Arc<Services>,
    /// Until when each is refused.
    refused: IndexMap<IpNet, Timestamp>,
}

pub(super) struct Register {
    pub(super) client: ClientRecord,
    pub(super) from: IpAddr,
}

impl Message for Register {
    /// What is left of the address's allowance.
    type Result = Result<RateLimit, OAuthError>;
}

impl Registrar {
    pub(super) fn start(services: Arc<Services>) -> Addr<Registrar> {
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
            let (services, now) = (registrar.services.clone(), registrar.services.clock.now());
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
    type Result = ResponseActFuture<Self, Result<RateLimit, OAuthError>>;

    fn handle(&mut self, Register { client, from }: Register, _: &mut Context<Self>) -> Self::Result {
        let (services, network) = (self.services.clone(), client_network(from));
        let (limit, now) = (hourly_limit(&services.settings, network), services.clock.now());
        let allowance = move |remaining, eases_at: Timestamp| {
            let reset = eases_at.duration_since(now).unsigned_abs();
            RateLimit { policy: "registrations", limit, remaining, reset }
        };
        if let Some(until) = self.refused.get(&network).filter(|until| now < **until) {
            reached!(registrations_per_hour);
            return Box::pin(fut::ready(Err(OAuthError::RateLimited(allowance(0, *until)))));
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
            Err(OAuthError::RateLimited(allowance(0, eases_at)))
        }))
    }
}
