//! Web sessions.

use argon2::{Argon2, PasswordVerifier};

use super::{Accounts, Caller, CallerKind};
use crate::crypto::{Digest, Secret, random_token};
use crate::store::{Access, SessionRecord, StoreResult, TokenId, UserId, UserRecord};

impl Accounts {
    pub async fn sign_in(&self, email: &str, password: Secret) -> StoreResult<Option<Secret>> {
        let user = self.services.store.user_by_email(&email.trim().to_lowercase()).await?;
        let Some(UserRecord { id, password_hash: Some(hash), .. }) = user else { return Ok(None) };
        let check = move || Argon2::default().verify_password(password.expose().as_bytes(), hash.as_str()).is_ok();
        if !tokio::task::spawn_blocking(check).await.expect("hashing does not panic") {
            return Ok(None);
        }
        self.start_session(id).await.map(Some)
    }

    /// The value of the cookie, which is never stored.
    pub async fn start_session(&self, user: UserId) -> StoreResult<Secret> {
        let (cookie, now) = (random_token(""), self.services.clock.now());
        let session =
            SessionRecord { id: TokenId::new(now), user, expires_at: now + self.services.limits().session_lifetime };
        self.services.store.add_session(Digest::of(cookie.expose()), &session).await?;
        Ok(cookie)
    }

    pub async fn session(&self, cookie: &str) -> StoreResult<Option<(Caller, UserRecord)>> {
        let session = self.services.store.session(Digest::of(cookie)).await?;
        let Some(session) = session.filter(|session| self.services.clock.now() < session.expires_at) else {
            return Ok(None);
        };
        let caller = Caller {
            user: session.user,
            access: Access::default(),
            client: "web".into(),
            kind: CallerKind::Session,
            credential: session.id,
        };
        Ok(self.services.store.user(session.user).await?.map(|user| (caller, user)))
    }

    pub async fn sign_out(&self, session: &str) -> StoreResult<()> {
        self.services.store.end_session(Digest::of(session)).await
    }
}
