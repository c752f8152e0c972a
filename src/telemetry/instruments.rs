//! Counters and histograms that Prometheus and the operator's page can both read. The library's own cannot be read
//! back.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::RwLock;
use prometheus_client::encoding::{EncodeMetric, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::gauge::Gauge;

/// Label values are `&'static str`, which keeps them bounded and free of tenants' text.
pub type Counts = BTreeMap<&'static str, u64>;

#[derive(Clone, Debug)]
pub struct ByOutcome(Arc<RwLock<BTreeMap<&'static str, AtomicU64>>>);

impl ByOutcome {
    /// The `expected` outcomes start at zero: Prometheus sees no increase in a series that first appears at one.
    pub(super) fn new(expected: &[&'static str]) -> ByOutcome {
        ByOutcome(Arc::new(RwLock::new(expected.iter().map(|&outcome| (outcome, AtomicU64::new(0))).collect())))
    }

    pub fn count(&self, outcome: &'static str) {
        let counted = self.0.read().get(outcome).map(|count| count.fetch_add(1, Relaxed));
        if counted.is_none() {
            self.0.write().entry(outcome).or_default().fetch_add(1, Relaxed);
        }
    }

    pub(super) fn totals(&self) -> Counts {
        self.0.read().iter().map(|(&outcome, count)| (outcome, count.load(Relaxed))).collect()
    }
}

/// Counters that are kept elsewhere, and read at each scrape.
pub(super) struct Labelled<F> {
    pub(super) label: &'static str,
    pub(super) read: F,
}

impl<F> fmt::Debug for Labelled<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.label)
    }
}

impl<F: Fn() -> Counts> EncodeMetric for Labelled<F> {
    fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        for (value, count) in (self.read)() {
            encoder.encode_family(&[(self.label, value)])?.encode_counter::<NoLabelSet, _, u64>(&count, None)?;
        }
        Ok(())
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Counter
    }
}

/// Upper bounds, in seconds.
const BOUNDS: [f64; 18] = [
    0.0002,
    0.0005,
    0.001,
    0.002,
    0.005,
    0.01,
    0.02,
    0.05,
    0.1,
    0.2,
    0.5,
    1.0,
    2.0,
    5.0,
    10.0,
    20.0,
    60.0,
    f64::INFINITY,
];

#[derive(Clone, Debug, Default)]
pub struct Latency(Arc<Buckets>);

#[derive(Debug, Default)]
struct Buckets {
    counts: [AtomicU64; BOUNDS.len()],
    total_micros: AtomicU64,
}

impl Latency {
    pub fn observe(&self, seconds: f64) {
        self.0.counts[BOUNDS.partition_point(|&bound| bound < seconds)].fetch_add(1, Relaxed);
        self.0.total_micros.fetch_add((seconds * 1e6) as u64, Relaxed);
    }

    pub(super) fn totals(&self) -> LatencyCounts {
        LatencyCounts(self.0.counts.each_ref().map(|count| count.load(Relaxed)))
    }
}

impl EncodeMetric for Latency {
    fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        let LatencyCounts(counts) = self.totals();
        let buckets: Vec<_> = BOUNDS.into_iter().zip(counts).collect();
        let sum = Duration::from_micros(self.0.total_micros.load(Relaxed)).as_secs_f64();
        encoder.encode_histogram::<NoLabelSet>(sum, counts.iter().sum(), &buckets, None)
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Histogram
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct LatencyCounts(pub(super) [u64; BOUNDS.len()]);

impl LatencyCounts {
    /// In seconds, interpolated within its bucket as Prometheus does. `None` if nothing was observed.
    pub(crate) fn quantile(&self, share: f64) -> Option<f64> {
        let mut rank = share * self.0.iter().sum::<u64>() as f64;
        let mut lower = 0.0;
        for (upper, count) in BOUNDS.into_iter().zip(self.0.map(|count| count as f64)) {
            if count > 0.0 && rank <= count {
                return Some(if upper.is_finite() { lower + (upper - lower) * rank / count } else { lower });
            }
            rank -= count;
            lower = upper;
        }
        None
    }
}

/// A gauge of things under way.
#[derive(Clone, Debug, Default)]
pub struct UnderWay(pub(super) Gauge);

/// Counts until it is dropped.
#[must_use]
pub struct Held(Gauge);

impl UnderWay {
    pub fn hold(&self) -> Held {
        self.0.inc();
        Held(self.0.clone())
    }

    pub fn get(&self) -> i64 {
        self.0.get()
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.0.dec();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_fall_in_the_bucket_of_the_true_value() {
        let latency = Latency::default();
        assert_eq!(latency.totals().quantile(0.5), None);
        for (seconds, times) in [(0.003, 90), (1.5, 9), (900.0, 1)] {
            (0..times).for_each(|_| latency.observe(seconds));
        }
        let quantile = |share| latency.totals().quantile(share).unwrap();
        assert!((0.002..0.005).contains(&quantile(0.5)));
        assert!((1.0..2.0).contains(&quantile(0.95)));
        assert_eq!(quantile(1.0), 60.0);
    }
}
