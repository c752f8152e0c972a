//! What a model or a person meets first: the examples, `--input`, hints, and the pages that explain them.

mod changes;
mod docs;
mod files;
mod hints;
mod input;
mod mistakes;
mod page;
mod reports;

use std::time::Duration;

use clap::ValueEnum;
use serde_json::{Value, json};
use sz_mcp::examples;
use sz_mcp::model::{Access, Level};
use sz_mcp::simulator::{Delays, Options, SECRET_PREFIX, Simulator};

use crate::support::app::{EVERYTHING, TestApp, User};
use crate::support::shared;

const FIRST_AP: &str = "00:00:5E:00:53:01";

/// A network, and a user who sees all of it and so can check what an example did.
struct Lab {
    owner: User,
    app: TestApp,
    simulator: Simulator,
}

fn options() -> Options {
    Options { aps: 250, clients: 600, delays: Delays::all(Duration::from_millis(300)), ..Options::default() }
}

/// Switch Manager keeps the built-in document, since the vendor's for this release is not at hand.
fn vendor_options() -> Option<Options> {
    Some(Options { spec: Some(shared::path("smartzone/wsg-v13_1.json")?), ..options() })
}

fn with_each_document(test: impl Fn(&Lab)) {
    [Some(options()), vendor_options()].into_iter().flatten().for_each(|options| test(&Lab::start(options)));
}

fn sample(name: &str) -> Value {
    match examples::find(name).unwrap().input {
        "" => Value::Null,
        json => serde_json::from_str(json).unwrap(),
    }
}

fn sample_with(name: &str, member: &str, value: impl Into<Value>) -> Value {
    let mut input = sample(name);
    input[member] = value.into();
    input
}

#[track_caller]
fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}

fn sum(list: &Value, member: &str) -> u64 {
    items(list).iter().map(|item| item[member].as_u64().unwrap()).sum()
}

impl Lab {
    fn start(options: Options) -> Lab {
        // Thousands of changes, each recorded durably, are slow in a debug build on a busy machine.
        let app = TestApp::with_limits(|limits| limits.run_wall_clock = Duration::from_secs(120));
        let simulator = Simulator::start(options).unwrap();
        Lab { owner: app.user(&simulator, EVERYTHING), app, simulator }
    }

    /// The tool's reply, through a token with just the access that the example asks for. `more` overrides arguments.
    fn reply(&self, name: &str, more: Value) -> Value {
        let example = examples::find(name).unwrap();
        let mut arguments = json!({ "code": example.code, "input": sample(name), "max_changes": example.max_changes });
        arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let access = Access { level: Level::from_str(example.access, false).unwrap(), secrets: example.secrets };
        let client = self.app.token(self.owner.id, access);
        arguments["background"] = example.background.into();
        let mut reply = client.tool(arguments);
        while reply["status"] == "running" {
            reply = client.tool(json!({ "run_id": reply["run_id"] }));
        }
        assert_eq!(reply["status"].is_string(), example.background, "{reply}");
        reply
    }

    /// The result of a run that must go without an error, a failed call or a warning.
    #[track_caller]
    fn run_on(&self, name: &str, input: Value) -> Value {
        let reply = self.reply(name, json!({ "input": input }));
        let faults = [&reply["error"], &reply["calls"]["failed"], &reply["warnings"]];
        assert!(faults.iter().all(|fault| fault.is_null()), "{name}: {}", json!(faults));
        let text = reply["result"].to_string();
        assert!(!text.contains(SECRET_PREFIX) && !text.contains("[masked]"), "{name} returns secrets: {text}");
        reply["result"].clone()
    }

    #[track_caller]
    fn run(&self, name: &str) -> Value {
        self.run_on(name, sample(name))
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.owner.call(json!({ "path": path }))["body"].clone()
    }

    /// `expression` of `rows`, which are all those of a query.
    #[track_caller]
    fn query(&self, path: &str, expression: &str) -> Value {
        self.owner.result(&format!(
            "const {{list: rows}} = await paginate({{method: 'POST', path: '{path}'}}); return {expression}"
        ))
    }

    /// The path of the item of a list that has this name.
    #[track_caller]
    fn path_of(&self, list: &str, name: &str) -> String {
        let id = self.owner.result(&format!("(await paginate('{list}')).list.find(it => it.name === '{name}').id"));
        format!("{list}/{}", id.as_str().unwrap())
    }

    fn zone(&self, name: &str) -> String {
        self.path_of("/rkszones", name)
    }

    fn wlan(&self, zone: &str, name: &str) -> String {
        self.path_of(&format!("{}/wlans", self.zone(zone)), name)
    }

    fn changes(&self) -> usize {
        self.simulator.changes().len()
    }
}

#[test]
fn a_dry_run_of_every_example_plans_requests_that_fit_the_swagger_and_changes_nothing() {
    with_each_document(|lab| {
        for example in examples::ALL.iter().filter(|example| example.access != "read") {
            let reply = lab.reply(example.name, json!({ "dry_run": true }));
            assert!(reply["error"].is_null(), "{}: {}", example.name, reply["error"]);
            assert!(!reply["warnings"].to_string().contains("fail"), "{}: {}", example.name, reply["warnings"]);
            assert_eq!(reply["calls"]["changes"][0]["outcome"], "planned", "{}", example.name);
            assert!(reply["result"].to_string().contains("planned"), "{}: {}", example.name, reply["result"]);
        }
        assert_eq!(lab.changes(), 0);
    });
}
