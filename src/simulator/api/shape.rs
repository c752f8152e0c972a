//! Fitting what the world knows to the schema of a reply.

use serde_json::Value;

use super::sample::sample;
use super::schema::Schema;

/// One place in a reply, as the built-in and the given document each describe it.
#[derive(Clone, Copy, Default)]
pub struct Shape<'a> {
    pub(super) built_in: Option<Schema<'a>>,
    pub(super) given: Option<Schema<'a>>,
}

impl<'a> Shape<'a> {
    /// The given document's fields, where it has any.
    pub fn fields(self) -> Vec<(&'a str, Shape<'a>)> {
        let built_in = self.built_in.map(Schema::properties).unwrap_or_default();
        let given = self.given.map(Schema::properties).unwrap_or_default();
        let names = if given.is_empty() { built_in.keys() } else { given.keys() };
        names
            .map(|name| (*name, Shape { built_in: built_in.get(name).copied(), given: given.get(name).copied() }))
            .collect()
    }

    pub fn items(self) -> Shape<'a> {
        Shape { built_in: self.built_in.and_then(Schema::items), given: self.given.and_then(Schema::items) }
    }

    /// A field that the simulator models is null when it has no value. Any other is made up.
    pub fn absent(self, name: &str) -> Value {
        match (self.built_in, self.given) {
            (None, Some(given)) => sample(given, name),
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
            _ => value.clone(),
        }
    }
}
