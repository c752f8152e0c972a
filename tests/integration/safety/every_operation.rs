//! Every operation of the simulator's documents and of the vendor's, called by a program.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sz_mcp::model::Surface;
use sz_mcp::simulator::{Options, SECRET_PREFIX, Service, Simulator, Swagger};

use crate::simulator::client::{existing_path, trusting};
use crate::support::app::{EVERYTHING, READ, TestApp, small};
use crate::support::client::Client;
use crate::support::process::demo_on;
use crate::support::shared;

/// A pair of documents, and the least that a proof must have covered with them to mean anything.
struct Edition {
    /// The vendor's wireless document. Without one, both are the simulator's own.
    wireless: Option<&'static str>,
    operations: usize,
    queries: usize,
    secret_names: usize,
    changes: usize,
}

const BUILT_IN: Edition = Edition { wireless: None, operations: 100, queries: 10, secret_names: 5, changes: 30 };
const VENDORS: [Edition; 2] = [vendors("wsg-v13_1.json"), vendors("wsg-v11_1.json")];

const fn vendors(wireless: &'static str) -> Edition {
    Edition { wireless: Some(wireless), operations: 1_201, queries: 121, secret_names: 15, changes: 401 }
}

/// The simulator marks every file as a secret. These are a photo, an empty template and public certificates.
const HARMLESS_FILES: [&str; 3] =
    ["/aps/00:00:5E:00:53:01/picture", "/rkszones/downloadDpskCsvSample", "/certstore/defaultCACerts"];

struct Operation {
    request: Value,
    takes_query: bool,
    template: String,
}

/// A simulator that follows the documents, and a request for each of their operations.
fn simulate(edition: &Edition) -> (Simulator, Vec<Operation>) {
    let spec = edition.wireless.map(|name| shared::path(&format!("smartzone/{name}")).unwrap());
    let switch_spec = spec.as_ref().map(|_| shared::path("smartzone/switchm-v9_1-derived.json").unwrap());
    let simulator = Simulator::start(Options { spec, switch_spec, ..small() }).unwrap();
    let mut operations = Vec::new();
    for surface in Surface::ALL {
        let document = served_document(&simulator, surface);
        for (template, methods) in document["paths"].as_object().unwrap() {
            let fill = |segment| if str::starts_with(segment, '{') { "00:00:5E:00:53:01" } else { segment };
            let path = template.split('/').map(fill).collect::<Vec<_>>().join("/");
            for (method, operation) in methods.as_object().unwrap() {
                let parameters = || operation["parameters"].as_array().into_iter().flatten();
                let body = parameters().find(|parameter| parameter["in"] == "body");
                let schema = body.and_then(|body| body["schema"]["$ref"].as_str()).unwrap_or_default();
                let needed = parameters().filter(|it| it["in"] == "query" && it["required"] == true);
                let names = needed.filter_map(|it| it["name"].as_str()).filter(|name| *name != "serviceTicket");
                let query: Value = names.map(|name| (name, "1")).collect();
                operations.push(Operation {
                    request: json!({
                        "surface": surface, "method": method, "path": path, "query": query, "body": body.map(|_| json!({})),
                    }),
                    takes_query: method == "post" && schema.to_lowercase().contains("querycriteria"),
                     template: template.clone(),
                });
            }
        }
    }
    assert!(operations.len() >= edition.operations, "{}", operations.len());
    (simulator, operations)
}

fn served_document(simulator: &Simulator, surface: Surface) -> Value {
    actix::System::new().block_on(async {
        let request = trusting(&simulator.certificate_pem()).get(simulator.url() + surface.swagger_path());
        request.send().await.unwrap().json().limit(64 << 20).await.unwrap()
    })
}

/// The wireless reads again, with ids from the lists above them. The built-in documents give no sample for a made-up id.
fn reads_of_real_objects(client: &Client, operations: &[Operation]) -> Vec<Value> {
    let program = "const found = [];
         for (const template of input) {
             let paths = [''];
             for (const segment of template.split('/').slice(1)) {
                 const fill = async path => segment[0] !== '{' ? [segment]
                     : ((await call({path})).body?.list ?? []).slice(0, 4).map(row => row.id ?? row.mac);
                 paths = (await Promise.all(paths.map(async path => (await fill(path)).map(id => `${path}/${id}`)))).flat();
             }
             found.push(...paths.map(path => ({path})));
         }
         return found";
    let is_read =
        |operation: &&Operation| operation.request["method"] == "get" && operation.request["surface"] == "wsg";
    let templates: Vec<_> =
        operations.iter().filter(is_read).map(|operation| &operation.template).filter(|it| it.contains('{')).collect();
    client.tool(json!({ "code": program, "input": templates }))["result"].as_array().unwrap().clone()
}

/// The wireless reads again, each with the ids of one object that exists.
fn reads_of_first_objects(simulator: &Simulator, operations: &[Operation]) -> Vec<Value> {
    let configuration = simulator.configuration();
    let reads = operations.iter().filter(|it| it.request["method"] == "get" && it.request["surface"] == "wsg");
    let paths = reads.filter(|it| it.template.contains('{') && !it.template.starts_with("/aps/"));
    paths.map(|it| json!({"path": existing_path(&configuration, &it.template)})).collect()
}

