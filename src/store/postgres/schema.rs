//! The header, and the migrations that make the tables.

use std::sync::Arc;

use super::lease::Lease;
use super::pool::Pool;
use super::values::{Json, params};
use crate::crypto::Vault;
use crate::store::{Header, MasterKeys, OpenError};

/// A released migration never changes: add another. Replicas of the release before go on running meanwhile.
const MIGRATIONS: &[&str] = &[include_str!("migrations/0001.sql")];

/// Replicas that start together take turns, and all but the first find nothing to do.
pub(super) async fn open(pool: Arc<Pool>, keys: MasterKeys) -> Result<Vault, OpenError> {
    let mut tx = pool.lease().await?.begin().unhurried();
    tx.lock("schema", []);
    let (header, applied) = read(&mut tx).await?.unwrap_or_else(|| (Header::create(&keys.current), 0));
    let (vault, rewrapped) = header.open(&keys)?;
    if rewrapped.is_some() || applied < MIGRATIONS.len() {
        migrate(&mut tx, applied, rewrapped.as_ref().unwrap_or(&header)).await?;
    }
    tx.commit().await?;
    Ok(vault)
}

/// The header, and how many migrations have been applied. `None` in a database without a store.
pub(super) async fn read(tx: &mut Lease) -> Result<Option<(Header, usize)>, OpenError> {
    // Unlike `to_regclass`, this sees a table that another replica has made while this one waited for the lock.
    let exists = "SELECT EXISTS (SELECT FROM pg_tables WHERE tablename = 'store' AND schemaname = current_schema())";
    if !tx.value::<bool>(exists, params![]).await? {
        return Ok(None);
    }
    let rows = tx.rows("SELECT header::text, migrations FROM store", params![]).await?;
    let row = rows.first().ok_or(OpenError::Damaged)?;
    let (Ok(header), Ok(applied)) = (row.try_get::<_, &str>(0), row.try_get::<_, i64>(1)) else {
        return Err(OpenError::Damaged);
    };
    let header = Header::parse(header.as_bytes())?;
    if applied as usize > MIGRATIONS.len() {
        return Err(OpenError::NewerTables);
    }
    Ok(Some((header, applied as usize)))
}

pub(super) fn is_current(applied: usize) -> bool {
    applied == MIGRATIONS.len()
}

pub(super) async fn migrate(tx: &mut Lease, applied: usize, header: &Header) -> Result<(), OpenError> {
    for migration in &MIGRATIONS[applied..] {
        tx.script(migration).await?;
    }
    tx.queue("DELETE FROM store", params![]);
    tx.queue("INSERT INTO store (header, migrations) VALUES ($1, $2)", params![Json(header), MIGRATIONS.len()]);
    Ok(())
}
