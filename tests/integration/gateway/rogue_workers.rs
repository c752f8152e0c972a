//! Workers that break the protocol in each way. Each costs its own run and is killed, and no other run suffers.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use serde_json::{Value, json};
use sz_mcp::config::Limits;
use sz_mcp::engine::frame::Kind;
use sz_mcp::simulator::{Fault, Simulator};

use crate::safety::rename;
use crate::support::app::{READ, TestApp, User, simulator};
use crate::support::eventually;

const QUESTION_BYTES: u32 = 1_000;
const RESULT_BYTES: u32 = 4 * 60_000;
const HEAD_BYTES: u32 = 64 << 10;

struct Lab {
    user: User,
    app: TestApp,
    simulator: Simulator,
}

fn header(kind: u8, head_length: u32, body_length: u32) -> Vec<u8> {
    [&[kind][..], &1u32.to_le_bytes(), &head_length.to_le_bytes(), &body_length.to_le_bytes()].concat()
}

fn frame(kind: Kind, head: impl AsRef<[u8]>, body: impl AsRef<[u8]>) -> Vec<u8> {
    let head = head.as_ref();
    let body = body.as_ref();
    [&header(kind as u8, head.len() as u32, body.len() as u32), head, body].concat()
}

fn done() -> Vec<u8> {
    frame(Kind::Done, "", "7")
}

fn worker_of(reply: &Value) -> &str {
    reply["logs"][0].as_str().unwrap_or_else(|| panic!("no process id in {reply}"))
}

impl Lab {
    fn start(change: impl FnOnce(&mut Limits)) -> Lab {
        let mut app = TestApp::with_limits(|limits| {
            limits.controller_request_size = ByteSize(QUESTION_BYTES.into());
            change(limits);
        });
        app.worker = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/integration/gateway/rogue_worker.py");
        app.restart();
        let simulator = simulator();
        Lab { user: app.user(&simulator, READ), app, simulator }
    }

    fn run(&self, bytes: &[u8], times: usize, then: &str) -> Value {
        self.user.tool(json!({ "code": "1", "input": { "send": hex::encode(bytes), "times": times, "then": then } }))
    }

    #[track_caller]
    fn assert_killed(&self, case: &str, reply: &Value) {
        eventually(case, || !Path::new("/proc").join(worker_of(reply)).exists());
        assert_eq!(self.run(&done(), 1, "wait")["result"], 7, "after {case}");
    }

    #[track_caller]
    fn assert_fails(&self, case: &str, reply: Value, code: &str) {
        assert!(reply["error"]["code"] == code && reply["result"].is_null(), "{case}: {reply}");
        self.assert_killed(case, &reply);
    }
}

#[test]
fn a_worker_that_keeps_to_each_bound_is_served_and_used_again() {
    let lab = Lab::start(|_| ());
    let first = lab.run(&frame(Kind::Done, "", " ".repeat(RESULT_BYTES as usize - 1) + "7"), 1, "wait");
    assert_eq!(first["result"], 7);
    let failure = json!({ "code": "runtime_error", "message": "x".repeat(60_000) }).to_string();
    let failed = lab.run(&[frame(Kind::Log, "", b"caf\xe9"), frame(Kind::Failed, failure, "")].concat(), 1, "wait");
    assert_eq!([&failed["error"]["code"], &failed["logs"][1]], ["runtime_error", "caf\u{fffd}"]);
    assert!(failed.to_string().len() < 5_000);
    assert_eq!([worker_of(&failed), worker_of(&lab.run(&done(), 1, "wait"))], [worker_of(&first); 2]);
}

