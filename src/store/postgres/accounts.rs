use async_trait::async_trait;
use jiff::Timestamp;

use super::lease::{Lease, record};
use super::values::{Json, json, key, params};
use super::{BATCH, PostgresStore, links};
use crate::crypto::Digest;
use crate::model::{
    Conflict, Holder, LinkRecord, Others, Surroundings, TokenId, UserChange, UserId, UserRecord, WorkspaceId,
    WorkspaceRecord,
};
use crate::store::{AccountStore, StoreResult};

const USER: &str = "SELECT record FROM users WHERE id = $1";
const HAS_OPERATOR: &str = "SELECT EXISTS (SELECT FROM users WHERE active_operator)";

/// What is left of a user once the account has gone. Every subject that keeps anything of a user's has a line here.
const ERASERS: &[&str] = &[
    "DELETE FROM sessions WHERE user_id = $1",
    "DELETE FROM codes WHERE user_id = $1",
    "DELETE FROM tokens WHERE user_id = $1",
    "DELETE FROM controllers WHERE user_id = $1",
    "DELETE FROM quotas WHERE user_id = $1",
    "DELETE FROM runs WHERE user_id = $1",
    "DELETE FROM exports WHERE user_id = $1",
    "DELETE FROM files WHERE user_id = $1",
];

impl PostgresStore {
    /// Accounts and links change one at a time, since their rules span users: the last admin, the last operator.
    pub(super) async fn begin_with_accounts(&self) -> StoreResult<Lease> {
        self.begin_locked("accounts", []).await
    }
}

pub(super) fn put(tx: &mut Lease, user: &UserRecord) {
    let UserRecord { id, email, identity, workspace, workspace_admin, .. } = user;
    tx.queue(
        "INSERT INTO users (id, email, identity, workspace, workspace_admin, active_operator, record)
         VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (id) DO UPDATE
         SET email = $2, identity = $3, workspace = $4, workspace_admin = $5, active_operator = $6, record = $7",
        params![id, email, identity, workspace, workspace_admin, user.is_active_operator(), Json(user)],
    );
}

pub(super) fn put_workspace(tx: &mut Lease, id: WorkspaceId, workspace: &WorkspaceRecord) {
    tx.queue(
        "INSERT INTO workspaces SELECT $1::bytea, $2::json WHERE EXISTS (SELECT FROM users WHERE workspace = $1)
         ON CONFLICT (id) DO UPDATE SET record = $2",
        params![id, Json(workspace)],
    );
}

pub(super) fn put_erasure(tx: &mut Lease, user: UserId, deleted_at: Timestamp) {
    let sql = "INSERT INTO erasures VALUES ($1, $2) ON CONFLICT (user_id) DO UPDATE SET deleted_at = $2";
    tx.queue(sql, params![user, Json(deleted_at)]);
}

/// Queues the creation, change or deletion of `user`, who is `old` or else `new`.
async fn replace(
    tx: &mut Lease,
    user: &UserRecord,
    (old, new): (Option<&UserRecord>, Option<&UserRecord>),
    link: Option<Digest>,
) -> StoreResult<Result<(), Conflict>> {
    tx.queue(
        "SELECT EXISTS (SELECT FROM users WHERE email = $3 AND id <> $1),
                EXISTS (SELECT FROM users WHERE identity = $4 AND id <> $1),
                EXISTS (SELECT FROM users WHERE workspace = $2 AND id <> $1),
                EXISTS (SELECT FROM users WHERE workspace = $2 AND workspace_admin AND id <> $1),
                EXISTS (SELECT FROM users WHERE active_operator AND id <> $1)",
        params![user.id, user.workspace, new.map(|new| &new.email), new.and_then(|new| new.identity)],
    );
    tx.queue("DELETE FROM links WHERE hash = $1 RETURNING record", params![link]);
    tx.queue("SELECT record, hash FROM links WHERE issued_by = $1", params![user.id]);
    let [found, used, issued] = tx.send().await?;
    let is = |column| found[0].try_get::<_, bool>(column);
    let others = Others { members: is(2)?, admins: is(3)?, operators: is(4)? };
    let used = record(&used)?;
    let around = Surroundings { email_taken: is(0)?, identity_taken: is(1)?, others, link: link.map(|_| used) };
    if let Err(conflict) = around.allow(old, new) {
        return Ok(Err(conflict));
    }

    for row in &issued {
        if !json::<LinkRecord>(row, 0)?.outlives(new) {
            links::remove(tx, Digest(key(row, 1)?));
        }
    }
    if let Some(emptied) = around.emptied_workspace(old, new) {
        tx.queue("DELETE FROM workspaces WHERE id = $1", params![emptied]);
        tx.queue("DELETE FROM export_allowances WHERE workspace = $1", params![emptied]);
    }
    match new {
        Some(new) => put(tx, new),
        None => tx.queue("DELETE FROM users WHERE id = $1", params![user.id]),
    }
    Ok(Ok(()))
}

fn sign_out(tx: &mut Lease, user: UserId, keep: Option<TokenId>) {
    tx.queue("DELETE FROM sessions WHERE user_id = $1 AND id IS DISTINCT FROM $2", params![user, keep]);
    tx.queue("DELETE FROM links WHERE holder = $1", params![Holder::User(user).key()]);
}

