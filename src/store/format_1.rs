//! From format 1 to format 2. A backup, a data folder and a database of format 1 are each read as a backup's entries,
//! and each entry becomes one record.
//!
//! In format 1 an account had one controller, whose secrets were sealed to the account's id. That controller takes
//! the same bytes as its own id. So its secrets are sealed to its id as they are, and a migration that is done again
//! gives the same result.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Value, from_value, json};

use super::kind::Row;
use super::records::audit::{BLOCKS, CHANGES};
use super::records::controllers::{CONTROLLERS, DOCUMENTS};
use super::records::exports::EXPORTS;
use super::records::files::CHUNKS;
use super::records::kind_named;
use super::records::runs::RUNS;
use super::records::tokens::BEARERS;
use super::{StoreError, StoreResult};
use crate::crypto::{Digest, Sealed};
use crate::model::*;

/// `None` where sled has it in a file, which stays where it is.
type Content = Option<Sealed>;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    Bearer(Digest, Bearer),
    Controller(UserId, serde_json::Map<String, Value>),
    Document(Digest, Content),
    Block(Block),
    Change(RecordId, ChangeRecord),
    Run(RunRecord, Content),
    Chunk(FileId, u32, Content),
    Export(ExportRecord, Sealed),
}

/// These are in format 2 as they were in format 1.
const UNCHANGED: &str =
    "user workspace erasure link session guesses token successor code client registrations quota file export_allowance";

#[derive(Default)]
pub(super) struct Upgrade {
    /// A token's bearers come oldest first.
    bearers: u64,
    /// Controllers come before all that names them.
    with_controller: HashSet<UserId>,
}

impl Upgrade {
    /// `entry` is a line of a backup: an object whose one member is named by the kind.
    pub(super) fn row(&mut self, entry: Value) -> StoreResult<Row> {
        let member = entry.as_object().and_then(|entry| entry.iter().next());
        let (name, record) = member.ok_or_else(|| StoreError::damaged("an entry is empty"))?;
        if let Some(table) = kind_named(name).filter(|_| UNCHANGED.split(' ').any(|unchanged| unchanged == name)) {
            return table.parse(&record.to_string());
        }
        let bytes = |content: Content| content.map(|content| content.0);
        Ok(match from_value(entry)? {
            Entry::Bearer(hash, bearer) => {
                self.bearers += 1;
                BEARERS.row(&(self.bearers, hash, bearer), None)
            }
            Entry::Controller(user, mut record) => {
                self.with_controller.insert(user);
                record.insert("id".into(), json!(ControllerId(user.0)));
                record.insert("owner".into(), json!(Owner::Account(user)));
                CONTROLLERS.row(&from_value(record.into())?, None)
            }
            Entry::Document(hash, content) => DOCUMENTS.row(&hash, bytes(content)),
            Entry::Block(Block { mut head, sealed, .. }) => {
                let is_about_it = |tag: &String| tag.starts_with("controller_") || tag.starts_with("certificate_");
                if head.shelf.holds_runs() || head.tags.iter().any(is_about_it) {
                    head.controller = self.controller_of(head.user);
                }
                BLOCKS.row(&head, Some(sealed.0))
            }
            Entry::Change(run, change) => CHANGES.row(&(run, change.number, change.fate), Some(change.sealed.0)),
            Entry::Run(run, report) => {
                RUNS.row(&RunRecord { controller: self.controller_of(run.user), ..run }, bytes(report))
            }
            Entry::Chunk(file, position, chunk) => CHUNKS.row(&(file, position), bytes(chunk)),
            Entry::Export(export, program) => {
                EXPORTS.row(&ExportRecord { controller: self.controller_of(export.creator), ..export }, Some(program.0))
            }
        })
    }

    fn controller_of(&self, user: UserId) -> Option<ControllerId> {
        self.with_controller.contains(&user).then_some(ControllerId(user.0))
    }
}
