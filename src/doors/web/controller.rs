//! `/controller`: saving and testing a controller, and approving its certificates.

use actix_web::http::header::{CacheControl, CacheDirective, ContentType};
use actix_web::{HttpResponse, web};
use askama::Template;
use serde::Deserialize;

use super::condition::ConditionView;
use crate::controllers::{Approval, Certificate, ControllerForm, SaveError, Sighting};
use crate::crypto::{Digest, Secret};
use crate::doors::kit::format::link;
use crate::doors::kit::{Form, Page, PageResult, Problem, SignedIn, safe_next};
use crate::model::{Checkup, Condition, ControllerRecord, Revision, StepStatus};

#[derive(Template)]
#[template(path = "controller.html", config = "src/doors/askama.toml")]
struct View<'a> {
    page: &'a Page,
    saved: Option<ControllerRecord>,
    presented: Option<Certificate>,
    fields: Fields,
    problem: Problem,
}

/// Where to go once the controller works, such as the consent page that sent the user here.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Next {
    next: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    host: String,
    username: String,
    password: Option<Secret>,
    label: String,
    next: String,
}

#[derive(Deserialize)]
struct Pin {
    fingerprint: String,
    host: Option<String>,
    #[serde(default)]
    replace: bool,
    #[serde(default)]
    next: String,
}

/// What to do with new settings that failed their test.
#[derive(Deserialize)]
struct Decision {
    /// Of the settings that the page showed.
    revision: Revision,
    choice: Choice,
    #[serde(default)]
    next: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Choice {
    Approve,
    Test,
    Insist,
    Discard,
}

pub(super) fn routes(config: &mut web::ServiceConfig) {
    config.service(web::resource("/controller").get(show).post(save));
    config.route("/controller/condition", web::get().to(condition));
    config.route("/controller/test", web::post().to(test));
    config.route("/controller/candidate", web::post().to(decide));
    config.route("/controller/delete", web::post().to(delete));
    config.route("/controller/pins", web::post().to(approve));
    config.route("/controller/pins/remove", web::post().to(remove_pin));
}

async fn show(visit: SignedIn, query: web::Query<Next>) -> PageResult {
    let (saved, presented) = match visit.rooms.controllers.probe(visit.user.id).await? {
        Some(Sighting { record, certificate }) => (Some(record), certificate),
        None => (None, None),
    };
    let mut fields = Fields { next: query.0.next, ..Fields::default() };
    if let Some(saved) = &saved {
        let latest = saved.candidate.as_deref().unwrap_or(saved);
        fields.host = latest.address();
        fields.username.clone_from(&latest.username);
        fields.label.clone_from(&latest.label);
    }
    Ok(visit.render("Controller", &View { page: &visit, saved, presented, fields, problem: Problem::default() }))
}

/// For Home's script.
async fn condition(visit: SignedIn) -> PageResult {
    let sighting = visit.rooms.controllers.probe(visit.user.id).await?;
    let label = sighting.map_or("", |sighting| ConditionView::of(&sighting.record).label);
    Ok(HttpResponse::Ok()
        .insert_header(CacheControl(vec![CacheDirective::NoStore]))
        .content_type(ContentType::plaintext())
        .body(label))
}

async fn save(visit: SignedIn, Form(mut fields): Form<Fields>) -> PageResult {
    let form = ControllerForm {
        label: fields.label.clone(),
        host: fields.host.clone(),
        username: fields.username.clone(),
        password: fields.password.take(),
        pins: Vec::new(),
    };
    let problem = match visit.rooms.controllers.try_controller(visit.user.id, &form).await {
        Err(SaveError::Invalid { field, message }) => Problem::new(field, message),
        Err(error @ SaveError::TooOften { .. }) => Problem::new("", error),
        tested => return after_test(&visit, &fields.next, tested),
    };
    let saved = visit.rooms.controllers.saved(visit.user.id).await?;
    Ok(visit.render_as(problem.status(), "Controller", &View { page: &visit, saved, presented: None, fields, problem }))
}

async fn test(visit: SignedIn, Form(Next { next }): Form<Next>) -> PageResult {
    after_test(&visit, &next, visit.rooms.controllers.test_controller(visit.user.id).await)
}

async fn decide(visit: SignedIn, Form(Decision { revision, choice, next }): Form<Decision>) -> PageResult {
    let controllers = &visit.rooms.controllers;
    let user = visit.user.id;
    let (outcome, done) = match choice {
        Choice::Approve => return after_test(&visit, &next, controllers.retry_candidate(user, revision, true).await),
        Choice::Test => return after_test(&visit, &next, controllers.retry_candidate(user, revision, false).await),
        Choice::Insist => (controllers.insist_on_candidate(user, revision).await, "the new settings are saved"),
        Choice::Discard => (controllers.discard_candidate(user).await, "the new settings are discarded"),
    };
    match outcome {
        Ok(()) => Ok(visit.done(&here(&next), done)),
        Err(error) => refused(&visit, &next, error),
    }
}

async fn delete(visit: SignedIn, Form(Next { next }): Form<Next>) -> PageResult {
    visit.rooms.controllers.delete_controller(visit.user.id).await?;
    Ok(visit.done(&here(&next), "the controller and its password are deleted"))
}

async fn approve(visit: SignedIn, Form(Pin { fingerprint, host, replace, next }): Form<Pin>) -> PageResult {
    let controllers = &visit.rooms.controllers;
    let user = visit.user.id;
    match controllers.approve_certificate(user, &Approval { fingerprint, host, replace }).await {
        Ok(()) if replace => after_test(&visit, &next, controllers.test_controller(user).await),
        Ok(()) => Ok(visit.done(&here(&next), "the certificate is approved")),
        Err(error) => refused(&visit, &next, error),
    }
}

async fn remove_pin(visit: SignedIn, Form(pin): Form<Pin>) -> PageResult {
    match visit.rooms.controllers.remove_pin(visit.user.id, &pin.fingerprint).await {
        Ok(()) => Ok(visit.done(&here(&pin.next), "the certificate is no longer approved")),
        Err(error) => refused(&visit, &pin.next, error),
    }
}

fn after_test(visit: &SignedIn, next: &str, tested: Result<Checkup, SaveError>) -> PageResult {
    match tested {
        Ok(checkup) if checkup.ok && safe_next(next) != "/" => Ok(visit.done(next, "your controller is connected")),
        Ok(_) => Ok(visit.redirect(&here(next))),
        Err(error) => refused(visit, next, error),
    }
}

fn refused(visit: &SignedIn, next: &str, error: SaveError) -> PageResult {
    match error {
        SaveError::Store(error) => Err(error.into()),
        _ => Ok(visit.refused(&here(next), error)),
    }
}

fn here(next: &str) -> String {
    link("/controller", &[("next", next)])
}

impl View<'_> {
    fn next(&self) -> Option<&str> {
        Some(safe_next(&self.fields.next)).filter(|next| *next != "/")
    }

