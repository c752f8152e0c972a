//! A reply's body is what `JSON.parse` would give, and takes no more memory than the parts that are kept.

mod differential;

use serde_json::json;
use sz_mcp::engine::frame::FailureCode;

use crate::support::engine::{Answer, Outcome, TestEngine};

const BODY: &str = "return await call({path: '/a'})";

/// About 2 KB a row, with one nested object in each.
fn page(rows: usize) -> String {
    let fields: String = (0..60).map(|field| format!(r#","aFieldWithALongName{field}":"value {field}""#)).collect();
    let rows: Vec<_> = (0..rows).map(|id| format!(r#"{{"id":{id},"radio":{{"channel":{id}}}{fields}}}"#)).collect();
    format!(r#"{{"list":[{}]}}"#, rows.join(","))
}

fn run_over_pages(mebibytes: u64, code: &str) -> Outcome {
    let mut engine = TestEngine::default();
    let page = page(100);
    engine.start.memory_bytes = mebibytes << 20;
    engine.run_with(code, |_, _| Answer::ok(page.clone()))
}

#[test]
fn a_row_from_each_of_450_pages_does_not_keep_the_pages() {
    let outcome = run_over_pages(
        3,
        "const kept = [];
         for (let page = 0; page < 450; page++) kept.push((await call({path: '/a'})).body.list[page % 100]);
         return kept.reduce((sum, row) => sum + row.id + row.aFieldWithALongName59.length, 0)",
    );
    assert_eq!(outcome.value(), (0..450).map(|page| page % 100 + 8).sum::<i32>());
}

#[test]
fn rows_count_against_the_limit_but_for_less_than_parsed_objects() {
    let keep = |pages: usize, list: &str| {
        let code = format!(
            "const kept = [];
             for (let page = 0; page < {pages}; page++) {{
               const {{ list }} = (await call({{path: '/a'}})).body;
               kept.push(...{list});
             }}
             return kept.length"
        );
        run_over_pages(6, &code)
    };
    assert_eq!(keep(40, "list").value(), 4000);
    assert_eq!(keep(40, "JSON.parse(JSON.stringify(list))").failure().code, FailureCode::MemoryExceeded);
    assert_eq!(keep(100, "list").failure().code, FailureCode::MemoryExceeded);
}

#[test]
fn rows_are_freed_whatever_state_they_are_in() {
    let outcome = run_over_pages(
        3,
        "const uses = [row => row.radio.owner = row, row => row.self = row, Object.keys, Object.freeze,
                       row => row.aFieldWithALongName1, row => Object.setPrototypeOf(row, null).missing];
         let rows = 0;
         for (let page = 0; page < 120; page++)
           for (const row of (await call({path: '/a'})).body.list) uses[rows++ % uses.length](row);
         return rows",
    );
    assert_eq!(outcome.value(), 12_000);
}

#[test]
fn keys_that_never_repeat_are_not_hoarded() {
    let mut engine = TestEngine::default();
    engine.start.memory_bytes = 2 << 20;
    let mut serial = 0;
    let mut row = || {
        serial += 1;
        (0..10).map(|field| (format!("{field}-{serial}"), json!(field))).collect::<serde_json::Map<_, _>>()
    };
    let outcome = engine.run_with(
        "let sum = 0;
         for (let page = 0; page < 100; page++)
           for (const row of (await call({path: '/a'})).body) sum += Object.values(row)[9];
         return sum",
        |_, _| Answer::ok(json!((0..100).map(|_| row()).collect::<Vec<_>>()).to_string()),
    );
    assert_eq!(outcome.value(), 90_000);
}

#[test]
fn rows_of_any_size_and_depth_are_read_whole() {
    let mut engine = TestEngine::default();
    let row = |last: &str| format!(r#"{{"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7,"h":{last},"i":9}}"#);
    let long = (65_490..65_540).map(|length| format!(r#""{}""#, "x".repeat(length)));
    let deep = [197, 198, 199, 200, 1000].map(|depth| "[".repeat(depth) + &"]".repeat(depth));
    for last in long.chain(deep) {
        let text = format!("[{},{},{}]", row("8"), row(&last), row("8"));
        engine.input = Some(json!(text));
        let code = "return JSON.stringify((await call({path: '/a'})).body) === input";
        assert_eq!(engine.run_with(code, |_, _| Answer::ok(text.clone())).value(), true, "{} bytes", last.len());
    }
}

#[test]
fn a_body_is_null_json_or_text() {
    let mut engine = TestEngine::default();
    for (bytes, body) in [
        (&b""[..], json!(null)),
        (b"\xef\xbb\xbf{\"a\":1}\r\n", json!({"a": 1})),
        (b"12", json!(12)),
        (b"\"caf\xe9\"", json!("caf\u{fffd}")),
        (b"<html>caf\xe9 \\n</html>", json!("<html>caf\u{fffd} \\n</html>")),
        (b"[2027-01-02 10:00] started", json!("[2027-01-02 10:00] started")),
        (b"[section]\nkey=1", json!("[section]\nkey=1")),
        (b"{name} is required", json!("{name} is required")),
    ] {
        let reply = engine.run_with(BODY, |_, _| Answer::ok(bytes)).value();
        assert_eq!(reply, json!({"ok": true, "status": 200, "body": body}));
    }
}

#[test]
fn json_that_is_cut_off_or_malformed_is_not_a_success() {
    let mut engine = TestEngine::default();
    let whole = [r#"{"list": [{"a": true}, "é", -1.5e3]}"#, "[null, 1]", "[-1.5e3, 2]"];
    let cut = whole.iter().flat_map(|text| text.char_indices().skip(1).map(|(end, _)| &text[..end]));
    for text in cut.chain([r#"{"a":1}}"#, r#"{"a":NaN}"#, "[1,]"]) {
        let reply = engine.run_with(BODY, |_, _| Answer::ok(text)).value();
        assert_eq!((&reply["ok"], &reply["error"]), (&json!(false), &json!("network_error")), "{text}");
        assert!(reply["body"] == text && reply["message"].as_str().unwrap().contains("cut off"), "{reply}");
    }
    let bottomless = "[".repeat(500_000) + &"]".repeat(500_000);
    let outcome = engine.run_with("return (await call({path: '/a'})).error", |_, _| Answer::ok(bottomless.clone()));
    assert_eq!(outcome.value(), "network_error");
}
