//! An MCP gateway through which an AI client runs a Ruckus SmartZone controller.
//!
//! `docs/development/architecture.md` says which module may use which.

pub mod accounts;
pub mod audit;
pub mod calls;
pub mod catalog;
pub mod cli;
pub mod clock;
pub mod config;
pub mod controllers;
pub mod crypto;
pub mod doors;
pub mod engine;
pub mod examples;
pub mod files;
mod json_weight;
mod keyed_semaphore;
pub mod library;
pub mod model;
mod offload;
pub mod policy;
pub mod primitives;
pub mod reversal;
mod rewriter;
pub mod runs;
pub mod sandbox;
pub mod server;
pub mod services;
pub mod simulator;
pub mod smartzone;
mod spreadsheet;
pub mod store;
pub mod telemetry;
mod words;
