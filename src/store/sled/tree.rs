//! Records, indexes and totals in one sled tree, where a batch can change them all at once.
//!
//! | Key | Value |
//! |---|---|
//! | `kind`, 0, key | [`Sizes`], then the record if it fits in one piece |
//! | `kind+record` or `kind+content`, 0, key, number | One piece |
//! | `kind-index`, 0, the key in that index | The length of the record's key, that key, and its labels |
//! | `kind+total`, 0, class, and a holder or none | Bytes |
//! | `kind+holder`, 0, class, the number of bits in the total, holder | Nothing |

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use sled::IVec;

use super::Sled;
use super::files::file_of;
use super::snapshot::Snapshots;
use crate::store::kind::{KEY, Meter, Placement, Query, Row, Table, key};
use crate::store::records::parts_of;
use crate::store::transaction::{Found, Mode, Write};
use crate::store::{StoreError, StoreResult};

/// sled writes a page larger than a quarter of a segment to a file that it never syncs. With these sizes, a page of
/// pieces stays below that. Neither can change once a store exists.
pub(super) const SEGMENT_BYTES: usize = 4 << 20;
const PIECE_BYTES: usize = 32 << 10;

const RECORD: &str = "+record\0";
const CONTENT: &str = "+content\0";

pub(super) fn head_key(kind: &str, key: &[u8]) -> Vec<u8> {
    key![kind, [0], key]
}

fn piece_key(kind: &str, value: &str, key: &[u8], number: usize) -> Vec<u8> {
    key![kind, value, key, (number as u32).to_be_bytes()]
}

fn index_key(kind: &str, index: &str, key: &[u8]) -> Vec<u8> {
    if index == KEY { head_key(kind, key) } else { key![kind, "-", index, [0], key] }
}

fn total_key(kind: &str, class: u8, holder: Option<[u8; 16]>) -> Vec<u8> {
    key![kind, "+total\0", [class], holder.as_slice().as_flattened()]
}

fn holder_key(kind: &str, class: u8, bytes: u64, holder: &[u8]) -> Vec<u8> {
    key![kind, "+holder\0", [class, (u64::BITS - bytes.leading_zeros()) as u8], holder]
}

fn damaged() -> StoreError {
    StoreError::damaged("a value in sled is cut short")
}

#[derive(Clone, Copy, Default)]
struct Sizes {
    record: u32,
    content: u32,
    /// As its meter counts them.
    bytes: u64,
}

impl Sizes {
    const LENGTH: usize = 16;

    fn of(head: &[u8]) -> StoreResult<Sizes> {
        let all = u128::from_be_bytes(*head.first_chunk().ok_or_else(damaged)?);
        Ok(Sizes { record: (all >> 96) as u32, content: (all >> 64) as u32, bytes: all as u64 })
    }

    fn head(self, record: &[u8]) -> Vec<u8> {
        key![self.record.to_be_bytes(), self.content.to_be_bytes(), self.bytes.to_be_bytes(), record]
    }

    /// The length of the record, if it is in pieces.
    fn record_in_pieces(self) -> usize {
        if self.record as usize > PIECE_BYTES { self.record as usize } else { 0 }
    }

    /// The length of the content, if it is in pieces.
    fn content_in_pieces(self, table: &dyn Table) -> usize {
        if matches!(table.shape().placement, Placement::Inline) { self.content as usize } else { 0 }
    }
}

/// The tree as it is, as a batch will leave it, or as it was when a snapshot was taken.
pub(super) trait View {
    fn value(&self, key: &[u8]) -> StoreResult<Option<IVec>>;

    /// Content that is in a file is left to the caller.
    fn assemble(&self, table: &dyn Table, key: &[u8], head: &[u8], with_content: bool) -> StoreResult<Found<Vec<u8>>> {
        let sizes = Sizes::of(head)?;
        let joined = |value, length: usize| {
            let mut whole = Vec::with_capacity(length);
            for number in 0..length.div_ceil(PIECE_BYTES) {
                whole.extend_from_slice(
                    &self.value(&piece_key(table.shape().name, value, key, number))?.ok_or_else(damaged)?,
                );
            }
            StoreResult::Ok(Some(whole).filter(|whole| !whole.is_empty()))
        };
        Ok(Found {
            record: joined(RECORD, sizes.record_in_pieces())?.unwrap_or_else(|| head[Sizes::LENGTH..].into()),
            content: if with_content { joined(CONTENT, sizes.content_in_pieces(table))? } else { None },
            bytes: sizes.bytes,
            parent: None,
        })
    }
}

