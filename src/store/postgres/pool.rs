//! Connections to the database. They live on a thread of their own, since the threads that use them come and go.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use deadpool::managed::{self, Manager, Metrics, Object, PoolError, QueueMode, RecycleError, RecycleResult};
use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Statement};

use super::checkout::Checkout;
use super::connect::{Database, describe};
use crate::config::reached;
use crate::store::{StoreError, StoreResult};

/// While the database is away, one caller in this time tries it, and the others are refused at once.
const RETRY_EVERY: Duration = Duration::from_millis(250);

/// How long the server is not asked again, after it had no room for another connection.
const FULL_FOR: Duration = Duration::from_secs(2);

/// How often a caller looks for an idle connection meanwhile.
const LOOK_EVERY: Duration = Duration::from_millis(5);

pub(super) struct Pool {
    connections: managed::Pool<Dialler>,
    /// When it was last tried, and why that failed.
    outage: Mutex<Option<(Instant, String)>>,
    _keeps_thread: oneshot::Sender<()>,
}

pub(super) struct Connection {
    pub(super) client: Client,
    pub(super) prepared: HashMap<String, Statement>,
    _keeps_open: oneshot::Sender<()>,
}

/// Goes back to the pool when it is dropped.
pub(super) type Pooled = Object<Dialler>;

pub(super) struct Dialler {
    database: Database,
    runtime: Handle,
    /// When the server last had no room, and its words.
    full: Mutex<Option<(Instant, String)>>,
}

pub(super) enum DialError {
    Full(String),
    Silent,
    Failed(String),
}

impl Manager for Dialler {
    type Type = Connection;
    type Error = DialError;

    async fn create(&self) -> Result<Connection, DialError> {
        if let Some((_, cause)) = self.full.lock().as_ref().filter(|(since, _)| since.elapsed() < FULL_FOR) {
            return Err(DialError::Full(cause.clone()));
        }
        let database = self.database.clone();
        let dialled = self.runtime.spawn(async move { timeout(database.wait, database.dial()).await });
        match dialled.await.map_err(|panic| DialError::Failed(panic.to_string()))? {
            Ok(Ok((client, _keeps_open))) => Ok(Connection { client, prepared: HashMap::new(), _keeps_open }),
            Ok(Err(error)) if error.code() == Some(&SqlState::TOO_MANY_CONNECTIONS) => {
                let cause = describe(&error);
                tracing::warn!(
                    cause,
                    "no room for another connection: raise max_connections, or lower limits.database_connections"
                );
                *self.full.lock() = Some((Instant::now(), cause.clone()));
                Err(DialError::Full(cause))
            }
            Ok(Err(error)) => Err(DialError::Failed(describe(&error))),
            Err(_) => Err(DialError::Silent),
        }
    }

    async fn recycle(&self, connection: &mut Connection, _: &Metrics) -> RecycleResult<DialError> {
        if connection.client.is_closed() { Err(RecycleError::message("closed")) } else { Ok(()) }
    }
}

impl Pool {
    pub(super) fn start(database: Database) -> io::Result<Arc<Pool>> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let size = database.connections;
        let dialler = Dialler { database, runtime: runtime.handle().clone(), full: Mutex::default() };
        // The newest first, so that those which a quiet time does not need stay idle, and are closed.
        let connections = managed::Pool::builder(dialler).max_size(size).queue_mode(QueueMode::Lifo);
        let connections = connections.build().map_err(io::Error::other)?;
        runtime.spawn(close_idle(connections.clone()));
        let (_keeps_thread, dropped) = oneshot::channel();
        std::thread::Builder::new().name("store-database".into()).spawn(move || runtime.block_on(dropped))?;
        Ok(Arc::new(Pool { connections, outage: Mutex::default(), _keeps_thread }))
    }

    pub(super) fn patience(&self) -> Duration {
        self.connections.manager().database.wait
    }

    pub(super) async fn check_out(self: &Arc<Self>) -> StoreResult<Checkout> {
        self.refuse_in_outage()?;
        let deadline = Instant::now() + self.patience();
        loop {
            let error = match timeout_at(deadline, self.connections.get()).await {
                Ok(Ok(connection)) => return Ok(Checkout::new(self.clone(), connection)),
                Ok(Err(PoolError::Backend(error))) => error,
                Ok(Err(_)) => return Err(StoreError::unavailable("the pool of connections is closed")),
                // With none open, the time went on dialling.
                Err(_) if self.connections.status().size == 0 => DialError::Silent,
                Err(_) => return Err(StoreError::unavailable(reached!(database_connections))),
            };
            let cause = match error {
                DialError::Full(_) if Instant::now() + 2 * LOOK_EVERY < deadline => {
                    sleep(LOOK_EVERY).await;
                    continue;
                }
                DialError::Full(cause) | DialError::Failed(cause) => cause,
                DialError::Silent => reached!(database_wait).to_owned(),
            };
            // While another connection is open, in use or idle, the database is not away.
            if self.connections.status().size == 0 {
                *self.outage.lock() = Some((Instant::now(), cause.clone()));
            }
            return Err(StoreError::unavailable(cause));
        }
    }

    fn refuse_in_outage(&self) -> StoreResult<()> {
        match &mut *self.outage.lock() {
            Some((tried, cause)) if tried.elapsed() < RETRY_EVERY => return Err(StoreError::unavailable(cause)),
            Some((tried, _)) => *tried = Instant::now(),
            None => {}
        }
        Ok(())
    }

    pub(super) fn note_answer(&self) {
        *self.outage.lock() = None;
    }

    /// After one connection has gone silent, the idle ones would each cost a caller the same wait.
    pub(super) fn distrust(&self) {
        self.connections.retain(|_, _| false);
    }

    pub(super) fn roll_back(&self, connection: Pooled) {
        let patience = self.patience();
        self.connections.manager().runtime.spawn(async move {
            crate::telemetry::DATABASE_ROUND_TRIPS.inc();
            if !matches!(timeout(patience, connection.client.batch_execute("ROLLBACK")).await, Ok(Ok(()))) {
                drop(Object::take(connection));
            }
        });
    }
}

async fn close_idle(connections: managed::Pool<Dialler>) {
    let after = connections.manager().database.idle;
    loop {
        sleep((after / 4).max(Duration::from_millis(10))).await;
        connections.retain(|_, metrics| metrics.last_used() < after);
    }
}
