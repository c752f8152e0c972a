//! Runs programs in confined worker processes. Knows nothing of users' secrets or of controllers.
//!
//! In the gateway, the [`Pool`] leases a `supervisor` actor, which owns one worker. The `spawner` gets workers from
//! the `zygote`, a process that forks and `confine`s them. What runs inside a worker is `worker`. The
//! `watcher` keeps all of them within the `memory` budget.

mod confine;
mod fairness;
pub mod frame;
pub mod inbound;
mod memory;
mod nursery;
mod pool;
mod process;
mod run;
mod share;
mod spawner;
mod supervisor;
mod watcher;
pub mod worker;
pub mod zygote;

pub use confine::Confinement;
pub use memory::{Charge, Meter};
pub use nursery::Allocator;
pub use pool::{Busy, Pool};
pub use run::{Answer, Budget, Ending, Event, Pieces, Question, Run};
pub use share::Seat;

/// The `message` of a call whose reply the worker could not parse.
pub const MALFORMED_REPLY: &str = "the controller's reply starts as JSON but is cut off, malformed or nested too deeply. \
                                   `body` has its text. Try again, or ask for fewer rows.";
