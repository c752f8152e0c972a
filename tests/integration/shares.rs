//! One greedy user beside one modest one, at each thing that the doors share out.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use bytesize::ByteSize;
use serde_json::json;

use crate::support::app::{READ, TestApp, User, simulator};
use crate::support::client::{http, tool_call};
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
        limits.queue_wait = Duration::from_millis(500);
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
    let app = TestApp::with_limits(|limits| limits.download_time = Duration::from_millis(300));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let headers = format!("{}\r\nConnection: close", bearer(&user));
    let mut download = begin(&app, &format!("GET {}", long_file(&user)), &headers, b"");
    assert_eq!(status(&download), 200);
    std::thread::sleep(Duration::from_millis(400));
    let mut received = Vec::new();
    let _ = download.read_to_end(&mut received);
    assert!(received.len() < 12 << 20, "{}", received.len());
}

#[test]
fn one_users_audit_searches_take_turns_and_leave_anothers_alone() {
    let app = TestApp::with_limits(|limits| {
        limits.audit_searches_per_user = 1;
        limits.audit_search_time = Duration::from_millis(300);
    });
    let simulator = simulator();
    let [greedy, modest] = [(); 2].map(|()| app.user(&simulator, crate::support::app::WRITE));
    let change = "call({method: 'PATCH', path: '/aps/00:00:5E:00:53:01', body: {description: 'x'.repeat(29000)}})";
    for _ in 0..4 {
        greedy.result(&format!("for (let n = 0; n < 100; n++) await {change}"));
    }
    let search = |user: &User| user.send("GET", "/api/v1/audit", &[], "");

    let unread = begin(&app, "GET /api/v1/audit.csv", &bearer(&greedy), b"");
    assert_eq!(status(&unread), 200);
    assert_eq!(search(&greedy).json()["error"]["code"], "rate_limited");
    assert_eq!(search(&modest).status, 200);
    drop(unread);
    eventually("the turn is given back", || search(&greedy).status == 200);
}
