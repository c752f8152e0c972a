//! The two APIs of a SmartZone controller.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Surface {
    /// Wireless.
    #[default]
    Wsg,
    /// Switch Manager.
    Switchm,
}

impl Surface {
    pub const ALL: [Surface; 2] = [Surface::Wsg, Surface::Switchm];

    pub fn name(self) -> &'static str {
        match self {
            Surface::Wsg => "wsg",
            Surface::Switchm => "switchm",
        }
    }

    /// What precedes the version in every operation's URL.
    pub fn api_root(self) -> &'static str {
        match self {
            Surface::Wsg => "/wsg/api/public",
            Surface::Switchm => "/switchm/api",
        }
    }

    /// Where the controller serves this surface's Swagger document, without logon.
    pub fn swagger_path(self) -> &'static str {
        match self {
            Surface::Wsg => "/wsg/apiDoc/openapi",
            Surface::Switchm => "/switchm/api/openapi",
        }
    }
}

impl fmt::Display for Surface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Surface {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Surface::ALL
            .into_iter()
            .find(|surface| surface.name().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| de::Error::custom(r#"surface must be "wsg" (wireless) or "switchm" (switches)"#))
    }
}
