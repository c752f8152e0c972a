//! What is checked before a store or a backup is opened: its format and its master key.

use serde::{Deserialize, Serialize};

use crate::crypto::{Key, Sealed, Vault};

pub const FORMAT: u32 = 2;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "the master key does not open this store. Set master_key or master_key_file to the key that the store was \
         created with, or, to change keys, set previous_master_key to it. Nothing was changed"
    )]
    WrongKey,
    #[error(
        "the store has format {0}, and this release reads formats up to {FORMAT}. Run the newer release that wrote \
         it. Nothing was changed"
    )]
    NewerFormat(u32),
    #[error("a newer release has migrated the database's tables. Run that release. Nothing was changed")]
    NewerTables,
    #[error("the store's header is missing or damaged. Restore a backup into an empty store. Nothing was changed")]
    Damaged,
    #[error(
        "the data folder has store.json, but its records in sled/ are missing. Put them back, or restore a backup \
         into a new data_dir. Nothing was changed"
    )]
    NoRecords,
    #[error("{} is no part of a store. Move it away, or choose another data_dir. Nothing was changed", .0.display())]
    Foreign(std::path::PathBuf),
    #[error("another sz-mcp is using this data folder. Stop it, or choose another data_dir")]
    InUse,
    #[error(transparent)]
    Store(#[from] super::StoreError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

#[derive(Clone)]
pub struct MasterKeys {
    pub current: Key,
    /// A store that only this opens is moved to `current`.
    pub previous: Option<Key>,
}

impl From<Key> for MasterKeys {
    fn from(current: Key) -> MasterKeys {
        MasterKeys { current, previous: None }
    }
}

/// Values are sealed under a data key, and the master key seals only that, so that changing the master key
/// rewrites one record.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    format: u32,
    data_key: Sealed,
}

impl Header {
    pub(super) fn create(master: &Key) -> Header {
        Header { format: FORMAT, data_key: Vault::new(master).wrap(&Key::generate()) }
    }

    pub(super) fn parse(json: &[u8]) -> Result<Header, OpenError> {
        // A newer format may have reshaped the rest.
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let Versioned { format } = serde_json::from_slice(json).map_err(|_| OpenError::Damaged)?;
        if format > FORMAT {
            return Err(OpenError::NewerFormat(format));
        }
        serde_json::from_slice(json).map_err(|_| OpenError::Damaged)
    }

    pub(super) fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a header is plain data")
    }

    pub(super) fn is_current(&self) -> bool {
        self.format == FORMAT
    }

    /// Also gives the header that the store is to have: in the current format, and under the current key.
    pub(super) fn open(&self, keys: &MasterKeys) -> Result<(Vault, Header), OpenError> {
        let unwrap = |master| Vault::new(master).unwrap(&self.data_key).ok();
        if let Some(data_key) = unwrap(&keys.current) {
            return Ok((Vault::new(&data_key), Header { format: FORMAT, ..self.clone() }));
        }
        let data_key = keys.previous.as_ref().and_then(unwrap).ok_or(OpenError::WrongKey)?;
        tracing::info!("moving the store to the new master key: keep the previous one only for older backups");
        Ok((Vault::new(&data_key), Header { format: FORMAT, data_key: Vault::new(&keys.current).wrap(&data_key) }))
    }
}
