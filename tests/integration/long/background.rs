//! Background runs and progress notifications.

use std::time::Duration;

use bytesize::ByteSize;
use serde_json::{Value, json};
use sz_mcp::model::UserChange;
use sz_mcp::simulator::Fault;

use super::{FOR_EVER, Long, RENAME, change_user, start, start_on_sled};
use crate::support::app::{EVERYTHING, READ, TestApp, WRITE, form, simulator};
use crate::support::client::{Client, tool_call};
use crate::support::gate::{Gate, WAIT_AT_GATE};
use crate::support::{assert_mentions, eventually};

#[test]
fn a_run_outlasts_its_request_and_is_collected_free_of_charge() {
    let app = TestApp::with_limits(|limits| limits.run_wall_clock = Duration::from_secs(2));
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    assert_mentions(&user.run(FOR_EVER)["error"]["advice"], "background: true");

    let gate = Gate::close(&simulator);
    let code = format!("{RENAME} console.log('renamed'); await sleep(2000); {WAIT_AT_GATE} return null");
    let mut reply = user.tool(json!({ "code": code, "background": true }));
    let id = reply["run_id"].clone();
    eventually("it shows what it has done so far", || {
        assert!(reply["status"] == "running" && reply.get("result").is_none(), "{reply}");
        reply = user.tool(json!({ "run_id": id }));
        reply["logs"] == json!(["renamed"]) && reply["calls"]["changes"][0]["outcome"] == "done"
    });
    gate.open();
    while reply["status"] == "running" {
        reply = user.tool(json!({ "run_id": id }));
    }
    assert_eq!((&reply["status"], reply.get("result")), (&json!("done"), Some(&Value::Null)), "{reply}");
    assert_eq!(user.tool(json!({ "run_id": id, "cancel": true })), reply);
    assert_eq!((user.result("(await quota()).used_today"), simulator.changes().len()), (json!(1), 1));

    app.clock.advance(app.settings.limits.result_retention);
    assert_mentions(user.tool(json!({ "run_id": id })), "may have expired");
    let owner = user.id;
    let id = id.as_str().unwrap().parse().unwrap();
    let is_swept =
        || app.inside(async move |rooms| rooms.services.store.run_report(owner, id).await.unwrap().is_none());
    eventually("the result is swept", is_swept);
}

#[test]
fn a_failure_and_bad_arguments_are_named() {
    let (_app, _simulator, user) = start(READ);
    let failed = user.tool(json!({ "code": "throw new Error('no')", "background": "true" }));
    assert_eq!([&failed["status"], &failed["error"]["code"]], ["failed", "runtime_error"]);
    for (arguments, why) in [
        (json!({ "cancel": true }), "cancel needs"),
        (json!({ "run_id": "7" }), "32 characters"),
        (json!({ "run_id": failed["run_id"], "code": "1" }), "run_id alone"),
    ] {
        assert_mentions(user.tool(arguments), why);
    }
}

#[test]
fn a_result_goes_only_to_its_owner_with_enough_access() {
    let (app, simulator, user) = start(WRITE);
    let id = user.tool(json!({ "code": "return 7", "background": true }))["run_id"].clone();
    let stranger = app.user(&simulator, EVERYTHING);
    let weaker = app.token(user.id, READ);
    for cancel in [false, true] {
        assert_mentions(stranger.tool(json!({ "run_id": id, "cancel": cancel })), "no such background run");
        assert_mentions(weaker.tool(json!({ "run_id": id, "cancel": cancel })), "more access");
    }
    assert_eq!([weaker.get("/runs").json()["count"].clone(), user.get("/runs").json()["count"].clone()], [0, 1]);
    assert_eq!(app.token(user.id, EVERYTHING).tool(json!({ "run_id": id }))["result"], 7);
}

#[test]
fn two_race_in_and_hold_up_no_ordinary_run() {
    let app = TestApp::with_limits(|limits| limits.runs_per_user = 1);
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let try_one = || user.post("/runs?wait=0", json!({ "code": FOR_EVER, "background": true }));
    let replies = std::thread::scope(|scope| [(); 6].map(|()| scope.spawn(try_one)).map(|it| it.join().unwrap()));
    let (started, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 200);
    assert_eq!((started.len(), refused[0].status), (2, 429));
    assert!(!refused[0].header("retry-after").is_empty() && !refused[0].header("ratelimit").is_empty());
    assert_eq!(user.result("1 + 1"), 2);

    let cancelled = user.tool(json!({ "run_id": started[0].json()["run_id"], "cancel": true }));
    assert_eq!([&cancelled["status"], &cancelled["error"]["code"]], ["cancelled", "cancelled"]);
    assert_eq!(try_one().status, 200);
}

