//! APs and clients, which are too many to keep as records. Each holds only what can change; the rest of its row is
//! worked out from its number.

use std::net::Ipv4Addr;
use std::sync::Arc;

use serde_json::{Value, json};

use super::columns::Getter;
use super::{Cell, STAGING_ZONE, Table, World, format_mac};
use crate::simulator::handlers::text;

/// Newest first.
pub const FIRMWARE: [&str; 3] = ["7.1.1.0.830", "7.0.0.0.1404", "6.1.2.0.1033"];
pub const DPSKS_PER_WLAN: u32 = 8;
const FIRST_CLIENT_MAC: u64 = 0x02_00_5E_00_00_01;
const MODELS: [&str; 7] = ["R650", "R550", "R750", "R350", "H550", "R770", "T350D"];
/// Host name, system and kind.
const DEVICES: [(&str, &str, &str); 6] = [
    ("iPhone", "iOS", "Smartphone"),
    ("Pixel", "Android", "Smartphone"),
    ("MacBook", "macOS", "Laptop"),
    ("ThinkPad", "Windows", "Laptop"),
    ("iPad", "iOS", "Tablet"),
    ("Chromebook", "ChromeOS", "Laptop"),
];

#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub enum Health {
    Online,
    Flagged,
    Offline,
}

#[derive(Clone, Hash)]
pub struct Ap {
    pub number: u32,
    pub mac: u64,
    pub zone: Arc<str>,
    pub group: Arc<str>,
    /// A group that lists it as a member although it is not in that group.
    pub stray_group: Option<Arc<str>>,
    pub health: Health,
    pub firmware: &'static str,
    /// Epoch milliseconds, once it has been rebooted.
    pub booted_at: Option<i64>,
    pub reboots_under_way: u32,
    pub clients: u32,
    pub deleted: bool,
    /// What an administrator has set, or null.
    pub settings: Value,
}

#[derive(Clone, Hash)]
pub struct Client {
    pub number: u32,
    /// A position in `World::aps`.
    pub ap: u32,
    pub wlan: Arc<str>,
}

impl Ap {
    pub fn new(number: u32, mac: u64, zone: Arc<str>, group: Arc<str>, health: Health, firmware: &'static str) -> Ap {
        Ap {
            number,
            mac,
            zone,
            group,
            stray_group: None,
            health,
            firmware,
            booted_at: None,
            reboots_under_way: 0,
            clients: 0,
            deleted: false,
            settings: Value::Null,
        }
    }

    /// All that an administrator can set, whether it was set or the AP began with it.
    pub fn configuration(&self, world: &World) -> Value {
        let mut configuration = self.settings.clone();
        for field in ["mac", "zoneId", "apGroupId", "name", "serial", "model", "location", "administrativeState"] {
            configuration[field] = ap_getter(field).map(|getter| getter(world, self).into_value()).into();
        }
        configuration
    }

    pub fn is_listed_by(&self, group: &str) -> bool {
        *self.group == *group || self.stray_group.as_deref() == Some(group)
    }

    pub fn is_connected(&self) -> bool {
        self.health != Health::Offline && self.reboots_under_way == 0
    }

    pub fn zone<'a>(&self, world: &'a World) -> &'a Value {
        world.record(Table::Zones, &self.zone)
    }

    pub fn name(&self) -> Cell<'_> {
        self.setting("name", || format!("AP-{:05}", self.number + 1).into())
    }

    pub fn serial(&self) -> Cell<'_> {
        self.setting("serial", || (302_200_000_001 + u64::from(self.number)).to_string().into())
    }

    fn setting<'a>(&'a self, name: &str, otherwise: impl FnOnce() -> Cell<'a>) -> Cell<'a> {
        self.settings.get(name).map_or_else(otherwise, Cell::from)
    }

    fn is_flagged(&self) -> bool {
        self.is_connected() && self.health == Health::Flagged
    }

    /// A measurement, which is zero while the AP is away.
    fn live(&self, value: i64) -> Cell<'static> {
        Cell::Int(if self.is_connected() { value } else { 0 })
    }

    fn bytes(&self, world: &World) -> (i64, i64) {
        (world.noise(self.number, 1, 40_000_000_000), world.noise(self.number, 2, 6_000_000_000))
    }
}

