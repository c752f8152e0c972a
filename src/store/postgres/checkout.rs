//! One caller's use of a connection. Statements are queued, and travel together when an answer is needed.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::FuturesOrdered;
use futures_util::{StreamExt, TryStreamExt};
use tokio::time::timeout;
use tokio_postgres::Row;
use tokio_postgres::types::{FromSqlOwned, ToSql};

use super::pool::{Connection, Pool, Pooled};
use crate::config::reached;
use crate::store::{StoreError, StoreResult};
use crate::telemetry::DATABASE_ROUND_TRIPS;

/// They own their values, so that a statement can wait in a queue.
pub(super) type Params = Vec<Box<dyn ToSql + Send + Sync>>;

pub(super) type Statement = (String, Params);

macro_rules! params {
    ($($value:expr),*) => { vec![$(Box::new($value) as Box<dyn tokio_postgres::types::ToSql + Send + Sync>),*] };
}
pub(super) use params;

/// For migrations, backups and restores, whose statements take as long as the data needs.
const LONG_PATIENCE: Duration = Duration::from_secs(3600);

/// A transaction that is dropped without [`Checkout::commit`] is rolled back.
pub(super) struct Checkout {
    pool: Arc<Pool>,
    /// `None` once the connection has gone silent.
    held: Option<Pooled>,
    queued: Vec<Statement>,
    in_transaction: bool,
    is_streaming: bool,
    patience: Duration,
}

/// `None` if the database has not answered in time.
type Answer<T> = Option<Result<T, tokio_postgres::Error>>;

impl Checkout {
    pub(super) fn new(pool: Arc<Pool>, connection: Pooled) -> Checkout {
        let patience = pool.patience();
        Checkout {
            pool,
            held: Some(connection),
            queued: Vec::new(),
            in_transaction: false,
            is_streaming: false,
            patience,
        }
    }

    /// At this level each statement sees all that was committed before it began, so a read that follows a lock is
    /// current.
    pub(super) fn begin(self) -> Checkout {
        self.begin_as("BEGIN ISOLATION LEVEL READ COMMITTED")
    }

    pub(super) fn begin_as(mut self, sql: &'static str) -> Checkout {
        self.in_transaction = true;
        self.queue(sql, params![]);
        self
    }

    pub(super) fn unhurried(mut self) -> Checkout {
        self.patience = LONG_PATIENCE;
        self.queue("SET LOCAL idle_in_transaction_session_timeout = 0", params![]);
        self.queue("SET LOCAL statement_timeout = 0", params![]);
        self
    }

    /// Waits for other replicas' transactions that hold the same lock. Unlike a row's, it needs no row.
    pub(super) fn lock(&mut self, number: i64) {
        self.queue("SELECT pg_advisory_xact_lock($1)", params![number]);
    }

    pub(super) fn queue(&mut self, sql: impl Into<String>, params: Params) {
        self.queued.push((sql.into(), params));
    }

    /// Sends what is queued and then `statements`, and gives the rows of those.
    pub(super) async fn ask(&mut self, statements: Vec<Statement>) -> StoreResult<Vec<Vec<Row>>> {
        let mut queued = std::mem::take(&mut self.queued);
        let earlier = queued.len();
        queued.extend(statements);
        let patience = self.patience;
        let answer = pipeline(self.connection()?, &queued, patience).await;
        Ok(self.judge(answer)?.split_off(earlier))
    }

    pub(super) async fn rows(&mut self, sql: impl Into<String>, params: Params) -> StoreResult<Vec<Row>> {
        Ok(self.ask(vec![(sql.into(), params)]).await?.remove(0))
    }

    /// For a statement that gives one row of one column.
    pub(super) async fn value<T: FromSqlOwned>(&mut self, sql: impl Into<String>, params: Params) -> StoreResult<T> {
        Ok(self.rows(sql, params).await?[0].try_get(0)?)
    }

    /// Hands over rows as they arrive, so that a table need not fit in memory.
    pub(super) async fn each(&mut self, sql: &str, mut take: impl FnMut(&Row) -> StoreResult<()>) -> StoreResult<()> {
        self.ask(Vec::new()).await?;
        // Until the last row has come, the connection is no use to anyone else.
        self.is_streaming = true;
        DATABASE_ROUND_TRIPS.inc();
        let rows = timeout(self.patience, self.connection()?.client.query_raw(sql, [0i64; 0])).await;
        let rows = rows.map_err(|_| silent())??;
        let mut rows = std::pin::pin!(rows);
        while let Some(row) = timeout(self.patience, rows.try_next()).await.map_err(|_| silent())?? {
            take(&row)?;
        }
        self.is_streaming = false;
        Ok(())
    }

    /// Several statements without parameters.
    pub(super) async fn script(&mut self, sql: &str) -> StoreResult<()> {
        self.ask(Vec::new()).await?;
        DATABASE_ROUND_TRIPS.inc();
        let answer = timeout(self.patience, self.connection()?.client.batch_execute(sql)).await.ok();
        self.judge(answer)
    }

    pub(super) async fn commit(mut self) -> StoreResult<()> {
        self.queue("COMMIT", params![]);
        self.ask(Vec::new()).await?;
        self.in_transaction = false;
        Ok(())
    }

    fn connection(&mut self) -> StoreResult<&mut Connection> {
        self.held.as_deref_mut().ok_or_else(silent)
    }

    fn judge<T>(&mut self, answer: Answer<T>) -> StoreResult<T> {
        match answer {
            Some(Ok(_)) => self.pool.note_answer(),
            Some(Err(_)) => {}
            None => {
                drop(self.held.take().map(Pooled::take));
                self.pool.distrust();
            }
        }
        Ok(answer.ok_or_else(silent)??)
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        let Some(connection) = self.held.take() else { return };
        if self.is_streaming || connection.client.is_closed() {
            drop(Pooled::take(connection));
        } else if self.in_transaction {
            self.pool.roll_back(connection);
        }
    }
}

fn silent() -> StoreError {
    StoreError::unavailable(reached!(database_wait))
}

/// Once a statement of a transaction has failed, the server ignores the rest, and takes `COMMIT` as `ROLLBACK`.
async fn pipeline(
    Connection { client, prepared, .. }: &mut Connection,
    statements: &[Statement],
    patience: Duration,
) -> Answer<Vec<Vec<Row>>> {
    for (sql, _) in statements {
        if !prepared.contains_key(sql) {
            DATABASE_ROUND_TRIPS.inc();
            match timeout(patience, client.prepare(sql)).await.ok()? {
                Ok(statement) => _ = prepared.insert(sql.clone(), statement),
                Err(error) => return Some(Err(error)),
            }
        }
    }
    DATABASE_ROUND_TRIPS.inc_by(u64::from(!statements.is_empty()));
    // Each is sent when it is first polled, which is in this order.
    let mut answers = FuturesOrdered::new();
    for (sql, params) in statements {
        let client = &*client;
        let statement = &prepared[sql];
        let params: Vec<&(dyn ToSql + Sync)> = params.iter().map(|value| &**value as _).collect();
        answers.push_back(async move { client.query(statement, &params).await });
    }
    let mut results = Vec::with_capacity(statements.len());
    while let Some(answer) = timeout(patience, answers.next()).await.ok()? {
        match answer {
            Ok(rows) => results.push(rows),
            Err(error) => return Some(Err(error)),
        }
    }
    Some(Ok(results))
}
