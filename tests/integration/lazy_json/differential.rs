//! Seeded comparisons of a reply's body with `JSON.parse` of the same text.

use std::cell::RefCell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use crate::support::engine::{Answer, TestEngine};

/// As written in JSON. Some are two spellings of one key.
#[rustfmt::skip]
const KEYS: &[&str] = &[
    "a", r"\u0061", "b", "c", "d", "e", "name", "zoneName", "length", "0", "1", "10", "2", "01", "-1", "4294967294",
    "4294967295", "", "__proto__", "constructor", "toString", "toJSON", "then", "é", r"\u00e9", "Ã©", "😀", r#"q\"q"#,
    "aKeyThatIsLongerThanThirtyTwoBytesA", "aKeyThatIsLongerThanThirtyTwoBytesB", "f", "g", "h", "i", "j", "k",
];
#[rustfmt::skip]
const SCALARS: &[&str] = &[
    "null", "true", "false", "0", "-0", "-0.0", "0e0", "1E+2", "999999999", "-2147483648", "2147483648", "1e400",
    "-1e-400", "9007199254740993", "5e-324", "2.2250738585072011e-308", "123456789012345678901234567890.5",
];
#[rustfmt::skip]
const PIECES: &[&[u8]] = &[
    b"x", b"fifteen bytes..", b"{[,:]}", br#"\""#, br"\\", br"\/\b\f\n\r\t", br"\u0000", br"\u00E9", br"\ud83d",
    br"\ude00", b"\x7f", b"\xc3\xa9", b"\xe2\x80\xa8", b"\xf0\x9f\x98\x80", b"\xff", b"\xc3", b"\xed\xa0\x80",
];

type Text = Vec<u8>;
type Step = (u8, u8, String);

fn enclose(open: &str, items: impl IntoIterator<Item = Text>, close: &str, space: &str) -> Text {
    let items = items.into_iter().collect::<Vec<_>>().join(format!("{space},{space}").as_bytes());
    [open.as_bytes(), space.as_bytes(), &items, space.as_bytes(), close.as_bytes()].concat()
}

fn object<'a>(members: impl IntoIterator<Item = (&'a str, Text)>, space: &str) -> Text {
    let member = |(key, value): (&str, Text)| [format!("\"{key}\"{space}:{space}").into_bytes(), value].concat();
    enclose("{", members.into_iter().map(member), "}", space)
}

fn space() -> impl Strategy<Value = &'static str> {
    select(&["", "", "", "", " ", "\r\n\t "][..])
}

fn value() -> impl Strategy<Value = Text> {
    let scalar = prop_oneof![
        select(SCALARS).prop_map(Text::from),
        (any::<i64>(), 0..64u32).prop_map(|(number, shift)| (number >> shift).to_string().into_bytes()),
        prop::num::f64::NORMAL.prop_map(|number| format!("{number:e}").into_bytes()),
        vec(select(PIECES), 0..5).prop_map(|pieces| [b"\"", &pieces.concat()[..], b"\""].concat()),
    ];
    scalar.prop_recursive(2, 6, 3, |inner| {
        prop_oneof![
            (vec(inner.clone(), 0..3), space()).prop_map(|(items, space)| enclose("[", items, "]", space)),
            (vec((select(KEYS), inner), 0..3), space()).prop_map(|(members, space)| object(members, space)),
        ]
    })
}

/// Rows that mostly repeat their keys, as a controller's do.
fn page(names: &'static [&'static str]) -> impl Strategy<Value = Text> {
    let keys = (Just(names.to_vec()).prop_shuffle(), 7..12usize).prop_map(|(keys, count)| keys[..count].to_vec());
    let row = (vec(value(), 12), prop::option::weighted(0.2, (any::<Index>(), prop::option::of(select(names)))));
    (keys, vec(row, 3..6), space()).prop_map(|(keys, rows, space)| {
        let rows = rows.into_iter().map(|(values, change)| {
            let mut keys = keys.clone();
            if let Some((at, key)) = change {
                let at = at.index(keys.len());
                keys.splice(at..=at, key);
            }
            object(keys.into_iter().zip(values), space)
        });
        object([("list", enclose("[", rows, "]", space))], space)
    })
}

fn steps(names: &'static [&'static str], last_action: u8) -> impl Strategy<Value = Vec<Step>> {
    let key = select(names).prop_map(|key| serde_json::from_str(&format!("\"{key}\"")).unwrap());
    vec((0..=last_action, any::<u8>(), key), 0..16)
}

fn check(cases: u32, strategy: impl Strategy<Value = (Text, Vec<Step>)>) {
    let engine = RefCell::new(TestEngine::default());
    let config = Config { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&strategy, |(bytes, steps)| {
        let mut engine = engine.borrow_mut();
        let text = String::from_utf8_lossy(&bytes);
        engine.input = Some(json!({"text": text, "steps": steps}));
        engine.start.result_characters = usize::MAX;
        let seen = engine.run_with(include_str!("compare.ts"), |_, _| Answer::ok(bytes.clone())).value();
        prop_assert_eq!(seen[0].as_str().unwrap(), seen[1].as_str().unwrap(), "{}", text);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn rows_behave_as_parsed_objects_whatever_is_done_to_them() {
    check(600, (page(KEYS), steps(KEYS, u8::MAX)));
}

#[test]
fn rows_with_plain_keys_are_listed_and_written_as_parsed_objects() {
    const PLAIN: &[&str] = &["a", "b", "c", "d", "e", "f", "g", "h", "", "-1", "a b", "__proto__", "toJSON"];
    check(300, (page(PLAIN), steps(PLAIN, 7)));
}

#[test]
fn any_value_is_what_json_parse_gives() {
    check(200, (value(), Just(Vec::new())));
}

#[test]
fn a_damaged_page_is_accepted_only_if_json_parse_accepts_it() {
    let damage = prop::option::of(select(&b"\"\\,:{}[]0-+.eun \n\x00\x1f"[..]));
    let damaged = (page(KEYS), any::<Index>(), 0..2usize, damage).prop_map(|(mut text, at, removed, inserted)| {
        let at = at.index(text.len());
        text.splice(at..at + removed, inserted);
        text
    });
    check(500, (damaged, Just(Vec::new())));
}