impl Client {
    pub fn mac(&self) -> u64 {
        FIRST_CLIENT_MAC + u64::from(self.number)
    }

    pub fn ap<'a>(&self, world: &'a World) -> &'a Ap {
        &world.aps[self.ap as usize]
    }

    pub fn traffic(&self, world: &World) -> i64 {
        self.uplink(world) + self.downlink(world)
    }

    /// The record that its session leaves on ending at `end`.
    pub fn past_session(&self, world: &World, end: i64) -> Value {
        let ap = self.ap(world);
        let (_, system, _) = self.device(world);
        json!({
            "clientMac": format_mac(self.mac()), "hostname": self.hostname(world), "ipAddress": self.address(),
            "osType": system, "ssid": self.wlan(world)["ssid"], "apMac": format_mac(ap.mac), "zoneId": *ap.zone,
            "sessionStartTime": end.min(world.started_at) - self.session_age(world), "sessionEndTime": end,
            "txBytes": self.downlink(world), "rxBytes": self.uplink(world),
        })
    }

    fn wlan<'a>(&self, world: &'a World) -> &'a Value {
        world.record(Table::Wlans, &self.wlan)
    }

    fn device(&self, world: &World) -> (&'static str, &'static str, &'static str) {
        DEVICES[world.noise(self.number, 20, DEVICES.len() as u64) as usize]
    }

    fn hostname(&self, world: &World) -> String {
        format!("{}-{}", self.device(world).0, self.number + 1)
    }

    fn address(&self) -> String {
        Ipv4Addr::from(0x0A80_0001 + self.number).to_string()
    }

    fn session_age(&self, world: &World) -> i64 {
        world.noise(self.number, 21, 8 * 3_600_000)
    }

    fn uplink(&self, world: &World) -> i64 {
        world.noise(self.number, 22, 200_000_000)
    }

    /// A product of two draws, so that a few clients take far more than most.
    fn downlink(&self, world: &World) -> i64 {
        world.noise(self.number, 23, 100_000) * world.noise(self.number, 24, 100_000)
    }

    fn rssi(&self, world: &World) -> i64 {
        -38 - world.noise(self.number, 25, 25) - world.noise(self.number, 26, 28)
    }

    fn is_on_5_ghz(&self) -> bool {
        !self.number.is_multiple_of(3)
    }
}

impl World {
    pub fn live_aps(&self) -> impl Iterator<Item = &Ap> {
        self.aps.values().filter(|ap| !ap.deleted)
    }

    /// Takes an AP away for the reboot delay. It comes back with its zone's firmware.
    pub fn reboot(&mut self, row: usize) {
        self.aps[row].reboots_under_way += 1;
        let booted_at = self.now() + self.delays.reboot.as_millis() as i64;
        self.after(self.delays.reboot, move |world| {
            let version = text(&world.aps[row].zone(world)["version"]);
            let firmware = FIRMWARE.into_iter().find(|firmware| *firmware == version);
            let ap = &mut world.aps[row];
            ap.reboots_under_way -= 1;
            if ap.health != Health::Offline {
                ap.booted_at = Some(booted_at);
                ap.firmware = firmware.unwrap_or(ap.firmware);
            }
        });
    }

    pub fn drop_clients(&mut self, gone: impl Fn(&Client, &Ap) -> bool) {
        let aps = &mut self.aps;
        self.clients.retain(|client| {
            let ap = &mut aps[client.ap as usize];
            let is_gone = gone(client, ap);
            ap.clients -= u32::from(is_gone);
            !is_gone
        });
    }
}

pub fn dpsk_user(wlan: &str, number: u32) -> String {
    format!("unit-{wlan}-{}", number % DPSKS_PER_WLAN + 1)
}

