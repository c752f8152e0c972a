//! The ready-made exports.

pub struct Template {
    pub name: &'static str,
    pub title: &'static str,
    pub code: &'static str,
}

macro_rules! templates {
    ($($name:literal: $title:literal,)*) => {
        &[$(Template { name: $name, title: $title, code: include_str!(concat!("templates/", $name, ".ts")) },)*]
    };
}

pub const TEMPLATES: &[Template] = templates! {
    "aps": "AP inventory",
    "clients": "Clients",
    "wlans": "WLANs",
    "alarms": "Alarms",
    "rogues": "Rogues",
    "switch-ports": "Switch ports",
};
