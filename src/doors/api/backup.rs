//! A backup of the whole store, for operators.

use std::io::{self, BufWriter};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use actix_web::http::header::ContentDisposition;
use actix_web::{HttpResponse, web};
use bytes::{Bytes, BytesMut};
use futures_util::{Stream, stream};
use tokio::io::AsyncReadExt;
use tokio::sync::oneshot;

use super::access::BackupTaker;
use super::{ApiError, ApiResult};
use crate::doors::kit::Rooms;
use crate::model::{AuditEvent, EventKind};
use crate::services::Services;
use crate::store::backup;

const BUFFER_BYTES: usize = 64 << 10;

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.route("/backup", web::get().to(download));
}

async fn download(rooms: web::Data<Rooms>, BackupTaker(operator): BackupTaker) -> ApiResult {
    let services = &rooms.services;
    services.record(AuditEvent::new(operator.id, EventKind::BackupTaken)).await?;
    let name = format!("sz-mcp-{}.backup", services.clock.now().strftime("%Y%m%d-%H%M%S"));
    let body = copy(services.clone()).map_err(ApiError::internal)?;
    let mut response = HttpResponse::Ok();
    Ok(response.content_type("application/jsonl").insert_header(ContentDisposition::attachment(name)).streaming(body))
}

/// Made on a thread of its own, and no faster than it is read. A failure cuts the connection.
fn copy(services: Arc<Services>) -> io::Result<impl Stream<Item = io::Result<Bytes>>> {
    let ((writing, reading), (succeed, succeeded)) = (UnixStream::pair()?, oneshot::channel());
    writing.set_write_timeout(Some(services.limits().backup_stall).filter(|stall| !stall.is_zero()))?;
    reading.set_nonblocking(true)?;
    std::thread::Builder::new().name("backup".into()).spawn(move || {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, writing);
        match actix::System::new().block_on(backup::write(&*services.store, &mut out, services.limits())) {
            Ok(records) => {
                tracing::info!(records, "sent a backup");
                let _ = succeed.send(());
            }
            Err(error) => tracing::error!(%error, "a backup failed"),
        }
    })?;
    Ok(stream::try_unfold(
        (tokio::net::UnixStream::from_std(reading)?, succeeded),
        |(mut reading, succeeded)| async move {
            let mut bytes = BytesMut::with_capacity(BUFFER_BYTES);
            match reading.read_buf(&mut bytes).await? {
                0 => succeeded.await.map(|()| None).map_err(|_| io::Error::other("the backup failed")),
                _ => Ok(Some((bytes.freeze(), (reading, succeeded)))),
            }
        },
    ))
}
