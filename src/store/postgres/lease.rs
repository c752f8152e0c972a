//! One caller's use of a connection. Statements are queued, and travel together when an answer is needed.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::FuturesOrdered;
use futures_util::{StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;
use tokio_postgres::Row;
use tokio_postgres::types::FromSqlOwned;

use super::pool::{Connection, Pool, Pooled};
use super::values::{Params, json, params};
use crate::config::reached;
use crate::crypto::Digest;
use crate::model::UserId;
use crate::store::{StoreError, StoreResult};
use crate::telemetry::DATABASE_ROUND_TRIPS;

/// For migrations, backups and restores, whose statements take as long as the data needs.
const LONG_PATIENCE: Duration = Duration::from_secs(3600);

/// For whatever counts or adds to a user's rows.
pub(super) const USER_LOCK: &str = "user";

/// A transaction that is dropped without [`Lease::commit`] is rolled back.
pub(super) struct Lease {
    pool: Arc<Pool>,
    /// `None` once the connection has gone silent.
    held: Option<Pooled>,
    /// Keeps this replica's other callers for the same lock from taking a connection.
    turn: Option<OwnedSemaphorePermit>,
    queued: Vec<(&'static str, Params)>,
    in_transaction: bool,
    is_streaming: bool,
    patience: Duration,
}

/// `None` if the database has not answered in time.
type Answer<T> = Option<Result<T, tokio_postgres::Error>>;

impl Lease {
    pub(super) fn new(pool: Arc<Pool>, connection: Pooled) -> Lease {
        let patience = pool.patience();
        Lease {
            pool,
            held: Some(connection),
            turn: None,
            queued: Vec::new(),
            in_transaction: false,
            is_streaming: false,
            patience,
        }
    }

    /// At this level each statement sees all that was committed before it began, so a read that follows a lock is
    /// current.
    pub(super) fn begin(self) -> Lease {
        self.begin_as("BEGIN ISOLATION LEVEL READ COMMITTED")
    }

    pub(super) fn in_turn(mut self, turn: OwnedSemaphorePermit) -> Lease {
        self.turn = Some(turn);
        self
    }

    pub(super) fn begin_as(mut self, sql: &'static str) -> Lease {
        self.in_transaction = true;
        self.queue(sql, params![]);
        self
    }

    pub(super) fn unhurried(mut self) -> Lease {
        self.patience = LONG_PATIENCE;
        self.queue("SET LOCAL idle_in_transaction_session_timeout = 0", params![]);
        self.queue("SET LOCAL statement_timeout = 0", params![]);
        self
    }

    /// Waits for other replicas' transactions that hold the same lock. Unlike a row's, it needs no row.
    pub(super) fn lock(&mut self, subject: &str, key: impl AsRef<[u8]>) {
        self.queue("SELECT pg_advisory_xact_lock($1)", params![lock_number(subject, key)]);
    }

    /// For a transaction that has begun with another lock.
    pub(super) fn lock_user(&mut self, user: UserId) {
        self.lock(USER_LOCK, user);
    }

    pub(super) fn queue(&mut self, sql: &'static str, params: Params) {
        self.queued.push((sql, params));
    }

    /// Sends what is queued, and gives the rows of the last `N` statements.
    pub(super) async fn send<const N: usize>(&mut self) -> StoreResult<[Vec<Row>; N]> {
        let (queued, patience) = (std::mem::take(&mut self.queued), self.patience);
        let answer = pipeline(self.connection()?, &queued, patience).await;
        let mut results = self.judge(answer)?;
        let last = results.split_off(results.len().saturating_sub(N));
        last.try_into().map_err(|_| StoreError::new("fewer statements were sent than answers asked for"))
    }

    pub(super) async fn rows(&mut self, sql: &'static str, params: Params) -> StoreResult<Vec<Row>> {
        self.queue(sql, params);
        let [rows] = self.send().await?;
        Ok(rows)
    }

    pub(super) async fn records<T: DeserializeOwned>(
        &mut self,
        sql: &'static str,
        with: Params,
    ) -> StoreResult<Vec<T>> {
        records(&self.rows(sql, with).await?)
    }

    pub(super) async fn record<T: DeserializeOwned>(
        &mut self,
        sql: &'static str,
        with: Params,
    ) -> StoreResult<Option<T>> {
        record(&self.rows(sql, with).await?)
    }

    /// For a statement that gives one row of one column.
    pub(super) async fn value<T: FromSqlOwned>(&mut self, sql: &'static str, params: Params) -> StoreResult<T> {
        let rows = self.rows(sql, params).await?;
        Ok(rows.first().ok_or_else(|| StoreError::new("a row is missing"))?.try_get(0)?)
    }

    /// Hands over rows as they arrive, so that a table need not fit in memory.
    pub(super) async fn each(&mut self, sql: &str, mut take: impl FnMut(&Row) -> StoreResult<()>) -> StoreResult<()> {
        self.send::<0>().await?;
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
        self.send::<0>().await?;
        DATABASE_ROUND_TRIPS.inc();
        let answer = timeout(self.patience, self.connection()?.client.batch_execute(sql)).await.ok();
        self.judge(answer)
    }

    pub(super) async fn commit(mut self) -> StoreResult<()> {
        self.queue("COMMIT", params![]);
        self.send::<0>().await?;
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

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(connection) = self.held.take() else { return };
        if self.is_streaming || connection.client.is_closed() {
            drop(Pooled::take(connection));
        } else if self.in_transaction {
            self.pool.roll_back(connection);
        }
    }
}

pub(super) fn lock_number(subject: &str, key: impl AsRef<[u8]>) -> i64 {
    let [a, b, c, d, e, f, g, h, ..] = Digest::of([subject.as_bytes(), b"\0", key.as_ref()].concat()).0;
    i64::from_be_bytes([a, b, c, d, e, f, g, h])
}

fn silent() -> StoreError {
    StoreError::new(reached!(database_wait))
}

/// Once a statement of a transaction has failed, the server ignores the rest, and takes `COMMIT` as `ROLLBACK`.
async fn pipeline(
    Connection { client, prepared, .. }: &mut Connection,
    statements: &[(&'static str, Params)],
    patience: Duration,
) -> Answer<Vec<Vec<Row>>> {
    for (sql, _) in statements {
        if !prepared.contains_key(sql) {
            DATABASE_ROUND_TRIPS.inc();
            match timeout(patience, client.prepare(sql)).await.ok()? {
                Ok(statement) => _ = prepared.insert(sql, statement),
                Err(error) => return Some(Err(error)),
            }
        }
    }
    DATABASE_ROUND_TRIPS.inc_by(u64::from(!statements.is_empty()));
    // Each is sent when it is first polled, which is in this order.
    let mut answers = FuturesOrdered::new();
    for (sql, params) in statements {
        let (client, statement) = (&*client, &prepared[sql]);
        answers.push_back(async move { client.query(statement, &params.borrowed()).await });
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

/// The first column of each row.
pub(super) fn records<T: DeserializeOwned>(rows: &[Row]) -> StoreResult<Vec<T>> {
    rows.iter().map(|row| json(row, 0)).collect()
}

pub(super) fn record<T: DeserializeOwned>(rows: &[Row]) -> StoreResult<Option<T>> {
    rows.first().map(|row| json(row, 0)).transpose()
}
