//! A switch port's settings, replaced one at a time or in bulk.

use serde_json::{Value, json};

use super::{Call, Outcome, deployments, items, records, text};
use crate::simulator::reply::Refusal;
use crate::simulator::world::{PPPOE_FIRMWARE, Table, World, merge, unconfigured_port};

/// What a port reports and no change resets.
#[rustfmt::skip]
const KEPT: [&str; 11] = [
    "id", "portId", "port", "switchId", "switchName", "groupId", "domainId", "createdTime", "poeCapability",
    "vsixIngressAclConfigName", "vsixEgressAclConfigName",
];

/// A bulk change must give each of these a value, even if it ignores them.
#[rustfmt::skip]
const BULK_NEEDS: [&str; 24] = [
    "portName", "portEnabled", "portProtected", "portSpeed", "untaggedVlans", "isStormControlUnitKbps",
    "poeEnabled", "poeClass", "poePriority", "lldpEnabled", "dscpTrustEnabled",
    "rstpAdminEdgePortEnabled", "stpBpduGuardEnabled", "stpRootGuardEnabled",
    "arpInspectionEnabled", "v6NdInspectionEnabled", "dhcpSnoopingTrustPortEnabled", "ipsgEnabled",
    "flexibleAuthenticationEnabled", "authenticationType", "changeAuthOrder", "dot1XPortControl", "authFailAction",
    "authTimeoutAction",
];

/// The other settings that `ignoreList` may name.
#[rustfmt::skip]
const BULK_TAKES: [&str; 13] = [
    "taggedVlans", "voiceVlanId", "poeBudget", "broadcastLimitKbps", "multicastLimitKbps", "unknownUnicastLimitKbps",
    "inAclConfigName", "outAclConfigName", "portDhcpSnooping", "pppoeIa", "authDefaultVlan", "restrictedVlan",
    "criticalVlan",
];

const NEVER_IGNORED: [&str; 2] = ["portEnabled", "isStormControlUnitKbps"];

/// Each setting that is on or off, with the command for each.
const TOGGLES: [(&str, &str, &str); 3] = [
    ("portEnabled", "enable", "disable"),
    ("poeEnabled", "inline power", "no inline power"),
    ("lldpEnabled", "lldp enable", "no lldp enable"),
];

/// Whatever the body leaves out is reset, so a rename alone turns off the port and its power.
pub fn replace(world: &mut World, call: &Call) -> Outcome {
    let old = &world.table(Table::PortSettings)[records::find(world, call, Table::PortSettings)?];
    let new = replaced(world, old, &call.body, &[])?;
    store(world, vec![new]);
    call.done()
}

/// `idList` holds ports such as `1/1/10`, not ids. Whatever is in neither the body nor `ignoreList` is reset.
pub fn replace_many(world: &mut World, call: &Call) -> Outcome {
    let body = &call.body;
    if let Some(field) = ["switchId", "groupId"].iter().find(|field| body[**field].is_null()) {
        return Err(Refusal::rule(format!("[{field}] : must not be null")));
    }
    let ignored: Vec<&str> = items(&body["ignoreList"]).iter().map(text).collect();
    let may_ignore =
        |field| (BULK_NEEDS.contains(field) || BULK_TAKES.contains(field)) && !NEVER_IGNORED.contains(field);
    if !ignored.iter().all(may_ignore) || BULK_NEEDS.iter().any(|field| body[field].is_null()) {
        return Err(Refusal::Internal(None));
    }
    let mut ports = Vec::new();
    for port in items(&body["idList"]) {
        let old =
            world.having(Table::PortSettings, "switchId", text(&body["switchId"])).find(|old| old["port"] == *port);
        let old = old.ok_or_else(|| Refusal::rule(format!("The switch has no port {port}")))?;
        ports.push(replaced(world, old, body, &ignored)?);
    }
    store(world, ports);
    call.done()
}

fn replaced(world: &World, old: &Value, body: &Value, ignored: &[&str]) -> Result<Value, Refusal> {
    let switch = text(&old["switchId"]);
    if !body["pppoeIa"].is_null() && text(&world.record(Table::Switches, switch)["firmwareVersion"]) < PPPOE_FIRMWARE {
        return Err(Refusal::rule("The switch's firmware does not support PPPoE IA"));
    }
    let mut new = unconfigured_port();
    let is_setting = |field: &str, value: &Value| !value.is_null() && !["idList", "ignoreList"].contains(&field);
    let sent = body.as_object().into_iter().flatten().filter(|(field, value)| is_setting(field, value));
    merge(&mut new, &sent.map(|(field, value)| (field, value.clone())).collect());
    for field in KEPT.iter().chain(ignored) {
        new[field] = old[field].clone();
    }
    new["updatedTime"] = json!(world.now());

    let vlans = [&new["untaggedVlans"], &new["taggedVlans"]].into_iter().flat_map(|list| text(list).split([',', ' ']));
    for vlan in vlans.filter(|vlan| !vlan.is_empty()) {
        if !world.having(Table::Vlans, "switchId", switch).any(|known| known["vlanId"].as_u64() == vlan.parse().ok()) {
            return Err(Refusal::rule(format!("The switch has no VLAN \"{vlan}\"")));
        }
    }
    Ok(new)
}

/// The controller has the settings at once, and their switch after one deployment.
fn store(world: &mut World, ports: Vec<Value>) {
    let Some(switch) = ports.first().map(|port| text(&port["switchId"]).to_owned()) else { return };
    let mut lines = Vec::new();
    for new in &ports {
        lines.extend(commands(world.record(Table::PortSettings, text(&new["id"])), new));
        world.insert(Table::PortSettings, new.clone());
    }
    let particulars = json!({"configType": "PORT_CONFIGURATION", "clis": lines.join("\n")});
    deployments::start(world, &switch, particulars, move |world| {
        ports.iter().for_each(|port| world.configure_port(port));
    });
}

fn commands(old: &Value, new: &Value) -> Vec<String> {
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
    lines
}
