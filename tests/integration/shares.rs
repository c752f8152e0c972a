//! One greedy user beside one modest one, at each thing that the doors share out.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::thread::{scope, sleep};
use std::time::Duration;

use bytesize::ByteSize;
use serde_json::{Value, json};
use sz_mcp::config::SignUp;
use sz_mcp::simulator::Fault;

use crate::support::app::{READ, TestApp, User, WRITE, simulator};
use crate::support::client::{http, tool_call};
use crate::support::postgres::TestDatabase;
use crate::support::{assert_mentions, eventually};

/// Sends the start of a request, and reads nothing.
fn begin(app: &TestApp, line: &str, headers: &str, body: &[u8]) -> TcpStream {
    let mut connection = TcpStream::connect(app.settings.listen).unwrap();
    connection.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    connection
        .write_all(&[format!("{line} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n").as_bytes(), body].concat())
        .unwrap();
    connection
}

fn bearer(user: &User) -> String {
    format!("Authorization: Bearer {}", user.token)
}

/// The run goes on while the connection is held.
fn begin_run(app: &TestApp, user: &User, code: &str) -> TcpStream {
    let body = tool_call(json!({ "code": code })).to_string();
    let headers = format!("{}\r\nContent-Type: application/json\r\nContent-Length: {}", bearer(user), body.len());
    begin(app, "POST /mcp", &headers, body.as_bytes())
}

fn pool_mebibytes(app: &TestApp) -> i64 {
    app.rooms().services.metrics.pool_memory_bytes.get() >> 20
}

/// A run of `changes` changes, each of which sends a text of `bytes`.
fn recorded_run(user: &User, changes: usize, bytes: usize) -> String {
    let change =
        format!("{{method: 'PATCH', path: '/aps/00:00:5E:00:53:01', body: {{description: 'x'.repeat({bytes})}}}}");
    let reply = user.run(&format!("for (let n = 0; n < {changes}; n++) await call({change})"));
    reply["run_id"].as_str().unwrap_or_else(|| panic!("{reply}")).to_owned()
}

fn status(mut connection: &TcpStream) -> u16 {
    let mut start = [0; "HTTP/1.1 200".len()];
    connection.read_exact(&mut start).unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}

#[test]
fn a_stranger_is_refused_once_a_body_is_no_longer_small_however_it_is_sent() {
    let app = TestApp::start();
    let start = vec![b'x'; 33 << 10];
    let chunk = [format!("{:x}\r\n", start.len()).as_bytes(), &start, b"\r\n"].concat();
    for path in ["/sign-in", "/sign-up", "/sign-out", "/oauth/authorize", "/oauth/token", "/oauth/register"] {
        let line = format!("POST {path}");
        assert_eq!(status(&begin(&app, &line, "Content-Length: 3000000", &start)), 413, "{path}");
        assert_eq!(status(&begin(&app, &line, "Transfer-Encoding: chunked", &chunk)), 413, "{path}");
    }
    for path in ["/mcp", "/api/v1/runs", "/api/v1/exports"] {
        assert_eq!(status(&begin(&app, &format!("POST {path}"), "Content-Length: 2000000", &start)), 401, "{path}");
    }
    assert_eq!(http("POST", &format!("{}/sign-in", app.url), &[], &start[..32 << 10]).status, 403);
}

