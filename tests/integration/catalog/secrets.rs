use std::collections::BTreeSet;

use serde_json::Value;
use sz_mcp::catalog::secrets::{NOT_SECRET_NAMES, SECRET_NAMES, contextual_secret_names};
use sz_mcp::surface::Surface::Wsg;

use super::{OLDER_WSG, WSG, source};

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
