//! A parsed Swagger 2.0 document: its text, a row per operation, and where each definition lies.
//!
//! Schemas stay text until someone asks for them, which keeps loading quick and memory small.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use ring::digest;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::CatalogError;
use super::operation::{METHODS, Operation};
use super::resources::Derived;
use super::search::Index;
use crate::config::Limits;
use crate::config::limits::{bytes, reached};

pub struct Document {
    text: Box<str>,
    pub(super) operations: Vec<Operation>,
    /// What a `$ref` can name, keyed as it is written.
    targets: HashMap<Box<str>, Range<usize>>,
    /// How much schema text one question may expand.
    pub(super) expansion_limit: usize,
    pub(super) nesting_limit: usize,
    index: OnceLock<Index>,
    pub(super) derived: Derived,
}

impl Document {
    pub fn parse(source: &[u8], limits: &Limits) -> Result<Document, CatalogError> {
        if source.len() > bytes(limits.swagger_size) {
            reached!(swagger_size);
            return Err(CatalogError::TooLarge { limit: bytes(limits.swagger_size), unit: "bytes" });
        }
        let text = decode(source)?;
        let mut document = Document {
            text: text.into(),
            operations: Vec::new(),
            targets: HashMap::new(),
            expansion_limit: bytes(limits.details_size),
            nesting_limit: limits.swagger_nesting,
            index: OnceLock::new(),
            derived: Derived::new(text.len()),
        };
        each_member(text, |section, content| match section {
            "paths" => each_member(content, |path, item| document.add_path(text, path, item, limits)),
            "definitions" | "parameters" | "responses" if content != "null" => each_member(content, |name, target| {
                document.targets.insert(format!("#/{section}/{name}").into(), span(text, target));
                at_most(document.targets.len(), limits.swagger_definitions, "definitions")
                    .inspect_err(|_| _ = reached!(swagger_definitions))
            }),
            _ => Ok(()),
        })?;
        if document.operations.is_empty() {
            return Err(CatalogError::Malformed("it describes no operation".into()));
        }
        document.operations.shrink_to_fit();
        Ok(document)
    }

    fn add_path(&mut self, text: &str, path: &str, item: &str, limits: &Limits) -> Result<(), CatalogError> {
        if !path.starts_with('/') {
            return Ok(());
        }
        let first = self.operations.len();
        let mut shared_parameters = None;
        each_member(item, |key, content| {
            if key == "parameters" {
                shared_parameters = Some(span(text, content));
            } else if let Some(method) = METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(key)) {
                at_most(content.len(), self.expansion_limit, "bytes in one operation")?;
                self.operations.push(Operation::parse(method, path, content, span(text, content))?);
            }
            at_most(self.operations.len(), limits.swagger_operations, "operations")
                .inspect_err(|_| _ = reached!(swagger_operations))
        })?;
        for operation in &mut self.operations[first..] {
            operation.shared_parameters = shared_parameters.clone();
        }
        Ok(())
    }

    pub fn operation_count(&self) -> usize {
        self.operations.len()
    }

    /// Bytes in memory. What is built on demand counts at its ceiling, so the answer never changes.
    pub(crate) fn weight(&self) -> usize {
        let operations: usize = self.operations.iter().map(Operation::weight).sum();
        let names: usize = self.targets.keys().map(|name| name.len()).sum();
        let table = self.targets.capacity() * size_of::<(Box<str>, Range<usize>)>();
        let on_demand = Index::weight_ceiling(self.operations.len()) + self.derived.weight_ceiling();
        self.text.len() + operations + names + table + on_demand
    }

    pub(super) fn slice(&self, span: &Range<usize>) -> &str {
        &self.text[span.clone()]
    }

    /// The JSON text that a `$ref` names.
    pub(super) fn target(&self, reference: &str) -> Option<&str> {
        self.targets.get(reference).map(|span| self.slice(span))
    }

    pub(super) fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::build(self))
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Document").field("operations", &self.operations.len()).finish_non_exhaustive()
    }
}

/// SHA-256 of a document without its `host`, so that controllers of one release share a hash.
pub fn content_hash(source: &[u8]) -> Result<[u8; 32], CatalogError> {
    let mut context = digest::Context::new(&digest::SHA256);
    each_member(decode(source)?, |key, content| {
        if key != "host" {
            // Lengths keep one tenant from forging another's hash by moving a boundary.
            for part in [key, content] {
                context.update(&(part.len() as u64).to_le_bytes());
                context.update(part.as_bytes());
            }
        }
        Ok(())
    })?;
    let mut hash = [0; 32];
    hash.copy_from_slice(context.finish().as_ref());
    Ok(hash)
}

fn decode(source: &[u8]) -> Result<&str, CatalogError> {
    let text = str::from_utf8(source).map_err(|_| CatalogError::Malformed("it is not UTF-8 text".into()))?;
    Ok(text.trim_start_matches('\u{feff}'))
}

fn at_most(count: usize, limit: usize, unit: &'static str) -> Result<(), CatalogError> {
    if count > limit { Err(CatalogError::TooLarge { limit, unit }) } else { Ok(()) }
}

/// Where `part`, a slice of `whole`, lies in it.
fn span(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// Hands each member of a JSON object to `visit` as text, building nothing.
fn each_member<'a>(
    object: &'a str,
    visit: impl FnMut(&str, &'a str) -> Result<(), CatalogError>,
) -> Result<(), CatalogError> {
    if !object.trim_start().starts_with('{') {
        return Err(CatalogError::Malformed("a JSON object was expected, and something else was found".into()));
    }
    let mut refusal = None;
    let mut parser = serde_json::Deserializer::from_str(object);
    let outcome = parser.deserialize_map(Members { visit, refusal: &mut refusal }).and_then(|()| parser.end());
    outcome.map_err(|error| refusal.unwrap_or_else(|| CatalogError::Malformed(error.to_string())))
}

struct Members<'r, F> {
    visit: F,
    refusal: &'r mut Option<CatalogError>,
}

impl<'a, F: FnMut(&str, &'a str) -> Result<(), CatalogError>> Visitor<'a> for Members<'_, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some((key, content)) = members.next_entry::<String, &'a RawValue>()? {
            if let Err(refusal) = (self.visit)(&key, content.get()) {
                *self.refusal = Some(refusal);
                return Err(de::Error::custom("refused"));
            }
        }
        Ok(())
    }
}