#[test]
fn long_runs_keep_to_their_share_of_memory() {
    let app = TestApp::with_limits(|limits| {
        limits.pool_memory = Some(ByteSize::mib(1200));
        limits.background_memory_percent = 1;
    });
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let hoard = format!("const held = new Uint8Array(40e6).fill(1); {FOR_EVER} return held.length");
    assert_eq!(user.tool(json!({ "code": hoard, "background": true }))["error"]["code"], "memory_exceeded");
    eventually("there is room", || {
        user.post("/runs?wait=0", json!({ "code": FOR_EVER, "background": true })).status == 200
    });
    assert_mentions(user.tool(json!({ "code": "1", "background": true })), "no room for another long run");
    assert_eq!(user.result("1"), 1);
}

#[test]
fn one_user_who_fills_that_share_gives_way_to_anothers_long_run() {
    let app = TestApp::with_limits(|limits| {
        limits.pool_memory = Some(ByteSize::mib(1000));
        limits.background_memory_percent = 5;
    });
    let simulator = simulator();
    let [greedy, modest] = [(); 2].map(|()| app.user(&simulator, READ));
    let hoard = greedy.launch(&format!("const held = new Uint8Array(43 << 20).fill(1); {FOR_EVER}"));
    eventually("they hold it", || app.rooms().services.metrics.pool_memory_bytes.get() >> 20 >= 43);
    assert_mentions(greedy.tool(json!({ "code": "1", "background": true })), "no room for another long run");
    let gate = Gate::close(&simulator);
    let newcomer = modest.launch(&format!("{WAIT_AT_GATE} return 1"));
    assert_eq!(greedy.tool(json!({ "run_id": hoard }))["error"]["code"], "memory_exceeded");
    gate.open();
    assert_eq!(modest.tool(json!({ "run_id": newcomer }))["result"], 1);
}

#[test]
fn losing_the_token_the_controller_or_the_account_stops_a_run() {
    let (app, simulator, user) = start(READ);
    let owner = user.id;
    let doomed = app.token(user.id, READ);
    let stopped = |id: &str| {
        let reply = user.tool(json!({ "run_id": id }));
        assert_eq!(reply["status"], "cancelled", "{reply}");
        reply["error"]["message"].clone()
    };
    let id = doomed.launch(FOR_EVER);
    app.inside(async move |rooms| {
        let caller = rooms.accounts.authenticate(&doomed.token).await.unwrap().unwrap();
        rooms.services.store.revoke_token(owner, caller.credential).await.unwrap();
    });
    assert_mentions(stopped(&id), "token");

    let id = user.launch(FOR_EVER);
    app.connect(&user, form(&simulator));
    assert_mentions(stopped(&id), "controller");

    let id = user.launch(FOR_EVER);
    change_user(&app, owner, UserChange::Suspended(true));
    eventually("it stops", || app.rooms().services.metrics.runs_open.get() == 0);
    change_user(&app, owner, UserChange::Suspended(false));
    assert_mentions(stopped(&id), "account");
}

#[test]
fn a_deleted_account_leaves_no_run_file_or_export() {
    let (app, _simulator, user) = start_on_sled(READ);
    user.create(json!({ "name": "aps", "template": "aps", "schedule": "@daily" }));
    user.execute("aps");
    let id = user.launch(&format!("await save('a.json', 1); {FOR_EVER}"));
    let owner = user.id;
    eventually("it has saved", || user.peek(&id)["files"].is_array());
    let kept = || std::fs::read_dir(app.settings.data_dir.join("files")).unwrap().count();
    assert_eq!(kept(), 3);
    app.inside(async move |rooms| {
        let store = &rooms.services.store;
        store.delete_user(owner, rooms.services.clock.now()).await.unwrap().unwrap();
        store.erase_user(owner).await.unwrap();
        assert!(store.due_exports(jiff::Timestamp::MAX, 9).await.unwrap().is_empty());
    });
    eventually("it stops", || app.rooms().services.metrics.runs_open.get() == 0);
    eventually("its files are gone", || kept() == 0);
}

