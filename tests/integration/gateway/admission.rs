//! Which of a user's runs start, wait or are refused, and the life of their actor.

use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;
use sz_mcp::model::UserChange;
use sz_mcp::simulator::Simulator;

use super::protocol::start_run;
use crate::support::app::{READ, TestApp, User, WRITE, simulator};
use crate::support::gate::{Gate, WAIT_AT_GATE};
use crate::support::{assert_mentions, eventually};

const HOLD: &str = r#"await call({path: "/rkszones"}); await sleep(15000)"#;

fn started(simulator: &Simulator) -> usize {
    simulator.requests().iter().filter(|request| request.path.ends_with("/rkszones")).count()
}

fn start_four_runs(user: &User, simulator: &Simulator) -> Vec<TcpStream> {
    let running = (0..4).map(|_| start_run(user, HOLD, true)).collect();
    eventually("four are running", || started(simulator) == 4);
    running
}

#[test]
fn four_run_32_wait_the_next_is_busy_and_a_run_whose_caller_has_gone_never_starts() {
    let app = TestApp::with_limits(|limits| limits.queue_wait = Duration::from_secs(60));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let other = app.user(&simulator, READ);
    let running = start_four_runs(&user, &simulator);
    let waiting: Vec<_> = (0..33).map(|_| start_run(&user, HOLD, false)).collect();
    let ended = |outcome: &str, count: usize| {
        app.rooms().services.metrics.render().contains(&format!("szmcp_runs_total{{outcome=\"{outcome}\"}} {count}\n"))
    };
    eventually("exactly one is refused", || ended("busy", 1));
    assert_mentions(&user.run("return 1")["error"]["message"], "4 runs under way and 32 waiting");
    assert_eq!(other.result("return 1"), 1);

    for stream in &waiting {
        stream.shutdown(std::net::Shutdown::Write).unwrap();
        let _ = std::io::copy(&mut &*stream, &mut std::io::sink());
    }
    drop(running);
    eventually("the user can run again", || user.run("return 1")["result"] == 1);
    assert_eq!(started(&simulator), 4);
}

#[test]
fn a_run_waits_only_so_long_to_start() {
    let app = TestApp::with_limits(|limits| limits.queue_wait = Duration::from_millis(200));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let _running = start_four_runs(&user, &simulator);
    let error = &user.run("return 1")["error"];
    assert_eq!(error["code"], "busy");
    assert_mentions(&error["message"], "within 200ms");
}

#[test]
fn an_idle_user_and_their_worker_are_dropped_and_come_back_with_the_same_ticket() {
    let short = Duration::from_millis(100);
    let app = TestApp::with_limits(|limits| {
        limits.user_idle = short;
        limits.worker_idle = short;
    });
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let metrics = &app.rooms().services.metrics;
    assert_eq!(user.result(r#"await sleep(400); return (await call({path: "/rkszones"})).status"#), 200);
    eventually("both are gone", || metrics.active_users.get() == 0 && metrics.pool_memory_bytes.get() == 0);
    assert_eq!(user.call(json!({ "path": "/rkszones" }))["status"], 200);
    assert_eq!(simulator.counts().logons, 1);
}

#[test]
fn after_a_suspension_no_waiting_run_starts_and_no_running_one_changes_anything() {
    let app = TestApp::with_limits(|limits| limits.runs_per_user = 1);
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let gate = Gate::close(&simulator);
    let reboot = r#"call("PUT", "/aps/00:00:5E:00:53:01/reboot")"#;
    let code = &format!("await call('/rkszones'); {WAIT_AT_GATE} return (await {reboot}).message");
    std::thread::scope(|scope| {
        let running = scope.spawn(|| user.run(code));
        gate.await_program();
        let waiting = scope.spawn(|| user.run(code));
        eventually("one is waiting", || app.rooms().services.metrics.render().contains("szmcp_runs_waiting 1\n"));
        let id = user.id;
        let suspend = UserChange::Suspended(true);
        app.inside(async move |rooms| rooms.services.store.change_user(id, &suspend, None).await.unwrap().unwrap());
        gate.open();
        assert_mentions(running.join().unwrap(), "no longer valid");
        assert_eq!(waiting.join().unwrap()["error"]["code"], "cancelled");
    });
    eventually("the run ends", || app.rooms().services.metrics.runs_open.get() == 0);
    assert_eq!((started(&simulator), simulator.counts().attempted_changes), (1, 0));

    let id = user.id;
    let reinstate = UserChange::Suspended(false);
    app.inside(async move |rooms| rooms.services.store.change_user(id, &reinstate, None).await.unwrap().unwrap());
    let tried = user.send("GET", "/api/v1/audit?changes=true", &[], "").json();
    assert_eq!(tried["results"][0]["change_counts"]["not_sent"], 1, "{tried}");
}
