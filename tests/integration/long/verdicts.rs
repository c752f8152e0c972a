//! One verdict for a run, and one outcome for a change, wherever they are shown.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};
use sz_mcp::simulator::{Fault, Options, Simulator};

use super::{Long, RENAME, start};
use crate::support::app::{EVERYTHING, READ, TestApp, WRITE, small};
use crate::support::assert_mentions;
use crate::support::client::Client;
use crate::support::process::command;

const AP: &str = "/aps/00:00:5E:00:53:01";
const SIGN_IN_PAGE: &str = "<!DOCTYPE html><html><body>Sign in</body></html>";

fn exit_code(user: &Client, arguments: &[&str], program: &str) -> (Option<i32>, String) {
    let mut run = command(arguments);
    run.env("SZMCP_URL", &user.url).env("SZMCP_TOKEN", &user.token);
    let mut child = run.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(program.as_bytes());
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn newest_run(user: &Client) -> Value {
    user.get("/audit?kind=run").json()["results"][0].clone()
}

fn runs_counted_as(app: &TestApp, outcome: &str) -> u64 {
    let metrics = app.rooms().services.metrics.render();
    let name = format!("szmcp_runs_total{{outcome=\"{outcome}\"}} ");
    metrics.lines().find_map(|line| line.strip_prefix(&name)).map_or(0, |count| count.parse().unwrap())
}

#[test]
fn a_failed_call_makes_a_run_partial_at_every_door() {
    let (app, _simulator, user) = start(READ);
    let program = "for (const id of [1, 2, 3]) await call(`/rkszones/none-${id}`); return 'fine'";
    let reply = user.run(program);
    assert_eq!((&reply["result"], &reply["partial"]), (&json!("fine"), &json!(true)));
    let failed = reply["calls"]["failed"].as_array().unwrap();
    assert_mentions(&failed[0]["message"], "Check each id in the path");
    assert!(failed.len() == 3 && failed[1..].iter().all(|call| call.get("message").is_none()), "{reply}");
    assert_eq!(newest_run(&user)["outcome"], "partial");
    assert_eq!((runs_counted_as(&app, "partial"), runs_counted_as(&app, "ok")), (1, 0));

    let (code, said) = exit_code(&user, &["run", "-"], program);
    assert_eq!(code, Some(3));
    assert_mentions(said, "Check each id in the path");

    let id = user.launch(program);
    assert_eq!(user.tool(json!({ "run_id": id }))["partial"], true);
    assert_eq!(user.get("/runs").json()["results"][0]["partial"], true);
    let browser = app.browser(user.id);
    for page in ["/runs", &format!("/runs/{id}"), &format!("/activity/{id}")] {
        let page = browser.get(page).text;
        assert!(page.contains(">Partial<") && !page.contains(">Done<"), "{page}");
    }
    assert_mentions(browser.get(&format!("/runs/{id}")).text, "Check each id in the path");
    for (outcome, count) in [("partial", 3), ("ok", 0), ("failed", 0)] {
        let found = user.get(&format!("/audit?kind=run&outcome={outcome}")).json();
        assert_eq!(found["results"].as_array().unwrap().len(), count, "{outcome}");
    }
    assert_eq!(exit_code(&user, &["run", "-"], "return call('/rkszones')").0, Some(0));
    assert_eq!(exit_code(&user, &["run", "-"], "throw 1").0, Some(1));
}

#[test]
fn an_expected_status_is_no_failure_but_a_lost_change_always_is() {
    let (_app, simulator, user) = start(WRITE);
    let probe = user.run("return call({path: '/rkszones/none', expect: [403, 404]})");
    assert_eq!((&probe["result"]["ok"], &probe["calls"]), (&json!(false), &json!({ "total": 1 })));
    let gone = user.run("return call({method: 'DELETE', path: '/aps/00:00:00:00:00:00', expect: [403, 404]})");
    assert!(probe.get("partial").is_none() && gone.get("partial").is_none(), "{gone}");
    assert_eq!(
        (&gone["calls"]["changes"][0]["outcome"], &newest_run(&user)["outcome"]),
        (&json!("rejected"), &json!("ok"))
    );

    simulator.inject(Fault::reply(504, "").on(AP));
    assert_eq!(user.run(&format!("await call({{method: 'DELETE', path: '{AP}', expect: [504]}})"))["partial"], true);
    assert_eq!(user.run("await call({method: 'DELETE', path: '/rkszones/z', expect: [0]})")["partial"], true);
    assert_eq!(user.call(json!({ "path": "/aps", "expect": ["any"] }))["error"], "invalid_request");
}

#[test]
fn a_change_has_the_outcome_that_its_answer_shows() {
    let (_app, simulator, user) = start(WRITE);
    let refusal = r#"{"message": "The name is taken", "errorCode": 302}"#;
    for (status, body, outcome, why) in [
        (400, refusal, "rejected", "The name is taken"),
        (500, refusal, "rejected", "The name is taken"),
        (200, r#"{"success": false, "error": {"message": "No way"}}"#, "rejected", "No way"),
        (200, r#"{"message": "No session", "errorCode": 201, "errorType": "x"}"#, "rejected", "No session"),
        (502, "", "unknown", "read it back"),
        (504, SIGN_IN_PAGE, "unknown", "read it back"),
        (503, SIGN_IN_PAGE, "unknown", "a web page"),
        (302, "", "unknown", "redirected"),
        (200, SIGN_IN_PAGE, "unknown", "a web page"),
        (200, r#"{"list": [{"id": 1}"#, "unknown", "cut off"),
    ] {
        simulator.inject(Fault::reply(status, body).on(AP).method("PATCH").times(1));
        let reply = user.run(&format!("return ({}).ok", RENAME.trim_end_matches(';')));
        let change = &reply["calls"]["changes"][0];
        assert_eq!((&change["outcome"], &change["status"]), (&json!(outcome), &json!(status)), "{reply}");
        assert_eq!((&reply["result"], &reply["partial"]), (&json!(false), &json!(true)), "{reply}");
        assert_eq!(reply["calls"]["failed"].as_array().unwrap().len(), 1, "{reply}");
        assert_mentions(&reply["calls"]["failed"][0]["message"], why);
        let record = user.get(&format!("/audit/{}", reply["run_id"].as_str().unwrap())).json();
        assert_eq!((&record["outcome"], &record["changes"][0]["outcome"]), (&json!("partial"), &json!(outcome)));
    }

    simulator.inject(Fault::reply(422, refusal).on(AP).method("PATCH").after(5).times(1));
    user.run(&format!("for (let n = 0; n < 27; n++) {RENAME}"));
    let counts = &newest_run(&user)["change_counts"];
    assert_eq!((&counts["done"], &counts["rejected"]), (&json!(26), &json!(1)));

    simulator.inject(Fault::reply(200, r#"{"failAps": {"count": 1}}"#).on(AP).method("PATCH").times(1));
    assert_eq!(user.run(RENAME)["partial"], true);
}

#[test]
fn a_200_that_is_not_the_apis_never_replaces_a_good_export() {
    let (app, simulator, user) = start(READ);
    let code = "return (await call('/aps')).body?.list ?? []";
    user.create(json!({ "name": "aps", "code": code }));
    let good = user.execute("aps");
    let long_list = format!(r#"{{"list": [{}"#, r#"{"name": "a row"},"#.repeat(30_000) + "{}");
    let long_page = format!("<html>{}", "<p>Sign in, please</p>\n".repeat(30_000));
    let bodies =
        [SIGN_IN_PAGE, r#"{"list": [{"a": 1}"#, &long_list, &long_page, "Service starting", "<!-- x --><html>"];
    for body in bodies {
        simulator.inject(Fault::reply(200, body).on("/aps"));
        let execution = user.execute("aps");
        assert_eq!(execution["status"], "failed", "{execution}");
        assert_mentions(&execution["problem"], "GET /aps failed (network_error)");
        assert_eq!(newest_run(&user)["outcome"], "export_failed");
        let saved = user.run("return (await call({path: '/aps', saveAs: 'aps.json'})).ok");
        assert!(saved["result"] == false && saved["partial"] == true && saved.get("files").is_none(), "{saved}");
        simulator.clear_faults();
    }
    assert_eq!(runs_counted_as(&app, "export_failed"), bodies.len() as u64);
    assert_eq!(user.get("/exports/aps").json()["last_good"]["run_id"], good["run_id"]);

    user.create(json!({ "name": "some", "code": "await call('/rkszones/none'); return [{a: 1}]" }));
    assert_eq!(exit_code(&user, &["export", "execute", "some"], "").0, Some(3));
    assert_eq!(newest_run(&user)["outcome"], "partial");
}

#[test]
fn a_run_past_max_changes_names_the_limit_and_activity_has_every_change() {
    let (app, simulator, user) = start(WRITE);
    let reply = user.run(&format!("for (let n = 0; n < 200; n++) {RENAME} return 'renamed'"));
    assert_eq!(reply["partial"], true);
    assert_mentions(&reply["calls"]["failed"][0]["message"], "max_changes (100)");
    assert_mentions(&reply["calls"]["note"], "activity({run_id}) has them all");

    let pages = "const first = await activity({run_id: input.id, limit: 60});
                 const rest = await activity({run_id: input.id, offset: first.next_offset});
                 const done = [...first.results, ...rest.results].filter(change => change.outcome === 'done');
                 return [new Set(done.map(change => change.number)).size, first.totalCount, first.run.outcome, rest.next_offset]";
    let arguments = json!({ "code": pages, "input": { "id": reply["run_id"] } });
    assert_eq!(user.tool(arguments.clone())["result"], json!([100, 200, "partial", null]));
    let found = user.result("return activity({changes: true, since: '1h', outcome: 'partial'})");
    assert_eq!(found["results"][0]["id"], reply["run_id"]);
    assert_mentions(&user.run("return activity({sinse: '1h'})")["error"], "sinse");

    let stranger = app.user(&simulator, EVERYTHING);
    assert_mentions(&stranger.tool(arguments)["error"], "no such run of yours");
}

#[test]
fn a_run_whose_changes_never_left_costs_no_quota() {
    let (_app, simulator, user) = start(WRITE);
    assert_eq!(user.run(RENAME)["quota"]["used_today"], 1);
    drop(simulator);
    // The first may still find the closed connection in the pool, and so be unknown.
    user.run("await call('/aps')");
    let reply = user.run(RENAME);
    assert_eq!(reply["calls"]["changes"][0]["outcome"], "not_sent", "{reply}");
    assert_eq!((&reply["quota"]["used_today"], &reply["quota"]["used_this_month"]), (&json!(1), &json!(1)));
}

#[test]
fn a_file_from_a_dry_run_or_an_incomplete_list_is_marked() {
    let app = TestApp::start();
    let simulator = Simulator::start(Options { clients: 300, ..small() }).unwrap();
    let user = app.user(&simulator, READ);
    let program = "const {list} = await paginate({path: '/query/client', body: {limit: 100}});
                   await save('clients.csv', list.map(({clientMac}) => ({clientMac})))";
    let marks = |file: &Value| (file["dry_run"] == true, file["partial"] == true);
    assert_eq!(marks(&user.run(program)["files"][0]), (false, false));
    assert_eq!(marks(&user.tool(json!({ "code": program, "dry_run": true }))["files"][0]), (true, false));
    // No call fails here: the controller sends one page again and again.
    let page = json!({ "totalCount": 300, "hasMore": true, "list": [{ "clientMac": "a" }] });
    simulator.inject(Fault::reply(200, page.to_string()).on("/query/client"));
    let reply = user.run(program);
    assert_eq!((marks(&reply["files"][0]), &reply["partial"]), ((false, true), &json!(true)), "{reply}");
    assert_eq!(user.run("return {list: paginate('/query/client')}")["partial"], true);

    let listed: Vec<_> = user.get("/files").json()["results"].as_array().unwrap().iter().map(marks).collect();
    assert_eq!(listed, [(false, true), (true, false), (false, false)]);
    let page = app.browser(user.id).get("/files").text;
    assert!(page.contains("From a dry run") && page.contains("May be incomplete"));
}

#[test]
fn a_change_whose_id_went_missing_is_not_sent() {
    let (_app, simulator, user) = start(EVERYTHING);
    for path in
        ["/aps/${undefined}", "/aps/${null}", "/aps/${NaN}/x", "/aps/${{}}", "/aps?mac=${undefined}", "/aps/${''}"]
    {
        let reply = user.run(&format!("return call({{method: 'DELETE', path: `{path}`}})"));
        assert_eq!((&reply["result"]["error"], &reply["partial"]), (&json!("invalid_request"), &json!(true)), "{path}");
        assert_eq!(reply["calls"]["changes"][0]["outcome"], "not_sent");
    }
    assert_eq!(simulator.counts().attempted_changes, 0);
}

#[test]
fn a_throw_that_nothing_awaited_makes_a_run_or_an_export_partial() {
    let (_app, _simulator, user) = start(READ);
    let fill =
        "const rows = []; [1, 2, 3].forEach(async n => { await call('/aps'); rows.push({n: CELL}) }); return rows";
    let throwing = fill.replace("CELL", "n < 3 ? n : n.x.y");
    assert_eq!(user.run(&throwing)["partial"], true);
    for (name, code, status, rows) in [("all", fill.replace("CELL", "n"), "done", 3), ("some", throwing, "partial", 2)]
    {
        user.create(json!({ "name": name, "code": code }));
        let execution = user.execute(name);
        assert_eq!((&execution["status"], &execution["rows"]), (&json!(status), &json!(rows)), "{execution}");
    }
    let emitted = user.run("[1, 2].forEach(async n => { await call('/aps'); emit([{n}]) }); await emit([{n: 0}])");
    assert_eq!(emitted["files"][0]["rows"], 3, "{emitted}");
}
