//! Users and their workspaces.
//!
//! An operation that is given a `link` uses it up, and fails if it is gone. A user who loses a right also loses the
//! links that they issued with it.

use jiff::Timestamp;

use super::USER;
use super::exports::ALLOWANCES;
use super::links::{HOLDER, ISSUER, LINKS, invitations_to};
use super::sessions::{OF_USER, SESSIONS};
use crate::crypto::Digest;
use crate::model::*;
use crate::store::kind::{Index, Kind, key};
use crate::store::transaction::Transaction;
use crate::store::{Store, StoreResult};

pub(in crate::store) static USERS: Kind<UserRecord> =
    Kind { indexes: &[EMAIL, DOMAIN, IDENTITY, MEMBER, ADMIN, OPERATOR], ..Kind::new("user", |user| key![user.id]) };
const EMAIL: Index<UserRecord> = Index::unique("email", |user| Some(key![user.email]));
const DOMAIN: Index<UserRecord> =
    Index::unique("domain", |user| user.email.split_once('@').map(|(name, domain)| key![domain, [0], name]));
const IDENTITY: Index<UserRecord> = Index::unique("identity", |user| user.identity.map(|hash| key![hash.0]));
const MEMBER: Index<UserRecord> = Index::unique("member", |user| Some(key![user.workspace, user.email]));
const ADMIN: Index<UserRecord> = Index::shared("admin", |user| user.workspace_admin.then(|| key![user.workspace]));
const OPERATOR: Index<UserRecord> = Index::shared("operator", |user| user.is_active_operator().then(Vec::new));

pub(super) static WORKSPACES: Kind<(WorkspaceId, WorkspaceRecord)> = Kind::new("workspace", |(id, _)| key![id]);

/// Who was deleted, and when.
pub(super) static ERASURES: Kind<(UserId, Timestamp)> = Kind::new("erasure", |(user, _)| key![user]);

impl Store {
    /// Accounts and links change one at a time, since their rules span users: the last admin, the last operator.
    pub(super) async fn lock_accounts(&self) -> StoreResult<Transaction<'_>> {
        self.lock("accounts", []).await
    }

    pub async fn create_user(&self, user: &UserRecord, link: Option<Digest>) -> StoreResult<Result<(), Conflict>> {
        let mut tx = self.lock_accounts().await?;
        let created = replace(&mut tx, None, Some(user), link).await?;
        tx.commit().await.map(|()| created)
    }

    pub async fn change_user(
        &self,
        id: UserId,
        change: &UserChange,
        link: Option<Digest>,
    ) -> StoreResult<Result<UserRecord, Conflict>> {
        let _outdating = self.recent.outdate(id.0);
        let mut tx = self.lock_accounts().await?;
        tx.lock(USER, id).await?;
        let Some(old) = tx.first(USERS.at(id)).await? else { return Ok(Err(Conflict::NoSuchUser)) };
        let new = match old.changed(change) {
            Ok(new) => new,
            conflict => return Ok(conflict),
        };
        let replaced = replace(&mut tx, Some(&old), Some(&new), link).await?;
        if let (Ok(()), UserChange::Password { keep, .. }) = (replaced, change) {
            sign_out(&mut tx, id, *keep).await?;
        }
        tx.commit().await.map(|()| replaced.map(|()| new))
    }

    /// Removes the account, its sessions and its links, and notes that the rest is to be erased.
    pub async fn delete_user(&self, id: UserId, now: Timestamp) -> StoreResult<Result<(), Conflict>> {
        let _outdating = self.recent.outdate(id.0);
        let mut tx = self.lock_accounts().await?;
        tx.lock(USER, id).await?;
        let Some(old) = tx.first(USERS.at(id)).await? else { return Ok(Err(Conflict::NoSuchUser)) };
        let deleted = replace(&mut tx, Some(&old), None, None).await?;
        if deleted.is_ok() {
            sign_out(&mut tx, id, None).await?;
            // Any of them would make the account again.
            let invitations = tx.all(invitations_to(&old.email)).await?;
            tx.remove_each(&LINKS, &invitations);
            tx.put(&ERASURES, &(id, now));
        }
        tx.commit().await.map(|()| deleted)
    }

    /// Removes all that a deleted user owned.
    pub async fn erase_user(&self, id: UserId) -> StoreResult<()> {
        self.erase(id.0).await?;
        self.drop_unused_documents().await?;
        self.flush().await
    }

    /// Erases once more, and then forgets, those deleted before `before`. That catches an erasure that a crash cut
    /// short, and whatever a run still under way wrote afterwards.
    pub async fn finish_erasures(&self, before: Timestamp) -> StoreResult<()> {
        let pending = self.begin().all(ERASURES.under([])).await?;
        let mut tx = self.begin();
        for &(user, deleted_at) in &pending {
            self.erase(user.0).await?;
            if deleted_at < before {
                tx.remove(&ERASURES, user);
            }
        }
        if !pending.is_empty() {
            self.drop_unused_documents().await?;
        }
        tx.commit_soon().await
    }

    pub async fn user(&self, id: UserId) -> StoreResult<Option<UserRecord>> {
        self.recent.users.get(id, async { self.begin().first(USERS.at(id)).await }).await
    }

    /// Whether the user exists and is not suspended.
    pub async fn is_active(&self, id: UserId) -> StoreResult<bool> {
        Ok(self.user(id).await?.is_some_and(|user| !user.suspended))
    }

    pub async fn user_by_email(&self, email: &str) -> StoreResult<Option<UserRecord>> {
        self.begin().first(USERS.at(email).by(&EMAIL)).await
    }

    pub async fn user_by_identity(&self, identity: Digest) -> StoreResult<Option<UserRecord>> {
        self.begin().first(USERS.at(identity.0).by(&IDENTITY)).await
    }

    /// Those whose email starts with `search`, or whose domain does if it starts with `@`. In that order.
    pub async fn find_users(&self, search: &str, offset: usize, limit: usize) -> StoreResult<Vec<UserRecord>> {
        let (index, prefix) = search.strip_prefix('@').map_or((EMAIL, search), |domain| (DOMAIN, domain));
        self.begin().all(USERS.under(prefix).by(&index).page(offset, limit)).await
    }

    pub async fn has_operator(&self) -> StoreResult<bool> {
        Ok(self.begin().first(USERS.under([]).by(&OPERATOR)).await?.is_some())
    }

    /// By email.
    pub async fn members(&self, workspace: WorkspaceId, offset: usize, limit: usize) -> StoreResult<Vec<UserRecord>> {
        self.begin().all(USERS.under(workspace).by(&MEMBER).page(offset, limit)).await
    }

    pub async fn workspace(&self, id: WorkspaceId) -> StoreResult<WorkspaceRecord> {
        Ok(self.begin().value(WORKSPACES.at(id)).await?.unwrap_or_default())
    }

    pub async fn rename_workspace(&self, id: WorkspaceId, name: &str) -> StoreResult<()> {
        let mut tx = self.lock_accounts().await?;
        if tx.first(USERS.under(id).by(&MEMBER)).await?.is_some() {
            tx.put(&WORKSPACES, &(id, WorkspaceRecord { name: name.into() }));
        }
        tx.commit().await
    }
}

