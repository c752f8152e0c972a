//! The engine through its socket: the event loop, limits, and a fresh world for each run.

use serde_json::json;
use sz_mcp::engine::frame::{FailureCode, Kind, MAX_OPEN_QUESTIONS};

use crate::support::engine::{Answer, TestEngine};

#[test]
fn a_program_gets_its_input_and_each_kind_of_answer() {
    let mut engine = TestEngine::default();
    engine.input = Some(json!({"zone": "é"}));
    engine.start.dry_run = true;
    let outcome = engine.run_with(
        "console.log('asking');
         return [input, dryRun, await call({path: '/a'}), await quota(), await list_tags({}).catch(e => e.message)]",
        |name, _| match name {
            "call" => Answer::ok(r#"{"id":1}"#),
            "quota" => Answer::Value(json!({"used_today": 2})),
            _ => Answer::Throw("no catalog".into()),
        },
    );
    let reply = json!({"ok": true, "status": 200, "body": {"id": 1}});
    assert_eq!(outcome.value(), json!([{"zone": "é"}, true, reply, {"used_today": 2}, "no catalog"]));
    assert_eq!((outcome.logs, outcome.warnings), (vec!["asking".to_owned()], vec![]));
}

#[test]
fn nothing_survives_a_run() {
    let mut engine = TestEngine::default();
    let look = "await sleep(5);
        return [typeof leak, ({}).leak === undefined, [1].map(String), typeof call, typeof host, JSON.stringify(1),
                Object.getOwnPropertyNames(globalThis).length, Object.isFrozen(Object.prototype)]";
    let fresh = engine.run(look).value();
    assert_eq!(fresh[4], "undefined");
    for ending in ["return 1", "throw new Error('stop')", "queueMicrotask(() => { throw 1 }); await 0; await 0"] {
        engine.run(&format!(
            "globalThis.leak = new WeakRef(globalThis.kept = {{big: 'x'.repeat(9e6)}});
             (globalThis.registry = new FinalizationRegistry(() => console.log('finalised'))).register({{}}, 1);
             sleep(2).then(() => console.log('timer'));
             Object.prototype.leak = 1; delete Array.prototype.map; delete globalThis.call; delete Math.random;
             Object.freeze(Object.prototype); Promise.reject(1);
             (async () => {{ for (let i = 0; i < 9; i++) await 0; console.log('job'); }})();
             {ending}"
        ));
        let next = engine.run(look);
        assert_eq!((next.value(), next.logs, next.warnings), (fresh.clone(), vec![], vec![]), "{ending}");
    }
}

#[test]
fn randomness_and_the_clock_start_anew() {
    let mut engine = TestEngine::default();
    let draw = "return [Math.random(), Math.random(), performance.timeOrigin, new Date(0).getTimezoneOffset()]";
    let first = engine.run(draw).value();
    let second = engine.run(draw).value();
    assert!(first[0] != first[1] && first[0] != second[0] && (0.0..1.0).contains(&first[0].as_f64().unwrap()));
    assert!(first[2].as_f64() < second[2].as_f64());
    assert_eq!(first[3], 0);
}

#[test]
fn questions_are_open_together_up_to_the_limit_and_may_be_answered_in_any_order() {
    let mut engine = TestEngine::default();
    engine.begin(
        "const all = Promise.all(Array.from({length: 70}, (_, i) => call({path: `/${i}`})));
         await sleep(1); console.log('waiting');
         return (await all).map(reply => reply.body)",
    );
    let open: Vec<_> = (0..MAX_OPEN_QUESTIONS).map(|_| engine.receive().0).collect();
    assert!(open.iter().all(|header| header.kind == Kind::Ask));
    assert_eq!(engine.receive().2, "waiting");
    open.iter().enumerate().rev().for_each(|(index, header)| engine.answer(header.id, Answer::ok(index.to_string())));
    for index in MAX_OPEN_QUESTIONS..70 {
        let id = engine.receive().0.id;
        engine.answer(id, Answer::ok(index.to_string()));
    }
    assert_eq!(engine.receive().2, json!((0..70).collect::<Vec<_>>()).to_string());
}

#[test]
fn a_late_answer_does_not_reach_the_next_run() {
    let mut engine = TestEngine::default();
    engine.begin("call({path: '/a'}); call({path: '/b'}); await sleep(1); throw 1");
    let late = [engine.receive().0.id, engine.receive().0.id];
    assert_eq!(engine.receive().0.kind, Kind::Failed);
    engine.answer(late[0], Answer::ok(vec![b'1'; 200_000]));
    engine.begin("return (await call({path: '/c'})).body");
    let id = engine.receive().0.id;
    engine.answer(late[1], Answer::ok("2"));
    engine.answer(id, Answer::ok("3"));
    assert_eq!(engine.receive().2, "3");
}

#[test]
fn calls_that_were_not_awaited_finish_and_are_reported_but_timers_do_not_hold_the_run() {
    let mut calls = 0;
    let outcome = TestEngine::default().run_with(
        "sleep(1e6); [1, 2].forEach(async () => { await call({path: '/a'}); await call({path: '/b'}); }); return 1",
        |_, _| {
            calls += 1;
            Answer::ok("")
        },
    );
    assert_eq!((outcome.value(), calls), (json!(1), 4));
    let [calls, timer] = &outcome.warnings[..] else { panic!("{:?}", outcome.warnings) };
    assert!(calls.starts_with("2 calls were not awaited") && timer.contains("timer was pending"), "{outcome:?}");
}

#[test]
fn timers_fire_in_order_while_a_question_is_open() {
    let outcome = TestEngine::default().run_with(
        "const order = []; call({path: '/slow'});
         await Promise.all([1000, 0, 500].map(ms => sleep(ms).then(() => order.push(ms))));
         throw new Error(order.join())",
        |_, _| Answer::Silence,
    );
    assert!(outcome.failure().message.ends_with("0,500,1000"), "{outcome:?}");
}

#[test]
fn only_rejections_that_stay_unhandled_are_reported() {
    let outcome = TestEngine::default().run(
        "const late = Promise.reject(new Error('handled'));
         Promise.reject(new Error('lost')); Promise.reject(2);
         await sleep(0); late.catch(() => {}); return 1",
    );
    assert_eq!(outcome.warnings.len(), 1);
    assert!(outcome.warnings[0].starts_with("Unhandled promise rejection at line 2 (the first of 2)"), "{outcome:?}");
    assert!(outcome.warnings[0].ends_with("lost"));
}

#[test]
fn failures_say_what_and_where_and_leave_the_engine_usable() {
    let mut engine = TestEngine::default();
    engine.input = Some(json!([1]));
    for (code, expected, words, line) in [
        ("const a = 1;\nreturn a +;", FailureCode::SyntaxError, "", Some(2)),
        ("const a = null;\n\nreturn a.b;", FailureCode::RuntimeError, "TypeError", Some(3)),
        ("await new Promise(() => {})", FailureCode::RuntimeError, "nothing can settle", None),
        ("const f = () => 1 + f();\nreturn f()", FailureCode::RuntimeError, "call stack", Some(1)),
        ("return await eval('imp' + 'ort(\"host.ts\")')", FailureCode::RuntimeError, "import is not available", None),
    ] {
        let outcome = engine.run(code);
        let failure = outcome.failure();
        assert_eq!((failure.code, failure.line), (expected, line), "{failure:?}");
        assert!(failure.message.contains(words), "{failure:?}");
    }
    assert_eq!(engine.run("const f = (n) => n && 1 + f(n - 1); return f(3000)").value(), 3000);
}

#[test]
fn running_out_of_memory_cannot_be_caught() {
    for code in [
        "const kept = []; for (;;) try { kept.push('x'.repeat(1e5)); } catch {}",
        "try { new ArrayBuffer(9e6); } catch {} return 'fine'",
        "for (;;) call({path: '/a'})",
        "for (;;) sleep(1e6)",
        "try { await call({path: '/large'}); } catch {} return 'fine'",
    ] {
        let mut engine = TestEngine::default();
        engine.start.memory_bytes = 8 << 20;
        let outcome = engine.run_with(code, |_, _| Answer::ok(vec![b'x'; 9 << 20]));
        assert_eq!(outcome.failure().code, FailureCode::MemoryExceeded, "{code}");
    }
}

#[test]
fn memory_can_be_used_nearly_to_the_limit_even_beside_cyclic_garbage() {
    let mut engine = TestEngine::default();
    engine.start.memory_bytes = 16 << 20;
    for _ in 0..2 {
        let outcome = engine.run(
            "const kept = new ArrayBuffer(13 << 20);
             for (let i = 0; i < 300000; i++) { const cycle = {}; cycle.self = cycle; }
             return kept.byteLength",
        );
        assert_eq!(outcome.value(), 13 << 20);
    }
    let few_and_large = "const kept = new ArrayBuffer(12 << 20);
        for (let i = 0; i < 200; i++) { const cycle = { bytes: new ArrayBuffer(1 << 17) }; cycle.self = cycle; }";
    engine.run(few_and_large).value();
}

#[test]
fn large_blocks_keep_their_content_as_others_are_given_back() {
    let outcome = TestEngine::default().run(
        "const [growing, fences] = [[], []];
         for (let i = 0; i < 3e6; i++) {
           growing.push(i);
           if (i % 1e5 === 0) fences.push(new Uint8Array(1e6).fill(1));
         }
         return [growing.every((value, i) => value === i), fences.some(fence => fence.includes(0))]",
    );
    assert_eq!(outcome.value(), json!([true, false]));
}

#[test]
fn logs_questions_and_results_keep_to_their_limits() {
    let mut engine = TestEngine::default();
    engine.start.log_characters = 2000;
    engine.start.question_bytes = 200;
    engine.start.result_characters = 500;
    let outcome = engine.run(
        "for (let i = 0; i < 5000; i++) console.log('é'.repeat(i % 9));
         search_endpoints('x'.repeat(200));
         return Array(1000).fill('row')",
    );
    assert!((1000..1500).contains(&outcome.logs.concat().chars().count()));
    assert!(outcome.end.as_ref().unwrap().chars().count() <= 500);
    let [logs, rejection, _shortened] = &outcome.warnings[..] else { panic!("{:?}", outcome.warnings) };
    assert!(logs.contains("dropped") && rejection.contains("the limit is 200"), "{:?}", outcome.warnings);
}