impl View for sled::Tree {
    fn value(&self, key: &[u8]) -> StoreResult<Option<IVec>> {
        Ok(self.get(key)?)
    }
}

/// The keys of the records that `query` chooses.
pub(super) fn keys(db: &sled::Tree, query: &Query) -> StoreResult<Vec<Vec<u8>>> {
    let kind = query.table.shape().name;
    let [start, end] = [&query.start, &query.end].map(|key| index_key(kind, query.index, key));
    let entries: Box<dyn Iterator<Item = sled::Result<(IVec, IVec)>>> = match end.strip_prefix(&start[..]) {
        _ if start >= end => return Ok(Vec::new()),
        Some([0]) => Box::new(db.get(&start)?.map(|value| Ok((start[..].into(), value))).into_iter()),
        _ if query.is_reversed => Box::new(db.range(start..end).rev()),
        _ => Box::new(db.range(start..end)),
    };
    let key_of = |entry: sled::Result<(IVec, IVec)>| {
        let (key, value) = entry?;
        if query.index == KEY {
            return Ok(Some(key[kind.len() + 1..].to_vec()));
        }
        let (length, rest) = value.split_first_chunk().ok_or_else(damaged)?;
        let (key, labels) = rest.split_at_checked(u32::from_be_bytes(*length) as usize).ok_or_else(damaged)?;
        let is_asked = |label: &[u8]| query.labels.iter().any(|asked| asked.as_bytes() == label);
        Ok((labels.split(|byte| *byte == 0).any(is_asked) == query.has_label).then(|| key.to_vec()))
    };
    let mut keys: Vec<_> = (entries.map(key_of).filter_map(Result::transpose))
        .take(query.offset.saturating_add(query.limit))
        .collect::<StoreResult<_>>()?;
    Ok(keys.split_off(query.offset.min(keys.len())))
}

impl Sled {
    pub(super) fn find(&self, query: &Query) -> StoreResult<Vec<Found<Vec<u8>>>> {
        let mut all = Vec::new();
        for key in keys(self.db(), query)? {
            let Some(mut found) = self.load(query.table, &key, query.with_content)? else { continue };
            if let Some(parent) = query.table.shape().part_of.filter(|_| query.with_parent) {
                found.parent = self.load(parent.table, &key[..parent.key_length], false)?.map(|parent| parent.record);
            }
            all.push(found);
        }
        Ok(all)
    }

    fn load(&self, table: &dyn Table, key: &[u8], with_content: bool) -> StoreResult<Option<Found<Vec<u8>>>> {
        let head_key = head_key(table.shape().name, key);
        let Some(mut head) = self.db().get(&head_key)? else { return Ok(None) };
        // Otherwise the pieces of two versions could be joined.
        let writer = (with_content || Sizes::of(&head)?.record_in_pieces() > 0).then(|| self.0.writer.lock());
        if writer.is_some() {
            let Some(current) = self.db().get(&head_key)? else { return Ok(None) };
            head = current;
        }
        let mut found = self.db().assemble(table, key, &head, with_content)?;
        drop(writer);
        if with_content && found.content.is_none() {
            found.content = self.read_file(table, key)?;
        }
        Ok(Some(found))
    }
}

pub(super) fn total(db: &sled::Tree, kind: &str, class: u8, holder: Option<[u8; 16]>) -> StoreResult<u64> {
    let Some(value) = db.get(total_key(kind, class, holder))? else { return Ok(0) };
    Ok(u64::from_be_bytes(*value.first_chunk().ok_or_else(damaged)?))
}

/// Reads only those whose totals have as many bits as `above`, or more.
pub(super) fn holders(db: &sled::Tree, kind: &str, class: u8, above: u64) -> StoreResult<Vec<([u8; 16], u64)>> {
    let mut holders = BTreeMap::new();
    for key in db.range(holder_key(kind, class, above, &[])..holder_key(kind, class, u64::MAX, &[u8::MAX; 17])).keys() {
        let holder = *key?.last_chunk().ok_or_else(damaged)?;
        holders.insert(holder, total(db, kind, class, Some(holder))?);
    }
    Ok(holders.into_iter().filter(|(_, bytes)| *bytes > above).collect())
}

