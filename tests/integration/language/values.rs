//! Values on their way out: results, logs, thrown values and requests.

use serde_json::{Value, json};

use crate::support::engine::{Answer, TestEngine};

#[test]
fn results_that_json_lacks_come_out_sensibly() {
    let mut engine = TestEngine::default();
    for (code, expected) in [
        ("undefined", json!(null)),
        ("({a: undefined, b: [undefined, NaN]})", json!({"b": [null, null]})),
        ("new Map([['a', new Set([1])], [2, new Map()]])", json!({"a": [1], "2": {}})),
        ("new Map([[{id: 1}, 2]])", json!([[{"id": 1}, 2]])),
        ("new Map([[1, 'number'], ['1', 'text']])", json!([[1, "number"], ["1", "text"]])),
        ("[1n, 2n ** 64n]", json!([1, "18446744073709551616"])),
        ("[new Date(0), new Date(NaN), /a/g]", json!(["1970-01-01T00:00:00.000Z", null, "/a/g"])),
        (
            "Object.assign(new TypeError('no', {cause: 1}), {code: 2})",
            json!({"name": "TypeError", "message": "no", "cause": 1, "code": 2}),
        ),
        ("const a = {}, b = {a, again: a}; b.self = [b]; b", json!({"a": {}, "again": {}, "self": ["[Circular]"]})),
        ("const m = new Map(); m.set('m', m); m", json!({"m": "[Circular]"})),
        (
            "[1, 2].map(async n => { await sleep(1); return {n: Promise.resolve(new Set([n]))} })",
            json!([{"n": [1]}, {"n": [2]}]),
        ),
        (
            "({a: Promise.reject(new Error('no')), keys: new Set('x').keys()})",
            json!({"a": {"name": "Error", "message": "no"}, "keys": ["x"]}),
        ),
        ("[new Uint8Array([1]), new BigInt64Array([2n]), new ArrayBuffer(1)]", json!([[1], [2], [0]])),
        (
            "({run() {}, url: new URL('http://h'), query: new URLSearchParams('a=1')})",
            json!({"run": "[Function: run]", "url": "http://h/", "query": "a=1"}),
        ),
        ("Object.freeze(Set.prototype); [new Set([1])]", json!([[1]])),
        ("Map.prototype.toJSON = () => 'mine'; [new Map()]", json!(["mine"])),
    ] {
        let outcome = engine.run(code);
        assert_eq!((outcome.value(), outcome.warnings), (expected, vec![]), "{code}");
    }
}

