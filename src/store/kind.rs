//! How a kind of record is declared, and how some of its records are chosen.

use std::marker::PhantomData;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::StoreResult;

/// The most that a record and its content may take together, on either engine.
pub const MAX_VALUE_BYTES: usize = 64 << 20;

/// Where an index is named, this means the record's own key.
pub(super) const KEY: &str = "key";
pub(super) const EXPIRY: &str = "expiry";

/// Joins ids, hashes and text into a key. Keys sort by their bytes.
macro_rules! key {
    ($($part:expr),+) => { [$(AsRef::<[u8]>::as_ref(&$part)),+].concat() };
}
pub(super) use key;

pub(super) fn time_key(time: Timestamp) -> [u8; 8] {
    time.as_microsecond().max(0).to_be_bytes()
}

pub(super) trait Record: Serialize + DeserializeOwned + Send + Sync + 'static {}
impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Record for T {}

/// A record is JSON. It may also have content: bytes that are read only when they are asked for.
pub(super) struct Kind<T: 'static> {
    pub(super) name: &'static str,
    pub(super) key: fn(&T) -> Vec<u8>,
    pub(super) indexes: &'static [Index<T>],
    /// The index, or [`KEY`], that starts with the id of the account with which a record is erased.
    pub(super) owner: Option<&'static str>,
    /// When the sweep may remove a record.
    pub(super) expiry: Option<fn(&T) -> Option<Timestamp>>,
    /// Words by which a read can pass records by without fetching them.
    pub(super) labels: fn(&T) -> &[String],
    /// A part cannot be written without its parent, and is removed with it.
    pub(super) part_of: Option<Parent>,
    pub(super) placement: Placement,
    /// The total to which a record's bytes count.
    pub(super) meter: Option<fn(&T) -> Meter>,
    /// A record's bytes are this, its content, and the bytes of those of its parts that have a weight. A part's
    /// weight must not change.
    pub(super) weight: Option<fn(&T) -> u64>,
}

pub(super) struct Index<T> {
    pub(super) name: &'static str,
    is_unique: bool,
    /// `None` leaves a record out.
    key: fn(&T) -> Option<Vec<u8>>,
}

#[derive(Clone, Copy)]
pub(super) struct Parent {
    pub(super) table: &'static dyn Table,
    /// A part's key starts with its parent's, which has this many bytes.
    pub(super) key_length: usize,
}

/// Where sled keeps content. PostgreSQL keeps it in the record's row.
#[derive(Clone, Copy)]
pub(super) enum Placement {
    Inline,
    /// In a file named by the record's key. For content that is usually large, since sled never gives space back.
    File {
        folder: &'static str,
        extension: &'static str,
    },
    /// In the parent's file, at this many bytes times the `u32` with which the key ends. It becomes durable with the
    /// next durable write of the parent.
    Slice {
        stride: u64,
    },
}

/// Totals are kept for each holder in each class of a kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Meter {
    pub(super) class: u8,
    pub(super) holder: [u8; 16],
}

impl<T> Index<T> {
    /// Operations see to it that no two records have the same key in it.
    pub(super) const fn unique(name: &'static str, key: fn(&T) -> Option<Vec<u8>>) -> Self {
        Index { name, is_unique: true, key }
    }

    /// The record's own key is added to `key`, so records that share it are found with [`Kind::under`], in key order.
    pub(super) const fn shared(name: &'static str, key: fn(&T) -> Option<Vec<u8>>) -> Self {
        Index { name, is_unique: false, key }
    }
}

impl<T: Record> Kind<T> {
    pub(super) const fn new(name: &'static str, key: fn(&T) -> Vec<u8>) -> Self {
        Kind {
            name,
            key,
            indexes: &[],
            owner: None,
            expiry: None,
            labels: |_| &[],
            part_of: None,
            placement: Placement::Inline,
            meter: None,
            weight: None,
        }
    }

    pub(super) fn row(&'static self, record: &T, content: Option<Vec<u8>>) -> Row {
        Row { content, ..self.describe(record, serde_json::to_string(record).expect("a record is plain data")) }
    }

    fn describe(&'static self, record: &T, json: String) -> Row {
        let key = (self.key)(record);
        let entry = |index: &Index<T>| {
            let found = (index.key)(record);
            (index.name, found.map(|found| if index.is_unique { found } else { key![found, key] }))
        };
        let expiry = self.expiry.map(|expiry| (EXPIRY, expiry(record).map(|time| key![time_key(time), key])));
        Row {
            table: self,
            entries: self.indexes.iter().map(entry).chain(expiry).collect(),
            key,
            record: json,
            content: None,
            labels: (self.labels)(record).to_vec(),
            meter: self.meter.map(|meter| meter(record)),
            weight: self.weight.map_or(0, |weight| weight(record)),
        }
    }

    /// The record in `row`, if it is of this kind.
    pub(super) fn record_in(&self, row: &Row) -> StoreResult<Option<T>> {
        Ok((row.table.shape().name == self.name).then(|| serde_json::from_str(&row.record)).transpose()?)
    }

    /// The record with this key.
    pub(super) fn at(&'static self, key: impl AsRef<[u8]>) -> Select<T> {
        self.between(&key, key![key, [0]]).page(0, 1)
    }

    /// The records whose keys start with `prefix`.
    pub(super) fn under(&'static self, prefix: impl AsRef<[u8]>) -> Select<T> {
        Select(Query::under(self, prefix.as_ref()), PhantomData)
    }

