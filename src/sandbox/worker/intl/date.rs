//! Dates and times: picks the locale's pattern for the fields asked for, and fills it in.

use jiff::Timestamp;
use serde::Deserialize;

use super::locale::{self, Locale};
use super::zone::Zone;
use super::{Refusal, refuse};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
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
    time_zone_name: Option<String>,
    date_style: Option<String>,
    time_style: Option<String>,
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

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
#[repr(u8)]
enum Width {
    Numeric = b'n',
    #[serde(rename = "2-digit")]
    TwoDigits = b'2',
    Short = b's',
    Long = b'l',
}

pub struct DateFormat {
    locale: &'static Locale,
    pattern: String,
    cycle: String,
    zone: Zone,
    zone_width: Option<String>,
    fraction_digits: usize,
}

impl Options {
    /// The keys of the date's pattern and of the time's.
    fn keys(&self) -> Result<(Option<String>, Option<String>), Refusal> {
        let key = |widths: &[Option<Width>]| {
            let letters = widths.iter().map(|width| width.map_or('-', |width| width as u8 as char));
            widths.iter().any(Option::is_some).then(|| letters.collect::<String>())
        };
        let mut date = key(&[self.weekday, self.year, self.month, self.day]);
        let mut time = key(&[self.hour, self.minute, self.second]);
        if self.date_style.is_some() || self.time_style.is_some() {
            let unwanted = (self.method == Method::Date && self.time_style.is_some())
                || (self.method == Method::Time && self.date_style.is_some());
            if unwanted || date.is_some() || time.is_some() || self.time_zone_name.is_some() {
                return Err("Use dateStyle and timeStyle with toLocaleString, and without single fields.".into());
            }
            return Ok((self.date_style.clone(), self.time_style.clone()));
        }
        let is_bare = date.is_none() && time.is_none();
        if (self.method == Method::Date && date.is_none()) || (is_bare && self.method != Method::Time) {
            date = Some("-nnn".into());
        }
        if (self.method == Method::Time && time.is_none()) || (is_bare && self.method == Method::Both) {
            time = Some("nnn".into());
        }
        let zone = match self.time_zone_name.as_deref() {
            None => '-',
            Some("short") => 's',
            Some("shortOffset" | "longOffset") => 'o',
            Some("long") => 'l',
            Some(other) => return Err(format!("timeZoneName {other:?} is not supported here. Use short or long.")),
        };
        Ok((date, time.map(|time| format!("{time}{zone}"))))
    }
}

impl DateFormat {
    pub fn new(options: Options) -> Result<DateFormat, Refusal> {
        refuse(&options.others, &["era", "dayPeriod", "calendar", "numberingSystem"])?;
        let locale = Locale::find(&options.locale)?;
        let cycle = match options.hour12 {
            Some(twelve) => locale.get(if twelve { "cycle 12" } else { "cycle 24" }),
            None => options.hour_cycle.as_deref().or(locale.get("cycle")),
        };
        let (cycle, hours) = match cycle {
            Some(cycle @ ("h11" | "h12")) => (cycle.to_owned(), 12),
            Some(cycle @ ("h23" | "h24")) => (cycle.to_owned(), 24),
            _ => return Err("hourCycle is h11, h12, h23 or h24.".into()),
        };
        let (date, time) = options.keys()?;
        let time = time.map(|time| format!("{time} {hours}"));
        let pattern = pattern(locale, date, time, options.time_zone_name.is_some()).ok_or(
            "That choice of date and time fields is not supported here. Use the usual ones, or dateStyle and timeStyle.",
        )?;
        let fraction_digits = options.fractional_second_digits.unwrap_or(0);
        if options.fractional_second_digits.is_some()
            && (options.second.is_none() || !(1..=3).contains(&fraction_digits))
        {
            return Err("fractionalSecondDigits is 1, 2 or 3, and needs second.".into());
        }
        let zone = Zone::find(options.time_zone.as_deref().unwrap_or("UTC"))?;
        Ok(DateFormat { locale, pattern, cycle, zone, zone_width: options.time_zone_name, fraction_digits })
    }

    pub fn parts(&self, milliseconds: f64) -> Result<Vec<(&'static str, String)>, Refusal> {
        let instant = Timestamp::from_millisecond(milliseconds as i64).ok().filter(|_| milliseconds.is_finite());
        let instant = instant.ok_or("Invalid time value: only the years 1 to 9999 can be formatted.")?;
        let offset = self.zone.rules.to_offset(instant);
        let time = offset.to_datetime(instant);
        let hour = match (self.cycle.as_str(), time.hour()) {
            ("h11", hour) => hour % 12,
            ("h12", hour) => (hour + 11) % 12 + 1,
            ("h24", 0) => 24,
            (_, hour) => hour,
        };
        let mut parts = Vec::new();
        for (index, piece) in self.pattern.split(['{', '}']).enumerate().filter(|(_, piece)| !piece.is_empty()) {
            let (field, list) = piece.split_once(':').unwrap_or((piece, ""));
            let number =
                |value: i16| if field.ends_with('2') { format!("{:02}", value % 100) } else { value.to_string() };
            let named = |index: i8| locale::name(list, index).unwrap_or_default().to_owned();
            parts.push(match field.trim_end_matches('2') {
                _ if index % 2 == 0 => ("literal", piece.to_owned()),
                "weekday" => ("weekday", named(time.weekday().to_sunday_zero_offset())),
                "year" => ("year", number(time.era_year().0)),
                "month" if list.is_empty() => ("month", number(time.month().into())),
                "month" => ("month", named(time.month() - 1)),
                "day" => ("day", number(time.day().into())),
                "hour" => ("hour", number(hour.into())),
                "minute" => ("minute", number(time.minute().into())),
                "second" => ("second", number(time.second().into())),
                "dayPeriod" => ("dayPeriod", named(time.hour() / 12)),
                _ => {
                    let width = self.zone_width.as_deref().unwrap_or(if list.is_empty() { "short" } else { "long" });
                    ("timeZoneName", self.zone.name(self.locale, offset, width)?)
                }
            });
            if field.starts_with("second") && self.fraction_digits > 0 {
                let digits = format!("{:03}", time.millisecond())[..self.fraction_digits].to_owned();
                let point = self.locale.get("decimal").unwrap_or(".");
                parts.extend([("literal", point.to_owned()), ("fractionalSecond", digits)]);
            }
        }
        Ok(parts)
    }
}

fn pattern(locale: &'static Locale, date: Option<String>, time: Option<String>, has_zone: bool) -> Option<String> {
    let Some(date) = date else { return locale.get(&format!("time {}", time?)).map(String::from) };
    let day = locale.get(&format!("date {date}"))?;
    let usual_join = locale.get(&format!("join {date}"));
    let (join, clock) = match time {
        Some(time) => {
            (locale.get(&format!("join {date} {time}")).or(usual_join)?, locale.get(&format!("time {time}"))?)
        }
        None if has_zone => (usual_join.filter(|_| !date.ends_with("---"))?, "{zone}"),
        None => return Some(day.to_owned()),
    };
    Some(join.replace("{date}", day).replace("{time}", clock))
}
