//! Undoing a run from its page. The first press makes a dry run, whose own page shows the steps and asks again.

use std::time::Duration;

use actix_web::web::Path;
use serde::Deserialize;
use serde_json::json;

use crate::audit::{Record, Viewer};
use crate::doors::kit::{Form, PageError, PageResult, SignedIn};
use crate::doors::web::values::in_words;
use crate::model::{Access, Caller, Level, RunId};
use crate::reversal::Conflict;
use crate::runs::{OnDisconnect, Report, Undoability, Waiting};
use crate::store::StoreResult;

/// The undo's page keeps itself up to date, so only a quick one is waited for.
const PATIENCE: Duration = Duration::from_secs(2);

/// How the warning starts of an undo that `skip_conflicts` would take further.
const REFUSED_WARNING: &str = "The undo stopped at a step";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Choice {
    confirmed: bool,
    skip_conflicts: bool,
}

pub(super) async fn start(page: SignedIn, id: Path<RunId>, Form(choice): Form<Choice>) -> PageResult {
    let run = record(&page, *id).await?.and_then(|record| record.run).ok_or_else(PageError::not_found)?;
    // Taking a change back can need more than making it did, as deleting a new zone does.
    let access = Access { level: Level::Admin, secrets: run.access.secrets };
    let arguments = json!({ "undo": *id, "dry_run": !choice.confirmed, "skip_conflicts": choice.skip_conflicts });
    let waiting = Waiting { patience: PATIENCE, ..OnDisconnect::Finish.into() };
    let report = page.rooms.runs.run(Caller { access, ..page.caller.clone() }, &arguments.to_string(), waiting).await;
    Ok(match (report.run_id, report.error) {
        (Some(undo), _) => page.redirect(&format!("/history/{undo}")),
        (None, error) => page.refused(&format!("/history/{id}"), error.map(|error| error.message).unwrap_or_default()),
    })
}

async fn record(page: &SignedIn, run: RunId) -> StoreResult<Option<Record>> {
    let detail = page.rooms.audit.record(Viewer::new(&page.caller, &page.user), run.into()).await?;
    Ok(detail.map(|detail| detail.record))
}

/// What a run's page says of undoing that run.
#[derive(Default)]
pub(super) struct Offer {
    pub(super) is_open: bool,
    pub(super) is_under_way: bool,
    pub(super) notice: Option<&'static str>,
    /// The undo that the notice is about, if the reader may see it.
    pub(super) undo: Option<RunId>,
}

impl Offer {
    pub(super) async fn of(page: &SignedIn, run: &Record) -> StoreResult<Offer> {
        let state = page.rooms.runs.undoability(run).await?;
        let undo = match state {
            Undoability::Open { earlier: Some(undo), .. } | Undoability::UnderWay(undo) | Undoability::Done(undo) => {
                record(page, undo).await?
            }
            _ => None,
        };
        let notice = match state {
            Undoability::Open { earlier: Some(_), .. } => Some("An undo did not take everything back."),
            Undoability::UnderWay(_) => Some("This run is being undone."),
            Undoability::Done(_) if undo.as_ref().is_some_and(|undo| undo.outcome == "partial") => {
                Some("This run has been undone in part.")
            }
            Undoability::Done(_) => Some("This run has been undone."),
            Undoability::Expired => Some("This run is too old to be undone."),
            Undoability::Open { .. } | Undoability::StillRunning | Undoability::NothingSent => None,
        };
        let undo = undo.map(|undo| RunId(undo.id.0));
        let is_open = matches!(state, Undoability::Open { .. });
        Ok(Offer { is_open, is_under_way: matches!(state, Undoability::UnderWay(_)), notice, undo })
    }
}

/// What the page of an undo, or of its dry run, adds.
pub(super) struct UndoView {
    pub(super) undoes: RunId,
    pub(super) result: UndoResult,
    /// It sent nothing, because of the conflicts in `result`.
    pub(super) was_stopped: bool,
    /// It ended at a step that the controller refused.
    pub(super) was_refused: bool,
    /// The run that it undoes can still be undone.
    pub(super) is_open: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct UndoResult {
    pub(super) steps: usize,
    pub(super) steps_done: usize,
    pub(super) conflicts: Vec<Conflict>,
    pub(super) irreversible: Vec<Irreversible>,
    pub(super) recreated: Vec<Recreated>,
}

#[derive(Deserialize)]
pub(super) struct Irreversible {
    pub(super) method: String,
    pub(super) path: String,
    pub(super) object: Option<String>,
    pub(super) why: String,
}

#[derive(Deserialize)]
pub(super) struct Recreated {
    pub(super) object: Option<String>,
    pub(super) notes: Vec<String>,
}

impl UndoView {
    /// `report` is the undo's own, while that is kept.
    pub(super) async fn of(page: &SignedIn, undoes: RunId, report: Option<&Report>) -> StoreResult<UndoView> {
        let conflicts = report.and_then(|report| report.error.as_ref()?.conflicts.as_ref());
        let result = match (conflicts, report.and_then(|report| report.result.as_ref())) {
            (Some(listed), _) => UndoResult { conflicts: serde_json::from_str(listed.get())?, ..UndoResult::default() },
            (None, Some(result)) => serde_json::from_str(result.get())?,
            (None, None) => UndoResult::default(),
        };
        let is_open = match record(page, undoes).await? {
            Some(run) => matches!(page.rooms.runs.undoability(&run).await?, Undoability::Open { .. }),
            None => false,
        };
        let was_refused = report.is_some_and(|report| report.warnings.iter().any(|it| it.starts_with(REFUSED_WARNING)));
        Ok(UndoView { undoes, result, was_stopped: conflicts.is_some(), was_refused, is_open })
    }

    /// Whether a dry run found steps, and could plan each of them.
    pub(super) fn can_go_ahead(&self) -> bool {
        self.is_open && self.result.steps > 0 && self.result.steps_done == self.result.steps
    }

    /// The object, the field, what the run left there, and what is there now.
    pub(super) fn conflict_rows(&self) -> Vec<[String; 4]> {
        let row = |conflict: &Conflict| {
            let field = if conflict.field.is_empty() { "The whole object" } else { &conflict.field };
            [conflict.object.clone(), field.to_owned(), in_words(&conflict.expected), in_words(&conflict.found)]
        };
        self.result.conflicts.iter().map(row).collect()
    }
}
