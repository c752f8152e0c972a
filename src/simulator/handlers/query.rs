//! Query bodies: filters, text search, time range and sorting.

use indexmap::IndexMap;
use serde_json::Value;

use super::{Call, Outcome, items, pages, text};
use crate::simulator::Service;
use crate::simulator::cache::Cache;
use crate::simulator::world::{Cell, Rows, Table, World};

/// Where a text search looks when it names no fields.
const SEARCHED: [&str; 23] = [
    "name",
    "description",
    "deviceName",
    "apMac",
    "apName",
    "ip",
    "serial",
    "model",
    "location",
    "zoneName",
    "mac",
    "clientMac",
    "hostname",
    "ipAddress",
    "userName",
    "osType",
    "ssid",
    "rogueMac",
    "activity",
    "switchName",
    "serialNumber",
    "macAddress",
    "neighborName",
];

pub fn answer(world: &World, call: &Call, rows: Rows, cache: &mut Cache) -> Outcome {
    let criteria = ["filters", "extraFilters", "extraNotFilters", "fullTextSearch", "extraTimeRange", "sortInfo"];
    let key = criteria.iter().fold(format!("{rows:?}"), |key, name| format!("{key} {}", call.body[name]));
    pages::by_number(world, call, rows, &cache.selection(key, || select(world, call, rows)))
}

pub fn select(world: &World, call: &Call, rows: Rows) -> Vec<usize> {
    selection(world, call, rows).kept
}

pub fn selection<'a>(world: &'a World, call: &Call, rows: Rows) -> Selection<'a> {
    let body = &call.body;
    let mut selection = Selection::new(world, rows);
    if call.service == Service::Wireless {
        selection.keep_visible();
    }
    selection.filter(&body["filters"], true);
    selection.filter(&body["extraFilters"], true);
    selection.filter(&body["extraNotFilters"], false);
    selection.search(&body["fullTextSearch"]);
    selection.keep_between(&body["extraTimeRange"]);
    selection.sort(&body["sortInfo"]);
    selection
}

pub struct Selection<'a> {
    world: &'a World,
    rows: Rows,
    pub kept: Vec<usize>,
}

