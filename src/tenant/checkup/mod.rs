//! Test connection. It is rationed, so that it can neither scan a network nor keep guessing at a password.

mod certificate;
mod ration;
mod steps;

use std::collections::BTreeMap;
use std::time::Duration;

pub use self::certificate::Certificate;
use self::steps::{Failure, Found, Steps};
use super::{SaveError, Tenants};
use crate::config::reached;
use crate::controller::Session;
use crate::store::{
    AuditEvent, Checkup, ControllerRecord, EventKind, Finding, Revision, Step, StoreResult, UserId, Verdict,
};

impl Tenants {
    /// Flushes the ticket and the catalog, and lets a refused password be tried again.
    pub async fn test_controller(&self, user: UserId) -> Result<Checkup, SaveError> {
        let saved = self.saved_controller(user).await?;
        let logon_refused = self.admit_test(user).await?;
        let revision = Revision::new(self.0.services.clock.now());
        let documents = BTreeMap::new();
        let new = ControllerRecord { revision, logon_refused, ticket: None, documents, checkup: None, ..saved };
        let old = self.revise_controller(user, saved.revision, &new).await?;
        let old = Session::new(self.0.services.clone(), user, old);
        // First if it is quick, in case the controller has no session to spare. A task, in case it is not.
        let logoff = actix::spawn(async move { old.close().await });
        let _ = tokio::time::timeout(self.0.services.limits().certificate_probe, logoff).await;
        Ok(self.check(user, new).await?)
    }

    /// `record` has just been stored, without a ticket.
    pub(super) async fn check(&self, user: UserId, record: ControllerRecord) -> StoreResult<Checkup> {
        let services = &self.0.services;
        let (revision, address) = (record.revision, record.address());
        let session = Session::new(services.clone(), user, record);
        let steps = Steps { shared: &self.0, session: &session };
        let mut checkup = Checkup { ok: true, tested_at: services.clock.now(), steps: Vec::new(), fingerprint: None };
        let mut summary = format!("{address}: passed");
        for step in Step::ALL {
            let found = match step {
                _ if !checkup.ok => {
                    checkup.steps.push(Finding { step, status: Verdict::Skipped, detail: String::new(), mend: None });
                    continue;
                }
                Step::Address => steps.address().await,
                Step::Tls => steps.tls().await,
                Step::ApiVersion => steps.api_version().await,
                Step::Logon => self.rationed_logon(user, revision, &steps).await?,
                Step::Rights => steps.rights().await,
                Step::Catalog => Ok(steps.catalog().await),
            };
            checkup.steps.push(match found {
                Ok(found) => found.at(step),
                Err(Failure { detail, mend, fingerprint }) => {
                    (checkup.ok, checkup.fingerprint) = (false, fingerprint);
                    summary = format!("{address}: failed at {}", step.title());
                    Finding { step, status: Verdict::Failed, detail, mend: Some(mend) }
                }
            });
        }
        services.store.keep_checkup(user, revision, &checkup).await?;
        services.record(AuditEvent::new(user, EventKind::ControllerTested).detail(summary)).await?;
        Ok(checkup)
    }

    /// Counted beforehand, so that tests at the same moment cannot pass the limit together.
    async fn rationed_logon(
        &self,
        user: UserId,
        revision: Revision,
        steps: &Steps<'_>,
    ) -> StoreResult<Result<Found, Failure>> {
        let (store, most) = (&self.0.services.store, self.0.services.limits().failed_logons);
        if let Some(wait) = self.logons(user).take().await? {
            store.mark_logon_refused(user, revision).await?;
            let detail = format!("Not tried: the last {most} logons failed, and another could lock the account.");
            return Ok(Err(Failure::new(
                detail,
                format!("{} Test again in {}.", reached!(failed_logons), minutes(wait)),
            )));
        }
        let found = steps.logon().await;
        if found.is_ok() {
            self.logons(user).restore().await?;
        }
        Ok(found)
    }
}

pub(super) fn minutes(wait: Duration) -> String {
    match wait.as_millis().div_ceil(60_000) {
        ..=1 => "a minute".into(),
        minutes => format!("{minutes} minutes"),
    }
}
