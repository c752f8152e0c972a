//! The wired network as it is at the start. The first APs hang off the switches' first ports.

use serde_json::{Value, json};

use super::{TOP_DOMAIN, Table, World, format_mac, merge};

const FIRST_SWITCH_MAC: u64 = 0x00_00_5E_10_00_01;
const PORTS: usize = 24;
const APS_PER_SWITCH: usize = 8;
const VLANS: [(u16, &str); 5] =
    [(1, "DEFAULT-VLAN"), (10, "Staff"), (20, "Guest"), (30, "Residents"), (99, "Management")];

pub fn populate(world: &mut World, switches: usize) {
    let groups = ["Core", "Access", "Branch"]
        .map(|name| (world.insert(Table::SwitchGroups, json!({"name": name, "domainId": TOP_DOMAIN})), name));
    for number in 0..switches {
        let (id, name) = (format_mac(FIRST_SWITCH_MAC + number as u64), format!("SW-{:03}", number + 1));
        let (group, group_name) = &groups[number % groups.len()];
        let is_online = number % 6 != 5;
        let place = json!({"switchId": id, "switchName": name, "groupId": group, "domainId": TOP_DOMAIN});
        let add = |world: &mut World, table, mut record: Value| {
            merge(&mut record, &place);
            world.insert(table, record);
        };
        add(
            world,
            Table::Switches,
            json!({
                "id": id, "macAddress": id, "ipAddress": format!("10.255.{}.{}", number / 250, number % 250 + 1),
                "serialNumber": format!("FNC{:04}X0SM", number + 1), "model": "ICX8200-24P", "ports": PORTS,
                "firmwareVersion": "RDR10010d_cd3", "status": if is_online { "ONLINE" } else { "OFFLINE" },
                "registrationStatus": "APPROVED", "upTime": format!("{} days, 4:12:09.00", number + 2), "groupName": group_name,
            }),
        );
        let bytes = 900_000_000_000 / (number as i64 + 1) + world.noise(number as u32, 50, 1_000_000);
        add(world, Table::SwitchTraffic, json!({"id": id, "key": name, "value": bytes}));
        add(
            world,
            Table::SwitchBackups,
            json!({
                "name": format!("{name}-nightly"), "type": "SCHEDULED", "status": "SUCCESS",
                "timestamp": world.started_at - 8 * 3_600_000,
            }),
        );
        for (vlan, name) in VLANS {
            add(world, Table::Vlans, json!({"vlanId": vlan, "name": name}));
        }
        for port in 1..=PORTS {
            let ap = world.aps.get_index(number * APS_PER_SWITCH + port - 1).filter(|_| port <= APS_PER_SWITCH);
            let neighbor =
                ap.map(|(mac, ap)| (ap.name().into_text().unwrap_or_default().into_owned(), format_mac(*mac)));
            let (neighbor_name, neighbor_mac) = neighbor.unzip();
            let has_ap = neighbor_mac.is_some();
            let (port_id, identifier) = (format!("{id}_1-1-{port}"), format!("1/1/{port}"));
            let settings = json!({
                "portId": port_id, "port": identifier, "portName": format!("Port {port}"), "portEnabled": true,
                "poeEnabled": true, "poePriority": 3, "lldpEnabled": true, "portSpeed": "AUTO",
                "untaggedVlans": if has_ap { "99" } else { "10" }, "taggedVlans": if has_ap { "10,20,30" } else { "" },
            });
            add(
                world,
                Table::Ports,
                json!({
                    "id": port_id, "portIdentifier": identifier, "portSpeed": "1 Gb/sec", "neighborName": neighbor_name,
                    "neighborMacAddress": neighbor_mac, "isPluggedIn": is_online && (has_ap || port % 3 == 0),
                }),
            );
            world.configure_port(&settings);
            add(world, Table::PortSettings, settings);
        }
    }
}

impl World {
    /// Makes a port behave as its settings say.
    pub fn configure_port(&mut self, settings: &Value) {
        let id = settings["portId"].as_str().unwrap_or_default();
        let port = self.record(Table::Ports, id);
        let (is_enabled, has_poe) = (settings["portEnabled"] == true, settings["poeEnabled"] == true);
        let needs_power = port["neighborName"].is_string();
        let is_up = is_enabled && port["isPluggedIn"] == true && (has_poe || !needs_power);
        let up_or_down = |is_up| if is_up { "Up" } else { "Down" };
        self.update(
            Table::Ports,
            id,
            &json!({
                "name": settings["portName"], "adminStatus": up_or_down(is_enabled), "status": up_or_down(is_up),
                "poeEnabled": has_poe, "poeUsed": if is_up && needs_power { 12_400 } else { 0 },
                "unTaggedVlan": settings["untaggedVlans"], "vlans": settings["taggedVlans"],
            }),
        );
    }
}
