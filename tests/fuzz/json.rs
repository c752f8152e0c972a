//! A reply's body is what `JSON.parse` gives for its text, whatever a program then does to its rows.
//!
//! The first line of an input is steps of three bytes each (action, row, key), and the rest is the reply.

use std::cell::RefCell;

use serde_json::json;
use sz_mcp::engine::frame::Kind;

use crate::engine::{Answer, TestEngine};

const OBSERVER: &str = include_str!("../integration/lazy_json/compare.ts");
const DRIVER: &str = include_str!("json.ts");

thread_local! {
    static PROGRAM: RefCell<Program> = RefCell::new(Program::start());
}

/// One endless run, since starting one for each input would take most of the time.
struct Program {
    engine: TestEngine,
    /// The question that it waits on.
    asked: u32,
}

impl Program {
    fn start() -> Program {
        let engine = TestEngine::default();
        let driver = DRIVER.lines().filter(|line| !line.starts_with("import ")).collect::<Vec<_>>().join("\n");
        engine.begin(&(OBSERVER.replace("export default ", "").replace("export ", "") + &driver));
        let mut program = Program { engine, asked: 0 };
        program.wait();
        program
    }

    /// A program that has found a difference fails instead of asking again.
    fn wait(&mut self) {
        let (header, head, body) = self.engine.receive();
        assert_eq!(header.kind, Kind::Ask, "{head} {body}");
        self.asked = header.id;
    }

    fn answer(&mut self, body: &[u8]) {
        self.engine.answer(self.asked, Answer::ok(body));
        self.wait();
    }
}

pub fn check(input: &[u8]) {
    let Some(line_end) = input.iter().position(|&byte| byte == b'\n') else { return };
    let steps: Vec<_> = input[..line_end].chunks_exact(3).take(12).collect();
    let reply = &input[line_end + 1..];
    let text = String::from_utf8_lossy(reply.strip_prefix("\u{feff}".as_bytes()).unwrap_or(reply));
    PROGRAM.with_borrow_mut(|program| {
        // It does not start like JSON, so it reaches the program as text, untouched by the scanner.
        program.answer(format!("#{}\n{text}", json!(steps)).as_bytes());
        let (piece, rest) = reply.split_at(line_end.min(reply.len()));
        if !piece.is_empty() {
            program.engine.send(Kind::Piece, program.asked, &0u32.to_le_bytes(), piece);
        }
        program.answer(rest);
    });
}
