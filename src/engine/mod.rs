//! The process that runs programs. `docs/development/engine.md` explains how.

mod answer;
pub mod frame;
mod heap;
mod host;
mod intl;
mod js;
mod json;
mod link;
mod modules;
mod natives;
mod output;
mod serve;

mod random;
mod run;
pub mod shorten;
mod world;

pub use serve::Engine;
