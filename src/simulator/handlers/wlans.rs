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

/// The profiles whose ids are dropped without a word when they are unknown, with the collection of each.
pub(super) const PROFILES: [(&str, &str); 2] =
    [("firewallProfileId", "/firewallProfiles"), ("precedenceProfileId", "/precedence")];
/// Where a WLAN that authenticates through the controller finds its service.
const PROXIED_SERVICES: [&str; 2] = ["/services/auth/radius", "/profiles/auth"];

pub(super) fn check(world: &World, old: &Value, wlan: &mut Value) -> Result<(), Refusal> {
    // DPSK can be turned on only once the WLAN exists.
    if old.is_null() && !wlan["dpsk"].is_null() {
        return Err(Refusal::Internal(None));
    }
    for (field, path) in PROFILES {
        let is_known = world.table_at(path).is_some_and(|table| world.table(table).contains_key(text(&wlan[field])));
        if !is_known && wlan[field] != old[field] {
            wlan[field] = Value::Null;
        }
    }
    if wlan["type"] == "Standard_8021X" {
        let wanted = &wlan["authServiceOrProfile"];
        let key = if wanted["id"].is_null() { "name" } else { "id" };
        let paths = PROXIED_SERVICES.iter().filter(|_| wanted["throughController"] == true);
        let proxied = paths.filter_map(|path| world.table_at(path)).flat_map(|table| world.table(table).values());
        let mut servers = world.having(Table::RadiusServers, "zoneId", text(&wlan["zoneId"])).chain(proxied);
        let server = servers.find(|server| server[key] == wanted[key]);
        drop(servers);
        let server = server.ok_or_else(|| Refusal::rule("The zone has no such authentication server"))?;
        let reference = json!({"id": server["id"], "name": server["name"]});
        merge(&mut wlan["authServiceOrProfile"], &reference);
        return Ok(());
    }
    let encryption = &wlan["encryption"];
    let has_key = encryption["passphrase"].is_string() || encryption["saePassphrase"].is_string();
    let needs_key = wlan["type"] == "Standard_Open" && text(&encryption["method"]).starts_with("WPA");
    if needs_key && !has_key && wlan["dpsk"]["dpskEnabled"] != true {
        return Err(Refusal::rule("passphrase cannot be empty"));
    }
    Ok(())
}

/// A new WLAN joins the groups that its body named, or else the default one. The list itself is not kept.
pub(super) fn join_first_groups(world: &mut World, wlan: &Value) {
    let zone = text(&wlan["zoneId"]);
    let mut groups: Vec<_> = items(&wlan["wlanGroupIds"]).iter().map(|id| text(id).to_owned()).collect();
    groups.retain(|id| world.record(Table::WlanGroups, id)["zoneId"] == zone);
    if groups.is_empty() {
        groups.push(world.default_group(Table::WlanGroups, zone));
    }
    for group in groups {
        world.join_group(&group, json!({"id": wlan["id"]}));
    }
    world.update(Table::Wlans, text(&wlan["id"]), &json!({"wlanGroupIds": null}));
}

/// The positions of the group that the path names, and of the member in it.
pub(super) fn find_member(world: &World, call: &Call) -> Result<(usize, usize), Refusal> {
    let row = records::find(world, call, Table::WlanGroups)?;
    let members = items(&world.table(Table::WlanGroups)[row]["members"]);
    Ok((row, members.iter().position(|member| member["id"] == call.ids[2]).ok_or(Refusal::NoSuchObject)?))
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
    let mut member = call.body.clone();
    // A member shows its WLAN's name, whatever was sent.
    member["name"] = Value::Null;
    world.join_group(call.ids[1], member);
    call.done()
}

pub fn remove_member(world: &mut World, call: &Call) -> Outcome {
    let (row, _) = find_member(world, call)?;
    leave(&mut world.table_mut(Table::WlanGroups)[row], call.ids[2]);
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
