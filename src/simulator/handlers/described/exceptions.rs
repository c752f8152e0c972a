//! What the vendor's documents mean and their paths and schemas do not say.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Role;
use super::holder::Holder;
use crate::simulator::SECRET_PREFIX;
use crate::simulator::handlers::Handler::{Change, Read};
use crate::simulator::handlers::{
    Call, Handler, Outcome, alerts, aps, clients, items, pages, records, rules, system, text, whole_list,
};
use crate::simulator::reply::Refusal;
use crate::simulator::world::{Rows, Table, World};

const MOST_GUEST_PASSES: u64 = 100;

pub(super) fn role(signature: &str, holders: &HashMap<String, Holder>) -> Option<Role> {
    let (method, path) = signature.split_once(' ')?;
    let unset = |fields: &[&str]| {
        let parts = fields.iter().map(|field| field.split('.').map(str::to_owned).collect()).collect();
        Some(Role::Assign(holders.get(path.rsplit_once('/')?.0)?.clone(), parts, Value::Null))
    };
    let set = |field: &str, value: Value| {
        Some(Role::Assign(holders.get(path.rsplit_once('/')?.0)?.clone(), vec![vec![field.to_owned()]], value))
    };
    match signature {
        "POST /system/apRoutineStatusInterval/slowdown" => set("apRoutineStatusInterval", json!(900)),
        "POST /system/apRoutineStatusInterval/speedup" => set("apRoutineStatusInterval", json!(180)),
        "PUT /profiles/vdp/{}/approve" => set("registrationState", json!("APPROVED")),
        "GET /applications/{}" => Some(Role::Get(holders.get("/applications")?.clone(), Vec::new())),
        "PATCH /applications" => Some(Role::Edit(holders.get(path)?.clone(), set_log_level)),
        "DELETE /aps/{}/gpsCoordinates" => unset(&["latitude", "longitude"]),
        "DELETE /rkszones/{}/apgroups/{}/protectionMode24" => unset(&["radioConfig.radio24g.protectionMode"]),
        "DELETE /rkszones/{}/wlangroups/{}/members/{}/vlanOverride" => unset(&["accessVlan", "vlanPooling"]),
        "PATCH /lwapp2scg/apList" => Some(Role::Patch(holders.get("/lwapp2scg")?.clone(), Vec::new())),
        _ => match translation(path) {
            Some(translate) if method != "GET" => Some(Role::Translate(holders.get(path)?.clone(), translate)),
            _ => handler(signature).map(Role::Handled),
        },
    }
}

fn handler(signature: &str) -> Option<Handler> {
    Some(match signature {
        "PUT /aps/{}" => Change(aps::replace),
        "POST /rkszones/{}/apgroups/{}/members" | "POST /rkszones/{}/apgroups/{}/members/{}" => {
            Change(aps::add_to_group)
        }
        "DELETE /rkszones/{}/apgroups/{}/members/{}" => Change(aps::remove_from_group),
        "GET /rkszones/{}/apgroups/default" => Read(default_ap_group),
        "GET /rkszones/{}/wlans/{}/dpsk/{}" => Read(one_dpsk),
        "PUT /alert/alarm/{}/ack" => Change(alerts::acknowledge),
        "PUT /alert/alarm/{}/clear" => Change(alerts::clear),
        "GET /rogue/markKnown" => Read(alerts::known_rogues),
        "POST /rogue/markIgnore" => Change(|world, call| alerts::mark(world, call, Some("Ignore"))),
        "POST /rogue/markMalicious" => Change(|world, call| alerts::mark(world, call, Some("Malicious"))),
        "POST /rogue/unMark" => Change(|world, call| alerts::mark(world, call, None)),
        "POST /clients/bulkDeauth" => Change(clients::disconnect_many),
        "POST /blockClient/byApMac/{}" => Change(clients::block_by_ap),
        "POST /blockClient/byZoneId/{}" => Change(clients::block_by_zone),
        "GET /blockClient/byZone/{}" => Read(clients::blocks_of_zone),
        "PATCH /certstore/setting" => Change(system::assign_certificates),
        "GET /apRules/priorityUp/{}" => Change(|world, call| move_ap_rule(world, call, -1)),
        "GET /apRules/priorityDown/{}" => Change(|world, call| move_ap_rule(world, call, 1)),
        "POST /identity/guestpass/generate" => Change(generate_guest_passes),
        "POST /cluster/backup" => Change(back_up_cluster),
        "PATCH /controlPlanes/ipSupport" => Change(set_ip_support),
        _ => return None,
    })
}

