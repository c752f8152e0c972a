//! The arguments of a discovery primitive, read as forgivingly as their meaning allows.

use serde::Deserialize;
use serde_json::Value;

use super::CatalogError;
use super::error::quoted;
use super::suggest::{folded, nearest};
use crate::model::Surface;

pub(super) struct Arguments<'a> {
    primitive: &'static str,
    given: Vec<(&'static str, &'a Value)>,
}

impl<'a> Arguments<'a> {
    /// A bare string stands for the first of `keys`.
    pub(super) fn read(primitive: &'static str, keys: &[&'static str], value: &'a Value) -> Result<Self, CatalogError> {
        let usage = || format!("{primitive} takes {{{}}}", keys.join(", "));
        let mut given = Vec::new();
        match value {
            Value::Null => {}
            Value::String(_) => given.push((keys[0], value)),
            Value::Object(members) => {
                for (typed, member) in members.iter().filter(|(_, member)| !member.is_null()) {
                    let Some(key) = keys.iter().find(|key| folded(key) == folded(typed)) else {
                        let guess = nearest(typed, keys.iter().copied(), 1).pop();
                        let guess = guess.map(|key| format!(" Did you mean {key}?")).unwrap_or_default();
                        return Err(CatalogError::Arguments(format!("{}, not {}.{guess}", usage(), quoted(typed))));
                    };
                    given.push((*key, member));
                }
            }
            _ => return Err(CatalogError::Arguments(format!("{}: pass an object.", usage()))),
        }
        Ok(Arguments { primitive, given })
    }

    fn get(&self, key: &str) -> Option<&'a Value> {
        self.given.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
    }

    pub(super) fn refuse(&self, cause: &str) -> CatalogError {
        CatalogError::Arguments(format!("{}: {cause}.", self.primitive))
    }

    /// Trimmed text. Empty text counts as not given.
    pub(super) fn text(&self, key: &str) -> Result<Option<&'a str>, CatalogError> {
        match self.get(key) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.trim()).filter(|text| !text.is_empty())),
            Some(_) => Err(self.refuse(&format!("{key} must be a string"))),
        }
    }

    pub(super) fn count(&self, key: &str) -> Result<Option<usize>, CatalogError> {
        let Some(value) = self.get(key) else { return Ok(None) };
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        match number.filter(|number| *number >= 0.0 && number.fract() == 0.0) {
            Some(number) => Ok(Some(number as usize)),
            None => Err(self.refuse(&format!("{key} must be a whole number, 0 or more"))),
        }
    }

    pub(super) fn surface(&self) -> Result<Option<Surface>, CatalogError> {
        match self.text("surface")?.map(folded).as_deref() {
            None | Some("all" | "both") => Ok(None),
            Some(name) => {
                Surface::deserialize(Value::from(name)).map(Some).map_err(|error| self.refuse(&error.to_string()))
            }
        }
    }
}
