//! A backup as lines of JSON: the store's header, the entries, and an end marker with the SHA-256 of all before it.
//! An entry is `{"kind": record}`, with its content in Base64 as a second member. Indexes are left out, and rebuilt.

use std::io::{BufRead, Read, Write};

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use indexmap::IndexMap;
use jiff::Timestamp;
use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{RestoreError, Revival};
use crate::config::reached;
use crate::crypto::{Sealed, Vault};
use crate::store::format_1::Upgrade;
use crate::store::kind::{Row, Table};
use crate::store::records::kind_named;
use crate::store::{Header, MasterKeys, StoreError, StoreResult};

/// Far above the longest line, which is the largest value in Base64.
const MAX_LINE: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
struct Start<H> {
    sz_mcp_backup: H,
}

#[derive(Serialize, Deserialize)]
struct End {
    end_sha256: String,
}

pub(in crate::store) struct Writer<'a> {
    out: &'a mut (dyn Write + Send),
    checksum: Context,
    entries: u64,
    overlap: u64,
}

impl<'a> Writer<'a> {
    pub(super) fn new(out: &'a mut (dyn Write + Send), overlap: u64) -> Writer<'a> {
        Writer { out, checksum: Context::new(&SHA256), entries: 0, overlap }
    }

    /// How many bytes a store without snapshots may hold of what changes while it is copied.
    pub(in crate::store) fn overlap(&self) -> u64 {
        self.overlap
    }

    pub(in crate::store) fn begin(&mut self, header: &Header) -> StoreResult<()> {
        self.line(&Start { sz_mcp_backup: header })
    }

    pub(in crate::store) fn record(
        &mut self,
        table: &dyn Table,
        json: &str,
        content: Option<&[u8]>,
    ) -> StoreResult<()> {
        let content = content.map(|content| format!(r#","content":"{}""#, Base64Display::new(content, &STANDARD)));
        self.entries += 1;
        self.bytes(format!(r#"{{"{}":{json}{}}}"#, table.shape().name, content.unwrap_or_default()).into())
    }

    /// For a store of format 1.
    pub(in crate::store) fn entry(&mut self, entry: &serde_json::Value) -> StoreResult<()> {
        self.entries += 1;
        self.line(entry)
    }

    pub(super) fn finish(mut self) -> StoreResult<u64> {
        self.line(&End { end_sha256: hex::encode(self.checksum.clone().finish()) })?;
        self.out.flush().map_err(unwritten)?;
        Ok(self.entries)
    }

    fn line(&mut self, value: &impl Serialize) -> StoreResult<()> {
        self.bytes(serde_json::to_vec(value)?)
    }

    fn bytes(&mut self, mut line: Vec<u8>) -> StoreResult<()> {
        line.push(b'\n');
        self.checksum.update(&line);
        self.out.write_all(&line).map_err(unwritten)
    }
}

/// Not counted as an error of the store's, since the fault is the reader's.
fn unwritten(error: std::io::Error) -> StoreError {
    match error.kind() {
        std::io::ErrorKind::WouldBlock => StoreError::Backup(reached!(backup_stall).into()),
        _ => StoreError::Backup(format!("cannot write the backup: {error}")),
    }
}

/// Tells whether a backup is whole, without looking into its entries.
pub struct Checker {
    checksum: Context,
    lines: u64,
    ended: bool,
    /// What has been fed of the next line.
    partial: Vec<u8>,
}

impl Default for Checker {
    fn default() -> Self {
        Checker { checksum: Context::new(&SHA256), lines: 0, ended: false, partial: Vec::new() }
    }
}

impl Checker {
    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), RestoreError> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.partial.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.partial);
                self.line(&line)?;
            }
        }
        Ok(())
    }

    /// How many entries there were.
    pub fn finish(&self) -> Result<u64, RestoreError> {
        if self.ended && self.partial.is_empty() { Ok(self.lines.saturating_sub(2)) } else { Err(RestoreError::Cut) }
    }

