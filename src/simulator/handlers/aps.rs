//! Access points: their configuration, moves, reboots and packet captures.

use std::sync::Arc;

use serde_json::{Value, json};

use super::query::Selection;
use super::{Call, Outcome, items, pages, records, text};
use crate::simulator::SECRET_PREFIX;
use crate::simulator::reply::{Answer, Refusal};
use crate::simulator::world::{Ap, FIRMWARE, Health, Rows, Table, World, format_mac, merge, parse_mac};

const MOST_MOVED: usize = 50;

pub(super) fn mac(text: &str) -> Result<u64, Refusal> {
    parse_mac(text).ok_or_else(|| Refusal::BadParameter(format!("{text:?} is not a MAC address with colons")))
}

/// The position of the AP with this MAC.
pub(super) fn find(world: &World, text: &str) -> Result<usize, Refusal> {
    let found = world.aps.get_full(&mac(text)?).filter(|(_, _, ap)| !ap.deleted && world.may_see_zone(&ap.zone));
    found.map(|(row, _, _)| row).ok_or(Refusal::NoSuchObject)
}

/// A zone and a group in it: the one named, or its default.
fn destination(world: &World, zone: &str, group: Option<&str>) -> Result<(Arc<str>, Arc<str>), Refusal> {
    if !world.table(Table::Zones).contains_key(zone) || !world.may_see_zone(zone) {
        return Err(Refusal::NoSuchObject);
    }
    match group {
        None => Ok((zone.into(), world.default_group(Table::ApGroups, zone).into())),
        Some(group) if world.record(Table::ApGroups, group)["zoneId"] == zone => Ok((zone.into(), group.into())),
        Some(_) => Err(Refusal::rule("The AP group is not in the AP's zone")),
    }
}

/// Puts APs in a zone and a group. Those that change zone lose their clients, whose WLANs stay behind.
fn assign(world: &mut World, rows: &[usize], (zone, group): (Arc<str>, Arc<str>)) {
    if rows.iter().any(|&row| world.aps[row].zone != zone) {
        world.drop_clients(|client, ap| rows.contains(&(client.ap as usize)) && ap.zone != zone);
    }
    for &row in rows {
        let ap = &mut world.aps[row];
        ap.zone = zone.clone();
        ap.group = group.clone();
        ap.stray_group = None;
    }
}

pub fn list(world: &World, call: &Call) -> Outcome {
    let mut selection = Selection::new(world, Rows::Aps);
    selection.keep_visible();
    for field in ["zoneId", "domainId"] {
        if let Some(id) = call.parameter(field) {
            selection.keep(field, &[id]);
        }
    }
    pages::by_index(world, call, Rows::Aps, &selection.kept)
}

pub fn get(world: &World, call: &Call) -> Outcome {
    call.show(&world.aps[find(world, call.ids[0])?].configuration(world))
}

pub fn summary(world: &World, call: &Call) -> Outcome {
    pages::one(world, call, Rows::Aps, find(world, call.ids[0])?)
}

pub fn create(world: &mut World, call: &Call) -> Outcome {
    let mac = mac(text(&call.body["mac"]))?;
    let (zone, group) = destination(world, text(&call.body["zoneId"]), call.body["apGroupId"].as_str())?;
    if world.aps.get(&mac).is_some_and(|ap| !ap.deleted) {
        return Err(Refusal::rule(format!("The AP {} already exists", format_mac(mac))));
    }
    let ap = Ap::new(world.aps.len() as u32, mac, zone, group, Health::Offline, FIRMWARE[0]);
    let mut settings = json!({"location": null});
    merge(&mut settings, &call.body);
    world.aps.insert(mac, Ap { settings, ..ap });
    call.done()
}

pub fn patch(world: &mut World, call: &Call) -> Outcome {
    let row = find(world, call.ids[0])?;
    follow_body(world, call, row)?;
    merge(&mut world.aps[row].settings, &call.body);
    call.done()
}

pub fn replace(world: &mut World, call: &Call) -> Outcome {
    let row = find(world, call.ids[0])?;
    follow_body(world, call, row)?;
    let defaults = json!({"name": "RuckusAP", "location": null, "administrativeState": "Unlocked"});
    let old = world.aps[row].configuration(world);
    world.aps[row].settings = records::replaced(&old, defaults, call, &["serial", "model"]);
    call.done()
}

/// Moves an AP to the zone and group that the body names, if it names any.
fn follow_body(world: &mut World, call: &Call, row: usize) -> Result<(), Refusal> {
    let present = world.aps[row].zone.clone();
    let zone = call.body["zoneId"].as_str().unwrap_or(&present);
    let group = call.body["apGroupId"].as_str();
    if *zone != *present || group.is_some() {
        let target = destination(world, zone, group)?;
        assign(world, &[row], target);
    }
    Ok(())
}

/// Half-applies: the group lists the APs, and they stay where they are until their own `apGroupId` is set.
pub fn add_to_group(world: &mut World, call: &Call) -> Outcome {
    records::find(world, call, Table::ApGroups)?;
    let listed = items(&call.body["memberList"]).iter().map(|member| text(&member["apMac"]));
    let mut rows = Vec::new();
    for mac in listed.chain(call.ids.get(2).copied()) {
        let row = find(world, mac)?;
        if *world.aps[row].zone != *call.ids[0] {
            return Err(Refusal::rule("The AP group is not in the AP's zone"));
        }
        if world.aps[row].is_listed_by(call.ids[1]) {
            return Err(Refusal::rule(format!("The AP {mac} already exists in the group")));
        }
        rows.push(row);
    }
    for row in rows {
        world.aps[row].stray_group = Some(call.ids[1].into());
    }
    call.done()
}

