//! The SQL for a kind, made from its declaration.

use std::fmt::Write as _;

use super::checkout::{Checkout, Params, Statement, params};
use crate::store::StoreResult;
use crate::store::kind::{EXPIRY, KEY, Parent, Query, Row, Table, key};
use crate::store::transaction::{Found, Mode, Write, lock_number};

/// Format 1 had no table of such a name, so every statement of its releases fails.
pub(super) fn name(table: &dyn Table) -> String {
    format!("{}_records", table.shape().name)
}

fn column(index: &str) -> String {
    if index == KEY { KEY.into() } else { format!("by_{index}") }
}

pub(super) fn number(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// Makes the table, or adds what it lacks. `json` is used since `jsonb` refuses `\u0000`, which users can type.
pub(super) fn create(table: &dyn Table) -> String {
    let shape = table.shape();
    let name = name(table);
    let mut sql = format!(
        "CREATE TABLE IF NOT EXISTS {name} (
             weight bigint NOT NULL, part_bytes bigint NOT NULL DEFAULT 0,
             bytes bigint GENERATED ALWAYS AS (weight + part_bytes + coalesce(length(content), 0)) STORED,
             key bytea PRIMARY KEY, record json NOT NULL, content bytea, labels text[] NOT NULL, meter bytea);
         ALTER TABLE {name} ALTER content SET STORAGE EXTERNAL;"
    );
    let mut add_indexed = |column: String, definition: &str, unique: &str| {
        let _ = write!(
            sql,
            "ALTER TABLE {name} ADD IF NOT EXISTS {column} bytea {definition};
             CREATE {unique} INDEX IF NOT EXISTS {name}_{column} ON {name} ({column}) WHERE {column} IS NOT NULL;"
        );
    };
    for (index, is_unique) in table.indexes() {
        add_indexed(column(index), "", if is_unique { "UNIQUE" } else { "" });
    }
    if let Some(Parent { table, key_length }) = shape.part_of {
        let parent = self::name(table);
        let definition =
            format!("GENERATED ALWAYS AS (substr(key, 1, {key_length})) STORED REFERENCES {parent} ON DELETE CASCADE");
        add_indexed("parent".into(), &definition, "");
    }
    if shape.is_metered {
        // At the commit, so that nobody holds a total while they wait for a row.
        let _ = write!(
            sql,
            "DROP TRIGGER IF EXISTS count_bytes ON {name};
             CREATE CONSTRAINT TRIGGER count_bytes AFTER INSERT OR UPDATE OR DELETE ON {name}
             INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION count_bytes();"
        );
    }
    sql
}

/// What follows `SELECT` and its columns.
fn chosen(query: Query) -> (String, Params) {
    let Query { table, index, start, end, is_reversed, has_label, labels, offset, limit, .. } = query;
    let column = column(index);
    let order = if is_reversed { "DESC" } else { "ASC" };
    let sql = format!(
        "FROM {} AS found WHERE {column} >= $1 AND {column} < $2 AND (labels && $3) = $4
         ORDER BY {column} {order} OFFSET $5 LIMIT $6",
        name(table)
    );
    (sql, params![start, end, labels, has_label, number(offset), number(limit)])
}

pub(super) fn select(query: Query) -> Statement {
    let content = if query.with_content { "content" } else { "NULL::bytea" };
    let parent = match query.table.shape().part_of.filter(|_| query.with_parent) {
        Some(parent) => format!("(SELECT record::text FROM {} WHERE key = found.parent)", name(parent.table)),
        None => "NULL::text".into(),
    };
    let (chosen, params) = chosen(query);
    (format!("SELECT record::text, {content}, bytes, {parent} {chosen}"), params)
}

/// From a row of [`select`].
pub(super) fn found(row: &tokio_postgres::Row) -> StoreResult<Found<Vec<u8>>> {
    Ok(Found {
        record: row.try_get::<_, String>(0)?.into(),
        content: row.try_get::<_, Option<Vec<u8>>>(1)?.filter(|content| !content.is_empty()),
        bytes: row.try_get::<_, i64>(2)? as u64,
        parent: row.try_get::<_, Option<String>>(3)?.map(String::into_bytes),
    })
}

