//! OAuth clients, by registration or as a copy of their metadata document, and how many each network has registered.

use std::cmp::Reverse;

use std::net::IpAddr;

use ipnet::IpNet;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::crypto::Digest;

const WINDOW: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClientRecord {
    pub id: String,
    pub name: String,
    pub redirect_uris: Vec<String>,
    /// `None` for a public client.
    pub secret: Option<Digest>,
    /// `None` once a user has authorized it: some clients never register again.
    pub expires_at: Option<Timestamp>,
}

/// One network's registrations in the last hour. Those of one minute share a batch, which bounds the record whatever
/// the limit, and count until an hour after the last of them. So no span of an hour ever holds more than the limit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RegistrationCount {
    pub network: IpNet,
    /// Oldest first.
    batches: Vec<(Timestamp, u32)>,
}

impl RegistrationCount {
    pub fn none(network: IpNet) -> RegistrationCount {
        RegistrationCount { network, batches: Vec::new() }
    }

    /// As it stands at `now`.
    pub fn at(mut self, now: Timestamp) -> RegistrationCount {
        self.batches.retain(|(last, _)| now < *last + WINDOW);
        self
    }

    pub fn total(&self) -> u32 {
        self.batches.iter().map(|(_, count)| count).sum()
    }

    pub fn last_at(&self) -> Option<Timestamp> {
        self.batches.last().map(|(last, _)| *last)
    }

    /// When the total next falls, or falls below `limit` if it is not below it now.
    pub fn eases_at(&self, limit: u32) -> Option<Timestamp> {
        let mut left = self.total();
        let easing = self.batches.iter().find(|(_, count)| {
            left -= count;
            left < limit
        });
        easing.map(|(last, _)| *last + WINDOW)
    }

    /// When nothing in it counts any more.
    pub fn expires_at(&self) -> Option<Timestamp> {
        self.last_at().map(|last| last + WINDOW)
    }

    /// The `most` networks that have registered most.
    pub fn busiest(counts: Vec<RegistrationCount>, now: Timestamp, most: usize) -> Vec<RegistrationCount> {
        let mut busiest: Vec<_> = counts.into_iter().map(|count| count.at(now)).collect();
        busiest.retain(|count| count.total() > 0);
        busiest.sort_by_key(|count| Reverse((count.total(), count.last_at())));
        busiest.truncate(most);
        busiest
    }

    /// Counts one more, if `limit` allows it.
    pub fn admit(self, now: Timestamp, limit: u32) -> Admission {
        let mut count = self.at(now);
        let admitted = count.total() < limit;
        match count.batches.last_mut() {
            _ if !admitted => {}
            Some((last, batch)) if now.as_second() / 60 <= last.as_second() / 60 => {
                *last = now.max(*last);
                *batch += 1;
            }
            _ => count.batches.push((now, 1)),
        }
        Admission { admitted, count }
    }
}

pub struct Admission {
    pub admitted: bool,
    pub count: RegistrationCount,
}

/// What a limit per address counts by: an IPv4 address, or an IPv6 /64, since one subscriber holds all of that.
pub fn client_network(client: IpAddr) -> IpNet {
    IpNet::new_assert(client, if client.is_ipv4() { 32 } else { 64 }).trunc()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(3), ..Default::default() })]

        #[test]
        fn no_hour_holds_more_than_the_limit_and_a_refusal_says_how_long_it_lasts(
            gaps in prop::collection::vec(0..400i64, 1..200),
            limit in 1..30u32,
        ) {
            let mut count = RegistrationCount::none("192.0.2.1/32".parse().unwrap());
            let mut now = Timestamp::UNIX_EPOCH;
            let mut admitted = Vec::new();
            for gap in gaps {
                now += SignedDuration::from_secs(gap);
                let admission = count.admit(now, limit);
                count = admission.count;
                admitted.extend(admission.admitted.then_some(now));
                let within = |span| admitted.iter().filter(|at| now < **at + span).count() as u32;
                prop_assert!(within(WINDOW) <= limit);
                if !admission.admitted {
                    prop_assert!(within(WINDOW + SignedDuration::from_mins(1)) >= limit);
                    let eases = count.eases_at(limit).unwrap();
                    prop_assert!(count.clone().admit(eases, limit).admitted);
                    prop_assert!(!count.clone().admit(eases - SignedDuration::from_secs(1), limit).admitted);
                }
            }
        }
    }
}
