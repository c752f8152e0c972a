//! An MCP gateway through which an AI client runs a Ruckus SmartZone controller.
//!
//! `docs/architecture.md` says which module may use which.

pub mod catalog;

pub mod config;

pub mod sandbox;

pub mod simulator;

pub mod surface;
