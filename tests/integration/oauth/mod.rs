//! The authorization server, and the tokens behind it.

mod clients;
mod consent;
mod documents;
pub mod flow;
mod grants;
mod lifetimes;
mod personal;
mod registrations;
mod reports;
