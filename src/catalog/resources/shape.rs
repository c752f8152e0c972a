//! The little of a schema that reading and writing back an object needs, in a form that threads can share.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::catalog::schema::Schema;
use crate::catalog::secrets::is_secret_name;

/// What a controller records of an object by itself, and what tells it how to carry out one request.
const NOT_SETTINGS: [&str; 16] = [
    "id",
    "createDateTime",
    "modifiedDateTime",
    "creatorId",
    "creatorUsername",
    "modifierId",
    "modifierUsername",
    "lastModifiedBy",
    "lastModifiedOn",
    "createdTime",
    "updatedTime",
    "updatedBy",
    "pushTime",
    "pushTimeType",
    "forceOverwriteReboot",
    "information",
];

/// Whether a member of an object is one of its settings. Deeper down, `id` names another object, and is one.
pub fn is_setting(field: &[String]) -> bool {
    field.last().is_none_or(|name| !NOT_SETTINGS.contains(&name.as_str()) || (name == "id" && field.len() > 1))
}

pub fn is_secret(field: &[String]) -> bool {
    field.last().is_some_and(|name| is_secret_name(name, &[]))
}

#[derive(Debug, Default)]
pub struct Shape {
    /// Empty where the document does not describe them. Any member is then taken but those in `refused`.
    pub members: IndexMap<Box<str>, Shape>,
    pub(super) refused: &'static [&'static str],
    items: Option<Box<Shape>>,
    pub is_required: bool,
    pub is_nullable: bool,
    pub is_number: bool,
    empty: Option<Empty>,
    default: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug)]
enum Empty {
    Text,
    List,
}

static ANYTHING: std::sync::LazyLock<Shape> = std::sync::LazyLock::new(Shape::default);

impl Shape {
    /// `None` once `budget` bytes are spent, since shared definitions are copied here.
    pub(super) fn of(schema: &Schema, budget: &mut usize) -> Option<Shape> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let default = schema.keyword("default").map(text);
        *budget =
            budget.checked_sub(size_of::<(usize, Box<str>, Shape)>() + default.as_ref().map_or(0, String::len))?;
        let mut members = IndexMap::with_capacity(schema.properties.len());
        for (name, property) in &schema.properties {
            *budget = budget.checked_sub(name.len())?;
            let member = Shape::of(&property.schema, budget)?;
            members.insert(Box::from(&**name), Shape { is_required: schema.required.contains(name), ..member });
        }
        let items = match &schema.items {
            Some(items) => Some(Box::new(Shape::of(items, budget)?)),
            None => None,
        };
        let is_free = |keyword| schema.keyword(keyword).is_none_or(|bound| bound == 0);
        let pattern = schema.keyword("pattern").and_then(Value::as_str).unwrap_or("^$");
        let may_be_empty = pattern.starts_with("^$") || pattern.ends_with("|^$");
        let empty = match schema.kind() {
            Some("string") if may_be_empty && is_free("enum") && is_free("minLength") => Some(Empty::Text),
            Some("array") if is_free("minItems") => Some(Empty::List),
            _ => None,
        };
        Some(Shape {
            members,
            refused: &[],
            items,
            is_required: false,
            is_nullable: schema.keyword("x-isnullable") == Some(&Value::Bool(true)),
            is_number: matches!(schema.kind(), Some("integer" | "number")),
            empty,
            default: default.map(Box::from),
        })
    }

    pub fn is_described(&self) -> bool {
        !self.members.is_empty()
    }

    pub fn member(&self, name: &str) -> Option<&Shape> {
        if self.is_described() { self.members.get(name) } else { (!self.refused.contains(&name)).then(|| &*ANYTHING) }
    }

    pub fn at(&self, field: &[String]) -> Option<&Shape> {
        field.iter().try_fold(self, |shape, name| shape.member(name))
    }

    /// Unlike [`Shape::at`], this does not take silence for consent.
    pub fn names(&self, field: &[String]) -> bool {
        field.iter().try_fold(self, |shape, name| shape.members.get(name.as_str())).is_some()
    }

    pub fn item(&self) -> &Shape {
        self.items.as_deref().unwrap_or(&ANYTHING)
    }

    pub(super) fn take(mut self, member: &str) -> Shape {
        self.members.swap_remove(member).unwrap_or_default()
    }

    pub(super) fn into_item(self) -> Shape {
        self.items.map(|items| *items).unwrap_or_default()
    }

    pub fn is_list(&self) -> bool {
        self.items.is_some()
    }

    /// `""` or `[]`, where the schema allows it.
    pub fn empty(&self) -> Option<Value> {
        self.empty.map(|empty| match empty {
            Empty::Text => json!(""),
            Empty::List => json!([]),
        })
    }

    /// The documents write some numbers and booleans as strings.
    pub fn is_default(&self, value: &Value) -> bool {
        self.default.as_deref().is_some_and(|default| match value {
            Value::String(text) => text == default,
            other => default.parse::<Value>().is_ok_and(|default| default == *other),
        })
    }

    /// The settings that this body takes and `read` does not give.
    pub(super) fn unread(&self, read: &Shape) -> Vec<Vec<String>> {
        let mut unread = Vec::new();
        self.collect_unread(read, &mut Vec::new(), &mut unread);
        unread
    }

    fn collect_unread(&self, read: &Shape, field: &mut Vec<String>, unread: &mut Vec<Vec<String>>) {
        if let Some(items) = &self.items {
            items.collect_unread(read.item(), field, unread);
        }
        for (name, member) in &self.members {
            field.push(name.to_string());
            match read.member(name) {
                Some(given) => member.collect_unread(given, field, unread),
                None if is_setting(field) => unread.push(field.clone()),
                None => {}
            }
            field.pop();
        }
    }
}
