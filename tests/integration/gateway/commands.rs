//! `serve`, `demo`, `simulator` and `run`, as a user types them.

use std::fs;

use serde_json::{Value, json};
use sz_mcp::config::Settings;

use crate::support::app::simulator;
use crate::support::assert_mentions;
use crate::support::client::http;
use crate::support::process::{Server, command, finish};

const REBOOT: &str = r#"return call({method: "PUT", path: "/aps/00:00:5E:00:53:01/reboot"})"#;

fn small_demo() -> Server {
    Server::start(&mut command(&["demo", "--aps", "5", "--clients", "5"]))
}

fn run(demo: &Server, flags: &[&str], code: impl AsRef<[u8]>) -> (bool, String, String) {
    let mut run = command(&["run", "-"]);
    finish(run.args(flags).env("SZMCP_URL", demo.fact("mcp_url")).env("SZMCP_TOKEN", demo.fact("token")), code)
}

#[test]
fn the_demo_on_another_controller_asks_for_the_pin_reads_only_and_keeps_its_account() {
    let folder = tempfile::tempdir().unwrap();
    let simulator = simulator();
    let demo = |flags: &[&str]| {
        let mut demo = command(&["demo", "--controller", &format!("{}/wsg/ ", simulator.url().to_uppercase())]);
        demo.args(flags).arg("--data-dir").arg(folder.path());
        demo.env("SZ_USERNAME", simulator.username()).env("SZ_PASSWORD", simulator.password());
        demo
    };
    let (started, _, error) = finish(&mut demo(&[]), "");
    assert!(!started && simulator.counts().requests == 0);
    assert_mentions(error, &format!("--pin {}", simulator.pin()));

    let pin = simulator.pin().to_uppercase();
    let first = Server::start(&mut demo(&["--pin", &pin]));
    assert_eq!(first.client().call(json!({ "path": "/rkszones" }))["status"], 200);
    assert_eq!(first.client().result(REBOOT)["error"], "not_permitted");
    let password = first.facts["password"].clone();
    let read_token = first.fact("token").to_owned();
    drop(first);

    let second = Server::start(&mut demo(&["--pin", &pin, "--access", "write"]));
    assert_eq!((&second.facts["password"], &second.client().result(REBOOT)["status"]), (&password, &json!(204)));
    assert_eq!(
        http("POST", second.fact("mcp_url"), &[("authorization", &format!("Bearer {read_token}"))], "{}").status,
        401
    );
    assert_eq!(simulator.counts().logons, 1, "unchanged credentials are not saved again");
}

#[test]
fn the_simulator_command_prints_what_the_demo_needs() {
    let simulator = Server::start(&mut command(&["simulator", "--aps", "7", "--clients", "3"]));
    assert_mentions(fs::read_to_string(simulator.fact("certificate")).unwrap(), "BEGIN CERTIFICATE");
    let url = simulator.fact("url").replace("127.0.0.1", "localhost");
    let mut demo = command(&["demo", "--controller", &url]);
    demo.env("SZ_USERNAME", simulator.fact("username")).env("SZ_PASSWORD", simulator.fact("password"));
    // No pin: the certificate is verified as a public one is.
    let demo = Server::start(demo.env("SSL_CERT_FILE", simulator.fact("certificate")));
    assert_eq!(demo.client().call(json!({ "path": "/aps" }))["body"]["totalCount"], 7);
}

#[test]
fn logs_are_json_and_hold_no_query_string_token_or_ticket() {
    let demo = Server::start(command(&["demo", "--aps", "5", "--clients", "5"]).env("SZMCP_LOG__LEVEL", "trace"));
    demo.client().result(REBOOT);
    http("GET", &format!("{}/mcp?code=one-time-code", demo.fact("url")), &[], "");
    let log = demo.log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["route"] == "/mcp" && line["status"] == 401), "{log}");
    for secret in ["one-time-code", demo.fact("token"), demo.fact("password"), "ST-", "reboot"] {
        assert!(!log.contains(secret), "{secret} is in {log}");
    }
    assert_mentions(http("GET", demo.fact("metrics_url"), &[], "").text, r#"szmcp_runs_total{outcome="ok"} 1"#);
}

#[test]
fn bad_settings_name_the_key_and_the_example_file_is_valid() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("settings.toml");
    let refusal = |settings: &str, variable: (&str, &str)| {
        fs::write(&file, settings).unwrap();
        let (started, _, error) = finish(command(&["serve", "--config"]).arg(&file).env(variable.0, variable.1), "");
        assert!(!started);
        error
    };
    assert_mentions(refusal("[limits]\r\nrun_cpus = '1s'", ("SZMCP_TOKEN", "ignored")), "run_cpus");
    assert_mentions(refusal("\u{feff}public_url = 'sz.example.com'", ("SZMCP_URL", "ignored")), "public_url");
    assert_mentions(refusal("", ("SZMCP_LISTN", "x")), "listn");
    assert_mentions(refusal("limits.runs_per_user = 0", ("SZMCP_URL", "ignored")), "runs_per_user");
    assert_mentions(refusal("", ("SZMCP_LIMITS__RUN_MEMORY", "256")), "with a unit");
    assert_mentions(
        refusal("", ("SZMCP_TRUSTED_PROXIES", "192.0.2.1, 192.0.2.0/24, proxy")),
        r#""proxy": expected an IP"#,
    );
    let oidc = "[oidc]\nissuer = 'https://id.example.com'\nclient_secret = 90210";
    let unquoted = refusal(oidc, ("SZMCP_OIDC__CLIENT_ID", "007"));
    assert!(unquoted.contains("client_secret must be text") && !unquoted.contains("90210"), "{unquoted}");
    let digits = format!("limits.runs_per_user = 0\n{oidc}\nclient_id = 'a'");
    assert_mentions(refusal(&digits, ("SZMCP_OIDC__CLIENT_SECRET", "007")), "runs_per_user");
    assert_mentions(finish(&mut command(&["demo", "--listen", "0.0.0.0:0"]), "").2, "loopback only");

    let example = include_str!("../../../config/sz-mcp.toml");
    let uncommented = example.lines().filter_map(|line| line.strip_prefix('#').filter(|rest| !rest.starts_with(' ')));
    fs::write(&file, uncommented.collect::<Vec<_>>().join("\n")).unwrap();
    assert_eq!(Settings::load(Some(&file)).unwrap().controllers.allow.len(), 1);
}

#[test]
fn run_prints_tables_or_json_and_fails_with_the_program() {
    let demo = small_demo();
    let (ok, table, log) = run(&demo, &[], "\u{feff}console.log('hi');\r\nreturn [{ssid: '\\x1b[2J'}, {vlan: 7}]");
    assert!(ok && log == "hi\n" && !table.contains('\x1b'));
    assert_eq!(table.split_whitespace().collect::<Vec<_>>(), ["ssid", "vlan", r"\u001b[2J", "7"]);
    assert_mentions(run(&demo, &["--dry-run", "--json"], REBOOT).1, r#""outcome":"planned""#);

    let (ok, _, error) = run(&demo, &[], "const zone = null;\n  zone.name");
    assert!(!ok && error.starts_with("error: runtime_error at line 2"), "{error}");
    assert_mentions(finish(&mut command(&["run", "-"]), "1").2, "set SZMCP_TOKEN");
    assert_mentions(
        finish(command(&["run", "-"]).env("SZMCP_URL", demo.fact("url")).env("SZMCP_TOKEN", "x"), "1").2,
        "SZMCP_TOKEN",
    );
}