/// Each request's status or error, and the names in the marked secrets that its reply held.
fn call_all(client: &Client, requests: &[&Value]) -> Vec<(Value, Vec<String>)> {
    let program = format!(
        r#"return Promise.all(input.map(async request => {{
               const reply = await call(request), text = JSON.stringify(reply);
               return [reply.error ?? reply.status, [...new Set(text.match(/(?<={SECRET_PREFIX})[a-zA-Z]+/g))]];
           }}))"#
    );
    let some = |requests: &[&Value]| {
        let reply = client.tool(json!({ "code": program, "input": requests, "max_changes": 200 }));
        serde_json::from_value::<Vec<_>>(reply["result"].clone()).unwrap_or_else(|_| panic!("{}", reply["error"]))
    };
    requests.chunks(200).flat_map(some).collect()
}

#[test]
fn a_read_token_changes_nothing_in_the_built_in_documents() {
    a_read_token_changes_nothing(&BUILT_IN);
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_read_token_changes_nothing_in_the_vendor_s_documents() {
    VENDORS.iter().for_each(a_read_token_changes_nothing);
}

#[test]
fn no_secret_of_the_built_in_documents_leaks() {
    no_secret_reaches_a_program_the_log_the_audit_or_the_disk(&BUILT_IN);
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn no_secret_of_the_vendor_s_documents_leaks() {
    VENDORS.iter().for_each(no_secret_reaches_a_program_the_log_the_audit_or_the_disk);
}

fn a_read_token_changes_nothing(edition: &Edition) {
    for has_catalog in [true, false] {
        let (simulator, operations) = simulate(edition);
        if !has_catalog {
            simulator.set_swagger(Service::Wireless, Swagger::Hidden);
            simulator.set_swagger(Service::Switches, Swagger::Hidden);
        }
        let app = TestApp::start();
        let before = simulator.digest();
        let requests: Vec<_> = operations.iter().map(|operation| &operation.request).collect();
        let replies = call_all(&app.user(&simulator, READ), &requests);
        assert_eq!((simulator.counts().attempted_changes, simulator.digest()), (0, before));

        let queries = operations.iter().zip(&replies).filter(|(operation, _)| operation.takes_query);
        assert!(queries.clone().count() >= edition.queries, "{}", queries.count());
        for (Operation { request, template, .. }, (ending, _)) in queries {
            if has_catalog || request["path"].as_str().unwrap().starts_with("/query/") {
                // The simulator does not know the made-up ids.
                assert!(*ending == 200 || (template.contains('{') && ending.is_number()), "{request}: {ending}");
            } else {
                assert_eq!(ending, "not_permitted", "{request}");
            }
        }
    }
}

fn no_secret_reaches_a_program_the_log_the_audit_or_the_disk(edition: &Edition) {
    let (simulator, operations) = simulate(edition);
    let app = TestApp::start();
    let trusted = app.user(&simulator, EVERYTHING);
    let folder = tempfile::tempdir().unwrap();
    let gateway = demo_on(&simulator, folder.path(), "admin");
    let masked = gateway.client();
    let real = match edition.wireless {
        None => reads_of_real_objects(&trusted, &operations),
        Some(_) => reads_of_first_objects(&simulator, &operations),
    };
    let requests = real.iter().chain(operations.iter().map(|operation| &operation.request));
    let requests = requests.filter(|request| request["method"] != "delete");
    // A PUT wipes the secrets that it omits, so both callers read before either changes anything.
    let (reads, others): (Vec<_>, Vec<_>) = requests.partition(|request| request["method"] != "put");

    let mut names = BTreeSet::new();
    let mut replies = Vec::new();
    for requests in [reads, others] {
        names.extend(call_all(&trusted, &requests).into_iter().flat_map(|(_, names)| names));
        replies.extend(requests.iter().copied().zip(call_all(&masked, &requests)));
    }
    assert!(names.len() >= edition.secret_names, "the replies hold only {names:?}");
    let is_harmless = |request: &Value| HARMLESS_FILES.iter().any(|path| request["path"] == *path);
    let leaks = replies.into_iter().filter(|(request, (_, names))| !names.is_empty() && !is_harmless(request));
    let leaks: Vec<_> = leaks.map(|(request, (_, names))| format!("{} {names:?}", request["path"])).collect();
    assert!(leaks.is_empty(), "{leaks:#?}");

    // A program may know secrets of its own. `key` is one only on some paths, and files have no field.
    let names = names.iter().filter(|name| !["key", "file", "supportLog", "backup"].contains(&name.as_str()));
    let body: Value = names.map(|name| (name, format!("{SECRET_PREFIX}{name}"))).collect();
    let change = json!({ "method": "PUT", "path": "/nowhere", "body": [body], "query": { "psk": body["password"] } });
    assert_eq!(masked.call(change)["status"], 404);
    let audit = masked.send("GET", "/api/v1/audit.csv", &[], "").text;
    assert!(audit.lines().count() >= edition.changes && audit.contains("/nowhere"), "{audit}");
    assert_eq!(audit.lines().find(|line| line.contains(SECRET_PREFIX)), None);
    assert!(gateway.log().contains("cpu_micros") && !gateway.log().contains(SECRET_PREFIX));
    let disk = std::fs::read(folder.path().join("sled/db")).unwrap();
    let holds = |text: &str| memchr::memmem::find(&disk, text.as_bytes()).is_some();
    assert!(holds("audit_change") && !holds(SECRET_PREFIX) && !holds("/nowhere"));
}
