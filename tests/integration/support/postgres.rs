//! One PostgreSQL server on loopback for the whole test binary, and a database for each test.

use std::fs;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use sz_mcp::config::Settings;

use super::port::ReservedPort;

/// For tests only.
pub const MASTER_KEY: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

/// The one role that must give a password, which is slow to check in a build for tests.
pub const GUARDED: &str = "guarded:hunter%402";

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// Stops the server and removes its folder when this process ends in any way, which closes the pipe.
const KEEPER: &str = r#"server=$1; shift; "$server" "$@" 2>log & read -r _; kill -QUIT $!; wait; rm -rf "$PWD""#;

struct Server {
    port: u16,
    folder: PathBuf,
    _keeper: Child,
}

static SERVER: LazyLock<Server> = LazyLock::new(|| {
    let folder = tempfile::Builder::new().prefix("sz-mcp-postgres").tempdir().unwrap().keep();
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let rules = "host all guarded 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n".to_owned();
    let files =
        [("server.crt", identity.cert.pem()), ("server.key", identity.signing_key.serialize_pem()), ("hba", rules)];
    let owner = rustix::process::geteuid().is_root().then_some(NOBODY);
    chown(&folder, owner, owner).unwrap();
    for (name, content) in files {
        fs::write(folder.join(name), content).unwrap();
        fs::set_permissions(folder.join(name), fs::Permissions::from_mode(0o600)).unwrap();
        chown(folder.join(name), owner, owner).unwrap();
    }
    let unprivileged = |program: PathBuf| {
        let mut command = Command::new(program);
        // In a group of its own, so that Ctrl-C leaves the keeper to tidy up.
        command.current_dir(&folder).process_group(0);
        owner.into_iter().for_each(|id| _ = command.uid(id).gid(id));
        command
    };
    let initdb =
        unprivileged(program("initdb")).args(["-D", "data", "-U", "test", "-E", "UTF8", "--no-locale", "-N"]).output();
    let initdb = initdb.expect("the tests need PostgreSQL: install the package postgresql");
    assert!(initdb.status.success(), "{}", String::from_utf8_lossy(&initdb.stderr));

    let reserved = ReservedPort::any();
    let port = reserved.address.port();
    let mut keeper = unprivileged("/bin/sh".into());
    keeper.args(["-c", KEEPER, "keeper"]).arg(program("postgres"));
    keeper.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-N", "500", "-F", "-l", "-p", &port.to_string()]);
    for (setting, name) in [("ssl_cert_file", "server.crt"), ("ssl_key_file", "server.key"), ("hba_file", "hba")] {
        keeper.arg(format!("--{setting}={}", folder.join(name).display()));
    }
    let keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let create_role = "CREATE ROLE guarded LOGIN PASSWORD 'hunter@2' IN ROLE test";
    super::eventually("PostgreSQL starts", || psql(port, "postgres", create_role).is_ok());
    Server { port, folder, _keeper: keeper }
});

/// Debian keeps the server's programs off `PATH`.
fn program(name: &str) -> PathBuf {
    let releases = fs::read_dir("/usr/lib/postgresql").into_iter().flatten();
    let found = releases.map(|release| release.unwrap().path().join("bin").join(name)).filter(|path| path.exists());
    found.max().unwrap_or(name.into())
}

fn psql(port: u16, database: &str, sql: &str) -> Result<String, String> {
    let url = format!("postgres://test@127.0.0.1:{port}/{database}?sslmode=disable");
    let output = Command::new(program("psql")).args(["-XAtq", "-c", sql, &url]).output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

pub struct TestDatabase {
    name: String,
}

impl TestDatabase {
    pub fn create() -> TestDatabase {
        static DATABASES: AtomicUsize = AtomicUsize::new(0);
        let name = format!("test{}", DATABASES.fetch_add(1, Ordering::Relaxed));
        psql(SERVER.port, "postgres", &format!("CREATE DATABASE {name} TEMPLATE template0")).unwrap();
        TestDatabase { name }
    }

    pub fn url(&self) -> String {
        format!("postgres://test@127.0.0.1:{}/{}", SERVER.port, self.name)
    }

    pub fn configure(&self, settings: &mut Settings) {
        settings.database_url = Some(self.url().into());
        settings.database_ca_file = Some(SERVER.folder.join("server.crt"));
        settings.master_key = Some(MASTER_KEY.into());
    }

    /// The same, for the binary.
    pub fn variables(&self) -> [(&'static str, String); 3] {
        let authority = SERVER.folder.join("server.crt").display().to_string();
        [
            ("SZMCP_DATABASE_URL", self.url()),
            ("SZMCP_DATABASE_CA_FILE", authority),
            ("SZMCP_MASTER_KEY", MASTER_KEY.into()),
        ]
    }

    /// One row a line.
    #[track_caller]
    pub fn query(&self, sql: &str) -> String {
        psql(SERVER.port, &self.name, sql).unwrap()
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        let _ = psql(SERVER.port, "postgres", &format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Weather {
    Clear,
    /// Connections are closed, as when the server stops.
    Cut,
    /// Nothing gets through, as when the network fails.
    Silent,
}

/// Stands between a gateway and the server.
pub struct Wire(Arc<Mutex<Weather>>);

impl Wire {
    pub fn insert(settings: &mut Settings) -> Wire {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let weather = Arc::new(Mutex::new(Weather::Clear));
        let url = settings.database_url.take().unwrap();
        let own = listener.local_addr().unwrap();
        settings.database_url =
            Some(url.expose().replace(&format!("127.0.0.1:{}", SERVER.port), &own.to_string()).into());
        let wire = Wire(weather.clone());
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let far = TcpStream::connect(("127.0.0.1", SERVER.port)).unwrap();
                for (from, to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)] {
                    let weather = weather.clone();
                    std::thread::spawn(move || carry(from, to, &weather));
                }
            }
        });
        wire
    }

    pub fn set(&self, weather: Weather) {
        *self.0.lock() = weather;
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, weather: &Mutex<Weather>) {
    let mut buffer = [0; 16 << 10];
    to.set_nodelay(true).unwrap();
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        while *weather.lock() == Weather::Silent {
            std::thread::sleep(Duration::from_millis(10));
        }
        if *weather.lock() == Weather::Cut || to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}
