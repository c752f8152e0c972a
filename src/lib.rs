//! An MCP gateway through which an AI client runs a Ruckus SmartZone controller.
//!
//! `docs/architecture.md` says which module may use which.

pub mod accounts;
pub mod api;
pub mod catalog;
pub mod cli;
pub mod clock;
pub mod config;
pub mod controller;
pub mod crypto;
pub mod examples;
pub mod exports;
pub mod http;
pub mod keyed_semaphore;
pub mod mcp;
pub mod oauth;
pub mod sandbox;
pub mod simulator;
pub mod spreadsheet;
pub mod store;
pub mod surface;
pub mod telemetry;
pub mod tenant;
pub mod web;
mod words;
