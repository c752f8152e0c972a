//! What every door needs from HTTP: who is asking, from which page, and how to tell them to slow down.

mod client_ip;
pub mod cors;
mod rate_limit;

pub use client_ip::{client_ip, client_network};
pub use rate_limit::RateLimit;
