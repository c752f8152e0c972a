//! Each lifetime on both sides of its end, and what is left in the store afterwards.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use sz_mcp::crypto::Digest;

use super::flow::*;
use crate::support::app::TestApp;
use crate::support::eventually;

pub const MINUTE: Duration = Duration::from_secs(60);
pub const DAY: Duration = Duration::from_secs(86_400);

/// When something began: between two readings of a clock that keeps running.
pub struct Began<'a>(&'a TestApp, Timestamp, Timestamp);

pub fn timed<T>(app: &TestApp, begin: impl FnOnce() -> T) -> (T, Began<'_>) {
    let before = app.clock.now();
    (begin(), Began(app, before, app.clock.now()))
}

impl Began<'_> {
    /// Leaves a busy machine five seconds for the next request.
    pub fn go_just_before(&self, lifetime: Duration) {
        self.0.clock.set(self.1 + lifetime - Duration::from_secs(5));
    }

    pub fn go_to(&self, lifetime: Duration) {
        self.0.clock.set(self.2 + lifetime + Duration::from_millis(1));
    }
}

#[test]
fn a_code_lasts_10_minutes() {
    let (app, browser, client) = setting();
    let ([early, late], issued) = timed(&app, || [client.code(&browser), client.code(&browser)]);
    issued.go_just_before(10 * MINUTE);
    tokens(client.redeem(&early, &[]));
    issued.go_to(10 * MINUTE);
    assert_error(client.redeem(&late, &[]), 400, "invalid_grant");
}

#[test]
fn an_access_token_lasts_30_days_refreshed_or_not() {
    let (app, browser, client) = setting();
    let (first, issued) = timed(&app, || client.connect(&browser));
    app.clock.advance(DAY);
    let second = tokens(client.refresh(&first.refresh));
    issued.go_just_before(30 * DAY);
    assert!(works(&app.url, &first.access));
    issued.go_to(30 * DAY);
    assert!(!works(&app.url, &first.access) && works(&app.url, &second.access));
}

#[test]
fn a_refresh_token_lasts_90_days_and_so_does_its_successor() {
    let (app, browser, client) = setting();
    let other = app.browser(new_user(&app));
    let ([early, late], issued) = timed(&app, || [client.connect(&browser), client.connect(&other)]);
    issued.go_just_before(90 * DAY);
    let (successor, renewed) = timed(&app, || tokens(client.refresh(&early.refresh)));
    issued.go_to(90 * DAY);
    assert_error(client.refresh(&late.refresh), 400, "invalid_grant");
    renewed.go_just_before(90 * DAY);
    sweep(&app);
    tokens(client.refresh(&successor.refresh));
}

#[test]
fn a_repeat_gets_the_same_successor_for_2_minutes_and_then_revokes_the_family() {
    let (app, browser, client) = setting();
    for swept in [false, true] {
        let first = client.connect(&browser);
        let (second, spent) = timed(&app, || tokens(client.refresh(&first.refresh)));
        spent.go_just_before(2 * MINUTE);
        assert_eq!(tokens(client.refresh(&first.refresh)), second);
        spent.go_to(2 * MINUTE);
        assert!(!swept || sweep(&app) > 0);
        assert_error(client.refresh(&first.refresh), 400, "invalid_grant");
        assert!(!works(&app.url, &first.access) && !works(&app.url, &second.access));
        assert_error(client.refresh(&second.refresh), 400, "invalid_grant");
    }
}

#[test]
fn an_unused_registration_lasts_30_days() {
    let app = TestApp::start();
    let (client, registered) = timed(&app, || OAuthClient::register(&app.url, public()));
    registered.go_just_before(30 * DAY);
    assert_error(client.refresh("unknown"), 400, "invalid_grant");
    registered.go_to(30 * DAY);
    assert_error(client.refresh("unknown"), 401, "invalid_client");
}

pub fn sweep(app: &TestApp) -> usize {
    app.inside(async |rooms| rooms.services.store.sweep_tokens(rooms.services.clock.now(), 1000).await.unwrap())
}

/// The OAuth and token tables that have a row, once the gateway has stopped.
fn tables_in_use(folder: &Path) -> BTreeSet<String> {
    let ours = "bearer client code registrations successor token";
    let mut db = None;
    eventually("the store closes", || {
        db = sled::Config::new().path(folder.join("sled")).segment_size(4 << 20).open().ok();
        db.is_some()
    });
    let table = |key: sled::IVec| String::from_utf8_lossy(key.split(|byte| *byte == 0).next().unwrap()).into_owned();
    let tables = db.unwrap().iter().keys().map(|key| table(key.unwrap())).collect::<Vec<_>>();
    tables.into_iter().filter(|table| ours.split(' ').any(|name| table.starts_with(name))).collect()
}

/// A user with a personal token, a refreshed grant and a waiting code, and 150 registrations that nobody used.
fn busy_gateway(folder: &Path) -> (TestApp, Tokens) {
    let app = TestApp::on_sled(|settings| {
        settings.data_dir = folder.into();
        settings.limits.registrations_per_hour = 200;
        settings.limits.token_sweep_interval = Duration::from_millis(20);
    });
    let user = new_user(&app);
    let client = OAuthClient::register(&app.url, public());
    let browser = app.browser(user);
    let issued = tokens(client.refresh(&client.connect(&browser).refresh));
    client.code(&browser);
    race(50, || [(); 3].map(|()| OAuthClient::register(&app.url, public())));
    (app, issued)
}

#[test]
fn the_sweep_leaves_only_the_authorized_client_and_the_personal_token() {
    let folder = tempfile::tempdir().unwrap();
    let (app, issued) = busy_gateway(folder.path());
    app.clock.advance(91 * DAY);
    let hash = Digest::of(issued.access);
    // The grant is the last thing to expire.
    eventually("the sweep ends", || app.inside(async move |p| p.services.store.token(hash).await.unwrap().is_none()));
    drop(app);
    assert_eq!(Vec::from_iter(tables_in_use(folder.path())), ["bearer", "bearer-hash", "client", "token"]);
}