/// The fields that a create's path gives its object.
pub(super) fn implied_by(path: &str) -> Value {
    let Some((base, kind)) = path.rsplit_once('/') else { return json!({}) };
    match (base, kind) {
        ("/rkszones", "ipv6") => json!({"ipMode": "IPV6"}),
        ("/rkszones", "dual") => json!({"ipMode": "IPV4_IPV6"}),
        ("/rkszones/{}/wlans", "standard8021Xmac") => json!({"type": "Standard_8021X"}),
        ("/rkszones/{}/wlans", "standardmac") => json!({"type": "Standard_Mac"}),
        ("/rkszones/{}/wlans", "guest") => json!({"type": "Guest"}),
        ("/rkszones/{}/wlans", "webauth") => json!({"type": "WebAuth"}),
        ("/rkszones/{}/wlans", "wispr" | "wispr8021X" | "wechat") => json!({"type": "Hotspot"}),
        ("/rkszones/{}/wlans", "wisprmac") => json!({"type": "Hotspot_MacByPass"}),
        ("/rkszones/{}/wlans", "hotspot20") => json!({"type": "Hotspot20"}),
        ("/rkszones/{}/wlans", "hotspot20open") => json!({"type": "Hotspot20_Open"}),
        ("/rkszones/{}/wlans", "hotspot20osen") => json!({"type": "Hotspot20_OSEN"}),
        ("/rkszones/{}/portals/hotspot", "external") => json!({"portalType": "External"}),
        ("/rkszones/{}/portals/hotspot", "internal") => json!({"portalType": "Internal"}),
        ("/rkszones/{}/portals/hotspot", "smartClientOnly") => json!({"smartClientSupport": "SmartClientOnly"}),
        ("/services/auth" | "/services/acct", "radius" | "ad" | "ldap") => {
            json!({"type": kind.to_ascii_uppercase(), "protocol": kind.to_ascii_uppercase()})
        }
        _ => json!({}),
    }
}

/// The collections that a list or a bulk delete reaches from a path of its own.
pub(super) fn listed_by(path: &str) -> &'static [&'static str] {
    match path {
        "/identity/guestpassList" => &["/identity/guestpass"],
        "/identity/packageList" | "/identity/users/packages" => &["/identity/packages"],
        "/identity/userList" => &["/identity/users"],
        "/identity/userRoleList" => &["/identity/userrole"],
        "/northboundDataStreamingProfileList" => &["/northboundDataStreamingProfile"],
        "/query/services/aaaServer/auth" => {
            &["/rkszones/{}/aaa/radius", "/rkszones/{}/aaa/ad", "/rkszones/{}/aaa/ldap"]
        }
        "/query/services/bonjourFencingPolicy" => &["/rkszones/{}/bonjourFencingPolicy"],
        "/query/services/clientIsolationWhitelist" => &["/rkszones/{}/clientIsolationWhitelist"],
        "/query/services/dhcpProfile" => &["/rkszones/{}/dhcpSite/dhcpProfile"],
        "/query/services/trafficClassProfile" => &["/rkszones/{}/trafficClassProfile"],
        "/rkszones/bondPortProfiles" => &["/rkszones/{}/profile/bondPort"],
        "/rkszones/{}/dpsk" => &["/rkszones/{}/wlans/{}/dpsk"],
        _ => &[],
    }
}

/// Each list that shows a setting as its `extra`, and that setting.
const EXTRAS: [(&str, &str); 2] = [
    ("/sci/sciProfile", "/sci/sciEnabled"),
    ("/northboundDataStreamingProfileList", "/northboundDataStreamingSettings"),
];

pub(super) fn extra_of(list: &str) -> Option<&'static str> {
    EXTRAS.iter().find(|(own, _)| *own == list).map(|(_, setting)| *setting)
}

