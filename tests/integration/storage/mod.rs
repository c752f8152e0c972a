//! Both stores, replicas, backups and the master key.

mod backups;
mod commands;
mod contract;
mod database;
mod folders;
mod formats;
mod identity;
mod pool;
mod population;
mod records;
mod replicas;

use std::fs::File;
use std::sync::Arc;

use sz_mcp::config::{Limits, Settings};
use sz_mcp::crypto::{Key, Vault};
use sz_mcp::store::backup::{self, Reader, RestoreError};
use sz_mcp::store::{Location, MasterKeys, OpenError, Store};
use tempfile::TempDir;

use crate::support::eventually;
use crate::support::postgres::{MASTER_KEY, TestDatabase};

fn block_on<T>(work: impl Future<Output = T>) -> T {
    actix::System::new().block_on(work)
}

fn keys() -> MasterKeys {
    MASTER_KEY.parse::<Key>().unwrap().into()
}

/// Where a store is, or can be made.
enum Place {
    Sled(TempDir),
    Postgres(TestDatabase),
}

impl Place {
    fn sled() -> Place {
        Place::Sled(tempfile::tempdir().unwrap())
    }

    fn postgres() -> Place {
        Place::Postgres(TestDatabase::create())
    }

    fn both() -> [Place; 2] {
        [Place::sled(), Place::postgres()]
    }

    fn location(&self) -> Location {
        let mut settings = Settings::default();
        match self {
            Place::Sled(folder) => settings.data_dir = folder.path().into(),
            Place::Postgres(database) => database.configure(&mut settings),
        }
        Location::of(&settings).unwrap()
    }

    fn try_open(&self, keys: &MasterKeys) -> Result<(Arc<Store>, Vault), OpenError> {
        self.wait_for_folder();
        Store::open(self.location(), keys).map(|(store, vault)| (Arc::new(store), vault))
    }

    fn open(&self) -> (Arc<Store>, Vault) {
        self.try_open(&keys()).unwrap()
    }

    fn restore(&self, backup: &[u8], keys: &MasterKeys) -> Result<(), RestoreError> {
        self.wait_for_folder();
        self.restore_at_once(backup, keys)
    }

    /// sled's threads, and a process that another test is starting, can hold a lock for a moment longer.
    fn wait_for_folder(&self) {
        let Place::Sled(folder) = self else { return };
        let is_free = |name| {
            File::open(folder.path().join(name))
                .ok()
                .is_none_or(|file| file.try_lock_shared().is_ok() && file.unlock().is_ok())
        };
        eventually("the store closes", || ["", "sled/db"].into_iter().all(is_free));
    }

    fn restore_at_once(&self, mut backup: &[u8], keys: &MasterKeys) -> Result<(), RestoreError> {
        block_on(Store::restore(self.location(), &mut Reader::open(&mut backup, keys)?))
    }

    /// The server learns a moment late that a store has been dropped.
    fn wait_until_closed(&self) {
        if let Place::Postgres(test) = self {
            let sql = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'sz-mcp'";
            eventually("the connections close", || test.query(sql) == "0");
        }
    }
}

async fn backup_of(store: &Store) -> Vec<u8> {
    let mut bytes = Vec::new();
    backup::write(store, &mut bytes, &Limits::default()).await.unwrap();
    bytes
}

/// Without the header and the end marker, and in an order that both stores share.
fn entries(backup: &[u8]) -> Vec<String> {
    let mut lines: Vec<_> = str::from_utf8(backup).unwrap().lines().skip(1).map(str::to_owned).collect();
    lines.pop();
    lines.sort();
    lines
}
