//! Test connection. Its use is limited, so that it can neither scan a network nor keep guessing at a password.

mod probe;
mod steps;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

pub use self::probe::{Certificate, Sighting};
use self::steps::{Failure, Steps};
use super::{Attempts, Controllers, SaveError, Session};
use crate::config::reached;
use crate::model::{
    AuditEvent, Checkup, Condition, ControllerRecord, EventKind, Finding, Revision, Step, StepStatus, UserId,
};
use crate::store::StoreResult;

impl Controllers {
    /// Flushes the ticket and the catalog, and lets a refused password be tried again. Runs go on.
    pub async fn test_controller(&self, user: UserId) -> Result<Checkup, SaveError> {
        let saved = self.saved_controller(user).await?;
        self.admit_test(user).await?;
        let revision = Revision::new(self.services.clock.now());
        let documents = BTreeMap::new();
        let had_ticket = saved.has_connected();
        let new = ControllerRecord {
            revision,
            logon_refused: false,
            ticket: None,
            had_ticket,
            documents,
            checkup: None,
            ..saved
        };
        let old = self.revise_controller(saved.revision, &new).await?;
        let old = Session::new(self.services.clone(), user, old);
        // First if it is quick, in case the controller has no session to spare. A task, in case it is not.
        let logoff = actix::spawn(async move { old.close().await });
        let _ = tokio::time::timeout(self.services.limits().certificate_probe, logoff).await;
        Ok(self.check(user, new).await?)
    }

    /// `record` has just been stored, without a ticket.
    pub(super) async fn check(&self, user: UserId, record: ControllerRecord) -> StoreResult<Checkup> {
        let session = Session::new(self.services.clone(), user, record);
        let checkup = self.check_connection(&session).await;
        self.finish_check(&session, checkup).await
    }

    /// The steps that can fail. They need no stored record.
    pub(super) async fn check_connection(&self, session: &Rc<Session>) -> Checkup {
        let steps = Steps { controllers: self, session };
        let tested_at = self.services.clock.now();
        let mut checkup = Checkup { ok: true, tested_at, steps: Vec::new(), fingerprint: None };
        for step in Step::ALL {
            let found = match step {
                _ if !checkup.ok => {
                    checkup.steps.push(Finding { step, status: StepStatus::Skipped, detail: String::new(), fix: None });
                    continue;
                }
                Step::Address => steps.address().await,
                Step::Tls => steps.tls().await,
                Step::ApiVersion => steps.api_version().await,
                Step::Logon => {
                    session.health.note_answer();
                    steps.logon().await
                }
                Step::Rights => steps.rights().await,
                Step::Catalog => break,
            };
            checkup.steps.push(match found {
                Ok(found) => found.at(step),
                Err(Failure { detail, fix, fingerprint }) => {
                    match step {
                        _ if fingerprint.is_some() => session.health.note(Condition::Untrusted, &detail),
                        Step::Address | Step::Tls | Step::ApiVersion => session.health.note(Condition::Down, &detail),
                        _ if session.record().logon_refused || session.health.trouble().is_some() => {}
                        _ => session.health.note(Condition::LogonFails, &detail),
                    }
                    checkup.ok = false;
                    checkup.fingerprint = fingerprint;
                    Finding { step, status: StepStatus::Failed, detail, fix: Some(fix) }
                }
            });
        }
        checkup
    }

    /// Fetches the catalog into the stored record of `session`, and keeps what was found.
    pub(super) async fn finish_check(&self, session: &Rc<Session>, mut checkup: Checkup) -> StoreResult<Checkup> {
        if checkup.ok {
            checkup.steps.push(Steps { controllers: self, session }.catalog().await.at(Step::Catalog));
        }
        session.health.write().await;
        let ControllerRecord { id, revision, .. } = *session.record();
        self.services.store.keep_checkup(id, revision, &checkup).await?;
        self.record_test(session, &checkup).await?;
        Ok(checkup)
    }

    pub(super) async fn record_test(&self, session: &Session, checkup: &Checkup) -> StoreResult<()> {
        let address = session.record().address();
        let detail = match checkup.steps.iter().find(|finding| finding.status == StepStatus::Failed) {
            Some(failed) => format!("{address}: failed at {}", failed.step.title()),
            None => format!("{address}: passed"),
        };
        let event = AuditEvent::new(session.user(), EventKind::ControllerTested).controller(session.record().id);
        self.services.record(event.detail(detail)).await
    }

    /// How many saves and tests are left, and the time until all are back.
    pub async fn tests_left(&self, user: UserId) -> StoreResult<(u32, Duration)> {
        Attempts::of_tests(&self.services, user).left().await
    }

    pub(super) async fn admit_test(&self, user: UserId) -> Result<(), SaveError> {
        let Some(wait) = Attempts::of_tests(&self.services, user).take().await? else { return Ok(()) };
        reached!(controller_tests);
        Err(SaveError::TooOften { wait })
    }
}
