//! Trying new settings while the saved ones stay in use. Those that fail wait as the record's candidate, until the
//! user approves their certificate, insists on them or discards them.

use super::credentials::inherit_pins;
use super::{ControllerForm, Controllers, SaveError, Session};
use crate::model::{AuditEvent, Checkup, ControllerChange, ControllerRecord, EventKind, Revision, UserId};

impl Controllers {
    /// Saves `form` if it passes the test, or if there is nothing to lose. At the candidate's address it is a
    /// correction of the candidate, whose password it keeps unless it has one.
    pub async fn try_controller(&self, user: UserId, form: &ControllerForm) -> Result<Checkup, SaveError> {
        let is_worth_keeping =
            |saved: &ControllerRecord| saved.has_connected() || !saved.pins.is_empty() || saved.candidate.is_some();
        let Some(saved) = self.saved(user).await?.filter(is_worth_keeping) else {
            return self.connect_controller(user, form).await;
        };
        let mut new = self.record_for(user, form, saved.candidate.as_deref()).await?;
        if let Some(candidate) = saved.candidate.as_deref().filter(|candidate| candidate.address() != saved.address()) {
            inherit_pins(&mut new, candidate);
        }
        inherit_pins(&mut new, &saved);
        self.admit_test(user).await?;
        self.try_record(user, &saved, new).await
    }

    /// Tests the candidate `shown` again. With `approve`, it trusts the certificate that stopped its last test.
    pub async fn retry_candidate(&self, user: UserId, shown: Revision, approve: bool) -> Result<Checkup, SaveError> {
        let (mut saved, mut new) = self.candidate(user, shown).await?;
        self.admit_test(user).await?;
        if let Some(pin) = new.checkup.take().and_then(|checkup| checkup.fingerprint).filter(|_| approve) {
            new.pins = vec![pin];
            if new.address() == saved.address() {
                saved = self.set_pins(user, saved, &new.pins, EventKind::CertificateApproved, pin).await?;
            } else {
                let event = AuditEvent::new(user, EventKind::CertificateApproved).controller(new.id);
                self.services.record(event.detail(format!("{}: {pin}", new.address()))).await?;
            }
        }
        let revision = Revision::new(self.services.clock.now());
        self.try_record(user, &saved, ControllerRecord { revision, logon_refused: false, ..new }).await
    }

    /// Saves the candidate `shown` as its test left it, so that a refused password is not sent again.
    pub async fn insist_on_candidate(&self, user: UserId, shown: Revision) -> Result<(), SaveError> {
        let (_, candidate) = self.candidate(user, shown).await?;
        Ok(self.replace_controller(user, Some(&candidate)).await?)
    }

    pub async fn discard_candidate(&self, user: UserId) -> Result<(), SaveError> {
        self.keep_candidate(&self.saved_controller(user).await?, None).await
    }

    async fn try_record(
        &self,
        user: UserId,
        saved: &ControllerRecord,
        new: ControllerRecord,
    ) -> Result<Checkup, SaveError> {
        let session = Session::new(self.services.clone(), user, new);
        session.is_on_trial.set(true);
        let checkup = self.check_connection(&session).await;
        let tried = ControllerRecord { trouble: session.health.trouble(), ..session.record().clone() };
        // A certificate may have been withdrawn during the test. `keep_candidate` then refuses too.
        if checkup.ok && self.saved(user).await?.is_some_and(|current| current.revision == saved.revision) {
            self.replace_controller(user, Some(&tried)).await?;
            session.is_on_trial.set(false);
            return Ok(self.finish_check(&session, checkup).await?);
        }
        session.close().await;
        self.record_test(&session, &checkup).await?;
        let candidate = ControllerRecord { ticket: None, checkup: Some(checkup.clone()), ..tried };
        self.keep_candidate(saved, Some(candidate)).await?;
        Ok(checkup)
    }

    /// The saved record, and its candidate if that is the one that the user was `shown`.
    async fn candidate(
        &self,
        user: UserId,
        shown: Revision,
    ) -> Result<(ControllerRecord, ControllerRecord), SaveError> {
        let saved = self.saved_controller(user).await?;
        let candidate =
            saved.candidate.clone().filter(|candidate| candidate.revision == shown).ok_or(SaveError::Changed)?;
        Ok((saved, *candidate))
    }

    async fn keep_candidate(
        &self,
        saved: &ControllerRecord,
        candidate: Option<ControllerRecord>,
    ) -> Result<(), SaveError> {
        let change = ControllerChange::Candidate(candidate.map(Box::new));
        let stored = self.services.store.amend_controller(saved.id, saved.revision, &change).await?;
        stored.filter(|stored| stored.revision == saved.revision).map(drop).ok_or(SaveError::Changed)
    }
}
