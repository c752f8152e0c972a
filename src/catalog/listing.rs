//! The primitives that answer with lists: `search_endpoints`, `list_tags` and `list_endpoints_by_tag`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::arguments::Arguments;
use super::error::{clipped, quoted};
use super::suggest::{folded, nearest};
use super::{Catalog, CatalogError, Entry, Scope};
use crate::config::Limits;

impl Catalog {
    pub fn search_endpoints(&self, arguments: &Value, limits: &Limits) -> Result<Value, CatalogError> {
        let arguments = Arguments::read("search_endpoints", &["query", "tag", "surface", "limit"], arguments)?;
        let scope = self.scope(arguments.surface()?)?;
        let limit = arguments.count("limit")?.unwrap_or(limits.search_results).min(limits.search_results_ceiling);
        let tags = arguments.text("tag")?.map(|tag| scope.tags_named(tag)).transpose()?;
        let tagged = |entry: &Entry| tags.as_ref().is_none_or(|tags| tags.contains(&*entry.operation.tag));
        let query = match arguments.text("query")? {
            Some(query) => clipped(query, limits.search_query_characters),
            None if tags.is_some() => return Ok(page(&scope.entries().filter(tagged).collect::<Vec<_>>(), 0, limit)),
            None => return Err(arguments.refuse(r#"give a query, such as {query: "reboot an AP"}, or a tag"#)),
        };
        let ranking = scope.ranking(query, tagged);
        let mut reply = page(&ranking.entries, 0, limit);
        if !ranking.fits_well {
            let advice = "Try other words, without names of your own, or the controller may have no such operation.";
            reply["warnings"] = json!([format!("No operation fits {} well. {advice}", quoted(query))]);
        }
        Ok(reply)
    }

    pub fn list_tags(&self, arguments: &Value, _limits: &Limits) -> Result<Value, CatalogError> {
        let arguments = Arguments::read("list_tags", &["surface"], arguments)?;
        let mut counts = BTreeMap::new();
        for entry in self.scope(arguments.surface()?)?.entries() {
            *counts.entry((entry.surface, &*entry.operation.tag)).or_insert(0) += 1;
        }
        let row = |((surface, tag), count)| json!({"surface": surface, "tag": tag, "count": count});
        Ok(json!({"count": counts.len(), "results": counts.into_iter().map(row).collect::<Value>()}))
    }

    pub fn list_endpoints_by_tag(&self, arguments: &Value, limits: &Limits) -> Result<Value, CatalogError> {
        let arguments = Arguments::read("list_endpoints_by_tag", &["tag", "surface", "limit", "offset"], arguments)?;
        let scope = self.scope(arguments.surface()?)?;
        let tag = arguments.text("tag")?.ok_or_else(|| arguments.refuse("give a tag from list_tags()"))?;
        let limit = arguments.count("limit")?.unwrap_or(limits.list_page).min(limits.list_page_ceiling);
        let offset = arguments.count("offset")?.unwrap_or(0);
        let tags = scope.tags_named(tag)?;
        let mut found: Vec<_> = scope.entries().filter(|entry| tags.contains(&*entry.operation.tag)).collect();
        // Short paths first, so that a resource's main operations are on the first page.
        found.sort_by_key(|entry| (entry.surface, entry.operation.path.matches('/').count(), &entry.operation.path));
        let mut reply = page(&found, offset, limit);
        let next = offset.saturating_add(limit);
        if next < found.len() {
            let remaining = found.len() - next;
            reply["warnings"] = json!([format!("{remaining} more of {}: ask again with offset {next}.", found.len())]);
        }
        Ok(reply)
    }
}

impl<'a> Scope<'a> {
    /// The tags that `typed` spells, whatever its case, spacing or plural.
    fn tags_named(&self, typed: &str) -> Result<BTreeSet<&'a str>, CatalogError> {
        let known: BTreeSet<&str> = self.entries().map(|entry| &*entry.operation.tag).collect();
        let wanted = folded(typed);
        let same = |tag: &&str| folded(tag).trim_end_matches('s') == wanted.trim_end_matches('s');
        let named: BTreeSet<&str> = known.iter().copied().filter(same).collect();
        if !named.is_empty() {
            return Ok(named);
        }
        let mut near = nearest(typed, known.into_iter(), 3);
        for entry in self.search(typed, |_| true).into_iter().take(5) {
            if !near.contains(&&*entry.operation.tag) {
                near.push(&entry.operation.tag);
            }
        }
        let near: Vec<_> = near.into_iter().take(5).map(quoted).collect();
        let offer = if near.is_empty() { String::new() } else { format!(" Nearest: {}.", near.join(", ")) };
        Err(CatalogError::Unknown(format!("No tag is called {}.{offer} list_tags() gives them all.", quoted(typed))))
    }
}

fn page(found: &[Entry], offset: usize, limit: usize) -> Value {
    let results = found.iter().skip(offset).take(limit).map(|entry| Value::Object(entry.row())).collect();
    Value::Object(Map::from_iter([("count".into(), found.len().into()), ("results".into(), Value::Array(results))]))
}

impl Entry<'_> {
    pub(super) fn row(&self) -> Map<String, Value> {
        let operation = self.operation;
        let texts = [
            ("surface", self.surface.name()),
            ("method", operation.method),
            ("path", &operation.path),
            ("operationId", &operation.id),
            ("summary", &operation.summary),
            ("tag", &operation.tag),
        ];
        let members = texts.into_iter().map(|(key, text)| (key.to_owned(), text.into()));
        members.chain([("changes".to_owned(), self.class().changes.into())]).collect()
    }
}
