//! How many OAuth clients each address may register, and how many it has.

use ipnet::IpNet;
use jiff::Timestamp;

use crate::config::Settings;
use crate::services::Services;
use crate::store::StoreResult;

/// That of the narrowest range in the settings that holds `network`, or else the usual one.
pub fn hourly_limit(settings: &Settings, network: IpNet) -> u32 {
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
        let (network, limit) = (count.network, hourly_limit(&services.settings, count.network));
        Some(Registrations { network, count: count.total(), limit, last_at: count.last_at()? })
    });
    Ok(rows.collect())
}