#[test]
fn unfinished_bodies_fill_their_senders_share_and_then_the_budget_but_never_hold_up_a_small_request() {
    let app = TestApp::with_limits(|limits| {
        limits.large_bodies_per_user = ByteSize::mib(2);
        limits.large_bodies_size = ByteSize::mib(4);
        limits.queue_wait = Duration::from_secs(2);
    });
    let simulator = simulator();
    let [greedy, modest, also_greedy] = [(); 3].map(|()| app.user(&simulator, READ));
    let hog = |user: &User| {
        let headers = format!("{}\r\nContent-Length: {}", bearer(user), 1 << 20);
        ["POST /mcp", "POST /api/v1/runs", "POST /api/v1/exports"]
            .repeat(2)
            .into_iter()
            .map(|line| begin(&app, line, &headers, &[b' '; 40 << 10]))
            .collect::<Vec<_>>()
    };
    let arguments = json!({ "code": "input.length", "input": "x".repeat(40 << 10) });
    let send_large = |user: &User| user.send("POST", "/mcp", &[], tool_call(arguments.clone()).to_string());

    let held = hog(&greedy);
    eventually("their share is full", || send_large(&greedy).text.contains("your other large requests"));
    assert_eq!(modest.tool(arguments.clone())["result"], 40 << 10);

    let also_held = hog(&also_greedy);
    eventually("the budget is full", || send_large(&modest).status == 429);
    assert_eq!(modest.result("1"), 1);
    assert_eq!(greedy.result("1"), 1);
    drop((held, also_held));
    eventually("the room is given back", || send_large(&greedy).status == 200);
}

/// Too long for the buffers of a socket.
fn long_file(user: &User) -> String {
    let saved = user.run("await save('long.txt', 'x'.repeat(12 << 20))");
    format!("/api/v1/files/{}", saved["files"][0]["id"].as_str().unwrap_or_else(|| panic!("{saved}")))
}

#[test]
fn unread_downloads_are_bounded_for_each_user_and_then_closed() {
    let app = TestApp::with_limits(|limits| {
        limits.downloads_per_user = 2;
        limits.reply_stall = Duration::from_secs(4);
        limits.backup_stall = limits.reply_stall;
    });
    let simulator = simulator();
    let [greedy, modest] = [(); 2].map(|()| app.user(&simulator, READ));
    let line = format!("GET {}", long_file(&greedy));
    let short = modest.run("await save('short.txt', 'mine')")["files"][0]["id"].as_str().unwrap().to_owned();

    let unread = [(); 6].map(|()| begin(&app, &line, &bearer(&greedy), b""));
    let mut statuses = unread.each_ref().map(status);
    statuses.sort();
    assert_eq!(statuses, [200, 200, 429, 429, 429, 429]);
    assert_mentions(greedy.send("GET", "/api/v1/audit.csv", &[], "").text, "too many downloads");
    assert_eq!(modest.send("GET", &format!("/api/v1/files/{short}"), &[], "").text, "mine");
    eventually("they are closed", || greedy.send("GET", "/api/v1/audit.csv", &[], "").status == 200);
}

#[test]
fn a_download_that_is_read_too_slowly_is_cut_off() {
    let app = TestApp::with_limits(|limits| limits.download_time = Duration::from_secs(2));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let headers = format!("{}\r\nConnection: close", bearer(&user));
    let mut download = begin(&app, &format!("GET {}", long_file(&user)), &headers, b"");
    assert_eq!(status(&download), 200);
    // Its time began before its head was sent, so this is sure to outlast it.
    sleep(app.settings.limits.download_time + Duration::from_millis(100));
    let mut received = Vec::new();
    let _ = download.read_to_end(&mut received);
    assert!(received.len() < 12 << 20, "{}", received.len());
}

#[test]
fn one_users_audit_searches_wait_for_each_other_and_leave_anothers_alone() {
    let app = TestApp::with_limits(|limits| {
        limits.audit_searches_per_user = 1;
        limits.audit_search_time = Duration::from_millis(300);
    });
    let simulator = simulator();
    let [greedy, modest] = [(); 2].map(|()| app.user(&simulator, WRITE));
    for _ in 0..4 {
        recorded_run(&greedy, 100, 29_000);
    }
    let search = |user: &User| user.send("GET", "/api/v1/audit", &[], "");

    let unread = begin(&app, "GET /api/v1/audit.csv", &bearer(&greedy), b"");
    assert_eq!(status(&unread), 200);
    assert_eq!(search(&greedy).json()["error"]["code"], "rate_limited");
    assert_eq!(search(&modest).status, 200);
    drop(unread);
    eventually("the permit is given back", || search(&greedy).status == 200);
}

