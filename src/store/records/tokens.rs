//! Personal tokens and OAuth grants. The bearer tokens, codes and refresh tokens that stand for them are known only
//! by their hashes.

use jiff::Timestamp;

use super::accounts::USERS;
use super::clients::{CLIENTS, REGISTRATIONS};
use super::{USER, clients};
use crate::crypto::Digest;
use crate::model::*;
use crate::store::kind::{Index, KEY, Kind, Parent, Table, key};
use crate::store::transaction::Transaction;
use crate::store::{Store, StoreResult};

/// A grant has refresh tokens.
type Token = (TokenRecord, Option<Refresh>);

pub(in crate::store) static TOKENS: Kind<Token> = Kind {
    indexes: &[FAMILY],
    owner: Some(KEY),
    expiry: Some(|(token, _)| token.expires_at),
    ..Kind::new("token", |(token, _)| key![token.user, token.id])
};
const FAMILY: Index<Token> = Index::unique("family", |(_, refresh)| refresh.as_ref().map(|it| key![it.family.0]));

/// A token's newer bearers have higher numbers.
pub(in crate::store) static BEARERS: Kind<(u64, Digest, Bearer)> = Kind {
    indexes: &[HASH],
    part_of: Some(Parent { table: &TOKENS, key_length: 32 }),
    ..Kind::new("bearer", |(number, _, bearer)| key![bearer.user, bearer.token, number.to_be_bytes()])
};
const HASH: Index<(u64, Digest, Bearer)> = Index::unique("hash", |(_, hash, _)| Some(key![hash.0]));

/// With the refresh token that was spent for it.
pub(super) static SUCCESSORS: Kind<(UserId, TokenId, Digest, Successor)> = Kind {
    part_of: Some(Parent { table: &TOKENS, key_length: 32 }),
    expiry: Some(|(.., successor)| Some(successor.expires_at)),
    ..Kind::new("successor", |(user, grant, spent, _)| key![user, grant, spent.0])
};

pub(super) static CODES: Kind<(Digest, CodeRecord)> = Kind {
    indexes: &[OF_USER],
    owner: Some(OF_USER.name),
    expiry: Some(|(_, code)| Some(code.expires_at)),
    ..Kind::new("code", |(hash, _)| key![hash.0])
};
const OF_USER: Index<(Digest, CodeRecord)> =
    Index::shared("user", |(_, code)| Some(key![code.grant.user, code.grant.id]));

fn without_refresh(tokens: Vec<Token>) -> Vec<TokenRecord> {
    tokens.into_iter().map(|(token, _)| token).collect()
}

impl Store {
    /// Adds a personal token. False, and nothing is written, if its user is gone or has `most` live ones.
    pub async fn add_token(&self, hash: Digest, token: &TokenRecord, most: usize) -> StoreResult<bool> {
        let mut tx = self.lock(USER, token.user).await?;
        let (account, held) = tx.both(USERS.at(token.user), TOKENS.under(token.user)).await?;
        if account.is_empty() || !token.fits_beside(&without_refresh(held), most) {
            return Ok(false);
        }
        tx.put(&TOKENS, &(token.clone(), None));
        tx.put(&BEARERS, &(0, hash, Bearer::of(token, token.expires_at)));
        tx.commit().await.map(|()| true)
    }

    /// What a bearer token stands for. `expires_at` is that bearer token's own end.
    pub async fn token(&self, hash: Digest) -> StoreResult<Option<TokenRecord>> {
        let read = async {
            let found = self.begin().found(BEARERS.at(hash.0).by(&HASH).with_parent()).await?.pop();
            let Some(((.., bearer), Some(parent))) = found.map(|it| (it.record, it.parent)) else { return Ok(None) };
            let (token, _): Token = serde_json::from_slice(&parent)?;
            Ok(Some(bearer.standing_for(token)))
        };
        self.recent.tokens.get(hash, read).await
    }

    pub async fn token_by_id(&self, user: UserId, id: TokenId) -> StoreResult<Option<TokenRecord>> {
        Ok(self.begin().first(TOKENS.at(key![user, id])).await?.map(|(token, _)| token))
    }

    /// Oldest first.
    pub async fn tokens_of(&self, user: UserId) -> StoreResult<Vec<TokenRecord>> {
        self.begin().all(TOKENS.under(user)).await.map(without_refresh)
    }

    /// Sets the last use, unless it has changed since `token` was read. Not durable when it returns.
    pub async fn note_token_use(&self, token: &TokenRecord, now: Timestamp) -> StoreResult<()> {
        let _outdating = self.recent.outdate(token.user.0);
        // Whoever has the lock is noting a use or a refresh already, and a request should not wait for that.
        let Some(mut tx) = self.try_lock("token", token.id).await? else { return Ok(()) };
        if let Some((stored, refresh)) = tx.first(TOKENS.at(key![token.user, token.id])).await?
            && let Some(used) = stored.used(token, now)
        {
            tx.replace(&TOKENS, &(used, refresh));
        }
        tx.commit_soon().await
    }

    /// Ends it with all its access and refresh tokens. `None` if `user` has no such token.
    pub async fn revoke_token(&self, user: UserId, id: TokenId) -> StoreResult<Option<TokenRecord>> {
        let _outdating = self.recent.outdate(user.0);
        let mut tx = self.begin();
        let revoked = revoke(&mut tx, user, id).await?;
        tx.commit().await.map(|()| revoked)
    }

