//! A gateway in this process, with real storage, real workers and a clock that tests can move.

use std::fs::File;
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use actix::ArbiterHandle;
use sz_mcp::accounts::NewUser;
use sz_mcp::clock::Clock;
use sz_mcp::config::{Limits, Settings};
use sz_mcp::controllers::ControllerForm;
use sz_mcp::doors::kit::Rooms;
use sz_mcp::model::{Access, Level, UserChange, UserId};
use sz_mcp::server::Gateway;
use sz_mcp::simulator::{Options, Simulator};
use sz_mcp::smartzone::parse_pin;
use tempfile::TempDir;
use tokio::sync::oneshot;

use super::client::Client;
use super::port::ReservedPort;
use super::postgres::TestDatabase;
use super::process::BINARY;

pub const READ: Access = Access { level: Level::Read, secrets: false };
pub const WRITE: Access = Access { level: Level::Write, secrets: false };
pub const EVERYTHING: Access = Access { level: Level::Admin, secrets: true };

/// A small network, which starts at once.
pub fn small() -> Options {
    Options { aps: 60, clients: 60, ..Options::default() }
}

pub fn simulator() -> Simulator {
    Simulator::start(small()).unwrap()
}

pub fn form(simulator: &Simulator) -> ControllerForm {
    ControllerForm {
        label: "Lab".into(),
        host: simulator.url(),
        username: simulator.username(),
        password: Some(simulator.password().into()),
        pins: vec![parse_pin(&simulator.pin()).unwrap()],
    }
}

pub struct TestApp {
    pub url: String,
    pub clock: Clock,
    pub settings: Settings,
    /// What the next start takes its workers from.
    pub worker: PathBuf,
    running: Option<Running>,
    _folder: TempDir,
    _port: ReservedPort,
    database: Option<Arc<TestDatabase>>,
}

struct Running {
    rooms: Rooms,
    arbiter: ArbiterHandle,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

/// An account with a token.
pub struct User {
    pub id: UserId,
    client: Client,
}

impl std::ops::Deref for User {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl TestApp {
    pub fn start() -> TestApp {
        TestApp::with_settings(|_| ())
    }

    pub fn with_limits(change: impl FnOnce(&mut Limits)) -> TestApp {
        TestApp::with_settings(|settings| change(&mut settings.limits))
    }

    /// On sled, unless `TEST_STORE=postgres` is set.
    pub fn with_settings(change: impl FnOnce(&mut Settings)) -> TestApp {
        let on_postgres = std::env::var("TEST_STORE").is_ok_and(|store| store == "postgres");
        if on_postgres { TestApp::on_postgres(change) } else { TestApp::on_sled(change) }
    }

    pub fn on_sled(change: impl FnOnce(&mut Settings)) -> TestApp {
        TestApp::on(None, Clock::default(), change)
    }

    pub fn on_postgres(change: impl FnOnce(&mut Settings)) -> TestApp {
        TestApp::on(Some(Arc::new(TestDatabase::create())), Clock::default(), change)
    }

    /// Another gateway on the same database, with the same clock and public URL.
    pub fn replica(&self) -> TestApp {
        assert!(self.database.is_some(), "sled has no replicas");
        TestApp::on(self.database.clone(), self.clock.clone(), |settings| {
            let public_url = Some(self.rooms().services.public_url.clone());
            *settings = Settings { listen: settings.listen, public_url, ..self.settings.clone() };
        })
    }

    fn on(database: Option<Arc<TestDatabase>>, clock: Clock, change: impl FnOnce(&mut Settings)) -> TestApp {
        let folder = tempfile::tempdir().unwrap();
        let port = ReservedPort::any();
        let mut settings = Settings { listen: port.address, data_dir: folder.path().into(), ..Settings::default() };
        settings.metrics.listen = Some(([127, 0, 0, 1], 0).into());
        settings.controllers.allow.push("127.0.0.1/32".parse().unwrap());
        database.iter().for_each(|database| database.configure(&mut settings));
        change(&mut settings);
        let mut app = TestApp {
            url: String::new(),
            clock,
            settings,
            worker: BINARY.into(),
            running: None,
            _folder: folder,
            _port: port,
            database,
        };
        app.launch();
        app
    }

