//! The wired network as it is at the start. The first APs hang off the switches' first ports.

use serde_json::{Value, json};

use super::{PPPOE_FIRMWARE, TOP_DOMAIN, Table, World, format_mac, merge, unconfigured_port, unconfigured_vlan};
use crate::simulator::SECRET_PREFIX;

const FIRST_SWITCH_MAC: u64 = 0x00_00_5E_10_00_01;
const PORTS: usize = 24;
const APS_PER_SWITCH: usize = 8;
const VLANS: [(u16, &str); 5] =
    [(1, "DEFAULT-VLAN"), (10, "Staff"), (20, "Guest"), (30, "Residents"), (99, "Management")];

pub fn populate(world: &mut World, switches: usize) {
    let groups = ["Core", "Access", "Branch"]
        .map(|name| (world.insert(Table::SwitchGroups, json!({"name": name, "domainId": TOP_DOMAIN})), name));
    for number in 0..switches {
        let id = format_mac(FIRST_SWITCH_MAC + number as u64);
        let name = format!("SW-{:03}", number + 1);
        let (group, group_name) = &groups[number % groups.len()];
        let is_online = number % 6 != 5;
        let firmware = if *group_name == "Access" { PPPOE_FIRMWARE } else { "RDR10010d_cd3" };
        let owners = json!({"switchId": id, "switchName": name, "groupId": group, "domainId": TOP_DOMAIN});
        let add = |world: &mut World, table, mut record: Value| {
            merge(&mut record, &owners);
            world.insert(table, record)
        };
        add(
            world,
            Table::Switches,
            json!({
                "id": id, "macAddress": id, "ipAddress": format!("10.255.{}.{}", number / 250, number % 250 + 1),
                "serialNumber": format!("FNC{:04}X0SM", number + 1), "model": "ICX8200-24P", "ports": PORTS,
                "firmwareVersion": firmware, "status": if is_online { "ONLINE" } else { "OFFLINE" },
                "registrationStatus": "APPROVED", "upTime": format!("{} days, 4:12:09.00", number + 2), "groupName": group_name,
            }),
        );
        let bytes = 900_000_000_000 / (number as i64 + 1) + world.noise(number as u32, 50, 1_000_000);
        add(world, Table::SwitchTraffic, json!({"id": id, "key": id, "value": bytes}));
        add(
            world,
            Table::SwitchBackups,
            json!({
                "name": format!("{name}-nightly"), "type": "SCHEDULED", "status": "SUCCESS",
                "timestamp": world.started_at - 8 * 3_600_000,
            }),
        );
        for (vlan, name) in VLANS {
            let mut settings = unconfigured_vlan();
            let particulars = json!({
                "vlanId": vlan, "name": name, "igmpSnooping": "PASSIVE", "multicastVersion": 2,
                "enableIpv4DhcpSnooping": true, "ipv4DhcpSnoopingTrustPort": "1/1/24", "spanningTree": "RSTP",
                "spanningTreePriority": 4096,
            });
            merge(&mut settings, &particulars);
            add(world, Table::Vlans, settings);
        }
        for port in 1..=PORTS {
            let ap = world.aps.get_index(number * APS_PER_SWITCH + port - 1).filter(|_| port <= APS_PER_SWITCH);
            let neighbor =
                ap.map(|(mac, ap)| (ap.name().into_text().unwrap_or_default().into_owned(), format_mac(*mac)));
            let neighbor = neighbor
                .map(|(name, mac)| json!({"remoteDeviceName": name, "remoteDeviceMac": mac, "isRuckusAP": "True"}));
            let has_ap = neighbor.is_some();
            let neighbor = neighbor.unwrap_or_default();
            let port_id = format!("{id}_1-1-{port}");
            let identifier = format!("1/1/{port}");
            let mut settings = unconfigured_port();
            let particulars = json!({
                "portId": port_id, "port": identifier, "portName": format!("Port {port}"), "portEnabled": true,
                "poeEnabled": true, "poePriority": 3, "lldpEnabled": true, "portSpeed": "AUTO",
                "untaggedVlans": if has_ap { "99" } else { "10" }, "taggedVlans": if has_ap { "10,20,30" } else { "" },
                "stpBpduGuardEnabled": true, "portDhcpSnooping": {"ipv4": true}, "poeCapability": true,
                "vsixIngressAclConfigName": has_ap.then_some("ra-guard"), "createdTime": world.started_at - 86_400_000,
            });
            merge(&mut settings, &particulars);
            let settings_id = add(world, Table::PortSettings, settings.clone());
            add(
                world,
                Table::Ports,
                json!({
                    "id": port_id, "portIdentifier": identifier, "portSpeed": "1 Gb/sec", "portSettingId": settings_id,
                    "neighborName": neighbor["remoteDeviceName"], "connectedDevice": neighbor,
                    "isPluggedIn": is_online && (has_ap || port % 3 == 0),
                }),
            );
            world.configure_port(&settings);
        }
    }
    add_template_use(world);
}

/// A CLI template's variables, and its failed deployment to the last switch, whose log spells them out.
fn add_template_use(world: &mut World) {
    let key = format!("{SECRET_PREFIX}sharedSecret");
    for (name, value) in [("radiusHost", "192.0.2.10"), ("radiusKey", &key)] {
        let variable = json!({"domainId": TOP_DOMAIN, "name": name, "type": "STRING", "value": value});
        world.insert(Table::CliVariables, variable);
    }
    let Some(switch) = world.table(Table::Switches).keys().last().cloned() else { return };
    let command = format!("radius-server host 192.0.2.10 key {key} dotx");
    let failure = format!("Invalid input -&gt; {command}");
    let deployment = json!({
        "configType": "CLI_UPDATE", "deployStatus": "FAILURE", "dispatchStatus": "FAILED", "dispatchError": failure,
        "dispatchFailedReason": [{"lineNumber": "1", "message": failure}],
        "clis": command, "yang": command, "removeYang": format!("no {command}"),
        "startTime": world.started_at - 7_200_000, "endTime": world.started_at - 7_168_000,
    });
    world.log_deployment(&switch, &deployment);
}