#[test]
fn an_unread_audit_record_holds_its_readers_permit_until_the_connection_is_closed() {
    let app = TestApp::with_limits(|limits| {
        limits.audit_searches_per_user = 1;
        limits.audit_search_time = Duration::from_millis(200);
        limits.audit_body = ByteSize::mib(1);
        limits.audit_run_bodies = ByteSize::mib(12);
        limits.reply_stall = Duration::from_secs(4);
        limits.backup_stall = limits.reply_stall;
    });
    let simulator = simulator();
    let [greedy, modest] = [(); 2].map(|()| app.user(&simulator, WRITE));
    let long = recorded_run(&greedy, 12, 1_000_000);
    let short = recorded_run(&greedy, 1, 1);
    let mine = recorded_run(&modest, 1, 100_000);
    let read = |user: &User, run: &str| user.send("GET", &format!("/api/v1/audit/{run}"), &[], "");
    let browser = app.browser(greedy.id);

    let mut unread = begin(&app, &format!("GET /api/v1/audit/{long}"), &bearer(&greedy), b"");
    assert_eq!(status(&unread), 200);
    assert_eq!(read(&greedy, &short).status, 429);
    assert_eq!(browser.get(&format!("/activity/{short}")).status, 429);
    assert_eq!(read(&modest, &mine).json()["changes"][0]["body"]["description"], "x".repeat(100_000));
    eventually("it is closed", || read(&greedy, &short).status == 200);
    let mut received = Vec::new();
    let _ = unread.read_to_end(&mut received);
    assert!(received.len() < 12_000_000, "{}", received.len());
}

#[test]
fn one_users_programs_read_the_audit_log_two_at_a_time() {
    let database = TestDatabase::create();
    let simulator = simulator();
    let app = TestApp::on_sled(|settings| {
        database.configure(settings);
        settings.limits.database_wait = Duration::from_secs(60);
    });
    let [greedy, modest] = [(); 2].map(|()| app.user(&simulator, WRITE));
    let run = recorded_run(&greedy, 1, 1);
    let reads = format!("(await Promise.all(Array.from({{length: 20}}, () => activity({{run_id: '{run}'}})))).length");
    let backends = |condition| format!("FROM pg_stat_activity WHERE datname = current_database() AND {condition}");
    let sleepers = backends("wait_event = 'PgSleep'");
    let waiting = backends("wait_event_type = 'Lock' AND query LIKE 'SELECT%FROM audit_change_records%'");
    let count = |backends: &str| database.query(&format!("SELECT count(*) {backends}")).parse::<u32>().unwrap();
    scope(|threads| {
        let lock =
            "DO $$ BEGIN LOCK audit_change_records; PERFORM pg_sleep(40); EXCEPTION WHEN query_canceled THEN END $$";
        threads.spawn(|| database.query(lock));
        eventually("no change can be read", || count(&sleepers) == 1);
        let reading = threads.spawn(|| greedy.result(&reads));
        eventually("the reads have begun", || count(&waiting) >= 2);
        let searched = modest.run("Array.isArray((await activity()).results)");
        let at_once = count(&waiting);
        database.query(&format!("SELECT pg_cancel_backend(pid) {sleepers}"));
        assert_eq!(searched["result"], true, "{searched}");
        assert_eq!(at_once, 2);
        assert_eq!(reading.join().unwrap(), 20);
    });
}

#[test]
fn answers_that_a_program_leaves_unread_count_against_its_run() {
    let app = TestApp::with_limits(|limits| limits.audit_body = ByteSize::mib(1));
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let run = recorded_run(&user, 1, 1_000_000);
    let code =
        format!("await Promise.race(Array.from({{length: 40}}, () => activity({{run_id: '{run}'}}))); for (;;);");
    let running = begin_run(&app, &user, &code);
    eventually("they are counted", || pool_mebibytes(&app) >= 32);
    drop(running);
}

