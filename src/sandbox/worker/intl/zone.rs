//! Time zones and their names.

use jiff::tz::{Offset, TimeZone};

use super::Refusal;
use super::locale::{self, Locale};

pub struct Zone {
    pub rules: TimeZone,
    group: Option<&'static str>,
}

impl Zone {
    pub fn find(name: &str) -> Result<Zone, Refusal> {
        let rules = jiff::fmt::temporal::DateTimeParser::new()
            .parse_time_zone(name)
            .map_err(|_| format!("Invalid time zone specified: {name}. Use an IANA name, such as America/New_York."))?;
        let group = locale::zone_group(name).or_else(|| locale::zone_group(rules.primary_iana_name()?));
        Ok(Zone { rules, group })
    }

    pub fn name(&self, locale: &'static Locale, offset: Offset, width: &str) -> Result<String, Refusal> {
        let sign = if offset.is_negative() { '-' } else { '+' };
        let (hours, minutes) = (offset.seconds().abs() / 3600, offset.seconds().abs() / 60 % 60);
        let padded = format!("{sign}{hours:02}:{minutes:02}");
        match width {
            "longOffset" => Ok(format!("GMT{padded}")),
            "shortOffset" if minutes == 0 => Ok(format!("GMT{sign}{hours}")),
            "shortOffset" => Ok(format!("GMT{sign}{hours}:{minutes:02}")),
            _ => self
                .group
                .and_then(|group| locale.get(&format!("zone {group} {padded} {width}")))
                .map(String::from)
                .ok_or_else(|| {
                    "This time zone's name at that date is not known here. Use timeZoneName: \"shortOffset\"."
                        .to_owned()
                }),
        }
    }
}
