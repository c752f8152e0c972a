//! A schema with its references followed and its `allOf` merged.
//!
//! Each definition is read once and shared, so references that explode cost no more than their text.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use super::CatalogError;
use super::reader::Reader;

/// What a node costs against the budget, so that a flood of empty schemas cannot fill memory.
const NODE_COST: usize = 32;
const KEYWORDS: [&str; 12] = [
    "type",
    "enum",
    "default",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "x-isnullable",
];

#[derive(Default)]
pub(super) struct Schema {
    /// The definition that it came from.
    pub name: Option<Rc<str>>,
    pub description: Option<Rc<str>>,
    /// Those of [`KEYWORDS`] that it has.
    keywords: Map<String, Value>,
    pub properties: IndexMap<Rc<str>, Property>,
    pub required: IndexSet<Rc<str>>,
    pub items: Option<Rc<Schema>>,
    /// The schema of members that `properties` does not name.
    pub others: Option<Rc<Schema>>,
    /// Whether such members are forbidden.
    pub closed: bool,
    /// Levels beneath it. Bounding this bounds every recursive walk.
    height: usize,
}

#[derive(Clone)]
pub(super) struct Property {
    pub schema: Rc<Schema>,
    pub description: Option<Rc<str>>,
}

impl Schema {
    pub(super) fn keyword(&self, keyword: &str) -> Option<&Value> {
        self.keywords.get(keyword)
    }

    pub(super) fn kind(&self) -> Option<&str> {
        let implied = if self.items.is_some() { Some("array") } else { self.properties.first().map(|_| "object") };
        self.keyword("type").and_then(Value::as_str).or(implied)
    }

    pub(super) fn choices(&self) -> &[Value] {
        self.keyword("enum").and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub(super) fn children(&self) -> impl Iterator<Item = &Rc<Schema>> {
        self.properties.values().map(|property| &property.schema).chain(&self.items).chain(&self.others)
    }

    /// Lays `part` over this schema: where both say something, `part` wins.
    fn overlay(&mut self, part: &Schema) {
        self.description = part.description.clone().or(self.description.take());
        self.keywords.extend(part.keywords.clone());
        self.properties.extend(part.properties.clone());
        self.required.extend(part.required.iter().cloned());
        self.items = part.items.clone().or(self.items.take());
        self.others = part.others.clone().or(self.others.take());
        self.closed |= part.closed;
    }

    fn copy_cost(&self) -> usize {
        let keywords: usize = self.keywords.values().map(|value| value.to_string().len()).sum();
        let names: usize = self.properties.keys().chain(&self.required).map(|name| name.len() + NODE_COST).sum();
        keywords + names
    }
}

impl Reader<'_> {
    pub(super) fn schema(&mut self, value: &Value) -> Result<Rc<Schema>, CatalogError> {
        self.schema_at(value, None, 0)
    }

    /// Parameters as one object, since a program passes them as one.
    pub(super) fn parameters(&mut self, parameters: &[&Value]) -> Result<Rc<Schema>, CatalogError> {
        let mut object = Schema { closed: true, ..Schema::default() };
        for parameter in parameters {
            let name: Rc<str> = parameter["name"].as_str().unwrap_or_default().into();
            if parameter["required"] == true {
                object.required.insert(name.clone());
            }
            let schema = self.schema(parameter)?;
            object.properties.insert(name, Property { description: schema.description.clone(), schema });
        }
        Ok(Rc::new(object))
    }

    fn schema_at(&mut self, value: &Value, name: Option<&str>, level: usize) -> Result<Rc<Schema>, CatalogError> {
        self.check_nesting(level)?;
        self.charge(NODE_COST)?;
        if let Some(reference) = value["$ref"].as_str() {
            return self.definition(reference, level);
        }
        let mut schema = Schema { name: name.map(Rc::from), ..Schema::default() };
        for part in value["allOf"].as_array().into_iter().flatten() {
            let part = self.schema_at(part, None, level + 1)?;
            self.charge(part.copy_cost())?;
            schema.overlay(&part);
        }
        for (key, member) in value.as_object().into_iter().flatten() {
            match (key.as_str(), member) {
                ("description", Value::String(text)) => schema.description = Some(text.as_str().into()),
                ("required", Value::Array(names)) => {
                    schema.required.extend(names.iter().filter_map(Value::as_str).map(Rc::from));
                }
                ("items", Value::Object(_)) => schema.items = Some(self.schema_at(member, None, level + 1)?),
                ("additionalProperties", Value::Bool(open)) => schema.closed = !open,
                ("additionalProperties", _) => schema.others = Some(self.schema_at(member, None, level + 1)?),
                ("properties", Value::Object(properties)) => {
                    for (name, property) in properties {
                        let inner = self.schema_at(property, None, level + 1)?;
                        let beside_reference = property.get("$ref").and(property["description"].as_str());
                        let description = beside_reference.map(Rc::from).or_else(|| inner.description.clone());
                        schema.properties.insert(name.as_str().into(), Property { schema: inner, description });
                    }
                }
                (keyword, _) if KEYWORDS.contains(&keyword) => {
                    schema.keywords.insert(key.clone(), member.clone());
                }
                _ => {}
            }
        }
        schema.height = schema.children().map(|child| child.height + 1).max().unwrap_or(0);
        self.check_nesting(schema.height)?;
        Ok(Rc::new(schema))
    }

    fn definition(&mut self, reference: &str, level: usize) -> Result<Rc<Schema>, CatalogError> {
        if let Some(known) = self.schemas.get(reference) {
            return Ok(known.clone());
        }
        let anything = Rc::new(Schema::default());
        self.schemas.insert(reference.to_owned(), anything.clone());
        let Some(target) = self.follow(reference)? else { return Ok(anything) };
        let schema = self.schema_at(&target, reference.rsplit('/').next(), level + 1)?;
        self.schemas.insert(reference.to_owned(), schema.clone());
        Ok(schema)
    }
}
