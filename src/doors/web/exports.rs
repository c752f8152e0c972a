//! `/exports`: the workspace's exports, and each one's history and preview.

use actix_web::web::{self, Path};
use askama::Template;
use serde::Deserialize;

use crate::doors::kit::{Form, Nothing, PageError, PageResult, Problem, SignedIn};
use crate::library::{DailyQuota, ExportError, ExportView, NewExport, Preview};
use crate::model::{FileFormat, UserId};

#[derive(Template)]
#[template(path = "exports.html", config = "src/doors/askama.toml")]
struct List<'a> {
    page: &'a SignedIn,
    exports: Vec<ExportView>,
    quota: DailyQuota,
    fields: Fields,
    problem: Problem,
}

#[derive(Template)]
#[template(path = "export.html", config = "src/doors/askama.toml")]
struct One<'a> {
    page: &'a SignedIn,
    export: ExportView,
    quota: DailyQuota,
    preview: Option<Preview>,
}

#[derive(Template)]
#[template(path = "export_cap.html", config = "src/doors/askama.toml")]
struct Cap<'a> {
    page: &'a SignedIn,
    user: UserId,
    workspace: String,
    quota: DailyQuota,
    typed: String,
    problem: Problem,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    name: String,
    /// Empty for the member's own program.
    template: String,
    code: String,
    format: FileFormat,
    schedule: String,
    time_zone: String,
}

#[derive(Deserialize)]
struct CapField {
    daily_limit: String,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    let list = async |page: SignedIn| {
        show_all(&page, Fields { template: "aps".into(), ..Fields::default() }, Problem::default()).await
    };
    let cap = async |page: SignedIn, id: Path<UserId>| cap(page, *id, None).await;
    let set_cap = async |page: SignedIn, id: Path<UserId>, Form(form): Form<CapField>| {
        self::cap(page, *id, Some(form.daily_limit)).await
    };
    config
        .service(web::resource("/exports").get(list).post(create))
        .route("/exports/{name}", web::get().to(show))
        .route("/exports/{name}/execute", web::post().to(execute))
        .route("/exports/{name}/delete", web::post().to(delete))
        .service(web::resource("/operator/users/{id}/exports").get(cap).post(set_cap));
}

impl From<ExportError> for PageError {
    fn from(error: ExportError) -> PageError {
        match error {
            ExportError::NotFound(_) => PageError::not_found(),
            ExportError::NotYours => PageError::forbidden(error),
            _ => PageError::internal(error),
        }
    }
}

fn address(name: &str) -> String {
    format!("/exports/{}", url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>())
}

async fn show_all(page: &SignedIn, fields: Fields, problem: Problem) -> PageResult {
    let room = &page.rooms.exports;
    let (exports, quota) = (room.list(&page.user).await?, room.daily_quota(page.user.workspace).await?);
    Ok(page.render_as(problem.status(), "Exports", &List { page, exports, quota, fields, problem }))
}

async fn create(page: SignedIn, Form(fields): Form<Fields>) -> PageResult {
    let new = NewExport {
        name: fields.name.clone(),
        // Browsers send a text area's line ends as CRLF.
        code: fields.template.is_empty().then(|| fields.code.replace("\r\n", "\n")),
        template: Some(fields.template.clone()),
        format: fields.format,
        schedule: Some(fields.schedule.clone()),
        time_zone: Some(fields.time_zone.clone()),
    };
    match page.rooms.exports.create(&page.caller, &page.user, &new).await {
        Ok(export) => Ok(page.done(&address(&export.name), "the export is saved")),
        Err(ExportError::Invalid(field, why)) => show_all(&page, fields, Problem::new(field, why)).await,
        Err(error) => Err(error.into()),
    }
}

async fn show(page: SignedIn, name: Path<String>) -> PageResult {
    let room = &page.rooms.exports;
    let (export, quota) = (room.show(&page.user, &name).await?, room.daily_quota(page.user.workspace).await?);
    let preview = match room.file(&page.user, &name, None).await {
        Ok((file, _)) => Some(room.preview(&file, export.format).await?),
        Err(ExportError::NotFound(_)) => None,
        Err(error) => return Err(error.into()),
    };
    Ok(page.render(&export.name.clone(), &One { page: &page, export, quota, preview }))
}

async fn execute(page: SignedIn, name: Path<String>, _: Form<Nothing>) -> PageResult {
    match page.rooms.exports.execute(&page.user, &name).await {
        Ok(_) => Ok(page.redirect(&address(&name))),
        Err(error @ (ExportError::Store(_) | ExportError::NotFound(_))) => Err(error.into()),
        Err(refusal) => Ok(page.refused(&address(&name), refusal)),
    }
}

async fn delete(page: SignedIn, name: Path<String>, _: Form<Nothing>) -> PageResult {
    page.rooms.exports.delete(&page.caller, &page.user, &name).await?;
    Ok(page.done("/exports", "the export and its files are deleted"))
}

/// Shows the cap of the workspace that `user` is in, or sets it to what was `typed`.
async fn cap(page: SignedIn, user: UserId, typed: Option<String>) -> PageResult {
    let operating = page.rooms.accounts.operating(&page.caller, &page.user)?;
    let id = operating.user(user).await?.workspace;
    let (typed, problem) = match typed {
        Some(typed) => match Some(typed.trim()).filter(|typed| !typed.is_empty()).map(str::parse).transpose() {
            Ok(limit) => {
                operating.set_export_cap(user, limit).await?;
                return Ok(page.done(page.request.path(), "the cap is saved"));
            }
            Err(_) => (typed, Problem::new("daily_limit", "give a whole number, or nothing for the default")),
        },
        None => (operating.export_cap(id).await?.map(|it| it.to_string()).unwrap_or_default(), Problem::default()),
    };
    let workspace = page.rooms.accounts.workspace_name(id).await?;
    let quota = page.rooms.exports.daily_quota(id).await?;
    Ok(page.render_as(problem.status(), "Export cap", &Cap { page: &page, user, workspace, quota, typed, problem }))
}
