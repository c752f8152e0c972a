//! The defaults, business rules and side effects of each table's records.

use serde_json::{Value, json};

use super::{Call, aps, deployments, switches, text, wlans};
use crate::simulator::reply::Refusal;
use crate::simulator::world::{
    DEFAULT_GROUP, FIRMWARE, STAGING_ZONE, TOP_DOMAIN, Table, World, format_mac, unconfigured_vlan,
};

/// The collections whose ids the caller chooses, with the field that holds each.
pub const CHOSEN_KEYS: [(&str, &str); 2] = [("/system/apMacOUIs", "oui"), ("/dpProfileSettings", "dpKey")];
/// The collection whose order is its records' `priority`.
pub const AP_RULES: &str = "/apRules";

pub fn defaults(world: &World, table: Table) -> Value {
    match table {
        Table::Domains => json!({"parentDomainId": TOP_DOMAIN, "domainType": "REGULAR", "createdBy": "admin"}),
        Table::Zones => {
            json!({"domainId": TOP_DOMAIN, "version": FIRMWARE[0], "countryCode": "US", "ipMode": "IPV4", "apMgmtVlan": {"mode": "KEEP"}})
        }
        Table::Wlans => json!({"type": "Standard_Open", "encryption": {"method": "None"}, "vlan": {"accessVlan": 1}}),
        Table::WlanGroups => json!({"members": []}),
        Table::Vlans => unconfigured_vlan(),
        Table::Described(_) if world.layout(table).parents.is_empty() => json!({"domainId": TOP_DOMAIN}),
        _ => json!({}),
    }
}

/// The field that no two records may share, and the field within whose value that holds.
pub fn unique(world: &World, table: Table) -> (&'static str, &str) {
    match table {
        Table::Domains => ("name", "parentDomainId"),
        Table::Vlans => ("vlanId", "switchId"),
        Table::Blocks => ("mac", "zoneId"),
        _ => ("name", world.layout(table).parents.last().map_or("domainId", |(_, field)| field.as_str())),
    }
}

/// The id that the caller chose for a new record, or null where the controller chooses.
pub fn chosen_id(world: &World, table: Table, record: &Value) -> Result<Value, Refusal> {
    let Some((_, key)) = CHOSEN_KEYS.iter().find(|(path, _)| *path == world.layout(table).path) else {
        return Ok(Value::Null);
    };
    match text(&record[key]) {
        "" => Err(Refusal::rule(format!("{key} cannot be empty"))),
        id if world.table(table).contains_key(id) => Err(Refusal::rule(format!("The {key} {id} is already in use"))),
        id => Ok(json!(id)),
    }
}

pub fn radius_service(call: &Call) -> &'static str {
    if call.parameter("forAccounting") == Some("true") { "Accounting" } else { "Authentication" }
}

/// These PUTs need more than they declare.
pub fn may_replace(table: Table, body: &Value) -> Result<(), Refusal> {
    match table {
        Table::Zones | Table::Wlans | Table::ApGroups if body["name"].is_null() => Err(Refusal::Internal(None)),
        Table::Zones if body["apMgmtVlan"].is_null() => Err(Refusal::rule("apMgmtVlan cannot be empty")),
        _ => Ok(()),
    }
}

/// Refuses a record that is about to be stored, or completes it. `old` is null for a new record.
pub fn check(world: &World, table: Table, old: &Value, record: &mut Value) -> Result<(), Refusal> {
    let existing = |table, field: &str| world.table(table).get(text(&record[field])).ok_or(Refusal::NoSuchObject);
    match table {
        Table::Domains if record["id"] != TOP_DOMAIN => existing(Table::Domains, "parentDomainId").map(drop),
        Table::Zones => existing(Table::Domains, "domainId").map(drop),
        Table::Wlans => wlans::check(world, old, record),
        Table::Blocks => {
            record["mac"] = json!(format_mac(aps::mac(text(&record["mac"]))?));
            Ok(())
        }
        Table::Vlans => {
            let switch = existing(Table::Switches, "switchId")?;
            for field in ["switchName", "groupId", "domainId"] {
                record[field] = switch[field].clone();
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

pub fn created(world: &mut World, table: Table, id: &str) {
    let record = world.record(table, id).clone();
    match table {
        Table::Zones => world.add_default_groups(id),
        Table::Wlans => wlans::join_first_groups(world, &record),
        Table::Vlans => deployments::start_for_vlan(world, &record, switches::vlan_command(&record)),
        _ => renumber(world, table),
    }
}

pub fn changed(world: &mut World, table: Table, record: &Value) {
    if table == Table::RadiusServers {
        let wlans = world.table_mut(Table::Wlans).values_mut();
        for wlan in wlans.filter(|wlan| wlan["authServiceOrProfile"]["id"] == record["id"]) {
            wlan["authServiceOrProfile"]["name"] = record["name"].clone();
        }
    }
}

pub fn renumber(world: &mut World, table: Table) {
    if world.layout(table).path == AP_RULES {
        for (priority, rule) in (1..).zip(world.table_mut(table).values_mut()) {
            rule["priority"] = json!(priority);
        }
    }
}

pub fn may_delete(world: &World, table: Table, record: &Value) -> Result<(), Refusal> {
    let id = text(&record["id"]);
    let any = |table, field| world.having(table, field, id).next().is_some();
    let any_uses = |table, field: &str| world.table(table).values().any(|user| user[field]["id"] == id);
    let reason = match table {
        Table::Domains if any(Table::Zones, "domainId") || any(Table::Domains, "parentDomainId") => {
            "The domain is not empty"
        }
        Table::Zones if record["name"] == STAGING_ZONE => "The staging zone cannot be deleted",
        Table::Zones if world.live_aps().any(|ap| *ap.zone == *id) => "The zone still has APs",
        Table::WlanGroups | Table::ApGroups if record["name"] == DEFAULT_GROUP => "The default group cannot be deleted",
        Table::ApGroups if world.live_aps().any(|ap| *ap.group == *id) => "The group still has APs",
        Table::RadiusServers if any_uses(Table::Wlans, "authServiceOrProfile") => "A WLAN uses the server",
        Table::Certificates if any_uses(Table::ServiceCertificates, "certificate") => "A service uses the certificate",
        Table::SwitchGroups if any(Table::Switches, "groupId") => "The group still has switches",
        Table::Vlans if record["vlanId"] == 1 => "The default VLAN can't be deleted",
        _ => return Ok(()),
    };
    Err(Refusal::rule(reason))
}

pub fn deleted(world: &mut World, table: Table, record: &Value) {
    let id = text(&record["id"]);
    match table {
        Table::Zones => world.table_mut(Table::Blocks).retain(|_, block| block["zoneId"] != id),
        Table::ApGroups => {
            for ap in world.aps.values_mut() {
                ap.stray_group.take_if(|group| **group == *id);
            }
        }
        Table::Wlans => {
            world.table_mut(Table::WlanGroups).values_mut().for_each(|group| wlans::leave(group, id));
            world.drop_clients(|client, _| *client.wlan == *id);
        }
        Table::Vlans => deployments::start_for_vlan(world, record, format!("no vlan {}", record["vlanId"])),
        _ => renumber(world, table),
    }
}
