//! The little that is kept parsed of each operation: what listing, matching and classifying need.

use std::ops::Range;

use serde::Deserialize;

use super::error::{clipped, quoted};
use super::{CatalogError, Encoding};

pub(super) const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

/// Paths, ids, tags and summaries are kept to this many characters.
pub(super) const TEXT_CHARACTERS: usize = 300;

/// Most summaries open with one of these, which tells a reader nothing.
const STOCK_PHRASES: [&str; 3] = ["use this api command to ", "use this api command ", "use this api to "];

pub(super) struct Operation {
    pub method: &'static str,
    /// The template, with `{id:.+}` written `{id}`.
    pub path: Box<str>,
    pub id: Box<str>,
    pub summary: Box<str>,
    pub tag: Box<str>,
    /// Whether the body is a `queryCriteria`, the mark of a POST that reads.
    pub takes_query: bool,
    pub encoding: Encoding,
    pub span: Range<usize>,
    pub shared_parameters: Option<Range<usize>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    tags: Option<Vec<String>>,
    summary: Option<String>,
    operation_id: Option<String>,
    parameters: Option<Vec<Parameter>>,
    consumes: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct Parameter {
    pub name: Option<String>,
    #[serde(rename = "in")]
    pub location: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    schema: Option<Reference>,
}

#[derive(Deserialize)]
struct Reference {
    #[serde(rename = "$ref")]
    target: Option<String>,
}

impl Operation {
    pub(super) fn parse(
        method: &'static str,
        path: &str,
        text: &str,
        span: Range<usize>,
    ) -> Result<Self, CatalogError> {
        let malformed = |cause: &str| CatalogError::Malformed(format!("in {method} {}, {cause}", quoted(path)));
        if path.len() > TEXT_CHARACTERS {
            return Err(malformed("the path is too long"));
        }
        let head: Head = serde_json::from_str(text).map_err(|error| malformed(clipped(&error.to_string(), 200)))?;
        let parameters = head.parameters.unwrap_or_default();
        let mut bodies = parameters.iter().filter_map(|parameter| parameter.schema.as_ref()?.target.as_ref());
        let takes_query = bodies.any(|name| name.to_ascii_lowercase().contains("querycriteria"));
        let tag = head.tags.into_iter().flatten().next();
        Ok(Operation {
            method,
            path: plain_template(path).into(),
            id: clipped(&head.operation_id.unwrap_or_default(), TEXT_CHARACTERS).into(),
            summary: without_stock_phrase(&head.summary.unwrap_or_default()).into(),
            tag: clipped(tag.as_deref().unwrap_or("Other").trim(), TEXT_CHARACTERS).into(),
            takes_query,
            encoding: Encoding::of(&head.consumes.unwrap_or_default(), &parameters, takes_query),
            span,
            shared_parameters: None,
        })
    }

    pub(super) fn weight(&self) -> usize {
        size_of::<Self>() + self.path.len() + self.id.len() + self.summary.len() + self.tag.len()
    }
}

/// A parameter's name without the pattern that some carry (`id:.+`).
pub(super) fn plain_name(name: &str) -> &str {
    name.split_once(':').map_or(name, |(plain, _)| plain)
}

fn plain_template(path: &str) -> String {
    let mut template = String::with_capacity(path.len());
    for segment in path.split('/').filter(|segment| !segment.is_empty()) {
        template.push('/');
        match segment.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(name) => template.extend(["{", plain_name(name), "}"]),
            None => template.push_str(segment),
        }
    }
    template
}

fn without_stock_phrase(summary: &str) -> String {
    let summary = summary.trim();
    let opens_with = |phrase: &&str| summary.get(..phrase.len()).is_some_and(|it| it.eq_ignore_ascii_case(phrase));
    let start = STOCK_PHRASES.into_iter().find(opens_with).map_or(0, str::len);
    let mut rest = clipped(summary[start..].trim_start(), TEXT_CHARACTERS).to_owned();
    if let Some(initial) = rest.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    rest
}
