//! Saving and deleting a user's controller. Both flush the ticket.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Controllers, PASSWORD, Session, minutes, pins};
use crate::config::{ADVICE, reached};
use crate::crypto::{Digest, Secret};
use crate::model::{AuditEvent, Checkup, ControllerId, ControllerRecord, EventKind, Owner, Revision, UserId};
use crate::services::Services;
use crate::smartzone::{Address, CallError, ErrorKind};
use crate::store::{StoreError, StoreResult};

#[derive(Clone, Debug)]
pub struct ControllerForm {
    pub label: String,
    /// As it was pasted.
    pub host: String,
    pub username: String,
    /// `None` keeps the saved one, unless the host changes.
    pub password: Option<Secret>,
    pub pins: Vec<Digest>,
}

#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error("{message}")]
    Invalid { field: &'static str, message: String },
    #[error("no controller is saved: save one first")]
    NoController,
    #[error("that certificate is not among the approved ones")]
    NoSuchPin,
    #[error("the controller's settings were changed at the same moment: look at them, then try again")]
    Changed,
    #[error("too many saves and tests: try again in {}. {}", minutes(*wait), ADVICE.controller_tests)]
    TooOften { wait: Duration },
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub(super) fn invalid(field: &'static str, message: impl ToString) -> SaveError {
    SaveError::Invalid { field, message: message.to_string() }
}

fn check_length(field: &'static str, text: &str, most: usize, advice: fn() -> &'static str) -> Result<(), SaveError> {
    match text.chars().nth(most) {
        Some(_) => Err(invalid(field, format!("the {field} must be at most {most} characters. {}", advice()))),
        None => Ok(()),
    }
}

pub(super) fn inherit_pins(new: &mut ControllerRecord, old: &ControllerRecord) {
    if new.pins.is_empty() && new.address() == old.address() {
        new.pins.clone_from(&old.pins);
    }
}

impl Controllers {
    /// Saves and tests, within the user's limit on tests. Unless the form has pins, the saved ones stay as long as
    /// the address does.
    pub async fn connect_controller(&self, user: UserId, form: &ControllerForm) -> Result<Checkup, SaveError> {
        let mut record = self.record_for(user, form, None).await?;
        if let Some(saved) = self.services.store.controller(user).await? {
            inherit_pins(&mut record, &saved);
        }
        self.admit_test(user).await?;
        self.replace_controller(user, Some(&record)).await?;
        Ok(self.check(user, record).await?)
    }

    /// For the gateway's own use. Sends nothing to the new controller. A password that was refused may be tried again afterwards.
    pub async fn save_controller(&self, user: UserId, form: &ControllerForm) -> Result<(), SaveError> {
        let record = self.record_for(user, form, None).await?;
        Ok(self.replace_controller(user, Some(&record)).await?)
    }

    pub async fn delete_controller(&self, user: UserId) -> StoreResult<()> {
        self.replace_controller(user, None).await
    }

    /// Logs the ticket off and waits for that, for a gateway whose store is about to be thrown away.
    pub async fn log_off(&self, user: UserId) -> StoreResult<()> {
        if let Some(record) = self.services.store.controller(user).await? {
            Session::new(self.services.clone(), user, record).close().await;
        }
        Ok(())
    }

    /// Whether saving `form` would change nothing but the ticket.
    pub async fn controller_is(&self, user: UserId, form: &ControllerForm) -> Result<bool, SaveError> {
        let services = &self.services;
        let settings = |record: ControllerRecord| {
            let password = services.vault.open_secret(PASSWORD, record.id, &record.password).ok();
            (record.label, record.host, record.port, record.username, password, record.pins)
        };
        Ok(services.store.controller(user).await?.map(settings)
            == Some(settings(self.record_for(user, form, None).await?)))
    }

    /// A form without a password takes that of `candidate`, or else the saved one, if it is for the same address.
    pub(super) async fn record_for(
        &self,
        user: UserId,
        form: &ControllerForm,
        candidate: Option<&ControllerRecord>,
    ) -> Result<ControllerRecord, SaveError> {
        let services = &self.services;
        let limits = services.limits();
        let Address { host, port } = Address::parse(&form.host, limits).map_err(|error| invalid("host", error))?;
        let label = form.label.trim();
        let username = form.username.trim();
        check_length("label", label, limits.label_characters, || reached!(label_characters))?;
        check_length("username", username, limits.username_characters, || reached!(username_characters))?;
        if username.is_empty() {
            return Err(invalid("username", "give the username of a SmartZone administrator"));
        }
        pins::check_count(&form.pins)?;
        let saved = services.store.controller(user).await?;
        let id = saved.as_ref().map_or_else(|| ControllerId::new(services.clock.now()), |saved| saved.id);
        let password = match form.password.as_ref().map(Secret::expose).filter(|password| !password.is_empty()) {
            Some(password) => {
                check_length("password", password, limits.password_characters, || reached!(password_characters))?;
                services.vault.seal(PASSWORD, id, password)
            }
            // Otherwise a stolen session could send the saved password to a host of its own.
            None => match candidate.into_iter().chain(&saved).find(|old| old.host == host && old.port == port) {
                Some(old) => old.password.clone(),
                None if saved.is_some() => {
                    return Err(invalid("password", "the host has changed, so give the password again"));
                }
                None => return Err(invalid("password", "give the administrator's password")),
            },
        };
        Ok(ControllerRecord {
            id,
            owner: Owner::Account(user),
            revision: Revision::new(services.clock.now()),
            label: label.to_owned(),
            host,
            port,
            username: username.to_owned(),
            password,
            pins: form.pins.clone(),
            logon_refused: false,
            ticket: None,
            documents: BTreeMap::new(),
            checkup: None,
            had_ticket: false,
            trouble: None,
            candidate: None,
        })
    }

    pub(super) async fn replace_controller(&self, user: UserId, new: Option<&ControllerRecord>) -> StoreResult<()> {
        let services = &self.services;
        let old = services.store.replace_controller(user, new).await?;
        let kind = if new.is_some() { EventKind::ControllerSaved } else { EventKind::ControllerDeleted };
        let event = new.or(old.as_ref()).map(|record| {
            let detail = format!("{} at {}", record.username, record.address());
            AuditEvent::new(user, kind).controller(record.id).detail(detail)
        });
        if let Some(old) = old.filter(|old| old.ticket.is_some()) {
            // Not awaited: the usual reason for a change is that the old address no longer answers.
            let session = Session::new(services.clone(), user, old);
            actix::spawn(async move { session.close().await });
        }
        match event {
            Some(event) => services.record(event).await,
            None => Ok(()),
        }
    }

    pub(super) async fn saved_controller(&self, user: UserId) -> Result<ControllerRecord, SaveError> {
        self.services.store.controller(user).await?.ok_or(SaveError::NoController)
    }

    /// Gives the record that was replaced.
    pub(super) async fn revise_controller(
        &self,
        revision: Revision,
        new: &ControllerRecord,
    ) -> Result<ControllerRecord, SaveError> {
        self.services.store.revise_controller(revision, new).await?.ok_or(SaveError::Changed)
    }

    pub(crate) fn with_next_step(&self, error: CallError) -> CallError {
        with_next_step(&self.services, error)
    }
}

/// Adds where what went wrong can be put right, in words that suit a model and a person alike.
pub(super) fn with_next_step(services: &Services, mut error: CallError) -> CallError {
    let step = match error.kind {
        ErrorKind::UntrustedCertificate => "If that is the controller's, its owner can approve it",
        ErrorKind::InvalidCredentials => "The controller's owner can save or test them",
        _ => return error,
    };
    error.message += &format!(" {step} at {}/controller", services.public_url);
    error
}
