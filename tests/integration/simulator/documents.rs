//! The built-in Swagger documents against the routes and the vendor's, and answers from a given document.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Map, Value, json};
use sz_mcp::simulator::{Options, SECRET_PREFIX, Simulator};

use super::client::{Admin, FIRST_AP, existing_path, small, small_and_real, text, with};
use crate::support::shared;

pub(super) const SERVICES: [(&str, &str); 2] = [("", "/wsg/apiDoc/openapi"), ("sw ", "/switchm/api/openapi")];

const POSTS_THAT_READ: [&str; 2] = ["/aps/{apMac}/apPacketCapture/download", "/cloneConfiguration"];

pub(super) async fn fetch(admin: &Admin, url: &str) -> Value {
    admin.raw("GET", url, &Value::Null).await.unwrap().json()
}

pub(super) fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Each method, path and operation, except logon and logoff.
pub(super) fn operations(document: &Value) -> impl Iterator<Item = (&String, &String, &Value)> {
    let paths = members(&document["paths"]).filter(|(path, _)| *path != "/serviceTicket");
    paths.flat_map(|(path, methods)| members(methods).map(move |(method, operation)| (method, path, operation)))
}

/// A request for an operation, with a MAC for every id.
fn line(service: &str, method: &str, path: &str) -> String {
    let segments: Vec<_> =
        path.split('/').map(|segment| if segment.starts_with('{') { FIRST_AP } else { segment }).collect();
    format!("{service}{} {}", method.to_uppercase(), segments.join("/"))
}

pub(super) fn body(operation: &Value) -> &Value {
    items(&operation["parameters"])
        .find(|parameter| parameter["in"] == "body")
        .map_or(&Value::Null, |body| &body["schema"])
}

pub(super) fn is_query(operation: &Value) -> bool {
    body(operation)["$ref"].as_str().is_some_and(|name| name.to_lowercase().contains("querycriteria"))
}

/// A schema with its `$ref` followed and its `allOf` merged.
pub(super) fn flatten(document: &Value, schema: &Value) -> Value {
    if let Some(name) = schema["$ref"].as_str() {
        return flatten(document, document.pointer(&name[1..]).expect(name));
    }
    let mut flat = Map::new();
    let mut properties = Map::new();
    for part in items(&schema["allOf"]).map(|part| flatten(document, part)).chain([schema.clone()]) {
        flat.extend(members(&part).map(|(name, value)| (name.clone(), value.clone())));
        properties.extend(members(&part["properties"]).map(|(name, value)| (name.clone(), value.clone())));
    }
    flat.insert("properties".into(), properties.into());
    flat.into()
}

/// Notes where `own` says something that `real` does not.
fn compare(
    documents: [&Value; 2],
    own: &Value,
    real: &Value,
    at: &str,
    is_request: bool,
    faults: &mut BTreeSet<String>,
) {
    let own = flatten(documents[0], own);
    let real = flatten(documents[1], real);
    if own["type"] != real["type"] && !(real["type"].is_null() && own["type"] == "object") {
        faults.insert(format!("{at} is {} but should be {}", own["type"], real["type"]));
    }
    if real["enum"].is_array() && !items(&own["enum"]).all(|choice| items(&real["enum"]).any(|real| real == choice)) {
        faults.insert(format!("{at} allows more than {}", real["enum"]));
    }
    if is_request && items(&own["required"]).collect::<HashSet<_>>() != items(&real["required"]).collect() {
        faults.insert(format!("{at} should require {}", real["required"]));
    }
    if own["items"].is_object() {
        compare(documents, &own["items"], &real["items"], at, is_request, faults);
    }
    for (name, field) in members(&own["properties"]) {
        match real["properties"].get(name) {
            Some(real) => compare(documents, field, real, &format!("{at}.{name}"), is_request, faults),
            None => drop(faults.insert(format!("{at}.{name} does not exist"))),
        }
    }
}