#[test]
fn an_ended_run_that_waits_for_a_change_gives_way_before_a_lighter_user() {
    let app = TestApp::with_limits(|limits| limits.pool_memory = Some(ByteSize::mib(200)));
    let simulator = simulator();
    let [greedy, modest] = [(); 2].map(|()| app.user(&simulator, WRITE));
    simulator.inject(Fault::Stall(Duration::from_secs(60)).on("/aps").method("PATCH"));
    let code = "call({method: 'PATCH', path: '/aps/00:00:5E:00:53:01', body: {list: Array(600000).fill(0)}});
                while ((await call('/rkszones')).ok) await sleep(20);
                throw new Error('stop')";
    scope(|threads| {
        let ended = threads.spawn(|| greedy.run(code));
        eventually("the change is sent", || simulator.requests().iter().any(|request| request.method == "PATCH"));
        simulator.inject(Fault::reply(500, "{}").on("/rkszones"));
        sleep(Duration::from_millis(700));
        assert!(pool_mebibytes(&app) > 120 && !ended.is_finished());
        assert_eq!(modest.result("const kept = new Uint8Array(90 << 20).fill(1); await sleep(300); return 1"), 1);
        let ended = ended.join().unwrap();
        assert_eq!(ended["calls"]["changes"][0]["outcome"], "unknown", "{ended}");
    });
}

#[test]
fn a_request_that_cannot_fit_in_its_runs_memory_fails_alone() {
    let app = TestApp::start();
    let simulator = simulator();
    let reply = app.user(&simulator, WRITE).run(
        "const body = '[' + '{\"a\":1,\"b\":2,\"c\":3,\"d\":4},'.repeat(120000) + '0]';
         const refused = await call({method: 'PATCH', path: '/aps/00:00:5E:00:53:01', body});
         return [refused.error, (await call('/rkszones')).status]",
    );
    assert_eq!(reply["result"], json!(["too_large", 200]), "{reply}");
    let failed = &reply["calls"]["failed"][0];
    assert_eq!(json!([failed["method"], failed["path"]]), json!(["PATCH", "/aps/00:00:5E:00:53:01"]));
    assert_mentions(&failed["message"], "Send the items in several calls");
    assert_eq!(simulator.counts().attempted_changes, 0);
}

#[test]
fn a_large_change_is_masked_in_its_plan_and_its_record() {
    let app = TestApp::with_limits(|limits| limits.tool_reply_characters = 200_000);
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let code = "for (const length of [70000, 900000]) await call({
                    method: 'PATCH', path: '/aps/00:00:5E:00:53:01', body: {password: 'hunter2', description: 'x'.repeat(length)},
                })";
    let reply = user.tool(json!({ "code": code, "dry_run": true }));
    assert_eq!(reply["calls"]["changes"][0]["body"]["password"], "[masked]");
    assert_eq!(reply["calls"]["changes"][1]["body"], "[too long to show]");
    let record =
        user.result(&format!("(await activity({{run_id: {}}})).results[1].body.slice(0, 22)", reply["run_id"]));
    assert_eq!(record, r#"{"password":"[masked]""#);
}

