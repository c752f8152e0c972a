//! The page of one run or event: its record in the audit log and, while that is kept, a background run's report.

use std::time::Duration;

use actix_web::web::{Data, Path, Query};
use askama::Template;
use serde_json::Value;

use super::entry::ending;
use super::too_many;
use super::undo::{Offer, UndoView};
use super::wording::{self, Badge};
use crate::audit::{AuditedChange, RunDetail, Viewer};
use crate::doors::kit::format::sentence;
use crate::doors::kit::{Form, Nothing, PageError, PageResult, Pager, Paging, Shares, SignedIn};
use crate::doors::web::values::{Fields, Shown};
use crate::files::{FileInfo, Withheld};
use crate::model::{Outcome, RecordId, RunId, RunRecord, RunStatus, Surface};
use crate::reversal::Effect;
use crate::runs::Report;

#[derive(Template)]
#[template(path = "history_run.html", config = "src/doors/askama.toml")]
struct View<'a> {
    page: &'a SignedIn,
    id: RecordId,
    detail: Option<RunDetail>,
    background: Option<Background>,
    changes: Vec<AuditedChange>,
    pager: Pager,
    files: Vec<FileInfo>,
    offer: Offer,
    undo: Option<UndoView>,
}

struct Background {
    run: RunRecord,
    status: RunStatus,
    report: Report,
    program_start: Option<String>,
}

pub(super) async fn show(
    page: SignedIn,
    shares: Data<Shares>,
    id: Path<RecordId>,
    paging: Query<Paging>,
) -> PageResult {
    let permit = shares.audit_permit(page.user.id).await.map_err(too_many)?;
    let rooms = &page.rooms;
    // The report first: a run that ends in between is then shown as running, and so is looked at again.
    let background = match background(&page, RunId(id.0)).await {
        Err(Withheld::Unknown(_)) => None,
        found => Some(found?),
    };
    let detail = rooms.audit.record(Viewer::new(&page.caller, &page.user), *id).await?;
    let size = paging.size(rooms);
    let mut changes = match &detail {
        Some(detail) => rooms.audit.changes(&detail.record, paging.offset, size + 1).await?,
        None if background.is_some() => Vec::new(),
        None => return Err(PageError::not_found()),
    };
    let pager = paging.pager(&page.request, size, &mut changes);
    let files = rooms.files.saved_by(&page.caller, RunId(id.0)).await?;
    let record = detail.as_ref().map(|detail| &detail.record);
    let offer = match record {
        Some(record) => Offer::of(&page, record).await?,
        None => Offer::default(),
    };
    let undo = match record.and_then(|record| record.run.as_ref()?.undoes) {
        Some(run) => Some(UndoView::of(&page, run, background.as_ref().map(|background| &background.report)).await?),
        None => None,
    };
    let view = View { page: &page, id: *id, detail, background, changes, pager, files, offer, undo };
    Ok(permit.until_sent(page.render(view.title(), &view)))
}

async fn background(page: &SignedIn, id: RunId) -> Result<Background, Withheld> {
    let runs = &page.rooms.runs;
    let report = runs.collect(&page.caller, id, Duration::ZERO).await?;
    let run = runs.background_run(&page.caller, id).await?;
    let status = report.status.unwrap_or(RunStatus::Running);
    Ok(Background { status, report, program_start: runs.program_start(&run)?, run })
}

pub(super) async fn cancel(page: SignedIn, id: Path<RunId>, _: Form<Nothing>) -> PageResult {
    page.rooms.runs.cancel(&page.caller, *id).await?;
    page.rooms.runs.collect(&page.caller, *id, Duration::from_secs(2)).await?;
    Ok(page.redirect(&format!("/history/{id}")))
}

impl View<'_> {
    fn title(&self) -> &'static str {
        match self.detail.as_ref().and_then(|detail| detail.record.event.as_ref()) {
            Some(event) => event.title,
            None if self.undo.is_some() && self.is_dry_run() => "What undoing would do",
            None if self.undo.is_some() => "Undo",
            None if self.background.is_some() => "Background run",
            None => "Run",
        }
    }

    fn is_dry_run(&self) -> bool {
        self.detail.as_ref().and_then(|detail| detail.record.run.as_ref()).is_some_and(|run| run.dry_run)
    }

    fn ending(&self) -> &str {
        match (&self.background, &self.detail) {
            (Some(Background { status: RunStatus::Failed, .. }) | None, Some(detail)) => &detail.record.outcome,
            (Some(background), _) => ending(&background.run, background.status),
            (None, None) => "",
        }
    }

    fn badges(&self) -> Vec<Badge> {
        match (self.detail.as_ref().and_then(|detail| detail.record.run.as_ref()), &self.background) {
            (Some(facts), _) => wording::badges(self.ending(), facts.dry_run, Some(facts)),
            (None, Some(background)) => wording::badges(self.ending(), background.run.dry_run, None),
            (None, None) => Vec::new(),
        }
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = Vec::new();
        let record = self.detail.as_ref().map(|detail| &detail.record);
        facts.push(("Account", record.map_or(self.page.user.email.clone(), |record| record.user.to_string())));
        if let Some(event) = record.and_then(|record| record.event.as_ref()) {
            facts.push(("Detail", event.detail.clone()));
            facts.extend(event.by.as_ref().map(|by| ("Done by", by.to_string())));
            facts.extend(event.ip.map(|ip| ("From", ip.to_string())));
        } else if let Some(run) = record.and_then(|record| record.run.as_ref()) {
            facts.push(("Client", run.client.to_string()));
            facts.push(("Access", wording::access(run.access)));
            facts.extend(run.calls.map(|calls| {
                let [wall, cpu] = [run.wall_ms, run.cpu_ms].map(wording::duration);
                ("Took", format!("{wall}, with {cpu} of CPU and {}", wording::calls(calls)))
            }));
        } else if let Some(Background { run, report, .. }) = &self.background {
            facts.push(("Client", run.client.clone()));
            facts.push(("Access", wording::access(run.access)));
            facts.push(("Calls", report.call_counts().total.to_string()));
        }
        facts.retain(|(_, value)| !value.is_empty());
        facts
    }

    fn result(&self) -> Option<Shown> {
        let json = self.background.as_ref().filter(|_| self.undo.is_none())?.report.result.as_ref()?.get();
        Some(Shown::of(&serde_json::from_str(json).unwrap_or_else(|_| Value::from(json))))
    }

    /// Each listed call's method and path, and why it failed.
    fn failed_calls(&self) -> Vec<(String, String)> {
        let failure = |call: Value| {
            let text = |name: &str| call[name].as_str().unwrap_or_default();
            let why = match (text("message"), text("error")) {
                ("", "") => format!("HTTP {}", call["status"]),
                ("", error) => error.replace('_', " "),
                (message, _) => message.to_owned(),
            };
            (format!("{} {}", text("method"), text("path")), sentence(&why))
        };
        self.background.iter().flat_map(|background| background.report.call_counts().failed).map(failure).collect()
    }
}
