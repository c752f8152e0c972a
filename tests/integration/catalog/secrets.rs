use std::collections::BTreeSet;

use serde_json::{Value, json};
use sz_mcp::catalog::secrets::{NOT_SECRET_NAMES, SECRET_NAMES, contextual_secret_names};
use sz_mcp::model::Surface::{Switchm, Wsg};
use sz_mcp::model::{Access, Level};
use sz_mcp::simulator::{SECRET_PREFIX, Simulator};

use super::{OLDER_WSG, WSG, source};
use crate::support::app::{READ, TestApp, small};
use crate::support::assert_mentions;

/// The names of all fields in `value` that hold free text.
fn text_fields(value: &Value, definitions: &Value, names: &mut BTreeSet<String>) {
    for (name, field) in value["properties"].as_object().into_iter().flatten() {
        let field = field["$ref"].as_str().map_or(field, |it| &definitions[it.rsplit('/').next().unwrap()]);
        if field.get("enum").is_none() && (field["type"] == "string" || field["items"]["type"] == "string") {
            names.insert(name.clone());
        }
    }
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    members.chain(value.as_array().into_iter().flatten()).for_each(|child| text_fields(child, definitions, names));
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn every_field_that_sounds_secret_has_been_judged() {
    let mut names = BTreeSet::new();
    for name in [WSG, OLDER_WSG] {
        let Some(source) = source(name) else { return };
        let document: Value = serde_json::from_slice(&source).unwrap();
        text_fields(&document, &document["definitions"], &mut names);
    }
    let hints = ["password", "passphrase", "pwd", "secret", "key", "psk", "token", "ticket", "communit", "credential"];
    names.retain(|name| hints.iter().any(|hint| name.to_lowercase().contains(hint)));
    names.retain(|name| !SECRET_NAMES.contains(&name.as_str()) && !NOT_SECRET_NAMES.contains(&name.as_str()));
    assert_eq!(Vec::from_iter(names), ["key"]);
}

#[test]
fn key_is_a_secret_only_on_some_paths() {
    for path in ["/system/systemTime", "/SYSTEM/systemtime.json", "/identity/guestpassList", "/identity/users/7"] {
        assert_eq!(contextual_secret_names(Wsg, path), ["key"], "{path}");
    }
    assert!(contextual_secret_names(Wsg, "/query/dpsk").is_empty());
}

#[test]
fn a_templates_commands_are_secrets() {
    for path in ["/clitemplate/update/7", "/porttemplateconfig", "/porttemplateconfig/7"] {
        assert_eq!(contextual_secret_names(Switchm, path), ["cli", "variables"], "{path}");
    }
    assert_eq!(contextual_secret_names(Switchm, "/cloneConfiguration"), ["config"]);
}

#[test]
fn a_switchs_configuration_reaches_only_a_token_with_secrets() {
    let app = TestApp::start();
    let simulator = Simulator::start(small()).unwrap();
    let user = app.user(&simulator, READ);
    let trusted = app.token(user.id, Access { level: Level::Read, secrets: true });
    let post = |path: &str, body: Value| json!({ "surface": "switchm", "method": "POST", "path": path, "body": body });
    let details = post("/configurationHistory/detail/query", json!({}));
    let group = user.call(details.clone())["body"]["list"][0]["groupId"].clone();
    let variables = post("/clitemplate/variable/common/query", json!({}));
    let variable = user.call(variables.clone())["body"]["list"][1]["id"].clone();
    for (request, shown) in [
        (post("/cloneConfiguration", json!({ "id": "00:00:5E:10:00:01" })), "needs secrets access"),
        (post(&format!("/configurationHistory/query/{}", group.as_str().unwrap()), json!({})), "FAILURE"),
        (details, "FAILED"),
        (variables, "radiusKey"),
        (
            json!({ "surface": "switchm", "path": format!("/clitemplate/variable/common/{}", variable.as_str().unwrap()) }),
            "radiusKey",
        ),
    ] {
        assert_mentions(trusted.call(request.clone()), SECRET_PREFIX);
        let masked = user.call(request).to_string();
        assert!(masked.contains(shown) && !masked.contains(SECRET_PREFIX), "{masked}");
    }
}
