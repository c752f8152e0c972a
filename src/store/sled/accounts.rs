use async_trait::async_trait;
use jiff::Timestamp;

use super::table::{Table, Transaction, owned};
use super::{SledStore, erasure, exports, links, sessions};
use crate::crypto::Digest;
use crate::model::{
    Conflict, Holder, Others, Surroundings, UserChange, UserId, UserRecord, WorkspaceId, WorkspaceRecord,
};
use crate::store::{AccountStore, StoreResult};

pub(super) const USERS: Table<UserRecord> = Table::new("user");
pub(super) const WORKSPACES: Table<WorkspaceRecord> = Table::new("workspace");

type Index = Table<UserId>;
const EMAILS: Index = Table::new("email");
const DOMAINS: Index = Table::new("email-domain");
const IDENTITIES: Index = Table::new("identity");
const ACTIVE: Index = Table::new("active");
const MEMBERS: Index = Table::new("member");
const ADMINS: Index = Table::new("admin");
const OPERATORS: Index = Table::new("operator");

/// Every index entry that leads to `user`.
fn entries(user: &UserRecord) -> impl Iterator<Item = (Index, Vec<u8>)> {
    let (name, domain) = user.email.split_once('@').unwrap_or_default();
    let entries = [
        (EMAILS, Some(user.email.clone().into())),
        (DOMAINS, Some(format!("{domain}\0{name}").into())),
        (IDENTITIES, user.identity.map(|identity| identity.0.into())),
        (ACTIVE, (!user.suspended).then(|| user.id.0.into())),
        (MEMBERS, Some(owned(user.workspace, &user.email))),
        (ADMINS, user.workspace_admin.then(|| owned(user.workspace, user.id))),
        (OPERATORS, user.is_active_operator().then(|| user.id.0.into())),
    ];
    entries.into_iter().filter_map(|(index, key)| Some((index, key?)))
}

fn has_other(db: &sled::Tree, index: &Index, prefix: impl AsRef<[u8]>, user: UserId) -> StoreResult<bool> {
    Ok(index.scan(db, prefix).take(2).collect::<StoreResult<Vec<_>>>()?.iter().any(|found| *found != user))
}

fn others(db: &sled::Tree, user: &UserRecord) -> StoreResult<Others> {
    Ok(Others {
        members: has_other(db, &MEMBERS, user.workspace, user.id)?,
        admins: has_other(db, &ADMINS, user.workspace, user.id)?,
        operators: has_other(db, &OPERATORS, [], user.id)?,
    })
}

/// Creates, changes or deletes a user. Nothing is written before the last check has passed.
fn replace(
    tx: &mut Transaction,
    old: Option<&UserRecord>,
    new: Option<&UserRecord>,
    link: Option<Digest>,
) -> StoreResult<Result<(), Conflict>> {
    let Some(user) = old.or(new) else { return Ok(Ok(())) };
    let is_taken = |index: &Index, key: Option<&[u8]>| {
        StoreResult::Ok(key.map_or(Ok(None), |key| index.get(tx.db, key))?.is_some_and(|id| id != user.id))
    };
    let around = Surroundings {
        email_taken: is_taken(&EMAILS, new.map(|new| new.email.as_bytes()))?,
        identity_taken: is_taken(&IDENTITIES, new.and_then(|new| new.identity.as_ref()).map(|hash| &hash.0[..]))?,
        others: others(tx.db, user)?,
        link: link.map(|hash| links::LINKS.get(tx.db, hash.0)).transpose()?.map(|found| found.map(|(_, link)| link)),
    };
    if let Err(conflict) = around.allow(old, new) {
        return Ok(Err(conflict));
    }

    if let Some(hash) = link {
        links::take(tx, hash)?;
    }
    if let Some(old) = old {
        tx.remove(&USERS, old.id);
        entries(old).for_each(|(index, key)| tx.remove(&index, key));
        links::withdraw_issued(tx, old.id, |link| link.outlives(new))?;
    }
    if let Some(emptied) = around.emptied_workspace(old, new) {
        tx.remove(&WORKSPACES, emptied);
        tx.remove(&exports::ALLOWANCES, emptied);
    }
    new.map_or(Ok(()), |new| put(tx, new)).map(Ok)
}

pub(super) fn put(tx: &mut Transaction, user: &UserRecord) -> StoreResult<()> {
    tx.put(&USERS, user.id, user)?;
    entries(user).try_for_each(|(index, key)| tx.put(&index, key, &user.id))
}

