//! The real binary, killed or stopped in the middle of its work.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{FOR_EVER, Long, RENAME, start};
use crate::support::app::{READ, simulator};
use crate::support::eventually;
use crate::support::process::{Server, demo_command, demo_on};

#[test]
fn kill_9_loses_no_finished_result_and_repeats_no_change() {
    let simulator = simulator();
    let folder = tempfile::tempdir().unwrap();
    let gateway = demo_on(&simulator, folder.path(), "write");
    let user = gateway.client();
    let finished = user.tool(json!({ "code": "await save('a.csv', [{a: 1}]); 42", "background": true }));
    let code =
        format!("await emit([{{a: 1}}]); if ((await call('/aps/00:00:5E:00:53:01')).body.name === 'Lobby') {FOR_EVER}");
    user.create(json!({ "name": "slow", "code": code }));
    let good = user.execute("slow");
    let cut_off = user.launch(&format!("for (let i = 0; i < 3; i++) {RENAME} {FOR_EVER}"));
    eventually("it has renamed", || simulator.changes().len() == 3);
    assert_eq!(user.post("/exports/slow/execute", json!({})).status, 202);
    drop(gateway);

    let gateway = demo_on(&simulator, folder.path(), "write");
    let user = gateway.client();
    assert_eq!(user.tool(json!({ "run_id": finished["run_id"] })), finished);
    assert_eq!(user.download(&finished["files"][0]).text, "\u{feff}a\r\n1\r\n");
    let reply = user.tool(json!({ "run_id": cut_off }));
    assert_eq!([&reply["status"], &reply["error"]["code"]], ["interrupted", "interrupted"]);
    assert_eq!(reply["calls"]["changes"].as_array().unwrap().len(), 3, "{reply}");
    let export = user.get("/exports/slow").json();
    assert_eq!(
        [&export["history"][0]["status"], &export["last_good"]["run_id"]],
        [&json!("interrupted"), &good["run_id"]]
    );
    assert_eq!(user.get("/exports/slow/file").text, "\u{feff}a\r\n1\r\n");
    assert_eq!(user.get("/export-quota").json()["used_today"], 2);
    assert_eq!(simulator.changes().len(), 3);
}

fn terminate(mut gateway: Server) {
    kill_process(Pid::from_child(&gateway.child), Signal::TERM).unwrap();
    assert!(gateway.child.wait().unwrap().success());
}

#[test]
fn sigterm_lets_a_background_run_finish_within_an_ordinary_run_s_time() {
    let simulator = simulator();
    let folder = tempfile::tempdir().unwrap();
    let gateway = demo_on(&simulator, folder.path(), "write");
    let id = gateway.client().launch(&format!("{RENAME} await sleep(2000); {RENAME} return 'both'"));
    eventually("it has renamed", || !simulator.changes().is_empty());
    terminate(gateway);
    assert_eq!(simulator.changes().len(), 2);
    assert_eq!(demo_on(&simulator, folder.path(), "write").client().peek(&id)["result"], "both");
}

#[test]
fn sigterm_marks_a_longer_run_and_keeps_all_that_it_had_logged() {
    let simulator = simulator();
    let folder = tempfile::tempdir().unwrap();
    let gateway =
        Server::start(demo_command(&simulator, folder.path(), "write").env("SZMCP_LIMITS__RUN_WALL_CLOCK", "1s"));
    let id = gateway.client().launch(&format!("console.log('begun'); {RENAME} {FOR_EVER}"));
    eventually("it has renamed", || simulator.changes().len() == 1);
    terminate(gateway);

    let gateway = demo_on(&simulator, folder.path(), "write");
    let reply = gateway.client().peek(&id);
    assert_eq!(
        [&reply["status"], &reply["logs"][0], &reply["calls"]["changes"][0]["outcome"]],
        ["interrupted", "begun", "done"]
    );
    assert!(gateway.client().get("/runs").json()["results"][0]["ended_at"].is_string());
}

#[test]
fn an_interrupted_scheduled_export_stays_due_for_three_tries() {
    let (mut app, _simulator, user) = start(READ);
    let wait_for = |count: usize| {
        eventually("it starts", || user.history("e").len() == count);
        assert_eq!(user.history("e")[0]["status"], "running");
        assert_eq!(user.get("/exports/e").json()["next_run"], "2030-06-03T00:00:00Z");
    };
    app.clock.set("2030-06-01T12:00Z".parse().unwrap());
    user.create(json!({ "name": "e", "code": FOR_EVER, "schedule": "0 0 * * *" }));
    app.clock.set("2030-06-02T00:00:01Z".parse().unwrap());
    wait_for(1);

    // This stop is abrupt. If it records no end, the export is due again once its lease has lapsed.
    app.restart();
    wait_for(2);

    // As a graceful stop does in the end, but this gateway goes on firing schedules.
    app.rooms().runs.interrupt_long_runs();
    eventually("it has had its tries", || user.history("e").len() == 3);
    assert_eq!(user.settled("e", 3)["status"], "interrupted");
    assert_eq!(user.get("/exports/e").json()["next_run"], "2030-06-03T00:00:00Z");
}
