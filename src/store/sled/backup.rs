//! Every table as a backup's entries, and back.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use super::files::if_present;
use super::folder::{check_parts, check_replaceable};
use super::snapshot::Snapshot;
use super::table::Transaction;
use super::{
    HEADER, NEW_HEADER, PARTS, SledStore, UNFINISHED, accounts, audit, clients, controllers, erasure, exports, files,
    grants, links, lock_folder, quotas, runs, sessions, tokens, write_durably,
};
use crate::crypto::{Digest, Sealed};
use crate::model::{Block, ChangeRecord, TokenId, UserId, WorkspaceId};
use crate::store::backup::{Content, Entry, Reader, RestoreError, Writer};
use crate::store::{StoreError, StoreResult};

/// The `N` bytes of a key that begin at `from`.
fn part<const N: usize>(key: &[u8], from: usize) -> StoreResult<[u8; N]> {
    key.get(from..).and_then(<[u8]>::first_chunk).copied().ok_or_else(|| StoreError::new("a key is damaged"))
}

fn joined(parts: Vec<Sealed>) -> Sealed {
    Sealed(parts.into_iter().flat_map(|part| part.0).collect())
}

pub(super) fn export(store: &SledStore, to: &mut Writer<'_>) -> StoreResult<()> {
    let from = store.snapshot(to.overlap());
    to.begin(&store.0.header)?;
    export_accounts(&from, to)?;
    export_tokens(&from, to)?;
    export_controllers(store, &from, to)?;
    export_audit(&from, to)?;
    export_work(store, &from, to)
}

fn export_accounts(from: &Snapshot, to: &mut Writer) -> StoreResult<()> {
    from.each(&accounts::USERS, [], |_, user| to.write(&Entry::User(user)))?;
    from.each(&accounts::WORKSPACES, [], |id, named| to.write(&Entry::Workspace(WorkspaceId(part(id, 0)?), named)))?;
    from.each(&erasure::PENDING, [], |_, (user, deleted_at)| to.write(&Entry::Erasure(user, deleted_at)))?;
    from.each(&links::LINKS, [], |_, (hash, link)| to.write(&Entry::Link(hash, link)))?;
    from.each(&sessions::SESSIONS, [], |hash, session| to.write(&Entry::Session(Digest(part(hash, 0)?), session)))?;
    from.each(&sessions::GUESSES, [], |_, (key, guesses)| to.write(&Entry::Guesses(key, guesses)))?;
    from.each(&quotas::QUOTAS, [], |user, quota| to.write(&Entry::Quota(UserId(part(user, 0)?), quota)))
}

fn export_tokens(from: &Snapshot, to: &mut Writer) -> StoreResult<()> {
    from.each(&tokens::TOKENS, [], |key, token| {
        to.write(&Entry::Token(token, from.all(&grants::REFRESH, key)?.pop()))
    })?;
    from.each(&tokens::BEARERS_OF_TOKEN, [], |_, hashes| {
        let mut bearers = hashes.into_iter();
        bearers.try_for_each(|hash| {
            from.each(&tokens::BEARERS, hash.0, |_, bearer| to.write(&Entry::Bearer(hash, bearer)))
        })
    })?;
    from.each(&grants::SUCCESSORS, [], |key, (spent, successor)| {
        to.write(&Entry::Successor(UserId(part(key, 0)?), TokenId(part(key, 16)?), spent, successor))
    })?;
    from.each(&grants::CODES, [], |hash, code| to.write(&Entry::Code(Digest(part(hash, 0)?), code)))?;
    from.each(&clients::CLIENTS, [], |_, client| to.write(&Entry::Client(client)))?;
    from.each(&clients::COUNTS, [], |_, count| to.write(&Entry::Registrations(count)))
}

fn export_controllers(store: &SledStore, from: &Snapshot, to: &mut Writer) -> StoreResult<()> {
    let mut used = BTreeSet::new();
    from.each(&controllers::CONTROLLERS, [], |user, controller| {
        used.extend(controller.documents.values().map(|document| document.hash));
        to.write(&Entry::Controller(UserId(part(user, 0)?), controller))
    })?;
    for hash in used {
        if let Some(content) = if_present(fs::read(store.0.documents.join(hash.to_string())))? {
            to.write(&Entry::Document(hash, Content(content.into())))?;
        }
    }
    Ok(())
}

fn export_audit(from: &Snapshot, to: &mut Writer) -> StoreResult<()> {
    from.each(&audit::BLOCKS, [], |_, shelved| {
        let (id, head) = (shelved.head.id, shelved.head);
        let sealed = |number| from.all(&audit::PARTS, audit::numbered(id, number)).map(joined);
        to.write(&Entry::Block(Block { head, sealed: sealed(audit::CONTENT)?, changes: Vec::new() }))?;
        from.each(&audit::CHANGES, id, |_, (number, fate)| {
            to.write(&Entry::Change(id, ChangeRecord { number, fate, sealed: sealed(number)? }))
        })
    })
}

