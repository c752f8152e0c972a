//! One user's session with their controller: the ticket, and the requests in flight.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};
use jiff::Timestamp;
use memchr::memmem::Finder;
use tokio::sync::{RwLock, Semaphore, SemaphorePermit};

use super::health::Health;
use super::{Attempts, minutes};
use crate::config::{ADVICE, reached};
use crate::crypto::Secret;
use crate::model::{Condition, ControllerRecord, Surface, TicketRecord, Trouble, UserId};
use crate::services::Services;
use crate::smartzone::download::{Download, Scrubber, without_ticket};
use crate::smartzone::logon::{self, Failure, Logon, VERSION_UNSUPPORTED};
use crate::smartzone::{Address, AddressGuard, Bounds, CallError, ErrorKind, Link, Progress, Reply, Request};
use crate::store::{StoreError, StoreResult};

/// What a controller's password is sealed as.
pub const PASSWORD: &str = "controller password";
const TICKET: &str = "service ticket";

type Minting = Shared<LocalBoxFuture<'static, Result<Rc<Ticket>, CallError>>>;

/// Lives as long as the settings in the user's controller record stay the same.
pub struct Session {
    services: Arc<Services>,
    user: UserId,
    link: Link,
    record: RefCell<ControllerRecord>,
    ticket: RefCell<Option<Rc<Ticket>>>,
    /// The logon under way. All who need a ticket share its result, a failure too.
    minting: RefCell<Option<Minting>>,
    /// The last logon, if it failed and is to be tried again.
    setback: RefCell<Option<Setback>>,
    /// The stored ticket, once the controller has rejected it. It stays in the store until a logon succeeds.
    dead: RefCell<Option<TicketRecord>>,
    request_permits: Semaphore,
    pub(super) health: Rc<Health>,
    /// Its settings are being tried, and the store does not have them.
    pub(super) is_on_trial: Cell<bool>,
}

struct Setback {
    at: Timestamp,
    /// What callers without a ticket are told until the next try. `None` if the password was not sent.
    denial: Option<CallError>,
}

struct Ticket {
    value: Secret,
    finder: Finder<'static>,
    stored: TicketRecord,
    /// Read by each request that carries the ticket, so that the logoff comes after them.
    in_use: RwLock<()>,
}

/// Lets one request be in flight, and has a ticket for it. Nothing has been sent yet.
pub struct RequestPermit<'a> {
    session: &'a Rc<Session>,
    ticket: Rc<Ticket>,
    /// Where a successful reply's body goes as it arrives.
    pub download: Option<Download<'a>>,
    _permit: SemaphorePermit<'a>,
}

impl Session {
    pub fn new(services: Arc<Services>, user: UserId, record: ControllerRecord) -> Rc<Session> {
        let address = Address { host: record.host.clone(), port: record.port };
        let guard = AddressGuard::allowing(&services.settings.controllers.allow);
        let link = Link::new(address, &record.pins, guard, services.limits());
        let request_permits = Semaphore::new(services.limits().requests_per_user);
        Rc::new(Session {
            health: Health::new(services.clone(), &record),
            is_on_trial: Cell::new(false),
            services,
            user,
            link,
            record: RefCell::new(record),
            ticket: RefCell::default(),
            minting: RefCell::default(),
            setback: RefCell::default(),
            dead: RefCell::default(),
            request_permits,
        })
    }

    pub fn user(&self) -> UserId {
        self.user
    }

    /// For what the controller serves without logon.
    pub fn link(&self) -> &Link {
        &self.link
    }

