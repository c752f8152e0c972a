//! A simulated SmartZone controller, for the demo, the tests and the benchmark.
//!
//! It shares no logic with `smartzone` or `catalog`, so that one cannot hide the other's mistake.

mod address;
mod api;
mod cache;
mod configuration;
mod controls;
mod dispatch;
mod distortions;
mod faults;
mod handlers;
mod identity;
mod journal;
mod options;
mod reply;
mod server;
mod sessions;
mod world;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use parking_lot::Mutex;

pub use self::address::Service;
pub use self::configuration::Configuration;
use self::dispatch::Controller;
pub use self::dispatch::Swagger;
pub use self::distortions::Spelling;
pub use self::faults::{Fault, Rule};
use self::identity::Identity;
pub use self::journal::{Change, Counts, Received};
pub use self::options::{Delays, Options};
use self::server::Server;
pub use self::sessions::WhenFull;
pub use self::world::HasMore;

/// How every secret that the simulator makes up begins. The field's name follows.
pub const SECRET_PREFIX: &str = "simulated-secret-";

/// A running simulator. Dropping it stops the server.
pub struct Simulator {
    controller: Arc<Mutex<Controller>>,
    server: Server,
}

impl Simulator {
    /// Starts serving on a thread of its own, so the caller may be inside a runtime or not.
    pub fn start(options: Options) -> anyhow::Result<Simulator> {
        let identity = match &options.identity {
            Some(folder) => Identity::kept_in(folder)?,
            None => Identity::generate()?,
        };
        let controller = Arc::new(Mutex::new(Controller::new(&options)?));
        let server = Server::start(options.listen, identity, controller.clone())?;
        Ok(Simulator { controller, server })
    }

    pub fn address(&self) -> SocketAddr {
        self.server.address
    }

    pub fn url(&self) -> String {
        let mut address = self.address();
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        format!("https://{address}")
    }

    pub fn username(&self) -> String {
        sessions::USERNAME.to_owned()
    }

    pub fn password(&self) -> String {
        self.controller.lock().sessions.password.clone()
    }

    /// The lower-case hex SHA-256 of the certificate that is presented now.
    pub fn pin(&self) -> String {
        self.server.identity().pin
    }

    pub fn certificate_pem(&self) -> String {
        self.server.identity().certificate_pem
    }
}
