//! Settings and limits.

pub mod limits;

pub use limits::{ADVICE, Limits};