impl SledStore {
    fn indexed_user(&self, index: &Index, key: impl AsRef<[u8]>) -> StoreResult<Option<UserRecord>> {
        index.get(self.db(), key)?.map_or(Ok(None), |id| USERS.get(self.db(), id))
    }

    async fn page(&self, index: Index, prefix: Vec<u8>, offset: usize, limit: usize) -> StoreResult<Vec<UserRecord>> {
        self.blocking(move |store| {
            let ids = index.scan(store.db(), prefix).skip(offset).take(limit);
            ids.map(|id| USERS.get(store.db(), id?)).filter_map(Result::transpose).collect()
        })
        .await
    }
}

#[async_trait]
impl AccountStore for SledStore {
    async fn create_user(&self, user: &UserRecord, link: Option<Digest>) -> StoreResult<Result<(), Conflict>> {
        self.write(|tx| replace(tx, None, Some(user), link)).await
    }

    async fn change_user(
        &self,
        id: UserId,
        change: &UserChange,
        link: Option<Digest>,
    ) -> StoreResult<Result<UserRecord, Conflict>> {
        self.write(|tx| {
            let Some(old) = USERS.get(tx.db, id)? else { return Ok(Err(Conflict::NoSuchUser)) };
            let new = match old.changed(change) {
                Ok(new) => new,
                conflict => return Ok(conflict),
            };
            let replaced = replace(tx, Some(&old), Some(&new), link)?;
            if let (Ok(()), UserChange::Password { keep, .. }) = (replaced, change) {
                sessions::end_all(tx, id, *keep)?;
                links::withdraw_held(tx, Holder::User(id))?;
            }
            Ok(replaced.map(|()| new))
        })
        .await
    }

    async fn delete_user(&self, id: UserId, now: Timestamp) -> StoreResult<Result<(), Conflict>> {
        self.write(|tx| {
            let Some(old) = USERS.get(tx.db, id)? else { return Ok(Err(Conflict::NoSuchUser)) };
            let deleted = replace(tx, Some(&old), None, None)?;
            if deleted.is_ok() {
                sessions::end_all(tx, id, None)?;
                links::withdraw_held(tx, Holder::User(id))?;
                erasure::begin(tx, id, now)?;
            }
            Ok(deleted)
        })
        .await
    }

    async fn erase_user(&self, id: UserId) -> StoreResult<()> {
        self.blocking(move |store| erasure::erase(store, id)).await?;
        self.0.syncer.sync().await
    }

    async fn finish_erasures(&self, before: Timestamp) -> StoreResult<()> {
        self.blocking(move |store| erasure::finish(store, before)).await
    }

    async fn user(&self, id: UserId) -> StoreResult<Option<UserRecord>> {
        USERS.get(self.db(), id)
    }

    async fn is_active(&self, id: UserId) -> StoreResult<bool> {
        Ok(ACTIVE.get(self.db(), id)?.is_some())
    }

    async fn user_by_email(&self, email: &str) -> StoreResult<Option<UserRecord>> {
        self.indexed_user(&EMAILS, email)
    }

    async fn user_by_identity(&self, identity: Digest) -> StoreResult<Option<UserRecord>> {
        self.indexed_user(&IDENTITIES, identity.0)
    }

    async fn find_users(&self, search: &str, offset: usize, limit: usize) -> StoreResult<Vec<UserRecord>> {
        let (index, prefix) = search.strip_prefix('@').map_or((EMAILS, search), |domain| (DOMAINS, domain));
        self.page(index, prefix.into(), offset, limit).await
    }

    async fn has_operator(&self) -> StoreResult<bool> {
        Ok(OPERATORS.scan(self.db(), []).next().transpose()?.is_some())
    }

    async fn members(&self, workspace: WorkspaceId, offset: usize, limit: usize) -> StoreResult<Vec<UserRecord>> {
        self.page(MEMBERS, workspace.0.into(), offset, limit).await
    }

    async fn workspace(&self, id: WorkspaceId) -> StoreResult<WorkspaceRecord> {
        Ok(WORKSPACES.get(self.db(), id)?.unwrap_or_default())
    }

    async fn rename_workspace(&self, id: WorkspaceId, name: &str) -> StoreResult<()> {
        self.write(|tx| match MEMBERS.scan(tx.db, id).next() {
            Some(_) => tx.put(&WORKSPACES, id, &WorkspaceRecord { name: name.into() }),
            None => Ok(()),
        })
        .await
    }
}
