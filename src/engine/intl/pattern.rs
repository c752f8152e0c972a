//! Chooses the locale's CLDR pattern, such as `d MMM y, HH:mm`, for the fields that a program asks for.

use icu_calendar::{Date, Gregorian};
use icu_datetime::fieldsets::builder::{DateFields, FieldSetBuilder};
use icu_datetime::options::{Length, TimePrecision};
use icu_datetime::preferences::HourCycle;
use icu_datetime::provider::Baked;
use icu_datetime::provider::semantic_skeletons::DatetimePatternsGlueV1;
use icu_datetime::{DateTimeFormatterPreferences, FixedCalendarDateTimeFormatter};
use icu_locale_core::Locale;
use icu_time::{DateTime, Time};
use serde::Deserialize;

use super::Refusal;
use super::locale::{self, unavailable};
use super::supplement::Supplement;

const UNUSUAL: &str =
    "That choice of date and time fields is not supported here. Use the usual ones, or dateStyle and timeStyle.";

/// Each is its letter in the supplement's keys.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[repr(u8)]
pub(super) enum Width {
    Numeric = b'n',
    #[serde(rename = "2-digit")]
    TwoDigits = b'2',
    Short = b's',
    Long = b'l',
    Narrow = b'a',
    #[serde(skip)]
    Offset = b'o',
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Style {
    Full,
    Long,
    Medium,
    Short,
}

/// What is shown of the date, or of the time.
#[derive(Clone, Copy)]
pub(super) enum Shown {
    Style(Style),
    /// Weekday, year, month and day; or hour, minute, second and zone.
    Fields([Option<Width>; 4]),
}

pub(super) enum Piece {
    Literal(String),
    /// A letter, and how many times it is written.
    Field(char, usize),
}

pub(super) struct Patterns<'a>(pub &'a Locale);

impl Shown {
    fn key(self) -> String {
        match self {
            Shown::Style(style) => format!("{style:?}").to_lowercase(),
            Shown::Fields(widths) => {
                widths.iter().map(|width| width.map_or('-', |width| width as u8 as char)).collect()
            }
        }
    }

    /// Of a date.
    fn length(self) -> Length {
        match self {
            Shown::Style(Style::Full | Style::Long) | Shown::Fields([_, _, Some(Width::Long), _]) => Length::Long,
            Shown::Style(Style::Medium) | Shown::Fields([_, _, Some(Width::Short | Width::Narrow), _]) => {
                Length::Medium
            }
            _ => Length::Short,
        }
    }
}

