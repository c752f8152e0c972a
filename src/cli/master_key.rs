//! Finds the master key, and makes one for a new data folder.

use anyhow::{Context, bail, ensure};

use crate::config::Settings;
use crate::crypto::Key;
use crate::store::sled::{SledStore, create_private_folder, write_durably};

pub(super) fn load_or_create(settings: &Settings) -> anyhow::Result<Key> {
    let path = match (&settings.master_key, &settings.master_key_file) {
        (Some(_), Some(_)) => bail!("set master_key or master_key_file, not both"),
        (Some(key), None) => return Ok(key.expose().parse()?),
        (None, Some(path)) => path.clone(),
        (None, None) => {
            let (folder, path) = (&settings.data_dir, settings.data_dir.join("master.key"));
            if !path.exists() {
                ensure!(
                    !SledStore::exists(folder),
                    "{} holds a store but no master.key. Set master_key or master_key_file to the key that the store \
                     was created with. Nothing was changed",
                    folder.display()
                );
                create_private_folder(folder)
                    .and_then(|()| write_durably(&path, format!("{}\n", Key::generate().encode().expose()).as_bytes()))
                    .with_context(|| {
                        format!("cannot write to the data folder {}: choose another data_dir", folder.display())
                    })?;
                tracing::info!(path = %path.display(), "created a master key: back it up, since the store needs it");
            }
            path
        }
    };
    let read = || anyhow::Ok(std::fs::read_to_string(&path)?.parse()?);
    read().with_context(|| format!("cannot read the master key in {}", path.display()))
}
