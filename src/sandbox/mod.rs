//! Runs programs in confined worker processes. Knows nothing of users' secrets or of controllers.

pub mod frame;
pub mod worker;
