//! Both styles of paging, and writing rows out as JSON without building them first.

use std::io::Write;

use serde_json::{Value, json};

use super::{Call, Outcome, items};
use crate::simulator::Service;
use crate::simulator::api::Shape;
use crate::simulator::reply::{Answer, Refusal};
use crate::simulator::world::{Cell, Column, HasMore, Rows, Table, World};

const USUAL_SIZE: usize = 100;
const LARGEST_LIST: usize = 1000;

/// A page by `index` and `listSize` in the query string.
pub fn by_index(world: &World, call: &Call, rows: Rows, selected: &[usize]) -> Outcome {
    let (first, size) = bounds_by_index(world, call)?;
    Ok(page(world, call, rows, selected, first, size))
}

/// A page by `page` and `limit` in the body.
pub fn by_number(world: &World, call: &Call, rows: Rows, selected: &[usize]) -> Outcome {
    let (first, size) = bounds_by_number(world, call);
    if let (Rows::Aps, Some(poisoned)) = (rows, world.quirks.poisoned_ap)
        && window(selected, first, size).iter().any(|&row| world.aps[row].mac == poisoned)
    {
        return Err(Refusal::Internal(Some("For input string: \"\"")));
    }
    Ok(page(world, call, rows, selected, first, size))
}

/// A page, in the style that suits the method, of records from several tables or for a reply that has no schema.
pub fn of_records(world: &World, call: &Call, selected: &[(Table, usize)], extra: Value) -> Outcome {
    let (first, size) = match call.request.method {
        "GET" => bounds_by_index(world, call)?,
        _ => bounds_by_number(world, call),
    };
    let list = call.reply.fields().into_iter().find(|(name, _)| *name == "list");
    let fields = list.map(|(_, shape)| shape.items().fields()).unwrap_or_default();
    let whole = |&(table, row): &(Table, usize)| {
        let mut record = world.table(table)[row].clone();
        for (name, _) in &fields {
            record[name] = Rows::Of(table).column(name).get(world, row).map(Cell::into_value).into();
        }
        record
    };
    let rows: Vec<_> = window(selected, first, size).iter().map(whole).collect();
    let has_more = has_more(world, first.saturating_add(size) < selected.len());
    call.show(&json!({
        "totalCount": selected.len(), "rawDataTotalCount": selected.len(), "hasMore": has_more, "firstIndex": first,
        "list": rows, "extra": extra,
    }))
}

pub fn one(world: &World, call: &Call, rows: Rows, row: usize) -> Outcome {
    let mut out = Vec::new();
    write_row(world, &fields(rows, call.reply, &[]), row, &mut out);
    Ok(Answer::labelled_json(call.status, out))
}

/// The first row and the size of a page.
fn bounds_by_index(world: &World, call: &Call) -> Result<(usize, usize), Refusal> {
    let size = call.number("listSize", USUAL_SIZE)?;
    if !(1..=LARGEST_LIST).contains(&size) {
        return Err(Refusal::BadParameter(format!("The parameter listSize must be from 1 to {LARGEST_LIST}")));
    }
    Ok((call.number("index", 0)?, capped(world, size)))
}

fn bounds_by_number(world: &World, call: &Call) -> (usize, usize) {
    let number = |name: &str, default| call.body[name].as_u64().map_or(default, |number| number as usize);
    let size = capped(world, number("limit", USUAL_SIZE));
    (number("page", 1).saturating_sub(1).saturating_mul(size), size)
}

fn has_more(world: &World, usual: bool) -> bool {
    match world.quirks.has_more {
        HasMore::Always => true,
        HasMore::Never => false,
        HasMore::Usual => usual,
    }
}

fn capped(world: &World, size: usize) -> usize {
    world.quirks.page_cap.map_or(size, |cap| size.min(cap))
}

fn window<Row>(selected: &[Row], first: usize, size: usize) -> &[Row] {
    let rest = selected.get(first..).unwrap_or_default();
    &rest[..size.min(rest.len())]
}

fn page(world: &World, call: &Call, rows: Rows, selected: &[usize], first: usize, size: usize) -> Answer {
    let shown = window(selected, first, size);
    let usual = match rows {
        Rows::Of(Table::Ports | Table::PortSettings) => !shown.is_empty(),
        _ => first.saturating_add(size) < selected.len(),
    };
    let has_more = has_more(world, usual);
    let counts_page = call.service == Service::Switches && world.quirks.switch_total_counts_page;
    let attributes: Vec<&str> = items(&call.body["attributes"]).iter().map(super::text).collect();
    let mut out = Vec::new();
    for (position, (name, shape)) in call.reply.fields().into_iter().enumerate() {
        out.extend(label(position, name));
        match name {
            "totalCount" if counts_page => Cell::count(shown.len()).write(&mut out),
            "totalCount" | "rawDataTotalCount" => Cell::count(selected.len()).write(&mut out),
            "hasMore" => Cell::Bool(has_more).write(&mut out),
            "firstIndex" => write!(out, "{first}").expect("memory can be written to"),
            "list" => write_list(world, &fields(rows, shape.items(), &attributes), shown, &mut out),
            _ => Cell::Null.write(&mut out),
        }
    }
    out.push(b'}');
    out.shrink_to_fit();
    Answer::labelled_json(call.status, out)
}

struct Field<'a> {
    /// Everything from the end of the last value to the start of this one.
    label: Vec<u8>,
    column: Column,
    shape: Shape<'a>,
    /// The JSON for a row without this field, or `None` for a number that differs by row.
    filler: Option<String>,
}

fn label(position: usize, name: &str) -> Vec<u8> {
    let mut label = vec![if position == 0 { b'{' } else { b',' }];
    Cell::from(name).write(&mut label);
    label.push(b':');
    label
}

fn fields<'a>(rows: Rows, shape: Shape<'a>, attributes: &[&str]) -> Vec<Field<'a>> {
    let shape = if matches!(rows, Rows::Of(table) if table.is_configuration()) { shape.stored() } else { shape };
    let wants_all = attributes.is_empty() || attributes.contains(&"*");
    let wanted = shape.fields().into_iter().filter(|(name, _)| wants_all || attributes.contains(name));
    let field = |(position, (name, shape)): (usize, (&str, Shape<'a>))| {
        let is_measure = matches!(rows, Rows::Aps | Rows::Clients) && shape.is_free_number();
        let filler = (!is_measure).then(|| shape.absent(name).to_string());
        Field { label: label(position, name), column: rows.column(name), shape, filler }
    };
    wanted.enumerate().map(field).collect()
}

fn write_list(world: &World, fields: &[Field], rows: &[usize], out: &mut Vec<u8>) {
    out.push(b'[');
    for (position, &row) in rows.iter().enumerate() {
        if position == 1 {
            out.reserve(out.len() * rows.len() * 9 / 8);
        }
        if position > 0 {
            out.push(b',');
        }
        write_row(world, fields, row, out);
    }
    out.push(b']');
}

fn write_row(world: &World, fields: &[Field], row: usize, out: &mut Vec<u8>) {
    if fields.is_empty() {
        out.push(b'{');
    }
    for (position, field) in fields.iter().enumerate() {
        out.extend_from_slice(&field.label);
        match (field.column.get(world, row), &field.filler) {
            (Some(Cell::Json(value)), _) => Cell::from(&field.shape.fit(&value)).write(out),
            (Some(cell), _) => cell.write(out),
            (None, Some(filler)) => out.extend_from_slice(filler.as_bytes()),
            (None, None) => Cell::Int(world.noise(row as u32, 100 + position as u32, 100_000)).write(out),
        }
    }
    out.push(b'}');
}
