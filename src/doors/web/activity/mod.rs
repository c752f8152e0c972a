//! `/activity`: the audit log, and one record of it.

mod wording;

use actix_web::http::StatusCode;
use actix_web::web;
use askama::Template;
use serde::Deserialize;

use crate::audit::{AuditQuery, AuditedChange, Found, Kind, OUTCOMES, QueryError, Record, RunDetail, Viewer};
use crate::doors::kit::format::{link, sentence};
use crate::doors::kit::{PageError, PageResult, Pager, Paging, Shares, SignedIn};
use crate::model::{Outcome, RecordId};

#[derive(Template)]
#[template(path = "activity.html", config = "src/doors/askama.toml")]
struct List<'a> {
    query: &'a AuditQuery,
    is_admin: bool,
    is_filtered: bool,
    has_others: bool,
    problem: Option<String>,
    records: Vec<Record>,
    /// Where a slow search stopped, and the link that goes on from there.
    stopped: Option<(jiff::Timestamp, String)>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "activity_record.html", config = "src/doors/askama.toml")]
struct Detail<'a> {
    title: &'a str,
    record: &'a Record,
    detail: &'a RunDetail,
    changes: Vec<AuditedChange>,
    pager: Pager,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Filters {
    since: String,
    until: String,
    before: String,
    kind: String,
    outcome: String,
    user: String,
    changes: String,
    q: String,
    limit: Option<usize>,
    offset: usize,
}

impl From<Filters> for AuditQuery {
    fn from(Filters { since, until, before, kind, outcome, user, changes, q, limit, offset }: Filters) -> AuditQuery {
        AuditQuery { since, until, before, kind, outcome, user, changes, q, limit, offset }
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
    config.route("/activity", web::get().to(list)).route("/activity/{id}", web::get().to(show));
}

fn too_many(error: impl std::fmt::Display) -> PageError {
    PageError::new(StatusCode::TOO_MANY_REQUESTS, error)
}

async fn list(page: SignedIn, shares: web::Data<Shares>, filters: web::Query<Filters>) -> PageResult {
    let query = AuditQuery::from(filters.0);
    let turn = shares.audit_turn(page.user.id).await.map_err(too_many)?;
    let (rooms, viewer, paging) = (&page.rooms, Viewer::new(&page.caller, &page.user), Paging::from(&query));
    let size = query.size(rooms.services.limits());
    let (found, problem) = match query.filter(&rooms.services).await {
        Ok(filter) => (rooms.audit.search(viewer, filter).await?.page(paging.offset, size + 1).await?, None),
        Err(QueryError::Invalid(_, why)) => (Found::default(), Some(sentence(&why))),
        Err(QueryError::Store(error)) => return Err(error.into()),
    };
    let Found { mut records, stopped_at } = found;
    let status = if problem.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    let list = List {
        query: &query,
        is_admin: page.user.workspace_admin,
        is_filtered: !filtered_link("", &query, &query.before).is_empty(),
        has_others: records.iter().any(|record| record.user_id != page.user.id),
        problem,
        pager: paging.pager(&page.request, size, &mut records),
        records,
        stopped: stopped_at.map(|id| (id.time(), filtered_link("/activity", &query, &id.to_string()))),
    };
    Ok(turn.until_sent(page.render_as(status, "Activity", &list)))
}

async fn show(
    page: SignedIn,
    shares: web::Data<Shares>,
    id: web::Path<RecordId>,
    paging: web::Query<Paging>,
) -> PageResult {
    let turn = shares.audit_turn(page.user.id).await.map_err(too_many)?;
    let (audit, size) = (&page.rooms.audit, paging.size(&page.rooms));
    let detail = audit.record(Viewer::new(&page.caller, &page.user), *id).await?;
    let detail = detail.ok_or_else(PageError::not_found)?;
    let mut changes = audit.changes(&detail.record, paging.offset, size + 1).await?;
    let pager = paging.pager(&page.request, size, &mut changes);
    let title = match (&detail.record.event, &detail.record.run) {
        (Some(event), _) => event.title,
        (_, Some(run)) if run.dry_run => "Dry run",
        _ => "Run",
    };
    Ok(turn.until_sent(page.render(title, &Detail { title, record: &detail.record, detail: &detail, changes, pager })))
}
