//! What is particular to WLANs and their groups.

use serde_json::{Value, json};

use super::{Call, Outcome, items, records, text};
use crate::simulator::reply::Refusal;
use crate::simulator::world::{Table, World, merge};

pub fn create_enterprise(world: &mut World, call: &Call) -> Outcome {
    let mut wlan = json!({"type": "Standard_8021X", "encryption": {"method": "WPA2", "algorithm": "AES"}});
    merge(&mut wlan, &call.body);
    records::create(world, call, Table::Wlans, wlan)
}

pub(super) fn check(world: &World, wlan: &mut Value) -> Result<(), Refusal> {
    // DPSK can be turned on only once the WLAN exists.
    if wlan["id"].is_null() && !wlan["dpsk"].is_null() {
        return Err(Refusal::Internal(None));
    }
    // There are no firewall profiles here, and an unknown one is dropped without a word.
    wlan["firewallProfileId"] = Value::Null;
    if wlan["type"] == "Standard_8021X" {
        let wanted = &wlan["authServiceOrProfile"];
        let key = if wanted["id"].is_null() { "name" } else { "id" };
        let server = world
            .having(Table::RadiusServers, "zoneId", text(&wlan["zoneId"]))
            .find(|server| server[key] == wanted[key]);
        let server = server.ok_or_else(|| Refusal::rule("The zone has no such authentication server"))?;
        let reference = json!({"id": server["id"], "name": server["name"]});
        merge(&mut wlan["authServiceOrProfile"], &reference);
        return Ok(());
    }
    let encryption = &wlan["encryption"];
    let has_key = encryption["passphrase"].is_string() || encryption["saePassphrase"].is_string();
    if text(&encryption["method"]).starts_with("WPA") && !has_key && wlan["dpsk"]["dpskEnabled"] != true {
        return Err(Refusal::rule("passphrase cannot be empty"));
    }
    Ok(())
}

pub fn add_member(world: &mut World, call: &Call) -> Outcome {
    let group = &world.table(Table::WlanGroups)[records::find(world, call, Table::WlanGroups)?];
    let wlan = text(&call.body["id"]);
    if world.record(Table::Wlans, wlan)["zoneId"] != group["zoneId"] {
        return Err(Refusal::NoSuchObject);
    }
    if has_member(group, wlan) {
        return Err(Refusal::rule("The WLAN is already in the group"));
    }
    world.join_group(call.ids[1], call.body.clone());
    call.done()
}

pub fn remove_member(world: &mut World, call: &Call) -> Outcome {
    let row = records::find(world, call, Table::WlanGroups)?;
    let group = &mut world.table_mut(Table::WlanGroups)[row];
    if !has_member(group, call.ids[2]) {
        return Err(Refusal::NoSuchObject);
    }
    leave(group, call.ids[2]);
    call.done()
}

fn has_member(group: &Value, wlan: &str) -> bool {
    items(&group["members"]).iter().any(|member| member["id"] == wlan)
}

pub(super) fn leave(group: &mut Value, wlan: &str) {
    if let Some(members) = group["members"].as_array_mut() {
        members.retain(|member| member["id"] != wlan);
    }
}
