//! Tests through the real doors. One binary, since linking is the slow part.

pub mod support;

mod accounts;
mod audit;
mod catalog;
mod dashboard;
mod engine;
mod examples;
mod gateway;
mod language;
mod lazy_json;
mod long;
mod oauth;
mod operations;
mod pages;
mod reversal;
mod rooms;
mod safety;
mod shares;
mod simulator;
mod storage;
mod undo;
