//! The demo's one account. Its password and token are kept, sealed, so that each start can print the same ones.

use serde::{Deserialize, Serialize};

use crate::accounts::NewUser;
use crate::crypto::{Digest, Sealed, random_token};
use crate::doors::kit::Rooms;
use crate::model::{Access, UserId};
use crate::store::sled::write_durably;

pub(super) const EMAIL: &str = "demo@example.com";

const PURPOSE: &str = "demo account";

pub(super) struct Account {
    pub(super) user: UserId,
    pub(super) password: String,
    pub(super) token: String,
}

#[derive(Serialize, Deserialize)]
struct Credentials {
    password: String,
    token: String,
}

pub(super) async fn ensure(Rooms { services, accounts, .. }: &Rooms, access: Access) -> anyhow::Result<Account> {
    let path = services.settings.data_dir.join("demo.sealed");
    let save = |credentials: &Credentials| {
        anyhow::Ok(write_durably(&path, &services.vault.seal(PURPOSE, [], serde_json::to_vec(credentials)?).0)?)
    };
    let mut credentials: Credentials = if path.exists() {
        serde_json::from_slice(&services.vault.open(PURPOSE, [], &Sealed(std::fs::read(&path)?))?)?
    } else {
        let credentials = Credentials { password: random_token("").expose()[..20].to_owned(), token: String::new() };
        save(&credentials)?;
        credentials
    };

    let user = match services.store.user_by_email(EMAIL).await? {
        Some(user) => user.id,
        None => {
            let password = Some(credentials.password.as_str().into());
            accounts.create_user(NewUser { email: EMAIL.into(), password, operator: true }).await?.id
        }
    };
    let issued = services.store.token(Digest::of(&credentials.token)).await?;
    if issued.as_ref().is_none_or(|issued| issued.access != access) {
        if let Some(outdated) = issued {
            services.store.revoke_token(user, outdated.id).await?;
        }
        credentials.token = accounts.create_token(user, "demo", access).await?.expose().to_owned();
        save(&credentials)?;
    }
    Ok(Account { user, password: credentials.password, token: credentials.token })
}
