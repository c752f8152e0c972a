//! Programs that misbehave end with the right error, and cost nobody else.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::scope;
use std::time::Duration;

use bytesize::ByteSize;
use serde_json::json;
use sz_mcp::simulator::Fault;

use crate::support::app::{READ, TestApp, WRITE, simulator};
use crate::support::{assert_mentions, eventually};

const REBOOT: &str = r#"call({method: "PUT", path: "/aps/00:00:5E:00:53:01/reboot"})"#;

#[test]
fn each_kind_of_runaway_ends_with_its_error_its_logs_and_its_changes_while_others_go_on() {
    let app = TestApp::with_limits(|limits| {
        limits.run_cpu = Duration::from_millis(400);
        limits.run_memory = ByteSize::mib(48);
    });
    let simulator = simulator();
    let unruly = app.user(&simulator, WRITE);
    let other = app.user(&simulator, READ);
    let over = AtomicBool::new(false);
    let replies = scope(|threads| {
        threads.spawn(|| {
            while !over.load(Ordering::Relaxed) {
                assert_eq!(other.call(json!({ "path": "/rkszones" }))["status"], 200);
                std::thread::sleep(Duration::from_millis(20));
            }
        });
        let replies = [
            ("for (;;);", "cpu_exceeded"),
            ("for (;;) try { await new Promise(() => { for (;;); }) } catch {}", "cpu_exceeded"),
            ("Array.prototype.reverse.call({ length: 2 ** 53 - 1 })", "cpu_exceeded"),
            ("/(a+)+$/.test('a'.repeat(60) + '!')", "cpu_exceeded"),
            ("for (;;) console.log('x'.repeat(1000))", "cpu_exceeded"),
            ("const down = (n) => down(n + 1) + 1; down(0)", "runtime_error"),
            ("await new Promise(() => {})", "runtime_error"),
            ("const kept = []; for (;;) try { kept.push(new Uint8Array(1e6).fill(1)) } catch {}", "memory_exceeded"),
        ]
        .map(|(code, error)| (code, error, unruly.run(&format!("console.log('before'); await {REBOOT}; {code}"))));
        over.store(true, Ordering::Relaxed);
        replies
    });
    for (code, error, reply) in replies {
        assert_eq!(reply["error"]["code"], error, "{code}");
        assert_eq!((&reply["logs"][0], &reply["calls"]["changes"][0]["outcome"]), (&json!("before"), &json!("done")));
        assert!(reply.to_string().chars().count() <= 60_000);
    }
    assert_eq!(unruly.result("return 1"), 1);
}

