//! What operations do. Most are one of the generic kinds of `Handler`; the rest have a function for their quirks.

pub mod alerts;
pub mod analytics;
pub mod aps;
pub mod clients;
pub mod deployments;
pub mod described;
pub mod dpsks;
mod pages;
pub mod ports;
mod query;
mod records;
mod rules;
pub mod switches;
pub mod system;
pub mod wlans;
pub mod zones;

use std::borrow::Cow;

use serde_json::{Value, json};

use super::Service;
use super::api::Shape;
use super::cache::Cache;
use super::dispatch::Request;
use super::reply::{Answer, Refusal};
use super::world::{Rows, Table, World};

pub type Outcome = Result<Answer, Refusal>;

#[derive(Clone, Copy)]
pub enum Handler {
    List(Table),
    Query(Rows),
    Get(Table),
    Read(fn(&World, &Call) -> Outcome),
    Create(Table),
    Patch(Table),
    Replace(Table),
    Delete(Table),
    DeleteMany(Table),
    /// Must refuse before it changes anything.
    Change(fn(&mut World, &Call) -> Outcome),
}

impl Handler {
    pub fn changes(self) -> bool {
        !matches!(self, Handler::List(_) | Handler::Query(_) | Handler::Get(_) | Handler::Read(_))
    }
}

pub fn run(handler: Handler, world: &mut World, call: &Call, cache: &mut Cache) -> Outcome {
    match handler {
        Handler::List(table) => records::list(world, call, table),
        Handler::Query(rows) => query::answer(world, call, rows, cache),
        Handler::Get(table) => pages::one(world, call, Rows::Of(table), records::find(world, call, table)?),
        Handler::Read(read) => read(world, call),
        Handler::Create(table) => records::create(world, call, table, call.body.clone()),
        Handler::Patch(table) => records::patch(world, call, table),
        Handler::Replace(table) => records::replace(world, call, table),
        Handler::Delete(table) => records::delete(world, call, &[table]),
        Handler::DeleteMany(table) => records::delete_many(world, call, &[table]),
        Handler::Change(change) => change(world, call),
    }
}

/// A request that has passed its ticket and schema checks.
pub struct Call<'a> {
    pub service: Service,
    /// The path's parameters, in order.
    pub ids: Vec<&'a str>,
    pub query: &'a [(Cow<'a, str>, Cow<'a, str>)],
    pub body: Value,
    pub request: &'a Request<'a>,
    pub status: u16,
    pub takes: Shape<'a>,
    pub reply: Shape<'a>,
}

impl Call<'_> {
    fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(sent, _)| sent == name).map(|(_, value)| &**value)
    }

    fn number(&self, name: &str, default: usize) -> Result<usize, Refusal> {
        let parsed = self.parameter(name).map_or(Ok(default), str::parse);
        parsed.map_err(|_| Refusal::BadParameter(format!("The parameter {name} must be a whole number")))
    }

    fn answer(&self, value: &Value) -> Outcome {
        Ok(Answer::json(self.status, &self.reply.fit(value)))
    }

    /// Answers with configuration, in which a field that has no value is null.
    fn show(&self, value: &Value) -> Outcome {
        Ok(Answer::json(self.status, &self.reply.stored().fit(value)))
    }

    /// Answers a change with as much of the object as the reply's schema has.
    fn written(&self, object: &Value) -> Outcome {
        match self.status {
            204 => self.done(),
            _ if !self.reply.fields().is_empty() => self.show(object),
            // Switch Manager gives the id, also where its document has no schemas.
            201 if self.service == Service::Switches => self.show(&json!({"id": object["id"]})),
            _ => self.done(),
        }
    }

    fn done(&self) -> Outcome {
        Ok(Answer::empty(self.status))
    }
}

/// Empty unless it is a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty unless it is an array.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The envelope of a list that is never paged.
fn whole_list(list: Vec<Value>) -> Value {
    json!({"totalCount": list.len(), "hasMore": false, "firstIndex": 0, "list": list})
}
