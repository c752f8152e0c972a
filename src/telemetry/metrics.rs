//! Prometheus metrics. Label values are `&'static str`, which keeps them bounded and free of tenants' text.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

#[derive(Clone, Default)]
pub struct ByOutcome(Family<[(&'static str, &'static str); 1], Counter>);

impl ByOutcome {
    pub fn count(&self, outcome: &'static str) {
        self.0.get_or_create(&[("outcome", outcome)]).inc();
    }
}

pub struct Metrics {
    pub runs: ByOutcome,
    pub run_seconds: Histogram,
    pub controller_requests: ByOutcome,
    pub controller_seconds: Histogram,
    pub logons: ByOutcome,
    pub active_users: Gauge,
    pub workers: Gauge,
    pub workers_started: Counter,
    pub pool_memory_bytes: Gauge,
    pub catalogs: Gauge,
    registry: Registry,
}

impl Default for Metrics {
    fn default() -> Self {
        fn register<M>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M
        where
            M: prometheus_client::registry::Metric + Clone,
        {
            registry.register(name, help, metric.clone());
            metric
        }
        let seconds = || Histogram::new(exponential_buckets(0.001, 3.0, 10));
        let mut registry = Registry::with_prefix("szmcp");
        let r = &mut registry;
        Metrics {
            runs: ByOutcome(register(r, "runs", "Runs, by how they ended", Family::default())),
            run_seconds: register(r, "run_seconds", "Wall-clock time of runs", seconds()),
            controller_requests: ByOutcome(register(r, "controller_requests", "Requests sent", Family::default())),
            controller_seconds: register(r, "controller_seconds", "Time that controllers took to answer", seconds()),
            logons: ByOutcome(register(r, "logons", "Logons to controllers", Family::default())),
            active_users: register(r, "active_users", "Users whose actor is in memory", Gauge::default()),
            workers: register(r, "workers", "Worker processes, idle and spare ones included", Gauge::default()),
            workers_started: register(r, "workers_started", "Worker processes started", Counter::default()),
            pool_memory_bytes: register(r, "pool_memory_bytes", "Memory of workers and replies", Gauge::default()),
            catalogs: register(r, "catalogs", "Parsed Swagger documents in memory", Gauge::default()),
            registry,
        }
    }
}

impl Metrics {
    pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    pub fn render(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("a String accepts any write");
        text
    }
}
