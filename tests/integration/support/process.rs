//! The real binary, as a user starts it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

use super::client::Client;

pub const BINARY: &str = env!("CARGO_BIN_EXE_sz-mcp");

pub fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.args(arguments).env_clear();
    command
}

/// Runs a command that ends by itself.
pub fn finish(command: &mut Command, stdin: impl AsRef<[u8]>) -> (bool, String, String) {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
    (status.success(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

/// A server command. Dropping it is `kill -9`.
pub struct Server {
    pub child: Child,
    /// The line that it printed once ready.
    pub facts: Value,
    log: NamedTempFile,
    /// A killed server cannot remove its own temporary files.
    _scratch: TempDir,
}

impl Server {
    pub fn start(command: &mut Command) -> Server {
        let log = NamedTempFile::new().unwrap();
        let scratch = TempDir::new().unwrap();
        command.env("TMPDIR", scratch.path());
        command.args(["--json", "--listen", "127.0.0.1:0"]).stdout(Stdio::piped()).stderr(log.reopen().unwrap());
        let mut server = Server { child: command.spawn().unwrap(), facts: Value::Null, log, _scratch: scratch };
        let mut line = String::new();
        BufReader::new(server.child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        server.facts = serde_json::from_str(&line).unwrap_or_else(|_| panic!("it did not start: {}", server.log()));
        server
    }

    pub fn fact(&self, name: &str) -> &str {
        self.facts[name].as_str().unwrap_or_else(|| panic!("no {name} in {}", self.facts))
    }

    /// With the token that `demo` printed.
    pub fn client(&self) -> Client {
        Client::new(self.fact("url"), self.fact("token"))
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }
}

/// A gateway on `simulator` that logs all it can. With the same folder it carries on where it was killed.
pub fn demo_on(simulator: &sz_mcp::simulator::Simulator, data_dir: &std::path::Path, access: &str) -> Server {
    Server::start(&mut demo_command(simulator, data_dir, access))
}

pub fn demo_command(simulator: &sz_mcp::simulator::Simulator, data_dir: &std::path::Path, access: &str) -> Command {
    let mut demo = command(&["demo", "--controller", &simulator.url(), "--pin", &simulator.pin(), "--access", access]);
    demo.arg("--data-dir").arg(data_dir).env("SZMCP_LOG__LEVEL", "debug").env("SZ_USERNAME", simulator.username());
    demo.env("SZ_PASSWORD", simulator.password());
    demo
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
