//! The order of texts.

use std::cmp::Ordering;

use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::{CollationCaseFirst, CollationNumericOrdering};
use icu_collator::{CollatorBorrowed, CollatorPreferences};
use serde::Deserialize;

use super::{Refusal, locale, refuse};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Options {
    locale: String,
    numeric: bool,
    sensitivity: Option<Sensitivity>,
    case_first: Option<CaseFirst>,
    ignore_punctuation: bool,
    #[serde(flatten)]
    others: serde_json::Map<String, serde_json::Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Sensitivity {
    Base,
    Accent,
    Case,
    Variant,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum CaseFirst {
    Upper,
    Lower,
    False,
}

pub(crate) struct Collation(CollatorBorrowed<'static>);

impl Collation {
    pub(crate) fn new(options: Options) -> Result<Collation, Refusal> {
        refuse(&options.others, &["collation"])?;
        let mut preferences = CollatorPreferences::from(&locale::find(&options.locale)?);
        let numeric = options.numeric.then_some(CollationNumericOrdering::True);
        preferences.numeric_ordering = numeric.or(preferences.numeric_ordering);
        let case_first = options.case_first.map(|first| match first {
            CaseFirst::Upper => CollationCaseFirst::Upper,
            CaseFirst::Lower => CollationCaseFirst::Lower,
            CaseFirst::False => CollationCaseFirst::False,
        });
        preferences.case_first = case_first.or(preferences.case_first);
        let mut settings = CollatorOptions::default();
        settings.case_level = matches!(options.sensitivity, Some(Sensitivity::Case)).then_some(CaseLevel::On);
        settings.alternate_handling = options.ignore_punctuation.then_some(AlternateHandling::Shifted);
        settings.strength = options.sensitivity.map(|sensitivity| match sensitivity {
            Sensitivity::Base | Sensitivity::Case => Strength::Primary,
            Sensitivity::Accent => Strength::Secondary,
            Sensitivity::Variant => Strength::Tertiary,
        });
        CollatorBorrowed::try_new(preferences, settings).map(Collation).map_err(locale::unavailable)
    }

    pub(crate) fn compare(&self, left: &str, right: &str) -> Ordering {
        self.0.compare(left, right)
    }
}
