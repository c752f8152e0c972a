//! `/`: what this is, for a visitor. For a user: what needs attention, the steps that are left, and the last changes.

use actix_web::web;
use askama::Template;
use jiff::SignedDuration;

use super::condition::ConditionView;
use super::history::{Entry, entries_of};
use crate::accounts::Quota;
use crate::audit::{Filter, Record, Viewer};
use crate::doors::kit::{Page, PageResult};
use crate::library::ExportView;
use crate::model::{Condition, ControllerRecord, ExecutionStatus};

const LAST_CHANGES: usize = 5;
/// Nothing marks a change's unknown outcome as checked, so it leaves Home by age.
const UNKNOWN_MATTERS_FOR: SignedDuration = SignedDuration::from_hours(24);

#[derive(Template)]
#[template(path = "welcome.html", config = "src/doors/askama.toml")]
struct Welcome {
    open: bool,
}

#[derive(Template)]
#[template(path = "home.html", config = "src/doors/askama.toml")]
struct Home {
    concerns: Vec<Concern>,
    controller: Option<ControllerRecord>,
    has_client: bool,
    mcp_url: String,
    changes: Vec<Entry>,
    has_others: bool,
    quota: Quota,
}

/// Something that needs the user's attention.
struct Concern {
    tone: &'static str,
    subject: String,
    label: &'static str,
    explanation: String,
    link: String,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.route("/", web::get().to(show));
}

async fn show(page: Page) -> PageResult {
    if page.user.is_none() {
        return Ok(page.dialog("Welcome", &Welcome { open: page.is_sign_up_open() }));
    }
    let page = page.signed_in()?;
    let rooms = &page.rooms;
    let user = &page.user;
    let controller = rooms.controllers.saved(user.id).await?;
    let quota = rooms.accounts.quota(user.id).await?;
    let runs_with = async |outcome, since| {
        let filter = Filter { changes_only: true, outcome: Some(outcome), since, ..Filter::default() };
        rooms.audit.search(Viewer::new(&page.caller, user), filter).await?.page(0, LAST_CHANGES).await
    };
    let changes = runs_with("done", None).await?.records;
    let unsettled = runs_with("unknown", Some(rooms.services.clock.now() - UNKNOWN_MATTERS_FOR)).await?.records;

    let mut concerns = Vec::from_iter(controller.iter().flat_map(about_controller));
    concerns.extend(about_quota(&quota));
    concerns.extend(unsettled.iter().filter_map(about_run));
    let exports = rooms.exports.list(user).await?;
    concerns
        .extend(exports.iter().filter(|it| it.creator_id == user.id || user.workspace_admin).filter_map(about_export));
    let home = Home {
        concerns,
        controller,
        has_client: rooms.accounts.has_tokens(user.id).await?,
        mcp_url: format!("{}/mcp", rooms.services.public_url),
        has_others: changes.iter().any(|record| record.user_id != user.id),
        changes: entries_of(&page, &changes, None).await?,
        quota,
    };
    Ok(page.render("Home", &home))
}

fn about_controller(controller: &ControllerRecord) -> Vec<Concern> {
    let concern = |tone, label, explanation| Concern {
        tone,
        subject: controller.name().to_owned(),
        label,
        explanation,
        link: "/controller".into(),
    };
    let state = ConditionView::of(controller);
    // Until it has been tried at all, it is only a step that is left.
    let is_untried = !controller.has_connected()
        && controller.condition() == Condition::NotConnected
        && controller.checkup.is_none();
    let broken = (!state.is_good() && !is_untried).then(|| concern(state.tone, state.label, state.explanation));
    let unsaved = controller.candidate.as_ref().map(|candidate| {
        concern(
            "warn",
            "New settings not saved",
            format!("Those for {} have not passed the test.", candidate.address()),
        )
    });
    broken.into_iter().chain(unsaved).collect()
}

fn about_quota(quota: &Quota) -> Option<Concern> {
    (quota.remaining_today == 0).then(|| Concern {
        tone: "warn",
        subject: "Runs that change something".into(),
        label: "Used up",
        explanation: "Reads and dry runs still work.".into(),
        link: "#quota".into(),
    })
}

fn about_run(record: &Record) -> Option<Concern> {
    let run = record.run.as_ref().filter(|_| record.outcome != "running")?;
    Some(Concern {
        tone: "warn",
        subject: format!("A run by {}", run.client),
        label: "Outcome unknown",
        explanation: "A change got no answer. Check on the controller whether it took effect.".into(),
        link: format!("/history/{}", record.id),
    })
}

fn about_export(export: &ExportView) -> Option<Concern> {
    let last = export.history.first();
    let problem = || last.and_then(|last| last.problem.as_deref()).unwrap_or("the gateway stopped while it ran");
    let (tone, label, why) = match (export.disabled, last.map(|last| last.status)) {
        (Some(why), _) => ("warn", "Disabled", why),
        (None, Some(ExecutionStatus::Failed)) => ("bad", "Failed", problem()),
        (None, Some(ExecutionStatus::Partial)) => ("warn", "Partial", problem()),
        (None, Some(ExecutionStatus::Interrupted)) => ("warn", "Interrupted", problem()),
        (None, _) => return None,
    };
    let link = super::exports::address(&export.name);
    Some(Concern {
        tone,
        subject: format!("Export {}", export.name),
        label,
        explanation: format!("Reason: {why}"),
        link,
    })
}

impl Home {
    fn has_connected(&self) -> bool {
        self.controller.as_ref().is_some_and(ControllerRecord::has_connected)
    }

    fn is_set_up(&self) -> bool {
        self.has_connected() && (self.has_client || !self.changes.is_empty())
    }
}
