//! An operation as compact TypeScript: every level, enum, bound and required field, in few tokens.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use super::error::clipped;
use super::reader::Reader;
use super::schema::Schema;
use super::search::adds_meaning;
use super::{CatalogError, Entry, traps};

const COMMENT_CHARACTERS: usize = 240;
/// An enum with more choices than this is worth a name when it is used twice.
const SHORT_ENUM: usize = 4;
/// The members of a query's body that are the same on most operations.
const CRITERIA: [&str; 10] = [
    "extraFilters",
    "extraNotFilters",
    "fullTextSearch",
    "extraTimeRange",
    "sortInfo",
    "attributes",
    "page",
    "limit",
    "expandDomains",
    "options",
];
/// Members of a query's body that only the vendor's web pages use.
const FOR_WEB_PAGES: [&str; 2] = ["criteria", "query"];

pub(super) fn describe(entry: Entry, mut reader: Reader) -> Result<String, CatalogError> {
    let operation = entry.operation;
    let signature = reader.signature(operation)?;
    let mut roots = Vec::new();
    for (location, name) in [("query", "Query"), ("formData", "Form")] {
        let parameters: Vec<_> = signature.parameters.iter().filter(|parameter| parameter["in"] == location).collect();
        if !parameters.is_empty() {
            roots.push((name.to_owned(), reader.parameters(&parameters)?));
        }
    }
    let mut query = None;
    match signature.body.as_ref().map(|body| reader.schema(body)).transpose()? {
        Some(body) if entry.is_query() && body.properties.contains_key("fullTextSearch") => query = Some(body),
        Some(body) => roots.push(("Body".into(), body)),
        None => {}
    }
    let mut replies = signature.successes().filter_map(|(status, reply)| Some((status, reply.get("schema")?)));
    if let Some((_, schema)) = replies.next() {
        roots.push(("Reply".into(), reader.schema(schema)?));
    }
    for (status, schema) in replies {
        roots.push((format!("Reply{}", identifier(status)), reader.schema(schema)?));
    }

    let statuses: Vec<_> = signature.successes().map(|(status, _)| status.as_str()).collect();
    let effect = if entry.class().changes { "changes" } else { "reads" };
    let method = operation.method;
    let path = &operation.path;
    let surface = entry.surface;
    let heading = format!("{method} {path} ({surface}, {effect}) -> {}", statuses.join(", "));
    let mut writer =
        Writer { reader, text: String::new(), uses: HashMap::new(), names: HashMap::new(), queue: roots, terse: false };
    let irreversible = entry.irreversible();
    let notes = traps::notes(entry);
    for line in [heading.as_str(), &operation.summary].into_iter().chain(notes).chain(irreversible.as_deref()) {
        writer.put(&format!("// {}\n", one_line(line)))?;
    }
    if let Some(body) = query {
        writer.query(&body)?;
    }
    writer.declarations()?;
    Ok(writer.text.trim_end().to_owned())
}

struct Writer<'a> {
    reader: Reader<'a>,
    text: String,
    uses: HashMap<*const Schema, usize>,
    names: HashMap<*const Schema, String>,
    /// Types to declare; writing one can add more.
    queue: Vec<(String, Rc<Schema>)>,
    /// Comments are left out.
    terse: bool,
}

