//! `get_endpoint_details`: finding the operation that a program means, and describing it.

use serde_json::{Map, Value, json};

use super::arguments::Arguments;
use super::error::{clipped, quoted};
use super::operation::METHODS;
use super::reader::Reader;
use super::route::segments;
use super::suggest::{folded, nearest, no_such_path, offer};
use super::{Catalog, CatalogError, Entry, Scope, brief, traps, typescript};
use crate::config::limits::bytes;
use crate::config::{Limits, reached};
use crate::model::Surface;

/// The last three are what else a search result holds, so that one can be passed as it is.
const KEYS: &[&str] =
    &["path", "method", "operationId", "surface", "depth", "format", "about", "summary", "tag", "changes"];

enum Format {
    Json,
    TypeScript,
    Brief,
}

impl Catalog {
    pub fn get_endpoint_details(&self, arguments: &Value, limits: &Limits) -> Result<Value, CatalogError> {
        let arguments = Arguments::read("get_endpoint_details", KEYS, arguments)?;
        let depth = arguments.count("depth")?.unwrap_or(limits.details_depth);
        if depth > limits.details_depth_ceiling {
            let ceiling = limits.details_depth_ceiling;
            let advice = reached!(details_depth_ceiling);
            return Err(arguments.refuse(&format!("depth is at most {ceiling}. {}", advice.trim_end_matches('.'))));
        }
        let format = match arguments.text("format")?.map(folded).as_deref() {
            None | Some("json") => Format::Json,
            Some("typescript" | "ts") => Format::TypeScript,
            Some("brief") => Format::Brief,
            Some(_) => return Err(arguments.refuse(r#"format must be "json", "typescript" or "brief""#)),
        };
        let entry = self.find(&arguments)?;
        let reader = Reader::new(entry.document, bytes(limits.details_size));
        match format {
            Format::Json => as_json(entry, reader, depth),
            Format::TypeScript => typescript::describe(entry, reader).map(Value::String),
            Format::Brief => {
                let about = clipped(arguments.text("about")?.unwrap_or_default(), limits.search_query_characters);
                brief::describe(entry, reader, about).map(Value::String)
            }
        }
    }

    fn find(&self, arguments: &Arguments) -> Result<Entry<'_>, CatalogError> {
        let mut method = arguments.text("method")?;
        let mut surface = arguments.surface()?;
        let Some(mut typed) = arguments.text("path")? else {
            let id = arguments.text("operationId")?;
            let id = id.ok_or_else(|| arguments.refuse("give a method and a path, or an operationId"))?;
            return self.scope(surface)?.by_id(id);
        };
        if let Some((first, rest)) = typed.split_once(' ').filter(|(first, _)| known_method(first).is_some()) {
            method = method.or(Some(first));
            typed = rest.trim();
        }
        let unknown_method = || arguments.refuse(&format!("method must be one of {}", METHODS.join(", ")));
        let method = method.map(|method| known_method(method).ok_or_else(unknown_method)).transpose()?;
        let (implied, path) = relative(typed);
        surface = surface.or(implied);
        let scope = self.scope(surface)?;
        match scope.by_path(method, &path) {
            Some(entry) => Ok(entry),
            None if method.is_none() && !typed.contains('/') => scope.by_id(typed),
            None => Err(CatalogError::Unknown(no_such_path(&self.scope(None)?, surface, method, &path))),
        }
    }
}

fn known_method(typed: &str) -> Option<&'static str> {
    METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(typed))
}

/// A pasted URL or path without its origin, root, version and query, and the surface that its root names.
fn relative(typed: &str) -> (Option<Surface>, String) {
    let typed = typed.split(['?', '#']).next().unwrap_or_default();
    let rooted = Surface::ALL.into_iter().find_map(|it| Some((Some(it), typed.split_once(it.api_root())?.1)));
    let (surface, rest) = rooted.unwrap_or((None, typed));
    let is_version = |segment: &&str| segment.starts_with(['v', 'V']) && segment[1..].starts_with(char::is_numeric);
    (surface, segments(rest).skip_while(is_version).flat_map(|segment| ["/", segment]).collect())
}

impl<'a> Scope<'a> {
    /// Without a method: the path's GET, or else its only operation.
    fn by_path(&self, method: Option<&str>, path: &str) -> Option<Entry<'a>> {
        self.documents.iter().find_map(|&(surface, document)| {
            let best = document.route(method, path)?.operation;
            let siblings = || document.operations.iter().filter(|operation| operation.path == best.path);
            let operation = match method {
                None if siblings().count() > 1 => siblings().find(|operation| operation.method == "GET")?,
                _ => best,
            };
            Some(Entry { surface, document, operation })
        })
    }

    fn by_id(&self, id: &str) -> Result<Entry<'a>, CatalogError> {
        let exact = self.entries().find(|entry| *entry.operation.id == *id);
        exact.or_else(|| self.entries().find(|entry| entry.operation.id.eq_ignore_ascii_case(id))).ok_or_else(|| {
            let ids = nearest(id, self.entries().map(|entry| &*entry.operation.id), 4);
            let offer = if ids.is_empty() {
                offer(&self.search(id, |_| true), None)
            } else {
                format!(" Nearest: {}.", ids.join(", "))
            };
            CatalogError::Unknown(format!("No operation has the operationId {}.{offer}", quoted(id)))
        })
    }
}

fn as_json(entry: Entry, mut reader: Reader, depth: usize) -> Result<Value, CatalogError> {
    let signature = reader.signature(entry.operation)?;
    let mut details = entry.row();
    let notes = traps::notes(entry);
    if !notes.is_empty() {
        details.insert("notes".into(), notes.into());
    }
    details.extend(entry.irreversible().map(|reason| ("irreversible".to_owned(), reason.into())));
    let mut parts = Map::from_iter([("parameters".into(), signature.parameters.into())]);
    if let Some(schema) = signature.body {
        parts.insert("requestBody".into(), json!({"required": signature.body_required, "schema": schema}));
    }
    parts.insert("responses".into(), signature.responses.into());
    parts.values_mut().try_for_each(|part| reader.inline(part, depth))?;
    details.extend(parts);
    Ok(details.into())
}
