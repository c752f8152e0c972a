//! The built-ins give what Node gives, or say why not.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::engine::TestEngine;

#[test]
fn results_and_logs_match_node() {
    let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");
    let node = Command::new(format!("{tests}/node_modules/.bin/node"))
        .arg(format!("{tests}/language/in-node.ts"))
        .envs([("TZ", "UTC"), ("LC_ALL", "en_US.UTF-8")])
        .output()
        .expect("Node is installed: run `npm ci` in tests/");
    assert!(node.status.success(), "{}", String::from_utf8_lossy(&node.stderr));
    let node: Value = serde_json::from_slice(&node.stdout).unwrap();

    let mut engine = TestEngine::default();
    engine.start.result_characters = 10_000_000;
    let outcome = engine.run(include_str!("../../language/builtins.ts"));
    let ours = outcome.value();
    let theirs = node["results"].as_object().unwrap();
    let differing = theirs.iter().filter(|(name, expected)| ours[name] != **expected);
    let report: String =
        differing.map(|(name, expected)| format!("{name}\n node {expected}\n ours {}\n", ours[name])).collect();
    assert!(theirs.len() > 1_000 && report.is_empty(), "{report}");
    assert_eq!(json!(outcome.logs), node["logs"]);
}

#[test]
fn locales_differ_from_node_as_the_manual_says() {
    let code = "const day = new Date('2027-01-02T05:00Z');
        return [day.toLocaleTimeString('es-ES'), day.toLocaleDateString('th-TH'),
                (5).toLocaleString('it-IT', {style: 'currency', currency: 'USD'}),
                (1.5).toLocaleString('fr-FR', {style: 'unit', unit: 'megabyte'})]";
    assert_eq!(TestEngine::default().run(code).value(), json!(["05:00:00", "2/1/2027", "5,00\u{a0}US$", "1,5 MB"]));
}

#[test]
fn what_is_missing_says_what_to_use() {
    let mut engine = TestEngine::default();
    for (code, advice) in [
        ("await fetch('/aps')", "await call("),
        ("sleep(0).body?.list ?? []", "Put await before"),
        ("require('fs')", "are globals"),
        ("import fs from 'fs'", "are globals"),
        ("process.env.KEY", "as input"),
        ("Buffer.from('a')", "TextEncoder"),
        ("await searchEndpoints('a')", "search_endpoints"),
        ("crypto.subtle.digest()", "randomUUID"),
        ("new TextDecoder('latin1')", "Use utf-8"),
        ("new Intl.RelativeTimeFormat()", "NumberFormat"),
        ("(1).toLocaleString('de DE')", "de-DE"),
        ("new Date().toLocaleString('ja-JP-u-ca-japanese')", "Gregorian"),
        ("(1).toLocaleString('de', {style: 'currency', currency: 'euro'})", "EUR"),
        ("(1).toLocaleString('en', {notation: 'scientific'})", "compact"),
        ("(1).toLocaleString('en', {style: 'unit', unit: 'acre'})", "megabyte"),
        ("new Date().toLocaleString('en', {era: 'long'})", "era is not supported"),
        ("new Date().toLocaleString('en', {timeZone: 'Pacific'})", "America/New_York"),
        ("new Date().toLocaleString('en', {dateStyle: 'long', month: 'long'})", "without single fields"),
    ] {
        let outcome = engine.run(&format!("1;\n{code}"));
        let failure = outcome.failure();
        assert!(failure.message.contains(advice) && failure.line == Some(2), "{code}: {failure:?}");
    }
}

#[test]
fn a_program_may_declare_or_replace_any_global() {
    let code = "const URL = 1; var crypto = 2; function setTimeout() { return 3 } globalThis.paginate = 4;
                return [URL, crypto, setTimeout(), paginate, typeof process, globalThis.URL.name]";
    assert_eq!(TestEngine::default().run(code).value(), json!([1, 2, 3, 4, "undefined", "URL"]));
}

#[test]
fn a_long_sort_reads_each_key_three_times_at_most() {
    let mut engine = TestEngine::default();
    for compare in [
        "(a, b) => b.key - a.key",
        "(a, b) => (a.no || 0) - (b.no || 0) || a.key - b.key",
        "(a: any, b: any) => { return `${a.key}`.localeCompare(`${b.key}`) }",
    ] {
        let code = format!(
            "let reads = 0;
            Array.from({{ length: 1000 }}, (_, at) => ({{ get key() {{ reads++; return at * 7919 % 1000 }} }})).sort({compare});
            return reads"
        );
        assert!(engine.run(&code).value().as_u64().unwrap() <= 3000, "{compare}");
    }
}

#[test]
fn a_comparator_s_helper_is_never_taken_for_the_primitive_of_its_name() {
    let code = "const call = (step) => step.path.length, quota = call;
        const plan = Array.from({ length: 400 }, (_, at) => ({ method: 'PUT', path: '/'.repeat(400 - at) }));
        plan.sort((a, b) => call(b) - call(a)).sort((a, b) => `${quota(a)}`.localeCompare(`${quota(b)}`));
        return plan[0].path";
    // `run` fails at any question.
    assert_eq!(TestEngine::default().run(code).value(), "/");
}
