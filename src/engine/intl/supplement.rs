//! What Node writes and ICU4X does not, read from `locales.json` on first use. `tests/language/locales.ts`
//! makes that file. Its data is Unicode's CLDR, under the licence in `locales.LICENSE`.
//!
//! ICU4X has no units of data, and derives every date from the locale's three styles. That gives `27-1-31` for en-CA,
//! which programs use to get `2027-01-31`. Its newer CLDR also changes a few English names and symbols.
//!
//! Keys, where a width is `-` (absent), `n` (numeric), `2` (two digits), `s` (short), `l` (long) or `o` (offset):
//! - `date W`: a CLDR pattern. `W` is a style, or the widths of weekday, year, month and day.
//! - `time W C`: a CLDR pattern. `W` is a style, or the widths of hour, minute, second and zone; `C` is 12 or 24.
//! - `join DATE` and, for exceptions, `join DATE TIME`: how the date, `{1}`, and the time, `{0}`, go together.
//! - `names FIELD`: the months of `MMM`, or the halves of the day of `a`, with `|` between them.
//! - `zone ZONE OFFSET WIDTH`: a time zone's name at an offset in seconds.
//! - `currency CODE` and `unit NAME WIDTH`: the text around a number, `#`; a plural follows a `|`.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use icu_locale_core::Locale;
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Supplement {
    tag: String,
    parent: Option<String>,
    entries: HashMap<String, String>,
}

/// The default locale's is the first.
static ALL: LazyLock<Vec<Supplement>> =
    LazyLock::new(|| serde_json::from_str(include_str!("locales.json")).expect("locales.json is valid"));

impl Supplement {
    /// A language without a region gets the first of its locales.
    pub(super) fn of(locale: &Locale) -> Option<&'static Supplement> {
        let tag = locale.id.to_string();
        ALL.iter().find(|one| one.tag == tag || one.tag.split('-').next() == Some(&tag))
    }

    pub(super) fn english() -> &'static Supplement {
        &ALL[0]
    }

    pub(super) fn get(&'static self, key: &str) -> Option<&'static str> {
        match self.entries.get(key) {
            Some(entry) => Some(entry.as_str()).filter(|entry| !entry.is_empty()),
            None => ALL.iter().find(|other| Some(&other.tag) == self.parent.as_ref())?.get(key),
        }
    }

    pub(super) fn units(&self) -> BTreeSet<&str> {
        self.entries.keys().filter_map(|key| key.strip_prefix("unit ")?.split(' ').next()).collect()
    }
}
