//! A database of format 1, read as the entries of a backup.

use super::checkout::{Checkout, params};
use super::schema::Import;
use crate::store::StoreResult;
use crate::store::backup::Writer;
use crate::store::format_1::Upgrade;

const TABLES: &str = "users, workspaces, erasures, links, sessions, guesses, tokens, bearers, successors, codes, clients,
    registrations, controllers, documents, quotas, audit_blocks, audit_changes, audit_usage, runs, files, chunks, exports,
    export_allowances";

/// Each entry's name, and a statement that gives such entries as text. What an entry refers to comes before it.
fn sources() -> [(&'static str, String); 22] {
    let hex = |column: &str| format!("encode({column}, 'hex')");
    let base64 = |column: &str| format!(r"replace(encode({column}, 'base64'), E'\n', '')");
    let list = |members: &[&str]| format!("json_build_array({})", members.join(", "));
    let keyed = |key: &str| list(&[&hex(key), "record"]);
    let block = format!("json_build_object('head', head, 'sealed', {}, 'changes', '[]'::json)", base64("sealed"));
    let change = format!("json_build_object('number', number, 'fate', fate, 'sealed', {})", base64("sealed"));
    let used_documents = "documents WHERE hash IN (SELECT unnest(c.documents) FROM controllers c)";
    let whole_chunks = "chunks WHERE file IN (SELECT id FROM files WHERE whole)";
    let sources = [
        ("user", "record".into(), "users"),
        ("workspace", keyed("id"), "workspaces"),
        ("erasure", list(&[&hex("user_id"), "deleted_at"]), "erasures"),
        ("link", keyed("hash"), "links"),
        ("session", keyed("hash"), "sessions"),
        ("guesses", keyed("key"), "guesses"),
        ("token", list(&["record", "refresh"]), "tokens"),
        ("bearer", keyed("hash"), "bearers ORDER BY user_id, token, place"),
        ("successor", list(&[&hex("user_id"), &hex("token"), &hex("spent"), "record"]), "successors"),
        ("code", keyed("hash"), "codes"),
        ("client", "record".into(), "clients"),
        ("registrations", "record".into(), "registrations"),
        ("controller", keyed("user_id"), "controllers"),
        ("document", list(&[&hex("hash"), &base64("content")]), used_documents),
        ("quota", keyed("user_id"), "quotas"),
        ("block", block, "audit_blocks"),
        ("change", list(&[&hex("block"), &change]), "audit_changes ORDER BY block"),
        ("run", list(&["record", &base64("report")]), "runs"),
        ("file", "record".into(), "files WHERE whole"),
        ("chunk", list(&[&hex("file"), "position", &base64("sealed")]), whole_chunks),
        ("export", list(&["record", &base64("program")]), "exports"),
        ("export_allowance", keyed("workspace"), "export_allowances"),
    ];
    sources.map(|(name, value, from)| (name, format!("SELECT json_build_object('{name}', {value})::text FROM {from}")))
}

fn entry(row: &tokio_postgres::Row) -> StoreResult<serde_json::Value> {
    Ok(serde_json::from_str(row.try_get(0)?)?)
}

pub(super) async fn copy(snapshot: &mut Checkout, to: &mut Writer<'_>) -> StoreResult<()> {
    for (_, sql) in sources() {
        snapshot.each(&sql, |row| to.entry(&entry(row)?)).await?;
    }
    Ok(())
}

/// A replica of format 1 that is still running waits from here on, and then finds its tables gone. So nothing that it
/// was told is stored can be left behind.
pub(super) async fn migrate(tx: &mut Checkout) -> StoreResult<()> {
    // Such a replica may hold one table while it waits for another.
    let lock = format!("BEGIN LOCK {TABLES}; EXIT; EXCEPTION WHEN deadlock_detected THEN END");
    tx.script(&format!("DO $$ BEGIN LOOP {lock}; END LOOP; END $$")).await?;
    let mut import = Import::begin(tx).await?;
    let mut upgrade = Upgrade::default();
    for (name, sql) in sources() {
        // A cursor leaves the connection free for the writes.
        tx.script(&format!("DECLARE entries NO SCROLL CURSOR FOR {sql}")).await?;
        let fetch = if name == "document" { "FETCH 1 FROM entries" } else { "FETCH 64 FROM entries" };
        while let rows @ [_, ..] = &tx.rows(fetch, params![]).await?[..] {
            for row in rows {
                import.add(tx, upgrade.row(entry(row)?)?).await?;
            }
        }
        tx.script("CLOSE entries").await?;
    }
    import.finish(tx).await?;
    drop_tables(tx).await
}

pub(super) async fn drop_tables(tx: &mut Checkout) -> StoreResult<()> {
    tx.script(&format!("DROP TABLE {TABLES}; DROP FUNCTION count_audit_bytes")).await
}
