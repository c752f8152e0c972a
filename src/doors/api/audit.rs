//! `/api/v1/audit`: the audit log as JSON and as CSV.

use actix_web::http::header::ContentDisposition;
use actix_web::web::{Data, Path, Query};
use actix_web::{HttpResponse, web};
use futures_util::StreamExt;
use serde::Serialize;

use super::{ApiError, ApiResult, List, Owner};
use crate::audit::{AuditQuery, AuditedChange, QueryError, RunDetail, Search, Viewer};
use crate::doors::kit::{Paging, Rooms, Shares};
use crate::model::RecordId;
use crate::spreadsheet;

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.route("/audit", web::get().to(list)).route("/audit.csv", web::get().to(download));
    config.route("/audit/{id}", web::get().to(show));
}

async fn viewer(rooms: &Rooms, Owner(caller): Owner) -> Result<Viewer, ApiError> {
    let account = rooms.accounts.user(caller.user).await?;
    Ok(Viewer::new(&caller, &account.ok_or_else(|| ApiError::unauthorized("the account has been deleted"))?))
}

async fn search(rooms: &Rooms, owner: Owner, query: &AuditQuery) -> Result<Search, ApiError> {
    let filter = query.filter(&rooms.services).await.map_err(|error| match error {
        QueryError::Invalid(name, why) => ApiError::invalid(name, why),
        QueryError::Store(error) => error.into(),
    })?;
    Ok(rooms.audit.search(viewer(rooms, owner).await?, filter).await?)
}

async fn list(owner: Owner, rooms: Data<Rooms>, shares: Data<Shares>, query: Query<AuditQuery>) -> ApiResult {
    let permit = shares.audit_permit(owner.0.user).await?;
    let paging = Paging::from(&*query);
    let size = query.size(rooms.services.limits());
    let found = search(&rooms, owner, &query).await?.page(paging.offset, size + 1).await?;
    let stopped = found.stopped_at.map(|id| {
        format!("The search took long, and stopped at {}: ask again with before={id} and no offset.", id.time())
    });
    Ok(permit.until_sent(List::page(&paging, size, found.records).warning(stopped).respond()))
}

async fn download(owner: Owner, rooms: Data<Rooms>, shares: Data<Shares>, query: Query<AuditQuery>) -> ApiResult {
    let reader = owner.0.user;
    let permit = shares.audit_permit(reader).await?;
    let rows = search(&rooms, owner, &query).await?.into_csv();
    // The search goes on for as long as the download does.
    let rows = shares.download(reader, rows.inspect(move |_| _ = &permit))?;
    let name = rooms.services.clock.now().strftime("activity-%Y-%m-%d.csv").to_string();
    let mut response = HttpResponse::Ok();
    response.content_type(spreadsheet::CONTENT_TYPE).insert_header(ContentDisposition::attachment(name));
    Ok(response.streaming(rows))
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    detail: RunDetail,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    changes: Vec<AuditedChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

async fn show(
    owner: Owner,
    rooms: Data<Rooms>,
    shares: Data<Shares>,
    id: Path<RecordId>,
    paging: Query<Paging>,
) -> ApiResult {
    let permit = shares.audit_permit(owner.0.user).await?;
    let detail = rooms.audit.record(viewer(&rooms, owner).await?, *id).await?;
    let detail = detail.ok_or_else(|| ApiError::not_found("the audit log has no such record of yours"))?;
    let size = paging.size_up_to(&rooms, rooms.services.limits().audit_page_ceiling);
    let changes = rooms.audit.changes(&detail.record, paging.offset, size + 1).await?;
    let (changes, warnings) = List::page(&paging, size, changes).into_parts();
    Ok(permit.until_sent(HttpResponse::Ok().json(Shown { detail, changes, warnings })))
}