impl Writer<'_> {
    fn put(&mut self, text: &str) -> Result<(), CatalogError> {
        self.reader.charge(text.len())?;
        self.text.push_str(text);
        Ok(())
    }

    /// Declares `Criteria` on a line of its own, so that the worker can give it once in a run.
    fn query(&mut self, body: &Schema) -> Result<(), CatalogError> {
        let members = body.properties.iter().filter(|(name, _)| !FOR_WEB_PAGES.contains(&&***name));
        let (shared, own): (Vec<_>, Vec<_>) = members.partition(|(name, _)| CRITERIA.contains(&&***name));
        self.terse = true;
        for (opening, members) in [("type Body = Criteria&{", own), ("type Criteria = {", shared)] {
            self.put(opening)?;
            for (position, (name, property)) in members.into_iter().enumerate() {
                self.put(if position == 0 { "" } else { ";" })?;
                self.key(name, body)?;
                match &**name {
                    "options" => self.put("object")?,
                    "extraNotFilters" => self.put("{type:string;value:string}[]")?,
                    _ => self.spelled_out(&property.schema)?,
                }
            }
            self.put("}\n")?;
        }
        self.terse = false;
        Ok(())
    }

    fn declarations(&mut self) -> Result<(), CatalogError> {
        for (name, root) in self.queue.clone() {
            self.count_uses(&root);
            self.names.entry(Rc::as_ptr(&root)).or_insert(name);
        }
        let mut next = 0;
        while let Some((name, schema)) = self.queue.get(next).cloned() {
            self.put(&format!("type {name} = "))?;
            match self.names.get(&Rc::as_ptr(&schema)).filter(|first| **first != name).cloned() {
                Some(first) => self.put(&first)?,
                None => self.spelled_out(&schema)?,
            }
            self.comment(bounds(&schema))?;
            self.put("\n")?;
            next += 1;
        }
        Ok(())
    }

    fn count_uses(&mut self, schema: &Rc<Schema>) {
        let uses = self.uses.entry(Rc::as_ptr(schema)).or_default();
        *uses += 1;
        if *uses == 1 {
            schema.children().for_each(|child| self.count_uses(child));
        }
    }

    /// A type in place, or by name if it is large and used more than once.
    fn mention(&mut self, schema: &Rc<Schema>) -> Result<(), CatalogError> {
        let key = Rc::as_ptr(schema);
        let large = schema.children().next().is_some() || schema.choices().len() > SHORT_ENUM;
        if !large || self.uses.get(&key).is_none_or(|uses| *uses < 2) {
            return self.spelled_out(schema);
        }
        if !self.names.contains_key(&key) {
            // The number keeps it apart from other types, the built-in ones included.
            let own = schema.name.as_deref().and_then(|name| name.rsplit('_').next()).unwrap_or_default();
            let name = format!("T{}_{}", self.queue.len(), identifier(own));
            self.queue.push((name.clone(), schema.clone()));
            self.names.insert(key, name);
        }
        self.put(&self.names[&key].clone())
    }

    fn spelled_out(&mut self, schema: &Schema) -> Result<(), CatalogError> {
        if !schema.choices().is_empty() {
            return self.put(&schema.choices().iter().map(Value::to_string).collect::<Vec<_>>().join("|"));
        }
        match (schema.kind(), &schema.items, &schema.others) {
            (Some("array"), Some(items), _) => {
                let (open, close) = if items.choices().len() > 1 { ("(", ")[]") } else { ("", "[]") };
                self.put(open)?;
                self.mention(items)?;
                self.put(close)
            }
            _ if !schema.properties.is_empty() => self.object(schema),
            (_, _, Some(others)) => {
                self.put("Record<string,")?;
                self.mention(others)?;
                self.put(">")
            }
            (Some("array"), ..) => self.put("unknown[]"),
            (Some("integer" | "number"), ..) => self.put("number"),
            (Some("file"), ..) => self.put("File"),
            (Some(kind @ ("string" | "boolean" | "object")), ..) => self.put(kind),
            _ => self.put("unknown"),
        }
    }

    fn object(&mut self, schema: &Schema) -> Result<(), CatalogError> {
        let context = clipped(schema.name.as_deref().unwrap_or_default(), COMMENT_CHARACTERS);
        let mut said = HashSet::new();
        let mut separator = "{";
        for (name, property) in &schema.properties {
            self.put(separator)?;
            self.key(name, schema)?;
            separator = ";";
            self.mention(&property.schema)?;
            let mut remarks = bounds(&property.schema);
            let description = property.description.as_deref().map(|text| clipped(text, COMMENT_CHARACTERS));
            remarks.extend(
                description.filter(|text| adds_meaning(text, name, context) && said.insert(*text)).map(one_line),
            );
            self.comment(remarks)?;
        }
        self.put("}")
    }

    fn key(&mut self, name: &str, of: &Schema) -> Result<(), CatalogError> {
        let plain = !name.is_empty() && identifier(name) == name && !name.starts_with(char::is_numeric);
        let key = if plain { name.to_owned() } else { Value::from(name).to_string() };
        self.put(&format!("{key}{}:", if of.required.contains(name) { "" } else { "?" }))
    }

    fn comment(&mut self, remarks: Vec<String>) -> Result<(), CatalogError> {
        if remarks.is_empty() || self.terse {
            return Ok(());
        }
        self.put(&format!("/*{} */", remarks.join(", ").replace("*/", "*\\/")))
    }
}

fn bounds(schema: &Schema) -> Vec<String> {
    let show = |keyword| schema.keyword(keyword).map(Value::to_string);
    let ranges = [("minimum", "maximum", ""), ("minLength", "maxLength", " chars"), ("minItems", "maxItems", " items")];
    let mut remarks: Vec<_> = ranges
        .into_iter()
        .map(|(low, high, unit)| (show(low), show(high), unit))
        .filter(|(low, high, _)| low.is_some() || high.is_some())
        .map(|(low, high, unit)| format!("{}..{}{unit}", low.unwrap_or_default(), high.unwrap_or_default()))
        .collect();
    remarks.extend(show("default").map(|default| format!("default {default}")));
    // A long pattern costs more than it teaches; the JSON format has it.
    let pattern = schema.keyword("pattern").and_then(Value::as_str).filter(|pattern| pattern.len() <= 60);
    remarks.extend(pattern.map(|pattern| format!("matches {pattern}")));
    let items = schema.items.as_ref().filter(|items| items.items.is_none());
    remarks.extend(items.into_iter().flat_map(|items| bounds(items)).map(|remark| format!("each {remark}")));
    remarks
}

fn identifier(name: &str) -> String {
    clipped(name, 80).chars().filter(|character| character.is_ascii_alphanumeric() || *character == '_').collect()
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
