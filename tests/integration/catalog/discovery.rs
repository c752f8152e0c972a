use serde_json::{Value, json};
use sz_mcp::catalog::{Catalog, content_hash};
use sz_mcp::config::Limits;
use sz_mcp::model::Surface::{Switchm, Wsg};

use super::{made_of, real};

fn length(reply: &Value) -> usize {
    reply["results"].as_array().unwrap().len()
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn search_keeps_to_its_limits_and_filters() {
    let Some(catalog) = real() else { return };
    let search = |arguments| catalog.search_endpoints(&arguments, &Limits::default()).unwrap();
    assert_eq!(length(&search(json!("ap"))), 20);
    assert_eq!([49, 50, 51].map(|limit| length(&search(json!({"query": "ap", "limit": limit})))), [49, 50, 50]);
    let few = search(json!({"Query": "ap", "LIMIT": " 3 ", "tag": null}));
    assert!(length(&few) == 3 && few["count"].as_u64() > Some(50));
    let nothing = search(json!("zzzqqq"));
    assert_eq!([&nothing["count"], &nothing["results"]], [&json!(0), &json!([])]);
    assert_eq!(search(json!({"query": "reboot", "surface": "SwitchM"}))["results"][0]["surface"], "switchm");
    assert_eq!(search(json!({"query": "list", "tag": "wlan groups"}))["results"][0]["tag"], "WLAN Group");
    let reboot = json!({
        "surface": "wsg", "method": "PUT", "path": "/aps/{apMac}/reboot", "operationId": "updateApsRebootByApMac",
        "summary": "Reboot an access point.", "tag": "Access Point Configuration", "changes": true,
    });
    assert_eq!(search(json!("reboot an AP"))["results"][0], reboot);
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn tags_cover_every_operation_page_by_page() {
    let Some(catalog) = real() else { return };
    let limits = Limits::default();
    let tags = catalog.list_tags(&json!({"surface": "wsg"}), &limits).unwrap();
    let total: u64 = tags["results"].as_array().unwrap().iter().map(|row| row["count"].as_u64().unwrap()).sum();
    assert_eq!((length(&tags), total), (118, 1116));

    let first = catalog.list_endpoints_by_tag(&json!("ap group"), &limits).unwrap();
    assert_eq!(length(&first), 50);
    assert!(first["warnings"][0].as_str().unwrap().contains("offset 50"));
    let last = catalog.list_endpoints_by_tag(&json!({"tag": "AP Group", "offset": "50"}), &limits).unwrap();
    assert_eq!((json!(50 + length(&last)), last.get("warnings")), (first["count"].clone(), None));
}

#[test]
fn a_page_is_at_most_200_rows() {
    let catalog = made_of((0..201).map(|it| (format!("/p{it}"), json!({"get": {}}))).collect(), json!({}));
    let page = catalog.list_endpoints_by_tag(&json!({"tag": "other", "limit": 201}), &Limits::default()).unwrap();
    assert_eq!(length(&page), 200);
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn refusals_name_the_cause_and_the_nearest() {
    let Some(catalog) = real() else { return };
    let limits = Limits::default();
    let details = |arguments| catalog.get_endpoint_details(&arguments, &limits).unwrap_err().to_string();
    let search = |arguments| catalog.search_endpoints(&arguments, &limits).unwrap_err().to_string();
    let unknown = |surface, method, path| catalog.unknown_path(surface, method, path).unwrap();
    let messages = [
        search(json!(null)),
        search(json!(["ap"])),
        search(json!({"qeury": "ap"})),
        search(json!({"query": "ap", "limit": -1})),
        search(json!({"query": "ap", "surface": "wifi"})),
        search(json!({"tag": "Wireles Client"})),
        search(json!({"tag": "SSID"})),
        details(json!({"operationId": "findZones"})),
        details(json!({"method": "FETCH", "path": "/aps"})),
        details(json!({"path": "/aps", "depth": 11})),
        details(json!({"path": "/aps", "format": "yaml"})),
        details(json!("GET /accesspoints")),
        unknown(Wsg, "POST", "/aps/00:00:5E:00:53:01/reboot"),
        unknown(Wsg, "GET", "/rkszones/7/wlan"),
        unknown(Wsg, "GET", "/RksZones"),
        unknown(Wsg, "POST", "/switch/ports/details"),
        unknown(Switchm, "GET", "/switches"),
        Catalog::default().list_tags(&json!("switchm"), &limits).unwrap_err().to_string(),
    ];
    insta::assert_snapshot!(messages.join("\n"));
    assert_eq!(catalog.unknown_path(Wsg, "GET", "/rkszones/7/wlans"), None);
    assert_eq!(Catalog::default().unknown_path(Wsg, "GET", "/nowhere"), None);
}

#[test]
fn the_hash_ignores_the_host_and_nothing_else() {
    let hash = |document: Value| content_hash(document.to_string().as_bytes()).unwrap();
    let original = hash(json!({"host": "a", "paths": {"host": 1}}));
    assert_eq!(original, hash(json!({"host": "b:8443", "paths": {"host": 1}})));
    assert_ne!(original, hash(json!({"host": "a", "paths": {"host": 2}})));
    assert_ne!(hash(json!({"a1": 2})), hash(json!({"a": 12})));
}
