//! Test connection. It is rationed, so that it can neither scan a network nor keep guessing at a password.

mod certificate;
mod steps;

use std::collections::BTreeMap;
use std::time::Duration;

pub use self::certificate::Certificate;
use self::steps::{Failure, Steps};
use super::{Controllers, Ration, SaveError, Session};
use crate::config::reached;
use crate::model::{AuditEvent, Checkup, ControllerRecord, EventKind, Finding, Revision, Step, StepStatus, UserId};
use crate::store::StoreResult;

impl Controllers {
    /// Flushes the ticket and the catalog, and lets a refused password be tried again. Runs go on.
    pub async fn test_controller(&self, user: UserId) -> Result<Checkup, SaveError> {
        let saved = self.saved_controller(user).await?;
        self.admit_test(user).await?;
        let revision = Revision::new(self.services.clock.now());
        let documents = BTreeMap::new();
        let new = ControllerRecord { revision, logon_refused: false, ticket: None, documents, checkup: None, ..saved };
        let old = self.revise_controller(user, saved.revision, &new).await?;
        let old = Session::new(self.services.clone(), user, old);
        // First if it is quick, in case the controller has no session to spare. A task, in case it is not.
        let logoff = actix::spawn(async move { old.close().await });
        let _ = tokio::time::timeout(self.services.limits().certificate_probe, logoff).await;
        Ok(self.check(user, new).await?)
    }

    /// `record` has just been stored, without a ticket.
    pub(super) async fn check(&self, user: UserId, record: ControllerRecord) -> StoreResult<Checkup> {
        let services = &self.services;
        let (revision, address) = (record.revision, record.address());
        let session = Session::new(services.clone(), user, record);
        let steps = Steps { controllers: self, session: &session };
        let mut checkup = Checkup { ok: true, tested_at: services.clock.now(), steps: Vec::new(), fingerprint: None };
        let mut summary = format!("{address}: passed");
        for step in Step::ALL {
            let found = match step {
                _ if !checkup.ok => {
                    checkup.steps.push(Finding {
                        step,
                        status: StepStatus::Skipped,
                        detail: String::new(),
                        mend: None,
                    });
                    continue;
                }
                Step::Address => steps.address().await,
                Step::Tls => steps.tls().await,
                Step::ApiVersion => steps.api_version().await,
                Step::Logon => steps.logon().await,
                Step::Rights => steps.rights().await,
                Step::Catalog => Ok(steps.catalog().await),
            };
            checkup.steps.push(match found {
                Ok(found) => found.at(step),
                Err(Failure { detail, mend, fingerprint }) => {
                    (checkup.ok, checkup.fingerprint) = (false, fingerprint);
                    summary = format!("{address}: failed at {}", step.title());
                    Finding { step, status: StepStatus::Failed, detail, mend: Some(mend) }
                }
            });
        }
        services.store.keep_checkup(user, revision, &checkup).await?;
        services.record(AuditEvent::new(user, EventKind::ControllerTested).detail(summary)).await?;
        Ok(checkup)
    }

    /// How many saves and tests are left, and the time until all are back.
    pub async fn tests_left(&self, user: UserId) -> StoreResult<(u32, Duration)> {
        Ration::of_tests(&self.services, user).left().await
    }

    pub(super) async fn admit_test(&self, user: UserId) -> Result<(), SaveError> {
        let Some(wait) = Ration::of_tests(&self.services, user).take().await? else { return Ok(()) };
        reached!(controller_tests);
        Err(SaveError::TooOften { wait })
    }
}
