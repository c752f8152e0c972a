//! Where a request disagrees with its operation's schema. The findings are hints: the controller has the last word.
//!
//! They never quote a value, since any value may be a secret.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::brief::outline;
use super::error::{clipped, quoted};
use super::reader::{Reader, Signature};
use super::schema::Schema;
use super::suggest::nearest;
use super::{Catalog, CatalogError};
use crate::model::Surface;

const MOST_FINDINGS: usize = 40;
/// For the shape of a required member that is missing, so that its own faults do not take another run to learn.
const SHAPE_CHARACTERS: usize = 200;
const MOST_LISTED: usize = 60;
const MOST_GUESSES: usize = 5;
/// What comparing the spelling of two names costs.
const STEPS_PER_GUESS: usize = 20;
/// Comparisons allowed for one request, so that a long body times a long enum stays quick.
const MOST_STEPS: usize = 1_000_000;

impl Catalog {
    /// Empty when all is well, and when the catalog cannot tell.
    pub fn check_request(
        &self,
        surface: Surface,
        method: &str,
        path: &str,
        query: &[(String, String)],
        body: Option<&Value>,
    ) -> Vec<String> {
        let Some((mut reader, signature)) = self.signature(surface, method, path) else { return Vec::new() };
        let mut checker = Checker::default();
        checker.request(&mut reader, &signature, query, body).map(|()| checker.sentences()).unwrap_or_default()
    }

    /// Whether the document says that the operation answers with an object or an array.
    pub(crate) fn promises_json(&self, surface: Surface, method: &str, path: &str) -> bool {
        self.signature(surface, method, path).is_some_and(|(mut reader, signature)| {
            let mut schemas = signature.successes().filter_map(|(_, reply)| reader.schema(reply.get("schema")?).ok());
            schemas.any(|schema| !schema.properties.is_empty() || schema.items.is_some())
        })
    }

    pub(super) fn signature(&self, surface: Surface, method: &str, path: &str) -> Option<(Reader<'_>, Signature)> {
        let document = self.document(surface)?;
        let mut reader = Reader::new(document, document.expansion_limit);
        let signature = reader.signature(document.route(Some(method), path)?.operation).ok()?;
        Some((reader, signature))
    }
}

#[derive(Default)]
struct Checker {
    /// By a field's path without its indexes, and fault: the first such path, and how many other items have the fault.
    findings: IndexMap<(String, String), (String, usize)>,
    steps: usize,
}

impl Checker {
    fn done(&self) -> bool {
        self.findings.len() >= MOST_FINDINGS || self.steps > MOST_STEPS
    }

