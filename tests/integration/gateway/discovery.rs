//! The catalog comes from each user's own controller.

use std::time::Duration;

use bytesize::ByteSize;
use serde_json::{Value, json};
use sz_mcp::simulator::{Options, Service, Simulator, Swagger};

use crate::support::app::{READ, TestApp, simulator, small};
use crate::support::{assert_mentions, shared};

const TAGS: &str = r#"return (await list_tags({surface: "wsg"})).results.map((each) => each.tag)"#;

fn document(tag: &str, host: &str, definitions: Value) -> Swagger {
    let get = json!({ "tags": [tag], "responses": { "200": { "schema": { "$ref": "#/definitions/d0" } } } });
    let document =
        json!({ "swagger": "2.0", "host": host, "paths": { "/things": { "get": get } }, "definitions": definitions });
    Swagger::Replaced(document.to_string().into())
}

fn downloads(simulator: &Simulator) -> usize {
    simulator.requests().iter().filter(|request| request.path == "/wsg/apiDoc/openapi").count()
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn every_operation_of_both_real_documents_has_details() {
    let Some(switch_spec) = shared::path("smartzone/switchm-v9_1-derived.json") else { return };
    let app = TestApp::with_limits(|limits| limits.run_wall_clock = Duration::from_secs(120));
    for (name, operations) in [("wsg-v13_1.json", 1116), ("wsg-v11_1.json", 1109)] {
        let spec = shared::path(&format!("smartzone/{name}"));
        let simulator = Simulator::start(Options { spec, switch_spec: Some(switch_spec.clone()), ..small() }).unwrap();
        let described = app.user(&simulator, READ).result(
            r#"const described = {wsg: new Set(), switchm: new Set()};
               for (const {surface, tag} of (await list_tags()).results)
                 for (const {method, path} of (await list_endpoints_by_tag({surface, tag, limit: 200})).results)
                   if ((await get_endpoint_details({surface, method, path})).responses) described[surface].add(method + path);
               return [described.wsg.size, described.switchm.size > 100]"#,
        );
        assert_eq!(described, json!([operations, true]));
    }
}

#[test]
fn a_document_is_parsed_once_for_all_who_have_it_and_survives_a_restart() {
    let mut app = TestApp::start();
    let simulators = [simulator(), simulator(), simulator()];
    let mut users = Vec::new();
    for (simulator, (tag, host)) in simulators.iter().zip([("Same", "a"), ("Same", "b"), ("Other", "a")]) {
        simulator.set_swagger(Service::Wireless, document(tag, host, json!({})));
        simulator.set_swagger(Service::Switches, Swagger::Hidden);
        users.push(app.user(simulator, READ));
        assert_eq!(users.last().unwrap().result(TAGS), json!([tag]));
    }
    assert_eq!(app.rooms().services.metrics.catalogs.get(), 2);
    app.restart();
    assert_eq!((users[0].result(TAGS), downloads(&simulators[0])), (json!(["Same"]), 1));
    assert_eq!(simulators[0].counts().logons, 0);
}

#[test]
fn an_upgrade_is_noticed_at_the_next_logon_or_within_the_hour() {
    let app = TestApp::on_sled(|settings| settings.limits.catalog_refresh_wait = Duration::from_secs(15));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let code = format!(r#"await call({{path: "/rkszones"}}); {TAGS}"#);
    let before = user.result(&code);
    simulator.set_swagger(Service::Wireless, document("Upgraded", "", json!({})));
    assert_eq!(user.result(&code), before);
    simulator.set_versions(&["v13_1", "v14_0"]);
    simulator.expire_tickets();
    assert_eq!(user.result(&code), json!(["Upgraded"]));
    simulator.set_swagger(Service::Wireless, document("Patched", "", json!({})));
    app.clock.advance(Duration::from_secs(3600));
    assert_eq!(user.result(TAGS), json!(["Patched"]));
    assert_eq!(std::fs::read_dir(app.settings.data_dir.join("documents")).unwrap().count(), 3, "the first is swept");
}

#[test]
fn call_works_without_a_usable_document_and_discovery_says_why() {
    let app = TestApp::with_limits(|limits| limits.swagger_size = ByteSize::mib(1));
    let simulator = simulator();
    let padded = |length: usize| {
        Swagger::Replaced(
            format!("{}{}", r#"{"swagger":"2.0","paths":{"/a":{"get":{}}}}"#, " ".repeat(length - 43)).into(),
        )
    };
    for (served, why) in [
        (Swagger::Hidden, "serves no Swagger document"),
        (Swagger::Replaced("<html>".into()), "cannot be read"),
        (Swagger::Replaced("[".repeat(100_000).into()), "cannot be read"),
        (padded((1 << 20) + 1), "more than 1,048,576 bytes"),
    ] {
        simulator.set_swagger(Service::Wireless, served);
        simulator.reset_observations();
        let user = app.user(&simulator, READ);
        assert_mentions(&user.run(TAGS)["error"]["message"], why);
        assert_mentions(&user.run("await search_endpoints({query: 'zones'})")["warnings"], why);
        assert_eq!(user.call(json!({ "method": "POST", "path": "/query/ap", "body": {} }))["status"], 200);
        assert_eq!(downloads(&simulator), 1);
    }
    simulator.set_swagger(Service::Wireless, padded(1 << 20));
    assert!(app.user(&simulator, READ).result(TAGS).is_array());
}

#[test]
fn references_that_explode_are_refused() {
    let app = TestApp::start();
    let simulator = simulator();
    let level = |depth: usize| {
        let members = (0..30).map(|n| (format!("p{n}"), json!({ "$ref": format!("#/definitions/d{}", depth + 1) })));
        (format!("d{depth}"), json!({ "type": "object", "properties": Value::from_iter(members) }))
    };
    simulator.set_swagger(Service::Wireless, document("Bomb", "", (0..12).map(level).collect()));
    let user = app.user(&simulator, READ);
    let details = |depth: u32| {
        user.run(&format!(
            r#"await get_endpoint_details({{method: "GET", path: "/things", depth: {depth}}}); return 1"#
        ))
    };
    assert_eq!(details(1)["result"], 1);
    assert_mentions(&details(10)["error"]["message"], "expand to more than 1,048,576 bytes");
    assert_mentions(&details(11)["error"]["message"], "10");
}

#[test]
fn a_bare_string_is_enough_and_a_refusal_names_its_line() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let found = user
        .result(r#"return Promise.all(["GET /aps", "/aps/{apMac}", "addAps"].map((it) => get_endpoint_details(it)))"#);
    let paths = found.as_array().unwrap().iter().map(|details| details["path"].clone());
    assert_eq!(Value::from_iter(paths), json!(["/aps", "/aps/{apMac}", "/aps"]));

    let error = &user.run("const tag = 'zonez';\nawait list_endpoints_by_tag(tag);\nreturn 1")["error"];
    assert_eq!(
        (error["message"].as_str().unwrap().matches("zonez").count(), &error["line"]),
        (1, &json!(2)),
        "{error}"
    );
}
