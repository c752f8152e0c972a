//! An export's pages: its form, and its executions with a preview.

use actix_web::web::{self, Path};
use askama::Template;
use serde::Deserialize;

use super::values::Shown;
use crate::crypto::Digest;
use crate::doors::kit::{Form, Nothing, PageError, PageResult, Problem, SignedIn};
use crate::library::{DailyQuota, ExportError, ExportPatch, ExportResult, ExportView, NewExport, Preview, TEMPLATES};
use crate::model::{FileFormat, UserId};

#[derive(Template)]
#[template(path = "export_form.html", config = "src/doors/askama.toml")]
struct Editor<'a> {
    page: &'a SignedIn,
    /// The name of the export, unless it is a new one.
    editing: Option<&'a str>,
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
    /// Of the export as the form first showed it.
    revision: String,
}

#[derive(Deserialize)]
struct CapField {
    daily_limit: String,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    let cap = async |page: SignedIn, id: Path<UserId>| cap(page, *id, None).await;
    let set_cap = async |page: SignedIn, id: Path<UserId>, Form(form): Form<CapField>| {
        self::cap(page, *id, Some(form.daily_limit)).await
    };
    config
        .service(web::resource("/exports").get(super::library::show).post(create))
        .route("/library/new", web::get().to(new))
        .service(web::resource("/exports/{name}/edit").get(edit).post(save_edit))
        .route("/exports/{name}", web::get().to(show))
        .route("/exports/{name}/execute", web::post().to(execute))
        .route("/exports/{name}/delete", web::post().to(delete))
        .service(web::resource("/operator/users/{id}/exports").get(cap).post(set_cap));
}

impl From<ExportError> for PageError {
    fn from(error: ExportError) -> PageError {
        match error {
            ExportError::NotFound(_) => PageError::not_found(),
            ExportError::Store(error) => error.into(),
            ExportError::NotYours | ExportError::NotItsCreator => PageError::forbidden(error),
            _ => PageError::internal(error),
        }
    }
}

pub(super) fn address(name: &str) -> String {
    format!("/exports/{}", url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>())
}

impl Fields {
    fn of(export: ExportView) -> Fields {
        let definition = serde_json::json!([export.code, export.format, export.schedule, export.time_zone]);
        let code = export.code.unwrap_or_default();
        let template = TEMPLATES.iter().find(|template| template.code == code).map_or("", |template| template.name);
        Fields {
            name: export.name,
            template: template.into(),
            code,
            format: export.format,
            schedule: export.schedule.unwrap_or_default(),
            time_zone: export.time_zone,
            revision: Digest::of(definition.to_string()).to_string(),
        }
    }

    fn code(&self) -> Option<String> {
        // Browsers send a text area's line ends as CRLF.
        self.template.is_empty().then(|| self.code.replace("\r\n", "\n"))
    }
}

fn show_form(page: &SignedIn, editing: Option<&str>, fields: Fields, problem: Problem) -> PageResult {
    let title = if editing.is_some() { "Edit export" } else { "New export" };
    Ok(page.render_as(problem.status(), title, &Editor { page, editing, fields, problem }))
}

fn after_save(page: &SignedIn, editing: Option<&str>, fields: Fields, saved: ExportResult<ExportView>) -> PageResult {
    match saved {
        Ok(export) => Ok(page.done(&address(&export.name), "the export is saved")),
        Err(ExportError::Invalid(field, why)) => show_form(page, editing, fields, Problem::new(field, why)),
        Err(error @ ExportError::NotStarted(_)) => show_form(page, editing, fields, Problem::new("", error)),
        Err(error) => Err(error.into()),
    }
}

async fn new(page: SignedIn) -> PageResult {
    show_form(&page, None, Fields { template: "aps".into(), ..Fields::default() }, Problem::default())
}

async fn create(page: SignedIn, Form(fields): Form<Fields>) -> PageResult {
    let new = NewExport {
        name: fields.name.clone(),
        code: fields.code(),
        template: Some(fields.template.clone()),
        format: fields.format,
        schedule: Some(fields.schedule.clone()),
        time_zone: Some(fields.time_zone.clone()),
    };
    after_save(&page, None, fields, page.rooms.exports.create(&page.caller, &page.user, &new).await)
}

async fn saved_fields(page: &SignedIn, name: &str) -> ExportResult<Fields> {
    let export = page.rooms.exports.show(&page.user, name).await?;
    if export.creator_id == page.user.id { Ok(Fields::of(export)) } else { Err(ExportError::NotItsCreator) }
}

async fn edit(page: SignedIn, name: Path<String>) -> PageResult {
    let fields = saved_fields(&page, &name).await?;
    show_form(&page, Some(&fields.name.clone()), fields, Problem::default())
}

async fn save_edit(page: SignedIn, name: Path<String>, Form(fields): Form<Fields>) -> PageResult {
    let revision = saved_fields(&page, &name).await?.revision;
    if fields.revision != revision {
        let stale = "nothing was saved, because this export was edited elsewhere after you opened the form. \
                     Look at it in another tab. Saving again replaces that edit with everything below";
        return show_form(&page, Some(&name), Fields { revision, ..fields }, Problem::new("", stale));
    }
    let patch = ExportPatch {
        code: fields.code(),
        template: Some(fields.template.clone()),
        format: Some(fields.format),
        schedule: Some(Some(fields.schedule.clone())),
        time_zone: Some(fields.time_zone.clone()),
    };
    after_save(&page, Some(&name), fields, page.rooms.exports.edit(&page.caller, &page.user, &name, patch).await)
}

async fn show(page: SignedIn, name: Path<String>) -> PageResult {
    let room = &page.rooms.exports;
    let export = room.show(&page.user, &name).await?;
    let quota = room.daily_quota(page.user.workspace).await?;
    let preview = match room.file(&page.user, &name, None).await {
        Ok((file, info)) => Some(room.preview(&file, &info.name).await?),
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
    Ok(page.done("/library", "the export and its files are deleted"))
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