#[test]
fn a_lapsed_lease_reads_as_interrupted_and_stops_the_run() {
    let (app, _simulator, user) = start(WRITE);
    let id = user.launch(&format!("{RENAME} {FOR_EVER}"));
    eventually("it has renamed", || user.peek(&id)["calls"]["changes"][0]["outcome"] == "done");
    app.clock.advance(Duration::from_secs(60));
    let reply = user.peek(&id);
    assert_eq!([&reply["status"], &reply["calls"]["changes"][0]["outcome"]], ["interrupted", "done"], "{reply}");
    eventually("it stops", || app.rooms().services.metrics.runs_open.get() == 0);
    assert_eq!(user.peek(&id)["status"], "interrupted");
}

#[test]
fn only_the_newest_results_are_kept() {
    let app = TestApp::with_limits(|limits| limits.results_per_user = 2);
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let ids = [1, 2, 3].map(|_| user.tool(json!({ "code": "1", "background": true }))["run_id"].clone());
    eventually("the oldest goes", || user.get("/runs").json()["count"] == 2);
    assert_eq!(user.get("/runs").json()["results"][1]["run_id"], ids[1]);
}

#[test]
fn a_progress_token_brings_rising_notifications_and_then_the_reply() {
    let (_app, _simulator, user) = start(READ);
    let ask = |arguments: Value| {
        let mut message = tool_call(arguments);
        message["params"]["_meta"] = json!({ "progressToken": "p" });
        user.send("POST", "/mcp", &[("accept", "application/json, text/event-stream")], message.to_string())
    };
    for background in [false, true] {
        let response = ask(json!({ "code": "console.log('step 1'); await sleep(4200); 42", "background": background }));
        assert_eq!(response.header("content-type"), "text/event-stream");
        let data = response.text.lines().filter_map(|line| line.strip_prefix("data: "));
        let mut events: Vec<Value> = data.map(|json| serde_json::from_str(json).unwrap()).collect();
        assert_mentions(events.pop().unwrap()["result"]["content"][0]["text"].as_str().unwrap(), r#""result":42"#);
        assert!(events.iter().all(|event| event["params"]["progressToken"] == "p"));
        assert!(events.iter().map(|event| event["params"]["progress"].as_u64()).is_sorted_by(|a, b| a < b));
        assert_mentions(&events.last().unwrap()["params"]["message"], "step 1");
    }
    assert_eq!(ask(json!({})).header("content-type"), "application/json");
}

#[test]
fn a_token_that_is_revoked_while_it_waits_gets_nothing() {
    let (app, simulator, user) = start(READ);
    let code = "console.log('private'); while (!(await call('/rkszones')).ok) await sleep(10); return 'private'";
    let waits: [&(dyn Fn(&Client) -> Value + Sync); 5] = [
        &|doomed| doomed.run(code),
        &|doomed| doomed.post("/runs", json!({ "code": code })).json(),
        &|doomed| doomed.tool(json!({ "code": code, "background": true })),
        &|doomed| doomed.tool(json!({ "run_id": user.launch(code) })),
        &|doomed| doomed.get(&format!("/runs/{}?wait=20", user.launch(code))).json(),
    ];
    for (wait, ends_at_once) in waits.into_iter().flat_map(|wait| [(wait, true), (wait, false)]) {
        let doomed = app.token(user.id, READ);
        let token = doomed.token.clone();
        let caller = app.inside(async move |rooms| rooms.accounts.authenticate(&token).await.unwrap().unwrap());
        simulator.reset_observations();
        simulator.inject(Fault::reply(404, "{}").on("/rkszones"));
        let reply = std::thread::scope(|scope| {
            let waiting = scope.spawn(|| wait(&doomed));
            eventually("it waits", || {
                simulator.requests().iter().filter(|request| request.path.ends_with("/rkszones")).count() > 5
                    && app.rooms().services.metrics.http_requests_open.get() == 1
            });
            app.inside(async move |rooms| {
                rooms.services.store.revoke_token(caller.user, caller.credential).await.unwrap()
            });
            if ends_at_once {
                simulator.clear_faults();
            }
            waiting.join().unwrap()
        });
        simulator.clear_faults();
        assert!(!reply.to_string().contains("private"), "{reply}");
        assert_mentions(&reply["error"]["message"], "withheld");
        eventually("the run ends", || app.rooms().services.metrics.runs_open.get() == 0);
    }
}