fn export_work(store: &SledStore, from: &Snapshot, to: &mut Writer) -> StoreResult<()> {
    from.each(&runs::RUNS, [], |_, run| {
        let report = if_present(fs::read(store.report_path(run.id)))?.map(Sealed);
        to.write(&Entry::Run(run, report))
    })?;
    from.each(&files::FILES, [], |_, file| {
        let (id, mut position) = (file.id, 0);
        if file.sha256.is_some() {
            to.write(&Entry::File(file))?;
            while let Some(chunk) = store.read_chunk(id, position)? {
                to.write(&Entry::Chunk(id, position, chunk))?;
                position += 1;
            }
        }
        Ok(())
    })?;
    from.each(&exports::EXPORTS, [], |id, export| {
        to.write(&Entry::Export(export, joined(from.all(&exports::PROGRAMS, id)?)))
    })?;
    from.each(&exports::ALLOWANCES, [], |id, used| to.write(&Entry::ExportAllowance(WorkspaceId(part(id, 0)?), used)))
}

fn import(store: &SledStore, tx: &mut Transaction, entry: Entry) -> StoreResult<()> {
    match entry {
        Entry::User(user) => accounts::put(tx, &user),
        Entry::Workspace(id, workspace) => tx.put(&accounts::WORKSPACES, id, &workspace),
        Entry::Erasure(user, deleted_at) => erasure::begin(tx, user, deleted_at),
        Entry::Link(hash, link) => links::put(tx, hash, &link),
        Entry::Session(hash, session) => sessions::put(tx, hash, &session),
        Entry::Guesses(key, guesses) => tx.put(&sessions::GUESSES, key.0, &(key, guesses)),
        Entry::Token(token, refresh) => {
            refresh.iter().try_for_each(|refresh| grants::put_refresh(tx, &token, refresh))?;
            tokens::put_record(tx, &token)
        }
        Entry::Bearer(hash, bearer) => tokens::put_bearer(tx, hash, &bearer, usize::MAX),
        Entry::Successor(user, grant, spent, successor) => grants::put_successor(tx, user, grant, spent, &successor),
        Entry::Code(hash, code) => grants::put_code(tx, hash, &code),
        Entry::Client(client) => clients::put(tx, &client),
        Entry::Registrations(count) => clients::put_count(tx, &count),
        Entry::Controller(user, controller) => tx.put(&controllers::CONTROLLERS, user, &controller),
        Entry::Document(hash, Content(content)) => {
            Ok(write_durably(&store.0.documents.join(hash.to_string()), &content)?)
        }
        Entry::Quota(user, quota) => tx.put(&quotas::QUOTAS, user, &quota),
        Entry::Block(block) => audit::Writer::within(tx, |writer| writer.put(&block)),
        Entry::Change(block, change) => audit::add_change(tx, block, &change),
        Entry::Run(run, report) => {
            report.iter().try_for_each(|report| write_durably(&store.report_path(run.id), &report.0))?;
            runs::put(tx, &run)
        }
        Entry::File(file) => {
            write_durably(&store.content_path(file.id), &[])?;
            files::replace(tx, None, Some(&file), u64::MAX).map(drop)
        }
        Entry::Chunk(file, position, chunk) => store.write_chunk(file, position, &chunk),
        Entry::Export(export, program) => {
            exports::put_program(tx, export.id, &program).and_then(|()| exports::put(tx, &export))
        }
        Entry::ExportAllowance(workspace, allowance) => tx.put(&exports::ALLOWANCES, workspace, &allowance),
    }
}

impl SledStore {
    /// The store is built in a folder of its own, and moved into place with its header last. So a restore that fails
    /// changes nothing, and one that is killed is done again from the start.
    pub async fn restore(folder: &Path, from: &mut Reader<'_>) -> Result<(), RestoreError> {
        let (lock, unfinished) = (lock_folder(folder)?, folder.join(UNFINISHED));
        let is_half_moved = unfinished.join(HEADER).exists() && !SledStore::exists(folder);
        if !is_half_moved {
            check_parts(folder)?;
        }
        check_replaceable(folder)?;
        if !is_half_moved && folder.join("sled").exists() {
            let there = SledStore::start(folder, from.header().clone(), lock.try_clone()?)?;
            if accounts::USERS.scan(there.db(), []).next().is_some() {
                return Err(RestoreError::NotEmpty);
            }
        }
        if is_half_moved {
            remove_store(folder)?;
        }
        if_present(fs::remove_dir_all(&unfinished))?;
        if let Err(error) = build(&unfinished, from).await {
            if_present(fs::remove_dir_all(&unfinished))?;
            return Err(error);
        }
        remove_store(folder)?;
        for name in PARTS.into_iter().chain([HEADER]) {
            fs::rename(unfinished.join(name), folder.join(name))?;
            lock.sync_all()?;
        }
        Ok(fs::remove_dir(unfinished)?)
    }
}

fn remove_store(folder: &Path) -> std::io::Result<()> {
    for header in [NEW_HEADER, HEADER] {
        if_present(fs::remove_file(folder.join(header)))?;
    }
    PARTS.iter().try_for_each(|name| if_present(fs::remove_dir_all(folder.join(name))).map(drop))
}

async fn build(folder: &Path, from: &mut Reader<'_>) -> Result<(), RestoreError> {
    let store = SledStore::start(folder, from.header().clone(), lock_folder(folder)?)?;
    while let Some(entry) = from.entry()? {
        store.write_soon(|tx| import(&store, tx, entry))?;
    }
    for file in fs::read_dir(&store.0.files)? {
        File::open(file?.path())?.sync_all()?;
    }
    store.0.syncer.sync().await?;
    Ok(write_durably(&folder.join(HEADER), &from.header().to_json())?)
}
