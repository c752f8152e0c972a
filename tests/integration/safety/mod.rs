//! What a program cannot do, through `/mcp` against the simulator.

mod every_operation;
mod levels;
mod masking;
mod plans;
mod quotas;
mod resets;

use serde_json::{Value, json};
use sz_mcp::model::Access;
use sz_mcp::simulator::Simulator;

use crate::support::app::{TestApp, User, simulator};
use crate::support::assert_mentions;
use crate::support::client::Client;

pub const AP: &str = "/aps/00:00:5E:00:53:01";

pub fn start(access: Access) -> (TestApp, Simulator, User) {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, access);
    (app, simulator, user)
}

/// A change that succeeds any number of times.
pub fn rename(name: &str) -> Value {
    json!({ "method": "PATCH", "path": AP, "body": { "name": name } })
}

/// The path of a WLAN with this name.
pub fn wlan(client: &Client, name: &str) -> String {
    let program = "const found = (await call({method: 'POST', path: '/query/wlan', body: {limit: 1000}})).body.list
                       .find(wlan => wlan.name === input);
                   return `/rkszones/${found.zoneId}/wlans/${found.wlanId}`";
    client.tool(json!({ "code": program, "input": name }))["result"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_refused(client: &Client, request: Value, why: &str) {
    let reply = client.call(request.clone());
    assert_eq!((&reply["status"], &reply["error"]), (&json!(0), &json!("not_permitted")), "{request}: {reply}");
    assert_mentions(reply["message"].as_str().unwrap(), why);
}
