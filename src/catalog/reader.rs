//! Parses the parts of a document that one question needs, within a budget.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::{Map, Value};

use super::operation::{Operation, plain_name};
use super::schema::Schema;
use super::{CatalogError, Document};

pub(super) struct Reader<'a> {
    pub document: &'a Document,
    limit: usize,
    spent: usize,
    /// Definitions read so far. One that is still being read has a stand-in, which ends cycles.
    pub schemas: HashMap<String, Rc<Schema>>,
}

/// What an operation takes and gives, with references not yet followed.
#[derive(Default)]
pub(super) struct Signature {
    /// Path, query and form parameters, without the ticket that the gateway adds.
    pub parameters: Vec<Value>,
    pub body: Option<Value>,
    pub body_required: bool,
    pub responses: Map<String, Value>,
}

impl Signature {
    pub(super) fn successes(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.responses.iter().filter(|(status, _)| status.starts_with('2'))
    }
}

impl<'a> Reader<'a> {
    pub(super) fn new(document: &'a Document, limit: usize) -> Self {
        Reader { document, limit, spent: 0, schemas: HashMap::new() }
    }

    pub(super) fn charge(&mut self, bytes: usize) -> Result<(), CatalogError> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > self.limit { Err(CatalogError::Explodes(self.limit)) } else { Ok(()) }
    }

    pub(super) fn spent(&self) -> usize {
        self.spent
    }

    pub(super) fn check_nesting(&self, level: usize) -> Result<(), CatalogError> {
        let limit = self.document.nesting_limit;
        if level > limit { Err(CatalogError::TooDeep(limit)) } else { Ok(()) }
    }

    fn parse(&mut self, text: &str) -> Result<Value, CatalogError> {
        self.charge(text.len())?;
        if text.len() > self.document.expansion_limit {
            return Err(CatalogError::Explodes(self.document.expansion_limit));
        }
        serde_json::from_str(text).map_err(|error| CatalogError::Malformed(error.to_string()))
    }

    /// What `reference` names, or `None` if it dangles.
    pub(super) fn follow(&mut self, reference: &str) -> Result<Option<Value>, CatalogError> {
        self.document.target(reference).map(|text| self.parse(text)).transpose()
    }

    fn followed(&mut self, value: Value) -> Result<Value, CatalogError> {
        let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
        Ok(self.follow(reference)?.unwrap_or(value))
    }

    pub(super) fn signature(&mut self, operation: &Operation) -> Result<Signature, CatalogError> {
        let mut whole = self.parse(self.document.slice(&operation.span))?;
        let shared = operation.shared_parameters.as_ref().map(|span| self.parse(self.document.slice(span)));
        let lists = [whole.get_mut("parameters").map(Value::take), shared.transpose()?];
        let mut signature = Signature::default();
        let mut seen = HashSet::new();
        for list in lists {
            let Some(Value::Array(parameters)) = list else { continue };
            for parameter in parameters {
                let mut parameter = self.followed(parameter)?;
                let Some(name) = parameter["name"].as_str().map(|name| plain_name(name).to_owned()) else { continue };
                if name == "serviceTicket" || !seen.insert((name.clone(), parameter["in"].to_string())) {
                    continue;
                }
                if parameter["in"] == "body" {
                    signature.body_required = parameter["required"] == true;
                    signature.body = Some(parameter["schema"].take());
                } else {
                    parameter["name"] = name.into();
                    signature.parameters.push(parameter);
                }
            }
        }
        if let Some(Value::Object(responses)) = whole.get_mut("responses").map(Value::take) {
            for (status, response) in responses {
                signature.responses.insert(status, self.followed(response)?);
            }
        }
        Ok(signature)
    }

    /// Replaces references in `value` by what they name, `depth` references deep. Cycles stay references.
    pub(super) fn inline(&mut self, value: &mut Value, depth: usize) -> Result<(), CatalogError> {
        self.inline_within(value, depth, &mut Vec::new(), 0)
    }

    fn inline_within(
        &mut self,
        value: &mut Value,
        depth: usize,
        open: &mut Vec<String>,
        level: usize,
    ) -> Result<(), CatalogError> {
        self.check_nesting(level)?;
        if let Some(reference) = value["$ref"].as_str().map(str::to_owned) {
            if open.len() < depth
                && !open.contains(&reference)
                && let Some(mut target) = self.follow(&reference)?
            {
                open.push(reference);
                self.inline_within(&mut target, depth, open, level)?;
                open.pop();
                if let (Some(members), Some(description)) = (target.as_object_mut(), value.get_mut("description")) {
                    members.insert("description".into(), description.take());
                }
                *value = target;
            }
            return Ok(());
        }
        let mut descend = |child| self.inline_within(child, depth, open, level + 1);
        match value {
            Value::Array(items) => items.iter_mut().try_for_each(&mut descend),
            Value::Object(members) => members.values_mut().try_for_each(&mut descend),
            _ => Ok(()),
        }
    }
}
