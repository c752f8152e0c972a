//! Fits a result into the tool's reply by dropping parts of its structure, so that it stays valid JSON.
//!
//! Small members stay whole, large ones share the room that is left, and long lists keep their first items.

use std::fmt;

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::config::limits::{ADVICE, grouped};

/// Each level reads its text once, so this bounds the time as well as the stack.
const MAX_DEPTH: usize = 12;
/// Up to this many large members always share the room; more do only if each gets [`USEFUL_SHARE`].
const FEW: usize = 8;
const USEFUL_SHARE: usize = 400;
const MAX_MEMBERS: usize = 200_000;
const MAX_NOTES: usize = 5;
const MAX_PATH: usize = 80;

/// Gives valid JSON of at most `characters` (one, if that is zero), and a warning if anything was dropped.
pub(crate) fn shorten(json: &str, characters: usize) -> (String, Option<String>) {
    if width(json, characters) <= characters {
        return (json.to_owned(), None);
    }
    let mut shortener = Shortener::default();
    shortener.value(json.trim(), characters.max(1), "result", 0);
    let Shortener { output, notes, more_notes } = shortener;
    let more = if more_notes > 0 { format!("; and {} more places", grouped(more_notes)) } else { String::new() };
    let warning =
        format!("The result was shortened to fit: {}{more}. {}", notes.join("; "), ADVICE.tool_reply_characters);
    (output, (!notes.is_empty()).then_some(warning))
}

/// The length in characters, or any number above `room` for a text that is certainly longer.
fn width(text: &str, room: usize) -> usize {
    if text.len() / 4 > room { text.len() } else { text.chars().count() }
}

#[derive(Default)]
struct Shortener {
    output: String,
    notes: Vec<String>,
    more_notes: usize,
}

struct Member<'a> {
    /// As JSON. Empty in an array.
    key: &'a str,
    value: &'a str,
}

impl Member<'_> {
    /// The key, its colon and the comma.
    fn overhead(&self, room: usize) -> usize {
        width(self.key, room) + usize::from(!self.key.is_empty()) + 1
    }
}

impl Shortener {
    /// Writes `json` in at most `room` characters, which is at least one, and gives the number used.
    fn value(&mut self, json: &str, room: usize, path: &str, depth: usize) -> usize {
        let start = self.output.len();
        match json.as_bytes().first() {
            _ if width(json, room) <= room => self.output.push_str(json),
            Some(b'"') if room >= 3 => self.string(json, room, path),
            Some(b'[' | b'{') if room >= 2 && depth < MAX_DEPTH => self.container(json, room, path, depth),
            _ => self.omit(room, path),
        }
        self.output[start..].chars().count()
    }

    fn omit(&mut self, room: usize, path: &str) {
        self.output.push_str(if room >= 3 { "\"…\"" } else { "0" });
        self.note(path, "was left out".to_owned());
    }

