//! The HTTPS server and its thread. Like a real controller's, it restarts when its certificate changes.

use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use actix_web::rt::{self, time::sleep};
use actix_web::{App, HttpRequest, HttpResponse, HttpServer, web};
use anyhow::Context;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::dispatch::{Controller, Request};
use super::faults;
use super::identity::Identity;

const LARGEST_REQUEST: usize = 64 << 20;
/// Lets the answer to a certificate change leave before its connection is closed.
const RESTART_DELAY: Duration = Duration::from_millis(250);
/// actix's few seconds would cut off clients that a busy test machine has starved.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(75);

enum Command {
    /// Serve with this identity, and say how the start went.
    Present(Box<Identity>, mpsc::Sender<std::io::Result<()>>),
    Stop,
}

struct Shared {
    controller: Arc<Mutex<Controller>>,
    identity: Mutex<Identity>,
    commands: UnboundedSender<Command>,
    /// Each open connection holds a clone.
    connections: Arc<()>,
}

pub struct Server {
    pub address: SocketAddr,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    pub fn start(listen: SocketAddr, identity: Identity, controller: Arc<Mutex<Controller>>) -> anyhow::Result<Server> {
        let listener = TcpListener::bind(listen).with_context(|| format!("the simulator cannot listen on {listen}"))?;
        // The standard library's backlog is too short for hundreds of users connecting at once.
        rustix::net::listen(&listener, 4096)?;
        let address = listener.local_addr()?;
        let (commands, inbox) = unbounded_channel();
        let shared = Arc::new(Shared {
            controller,
            identity: Mutex::new(identity.clone()),
            commands,
            connections: Arc::new(()),
        });
        let thread = std::thread::Builder::new().name("simulator".into()).spawn({
            let shared = shared.clone();
            move || rt::System::new().block_on(run_commands(inbox, listener, shared))
        })?;
        let server = Server { address, shared, thread: Some(thread) };
        server.present(identity)?;
        Ok(server)
    }

    pub fn identity(&self) -> Identity {
        self.shared.identity.lock().clone()
    }

    pub fn present(&self, identity: Identity) -> anyhow::Result<()> {
        let (started, outcome) = mpsc::channel();
        // If the thread has gone, the command is dropped and `recv` says so.
        let _ = self.shared.commands.send(Command::Present(Box::new(identity), started));
        Ok(outcome.recv().context("the simulator's thread has stopped")??)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.shared.commands.send(Command::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

async fn run_commands(mut inbox: UnboundedReceiver<Command>, listener: TcpListener, shared: Arc<Shared>) {
    let mut command = inbox.recv().await;
    while let Some(Command::Present(identity, started)) = command {
        let server = match listen(&listener, &identity, &shared) {
            Ok(server) => server,
            Err(error) => return drop(started.send(Err(error))),
        };
        let handle = server.handle();
        let running = rt::spawn(server);
        *shared.identity.lock() = *identity;
        let _ = started.send(Ok(()));

        command = inbox.recv().await;
        handle.stop(false).await;
        let _ = running.await;
        // A forced stop does not wait for the worker to let go of its connections.
        let closed = async {
            while Arc::strong_count(&shared.connections) > 1 {
                sleep(Duration::from_millis(1)).await;
            }
        };
        let _ = rt::time::timeout(Duration::from_secs(5), closed).await;
    }
}

fn listen(
    listener: &TcpListener,
    identity: &Identity,
    shared: &Arc<Shared>,
) -> std::io::Result<actix_web::dev::Server> {
    let data = web::Data::from(shared.clone());
    let shared = shared.clone();
    let app = move || {
        App::new()
            .app_data(data.clone())
            .app_data(web::PayloadConfig::new(LARGEST_REQUEST))
            .default_service(web::to(serve))
    };
    let server = HttpServer::new(app)
        .workers(1)
        .disable_signals()
        .tcp_nodelay(true)
        .keep_alive(CLIENT_TIMEOUT)
        .client_request_timeout(CLIENT_TIMEOUT)
        .tls_handshake_timeout(CLIENT_TIMEOUT)
        // A request whose caller has hung up no longer counts as in flight.
        .h1_allow_half_closed(false)
        .on_connect(move |_, connection| {
            shared.controller.lock().journal.counts.connections += 1;
            connection.insert(shared.connections.clone());
        });
    Ok(server.listen_rustls_0_23(listener.try_clone()?, identity.tls.clone())?.run())
}

struct InFlight<'a>(&'a Mutex<Controller>);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.lock().journal.counts.in_flight -= 1;
    }
}

async fn serve(http: HttpRequest, body: Bytes, shared: web::Data<Shared>) -> HttpResponse {
    let request = Request {
        method: http.method().as_str(),
        path: http.uri().path(),
        query: http.query_string(),
        content_type: http.headers().get("content-type").and_then(|value| value.to_str().ok()).unwrap_or_default(),
        body: &body,
    };
    let (answer, fault, latency, certificate) = {
        let mut controller = shared.controller.lock();
        let (answer, fault) = controller.receive(&request);
        (answer, fault, controller.latency, controller.world.next_certificate.take())
    };
    let _in_flight = InFlight(&shared.controller);
    // An uploaded pair that TLS cannot use still changes the pin, which is what callers must cope with.
    if let Some((certificate, key)) = certificate
        && let Ok(identity) = Identity::from_pem(&certificate, &key).or_else(|_| Identity::generate())
    {
        let commands = shared.commands.clone();
        rt::spawn(async move {
            sleep(latency + RESTART_DELAY).await;
            let _ = commands.send(Command::Present(Box::new(identity), mpsc::channel().0));
        });
    }
    if !latency.is_zero() {
        sleep(latency).await;
    }
    faults::deliver(answer, fault).await
}
