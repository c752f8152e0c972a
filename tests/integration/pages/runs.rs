//! `/api/v1/runs`, `/api/v1/quota`, and the commands that use a gateway.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::newcomer;
use crate::support::app::{READ, TestApp, WRITE, simulator};
use crate::support::assert_mentions;
use crate::support::client::tool_call;
use crate::support::process::{command, finish};

const CREATE: &str = "return call({ method: 'POST', path: '/domains', body: { name: input } })";

#[test]
fn a_session_chooses_each_runs_access_and_a_token_can_only_lower_its_own() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let browser = app.browser(user.id);
    let arguments = |name: &str| json!({ "code": CREATE, "input": name });
    let by_session = |query: &str| browser.fetch("POST", &format!("/api/v1/runs{query}"), arguments("one")).json();
    assert_eq!(by_session("")["result"]["error"], "not_permitted");
    assert_eq!(by_session("?level=write")["calls"]["changes"][0]["status"], 201);

    let by_token = |query: &str| user.send("POST", &format!("/api/v1/runs{query}"), &[], arguments("two").to_string());
    assert_eq!(by_token("?level=read").json()["result"]["error"], "not_permitted");
    assert_eq!(["?level=admin", "?secrets=true", "?levle=read"].map(|query| by_token(query).status), [403, 403, 400]);
    assert_eq!(simulator.counts().changes, 1);
    assert_mentions(by_token("").header("ratelimit"), "r=48;");

    let quota =
        |flags: &[&str]| finish(command(flags).env("SZMCP_URL", &app.url).env("SZMCP_TOKEN", &user.token), "").1;
    assert_eq!(serde_json::from_str::<Value>(&quota(&["quota", "--json"])).unwrap(), user.result("return quota()"));
    assert_mentions(
        quota(&["quota"]).split_whitespace().collect::<Vec<_>>().join(" "),
        "today 50 2 48 this month 500 2 498",
    );
}

#[test]
fn the_status_says_whether_the_program_started() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let run = |body: &str| {
        let reply = user.send("POST", "/api/v1/runs", &[], body);
        (reply.status, reply.json()["error"]["code"].take())
    };
    assert_eq!(run("\u{feff}{\"code\": \"return 1\"}\r\n"), (200, Value::Null));
    assert_eq!(run(r#"{"code": "throw 1"}"#), (200, json!("runtime_error")));
    assert_eq!(run("return 1"), (400, json!("invalid_arguments")));
    assert_eq!(run(&json!({ "code": "1", "input": "x".repeat(1 << 19) }).to_string()).0, 200);
    assert_eq!(run(&json!({ "code": "1".repeat(20_001) }).to_string()), (400, json!("code_too_long")));
    assert_eq!(newcomer(&app).1.fetch("POST", "/api/v1/runs", json!({ "code": "1" })).status, 409);
}

#[test]
fn the_bridge_configuration_that_demo_prints_works_as_it_is() {
    let mut demo = command(&["demo", "--listen", "127.0.0.1:0", "--aps", "60", "--clients", "60"]);
    let folder = tempfile::tempdir().unwrap();
    let mut demo =
        demo.arg("--data-dir").arg(folder.path()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let lines = BufReader::new(demo.stdout.take().unwrap()).lines().map(Result::unwrap);
    let printed: String = lines.skip_while(|line| line != "  {").take_while(|line| !line.is_empty()).collect();
    let answered = serde_json::from_str::<Value>(&printed).map(|printed| {
        let server = &printed["mcpServers"]["smartzone"];
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let env = server["env"].as_object().into_iter().flatten().map(|(name, value)| (name, text(value)));
        let mut bridge = Command::new(text(&server["command"]));
        finish(bridge.arg(text(&server["args"][0])).envs(env), tool_call(json!({ "code": "return 6 * 7" })).to_string())
            .1
    });
    demo.kill().and_then(|()| demo.wait()).unwrap();
    assert_mentions(answered.unwrap(), r#"result\":42"#);
}

#[test]
fn advice_to_a_person_names_no_token_and_no_argument_of_the_tool() {
    let app = TestApp::with_limits(|limits| {
        limits.run_wall_clock = std::time::Duration::from_secs(3);
        limits.background_runs_per_user = 1;
    });
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let browser = app.browser(user.id);
    let change = "await call({method: 'PATCH', path: '/aps/00:00:5E:00:53:01', body: {name: 'Lobby'}});";
    let waits = json!({ "code": "await sleep(600_000)", "background": true });
    for (access, arguments, advice) in [
        ("read", json!({ "code": change }), "beside Run"),
        (
            "read",
            json!({ "code": "await call({method: 'POST', path: '/query/dpsk', body: {fullTextSearch: {value: 'a'}}})" }),
            "beside Run",
        ),
        ("write", json!({ "code": change, "max_changes": 0 }), "Input and limits"),
        ("write", json!({ "code": format!("{change} await sleep(600_000)") }), "Background ticked"),
        ("read", waits.clone(), "running"),
        ("read", waits, "History shows your background runs"),
    ] {
        let mut reply = browser.fetch("POST", &format!("/api/v1/runs?level={access}&wait=0"), arguments).json();
        reply.as_object_mut().unwrap().remove("run_id");
        assert_mentions(&reply, advice);
        for word in ["token", "run_id", "max_changes", "background: true", "The user"] {
            assert!(!reply.to_string().contains(word), "{word}: {reply}");
        }
    }
    assert_mentions(user.run(change), "with a new token");
}
