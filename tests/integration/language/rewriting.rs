//! A program does what JavaScript says. Where more is done for it, no change rests on a guess.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::engine::{Answer, Outcome, TestEngine};

/// Each reply's body is the number of its call.
fn run(engine: &mut TestEngine, code: &str) -> (Outcome, Vec<Value>) {
    let mut calls = Vec::new();
    let outcome = engine.run_with(code, |_, request| {
        calls.push(request);
        Answer::ok(calls.len().to_string())
    });
    (outcome, calls)
}

#[test]
fn valid_programs_give_and_send_what_they_do_in_node() {
    let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");
    let node = Command::new(format!("{tests}/node_modules/.bin/node"))
        .arg(format!("{tests}/language/programs.ts"))
        .output()
        .expect("Node is installed: run `npm ci` in tests/");
    assert!(node.status.success(), "{}", String::from_utf8_lossy(&node.stderr));
    let node: Value = serde_json::from_slice(&node.stdout).unwrap();
    let runs = node["runs"].as_array().unwrap();
    let mut engine = TestEngine::default();
    engine.input = Some(node["input"].clone());
    let differences = Vec::from_iter(runs.iter().filter_map(|theirs| {
        let code = theirs["code"].as_str().unwrap();
        let (outcome, calls) = run(&mut engine, code);
        let end = match &outcome.end {
            Ok(_) => json!({"result": outcome.value()}),
            Err(failure) => json!({"error": failure.message.split(':').next()}),
        };
        let calls = Value::from(calls);
        let differs = end != theirs["end"] || calls != theirs["calls"];
        differs
            .then(|| format!("{code}\nnode {} {}\nours {end} {calls}\n{outcome:?}\n", theirs["end"], theirs["calls"]))
    }));
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(5)].join("\n")
    );
    let useful = runs.iter().filter(|run| run["end"]["error"].is_null() && run["calls"] != json!([])).count();
    assert!(useful > 500, "only {useful} programs made a call and ended well");
}

#[test]
fn a_function_is_called_for_a_program_only_if_nothing_else_acts() {
    const CALLED: Option<&str> = Some("it was called for you");
    const LEFT: Option<&str> = Some("did not run");
    let mut engine = TestEngine::default();
    for (code, wipes, warning) in [
        ("async function main() { WIPE }", true, CALLED),
        ("// main removes the AP from its domain(s)\nasync function main() { WIPE }", true, CALLED),
        ("if (input?.no) { throw new Error('no') }\nasync function main() { WIPE }", true, CALLED),
        ("if (input?.no) throw new Error('no');\nexport default async function () { WIPE }", true, None),
        ("const aps = await call('/aps')\nasync function audit() { WIPE }", false, LEFT),
        ("async function wipe() { WIPE }\nreturn call('/aps')", false, None),
        ("const since = Date.now(), names = ['a'].map(String)\nconst audit = async () => { WIPE }", true, CALLED),
        ("const api = { wipe: async () => { WIPE } }\nfunction audit() { return api.wipe() }", true, CALLED),
        ("async function audit() { WIPE }\naudit", true, CALLED),
        ("async () => { WIPE }", true, None),
        ("const aps = await call('/aps')\nexport default async function () { WIPE }", true, None),
        ("async function main() { WIPE }\n// main();\nawait call('/aps')", false, LEFT),
        ("async function wipe() { WIPE }\n// const gone = await wipe();\nreturn 1", false, LEFT),
        ("async function main() { WIPE }\nconsole.log(await call('/aps'))", false, LEFT),
        ("async function wipe() { WIPE }\nawait call('/aps')\nreturn wipe", false, LEFT),
        ("await call('/aps');\nasync () => { WIPE }", false, LEFT),
        ("export default async function () { WIPE }\nconsole.log(await call('/aps'))", false, LEFT),
        ("const wipe = async () => { WIPE }\nif (true) { wipe }", false, None),
        ("sleep(1).then(async () => { WIPE }); return 1", true, None),
        ("[1].forEach(async () => { await sleep(1e6); WIPE })", false, LEFT),
    ] {
        let code = code.replace("WIPE", "await call('DELETE', '/aps/1')");
        let (outcome, calls) = run(&mut engine, &code);
        outcome.value();
        assert_eq!(calls.iter().any(|call| call["method"] == "DELETE"), wipes, "{code}");
        assert_eq!(outcome.warnings.len(), usize::from(warning.is_some()), "{code}: {outcome:?}");
        assert!(outcome.warnings.concat().contains(warning.unwrap_or("")), "{code}: {outcome:?}");
    }
}