    pub fn record(&self) -> Ref<'_, ControllerRecord> {
        self.record.borrow()
    }

    /// Takes in the record as the store has it. An error if the controller has been saved again or deleted.
    pub fn observe(&self, stored: Option<ControllerRecord>) -> Result<(), CallError> {
        let stored = stored.filter(|stored| stored.has_settings_of(&self.record())).ok_or_else(|| {
            CallError::not_permitted("the controller's settings changed during this run: run the program again")
        })?;
        // Test connection makes a new revision, which gives the password another chance.
        if self.record.replace(stored).revision != self.record().revision {
            self.setback.take();
        }
        Ok(())
    }

    /// Takes in what other sessions have found, so that the next call can put it right.
    pub fn learn_of(&self, stored: &Option<Trouble>) {
        self.health.learn_of(stored);
    }

    pub async fn request_permit(self: &Rc<Self>) -> Result<RequestPermit<'_>, CallError> {
        if self.request_permits.available_permits() == 0 {
            reached!(requests_per_user);
        }
        let permit = self.request_permits.acquire().await.expect("the semaphore is never closed");
        Ok(RequestPermit { session: self, ticket: self.ticket(None).await?, download: None, _permit: permit })
    }

    /// Logs off the ticket of a record that has been replaced or deleted.
    pub async fn close(&self) {
        let stored = self.record().ticket.clone();
        if let Some(Ok(ticket)) = stored.map(|stored| self.open(stored)) {
            self.log_off(&ticket).await;
        }
    }

    /// A ticket that is not `dead`. It is within its lifetime, unless no new one can be had.
    async fn ticket(self: &Rc<Self>, dead: Option<&Ticket>) -> Result<Rc<Ticket>, CallError> {
        let dead = dead.map(|ticket| &ticket.stored);
        let minting = || self.minting.borrow_mut().get_or_insert_with(|| self.start_minting(dead.cloned())).clone();
        let held = self.ticket.borrow().clone().filter(|held| Some(&held.stored) != dead);
        let setback_at = self.setback.borrow().as_ref().map(|setback| setback.at);
        match (held, setback_at) {
            // Nobody waits for another try while the old ticket serves.
            (Some(held), Some(at)) => {
                if self.is_time_to_retry(at) {
                    drop(minting());
                }
                Ok(held)
            }
            (Some(held), None) if self.is_usable(&held.stored, dead) && self.minting.borrow().is_none() => Ok(held),
            _ => match minting().await? {
                // It was begun by someone who did not know that this ticket is dead.
                ticket if Some(&ticket.stored) == dead => minting().await,
                ticket => Ok(ticket),
            },
        }
    }

    fn is_time_to_retry(&self, failed_at: Timestamp) -> bool {
        self.services.clock.has_passed(failed_at, self.services.limits().logon_retry)
    }

    fn is_usable(&self, ticket: &TicketRecord, dead: Option<&TicketRecord>) -> bool {
        Some(ticket) != dead
            && !self.services.clock.has_passed(ticket.minted_at, self.services.limits().ticket_lifetime)
    }

    /// A task of its own, so that a run which ends meanwhile cannot lose a ticket or a refusal.
    fn start_minting(self: &Rc<Self>, dead: Option<TicketRecord>) -> Minting {
        let session = self.clone();
        let task = actix::spawn(async move {
            let minted = session.mint(dead.as_ref()).await;
            session.ticket.replace(minted.clone().ok());
            session.minting.take();
            minted
        });
        task.map(|joined| joined.unwrap_or_else(|error| Err(StoreError::Unavailable(error.to_string()).into())))
            .boxed_local()
            .shared()
    }

    async fn mint(self: &Rc<Self>, dead: Option<&TicketRecord>) -> Result<Rc<Ticket>, CallError> {
        let store = &self.services.store;
        if self.is_on_trial.get() {
            let new = self.seal(self.log_on().await?);
            let rejected = self.record.borrow_mut().ticket.replace(new.clone());
            if let Some(rejected) = rejected {
                self.retire(self.open(rejected)?);
            }
            return Ok(self.open(new)?);
        }
        // An earlier actor for this user, or another replica, may have logged on already.
        let refused_in = Some(self.record().revision).filter(|_| self.record().logon_refused);
        self.observe(store.controller(self.user).await?)?;
        let ControllerRecord { id, revision, logon_refused, ticket: old, .. } = self.record().clone();
        let dead = old.clone().filter(|old| Some(old) == dead || Some(old) == self.dead.borrow().as_ref());
        self.dead.replace(dead.clone());
        let dead = dead.as_ref();
        // A logon is only tried once the ticket is dead, so after a refusal a change would be charged for nothing.
        if let Some(stored) = old.as_ref().filter(|stored| !logon_refused && self.is_usable(stored, dead)) {
            self.setback.take();
            return Ok(self.open(stored.clone())?);
        }
        if logon_refused || refused_in == Some(revision) {
            self.record.borrow_mut().logon_refused = true;
            return Err(logon::refused());
        }

        let logon = match self.log_on().await {
            Ok(logon) => logon,
            Err(error) => {
                // The controller keeps a ticket for far longer than the gateway means to use it.
                let standby = old.filter(|old| Some(old) != dead && error.kind != ErrorKind::InvalidCredentials);
                return Ok(self.open(standby.ok_or(error)?)?);
            }
        };
        let new = self.seal(logon);
        let swap = async |revision, expected| self.observe(store.swap_ticket(id, revision, expected, &new).await?);
        let mut observed = swap(revision, old.as_ref()).await;
        if observed.is_ok() && self.record().ticket.is_none() {
            // Test connection has flushed the old ticket meanwhile.
            let revision = self.record().revision;
            observed = swap(revision, None).await;
        }
        let current = self.record().ticket.clone();
        if let Some(unwanted) = if current.as_ref() == Some(&new) { old } else { Some(new) } {
            self.retire(self.open(unwanted)?);
        }
        observed?;
        Ok(self.open(current.ok_or(StoreError::Gone("the SmartZone session"))?)?)
    }

    async fn log_on(&self) -> Result<Logon, CallError> {
        let Services { store, vault, clock, metrics, .. } = &*self.services;
        if let Some(Setback { at, denial: Some(denial) }) = &*self.setback.borrow()
            && !self.is_time_to_retry(*at)
        {
            reached!(logon_retry);
            return Err(denial.clone());
        }
        let ControllerRecord { id, revision, username, password, .. } = self.record().clone();
        let password = vault.open_secret(PASSWORD, id, &password).map_err(StoreError::from)?;
        // Counted beforehand, so that logons at the same moment cannot pass the limit together.
        let logons = Attempts::of_logons(&self.services, self.user);
        if let Some(wait) = logons.take().await? {
            let message = format!(
                "the password was not tried: the last {} logons were refused, and another could lock the account. {} \
                 Test again in {}, when calls will also try it.",
                self.services.limits().failed_logons,
                reached!(failed_logons),
                minutes(wait)
            );
            return Err(CallError::new(ErrorKind::InvalidCredentials, message));
        }
        // In the store, since each Test connection and each replica has a session of its own, and so its own pause.
        let doubts = Attempts::of_doubtful_logons(&self.services, self.user);
        if let Some(wait) = doubts.take().await? {
            logons.give_back(1).await?;
            reached!(logon_retry);
            let message = format!(
                "the password was not tried: the last {} logons got HTTP 401 or 403, and more could lock the account. \
                 Check the password, and any proxy or firewall in front of the controller. Try again in {} s.",
                self.services.limits().failed_logons,
                wait.as_millis().div_ceil(1000)
            );
            return Err(CallError::new(ErrorKind::InvalidHost, message));
        }
        let outcome = logon::log_on(&self.link, &username, &password, self.services.limits()).await;
        if !matches!(outcome, Err(Failure::TurnedAway(_) | Failure::Foreign { .. })) {
            // An error here would lose the outcome, and the count lapses by itself.
            let _ = doubts.give_back(if outcome.is_ok() { u32::MAX } else { 1 }).await;
        }
        self.setback.take();
        match &outcome {
            Ok(_) | Err(Failure::Refused) => self.health.note_answer(),
            Err(Failure::NotSent(error) | Failure::Foreign { error, .. }) => self.health.note_unreachable(error),
            Err(Failure::TurnedAway(error) | Failure::Undecided(error)) => {
                self.health.note(Condition::LogonFails, &error.sentence());
            }
        }
        let may_have_been_counted = matches!(outcome, Err(Failure::Foreign { blames_password: true, .. }));
        let (error, denial) = match outcome {
            Ok(logon) => {
                metrics.logons.count("ok");
                // An error here would lose the ticket, and the count lapses by itself.
                let _ = logons.give_back(u32::MAX).await;
                return Ok(logon);
            }
            Err(Failure::Refused) => {
                metrics.logons.count("refused");
                metrics.leaders.controller_failed(self.user.0, "Logon refused");
                self.record.borrow_mut().logon_refused = true;
                store.mark_logon_refused(id, revision).await?;
                return Err(logon::refused());
            }
            Err(Failure::TurnedAway(error) | Failure::Undecided(error) | Failure::Foreign { error, .. }) => {
                (error.clone(), Some(error))
            }
            Err(Failure::NotSent(error)) => (error, None),
        };
        metrics.logons.count("failed");
        let untrusted = error.kind == ErrorKind::UntrustedCertificate;
        metrics
            .leaders
            .controller_failed(self.user.0, if untrusted { "Untrusted certificate" } else { "Logon failed" });
        self.setback.replace(Some(Setback { at: clock.now(), denial }));
        if !may_have_been_counted {
            logons.give_back(1).await?;
        }
        Err(error)
    }

    fn seal(&self, Logon { ticket, api_version, release }: Logon) -> TicketRecord {
        let value = self.services.vault.seal(TICKET, self.record().id, ticket.expose());
        TicketRecord { value, minted_at: self.services.clock.now(), api_version, release }
    }

    fn open(&self, stored: TicketRecord) -> StoreResult<Rc<Ticket>> {
        if let Some(held) = self.ticket.borrow().as_ref().filter(|held| held.stored == stored) {
            return Ok(held.clone());
        }
        let value = self.services.vault.open_secret(TICKET, self.record().id, &stored.value)?;
        let finder = Finder::new(value.expose()).into_owned();
        Ok(Rc::new(Ticket { value, finder, stored, in_use: RwLock::new(()) }))
    }

    fn retire(self: &Rc<Self>, ticket: Rc<Ticket>) {
        let session = self.clone();
        actix::spawn(async move { session.log_off(&ticket).await });
    }

    async fn log_off(&self, ticket: &Ticket) {
        drop(ticket.in_use.write().await);
        logon::log_off(&self.link, &ticket.stored.api_version, &ticket.value, self.services.limits()).await;
    }
}