    /// From `start`, up to but without `end`.
    pub(super) fn between(&'static self, start: impl AsRef<[u8]>, end: impl AsRef<[u8]>) -> Select<T> {
        Select(Query::between(self, start.as_ref().into(), end.as_ref().into()), PhantomData)
    }
}

/// A kind as the engines see it, without its record's type.
pub(super) trait Table: Sync {
    fn shape(&self) -> Shape;

    /// Each index's name, and whether it is unique, in the order of [`Row::entries`].
    fn indexes(&self) -> Vec<(&'static str, bool)>;

    fn parse(&'static self, json: &str) -> StoreResult<Row>;
}

pub(super) struct Shape {
    pub(super) name: &'static str,
    pub(super) owner: Option<&'static str>,
    pub(super) expires: bool,
    pub(super) part_of: Option<Parent>,
    pub(super) placement: Placement,
    pub(super) is_metered: bool,
    /// The parent to whose bytes a record's count.
    pub(super) counts_to: Option<Parent>,
}

impl<T: Record> Table for Kind<T> {
    fn shape(&self) -> Shape {
        Shape {
            name: self.name,
            owner: self.owner,
            expires: self.expiry.is_some(),
            part_of: self.part_of,
            placement: self.placement,
            is_metered: self.meter.is_some(),
            counts_to: self.part_of.filter(|_| self.weight.is_some()),
        }
    }

    fn indexes(&self) -> Vec<(&'static str, bool)> {
        let expiry = self.expiry.map(|_| (EXPIRY, false));
        self.indexes.iter().map(|index| (index.name, index.is_unique)).chain(expiry).collect()
    }

    fn parse(&'static self, json: &str) -> StoreResult<Row> {
        Ok(self.describe(&serde_json::from_str(json)?, json.into()))
    }
}

/// A record, with all that its kind derives from it.
pub(super) struct Row {
    pub(super) table: &'static dyn Table,
    pub(super) key: Vec<u8>,
    pub(super) record: String,
    pub(super) content: Option<Vec<u8>>,
    /// Its key in each index.
    pub(super) entries: Vec<(&'static str, Option<Vec<u8>>)>,
    pub(super) labels: Vec<String>,
    pub(super) meter: Option<Meter>,
    pub(super) weight: u64,
}

impl Row {
    pub(super) fn size(&self) -> usize {
        self.record.len() + self.content.as_ref().map_or(0, Vec::len)
    }
}

/// A range of one index, in order.
#[derive(Clone)]
pub(super) struct Query {
    pub(super) table: &'static dyn Table,
    pub(super) index: &'static str,
    pub(super) start: Vec<u8>,
    pub(super) end: Vec<u8>,
    pub(super) is_reversed: bool,
    /// Only records that have one of `labels`, or with `false` only those that have none. Needs an index.
    pub(super) has_label: bool,
    pub(super) labels: Vec<&'static str>,
    pub(super) offset: usize,
    pub(super) limit: usize,
    pub(super) with_content: bool,
    pub(super) with_parent: bool,
}

impl Query {
    fn between(table: &'static dyn Table, start: Vec<u8>, end: Vec<u8>) -> Query {
        Query {
            table,
            index: KEY,
            start,
            end,
            is_reversed: false,
            has_label: false,
            labels: Vec::new(),
            offset: 0,
            limit: usize::MAX,
            with_content: false,
            with_parent: false,
        }
    }

    pub(super) fn under(table: &'static dyn Table, prefix: &[u8]) -> Query {
        let end = match prefix.iter().rposition(|byte| *byte < u8::MAX) {
            Some(last) => key![&prefix[..last], [prefix[last] + 1]],
            // Longer than any key that is made of ids and hashes. Text has no such byte.
            None => vec![u8::MAX; 256],
        };
        Query::between(table, prefix.into(), end)
    }
}

/// A query that knows the type of its records.
pub(super) struct Select<T>(pub(super) Query, PhantomData<fn() -> T>);

impl<T> Select<T> {
    /// Takes the keys as those of `index`.
    pub(super) fn by(self, index: &Index<T>) -> Self {
        Select(Query { index: index.name, ..self.0 }, PhantomData)
    }

    pub(super) fn reversed(self) -> Self {
        Select(Query { is_reversed: true, ..self.0 }, PhantomData)
    }

    pub(super) fn page(self, offset: usize, limit: usize) -> Self {
        Select(Query { offset, limit, ..self.0 }, PhantomData)
    }

    /// Those with one of `labels`, unless that is empty.
    pub(super) fn labelled(self, labels: &[&'static str]) -> Self {
        Select(Query { has_label: !labels.is_empty(), labels: labels.into(), ..self.0 }, PhantomData)
    }

    pub(super) fn without_label(self, label: &'static str) -> Self {
        Select(Query { has_label: false, labels: vec![label], ..self.0 }, PhantomData)
    }

    pub(super) fn with_content(self) -> Self {
        Select(Query { with_content: true, ..self.0 }, PhantomData)
    }

    pub(super) fn with_parent(self) -> Self {
        Select(Query { with_parent: true, ..self.0 }, PhantomData)
    }

    /// The records that must go for one more to fit within `most`: all but those with the highest keys.
    pub(super) fn surplus(self, most: usize) -> Self {
        self.reversed().page(most.saturating_sub(1), usize::MAX)
    }
}
