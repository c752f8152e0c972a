//! The simulated controller, through HTTPS and with a client of its own.

mod client;
mod sessions;
