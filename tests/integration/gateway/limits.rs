//! A run's limits of size and time, each at its boundary, and the page that lists them.

use std::fmt::Write;
use std::time::Duration;

use bytesize::ByteSize;
use serde_json::json;
use sz_mcp::config::Limits;
use sz_mcp::config::limits::{Limit, TABLE};
use sz_mcp::simulator::Fault;

use crate::support::app::{READ, TestApp, WRITE, simulator};
use crate::support::assert_mentions;

#[test]
fn the_limits_page_matches_the_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/limits.md");
    let page = std::fs::read_to_string(path).unwrap();
    let defaults = json!(Limits::default());
    let header = "| Setting | What it limits | Default | When it is reached | What to do |\n|---|---|---|---|---|";
    let mut expected = page.split("\n## ").next().unwrap().to_owned();
    let mut subject = "";
    for limit in TABLE {
        if limit.subject != subject {
            subject = limit.subject;
            writeln!(expected, "\n## {subject}\n\n{header}").unwrap();
        }
        let default = match &defaults[limit.setting] {
            serde_json::Value::Null => "unset".to_owned(),
            // humantime would write 90 days as "2months 29days 2h 52m 48s".
            value if value.as_str().is_some_and(|text| text.contains("month") || text.contains("year")) => {
                format!("{}days", humantime_serde::deserialize::<Duration, _>(value).unwrap().as_secs() / 86_400)
            }
            value => value.to_string().replace('"', "").replace(".0 ", " "),
        };
        let Limit { setting, bounds, error, advice, .. } = limit;
        writeln!(expected, "| `{setting}` | {bounds} | {default} | {error} | {advice} |").unwrap();
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, expected).unwrap();
    }
    assert!(
        page == expected,
        "docs/reference/limits.md is out of date: run `UPDATE_DOCS=1 cargo test the_limits_page`"
    );
}

#[test]
fn a_program_has_20_000_characters_not_bytes() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let code = format!("return 1 //{}", "😀".repeat(20_000 - 11));
    assert_eq!(user.result(&code), 1);
    let error = &user.run(&format!("{code}x"))["error"];
    assert_eq!([&error["code"], &error["message"]], ["code_too_long", "code must be under 20,000 characters"]);
}

#[test]
fn input_has_one_mebibyte() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let run = |code, length| user.tool(json!({ "code": code, "input": "x".repeat(length) }));
    assert_eq!(run("return input.length", (1 << 20) - 2)["result"], (1 << 20) - 2);
    assert_eq!(run("return (", (1 << 20) - 2)["error"]["code"], "syntax_error");
    assert_eq!(run("return 1", (1 << 20) - 1)["error"]["code"], "invalid_arguments");
}

#[test]
fn the_wall_clock_is_shared_by_a_runs_calls_and_fresh_for_the_next() {
    let app = TestApp::with_limits(|limits| limits.run_wall_clock = Duration::from_secs(5));
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    // The logon and the catalog then take none of the time.
    user.call(json!({ "path": "/rkszones" }));
    simulator.inject(Fault::Stall(Duration::from_millis(2550)).on("/aps"));
    let reboot = r#"await call({method: "PUT", path: "/aps/00:00:5E:00:53:01/reboot"});"#;
    let reply = user.run(&reboot.repeat(2));
    assert_eq!(reply["error"]["message"], "code_mode exceeded 5000ms wallclock budget");
    assert_mentions(&reply["error"]["advice"], "1 of the 2 calls");
    assert_eq!(
        [&reply["calls"]["changes"][0]["outcome"], &reply["calls"]["changes"][1]["outcome"]],
        ["done", "unknown"]
    );
    assert_eq!(user.result(&format!("{reboot} return 1")), 1);
}

#[test]
fn cpu_is_counted_for_each_run_and_waiting_is_free() {
    let app = TestApp::with_limits(|limits| limits.run_cpu = Duration::from_millis(200));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    for _ in 0..4 {
        assert_eq!(user.result("for (const end = Date.now() + 90; Date.now() < end; ); await sleep(150); return 1"), 1);
    }
    assert_eq!(user.run("for (;;);")["error"]["message"], "code_mode exceeded 200ms CPU budget");
}

#[test]
fn a_run_has_256_mebibytes_replies_included() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let hold = |mib: u32, then: &str| user.run(&format!("const kept = new Uint8Array({mib} << 20).fill(1); {then}"));
    assert_eq!(hold(250, "await sleep(60); return 1")["result"], 1);
    assert_eq!(hold(256, "return 1")["error"]["code"], "memory_exceeded");
    simulator.inject(Fault::reply(200, "x".repeat(10 << 20)).on("/rkszones"));
    assert_eq!(hold(250, r#"await call({path: "/rkszones"})"#)["error"]["code"], "memory_exceeded");
}

#[test]
fn a_request_has_one_deadline_for_its_head_and_body() {
    let app = TestApp::with_limits(|limits| limits.controller_request = Duration::from_secs(2));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    for (fault, status) in [
        (Fault::StallBody(Duration::from_millis(200)), 200),
        (Fault::Stall(Duration::from_secs(10)), 0),
        (Fault::StallBody(Duration::from_secs(10)), 0),
    ] {
        simulator.inject(fault.on("/rkszones").times(1));
        let reply = user.call(json!({ "path": "/rkszones" }));
        assert_eq!(reply["status"], status);
        assert!(status == 200 || reply["error"] == "network_error" && reply["message"].to_string().contains("2000ms"));
    }
}

#[test]
fn a_controllers_reply_and_a_requests_body_are_bounded() {
    let app = TestApp::with_limits(|limits| {
        limits.controller_reply_size = ByteSize::mib(1);
        limits.controller_request_size = ByteSize::kib(64);
    });
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let length_of = |bytes| {
        simulator.inject(Fault::reply(200, "x".repeat(bytes)).on("/rkszones").times(1));
        user.result(r#"const reply = await call({path: "/rkszones"}); return reply.error ?? reply.body.length"#)
    };
    assert_eq!([length_of(1 << 20), length_of((1 << 20) + 1)], [json!(1 << 20), json!("too_large")]);
    let large = user.result(r#"return call({method: "POST", path: "/query/ap", body: {x: "x".repeat(65536)}})"#);
    assert_eq!(large["error"], "too_large");
}

#[test]
fn the_tools_reply_has_60_000_characters_whatever_fills_it() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let whole = user.run("return 'é'.repeat(59_000)");
    assert_eq!(whole, json!({ "result": "é".repeat(59_000) }));

    let rows = "Array.from({length: 9000}, (_, id) => ({id, name: 'a \"quoted\" name'}))";
    let logs = "for (let n = 0; n < 9000; n++) console.log('\\u0001\"line', n);";
    let refusals = r#"for (let n = 0; n < 300; n++) await call({method: "PUT", path: `/aps/${"x".repeat(900)}${n}`});"#;
    let result = format!("return {{total: 9000, rows: {rows}}}");
    for code in [&result, logs, &format!("{logs} {refusals} {result}"), &format!("{logs} {refusals} throw {rows}")] {
        let text = user.tool_text(json!({ "code": code }));
        assert!((40_000..=60_000).contains(&text.chars().count()), "{} characters from {code}", text.chars().count());
        let reply: serde_json::Value = serde_json::from_str(&text).unwrap();
        assert!(reply["warnings"].is_array());
        if code.contains("return") {
            assert_eq!(reply["result"]["total"], 9000);
            assert_mentions(&reply["warnings"], "9,000");
        }
    }
}