impl<'a> Selection<'a> {
    pub fn new(world: &'a World, rows: Rows) -> Selection<'a> {
        Selection { world, rows, kept: rows.all(world) }
    }

    /// Keeps the rows whose `field` is one of `values`.
    pub fn keep(&mut self, field: &str, values: &[impl AsRef<str>]) {
        self.retain(field, true, |found| values.iter().any(|value| value.as_ref().eq_ignore_ascii_case(found)));
    }

    /// Keeps what the account may see.
    pub fn keep_visible(&mut self) {
        if let Some(domain) = self.world.account_domain() {
            self.keep("domainId", &self.world.domain_tree(domain));
        }
    }

    fn retain(&mut self, field: &str, wanted: bool, test: impl Fn(&str) -> bool) {
        let column = self.rows.column(field);
        self.kept.retain(|&row| column.text(self.world, row).is_some_and(|found| test(&found)) == wanted);
    }

    /// Values of one type are alternatives. A type that these rows lack matches none of them, without complaint.
    fn filter(&mut self, filters: &Value, wanted: bool) {
        let mut alternatives: IndexMap<&str, Vec<String>> = IndexMap::new();
        for filter in items(filters) {
            let kind = text(&filter["type"]);
            let value = text(&filter["value"]);
            let field = field_of(kind, self.rows);
            match (kind, filter["operator"].as_str().unwrap_or("eq")) {
                ("SYSTEM" | "CONTROLBLADE", _) => {}
                ("DOMAIN", _) => alternatives.entry(field).or_default().extend(self.world.domain_tree(value)),
                (_, "eq") => alternatives.entry(field).or_default().push(value.to_owned()),
                (_, operator) => self.retain(field, wanted, |found| compare(found, operator, value)),
            }
        }
        for (field, values) in alternatives {
            self.retain(field, wanted, |found| values.iter().any(|value| value.eq_ignore_ascii_case(found)));
        }
    }

    fn search(&mut self, search: &Value) {
        let words = text(&search["value"]).to_lowercase();
        let words: Vec<&str> = words.split_whitespace().collect();
        if words.is_empty() {
            return;
        }
        let named: Vec<&str> = items(&search["fields"]).iter().map(text).collect();
        let names = if named.is_empty() { &SEARCHED[..] } else { &named };
        let columns: Vec<_> = names.iter().map(|name| self.rows.column(name)).collect();
        self.kept.retain(|&row| {
            let texts: Vec<_> = columns.iter().filter_map(|column| column.text(self.world, row)).collect();
            let haystack = texts.join("\n").to_lowercase();
            let mut found = words.iter().map(|word| haystack.contains(word));
            if search["type"] == "OR" { found.any(|found| found) } else { found.all(|found| found) }
        });
    }

    fn keep_between(&mut self, range: &Value) {
        let field = match self.rows {
            Rows::Of(Table::Alarms | Table::Events) => "insertionTime",
            Rows::Of(Table::PastSessions) => "sessionEndTime",
            Rows::Of(Table::Rogues) => "lastDetected",
            _ => return,
        };
        let range = range["start"].as_i64().unwrap_or(i64::MIN)..=range["end"].as_i64().unwrap_or(i64::MAX);
        self.retain(field, true, |found| found.parse().is_ok_and(|time: i64| range.contains(&time)));
    }

    fn sort(&mut self, sorting: &Value) {
        let Some(column) = sorting["sortColumn"].as_str().map(|name| self.rows.column(name)) else { return };
        let mut keyed: Vec<_> =
            self.kept.iter().map(|&row| (column.get(self.world, row).unwrap_or(Cell::Null), row)).collect();
        let is_descending = sorting["dir"] == "DESC";
        keyed.sort_by(|(a, _), (b, _)| if is_descending { b.order(a) } else { a.order(b) });
        self.kept = keyed.into_iter().map(|(_, row)| row).collect();
    }
}

fn compare(found: &str, operator: &str, value: &str) -> bool {
    let order = match (found.parse::<f64>(), value.parse::<f64>()) {
        (Ok(found), Ok(value)) => found.total_cmp(&value),
        _ => found.cmp(value),
    };
    match operator {
        "gt" => order.is_gt(),
        "gte" => order.is_ge(),
        "lt" => order.is_lt(),
        _ => order.is_le(),
    }
}

fn field_of(filter_type: &str, rows: Rows) -> &'static str {
    match (filter_type, rows) {
        ("DOMAIN", _) => "domainId",
        ("ZONE", _) => "zoneId",
        ("APGROUP", _) => "apGroupId",
        ("AP", _) => "apMac",
        ("WLAN" | "WLANID", _) => "wlanId",
        ("WLANNAME", Rows::WlanUsage) => "name",
        ("SSID" | "WLANNAME", _) => "ssid",
        ("CLIENT", _) => "clientMac",
        ("STATUS", _) => "status",
        ("SYNCEDSTATUS", _) => "configurationStatus",
        ("REGISTRATIONSTATE", _) => "registrationState",
        ("DEVICENAME", _) => "deviceName",
        ("APIPADDRESS", _) => "ip",
        ("CLIENTIPADDRESS", _) => "ipAddress",
        ("OSTYPE", _) => "osType",
        ("USER", _) => "userName",
        ("CATEGORY", _) => "category",
        ("SEVERITY", _) => "severity",
        ("ACKNOWLEDGED", _) => "acknowledged",
        ("ALARMSTATE", _) => "alarmState",
        ("Type", _) => "type",
        ("RogueMac", _) => "rogueMac",
        ("SWITCH_GROUP", _) => "groupId",
        ("switchId", _) | ("SWITCH", Rows::Of(Table::Switches | Table::Ports | Table::SwitchBackups)) => "switchId",
        ("transactionId", _) => "transactionId",
        _ => "",
    }
}
