//! The things that hold fields, loaded and stored alike whether they are modelled or only described.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::simulator::configuration::what_is_set;
use crate::simulator::handlers::{Call, aps, records, wlans};
use crate::simulator::reply::Refusal;
use crate::simulator::world::{Table, World, path_with};

#[derive(Clone)]
pub(super) enum Holder {
    Record(Table),
    Ap,
    /// A WLAN's entry in a WLAN group.
    Member,
    Setting(Arc<Setting>),
}

/// An object that is neither created nor deleted. There is one for each set of ids in its path.
pub(super) struct Setting {
    pub path: String,
    pub first_value: Value,
}

impl Setting {
    fn key(&self, call: &Call) -> String {
        path_with(&self.path, call.ids.iter().copied())
    }
}

impl Holder {
    pub fn must_exist(&self, world: &World, call: &Call) -> Result<(), Refusal> {
        match self {
            Holder::Record(table) => records::find(world, call, *table).map(drop),
            Holder::Ap => aps::find(world, call.ids[0]).map(drop),
            Holder::Member => wlans::find_member(world, call).map(drop),
            Holder::Setting(_) => Ok(()),
        }
    }

    pub fn load(&self, world: &World, call: &Call) -> Result<Value, Refusal> {
        Ok(match self {
            Holder::Record(table) => world.table(*table)[records::find(world, call, *table)?].clone(),
            Holder::Ap => world.aps[aps::find(world, call.ids[0])?].configuration(world),
            Holder::Member => {
                let (row, position) = wlans::find_member(world, call)?;
                world.table(Table::WlanGroups)[row]["members"][position].clone()
            }
            Holder::Setting(setting) => {
                let stored = world.table(Table::Settings).get(&setting.key(call));
                stored.map_or(&setting.first_value, |stored| &stored["value"]).clone()
            }
        })
    }

    pub fn store(&self, world: &mut World, call: &Call, object: Value) -> Result<(), Refusal> {
        match self {
            Holder::Record(table) => {
                let row = records::find(world, call, *table)?;
                records::store(world, *table, row, object)?;
            }
            Holder::Ap => {
                let row = aps::find(world, call.ids[0])?;
                world.aps[row].settings = object;
            }
            Holder::Member => {
                let (row, position) = wlans::find_member(world, call)?;
                world.table_mut(Table::WlanGroups)[row]["members"][position] = object;
            }
            // Put back as it began, it must leave no trace in a snapshot.
            Holder::Setting(setting) if what_is_set(&object) == what_is_set(&setting.first_value) => {
                world.table_mut(Table::Settings).shift_remove(&setting.key(call));
            }
            Holder::Setting(setting) => {
                world.insert(Table::Settings, json!({"id": setting.key(call), "value": object}));
            }
        }
        Ok(())
    }
}
