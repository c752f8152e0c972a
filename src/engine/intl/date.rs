//! Dates and times: reads JavaScript's options, and fills in the pattern that they call for.

use icu_calendar::{Date, Gregorian};
use icu_datetime::DateTimeFormatterPreferences;
use icu_datetime::fieldsets::enums::CompositeDateTimeFieldSet;
use icu_datetime::pattern::{DateTimePattern, FixedCalendarDateTimeNames};
use icu_datetime::preferences::{CalendarAlgorithm, HourCycle};
use icu_decimal::DecimalFormatter;
use icu_decimal::input::Decimal;
use icu_locale_core::Locale;
use icu_time::{DateTime, Time};
use jiff::Timestamp;
use serde::Deserialize;
use writeable::TryWriteable;

use super::locale::{self, unavailable};
use super::pattern::{Patterns, Piece, Shown, Style, Width};
use super::supplement::Supplement;
use super::zone::{Zone, ZoneName};
use super::{Refusal, refuse};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Options {
    locale: String,
    method: Method,
    time_zone: Option<String>,
    weekday: Option<Width>,
    year: Option<Width>,
    month: Option<Width>,
    day: Option<Width>,
    hour: Option<Width>,
    minute: Option<Width>,
    second: Option<Width>,
    fractional_second_digits: Option<usize>,
    time_zone_name: Option<ZoneName>,
    date_style: Option<Style>,
    time_style: Option<Style>,
    hour12: Option<bool>,
    hour_cycle: Option<String>,
    #[serde(flatten)]
    others: serde_json::Map<String, serde_json::Value>,
}

/// Who asks, which decides the fields shown when the options name none.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
enum Method {
    #[default]
    DateTimeFormat,
    #[serde(rename = "toLocaleString")]
    Both,
    #[serde(rename = "toLocaleDateString")]
    Date,
    #[serde(rename = "toLocaleTimeString")]
    Time,
}

enum Part {
    Literal(String),
    /// Its type in `formatToParts`, and a pattern of that field alone.
    Field(&'static str, DateTimePattern),
    /// A month or a half of the day, and the supplement's names for it.
    Listed(&'static str, &'static str),
    Zone(ZoneName),
}

pub(super) struct DateFormat {
    locale: Locale,
    parts: Vec<Part>,
    names: FixedCalendarDateTimeNames<Gregorian, CompositeDateTimeFieldSet>,
    numbers: DecimalFormatter,
    /// ICU4X has no such cycle.
    midnight_is_24: bool,
    zone: Zone,
    fraction_digits: usize,
}

impl Options {
    /// Of the date, and of the time.
    fn shown(&self) -> Result<(Option<Shown>, Option<Shown>), Refusal> {
        let named = |widths: &[Option<Width>]| widths.iter().any(Option::is_some);
        let mut date = [self.weekday, self.year, self.month, self.day];
        let mut time = [self.hour, self.minute, self.second];
        if self.date_style.is_some() || self.time_style.is_some() {
            let unwanted = (self.method == Method::Date && self.time_style.is_some())
                || (self.method == Method::Time && self.date_style.is_some());
            if unwanted || named(&date) || named(&time) || self.time_zone_name.is_some() {
                return Err("Use dateStyle and timeStyle with toLocaleString, and without single fields.".into());
            }
            return Ok((self.date_style.map(Shown::Style), self.time_style.map(Shown::Style)));
        }
        let numeric = Some(Width::Numeric);
        let is_bare = !named(&date) && !named(&time);
        if (self.method == Method::Date && !named(&date)) || (is_bare && self.method != Method::Time) {
            date = [None, numeric, numeric, numeric];
        }
        if (self.method == Method::Time && !named(&time)) || (is_bare && self.method == Method::Both) {
            time = [numeric; 3];
        }
        let zone = self.time_zone_name.map(|name| match name {
            ZoneName::Short => Width::Short,
            ZoneName::Long => Width::Long,
            ZoneName::ShortOffset | ZoneName::LongOffset => Width::Offset,
        });
        let [hour, minute, second] = time;
        let time = named(&time).then_some(Shown::Fields([hour, minute, second, zone]));
        Ok((named(&date).then_some(Shown::Fields(date)), time))
    }

    /// CLDR's letter for the hour, which says how it is counted.
    fn hour_letter(&self, locale: &Locale) -> Result<char, Refusal> {
        Ok(match (self.hour12, self.hour_cycle.as_deref()) {
            (Some(true), _) | (None, Some("h12")) => 'h',
            (Some(false), _) | (None, Some("h23")) => 'H',
            (None, Some("h11")) => 'K',
            (None, Some("h24")) => 'k',
            (None, Some(_)) => return Err("hourCycle is h11, h12, h23 or h24.".into()),
            (None, None) if DateTimeFormatterPreferences::from(locale).hour_cycle == Some(HourCycle::H11) => 'K',
            (None, None) if Patterns(locale).usual_hours()? == 12 => 'h',
            (None, None) => 'H',
        })
    }