pub fn auth_method(wlan: &Value) -> Cell<'static> {
    if wlan["type"] == "Standard_8021X" { "802.1X" } else { "OPEN" }.into()
}

fn channel(world: &World, ap: &Ap, is_5_ghz: bool) -> i64 {
    if is_5_ghz { 36 + 4 * world.noise(ap.number, 3, 8) } else { 1 + 5 * world.noise(ap.number, 4, 3) }
}

pub fn ap_getter(name: &str) -> Option<Getter<Ap>> {
    let getter: Getter<Ap> = match name {
        "apMac" | "mac" => |_, ap| Cell::Mac(ap.mac),
        "deviceName" | "name" => |_, ap| ap.name(),
        "serial" => |_, ap| ap.serial(),
        "model" => {
            |world, ap| ap.setting("model", || MODELS[world.noise(ap.number, 5, MODELS.len() as u64) as usize].into())
        }
        "location" => {
            |world, ap| ap.setting("location", || format!("Room {}", 101 + world.noise(ap.number, 6, 400)).into())
        }
        "administrativeState" => |_, ap| ap.setting("administrativeState", || "Unlocked".into()),
        "ip" => |_, ap| Ipv4Addr::from(0x0A00_0001 + ap.number).to_string().into(),
        "extIp" | "externalIp" => |_, ap| format!("203.0.113.{}", ap.number / 4 % 56 + 1).into(),
        "zoneId" => |_, ap| (*ap.zone).into(),
        "zoneName" => |world, ap| (&ap.zone(world)["name"]).into(),
        "zoneFirmwareVersion" => |world, ap| (&ap.zone(world)["version"]).into(),
        "domainId" => |world, ap| (&ap.zone(world)["domainId"]).into(),
        "domainName" => |world, ap| (&world.record(Table::Domains, text(&ap.zone(world)["domainId"]))["name"]).into(),
        "apGroupId" => |_, ap| (*ap.group).into(),
        "apGroupName" => |world, ap| (&world.record(Table::ApGroups, &ap.group)["name"]).into(),
        "firmwareVersion" | "version" => |_, ap| ap.firmware.into(),
        "status" => |_, ap| match (ap.is_connected(), ap.is_flagged()) {
            (false, _) => "Offline".into(),
            (true, true) => "Flagged".into(),
            (true, false) => "Online".into(),
        },
        "connectionStatus" | "connectionState" => {
            |_, ap| if ap.is_connected() { "Connect" } else { "Disconnect" }.into()
        }
        "registrationState" => {
            |world, ap| if ap.zone(world)["name"] == STAGING_ZONE { "Pending" } else { "Approved" }.into()
        }
        "configurationStatus" => |_, ap| if ap.is_connected() { "Up-to-date" } else { "New Configuration" }.into(),
        "isOverallHealthStatusFlagged" | "isAirtimeUtilization24GFlagged" => |_, ap| Cell::Bool(ap.is_flagged()),
        "alerts" => |_, ap| Cell::Int(i64::from(ap.health != Health::Online)),
        "lastSeen" | "lastSeenTime" => |world, ap| match ap.health {
            Health::Offline => Cell::Int(world.started_at - 3_600_000 - world.noise(ap.number, 7, 30 * 86_400_000)),
            _ => Cell::Int(ap.booted_at.unwrap_or(world.started_at - world.noise(ap.number, 7, 180_000))),
        },
        "uptime" => |world, ap| match ap.booted_at {
            Some(booted_at) => ap.live((world.now() - booted_at).max(0) / 1000),
            None => ap.live(3600 + world.noise(ap.number, 8, 90 * 86_400)),
        },
        "numClients" | "clientCount" => |_, ap| ap.live(ap.clients.into()),
        "numClients24G" => |_, ap| ap.live((ap.clients / 3).into()),
        "numClients5G" => |_, ap| ap.live((ap.clients - ap.clients / 3).into()),
        "numClients6G" => |_, _| Cell::Int(0),
        "channel24G" | "wifi24Channel" => |world, ap| format!("{} (20MHz)", channel(world, ap, false)).into(),
        "channel5G" | "wifi50Channel" => |world, ap| format!("{} (40MHz)", channel(world, ap, true)).into(),
        "airtime24G" => |world, ap| ap.live(world.noise(ap.number, 9, 15) + if ap.is_flagged() { 85 } else { 20 }),
        "airtime5G" => |world, ap| ap.live(world.noise(ap.number, 10, 45)),
        "noise24G" => |world, ap| Cell::Int(-99 + world.noise(ap.number, 11, 12)),
        "noise5G" => |world, ap| Cell::Int(-99 + world.noise(ap.number, 12, 6)),
        "latency24G" => |world, ap| ap.live(world.noise(ap.number, 13, 50_000)),
        "latency50G" => |world, ap| ap.live(world.noise(ap.number, 14, 20_000)),
        "retry24G" => |world, ap| Cell::Int(world.noise(ap.number, 15, 120_000_000)),
        "retry5G" => |world, ap| Cell::Int(world.noise(ap.number, 16, 500_000_000)),
        "capacity" => |world, ap| ap.live(world.noise(ap.number, 17, 300)),
        "connectionFailure" => |world, ap| ap.live(world.noise(ap.number, 18, 5)),
        "tx" => |world, ap| ap.live(ap.bytes(world).0),
        "rx" => |world, ap| ap.live(ap.bytes(world).1),
        "txRx" => |world, ap| ap.live(ap.bytes(world).0 + ap.bytes(world).1),
        _ => return None,
    };
    Some(getter)
}