impl Patterns<'_> {
    pub(super) fn usual_hours(&self) -> Result<u8, Refusal> {
        Ok(if has_field(&self.of_icu4x(clock(TimePrecision::Minute), None)?, "hK") { 12 } else { 24 })
    }

    /// `hours` is 12 or 24. `has_zone` matters only without a time, which has the zone among its fields.
    pub(super) fn choose(
        &self,
        date: Option<Shown>,
        time: Option<Shown>,
        hours: u8,
        has_zone: bool,
    ) -> Result<Vec<Piece>, Refusal> {
        let supplement = Supplement::of(self.0);
        let listed = |key: String| supplement?.get(&key).map(String::from);
        let time_key = time.map(|time| format!("{} {hours}", time.key())).unwrap_or_default();
        let clock = match time {
            Some(time) => listed(format!("time {time_key}")).map_or_else(|| self.time(time, hours), Ok)?,
            None => "z".to_owned(),
        };
        let Some(date) = date else { return Ok(pieces(&clock)) };
        let date_key = date.key();
        let day = listed(format!("date {date_key}")).map_or_else(|| self.date(date), Ok)?;
        if time.is_none() && !has_zone {
            return Ok(pieces(&day));
        }
        let join = listed(format!("join {date_key} {time_key}")).or_else(|| listed(format!("join {date_key}")));
        let join = join.map_or_else(|| self.glue(date.length(), "dt"), Ok)?;
        Ok(pieces(&join.replace("{1}", &day).replace("{0}", &clock)))
    }

    fn date(&self, date: Shown) -> Result<String, Refusal> {
        let pattern = |fields, length| {
            let mut builder = FieldSetBuilder::new();
            builder.date_fields = Some(fields);
            builder.length = Some(length);
            self.of_icu4x(builder, None)
        };
        let widths @ [weekday, year, month, day] = match date {
            Shown::Style(Style::Full) => return pattern(DateFields::YMDE, Length::Long),
            Shown::Style(_) => return pattern(DateFields::YMD, date.length()),
            Shown::Fields(widths) => widths,
        };
        let fields = match widths.map(|width| width.is_some()) {
            [true, true, true, true] => DateFields::YMDE,
            [false, true, true, true] => DateFields::YMD,
            [true, false, true, true] => DateFields::MDE,
            [false, false, true, true] => DateFields::MD,
            [true, false, false, true] => DateFields::DE,
            [false, true, true, false] => DateFields::YM,
            [true, false, false, false] => DateFields::E,
            [false, true, false, false] => DateFields::Y,
            [false, false, true, false] => DateFields::M,
            [false, false, false, true] => DateFields::D,
            _ => return Err(UNUSUAL.into()),
        };
        let mut chosen = pattern(fields, date.length())?;
        // Some locales' medium style has no month's name.
        let has_name = pieces(&chosen).iter().any(|piece| matches!(piece, Piece::Field('M' | 'L', 3..)));
        if date.length() == Length::Medium && !has_name {
            chosen = pattern(fields, Length::Long)?;
        }
        Ok(resized(&chosen, |letter, count| match (letter, count) {
            ('y', _) => 1 + usize::from(year == Some(Width::TwoDigits)),
            ('E' | 'c', _) => name_length(weekday),
            ('M' | 'L', 3..) => name_length(month),
            ('M' | 'L', _) if month == Some(Width::TwoDigits) => 2,
            ('d', _) if day == Some(Width::TwoDigits) => 2,
            _ => count,
        }))
    }

    fn time(&self, time: Shown, hours: u8) -> Result<String, Refusal> {
        let numeric = Some(Width::Numeric);
        let [hour, minute, second, zone] = match time {
            Shown::Style(Style::Full) => [numeric, numeric, numeric, Some(Width::Long)],
            Shown::Style(Style::Long) => [numeric, numeric, numeric, Some(Width::Short)],
            Shown::Style(Style::Medium) => [numeric, numeric, numeric, None],
            Shown::Style(Style::Short) => [numeric, numeric, None, None],
            Shown::Fields(widths) => widths,
        };
        let cycle = Some(if hours == 12 && hour.is_some() { HourCycle::H12 } else { HourCycle::H23 });
        let pattern = match (hour, minute, second) {
            (Some(_), None, None) => self.of_icu4x(clock(TimePrecision::Hour), cycle)?,
            (Some(_), Some(_), None) => self.of_icu4x(clock(TimePrecision::Minute), cycle)?,
            (Some(_), Some(_), Some(_)) => self.of_icu4x(clock(TimePrecision::Second), cycle)?,
            // ICU4X has no time without an hour.
            (None, Some(_), Some(_)) => {
                let whole = self.of_icu4x(clock(TimePrecision::Second), cycle)?;
                whole[whole.find("mm").ok_or(UNUSUAL)?..].to_owned()
            }
            _ => return Err(UNUSUAL.into()),
        };
        let pads_hour = hour == Some(Width::TwoDigits);
        let pattern = resized(&pattern, |letter, count| if pads_hour && "hHK".contains(letter) { 2 } else { count });
        let Some(zone) = zone else { return Ok(pattern) };
        let zone = if zone == Width::Long { "zzzz" } else { "z" };
        Ok(self.glue(Length::Medium, "tz")?.replace("{0}", &pattern).replace("{2}", zone))
    }

    fn of_icu4x(&self, fields: FieldSetBuilder, cycle: Option<HourCycle>) -> Result<String, Refusal> {
        let mut preferences = DateTimeFormatterPreferences::from(self.0);
        preferences.hour_cycle = cycle.or(preferences.hour_cycle);
        let fields = fields.build_composite_datetime().map_err(unavailable)?;
        let formatter = FixedCalendarDateTimeFormatter::<Gregorian, _>::try_new(preferences, fields);
        // ICU4X tells the pattern only of a date, and adds a century or an era for a distant one.
        let date = Date::try_new_gregorian(2020, 1, 1).map_err(unavailable)?;
        Ok(formatter.map_err(unavailable)?.format(&DateTime { date, time: Time::start_of_day() }).pattern().to_string())
    }

    /// `parts` is `dt` or `tz`. In the pattern, `{0}` is the time, `{1}` the date and `{2}` the zone.
    fn glue(&self, length: Length, parts: &str) -> Result<String, Refusal> {
        let length = match length {
            Length::Long => 'l',
            Length::Medium => 'm',
            _ => 's',
        };
        let glue = locale::load::<DatetimePatternsGlueV1>(&Baked, self.0, &format!("{length}{parts}"))?;
        Ok(glue.get().pattern.to_string())
    }
}

fn clock(precision: TimePrecision) -> FieldSetBuilder {
    let mut builder = FieldSetBuilder::new();
    builder.time_precision = Some(precision);
    builder
}

fn name_length(width: Option<Width>) -> usize {
    match width {
        Some(Width::Long) => 4,
        Some(Width::Narrow) => 5,
        _ => 3,
    }
}

fn has_field(pattern: &str, letters: &str) -> bool {
    pieces(pattern).iter().any(|piece| matches!(piece, Piece::Field(letter, _) if letters.contains(*letter)))
}

/// With each field at the length that `length` gives for its letter and its present length.
fn resized(pattern: &str, length: impl Fn(char, usize) -> usize) -> String {
    let written = |piece| match piece {
        Piece::Field(letter, count) => letter.to_string().repeat(length(letter, count)),
        Piece::Literal(text) if text.contains(|c: char| c.is_ascii_alphabetic()) => format!("'{text}'"),
        Piece::Literal(text) => text,
    };
    pieces(pattern).into_iter().map(written).collect()
}

fn pieces(pattern: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut is_quoted = false;
    for character in pattern.chars() {
        let is_field = character.is_ascii_alphabetic() && !is_quoted;
        match pieces.last_mut() {
            _ if character == '\'' => is_quoted = !is_quoted,
            Some(Piece::Field(letter, count)) if is_field && *letter == character => *count += 1,
            _ if is_field => pieces.push(Piece::Field(character, 1)),
            Some(Piece::Literal(text)) => text.push(character),
            _ => pieces.push(Piece::Literal(character.into())),
        }
    }
    pieces
}
