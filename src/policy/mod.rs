//! What a caller may send and see. It does no I/O.

pub mod mask;
pub(crate) mod permit;
