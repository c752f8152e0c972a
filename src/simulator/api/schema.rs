//! A node of a Swagger document, seen through its `$ref`s and `allOf`s.

use indexmap::IndexMap;
use serde_json::Value;

use super::members;

/// Ends a cycle of references.
const LONGEST_CHAIN: usize = 8;

#[derive(Clone, Copy)]
pub struct Schema<'a> {
    pub root: &'a Value,
    pub node: &'a Value,
}

impl<'a> Schema<'a> {
    pub fn at(self, node: &'a Value) -> Schema<'a> {
        Schema { node, ..self }
    }

    /// The last part that has this keyword decides it.
    pub fn keyword(self, name: &str) -> Option<&'a Value> {
        self.parts().into_iter().rev().find_map(|part| part.get(name))
    }

    pub fn kind(self) -> Option<&'a str> {
        self.keyword("type").and_then(Value::as_str).or(self.keyword("properties").map(|_| "object"))
    }

    pub fn items(self) -> Option<Schema<'a>> {
        self.keyword("items").map(|node| self.at(node))
    }

    pub fn properties(self) -> IndexMap<&'a str, Schema<'a>> {
        let properties = self.parts().into_iter().flat_map(|part| members(&part["properties"]));
        properties.map(|(name, node)| (name.as_str(), self.at(node))).collect()
    }

    pub fn required(self) -> impl Iterator<Item = &'a str> {
        self.parts().into_iter().filter_map(|part| part["required"].as_array()).flatten().filter_map(Value::as_str)
    }

    /// False of the bare `{"type": "object"}` that stands in for a schema in some documents.
    pub fn is_detailed(self) -> bool {
        self.keyword("properties").or(self.keyword("items")).is_some()
    }

    fn parts(self) -> Vec<&'a Value> {
        let mut parts = Vec::new();
        self.gather(&mut parts, LONGEST_CHAIN);
        parts
    }

    fn gather(self, parts: &mut Vec<&'a Value>, hops: usize) {
        let target = self.node["$ref"].as_str().and_then(|name| self.root.pointer(name.trim_start_matches('#')));
        if hops > 0 {
            for node in target.into_iter().chain(self.node["allOf"].as_array().into_iter().flatten()) {
                self.at(node).gather(parts, hops - 1);
            }
        }
        parts.push(self.node);
    }
}
