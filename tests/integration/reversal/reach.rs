//! Which operations of the vendor's documents can be undone, and why the others cannot.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sz_mcp::catalog::Catalog;
use sz_mcp::catalog::resources::Reach;
use sz_mcp::config::Limits;
use sz_mcp::model::Surface::{Switchm, Wsg};

use crate::support::changes::{catalog_of, changing_operations};
use crate::support::{assert_mentions, shared};

fn documents() -> (Catalog, Value, Value) {
    let read = |name| std::fs::read(shared::path(name).unwrap()).unwrap();
    let wsg = read("smartzone/wsg-v13_1.json");
    let switchm = read("smartzone/switchm-v9_1-derived.json");
    (catalog_of(&wsg, Some(&switchm)), serde_json::from_slice(&wsg).unwrap(), serde_json::from_slice(&switchm).unwrap())
}

/// The snapshot lists the operations that cannot always be undone, under their reasons.
#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn three_quarters_of_the_changing_operations_can_always_be_undone() {
    let (catalog, wsg, _) = documents();
    let mut operations = changing_operations(&wsg, &catalog, Wsg);
    // The 712 are those that are neither GETs nor queries, one of which only downloads a capture.
    operations.retain(|operation| operation.method != "GET");
    let total = operations.len() + 1;
    assert_eq!(total, 712);
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    let mut counts = [0, 0, 1];
    for operation in &operations {
        let (class, heading) = match &operation.reach {
            Reach::Whole => (0, None),
            Reach::Partly(reason) => (1, Some(format!("Partly: {reason}"))),
            Reach::Never(reason) => (2, Some(format!("Never: {reason}"))),
        };
        counts[class] += 1;
        heading.into_iter().for_each(|heading| by_reason.entry(heading).or_default().push(operation.line()));
    }
    let [always, partly, never] = counts;
    let reasons: String = by_reason.iter().map(|(why, lines)| format!("\n\n{why}\n  {}", lines.join("\n  "))).collect();
    insta::assert_snapshot!(format!("Of {total}: {always} always, {partly} partly, {never} never.{reasons}"));
    assert!(always * 4 >= total * 3, "{always} of {total}");
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn switch_ports_and_vlans_can_be_undone() {
    let (catalog, _, switchm) = documents();
    let mut operations = changing_operations(&switchm, &catalog, Switchm);
    operations.retain(|it| it.pattern.starts_with("/portSettings") || it.pattern.starts_with("/vlans"));
    assert_eq!(operations.iter().map(|it| &it.reach).collect::<Vec<_>>(), [&Reach::Whole; 6]);
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn details_say_why_an_operation_cannot_be_undone() {
    let (catalog, ..) = documents();
    let details = |path, format| {
        catalog.get_endpoint_details(&json!({"path": path, "format": format}), &Limits::default()).unwrap()
    };
    for format in ["json", "typescript", "brief"] {
        assert_mentions(details("DELETE /rkszones/{id}", format), "Cannot be undone. Deleting it also deletes");
        assert_mentions(details("PATCH /ftps/{id}", format), "A change to ftpPassword cannot be undone");
    }
    for path in ["PATCH /aps/{apMac}", "GET /aps", "POST /query/ap"] {
        assert_eq!(details(path, "json").get("irreversible"), None);
    }
}
