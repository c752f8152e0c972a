//! The engine that several replicas share.
//!
//! Each kind has a table, and all SQL is made from the kinds' declarations. A lock travels with the first read, and
//! the writes with the commit, so most operations take two round trips or one. Every write is durable when it returns.

mod checkout;
mod connect;
mod format_1;
mod pool;
mod schema;
mod statements;
mod verify_ca;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use self::checkout::{Checkout, params};
pub use self::connect::Database;
use self::pool::Pool;
use super::backup::Writer;
use super::kind::{Query, key};
use super::transaction::{Engine, Found, Permits, Session, Write};
use super::{OpenError, StoreError, StoreResult};

pub(super) struct Postgres(Arc<Pool>);

impl Postgres {
    /// Checks and changes nothing.
    pub(super) fn connect(database: Database) -> Result<Postgres, OpenError> {
        Ok(Postgres(Pool::start(database)?))
    }
}

struct PostgresSession<'a> {
    pool: &'a Arc<Pool>,
    /// From the first lock on. Before that, a read gives its connection straight back.
    locked: Option<Checkout>,
}

impl PostgresSession<'_> {
    async fn transaction(&mut self) -> StoreResult<Checkout> {
        match self.locked.take() {
            Some(checkout) => Ok(checkout),
            None => Ok(self.pool.check_out().await?.begin()),
        }
    }

    async fn ask(&mut self, statements: Vec<checkout::Statement>) -> StoreResult<Vec<Vec<tokio_postgres::Row>>> {
        match &mut self.locked {
            Some(checkout) => checkout.ask(statements).await,
            None if statements.is_empty() => Ok(Vec::new()),
            None => self.pool.check_out().await?.ask(statements).await,
        }
    }
}

#[async_trait]
impl Session for PostgresSession<'_> {
    async fn lock(&mut self, number: i64) -> StoreResult<()> {
        let checkout = self.transaction().await?;
        self.locked.insert(checkout).lock(number);
        Ok(())
    }

    async fn read(&mut self, queries: Vec<Query>) -> StoreResult<Vec<Vec<Found<Vec<u8>>>>> {
        let statements = queries.into_iter().map(statements::select).collect();
        self.ask(statements).await?.iter().map(|rows| rows.iter().map(statements::found).collect()).collect()
    }

    async fn total(&mut self, kind: &str, class: u8, holder: Option<[u8; 16]>) -> StoreResult<u64> {
        let sql = "SELECT coalesce(sum(bytes), 0)::bigint FROM totals WHERE meter BETWEEN $1 AND $2";
        let [first, last] = [0, u8::MAX].map(|byte| key![kind, [0, class], holder.unwrap_or([byte; 16])]);
        let rows = self.ask(vec![(sql.into(), params![first, last])]).await?;
        Ok(rows[0][0].try_get::<_, i64>(0)?.max(0) as u64)
    }

    async fn commit(&mut self, writes: Vec<Write>, _: bool, _permits: Permits) -> StoreResult<()> {
        if writes.is_empty() && self.locked.is_none() {
            return Ok(());
        }
        let mut checkout = self.transaction().await?;
        statements::queue_writes(&mut checkout, writes);
        checkout.commit().await
    }
}

#[async_trait]
impl Engine for Postgres {
    fn session(&self) -> Box<dyn Session + '_> {
        Box::new(PostgresSession { pool: &self.0, locked: None })
    }

    fn database_wait(&self) -> Option<Duration> {
        Some(self.0.patience())
    }

    fn batch(&self) -> usize {
        1000
    }

    async fn purge(&self, query: Query) -> StoreResult<usize> {
        let (sql, params) = statements::purge(query);
        Ok(self.0.check_out().await?.rows(sql, params).await?.len())
    }

    async fn holders(&self, kind: &str, class: u8, above: u64) -> StoreResult<Vec<([u8; 16], u64)>> {
        let sql = "SELECT meter, bytes FROM totals WHERE meter BETWEEN $1 AND $2 AND bytes > $3";
        let [first, last] = [0, u8::MAX].map(|byte| key![kind, [0, class], [byte; 16]]);
        let rows = self.0.check_out().await?.rows(sql, params![first, last, statements::number(above)]).await?;
        let holder = |row: &tokio_postgres::Row| {
            let holder =
                row.try_get::<_, &[u8]>(0)?.last_chunk().ok_or_else(|| StoreError::damaged("a total's key"))?;
            Ok((*holder, row.try_get::<_, i64>(1)? as u64))
        };
        rows.iter().map(holder).collect()
    }

    fn needs_restart(&self, _: Duration) -> bool {
        false
    }

    async fn flush(&self) -> StoreResult<()> {
        Ok(())
    }

    async fn size(&self) -> StoreResult<u64> {
        let sql = "SELECT CASE current_setting('transaction_read_only')
                   WHEN 'off' THEN pg_database_size(current_database()) END";
        let size = self.0.check_out().await?.value::<Option<i64>>(sql, params![]).await?;
        size.map(|size| size as u64).ok_or_else(|| StoreError::unavailable("the database does not allow writes"))
    }

    async fn copy(&self, to: &mut Writer<'_>) -> StoreResult<()> {
        schema::copy(self.0.check_out().await?, to).await
    }
}
