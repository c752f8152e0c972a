//! What is particular to switch groups, VLANs, and a switch's configuration as text.

use serde_json::{Value, json};

use super::{Call, Outcome, deployments, items, pages, query, records, rules, text, whole_list};
use crate::simulator::SECRET_PREFIX;
use crate::simulator::reply::{Answer, Refusal};
use crate::simulator::world::{Rows, Table, World, merge};

/// The fields of a VLAN that no PUT resets.
const VLAN_IDENTITY: [&str; 6] = ["id", "vlanId", "switchId", "switchName", "groupId", "domainId"];

pub fn groups(world: &World, call: &Call) -> Outcome {
    records::find(world, call, Table::Domains)?;
    let entry = |group: &Value| json!({"id": group["id"], "label": group["name"], "type": "SWITCH_GROUP"});
    let mut list = whole_list(world.having(Table::SwitchGroups, "domainId", call.ids[0]).map(entry).collect());
    list["rawDataTotalCount"] = list["totalCount"].clone();
    call.answer(&json!({"success": true, "data": list}))
}

/// Whatever the body leaves out is reset, so a rename alone turns off snooping and spanning tree.
pub fn replace_vlan(world: &mut World, call: &Call) -> Outcome {
    let old = &world.table(Table::Vlans)[records::find(world, call, Table::Vlans)?];
    // A read gives these as empty when they are not set.
    let trust_ports = ["arpInspectionTrustPort", "ipv4DhcpSnoopingTrustPort"];
    if let Some(field) = trust_ports.iter().find(|field| call.body[**field] == "") {
        return Err(Refusal::rule(format!("[{field}] : must be a list of ports")));
    }
    let mut new = rules::defaults(world, Table::Vlans);
    merge(&mut new, &call.body);
    for field in VLAN_IDENTITY {
        new[field] = old[field].clone();
    }
    deployments::start_for_vlan(world, &new, vlan_command(&new));
    world.insert(Table::Vlans, new);
    call.done()
}

pub(super) fn vlan_command(vlan: &Value) -> String {
    let name = vlan["name"].as_str().map(|name| format!(" name {name}")).unwrap_or_default();
    format!("vlan {}{name} by port", vlan["vlanId"])
}

/// A filter that it does not expect is reported as a lack of privilege.
pub fn backups(world: &World, call: &Call) -> Outcome {
    let is_expected = |filter: &Value| matches!(text(&filter["type"]), "DOMAIN" | "SWITCH_GROUP" | "SWITCH");
    if !items(&call.body["filters"]).iter().chain(items(&call.body["extraFilters"])).all(is_expected) {
        return Err(Refusal::Forbidden);
    }
    let rows = Rows::Of(Table::SwitchBackups);
    pages::by_number(world, call, rows, &query::select(world, call, rows))
}

/// Plain text that is labelled as JSON.
pub fn download_backup(world: &World, call: &Call) -> Outcome {
    let backup = &world.table(Table::SwitchBackups)[records::find(world, call, Table::SwitchBackups)?];
    Ok(Answer::labelled_json(200, configuration(world, world.record(Table::Switches, text(&backup["switchId"])))))
}

/// Nothing says which of `id` and `source` names the switch, so either may.
pub fn configuration_to_clone(world: &World, call: &Call) -> Outcome {
    let named = ["id", "source"].iter().find_map(|field| world.table(Table::Switches).get(text(&call.body[field])));
    let switch = named.ok_or(Refusal::NoSuchObject)?;
    call.answer(&json!({"source": switch["id"], "config": configuration(world, switch)}))
}

fn configuration(world: &World, switch: &Value) -> String {
    let mut lines = vec!["Current configuration:".to_owned(), format!("hostname {}", text(&switch["switchName"]))];
    lines.extend(world.having(Table::Vlans, "switchId", text(&switch["id"])).map(vlan_command));
    lines.push(format!("snmp-server community {SECRET_PREFIX}communityName ro"));
    lines.push(format!("username super password {SECRET_PREFIX}password"));
    lines.join("\n!\n") + "\nend\n"
}
