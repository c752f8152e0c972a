//! Fitting what the world knows to the schema of a reply.

use serde_json::Value;

use super::sample::sample;
use super::schema::Schema;
use crate::simulator::SECRET_PREFIX;
use crate::simulator::reply::Answer;

/// One part of a body, as the built-in and the given document each describe it.
#[derive(Clone, Copy, Default)]
pub struct Shape<'a> {
    pub(super) built_in: Option<Schema<'a>>,
    pub(super) given: Option<Schema<'a>>,
    pub(super) is_stored: bool,
}

impl<'a> Shape<'a> {
    /// The same for configuration, which shows what is stored and makes nothing up.
    pub fn stored(self) -> Shape<'a> {
        Shape { is_stored: true, ..self }
    }

    /// An answer that comes from the given schema alone.
    pub fn made_up(self, status: u16) -> Answer {
        match (status, self.given) {
            (_, Some(schema)) if schema.kind() == Some("file") => Answer::file(format!("{SECRET_PREFIX}file\n")),
            (204, _) | (_, None) => Answer::empty(status),
            (_, Some(schema)) => Answer::json(status, &sample(schema, "")),
        }
    }

    /// The given document's fields, where it has any.
    pub fn fields(self) -> Vec<(&'a str, Shape<'a>)> {
        let built_in = self.built_in.map(Schema::properties).unwrap_or_default();
        let given = self.given.map(Schema::properties).unwrap_or_default();
        let names = if given.is_empty() { built_in.keys() } else { given.keys() };
        names
            .map(|name| {
                (*name, Shape { built_in: built_in.get(name).copied(), given: given.get(name).copied(), ..self })
            })
            .collect()
    }

    pub fn items(self) -> Shape<'a> {
        Shape { built_in: self.built_in.and_then(Schema::items), given: self.given.and_then(Schema::items), ..self }
    }

    /// A field that the simulator models or stores is null when it has no value. Any other is made up.
    pub fn absent(self, name: &str) -> Value {
        match (self.built_in, self.given) {
            (None, Some(given)) if !self.is_stored => sample(given, name),
            _ => Value::Null,
        }
    }

    /// Whether this is a made-up integer that may take any value.
    pub fn is_free_number(self) -> bool {
        let is_free = |given: Schema| ["enum", "minimum", "maximum"].iter().all(|name| given.keyword(name).is_none());
        self.built_in.is_none() && self.given.is_some_and(|given| given.kind() == Some("integer") && is_free(given))
    }

    /// `value` with exactly this shape's fields, at every depth.
    pub fn fit(self, value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| self.items().fit(item)).collect(),
            Value::Object(object) => {
                let fields = self.fields();
                if fields.is_empty() {
                    return value.clone();
                }
                let fit = |(name, shape): (&'a str, Shape)| {
                    (name, object.get(name).map_or_else(|| shape.absent(name), |value| shape.fit(value)))
                };
                fields.into_iter().map(fit).collect()
            }
            // One list gives as text the time that the others give as a number.
            Value::Number(number) if self.is_stored && self.given.and_then(Schema::kind) == Some("string") => {
                number.to_string().into()
            }
            _ => value.clone(),
        }
    }
}
