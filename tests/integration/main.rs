//! Tests through the real doors. One binary, since linking is the slow part.

pub mod support;

mod catalog;
mod engine;
mod gateway;
mod language;
mod lazy_json;
mod operations;
mod safety;
mod pages;
mod simulator;
