use async_trait::async_trait;
use jiff::Timestamp;

use super::lease::{Lease, record, records};
use super::values::{Json, json, params};
use super::{PostgresStore, clients, expired, tokens};
use crate::crypto::Digest;
use crate::model::{
    Bearer, ClientRecord, CodeRecord, Pair, Redemption, Refresh, Rotated, Rotation, Successor, TokenId, TokenRecord,
    UserId, displaced_grants,
};
use crate::store::{GrantStore, StoreResult};

const CODE: &str = "SELECT record FROM codes WHERE hash = $1";

pub(super) fn put_code(tx: &mut Lease, hash: Digest, code: &CodeRecord) {
    let sql = "INSERT INTO codes VALUES ($1, $2, $3, $4, $5) ON CONFLICT (hash) DO UPDATE SET record = $5";
    tx.queue(sql, params![hash, code.grant.user, code.grant.id, code.expires_at, Json(code)]);
}

pub(super) fn put_successor(tx: &mut Lease, user: UserId, grant: TokenId, spent: Digest, successor: &Successor) {
    let row = params![user, grant, spent, successor.expires_at, Json(successor)];
    tx.queue("INSERT INTO successors VALUES ($1, $2, $3, $4, $5)", row);
}

fn renew(tx: &mut Lease, grant: TokenRecord, pair: Pair, access_tokens: usize) {
    let (grant, refresh) = pair.renew(grant);
    tokens::put(tx, &grant, Some(&refresh));
    tx.queue(
        "DELETE FROM bearers WHERE hash IN
         (SELECT hash FROM bearers WHERE user_id = $1 AND token = $2 ORDER BY place DESC OFFSET $3)",
        params![grant.user, grant.id, access_tokens.saturating_sub(1)],
    );
    tokens::put_bearer(tx, pair.access, &Bearer::of(&grant, Some(pair.access_expires_at)));
}

#[async_trait]
impl GrantStore for PostgresStore {
    async fn add_code(&self, hash: Digest, code: &CodeRecord, most: usize) -> StoreResult<bool> {
        let TokenRecord { user, ref client, .. } = code.grant;
        let mut tx = self.begin_for_user(user).await?;
        tx.queue(tokens::USER_EXISTS, params![user]);
        let sql = "SELECT record FROM clients WHERE id = $1 AND expires_at IS NOT NULL FOR UPDATE";
        tx.queue(sql, params![client.as_ref().map(|client| &client.id)]);
        let [account, expiring] = tx.send().await?;
        if account.is_empty() {
            return Ok(false);
        }
        if let Some(client) = record::<ClientRecord>(&expiring)? {
            clients::put(&mut tx, &ClientRecord { expires_at: None, ..client });
        }
        tx.queue(
            "DELETE FROM codes WHERE hash IN (SELECT hash FROM codes WHERE user_id = $1 ORDER BY token DESC OFFSET $2)",
            params![user, most.saturating_sub(1)],
        );
        put_code(&mut tx, hash, code);
        tx.commit().await.map(|()| true)
    }

    async fn code(&self, hash: Digest) -> StoreResult<Option<CodeRecord>> {
        self.record(CODE, params![hash]).await
    }

    async fn redeem_code(&self, hash: Digest, first: Pair, most: usize) -> StoreResult<Redemption> {
        // Only the code can say whose lock to take.
        let Some(CodeRecord { grant: TokenRecord { user, id, .. }, .. }) = self.code(hash).await? else {
            return Ok(Redemption::Unknown);
        };
        let _outdating = self.recent.outdate(user);
        let mut tx = self.begin_for_user(user).await?;
        tx.queue(CODE, params![hash]);
        tx.queue(tokens::OF_USER, params![user]);
        let [code, held] = tx.send().await?;
        let Some(code) = record::<CodeRecord>(&code)? else { return Ok(Redemption::Unknown) };
        if code.redeemed {
            let revoked = tx.record(tokens::REMOVE, params![user, id]).await?;
            return tx.commit().await.map(|()| Redemption::Replayed { revoked });
        }
        let displaced = displaced_grants(records(&held)?, most);
        displaced.iter().for_each(|grant| tx.queue(tokens::REMOVE, params![user, grant.id]));
        renew(&mut tx, code.grant.clone(), first, 1);
        put_code(&mut tx, hash, &CodeRecord { redeemed: true, ..code });
        tx.commit().await.map(|()| Redemption::Granted { displaced })
    }

    async fn grant_of_family(&self, family: Digest) -> StoreResult<Option<TokenRecord>> {
        self.record("SELECT record FROM tokens WHERE family = $1", params![family]).await
    }

    async fn rotate(&self, rotation: &Rotation) -> StoreResult<Rotated> {
        let Rotation { presented, next, ref successor, access_tokens, .. } = *rotation;
        let mut tx = self.begin_locked("token family", next.family.0).await?;
        tx.queue("SELECT record, refresh FROM tokens WHERE family = $1 FOR UPDATE", params![next.family]);
        // A statement of its own, so that it sees what the last holder of the row wrote.
        tx.queue(
            "SELECT successors.record FROM tokens JOIN successors ON successors.user_id = tokens.user_id AND token = id
             WHERE family = $1 AND spent = $2",
            params![next.family, presented],
        );
        let [grant, earlier] = tx.send().await?;
        let Some(row) = grant.first() else { return Ok(Rotated::Unknown) };
        let (grant, refresh): (TokenRecord, Refresh) = (json(row, 0)?, json(row, 1)?);
        let (user, id) = (grant.user, grant.id);
        let _outdating = self.recent.outdate(user);
        let verdict = rotation.verdict(refresh.newest, record(&earlier)?);
        match verdict {
            Rotated::Renewed => {
                renew(&mut tx, grant, next, access_tokens);
                put_successor(&mut tx, user, id, presented, successor);
            }
            Rotated::Reused => tx.queue(tokens::REMOVE, params![user, id]),
            Rotated::Repeated(_) | Rotated::Unknown => {}
        }
        tx.commit().await.map(|()| verdict)
    }

    async fn sweep_tokens(&self, now: Timestamp, most: usize) -> StoreResult<usize> {
        let mut swept = 0;
        for sql in [
            expired!("successors"),
            expired!("codes"),
            expired!("tokens"),
            expired!("clients"),
            expired!("registrations"),
        ] {
            swept += self.sweep(sql, now, most - swept).await?;
        }
        self.recent.tokens.forget(|_, token| !token.is_live(now));
        Ok(swept)
    }
}
