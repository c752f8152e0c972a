//! The steps of Test connection. Each goes the way that a program's calls go, and stops the rest if it fails.

use std::io::ErrorKind as IoKind;
use std::rc::Rc;

use serde::Deserialize;

use super::probe::handshake;
use crate::config::ADVICE;
use crate::config::limits::grouped;
use crate::controllers::catalogs::Connection;
use crate::controllers::{Controllers, Session};
use crate::crypto::Digest;
use crate::model::{Condition, Finding, Step, StepStatus, Surface};
use crate::smartzone::{AddressGuard, CallError, ErrorKind, Request, detect_version};

/// Any account may ask for this, while one that is confined to a domain gets 403 on `/rkszones` and `/domains`.
const RIGHTS: &str = "/userGroups/currentUser/permissionCategories";

const GIVE_THE_ADDRESS: &str = "Give the address at which you sign in to SmartZone.";

pub(super) struct Failure {
    pub(super) detail: String,
    pub(super) fix: String,
    pub(super) fingerprint: Option<Digest>,
}

impl Failure {
    pub(super) fn new(detail: impl ToString, fix: impl Into<String>) -> Failure {
        Failure { detail: detail.to_string(), fix: fix.into(), fingerprint: None }
    }
}

/// What was found, and the fix if it is a warning.
pub(super) struct Found(String, Option<&'static str>);

impl Found {
    fn passed(detail: impl Into<String>) -> Found {
        Found(detail.into(), None)
    }

    pub(super) fn at(self, step: Step) -> Finding {
        let status = if self.1.is_some() { StepStatus::Warning } else { StepStatus::Passed };
        Finding { step, status, detail: self.0, fix: self.1.map(Into::into) }
    }
}

pub(super) struct Steps<'a> {
    pub(super) controllers: &'a Controllers,
    pub(super) session: &'a Rc<Session>,
}