/// Notes where a value lacks a schema's fields or types, nulls aside.
fn check_fit(document: &Value, schema: &Value, value: &Value, at: &str, faults: &mut Vec<String>) {
    let schema = flatten(document, schema);
    let fits = match (schema["type"].as_str(), value) {
        (_, Value::Null) | (None, _) | (Some("string"), Value::String(_)) | (Some("boolean"), Value::Bool(_)) => true,
        (Some("array"), Value::Array(_)) | (Some("object"), Value::Object(_)) | (Some("number"), Value::Number(_)) => {
            true
        }
        (kind, _) => kind == Some("integer") && value.is_i64(),
    };
    let is_allowed = value.is_null() || schema["enum"].as_array().is_none_or(|choices| choices.contains(value));
    if !(fits && is_allowed) {
        faults.push(format!("{at}: {value} is not {} {}", schema["type"], schema["enum"]));
    }
    items(value).take(3).for_each(|item| check_fit(document, &schema["items"], item, at, faults));
    for (name, field) in members(&schema["properties"]).filter(|_| value.is_object()) {
        check_fit(document, field, value.get(name).expect(name), &format!("{at}.{name}"), faults);
    }
}

pub(super) fn success(operation: &Value) -> (&String, &Value) {
    members(&operation["responses"]).find(|(status, _)| status.starts_with('2')).unwrap()
}

/// Calls every operation, checks each success against its schema, and gives back those that changed the state.
async fn call_everything(admin: &Admin, service: &str, document: &Value, replies: &mut String) -> Vec<String> {
    let mut changing = Vec::new();
    let mut faults = Vec::new();
    let configuration = admin.simulator.configuration();
    // The reads come first, while the objects are still whole.
    let (reads, others): (Vec<_>, Vec<_>) = operations(document).partition(|(method, ..)| *method == "get");
    for (method, path, operation) in reads.into_iter().chain(others) {
        let line = match method.as_str() {
            "get" => line(service, method, &existing_path(&configuration, path)),
            _ => line(service, method, path),
        };
        let before = admin.simulator.counts().attempted_changes;
        // The first AP must outlive the walk.
        let line = if method == "delete" { line.replace(FIRST_AP, "00:00:5E:00:53:09") } else { line };
        let reply = admin.send(&line, json!({})).await;
        assert!(
            reply.status != 405 && (reply.status != 404 || reply.json()["errorCode"] == 211),
            "{line} is not served"
        );
        if admin.simulator.counts().attempted_changes > before {
            changing.push(format!("{method} {path}"));
        }
        let (status, response) = success(operation);
        if reply.status < 300 && !reply.bytes.is_empty() && flatten(document, &response["schema"])["type"] != "file" {
            assert_eq!(reply.status.to_string(), *status, "{line}");
            check_fit(document, &response["schema"], &reply.json(), &line, &mut faults);
            replies.push_str(&String::from_utf8_lossy(&reply.bytes));
        }
        assert!(!is_query(operation) || path.contains('{') || reply.status == 200, "{line}: {:?}", reply.bytes);
    }
    assert!(faults.is_empty(), "{faults:#?}");
    changing
}