#[test]
fn a_map_keeps_its_order() {
    let outcome = TestEngine::default().run("[new Map([[11, 54], ['auto', 1], [6, new Map([[2, 0], [1, 0]])]])]");
    assert_eq!(outcome.end.unwrap(), r#"[{"11":54,"auto":1,"6":{"2":0,"1":0}}]"#);
}

#[test]
fn logs_and_thrown_values_are_readable() {
    let outcome = TestEngine::default().run(
        "const cycle = {}; cycle.self = cycle;
         console.warn(cycle, new Error('no', {cause: 'why'}), sleep(0));
         console.table([{name: 'a', up: true}, {name: 'b', zone: {id: 1}}]);
         console.dir('a'); console.count(); console.count(); console.assert(false, 'bad %d', 1); console.assert(true);
         console.group('g'); console.groupEnd();
         throw {status: 404}",
    );
    let table = "(index) | name | up | zone\n0 | a | true | \n1 | b |  | { id: 1 }";
    let first = "{ self: [Circular] } Error: no { cause: 'why' } Promise { await it to see its value }";
    assert_eq!(outcome.logs, [first, table, "'a'", "default: 1", "default: 2", "Assertion failed: bad 1", "g"]);
    assert_eq!(outcome.failure().message, "{ status: 404 }");
}

#[test]
fn a_value_too_large_to_walk_is_logged_in_part() {
    let outcome =
        TestEngine::default().run("let a = 1; for (let i = 0; i < 7; i++) a = Array(100).fill(a); console.log(a)");
    assert!(outcome.logs[0].starts_with("[ [ [ [ [ [ [ 1, 1") && outcome.warnings[0].contains("limit"));
}

/// What the gateway was sent, and what the program got.
fn sent(code: &str) -> (Option<Value>, Value) {
    let mut request = None;
    let outcome = TestEngine::default().run_with(code, |_, argument| {
        request = Some(argument);
        Answer::ok("")
    });
    (request, outcome.value())
}

#[test]
fn call_takes_requests_as_models_write_them() {
    for (code, expected) in [
        ("call('/aps')", json!({"path": "/aps"})),
        (
            "call({body: {a: null, b: undefined, at: new Date(0)}})",
            json!({"body": {"a": null, "at": "1970-01-01T00:00:00.000Z"}}),
        ),
        ("call('/aps', {query: {index: 1}})", json!({"path": "/aps", "query": {"index": 1}})),
        (
            "call('PUT', '/a', {body: {ids: new Set([1]), n: 2n ** 60n}})",
            json!({"method": "PUT", "path": "/a", "body": {"ids": [1], "n": 1u64 << 60}}),
        ),
        (
            "call({path: '/a', query: new URLSearchParams('a=1&b=2&b=3')})",
            json!({"path": "/a", "query": {"a": "1", "b": ["2", "3"]}}),
        ),
        (
            "call({files: {f: {name: 'a', content: new Uint8Array([0, 255])}}})",
            json!({"files": {"f": {"name": "a", "base64": "AP8="}}}),
        ),
    ] {
        assert_eq!(sent(code).0, Some(expected), "{code}");
    }
}

#[test]
fn a_request_that_cannot_be_sent_reaches_the_gateway_as_a_refusal() {
    for (rest, error, words) in [
        ("body: (() => { const a = {}; a.a = a; return a })()", "invalid", "circular"),
        ("body: {zoneId: Promise.resolve(1)}", "invalid", "body.zoneId is a promise"),
        ("body: {latitude: Number('12,5')}", "invalid", "body.latitude is NaN"),
        ("body: {aps: [{}, {limit: -1 / 0}]}", "invalid", "body.aps[1].limit is -Infinity"),
        ("body: new Map([['ids', new Set([NaN])]])", "invalid", "body.ids[0] is NaN"),
        ("body: {macs: ['a', undefined]}", "invalid", "body.macs[1] is undefined"),
        ("body: {until: new Date('soon')}", "invalid", "body.until is an invalid Date"),
        ("query: {index: NaN}", "invalid", "query.index is NaN"),
        ("form: {size: Infinity}", "invalid", "form.size is Infinity"),
        ("body: 'x'.repeat(2e6)", "too_large", "several calls"),
    ] {
        let mut request = sent(&format!("call({{method: 'PUT', path: '/a', surface: 'switchm', {rest}}})")).0.unwrap();
        let message = request["refused"]["message"].take();
        let refused = json!({"error": error, "message": null});
        assert_eq!(request, json!({"method": "PUT", "path": "/a", "surface": "switchm", "refused": refused}));
        assert!(message.as_str().unwrap().contains(words), "{message}");
    }
}

#[test]
fn a_call_leaves_the_prototypes_as_they_were() {
    let code = "await call({body: new Map()}); await call({}); return JSON.stringify([new Map(), new Error('a')])";
    assert_eq!(sent(code).1, "[{},{}]");
}

#[test]
fn calls_in_the_result_count_as_awaited_and_others_still_fill_it() {
    let run = |code| TestEngine::default().run_with(code, |_, _| Answer::ok("7"));
    let returned = run("return [call('/a'), {b: Promise.all([call('/b'), call('/c')])}]");
    assert_eq!((&returned.value()[1]["b"][1]["body"], returned.warnings.len()), (&json!(7), 0));
    let forgotten =
        run("const out = []; [0].forEach(async () => out.push((await call('/a')).body)); return [out, [1].values()]");
    assert_eq!((forgotten.value(), forgotten.warnings.len()), (json!([[7], [1]]), 1));
}

#[test]
fn an_error_has_the_line_of_its_own_statement() {
    for (code, line) in [
        ("null.x;\n\nreturn 1", 1),
        ("\nreturn null.x\n\n", 2),
        ("const a = 1\nnull.x\n\n", 2),
        ("\nconst {zone} = input\nreturn zone", 2),
        ("await sleep(0)\nconst {list} = Math.absent\nreturn list", 2),
        ("function f() {\n  Math.abs(1)\n  const {a} = null\n}\nf()", 3),
    ] {
        assert_eq!(TestEngine::default().run(code).failure().line, Some(line), "{code}");
    }
}
