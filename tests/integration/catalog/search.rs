//! Scores the query sets. Only totals are printed, so that nobody tunes on a held-out failure by accident.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sz_mcp::catalog::Catalog;
use sz_mcp::config::Limits;

use super::{OLDER_WSG, load, real};
use crate::support::shared;

fn own(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/search").join(name)
}

/// Asserts the percentages of queries with a right operation first, and among the first five.
fn assert_floors(catalog: &Catalog, set: &Path, floors: [usize; 2]) {
    let text = std::fs::read_to_string(set).unwrap();
    let rank = |line: &str| {
        let case: Value = serde_json::from_str(line).unwrap();
        let found = catalog.search_endpoints(&json!({"query": case["query"], "limit": 5}), &Limits::default()).unwrap();
        found["results"].as_array().unwrap().iter().position(|result| {
            let same = |it: &Value| it["method"] == result["method"] && it["path"] == result["path"];
            result["surface"] == case["surface"] && case["relevant"].as_array().unwrap().iter().any(same)
        })
    };
    let ranks: Vec<_> = text.lines().map(rank).collect();
    let hits = [1, 5].map(|places| ranks.iter().flatten().filter(|rank| **rank < places).count());
    let report = format!("{:?}: of {}, {} first, {} in five", set.file_name().unwrap(), ranks.len(), hits[0], hits[1]);
    println!("{report}");
    assert!(hits.iter().zip(floors).all(|(hits, floor)| hits * 100 >= floor * ranks.len()), "{report}");
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn the_tuning_queries_hold_their_score() {
    let Some(catalog) = real() else { return };
    assert_floors(catalog, &own("tuning.jsonl"), [77, 95]);
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn queries_never_tuned_on_meet_the_target() {
    let Some(catalog) = real() else { return };
    for set in [own("held-out.jsonl"), own("fresh.jsonl"), shared::path("smartzone/search-queries.jsonl").unwrap()] {
        assert_floors(catalog, &set, [60, 85]);
    }
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn an_older_release_meets_the_target_too() {
    let Some(catalog) = load(OLDER_WSG) else { return };
    assert_floors(&catalog, &own("fresh.jsonl"), [60, 85]);
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_query_that_nothing_fits_is_told_so_and_few_others_are() {
    let Some(catalog) = real() else { return };
    let is_doubted = |query: &Value| {
        let found = catalog.search_endpoints(&json!({"query": query}), &Limits::default()).unwrap();
        found.get("warnings").is_some()
    };
    let absent = [
        "order a pizza",
        "weather forecast for the site",
        "send an invoice to the customer",
        "open a helpdesk ticket",
        "book a meeting room",
        "list printers low on toner",
        "create a kubernetes pod",
        "employee payroll report",
        "turn up the thermostat",
        "show camera recordings",
        "translate the menu into French",
        "xyzzy",
        "warranty expiry of an AP",
        "price of a new switch",
        "delete a user's mailbox",
        "unlock the front door",
    ];
    let doubted = absent.iter().filter(|query| is_doubted(&json!(query))).count();
    let text = std::fs::read_to_string(own("tuning.jsonl")).unwrap();
    let answerable: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let wronged = answerable.iter().filter(|case| is_doubted(&case["query"])).count();
    let report = format!("doubted: {doubted} of {} absent, {wronged} of {} answerable", absent.len(), answerable.len());
    println!("{report}");
    assert!(doubted * 4 >= absent.len() * 3 && wronged * 20 <= answerable.len(), "{report}");
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_path_or_an_operation_id_finds_its_operation() {
    let Some(catalog) = real() else { return };
    for (query, method, path) in [
        ("findClientByQueryCriteria", "POST", "/query/client"),
        ("/system/nbi", "GET", "/system/nbi"),
        ("DELETE /rkszones/{id}", "DELETE", "/rkszones/{id}"),
    ] {
        let found = catalog.search_endpoints(&json!(query), &Limits::default()).unwrap();
        assert_eq!([&found["results"][0]["method"], &found["results"][0]["path"]], [method, path], "{query}");
    }
}
