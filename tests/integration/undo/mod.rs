//! What each change changed, whether it held, and taking it back: through the tool, against the simulator.

mod diffs;
mod kills;
mod runs;
mod stored_change;
mod update;

use serde_json::{Value, json};
use sz_mcp::simulator::Simulator;

use crate::support::client::Client;

fn patch(path: &str, body: Value) -> Value {
    json!({ "method": "PATCH", "path": path, "body": body })
}

fn vlan(path: &str, vlan: u32) -> Value {
    patch(path, json!({ "vlan": { "accessVlan": vlan } }))
}

/// The tool's reply to these requests, sent one after another.
fn send(client: &Client, requests: &[Value]) -> Value {
    client.tool(json!({ "code": "for (const request of input) await call(request)", "input": requests }))
}

fn read(client: &Client, path: &str) -> Value {
    client.call(json!({ "path": path }))["body"].clone()
}

fn first_change(reply: &Value) -> &Value {
    &reply["calls"]["changes"][0]
}

/// Waits for as long as the undo takes.
fn undo_with(client: &Client, run: &Value, mut arguments: Value) -> Value {
    arguments["undo"] = run["run_id"].clone();
    let mut reply = client.tool(arguments);
    while reply["status"] == "running" {
        reply = client.tool(json!({ "run_id": reply["run_id"] }));
    }
    reply
}

fn undo(client: &Client, run: &Value) -> Value {
    undo_with(client, run, json!({}))
}

#[track_caller]
fn assert_whole(reply: &Value) {
    assert!(reply.get("error").is_none() && reply.get("partial").is_none(), "{reply:#}");
}

/// How often the simulator has been asked for this, in any API version.
fn count(simulator: &Simulator, method: &str, path: &str) -> usize {
    simulator.requests().iter().filter(|request| request.method == method && request.path.ends_with(path)).count()
}
