//! Domains, the list of zones, and zone firmware.

use serde_json::json;

use super::query::Selection;
use super::{Call, Outcome, pages, records, text, whole_list};
use crate::simulator::reply::Refusal;
use crate::simulator::world::{FIRMWARE, Health, Rows, TOP_DOMAIN, Table, World};

/// The domain that a list is of. An account that is confined to a domain may list none.
fn listed_domain<'a>(world: &World, id: Option<&'a str>) -> Result<&'a str, Refusal> {
    let id = id.unwrap_or(TOP_DOMAIN);
    if world.quirks.domain_scoped || !world.table(Table::Domains).contains_key(id) {
        return Err(Refusal::Forbidden);
    }
    Ok(id)
}

pub fn list_domains(world: &World, call: &Call) -> Outcome {
    let parent = listed_domain(world, call.ids.first().copied())?;
    let is_on = |name| call.parameter(name).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let mut ids = world.domain_tree(parent);
    ids.retain(|id| match id == parent {
        true => is_on("includeSelf"),
        false => is_on("recursively") || world.record(Table::Domains, id)["parentDomainId"] == parent,
    });
    let mut selection = Selection::new(world, Rows::Of(Table::Domains));
    selection.keep("id", &ids);
    pages::by_index(world, call, Rows::Of(Table::Domains), &selection.kept)
}

pub fn create_domain(world: &mut World, call: &Call) -> Outcome {
    let mut domain = call.body.clone();
    if let Some(parent) = call.parameter("parentDomainId") {
        domain["parentDomainId"] = json!(parent);
    }
    records::create(world, call, Table::Domains, domain)
}

/// Leaves out the zones of sub-domains, and gives no sign of it.
pub fn list(world: &World, call: &Call) -> Outcome {
    let mut selection = Selection::new(world, Rows::Of(Table::Zones));
    selection.keep("domainId", &[listed_domain(world, call.parameter("domainId"))?]);
    pages::by_index(world, call, Rows::Of(Table::Zones), &selection.kept)
}

pub fn firmware(world: &World, call: &Call) -> Outcome {
    records::find(world, call, Table::Zones)?;
    let entry = |version| json!({"firmwareVersion": version, "supported": true, "unsupportedApModelSummary": []});
    call.answer(&whole_list(FIRMWARE.map(entry).into()))
}

pub fn set_firmware(world: &mut World, call: &Call) -> Outcome {
    records::find(world, call, Table::Zones)?;
    let zone = call.ids[0];
    let version = text(&call.body["firmwareVersion"]);
    if !FIRMWARE.contains(&version) {
        return Err(Refusal::rule(format!("The AP firmware {version:?} is not installed")));
    }
    world.update(Table::Zones, zone, &json!({"version": version}));
    for row in Rows::Aps.all(world) {
        let ap = &world.aps[row];
        if *ap.zone == *zone && ap.health != Health::Offline && ap.firmware != version {
            world.reboot(row);
        }
    }
    call.done()
}
