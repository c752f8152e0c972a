//! Runs programs in confined worker processes. Knows nothing of users' secrets or of controllers.
//!
//! In the gateway, a run takes a `lease` from the `pool` actor, which keeps all workers within the `memory` budget.
//! Each worker is owned by a `supervisor` actor. The `spawner` gets workers from the `zygote`, a process that forks and
//! `confine`s them. What runs inside a worker is [`crate::engine`].

mod allocator;
mod confine;
mod fairness;
pub mod inbound;
mod lease;
mod memory;
mod pool;
mod process;
mod run;
mod spawner;
mod supervisor;
pub mod zygote;

pub use allocator::Allocator;
pub use confine::Confinement;
pub use fairness::LongRunPermit;
pub use lease::{Busy, Pool};
pub use memory::{Charge, Meter};
pub use run::{Answer, Budget, Ending, Event, Pieces, Question, Run};
