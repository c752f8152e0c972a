use proptest::prelude::*;
use rquickjs::context::EvalOptions;
use rquickjs::{CatchResultExt, CaughtError, Context, Promise, Runtime, Value};

use super::{prepare, strip_types};

/// `hit()` gives 42 the first time only, so a form that runs twice gives another result or fails the count.
const GLOBALS: &str = "var hits = 0, input = { n: 42 }, console = { log() {}, error() {} };
    var hit = async () => { await null; return 41 + ++hits }, call = hit, quota = hit;";

type Position = Option<(u32, u32)>;

/// The result as JSON and the number of hits, or the position of the error in the text as sent.
fn run(source: &str) -> Result<(String, u32), (String, Position)> {
    let prepared = prepare(source).map_err(|failure| (failure.message, Some((failure.line, failure.column))))?;
    let runtime = Runtime::new().unwrap();
    Context::full(&runtime).unwrap().with(|ctx| {
        ctx.eval::<(), _>(GLOBALS).unwrap();
        let mut options = EvalOptions::default();
        options.strict = false;
        let promise = ctx.eval_with_options::<Promise, _>(prepared.script.as_str(), options);
        match promise.and_then(|promise| promise.finish::<Value>()).catch(&ctx) {
            Ok(value) => {
                let json =
                    ctx.json_stringify(value).unwrap().map_or("undefined".into(), |json| json.to_string().unwrap());
                Ok((json, ctx.globals().get("hits").unwrap()))
            }
            Err(CaughtError::Exception(error)) => {
                let stack = error.stack().unwrap();
                let mut numbers =
                    stack.lines().next().unwrap().trim_end_matches(')').rsplit(':').map(|n| n.parse().unwrap());
                let column = numbers.next().unwrap();
                let line = numbers.next().unwrap();
                Err((format!("{} in {}", error.message().unwrap(), prepared.script), prepared.locate(line, column)))
            }
            Err(other) => panic!("{other}"),
        }
    })
}

const FORMS: &[&str] = &[
    "return await hit()",
    "const n = await hit()\nn",
    "hit();;",
    "const $kept = await hit(); return $kept",
    "async () => hit()",
    "async () => { return await hit() };",
    "(async function () { return hit() })",
    "async function () {\n  return hit()\n};",
    "const zero = 0\nasync function () { return zero + await hit() }",
    "async function audit() { return hit() }",
    "const zero = 0;\nconst audit = async () => zero + await helper();\nfunction helper() { return hit() }",
    "function unused() { hit() }\nasync function main() { return hit() }",
    "async function main(n = 2) { return n > 0 && n < 3 ? main(n - 1) : hit() }",
    "async function main() { return hit() }\nmain()",
    "main();\nasync function main() { return hit() }",
    "async function main() { return hit() }\nawait main();",
    "async function main() { return hit() }\nvoid main();",
    "async function main() { return hit() }\nmain",
    "async function main() { return hit() }\nmain().catch(console.error);",
    "async function main() { return hit() }\nmain()\nconsole.log('started')",
    "const wipe = () => hit();\nreturn hit()",
    "return async () => hit()",
    "(async () => { return hit() })()",
    "(async () => hit())();\nconsole.log('started');",
    "export default async function () { return hit() }",
    "export default async function run() { return hit() }",
    "export default async function run() { return hit() }\nrun()",
    "export default async () => hit();",
    "export default await hit()",
    "const run = () => hit();\nexport default run;",
    "const run = () => hit();\nconst n = run();\nexport default run;\nn",
    "export const zero = 0;\nexport async function run() { return zero + await hit() }",
    "async function run() { return hit() }\nexport { run };",
    "module.exports = async () => hit()",
    "async ({ call, n }) => await call() + n - 42",
    "async (data, call) => await call() + data.n - 42",
    "try { await hit() } catch (error) { error.message }",
    "try { await Promise.reject(1) } catch { hit() }",
    "const n = await hit();\nif (n) { n } else { 0 }",
    "const call = () => hit(), input = 1, sleep = 2;\nreturn call()",
    "const quota = await quota();\nquota",
    "const { n: quota } = { n: await quota() };\nquota",
    "'use strict';\nhit()",
    "undeclared = await hit(); return undeclared",
    "return new Set<string>([1]).size * await hit()",
    "return call<Zone>(1)",
    "interface Z { n: number }\ntype N = Z['n']\nconst n: N = (await hit()) as N\nn!\ntype Late = 1",
    "import type { Z } from 'z';\ndeclare const x: Z;\nexport default async function <T>(a?: T): Promise<number> { return hit() }",
    "async <T,>(a?: T): Promise<\nnumber\n> => <number>await hit() satisfies number",
    "function f(a: string): 1;\nfunction f(this: Window, a?: any, ...b: any[]) { return hit() }\nf()",
    "let a!: number\nlet b = 1 as number\n[a] = [await hit()]\na",
    "const f = () => <any>{ n: 1 }; f().n * await hit()",
    "enum E { A, B = 20, C, D = B + C, S = 's', 'x-y' = 1, default }\nE[21] + E.S + E.default == 'Cs2' ? E.D - 41 + await hit() : E",
    "abstract class A<T> { abstract x: T; abstract f(): void; constructor(protected a: number) {} }
     class B extends A<1> implements I, J { private static readonly z?: number = 0; declare a: 1; [k: string]: any
       constructor(public readonly b = 1) { super(2) }
       public override async f?<U>(): Promise<number> { return this.a - 2 * this.b + B.z! + await hit() } }
     new B().f()",
    "namespace Types { export type A = 1 }\ntry { throw 1 } catch (error: unknown) { hit() }",
];

