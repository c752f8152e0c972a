//! The transactions that carry a change from the controller to a switch.

use serde_json::{Value, json};

use super::query::Selection;
use super::{Call, Outcome, pages, records, text};
use crate::simulator::world::{Rows, Table, World};

/// It fails if the switch is offline.
pub(super) fn start(
    world: &mut World,
    switch: &str,
    particulars: Value,
    effect: impl FnOnce(&mut World) + Send + 'static,
) {
    let delay = world.delays.switch_deploy;
    let ends = world.now() + delay.as_millis() as i64;
    let is_online = world.record(Table::Switches, switch)["status"] == "ONLINE";
    let id = world.log_deployment(switch, &particulars);
    world.after(delay, move |world| {
        let mut end = if is_online {
            effect(world);
            json!({"deployStatus": "SUCCESS", "dispatchStatus": "SUCCESS"})
        } else {
            json!({"deployStatus": "FAILURE", "dispatchStatus": "FAILED", "dispatchError": "The switch is offline"})
        };
        end["endTime"] = json!(ends);
        world.update(Table::Deployments, &id, &end);
    });
}

pub(super) fn start_for_vlan(world: &mut World, vlan: &Value, commands: String) {
    let particulars = json!({"configType": "SWITCH_SETTINGS", "configFeature": "VLAN", "clis": commands});
    start(world, text(&vlan["switchId"]), particulars, |_| {});
}

/// Ignores filters and sorting, and is in no order of time.
pub fn history(world: &World, call: &Call) -> Outcome {
    records::find(world, call, Table::SwitchGroups)?;
    let mut selection = Selection::new(world, Rows::Of(Table::Deployments));
    selection.keep("groupId", &call.ids);
    selection.kept.sort_by_key(|&row| text(&world.table(Table::Deployments)[row]["id"]));
    pages::by_number(world, call, Rows::Of(Table::Deployments), &selection.kept)
}