/// Gives a row for each that it deletes. The sweep passes by those that another replica is working on.
pub(super) fn purge(query: Query) -> Statement {
    let name = name(query.table);
    let skip = if query.index == EXPIRY { "SKIP LOCKED" } else { "" };
    // Two sweeps would lock the totals of many holders in different orders.
    let alone = match query.index == EXPIRY && query.table.shape().is_metered {
        true => format!("(SELECT pg_try_advisory_xact_lock({})) AND", lock_number("sweep", name.as_bytes())),
        false => String::new(),
    };
    let (chosen, params) = chosen(query);
    let keys = format!("ARRAY(SELECT key {chosen} FOR UPDATE {skip})");
    (format!("DELETE FROM {name} WHERE {alone} key = ANY({keys}) RETURNING true"), params)
}

fn put(row: Row, mode: Mode) -> Statement {
    let name = name(row.table);
    let meter = row.meter.map(|meter| key![row.table.shape().name, [0, meter.class], meter.holder]);
    let mut params = params![row.key, row.content, row.record, row.labels, meter, number(row.weight)];
    let mut columns = String::from("record, labels, meter, weight");
    let mut values = String::from("$3::text::json, $4, $5, $6");
    for (index, entry) in row.entries {
        params.push(Box::new(entry));
        let _ = write!(columns, ", {}", column(index));
        let _ = write!(values, ", ${}", params.len());
    }
    let content =
        if mode == Mode::KeepContent { "coalesce(stored.content, $2)" } else { "coalesce($2, stored.content)" };
    let set = format!("SET (content, {columns}) = ({content}, {values})");
    let sql = match mode {
        Mode::Replace => format!("UPDATE {name} AS stored {set} WHERE key = $1"),
        _ => format!(
            "INSERT INTO {name} AS stored (key, content, {columns}) VALUES ($1, $2, {values})
             ON CONFLICT (key) DO UPDATE {set}"
        ),
    };
    (sql, params)
}

/// The part's kind and its parent's key, if the write can change that parent's bytes.
fn counted(write: &Write) -> Option<(&'static str, Vec<u8>)> {
    let (table, key) = write.target();
    let shape = table.shape();
    let keeps_size = matches!(write, Write::Put(row, Mode::Replace) if row.content.is_none());
    shape.counts_to.filter(|_| !keeps_size).map(|parent| (shape.name, key[..parent.key_length].into()))
}

/// Every writer takes a parent before its parts, and in a statement of its own, so that the next one sees the parts
/// as they are once the lock is held.
fn lock_parent(parts: &[Write]) -> Option<Statement> {
    let (_, parent_key) = counted(parts.first()?)?;
    let parent = name(parts[0].target().0.shape().counts_to?.table);
    Some((format!("SELECT FROM {parent} WHERE key = $1 FOR NO KEY UPDATE"), params![parent_key]))
}

/// Takes the bytes of one parent's `parts` off it, or with a `sign` of 1 adds them.
fn count_to_parent(parts: &[Write], sign: i64) -> Option<Statement> {
    let (_, parent_key) = counted(parts.first()?)?;
    let (table, _) = parts[0].target();
    let sql = format!(
        "UPDATE {} SET part_bytes = part_bytes + $3 * parts.total
         FROM (SELECT sum(bytes)::bigint AS total FROM {} WHERE key = ANY($2)) AS parts
         WHERE key = $1 AND parts.total IS NOT NULL",
        name(table.shape().counts_to?.table),
        name(table)
    );
    let keys: Vec<_> = parts.iter().map(|part| part.target().1.to_vec()).collect();
    Some((sql, params![parent_key, keys, sign]))
}

/// A parent is updated once for a series of its parts, since each update of a row slows the next in the transaction.
pub(super) fn queue_writes(checkout: &mut Checkout, writes: Vec<Write>) {
    let series = writes.chunk_by(|one, next| counted(one) == counted(next));
    let around = |parts| [lock_parent(parts), count_to_parent(parts, -1), count_to_parent(parts, 1)];
    let series: Vec<_> = series.map(|parts| (parts.len(), around(parts))).collect();
    let mut statements = writes.into_iter().map(|write| match write {
        Write::Put(row, mode) => put(row, mode),
        Write::Remove(table, key) => (format!("DELETE FROM {} WHERE key = $1", name(table)), params![key]),
    });
    for (length, [lock, before, after]) in series {
        for (sql, params) in lock.into_iter().chain(before).chain(statements.by_ref().take(length)).chain(after) {
            checkout.queue(sql, params);
        }
    }
}
