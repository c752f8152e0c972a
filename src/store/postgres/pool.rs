//! Connections to the database. They live on a thread of their own, since the threads that use them come and go.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::{sleep, timeout, timeout_at};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Statement};

use super::connect::{Database, describe};
use super::lease::Lease;
use crate::config::reached;
use crate::store::{StoreError, StoreResult};

/// While the database is away, one caller in this time tries it, and the others are refused at once.
const RETRY_EVERY: Duration = Duration::from_millis(250);

/// How long the pool stays smaller by one, after the server had no room for another connection.
const SHRINK_FOR: Duration = Duration::from_secs(2);

pub(super) struct Pool {
    database: Database,
    runtime: Handle,
    turns: Arc<Semaphore>,
    idle: Mutex<Vec<Connection>>,
    /// Each connection holds a clone, from the moment that it is dialled.
    census: Arc<()>,
    /// When it was last tried, and why that failed.
    outage: Mutex<Option<(Instant, String)>>,
    _keeps_thread: oneshot::Sender<()>,
}

pub(super) struct Connection {
    pub(super) client: Client,
    pub(super) prepared: HashMap<&'static str, Statement>,
    _keeps_open: oneshot::Sender<()>,
    _counted: Arc<()>,
}

impl Pool {
    pub(super) fn start(database: Database) -> io::Result<Arc<Pool>> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (handle, (_keeps_thread, dropped)) = (runtime.handle().clone(), oneshot::channel());
        std::thread::Builder::new().name("store-database".into()).spawn(move || runtime.block_on(dropped))?;
        let (turns, (idle, census, outage)) = (Arc::new(Semaphore::new(database.connections)), Default::default());
        Ok(Arc::new(Pool { database, runtime: handle, turns, idle, census, outage, _keeps_thread }))
    }

    pub(super) fn wait_for<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        let (done, result) = mpsc::channel();
        self.runtime.spawn(async move { drop(done.send(work.await)) });
        result.recv().expect("the thread lives as long as the pool")
    }

    pub(super) fn patience(&self) -> Duration {
        self.database.wait
    }

    pub(super) async fn lease(self: &Arc<Self>) -> StoreResult<Lease> {
        self.refuse_in_outage()?;
        let deadline = tokio::time::Instant::now() + self.patience();
        loop {
            let turn = timeout_at(deadline, self.turns.clone().acquire_owned()).await;
            let turn = turn.map_err(|_| StoreError::new(reached!(database_connections)))?.map_err(StoreError::new)?;
            let mut open = std::iter::from_fn(|| self.idle.lock().pop()).find(|idle| !idle.client.is_closed());
            if open.is_none() {
                open = self.connect().await?;
            }
            if let Some(connection) = open {
                return Ok(Lease::new(self.clone(), connection, turn));
            }
            // With this turn out of use, callers queue for the connections that are open.
            self.runtime.spawn(async move {
                sleep(SHRINK_FOR).await;
                drop(turn);
            });
        }
    }

    fn refuse_in_outage(&self) -> StoreResult<()> {
        match &mut *self.outage.lock() {
            Some((tried, cause)) if tried.elapsed() < RETRY_EVERY => return Err(StoreError::new(cause)),
            Some((tried, _)) => *tried = Instant::now(),
            None => {}
        }
        Ok(())
    }

    /// `None` if the server has no room for another, but this pool has some to wait for.
    async fn connect(&self) -> StoreResult<Option<Connection>> {
        let (database, patience, _counted) = (self.database.clone(), self.patience(), self.census.clone());
        let dialled = self.runtime.spawn(async move { timeout(patience, database.dial()).await });
        let (cause, is_full) = match dialled.await.map_err(StoreError::new)? {
            Ok(Ok((client, _keeps_open))) => {
                *self.outage.lock() = None;
                return Ok(Some(Connection { client, prepared: HashMap::new(), _keeps_open, _counted }));
            }
            Ok(Err(error)) => (describe(&error), error.code() == Some(&SqlState::TOO_MANY_CONNECTIONS)),
            Err(_) => (reached!(database_wait).to_owned(), false),
        };
        drop(_counted);
        // While another connection is open, in use or idle, the database is not away.
        let is_alone = Arc::strong_count(&self.census) == 1;
        if is_full && !is_alone {
            tracing::warn!(
                cause,
                "no room for another connection: raise max_connections, or lower limits.database_connections"
            );
            return Ok(None);
        }
        if is_alone || cause == crate::config::ADVICE.database_wait {
            self.idle.lock().clear();
            *self.outage.lock() = Some((Instant::now(), cause.clone()));
        }
        Err(StoreError::new(cause))
    }

    /// After one connection has gone silent, the idle ones would each cost a caller the same wait.
    pub(super) fn distrust(&self) {
        self.idle.lock().clear();
    }

    pub(super) fn take_back(self: &Arc<Self>, connection: Connection, turn: OwnedSemaphorePermit, roll_back: bool) {
        if !roll_back {
            *self.outage.lock() = None;
            return self.idle.lock().push(connection);
        }
        let pool = self.clone();
        self.runtime.spawn(async move {
            crate::telemetry::DATABASE_ROUND_TRIPS.inc();
            if let Ok(Ok(())) = timeout(pool.patience(), connection.client.batch_execute("ROLLBACK")).await {
                pool.idle.lock().push(connection);
            }
            drop(turn);
        });
    }
}
