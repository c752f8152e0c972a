//! One-time links, known only by their hashes.

use jiff::Timestamp;

use crate::crypto::Digest;
use crate::model::{Holder, LinkId, LinkRecord};
use crate::store::kind::{Index, Kind, Select, key};
use crate::store::{Store, StoreResult};

type Link = (Digest, LinkRecord);

pub(super) static LINKS: Kind<Link> = Kind {
    indexes: &[HOLDER, ISSUER, INVITEE],
    expiry: Some(|(_, link)| Some(link.expires_at)),
    ..Kind::new("link", |(hash, _)| key![hash.0])
};
pub(super) const HOLDER: Index<Link> =
    Index::shared("holder", |(_, link)| Some(key![link.purpose.holder().key(), link.id]));
pub(super) const ISSUER: Index<Link> = Index::shared("issuer", |(_, link)| link.issued_by.map(|issuer| key![issuer]));
const INVITEE: Index<Link> = Index::shared("invitee", |(_, link)| link.purpose.email().map(|email| key![email, [0]]));

pub(super) fn invitations_to(email: &str) -> Select<Link> {
    LINKS.under(key![email, [0]]).by(&INVITEE)
}

impl Store {
    /// Removes what it [displaces](LinkRecord::displaces). False, and nothing is written, if its holder has `most` others.
    pub async fn add_link(&self, hash: Digest, link: &LinkRecord, most: usize, now: Timestamp) -> StoreResult<bool> {
        let mut tx = self.lock_accounts().await?;
        let held = tx.all(LINKS.under(link.purpose.holder().key()).by(&HOLDER)).await?;
        let Some(outdated) = link.displaces(held, most, now) else { return Ok(false) };
        outdated.into_iter().for_each(|old| tx.remove(&LINKS, old.0));
        tx.put(&LINKS, &(hash, link.clone()));
        tx.commit().await.map(|()| true)
    }

    pub async fn link(&self, hash: Digest) -> StoreResult<Option<LinkRecord>> {
        self.begin().value(LINKS.at(hash.0)).await
    }

    /// Oldest first.
    pub async fn links_of(&self, holder: Holder) -> StoreResult<Vec<LinkRecord>> {
        Ok(self.begin().all(LINKS.under(holder.key()).by(&HOLDER)).await?.into_iter().map(|(_, link)| link).collect())
    }

    /// False if `holder` has no such link.
    pub async fn withdraw_link(&self, holder: Holder, id: LinkId) -> StoreResult<bool> {
        let mut tx = self.lock_accounts().await?;
        let found = tx.all(LINKS.under(key![holder.key(), id]).by(&HOLDER)).await?;
        tx.remove_each(&LINKS, &found);
        tx.commit().await.map(|()| !found.is_empty())
    }
}