/// Creates, changes or deletes a user. Nothing is written before the last check has passed.
async fn replace(
    tx: &mut Transaction<'_>,
    old: Option<&UserRecord>,
    new: Option<&UserRecord>,
    link: Option<Digest>,
) -> StoreResult<Result<(), Conflict>> {
    let (Some(before), Some(after)) = (old.or(new), new.or(old)) else { return Ok(Ok(())) };
    let selects = vec![
        USERS.at(&after.email).by(&EMAIL),
        USERS.at(after.identity.map_or(Vec::new(), |hash| key![hash.0])).by(&IDENTITY),
        USERS.under(before.workspace).by(&MEMBER).page(0, 2),
        USERS.under(before.workspace).by(&ADMIN).page(0, 2),
        USERS.under([]).by(&OPERATOR).page(0, 2),
    ];
    let found = tx.read(selects).await?;
    let [email_taken, identity_taken, members, admins, operators] =
        std::array::from_fn(|select| found[select].iter().any(|other| other.record.id != before.id));
    let mut around =
        Surroundings { email_taken, identity_taken, others: Others { members, admins, operators }, link: None };
    if let Some(hash) = link {
        around.link = Some(tx.value(LINKS.at(hash.0)).await?);
    }
    if let Err(conflict) = around.allow(old, new) {
        return Ok(Err(conflict));
    }

    if let Some(hash) = link {
        tx.remove(&LINKS, hash.0);
    }
    if let Some(old) = old {
        let mut issued = tx.all(LINKS.under(old.id).by(&ISSUER)).await?;
        issued.retain(|(_, link)| !link.outlives(new));
        tx.remove_each(&LINKS, &issued);
    }
    if let Some(emptied) = around.emptied_workspace(old, new) {
        tx.remove(&WORKSPACES, emptied);
        tx.remove(&ALLOWANCES, emptied);
    }
    match new {
        Some(new) => tx.put(&USERS, new),
        None => tx.remove(&USERS, before.id),
    }
    Ok(Ok(()))
}

/// Ends the user's reset links, and every session but `keep`.
async fn sign_out(tx: &mut Transaction<'_>, user: UserId, keep: Option<TokenId>) -> StoreResult<()> {
    let links = LINKS.under(Holder::User(user).key()).by(&HOLDER);
    let (mut sessions, links) = tx.both(SESSIONS.under(user).by(&OF_USER), links).await?;
    sessions.retain(|(_, session)| Some(session.id) != keep);
    tx.remove_each(&SESSIONS, &sessions);
    tx.remove_each(&LINKS, &links);
    Ok(())
}
