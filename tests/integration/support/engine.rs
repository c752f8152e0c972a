//! Runs programs against an engine on a thread, with a closure in place of the gateway.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::Value;
use sz_mcp::engine::Engine;
use sz_mcp::engine::frame::{Failure, Frame, Header, Kind, Start};
use sz_mcp::primitives::Ask;

const STACK_BYTES: usize = 16 << 20;
/// Turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

pub enum Answer {
    Value(Value),
    /// A head, and the controller's bytes.
    Reply(Value, Vec<u8>),
    Throw(String),
    /// The question stays open.
    Silence,
}

impl Answer {
    /// A 200 with this body.
    pub fn ok(body: impl Into<Vec<u8>>) -> Answer {
        Answer::Reply(serde_json::json!({"ok": true, "status": 200}), body.into())
    }
}

#[derive(Debug)]
pub struct Outcome {
    /// The result as JSON, or how the run failed.
    pub end: Result<String, Failure>,
    pub logs: Vec<String>,
    pub warnings: Vec<String>,
}

impl Outcome {
    #[track_caller]
    pub fn value(&self) -> Value {
        serde_json::from_str(self.end.as_ref().expect("the run succeeds")).expect("the result is JSON")
    }

    #[track_caller]
    pub fn failure(&self) -> &Failure {
        self.end.as_ref().expect_err("the run fails")
    }
}

/// One engine, for any number of runs.
pub struct TestEngine {
    /// The limits of the next run. Its `code` is ignored.
    pub start: Start,
    /// The next run's `input`.
    pub input: Option<Value>,
    socket: UnixStream,
    /// A thread writes, so that neither side can block the other.
    outbox: mpsc::Sender<Vec<u8>>,
}

impl Default for TestEngine {
    fn default() -> TestEngine {
        let (socket, theirs) = UnixStream::pair().unwrap();
        thread::Builder::new().stack_size(STACK_BYTES).spawn(|| Engine::warm().unwrap().serve(theirs, None)).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let (outbox, frames) = mpsc::channel::<Vec<u8>>();
        let mut writer = socket.try_clone().unwrap();
        thread::spawn(move || frames.iter().try_for_each(|frame| writer.write_all(&frame)));
        let start = Start {
            export: None,
            code: String::new(),
            dry_run: false,
            compile_only: false,
            wall_clock_ms: 20_000,
            memory_bytes: 256 << 20,
            result_characters: 50_000,
            log_characters: 10_000,
            question_bytes: 1 << 20,
        };
        TestEngine { start, input: None, socket, outbox }
    }
}

impl TestEngine {
    /// Runs a program that asks nothing.
    pub fn run(&mut self, code: &str) -> Outcome {
        self.run_with(code, |name, _| panic!("the program asked for {name}"))
    }

    /// `gateway` gets each question's name and argument. The room question is answered with `result_characters`.
    pub fn run_with(&mut self, code: &str, mut gateway: impl FnMut(&str, Value) -> Answer) -> Outcome {
        self.begin(code);
        let mut logs = Vec::new();
        let mut warnings = Vec::new();
        loop {
            let (header, head, body) = self.receive();
            match header.kind {
                Kind::Ask if head == Ask::ResultRoom.name() => {
                    self.answer(header.id, Answer::Value(self.start.result_characters.into()))
                }
                Kind::Ask if ["shortfall", "malformed_reply"].contains(&head.as_str()) => {
                    self.answer(header.id, Answer::Value(Value::Null))
                }
                Kind::Ask => self.answer(header.id, gateway(&head, serde_json::from_str(&body).unwrap())),
                Kind::Log => logs.push(body),
                Kind::Warning => warnings.push(body),
                Kind::Done => return Outcome { end: Ok(body), logs, warnings },
                Kind::Failed => return Outcome { end: Err(serde_json::from_str(&head).unwrap()), logs, warnings },
                kind => panic!("a worker does not send {kind:?}"),
            }
        }
    }

    /// Starts a run that the test follows frame by frame.
    pub fn begin(&self, code: &str) {
        let start = serde_json::to_vec(&Start { code: code.into(), ..self.start.clone() }).unwrap();
        self.send(Kind::Start, 0, &start, self.input.as_ref().map(Value::to_string).unwrap_or_default().as_bytes());
    }

    pub fn answer(&self, id: u32, answer: Answer) {
        match answer {
            Answer::Value(value) => self.send(Kind::Value, id, b"", value.to_string().as_bytes()),
            Answer::Reply(head, body) => self.send(Kind::Reply, id, head.to_string().as_bytes(), &body),
            Answer::Throw(message) => self.send(Kind::Throw, id, b"", message.as_bytes()),
            Answer::Silence => {}
        }
    }

    /// The next frame's header, head and body.
    pub fn receive(&mut self) -> (Header, String, String) {
        let mut bytes = [0; Header::LEN];
        self.socket.read_exact(&mut bytes).expect("the engine sends a frame");
        let header = Header::decode(&bytes).unwrap();
        let text = |length: u32| std::io::read_to_string((&self.socket).take(length.into())).unwrap();
        (header, text(header.head_len), text(header.body_len))
    }

    pub fn send(&self, kind: Kind, id: u32, head: &[u8], body: &[u8]) {
        // An engine that has run out of memory stops reading; its last frame says so.
        let _ = self
            .outbox
            .send(Frame::slices(&[Frame::new(kind, id, head, body)]).iter().flat_map(|part| part.to_vec()).collect());
    }
}

impl Drop for TestEngine {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}
