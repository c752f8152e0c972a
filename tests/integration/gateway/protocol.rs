//! `/mcp` as HTTP and JSON-RPC, where the conformance suite does not look.

use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::app::{READ, TestApp, WRITE, simulator};
use crate::support::client::{Client, http, tool_call};
use crate::support::{assert_mentions, eventually};

const MODERN: [(&str, &str); 3] =
    [("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call"), ("mcp-name", "code_mode")];

fn modern(mut message: Value) -> Value {
    message["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    message
}

/// Sends a program, and leaves it to the test when to hang up.
pub fn start_run(client: &Client, code: &str, is_modern: bool) -> TcpStream {
    let message = tool_call(json!({ "code": code }));
    let body = if is_modern { modern(message) } else { message }.to_string();
    let headers: String =
        MODERN.iter().filter(|_| is_modern).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let mut stream = TcpStream::connect(client.url.trim_start_matches("http://")).unwrap();
    let head = format!("POST /mcp HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {}\r\n{headers}", client.token);
    stream.write_all(format!("{head}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
    stream
}

#[test]
fn a_token_is_needed_and_is_checked_before_anything_else() {
    let app = TestApp::start();
    let url = format!("{}/mcp", app.url);
    let anonymous = http("GET", &url, &[], "");
    assert_eq!(anonymous.status, 401);
    assert_mentions(anonymous.header("www-authenticate"), "/.well-known/oauth-protected-resource/mcp");
    assert!(!anonymous.header("www-authenticate").contains("invalid_token"));
    let stranger = Client::new(&app.url, "szmk_unknown").send("POST", "/mcp", &[], "not even JSON");
    assert_eq!(stranger.status, 401);
    assert_mentions(stranger.header("www-authenticate"), "invalid_token");

    let user = app.user_without_controller(READ);
    assert_eq!(http("POST", &format!("{url}?access_token={}", user.token), &[], "{}").status, 401);
    let sloppy = http("DELETE", &format!("{url}/"), &[("authorization", &format!("bearer  {} ", user.token))], "");
    assert_eq!((sloppy.status, sloppy.header("allow")), (405, "POST"));
}

#[test]
fn only_known_origins_are_served() {
    let app = TestApp::start();
    let preflight = |origin| http("OPTIONS", &format!("{}/mcp", app.url), &[("origin", origin)], "");
    for origin in ["https://claude.ai", "http://localhost:6274"] {
        let allowed = preflight(origin);
        assert_eq!((allowed.status, allowed.header("access-control-allow-origin")), (204, origin));
    }
    for origin in ["https://claude.ai.example.com", "http://localhost.example.com", "null"] {
        assert_eq!(preflight(origin).status, 403, "{origin}");
    }
}

#[test]
fn bad_messages_get_the_right_status_and_code() {
    let app = TestApp::start();
    let user = app.user_without_controller(READ);
    let deep = format!(r#"{{"jsonrpc":"2.0","id":1,"method":{}{}}}"#, "[".repeat(200_000), "]".repeat(200_000));
    let cases: &[(&[u8], u16, i64)] = &[
        (b"", 400, -32700),
        (br#"{"jsonrpc":"2.0","id":1,"meth"#, 400, -32700),
        (b"\xff\xfe{}", 400, -32700),
        (deep.as_bytes(), 400, -32700),
        (b"42", 400, -32600),
        (b"[]", 400, -32600),
        (br#"{"id":1,"method":"ping"}"#, 400, -32600),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, 400, -32600),
        (br#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, 400, -32600),
        (br#"{"jsonrpc":"2.0","id":1,"method":"prompts/list"}"#, 200, -32601),
        (br#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":["code_mode"]}"#, 200, -32602),
        (br#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"other"}}"#, 200, -32602),
        (
            br#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"code_mode","arguments":"x"}}"#,
            200,
            -32602,
        ),
    ];
    for &(body, status, code) in cases {
        let response = user.send("POST", "/mcp", &[], body);
        let got = (response.status, response.json()["error"]["code"].as_i64());
        assert_eq!(got, (status, Some(code)), "{:.80}", String::from_utf8_lossy(body));
    }

    let oversized = user.send("POST", "/mcp", &[], " ".repeat(2_600_000));
    assert_eq!(oversized.status, 413);
    assert_mentions(oversized.text, "too large");
    for silent in
        [r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#, r#"{"jsonrpc":"2.0","id":1,"result":{}}"#]
    {
        assert_eq!(user.send("POST", "/mcp", &[], silent).status, 202);
    }
    let ping =
        user.send("POST", "/mcp", &[], "\u{feff}{\"jsonrpc\":\"2.0\",\r\n\"id\":9007199254740993,\"method\":\"ping\"}");
    assert_eq!(ping.text, r#"{"jsonrpc":"2.0","id":9007199254740993,"result":{}}"#);
}

#[test]
fn bad_arguments_are_tool_errors_that_name_the_fix() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    for (arguments, fix) in [
        (json!({}), "code is required"),
        (json!({ "code": 7 }), "code must be a string"),
        (json!({ "code": "1", "dryRun": true }), "dry_run"),
        (json!({ "code": "1", "dry_run": "maybe" }), "true or false"),
        (json!({ "code": "1", "max_changes": -1 }), "whole number"),
        (json!({ "code": "1", "max_changes": 30.5 }), "whole number"),
        (json!({ "code": "1", "max_changes": 1e30 }), "at most"),
    ] {
        let error = &user.tool(arguments)["error"];
        assert_eq!(error["code"], "invalid_arguments");
        assert_mentions(&error["message"], fix);
    }
    assert_eq!(
        user.tool(json!({ "code": "return dryRun", "dry_run": "true", "max_changes": null })),
        json!({ "result": true })
    );
    assert_eq!(app.user_without_controller(READ).run("return 1")["error"]["code"], "no_controller");

    let nested = format!("{}{}", "[".repeat(400_000), "]".repeat(400_000));
    let message = tool_call(json!({ "code": "return 1", "input": "?" })).to_string().replace(r#""?""#, &nested);
    assert_mentions(user.send("POST", "/mcp", &[], message).text, "nested too deeply");
}

/// The reply, which must be the same from the tool and from the API.
fn through_both_doors(user: &Client, arguments: Value) -> Value {
    let reply = user.tool(arguments.clone());
    let from_api = user.send("POST", "/api/v1/runs", &[], arguments.to_string()).json();
    assert_eq!([&from_api["result"], &from_api["warnings"]], [&reply["result"], &reply["warnings"]], "{arguments}");
    assert_eq!(from_api["error"]["code"], reply["error"]["code"], "{arguments}");
    reply
}

#[test]
fn input_arrives_as_it_was_meant() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let run = |code: &str, input: &Value| through_both_doors(&user, json!({ "code": code, "input": input }));
    for (sent, meant) in [(json!(r#"["a"]"#), json!(["a"])), (json!(" {\"a\": \"[1]\"}\n"), json!({ "a": "[1]" }))] {
        assert_eq!(run("return input", &sent), json!({ "result": meant }));
    }
    for unchanged in [json!("Lobby"), json!("007"), json!("30"), json!("true"), json!(""), json!(30), json!(["[1]"])] {
        assert_eq!(run("return input", &unchanged), json!({ "result": unchanged }));
    }
    for code in [
        "return JSON.parse(input)",
        "return JSON.parse(input ?? '[]')",
        "const raw = input; return JSON.parse(raw)",
        "return JSON.parse(input, (_, value) => value).concat(JSON.parse('[]'))",
        "// JSON.parse(input)\nreturn input",
    ] {
        assert_eq!(run(code, &json!("[5]")), json!({ "result": [5] }), "{code}");
    }
    let cut_off = run("return input", &json!(r#"["a", "b"#));
    assert_eq!(cut_off["result"], r#"["a", "b"#);
    assert_mentions(&cut_off["warnings"][0], "as text");
}

#[test]
fn a_whole_number_may_have_a_point() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let code = r#"for (const n of [1, 2, 3]) await call({method: "PUT", path: `/aps/00:00:5E:00:53:0${n}/reboot`})"#;
    for two in [json!(2.0), json!("2.0")] {
        simulator.reset_observations();
        user.tool(json!({ "code": code, "max_changes": two }));
        assert_eq!(simulator.counts().changes, 2);
    }
    let ping = user.send("POST", "/mcp", &[], r#"{"jsonrpc":"2.0","id":1.0,"method":"ping"}"#);
    assert_eq!(ping.text, r#"{"jsonrpc":"2.0","id":1.0,"result":{}}"#);
}

#[test]
fn an_unknown_argument_is_ignored_only_if_it_resembles_none_of_ours() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let from_n8n = json!({
        "code": "return 1", "toolCallId": "call_1", "sessionId": "s", "action": "sendMessage", "chatInput": "check the APs",
    });
    let reply = through_both_doors(&user, from_n8n);
    assert_eq!(reply["result"], 1);
    assert_mentions(&reply["warnings"][0], "toolCallId");

    let names = "dryRun dry-run DRY_RUN dryrun dyr_run isDryRun simulate preview plan_only what_if readOnly mode \
                 maxChanges change_limit inputs Code runId controller controller_name Undo reason apply program";
    let by_name = names.split(' ').map(|name| (name, json!("1")));
    let by_value = [
        ("send", json!(false)),
        ("live", json!("False")),
        ("action", json!("dry-run")),
        ("options", json!({ "dry_run": 1 })),
    ];
    let code = r#"await call({method: "PUT", path: "/aps/00:00:5E:00:53:01/reboot"})"#;
    for (name, value) in by_name.chain(by_value) {
        let error = &through_both_doors(&user, json!({ "code": code, "toolCallId": "call_1", name: value }))["error"];
        assert_eq!(error["code"], "invalid_arguments", "{name}");
        assert_mentions(error["message"].as_str().unwrap(), &format!("unknown argument \"{name}\""));
    }
    assert_eq!(simulator.counts().changes, 0);
}

#[test]
fn the_tool_types_every_argument_and_hints_at_what_the_token_may_do() {
    let app = TestApp::start();
    let request = modern(json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" })).to_string();
    for (access, only_reads) in [(READ, true), (WRITE, false)] {
        let user = app.user_without_controller(access);
        let list = &user.send("POST", "/mcp", &[MODERN[0], ("mcp-method", "tools/list")], &request).json()["result"];
        assert_eq!(list["cacheScope"], "private");
        let hints = &list["tools"][0]["annotations"];
        let hints = ["readOnlyHint", "idempotentHint", "destructiveHint"].map(|hint| hints[hint].as_bool());
        assert_eq!(hints, [only_reads, only_reads, !only_reads].map(Some));
        let schema = &list["tools"][0]["inputSchema"];
        assert!(schema["properties"].as_object().unwrap().values().all(|argument| argument.get("type").is_some()));
        assert_eq!(schema.get("additionalProperties"), None);
    }
}

#[test]
fn initialize_agrees_on_a_version_whatever_its_header_says() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    for (asked, agreed) in [("2024-11-05", "2024-11-05"), ("2026-07-28", "2025-11-25"), ("2099-01-01", "2025-11-25")] {
        let hello =
            json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": { "protocolVersion": asked } });
        for headers in [&[][..], &[("mcp-protocol-version", asked)]] {
            assert_eq!(
                user.send("POST", "/mcp", headers, hello.to_string()).json()["result"]["protocolVersion"],
                agreed
            );
        }
    }
    let call = tool_call(json!({ "code": "return 7" })).to_string();
    let send = |version| user.send("POST", "/mcp", &[("mcp-protocol-version", version)], &call).json();
    assert_eq!(send("2024-11-05")["result"]["content"][0]["text"], r#"{"result":7}"#);
    assert_eq!(send("2099-01-01")["error"]["code"], -32022);
}

#[test]
fn only_2025_03_26_takes_batches() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let batch = json!([tool_call(json!({ "code": "return 7" })), notification, { "jsonrpc": "2.0", "id": "p", "method": "ping" }, 5]);
    let replies = user.send("POST", "/mcp", &[], batch.to_string()).json();
    assert_eq!(replies[0]["result"]["content"][0]["text"], r#"{"result":7}"#);
    assert_eq!((&replies[1]["id"], &replies[2]["error"]["code"]), (&json!("p"), &json!(-32600)));
    assert_eq!(user.send("POST", "/mcp", &[], json!([notification]).to_string()).status, 202);
    assert_eq!(user.send("POST", "/mcp", &[], json!(vec![notification; 21]).to_string()).status, 400);
    assert_eq!(user.send("POST", "/mcp", &[("mcp-protocol-version", "2025-06-18")], batch.to_string()).status, 400);
}

#[test]
fn a_modern_name_may_come_in_base64() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let body = modern(tool_call(json!({ "code": "1" }))).to_string();
    let send = |name| user.send("POST", "/mcp", &[MODERN[0], MODERN[1], ("mcp-name", name)], &body).json();
    assert_eq!(send("=?base64?Y29kZV9tb2Rl?=")["result"]["resultType"], "complete");
    assert_eq!(send("=?base64?b3RoZXI=?=")["error"]["code"], -32020);
}

#[test]
fn hanging_up_cancels_a_modern_run_and_not_a_legacy_one() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    for (is_modern, ending, changes) in [(true, "cancelled", 0), (false, "ok", 1)] {
        simulator.reset_observations();
        let wait = if is_modern { 15_000 } else { 300 };
        let code = format!(
            r#"await call({{path: "/rkszones"}}); await sleep({wait});
               await call({{method: "PUT", path: "/aps/00:00:5E:00:53:01/reboot"}})"#
        );
        let stream = start_run(&user, &code, is_modern);
        eventually("it starts", || simulator.requests().iter().any(|request| request.path.ends_with("/rkszones")));
        drop(stream);
        let counted = format!(r#"szmcp_runs_total{{outcome="{ending}"}} 1"#);
        eventually("it ends", || app.rooms().services.metrics.render().contains(&counted));
        assert_eq!(simulator.counts().changes, changes);
    }
}

#[test]
fn the_description_fits_every_client_and_its_example_works() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let list = user.send("POST", "/mcp", &[], r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#).json();
    let description = list["result"]["tools"][0]["description"].as_str().unwrap();
    assert!(description.chars().count() < 2_048);
    let example = description.split("Example:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    assert_eq!(user.result(example)[0]["status"], "Offline");
}
