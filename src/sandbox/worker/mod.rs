//! The process that runs programs.

pub mod program;
pub mod shorten;
