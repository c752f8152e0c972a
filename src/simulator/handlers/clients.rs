//! Disconnecting and blocking wireless clients.

use serde_json::{Value, json};

use super::query::Selection;
use super::{Call, Outcome, aps, items, pages, records, text};
use crate::simulator::reply::Refusal;
use crate::simulator::world::{Rows, Table, World, format_mac};

pub fn disconnect(world: &mut World, call: &Call) -> Outcome {
    end_sessions(world, std::slice::from_ref(&call.body))?;
    call.done()
}

pub fn disconnect_many(world: &mut World, call: &Call) -> Outcome {
    end_sessions(world, items(&call.body["clientList"]))?;
    call.done()
}

/// The client's MAC and its AP's position.
fn association(world: &World, entry: &Value) -> Result<(u64, usize), Refusal> {
    Ok((aps::mac(text(&entry["mac"]))?, aps::find(world, text(&entry["apMac"]))?))
}

/// A client that is not on the AP named with it stays connected.
fn end_sessions(world: &mut World, entries: &[Value]) -> Result<(), Refusal> {
    let ending = entries.iter().map(|entry| association(world, entry)).collect::<Result<Vec<_>, _>>()?;
    let ended = world.clients.iter().filter(|client| ending.contains(&(client.mac(), client.ap as usize)));
    for session in ended.map(|client| client.past_session(world, world.now())).collect::<Vec<_>>() {
        world.insert(Table::PastSessions, session);
    }
    world.drop_clients(|client, _| ending.contains(&(client.mac(), client.ap as usize)));
    Ok(())
}

/// A block holds only in the zone of the AP that is named with it.
pub fn block(world: &mut World, call: &Call) -> Outcome {
    let mut blocks = Vec::new();
    for entry in items(&call.body["blockClientList"]) {
        let (mac, ap) = association(world, entry)?;
        let zone = world.aps[ap].zone.clone();
        let is_blocked = world.having(Table::Blocks, "zoneId", &zone).any(|block| block["mac"] == format_mac(mac))
            || blocks.iter().any(|(other, its_zone, _)| *other == mac && *its_zone == zone);
        if is_blocked {
            return Err(Refusal::rule(format!("The client {} is already blocked in the zone", format_mac(mac))));
        }
        blocks.push((mac, zone, entry.get("description").unwrap_or(&call.body["description"])));
    }
    world.drop_clients(|client, ap| blocks.iter().any(|(mac, zone, _)| *mac == client.mac() && *zone == ap.zone));
    let created = blocks.into_iter().map(|(mac, zone, description)| {
        let block = json!({
            "mac": format_mac(mac), "zoneId": *zone, "description": description, "modifiedDateTime": world.now(),
            "modifierUsername": "admin",
        });
        json!({"id": world.insert(Table::Blocks, block)})
    });
    call.answer(&created.collect())
}

pub fn block_by_ap(world: &mut World, call: &Call) -> Outcome {
    let zone = world.aps[aps::find(world, call.ids[0])?].zone.clone();
    block_one(world, call, &zone)
}

pub fn block_by_zone(world: &mut World, call: &Call) -> Outcome {
    records::find(world, call, Table::Zones)?;
    block_one(world, call, call.ids[0])
}

fn block_one(world: &mut World, call: &Call, zone: &str) -> Outcome {
    let mac = aps::mac(text(&call.body["mac"]))?;
    let block = json!({"mac": call.body["mac"], "zoneId": zone, "description": call.body["description"]});
    let answer = records::create(world, call, Table::Blocks, block)?;
    world.drop_clients(|client, ap| client.mac() == mac && *ap.zone == *zone);
    Ok(answer)
}

pub fn blocks_of_zone(world: &World, call: &Call) -> Outcome {
    records::find(world, call, Table::Zones)?;
    let mut selection = Selection::new(world, Rows::Of(Table::Blocks));
    selection.keep("zoneId", &call.ids);
    pages::by_index(world, call, Rows::Of(Table::Blocks), &selection.kept)
}
