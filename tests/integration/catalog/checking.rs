use serde_json::{Value, json};
use sz_mcp::catalog::Catalog;
use sz_mcp::model::Surface::{Switchm, Wsg};

use super::real;

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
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
#[cfg_attr(no_shared, ignore = "needs ../shared")]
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
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn every_fault_is_listed_and_one_that_items_share_is_listed_once() {
    let Some(catalog) = real() else { return };
    let check = |path, body: Value| catalog.check_request(Wsg, "POST", path, &[], Some(&body));
    assert_eq!(
        check("/query/ap", json!({"attributes": vec![1; 10_000], "page": 0})),
        ["body.attributes[0] (and 9999 more like it) must be a string, not a number.", "body.page must be at least 1."]
    );
    let wrong =
        ["filters", "extraFilters", "extraNotFilters", "attributes", "sortInfo", "page", "limit", "criteria", "query"];
    assert_eq!(check("/query/ap", wrong.iter().map(|name| (*name, true)).collect()).len(), wrong.len());
    let missing = check("/rkszones/1/aaa/radius", json!({"name": "Main", "descripton": "", "secondry": {}})).join(" ");
    assert!(missing.contains("body.primary is required: {ip!,port!:int,sharedSecret!}"), "{missing}");
    assert!(missing.contains(r#"did you mean "description", "secondary"?"#), "{missing}");
}
