//! Reading any kind of row by field name. A name is looked up once for a page, not once for each row.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{Ap, Cell, Client, Table, World, fleet, format_mac};
use crate::simulator::handlers::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    Aps,
    Clients,
    /// WLANs as `/query/wlan` shows them.
    WlanUsage,
    Of(Table),
}

pub type Getter<Row> = for<'a> fn(&'a World, &'a Row) -> Cell<'a>;

pub enum Column {
    Ap(Getter<Ap>),
    ApSetting(String),
    Client(Getter<Client>),
    Derived(Table, Getter<Value>),
    Stored(Table, String),
    Absent,
}

impl Rows {
    /// The positions of the rows that there are now.
    pub fn all(self, world: &World) -> Vec<usize> {
        match self {
            Rows::Aps => (0..world.aps.len()).filter(|&row| !world.aps[row].deleted).collect(),
            Rows::Clients => {
                (0..world.clients.len()).filter(|&row| world.clients[row].ap(world).is_connected()).collect()
            }
            Rows::WlanUsage => Rows::Of(Table::Wlans).all(world),
            Rows::Of(table) => (0..world.table(table).len()).collect(),
        }
    }

    pub fn column(self, name: &str) -> Column {
        match self {
            Rows::Aps => fleet::ap_getter(name).map_or_else(|| Column::ApSetting(name.to_owned()), Column::Ap),
            Rows::Clients => fleet::client_getter(name).map_or(Column::Absent, Column::Client),
            Rows::WlanUsage => match wlan_usage(name) {
                Some(getter) => Column::Derived(Table::Wlans, getter),
                None => Rows::Of(Table::Wlans).column(name),
            },
            Rows::Of(table) => match derived(table, name) {
                Some(getter) => Column::Derived(table, getter),
                None => Column::Stored(table, name.to_owned()),
            },
        }
    }
}

impl Column {
    /// `None` when the row has no such field.
    pub fn get<'a>(&self, world: &'a World, row: usize) -> Option<Cell<'a>> {
        match self {
            Column::Ap(getter) => Some(getter(world, &world.aps[row])),
            Column::ApSetting(name) => world.aps[row].settings.get(name).map(Cell::from),
            Column::Client(getter) => Some(getter(world, &world.clients[row])),
            Column::Derived(table, getter) => Some(getter(world, &world.table(*table)[row])),
            Column::Stored(table, name) => world.table(*table)[row].get(name).map(Cell::from),
            Column::Absent => None,
        }
    }

    pub fn text<'a>(&self, world: &'a World, row: usize) -> Option<Cow<'a, str>> {
        self.get(world, row)?.into_text()
    }
}

fn zone<'a>(world: &'a World, record: &Value) -> &'a Value {
    world.record(Table::Zones, text(&record["zoneId"]))
}

fn derived(table: Table, name: &str) -> Option<Getter<Value>> {
    let getter: Getter<Value> = match (table, name) {
        (_, "domainId") => |world, record| record.get("domainId").unwrap_or(&zone(world, record)["domainId"]).into(),
        (_, "zoneName") => |world, record| record.get("zoneName").unwrap_or(&zone(world, record)["name"]).into(),
        // In a DHCP profile it is a DNS name, which is stored.
        (_, "domainName") => |world, record| {
            let domain = world.record(Table::Domains, text(&zone(world, record)["domainId"]));
            record.get("domainName").unwrap_or(&domain["name"]).into()
        },
        (Table::Domains, "zoneCount") => {
            |world, domain| Cell::count(world.having(Table::Zones, "domainId", text(&domain["id"])).count())
        }
        (Table::Domains, "subDomainCount") => {
            |world, domain| Cell::count(world.having(Table::Domains, "parentDomainId", text(&domain["id"])).count())
        }
        (Table::Domains, "apCount") => |world, domain| {
            Cell::count(world.live_aps().filter(|ap| ap.zone(world)["domainId"] == domain["id"]).count())
        },
        (Table::ApGroups, "members") => |world, group| {
            let members = world.live_aps().filter(|ap| ap.is_listed_by(text(&group["id"])));
            let members = members.map(|ap| json!({"apMac": format_mac(ap.mac), "apSerial": ap.serial().into_text()}));
            Cell::Json(Cow::Owned(members.collect()))
        },
        (Table::WlanGroups, "members") => |world, group| {
            let named = group["members"].as_array().into_iter().flatten().cloned().map(|mut member| {
                member["name"] = world.record(Table::Wlans, text(&member["id"]))["name"].clone();
                member
            });
            Cell::Json(Cow::Owned(named.collect()))
        },
        (Table::Blocks, "clientMac") => |_, block| (&block["mac"]).into(),
        (Table::Dpsks, "key") | (Table::Switches | Table::SwitchTraffic, "switchId") => {
            |_, record| (&record["id"]).into()
        }
        (Table::SwitchTraffic, "id") => |_, _| Cell::Null,
        (Table::Dpsks, "ueMac") => |_, dpsk| (&dpsk["macAddress"]).into(),
        (Table::Dpsks, "group") => |_, dpsk| (&dpsk["groupDpsk"]).into(),
        (Table::Dpsks, "createDateTime") => |_, dpsk| (&dpsk["creationDateTime"]).into(),
        (Table::Dpsks, "expired") => |_, _| Cell::Bool(false),
        (Table::Switches, "portStatus") => |world, switch| {
            let ports = || world.having(Table::Ports, "switchId", text(&switch["id"]));
            let total = ports().count();
            let up = ports().filter(|port| port["status"] == "Up").count();
            let disabled = ports().filter(|port| port["adminStatus"] == "Down").count();
            let down = total - up - disabled;
            Cell::Json(Cow::Owned(json!({"up": up, "warning": 0, "down": down, "adminDown": disabled, "total": total})))
        },
        (Table::Switches, "poe") => |world, switch| {
            let ports = world.having(Table::Ports, "switchId", text(&switch["id"]));
            power(370_000, ports.filter_map(|port| port["milliwatts"].as_i64()).sum())
        },
        (Table::Ports, "poe") => |_, port| power(30_000, port["milliwatts"].as_i64().unwrap_or_default()),
        _ => return None,
    };
    Some(getter)
}

/// Of a budget in milliwatts.
fn power<'a>(budget: i64, used: i64) -> Cell<'a> {
    let percent = (used * 1000 / budget) as f64 / 10.0;
    Cell::Json(Cow::Owned(json!({"total": budget, "free": budget - used, "percent": percent})))
}

fn wlan_usage(name: &str) -> Option<Getter<Value>> {
    fn clients<'a>(world: &'a World, wlan: &'a Value) -> impl Iterator<Item = &'a Client> {
        let id = text(&wlan["id"]);
        world.clients.iter().filter(move |client| *client.wlan == *id && client.ap(world).is_connected())
    }
    let getter: Getter<Value> = match name {
        "wlanId" => |_, wlan| (&wlan["id"]).into(),
        "vlan" => |_, wlan| (&wlan["vlan"]["accessVlan"]).into(),
        "authMethod" => |_, wlan| fleet::auth_method(wlan),
        "encryptionMethod" => |_, wlan| (&wlan["encryption"]["method"]).into(),
        "clients" => |world, wlan| Cell::count(clients(world, wlan).count()),
        "traffic" => |world, wlan| Cell::Int(clients(world, wlan).map(|client| client.traffic(world)).sum()),
        _ => return None,
    };
    Some(getter)
}
