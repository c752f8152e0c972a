//! The wiring and the life of a gateway.

mod gateway;
mod lifecycle;
pub(crate) mod master_key;
pub(crate) mod storage;

pub use self::gateway::Gateway;
