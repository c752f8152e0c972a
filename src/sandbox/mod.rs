//! Runs programs in confined worker processes. Knows nothing of users' secrets or of controllers.
//!
//! In the gateway, the [`Pool`] leases a `supervisor` actor, which owns one worker. The `spawner` gets workers from
//! the `zygote`, a process that forks and `confine`s them. What runs inside a worker is `worker`. The
//! `watcher` keeps all of them within the `memory` budget.

mod confine;
mod fairness;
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
pub mod zygote;

pub use confine::Confinement;
pub use memory::{Charge, Meter};
pub use nursery::Allocator;
pub use pool::{Busy, Pool};
pub use run::{Answer, Budget, Ending, Event, Pieces, Question, Run};
pub use share::Seat;
