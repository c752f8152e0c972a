//! How users and links appear in the API.

use actix_web::HttpResponse;
use serde_json::{Value, json};

use crate::accounts::IssuedLink;
use crate::model::{LinkRecord, UserRecord};

/// As the user themselves and operators see them.
pub(super) fn user(user: &UserRecord) -> Value {
    json!({
        "id": user.id,
        "email": user.email,
        "workspace": user.workspace,
        "workspace_admin": user.workspace_admin,
        "operator": user.operator,
        "suspended": user.suspended,
        "has_password": user.password_hash.is_some(),
        "single_sign_on": user.identity.is_some(),
        "created_at": user.created_at,
    })
}

/// As others in the workspace see them.
pub(super) fn member(user: &UserRecord) -> Value {
    json!({ "id": user.id, "email": user.email, "admin": user.workspace_admin, "suspended": user.suspended })
}

pub(super) fn link(link: &LinkRecord) -> Value {
    json!({ "id": link.id, "email": link.purpose.email(), "expires_at": link.expires_at })
}

pub(super) fn issued(issued: &IssuedLink) -> HttpResponse {
    let mut shown = link(&issued.record);
    shown["url"] = issued.url.expose().into();
    HttpResponse::Created().json(shown)
}