    fn part(&self, locale: &Locale, piece: Piece, hour_letter: char) -> Result<Part, Refusal> {
        let (letter, count) = match piece {
            Piece::Literal(text) => return Ok(Part::Literal(text)),
            Piece::Field('z', 4) => return Ok(Part::Zone(self.time_zone_name.unwrap_or(ZoneName::Long))),
            Piece::Field('z', _) => return Ok(Part::Zone(self.time_zone_name.unwrap_or(ZoneName::Short))),
            Piece::Field('h' | 'H' | 'K', count) => (if hour_letter == 'k' { 'H' } else { hour_letter }, count),
            Piece::Field(letter, count) => (letter, count),
        };
        let kind = match letter {
            'G' => "era",
            'E' | 'c' | 'e' => "weekday",
            'M' | 'L' => "month",
            'd' => "day",
            'h' | 'H' | 'K' => "hour",
            'm' => "minute",
            's' => "second",
            'a' | 'b' | 'B' => "dayPeriod",
            _ => "year",
        };
        let field = letter.to_string().repeat(count);
        Ok(match Supplement::of(locale).and_then(|supplement| supplement.get(&format!("names {field}"))) {
            Some(names) => Part::Listed(kind, names),
            None => Part::Field(kind, field.parse().map_err(unavailable)?),
        })
    }
}

impl DateFormat {
    pub(super) fn new(options: Options) -> Result<DateFormat, Refusal> {
        refuse(&options.others, &["era", "dayPeriod", "calendar", "numberingSystem"])?;
        let locale = locale::find(&options.locale)?;
        let preferences = DateTimeFormatterPreferences::from(&locale);
        if preferences.calendar_algorithm.is_some_and(|calendar| calendar != CalendarAlgorithm::Gregory) {
            return Err("Only the Gregorian calendar is supported here. Leave -u-ca out of the locale.".into());
        }
        let fraction_digits = options.fractional_second_digits.unwrap_or(0);
        if options.fractional_second_digits.is_some()
            && (options.second.is_none() || !(1..=3).contains(&fraction_digits))
        {
            return Err("fractionalSecondDigits is 1, 2 or 3, and needs second.".into());
        }
        let hour_letter = options.hour_letter(&locale)?;
        let hours = if matches!(hour_letter, 'h' | 'K') { 12 } else { 24 };
        let (date, time) = options.shown()?;
        let pieces = Patterns(&locale).choose(date, time, hours, options.time_zone_name.is_some())?;
        let parts: Vec<_> =
            pieces.into_iter().map(|piece| options.part(&locale, piece, hour_letter)).collect::<Result<_, _>>()?;
        let mut names = FixedCalendarDateTimeNames::try_new(preferences).map_err(unavailable)?;
        for part in &parts {
            if let Part::Field(_, pattern) = part {
                names.include_for_pattern(pattern).map_err(unavailable)?;
            }
        }
        Ok(DateFormat {
            parts,
            names,
            numbers: DecimalFormatter::try_new((&locale).into(), Default::default()).map_err(unavailable)?,
            midnight_is_24: hour_letter == 'k',
            zone: Zone::find(options.time_zone.as_deref().unwrap_or("UTC"))?,
            fraction_digits,
            locale,
        })
    }

    pub(super) fn parts(&self, milliseconds: f64) -> Result<Vec<(&'static str, String)>, Refusal> {
        let instant = Timestamp::from_millisecond(milliseconds as i64).ok().filter(|_| milliseconds.is_finite());
        let instant = instant.ok_or("Invalid time value: only the years 1 to 9999 can be formatted.")?;
        let civil = self.zone.rules.to_datetime(instant);
        let date = Date::try_new_gregorian(civil.year().into(), civil.month() as u8, civil.day() as u8);
        let time = Time::try_new(civil.hour() as u8, civil.minute() as u8, civil.second() as u8, 0);
        let moment = DateTime { date: date.map_err(unavailable)?, time: time.map_err(unavailable)? };
        let mut parts = Vec::new();
        for part in &self.parts {
            let (kind, text) = match part {
                Part::Literal(text) => ("literal", text.clone()),
                Part::Zone(style) => ("timeZoneName", self.zone.name(&self.locale, instant, *style)?),
                Part::Listed(kind, names) => {
                    let index = if *kind == "month" { civil.month() - 1 } else { civil.hour() / 12 };
                    (*kind, names.split('|').nth(index as usize).unwrap_or_default().to_owned())
                }
                Part::Field("hour", _) if self.midnight_is_24 && civil.hour() == 0 => {
                    ("hour", self.numbers.format(&24.into()).to_string())
                }
                Part::Field(kind, pattern) => {
                    let field = self.names.with_pattern_unchecked(pattern).format(&moment);
                    (*kind, field.try_write_to_string().map_err(|(error, _)| unavailable(error))?.into_owned())
                }
            };
            // Node has a plain space for CLDR's narrow one.
            parts.push((kind, text.replace('\u{202f}', " ")));
            if kind == "second" && self.fraction_digits > 0 {
                parts.extend(self.fraction(civil.millisecond()));
            }
        }
        Ok(parts)
    }

    fn fraction(&self, millisecond: i16) -> [(&'static str, String); 2] {
        let mut fraction = Decimal::from(millisecond);
        fraction.multiply_pow10(-3);
        let written = self.numbers.format(&fraction).to_string();
        let mut characters = written.chars().skip(1);
        let point = characters.by_ref().take(1).collect();
        [("literal", point), ("fractionalSecond", characters.take(self.fraction_digits).collect())]
    }
}
