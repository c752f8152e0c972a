//! The way of one request: fault, version, ticket, operation, body, handler.

use std::time::Duration;

use serde_json::{Value, json};

use super::Options;
use super::address::{Address, Service};
use super::api::{self, Action, Api, Matched};
use super::cache::Cache;
use super::faults::{Fault, Faults};
use super::handlers::{self, Call, Outcome};
use super::journal::Journal;
use super::reply::{Answer, Refusal};
use super::sessions::Sessions;
use super::world::World;

pub struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub content_type: &'a str,
    pub body: &'a [u8],
}

/// What a Swagger URL serves.
#[derive(Clone, Debug, Default)]
pub enum Swagger {
    /// The document given at the start, or else the built-in one.
    #[default]
    Usual,
    Hidden,
    Replaced(Vec<u8>),
}

pub struct Controller {
    pub world: World,
    pub sessions: Sessions,
    pub journal: Journal,
    pub faults: Faults,
    pub latency: Duration,
    pub versions: Vec<String>,
    pub api_info_hidden: bool,
    pub swaggers: [Swagger; 2],
    apis: [Api; 2],
    cache: Cache,
}

impl Controller {
    pub fn new(options: &Options) -> anyhow::Result<Controller> {
        let wireless = Api::new(Service::Wireless, options.spec.as_deref())?;
        let switches = Api::new(Service::Switches, options.switch_spec.as_deref())?;
        Ok(Controller {
            world: World::new(options),
            sessions: Sessions::new(options),
            journal: Journal::default(),
            faults: Faults::default(),
            latency: options.latency,
            versions: api::versions_up_to(wireless.given_version()),
            api_info_hidden: false,
            swaggers: Default::default(),
            apis: [wireless, switches],
            cache: Cache::default(),
        })
    }

    /// The answer, and the fault with which to deliver it.
    pub fn receive(&mut self, request: &Request) -> (Answer, Option<Fault>) {
        self.journal.received(request);
        let address = Address::parse(request.path);
        match self.faults.take(request.method, [request.path, address.short_path()]) {
            Some(Fault::Reply { status, headers, body }) => {
                (Answer { headers, ..Answer::labelled_json(status, body) }, None)
            }
            Some(Fault::DropBefore) => (Answer::empty(200), Some(Fault::DropBefore)),
            fault => (self.answer(&address, request), fault),
        }
    }

    fn answer(&mut self, address: &Address, request: &Request) -> Answer {
        self.world.settle();
        self.cache.follow(self.world.revision);
        match address {
            Address::ApiInfo if request.method == "GET" && !self.api_info_hidden => {
                Answer::json(200, &json!({"apiSupportVersions": self.versions}))
            }
            Address::Swagger(service) if request.method == "GET" => self.swagger(*service),
            Address::Operation { service, version, path } => {
                self.operate(*service, version, path, request).unwrap_or_else(|refusal| refusal.answer(*service))
            }
            _ => Refusal::NoSuchUrl.answer(Service::Wireless),
        }
    }

    fn swagger(&mut self, service: Service) -> Answer {
        match &self.swaggers[service as usize] {
            Swagger::Hidden => Refusal::NoSuchUrl.answer(service),
            Swagger::Replaced(bytes) => Answer::labelled_json(200, bytes.clone()),
            Swagger::Usual => self.cache.answer(service.root().as_bytes()).unwrap_or_else(|| {
                let answer =
                    Answer::labelled_json(200, self.apis[service as usize].served(api::newest(&self.versions)));
                self.cache.keep(service.root().into(), &answer);
                answer
            }),
        }
    }

    fn operate(&mut self, service: Service, version: &str, path: &str, request: &Request) -> Outcome {
        if !self.versions.iter().any(|supported| supported == version) {
            return Err(Refusal::UnsupportedVersion);
        }
        let (tickets, query): (Vec<_>, Vec<_>) =
            url::form_urlencoded::parse(request.query.as_bytes()).partition(|(name, _)| name == "serviceTicket");
        let ticket = tickets.first().map_or("", |(_, ticket)| ticket);
        let is_logon = (service, request.method, path) == (Service::Wireless, "POST", "/serviceTicket");
        if !is_logon && !self.sessions.is_live(ticket) {
            return Err(Refusal::NoSession);
        }
        let mut key = format!("{service:?} {} {path:?} {query:?}\n", request.method).into_bytes();
        key.extend_from_slice(request.body);
        if let Some(answer) = self.cache.answer(&key) {
            return Ok(answer);
        }

        let Matched { operation, ids } = self.apis[service as usize].find(request.method, path)?;
        let changes = operation.changes();
        self.journal.counts.attempted_changes += usize::from(changes);
        let body = operation.accept(request, &query)?;
        let call =
            Call { service, ids, query: &query, body, request, status: operation.status(), reply: operation.reply() };
        let answer = match operation.action() {
            Some(Action::LogOn) => return log_on(&mut self.sessions, &mut self.journal, &call.body, &self.versions),
            Some(Action::LogOff) => {
                self.sessions.log_off(ticket);
                self.journal.counts.logoffs += 1;
                return Ok(Answer::empty(200));
            }
            Some(Action::Do(handler)) => handlers::run(handler, &mut self.world, &call, &mut self.cache)?,
            None => operation.answer_from_schema(),
        };
        if changes {
            self.world.note_change();
            self.journal.changed(service, path, request);
        } else {
            self.cache.keep(key, &answer);
        }
        Ok(answer)
    }
}

fn log_on(sessions: &mut Sessions, journal: &mut Journal, body: &Value, versions: &[String]) -> Outcome {
    let ticket = sessions
        .log_on(handlers::text(&body["username"]), handlers::text(&body["password"]))
        .inspect_err(|_| journal.counts.refused_logons += 1)?;
    journal.counts.logons += 1;
    let release = api::release(api::newest(versions));
    let cookie = format!("JSESSIONID={:032X}; Path=/wsg; Secure; HttpOnly", fastrand::u128(..));
    let answer = Answer::json(200, &json!({"controllerVersion": release, "serviceTicket": ticket}));
    Ok(Answer { headers: vec![("set-cookie".to_owned(), cookie)], ..answer })
}