impl Steps<'_> {
    pub(super) async fn address(&self) -> Result<Found, Failure> {
        let services = &self.controllers.services;
        let address = self.session.link().address();
        let guard = AddressGuard::allowing(&services.settings.controllers.allow);
        let dialled = tokio::time::timeout(services.limits().version_probe, guard.dial(&address.host, address.port));
        let Err(error) = dialled.await.unwrap_or(Err(IoKind::TimedOut.into())) else {
            return Ok(Found::passed(format!("{address} accepts connections.")));
        };
        let fix = match error.kind() {
            IoKind::NotFound => "Check the spelling. The gateway's DNS must know the name; an IP address works too.",
            IoKind::ConnectionRefused => "Check the port, which is usually 8443, and that the controller is up.",
            IoKind::Other => "Give the controller's public address, or pass the message above to the operator.",
            _ => ADVICE.version_probe,
        };
        Err(Failure::new(format!("Cannot connect to {address}: {error}"), fix))
    }

    pub(super) async fn tls(&self) -> Result<Found, Failure> {
        match handshake(self.session.link(), self.controllers.services.limits().version_probe).await {
            Ok(()) if self.session.record().pins.is_empty() => {
                Ok(Found::passed("A known authority signed the certificate."))
            }
            Ok(()) => Ok(Found::passed("The certificate is one that you approved.")),
            Err(error @ CallError { fingerprint: Some(_), .. }) => Err(Failure {
                fingerprint: error.fingerprint,
                ..Failure::new(error.sentence(), "If the fingerprint is your controller's, approve it.")
            }),
            Err(error) => Err(Failure::new(
                error.sentence(),
                "Give the HTTPS port of the controller's web interface. If this is it, check its certificate and ciphers.",
            )),
        }
    }

    pub(super) async fn api_version(&self) -> Result<Found, Failure> {
        match detect_version(self.session.link(), self.controllers.services.limits()).await {
            Ok(Some(version)) => Ok(Found::passed(format!("The newest is {version}."))),
            Ok(None) => Ok(Found::passed("It does not list its versions, so the logon tries each known one.")),
            Err(error) => Err(Failure::new(error.sentence(), GIVE_THE_ADDRESS)),
        }
    }

    pub(super) async fn logon(&self) -> Result<Found, Failure> {
        let logged_on = self.session.request_permit().await;
        let record = self.session.record();
        match logged_on {
            Ok(_) => {
                let release = record.ticket.as_ref().map_or("", |ticket| &ticket.release);
                Ok(Found::passed(format!(
                    "Logged on to {} as {}.",
                    format!("SmartZone {release}").trim(),
                    record.username
                )))
            }
            Err(_) if record.logon_refused => Err(Failure::new(
                "The controller refused the username or password.",
                "Type them again and save. If they are right, sign in to SmartZone itself to see whether the account \
                 is locked or its password has expired.",
            )),
            Err(error) if error.kind == ErrorKind::InvalidCredentials => {
                Err(Failure::new(error.sentence(), "Wait, then test again."))
            }
            Err(error) if self.session.health.trouble().is_some_and(|it| it.condition == Condition::Down) => {
                Err(Failure::new(error.sentence(), GIVE_THE_ADDRESS))
            }
            Err(error) => Err(Failure::new(error.sentence(), ADVICE.logon)),
        }
    }

    pub(super) async fn rights(&self) -> Result<Found, Failure> {
        let ask = async {
            let request = Request::new(Surface::Wsg, "GET", RIGHTS, Vec::new())?;
            self.session.request_permit().await?.send(&request, &|_| ()).await
        };
        let reply = ask.await.map_err(|error| Failure::new(error.sentence(), ADVICE.logon))?;
        if reply.status == 401 {
            let fix = "Check that no proxy in between drops the query string, or spreads requests over several nodes.";
            return Err(Failure::new("The controller does not accept the session that it has just started.", fix));
        }
        Ok(match serde_json::from_slice::<Rights>(&reply.body).ok().filter(|_| reply.is_success()) {
            Some(rights) => rights.describe(),
            None => Found(
                format!("The controller did not say what the account may do (HTTP {}).", reply.status),
                Some("If calls get 403, check the account's group under Administration in SmartZone."),
            ),
        })
    }

    pub(super) async fn catalog(&self) -> Found {
        let connection = Connection::new(self.session.clone());
        let count = async |surface| {
            self.controllers.document(&connection, surface, |_| ()).await.map(|found| grouped(found.operation_count()))
        };
        match tokio::join!(count(Surface::Wsg), count(Surface::Switchm)) {
            (Ok(wireless), Ok(switch)) => Found::passed(format!("{wireless} wireless and {switch} switch operations.")),
            (Ok(wireless), Err(_)) => Found::passed(format!("{wireless} wireless operations, and none for switches.")),
            (Err(why), _) => {
                Found(why, Some("Calls work, but search does not. Check that no proxy blocks /wsg/apiDoc."))
            }
        }
    }
}

#[derive(Deserialize)]
struct Rights {
    list: Vec<Category>,
    extra: Option<Extra>,
}

#[derive(Deserialize)]
struct Category {
    display: Option<String>,
    access: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Extra {
    is_super_admin: Option<bool>,
}

impl Rights {
    fn describe(&self) -> Found {
        if self.extra.as_ref().is_some_and(|extra| extra.is_super_admin == Some(true)) {
            return Found::passed("Super admin, so the access that you give each client is its only limit.");
        }
        if self.list.is_empty() {
            let fix = "Add it to a group under Administration in SmartZone.";
            return Found("The account has no rights.".into(), Some(fix));
        }
        let named = self.list.iter().take(12).map(|Category { display, access }| {
            let access = access.as_deref().unwrap_or("unknown").to_lowercase().replace('_', " ");
            format!("{:.40} ({access:.20})", display.as_deref().unwrap_or("Other"))
        });
        let named = named.collect::<Vec<_>>().join(", ");
        Found::passed(format!("{named}. Calls outside these, or outside the account's domain, get 403."))
    }
}
