//! The operations of one service: the built-in ones, and those of a Swagger document given at the start.

mod document;
mod operation;
mod sample;
mod schema;
mod shape;
mod switches;
mod validate;
mod versions;
mod wireless;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, ensure};
use bytes::Bytes;
use serde_json::{Value, json};

pub use self::operation::{Given, Operation};
pub use self::sample::sample;
pub use self::schema::Schema;
pub use self::shape::Shape;
pub use self::versions::{newest, release, versions_up_to};
use super::Service;
use super::handlers::Handler;
use super::reply::Refusal;

#[derive(Clone, Copy)]
pub enum Action {
    LogOn,
    LogOff,
    Do(Handler),
}

/// A signature in the notation that `document` reads, a summary, and what answers it.
type Route = (&'static str, &'static str, Action);
/// Routes by tag.
type Routes = &'static [(&'static str, &'static [Route])];

/// The tag of routes that are served and, as on a real controller, left out of the document.
const UNDOCUMENTED: &str = "Undocumented";

struct Entry {
    method: String,
    /// Such as `GET /switchm/vlans/{}`.
    signature: String,
    /// `None` stands for a parameter.
    segments: Vec<Option<String>>,
    built_in: Option<(&'static str, Action)>,
    given_template: Option<String>,
}

pub struct Api {
    service: Service,
    built_in: Value,
    given: Option<(Bytes, Value)>,
    /// By first segment, with literals ahead of parameters.
    entries: HashMap<String, Vec<Entry>>,
}

pub struct Matched<'a> {
    pub operation: Operation<'a>,
    pub signature: &'a str,
    /// The path's parameters, in order.
    pub ids: Vec<&'a str>,
}

impl Api {
    pub fn new(service: Service, spec: Option<&Path>) -> anyhow::Result<Api> {
        let (title, routes, shapes) = match service {
            Service::Wireless => ("Simulated SmartZone", wireless::ROUTES, include_str!("wireless.shapes")),
            Service::Switches => ("Simulated Switch Manager", switches::ROUTES, include_str!("switches.shapes")),
        };
        let given = spec
            .map(|path| load(path).with_context(|| format!("cannot use {} as a Swagger 2.0 document", path.display())))
            .transpose()?;
        let mut entries = HashMap::new();
        for (signature, _, action) in routes.iter().flat_map(|(_, routes)| *routes) {
            let signature = document::Signature::parse(signature);
            entry(&mut entries, service, signature.method, signature.path).built_in = Some((signature.path, *action));
        }
        for (template, methods) in given.iter().flat_map(|(_, document)| members(&document["paths"])) {
            for (method, _) in members(methods).filter(|(_, operation)| operation.is_object()) {
                entry(&mut entries, service, method, template).given_template = Some(template.clone());
            }
        }
        for entries in entries.values_mut() {
            entries.sort_by(|a, b| b.segments.cmp(&a.segments));
        }
        Ok(Api { service, built_in: document::build(title, routes, shapes), given, entries })
    }

    pub fn given_version(&self) -> Option<&str> {
        self.given.as_ref()?.1["basePath"].as_str()?.rsplit('/').next()
    }

    /// The document for the Swagger URL. Like a real one, the built-in one describes the newest version.
    pub fn served(&self, version: &str) -> Bytes {
        if let Some((bytes, _)) = &self.given {
            return bytes.clone();
        }
        let mut document = self.built_in.clone();
        if let Some(paths) = document["paths"].as_object_mut() {
            paths.retain(|_, methods| members(methods).all(|(_, operation)| operation["tags"][0] != UNDOCUMENTED));
        }
        if let Some(tags) = document["tags"].as_array_mut() {
            tags.retain(|tag| tag["name"] != UNDOCUMENTED);
        }
        document["info"]["version"] = json!(version);
        document["basePath"] = json!(format!("{}/{version}", self.service.root()));
        document.to_string().into()
    }

    pub fn find<'a>(&'a self, method: &'a str, path: &'a str) -> Result<Matched<'a>, Refusal> {
        let segments: Vec<&str> = path.split('/').skip(1).collect();
        let fits = |entry: &&Entry| {
            entry.segments.len() == segments.len()
                && entry.segments.iter().zip(&segments).all(|(own, sent)| own.as_deref().is_none_or(|own| own == *sent))
        };
        let mut fitting = self.entries.get(segments[0]).into_iter().flatten().filter(fits).peekable();
        fitting.peek().ok_or(Refusal::NoSuchUrl)?;
        let entry = fitting.find(|entry| entry.method.eq_ignore_ascii_case(method)).ok_or(Refusal::WrongMethod)?;
        let ids = entry.segments.iter().zip(segments).filter(|(own, _)| own.is_none()).map(|(_, id)| id).collect();
        Ok(Matched { operation: self.operation(entry, method, path), signature: &entry.signature, ids })
    }

    /// The operations of the given document, with each path ahead of those that are under it.
    pub fn given_operations(&self) -> Vec<Given<'_>> {
        let mut entries: Vec<_> = self.entries.values().flatten().collect();
        entries.sort_by_key(|entry| (&entry.segments, &entry.method));
        let given = entries.into_iter().filter_map(|entry| {
            let template = entry.given_template.as_deref()?;
            let (method, _) = entry.signature.split_once(' ')?;
            Some(self.operation(entry, method, template).outline(&entry.signature))
        });
        given.collect()
    }

    fn operation<'a>(&'a self, entry: &'a Entry, method: &'a str, path: &'a str) -> Operation<'a> {
        let described =
            |root: &'a Value, template: &str| Schema { root, node: &root["paths"][template][&entry.method] };
        let given = self.given.as_ref().zip(entry.given_template.as_deref());
        Operation {
            service: self.service,
            method,
            path,
            built_in: entry.built_in.map(|(template, action)| (described(&self.built_in, template), action)),
            given: given.map(|((_, root), template)| described(root, template)),
        }
    }
}

fn load(path: &Path) -> anyhow::Result<(Bytes, Value)> {
    let text = std::fs::read_to_string(path)?;
    let text = text.trim_start_matches('\u{feff}');
    let document: Value = text.parse()?;
    ensure!(
        document["swagger"] == "2.0" && document["paths"].is_object(),
        "it needs \"swagger\": \"2.0\" and \"paths\""
    );
    Ok((Bytes::copy_from_slice(text.as_bytes()), document))
}

fn entry<'a>(
    entries: &'a mut HashMap<String, Vec<Entry>>,
    service: Service,
    method: &str,
    template: &str,
) -> &'a mut Entry {
    let method = method.to_ascii_lowercase();
    let segments: Vec<_> = template
        .split('/')
        .filter(|segment| !segment.is_empty())
        .map(|segment| (!segment.starts_with('{')).then(|| segment.to_owned()))
        .collect();
    let entries = entries.entry(segments.first().cloned().flatten().unwrap_or_default()).or_default();
    let index = entries.iter().position(|entry| entry.method == method && entry.segments == segments);
    let index = index.unwrap_or_else(|| {
        let path: Vec<_> = segments.iter().map(|segment| segment.as_deref().unwrap_or("{}")).collect();
        let signature = format!("{} {}/{}", method.to_ascii_uppercase(), service.prefix(), path.join("/"));
        entries.push(Entry { method, signature, segments, built_in: None, given_template: None });
        entries.len() - 1
    });
    &mut entries[index]
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