/// The nice values of the processes that have this name.
fn nice_values(name: &str) -> Vec<i32> {
    let nice = |process: &Path| {
        let stat = std::fs::read_to_string(process.join("stat")).ok()?;
        stat.split_once(&format!("({name}) "))?.1.split(' ').nth(16)?.parse().ok()
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter_map(|process| nice(&process.path())).collect()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux tells a worker's CPU time")]
fn a_run_that_has_used_much_cpu_yields_and_short_ones_do_not() {
    // A name of its own tells this gateway's workers from those of other tests.
    let folder = tempfile::tempdir().unwrap();
    let mut app = TestApp::start();
    let name = format!("nice-{}", std::process::id());
    let program = folder.path().join(&name);
    std::os::unix::fs::symlink(&app.worker, &program).unwrap();
    app.worker = program;
    app.restart();
    let simulator = simulator();
    let [greedy, modest] = [(); 2].map(|()| app.user(&simulator, READ));
    let yielding = || nice_values(&name).into_iter().filter(|nice| *nice == 10).count();

    assert_eq!(modest.result("1"), 1);
    assert_eq!(yielding(), 0);
    let _spinning = begin_run(&app, &greedy, "for (;;);");
    eventually("it yields", || yielding() == 1);
    assert_eq!(modest.result("await sleep(300); return 1"), 1);
    assert_eq!(yielding(), 1);
}

#[test]
fn one_users_requests_to_a_controller_wait_for_each_other_and_not_anothers() {
    let app = TestApp::start();
    let simulator = simulator();
    let [greedy, modest] = [(); 2].map(|()| app.user(&simulator, READ));
    simulator.inject(Fault::Stall(Duration::from_secs(60)).on("/aps"));
    let stalled = || simulator.requests().iter().filter(|request| request.path.ends_with("/aps")).count();
    let code = "await Promise.all(Array.from({length: 30}, () => call('/aps')))";
    let _flooding = [(); 2].map(|()| begin_run(&app, &greedy, code));
    eventually("their permits are taken", || stalled() >= 10);
    assert_eq!(modest.call(json!({ "path": "/rkszones" }))["status"], 200);
    assert_eq!(stalled(), 10);
}

#[test]
fn a_burst_of_wrong_passwords_gets_only_its_addresss_share_of_hashing() {
    let app = TestApp::with_settings(|settings| {
        settings.limits.sign_in_failures_per_address = 3;
        settings.trusted_proxies = vec!["127.0.0.1/32".parse().unwrap()];
        settings.sign_up = SignUp::Open;
    });
    let post = |path: &str, address: &str, email: &str| {
        let fields = [("email", email), ("password", "a long enough password")];
        app.visitor().post_with(path, &[("x-forwarded-for", address)], &fields).status
    };
    assert_eq!(post("/sign-up", "192.0.2.1", "modest@example.com"), 303);
    scope(|threads| {
        let guess = |number| threads.spawn(move || post("/sign-in", "192.0.2.2", &format!("{number}@example.com")));
        let guesses: Vec<_> = (0..12).map(guess).collect();
        assert_eq!(post("/sign-in", "192.0.2.1", "modest@example.com"), 303);
        let mut statuses: Vec<_> = guesses.into_iter().map(|guess| guess.join().unwrap()).collect();
        statuses.sort();
        assert_eq!(statuses, [[422].repeat(3), [429].repeat(9)].concat());
    });
}

#[test]
fn one_users_files_and_results_take_no_room_from_anothers() {
    let app = TestApp::with_limits(|limits| {
        limits.files_per_user = ByteSize::mib(1);
        limits.results_per_user = 2;
    });
    let simulator = simulator();
    let [greedy, modest] = [(); 2].map(|()| app.user(&simulator, READ));
    let save = |user: &User| user.result("save('a.txt', 'x'.repeat(600000))");
    assert_eq!(save(&greedy)["ok"], true);
    assert_eq!(save(&greedy)["error"], "too_large");
    assert_eq!(save(&modest)["ok"], true);

    let in_background = |user: &User| user.tool(json!({ "code": "1", "background": true }))["run_id"].clone();
    let collect = |user: &User, run: &Value| user.tool(json!({ "run_id": run }));
    let oldest = in_background(&modest);
    let theirs = [(); 4].map(|()| in_background(&greedy));
    eventually("their oldest goes", || collect(&greedy, &theirs[0])["result"].is_null());
    assert_eq!(collect(&modest, &oldest)["result"], 1);
}
