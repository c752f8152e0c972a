//! The real binary, killed or stopped in the middle of its work.

use serde_json::json;

use super::{FOR_EVER, Long, RENAME};
use crate::support::app::simulator;
use crate::support::eventually;
use crate::support::process::demo_on;

#[test]
fn kill_9_loses_no_finished_result_and_repeats_no_change() {
    let (simulator, folder) = (simulator(), tempfile::tempdir().unwrap());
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

#[test]
fn sigterm_marks_a_run_and_keeps_all_that_it_had_logged() {
    let (simulator, folder) = (simulator(), tempfile::tempdir().unwrap());
    let mut gateway = demo_on(&simulator, folder.path(), "write");
    let id = gateway.client().launch(&format!("console.log('begun'); {RENAME} {FOR_EVER}"));
    eventually("it has renamed", || simulator.changes().len() == 1);
    rustix::process::kill_process(rustix::process::Pid::from_child(&gateway.child), rustix::process::Signal::TERM)
        .unwrap();
    assert!(gateway.child.wait().unwrap().success());

    let gateway = demo_on(&simulator, folder.path(), "write");
    let reply = gateway.client().peek(&id);
    assert_eq!(
        [&reply["status"], &reply["logs"][0], &reply["calls"]["changes"][0]["outcome"]],
        ["interrupted", "begun", "done"]
    );
    assert!(gateway.client().get("/runs").json()["results"][0]["ended_at"].is_string());
}