#[async_trait]
impl AccountStore for PostgresStore {
    async fn create_user(&self, user: &UserRecord, link: Option<Digest>) -> StoreResult<Result<(), Conflict>> {
        let mut tx = self.begin_with_accounts().await?;
        let created = replace(&mut tx, user, (None, Some(user)), link).await?;
        if created.is_ok() {
            tx.commit().await?;
        }
        Ok(created)
    }

    async fn change_user(
        &self,
        id: UserId,
        change: &UserChange,
        link: Option<Digest>,
    ) -> StoreResult<Result<UserRecord, Conflict>> {
        let (_outdating, mut tx) = (self.recent.outdate(id), self.begin_with_accounts().await?);
        tx.lock_user(id);
        let Some(old) = tx.record::<UserRecord>(USER, params![id]).await? else { return Ok(Err(Conflict::NoSuchUser)) };
        let new = match old.changed(change) {
            Ok(new) => new,
            conflict => return Ok(conflict),
        };
        if let Err(conflict) = replace(&mut tx, &old, (Some(&old), Some(&new)), link).await? {
            return Ok(Err(conflict));
        }
        if let UserChange::Password { keep, .. } = change {
            sign_out(&mut tx, id, *keep);
        }
        tx.commit().await.map(|()| Ok(new))
    }

    async fn delete_user(&self, id: UserId, now: Timestamp) -> StoreResult<Result<(), Conflict>> {
        let (_outdating, mut tx) = (self.recent.outdate(id), self.begin_with_accounts().await?);
        tx.lock_user(id);
        let Some(old) = tx.record::<UserRecord>(USER, params![id]).await? else { return Ok(Err(Conflict::NoSuchUser)) };
        let deleted = replace(&mut tx, &old, (Some(&old), None), None).await?;
        if deleted.is_ok() {
            sign_out(&mut tx, id, None);
            put_erasure(&mut tx, id, now);
            tx.commit().await?;
        }
        Ok(deleted)
    }

    async fn erase_user(&self, id: UserId) -> StoreResult<()> {
        let _outdating = self.recent.outdate(id);
        let mut tx = self.begin_for_user(id).await?;
        ERASERS.iter().for_each(|sql| tx.queue(sql, params![id]));
        tx.commit().await?;
        self.erase_audit(id).await
    }

    async fn finish_erasures(&self, before: Timestamp) -> StoreResult<()> {
        let sql = "SELECT user_id, deleted_at FROM erasures ORDER BY deleted_at::text LIMIT $1";
        let pending = self.lease().await?.rows(sql, params![BATCH]).await?;
        for row in pending {
            let user = UserId(key(&row, 0)?);
            self.erase_user(user).await?;
            if json::<Timestamp>(&row, 1)? < before {
                self.execute("DELETE FROM erasures WHERE user_id = $1", params![user]).await?;
            }
        }
        Ok(())
    }

    async fn user(&self, id: UserId) -> StoreResult<Option<UserRecord>> {
        self.recent.users.get(id, self.record(USER, params![id])).await
    }

    async fn is_active(&self, id: UserId) -> StoreResult<bool> {
        Ok(self.user(id).await?.is_some_and(|user| !user.suspended))
    }

    async fn user_by_email(&self, email: &str) -> StoreResult<Option<UserRecord>> {
        self.record("SELECT record FROM users WHERE email = $1", params![email]).await
    }

    async fn user_by_identity(&self, identity: Digest) -> StoreResult<Option<UserRecord>> {
        self.record("SELECT record FROM users WHERE identity = $1", params![identity]).await
    }

    async fn find_users(&self, search: &str, offset: usize, limit: usize) -> StoreResult<Vec<UserRecord>> {
        let (sql, start) = match search.strip_prefix('@') {
            Some(domain) => (
                "SELECT record FROM users WHERE domain >= $1 AND domain < $2 ORDER BY domain, email OFFSET $3 LIMIT $4",
                domain,
            ),
            None => {
                ("SELECT record FROM users WHERE email >= $1 AND email < $2 ORDER BY email OFFSET $3 LIMIT $4", search)
            }
        };
        self.records(sql, params![start, format!("{start}{}", char::MAX), offset, limit]).await
    }

    async fn has_operator(&self) -> StoreResult<bool> {
        self.lease().await?.value(HAS_OPERATOR, params![]).await
    }

    async fn members(&self, workspace: WorkspaceId, offset: usize, limit: usize) -> StoreResult<Vec<UserRecord>> {
        let sql = "SELECT record FROM users WHERE workspace = $1 ORDER BY email OFFSET $2 LIMIT $3";
        self.records(sql, params![workspace, offset, limit]).await
    }

    async fn workspace(&self, id: WorkspaceId) -> StoreResult<WorkspaceRecord> {
        Ok(self.record("SELECT record FROM workspaces WHERE id = $1", params![id]).await?.unwrap_or_default())
    }

    async fn rename_workspace(&self, id: WorkspaceId, name: &str) -> StoreResult<()> {
        let mut tx = self.begin_with_accounts().await?;
        put_workspace(&mut tx, id, &WorkspaceRecord { name: name.into() });
        tx.commit().await
    }
}
