//! `/api/v1/runs` and `/api/v1/quota`: the tool without MCP around it.

use std::time::Duration;

use actix_web::http::{StatusCode, header};
use actix_web::web::{self, Data, Query};
use actix_web::{HttpRequest, HttpResponse};
use serde::Deserialize;

use super::{ApiError, ApiResult, Owner};
use crate::accounts::CallerKind;
use crate::http::RateLimit;
use crate::store::{Access, Level};
use crate::tenant::{ErrorCode, OnDisconnect, Quota, RunRequest};
use crate::web::{Site, read_body};

/// The access of one run. A misspelled name is refused, since the run would have all of its token's.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Asked {
    level: Option<Level>,
    secrets: Option<bool>,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.route("/runs", web::post().to(run));
    config.service(web::resource("/quota").get(quota));
}

async fn run(
    site: Data<Site>,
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
    let body = read_body(&request, payload.into_inner(), RunRequest::largest_body(site.services.limits())).await;
    let body = body.map_err(|(status, why)| ApiError::new(status, "invalid_request", why))?;
    let arguments = str::from_utf8(&body).map_err(|_| ApiError::bad_request("the body must be JSON, in UTF-8"))?;
    let report = site.tenants.run(caller, arguments.trim_start_matches('\u{feff}'), OnDisconnect::Cancel).await;

    // A program that started has 200 however it ended, so that nothing in between repeats its changes.
    let mut response = HttpResponse::Ok();
    if let Some(quota) = &report.quota {
        allowance(&site, quota).describe(&mut response);
    }
    match report.error.as_ref().map(|error| error.code) {
        Some(ErrorCode::InvalidArguments | ErrorCode::CodeTooLong) => response.status(StatusCode::BAD_REQUEST),
        Some(ErrorCode::NoController) => response.status(StatusCode::CONFLICT),
        Some(ErrorCode::Busy) => response.status(StatusCode::TOO_MANY_REQUESTS).insert_header((header::RETRY_AFTER, 2)),
        _ => &mut response,
    };
    Ok(response.json(report))
}

async fn quota(site: Data<Site>, Owner(caller): Owner) -> ApiResult {
    let (quota, mut response) = (site.tenants.quota(caller.user).await?, HttpResponse::Ok());
    allowance(&site, &quota).describe(&mut response);
    Ok(response.json(quota))
}

fn allowance(site: &Site, quota: &Quota) -> RateLimit {
    let reset = Duration::try_from(quota.resets_at.duration_since(site.services.clock.now())).unwrap_or_default();
    RateLimit { policy: "runs-with-changes", limit: quota.daily_limit, remaining: quota.remaining_today, reset }
}
