//! An operation in a few lines: the names of its fields, as deep as fits. It is what a first attempt needs.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde_json::Value;

use super::error::clipped;
use super::reader::Reader;
use super::schema::Schema;
use super::search::Focus;
use super::{CatalogError, Entry, traps};
use crate::model::Surface;

const BODY_CHARACTERS: usize = 650;
const REPLY_CHARACTERS: usize = 400;
const NAME_CHARACTERS: usize = 60;
const DEEPEST: usize = 4;
const MOST_CHOICES: usize = 8;

/// Where not all fields fit, those named like the words of `about` come first, however deep they lie.
pub(super) fn describe(entry: Entry, mut reader: Reader, about: &str) -> Result<String, CatalogError> {
    let Entry { surface, operation, .. } = entry;
    let signature = reader.signature(operation)?;
    let focus = Focus::new(about, &operation.path);
    let request = |schema: &Schema| Outline::new(&focus, BODY_CHARACTERS, true).of(schema);
    let on_surface = if surface == Surface::Wsg { String::new() } else { format!(" (surface \"{surface}\")") };
    let mut lines = vec![format!("{} {}{on_surface}: {}", operation.method, operation.path, operation.summary)];
    for (location, label) in [("query", "query"), ("formData", "form")] {
        let pages = |name: &Value| *name == "index" || *name == "listSize";
        let given = signature.parameters.iter().filter(|it| it["in"] == location && !pages(&it["name"]));
        let parameters: Vec<_> = given.collect();
        if !parameters.is_empty() {
            lines.push(format!("{label} {}", request(&*reader.parameters(&parameters)?)));
        }
    }
    match &signature.body {
        Some(_) if entry.is_query() => lines.push("body: optional filters".into()),
        Some(body) => lines.push(format!("body {}", request(&*reader.schema(body)?))),
        None => {}
    }
    if let Some(reply) = signature.successes().find_map(|(_, reply)| reply.get("schema")) {
        let reply = reader.schema(reply)?;
        let outline = Outline::new(&focus, REPLY_CHARACTERS, false);
        match reply.properties.get("list").and_then(|list| list.schema.items.as_ref()) {
            Some(row) => lines.push(format!("list of {}", outline.of(row))),
            None if reply.kind() == Some("object") && reply.properties.is_empty() => {}
            None => lines.push(format!("reply {}", outline.of(&reply))),
        }
    }
    lines.extend(traps::particular(entry).map(str::to_owned));
    lines.extend(entry.irreversible());
    Ok(lines.join("\n "))
}

/// What a request takes, in about `characters`.
pub(super) fn outline(schema: &Schema, characters: usize) -> String {
    Outline::new(&Focus::default(), characters, true).of(schema)
}

struct Outline<'a> {
    text: String,
    focus: &'a Focus,
    /// Past this, the fields that an object has left become `…`.
    characters: usize,
    /// A field that is not text has its type, and a required one a `!`.
    typed: bool,
    /// The words of `focus` that each schema has, at any depth.
    words: HashMap<*const Schema, u32>,
}

impl<'a> Outline<'a> {
    fn new(focus: &'a Focus, characters: usize, typed: bool) -> Self {
        Outline { text: String::new(), focus, characters, typed, words: HashMap::new() }
    }

    fn of(mut self, schema: &Schema) -> String {
        for depth in (1..=DEEPEST).rev() {
            self.text.clear();
            self.schema(schema, depth);
            if self.text.len() <= self.characters {
                break;
            }
        }
        self.text
    }

    fn schema(&mut self, schema: &Schema, depth: usize) {
        match &schema.items {
            Some(items) => {
                self.text.push('[');
                self.schema(items, depth);
                self.text.push(']');
            }
            None if schema.properties.is_empty() => self.text.push_str(&scalar(schema)),
            None => self.object(schema, depth),
        }
    }

    /// At depth 0, only the fields that were asked about and what is required beside them.
    fn object(&mut self, schema: &Schema, depth: usize) {
        let mut fields = Vec::new();
        for (name, property) in &schema.properties {
            let named = self.focus.words_in(name);
            let asked = (named | self.words_within(&property.schema)).count_ones();
            let required = self.typed && schema.required.contains(name);
            fields.push((name, &property.schema, required, asked, named > 0));
        }
        fields.sort_by_key(|&(_, _, required, asked, _)| (!required, Reverse(asked)));
        let is_shut = depth == 0 && self.words_within(schema) == 0;
        self.text.push('{');
        for (position, &(name, inner, required, asked, is_named)) in fields.iter().enumerate() {
            if position > 0 {
                self.text.push(',');
            }
            if is_shut || self.text.len() > self.characters || (depth == 0 && !required && asked == 0) {
                self.text.push('…');
                break;
            }
            self.text.push_str(clipped(name, NAME_CHARACTERS));
            if required {
                self.text.push('!');
            }
            if inner.children().next().is_some() || (self.typed && scalar(inner) != "string") {
                self.text.push(':');
                self.schema(inner, depth.saturating_sub(1).max((required || is_named).into()));
            }
        }
        self.text.push('}');
    }

    fn words_within(&mut self, schema: &Schema) -> u32 {
        if let Some(known) = self.words.get(&(schema as *const _)) {
            return *known;
        }
        let own = schema.properties.keys().fold(0, |words, name| words | self.focus.words_in(name));
        let words = schema.children().fold(own, |words, child| words | self.words_within(child));
        self.words.insert(schema, words);
        words
    }
}

fn scalar(schema: &Schema) -> String {
    let choices = schema.choices();
    if choices.is_empty() {
        return match schema.kind() {
            Some("integer") => "int",
            Some("boolean") => "bool",
            Some(kind @ ("string" | "number" | "object" | "array" | "file")) => kind,
            _ => "any",
        }
        .into();
    }
    // Double quotes would each cost a backslash in the tool's reply.
    let written = |choice: &Value| clipped(&choice.to_string(), NAME_CHARACTERS).replace('"', "'");
    let mut shown: Vec<_> = choices.iter().take(MOST_CHOICES).map(written).collect();
    if choices.len() > MOST_CHOICES {
        shown.push("…".into());
    }
    shown.join("|")
}