    fn string(&mut self, json: &str, room: usize, path: &str) {
        let mut rest = json[1..].strip_suffix('"').unwrap_or("");
        let mut kept = 0;
        let mut total = 0;
        let mut used = 3;
        let mut end = 1;
        while let Some(first) = rest.chars().next() {
            let (bytes, characters) = match rest.as_bytes() {
                [b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', _, _, b'\\', b'u', ..] => (12, 12),
                [b'\\', b'u', ..] => (6, 6),
                [b'\\', ..] => (2, 2),
                _ => (first.len_utf8(), 1),
            };
            used += characters;
            total += 1;
            if used <= room {
                kept = total;
                end += bytes;
            }
            rest = rest.get(bytes..).unwrap_or("");
        }
        self.output.extend([&json[..end], "…\""]);
        self.note(path, format!("has the first {} of {} characters", grouped(kept), grouped(total)));
    }

    fn container(&mut self, json: &str, room: usize, path: &str, depth: usize) {
        let is_array = json.starts_with('[');
        let reader = Members { keep: if is_array { room / 2 + 1 } else { MAX_MEMBERS } };
        let Ok((members, total)) = serde_json::Deserializer::from_str(json).deserialize_any(reader) else {
            return self.omit(room, path);
        };
        // The last member has no comma, which pays for one of the brackets.
        let shares = allot(&members, room - 1, is_array);
        let kept = shares.iter().flatten().count();
        if kept < total {
            let (first, unit) = if is_array { ("the first ", "items") } else { ("", "members") };
            self.note(path, format!("has {first}{} of {} {unit}", grouped(kept), grouped(total)));
        }
        self.output.push(if is_array { '[' } else { '{' });
        let mut spare = 0;
        let mut separator = "";
        for (index, (member, share)) in members.iter().zip(shares).enumerate() {
            let Some(share) = share else { continue };
            self.output.extend([separator, member.key, if is_array { "" } else { ":" }]);
            separator = ",";
            if width(member.value, share) <= share {
                self.output.push_str(member.value);
            } else {
                let name: String = member.key.trim_matches('"').chars().take(MAX_PATH).collect();
                let path = if is_array { format!("{path}[{index}]") } else { format!("{path}.{name}") };
                spare = share + spare - self.value(member.value, share + spare, &path, depth + 1);
            }
        }
        self.output.push(if is_array { ']' } else { '}' });
    }

    fn note(&mut self, path: &str, what: String) {
        if self.notes.len() == MAX_NOTES {
            self.more_notes += 1;
        } else {
            let end = path.floor_char_boundary(MAX_PATH);
            self.notes.push(format!("{}{} {what}", &path[..end], if end < path.len() { "…" } else { "" }));
        }
    }
}

/// The room for each member's value, or `None` to drop it. An array loses items only from its end.
fn allot(members: &[Member], room: usize, is_array: bool) -> Vec<Option<usize>> {
    let sizes: Vec<_> = members.iter().map(|member| (member.overhead(room), width(member.value, room))).collect();
    let mut shares = vec![None; members.len()];
    let mut left = room;
    let mut large: Vec<_> = (0..members.len()).collect();
    if !is_array || members.len() <= FEW {
        large.sort_by_key(|&index| std::cmp::Reverse(sizes[index].0 + sizes[index].1));
        while let Some(&index) = large.last().filter(|&&index| sizes[index].0 + sizes[index].1 <= left / large.len()) {
            left -= sizes[index].0 + sizes[index].1;
            shares[index] = Some(sizes[index].1);
            large.pop();
        }
        let share = left / large.len().max(1);
        let least = if large.len() <= FEW { 3 } else { USEFUL_SHARE };
        if large.iter().all(|&index| sizes[index].0 + least <= share) {
            large.iter().for_each(|&index| shares[index] = Some(share - sizes[index].0));
            return shares;
        }
        if is_array {
            shares = vec![None; members.len()];
            left = room;
            large = (0..members.len()).collect();
        }
        large.sort_unstable();
    }
    let mut first_dropped = None;
    for &index in &large {
        let (overhead, size) = sizes[index];
        if overhead + size <= left {
            left -= overhead + size;
            shares[index] = Some(size);
        } else {
            first_dropped.get_or_insert(index);
            if is_array {
                break;
            }
        }
    }
    // Whole rows are easier to read, so one is cut only where most of the room would go unused.
    if let Some(index) = first_dropped.filter(|&index| left > room / 2 && left >= sizes[index].0 + 3) {
        shares[index] = Some(left - sizes[index].0);
    }
    shares
}

/// Reads one level of an array or object: its first members, unparsed, and the number of them all.
struct Members {
    keep: usize,
}

impl<'a> Visitor<'a> for Members {
    type Value = (Vec<Member<'a>>, usize);

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some(value) = items.next_element::<&RawValue>()? {
            members.push(Member { key: "", value: value.get() });
            if members.len() >= self.keep {
                let mut total = members.len();
                while items.next_element::<IgnoredAny>()?.is_some() {
                    total += 1;
                }
                return Ok((members, total));
            }
        }
        let total = members.len();
        Ok((members, total))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        let mut total = 0;
        while let Some((key, value)) = entries.next_entry::<&RawValue, &RawValue>()? {
            total += 1;
            if total <= self.keep {
                members.push(Member { key: key.get(), value: value.get() });
            }
        }
        Ok((members, total))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::shorten;

    fn shortened(value: &Value, characters: usize) -> (Value, String) {
        let (text, warning) = shorten(&value.to_string(), characters);
        assert!(text.chars().count() <= characters);
        (serde_json::from_str(&text).unwrap(), warning.unwrap())
    }

    #[test]
    fn small_members_outlive_a_long_list() {
        let rows: Vec<_> = (0..5_000).map(|n| json!({"name": format!("AP {n}"), "up": true})).collect();
        let (value, warning) = shortened(&json!({"aps": rows, "total": 5_000, "zone": {"name": "HQ"}}), 1_000);
        let kept = value["aps"].as_array().unwrap();
        assert_eq!((&value["total"], &value["zone"]["name"]), (&json!(5_000), &json!("HQ")));
        assert!(kept.len() > 30 && kept[..] == rows[..kept.len()]);
        assert!(warning.contains(&format!("result.aps has the first {} of 5,000 items", kept.len())), "{warning}");
    }

    #[test]
    fn large_members_share_the_room() {
        let (value, warning) = shortened(&json!([vec![1; 900], "é\n".repeat(900), 7]), 400);
        assert!(value[0].as_array().unwrap().len() > 90 && value[1].as_str().unwrap().ends_with('…') && value[2] == 7);
        assert!(warning.contains("result[1] has the first") && warning.contains("of 1,800 characters"), "{warning}");
    }

    #[test]
    fn a_wide_object_keeps_whole_members() {
        let wide: serde_json::Map<_, _> = (0..1_000).map(|n| (format!("k{n:03}"), json!([n, n]))).collect();
        let (value, warning) = shortened(&wide.into(), 200);
        assert_eq!(value["k003"], json!([3, 3]));
        assert!(warning.contains("of 1,000 members"), "{warning}");
    }

    #[test]
    fn depth_and_lone_surrogates_are_survived() {
        let (text, warning) = shorten(&format!("{}{}", "[".repeat(100_000), "]".repeat(100_000)), 1_000);
        assert!(serde_json::from_str::<Value>(&text).is_ok() && warning.unwrap().contains("was left out"));
        assert_eq!(shorten(r#"{"\ud800":"\ud800 and much more"}"#, 22).0, r#"{"\ud800":"\ud800 a…"}"#);
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![any::<i64>().prop_map(Value::from), "[a\"\\\\\u{1}é😀]{0,40}".prop_map(Value::from)];
        leaf.prop_recursive(4, 200, 14, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..14).prop_map(Value::from),
                prop::collection::vec(("[a-zé]{0,9}", inner), 0..14).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn it_fits_stays_json_and_warns_of_any_loss(value in any_json(), characters in 1..600usize) {
            let (text, warning) = shorten(&value.to_string(), characters);
            prop_assert!(text.chars().count() <= characters);
            prop_assert_eq!(serde_json::from_str::<Value>(&text).unwrap() != value, warning.is_some());
        }
    }
}
