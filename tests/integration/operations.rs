//! Metrics, logs, probes and stopping, on the real binary.

use std::io::Write;
use std::net::TcpStream;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::app::simulator;
use crate::support::client::{http, tool_call};
use crate::support::gate::{Gate, WAIT_AT_GATE};
use crate::support::process::{Server, command, demo_command, demo_on};
use crate::support::{assert_mentions, eventually};

fn demo(settings: &[(&str, &str)]) -> Server {
    Server::start(command(&["demo", "--aps", "20", "--clients", "20"]).envs(settings.iter().copied()))
}

/// `series` is written as in a scrape, without the prefix.
fn metric(server: &Server, series: &str) -> f64 {
    let text = http("GET", server.fact("metrics_url"), &[], "").text;
    let value = text.lines().find_map(|line| line.strip_prefix(&format!("szmcp_{series} ")));
    value.unwrap_or_else(|| panic!("no {series} in {text}")).parse().unwrap()
}

fn probe(server: &Server, path: &str) -> (u16, String) {
    let response = http("GET", &format!("{}{path}", server.fact("url")), &[], "");
    (response.status, response.text.trim().into())
}

fn terminate(server: &Server) {
    kill_process(Pid::from_child(&server.child), Signal::TERM).unwrap();
}

#[test]
fn each_limit_is_counted_under_its_own_name() {
    let server = demo(&[
        ("SZMCP_LIMITS__RUN_CPU", "200ms"),
        ("SZMCP_LIMITS__DAILY_CHANGE_RUNS", "0"),
        ("SZMCP_LIMITS__CONTROLLER_REPLY_SIZE", "2 KiB"),
    ]);
    let cases = [
        ("run_cpu", json!({ "code": "for (;;);" })),
        ("code_characters", json!({ "code": "1".repeat(20_001) })),
        ("max_changes_ceiling", json!({ "code": "1", "max_changes": 10_001 })),
        ("tool_reply_characters", json!({ "code": "return 'x'.repeat(70000)" })),
        ("daily_change_runs", json!({ "code": "await call({method: 'PUT', path: '/aps/00:00:5E:00:53:01/reboot'})" })),
        ("controller_reply_size", json!({ "code": "await call({method: 'POST', path: '/query/ap', body: {}})" })),
        (
            "details_depth_ceiling",
            json!({ "code": "await get_endpoint_details({method: 'GET', path: '/aps', depth: 11})" }),
        ),
    ];
    for (limit, arguments) in &cases {
        let series = format!("limits_reached_total{{limit=\"{limit}\"}}");
        assert_eq!(metric(&server, &series), 0.0, "{limit}");
        let reply = server.client().tool(arguments.clone());
        assert_eq!(metric(&server, &series), 1.0, "{limit}: {reply}");
    }
    assert_eq!(metric(&server, r#"runs_total{outcome="cpu_exceeded"}"#), 1.0);
    assert!(metric(&server, "run_cpu_seconds_total") >= 0.2);
    assert_eq!(metric(&server, r#"http_requests_total{route="/mcp",status="2xx"}"#), cases.len() as f64);
    for gauge in ["process_memory_bytes", "store_bytes", "pool_budget_bytes"] {
        eventually(gauge, || metric(&server, gauge) > 1000.0);
    }
}

#[test]
fn a_request_is_logged_under_its_id_and_its_url_reaches_neither_log_nor_label() {
    let server = demo(&[]);
    let response = http("GET", &format!("{}/private-path?code=private-code", server.fact("url")), &[], "");
    let id = response.header("x-request-id");
    assert_eq!(id.len(), 36);
    eventually("the request is logged", || server.log().contains(id));
    let lines: Vec<Value> = server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = lines.iter().find(|line| line["span"]["id"] == id).unwrap();
    assert_eq!((&line["route"], &line["status"]), (&json!("unmatched"), &json!(404)));
    assert_eq!(metric(&server, r#"http_requests_total{route="unmatched",status="4xx"}"#), 1.0);
    let metrics = http("GET", server.fact("metrics_url"), &[], "").text;
    assert!(!(server.log() + &metrics).contains("private-"));
    assert_eq!(probe(&server, "/metrics").0, 404);
}

#[test]
fn readiness_follows_the_store() {
    let folder = tempfile::tempdir().unwrap();
    let data = folder.path().join("data");
    let moved = folder.path().join("moved");
    let server = Server::start(command(&["serve", "--data-dir"]).arg(&data));
    assert_eq!(probe(&server, "/readyz"), (200, "ok".into()));

    std::fs::rename(&data, &moved).unwrap();
    eventually("it is not ready", || probe(&server, "/readyz") == (503, "the store is failing".into()));
    assert_eq!((probe(&server, "/healthz").0, metric(&server, "store_up")), (200, 0.0));
    assert!(metric(&server, "store_errors_total") >= 1.0);

    std::fs::rename(&moved, &data).unwrap();
    eventually("it is ready again", || probe(&server, "/readyz").0 == 200);
}

#[test]
fn sigterm_drains_then_refuses_and_finishes_running_and_waiting_runs() {
    let simulator = simulator();
    let folder = tempfile::tempdir().unwrap();
    let settings =
        [("SZMCP_SHUTDOWN_DRAIN", "4s"), ("SZMCP_LIMITS__RUNS_PER_USER", "1"), ("SZMCP_LIMITS__QUEUE_WAIT", "1m")];
    let mut server = Server::start(demo_command(&simulator, folder.path(), "read").envs(settings));
    let client = server.client();
    let gate = Gate::close(&simulator);
    let code = format!("{WAIT_AT_GATE} return (await call({{path: '/rkszones'}})).status");
    std::thread::scope(|scope| {
        let runs = [(); 2].map(|()| scope.spawn(|| client.result(&code)));
        eventually("one runs and one waits", || metric(&server, "runs_waiting") == 1.0);
        terminate(&server);
        eventually("it is not ready", || probe(&server, "/readyz") == (503, "stopping".into()));

        let ping = || client.send("POST", "/mcp", &[], r#"{"jsonrpc": "2.0", "id": 1, "method": "ping"}"#);
        let draining = ping();
        assert_eq!((draining.status, draining.header("connection")), (200, "close"));
        eventually("new requests are refused", || ping().status == 503);
        assert_eq!((ping().header("retry-after"), probe(&server, "/healthz").0), ("1", 200));
        gate.open();
        assert_eq!(runs.map(|run| run.join().unwrap()), [200, 200]);
    });
    assert!(server.child.wait().unwrap().success(), "{}", server.log());
}

#[test]
fn a_request_whose_caller_has_gone_is_logged_and_sigterm_waits_for_its_run() {
    let simulator = simulator();
    let folder = tempfile::tempdir().unwrap();
    let mut server = demo_on(&simulator, folder.path(), "read");
    let gate = Gate::close(&simulator);
    let body =
        tool_call(json!({ "code": format!("{WAIT_AT_GATE} await sleep(300); await call('/rkszones')") })).to_string();
    let mut connection = TcpStream::connect(server.fact("listen")).unwrap();
    let head = format!("Authorization: Bearer {}\r\nContent-Length: {}", server.fact("token"), body.len());
    write!(connection, "POST /mcp HTTP/1.1\r\nHost: localhost\r\n{head}\r\n\r\n{body}").unwrap();
    gate.await_program();
    drop(connection);
    eventually("the caller has gone", || metric(&server, "http_requests_open") == 0.0);
    assert_eq!(metric(&server, "runs_open"), 1.0);
    assert_eq!(metric(&server, r#"http_requests_total{route="/mcp",status="499"}"#), 1.0);
    let line: Value = server.log().lines().find(|line| line.contains(r#""status":499"#)).unwrap().parse().unwrap();
    assert!(line["route"] == "/mcp" && line["method"] == "POST" && line["span"]["id"].is_string(), "{line}");

    terminate(&server);
    eventually("it is stopping", || probe(&server, "/readyz").0 == 503);
    gate.open();
    assert!(server.child.wait().unwrap().success());
    assert_mentions(server.log(), r#""ended":"ok""#);
}
