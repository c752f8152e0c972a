//! Numbers: plain, compact, or as a percentage, a currency or a unit.

use serde::Deserialize;
use serde_json::Value;

use super::decimal::{Decimal, Rounding};
use super::locale::Locale;
use super::{Refusal, refuse};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    locale: String,
    style: Style,
    currency: String,
    unit: String,
    unit_display: Option<String>,
    notation: Notation,
    compact_display: Option<String>,
    sign_display: Sign,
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
enum Sign {
    #[default]
    Auto,
    Always,
    ExceptZero,
    Negative,
    Never,
}

/// The least and the most digits shown.
enum Precision {
    Fraction(i32, i32),
    Significant(i32, i32),
    /// Whole numbers, but at least two digits.
    Compact,
}

pub struct NumberFormat {
    options: Options,
    precision: Precision,
    /// The text around the number, `#`. A plural follows a `|`.
    template: &'static str,
    /// For each power of ten, the power that its suffix stands for, and the suffix.
    compact: Vec<(i32, &'static str)>,
    group: &'static str,
    /// The size of the groups before the last three digits.
    group_size: usize,
    decimal: &'static str,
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
    pub fn new(options: Options) -> Result<NumberFormat, Refusal> {
        refuse(&options.others, &UNSUPPORTED)?;
        let locale = Locale::find(&options.locale)?;
        let entry = |kind: &str, choice: &str| {
            let choices = || Locale::choices(&format!("{kind} "));
            let unknown = || format!("The {kind} {choice:?} is not supported here. Use one of {}.", choices());
            locale.get(&format!("{kind} {choice}")).ok_or_else(unknown)
        };
        let template = match options.style {
            Style::Decimal => "#",
            Style::Percent => "#%",
            Style::Currency => entry("currency", &options.currency.to_ascii_uppercase())?,
            Style::Unit => {
                entry("unit", &format!("{} {}", options.unit, options.unit_display.as_deref().unwrap_or("short")))?
            }
        };
        let mut compact = Vec::new();
        if options.notation == Notation::Compact {
            if options.style == Style::Currency {
                return Err("Compact notation is not supported here for a currency.".into());
            }
            let powers = entry("compact", options.compact_display.as_deref().unwrap_or("short"))?.split('|');
            compact.extend(powers.zip(0..).map(|(power, zeros)| {
                let suffix = &power[power.rfind(['0', '1']).map_or(0, |last| last + 1)..];
                (zeros - power.matches('0').count() as i32, suffix)
            }));
        }
        Ok(NumberFormat {
            precision: precision(&options)?,
            options,
            template,
            compact,
            group: locale.get("group").unwrap_or(","),
            group_size: if locale.get("group size") == Some("2") { 2 } else { 3 },
            decimal: locale.get("decimal").unwrap_or("."),
        })
    }

    pub fn format(&self, number: &str) -> String {
        let (text, is_zero) = match number.trim_start_matches('-') {
            "NaN" => ("NaN".to_owned(), true),
            "Infinity" => ("∞".to_owned(), false),
            _ => self.digits(Decimal::parse(number)),
        };
        let sign = match (&self.options.sign_display, number.starts_with('-')) {
            (Sign::Never, _) | (Sign::Auto | Sign::Negative, false) => "",
            (Sign::ExceptZero | Sign::Negative, _) if is_zero => "",
            (_, true) => "-",
            (_, false) => "+",
        };
        let (one, other) = self.template.split_once('|').unwrap_or((self.template, self.template));
        let is_one = text.trim_start_matches('0') == "1";
        format!("{sign}{}", if is_one { one } else { other }.replace('#', &text))
    }

    /// The digits with any compact suffix, and whether they are zero.
    fn digits(&self, number: Decimal) -> (String, bool) {
        let number = number.times_ten_to(if self.options.style == Style::Percent { 2 } else { 0 });
        let scale =
            |magnitude: i32| *self.compact.get(magnitude.max(0) as usize).or(self.compact.last()).unwrap_or(&(0, ""));
        // Rounding may carry into the next suffix: 999,999 is 1M.
        let (first_power, _) = scale(number.magnitude());
        let rounded = self.rounded(number.times_ten_to(-first_power)).times_ten_to(first_power);
        let (power, suffix) = scale(rounded.magnitude());
        let shown = rounded.times_ten_to(-power);
        let least_fraction = match self.precision {
            Precision::Fraction(least, _) => least,
            Precision::Significant(least, _) => least - 1 - shown.magnitude(),
            Precision::Compact => 0,
        };
        let (whole, fraction) = shown.sides(self.options.minimum_integer_digits.unwrap_or(1).into(), least_fraction);
        let decimal = if fraction.is_empty() { "" } else { self.decimal };
        (format!("{}{decimal}{fraction}{suffix}", self.grouped(&whole)), shown.is_zero())
    }

    fn rounded(&self, number: Decimal) -> Decimal {
        let places = match self.precision {
            Precision::Fraction(_, most) => most,
            Precision::Significant(_, most) => most - 1 - number.magnitude(),
            Precision::Compact => (1 - number.magnitude()).max(0),
        };
        number.rounded(places, self.options.rounding_mode)
    }

    fn grouped(&self, whole: &str) -> String {
        let least = match &self.options.use_grouping {
            Value::Bool(false) => usize::MAX,
            Value::Null if self.options.notation == Notation::Compact => 5,
            choice if choice == "min2" => 5,
            _ => 4,
        };
        if whole.len() < least {
            return whole.to_owned();
        }
        let (front, last) = whole.split_at(whole.len() - 3);
        let groups = front.as_bytes().rchunks(self.group_size).rev().map(String::from_utf8_lossy);
        groups.chain([last.into()]).collect::<Vec<_>>().join(self.group)
    }
}

fn precision(options: &Options) -> Result<Precision, Refusal> {
    let range = |kind: &str, least: u8, most: u8, allowed: std::ops::RangeInclusive<u8>| {
        let is_valid = least <= most && allowed.contains(&least) && allowed.contains(&most);
        let refusal = || format!("{kind} digits go from {} to {}, the minimum first.", allowed.start(), allowed.end());
        is_valid.then_some((least.into(), most.into())).ok_or_else(refusal)
    };
    range("Integer", options.minimum_integer_digits.unwrap_or(1), 21, 1..=21)?;
    let (least, most) = (options.minimum_significant_digits, options.maximum_significant_digits);
    if least.or(most).is_some() {
        let (least, most) = range("Significant", least.unwrap_or(1), most.unwrap_or(21), 1..=21)?;
        return Ok(Precision::Significant(least, most));
    }
    let (least, most) = (options.minimum_fraction_digits, options.maximum_fraction_digits);
    let (usual_least, usual_most) = match options.style {
        _ if options.notation == Notation::Compact && least.or(most).is_none() => return Ok(Precision::Compact),
        Style::Currency if !options.currency.eq_ignore_ascii_case("JPY") => (2, 2),
        Style::Currency | Style::Percent => (0, 0),
        Style::Decimal | Style::Unit => (0, 3),
    };
    let least = least.unwrap_or(usual_least.min(most.unwrap_or(usual_least)));
    let (least, most) = range("Fraction", least, most.unwrap_or(usual_most.max(least)), 0..=100)?;
    Ok(Precision::Fraction(least, most))
}
