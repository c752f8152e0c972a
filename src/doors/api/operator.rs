//! `/operator/users` and `/operator/invitations`.

use actix_web::HttpResponse;
use actix_web::web::{self, Data, Path, Query};
use serde::Deserialize;

use super::{ApiError, ApiResult, Json, List, Operator, people};
use crate::accounts::{AccountResult, Operating, Standing};
use crate::doors::kit::{Paging, Rooms};
use crate::model::{LinkId, QuotaOverride, UserId};

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    search: String,
}

#[derive(Deserialize)]
struct Email {
    email: String,
}

/// A misspelt name would otherwise put the user back on the default.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct QuotaLimits {
    daily_limit: Option<u32>,
    monthly_limit: Option<u32>,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config
        .service(web::resource("/operator/users").get(users))
        .service(web::resource("/operator/users/{id}").get(user).patch(set_standing).delete(delete))
        .service(web::resource("/operator/users/{id}/members").get(members))
        .service(web::resource("/operator/users/{id}/quota").put(set_quota))
        .service(web::resource("/operator/users/{id}/reset-link").post(reset_link))
        .service(web::resource("/operator/invitations").get(invitations).post(invite))
        .service(web::resource("/operator/invitations/{id}").delete(withdraw));
}

impl Operator {
    fn on<'a>(&'a self, rooms: &'a Rooms) -> AccountResult<Operating<'a>> {
        rooms.accounts.operating(&self.0.caller, &self.0.user)
    }
}

async fn users(by: Operator, rooms: Data<Rooms>, query: Query<Search>, paging: Query<Paging>) -> ApiResult {
    let size = paging.size(&rooms);
    let users = by.on(&rooms)?.find_users(&query.search, paging.offset, size + 1).await?;
    Ok(List::page(&paging, size, users.iter().map(people::user).collect()).respond())
}

async fn user(by: Operator, rooms: Data<Rooms>, id: Path<UserId>) -> ApiResult {
    let mut shown = people::user(&by.on(&rooms)?.user(*id).await?);
    shown["quota"] = serde_json::to_value(rooms.accounts.quota(*id).await?).map_err(ApiError::internal)?;
    Ok(HttpResponse::Ok().json(shown))
}

/// Of the workspace that the user is in.
async fn members(by: Operator, rooms: Data<Rooms>, id: Path<UserId>, paging: Query<Paging>) -> ApiResult {
    let workspace = by.on(&rooms)?.user(*id).await?.workspace;
    let size = paging.size(&rooms);
    let members = rooms.accounts.members(workspace, paging.offset, size + 1).await?;
    Ok(List::page(&paging, size, members.iter().map(people::user).collect()).respond())
}

async fn set_standing(by: Operator, rooms: Data<Rooms>, id: Path<UserId>, Json(standing): Json<Standing>) -> ApiResult {
    Ok(HttpResponse::Ok().json(people::user(&by.on(&rooms)?.set_standing(*id, &standing).await?)))
}

async fn delete(by: Operator, rooms: Data<Rooms>, id: Path<UserId>, Json(body): Json<Email>) -> ApiResult {
    rooms.delete_account(by.on(&rooms)?.user_to_delete(*id, &body.email).await?.id).await?;
    Ok(HttpResponse::NoContent().finish())
}

async fn set_quota(by: Operator, rooms: Data<Rooms>, id: Path<UserId>, Json(body): Json<QuotaLimits>) -> ApiResult {
    by.on(&rooms)?.set_quota(*id, QuotaOverride { daily: body.daily_limit, monthly: body.monthly_limit }).await?;
    Ok(HttpResponse::Ok().json(rooms.accounts.quota(*id).await?))
}

async fn reset_link(by: Operator, rooms: Data<Rooms>, id: Path<UserId>) -> ApiResult {
    Ok(people::issued(&by.on(&rooms)?.reset_link(*id).await?))
}

async fn invitations(by: Operator, rooms: Data<Rooms>, paging: Query<Paging>) -> ApiResult {
    let all = by.on(&rooms)?.invitations().await?;
    Ok(List::of(&paging, paging.size(&rooms), all.iter().map(people::link).collect()).respond())
}

async fn invite(by: Operator, rooms: Data<Rooms>, Json(body): Json<Email>) -> ApiResult {
    Ok(people::issued(&by.on(&rooms)?.invite(&body.email).await?))
}

async fn withdraw(by: Operator, rooms: Data<Rooms>, id: Path<LinkId>) -> ApiResult {
    by.on(&rooms)?.withdraw_invitation(*id).await?;
    Ok(HttpResponse::NoContent().finish())
}