#[test]
fn every_form_runs_once_in_every_wrapping() {
    let wrappings: [fn(&str) -> String; 9] = [
        |code| code.to_owned(),
        |code| format!("\u{feff}{}\r\n", code.replace('\n', "\r\n")),
        |code| format!("// it's a comment\n{code}\n// and ``` another"),
        |code| format!("#!/usr/bin/env node\n{code}"),
        |code| format!("```js\n{code}\n```"),
        |code| format!("```\n{code}```"),
        |code| format!("Here's the program:\r\n\r\n```TypeScript\r\n{code}\r\n```\r\nIt gives:\n```json\n42\n```"),
        |code| format!("Code:\n````javascript\n{code}"),
        |code| format!("type Unused = 1;\n{code}"),
    ];
    let sources = FORMS.iter().flat_map(|form| wrappings.map(|wrap| wrap(form)));
    let wrong: Vec<_> =
        sources.map(|source| (run(&source), source)).filter(|(got, _)| *got != Ok(("42".into(), 1))).collect();
    assert!(wrong.is_empty(), "{}", wrong.iter().map(|case| format!("{case:?}\n")).collect::<String>());
}

#[test]
fn values_come_out_and_unused_helpers_stay_unused() {
    for (source, expected) in [
        ("", "undefined"),
        ("const a = 1, b = 2, c = 0; return a < b > (c)", "true"),
        ("const a = 1, B = 2, c = 0; return a<B>(c)", "true"),
        ("'text'", r#""text""#),
        ("{ a: 1, b: 2 }", r#"{"a":1,"b":2}"#),
        ("{ a: 1 }", r#"{"a":1}"#),
        ("const a = 1, b = 2;\n{ a, b }", r#"{"a":1,"b":2}"#),
        ("const a = 1\n{\n  a,\n  b: [\n    { c: 1, d: 2 }]\n};", r#"{"a":1,"b":[{"c":1,"d":2}]}"#),
        ("```js return 1```", "1"),
        ("return '```'", r#""```""#),
        ("const wipe = () => hit();\nconst a = await 1;", "undefined"),
        ("function wipe() { hit() }\nconsole.log(1)", "undefined"),
    ] {
        assert_eq!(run(source), Ok((expected.into(), 0)), "{source}");
    }
}

#[test]
fn errors_point_into_the_text_as_sent() {
    for (source, words, position) in [
        ("const a = ;", "Unexpected token `;`", (1, 11)),
        ("let a;\nlet a", "redefinition", (2, 6)),
        ("const a: number = 1;\nconst é = 'é' +;", "Unexpected token", (2, 16)),
        ("Look:\r\n```ts\r\nconst a = (1;\r\n```", "Expected", (3, 13)),
        ("if (a) {", "ends too soon", (1, 9)),
        ("1;\nimport fs from 'fs'", "no modules", (2, 1)),
        ("await import('fs')", "no modules", (1, 7)),
        ("```python\nprint(1)\n```", "not python", (1, 1)),
        ("```js\n1\n```\n```js\n2\n```", "more than one", (4, 6)),
        ("function a() {}\nfunction b() {}", "Neither a nor b", (2, 1)),
        ("namespace N { export const a = 1 }", "plain object", (1, 1)),
        ("const é: Map<\nstring, 1> = 'é😀'; missing", "missing is not defined", (2, 20)),
        (
            "\u{feff}Run:\r\n```ts\r\nenum E {\r\nA }\r\n  const a: E = missing;\r\n```",
            "missing is not defined",
            (5, 16),
        ),
        ("{ a: 1, b: missing }", "missing is not defined", (1, 12)),
    ] {
        let (message, found) = run(source).unwrap_err();
        assert!(message.contains(words), "{source}: {message}");
        assert_eq!(found, Some(position), "{source}: {message}");
    }
}

#[test]
fn nesting_of_any_kind_and_depth_fits_the_stack() {
    let check = || {
        for unit in [
            "(",
            "[",
            "{",
            "({a:",
            "`${",
            "!",
            "- ",
            "a=",
            "a=>",
            "a?b:",
            "a+",
            "a.",
            "a**",
            "new ",
            "new\n",
            "await\n",
            "if(a)",
            "if(a)\n",
            "do ",
            "a:",
            "f(",
            "(')',",
            "(/[)]/,",
            "function f(){",
            "class a extends ",
            "a<",
            "a<b,",
            "<a>",
        ] {
            let failure = prepare(&format!("{}a", unit.repeat(19_999 / unit.len()))).err().expect(unit);
            assert!(failure.message.contains("nested too deeply"), "{unit}: {}", failure.message);
            let accepted = (1..).map(|step| step * 20).take_while(|&n| super::nesting::check(&unit.repeat(n)).is_ok());
            let _ = prepare(&format!("{}a", unit.repeat(accepted.last().unwrap())));
        }
        assert!(prepare(&format!("{}a", "if(a)b;else ".repeat(1_600))).is_ok());
    };
    std::thread::Builder::new().stack_size(8 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn long_flat_programs_are_not_taken_for_deep_ones() {
    for unit in ["a.b(c)\n", "a(/[(]/, '(', `(${b}`); // (\n", "if (a < b) { c() }\n", "x = [{ a: 1 }, { a: 2 }];"] {
        assert!(prepare(&unit.repeat(20_000 / unit.len())).is_ok(), "{unit}");
    }
}

#[test]
fn stripping_keeps_imports_and_exports_of_values() {
    assert_eq!(strip_types("import { type A, b, type C } from 'a';"), "import {   b,  } from 'a';");
    assert_eq!(strip_types("import type { A } from './a.ts';export const a: A = 1;"), ";export const a  = 1;");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_program_is_prepared_or_refused_at_a_place_in_it(
        form in prop::sample::select(FORMS), at in 0..200usize, damage in "[`'\"/\\\\{}()<>é😀\r\n$]{0,4}",
    ) {
        let at = at % form.len();
        let source = format!("{}{damage}{}", &form[..at], &form[at..]);
        if let Err(failure) = prepare(&source) {
            prop_assert!(failure.line as usize <= source.split(['\n', '\r']).count());
        }
    }
}
