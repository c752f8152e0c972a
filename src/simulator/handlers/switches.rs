//! What is particular to Switch Manager: port settings, deployments and backups.

use serde_json::{Value, json};

use super::query::{self, Selection};
use super::{Call, Outcome, items, pages, records, text, whole_list};
use crate::simulator::SECRET_PREFIX;
use crate::simulator::reply::{Answer, Refusal};
use crate::simulator::world::{Rows, Table, World, merge};

/// The fields of a port's settings that no PUT resets.
const PORT_IDENTITY: [&str; 7] = ["id", "portId", "port", "switchId", "switchName", "groupId", "domainId"];
/// Each setting that is on or off, with the command for each.
const TOGGLES: [(&str, &str, &str); 3] = [
    ("portEnabled", "enable", "disable"),
    ("poeEnabled", "inline power", "no inline power"),
    ("lldpEnabled", "lldp enable", "no lldp enable"),
];

pub fn groups(world: &World, call: &Call) -> Outcome {
    records::find(world, call, Table::Domains)?;
    let groups = world.having(Table::SwitchGroups, "domainId", call.ids[0]).cloned().collect();
    call.answer(&json!({"success": true, "data": whole_list(groups)}))
}

/// Whatever the body leaves out is reset, so a rename alone turns off the port and its power.
pub fn replace_port(world: &mut World, call: &Call) -> Outcome {
    let row = records::find(world, call, Table::PortSettings)?;
    let old = &world.table(Table::PortSettings)[row];
    let mut new = json!({"portEnabled": false, "poeEnabled": false, "lldpEnabled": false, "portSpeed": "NONE"});
    let sent = call.body.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    merge(&mut new, &sent.map(|(field, value)| (field, value.clone())).collect());
    merge(&mut new, &PORT_IDENTITY.iter().map(|field| (*field, old[field].clone())).collect());

    let vlans = [&new["untaggedVlans"], &new["taggedVlans"]].into_iter().flat_map(|list| text(list).split([',', ' ']));
    for vlan in vlans.filter(|vlan| !vlan.is_empty()) {
        if !world
            .having(Table::Vlans, "switchId", text(&old["switchId"]))
            .any(|known| known["vlanId"].as_u64() == vlan.parse().ok())
        {
            return Err(Refusal::rule(format!("The switch has no VLAN \"{vlan}\"")));
        }
    }
    let commands = port_commands(old, &new);
    world.table_mut(Table::PortSettings)[row] = new.clone();
    deploy(world, &new.clone(), "PORT_CONFIGURATION", commands, move |world| world.configure_port(&new));
    call.done()
}

fn port_commands(old: &Value, new: &Value) -> String {
    let mut lines = vec![format!("interface ethernet {}", text(&new["port"]))];
    for (field, on, off) in TOGGLES.iter().filter(|(field, ..)| old[field] != new[field]) {
        lines.push(format!(" {}", if new[field] == true { on } else { off }));
    }
    for (field, command) in
        [("portName", "port-name"), ("untaggedVlans", "untagged vlan"), ("taggedVlans", "tagged vlan")]
    {
        match (text(&old[field]), text(&new[field])) {
            (before, after) if before == after => {}
            (before, "") => lines.push(format!(" no {command} {before}")),
            (_, after) => lines.push(format!(" {command} {after}")),
        }
    }
    lines.join("\n")
}

/// Starts a transaction on the switch that `record` belongs to. It fails if the switch is offline.
pub(super) fn deploy(
    world: &mut World,
    record: &Value,
    kind: &str,
    commands: String,
    effect: impl FnOnce(&mut World) + Send + 'static,
) {
    let (id, started) = (world.uuid(), world.now());
    let switch = world.record(Table::Switches, text(&record["switchId"]));
    let is_online = switch["status"] == "ONLINE";
    let deployment = json!({
        "id": id, "transactionId": id, "deployType": kind, "clis": commands, "startTime": started,
        "deployStatus": "STARTED", "dispatchStatus": "IN_PROGRESS", "switchId": switch["id"], "switchIds": [switch["id"]],
        "switchName": switch["switchName"], "serialNumber": switch["serialNumber"], "groupId": switch["groupId"],
        "domainId": switch["domainId"],
    });
    world.insert(Table::Deployments, deployment);
    let delay = world.delays.switch_deploy;
    world.after(delay, move |world| {
        let (whole, part) = if is_online { ("SUCCESS", "SUCCESS") } else { ("FAILURE", "FAILED") };
        let end = json!({"deployStatus": whole, "dispatchStatus": part, "endTime": started + delay.as_millis() as i64});
        world.update(Table::Deployments, &id, &end);
        if is_online {
            effect(world);
        }
    });
}

/// Ignores filters and sorting, and is in no order of time.
pub fn history(world: &World, call: &Call) -> Outcome {
    records::find(world, call, Table::SwitchGroups)?;
    let mut selection = Selection::new(world, Rows::Of(Table::Deployments));
    selection.keep("groupId", &call.ids);
    selection.kept.sort_by_key(|&row| text(&world.table(Table::Deployments)[row]["id"]));
    pages::by_number(world, call, Rows::Of(Table::Deployments), &selection.kept)
}

/// A filter that it does not expect is reported as a lack of privilege.
pub fn backups(world: &World, call: &Call) -> Outcome {
    let is_expected = |filter: &Value| matches!(text(&filter["type"]), "DOMAIN" | "SWITCH_GROUP" | "switchId");
    if !items(&call.body["filters"]).iter().chain(items(&call.body["extraFilters"])).all(is_expected) {
        return Err(Refusal::Forbidden);
    }
    let rows = Rows::Of(Table::SwitchBackups);
    pages::by_number(world, call, rows, &query::select(world, call, rows))
}

/// Plain text that is labelled as JSON.
pub fn download_backup(world: &World, call: &Call) -> Outcome {
    let backup = &world.table(Table::SwitchBackups)[records::find(world, call, Table::SwitchBackups)?];
    let mut lines = vec!["Current configuration:".to_owned(), format!("hostname {}", text(&backup["switchName"]))];
    for vlan in world.having(Table::Vlans, "switchId", text(&backup["switchId"])) {
        lines.push(format!("vlan {} name {} by port", vlan["vlanId"], text(&vlan["name"])));
    }
    lines.push(format!("snmp-server community {SECRET_PREFIX}communityName ro"));
    lines.push(format!("username super password {SECRET_PREFIX}password"));
    Ok(Answer::labelled_json(200, lines.join("\n!\n") + "\nend\n"))
}
