//! `backup` and `restore`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use awc::http::Method;
use futures_util::TryStreamExt;

use super::client::Remote;
use crate::clock::Clock;
use crate::config::Settings;
use crate::server::{master_key, storage};
use crate::store::backup::{self, Checker, Reader, RestoreError, Revival, RevivedAccount};
use crate::store::{Location, OpenError, Store, sled};

#[derive(clap::Args)]
pub(super) struct Backup {
    /// The file to write, or - for standard output
    file: PathBuf,
    /// Open the store that the settings name, in place of asking a gateway. A data folder must not be in use
    #[arg(long)]
    direct: bool,
    #[command(flatten)]
    store: StoreOptions,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
pub(super) struct Restore {
    /// The backup, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    store: StoreOptions,
}

#[derive(clap::Args)]
struct StoreOptions {
    /// A TOML file of settings, whose store is opened directly. SZMCP_* variables override it [default: $SZMCP_CONFIG]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The store's data folder, which is opened directly
    #[arg(long, value_name = "FOLDER")]
    data_dir: Option<PathBuf>,
}

impl StoreOptions {
    fn settings(&self) -> anyhow::Result<Settings> {
        // Not left to clap: unlike the option, the variable does not ask for a direct backup.
        let file = self.config.clone().or_else(|| std::env::var_os("SZMCP_CONFIG").map(PathBuf::from));
        let mut settings = Settings::load(file.as_deref())?;
        if let Some(folder) = &self.data_dir {
            ensure!(settings.database_url.is_none(), "--data-dir and database_url name two stores: leave one out");
            settings.data_dir = folder.clone();
        }
        Ok(settings)
    }
}

pub(super) async fn backup(arguments: Backup) -> anyhow::Result<()> {
    let file = &arguments.file;
    if file == Path::new("-") {
        return arguments.copy(&mut io::stdout()).await.map(drop);
    }
    // An earlier backup of that name is replaced only by a whole one.
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let cannot_write = || format!("cannot write {}", file.display());
    let mut partial = tempfile::NamedTempFile::new_in(folder).with_context(cannot_write)?;
    let entries = arguments.copy(&mut partial).await?;
    partial.as_file().sync_all()?;
    partial.persist(file).with_context(cannot_write)?;
    File::open(folder)?.sync_all()?;
    eprintln!("Wrote {entries} records to {}. Restoring them needs the master key.", file.display());
    Ok(())
}

impl Backup {
    async fn copy(&self, out: &mut (dyn Write + Send)) -> anyhow::Result<u64> {
        if !self.direct && self.store.config.is_none() && self.store.data_dir.is_none() {
            return download(&self.remote, out).await;
        }
        let settings = self.store.settings()?;
        let location = Location::of(&settings)?;
        if let Location::Folder(folder) = &location {
            ensure!(sled::exists(folder), "{} holds no store", folder.display());
        }
        let store = match Store::open_sealed(location) {
            Err(OpenError::InUse) => bail!(
                "a gateway is using this data folder. To ask it for the backup, leave out --direct, --config and \
                 --data-dir, and set SZMCP_URL and SZMCP_TOKEN"
            ),
            opened => opened?,
        };
        Ok(backup::write(&store, &mut BufWriter::new(out), &settings.limits).await?)
    }
}

async fn download(remote: &Remote, out: &mut (dyn Write + Send)) -> anyhow::Result<u64> {
    let sent = remote.request(Method::GET, "/api/v1/backup")?.send().await;
    let mut response = sent.map_err(|error| remote.unreachable(&error))?;
    if !response.status().is_success() {
        return remote.read(response).await.map(|_| 0);
    }
    let failed = "the backup did not arrive whole: the gateway's log has the cause";
    let mut checker = Checker::default();
    while let Some(bytes) = response.try_next().await.context(failed)? {
        checker.feed(&bytes).context(failed)?;
        out.write_all(&bytes).context("cannot write the backup")?;
    }
    out.flush()?;
    checker.finish().context(failed)
}

pub(super) async fn restore(Restore { file, store }: Restore) -> anyhow::Result<()> {
    let settings = store.settings()?;
    let location = Location::of(&settings)?;
    let keys = master_key::load(&settings)?;
    let mut input: Box<dyn BufRead + Send> = match file == Path::new("-") {
        true => Box::new(BufReader::new(io::stdin())),
        false => {
            Box::new(BufReader::new(File::open(&file).with_context(|| format!("cannot read {}", file.display()))?))
        }
    };
    let restored = async {
        let mut from = Reader::open(&mut *input, &keys)?.audited(Clock::default().now());
        Store::restore(location, &mut from).await?;
        Ok::<_, RestoreError>((from.entries_read(), from.into_revival()))
    };
    let (entries, revival) = restored.await.context("nothing was restored")?;
    eprintln!("Restored {entries} records into {}.", storage::describe(&settings));
    revival
        .map_or(Ok(()), |revival| report(&revival))
        .context("the restore is complete, but its list could not be written")
}

/// The list goes to standard output, so that it can be kept and searched.
fn report(revival: &Revival) -> io::Result<()> {
    eprintln!("{} Look through this list, and suspend or revoke again what you had since then.", revival.summary());
    let mut out = BufWriter::new(io::stdout().lock());
    for RevivedAccount { user, tokens, sessions } in revival.accounts.values() {
        let email = user.email.escape_debug();
        let role = if user.operator { "operator" } else { "user" };
        writeln!(out, "{email}\taccount\t{}\t{role}\tweb sessions: {sessions}", user.id)?;
        for token in tokens {
            let kind = if token.client.is_some() { "client" } else { "token" };
            // A stranger may have named the client, and this goes to a terminal.
            writeln!(out, "{email}\t{kind}\t{}\t{}\t{}", token.id, token.access.level, token.label.escape_debug())?;
        }
    }
    out.flush()
}
