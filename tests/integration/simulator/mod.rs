//! The simulated controller, through HTTPS and with a client of its own.

pub mod client;
mod configuration;
mod documents;
mod every_change;
mod faults;
mod identity;
mod queries;
mod sessions;
mod switch_jobs;
mod system_jobs;
mod wireless_jobs;