#[test]
fn a_run_whose_function_did_not_run_and_that_did_nothing_else_fails() {
    let mut engine = TestEngine::default();
    let mut refusal = |code: &str| engine.run(&code.replace("WIPE", "await call('/aps')")).failure().message.clone();
    for comment in [
        "// main();",
        "// main(); // uncomment when ready",
        "// main(); TODO",
        "// Uncomment to run: main();",
        "// RUN && main();",
        "// main ();",
        "/*\nmain().catch(console.error)\n*/",
    ] {
        for (before, after) in [("", ""), ("export default ", ""), ("", "main")] {
            let message = refusal(&format!("{before}async function main() {{ WIPE }}\n{comment}\n{after}"));
            assert!(message.contains("only a comment calls it") && !message.contains("main()"), "{message}");
        }
    }
    for (code, words) in [
        ("async function main() {}\nasync function rollback() { WIPE }\n// rollback();", "return main()"),
        ("async function rollback() { WIPE }\n// rollback();", "only a comment"),
        ("const seen = new Map(); seen.set(1, 2)\nasync function main() { WIPE }", "return main()"),
        ("async function main() { WIPE }\nconsole.log('defined')", "return main()"),
        ("if (input) return 1\nexport default async function () { WIPE }", "name it and call it"),
        ("console.log('starting');\nasync () => { WIPE }", "name it and call it"),
    ] {
        let message = refusal(code);
        assert!(message.contains(words) && !message.contains("rollback()"), "{code}: {message}");
    }
}

#[test]
fn a_function_that_lacks_an_argument_is_not_called() {
    let mut engine = TestEngine::default();
    for (head, input) in [
        ("rebootAll(zoneId)", None),
        ("rebootAll({zoneId})", None),
        ("rebootAll({zoneId} = {})", None),
        ("rebootAll({call, zoneId})", Some(json!({"zone": "a"}))),
        ("rebootAll(name, zoneId)", Some(json!({"name": "a"}))),
        ("main({zoneId})", None),
        ("main(zoneId, apply = false)", Some(json!({"apply": true}))),
    ] {
        engine.input = input;
        let outcome = engine.run(&format!("async function {head} {{ await call('/aps', {{query: {{zoneId}}}}) }}"));
        assert!(outcome.failure().message.contains("nothing gives it zoneId"), "{head}: {outcome:?}");
        assert!(outcome.warnings.is_empty(), "{head}: {outcome:?}");
    }
    engine.input = Some(json!({"zoneId": "a"}));
    assert_eq!(engine.run("const audit = ({zoneId, call, limit = 1}) => zoneId + limit").value(), "a1");
}

#[test]
fn a_default_gives_way_only_to_input() {
    let mut engine = TestEngine::default();
    for (parameters, input, expected) in [
        ("dryRun = true", None, json!(true)),
        ("dryRun = true", Some(json!({"zone": "a"})), json!(true)),
        ("dryRun = true", Some(json!(0)), json!(true)),
        ("dryRun = true", Some(json!({"dryRun": false})), json!(false)),
        ("dryRun = true", Some(json!(false)), json!(false)),
        ("zone, dryRun = true", Some(json!("a")), json!(true)),
        ("dryRun", None, json!(false)),
        ("dryRun", Some(json!({"dryRun": true})), json!(true)),
        ("{dryRun = true} = {}", None, json!(true)),
        ("{dryRun = true} = {}", Some(json!({"dryRun": false})), json!(false)),
        ("{dryRun} = {dryRun: true}", None, json!(true)),
        ("{dryRun}", None, json!(false)),
        ("save = false", Some(json!({"zone": "a"})), json!(false)),
        ("save = OFF", Some(json!(["a"])), json!(false)),
        ("{save = false}", None, json!(false)),
        ("{save}", Some(json!({"zone": "a"})), json!(null)),
        ("limit = 10", Some(json!(5)), json!(5)),
        ("limit = 10", Some(json!({"limit": 5})), json!(5)),
        ("options = {}", Some(json!({"limit": 5})), json!({"limit": 5})),
        ("options = DEFAULTS", Some(json!({"limit": 5})), json!({"limit": 5})),
        ("input = [1]", None, json!([1])),
        ("save", Some(json!({"save": false})), json!(false)),
        ("save = null", Some(json!({"save": false})), json!(false)),
        ("zone, save", Some(json!({"zone": "a", "save": false})), json!(false)),
        ("limit, apply = false", Some(json!({"limit": 5, "apply": true})), json!(5)),
        ("limit = [], apply = false", Some(json!({"apply": true})), json!([])),
        ("limit", Some(json!({"most": 5})), json!({"most": 5})),
        ("input", Some(json!({"input": 5})), json!({"input": 5})),
        ("options", Some(json!({"options": 5})), json!({"options": 5})),
    ] {
        let names = ["dryRun", "save", "limit", "options", "input"];
        let name = names.iter().find(|name| parameters.contains(**name)).unwrap();
        engine.input = input;
        let code = format!("const OFF = false, DEFAULTS = {{}}\nasync function main({parameters}) {{ return {name} }}");
        assert_eq!(engine.run(&code).value(), expected, "{parameters} with {:?}", engine.input);
    }
    engine.input = Some(json!({"ms": 1}));
    assert_eq!(engine.run("async ({ sleep, ms }) => { await sleep(ms); return ms }").value(), 1);
    assert_eq!(
        engine.run("async ({ call, sleep, URL }) => [sleep, URL].map((it) => typeof it)").value(),
        json!(["function", "function"])
    );
    assert_eq!(engine.run("var input = input || {}; input.ms").value(), 1);
    assert_eq!(engine.run("const input = input ?? {}; input.ms").value(), 1);
}

