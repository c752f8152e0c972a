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

fn update_alarms(world: &mut World, call: &Call, patch: &Value) -> Outcome {
    for id in records::listed(world, Table::Alarms, &call.body["idList"])? {
        world.update(Table::Alarms, id, patch);
    }
    call.done()
}

pub fn classify(world: &mut World, call: &Call, class: &str) -> Outcome {
    let macs: Result<Vec<_>, _> = items(&call.body["rogueMacList"]).iter().map(|mac| aps::mac(text(mac))).collect();
    for mac in macs? {
        world.update(Table::Rogues, &format_mac(mac), &json!({"type": class, "classification": class}));
    }
    call.done()
}
