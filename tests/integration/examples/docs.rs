//! Holds the reference pages and the types to the code.

use serde_json::json;
use sz_mcp::examples;
use sz_mcp::primitives::Primitive;

use crate::support::assert_mentions;
use crate::support::engine::TestEngine;

/// The names of an enum's variants as they go on the wire. Read from the source, so that a new one is not missed.
fn codes(source: &str, name: &str) -> Vec<String> {
    let body = source.split_once(&format!("pub enum {name} {{")).unwrap().1.split_once('}').unwrap().0;
    let snake = |letter: char| if letter.is_uppercase() { format!("_{letter}").to_lowercase() } else { letter.into() };
    let variants = body.lines().map(str::trim).filter(|line| line.starts_with(char::is_uppercase));
    variants.map(|line| line.trim_end_matches(',').chars().map(snake).collect::<String>()[1..].to_owned()).collect()
}

#[test]
fn troubleshooting_has_a_row_for_every_error() {
    let of_runs = codes(include_str!("../../../src/model/verdict.rs"), "ErrorCode");
    let of_calls = codes(include_str!("../../../src/smartzone/mod.rs"), "ErrorKind");
    assert!(of_runs.contains(&"code_too_long".into()) && of_calls.contains(&"too_large".into()));
    for code in of_runs.iter().chain(&of_calls) {
        assert_mentions(include_str!("../../../docs/guides/troubleshooting.md"), &format!("\n| `{code}` |"));
    }
    of_calls.iter().for_each(|code| assert_mentions(examples::GLOBALS, &format!("| \"{code}\"")));
}

#[test]
fn every_program_is_shipped_and_listed() {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/examples/programs")).unwrap() {
        let path = file.unwrap().path();
        let example = examples::find(path.file_stem().unwrap().to_str().unwrap()).expect("it is in examples::ALL");
        assert!([example.code, example.input].contains(&std::fs::read_to_string(&path).unwrap().as_str()));
        let Some(row) =
            include_str!("../../../docs/guides/examples.md").lines().find(|row| row.contains(example.title))
        else {
            panic!("docs/guides/examples.md lacks {}", example.title)
        };
        assert_mentions(row, &format!("programs/{}.ts) | `{}`", example.name, example.access));
        assert_eq!(row.contains("background"), example.background, "{row}");
    }
}

#[test]
fn every_declared_global_exists() {
    let declarations = examples::GLOBALS.lines().filter_map(|line| line.strip_prefix("declare "));
    let names: Vec<_> = declarations.map(|line| line.split([' ', '(', '<', ':']).nth(1).unwrap()).collect();
    assert!(names.contains(&"paginate"));
    let missing = TestEngine::default().run(&format!("return {}.filter(name => !(name in globalThis))", json!(names)));
    assert_eq!(missing.value(), json!([]));
}

#[test]
fn every_primitive_of_the_table_is_typed_documented_and_defined() {
    let mut engine = TestEngine::default();
    for Primitive { name, .. } in Primitive::globals() {
        assert_mentions(include_str!("../../../src/examples/globals.d.ts"), &format!("declare function {name}"));
        assert_mentions(include_str!("../../../docs/reference/primitives.md"), &format!("`{name}"));
        assert_eq!(engine.run(&format!("return typeof {name}")).value(), "function");
    }
}
