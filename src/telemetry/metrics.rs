//! Every metric. `docs/operations/hosting.md` lists them, and `deploy/` charts them and alerts on them.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};

use super::Health;
use super::history::History;
use super::instruments::{ByOutcome, Labelled, Latency, UnderWay};
use super::leaders::Leaders;
use crate::config::limits::REACHED;

/// One for the process, since errors are made far from any [`Metrics`].
pub static STORE_ERRORS: LazyLock<Counter> = LazyLock::new(Counter::default);
pub static DATABASE_ROUND_TRIPS: LazyLock<Counter> = LazyLock::new(Counter::default);

/// The route is a pattern from the routing table, so there are only so many.
#[derive(Clone, Debug, Hash, PartialEq, Eq, prometheus_client::encoding::EncodeLabelSet)]
pub(super) struct RequestLabels {
    pub(super) route: String,
    pub(super) status: &'static str,
}

pub struct Metrics {
    pub runs: ByOutcome,
    pub run_seconds: Latency,
    pub run_cpu_seconds: Counter<f64, AtomicU64>,
    /// A stop waits for these.
    pub runs_open: UnderWay,
    pub runs_waiting: UnderWay,
    pub controller_requests: ByOutcome,
    pub controller_seconds: Latency,
    pub logons: ByOutcome,
    pub active_users: Gauge,
    pub workers: Gauge,
    pub workers_started: Counter,
    pub pool_memory_bytes: Gauge,
    pub pool_budget_bytes: Gauge,
    pub catalogs: Gauge,
    pub store_bytes: Gauge,
    pub audit_users_short_of_room: Gauge,
    pub audit_excess_bytes: Gauge,
    pub(super) http_requests: Family<RequestLabels, Counter>,
    pub http_requests_open: UnderWay,
    pub http_threads: Gauge,
    pub(super) process_memory_bytes: Gauge,
    pub(super) process_cpu_seconds: Counter<f64, AtomicU64>,
    pub health: Health,
    pub leaders: Leaders,
    pub history: History,
    registry: Registry,
}

struct Builder(Registry);

impl Builder {
    fn add<M: Metric + Clone + Default>(&mut self, name: &str, help: &str) -> M {
        let metric = M::default();
        self.0.register(name, help, metric.clone());
        metric
    }

    fn by_outcome(&mut self, name: &str, help: &str, expected: &[&'static str]) -> ByOutcome {
        let counter = ByOutcome::new(expected);
        let scraped = counter.clone();
        self.0.register(name, help, Labelled { label: "outcome", read: move || scraped.totals() });
        counter
    }
}

impl Default for Metrics {
    fn default() -> Self {
        let mut b = Builder(Registry::with_prefix("szmcp"));
        let limits = Labelled { label: "limit", read: || REACHED.totals().collect() };
        b.0.register("limits_reached", "Times that each limit was reached", limits);
        b.0.register("store_errors", "Failed operations of the store", STORE_ERRORS.clone());
        b.0.register("database_round_trips", "Times that PostgreSQL was waited for", DATABASE_ROUND_TRIPS.clone());
        Metrics {
            runs: b.by_outcome("runs", "Runs, by how they ended", &["ok", "partial", "busy", "internal"]),
            run_seconds: b.add("run_seconds", "Wall-clock time of runs"),
            run_cpu_seconds: b.add("run_cpu_seconds", "CPU time of programs"),
            runs_open: UnderWay(b.add("runs_open", "Runs under way or in the queue")),
            runs_waiting: UnderWay(b.add("runs_waiting", "Runs in the queue")),
            controller_requests: b.by_outcome(
                "controller_requests",
                "Requests sent to controllers",
                &["ok", "error_status", "no_answer"],
            ),
            controller_seconds: b.add("controller_seconds", "Time that controllers took to answer"),
            logons: b.by_outcome("logons", "Logons to controllers", &["ok", "refused", "failed"]),
            active_users: b.add("active_users", "Users whose actor is in memory"),
            workers: b.add("workers", "Worker processes, idle and spare ones included"),
            workers_started: b.add("workers_started", "Worker processes started"),
            pool_memory_bytes: b.add("pool_memory_bytes", "Memory of workers and replies"),
            pool_budget_bytes: b.add("pool_budget_bytes", "The most memory that workers and replies may take"),
            catalogs: b.add("catalogs", "Parsed Swagger documents in memory"),
            store_bytes: b.add("store_bytes", "Size of the store"),
            audit_users_short_of_room: b
                .add("audit_users_short_of_room", "Users whose changes are or will soon be refused"),
            audit_excess_bytes: b.add("audit_excess_bytes", "How far the records of changes are past their size"),
            http_requests: b.add("http_requests", "HTTP requests, by route and class of status"),
            http_requests_open: UnderWay(b.add("http_requests_open", "HTTP requests not yet answered")),
            http_threads: b.add("http_threads", "Threads that serve HTTP"),
            process_memory_bytes: b.add("process_memory_bytes", "Resident memory of the gateway, without workers"),
            process_cpu_seconds: b.add("process_cpu_seconds", "CPU time of the gateway, without workers"),
            health: Health::new(b.add("store_up", "1 if the store passed its last check")),
            leaders: Leaders::default(),
            history: History::default(),
            registry: b.0,
        }
    }
}

impl Metrics {
    pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    /// A run whose program was started.
    pub(crate) fn run_ended(&self, user: [u8; 16], outcome: &'static str, wall: Duration, cpu: Duration) {
        self.runs.count(outcome);
        self.run_seconds.observe(wall.as_secs_f64());
        self.run_cpu_seconds.inc_by(cpu.as_secs_f64());
        self.leaders.ran(user, outcome == "ok", wall, cpu);
    }

    pub(crate) fn run_refused(&self, user: [u8; 16], outcome: &'static str) {
        self.runs.count(outcome);
        self.leaders.ran(user, false, Duration::ZERO, Duration::ZERO);
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("a String accepts any write");
        text
    }
}
