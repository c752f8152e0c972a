//! `/api/v1/exports`, and the workspace's daily allowance of executions on demand.

use std::time::Duration;

use actix_web::http::StatusCode;
use actix_web::http::header::RETRY_AFTER;
use actix_web::web::{self, Data, Path, Query};
use actix_web::{HttpRequest, HttpResponse};
use serde::Deserialize;
use serde_json::json;

use super::files::attachment;
use super::{ApiError, ApiResult, Json, List, Operator, Owner};
use crate::doors::kit::{Paging, Rooms};
use crate::library::{ExportError, ExportPatch, NewExport};
use crate::model::{ErrorCode, RateLimit, RunId, UserId, UserRecord};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Which {
    run_id: Option<RunId>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cap {
    daily_limit: Option<u32>,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config
        .service(web::resource("/exports").get(list).post(create))
        .service(web::resource("/exports/{name}").get(show).patch(edit).delete(delete))
        .service(web::resource("/exports/{name}/execute").post(execute))
        .service(web::resource("/exports/{name}/file").get(download))
        .service(web::resource("/export-quota").get(quota))
        .service(web::resource("/operator/users/{id}/export-quota").put(set_cap));
}

impl From<ExportError> for ApiError {
    fn from(error: ExportError) -> ApiError {
        match error {
            ExportError::Invalid(field, message) => ApiError::invalid(field, message),
            ExportError::NotFound(message) => ApiError::not_found(message),
            ExportError::Store(error) => error.into(),
            ExportError::NotYours | ExportError::NotItsCreator => ApiError::forbidden(error),
            ExportError::Disabled(_) => ApiError::new(StatusCode::CONFLICT, "disabled", error),
            ExportError::Running => ApiError::new(StatusCode::CONFLICT, "running", error),
            ExportError::NotStarted(ref why) if why.code == ErrorCode::NoController => {
                ApiError::new(StatusCode::CONFLICT, "no_controller", error)
            }
            ExportError::NotStarted(ref why) if why.code == ErrorCode::Busy => {
                ApiError::new(StatusCode::TOO_MANY_REQUESTS, "busy", error).with_header(RETRY_AFTER, 5)
            }
            _ => ApiError::internal(error),
        }
    }
}

async fn member(rooms: &Rooms, Owner(caller): &Owner) -> Result<UserRecord, ApiError> {
    rooms.accounts.user(caller.user).await?.ok_or_else(|| ApiError::unauthorized("the account has been deleted"))
}

async fn list(rooms: Data<Rooms>, owner: Owner, paging: Query<Paging>) -> ApiResult {
    let all = rooms.exports.list(&member(&rooms, &owner).await?).await?;
    Ok(List::of(&paging, paging.size(&rooms), all).respond())
}

async fn create(rooms: Data<Rooms>, owner: Owner, Json(new): Json<NewExport>) -> ApiResult {
    Ok(HttpResponse::Created().json(rooms.exports.create(&owner.0, &member(&rooms, &owner).await?, &new).await?))
}

async fn show(rooms: Data<Rooms>, owner: Owner, name: Path<String>) -> ApiResult {
    Ok(HttpResponse::Ok().json(rooms.exports.show(&member(&rooms, &owner).await?, &name).await?))
}

async fn edit(rooms: Data<Rooms>, owner: Owner, name: Path<String>, Json(patch): Json<ExportPatch>) -> ApiResult {
    Ok(HttpResponse::Ok().json(rooms.exports.edit(&owner.0, &member(&rooms, &owner).await?, &name, patch).await?))
}

async fn delete(rooms: Data<Rooms>, owner: Owner, name: Path<String>) -> ApiResult {
    rooms.exports.delete(&owner.0, &member(&rooms, &owner).await?, &name).await?;
    Ok(HttpResponse::NoContent().finish())
}

async fn execute(rooms: Data<Rooms>, owner: Owner, name: Path<String>) -> ApiResult {
    let executed = rooms.exports.execute(&member(&rooms, &owner).await?, &name).await;
    let refusal = |code, error: &ExportError| json!({ "error": { "code": code, "message": error.to_string() } });
    let (mut response, mut body, quota) = match executed {
        Ok((run_id, quota)) => {
            let mut response = HttpResponse::Accepted();
            quota.rate_limit(rooms.services.clock.now()).describe(&mut response);
            (response, json!({ "run_id": run_id, "status": "running" }), quota)
        }
        Err(ref error @ ExportError::AllowanceSpent(quota, _)) => {
            (quota.rate_limit(rooms.services.clock.now()).refusal(), refusal("quota_exceeded", error), quota)
        }
        Err(ref error @ ExportError::NotStarted(ref why)) if why.code == ErrorCode::Busy => {
            let busy = RateLimit { policy: "long-runs", limit: 0, remaining: 0, reset: Duration::from_secs(30) };
            return Ok(busy.refusal().json(refusal("busy", error)));
        }
        Err(error) => return Err(error.into()),
    };
    json!(quota).as_object().into_iter().flatten().for_each(|(name, value)| body[name] = value.clone());
    Ok(response.json(body))
}

async fn download(
    rooms: Data<Rooms>,
    owner: Owner,
    name: Path<String>,
    which: Query<Which>,
    request: HttpRequest,
) -> ApiResult {
    let member = member(&rooms, &owner).await?;
    attachment(&request, member.id, rooms.exports.file(&member, &name, which.run_id).await?)
}

async fn quota(rooms: Data<Rooms>, owner: Owner) -> ApiResult {
    Ok(HttpResponse::Ok().json(rooms.exports.daily_quota(member(&rooms, &owner).await?.workspace).await?))
}

/// Of the workspace that the user is in.
async fn set_cap(rooms: Data<Rooms>, Operator(by): Operator, id: Path<UserId>, Json(cap): Json<Cap>) -> ApiResult {
    let user = rooms.accounts.operating(&by.caller, &by.user)?.set_export_cap(*id, cap.daily_limit).await?;
    Ok(HttpResponse::Ok().json(rooms.exports.daily_quota(user.workspace).await?))
}
