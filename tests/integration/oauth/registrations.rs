//! The hourly limit on registrations.

use sz_mcp::config::{RegistrationLimit, Settings};

use super::flow::*;
use super::lifetimes::{MINUTE, timed};
use crate::support::app::TestApp;

/// The tests' own address stands for the proxy.
pub fn behind_proxy(change: impl FnOnce(&mut Settings)) -> TestApp {
    TestApp::with_settings(|settings| {
        settings.trusted_proxies.push("127.0.0.1/32".parse().unwrap());
        change(settings);
    })
}

/// How many of `attempts` registrations, forwarded for `address`, succeed.
pub fn admitted(app: &TestApp, address: &str, attempts: usize) -> usize {
    let url = &app.url;
    let statuses = race(attempts, || register(url, &[("x-forwarded-for", address)], &public()).status);
    assert!(statuses.iter().all(|status| matches!(status, 201 | 429)), "{statuses:?}");
    statuses.iter().filter(|status| **status == 201).count()
}

#[test]
fn an_address_gets_exactly_20_an_hour_across_races_and_restarts() {
    let mut app = TestApp::start();
    assert_eq!(register(&app.url, &[], &serde_json::json!({})).status, 400);
    let first = register(&app.url, &[], &public());
    assert_eq!(first.header("ratelimit"), r#""registrations";r=19;t=3600"#);
    assert_eq!(admitted(&app, "192.0.2.1", 40), 19);
    app.restart();
    // No proxy is trusted, so the header counts for nothing.
    let refusal = register(&app.url, &[("x-forwarded-for", "192.0.2.2")], &public());
    assert!((3500..=3600).contains(&refusal.header("retry-after").parse::<u32>().unwrap()));
    assert_eq!(refusal.header("ratelimit-policy"), r#""registrations";q=20"#);
    assert_error(refusal, 429, "rate_limited");
}

#[test]
fn each_registration_counts_for_an_hour() {
    let app = TestApp::with_limits(|limits| limits.registrations_per_hour = 3);
    let (_, first) = timed(&app, || assert_eq!(admitted(&app, "", 1), 1));
    app.clock.advance(30 * MINUTE);
    assert_eq!(admitted(&app, "", 3), 2);
    first.go_just_before(60 * MINUTE);
    assert_eq!(admitted(&app, "", 1), 0);
    first.go_to(60 * MINUTE);
    assert_eq!(admitted(&app, "", 3), 1);
}

#[test]
fn addresses_count_apart_ipv6_by_its_64_however_few_are_kept_in_memory() {
    let app = behind_proxy(|settings| {
        settings.limits.registrations_per_hour = 2;
        settings.limits.refused_addresses_kept = 1;
    });
    for allowed in [2, 0] {
        for address in ["192.0.2.1", "192.0.2.2", "2001:db8:0:1::1", "2001:db8:0:2::1"] {
            assert_eq!(admitted(&app, address, 3), allowed, "{address}");
        }
    }
    for address in ["2001:db8:0:1:ffff::9", "::ffff:192.0.2.1", "192.0.2.77, 192.0.2.1"] {
        assert_eq!(admitted(&app, address, 1), 0, "{address}");
    }
}

#[test]
fn the_narrowest_range_sets_the_limit_and_operators_see_the_busiest() {
    let app = behind_proxy(|settings| {
        let limits = [("192.0.2.0/28", 3), ("192.0.2.0/24", 25), ("192.0.2.9/32", 0)];
        settings.oauth.registration_limits =
            limits.map(|(range, per_hour)| RegistrationLimit { range: range.parse().unwrap(), per_hour }).into();
    });
    let addresses = ["192.0.2.1", "192.0.2.200", "192.0.2.9", "2001:db8::1"];
    assert_eq!(addresses.map(|address| admitted(&app, address, 26)), [3, 25, 0, 20]);
    let busiest = || {
        let rows =
            app.inside(async |rooms| sz_mcp::accounts::registrations::busiest(&rooms.services, 2).await.unwrap());
        rows.iter().map(|row| format!("{} {}/{}", row.network, row.count, row.limit)).collect::<Vec<_>>()
    };
    assert_eq!(busiest(), ["192.0.2.200/32 25/25", "2001:db8::/64 20/20"]);
    app.clock.advance(60 * MINUTE);
    assert!(busiest().is_empty());
}