#[test]
fn a_flood_of_calls_ends_at_the_memory_limit_or_the_wall_clock_with_ten_in_flight() {
    let simulator = simulator();
    simulator.set_latency(Duration::from_millis(100));
    // A waiting call holds between two and three kilobytes of its run's memory.
    for (calls, seconds, error) in [(100_000, 60, "memory_exceeded"), (20_000, 4, "wallclock_exceeded")] {
        let app = TestApp::with_limits(|limits| {
            limits.run_wall_clock = Duration::from_secs(seconds);
            limits.run_memory = ByteSize::mib(128);
        });
        let code = format!(r#"await Promise.all(Array.from({{length: {calls}}}, () => call({{path: "/rkszones"}})))"#);
        assert_eq!(app.user(&simulator, READ).run(&code)["error"]["code"], error);
    }
    assert!(simulator.counts().peak_in_flight <= 10 && simulator.counts().requests < 500);
}

#[test]
fn calls_really_run_side_by_side_up_to_ten() {
    let app = TestApp::start();
    let simulator = simulator();
    simulator.inject(Fault::Stall(Duration::from_secs(3)).on("/rkszones").times(10));
    let code = r#"return (await Promise.all(Array.from({length: 12}, () => call({path: "/rkszones"})))).every((reply) => reply.ok)"#;
    assert_eq!(app.user(&simulator, READ).result(code), true);
    assert_eq!(simulator.counts().peak_in_flight, 10);
}

#[test]
fn each_run_has_a_fresh_world_on_its_users_own_worker() {
    let app = TestApp::start();
    let simulator = simulator();
    let ann = app.user(&simulator, READ);
    let bob = app.user(&simulator, READ);
    let workers = &app.rooms().services.metrics.workers_started;
    eventually("the spares are ready", || workers.get() == 4);
    for _ in 0..3 {
        let code = "const seen = [globalThis.left, [].left]; globalThis.left = Array.prototype.left = 1; return seen";
        assert_eq!(ann.result(code), json!([null, null]));
    }
    bob.result("return 1");
    eventually("each user has taken one spare", || workers.get() == 6);
}

#[test]
fn a_change_on_its_way_when_the_program_fails_gets_its_outcome_and_the_rest_are_not_sent() {
    let app = TestApp::with_limits(|limits| limits.requests_per_user = 1);
    let simulator = simulator();
    simulator.inject(Fault::Stall(Duration::from_secs(5)).on("/aps"));
    let user = app.user(&simulator, WRITE);
    user.call(json!({ "path": "/rkszones" }));
    let reply = user.run(&format!("{REBOOT}; {REBOOT}; await sleep(2500); throw new Error('stop')"));
    let outcomes: Vec<_> =
        reply["calls"]["changes"].as_array().unwrap().iter().map(|change| &change["outcome"]).collect();
    assert_eq!(outcomes, ["done", "not_sent"]);
    assert_eq!(simulator.counts().attempted_changes, 1);
}

#[test]
fn a_full_pool_refuses_and_ends_the_runs_of_the_user_who_fills_it() {
    let app = TestApp::with_limits(|limits| limits.pool_memory = Some(ByteSize::mib(200)));
    let simulator = simulator();
    let large = app.user(&simulator, READ);
    let small = app.user(&simulator, READ);
    let hold = |mib: u32, then: &str| format!("const kept = new Uint8Array({mib} << 20).fill(1); {then}");
    let used = || app.rooms().services.metrics.pool_memory_bytes.get() >> 20;
    scope(|threads| {
        let modest = threads.spawn(|| small.run(&hold(1, "await sleep(1500); return 1")));
        let greedy = large.run(&hold(230, "await sleep(15000)"));
        assert_eq!(greedy["error"]["code"], "memory_exceeded");
        assert_mentions(&greedy["error"]["message"], "largest run");
        assert_eq!(modest.join().unwrap()["result"], 1);
    });
    eventually("its memory is given back", || used() < 20);

    let holding = super::protocol::start_run(&large, &hold(184, "await sleep(15000)"), true);
    eventually("the pool is nearly full", || used() >= 184);
    assert_eq!(large.run("return 1")["error"]["code"], "busy");
    assert_eq!(small.result("return 1"), 1);
    drop(holding);
    eventually("it recovers", || large.run("return 1")["result"] == 1);
}

#[test]
fn the_user_who_holds_the_most_gives_way_even_if_anothers_run_is_the_largest() {
    let app = TestApp::with_limits(|limits| limits.pool_memory = Some(ByteSize::mib(200)));
    let simulator = simulator();
    let [greedy, modest] = [(); 2].map(|()| app.user(&simulator, READ));
    let hold = |mib: u32, then: &str| format!("const kept = new Uint8Array({mib} << 20).fill(1); {then}");
    let _holding = [(); 4].map(|()| super::protocol::start_run(&greedy, &hold(38, "await sleep(15000)"), true));
    eventually("they hold it", || app.rooms().services.metrics.pool_memory_bytes.get() >> 20 >= 4 * 38);
    assert_eq!(modest.result(&hold(70, "await sleep(500); return 1")), 1);
    let metrics = &app.rooms().services.metrics;
    eventually("one has given way", || {
        let text = metrics.render();
        let count = text.lines().find_map(|line| line.strip_prefix(r#"szmcp_runs_total{outcome="memory_exceeded"} "#));
        count.is_some_and(|count| count != "0") && metrics.runs_open.get() < 4
    });
}

#[test]
fn idle_workers_go_before_a_run_is_refused() {
    let app = TestApp::with_limits(|limits| {
        limits.pool_memory = Some(ByteSize::mib(12));
        limits.worker_idle = Duration::from_hours(1);
    });
    let simulator = simulator();
    // Each worker counts for 2 MiB at least, so they cannot all be kept.
    let users = [(); 10].map(|()| app.user(&simulator, READ));
    for user in users.iter().chain(&users) {
        assert_eq!(user.result("return 1"), 1);
    }
    let metrics = &app.rooms().services.metrics;
    eventually("four spares and five others are left at most", || metrics.workers.get() <= 9);
}

#[test]
fn a_worker_is_granted_memory_while_its_input_is_still_arriving() {
    let app = TestApp::with_limits(|limits| limits.input_size = ByteSize::mib(6));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let input = ["x".repeat(5 << 20)];
    assert_eq!(user.tool(json!({ "code": "return (", "input": input }))["error"]["code"], "syntax_error");
    assert_eq!(user.tool(json!({ "code": "return input[0].length", "input": input }))["result"], 5 << 20);
}
