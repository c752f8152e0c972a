//! `/history`: runs, account events and saved files. The addresses of earlier releases show the same pages.

mod entry;
mod run;
mod undo;
mod wording;

use actix_web::http::StatusCode;
use actix_web::web::{self, Path, Query};
use askama::Template;
use serde::Deserialize;

pub(super) use self::entry::Entry;
use crate::audit::{AuditQuery, Filter, Found, Kind, Needle, OUTCOMES, QueryError, Record, Viewer};
use crate::doors::kit::format::{link, sentence};
use crate::doors::kit::{Form, Nothing, PageError, PageResult, Pager, Paging, Shares, SignedIn};
use crate::files::{FileInfo, Withheld};
use crate::model::{FileId, RunStatus};
use crate::store::StoreResult;

#[derive(Template)]
#[template(path = "history.html", config = "src/doors/askama.toml")]
struct List<'a> {
    query: &'a AuditQuery,
    is_admin: bool,
    is_filtered: bool,
    has_others: bool,
    problem: Option<String>,
    entries: Vec<Entry>,
    /// Where a slow search stopped, and the link that goes on from there.
    stopped: Option<(jiff::Timestamp, String)>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "history_files.html", config = "src/doors/askama.toml")]
struct Files<'a> {
    page: &'a SignedIn,
    files: Vec<FileInfo>,
    pager: Pager,
}

/// The fields of the page's form, and its paging.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Filters {
    q: String,
    kind: String,
    outcome: String,
    since: String,
    until: String,
    user: String,
    changes: String,
    before: String,
    limit: Option<usize>,
    offset: usize,
}

impl From<Filters> for AuditQuery {
    fn from(Filters { q, kind, outcome, since, until, user, changes, before, limit, offset }: Filters) -> AuditQuery {
        AuditQuery { since, until, before, kind, outcome, user, changes, q, limit, offset }
    }
}

impl From<Withheld> for PageError {
    fn from(withheld: Withheld) -> PageError {
        match withheld {
            Withheld::Store(error) => error.into(),
            _ => PageError::not_found(),
        }
    }
}

impl List<'_> {
    fn has_more_filters(&self) -> bool {
        let AuditQuery { since, until, kind, outcome, user, .. } = self.query;
        [since, until, kind, outcome, user].iter().any(|filter| !filter.is_empty())
    }
}

/// `path` with the query's filters, going on from `before`.
fn filtered_link(path: &str, query: &AuditQuery, before: &str) -> String {
    let AuditQuery { since, until, kind, outcome, user, changes, q, .. } = query;
    let names = ["since", "until", "kind", "outcome", "user", "changes", "q", "before"];
    let values = [since, until, kind, outcome, user, changes, q].map(String::as_str).into_iter().chain([before]);
    link(path, &names.into_iter().zip(values).collect::<Vec<_>>())
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config
        .service(web::resource(["/history", "/activity", "/runs"]).get(list))
        .service(web::resource(["/history/files", "/files"]).get(files))
        .service(web::resource(["/history/{id}", "/activity/{id}", "/runs/{id}"]).get(run::show))
        .route("/runs/{id}/cancel", web::post().to(run::cancel))
        .route("/runs/{id}/undo", web::post().to(undo::start))
        .route("/files/{id}/delete", web::post().to(delete_file));
}

fn too_many(error: impl std::fmt::Display) -> PageError {
    PageError::new(StatusCode::TOO_MANY_REQUESTS, error)
}

async fn list(page: SignedIn, shares: web::Data<Shares>, filters: Query<Filters>) -> PageResult {
    let query = AuditQuery::from(filters.0);
    let permit = shares.audit_permit(page.user.id).await.map_err(too_many)?;
    let rooms = &page.rooms;
    let paging = Paging::from(&query);
    let size = query.size(rooms.services.limits());
    let is_filtered = !filtered_link("", &query, &query.before).is_empty();
    let (filter, problem) = match query.filter(&rooms.services).await {
        Ok(filter) => (filter, None),
        Err(QueryError::Invalid(_, why)) => (Filter::default(), Some(sentence(&why))),
        Err(QueryError::Store(error)) => return Err(error.into()),
    };
    let Found { mut records, stopped_at } = match problem {
        None => {
            let search = rooms.audit.search(Viewer::new(&page.caller, &page.user), filter.clone()).await?;
            search.page(paging.offset, size + 1).await?
        }
        Some(_) => Found::default(),
    };
    let pager = paging.pager(&page.request, size, &mut records);
    let mut entries = entries_of(&page, &records, filter.text.as_ref()).await?;
    if !is_filtered && paging.offset == 0 {
        add_background_runs(&page, &mut entries, pager.next.is_none() && stopped_at.is_none()).await?;
    }
    let status = if problem.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    let list = List {
        query: &query,
        is_admin: page.user.workspace_admin,
        is_filtered,
        has_others: records.iter().any(|record| record.user_id != page.user.id),
        problem,
        pager,
        entries,
        stopped: stopped_at.map(|id| (id.time(), filtered_link("/history", &query, &id.to_string()))),
    };
    Ok(permit.until_sent(page.render_as(status, "History", &list)))
}

/// A run's row shows its first change, or the one in which `needle` was found.
pub(super) async fn entries_of(
    page: &SignedIn,
    records: &[Record],
    needle: Option<&Needle>,
) -> StoreResult<Vec<Entry>> {
    let mut entries = Vec::new();
    for record in records {
        let mut entry = Entry::of_record(record);
        let matching = record.run.as_ref().and_then(|run| run.matching_change);
        let number = matching.unwrap_or(1);
        let found = page.rooms.audit.changes(record, number as usize - 1, 1).await?;
        // Where changes have been shed, a number is not a position.
        if let Some(change) = found.first().filter(|change| change.number == number) {
            entry.show_change(change);
            if let Some(needle) = needle.filter(|_| matching.is_some()) {
                entry.show_match(change, needle, page.rooms.services.limits().list_page);
            }
        }
        entries.push(entry);
    }
    Ok(entries)
}

/// Adds to the first page the background runs that it lacks: those under way at its top, and others by their time.
async fn add_background_runs(page: &SignedIn, entries: &mut Vec<Entry>, is_whole: bool) -> StoreResult<()> {
    let runs = &page.rooms.runs;
    let now = page.rooms.services.clock.now();
    let oldest = entries.last().map(|entry| entry.id).filter(|_| !is_whole);
    for run in runs.background_runs(&page.caller).await? {
        let status = run.status(now);
        let belongs = status == RunStatus::Running || oldest.is_none_or(|oldest| oldest < run.id.into());
        if belongs && entries.iter().all(|entry| entry.id != run.id.into()) {
            let program_start = runs.program_start(&run)?.unwrap_or_default();
            entries.push(Entry::of_background(&run, status, &page.user.email, program_start));
        }
    }
    entries.sort_by_key(|entry| std::cmp::Reverse((entry.badges.iter().any(|badge| badge.is_live), entry.id)));
    Ok(())
}

async fn files(page: SignedIn, paging: Query<Paging>) -> PageResult {
    let size = paging.size(&page.rooms);
    let mut files = page.rooms.files.list(&page.caller, paging.offset, size + 1).await?;
    let pager = paging.pager(&page.request, size, &mut files);
    Ok(page.render("Files", &Files { page: &page, files, pager }))
}

async fn delete_file(page: SignedIn, id: Path<FileId>, _: Form<Nothing>) -> PageResult {
    page.rooms.files.delete(&page.caller, *id).await?;
    Ok(page.done("/history/files", "the file is deleted"))
}
