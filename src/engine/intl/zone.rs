//! Time zones and their names.

use icu_datetime::NoCalendarFormatter;
use icu_datetime::fieldsets::zone::{LocalizedOffsetLong, LocalizedOffsetShort, SpecificLong, SpecificShort};
use icu_locale_core::Locale;
use icu_time::zone::{UtcOffset, ZoneNameTimestamp};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::Refusal;
use super::locale::unavailable;
use super::supplement::Supplement;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum ZoneName {
    Short,
    Long,
    ShortOffset,
    LongOffset,
}

pub(super) struct Zone {
    pub rules: TimeZone,
    name: String,
    id: icu_time::TimeZone,
}

impl Zone {
    pub(super) fn find(name: &str) -> Result<Zone, Refusal> {
        let rules = jiff::fmt::temporal::DateTimeParser::new()
            .parse_time_zone(name)
            .map_err(|_| format!("Invalid time zone specified: {name}. Use an IANA name, such as America/New_York."))?;
        Ok(Zone { rules, name: name.to_owned(), id: icu_time::TimeZone::from_iana_id(name) })
    }

    pub(super) fn name(&self, locale: &Locale, instant: Timestamp, style: ZoneName) -> Result<String, Refusal> {
        let seconds = self.rules.to_offset(instant).seconds();
        let listed =
            |zone: &str| Supplement::of(locale)?.get(&format!("zone {zone} {seconds} {style:?}").to_lowercase());
        if let Some(name) = listed(&self.name).or_else(|| listed(self.rules.primary_iana_name()?)) {
            return Ok(name.to_owned());
        }
        let offset = UtcOffset::try_from_seconds(seconds).ok();
        let at = ZoneNameTimestamp::from_epoch_seconds(instant.as_second());
        let zone = self.id.with_offset(offset).with_zone_name_timestamp(at);
        // A type for each style, since one for all would link the names of every city too.
        macro_rules! written {
            ($style:expr) => {
                NoCalendarFormatter::try_new(locale.into(), $style).map_err(unavailable)?.format(&zone).to_string()
            };
        }
        Ok(match style {
            ZoneName::Short => written!(SpecificShort),
            ZoneName::Long => written!(SpecificLong),
            ZoneName::ShortOffset => written!(LocalizedOffsetShort),
            ZoneName::LongOffset => written!(LocalizedOffsetLong),
        })
    }
}
