//! What stands around a number's digits: a percent sign, a currency or a unit.

use fixed_decimal::{Decimal, Sign};
use icu_experimental::dimension::currency::CurrencyType;
use icu_experimental::dimension::provider::currency::essentials::CurrencyEssentialsV1;
use icu_experimental::dimension::provider::currency::fractions::CurrencyFractionsV1;
use icu_experimental::dimension::provider::currency::symbols::{CurrencySymbol, CurrencySymbolsV1};
use icu_experimental::dimension::provider::percent::DecimalPercentV1;
use icu_experimental::dimension::provider::units::categorized_display_names::{
    UnitsNamesDurationCoreV1, UnitsNamesDurationOutlierV1,
};
use icu_experimental::provider::Baked;
use icu_locale_core::Locale;
use icu_plurals::PluralRules;
use icu_provider::{DataPayload, DataProvider};

use super::Refusal;
use super::locale::{load, unavailable};
use super::supplement::Supplement;

pub(super) enum Affix {
    None,
    Percent(DataPayload<DecimalPercentV1>),
    Currency(Currency),
    Duration(DataPayload<UnitsNamesDurationCoreV1>, PluralRules),
    /// An entry of the supplement.
    Unit(&'static str),
}

pub(super) struct Currency {
    /// How many follow the point, unless the program says.
    pub digits: u8,
    /// An entry of the supplement, which is used in place of the rest.
    listed: Option<&'static str>,
    symbol: CurrencySymbol<'static>,
    patterns: DataPayload<CurrencyEssentialsV1>,
}

impl Affix {
    pub(super) fn percent(locale: &Locale) -> Result<Affix, Refusal> {
        load(&Baked, locale, "").map(Affix::Percent)
    }

    pub(super) fn currency(locale: &Locale, code: &str) -> Result<Affix, Refusal> {
        let invalid = |_| format!("Invalid currency code: {code:?}. Use three letters, such as EUR.");
        let currency = CurrencyType::try_from_str(code).map_err(invalid)?;
        let code = code.to_ascii_uppercase();
        let symbol = load::<CurrencySymbolsV1>(&Baked, locale, &code);
        let symbol = match symbol.as_ref().map(DataPayload::get) {
            Ok(symbol) => CurrencySymbol::new(symbol.as_str(), symbol.starts_with_letter(), symbol.ends_with_letter()),
            Err(_) => CurrencySymbol::new(&code, true, true),
        };
        let fractions = DataProvider::<CurrencyFractionsV1>::load(&Baked, Default::default()).map_err(unavailable)?;
        let digits = fractions.payload.get().resolve(currency).digits;
        let listed = Supplement::of(locale).and_then(|supplement| supplement.get(&format!("currency {code}")));
        Ok(Affix::Currency(Currency { digits, listed, symbol, patterns: load(&Baked, locale, "")? }))
    }

    pub(super) fn unit(locale: &Locale, unit: &str, width: &str) -> Result<Affix, Refusal> {
        let key = format!("unit {unit} {width}");
        let english = Supplement::english();
        if let Some(entry) = Supplement::of(locale).and_then(|own| own.get(&key)).or(english.get(&key)) {
            return Ok(Affix::Unit(entry));
        }
        let name = format!("{width}-{unit}");
        let rare = |_| load::<UnitsNamesDurationOutlierV1>(&Baked, locale, &name).map(DataPayload::cast);
        let names = load(&Baked, locale, &name).or_else(rare).map_err(|_| {
            let units = Vec::from_iter(english.units()).join(", ");
            format!("The unit {unit:?} is not supported here with unitDisplay {width:?}. Use a unit of time, or one of {units}.")
        })?;
        Ok(Affix::Duration(names, PluralRules::try_new_cardinal(locale.into()).map_err(unavailable)?))
    }

    /// `digits` is the text of `number`, which decides a plural. `signed` adds the locale's form of `sign` to a text.
    pub(super) fn around(&self, digits: &str, number: &Decimal, sign: Sign, signed: impl Fn(&str) -> String) -> String {
        match self {
            Affix::None => signed(digits),
            Affix::Percent(patterns) => signed(&patterns.get().unsigned_pattern.interpolate([digits]).to_string()),
            Affix::Currency(Currency { listed: Some(entry), .. }) => signed(&entry.replace('#', digits)),
            Affix::Currency(Currency { symbol, patterns, .. }) => {
                let starts = symbol.starts_with_letter();
                let ends = symbol.ends_with_letter();
                let values = (digits, symbol.as_str());
                match patterns.get().get_negative(starts, ends).filter(|_| sign == Sign::Negative) {
                    Some(negative) => negative.interpolate(values).to_string(),
                    None => signed(&patterns.get().get_positive(starts, ends).interpolate(values).to_string()),
                }
            }
            Affix::Duration(names, rules) => {
                names.get().get(number.into(), rules).interpolate([signed(digits)]).to_string()
            }
            Affix::Unit(entry) => {
                let (one, other) = entry.split_once('|').unwrap_or((entry, entry));
                if digits.trim_start_matches('0') == "1" { one } else { other }.replace('#', &signed(digits))
            }
        }
    }
}
