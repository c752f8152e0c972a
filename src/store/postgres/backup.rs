//! Every table as a backup's entries, and back.

use tokio_postgres::Row;

use super::connect::APPLICATION;
use super::lease::Lease;
use super::values::{json, key, params};
use super::{
    PostgresStore, accounts, audit, clients, controllers, exports, files, grants, links, quotas, runs, schema,
    sessions, tokens,
};
use crate::crypto::{Digest, Sealed};
use crate::model::{FileId, RecordId, TokenId, UserId, WorkspaceId};
use crate::store::backup::{Content, Entry, Reader, RestoreError, Writer};
use crate::store::{StoreError, StoreResult};

/// How much of a backup is sent in one round trip.
const SEND_BYTES: u64 = 1 << 20;

type Source = (&'static str, fn(&Row) -> StoreResult<Entry>);

/// What a row refers to comes before it.
const SOURCES: &[Source] = &[
    ("SELECT record FROM users", |row| Ok(Entry::User(json(row, 0)?))),
    ("SELECT id, record FROM workspaces", |row| Ok(Entry::Workspace(WorkspaceId(key(row, 0)?), json(row, 1)?))),
    ("SELECT user_id, deleted_at FROM erasures", |row| Ok(Entry::Erasure(UserId(key(row, 0)?), json(row, 1)?))),
    ("SELECT hash, record FROM links", |row| Ok(Entry::Link(Digest(key(row, 0)?), json(row, 1)?))),
    ("SELECT hash, record FROM sessions", |row| Ok(Entry::Session(Digest(key(row, 0)?), json(row, 1)?))),
    ("SELECT key, record FROM guesses", |row| Ok(Entry::Guesses(Digest(key(row, 0)?), json(row, 1)?))),
    ("SELECT record, refresh FROM tokens", |row| Ok(Entry::Token(json(row, 0)?, json(row, 1)?))),
    ("SELECT hash, record FROM bearers ORDER BY place", |row| Ok(Entry::Bearer(Digest(key(row, 0)?), json(row, 1)?))),
    ("SELECT user_id, token, spent, record FROM successors", |row| {
        Ok(Entry::Successor(UserId(key(row, 0)?), TokenId(key(row, 1)?), Digest(key(row, 2)?), json(row, 3)?))
    }),
    ("SELECT hash, record FROM codes", |row| Ok(Entry::Code(Digest(key(row, 0)?), json(row, 1)?))),
    ("SELECT record FROM clients", |row| Ok(Entry::Client(json(row, 0)?))),
    ("SELECT record FROM registrations", |row| Ok(Entry::Registrations(json(row, 0)?))),
    ("SELECT user_id, record FROM controllers", |row| Ok(Entry::Controller(UserId(key(row, 0)?), json(row, 1)?))),
    ("SELECT hash, content FROM documents WHERE hash IN (SELECT unnest(c.documents) FROM controllers c)", |row| {
        Ok(Entry::Document(Digest(key(row, 0)?), content(row, 1)?))
    }),
    ("SELECT user_id, record FROM quotas", |row| Ok(Entry::Quota(UserId(key(row, 0)?), json(row, 1)?))),
    ("SELECT head, sealed FROM audit_blocks", |row| audit::block(row).map(Entry::Block)),
    ("SELECT number, fate, sealed, block FROM audit_changes", |row| {
        Ok(Entry::Change(RecordId(key(row, 3)?), audit::change(row)?))
    }),
    ("SELECT record, report FROM runs", |row| {
        Ok(Entry::Run(json(row, 0)?, row.try_get::<_, Option<Vec<u8>>>(1)?.map(Sealed)))
    }),
    ("SELECT record FROM files WHERE whole", |row| Ok(Entry::File(json(row, 0)?))),
    ("SELECT file, position, sealed FROM chunks JOIN files ON file = id WHERE whole", |row| {
        Ok(Entry::Chunk(FileId(key(row, 0)?), row.try_get::<_, i64>(1)? as u32, Sealed(row.try_get(2)?)))
    }),
    ("SELECT record, program FROM exports", |row| Ok(Entry::Export(json(row, 0)?, Sealed(row.try_get(1)?)))),
    ("SELECT workspace, record FROM export_allowances", |row| {
        Ok(Entry::ExportAllowance(WorkspaceId(key(row, 0)?), json(row, 1)?))
    }),
];

fn content(row: &Row, column: usize) -> StoreResult<Content> {
    Ok(Content(row.try_get::<_, Vec<u8>>(column)?.into()))
}

pub(super) async fn export(lease: Lease, to: &mut Writer<'_>) -> StoreResult<()> {
    let mut snapshot = lease.begin_as("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").unhurried();
    let header = match schema::read(&mut snapshot).await.map_err(StoreError::new)? {
        Some((header, applied)) if schema::is_current(applied) => header,
        Some(_) => return Err(StoreError::new("the database is an older release's: back it up with that release")),
        None => return Err(StoreError::new("the database holds no store: check database_url")),
    };
    to.begin(&header)?;
    for (sql, entry) in SOURCES {
        snapshot.each(sql, |row| to.write(&entry(row)?)).await?;
    }
    snapshot.commit().await
}

fn import(tx: &mut Lease, entry: Entry) {
    match entry {
        Entry::User(user) => accounts::put(tx, &user),
        Entry::Workspace(id, workspace) => accounts::put_workspace(tx, id, &workspace),
        Entry::Erasure(user, deleted_at) => accounts::put_erasure(tx, user, deleted_at),
        Entry::Link(hash, link) => links::put(tx, hash, &link),
        Entry::Session(hash, session) => sessions::put(tx, hash, &session),
        Entry::Guesses(key, guesses) => sessions::put_guesses(tx, key, guesses),
        Entry::Token(token, refresh) => tokens::put(tx, &token, refresh.as_ref()),
        Entry::Bearer(hash, bearer) => tokens::put_bearer(tx, hash, &bearer),
        Entry::Successor(user, grant, spent, successor) => grants::put_successor(tx, user, grant, spent, &successor),
        Entry::Code(hash, code) => grants::put_code(tx, hash, &code),
        Entry::Client(client) => clients::put(tx, &client),
        Entry::Registrations(count) => clients::put_count(tx, &count),
        Entry::Controller(user, controller) => controllers::put(tx, user, &controller),
        Entry::Document(hash, Content(content)) => controllers::put_document(tx, hash, &content),
        Entry::Quota(user, quota) => quotas::put(tx, user, quota),
        Entry::Block(block) => audit::put(tx, &block),
        Entry::Change(block, change) => audit::put_changes(tx, block, &[change]),
        Entry::Run(run, report) => runs::put(tx, &run, report),
        Entry::File(file) => files::put(tx, &file),
        Entry::Chunk(file, position, chunk) => files::put_chunk(tx, file, position, &chunk),
        Entry::Export(export, program) => exports::put(tx, &export, &program),
        Entry::ExportAllowance(workspace, allowance) => exports::put_allowance(tx, workspace, allowance),
    }
}

/// A gateway that has started here has left a header and a setup link, and strangers may have left more.
const CLEAR: &str = "TRUNCATE workspaces, erasures, links, sessions, guesses, tokens, codes, clients, registrations,
    controllers, documents, quotas, audit_blocks, audit_usage, runs, files, exports, export_allowances CASCADE";

impl PostgresStore {
    /// One transaction, which also makes the tables.
    pub async fn restore(&self, from: &mut Reader<'_>) -> Result<(), RestoreError> {
        let mut tx = self.begin().await?.unhurried();
        tx.lock("schema", []);
        let applied = schema::read(&mut tx).await?.map_or(0, |(_, applied)| applied);
        if applied > 0 {
            if tx.value("SELECT EXISTS (SELECT FROM users)", params![]).await? {
                return Err(RestoreError::NotEmpty);
            }
            // It would go on sealing with the data key that is about to be replaced.
            let gateways = "SELECT EXISTS (SELECT FROM pg_stat_activity
                            WHERE datname = current_database() AND application_name = $1 AND pid <> pg_backend_pid())";
            if tx.value(gateways, params![APPLICATION]).await? {
                return Err(RestoreError::InUse);
            }
        }
        schema::migrate(&mut tx, applied, from.header()).await?;
        tx.script(CLEAR).await?;
        let mut sent = 0;
        while let Some(entry) = from.entry()? {
            import(&mut tx, entry);
            if from.bytes_read() > sent + SEND_BYTES {
                tx.send::<0>().await?;
                sent = from.bytes_read();
            }
        }
        // Until then the planner would take every table for empty.
        tx.script("ANALYZE").await?;
        Ok(tx.commit().await?)
    }
}
