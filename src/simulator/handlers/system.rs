//! The cluster itself: rights, health, licences, certificates and backups.

use serde_json::{Value, json};

use super::{Call, Outcome, items, records, text, whole_list};
use crate::simulator::SECRET_PREFIX;
use crate::simulator::reply::{Answer, Refusal};
use crate::simulator::world::{TOP_DOMAIN, Table, World};

const MOST_APS: usize = 30_000;

pub fn permissions(world: &World, call: &Call) -> Outcome {
    let is_scoped = world.quirks.domain_scoped;
    let categories = [
        ("AP", "AP"),
        ("WLAN", "WLAN"),
        ("DEVICE", "User/Device/App"),
        ("ICX", "Switch"),
        ("ADMIN", "Admin"),
        ("CLUSTER", "SZ"),
    ];
    let granted = categories.iter().take(if is_scoped { 4 } else { categories.len() });
    let entry = |(name, display): &(&str, &str)| json!({"resource": format!("{name}_CATEGORY"), "display": display, "access": "FULL_ACCESS"});
    let mut list = whole_list(granted.map(entry).collect());
    list["extra"] = json!({"isSuperAdmin": !is_scoped, "isSuperAdminOfDomain": true});
    call.answer(&list)
}

pub fn session(world: &World, call: &Call) -> Outcome {
    let domain = world.account_domain().unwrap_or(TOP_DOMAIN);
    call.answer(&json!({"cpId": world.table(Table::Nodes)[0]["id"], "domainId": domain}))
}

pub fn cluster_state(world: &World, call: &Call) -> Outcome {
    let nodes = world.table(Table::Nodes);
    let state = |node: &Value| json!({"nodeId": node["id"], "nodeName": node["name"], "nodeState": "In_Service"});
    let service =
        |node: &Value| json!({"nodeId": node["id"], "nodeName": node["name"], "managementServiceState": "In_Service"});
    call.answer(&json!({
        "clusterName": "simulated", "clusterState": "In_Service", "clusterRole": "Leader",
        "currentNodeId": nodes[0]["id"], "currentNodeName": nodes[0]["name"],
        "nodeStateList": nodes.values().map(state).collect::<Value>(),
        "managementServiceStateList": nodes.values().map(service).collect::<Value>(),
    }))
}

/// A bare array, with a sample for each quarter of an hour.
pub fn statistics(world: &World, call: &Call) -> Outcome {
    let node = records::find(world, call, Table::Nodes)? as u32;
    let sample = |age: u32| {
        json!({
            "timestamp": world.started_at - i64::from(age) * 900_000,
            "cpu": {"percent": 12.5 + world.noise(age, 60 + node, 30) as f64},
            "memory": {"percent": 58.5 + world.noise(age, 70 + node, 8) as f64},
            "disk": {"total": 600_000, "free": 410_000 + age * 12},
        })
    };
    call.answer(&(0..call.number("size", 32)?.min(100) as u32).map(sample).collect())
}

fn device_counts(world: &World) -> (usize, usize) {
    (world.live_aps().count(), world.table(Table::Switches).len())
}

pub fn licences(world: &World, call: &Call) -> Outcome {
    let (aps, switches) = device_counts(world);
    let licence = |(kind, used): (&str, usize)| json!({"licenseTypeDescription": kind, "capacityControlLicenseCount": {"usedCount": used}});
    call.answer(&whole_list([("AP Capacity License", aps), ("Switch Capacity License", switches)].map(licence).into()))
}

pub fn devices(world: &World, call: &Call) -> Outcome {
    let (aps, switches) = device_counts(world);
    let ap_capacity = (aps + 1).next_multiple_of(2500);
    let switch_capacity = (switches + 1).next_multiple_of(50);
    call.answer(&json!({
        "aps": aps, "totalAps": aps, "apCapacity": ap_capacity, "totalApCapacity": ap_capacity,
        "totalRemainingApCapacity": ap_capacity - aps, "maxApOfCluster": MOST_APS,
        "switches": switches, "totalSwitches": switches, "switchCapacity": switch_capacity,
        "totalSwitchCapacity": switch_capacity, "totalRemainingSwitchCapacity": switch_capacity - switches,
    }))
}

pub fn service_certificates(world: &World, call: &Call) -> Outcome {
    call.answer(&json!({"serviceCertificates": world.table(Table::ServiceCertificates).values().collect::<Vec<_>>()}))
}

/// A new certificate for `MANAGEMENT_WEB` restarts the web service, which then presents it.
pub fn assign_certificates(world: &mut World, call: &Call) -> Outcome {
    let mut assignments = Vec::new();
    for entry in items(call.body.get("serviceCertificates").unwrap_or(&call.body)) {
        let wanted = &entry["certificate"];
        let key = if wanted["id"].is_null() { "name" } else { "id" };
        let certificate = world.having(Table::Certificates, key, text(&wanted[key])).next();
        assignments.push((text(&entry["service"]), certificate.ok_or(Refusal::NoSuchObject)?.clone()));
    }
    for (service, certificate) in assignments {
        let present = &world.record(Table::ServiceCertificates, service)["certificate"];
        if service == "MANAGEMENT_WEB" && present["id"] != certificate["id"] {
            world.next_certificate =
                Some((text(&certificate["data"]).into(), text(&certificate["privateKeyData"]).into()));
        }
        let reference = json!({"certificate": {"id": certificate["id"], "name": certificate["name"]}});
        world.update(Table::ServiceCertificates, service, &reference);
    }
    call.done()
}

pub fn back_up(world: &mut World, call: &Call) -> Outcome {
    call.answer(&json!({"id": world.add_backup("Manual Backup", world.now())}))
}

/// Binary, with a secret in it.
pub fn download_backup(world: &World, call: &Call) -> Outcome {
    let id = call.parameter("backupUUID").filter(|id| world.table(Table::Backups).contains_key(*id));
    let mut block = format!("{}\0{SECRET_PREFIX}backup\0", id.ok_or(Refusal::NoSuchObject)?).into_bytes();
    block.extend((0..=u8::MAX).cycle().take(64 << 10));
    Ok(Answer { length: world.backup_bytes, ..Answer::file(block) })
}
