//! The way of one request: fault, version, ticket, operation, body, handler.

use std::time::Duration;

use serde_json::{Value, json};

use super::address::{Address, Service};
use super::api::{self, Action, Api, Matched};
use super::cache::Cache;
use super::distortions::{self, Lags};
use super::faults::{Fault, Faults};
use super::handlers::described::Described;
use super::handlers::{self, Call, Outcome};
use super::journal::Journal;
use super::reply::{Answer, Refusal};
use super::sessions::Sessions;
use super::world::World;
use super::{Configuration, Options};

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
    pub lags: Lags,
    pub latency: Duration,
    pub versions: Vec<String>,
    pub api_info_hidden: bool,
    pub swaggers: [Swagger; 2],
    apis: [Api; 2],
    described: Described,
    cache: Cache,
}

impl Controller {
    pub fn new(options: &Options) -> anyhow::Result<Controller> {
        let wireless = Api::new(Service::Wireless, options.spec.as_deref())?;
        let switches = Api::new(Service::Switches, options.switch_spec.as_deref())?;
        let mut world = World::new(options);
        let described =
            Described::new(&[wireless.given_operations(), switches.given_operations()].concat(), &mut world);
        Ok(Controller {
            world,
            described,
            lags: Lags::default(),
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
        let is_change = || match &address {
            Address::Operation { service, path, .. } => {
                self.apis[*service as usize].find(request.method, path).is_ok_and(|found| found.operation.changes())
            }
            _ => false,
        };
        match self.faults.take(request.method, [request.path, address.short_path()], is_change) {
            Some(Fault::Reply { status, headers, body }) => {
                (Answer { headers, ..Answer::labelled_json(status, body) }, None)
            }
            Some(Fault::DropBefore) => (Answer::empty(200), Some(Fault::DropBefore)),
            Some(Fault::Respell(spellings)) => {
                (distortions::respell(self.answer(&address, request, None), spellings), None)
            }
            fault => (self.answer(&address, request, fault.as_ref()), fault),
        }
    }

    fn answer(&mut self, address: &Address, request: &Request, fault: Option<&Fault>) -> Answer {
        self.world.settle();
        self.cache.follow(self.world.revision);
        match address {
            Address::ApiInfo if request.method == "GET" && !self.api_info_hidden => {
                Answer::json(200, &json!({"apiSupportVersions": self.versions}))
            }
            Address::Swagger(service) if request.method == "GET" => self.swagger(*service),
            Address::Configuration if request.method == "GET" => self.configuration(request),
            Address::Operation { service, version, path } => {
                self.operate(*service, version, path, request, fault).unwrap_or_else(|refusal| refusal.answer(*service))
            }
            _ => Refusal::NoSuchUrl.answer(Service::Wireless),
        }
    }

    fn configuration(&self, request: &Request) -> Answer {
        let query = || url::form_urlencoded::parse(request.query.as_bytes());
        if !query().any(|(name, ticket)| name == "serviceTicket" && self.sessions.is_live(&ticket)) {
            return Refusal::NoSession.answer(Service::Wireless);
        }
        let mut configuration = Configuration::of(&self.world);
        if query().any(|(name, value)| name == "byName" && value == "true") {
            configuration = configuration.by_name();
        }
        Answer::json(200, &configuration.0.into_iter().collect())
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

    fn operate(
        &mut self,
        service: Service,
        version: &str,
        path: &str,
        request: &Request,
        fault: Option<&Fault>,
    ) -> Outcome {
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
        let is_lagging = self.lags.any_left();
        if !is_lagging && let Some(answer) = self.cache.answer(&key) {
            return Ok(answer);
        }

        let Matched { operation, signature, ids } = self.apis[service as usize].find(request.method, path)?;
        let changes = operation.changes();
        self.journal.counts.attempted_changes += usize::from(changes);
        if operation.action().is_none() && !self.described.has(signature) {
            return Err(Refusal::NotModelled(format!("{} {path}", request.method)));
        }
        let mut body = operation.accept(request, &query)?;
        if let Some(Fault::DropField(field)) = fault {
            distortions::drop_field(&mut body, field);
        }
        let status = operation.status();
        let call = Call {
            service,
            ids,
            query: &query,
            body,
            request,
            status,
            takes: operation.takes(),
            reply: operation.reply(),
        };
        let handler = match operation.action() {
            Some(Action::LogOn) => return log_on(&mut self.sessions, &mut self.journal, &call.body, &self.versions),
            Some(Action::LogOff) => {
                self.sessions.log_off(ticket);
                self.journal.counts.logoffs += 1;
                return Ok(Answer::empty(200));
            }
            Some(Action::Do(handler)) => Some(handler),
            None => None,
        };
        let run = |world: &mut World, cache: &mut Cache| match handler {
            Some(handler) => handlers::run(handler, world, &call, cache),
            None => self.described.run(signature, world, &call, cache),
        };

        if !changes {
            if let Some(earlier) = self.lags.seen_by(path) {
                return run(earlier, &mut Cache::default());
            }
            let answer = run(&mut self.world, &mut self.cache)?;
            self.cache.keep(key, &answer);
            return Ok(answer);
        }
        if let Some(Fault::Forget) = fault {
            return self.world.pretend(|copy| run(copy, &mut Cache::default()));
        }
        let before = matches!(fault, Some(Fault::Lag(_) | Fault::LagReads(_))).then(|| self.world.copy());
        let answer = run(&mut self.world, &mut self.cache)?;
        match (fault, before) {
            (Some(Fault::Lag(delay)), Some(before)) => self.lags.add_for_time(path, before, *delay),
            (Some(Fault::LagReads(reads)), Some(before)) => self.lags.add_for_reads(path, before, *reads),
            _ => {}
        }
        self.world.note_change();
        self.journal.changed(service, path, request);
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
