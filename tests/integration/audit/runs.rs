use std::time::Duration;

use serde_json::json;
use sz_mcp::crypto::Digest;
use sz_mcp::runs::OnDisconnect;
use sz_mcp::simulator::Fault;

use super::{account, column, get, last_run, list};
use crate::safety::{AP, rename, start, wlan};
use crate::support::app::{EVERYTHING, READ, TestApp, WRITE, simulator};
use crate::support::{assert_mentions, eventually};

#[test]
fn a_run_is_recorded_with_who_what_and_how_it_ended() {
    let (app, _simulator, user) = start(READ);
    // Larger than one stored value.
    let program = format!("await call({{path: '{AP}'}}); await sleep(30); return input // {}", "𝄞".repeat(19_000));
    let before = app.clock.now();
    user.tool(json!({ "code": program, "input": { "passphrase": "hunter2" } }));
    let run = last_run(&user);
    let hash = Digest::of(r#"{"passphrase":"hunter2"}"#).to_string();
    assert_eq!([&run["user"], &run["client"], &run["outcome"]], [&account(&app, user.id).email, "test", "ok"]);
    assert!(run["program"] == program && run["input_sha256"] == hash && run["calls"] == 1);
    assert!(run["wall_ms"].as_f64().unwrap() >= 30.0 && run["cpu_ms"].as_f64().unwrap() > 0.0);
    let at: jiff::Timestamp = run["at"].as_str().unwrap().parse().unwrap();
    assert!((before.as_millisecond()..=app.clock.now().as_millisecond()).contains(&at.as_millisecond()));
    assert!(!run.to_string().contains("hunter2"));

    for (program, outcome) in [("throw new Error('no')", "runtime_error"), ("return (", "syntax_error")] {
        user.run(program);
        let run = last_run(&user);
        assert_eq!([&run["outcome"], &run["program"]], [outcome, program]);
    }
}

#[test]
fn a_cancelled_run_is_recorded_with_its_cpu_time() {
    let (app, simulator, user) = start(WRITE);
    let spin = "const end = Date.now() + 100; while (Date.now() < end);";
    let arguments = json!({ "code": format!("{spin} await call({}); for (;;);", rename("Lobby")) }).to_string();
    let token = user.token.clone();
    app.inside(async move |rooms| {
        let caller = rooms.accounts.authenticate(&token).await.unwrap().unwrap();
        let changed = async {
            while simulator.counts().changes == 0 {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::select! {
            report = rooms.runs.run(caller, &arguments, OnDisconnect::Cancel) => panic!("{report:?}"),
            () = changed => {}
        }
    });
    eventually("the run has ended", || last_run(&user)["outcome"] == "cancelled");
    assert!(last_run(&user)["cpu_ms"].as_f64().unwrap() > 1.0);
}

#[test]
fn each_change_is_recorded_masked_with_its_outcome() {
    let (_app, simulator, user) = start(EVERYTHING);
    let encryption = |passphrase| json!({ "encryption": { "method": "WPA2", "passphrase": passphrase } });
    simulator.inject(Fault::DropAfter.on("/aps").method("PUT"));
    let requests = json!([
        { "method": "PATCH", "path": wlan(&user, "Guest"), "body": encryption("hunter2-hunter2") },
        { "path": AP },
        { "path": "/zdImport/getZDAPs?user=ann", "query": { "password": "hunter2", "ip": ["a", "b"] } },
        { "method": "PUT", "path": format!("{AP}/reboot") },
        { "method": "PATCH", "path": AP, "body": { "passWord": "hunter2", "name": "[masked]" } },
    ]);
    let reply = user.tool(json!({ "code": "for (const request of input) await call(request)", "input": requests }));
    let run = get(&user, &format!("/{}", reply["run_id"].as_str().unwrap()));
    let changes = run["changes"].as_array().unwrap();
    assert_eq!(column(changes, "outcome"), json!(["done", "rejected", "unknown", "not_sent"]));
    assert_eq!(column(changes, "status"), json!([204, 404, null, null]));
    assert_eq!(column(changes, "error"), json!([null, null, "network_error", "not_permitted"]));
    assert_eq!(changes[0]["body"], encryption("[masked]"));
    assert_eq!(changes[1]["query"], json!({ "user": "ann", "password": "[masked]", "ip": ["a", "b"] }));
    assert_eq!(run["change_counts"], json!({ "done": 1, "rejected": 1, "unknown": 1, "not_sent": 1, "planned": 0 }));
    assert!(!run.to_string().contains("hunter2"));

    user.tool(json!({ "code": "await call(input)", "input": requests[0], "dry_run": true }));
    let run = last_run(&user);
    assert!(run["dry_run"] == true && run["changes"][0]["outcome"] == "planned");
    assert_eq!(run["changes"][0]["body"], encryption("[masked]"));
}

#[test]
fn a_long_list_is_kept_whole_and_long_bodies_by_their_start() {
    let app = TestApp::with_limits(|limits| {
        limits.audit_body = bytesize::ByteSize::kb(1);
        limits.audit_run_bodies = bytesize::ByteSize::kb(2);
        limits.audit_refusals = 5;
    });
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let program = "await Promise.all(Array.from({length: 520}, (_, n) =>
                       call({method: 'PATCH', path: `/aps/number-${n}`, body: {description: 'é'.repeat(1000)}})))";
    let id = user.tool(json!({ "code": program, "max_changes": 510 }))["run_id"].as_str().unwrap().to_owned();
    let first = get(&user, &format!("/{id}?limit=9999"));
    let rest = get(&user, &format!("/{id}?offset=500"));
    assert_mentions(&first["warnings"], "offset=500");
    assert_eq!([&first["change_counts"]["rejected"], &first["change_counts"]["not_sent"]], [510, 10]);
    assert_eq!(column(rest["changes"].as_array().unwrap(), "number"), json!((501..=515).collect::<Vec<_>>()));
    let kept = |change: &serde_json::Value| change["body"].as_str().unwrap().len();
    assert_eq!([0, 1, 2].map(|place| kept(&first["changes"][place])), [1000, 1000, 200]);
    assert!(first["changes"][0]["cut"] == true && first["changes"][0]["body_bytes"] == 2018);

    assert_eq!(column(&list(&user, "q=/APS/number-507"), "id"), json!([id]));
    let sheet = user.send("GET", "/api/v1/audit.csv?kind=run", &[], "").text;
    assert_eq!(sheet.lines().count(), 1 + 515);
}
