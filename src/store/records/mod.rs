//! Each kind of record, declared once, beside the operations on it.

pub(super) mod accounts;
pub(super) mod audit;
mod clients;
pub(super) mod controllers;
pub(super) mod exports;
pub(super) mod files;
mod links;
mod receipts;
pub(super) mod runs;
pub(super) mod sessions;
pub(super) mod tokens;
mod undo;

use super::kind::Table;

/// Tables, backups, erasure and the sweep all follow from this list. A parent comes before its parts.
pub(super) static KINDS: &[&dyn Table] = &[
    &accounts::USERS,
    &accounts::WORKSPACES,
    &accounts::ERASURES,
    &links::LINKS,
    &sessions::SESSIONS,
    &sessions::GUESSES,
    &receipts::RECEIPTS,
    &tokens::TOKENS,
    &tokens::BEARERS,
    &tokens::SUCCESSORS,
    &tokens::CODES,
    &clients::CLIENTS,
    &clients::REGISTRATIONS,
    &controllers::CONTROLLERS,
    &controllers::DOCUMENTS,
    &runs::RUNS,
    &exports::EXPORTS,
    &exports::ALLOWANCES,
    &files::FILES,
    &files::CHUNKS,
    &audit::QUOTAS,
    &audit::BLOCKS,
    &audit::CHANGES,
    &undo::ORIGINALS,
    &undo::UNDOS,
];

/// The lock for whatever counts or adds to a user's records.
const USER: &str = "user";

pub(super) fn kind_named(name: &str) -> Option<&'static dyn Table> {
    KINDS.iter().copied().find(|table| table.shape().name == name)
}

/// The kinds whose records are parts of those of `parent`.
pub(super) fn parts_of(parent: &str) -> impl Iterator<Item = &'static dyn Table> {
    KINDS.iter().copied().filter(move |table| table.shape().part_of.is_some_and(|of| of.table.shape().name == parent))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::store::kind::{KEY, Placement};

    #[test]
    fn every_declaration_is_one_that_both_engines_can_keep() {
        let is_plain = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let mut earlier = HashSet::new();
        let mut files = HashSet::new();
        for table in KINDS {
            let shape = table.shape();
            let name = shape.name;
            let mut indexes = HashSet::from([KEY]);
            assert!(table.indexes().iter().all(|(index, _)| is_plain(index) && indexes.insert(index)), "{name}");
            assert!(shape.owner.is_none_or(|owner| indexes.contains(owner)), "{name}: its owner is no index");
            let parent = shape.part_of.map(|parent| parent.table.shape());
            let is_sound =
                |parent: &crate::store::kind::Shape| earlier.contains(parent.name) && parent.part_of.is_none();
            assert!(parent.as_ref().is_none_or(is_sound), "{name}: its parent must come first, and be no part");
            assert!(
                shape.counts_to.is_none() || !(shape.expires || shape.owner.is_some()),
                "{name}: a purge is not counted"
            );
            assert!(parent.is_none() || !shape.is_metered, "{name}: a part counts to its parent's meter");
            match shape.placement {
                Placement::Inline => {}
                Placement::File { folder, extension } => {
                    assert!(["files", "documents"].contains(&folder) && files.insert((folder, extension)), "{name}");
                }
                Placement::Slice { .. } => {
                    assert!(matches!(parent.unwrap().placement, Placement::File { .. }), "{name}")
                }
            }
            assert!(is_plain(name) && name != "content" && earlier.insert(name), "{name}");
        }
    }
}
