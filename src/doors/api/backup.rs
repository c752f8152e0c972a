//! A backup of the whole store, for operators.

use actix_web::http::header::ContentDisposition;
use actix_web::{HttpResponse, web};

use super::access::BackupTaker;
use super::{ApiError, ApiResult};
use crate::doors::kit::Rooms;
use crate::model::{AuditEvent, EventKind};

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.route("/backup", web::get().to(download));
}

async fn download(rooms: web::Data<Rooms>, BackupTaker(operator): BackupTaker) -> ApiResult {
    let services = &rooms.services;
    services.record(AuditEvent::new(operator.id, EventKind::BackupTaken)).await?;
    let name = format!("sz-mcp-{}.backup", services.clock.now().strftime("%Y%m%d-%H%M%S"));
    let body = rooms.accounts.backup().map_err(ApiError::internal)?;
    let mut response = HttpResponse::Ok();
    Ok(response.content_type("application/jsonl").insert_header(ContentDisposition::attachment(name)).streaming(body))
}