/// Whether this is a setting although no GET of its path shows what its update takes.
pub(super) fn is_setting(path: &str) -> bool {
    path == "/rkszones/{}/bonjourGateway/enable"
        || first_value(path).is_some()
        || translation(path).is_some()
        || EXTRAS.iter().any(|(_, setting)| *setting == path)
}

/// For the settings whose updates would refuse a made-up value, or could not put it back.
pub(super) fn first_value(path: &str) -> Option<Value> {
    let application = |name| json!({"applicationName": name, "healthStatus": "Online", "logLevel": "WARN"});
    match path {
        "/system/apRoutineStatusInterval" => Some(json!({"apRoutineStatusInterval": 180})),
        "/applications" => Some(whole_list(["Web", "Core", "Communicator"].map(application).into())),
        _ => None,
    }
}

/// From the body of a setting's update to what its GET shows.
pub(super) fn translation(path: &str) -> Option<fn(&Value) -> Value> {
    match path {
        "/sci/sciEventCode" | "/northboundDataStreamingEventCodes" => Some(|body| {
            let codes = body.as_object().into_iter().flatten().flat_map(|(_, codes)| items(codes));
            whole_list(codes.map(|code| json!({"code": code})).collect())
        }),
        "/rkszones/{}/eventNotificationSettings" | "/domains/{}/eventNotificationSettings" => {
            Some(|body| json!({"success": true, "data": whole_list(items(body).to_vec())}))
        }
        "/maps/{}/aps" => Some(|body| json!({"aps": body})),
        _ => None,
    }
}

fn set_log_level(applications: &mut Value, body: &Value) -> Result<(), Refusal> {
    let mut all = applications["list"].as_array_mut().into_iter().flatten();
    let named = all.find(|application| application["applicationName"] == body["applicationName"]);
    named.ok_or(Refusal::NoSuchObject)?["logLevel"] = body["logLevel"].clone();
    Ok(())
}

fn table_at(world: &World, path: &str) -> Result<Table, Refusal> {
    world.table_at(path).ok_or(Refusal::NoSuchUrl)
}

fn default_ap_group(world: &World, call: &Call) -> Outcome {
    let row = world.table(Table::ApGroups).get_index_of(&world.default_group(Table::ApGroups, call.ids[0]));
    pages::one(world, call, Rows::Of(Table::ApGroups), row.ok_or(Refusal::NoSuchObject)?)
}

/// It comes as a page of one.
fn one_dpsk(world: &World, call: &Call) -> Outcome {
    pages::by_index(world, call, Rows::Of(Table::Dpsks), &[records::find(world, call, Table::Dpsks)?])
}

fn move_ap_rule(world: &mut World, call: &Call, step: isize) -> Outcome {
    let table = table_at(world, rules::AP_RULES)?;
    let row = records::find(world, call, table)?;
    let neighbor = row.checked_add_signed(step).filter(|row| *row < world.table(table).len());
    let neighbor = neighbor.ok_or_else(|| Refusal::rule("The rule cannot move any further"))?;
    world.table_mut(table).swap_indices(row, neighbor);
    rules::renumber(world, table);
    call.done()
}

fn generate_guest_passes(world: &mut World, call: &Call) -> Outcome {
    let table = table_at(world, "/identity/guestpass")?;
    let mut id = String::new();
    for _ in 0..call.body["numberOfPasses"].as_u64().unwrap_or(1).clamp(1, MOST_GUEST_PASSES) {
        let made_up = format!("{SECRET_PREFIX}key-{}", world.random.u32(..));
        let mut pass = call.body.clone();
        pass["key"] = json!(call.body["passValue"].as_str().unwrap_or(&made_up));
        id = records::add(world, call, table, pass)?;
    }
    call.written(&json!({"id": id}))
}

fn back_up_cluster(world: &mut World, call: &Call) -> Outcome {
    let backup = json!({"version": text(&world.table(Table::Nodes)[0]["version"]), "filesize": world.backup_bytes});
    let table = table_at(world, "/cluster")?;
    records::create(world, call, table, backup)
}

fn set_ip_support(world: &mut World, call: &Call) -> Outcome {
    let table = table_at(world, "/controlPlanes")?;
    for plane in world.table_mut(table).values_mut() {
        plane["ipMode"] = call.body["ipMode"].clone();
    }
    call.done()
}
