//! Numbers: their digits, plain or compact, and their sign.

use fixed_decimal::{Decimal, Sign, SignedRoundingMode, UnsignedRoundingMode};
use icu_decimal::options::GroupingStrategy;
use icu_decimal::{CompactDecimalFormatter, DecimalFormatter};
use serde::Deserialize;
use serde_json::Value;

use super::affix::Affix;
use super::locale::{self, unavailable};
use super::{Refusal, refuse};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Options {
    locale: String,
    style: Style,
    currency: String,
    unit: String,
    unit_display: Option<String>,
    notation: Notation,
    compact_display: CompactDisplay,
    sign_display: SignDisplay,
    rounding_mode: Rounding,
    use_grouping: Value,
    minimum_integer_digits: Option<u8>,
    minimum_fraction_digits: Option<u8>,
    maximum_fraction_digits: Option<u8>,
    minimum_significant_digits: Option<u8>,
    maximum_significant_digits: Option<u8>,
    #[serde(flatten)]
    others: serde_json::Map<String, Value>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Style {
    #[default]
    Decimal,
    Percent,
    Currency,
    Unit,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Notation {
    #[default]
    Standard,
    Compact,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum CompactDisplay {
    #[default]
    Short,
    Long,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum SignDisplay {
    #[default]
    Auto,
    Always,
    ExceptZero,
    Negative,
    Never,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Rounding {
    Ceil,
    Floor,
    Expand,
    Trunc,
    #[default]
    HalfExpand,
    HalfEven,
}

/// The least and the most digits shown.
enum Precision {
    Fraction(i16, i16),
    Significant(i16, i16),
    /// Whole numbers, but at least two digits.
    Compact,
}

pub(super) struct NumberFormat {
    options: Options,
    precision: Precision,
    affix: Affix,
    plain: DecimalFormatter,
    compact: Option<CompactDecimalFormatter>,
}

const UNSUPPORTED: [&str; 6] = [
    "currencyDisplay",
    "currencySign",
    "numberingSystem",
    "roundingIncrement",
    "roundingPriority",
    "trailingZeroDisplay",
];

impl NumberFormat {
    pub(super) fn new(options: Options) -> Result<NumberFormat, Refusal> {
        refuse(&options.others, &UNSUPPORTED)?;
        let locale = locale::find(&options.locale)?;
        let is_compact = options.notation == Notation::Compact;
        let affix = match options.style {
            Style::Decimal => Affix::None,
            Style::Percent => Affix::percent(&locale)?,
            Style::Currency if is_compact => {
                return Err("Compact notation is not supported here for a currency.".into());
            }
            Style::Currency => Affix::currency(&locale, &options.currency)?,
            Style::Unit => Affix::unit(&locale, &options.unit, options.unit_display.as_deref().unwrap_or("short"))?,
        };
        let grouping = match &options.use_grouping {
            Value::Bool(false) => GroupingStrategy::Never,
            Value::Null if is_compact => GroupingStrategy::Min2,
            choice if choice == "min2" => GroupingStrategy::Min2,
            choice if choice == true || choice == "always" => GroupingStrategy::Always,
            _ => GroupingStrategy::Auto,
        };
        let compact = is_compact.then(|| match options.compact_display {
            CompactDisplay::Short => CompactDecimalFormatter::try_new_short((&locale).into(), grouping.into()),
            CompactDisplay::Long => CompactDecimalFormatter::try_new_long((&locale).into(), grouping.into()),
        });
        Ok(NumberFormat {
            precision: precision(&options, &affix)?,
            options,
            affix,
            plain: DecimalFormatter::try_new((&locale).into(), grouping.into()).map_err(unavailable)?,
            compact: compact.transpose().map_err(unavailable)?,
        })
    }

    pub(super) fn format(&self, number: &str) -> Result<String, Refusal> {
        let (text, shown) = match number.trim_start_matches('-') {
            "NaN" => ("NaN".to_owned(), Decimal::from(0)),
            "Infinity" => ("∞".to_owned(), Decimal::from(u32::MAX)),
            // The shortest decimal digits are what is rounded, as in ICU, so that 1.005 becomes 1.01.
            _ => self.digits(number.replace('+', "").parse().map_err(|_| "The number has too many digits.")?)?,
        };
        let sign = match (&self.options.sign_display, number.starts_with('-')) {
            (SignDisplay::Never, _) | (SignDisplay::Auto | SignDisplay::Negative, false) => Sign::None,
            (SignDisplay::ExceptZero | SignDisplay::Negative, _) if shown.is_zero() => Sign::None,
            (_, true) => Sign::Negative,
            (_, false) => Sign::Positive,
        };
        Ok(self.affix.around(&text, &shown, sign, |text| self.signed(text, sign)))
    }

    /// ICU4X signs only a bare number, so the text takes the place of one.
    fn signed(&self, text: &str, sign: Sign) -> String {
        if sign == Sign::None {
            return text.to_owned();
        }
        let one = |sign| self.plain.format(&Decimal::from(1).with_sign(sign)).to_string();
        one(sign).replace(&one(Sign::None), text)
    }

    /// The digits with any compact suffix and no sign, and the number that they stand for.
    fn digits(&self, mut number: Decimal) -> Result<(String, Decimal), Refusal> {
        number.multiply_pow10(if self.options.style == Style::Percent { 2 } else { 0 });
        let exponent = |number: &Decimal| {
            let magnitude = number.nonzero_magnitude_start();
            self.compact.as_ref().map_or(0, |compact| compact.compact_exponent_for_magnitude(magnitude))
        };
        // Rounding may carry into the next suffix: 999,999 is 1M.
        let first_power = exponent(&number).into();
        let mut shown = self.rounded(number, first_power).with_sign(Sign::None);
        let power = exponent(&shown);
        shown.multiply_pow10(-i16::from(power));
        shown.trim_start();
        shown.trim_end();
        shown.pad_start(self.options.minimum_integer_digits.unwrap_or(1).into());
        let least_fraction = match self.precision {
            Precision::Fraction(least, _) => least,
            Precision::Significant(least, _) => least - 1 - shown.nonzero_magnitude_start(),
            Precision::Compact => 0,
        };
        shown.pad_end(-least_fraction.max(0));
        let text = match &self.compact {
            Some(compact) => compact.format_with_exponent(&shown, power).map_err(unavailable)?.to_string(),
            None => self.plain.format(&shown).to_string(),
        };
        shown.multiply_pow10(power.into());
        Ok((text, shown))
    }

    /// `power` is the power of ten that a compact suffix stands for.
    fn rounded(&self, number: Decimal, power: i16) -> Decimal {
        let magnitude = number.nonzero_magnitude_start();
        let position = match self.precision {
            Precision::Fraction(_, most) => power - most,
            Precision::Significant(_, most) => magnitude - (most - 1),
            Precision::Compact => power.min(magnitude - 1),
        };
        let mode = match self.options.rounding_mode {
            Rounding::Ceil => SignedRoundingMode::Ceil,
            Rounding::Floor => SignedRoundingMode::Floor,
            Rounding::Expand => SignedRoundingMode::Unsigned(UnsignedRoundingMode::Expand),
            Rounding::Trunc => SignedRoundingMode::Unsigned(UnsignedRoundingMode::Trunc),
            Rounding::HalfExpand => SignedRoundingMode::Unsigned(UnsignedRoundingMode::HalfExpand),
            Rounding::HalfEven => SignedRoundingMode::Unsigned(UnsignedRoundingMode::HalfEven),
        };
        number.rounded_with_mode(position, mode)
    }
}

fn precision(options: &Options, affix: &Affix) -> Result<Precision, Refusal> {
    let range = |kind: &str, least: u8, most: u8, allowed: std::ops::RangeInclusive<u8>| {
        let is_valid = least <= most && allowed.contains(&least) && allowed.contains(&most);
        let refusal = || format!("{kind} digits go from {} to {}, the minimum first.", allowed.start(), allowed.end());
        is_valid.then_some((least.into(), most.into())).ok_or_else(refusal)
    };
    range("Integer", options.minimum_integer_digits.unwrap_or(1), 21, 1..=21)?;
    let least = options.minimum_significant_digits;
    let most = options.maximum_significant_digits;
    if least.or(most).is_some() {
        let (least, most) = range("Significant", least.unwrap_or(1), most.unwrap_or(21), 1..=21)?;
        return Ok(Precision::Significant(least, most));
    }
    let least = options.minimum_fraction_digits;
    let most = options.maximum_fraction_digits;
    let (usual_least, usual_most) = match affix {
        _ if options.notation == Notation::Compact && least.or(most).is_none() => return Ok(Precision::Compact),
        Affix::Currency(currency) => (currency.digits, currency.digits),
        Affix::Percent(_) => (0, 0),
        _ => (0, 3),
    };
    let least = least.unwrap_or(usual_least.min(most.unwrap_or(usual_least)));
    let (least, most) = range("Fraction", least, most.unwrap_or(usual_most.max(least)), 0..=100)?;
    Ok(Precision::Fraction(least, most))
}