    fn line(&mut self, line: &[u8]) -> Result<(), RestoreError> {
        self.lines += 1;
        if self.ended {
            return Err(RestoreError::Damaged(self.lines));
        }
        if !line.ends_with(b"\n") {
            return Err(RestoreError::Cut);
        }
        if line.starts_with(br#"{"end_sha256""#) {
            let End { end_sha256 } = serde_json::from_slice(line).map_err(|_| RestoreError::Damaged(self.lines))?;
            if end_sha256 != hex::encode(self.checksum.clone().finish()) {
                return Err(RestoreError::Checksum);
            }
            self.ended = true;
        }
        self.checksum.update(line);
        Ok(())
    }
}

pub struct Reader<'a> {
    input: &'a mut (dyn BufRead + Send),
    header: Header,
    checker: Checker,
    /// For a backup of format 1.
    upgrade: Option<Upgrade>,
    vault: Vault,
    revival: Option<Revival>,
    /// Once the backup has ended, the entries that are still to follow it.
    additions: Option<Vec<Row>>,
}

impl<'a> Reader<'a> {
    /// Checks that `keys` open it, and moves its header to the current key and format.
    pub fn open(input: &'a mut (dyn BufRead + Send), keys: &MasterKeys) -> Result<Reader<'a>, RestoreError> {
        let mut line = Vec::new();
        let mut checker = Checker::default();
        (&mut *input).take(1 << 16).read_until(b'\n', &mut line)?;
        let start: Start<&RawValue> = serde_json::from_slice(&line).map_err(|_| RestoreError::NotABackup)?;
        let stored = Header::parse(start.sz_mcp_backup.get().as_bytes())?;
        let (vault, header) = stored.open(keys).map_err(|_| RestoreError::WrongKey)?;
        checker.line(&line)?;
        Ok(Reader {
            input,
            header,
            checker,
            upgrade: (!stored.is_current()).then(Upgrade::default),
            vault,
            revival: None,
            additions: None,
        })
    }

    /// Notes what the backup puts back in force, and ends it with the audit events of a restore made at `now`. They
    /// are thus stored with the rest, or not at all.
    pub fn audited(self, now: Timestamp) -> Reader<'a> {
        Reader { revival: Some(Revival::at(now)), ..self }
    }

    /// Of an [audited](Reader::audited) reader that has reached the end.
    pub fn into_revival(self) -> Option<Revival> {
        self.revival
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Once the end has been reached.
    pub fn entries_read(&self) -> u64 {
        self.checker.finish().unwrap_or_default()
    }

    /// `None` only at the end of a backup that is whole. Until then, nothing that was read may be kept.
    pub(in crate::store) fn row(&mut self) -> Result<Option<Row>, RestoreError> {
        if self.additions.is_none() {
            if let Some(row) = self.stored_row()? {
                self.revival.iter_mut().try_for_each(|revival| revival.note(&row))?;
                return Ok(Some(row));
            }
            let events = self.revival.as_ref().map(|revival| revival.events(&self.vault)).transpose()?;
            self.additions = Some(events.unwrap_or_default());
        }
        Ok(self.additions.as_mut().and_then(Vec::pop))
    }

    fn stored_row(&mut self) -> Result<Option<Row>, RestoreError> {
        let mut line = Vec::new();
        (&mut *self.input).take(MAX_LINE).read_until(b'\n', &mut line)?;
        self.checker.line(&line)?;
        match self.checker.ended {
            false => self.parse(&line).map(Some).ok_or(RestoreError::Damaged(self.checker.lines)),
            true if self.input.fill_buf()?.is_empty() => Ok(None),
            true => Err(RestoreError::Damaged(self.checker.lines + 1)),
        }
    }

    fn parse(&mut self, line: &[u8]) -> Option<Row> {
        if let Some(upgrade) = &mut self.upgrade {
            return upgrade.row(serde_json::from_slice(line).ok()?).ok();
        }
        let members: IndexMap<&str, &RawValue> = serde_json::from_slice(line).ok()?;
        let (kind, record) = members.first()?;
        let content = members.get("content").map(|content| serde_json::from_str::<Sealed>(content.get()));
        let content = content.transpose().ok()?.map(|content| content.0);
        Some(Row { content, ..kind_named(kind)?.parse(record.get()).ok()? })
    }
}
