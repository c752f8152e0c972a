//! The bar charts of the web interface, which the vendor's documents omit.

use indexmap::IndexMap;
use serde_json::json;

use super::{Call, Outcome, query, whole_list};
use crate::simulator::reply::Refusal;
use crate::simulator::world::{Rows, World};

const BARS: usize = 10;

pub fn clients(world: &World, call: &Call) -> Outcome {
    match call.ids[0] {
        "usage" => chart(world, call, Rows::Clients, "clientMac", Some("traffic")),
        "os" => chart(world, call, Rows::Clients, "osType", None),
        // As when no WLAN recognises applications.
        "app" => call.answer(&whole_list(Vec::new())),
        _ => Err(Refusal::NoSuchUrl),
    }
}

/// An AP has one rate of failure, which stands for every kind.
pub fn failures(world: &World, call: &Call) -> Outcome {
    chart(world, call, Rows::Aps, "apMac", Some("connectionFailure"))
}

/// The highest sums of `measure` for each `key`, or without one, the highest counts of rows.
fn chart(world: &World, call: &Call, rows: Rows, key: &str, measure: Option<&str>) -> Outcome {
    let key = rows.column(key);
    let measure = measure.map(|name| rows.column(name));
    let mut bars: IndexMap<_, f64> = IndexMap::new();
    for row in query::select(world, call, rows) {
        let amount = measure.as_ref().map_or(Some(1.0), |column| column.text(world, row)?.parse().ok());
        *bars.entry(key.text(world, row)).or_default() += amount.unwrap_or_default();
    }
    bars.sort_by(|_, a, _, b| b.total_cmp(a));
    call.answer(&whole_list(bars.iter().take(BARS).map(|(key, value)| json!({"key": key, "value": value})).collect()))
}