#[test]
fn what_could_only_be_guessed_is_refused_and_nothing_is_sent() {
    let mut engine = TestEngine::default();
    for (code, words) in [
        ("async function wipe(zoneId) { await call('/aps', {query: {zoneId}}) }", "nothing gives it zoneId"),
        ("if (false)\n{ a: 1, b: await call('/aps') }", "Expected"),
        ("return\n{ a: 1, b: await call('/aps') }", "Expected"),
        ("/* Such as:\n```js\nawait call('/aps')\n```\n*/\nconst a = ;", "Unexpected token"),
        ("```js\nawait call('/aps')\n```\nawait call('/zones');", "outside the fenced block"),
        ("await call('/' + (1 + 2 as number * 3))", "Expected"),
        ("import requests\nprint(requests.get('/aps'))", "JavaScript or TypeScript, not Python"),
        ("aps = call('/aps')\nfor ap in aps:\n    print(ap)", "not Python"),
        ("return [ap for ap in call('/aps')]", "not Python"),
        ("def main():\n    return 1", "not Python"),
        ("# List the APs\ncall('/aps')", "not Python or shell"),
        ("return True", "JavaScript, not Python"),
        ("curl -k https://localhost/aps | jq .", "not shell commands"),
        ("#!/bin/bash\nls", "not shell commands"),
        ("ls -la", "JavaScript, not shell commands"),
        ("GET /aps?listSize=5", "takes JavaScript"),
        ("GET /aps", "takes JavaScript"),
    ] {
        let outcome = engine.run(code);
        assert!(outcome.failure().message.contains(words), "{code}: {outcome:?}");
    }
    for mistake in ["const cat = 1\ncat = ;", "import fs from 'fs'\nconst a = ;", "switch (1) {\ndefault:\n) }"] {
        assert!(!engine.run(mistake).failure().message.contains("This tool takes"), "{mistake}");
    }
}

#[test]
fn what_is_not_a_function_is_named() {
    let mut engine = TestEngine::default();
    for (code, start, advice) in [
        ("(await paginate({path: '/aps'})).filter(ap => ap.up)", "(await paginate(...)).filter is not", ".list"),
        ("const aps = {}\nconsole.log(JSON.stringify(aps\n  .map((ap) => String(ap))))", "aps.map is not", ".results"),
        ("const r: any = await call('/aps'); await r.json()", "r.json is not", ".body"),
        ("const a = {}; return { b: 1, c: a.b(Number(1)) }", "a.b is not", ""),
        ("const a = {};\n{ b: 1, c: a.c() }", "a.c is not", ""),
        ("const a = {b() {}}; a.b(a.c(1))", "a.c or a.b is not", ""),
        ("const a = {b: () => a}; a.b().c().b()", "a.b(...).c is not", ""),
        ("const a = {}; String(a['b']({}))", "a['b'] is not", ""),
        ("[1].map(undefined)", "what was given to map is not", ""),
        ("for (const ap of await call('/aps')) {}", "value is not iterable", ".body.list"),
    ] {
        let outcome = engine.run_with(code, |_, _| Answer::ok(r#"{"list":[],"totalCount":0}"#));
        let message = &outcome.failure().message;
        assert!(message.starts_with(&format!("TypeError: {start}")) && message.contains(advice), "{code}: {message}");
    }
    let caught = engine.run("const a = {}; try { a.b() } catch (error) { console.log(error); return error }");
    assert_eq!(caught.value()["message"], "a.b is not a function");
    assert_eq!(caught.logs, ["TypeError: a.b is not a function"]);
}

#[test]
fn a_caught_error_s_stack_has_its_message_and_its_line() {
    let mut engine = TestEngine::default();
    for (statement, heading) in [
        ("throw new RangeError('no')", "RangeError: no"),
        ("input.zone", "TypeError: cannot read property 'zone' of undefined"),
        ("null.x", "TypeError: cannot read property 'x' of null"),
        ("Math.absent()", "TypeError: Math.absent is not a function"),
        ("const error = new Error('no'); Error.captureStackTrace(error); throw error", "Error: no"),
        ("await list_tags()", "Error: no catalog"),
    ] {
        let code = format!(
            "Look:\n```ts\ntype A = {{\n}}\ntry {{\n{statement}\n}} catch (error) {{ return error.stack }}\n```"
        );
        let stack = engine.run_with(&code, |_, _| Answer::Throw("no catalog".into())).value();
        let lines = Vec::from_iter(stack.as_str().unwrap().lines());
        assert!(matches!(lines[..], [first, frame] if first == heading && frame.contains("(program:6:")), "{stack}");
    }
}