/// Writes that are applied together. It reads its own.
pub(super) struct Batch<'a> {
    db: &'a sled::Tree,
    /// `None` removes.
    writes: BTreeMap<Vec<u8>, Option<IVec>>,
    /// By kind, class and holder.
    growth: HashMap<(&'static str, u8, Option<[u8; 16]>), i64>,
    removed_files: Vec<PathBuf>,
}

impl View for Batch<'_> {
    fn value(&self, key: &[u8]) -> StoreResult<Option<IVec>> {
        self.writes.get(key).map_or_else(|| self.db.value(key), |written| Ok(written.clone()))
    }
}

impl<'a> Batch<'a> {
    pub(super) fn new(db: &'a sled::Tree) -> Self {
        Batch { db, writes: BTreeMap::new(), growth: HashMap::new(), removed_files: Vec::new() }
    }

    pub(super) fn write(&mut self, write: &Write) -> StoreResult<()> {
        match write {
            Write::Put(row, mode) => self.put(row, *mode),
            Write::Remove(table, key) => self.remove(*table, key),
        }
    }

    fn stored(&self, table: &'static dyn Table, key: &[u8]) -> StoreResult<Option<(Row, Sizes)>> {
        let Some(head) = self.value(&head_key(table.shape().name, key))? else { return Ok(None) };
        let record = self.assemble(table, key, &head, false)?.record;
        Ok(Some((table.parse(str::from_utf8(&record).map_err(StoreError::damaged)?)?, Sizes::of(&head)?)))
    }

    fn put(&mut self, row: &Row, mode: Mode) -> StoreResult<()> {
        let shape = row.table.shape();
        let (old, before) = self.stored(row.table, &row.key)?.unzip();
        if old.is_none() && mode == Mode::Replace {
            return Ok(());
        }
        if let Some(parent) = shape.part_of.filter(|_| old.is_none()) {
            let parent = self.value(&head_key(parent.table.shape().name, &row.key[..parent.key_length]))?;
            parent.ok_or(StoreError::Gone("the record that this one is a part of"))?;
        }
        let before = before.unwrap_or_default();
        let mut after = Sizes { record: row.record.len() as u32, ..before };
        if let Some(content) = row.content.as_ref().filter(|_| mode != Mode::KeepContent || before.content == 0) {
            after.content = content.len() as u32;
            let pieces = &content[..after.content_in_pieces(row.table)];
            self.set_pieces(row, CONTENT, before.content_in_pieces(row.table), pieces);
        }
        let own_before = old.as_ref().map_or(0, |old| old.weight) + u64::from(before.content);
        after.bytes = (before.bytes + row.weight + u64::from(after.content)).saturating_sub(own_before);

        let (in_pieces, in_head) = row.record.as_bytes().split_at(after.record_in_pieces());
        self.set_pieces(row, RECORD, before.record_in_pieces(), in_pieces);
        self.writes.insert(head_key(shape.name, &row.key), Some(after.head(in_head).into()));
        self.set_entries(old.as_ref(), Some(row));
        self.count(shape.name, old.and_then(|old| old.meter), -(before.bytes as i64));
        self.count(shape.name, row.meter, after.bytes as i64);
        self.count_to_parent(row, after.bytes as i64 - before.bytes as i64)
    }

    pub(super) fn remove(&mut self, table: &'static dyn Table, key: &[u8]) -> StoreResult<()> {
        let kind = table.shape().name;
        let Some((old, sizes)) = self.stored(table, key)? else { return Ok(()) };
        self.writes.insert(head_key(kind, key), None);
        self.set_pieces(&old, RECORD, sizes.record_in_pieces(), &[]);
        self.set_pieces(&old, CONTENT, sizes.content_in_pieces(table), &[]);
        self.set_entries(Some(&old), None);
        self.count(kind, old.meter, -(sizes.bytes as i64));
        self.count_to_parent(&old, -(sizes.bytes as i64))?;
        self.removed_files.extend(file_of(table, key));
        for part in parts_of(kind) {
            let prefix = head_key(part.shape().name, key);
            let written = self.writes.range(prefix.clone()..).take_while(|(key, _)| key.starts_with(&prefix));
            let mut heads: BTreeSet<IVec> = written.map(|(key, _)| key[..].into()).collect();
            heads.extend(self.db.scan_prefix(&prefix).keys().collect::<Result<Vec<_>, _>>()?);
            heads.iter().try_for_each(|head| self.remove(part, &head[prefix.len() - key.len()..]))?;
        }
        Ok(())
    }

