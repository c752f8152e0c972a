//! The wireless network as it is at the start: domains, zones and their contents, APs and clients.

use std::sync::Arc;

use serde_json::{Value, json};

use super::fleet::{DPSKS_PER_WLAN, dpsk_user};
use super::{Ap, Client, FIRMWARE, Health, STAGING_ZONE, TOP_DOMAIN, Table, World};
use crate::simulator::{Options, SECRET_PREFIX};

const FIRST_AP_MAC: u64 = 0x00_00_5E_00_53_01;
const TOWNS: [&str; 14] = [
    "Ashford",
    "Brighton",
    "Cork",
    "Denver",
    "Eugene",
    "Fresno",
    "Galway",
    "Halifax",
    "Ithaca",
    "Jackson",
    "Zürich",
    "Kingston",
    "Lisbon",
    "Montréal",
];
const BUILDINGS: [&str; 4] = ["Campus", "Office", "Warehouse", "Library"];
/// Each customer's domain, and the one inside it. Each of the four has three zones; the top domain has the rest.
const CUSTOMERS: [(&str, &str); 2] = [("Harbour Hotels", "Harbour Resorts"), ("Maple Schools", "Maple Primary")];
const TOP_ZONES: usize = TOWNS.len() * BUILDINGS.len() - 12;

/// What the fleet needs to know of a zone.
struct Site {
    zone: Arc<str>,
    groups: Vec<Arc<str>>,
    wlans: Vec<Arc<str>>,
    firmware: &'static str,
}

pub fn populate(world: &mut World, options: &Options) {
    let domain = |name, parent: Option<&str>| json!({"name": name, "parentDomainId": parent, "domainType": "REGULAR", "createdBy": "admin"});
    let mut top = domain("Administration Domain", None);
    top["id"] = json!(TOP_DOMAIN);
    world.insert(Table::Domains, top);
    let mut customers = Vec::new();
    for (outer, inner) in CUSTOMERS {
        let outer = world.insert(Table::Domains, domain(outer, Some(TOP_DOMAIN)));
        let inner = world.insert(Table::Domains, domain(inner, Some(&outer)));
        customers.extend([outer, inner]);
    }

    let mut sites = Vec::new();
    for number in 0..TOWNS.len() * BUILDINGS.len() {
        let name = format!("{} {}", TOWNS[number / BUILDINGS.len()], BUILDINGS[number % BUILDINGS.len()]);
        let domain = number.checked_sub(TOP_ZONES).map_or(TOP_DOMAIN, |past| &customers[past / 3]);
        let firmware = FIRMWARE[if number % 5 == 3 { 1 + number % 2 } else { 0 }];
        let mut site = add_zone(world, &name, domain, firmware);
        add_wlans_and_services(world, &mut site, number);
        sites.push(site);
    }
    let staging = add_zone(world, STAGING_ZONE, TOP_DOMAIN, FIRMWARE[0]);
    add_fleet(world, options, &sites, &staging);
}

fn secret(field: &str, number: usize) -> String {
    format!("{SECRET_PREFIX}{field}-{number}")
}

fn add_zone(world: &mut World, name: &str, domain: &str, firmware: &'static str) -> Site {
    let password = secret("apLoginPassword", world.table(Table::Zones).len());
    let zone = json!({
        "name": name, "domainId": domain, "description": format!("Wi-Fi at {name}"), "version": firmware,
        "countryCode": "US", "ipMode": "IPV4", "timezone": {"systemTimezone": "UTC"}, "apMgmtVlan": {"mode": "KEEP"},
        "login": {"apLoginName": "admin", "apLoginPassword": password},
    });
    let zone = world.insert(Table::Zones, zone);
    world.add_default_groups(&zone);
    let groups = vec![world.default_group(Table::ApGroups, &zone).into()];
    Site { zone: zone.into(), groups, wlans: Vec::new(), firmware }
}

