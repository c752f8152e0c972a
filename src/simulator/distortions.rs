//! The faults that leave the connection alone and bend what is kept or shown: lost fields, lag and respelling.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::reply::Answer;
use super::world::{World, parse_mac};

/// A way in which a controller shows a value otherwise than it was sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    UpperCaseMacs,
    LowerCaseMacs,
    ReversedLists,
    NumbersAsText,
}

/// Respells a successful JSON answer. Of a page, it respells the rows and leaves their order and the counts.
pub fn respell(answer: Answer, spellings: &[Spelling]) -> Answer {
    let Some(mut body) = serde_json::from_slice::<Value>(&answer.content.bytes).ok().filter(|_| answer.status < 300)
    else {
        return answer;
    };
    match body.get_mut("list").and_then(Value::as_array_mut) {
        Some(rows) => rows.iter_mut().for_each(|row| respell_value(row, spellings)),
        None => respell_value(&mut body, spellings),
    }
    Answer::json(answer.status, &body)
}

fn respell_value(value: &mut Value, spellings: &[Spelling]) {
    let has = |spelling| spellings.contains(&spelling);
    match value {
        Value::String(text) if has(Spelling::UpperCaseMacs) && parse_mac(text).is_some() => text.make_ascii_uppercase(),
        Value::String(text) if has(Spelling::LowerCaseMacs) && parse_mac(text).is_some() => text.make_ascii_lowercase(),
        Value::Number(number) if has(Spelling::NumbersAsText) => *value = number.to_string().into(),
        Value::Array(items) => {
            items.iter_mut().for_each(|item| respell_value(item, spellings));
            if has(Spelling::ReversedLists) {
                items.reverse();
            }
        }
        Value::Object(object) => object.values_mut().for_each(|member| respell_value(member, spellings)),
        _ => {}
    }
}

/// Takes a field such as `vlan.accessVlan` out of a body.
pub fn drop_field(body: &mut Value, field: &str) {
    let Some(object) = body.as_object_mut() else { return };
    match field.split_once('.') {
        Some((outer, inner)) => object.get_mut(outer).into_iter().for_each(|member| drop_field(member, inner)),
        None => drop(object.shift_remove(field)),
    }
}

enum Remaining {
    Until(Instant),
    Reads(usize),
}

struct Lag {
    /// The first segment of the change's path.
    area: String,
    remaining: Remaining,
    before: World,
}

/// The changes that reads do not show yet, oldest first.
#[derive(Default)]
pub struct Lags(Vec<Lag>);

impl Lags {
    pub fn add_for_time(&mut self, path: &str, before: World, delay: Duration) {
        self.0.push(Lag { area: area(path).to_owned(), remaining: Remaining::Until(Instant::now() + delay), before });
    }

    pub fn add_for_reads(&mut self, path: &str, before: World, reads: usize) {
        self.0.push(Lag { area: area(path).to_owned(), remaining: Remaining::Reads(reads), before });
    }

    /// Forgets those that are over, and says whether any is left.
    pub fn any_left(&mut self) -> bool {
        self.0.retain(|lag| match lag.remaining {
            Remaining::Until(end) => Instant::now() < end,
            Remaining::Reads(reads) => reads > 0,
        });
        !self.0.is_empty()
    }

    /// Counts a read, and gives the earlier world that it sees, if it sees one.
    pub fn seen_by(&mut self, path: &str) -> Option<&mut World> {
        let mut oldest = None;
        for lag in self.0.iter_mut().rev().filter(|lag| [&*lag.area, "query"].contains(&area(path))) {
            if let Remaining::Reads(reads) = &mut lag.remaining {
                *reads = reads.saturating_sub(1);
            }
            oldest = Some(&mut lag.before);
        }
        oldest
    }
}

fn area(path: &str) -> &str {
    path.split('/').nth(1).unwrap_or_default()
}