    /// Also keeps the client's registration for good, and drops the user's oldest codes beyond `most`. False, and
    /// nothing is written, if the user is gone.
    pub async fn add_code(&self, hash: Digest, code: &CodeRecord, most: usize) -> StoreResult<bool> {
        let user = code.grant.user;
        let mut tx = self.lock(USER, user).await?;
        let (account, oldest) = tx.both(USERS.at(user), CODES.under(user).by(&OF_USER).surplus(most)).await?;
        if account.is_empty() {
            return Ok(false);
        }
        if let Some(client) = &code.grant.client {
            clients::keep(&mut tx, &client.id).await?;
        }
        tx.remove_each(&CODES, &oldest);
        tx.put(&CODES, &(hash, code.clone()));
        tx.commit().await.map(|()| true)
    }

    pub async fn code(&self, hash: Digest) -> StoreResult<Option<CodeRecord>> {
        self.begin().value(CODES.at(hash.0)).await
    }

    /// Makes the code's grant, among at most `most` of its user's: see [`displaced_grants`].
    pub async fn redeem_code(&self, hash: Digest, first: Pair, most: usize) -> StoreResult<Redemption> {
        // Only the code can say whose lock to take.
        let Some(user) = self.code(hash).await?.map(|code| code.grant.user) else { return Ok(Redemption::Unknown) };
        let _outdating = self.recent.outdate(user.0);
        let mut tx = self.lock(USER, user).await?;
        let (mut codes, held) = tx.both(CODES.at(hash.0), TOKENS.under(user)).await?;
        let Some((_, code)) = codes.pop() else { return Ok(Redemption::Unknown) };
        if code.redeemed {
            let revoked = revoke(&mut tx, user, code.grant.id).await?;
            return tx.commit().await.map(|()| Redemption::Replayed { revoked });
        }
        let displaced = displaced_grants(without_refresh(held), &code.grant, most);
        for grant in &displaced {
            tx.lock("token", grant.id).await?;
            tx.remove(&TOKENS, key![user, grant.id]);
        }
        let (grant, refresh) = first.renew(code.grant.clone());
        let bearer = Bearer::of(&grant, Some(first.access_expires_at));
        tx.put(&TOKENS, &(grant, Some(refresh)));
        tx.put(&BEARERS, &(0, first.access, bearer));
        tx.put(&CODES, &(hash, CodeRecord { redeemed: true, ..code }));
        tx.commit().await.map(|()| Redemption::Granted { displaced })
    }

    pub async fn grant_of_family(&self, family: Digest) -> StoreResult<Option<TokenRecord>> {
        Ok(self.begin().first(TOKENS.at(family.0).by(&FAMILY)).await?.map(|(grant, _)| grant))
    }

    /// Carries out [`Rotation::verdict`]. A repeat, too, returns only once its successor is durable.
    pub async fn rotate(&self, rotation: &Rotation) -> StoreResult<Rotated> {
        let Rotation { presented, next, ref successor, access_tokens, .. } = *rotation;
        let Some(TokenRecord { user, id, .. }) = self.grant_of_family(next.family).await? else {
            return Ok(Rotated::Unknown);
        };
        let _outdating = self.recent.outdate(user.0);
        let mut tx = self.lock("token", id).await?;
        let spent = SUCCESSORS.at(key![user, id, presented.0]);
        let (mut grants, mut earlier) = tx.both(TOKENS.at(key![user, id]), spent).await?;
        let Some((grant, Some(refresh))) = grants.pop() else { return Ok(Rotated::Unknown) };
        let verdict = rotation.verdict(refresh.newest, earlier.pop().map(|(.., earlier)| earlier));
        match verdict {
            Rotated::Renewed => {
                let bearers = tx.all(BEARERS.under(key![user, id])).await?;
                let number = bearers.last().map_or(0, |(newest, ..)| newest + 1);
                let bearer = Bearer::of(&grant, Some(next.access_expires_at));
                let (grant, refresh) = next.renew(grant);
                tx.replace(&TOKENS, &(grant, Some(refresh)));
                tx.remove_each(&BEARERS, &bearers[..bearers.len().saturating_sub(access_tokens.saturating_sub(1))]);
                tx.put(&BEARERS, &(number, next.access, bearer));
                tx.put(&SUCCESSORS, &(user, id, presented, successor.clone()));
            }
            Rotated::Reused => tx.remove(&TOKENS, key![user, id]),
            // The refresh that this repeats may still be waiting for the disk.
            Rotated::Repeated(_) => self.flush().await?,
            Rotated::Unknown => {}
        }
        tx.commit().await.map(|()| verdict)
    }

    /// Removes at most `most` codes, tokens, successors, registrations and registration counts that have expired, and
    /// says how many. Not durable when it returns.
    pub async fn sweep_tokens(&self, now: Timestamp, most: usize) -> StoreResult<usize> {
        let kinds: [&dyn Table; _] = [&SUCCESSORS, &CODES, &CLIENTS, &REGISTRATIONS, &TOKENS];
        self.sweep_kinds(&kinds, now, most).await
    }
}

async fn revoke(tx: &mut Transaction<'_>, user: UserId, id: TokenId) -> StoreResult<Option<TokenRecord>> {
    tx.lock("token", id).await?;
    let Some((token, _)) = tx.first(TOKENS.at(key![user, id])).await? else { return Ok(None) };
    tx.remove(&TOKENS, key![user, id]);
    Ok(Some(token))
}