    fn candidate(&self) -> Option<&ControllerRecord> {
        self.saved.as_ref()?.candidate.as_deref()
    }

    /// The last test, unless calls have since shown the opposite.
    fn checkup(&self) -> Option<&Checkup> {
        let saved = self.saved.as_ref()?;
        saved.checkup.as_ref().filter(|checkup| checkup.ok == (saved.condition() == Condition::Connected))
    }

    /// The certificate that awaits approval: the one presented now or, failing that, the one that stopped the test.
    fn untrusted(&self) -> Option<Digest> {
        match self.presented {
            Some(presented) => (!presented.trusted).then_some(presented.fingerprint),
            None => self.checkup()?.fingerprint,
        }
    }

    fn untrusted_of_candidate(&self) -> Option<Digest> {
        self.candidate()?.checkup.as_ref()?.fingerprint
    }

    fn is_in_use(&self, pin: &Digest) -> bool {
        self.presented.is_some_and(|presented| presented.fingerprint == *pin)
    }

    fn tone(&self, verdict: &StepStatus) -> &'static str {
        match verdict {
            StepStatus::Passed => "good",
            StepStatus::Warning => "warn",
            StepStatus::Failed => "bad",
            StepStatus::Skipped => "skipped",
        }
    }

    /// As OpenSSL prints it, in quarters so that it wraps evenly.
    fn quarters(&self, fingerprint: &Digest) -> [String; 4] {
        let pairs = fingerprint.0.map(|byte| format!("{byte:02X}"));
        [0, 8, 16, 24].map(|start| pairs[start..start + 8].join(":") + if start < 24 { ":" } else { "" })
    }
}
