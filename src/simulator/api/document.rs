//! The built-in Swagger documents, written out from the route tables so that the two cannot drift apart.
//!
//! A route's signature is `METHOD /path?optional&required! Body -> status Reply`, where the body and the reply may be
//! left out, and a body of `upload` is multipart. A `.shapes` file has entries `Name = field field!:type ..Other`,
//! which go on over indented lines; `!` marks what is required, and `..Other` takes in an earlier entry's fields.
//! A type is `string` (the default), `int`, `num`, `bool`, `object`, `file`, `A|B`, `[type]`, `Page<type>` or an
//! entry's name, optionally with bounds: `int(1..)`. `RawPage<type>` is a page with `rawDataTotalCount`, and
//! `type?` may be null.

use serde_json::{Map, Value, json};

use super::Routes;

pub struct Signature {
    pub method: &'static str,
    pub path: &'static str,
    query: &'static str,
    body: Option<&'static str>,
    status: &'static str,
    reply: Option<&'static str>,
}

impl Signature {
    pub fn parse(signature: &'static str) -> Signature {
        let split = |text: &'static str| text.split_once(' ').map_or((text, None), |(first, rest)| (first, Some(rest)));
        let (request, response) = signature.split_once(" -> ").expect("a signature has an arrow");
        let (method, rest) = request.split_once(' ').expect("a signature has a path");
        let (target, body) = split(rest);
        let (status, reply) = split(response);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Signature { method, path, query, body, status, reply }
    }

    fn parameters(&self) -> Vec<Value> {
        let plain = |name: &str, location, required| json!({"name": name, "in": location, "required": required, "type": "string"});
        let needs_ticket = (self.method, self.path) != ("POST", "/serviceTicket");
        let mut parameters = Vec::from_iter(needs_ticket.then(|| plain("serviceTicket", "query", true)));
        for segment in self.path.split('/').filter(|segment| segment.starts_with('{')) {
            parameters.push(plain(segment.trim_matches(['{', '}']), "path", true));
        }
        for name in self.query.split_terminator('&') {
            parameters.push(plain(name.trim_end_matches('!'), "query", name.ends_with('!')));
        }
        parameters.extend(self.body.map(|body| match body {
            "upload" => json!({"name": "uploadFile", "in": "formData", "required": true, "type": "file"}),
            _ => json!({"name": "body", "in": "body", "required": true, "schema": schema(body)}),
        }));
        parameters
    }

    /// In the vendor's manner, in which a POST is an `add` even when it reads or deletes.
    fn operation_id(&self) -> String {
        let verb = match self.method {
            "GET" => "find",
            "POST" => "add",
            "PUT" => "update",
            "PATCH" => "partialUpdate",
            _ => "delete",
        };
        let capitalised = |word: &str| word[..1].to_ascii_uppercase() + &word[1..];
        let (ids, words): (Vec<_>, Vec<_>) = self.path.split('/').skip(1).partition(|segment| segment.starts_with('{'));
        let by = ids.last().map(|id| format!("By{}", capitalised(id.trim_matches(['{', '}']))));
        [verb.to_owned()].into_iter().chain(words.into_iter().map(capitalised)).chain(by).collect()
    }
}

pub fn build(title: &str, routes: Routes, shapes: &str) -> Value {
    let mut paths = json!({});
    for (tag, routes) in routes {
        for (signature, summary, _) in *routes {
            let signature = Signature::parse(signature);
            let mut operation = json!({"tags": [tag], "summary": summary, "operationId": signature.operation_id()});
            operation["parameters"] = signature.parameters().into();
            operation["responses"][signature.status]["description"] = json!("Success");
            if let Some(reply) = signature.reply {
                operation["responses"][signature.status]["schema"] = schema(reply);
            }
            if signature.body == Some("upload") {
                operation["consumes"] = json!(["multipart/form-data"]);
            }
            if signature.reply == Some("file") {
                operation["produces"] = json!(["application/octet-stream"]);
            }
            paths[signature.path][signature.method.to_ascii_lowercase()] = operation;
        }
    }
    let mut document = json!({
        "swagger": "2.0",
        "info": {"title": title, "description": "The part of the API that the sz-mcp simulator serves."},
        "basePath": "/",
        "schemes": ["https"],
        "consumes": ["application/json"],
        "produces": ["application/json"],
        "tags": routes.iter().map(|(tag, _)| json!({"name": tag})).collect::<Value>(),
    });
    document["paths"] = paths;
    document["definitions"] = definitions(&[include_str!("common.shapes"), shapes].concat()).into();
    document
}

fn definitions(shapes: &str) -> Map<String, Value> {
    let mut definitions = Map::new();
    for entry in shapes.replace("\n ", " ").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (name, fields) = entry.split_once(" = ").expect("an entry has an equals sign");
        let mut properties = Map::new();
        let mut required = Vec::new();
        for field in fields.split_whitespace() {
            if let Some(other) = field.strip_prefix("..") {
                let other: &Value = &definitions[other];
                properties
                    .extend(super::members(&other["properties"]).map(|(name, node)| (name.clone(), node.clone())));
                continue;
            }
            let (marked, kind) = field.split_once(':').unwrap_or((field, "string"));
            required.extend(marked.strip_suffix('!'));
            properties.insert(marked.trim_end_matches('!').to_owned(), schema(kind));
        }
        let mut definition = json!({"type": "object", "additionalProperties": false});
        definition["properties"] = properties.into();
        if !required.is_empty() {
            definition["required"] = required.into();
        }
        definitions.insert(name.to_owned(), definition);
    }
    definitions
}

fn schema(kind: &str) -> Value {
    if let Some(kind) = kind.strip_suffix('?') {
        let mut nullable = schema(kind);
        nullable["x-isnullable"] = json!(true);
        return nullable;
    }
    if let Some((kind, bounds)) = kind.strip_suffix(')').and_then(|kind| kind.rsplit_once('(')) {
        let mut bounded = schema(kind);
        let keywords = match bounded["type"].as_str() {
            Some("string") => ["minLength", "maxLength"],
            Some("array") => ["minItems", "maxItems"],
            _ => ["minimum", "maximum"],
        };
        for (keyword, bound) in keywords.into_iter().zip(bounds.split("..")).filter(|(_, bound)| !bound.is_empty()) {
            bounded[keyword] = bound.parse().expect("a bound is a number");
        }
        return bounded;
    }
    if let Some(item) = kind.strip_prefix('[').and_then(|kind| kind.strip_suffix(']')) {
        return json!({"type": "array", "items": schema(item)});
    }
    if let Some((page, row)) = kind.strip_suffix('>').and_then(|kind| kind.split_once('<')) {
        let mut properties =
            json!({"totalCount": schema("int"), "hasMore": schema("bool"), "firstIndex": schema("int")});
        if page == "RawPage" {
            properties["rawDataTotalCount"] = schema("int");
        }
        properties["list"] = schema(&format!("[{row}]"));
        return json!({"type": "object", "properties": properties});
    }
    match kind {
        "string" | "object" | "file" => json!({"type": kind}),
        "int" => json!({"type": "integer"}),
        "num" => json!({"type": "number"}),
        "bool" => json!({"type": "boolean"}),
        _ if kind.contains('|') => json!({"type": "string", "enum": kind.split_terminator('|').collect::<Value>()}),
        _ => json!({"$ref": format!("#/definitions/{kind}")}),
    }
}
