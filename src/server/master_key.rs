//! Finds the master key, and makes one for a new data folder.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};

use crate::config::Settings;
use crate::crypto::Key;
use crate::store::MasterKeys;
use crate::store::sled::{self, create_private_folder, write_durably};

/// Where the key is when no setting gives it. A database has no such place.
fn default_file(settings: &Settings) -> Option<PathBuf> {
    let is_unset = settings.master_key.is_none() && settings.master_key_file.is_none();
    (is_unset && settings.database_url.is_none()).then(|| settings.data_dir.join("master.key"))
}

pub(crate) fn load_or_create(settings: &Settings) -> anyhow::Result<MasterKeys> {
    if let Some(path) = default_file(settings).filter(|path| !path.exists()) {
        let folder = &settings.data_dir;
        ensure!(
            !sled::exists(folder),
            "{} holds a store but no master.key. Set master_key or master_key_file to the key that the store was \
             created with. Nothing was changed",
            folder.display()
        );
        sled::check(folder).with_context(|| format!("cannot open the store in {}", folder.display()))?;
        create_private_folder(folder)
            .and_then(|()| write_durably(&path, format!("{}\n", Key::generate().encode().expose()).as_bytes()))
            .with_context(|| {
                format!("cannot write to the data folder {}: choose another data_dir", folder.display())
            })?;
        tracing::info!(path = %path.display(), "created a master key: back it up, since the store needs it");
    }
    load(settings)
}

pub(crate) fn load(settings: &Settings) -> anyhow::Result<MasterKeys> {
    let file = settings.master_key_file.clone().or(default_file(settings).filter(|path| path.exists()));
    let current = match (&settings.master_key, file) {
        (Some(_), Some(_)) => bail!("set master_key or master_key_file, not both"),
        (Some(key), None) => key.expose().parse()?,
        (None, Some(path)) => {
            let read = || anyhow::Ok(std::fs::read_to_string(&path)?.parse::<Key>()?);
            read().with_context(|| format!("cannot read the master key in {}", path.display()))?
        }
        (None, None) => bail!(
            "set master_key or master_key_file. A backup, or a store that exists, needs the key that it was \
             encrypted with. For a first start, make one with `openssl rand -base64 32` and give it to every replica"
        ),
    };
    // Templates often leave an unused variable blank.
    let previous = settings.previous_master_key.as_ref().filter(|key| !key.expose().trim().is_empty());
    let previous =
        previous.map(|key| key.expose().parse::<Key>()).transpose().context("invalid previous_master_key")?;
    Ok(MasterKeys { current, previous })
}
