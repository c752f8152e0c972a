//! `/operator`: how this replica is doing, and who weighs on it. It reads counts, emails and controllers' hosts, and
//! nothing that is sealed.

mod chart;
mod charts;
mod units;

use std::time::Duration;

use actix_web::web;
use askama::Template;
use serde::Deserialize;

use self::chart::Chart;
use self::units::Unit;
use crate::accounts::registrations::{self, Registrations};
use crate::doors::kit::{PageResult, SignedIn};
use crate::model::UserId;
use crate::services::Services;
use crate::store::StoreResult;
use crate::telemetry::history::{Range, Sample};
use crate::telemetry::leaders::{Failures, Usage};

const TABLE_ROWS: usize = 10;

/// Each range's name in the query, on its button, and at the start of a chart.
const RANGES: [(Range, &str, &str, &str); 3] = [
    (Range::FiveMinutes, "5m", "5 minutes", "5 min ago"),
    (Range::Hour, "hour", "Hour", "1 hour ago"),
    (Range::Day, "day", "Day", "24 hours ago"),
];

#[derive(Deserialize)]
struct Query {
    #[serde(default)]
    range: Range,
}

#[derive(Template)]
#[template(path = "web/dashboard/page.html", config = "src/doors/askama.toml")]
struct View {
    range: Range,
    start: &'static str,
    replica: String,
    ready: Result<(), &'static str>,
    /// With the percentage that they hold of their space in the audit log.
    short_of_room: Vec<(Person, u64)>,
    audit_excess: i64,
    tiles: Vec<Tile>,
    headline: Vec<Chart>,
    details: Vec<Chart>,
    users: Vec<(Person, Usage)>,
    /// With the controller's host, unless it has since been removed.
    controllers: Vec<(Person, Option<String>, Failures)>,
    registrations: Vec<Registrations>,
}

struct Tile {
    label: &'static str,
    value: String,
    note: String,
}

struct Person {
    email: String,
    /// Where an operator can act on them.
    link: String,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.route("/operator", web::get().to(show));
}

async fn show(page: SignedIn, query: web::Query<Query>) -> PageResult {
    page.require_operator()?;
    let services = &*page.rooms.services;
    let range = query.range;
    let steps = services.metrics.history.read(range, services.clock.now());
    let mut whole = Sample::default();
    steps.iter().flatten().for_each(|step| whole.merge(step));

    let mut users = Vec::new();
    let mut controllers = Vec::new();
    for (id, usage) in whole.users.heaviest(TABLE_ROWS) {
        users.extend(person(&page, UserId(id)).await?.map(|person| (person, usage)));
    }
    for (id, failures) in whole.controllers.heaviest(TABLE_ROWS) {
        let host = page.rooms.controllers.saved(UserId(id)).await?.map(|saved| saved.host);
        controllers.extend(person(&page, UserId(id)).await?.map(|person| (person, host, failures)));
    }
    let room = services.limits().audit_changes_per_user.as_u64().max(1);
    let mut short_of_room = Vec::new();
    for (id, held) in page.rooms.audit.short_of_room().await?.into_iter().take(TABLE_ROWS) {
        short_of_room.extend(person(&page, id).await?.map(|person| (person, held * 100 / room)));
    }
    let charts = charts::Charts { steps: &steps, whole: &whole, range };
    let view = View {
        range,
        start: RANGES[range as usize].3,
        replica: rustix::system::uname().nodename().to_string_lossy().into_owned(),
        ready: services.metrics.health.ready(),
        short_of_room,
        audit_excess: services.metrics.audit_excess_bytes.get(),
        tiles: tiles(services, &whole),
        headline: charts.headline(),
        details: charts.details(),
        users,
        controllers,
        registrations: registrations::busiest(services, TABLE_ROWS).await?,
    };
    Ok(page.render("Operator", &view))
}

/// `None` once the account has been deleted.
async fn person(page: &SignedIn, id: UserId) -> StoreResult<Option<Person>> {
    let user = page.rooms.accounts.user(id).await?;
    Ok(user.map(|user| Person { link: format!("/operator/users/{id}"), email: user.email }))
}

fn count(count: &u64) -> String {
    Unit::Count.show(*count as f64)
}

fn duration(duration: &Duration) -> String {
    Unit::Seconds.show(duration.as_secs_f64())
}

fn tiles(services: &Services, whole: &Sample) -> Vec<Tile> {
    let metrics = &services.metrics;
    let events = &whole.events;
    let size = |bytes: i64| Unit::Bytes.show(bytes as f64);
    let time = |share| Unit::Seconds.show_any(events.run_latency.quantile(share));
    let ended = |outcome| events.runs.get(outcome).copied().unwrap_or(0);
    let runs: u64 = events.runs.values().sum();
    let failed = runs - ended("ok") - ended("partial");
    let tile = |label, value, note| Tile { label, value, note };
    vec![
        tile("Runs", count(&runs), format!("{} failed, {} partial", count(&failed), count(&ended("partial")))),
        tile("Median run", time(0.5), format!("99th: {}", time(0.99))),
        tile("Gateway faults", count(&ended("internal")), format!("{} store errors", count(&events.store_errors))),
        tile(
            "Worker memory",
            size(metrics.pool_memory_bytes.get()),
            format!("of {}", size(metrics.pool_budget_bytes.get())),
        ),
    ]
}
