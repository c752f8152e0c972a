//! Logs, metrics, health and recent history. None may hold a secret, a query string, a program or a result.

mod health;
pub mod history;
mod instruments;
pub mod leaders;
mod logs;
mod metrics;
mod process;
mod requests;

pub use health::{Health, Phase};
pub use instruments::{Counts, Held, LatencyCounts};
pub(crate) use logs::start_logging;
pub use metrics::{DATABASE_ROUND_TRIPS, Metrics, STORE_ERRORS};
pub use process::OwnProcess;
pub(crate) use requests::{RequestSpan, admit};