/// The worker then waits, so a breach that went unnoticed would end in `wallclock_exceeded`.
#[test]
fn a_frame_that_no_sound_worker_sends_ends_the_run_at_once() {
    let lab = Lab::start(|_| ());
    let mut cases = vec![
        ("a long name", header(Kind::Ask as u8, HEAD_BYTES + 1, 0)),
        ("a long argument", header(Kind::Ask as u8, 4, QUESTION_BYTES + 1)),
        ("a long result", header(Kind::Done as u8, 0, RESULT_BYTES + 1)),
        ("a long failure", header(Kind::Failed as u8, HEAD_BYTES + 1, 0)),
        ("a long log", header(Kind::Log as u8, 0, 1 << 20)),
        ("a long warning", header(Kind::Warning as u8, 0, 1 << 20)),
        ("lengths whose sum overflows", header(Kind::Ask as u8, u32::MAX, u32::MAX)),
        ("a request for no memory", [&[Kind::Grow as u8][..], &[0; 12]].concat()),
        ("a request for more memory than a run has", [&[Kind::Grow as u8, 1, 1][..], &[0; 10]].concat()),
        ("a log with a head", frame(Kind::Log, "head", "")),
        ("a result with a head", frame(Kind::Done, "head", "7")),
        ("a failure with a body", frame(Kind::Failed, r#"{"code": "runtime_error", "message": ""}"#, "body")),
        ("a failure that is not JSON", frame(Kind::Failed, "oops", "")),
        ("a failure with a code of the gateway's", frame(Kind::Failed, r#"{"code": "busy", "message": ""}"#, "")),
        ("an empty result", frame(Kind::Done, "", "")),
        ("a result that is not UTF-8", frame(Kind::Done, "", b"\"\xff\"")),
        ("a result that adds to the reply", frame(Kind::Done, "", r#"7, "calls": {"total": 0}"#)),
    ];
    let gateway_kinds = [Kind::Start, Kind::Value, Kind::Reply, Kind::Throw, Kind::Piece];
    cases.extend(gateway_kinds.map(|kind| ("a kind that only the gateway sends", frame(kind, "", ""))));
    cases.extend([0, 12, 255].map(|kind| ("an unknown kind", header(kind, 0, 0))));
    for (case, bytes) in cases {
        lab.assert_fails(case, lab.run(&bytes, 1, "wait"), "internal");
    }
}

#[test]
fn a_flood_of_logs_or_questions_ends_the_run() {
    let lab = Lab::start(|limits| limits.tool_reply_characters = 10_000);
    lab.assert_fails("logs", lab.run(&frame(Kind::Log, "", "x".repeat(1_000)), 200, "wait"), "internal");
    lab.assert_fails("empty warnings", lab.run(&frame(Kind::Warning, "", ""), 120_000, "wait"), "internal");
    lab.simulator.inject(Fault::Stall(Duration::from_secs(60)).on("/aps"));
    lab.assert_fails("questions", lab.run(&frame(Kind::Ask, "call", r#"{"path": "/aps"}"#), 129, "wait"), "internal");
}

#[test]
fn a_worker_that_goes_away_in_a_frame_fails_its_run() {
    let lab = Lab::start(|_| ());
    let whole = frame(Kind::Done, "", "12345");
    for then in ["exit", "hang up"] {
        for length in [0, 5, whole.len() - 1] {
            lab.assert_fails(then, lab.run(&whole[..length], 1, then), "internal");
        }
    }
}

#[test]
fn a_worker_that_stalls_is_killed_at_the_deadline() {
    let lab = Lab::start(|limits| limits.run_wall_clock = Duration::from_secs(3));
    lab.assert_fails("half a frame", lab.run(&done()[..5], 1, "sleep"), "wallclock_exceeded");
    let question = frame(Kind::Ask, "call", r#"{"method": "POST", "path": "/query/ap", "body": {"limit": 60}}"#);
    lab.assert_fails("answers that it never reads", lab.run(&question, 20, "sleep"), "wallclock_exceeded");
}

#[test]
fn a_worker_that_ignores_its_own_limits_is_held_to_them() {
    let lab = Lab::start(|limits| {
        limits.run_cpu = Duration::from_millis(500);
        limits.run_memory = ByteSize::mib(8);
    });
    lab.assert_fails("CPU", lab.run(b"", 1, "spin"), "cpu_exceeded");
    lab.assert_fails("memory", lab.run(b"", 1, "grow"), "memory_exceeded");
    eventually("its memory is counted no longer", || {
        lab.app.rooms().services.metrics.pool_memory_bytes.get() < 32 << 20
    });
}

#[test]
fn a_worker_that_leaves_something_behind_is_not_used_again() {
    let lab = Lab::start(|_| ());
    lab.simulator.inject(Fault::Stall(Duration::from_secs(60)).on("/aps"));
    for (case, bytes) in [
        ("a second result", [done(), frame(Kind::Done, "", "8")].concat()),
        ("an open question", [frame(Kind::Ask, "call", r#"{"path": "/aps"}"#), done()].concat()),
    ] {
        let reply = lab.run(&bytes, 1, "wait");
        assert_eq!(reply["result"], 7, "{case}");
        lab.assert_killed(case, &reply);
    }
}

#[test]
fn forged_questions_get_no_more_than_the_token_has() {
    let lab = Lab::start(|limits| limits.run_wall_clock = Duration::from_secs(3));
    let mut questions = vec![frame(Kind::Ask, "call", rename("Forged").to_string())];
    // They all have one id, too.
    for name in [&b"call"[..], b"search_endpoints", b"file.write", b"file.", b"room", b"", b"\xff"] {
        questions.extend([&b""[..], b"{", b"\xff", b"[[]]"].map(|argument| frame(Kind::Ask, name, argument)));
    }
    let reply = lab.run(&questions.concat(), 1, "wait");
    assert_eq!([&reply["error"]["code"], &reply["calls"]["changes"][0]["outcome"]], ["wallclock_exceeded", "not_sent"]);
    assert_eq!(lab.simulator.counts().attempted_changes, 0);
}
