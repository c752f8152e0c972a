//! What is checked before a store is opened: its format and its master key.

use serde::{Deserialize, Serialize};

use crate::crypto::{Key, Sealed, Vault};

pub const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "the master key does not open this store. Set master_key or master_key_file to the key that the store was \
         created with. Nothing was changed"
    )]
    WrongKey,
    #[error(
        "the store has format {0}, and this release reads formats up to {FORMAT}. Run the newer release that wrote \
         it. Nothing was changed"
    )]
    NewerFormat(u32),
    #[error("the store's header is missing or damaged. Restore the data folder from a backup. Nothing was changed")]
    Damaged,
    #[error("another sz-mcp is using this data folder. Stop it, or choose another data_dir")]
    InUse,
    #[error(transparent)]
    Store(#[from] super::StoreError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Values are sealed under a data key, and the master key seals only that, so that changing the master key
/// rewrites one record.
#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    data_key: Sealed,
}

pub(super) fn create(master: &Key) -> Vec<u8> {
    let header = Header { format: FORMAT, data_key: Vault::new(master).wrap(&Key::generate()) };
    serde_json::to_vec(&header).expect("a header is plain data")
}

pub(super) fn open(header: &[u8], master: &Key) -> Result<Vault, OpenError> {
    // A newer format may have reshaped the rest.
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let Versioned { format } = serde_json::from_slice(header).map_err(|_| OpenError::Damaged)?;
    if format > FORMAT {
        return Err(OpenError::NewerFormat(format));
    }
    let header: Header = serde_json::from_slice(header).map_err(|_| OpenError::Damaged)?;
    let data_key = Vault::new(master).unwrap(&header.data_key).map_err(|_| OpenError::WrongKey)?;
    Ok(Vault::new(&data_key))
}
