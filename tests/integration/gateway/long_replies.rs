//! Replies long enough to reach the worker in pieces.

use std::time::Duration;

use bytesize::ByteSize;
use serde_json::{Value, json};
use sz_mcp::simulator::Fault;

use crate::support::app::{READ, TestApp, simulator};
use crate::support::assert_mentions;

const ROWS: usize = 20_000;

/// About 3 MB, with commas, quotes and secrets wherever a piece might end.
fn rows(secret: &Value) -> Value {
    let row =
        |id| json!({ "id": id, "note": "a,\"b\\", "password": secret, "x,secret": secret, "pad": "é".repeat(id % 40) });
    (0..ROWS).map(row).collect()
}

#[test]
fn each_is_masked_and_whole_when_several_arrive_together() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    for (path, secret) in [("/text", json!("p,\"q")), ("/list", json!([1, { "a": 2, "b": 3 }]))] {
        simulator.inject(Fault::reply(200, rows(&secret).to_string()).on(path));
    }
    simulator.inject(Fault::reply(200, format!("{:#}", rows(&json!(7)))).on("/spaced"));
    let code = r#"const replies = await Promise.all(["/text", "/list", "/spaced", "/text"].map((path) => call(path)));
        const isRight = (row, id) => row.id === id && row.note === 'a,"b\\' && row.pad === "é".repeat(id % 40) &&
            row.password === "[masked]" && row["x,secret"] === "[masked]";
        return replies.map(({ body }) => body.filter(isRight).length)"#;
    assert_eq!(user.result(code), json!(vec![ROWS; 4]));
}

#[test]
fn one_that_fails_midway_leaves_nothing_behind() {
    let app = TestApp::with_limits(|limits| limits.controller_reply_size = ByteSize::mib(4));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let text = rows(&json!("p")).to_string();
    let file = vec![("content-disposition".into(), "attachment".into())];
    simulator.inject(Fault::Reply { status: 200, headers: file, body: text.clone().into() }.on("/file"));
    simulator.inject(Fault::reply(200, &text[..text.len() - 1]).on("/malformed"));
    simulator.inject(Fault::reply(200, text.repeat(3)).on("/huge"));
    let code = r#"const errors = [];
        for (const path of ["/file", "/malformed", "/huge"]) errors.push((await call(path)).error);
        return [...errors, (await call("/rkszones")).body.list.length > 0]"#;
    assert_eq!(user.result(code), json!(["not_permitted", "network_error", "too_large", true]));
}

#[test]
fn one_that_is_cut_off_is_an_error() {
    let app = TestApp::start();
    let options = sz_mcp::simulator::Options { aps: 2000, ..crate::support::app::small() };
    let simulator = sz_mcp::simulator::Simulator::start(options).unwrap();
    let user = app.user(&simulator, READ);
    let code = r#"const { body, message } = await call("POST", "/query/ap", { body: { limit: 1000 } });
        return message ?? JSON.stringify(body).length"#;
    assert!(user.result(code).as_u64().unwrap() > 400_000);
    simulator.inject(Fault::Truncate.on("/query/ap"));
    assert_mentions(user.result(code), "cut off");
}

#[test]
fn a_busy_program_does_not_make_one_time_out() {
    let app = TestApp::with_limits(|limits| limits.controller_request = Duration::from_secs(3));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    simulator.inject(Fault::reply(200, json!(vec!["x".repeat(1000); 2000]).to_string()).on("/rows"));
    let code = r#"await call("/rkszones");
        const reply = call("/rows");
        await sleep(0);
        for (const end = Date.now() + 3500; Date.now() < end; );
        return (await reply).message ?? (await reply).body.length"#;
    assert_eq!(user.result(code), 2000);
}

#[test]
fn ten_at_once_do_not_all_take_room_in_the_worker() {
    let app = TestApp::with_limits(|limits| limits.run_memory = ByteSize::mib(12));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    simulator.inject(Fault::reply(200, json!(vec!["x".repeat(1000); 2000]).to_string()).on("/rows"));
    let code = r#"return Promise.all(Array.from({ length: 10 }, () => call("/rows").then(({ body }) => body.length)))"#;
    assert_eq!(user.result(code), json!(vec![2000; 10]));
}
