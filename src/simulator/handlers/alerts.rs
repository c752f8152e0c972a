//! Alarms and rogues.

use serde_json::{Value, json};

use super::{Call, Outcome, aps, items, records, text};
use crate::simulator::world::{Table, World, format_mac};

/// Zeros, however many alarms there are, as a 7.1.1 controller has been seen to answer.
pub fn summary(_: &World, call: &Call) -> Outcome {
    call.answer(&json!({"criticalCount": 0, "majorCount": 0, "minorCount": 0, "warningCount": 0}))
}

pub fn acknowledge(world: &mut World, call: &Call) -> Outcome {
    let patch = json!({"acknowledged": "Yes", "ackUser": "admin", "ackTime": world.now()});
    update_alarms(world, call, &patch)
}

pub fn clear(world: &mut World, call: &Call) -> Outcome {
    let comment = &call.body["comment"];
    let patch =
        json!({"alarmState": "Cleared", "clearUser": "admin", "clearTime": world.now(), "clearComment": comment});
    update_alarms(world, call, &patch)
}

/// The path names one alarm, or the body several.
fn update_alarms(world: &mut World, call: &Call, patch: &Value) -> Outcome {
    let ids = if call.ids.is_empty() { call.body["idList"].clone() } else { json!(call.ids) };
    for id in records::listed(world, Table::Alarms, &ids)? {
        world.update(Table::Alarms, id, patch);
    }
    call.done()
}

/// Without a mark, a rogue is what its zone's policy makes of it.
pub fn mark(world: &mut World, call: &Call, mark: Option<&str>) -> Outcome {
    let macs: Result<Vec<_>, _> = items(&call.body["rogueMacList"]).iter().map(|mac| aps::mac(text(mac))).collect();
    for mac in macs?.into_iter().map(format_mac) {
        let class = mark.unwrap_or(text(&world.record(Table::Rogues, &mac)["classByPolicy"]));
        world.update(Table::Rogues, &mac, &json!({"type": class, "classification": class}));
    }
    call.done()
}

pub fn known_rogues(world: &World, call: &Call) -> Outcome {
    let known = world.having(Table::Rogues, "classification", "Known");
    call.answer(&json!({"rogueMacList": known.map(|rogue| &rogue["rogueMac"]).collect::<Vec<_>>()}))
}
