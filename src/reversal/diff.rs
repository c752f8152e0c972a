//! Fields before and after, and their names for people.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::values::names;
use crate::model::even_null;
use crate::words::words;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// Dotted. A list is one field.
    pub field: String,
    #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub from: Option<Value>,
    #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub to: Option<Value>,
    /// What reading back gave, where that is not `to`.
    #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub got: Option<Value>,
    #[serde(skip)]
    pub changed: bool,
}

/// The fields in which two values differ. One that only `b` has lacks `from`, and one that only `a` has lacks `to`.
pub fn diff(a: &Value, b: &Value) -> Vec<Field> {
    let mut fields = Vec::new();
    collect(Some(a), Some(b), "", &mut fields);
    fields
}

fn collect(from: Option<&Value>, to: Option<&Value>, field: &str, fields: &mut Vec<Field>) {
    match (from, to) {
        (Some(a @ Value::Object(_)), Some(b @ Value::Object(_))) => {
            for name in names(&[a, b]) {
                let inner = if field.is_empty() { name.clone() } else { format!("{field}.{name}") };
                collect(a.get(name), b.get(name), &inner, fields);
            }
        }
        _ if from == to => {}
        _ => fields.push(Field { field: field.into(), from: from.cloned(), to: to.cloned(), got: None, changed: true }),
    }
}

const LABELS: [(&str, &str); 14] = [
    ("vlan.accessVlan", "VLAN"),
    ("accessVlan", "VLAN"),
    ("vlanId", "VLAN"),
    ("apMgmtVlan.id", "management VLAN"),
    ("encryption.method", "encryption"),
    ("encryption.passphrase", "passphrase"),
    ("encryption.saePassphrase", "WPA3 passphrase"),
    ("advancedOptions.hideSsidEnabled", "hidden SSID"),
    ("login.apLoginName", "AP login name"),
    ("login.apLoginPassword", "AP login password"),
    ("authServiceOrProfile.name", "authentication service"),
    ("untaggedVlans", "untagged VLAN"),
    ("portName", "name"),
    ("portEnabled", "enabled"),
];

/// Members that only group others.
const GROUPINGS: [&str; 3] = ["advancedOptions", "radioConfig", "vlan"];

const RADIOS: [(&str, &str); 5] = [
    ("radio24g", "2.4 GHz"),
    ("radio5g", "5 GHz"),
    ("radio5gLower", "lower 5 GHz"),
    ("radio5gUpper", "upper 5 GHz"),
    ("radio6g", "6 GHz"),
];

#[rustfmt::skip]
const SPELLINGS: [&str; 29] = [
    "AAA", "ACL", "AP", "APs", "ARP", "BSS", "DHCP", "DNS", "DPSK", "GPS", "IGMP", "IP", "IPv4", "IPv6", "LED", "LLDP",
    "MAC", "MFP", "NAS", "PoE", "QoS", "RADIUS", "SNMP", "SSID", "STP", "URL", "VLAN", "VLANs", "WLAN",
];

/// A dotted field in a few words. The name of an object before it stays as it is.
pub fn label(field: &str) -> String {
    let segments: Vec<_> = field.split('.').collect();
    let name_end = segments.iter().rposition(|segment| !is_identifier(segment));
    match name_end.filter(|_| !is_identifier(segments[0])).map(|last| segments.split_at(last + 1)) {
        None => in_words(field),
        Some((_, [])) => field.into(),
        Some((name, rest)) => format!("{} {}", name.join("."), in_words(&rest.join("."))),
    }
}

fn is_identifier(segment: &str) -> bool {
    segment.starts_with(|first: char| first.is_ascii_lowercase() || first == '_')
        && segment.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

fn in_words(field: &str) -> String {
    let known = |table: &[(&str, &'static str)], name: &str| table.iter().find(|(it, _)| *it == name).map(|it| it.1);
    if let Some(label) = known(&LABELS, field) {
        return label.into();
    }
    let mut said: Vec<String> = Vec::new();
    for name in field.split('.').filter(|name| *name == field || !GROUPINGS.contains(name)) {
        if let Some(radio) = known(&RADIOS, name) {
            said.push(radio.into());
            continue;
        }
        for word in words(name) {
            let spelling = SPELLINGS.iter().find(|spelling| spelling.eq_ignore_ascii_case(&word));
            said.push(spelling.map_or(word, |spelling| (*spelling).into()));
        }
    }
    said.dedup();
    if said.len() > 1 && said.last().is_some_and(|last| ["enabled", "enable", "id"].contains(&last.as_str())) {
        said.pop();
    }
    if said.is_empty() { field.into() } else { said.join(" ") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn any_two_values_have_a_diff() {
        let a = json!({"vlan": {"id": 20, "same": 1}, "gone": null, "list": [1]});
        let b = json!({"vlan": {"id": 120, "same": 1}, "list": [1, 2], "new": {"x": 1}});
        let expected = json!([
            {"field": "vlan.id", "from": 20, "to": 120},
            {"field": "gone", "from": null},
            {"field": "list", "from": [1], "to": [1, 2]},
            {"field": "new", "to": {"x": 1}},
        ]);
        assert_eq!(json!(diff(&a, &b)), expected);
        assert_eq!(json!(diff(&json!(1), &json!("1"))), json!([{"field": "", "from": 1, "to": "1"}]));
        assert_eq!(diff(&a, &a), []);
    }

    #[test]
    fn fields_have_short_labels() {
        let fields = "vlan.accessVlan ssid radioConfig.radio24g.txPower advancedOptions.clientIsolationEnabled \
            poeEnabled apGroupId syslog.address vlan";
        let labels: Vec<_> = fields.split_whitespace().map(label).collect();
        let expected = "VLAN, SSID, 2.4 GHz tx power, client isolation, PoE, AP group, syslog address, VLAN";
        assert_eq!(labels.join(", "), expected);
    }

    #[test]
    fn an_objects_name_stays_as_it_is() {
        let fields = ["AP-00001.zoneId", "Guest.vlan.accessVlan", "Hall 2.4.apGroupId", "member Staff"];
        assert_eq!(fields.map(label), ["AP-00001 zone", "Guest VLAN", "Hall 2.4 AP group", "member Staff"]);
    }
}