/// Fails for an AP that the group only lists.
pub fn remove_from_group(world: &mut World, call: &Call) -> Outcome {
    records::find(world, call, Table::ApGroups)?;
    let row = find(world, call.ids[2])?;
    if !world.aps[row].is_listed_by(call.ids[1]) {
        return Err(Refusal::NoSuchObject);
    }
    if *world.aps[row].group != *call.ids[1] {
        return Err(Refusal::Internal(Some("The AP's group is inconsistent")));
    }
    let target = destination(world, call.ids[0], None)?;
    assign(world, &[row], target);
    call.done()
}

pub fn delete(world: &mut World, call: &Call) -> Outcome {
    let row = find(world, call.ids[0])?;
    world.drop_clients(|client, _| client.ap as usize == row);
    world.aps[row].deleted = true;
    call.done()
}

pub fn reboot(world: &mut World, call: &Call) -> Outcome {
    world.reboot(find(world, call.ids[0])?);
    call.done()
}

/// Its 200 proves nothing: an AP that is away counts as moved and stays, and the target group only lists it.
pub fn relocate(world: &mut World, call: &Call) -> Outcome {
    let target = destination(world, text(&call.body["targetZoneId"]), None)?;
    let macs = items(&call.body["apMacs"]);
    // The vendor's document gives this bound in words alone, so its schema does not enforce it.
    if macs.len() > MOST_MOVED {
        return Err(Refusal::BadBody(format!("[\"apMacs\"] at most {MOST_MOVED} APs can be moved at once")));
    }
    let mut rows = Vec::new();
    let mut failed = Vec::new();
    for mac in macs {
        match find(world, text(mac)) {
            Ok(row) if world.aps[row].is_connected() && world.aps[row].zone != target.0 => rows.push(row),
            Ok(_) => {}
            Err(_) => failed.push(json!({"mac": mac, "errorMessage": "The AP does not exist"})),
        }
    }
    let group = call.body["targetApGroupId"].as_str().filter(|group| **group != *target.1);
    let stray_group = group.filter(|group| world.record(Table::ApGroups, group)["zoneId"] == *target.0).map(Arc::from);
    world.after(world.delays.ap_move, move |world| {
        if world.table(Table::Zones).contains_key(&*target.0) {
            assign(world, &rows, target);
            rows.iter().for_each(|&row| world.aps[row].stray_group.clone_from(&stray_group));
        }
    });
    call.answer(
        &json!({"successApCount": macs.len() - failed.len(), "failAps": {"count": failed.len(), "aps": failed}}),
    )
}

pub fn support_log(world: &World, call: &Call) -> Outcome {
    let mac = format_mac(world.aps[find(world, call.ids[0])?].mac);
    Ok(Answer::file(format!("Support log of {mac}\nwlan0 passphrase {SECRET_PREFIX}supportLog\n")))
}

fn capture_of(world: &World, call: &Call) -> Result<Value, Refusal> {
    let mac = format_mac(world.aps[find(world, call.ids[0])?].mac);
    let idle = || json!({"id": mac, "apMac": mac, "captureState": "Idle"});
    Ok(world.table(Table::Captures).get(&mac).cloned().unwrap_or_else(idle))
}

pub fn capture(world: &World, call: &Call) -> Outcome {
    call.answer(&capture_of(world, call)?)
}

pub fn start_capture(world: &mut World, call: &Call) -> Outcome {
    let mut capture = capture_of(world, call)?;
    if capture["captureState"] == "Capturing" || !world.aps[find(world, call.ids[0])?].is_connected() {
        return Err(Refusal::rule("The AP is disconnected or already capturing"));
    }
    merge(&mut capture, &call.body);
    merge(&mut capture, &json!({"captureMode": "FILE_CAPTURE", "captureState": "Capturing"}));
    world.insert(Table::Captures, capture.clone());
    call.answer(&capture)
}

pub fn stop_capture(world: &mut World, call: &Call) -> Outcome {
    let capture = capture_of(world, call)?;
    world.update(Table::Captures, text(&capture["id"]), &json!({"captureState": "FileReady"}));
    call.done()
}

/// A pcap file of Ethernet broadcasts.
pub fn download_capture(world: &World, call: &Call) -> Outcome {
    if capture_of(world, call)?["captureState"] != "FileReady" {
        return Err(Refusal::rule("There is no finished capture on the AP"));
    }
    let source = mac(call.ids[0])?.to_be_bytes();
    let frame = [&[0xFF; 6], &source[2..], &[0x88, 0xB5], SECRET_PREFIX.as_bytes(), b"capture"].concat();
    let mut file = [0xA1B2_C3D4, 0x0004_0002, 0, 0, 65_535, 1].map(u32::to_le_bytes).concat();
    for packet in 0..500 {
        let seconds = (world.started_at / 1000) as u32;
        let length = frame.len() as u32;
        file.extend([seconds, packet * 1000, length, length].map(u32::to_le_bytes).concat());
        file.extend(&frame);
    }
    Ok(Answer::file(file))
}
