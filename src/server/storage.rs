//! Opens the store that the settings choose.

use anyhow::Context;

use super::master_key;
use crate::config::Settings;
use crate::crypto::Vault;
use crate::store::{Location, Store};

pub(crate) fn open(settings: &Settings) -> anyhow::Result<(Store, Vault)> {
    let opened = Store::open(Location::of(settings)?, &master_key::load_or_create(settings)?);
    opened.with_context(|| format!("cannot open the store in {}", describe(settings)))
}

/// For messages.
pub(crate) fn describe(settings: &Settings) -> String {
    match settings.database_url {
        Some(_) => "the database".into(),
        None => settings.data_dir.display().to_string(),
    }
}
