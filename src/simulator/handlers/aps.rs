//! Access points: their configuration, moves, reboots and packet captures.

use std::sync::Arc;

use serde_json::{Value, json};

use super::query::Selection;
use super::{Call, Outcome, items, pages, text};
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
fn place(world: &World, zone: &str, group: Option<&str>) -> Result<(Arc<str>, Arc<str>), Refusal> {
    if !world.table(Table::Zones).contains_key(zone) || !world.may_see_zone(zone) {
        return Err(Refusal::NoSuchObject);
    }
    match group {
        None => Ok((zone.into(), world.default_group(Table::ApGroups, zone).into())),
        Some(group) if world.record(Table::ApGroups, group)["zoneId"] == zone => Ok((zone.into(), group.into())),
        Some(_) => Err(Refusal::rule("The AP group is not in the AP's zone")),
    }
}

/// Puts APs in a place. Those that change zone lose their clients, whose WLANs stay behind.
fn settle_in(world: &mut World, rows: &[usize], (zone, group): (Arc<str>, Arc<str>)) {
    if rows.iter().any(|&row| world.aps[row].zone != zone) {
        world.drop_clients(|client, ap| rows.contains(&(client.ap as usize)) && ap.zone != zone);
    }
    for &row in rows {
        let ap = &mut world.aps[row];
        (ap.zone, ap.group) = (zone.clone(), group.clone());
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
    pages::one(world, call, Rows::Aps, find(world, call.ids[0])?)
}

pub fn create(world: &mut World, call: &Call) -> Outcome {
    let mac = mac(text(&call.body["mac"]))?;
    let (zone, group) = place(world, text(&call.body["zoneId"]), call.body["apGroupId"].as_str())?;
    if world.aps.get(&mac).is_some_and(|ap| !ap.deleted) {
        return Err(Refusal::rule(format!("The AP {} already exists", format_mac(mac))));
    }
    let ap = Ap::new(world.aps.len() as u32, mac, zone, group, Health::Offline, FIRMWARE[0]);
    world.aps.insert(mac, Ap { settings: call.body.clone(), ..ap });
    call.done()
}

pub fn patch(world: &mut World, call: &Call) -> Outcome {
    let row = find(world, call.ids[0])?;
    let present = world.aps[row].zone.clone();
    let (zone, group) = (call.body["zoneId"].as_str().unwrap_or(&present), call.body["apGroupId"].as_str());
    if *zone != *present || group.is_some() {
        let place = place(world, zone, group)?;
        settle_in(world, &[row], place);
    }
    merge(&mut world.aps[row].settings, &call.body);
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

/// Its 200 proves nothing: an AP that is away counts as moved and stays, and the target group is never applied.
pub fn relocate(world: &mut World, call: &Call) -> Outcome {
    let target = place(world, text(&call.body["targetZoneId"]), None)?;
    let macs = items(&call.body["apMacs"]);
    // The vendor's document gives this bound in words alone, so its schema does not enforce it.
    if macs.len() > MOST_MOVED {
        return Err(Refusal::BadBody(format!("[\"apMacs\"] at most {MOST_MOVED} APs can be moved at once")));
    }
    let (mut rows, mut failed) = (Vec::new(), Vec::new());
    for mac in macs {
        match find(world, text(mac)) {
            Ok(row) if world.aps[row].is_connected() && world.aps[row].zone != target.0 => rows.push(row),
            Ok(_) => {}
            Err(_) => failed.push(json!({"mac": mac, "errorMessage": "The AP does not exist"})),
        }
    }
    world.after(world.delays.ap_move, move |world| {
        if world.table(Table::Zones).contains_key(&*target.0) {
            settle_in(world, &rows, target);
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
        let (seconds, length) = ((world.started_at / 1000) as u32, frame.len() as u32);
        file.extend([seconds, packet * 1000, length, length].map(u32::to_le_bytes).concat());
        file.extend(&frame);
    }
    Ok(Answer::file(file))
}
