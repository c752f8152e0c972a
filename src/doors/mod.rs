//! The ways in. Each door parses, authenticates, calls inward and renders, with the `kit` that they share.

pub mod api;
pub mod kit;
pub mod mcp;
pub mod oauth;
pub mod web;
