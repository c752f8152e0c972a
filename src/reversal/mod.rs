//! The rules of a change: what to read first, what it changed, whether that held, and how to take it back.
//!
//! Nothing here does I/O: a caller sends the reads that these rules ask for, and hands back the answers. Values are
//! unmasked throughout, so the caller masks whatever it shows.

mod call;
mod change;
mod diff;
mod edit;
mod ids;
mod intent;
mod known;
mod object;
mod parts;
mod undo;
mod update;
mod values;
mod write;

pub use call::{Answer, ApiCall};
pub use change::{Change, Conflict, Effect, Subject};
pub use diff::{Field, diff, label};
pub use ids::NewIds;
pub use known::Known;
pub use object::name_of;
pub use parts::Parts;
pub use undo::{Step, Undo, UndoPlan};
pub use update::UpdateError;

use crate::catalog::Catalog;

/// The rules for one controller.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    catalog: Catalog,
}

impl Rules {
    pub fn new(catalog: Catalog) -> Rules {
        Rules { catalog }
    }
}
