//! Saving and deleting a user's controller. Both flush the ticket.

use std::collections::BTreeMap;

use super::{Shared, Tenants};
use crate::config::reached;
use crate::controller::{Address, CallError, ErrorKind, PASSWORD, Session};
use crate::crypto::{Digest, Secret};
use crate::store::{ControllerRecord, Revision, StoreError, StoreResult, UserId};

/// The one in use, and one approved ahead of a renewal.
const MAX_PINS: usize = 2;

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
    #[error(transparent)]
    Store(#[from] StoreError),
}

fn invalid(field: &'static str, message: impl ToString) -> SaveError {
    SaveError::Invalid { field, message: message.to_string() }
}

fn check_length(field: &'static str, text: &str, most: usize, advice: fn() -> &'static str) -> Result<(), SaveError> {
    match text.chars().nth(most) {
        Some(_) => Err(invalid(field, format!("the {field} must be at most {most} characters. {}", advice()))),
        None => Ok(()),
    }
}

impl Tenants {
    /// Sends nothing to the new controller. A password that was refused may be tried again afterwards.
    pub async fn save_controller(&self, user: UserId, form: &ControllerForm) -> Result<(), SaveError> {
        let record = self.record_for(user, form).await?;
        Ok(self.replace_controller(user, Some(&record)).await?)
    }

    pub async fn delete_controller(&self, user: UserId) -> StoreResult<()> {
        self.replace_controller(user, None).await
    }

    /// Whether saving `form` would change nothing but the ticket.
    pub async fn controller_is(&self, user: UserId, form: &ControllerForm) -> Result<bool, SaveError> {
        let services = &self.0.services;
        let settings = |record: ControllerRecord| {
            let password = services.vault.open_secret(PASSWORD, user, &record.password).ok();
            (record.label, record.host, record.port, record.username, password, record.pins)
        };
        Ok(services.store.controller(user).await?.map(settings) == Some(settings(self.record_for(user, form).await?)))
    }

    async fn record_for(&self, user: UserId, form: &ControllerForm) -> Result<ControllerRecord, SaveError> {
        let (services, limits) = (&self.0.services, self.0.services.limits());
        let Address { host, port } = Address::parse(&form.host, limits).map_err(|error| invalid("host", error))?;
        let (label, username) = (form.label.trim(), form.username.trim());
        check_length("label", label, limits.label_characters, || reached!(label_characters))?;
        check_length("username", username, limits.username_characters, || reached!(username_characters))?;
        if username.is_empty() {
            return Err(invalid("username", "give the username of a SmartZone administrator"));
        }
        if form.pins.len() > MAX_PINS {
            return Err(invalid("pins", "at most two certificates can be approved: remove one first"));
        }
        let password = match form.password.as_ref().map(Secret::expose).filter(|password| !password.is_empty()) {
            Some(password) => {
                check_length("password", password, limits.password_characters, || reached!(password_characters))?;
                services.vault.seal(PASSWORD, user, password)
            }
            // Otherwise a stolen session could send the saved password to a host of its own.
            None => match services.store.controller(user).await? {
                Some(saved) if saved.host == host && saved.port == port => saved.password,
                Some(_) => return Err(invalid("password", "the host has changed, so give the password again")),
                None => return Err(invalid("password", "give the administrator's password")),
            },
        };
        Ok(ControllerRecord {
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
        })
    }

    async fn replace_controller(&self, user: UserId, new: Option<&ControllerRecord>) -> StoreResult<()> {
        let services = &self.0.services;
        if let Some(old) = services.store.replace_controller(user, new).await?.filter(|old| old.ticket.is_some()) {
            // Not awaited: the usual reason for a change is that the old address no longer answers.
            let session = Session::new(services.clone(), user, old);
            actix::spawn(async move { session.close().await });
        }
        Ok(())
    }
}

impl Shared {
    /// Adds where the user can mend what went wrong.
    pub(super) fn with_next_step(&self, mut error: CallError) -> CallError {
        let step = match error.kind {
            ErrorKind::UntrustedCertificate => "If that is the controller's, the user can approve it",
            ErrorKind::InvalidCredentials => "The user can save or test them",
            _ => return error,
        };
        error.message += &format!(" {step} at {}/controller", self.services.public_url);
        error
    }
}
