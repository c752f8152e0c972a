//! A program's language tag, and the CLDR data that ICU4X has for it.

use icu_datetime::provider::names::WeekdayNamesV1;
use icu_datetime::provider::semantic_skeletons::marker_attrs::WIDE_STR;
use icu_locale_core::{Locale, locale};
use icu_provider::prelude::*;

use super::Refusal;

const DEFAULT: Locale = locale!("en-US");

/// As in Node, a well-formed tag of a language that is not known gets the default locale.
pub(super) fn find(tag: &str) -> Result<Locale, Refusal> {
    if ["", "en", "default"].iter().any(|default| default.eq_ignore_ascii_case(tag)) {
        return Ok(DEFAULT);
    }
    let malformed = |_| format!("Incorrect locale information provided: {tag:?}. Use a tag such as en-GB or de-DE.");
    let locale = Locale::try_from_str(tag).map_err(malformed)?;
    let weekdays = request::<WeekdayNamesV1>(&icu_datetime::provider::Baked, &locale, WIDE_STR)?;
    let is_unknown = weekdays.metadata.locale.is_some_and(|found| found.is_unknown());
    Ok(if is_unknown { Locale { id: DEFAULT.id, ..locale } } else { locale })
}

/// The data itself, for where ICU4X's formatters lack an option that JavaScript has.
pub(super) fn load<M: DataMarker>(
    provider: &impl DataProvider<M>,
    locale: &Locale,
    attributes: &str,
) -> Result<DataPayload<M>, Refusal> {
    request(provider, locale, attributes).map(|response| response.payload)
}

fn request<M: DataMarker>(
    provider: &impl DataProvider<M>,
    locale: &Locale,
    attributes: &str,
) -> Result<DataResponse<M>, Refusal> {
    let locale = M::make_locale(locale.into());
    let attributes =
        DataMarkerAttributes::try_from_str(attributes).map_err(|_| format!("{attributes:?} is unknown."))?;
    let id = DataIdentifierBorrowed::for_marker_attributes_and_locale(attributes, &locale);
    let mut metadata = DataRequestMetadata::default();
    // Otherwise a debug build prints each miss.
    metadata.silent = true;
    provider.load(DataRequest { id, metadata }).map_err(unavailable)
}

pub(super) fn unavailable(error: impl std::fmt::Display) -> Refusal {
    format!("This locale cannot be used with these options here: {error}")
}
