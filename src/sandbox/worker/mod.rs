//! The process that runs programs. `docs/engine.md` explains how.

mod answer;
mod engine;
mod heap;
mod host;
mod intl;
mod js;
mod json;
mod link;
mod modules;
mod natives;
mod output;
pub mod program;
mod random;
mod run;
pub mod shorten;
mod world;

pub use engine::Engine;
