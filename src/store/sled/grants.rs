use async_trait::async_trait;
use jiff::Timestamp;

use super::accounts::USERS;
use super::table::{Table, Transaction, owned};
use super::token_expiry::{self, Expiring};
use super::tokens::{self, TOKENS};
use super::{SledStore, clients};
use crate::crypto::Digest;
use crate::model::{
    Bearer, CodeRecord, Pair, Redemption, Refresh, Rotated, Rotation, Successor, TokenId, TokenRecord, UserId,
    displaced_grants,
};
use crate::store::{GrantStore, Store, StoreResult};

pub(super) const CODES: Table<CodeRecord> = Table::new("code");
/// By user and grant, so oldest first.
pub(super) const CODES_OF_USER: Table<Digest> = Table::new("user-code");
const FAMILIES: Table<(UserId, TokenId)> = Table::new("family");
/// By user and grant.
pub(super) const REFRESH: Table<Refresh> = Table::new("refresh");
/// By user, grant and the spent token, which the value repeats.
pub(super) const SUCCESSORS: Table<(Digest, Successor)> = Table::new("successor");

#[async_trait]
impl GrantStore for SledStore {
    async fn add_code(&self, hash: Digest, code: &CodeRecord, most: usize) -> StoreResult<bool> {
        let TokenRecord { user, ref client, .. } = code.grant;
        self.write(|tx| {
            if USERS.get(tx.db, user)?.is_none() {
                return Ok(false);
            }
            for surplus in CODES_OF_USER.scan(tx.db, user).rev().skip(most.saturating_sub(1)) {
                remove_code(tx, surplus?)?;
            }
            put_code(tx, hash, code)?;
            client.iter().try_for_each(|client| clients::keep(tx, &client.id))?;
            Ok(true)
        })
        .await
    }

    async fn code(&self, hash: Digest) -> StoreResult<Option<CodeRecord>> {
        CODES.get(self.db(), hash.0)
    }

    async fn redeem_code(&self, hash: Digest, first: Pair, most: usize) -> StoreResult<Redemption> {
        self.write(|tx| {
            let Some(code) = CODES.get(tx.db, hash.0)? else { return Ok(Redemption::Unknown) };
            let TokenRecord { user, id, .. } = code.grant;
            if code.redeemed {
                return Ok(Redemption::Replayed { revoked: tokens::remove(tx, user, id)? });
            }
            let displaced = displaced_grants(TOKENS.scan(tx.db, user).collect::<StoreResult<_>>()?, most);
            for grant in &displaced {
                tokens::remove(tx, user, grant.id)?;
            }
            renew(tx, code.grant.clone(), first, 1)?;
            tx.put(&CODES, hash.0, &CodeRecord { redeemed: true, ..code })?;
            Ok(Redemption::Granted { displaced })
        })
        .await
    }

    async fn grant_of_family(&self, family: Digest) -> StoreResult<Option<TokenRecord>> {
        grant_of_family(self.db(), family)
    }

    async fn rotate(&self, rotation: &Rotation) -> StoreResult<Rotated> {
        let Rotation { presented, next, ref successor, access_tokens, .. } = *rotation;
        let rotated = self.write(|tx| {
            let Some(grant) = grant_of_family(tx.db, next.family)? else { return Ok(Rotated::Unknown) };
            let (user, id) = (grant.user, grant.id);
            let Some(refresh) = REFRESH.get(tx.db, owned(user, id))? else { return Ok(Rotated::Unknown) };
            let spent = owned(owned(user, id), presented.0);
            let verdict = rotation.verdict(refresh.newest, SUCCESSORS.get(tx.db, &spent)?.map(|(_, earlier)| earlier));
            match verdict {
                Rotated::Renewed => {
                    renew(tx, grant, next, access_tokens)?;
                    put_successor(tx, user, id, presented, successor)?;
                }
                Rotated::Reused => drop(tokens::remove(tx, user, id)?),
                Rotated::Repeated(_) | Rotated::Unknown => {}
            }
            Ok(verdict)
        });
        let rotated = rotated.await?;
        // The refresh that this repeats may still be waiting for the disk.
        if matches!(rotated, Rotated::Repeated(_)) {
            self.flush().await?;
        }
        Ok(rotated)
    }

    async fn sweep_tokens(&self, now: Timestamp, most: usize) -> StoreResult<usize> {
        self.blocking(move |store| Ok(store.write_soon(|tx| token_expiry::sweep(tx, now, most))?.0)).await
    }
}

fn grant_of_family(db: &sled::Tree, family: Digest) -> StoreResult<Option<TokenRecord>> {
    FAMILIES.get(db, family.0)?.map_or(Ok(None), |(user, id)| TOKENS.get(db, owned(user, id)))
}

fn renew(tx: &mut Transaction, grant: TokenRecord, pair: Pair, access_tokens: usize) -> StoreResult<()> {
    Expiring::Token(grant.user, grant.id).cancel(tx, grant.expires_at)?;
    let (grant, refresh) = pair.renew(grant);
    put_refresh(tx, &grant, &refresh)?;
    tokens::put_record(tx, &grant)?;
    tokens::put_bearer(tx, pair.access, &Bearer::of(&grant, Some(pair.access_expires_at)), access_tokens)
}

pub(super) fn put_refresh(tx: &mut Transaction, grant: &TokenRecord, refresh: &Refresh) -> StoreResult<()> {
    tx.put(&FAMILIES, refresh.family.0, &(grant.user, grant.id))?;
    tx.put(&REFRESH, owned(grant.user, grant.id), refresh)
}

pub(super) fn put_successor(
    tx: &mut Transaction,
    user: UserId,
    grant: TokenId,
    spent: Digest,
    successor: &Successor,
) -> StoreResult<()> {
    tx.put(&SUCCESSORS, owned(owned(user, grant), spent.0), &(spent, successor.clone()))?;
    Expiring::Successor(user, grant, spent).schedule(tx, successor.expires_at)
}

pub(super) fn put_code(tx: &mut Transaction, hash: Digest, code: &CodeRecord) -> StoreResult<()> {
    tx.put(&CODES, hash.0, code)?;
    tx.put(&CODES_OF_USER, owned(code.grant.user, code.grant.id), &hash)?;
    Expiring::Code(hash).schedule(tx, code.expires_at)
}

pub(super) fn remove_code(tx: &mut Transaction, hash: Digest) -> StoreResult<()> {
    let Some(code) = CODES.get(tx.db, hash.0)? else { return Ok(()) };
    tx.remove(&CODES, hash.0);
    tx.remove(&CODES_OF_USER, owned(code.grant.user, code.grant.id));
    Expiring::Code(hash).cancel(tx, code.expires_at)
}

pub(super) fn remove_refresh_tokens(tx: &mut Transaction, user: UserId, id: TokenId) -> StoreResult<()> {
    let key = owned(user, id);
    let Some(refresh) = REFRESH.get(tx.db, &key)? else { return Ok(()) };
    tx.remove(&FAMILIES, refresh.family.0);
    tx.remove(&REFRESH, &key);
    SUCCESSORS.scan(tx.db, &key).try_for_each(|kept| {
        let (spent, successor) = kept?;
        tx.remove(&SUCCESSORS, owned(&key, spent.0));
        Expiring::Successor(user, id, spent).cancel(tx, successor.expires_at)
    })
}
