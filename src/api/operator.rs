//! `/operator/users` and `/operator/invitations`.

use actix_web::HttpResponse;
use actix_web::web::{self, Data, Path, Query};
use serde::Deserialize;

use super::{ApiError, ApiResult, Json, List, Operator, people};
use crate::accounts::{AccountResult, Operating, Standing};
use crate::store::{LinkId, QuotaOverride, UserId};
use crate::web::operator::{Email, Search};
use crate::web::{Paging, Site};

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
        .service(web::resource("/operator/users/{id}/quota").put(set_quota))
        .service(web::resource("/operator/users/{id}/reset-link").post(reset_link))
        .service(web::resource("/operator/invitations").get(invitations).post(invite))
        .service(web::resource("/operator/invitations/{id}").delete(withdraw));
}

impl Operator {
    fn on<'a>(&'a self, site: &'a Site) -> AccountResult<Operating<'a>> {
        site.accounts.operating(&self.0.caller, &self.0.user)
    }
}

async fn users(by: Operator, site: Data<Site>, query: Query<Search>, paging: Query<Paging>) -> ApiResult {
    let size = paging.size(&site);
    let users = by.on(&site)?.find_users(&query.search, paging.offset, size + 1).await?;
    Ok(List::page(&paging, size, users.iter().map(people::user).collect()).respond())
}

async fn user(by: Operator, site: Data<Site>, id: Path<UserId>) -> ApiResult {
    let mut shown = people::user(&by.on(&site)?.user(*id).await?);
    shown["quota"] = serde_json::to_value(site.tenants.quota(*id).await?).map_err(ApiError::internal)?;
    Ok(HttpResponse::Ok().json(shown))
}

async fn set_standing(by: Operator, site: Data<Site>, id: Path<UserId>, Json(standing): Json<Standing>) -> ApiResult {
    Ok(HttpResponse::Ok().json(people::user(&by.on(&site)?.set_standing(*id, &standing).await?)))
}

async fn delete(by: Operator, site: Data<Site>, id: Path<UserId>, Json(body): Json<Email>) -> ApiResult {
    site.delete_account(by.on(&site)?.user_to_delete(*id, &body.email).await?.id).await?;
    Ok(HttpResponse::NoContent().finish())
}

async fn set_quota(by: Operator, site: Data<Site>, id: Path<UserId>, Json(body): Json<QuotaLimits>) -> ApiResult {
    by.on(&site)?.set_quota(*id, QuotaOverride { daily: body.daily_limit, monthly: body.monthly_limit }).await?;
    Ok(HttpResponse::Ok().json(site.tenants.quota(*id).await?))
}

async fn reset_link(by: Operator, site: Data<Site>, id: Path<UserId>) -> ApiResult {
    Ok(people::issued(&by.on(&site)?.reset_link(*id).await?))
}

async fn invitations(by: Operator, site: Data<Site>, paging: Query<Paging>) -> ApiResult {
    let all = by.on(&site)?.invitations().await?;
    Ok(List::of(&paging, paging.size(&site), all.iter().map(people::link).collect()).respond())
}

async fn invite(by: Operator, site: Data<Site>, Json(body): Json<Email>) -> ApiResult {
    Ok(people::issued(&by.on(&site)?.invite(&body.email).await?))
}

async fn withdraw(by: Operator, site: Data<Site>, id: Path<LinkId>) -> ApiResult {
    by.on(&site)?.withdraw_invitation(*id).await?;
    Ok(HttpResponse::NoContent().finish())
}
