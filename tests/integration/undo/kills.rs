//! Reversible changes and then their undo give the first configuration, wherever the gateway is killed in either.

use std::path::Path;

use serde_json::{Value, json};
use sz_mcp::simulator::{Options, Simulator};

use super::{assert_whole, undo};
use crate::reversal::{named_differences, needs_its_reply};
use crate::simulator::client::small_and_real;
use crate::support::changes::{Generator, catalog_of};
use crate::support::client::{tool_call, try_http};
use crate::support::eventually;
use crate::support::process::{Server, demo_command};

const CHANGES: usize = 20;
const PROGRAM: &str = "for (const request of input) await call(request)";

fn start(simulator: &Simulator, folder: &Path) -> Server {
    Server::start(demo_command(simulator, folder, "admin").env("SZMCP_LIMITS__CONTROLLER_TESTS", "1000"))
}

/// `kill -9`, once the controller has had this many more requests or the tool has replied.
fn kill_during(gateway: Server, simulator: &Simulator, arguments: Value, requests: usize) {
    let url = gateway.fact("mcp_url").to_owned();
    let bearer = format!("Bearer {}", gateway.fact("token"));
    let headers = [("authorization", bearer.as_str()), ("content-type", "application/json")];
    let last = simulator.counts().requests + requests;
    std::thread::scope(|scope| {
        let asking =
            scope.spawn(|| try_http("POST", &url, &headers, tool_call(arguments).to_string().as_bytes()).is_ok());
        while simulator.counts().requests < last && !asking.is_finished() {
            std::thread::yield_now();
        }
        drop(gateway);
    });
    eventually("the controller has dealt with what arrived", || simulator.counts().in_flight == 0);
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_run_and_its_undo_may_each_be_killed_at_any_point() {
    let setting = |name, default| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    let seed = setting("UNDO_SEED", 1);
    let options = Options { aps: 6, clients: 0, switches: 1, ..small_and_real().unwrap() };
    let source = std::fs::read(options.spec.as_ref().unwrap()).unwrap();
    let mut generator = Generator::new(&source, &catalog_of(&source, None), seed);
    let simulator = Simulator::start(options).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut gateway = start(&simulator, folder.path());
    let mut rounds_with_changes = 0;

    for round in 0..setting("UNDO_ROUNDS", 4) {
        let first = simulator.configuration();
        generator.look_at(&first);
        let mut requests = Vec::new();
        let mut operation = generator.any();
        while requests.len() < CHANGES {
            operation = if generator.random.bool() { generator.near(&operation) } else { generator.any() };
            if let Some(call) = generator.call(&operation).filter(|call| !needs_its_reply(call)) {
                generator.note(&call, None);
                let query: serde_json::Map<_, _> = call.query.into_iter().map(|(name, it)| (name, it.into())).collect();
                requests.push(json!({ "method": call.method, "path": call.path, "query": query, "body": call.body }));
            }
        }
        // Some are irreversible only in the state that they meet.
        requests.retain(|request| {
            let planned = gateway.client().tool(json!({ "code": PROGRAM, "input": [request], "dry_run": true }));
            let change = &planned["calls"]["changes"][0];
            change["outcome"] == "planned" && change.get("irreversible").is_none()
        });

        let sent = simulator.counts().changes;
        let kill_at = generator.random.usize(requests.len()..3 * requests.len());
        kill_during(gateway, &simulator, json!({ "code": PROGRAM, "input": requests }), kill_at);
        gateway = start(&simulator, folder.path());
        let made = simulator.counts().changes - sent;
        if made == 0 {
            continue;
        }
        rounds_with_changes += 1;
        let newest = gateway.client().send("GET", "/api/v1/audit?changes=true&limit=1", &[], "").json();
        let run = json!({ "run_id": newest["results"][0]["id"] });
        kill_during(gateway, &simulator, json!({ "undo": run["run_id"] }), generator.random.usize(1..4 * made + 2));
        gateway = start(&simulator, folder.path());

        let undone = undo(&gateway.client(), &run);
        if !undone["error"]["message"].as_str().is_some_and(|why| why.contains("undone already")) {
            assert_whole(&undone);
        }
        let differences = named_differences(&first.by_name(), &simulator.configuration().by_name());
        assert!(differences.is_empty(), "seed {seed}, round {round}: {differences:#?}");
    }
    assert!(rounds_with_changes > 0);
}
