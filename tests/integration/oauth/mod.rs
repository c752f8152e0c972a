//! The authorization server, and the tokens behind it.

mod clients;
mod consent;
mod documents;
mod flow;
mod grants;
mod lifetimes;
mod personal;
mod registrations;
mod reports;