    fn launch(&mut self) {
        let settings = self.settings.clone();
        let clock = self.clock.clone();
        let worker = self.worker.clone();
        let (stop, stopped) = oneshot::channel();
        let (ready, is_ready) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            actix::System::new().block_on(async move {
                let gateway = Gateway::start(settings, &worker, clock).unwrap();
                ready.send((gateway.rooms.clone(), gateway.address, actix::Arbiter::current())).unwrap();
                let _ = stopped.await;
                gateway.stop(false).await.unwrap();
            });
        });
        let (rooms, address, arbiter) = is_ready.recv().unwrap();
        self.url = format!("http://{address}");
        self.running = Some(Running { rooms, arbiter, stop, thread });
    }

    fn halt(&mut self) {
        let Some(Running { rooms, stop, thread, .. }) = self.running.take() else { return };
        drop((rooms, stop));
        let _ = thread.join();
    }

    /// On the same port and data folder.
    pub fn restart(&mut self) {
        self.halt();
        // sled's threads, and a process that another test is starting, can hold a descriptor for a moment longer.
        let is_unlocked = |name| {
            let file = File::open(self.settings.data_dir.join(name));
            file.ok().is_none_or(|file| file.try_lock_shared().is_ok() && file.unlock().is_ok())
        };
        super::eventually("the store closes", || ["", "sled/db"].into_iter().all(is_unlocked));
        super::eventually("the port closes", || TcpStream::connect(self.settings.listen).is_err());
        self.launch();
    }

    pub fn rooms(&self) -> &Rooms {
        &self.running.as_ref().unwrap().rooms
    }

    /// Calls into the rooms, for what a test sets up rather than what it tests.
    pub fn inside<T: Send + 'static>(&self, work: impl AsyncFnOnce(Rooms) -> T + Send + 'static) -> T {
        let rooms = self.rooms().clone();
        let (done, result) = mpsc::channel();
        let start = move || drop(actix::spawn(async move { done.send(work(rooms).await) }));
        self.running.as_ref().unwrap().arbiter.spawn_fn(start);
        result.recv().unwrap()
    }

    /// A new account, connected to `simulator`.
    pub fn user(&self, simulator: &Simulator, access: Access) -> User {
        let user = self.user_without_controller(access);
        self.connect(&user, form(simulator));
        user
    }

    pub fn user_without_controller(&self, access: Access) -> User {
        static USERS: AtomicUsize = AtomicUsize::new(0);
        let email = format!("user{}@example.com", USERS.fetch_add(1, Ordering::Relaxed));
        let new = NewUser { email, password: None, operator: false };
        let id = self.inside(async move |rooms| rooms.accounts.create_user(new).await.unwrap().id);
        User { id, client: self.token(id, access) }
    }

    /// Another token for the same account.
    pub fn token(&self, user: UserId, access: Access) -> Client {
        let token = self.inside(async move |rooms| rooms.accounts.create_token(user, "test", access).await.unwrap());
        Client::new(&self.url, token.expose())
    }

    /// Moves `member` into the workspace of `admin`.
    pub fn join(&self, member: &User, admin: &User) {
        let ids = [member.id, admin.id];
        self.inside(async move |rooms| {
            let store = &rooms.services.store;
            let from = store.user(ids[0]).await.unwrap().unwrap().workspace;
            let to = store.user(ids[1]).await.unwrap().unwrap().workspace;
            store.change_user(ids[0], &UserChange::Place { from, to, admin: false }, None).await.unwrap().unwrap();
        });
    }

    pub fn connect(&self, user: &User, form: ControllerForm) {
        let id = user.id;
        self.inside(async move |rooms| rooms.controllers.save_controller(id, &form).await.unwrap());
    }
}

impl Drop for TestApp {
    fn drop(&mut self) {
        self.halt();
    }
}
