//! Ids, records and their pure rules. Nothing here reads or writes anything.
//!
//! Records are stored as JSON, and a released store must open in every later release: add a field with a default, and
//! never rename one without a migration.

mod accounts;
mod audit;
mod caller;
mod changes;
mod checkups;
mod clients;
mod controllers;
mod events;
mod exports;
mod files;
mod grants;
mod id;
mod links;
mod quotas;
mod rate_limit;
mod receipts;
mod runs;
mod sessions;
mod surface;
mod tokens;
mod undo;
mod verdict;

pub use accounts::*;
pub use audit::*;
pub use caller::*;
pub use changes::*;
pub use checkups::*;
pub use clients::*;
pub use controllers::*;
pub use events::*;
pub use exports::*;
pub use files::*;
pub use grants::*;
pub use id::*;
pub use links::*;
pub use quotas::*;
pub use rate_limit::*;
pub use receipts::*;
pub use runs::*;
pub use sessions::*;
pub use surface::*;
pub use tokens::*;
pub use undo::*;
pub use verdict::*;
