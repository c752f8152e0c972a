//! `localeCompare` and the `toLocale*String` methods, from ICU4X, as Node gives them.
//!
//! Settings arrive as JSON: the method's options plus `locale`. What cannot be done is refused, never ignored.

mod affix;
mod collate;
mod date;
mod locale;
mod number;
mod pattern;
mod supplement;
mod zone;

use std::cell::RefCell;

use serde::de::DeserializeOwned;

use self::collate::Collation;
use self::date::DateFormat;
use self::number::NumberFormat;

/// The message of a `RangeError`.
type Refusal = String;

/// A sort or a report uses the same few settings many times.
struct Recent<T>(RefCell<Vec<(String, T)>>);

impl<T> Recent<T> {
    const KEPT: usize = 8;

    const fn new() -> Self {
        Recent(RefCell::new(Vec::new()))
    }

    fn with<Options: DeserializeOwned, R>(
        &self,
        settings: &str,
        build: fn(Options) -> Result<T, Refusal>,
        work: impl FnOnce(&T) -> Result<R, Refusal>,
    ) -> Result<R, Refusal> {
        let mut recent = self.0.borrow_mut();
        if let Some((_, built)) = recent.iter().find(|(key, _)| key == settings) {
            return work(built);
        }
        let options = serde_json::from_str(settings).and_then(serde_json::from_value);
        let built = build(options.map_err(|error| format!("Unsupported locale option: {error}"))?)?;
        recent.truncate(Self::KEPT - 1);
        recent.insert(0, (settings.to_owned(), built));
        work(&recent[0].1)
    }
}

thread_local! {
    static COLLATIONS: Recent<Collation> = const { Recent::new() };
    static DATES: Recent<DateFormat> = const { Recent::new() };
    static NUMBERS: Recent<NumberFormat> = const { Recent::new() };
}

pub(super) fn collating<T>(settings: &str, work: impl FnOnce(&Collation) -> T) -> Result<T, Refusal> {
    COLLATIONS.with(|recent| recent.with(settings, Collation::new, |collation| Ok(work(collation))))
}

/// The parts of a formatted time, each a type and a text.
pub(super) fn date_parts(settings: &str, milliseconds: f64) -> Result<Vec<(&'static str, String)>, Refusal> {
    DATES.with(|recent| recent.with(settings, DateFormat::new, |format| format.parts(milliseconds)))
}

/// `number` is a Number or a BigInt as JavaScript prints it.
pub(super) fn format_number(settings: &str, number: &str) -> Result<String, Refusal> {
    NUMBERS.with(|recent| recent.with(settings, NumberFormat::new, |format| format.format(number)))
}

/// Refuses the first of `names` that is among the options not otherwise read.
fn refuse(others: &serde_json::Map<String, serde_json::Value>, names: &[&str]) -> Result<(), Refusal> {
    let found = names.iter().find(|name| others.contains_key(**name));
    found.map_or(Ok(()), |name| Err(format!("The locale option {name} is not supported here. Leave it out.")))
}
