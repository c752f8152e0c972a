//! `help`, and the text that discovery costs.

use serde_json::{Value, json};
use sz_mcp::simulator::{Options, Simulator};

use crate::support::app::{READ, TestApp, simulator, small};
use crate::support::{assert_mentions, shared};

fn vendor_simulator() -> Option<Simulator> {
    let spec = Some(shared::path("smartzone/wsg-v13_1.json")?);
    Some(Simulator::start(Options { spec, ..small() }).unwrap())
}

#[test]
fn the_description_names_every_topic_and_each_guide_is_short() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let list = user.send("POST", "/mcp", &[], r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#).json();
    let index = user.result("help()");
    let topics = index.as_str().unwrap().trim_start_matches("Topics: ").split('.').next().unwrap();
    assert_mentions(&list["result"]["tools"][0]["description"], &topics.replace(',', ""));
    for topic in topics.split(", ") {
        let guide = user.result(&format!("help('{topic}')"));
        assert!((300..1_200).contains(&guide.as_str().unwrap().len()), "{guide}");
    }
    assert_eq!(user.result("help('Switch')"), user.result("help('switches')"));
    assert_mentions(&user.run("help('xyzzy')")["error"]["message"], topics);
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn the_guides_name_only_operations_and_fields_that_exist() {
    let Some(simulator) = vendor_simulator() else { return };
    let code = r#"
        const topics = (await help()).split(".")[0].replace("Topics: ", "").split(", ");
        const guides = await Promise.all(topics.map(help));
        const lines = [...guides.join("\n").matchAll(/^(GET|POST|PUT|PATCH|DELETE) (\/[^\s:?]+)(.*)$/gm)];
        const strangers = [];
        for (const [, method, path, rest] of lines) {
          const details = JSON.stringify(await get_endpoint_details({method, path, depth: 6}));
          const fields = rest.replace(/(: |, (then|with) ).*|(list|array) of( backups)?/g, "").match(/\w+/g) ?? [];
          strangers.push(...fields.filter(field => !details.includes(field)).map(field => `${path} ${field}`));
        }
        return [lines.length > 50, strangers]"#;
    assert_eq!(TestApp::start().user(&simulator, READ).result(code), json!([true, []]));
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn other_words_find_operations_with_their_fields() {
    let Some(simulator) = vendor_simulator() else { return };
    let app = TestApp::start();
    let user = app.user(&simulator, READ);
    let found = user.result("help('create a radius server in a zone')");
    assert_mentions(&found, "primary!:{ip!,port!:int,sharedSecret!}");
    assert!(found.as_str().unwrap().len() < 1_700, "{found}");
    let deep = user.result("help('set the tx power of an AP')");
    assert_mentions(&deep, "radioConfig:{radio24g:{txPower:");
    assert_mentions(&user.run("(await search_endpoints('order a pizza')).count")["warnings"], "No operation fits");
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_run_gets_the_criteria_of_queries_once() {
    let Some(simulator) = vendor_simulator() else { return };
    let code = "Promise.all(['/query/client', '/alert/alarm/list', '/query/wlan'].map(
                  path => get_endpoint_details({path, format: 'typescript'})))";
    let details = TestApp::start().user(&simulator, READ).result(code);
    let lines = details.as_array().unwrap().iter().filter_map(Value::as_str).flat_map(str::lines);
    let declarations: Vec<_> = lines.filter(|line| line.starts_with("type Criteria")).collect();
    assert!(declarations.len() == 1 && declarations[0].len() < 1_300, "{details}");
    assert_mentions(declarations[0], r#""SSID""#);
    assert_eq!(details.to_string().matches("// Criteria is as for POST /").count(), 2);
}
