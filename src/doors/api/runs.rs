//! `/api/v1/runs` and `/api/v1/quota`: the tool without MCP around it.

use std::time::Duration;

use actix_web::http::StatusCode;
use actix_web::web::{self, Data, Path, Query};
use actix_web::{HttpRequest, HttpResponse};
use serde::Deserialize;
use serde_json::json;

use super::{ApiError, ApiResult, List, Owner};
use crate::accounts::Quota;
use crate::doors::kit::{Paging, Rooms, read_body};
use crate::model::{Access, CallerKind, ErrorCode, Level, RateLimit, RunId};
use crate::runs::{OnDisconnect, RunRequest, Waiting};

/// The access of one run. A misspelled name is refused, since the run would have all of its token's.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Asked {
    level: Option<Level>,
    secrets: Option<bool>,
    /// Seconds to wait for a background run.
    wait: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Patience {
    #[serde(default)]
    wait: u64,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.service(web::resource("/runs").get(list).post(run));
    config.service(web::resource("/runs/{id}").get(collect));
    config.service(web::resource("/runs/{id}/cancel").post(cancel));
    config.service(web::resource("/quota").get(quota));
}

async fn run(
    rooms: Data<Rooms>,
    Owner(mut caller): Owner,
    asked: Query<Asked>,
    request: HttpRequest,
    payload: web::Payload,
) -> ApiResult {
    let held = caller.access;
    caller.access = Access { level: asked.level.unwrap_or(held.level), secrets: asked.secrets.unwrap_or(held.secrets) };
    if caller.kind != CallerKind::Session && !held.includes(caller.access) {
        return Err(ApiError::forbidden("a run can have less access than its token, but not more"));
    }
    let body = read_body(&request, payload.into_inner(), RunRequest::largest_body(rooms.services.limits())).await?;
    let arguments = str::from_utf8(&body).map_err(|_| ApiError::bad_request("the body must be JSON, in UTF-8"))?;
    let waiting =
        Waiting { patience: asked.wait.map_or(Duration::MAX, Duration::from_secs), ..OnDisconnect::Cancel.into() };
    let report = rooms.runs.run(caller, arguments.trim_start_matches('\u{feff}'), waiting).await;

    // A program that started has 200 however it ended, so that nothing in between repeats its changes.
    let mut response = HttpResponse::Ok();
    if let Some(quota) = &report.quota {
        allowance(&rooms, quota).describe(&mut response);
    }
    match report.error.as_ref().filter(|_| report.status.is_none()).map(|error| error.code) {
        Some(ErrorCode::InvalidArguments | ErrorCode::CodeTooLong) => response.status(StatusCode::BAD_REQUEST),
        Some(ErrorCode::NoController) => response.status(StatusCode::CONFLICT),
        Some(ErrorCode::Busy) => {
            let limit = rooms.services.limits().runs_per_user as u32;
            response = RateLimit { policy: "runs", limit, remaining: 0, reset: Duration::from_secs(2) }.refusal();
            &mut response
        }
        _ => &mut response,
    };
    Ok(response.json(report))
}

async fn list(rooms: Data<Rooms>, Owner(caller): Owner, paging: Query<Paging>) -> ApiResult {
    let now = rooms.services.clock.now();
    let runs = rooms.runs.background_runs(&caller).await?.into_iter().map(|run| {
        json!({
            "run_id": run.id, "status": run.status(now), "partial": run.partial,
            "client": run.client, "access": run.access,
            "started_at": run.started_at, "ended_at": run.ended.map(|(_, at)| at), "expires_at": run.expires_at,
        })
    });
    Ok(List::of(&paging, paging.size(&rooms), runs.collect()).respond())
}

async fn collect(rooms: Data<Rooms>, Owner(caller): Owner, id: Path<RunId>, patience: Query<Patience>) -> ApiResult {
    Ok(HttpResponse::Ok().json(rooms.runs.collect(&caller, *id, Duration::from_secs(patience.wait)).await?))
}

async fn cancel(rooms: Data<Rooms>, Owner(caller): Owner, id: Path<RunId>) -> ApiResult {
    rooms.runs.cancel(&caller, *id).await?;
    Ok(HttpResponse::Ok().json(rooms.runs.collect(&caller, *id, Duration::MAX).await?))
}

async fn quota(rooms: Data<Rooms>, Owner(caller): Owner) -> ApiResult {
    let quota = rooms.accounts.quota(caller.user).await?;
    let mut response = HttpResponse::Ok();
    allowance(&rooms, &quota).describe(&mut response);
    Ok(response.json(quota))
}

fn allowance(rooms: &Rooms, quota: &Quota) -> RateLimit {
    let reset = Duration::try_from(quota.resets_at.duration_since(rooms.services.clock.now())).unwrap_or_default();
    RateLimit { policy: "runs-with-changes", limit: quota.daily_limit, remaining: quota.remaining_today, reset }
}
