use std::collections::BTreeSet;

use serde_json::json;
use sz_mcp::catalog::{Class, classify, needs_catalog};
use sz_mcp::model::Surface::{Switchm, Wsg};
use sz_mcp::simulator::Simulator;

use super::{OLDER_WSG, WSG, load, made_of, operations, real, taking};
use crate::support::app::{READ, TestApp, small};
use crate::support::assert_mentions;

fn words(class: Class) -> String {
    let Class { changes, admin, needs_secrets, download, generates_keys } = class;
    let flags = [
        (changes, "changes"),
        (!changes, "reads"),
        (admin, "admin"),
        (needs_secrets, "secrets"),
        (download, "download"),
        (generates_keys, "keys"),
    ];
    flags.iter().filter(|(set, _)| *set).map(|(_, word)| *word).collect::<Vec<_>>().join(" ")
}

/// The snapshot lists every operation but GETs that only read and others that only change.
#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn every_operation_keeps_its_class() {
    let mut lines = BTreeSet::new();
    for name in [WSG, OLDER_WSG] {
        let Some(catalog) = load(name) else { return };
        for it in operations(name) {
            let class = classify(it.surface, &it.method, &it.path(), catalog.document(it.surface));
            if class != (Class { changes: it.method != "GET", ..Class::default() }) {
                lines.insert(format!("{}: {} {} {}", words(class), it.surface, it.template, it.method));
            }
        }
    }
    insta::assert_snapshot!(Vec::from_iter(lines).join("\n"));
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn neither_spelling_nor_a_missing_catalog_lowers_a_class() {
    let Some(catalog) = real() else { return };
    for it in operations(WSG) {
        let path = it.path();
        let document = catalog.document(it.surface);
        let class = classify(it.surface, &it.method, &path, document);
        for spelling in [path.to_uppercase(), path.to_lowercase(), format!("{path}.json"), format!("{path} ")] {
            assert_eq!(classify(it.surface, &it.method, &spelling, document), class, "{} {spelling}", it.method);
        }
        let blind = classify(it.surface, &it.method, &path, None);
        if needs_catalog(it.surface, &it.method, &path) {
            assert!(
                blind.changes && blind.admin >= class.admin && blind.needs_secrets >= class.needs_secrets,
                "{path}"
            );
        } else {
            assert_eq!(blind, class, "{} {path}", it.method);
        }
    }
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn every_file_reply_is_a_download() {
    let Some(catalog) = real() else { return };
    for it in operations(WSG).iter().filter(|it| it.surface == Wsg) {
        let is_file = it.definition["responses"]["200"]["schema"]["type"] == "file";
        assert_eq!(classify(Wsg, &it.method, &it.path(), catalog.document(Wsg)).download, is_file, "{}", it.template);
    }
}

#[test]
fn a_document_cannot_call_a_destructive_post_a_query() {
    let paths = ["/shutdown", "/cluster/restore/{id}", "/rkszones/{z}/wlans/{w}/dpsk"];
    let catalog =
        made_of(paths.map(|it| (it, json!({"post": taking("queryCriteria")}))).into_iter().collect(), json!({}));
    for path in ["/shutdown", "/cluster/restore/7", "/rkszones/1/wlans/2/dpsk"] {
        assert!(classify(Wsg, "POST", path, catalog.document(Wsg)).changes, "{path}");
    }
}

#[test]
fn a_misspelled_query_that_could_be_an_id_is_a_change() {
    let paths = json!({"/jobs/query": {"post": taking("queryCriteria")}, "/jobs/{id}": {"post": taking("job")}});
    let catalog = made_of(paths, json!({}));
    let changes = |path| classify(Wsg, "POST", path, catalog.document(Wsg)).changes;
    assert_eq!(["/jobs/query", "/jobs/QUERY", "/jobs/query.json", "/jobs/7"].map(changes), [false, true, true, true]);
}

#[test]
fn the_newest_switch_operations_have_their_classes() {
    let paths = [
        "/cloneConfiguration",
        "/cloneConfiguration/byGroup",
        "/bgpevpn/macaddrtable/{id}",
        "/bgpevpn/attributeentries/{id}",
        "/configurationHistory/save/deploylog",
    ];
    let catalog = made_of(paths.map(|it| (it, json!({"post": taking("request")}))).into_iter().collect(), json!({}));
    for (method, path, class) in [
        ("POST", "/cloneConfiguration", "reads secrets"),
        ("PUT", "/cloneConfiguration", "changes"),
        ("POST", "/cloneConfiguration/byGroup", "changes"),
        ("POST", "/bgpevpn/macaddrtable/1", "reads"),
        ("POST", "/bgpevpn/attributeentries/1", "reads"),
        ("GET", "/switchconfig/backup/master/alert", "reads"),
        ("GET", "/switchconfig/backup/master/alert/1", "reads secrets"),
        ("POST", "/configurationHistory/save/deploylog", "changes admin"),
        ("PATCH", "/firmware/RDR10020b", "changes"),
        ("DELETE", "/firmware/RDR10020b", "changes admin"),
    ] {
        assert_eq!(words(classify(Switchm, method, path, catalog.document(Wsg))), class, "{method} {path}");
    }
}

#[test]
fn unknown_requests_are_judged_by_their_shape() {
    let class = |surface, method, path| words(classify(surface, method, path, None));
    assert_eq!(class(Wsg, "POST", "/query/zone"), "reads");
    assert_eq!(class(Wsg, "POST", "/query"), "changes");
    assert_eq!(class(Wsg, "POST", "/trafficAnalysis/line/usage/ap"), "reads");
    assert_eq!(class(Wsg, "DELETE", "/healthExtend/line/eapFailure"), "changes");
    assert_eq!(class(Wsg, "PUT", "/query/ap"), "changes");
    assert_eq!(class(Wsg, "OPTIONS", "/aps"), "changes");
    assert_eq!(class(Wsg, "GET", "/future/downloadAll"), "reads secrets download");
    assert_eq!(class(Switchm, "DELETE", "/domains/1"), "changes");
}

#[test]
fn a_read_token_may_use_the_queries_that_documents_omit() {
    let app = TestApp::start();
    let simulator = Simulator::start(small()).unwrap();
    let user = app.user(&simulator, READ);
    for path in ["/trafficAnalysis/client/usage/wlan", "/healthExtend/groupBar/eapFailure"] {
        let bars = &user.call(json!({ "method": "POST", "path": path, "body": {} }))["body"]["list"];
        assert!(bars[0]["key"].is_string() && bars[0]["value"].as_f64() >= bars[1]["value"].as_f64(), "{path}: {bars}");
        assert_eq!(
            user.result(&format!(
                "(await search_endpoints('{path}')).results.some(it => /Analysis|Extend/.test(it.path))"
            )),
            false
        );
    }
    let domain = user.call(json!({ "path": "/session" }))["body"]["domainId"].clone();
    assert_eq!(
        user.call(json!({ "path": format!("/domains/{}", domain.as_str().unwrap()) }))["body"]["name"],
        "Administration Domain"
    );
    for (method, path) in [("POST", "/session"), ("DELETE", "//SESSION.json")] {
        assert_mentions(user.call(json!({ "method": method, "path": path })), "logs on and off by itself");
    }
}
