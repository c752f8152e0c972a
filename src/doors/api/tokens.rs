//! `/api/v1/tokens` and `/api/v1/clients`: the caller's personal tokens, and the clients that they have approved.

use std::time::Duration;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::web::{self, Data, Path, Query};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ApiError, ApiResult, Json, List, Manager};
use crate::accounts::{NewToken, TokenError};
use crate::doors::kit::{Paging, Rooms};
use crate::model::{Access, Level, TokenId, TokenRecord};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fields {
    label: String,
    level: Level,
    secrets: bool,
    management: bool,
    backup: bool,
    days: Option<u16>,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.service(web::resource("/tokens").get(tokens).post(create));
    config.service(web::resource("/clients").get(clients));
    config.service(web::resource(["/tokens/{id}", "/clients/{id}"]).delete(revoke));
}

fn describe(record: &TokenRecord) -> Value {
    let mut row = json!({
        "id": record.id,
        "label": record.label,
        "level": record.access.level,
        "secrets": record.access.secrets,
        "created_at": record.created_at,
        "expires_at": record.expires_at,
        "last_used_at": record.last_used_at,
    });
    match &record.client {
        Some(client) => (row["client_id"], row["redirect_host"]) = (client.id[..].into(), client.host[..].into()),
        None => {
            row["management"] = record.management.into();
            row["backup"] = record.backup.into();
        }
    }
    row
}

fn list(rooms: &Rooms, paging: &Paging, records: &[TokenRecord]) -> HttpResponse {
    List::of(paging, paging.size(rooms), records.iter().map(describe).collect()).respond()
}

async fn tokens(rooms: Data<Rooms>, manager: Manager, paging: Query<Paging>) -> ApiResult {
    Ok(list(&rooms, &paging, &rooms.accounts.personal_tokens(manager.user.id).await?))
}

async fn clients(rooms: Data<Rooms>, manager: Manager, paging: Query<Paging>) -> ApiResult {
    Ok(list(&rooms, &paging, &rooms.accounts.connected_clients(manager.user.id).await?))
}

async fn create(rooms: Data<Rooms>, manager: Manager, Json(fields): Json<Fields>) -> ApiResult {
    let Fields { label, level, secrets, management, backup, days } = fields;
    let lifetime = days.map(|days| Duration::from_hours(24 * u64::from(days)));
    let new = NewToken { label, access: Access { level, secrets }, management, backup, lifetime };
    let (token, record) = rooms.accounts.create_personal_token(&manager.caller, new).await?;
    let mut row = describe(&record);
    row["token"] = token.expose().into();
    Ok(HttpResponse::Created().json(row))
}

async fn revoke(rooms: Data<Rooms>, manager: Manager, id: Path<TokenId>) -> ApiResult {
    match rooms.accounts.revoke_token(&manager.caller, *id).await? {
        true => Ok(HttpResponse::NoContent().finish()),
        false => Err(ApiError::not_found("you have no token or client with this id")),
    }
}

impl From<TokenError> for ApiError {
    fn from(error: TokenError) -> ApiError {
        match error {
            TokenError::Invalid(_) => ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_field", error),
            TokenError::NotPermitted(_) => ApiError::forbidden(error),
            TokenError::TooMany(_) => ApiError::new(StatusCode::CONFLICT, "too_many", error),
            TokenError::Store(error) => error.into(),
        }
    }
}