impl RequestPermit<'_> {
    /// Sends `request`, and once more only if a 401 shows that the controller did not act on it.
    /// `buffering` is told the size of the reply as it grows.
    pub async fn send(&mut self, request: &Request, buffering: &dyn Fn(usize)) -> Result<Reply, CallError> {
        let reply = self.attempt(request, buffering).await?;
        if reply.status != 401 {
            return Ok(reply);
        }
        self.renew().await?;
        let reply = self.attempt(request, buffering).await?;
        if reply.status == 401 && request.surface == Surface::Wsg {
            let detail = "The controller does not accept the session that it has just started.";
            self.session.health.note(Condition::LogonFails, detail);
        }
        Ok(reply)
    }

    /// Moves to the newest API version if `reply` shows that an upgrade has retired the one in use.
    pub async fn follow_upgrade(&mut self, reply: &Reply) -> bool {
        // An API that is there answers "not found" with a code of its own.
        if reply.is_success() || !reply.error_code().map_or(reply.status == 404, |code| code == VERSION_UNSUPPORTED) {
            return false;
        }
        let newest = logon::detect_version(&self.session.link, self.session.services.limits()).await;
        matches!(newest, Ok(Some(newest)) if newest != self.ticket.stored.api_version) && self.renew().await.is_ok()
    }

    async fn renew(&mut self) -> Result<(), CallError> {
        self.ticket = self.session.ticket(Some(&self.ticket)).await?;
        Ok(())
    }

    async fn attempt(&self, request: &Request, buffering: &dyn Fn(usize)) -> Result<Reply, CallError> {
        let Session { services, link, .. } = &**self.session;
        let ticket = &self.ticket;
        let limits = services.limits();
        let file_time = self.download.and_then(|download| download.file_time);
        let scrubber = self.download.map(|Download { sink, .. }| Scrubber { ticket: &ticket.finder, sink });
        let download = scrubber.as_ref().map(|sink| Download { sink, file_time });
        let time = file_time.unwrap_or(limits.controller_request);
        let bounds = Bounds { time, size: limits.controller_reply_size, buffering };
        let target = request.target(&ticket.stored.api_version, ticket.value.expose());
        let _in_use = ticket.in_use.read().await;
        let started = Instant::now();
        let result = link.exchange_into(request.method.clone(), &target, request.body.as_ref(), bounds, download).await;
        services.metrics.controller_seconds.observe(started.elapsed().as_secs_f64());
        services.metrics.controller_requests.count(match &result {
            Ok(reply) if reply.is_success() => "ok",
            Ok(_) => "error_status",
            Err(_) => "no_answer",
        });
        let failed = |cause| services.metrics.leaders.controller_failed(self.session.user.0, cause);
        match &result {
            Ok(reply) if reply.status >= 500 => failed("Server error"),
            Ok(reply) if reply.status == 429 => failed("Too many requests"),
            Ok(_) => {}
            // The sink's own refusal.
            Err(error) if error.kind == ErrorKind::NotPermitted => {}
            Err(error) if error.kind == ErrorKind::TooLarge && file_time.is_some() => {}
            Err(error) if error.kind == ErrorKind::TooLarge => _ = reached!(controller_reply_size),
            Err(error) if error.kind == ErrorKind::UntrustedCertificate => failed("Untrusted certificate"),
            Err(_) if started.elapsed() >= bounds.time => {
                reached!(controller_request);
                failed("Timed out");
            }
            Err(_) => failed("No answer"),
        }
        self.session.health.note_exchange(request.surface, &result, started.elapsed() >= bounds.time);
        match result {
            Ok(reply) => Ok(ticket.scrub(reply)),
            Err(error) if started.elapsed() >= bounds.time && error.progress != Progress::NotSent => {
                Err(CallError { message: format!("{error} {}", ADVICE.controller_request), ..error })
            }
            Err(error) => Err(error),
        }
    }
}

impl Ticket {
    /// Error pages can repeat the URL that was asked for.
    fn scrub(&self, mut reply: Reply) -> Reply {
        if let Some(clean) = without_ticket(&self.finder, &reply.body) {
            reply.body = clean.into();
        }
        reply.headers.retain(|_, value| self.finder.find(value.as_bytes()).is_none());
        reply
    }
}
