use serde_json::{Value, json};
use sz_mcp::catalog::Catalog;
use sz_mcp::surface::Surface::{Switchm, Wsg};

use super::real;

#[test]
fn findings_say_which_field_and_what_is_allowed() {
    let Some(catalog) = real() else { return };
    let check = |method, path, body: Value| catalog.check_request(Wsg, method, path, &[], Some(&body));
    let server = json!({"name": "x", "primary": {"ip": 7, "port": 70000, "sharedsecret": "hunter2"}});
    let findings = [
        check("POST", "/rkszones/1/aaa/radius", server),
        check("POST", "/query/ap", json!({"page": 0, "limit": "9", "filters": [{"type": "SSID", "value": "a"}]})),
        check("POST", "/query/ap", json!([])),
        check("POST", "/clients/disconnect", Value::Null),
        catalog.check_request(Wsg, "GET", "/tool/ping", &[("apmac".into(), "a".into())], None),
    ];
    let text = findings.concat().join("\n");
    assert!(!text.contains("hunter2"));
    insta::assert_snapshot!(text);
}

#[test]
fn sound_and_unknown_requests_have_no_findings() {
    let Some(catalog) = real() else { return };
    let body = json!({"filters": [{"type": "ZONE", "value": "z"}], "page": 1, "limit": 1000.0, "sortInfo": null});
    let findings = [
        catalog.check_request(Wsg, "POST", "/query/ap", &[], Some(&body)),
        catalog.check_request(Wsg, "GET", "/firewallProfiles", &[("listSize".into(), "1000".into())], None),
        catalog.check_request(Wsg, "POST", "/nowhere", &[], Some(&body)),
        catalog.check_request(Switchm, "PUT", "/portSettings/1", &[], Some(&body)),
        Catalog::default().check_request(Wsg, "POST", "/query/ap", &[], Some(&json!(1))),
    ];
    assert_eq!(findings.concat(), [""; 0]);
}

#[test]
fn findings_are_few_however_wrong_the_body() {
    let Some(catalog) = real() else { return };
    let body = json!({"attributes": vec![1; 10_000]});
    assert_eq!(catalog.check_request(Wsg, "POST", "/query/ap", &[], Some(&body)).len(), 8);
}

#[test]
fn body_fields_are_known_only_where_the_document_lists_them() {
    let Some(catalog) = real() else { return };
    let mut fields = catalog.body_fields(Wsg, "POST", "/clients/disconnect").unwrap();
    fields.sort();
    assert_eq!(fields, ["apMac", "mac"]);
    assert_eq!(catalog.body_fields(Switchm, "PUT", "/portSettings/1"), None);
}