#[test]
fn the_built_in_documents_describe_what_is_served_and_no_more() {
    with(small(), async |admin| {
        for (service, url) in SERVICES {
            let document = fetch(admin, url).await;
            let changing = call_everything(admin, service, &document, &mut String::new()).await;
            let mut ids = HashSet::new();
            for (method, path, operation) in operations(&document) {
                let reads = method == "get" || is_query(operation) || POSTS_THAT_READ.contains(&path.as_str());
                assert_ne!(changing.contains(&format!("{method} {path}")), reads, "{method} {path}");
                assert!(ids.insert(text(&operation["operationId"])), "{method} {path}");
            }
            for (_, definition) in members(&document["definitions"]) {
                compare([&document; 2], definition, definition, "", false, &mut BTreeSet::new());
            }
        }
        assert_eq!(admin.send("GET /system/systemTime", Value::Null).await.refusal(), (404, 301));
        assert_eq!(admin.send("DELETE /query/ap", Value::Null).await.status, 405);
    });
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn the_built_in_documents_are_part_of_the_vendors() {
    let Some(Options { spec: Some(spec), switch_spec: Some(switch_spec), .. }) = small_and_real() else { return };
    let [real, real_switches] =
        [spec, switch_spec].map(|path| std::fs::read_to_string(path).unwrap().parse::<Value>().unwrap());
    with(small(), async |admin| {
        let own = fetch(admin, SERVICES[0].1).await;
        let mut faults = BTreeSet::new();
        for (method, path, operation) in operations(&own) {
            let at = format!("{method} {path}");
            let theirs = &real["paths"][path][method];
            assert!(theirs.is_object(), "{at} does not exist");
            assert_eq!(success(operation).0, success(theirs).0, "{at}");
            for parameter in items(&operation["parameters"]).filter(|parameter| parameter["in"] != "body") {
                assert!(
                    items(&theirs["parameters"]).any(|real| real["name"] == parameter["name"]),
                    "{at}: {parameter}"
                );
            }
            compare([&own, &real], body(operation), body(theirs), &format!("{at} body"), true, &mut faults);
            if let Some(reply) = success(operation).1.get("schema") {
                compare([&own, &real], reply, &success(theirs).1["schema"], &format!("{at} reply"), false, &mut faults);
            }
        }
        assert!(faults.is_empty(), "{faults:#?}");

        let own = fetch(admin, SERVICES[1].1).await;
        let newer = operations(&own).filter(|(method, path, _)| real_switches["paths"][path][method].is_null());
        assert_eq!(
            newer.map(|(_, path, _)| path).collect::<Vec<_>>(),
            [
                "/configurationHistory/query/{groupId}",
                "/clitemplate/variable/common/query",
                "/clitemplate/variable/common/{commonVariableId}"
            ]
        );
    });
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn every_operation_of_a_given_document_answers_to_its_schema() {
    let Some(options) = small_and_real() else { return };
    with(options, async |admin| {
        let document = fetch(admin, SERVICES[0].1).await;
        let mut replies = String::new();
        let changing = call_everything(admin, "", &document, &mut replies).await;
        let count = |method| changing.iter().filter(|line| line.starts_with(method)).count();
        // Of 273 POSTs, one logs on, 88 are queries and one downloads a capture.
        assert_eq!((count("post"), count("get")), (273 - 90, 7));
        for field in ["password", "authToken", "communityName", "preSharedKey", "key"] {
            assert!(replies.contains(&format!("\"{field}\":\"{SECRET_PREFIX}{field}\"")), "{field}");
        }
        assert!(replies.contains(r#""keyAttribute":"sample""#));

        let changing = call_everything(admin, "sw ", &fetch(admin, SERVICES[1].1).await, &mut replies).await;
        let changes = |line: &str| changing.iter().any(|changing| changing == line);
        assert!(changes("get /supportLog/{switchId}") && changes("put /cloneConfiguration"));
        assert!(
            !changes("get /supportLog/status/{switchId}")
                && !changes("post /cloneConfiguration")
                && !changes("post /job")
        );

        let before = admin.simulator.digest();
        let refusal = admin.send("POST /shutdown", Value::Null).await;
        assert_eq!(refusal.status, 501);
        assert_eq!(refusal.json()["message"], "The simulator does not model POST /shutdown, so nothing was changed.");
        assert_eq!(admin.simulator.digest(), before);
    });
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_given_document_sets_the_versions() {
    let Some(spec) = shared::path("smartzone/wsg-v11_1.json") else { return };
    let simulator = Simulator::start(Options { spec: Some(spec.clone()), ..small() }).unwrap();
    actix_web::rt::System::new().block_on(async {
        let admin =
            Admin { http: super::client::trusting(&simulator.certificate_pem()), simulator, ticket: String::new() };
        let versions = fetch(&admin, "/wsg/api/public/apiInfo").await;
        assert_eq!(versions["apiSupportVersions"], json!(["v9_0", "v9_1", "v10_0", "v11_0", "v11_1"]));
        assert!(admin.raw("GET", SERVICES[0].1, &Value::Null).await.unwrap().bytes == std::fs::read(spec).unwrap());
    });
}

#[test]
fn a_file_that_is_no_swagger_is_refused_by_name() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, r#"{"openapi": "3.0.0"}"#).unwrap();
    let error = Simulator::start(Options { spec: Some(file.path().into()), ..small() }).err().unwrap();
    assert!(
        format!("{error:#}")
            .starts_with(&format!("cannot use {} as a Swagger 2.0 document: it needs", file.path().display()))
    );
}
