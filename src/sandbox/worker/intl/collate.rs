//! The order of texts. Every English locale uses Unicode's root order.

use std::cmp::Ordering;

use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::{CollationCaseFirst, CollationNumericOrdering};
use icu_collator::{CollatorBorrowed, CollatorPreferences};
use serde::Deserialize;

use super::{Refusal, locale, refuse};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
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

pub struct Collation(CollatorBorrowed<'static>);

impl Collation {
    pub fn new(options: Options) -> Result<Collation, Refusal> {
        refuse(&options.others, &["collation"])?;
        let tag = options.locale.to_ascii_lowercase();
        let base = tag.strip_suffix("-u-kn-true").or(tag.strip_suffix("-u-kn"));
        let language = base.unwrap_or(&tag);
        if !locale::is_default(language) && language.strip_prefix("en-").is_none_or(|region| region.contains('-')) {
            return Err(format!("The locale {:?} is not supported here. Use an English one.", options.locale));
        }
        let mut preferences = CollatorPreferences::default();
        preferences.numeric_ordering = (options.numeric || base.is_some()).then_some(CollationNumericOrdering::True);
        preferences.case_first = options.case_first.map(|first| match first {
            CaseFirst::Upper => CollationCaseFirst::Upper,
            CaseFirst::Lower => CollationCaseFirst::Lower,
            CaseFirst::False => CollationCaseFirst::False,
        });
        let mut settings = CollatorOptions::default();
        settings.case_level = matches!(options.sensitivity, Some(Sensitivity::Case)).then_some(CaseLevel::On);
        settings.alternate_handling = options.ignore_punctuation.then_some(AlternateHandling::Shifted);
        settings.strength = options.sensitivity.map(|sensitivity| match sensitivity {
            Sensitivity::Base | Sensitivity::Case => Strength::Primary,
            Sensitivity::Accent => Strength::Secondary,
            Sensitivity::Variant => Strength::Tertiary,
        });
        CollatorBorrowed::try_new(preferences, settings).map(Collation).map_err(|error| error.to_string())
    }

    pub fn compare(&self, left: &str, right: &str) -> Ordering {
        self.0.compare(left, right)
    }
}