    fn report(&mut self, field_path: &str, fault: &str) {
        if self.done() {
            return;
        }
        self.steps += fault.len() / 8;
        let field_path = clipped(field_path, 200);
        let in_any_item =
            field_path.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest)).collect();
        let found = self.findings.entry((in_any_item, fault.to_owned()));
        found.and_modify(|(_, others)| *others += 1).or_insert_with(|| (field_path.to_owned(), 0));
    }

    fn sentences(self) -> Vec<String> {
        let stopped = self.done().then(|| "The rest of the request was not checked.".to_owned());
        let mut sentences = Vec::new();
        for ((_, fault), (field_path, others)) in self.findings {
            sentences.push(match others {
                0 => format!("{field_path} {fault}."),
                _ => format!("{field_path} (and {others} more like it) {fault}."),
            });
        }
        if !sentences.is_empty() {
            sentences.extend(stopped);
        }
        sentences
    }

    fn request(
        &mut self,
        reader: &mut Reader,
        signature: &Signature,
        query: &[(String, String)],
        body: Option<&Value>,
    ) -> Result<(), CatalogError> {
        match (&signature.body, body.filter(|body| !body.is_null())) {
            (Some(schema), Some(body)) => self.value("body", body, &*reader.schema(schema)?),
            (Some(schema), None) if signature.body_required => {
                let schema = reader.schema(schema)?;
                let shape = if schema.required.is_empty() { String::new() } else { list(schema.required.iter()) };
                let shape = if schema.kind() == Some("array") { "[...]".into() } else { format!("{{{shape}}}") };
                self.report("body", &format!("is required: send at least {shape}"));
            }
            _ => {}
        }
        let declared: Vec<_> = signature.parameters.iter().filter(|parameter| parameter["in"] == "query").collect();
        self.query(query, &*reader.parameters(&declared)?);
        Ok(())
    }

    fn query(&mut self, query: &[(String, String)], declared: &Schema) {
        // Many lists page without saying so.
        let pages = |name: &str| ["index", "listSize", "page", "limit"].contains(&name);
        let mut given = Map::new();
        for (name, text) in query {
            let value = match declared.properties.get(name.as_str()).map(|property| property.schema.kind()) {
                None if pages(name) => continue,
                Some(Some("array")) => Value::Null,
                Some(Some("integer" | "number" | "boolean")) => text.parse().unwrap_or_else(|_| text.as_str().into()),
                _ => text.as_str().into(),
            };
            given.insert(name.clone(), value);
        }
        self.members("query", &given, declared);
    }

    fn value(&mut self, field_path: &str, value: &Value, schema: &Schema) {
        self.steps += 1 + schema.choices().len() + schema.required.len();
        // Controllers take null for many fields where their documents do not say so.
        if value.is_null() || self.done() {
            return;
        }
        if !schema.choices().is_empty() {
            if !schema.choices().contains(value) {
                self.report(field_path, &format!("must be one of {}", list(schema.choices().iter())));
            }
            return;
        }
        let (fits, wanted) = match schema.kind() {
            Some("string") => (value.is_string(), "a string"),
            Some("integer") => (value.as_f64().is_some_and(|number| number.fract() == 0.0), "a whole number"),
            Some("number") => (value.is_number(), "a number"),
            Some("boolean") => (value.is_boolean(), "true or false"),
            Some("array") => (value.is_array(), "an array"),
            Some("object") if !schema.properties.is_empty() => (value.is_object(), "an object"),
            _ => (true, ""),
        };
        match value {
            _ if !fits => self.report(field_path, &format!("must be {wanted}, not {}", kind_of(value))),
            Value::Number(number) => {
                self.range(field_path, number.as_f64().unwrap_or_default(), schema, ["minimum", "maximum"], "");
            }
            Value::String(text) => {
                self.range(
                    field_path,
                    text.chars().count() as f64,
                    schema,
                    ["minLength", "maxLength"],
                    " characters long",
                );
            }
            Value::Array(items) => {
                self.range(field_path, items.len() as f64, schema, ["minItems", "maxItems"], " items long");
                let Some(each) = &schema.items else { return };
                for (position, item) in items.iter().enumerate() {
                    if self.done() {
                        break;
                    }
                    self.value(&format!("{field_path}[{position}]"), item, each);
                }
            }
            Value::Object(members) => self.members(field_path, members, schema),
            _ => {}
        }
    }

    fn range(&mut self, field_path: &str, measure: f64, schema: &Schema, keywords: [&str; 2], unit: &str) {
        let allowed = match keywords.map(|keyword| schema.keyword(keyword).and_then(Value::as_f64)) {
            [Some(low), Some(high)] if measure < low || measure > high => format!("{low} to {high}"),
            [Some(low), None] if measure < low => format!("at least {low}"),
            [None, Some(high)] if measure > high => format!("at most {high}"),
            _ => return,
        };
        self.report(field_path, &format!("must be {allowed}{unit}"));
    }

    fn members(&mut self, field_path: &str, members: &Map<String, Value>, schema: &Schema) {
        for name in schema.required.iter().filter(|name| !members.contains_key(&***name)).take(MOST_FINDINGS) {
            let shaped = |inner: &&Schema| inner.children().next().is_some() || !inner.choices().is_empty();
            let inner = schema.properties.get(name).map(|property| &*property.schema).filter(shaped);
            let shape = inner.map(|inner| format!(": {}", outline(inner, SHAPE_CHARACTERS))).unwrap_or_default();
            self.report(&format!("{field_path}.{name}"), &format!("is required{shape}"));
        }
        let mut unknown = Vec::new();
        for (name, member) in members {
            match schema.properties.get(name.as_str()).map(|property| &property.schema).or(schema.others.as_ref()) {
                _ if self.done() => return,
                Some(inner) => self.value(&format!("{field_path}.{}", clipped(name, 100)), member, inner),
                None if schema.closed => unknown.push(name),
                None => {}
            }
        }
        if unknown.is_empty() {
            return;
        }
        let known = || schema.properties.keys().map(|name| &**name);
        let mut guesses = Vec::new();
        for name in unknown.iter().take(MOST_GUESSES) {
            self.steps += schema.properties.len() * STEPS_PER_GUESS;
            guesses.extend(nearest(name, known(), 1).into_iter().map(quoted));
        }
        let advice = match guesses.is_empty() {
            _ if schema.properties.is_empty() => "it takes nothing".into(),
            true => format!("it takes {}", list(known())),
            false => format!("did you mean {}? It takes {}", guesses.join(", "), list(known())),
        };
        self.report(field_path, &format!("does not take {}: {advice}", list(unknown.iter().map(|name| quoted(name)))));
    }
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(number) if number.is_f64() => "a fraction",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

fn list(items: impl ExactSizeIterator<Item = impl ToString>) -> String {
    let more = items.len().saturating_sub(MOST_LISTED);
    let shown: Vec<_> = items.take(MOST_LISTED).map(|item| clipped(&item.to_string(), 60).to_owned()).collect();
    if more == 0 { shown.join(", ") } else { format!("{} and {more} more", shown.join(", ")) }
}