pub fn client_getter(name: &str) -> Option<Getter<Client>> {
    let getter: Getter<Client> = match name {
        "clientMac" => |_, client| Cell::Mac(client.mac()),
        "hostname" => |world, client| client.hostname(world).into(),
        "ipAddress" => |_, client| client.address().into(),
        "osType" => |world, client| client.device(world).1.into(),
        "deviceType" => |world, client| client.device(world).2.into(),
        "userName" => |world, client| match client.wlan(world) {
            wlan if wlan["dpsk"]["dpskEnabled"] == true => dpsk_user(&client.wlan, client.number).into(),
            wlan if wlan["type"] == "Standard_8021X" => format!("user{}@example.com", client.number + 1).into(),
            _ => Cell::Null,
        },
        "wlanId" => |_, client| (*client.wlan).into(),
        "ssid" => |world, client| (&client.wlan(world)["ssid"]).into(),
        "vlan" => |world, client| (&client.wlan(world)["vlan"]["accessVlan"]).into(),
        "authMethod" => |world, client| auth_method(client.wlan(world)),
        "encryptionMethod" => |world, client| (&client.wlan(world)["encryption"]["method"]).into(),
        "apMac" => |world, client| Cell::Mac(client.ap(world).mac),
        "apName" => |world, client| client.ap(world).name(),
        "apGroupId" => |world, client| (*client.ap(world).group).into(),
        "zoneId" => |world, client| (*client.ap(world).zone).into(),
        "domainId" => |world, client| (&client.ap(world).zone(world)["domainId"]).into(),
        "radioType" => |_, client| if client.is_on_5_ghz() { "a/n/ac/ax" } else { "b/g/n/ax" }.into(),
        "channel" => |world, client| Cell::Int(channel(world, client.ap(world), client.is_on_5_ghz())),
        "rssi" => |world, client| Cell::Int(client.rssi(world)),
        "snr" => |world, client| Cell::Int(client.rssi(world) + 96),
        "status" => |_, _| "AUTHORIZED".into(),
        "sessionStartTime" => |world, client| Cell::Int(world.started_at - client.session_age(world)),
        "traffic" | "txRxBytes" => |world, client| Cell::Int(client.traffic(world)),
        "uplink" | "rxBytes" => |world, client| Cell::Int(client.uplink(world)),
        "downlink" | "txBytes" => |world, client| Cell::Int(client.downlink(world)),
        _ => return None,
    };
    Some(getter)
}
