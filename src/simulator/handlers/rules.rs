//! The defaults, business rules and side effects of each table's records.

use serde_json::{Value, json};

use super::{deployments, switches, text, wlans};
use crate::simulator::reply::Refusal;
use crate::simulator::world::{DEFAULT_GROUP, FIRMWARE, STAGING_ZONE, TOP_DOMAIN, Table, World, unconfigured_vlan};

pub fn defaults(table: Table) -> Value {
    match table {
        Table::Domains => json!({"parentDomainId": TOP_DOMAIN, "domainType": "REGULAR", "createdBy": "admin"}),
        Table::Zones => {
            json!({"domainId": TOP_DOMAIN, "version": FIRMWARE[0], "countryCode": "US", "apMgmtVlan": {"mode": "KEEP"}})
        }
        Table::Wlans => json!({"type": "Standard_Open", "encryption": {"method": "None"}, "vlan": {"accessVlan": 1}}),
        Table::WlanGroups => json!({"members": []}),
        Table::Vlans => unconfigured_vlan(),
        _ => json!({}),
    }
}

/// Refuses a record that is about to be stored, or completes it.
pub fn check(world: &World, table: Table, record: &mut Value) -> Result<(), Refusal> {
    let existing = |table, field: &str| world.table(table).get(text(&record[field])).ok_or(Refusal::NoSuchObject);
    match table {
        Table::Domains if record["id"] != TOP_DOMAIN => existing(Table::Domains, "parentDomainId").map(drop),
        Table::Zones => existing(Table::Domains, "domainId").map(drop),
        Table::Wlans => wlans::check(world, record),
        Table::Vlans => {
            let switch = existing(Table::Switches, "switchId")?;
            (record["groupId"], record["domainId"]) = (switch["groupId"].clone(), switch["domainId"].clone());
            Ok(())
        }
        _ => Ok(()),
    }
}

pub fn created(world: &mut World, table: Table, id: &str) {
    let record = world.record(table, id).clone();
    match table {
        Table::Zones => world.add_default_groups(id),
        Table::Wlans => {
            world.join_group(&world.default_group(Table::WlanGroups, text(&record["zoneId"])), json!({"id": id}))
        }
        Table::Vlans => deployments::start_for_vlan(world, &record, switches::vlan_command(&record)),
        _ => {}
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
        Table::Vlans if record["vlanId"] == 1 => "The default VLAN can't be deleted",
        _ => return Ok(()),
    };
    Err(Refusal::rule(reason))
}

pub fn deleted(world: &mut World, table: Table, record: &Value) {
    let id = text(&record["id"]);
    match table {
        Table::Zones => {
            for table in Table::IN_ZONES {
                world.table_mut(table).retain(|_, record| record["zoneId"] != id);
            }
        }
        Table::Wlans => {
            world.table_mut(Table::Dpsks).retain(|_, dpsk| dpsk["wlanId"] != id);
            world.table_mut(Table::WlanGroups).values_mut().for_each(|group| wlans::leave(group, id));
            world.drop_clients(|client, _| *client.wlan == *id);
        }
        Table::Vlans => deployments::start_for_vlan(world, record, format!("no vlan {}", record["vlanId"])),
        _ => {}
    }
}
