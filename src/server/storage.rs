//! Opens the store that the settings choose.

use anyhow::Context;

use super::master_key;
use crate::config::Settings;
use crate::crypto::Vault;
use crate::store::Store;
use crate::store::postgres::{Database, PostgresStore};
use crate::store::sled::SledStore;

pub(crate) fn open(settings: &Settings) -> anyhow::Result<(Box<dyn Store>, Vault)> {
    let (database, keys) = (Database::of(settings)?, master_key::load_or_create(settings)?);
    let opened = match database {
        Some(database) => PostgresStore::open(database, &keys).map(|(store, vault)| (Box::new(store) as _, vault)),
        None => SledStore::open(&settings.data_dir, &keys).map(|(store, vault)| (Box::new(store) as _, vault)),
    };
    opened.with_context(|| format!("cannot open the store in {}", place(settings)))
}

/// For messages.
pub(crate) fn place(settings: &Settings) -> String {
    match settings.database_url {
        Some(_) => "the database".into(),
        None => settings.data_dir.display().to_string(),
    }
}