fn add_wlans_and_services(world: &mut World, site: &mut Site, number: usize) {
    let zone = &*site.zone;
    site.groups.push(world.insert(Table::ApGroups, json!({"zoneId": zone, "name": "Upper floors"})).into());
    let server = json!({"ip": "192.0.2.10", "port": 1812, "sharedSecret": secret("sharedSecret", number)});
    let radius = json!({"zoneId": zone, "name": "Staff RADIUS", "serviceType": "Authentication", "primary": server});
    let radius = world.insert(Table::RadiusServers, radius);
    let rules = json!([
        {"name": "Same network", "type": "SameNetworkRule", "priority": 1, "classification": "Malicious"},
        {"name": "SSID spoofing", "type": "SsidSpoofingRule", "priority": 2, "classification": "Malicious"},
    ]);
    world.insert(Table::RoguePolicies, json!({"zoneId": zone, "name": "Default Policy", "rules": rules}));

    let group = world.default_group(Table::WlanGroups, zone);
    let mut add_wlan = |world: &mut World, name: &str, vlan: u16, particulars: Value| {
        let mut wlan = json!({
            "zoneId": zone, "name": name, "ssid": name, "type": "Standard_Open", "vlan": {"accessVlan": vlan},
            "encryption": {"method": "WPA2", "algorithm": "AES", "mfp": "disabled"}, "dpsk": {"dpskEnabled": false},
            "advancedOptions": {
                "clientIsolationEnabled": name == "Guest", "hideSsidEnabled": false, "maxClientsPerRadio": 100,
                "priority": "High",
            },
        });
        super::merge(&mut wlan, &particulars);
        let id = world.insert(Table::Wlans, wlan);
        world.join_group(&group, json!({"id": id}));
        site.wlans.push(id.as_str().into());
        id
    };
    let service = json!({"id": radius, "name": "Staff RADIUS", "throughController": false});
    add_wlan(world, "Staff", 10, json!({"type": "Standard_8021X", "authServiceOrProfile": service}));
    add_wlan(world, "Guest", 20, json!({"encryption": {"passphrase": secret("passphrase", number)}}));
    if number.is_multiple_of(4) {
        let dpsk = json!({"dpskEnabled": true, "length": 12, "dpskType": "KeyboardFriendly"});
        let wlan = add_wlan(world, "Residents", 30, json!({"dpsk": dpsk}));
        for unit in 0..DPSKS_PER_WLAN {
            let dpsk = json!({
                "zoneId": zone, "wlanId": wlan, "userName": dpsk_user(&wlan, unit), "vlanId": 100 + unit,
                "passphrase": secret("passphrase", 1000 + world.table(Table::Dpsks).len()), "groupDpsk": true,
                "creationDateTime": world.started_at - 86_400_000, "expirationDateTime": "Unlimited",
            });
            world.insert(Table::Dpsks, dpsk);
        }
    }
}

fn add_fleet(world: &mut World, options: &Options, sites: &[Site], staging: &Site) {
    let mut serving = Vec::new();
    for row in 0..options.aps {
        // Even a fleet of eight has one AP of each health, and one that waits to be adopted.
        let is_new = row % 100 == 7;
        let health = match (row, world.random.u8(..100)) {
            (1, _) | (8.., 0..5) if !is_new => Health::Flagged,
            (2, _) | (8.., 5..9) if !is_new => Health::Offline,
            _ => Health::Online,
        };
        let site = if is_new { staging } else { &sites[row / 4 % sites.len()] };
        let mac = FIRST_AP_MAC + row as u64;
        let group = site.groups[row % site.groups.len()].clone();
        world.aps.insert(mac, Ap::new(row as u32, mac, site.zone.clone(), group, health, site.firmware));
        if health != Health::Offline && !is_new {
            serving.push((row, site));
        }
    }
    for number in 0..if serving.is_empty() { 0 } else { options.clients } {
        let (row, site) = serving[if number == 0 { 0 } else { world.random.u32(..serving.len() as u32) as usize }];
        let wlan = site.wlans[world.random.u32(..site.wlans.len() as u32) as usize].clone();
        world.clients.push(Client { number: number as u32, ap: row as u32, wlan });
        world.aps[row].clients += 1;
    }
}
