//! `/runs` and `/files`: the user's background runs, and what their programs saved.

use std::time::Duration;

use actix_web::web::{self, Path, Query};
use askama::Template;
use serde_json::Value;

use crate::doors::kit::{Form, Nothing, PageError, PageResult, Pager, Paging, SignedIn};
use crate::files::{FileInfo, Withheld};
use crate::model::{FileId, RunId, RunRecord, RunStatus};
use crate::runs::Report;

#[derive(Template)]
#[template(path = "runs.html", config = "src/doors/askama.toml")]
struct Runs {
    runs: Vec<(RunStatus, RunRecord)>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "run.html", config = "src/doors/askama.toml")]
struct Run<'a> {
    page: &'a SignedIn,
    run: RunRecord,
    status: RunStatus,
    report: Report,
    result: Option<String>,
    /// The method, path and outcome of each listed change.
    changes: Vec<[String; 3]>,
    /// The method, path and reason of each listed call that failed.
    failed: Vec<[String; 3]>,
}

#[derive(Template)]
#[template(path = "files.html", config = "src/doors/askama.toml")]
struct Files<'a> {
    page: &'a SignedIn,
    files: Vec<FileInfo>,
    pager: Pager,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config
        .route("/runs", web::get().to(list))
        .route("/runs/{id}", web::get().to(show))
        .route("/runs/{id}/cancel", web::post().to(cancel))
        .route("/files", web::get().to(files))
        .route("/files/{id}/delete", web::post().to(delete_file));
}

impl From<Withheld> for PageError {
    fn from(withheld: Withheld) -> PageError {
        match withheld {
            Withheld::Store(error) => error.into(),
            _ => PageError::not_found(),
        }
    }
}

async fn list(page: SignedIn, paging: Query<Paging>) -> PageResult {
    let (all, now) = (page.rooms.runs.background_runs(&page.caller).await?, page.rooms.services.clock.now());
    let mut runs = all.into_iter().skip(paging.offset).map(|run| (run.status(now), run)).collect();
    let pager = paging.pager(&page.request, paging.size(&page.rooms), &mut runs);
    Ok(page.render("Runs", &Runs { runs, pager }))
}

async fn show(page: SignedIn, id: Path<RunId>) -> PageResult {
    let report = page.rooms.runs.collect(&page.caller, *id, Duration::ZERO).await?;
    let run = page.rooms.runs.background_run(&page.caller, *id).await?;
    let result = report.result.as_ref().map(|json| match serde_json::from_str(json.get()) {
        Ok(Value::String(text)) => text,
        Ok(value) => format!("{value:#}"),
        Err(_) => json.get().to_owned(),
    });
    let calls: Value = report.calls.as_ref().and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default();
    let row = |change: &Value| {
        let [method, path, outcome] =
            ["method", "path", "outcome"].map(|name| change[name].as_str().unwrap_or_default());
        let status = change["status"].as_u64().map(|status| format!(" ({status})")).unwrap_or_default();
        [method.to_owned(), path.to_owned(), format!("{}{status}", outcome.replace('_', " "))]
    };
    let changes = calls["changes"].as_array().into_iter().flatten().map(row).collect();
    let failure = |call: &Value| {
        let text = |name: &str| call[name].as_str().map(str::to_owned);
        let why = text("message").or_else(|| text("error")).unwrap_or_else(|| format!("HTTP {}", call["status"]));
        [text("method").unwrap_or_default(), text("path").unwrap_or_default(), why]
    };
    let failed = calls["failed"].as_array().into_iter().flatten().map(failure).collect();
    let status = report.status.unwrap_or(RunStatus::Running);
    Ok(page.render("Run", &Run { page: &page, run, status, report, result, changes, failed }))
}

async fn cancel(page: SignedIn, id: Path<RunId>, _: Form<Nothing>) -> PageResult {
    page.rooms.runs.cancel(&page.caller, *id).await?;
    page.rooms.runs.collect(&page.caller, *id, Duration::from_secs(2)).await?;
    Ok(page.redirect(&format!("/runs/{id}")))
}

async fn files(page: SignedIn, paging: Query<Paging>) -> PageResult {
    let size = paging.size(&page.rooms);
    let mut files = page.rooms.files.list(&page.caller, paging.offset, size + 1).await?;
    let pager = paging.pager(&page.request, size, &mut files);
    Ok(page.render("Files", &Files { page: &page, files, pager }))
}

async fn delete_file(page: SignedIn, id: Path<FileId>, _: Form<Nothing>) -> PageResult {
    page.rooms.files.delete(&page.caller, *id).await?;
    Ok(page.done("/files", "the file is deleted"))
}
