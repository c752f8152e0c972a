//! Logs and metrics. Neither may hold a secret, a query string, a program or a result.

mod logs;
mod metrics;

pub use logs::{RequestSpan, start_logging};
pub use metrics::Metrics;
