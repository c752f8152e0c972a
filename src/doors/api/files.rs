//! `/api/v1/files`: what programs saved.

use actix_web::http::header::{self, Charset, ContentDisposition, DispositionParam, DispositionType, ExtendedValue};
use actix_web::web::{self, Data, Path, Query};
use actix_web::{HttpRequest, HttpResponse};
use futures_util::TryStreamExt;

use super::{ApiError, ApiResult, List, Owner};
use crate::doors::kit::{Paging, Rooms, Shares};
use crate::files::{FileInfo, Withheld};
use crate::model::{FileId, FileRecord, UserId};
use crate::spreadsheet;

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.service(web::resource("/files").get(list));
    config.service(web::resource("/files/{id}").get(download).delete(delete));
}

impl From<Withheld> for ApiError {
    fn from(withheld: Withheld) -> ApiError {
        match withheld {
            Withheld::Unknown(_) => ApiError::not_found(withheld),
            Withheld::MoreAccess(_) => ApiError::forbidden(withheld),
            Withheld::Store(error) => error.into(),
        }
    }
}

async fn list(rooms: Data<Rooms>, Owner(caller): Owner, paging: Query<Paging>) -> ApiResult {
    let size = paging.size(&rooms);
    Ok(List::page(&paging, size, rooms.files.list(&caller, paging.offset, size + 1).await?).respond())
}

async fn download(rooms: Data<Rooms>, Owner(caller): Owner, id: Path<FileId>, request: HttpRequest) -> ApiResult {
    attachment(&request, caller.user, rooms.files.find(&caller, *id).await?)
}

async fn delete(rooms: Data<Rooms>, Owner(caller): Owner, id: Path<FileId>) -> ApiResult {
    rooms.files.delete(&caller, *id).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Programs and controllers choose the content, so a browser is never given a type that it would run.
pub(super) fn attachment(request: &HttpRequest, reader: UserId, (file, info): (FileRecord, FileInfo)) -> ApiResult {
    let content_type = match info.name.to_lowercase().rsplit('.').next() {
        Some("csv") => spreadsheet::CONTENT_TYPE,
        Some("json") => "application/json",
        _ => "application/octet-stream",
    };
    let plain = DispositionParam::Filename(info.name.replace(|character: char| !character.is_ascii(), "_"));
    let exact = ExtendedValue { charset: Charset::Ext("UTF-8".into()), language_tag: None, value: info.name.into() };
    let parameters = vec![plain, DispositionParam::FilenameExt(exact)];
    let content = Shares::of(request).download(reader, Rooms::of(request).files.content(&file))?;
    Ok(HttpResponse::Ok()
        .content_type(content_type)
        .insert_header(ContentDisposition { disposition: DispositionType::Attachment, parameters })
        .insert_header((header::ETAG, format!("\"{}\"", info.sha256)))
        .no_chunking(info.size)
        .streaming(content.inspect_err(|error| tracing::error!(%error, "a download was cut off"))))
}