    fn set_pieces(&mut self, row: &Row, value: &str, length_before: usize, whole: &[u8]) {
        let mut pieces = whole.chunks(PIECE_BYTES);
        for number in 0..length_before.max(whole.len()).div_ceil(PIECE_BYTES) {
            self.writes
                .insert(piece_key(row.table.shape().name, value, &row.key, number), pieces.next().map(IVec::from));
        }
    }

    /// Touches only the index entries that differ.
    fn set_entries(&mut self, old: Option<&Row>, new: Option<&Row>) {
        let entries = |row: Option<&Row>| {
            let Some(row) = row else { return BTreeSet::new() };
            let value = key![(row.key.len() as u32).to_be_bytes(), row.key, row.labels.join("\0")];
            let keys = row.entries.iter().filter_map(|(index, key)| Some((index, key.as_ref()?)));
            keys.map(|(index, key)| (index_key(row.table.shape().name, index, key), value.clone())).collect()
        };
        let [old, new] = [old, new].map(entries);
        self.writes.extend(old.difference(&new).map(|(key, _)| (key.clone(), None)));
        self.writes.extend(new.difference(&old).map(|(key, value)| (key.clone(), Some(value[..].into()))));
    }

    fn count(&mut self, kind: &'static str, meter: Option<Meter>, growth: i64) {
        let Some(Meter { class, holder }) = meter else { return };
        for holder in [None, Some(holder)] {
            *self.growth.entry((kind, class, holder)).or_default() += growth;
        }
    }

    /// Does nothing if the parent is being removed.
    fn count_to_parent(&mut self, part: &Row, growth: i64) -> StoreResult<()> {
        let Some(parent) = part.table.shape().counts_to.filter(|_| growth != 0) else { return Ok(()) };
        let Some((row, mut sizes)) = self.stored(parent.table, &part.key[..parent.key_length])? else { return Ok(()) };
        let kind = row.table.shape().name;
        sizes.bytes = sizes.bytes.saturating_add_signed(growth);
        let head = sizes.head(&row.record.as_bytes()[sizes.record_in_pieces()..]);
        self.writes.insert(head_key(kind, &row.key), Some(head.into()));
        self.count(kind, row.meter, growth);
        Ok(())
    }

    /// Gives the files of the records that were removed.
    pub(super) fn apply(mut self, snapshots: &Snapshots) -> StoreResult<Vec<PathBuf>> {
        for ((kind, class, holder), growth) in self.growth.into_iter().filter(|(_, growth)| *growth != 0) {
            let before = total(self.db, kind, class, holder)?;
            let after = before.saturating_add_signed(growth);
            self.writes.insert(total_key(kind, class, holder), (after > 0).then(|| after.to_be_bytes()[..].into()));
            if let Some(holder) = holder.filter(|_| before.leading_zeros() != after.leading_zeros()) {
                self.writes.insert(holder_key(kind, class, before, &holder), None);
                self.writes.insert(holder_key(kind, class, after, &holder), (after > 0).then(IVec::default));
            }
        }
        self.writes.keys().try_for_each(|key| snapshots.preserve(self.db, key))?;
        match self.writes.first_key_value() {
            None => {}
            // A batch stops all readers and makes sled write out its log at once, which one record does not need.
            Some((key, Some(value))) if self.writes.len() == 1 => _ = self.db.insert(key, value)?,
            Some(_) => {
                let mut batch = sled::Batch::default();
                for (key, value) in self.writes {
                    match value {
                        Some(value) => batch.insert(key, value),
                        None => batch.remove(key),
                    }
                }
                self.db.apply_batch(batch)?;
            }
        }
        Ok(self.removed_files)
    }
}
