//! What each locale writes, read from `locales.json` on first use. `tests/language/locales.ts` makes that file.
//! Its data is Unicode's CLDR, under the licence in `locales.LICENSE`.
//!
//! Keys, where a width is `-` (absent), `n` (numeric), `2` (two digits), `s` (short), `l` (long) or `o` (offset):
//! - `date W`: a pattern. `W` is a style, or the widths of weekday, year, month and day.
//! - `time W C`: a pattern. `W` is a style, or the widths of hour, minute, second and zone; `C` is 12 or 24.
//! - `join DATE` and, for exceptions, `join DATE TIME`: how the two go together.
//! - `zone ZONE OFFSET WIDTH`: a time zone's name.
//! - `currency CODE` and `unit NAME WIDTH`: the text around a number, `#`; a plural follows a `|`.
//! - `compact WIDTH`: each power of ten.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Refusal;

#[derive(Deserialize)]
struct Data {
    names: Vec<String>,
    zones: HashMap<String, String>,
    locales: Vec<Locale>,
}

#[derive(Deserialize)]
pub struct Locale {
    tag: String,
    parent: Option<String>,
    entries: HashMap<String, String>,
}

static DATA: LazyLock<Data> =
    LazyLock::new(|| serde_json::from_str(include_str!("locales.json")).expect("locales.json is valid"));

/// Whether a tag asks for no locale in particular.
pub fn is_default(tag: &str) -> bool {
    ["", "en", "default"].iter().any(|default| default.eq_ignore_ascii_case(tag))
}

impl Locale {
    pub fn find(tag: &str) -> Result<&'static Locale, Refusal> {
        let wanted = if is_default(tag) { "en-US" } else { tag };
        DATA.locales.iter().find(|locale| locale.tag.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
            let tags: Vec<_> = DATA.locales.iter().map(|locale| locale.tag.as_str()).collect();
            format!(
                "The locale {tag:?} is not supported here. Use one of {}; en-CA writes 2027-01-31.",
                tags.join(", ")
            )
        })
    }

    pub fn get(&'static self, key: &str) -> Option<&'static str> {
        match self.entries.get(key) {
            Some(entry) => Some(entry.as_str()).filter(|entry| !entry.is_empty()),
            None => Locale::find(self.parent.as_ref()?).ok()?.get(key),
        }
    }

    /// What follows `prefix` in the keys that every locale has, for a message.
    pub fn choices(prefix: &str) -> String {
        let keys = DATA.locales[0].entries.keys().filter_map(|key| key.strip_prefix(prefix)?.split(' ').next());
        Vec::from_iter(keys.collect::<std::collections::BTreeSet<_>>()).join(", ")
    }
}

/// The name of a month, a weekday or a half of the day, from the list that a pattern numbers.
pub fn name(list: &str, index: i8) -> Option<&'static str> {
    DATA.names.get(list.parse::<usize>().ok()?)?.split('|').nth(index as usize)
}

/// The zone under which the names of `zone` are filed.
pub fn zone_group(zone: &str) -> Option<&'static str> {
    let found =
        DATA.zones.iter().find(|(_, members)| members.split(' ').any(|member| member.eq_ignore_ascii_case(zone)));
    found.map(|(group, _)| group.as_str())
}
