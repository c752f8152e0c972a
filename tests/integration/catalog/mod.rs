//! The catalog, against the vendor's documents and against hostile ones.

mod checking;
mod classification;
mod details;
mod discovery;
mod hostile;
mod search;
mod secrets;

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use sz_mcp::catalog::{Catalog, Document};
use sz_mcp::config::Limits;
use sz_mcp::model::Surface;

use crate::support::shared;

const WSG: &str = "wsg-v13_1.json";
const OLDER_WSG: &str = "wsg-v11_1.json";
const SWITCHM: &str = "switchm-v9_1-derived.json";

fn source(name: &str) -> Option<Vec<u8>> {
    Some(std::fs::read(shared::path(&format!("smartzone/{name}"))?).unwrap())
}

fn load(wsg: &str) -> Option<Catalog> {
    let parse = |name| Some(Arc::new(Document::parse(&source(name)?, &Limits::default()).unwrap()));
    Some(Catalog { wsg: Some(parse(wsg)?), switchm: Some(parse(SWITCHM)?) })
}

/// Release 7.1 with the Switch Manager list.
fn real() -> Option<&'static Catalog> {
    static CATALOG: LazyLock<Option<Catalog>> = LazyLock::new(|| load(WSG));
    CATALOG.as_ref()
}

/// A catalog of one small wireless document.
fn made_of(paths: Value, definitions: Value) -> Catalog {
    let text = json!({"swagger": "2.0", "paths": paths, "definitions": definitions}).to_string();
    Catalog { wsg: Some(Arc::new(Document::parse(text.as_bytes(), &Limits::default()).unwrap())), switchm: None }
}

fn taking(definition: &str) -> Value {
    let schema = json!({"$ref": format!("#/definitions/{definition}")});
    json!({"parameters": [{"in": "body", "name": "body", "required": true, "schema": schema}]})
}

struct Operation {
    surface: Surface,
    method: String,
    template: String,
    definition: Value,
}

impl Operation {
    /// The template with an id in each placeholder.
    fn path(&self) -> String {
        let fill = |segment| if str::starts_with(segment, '{') { "00:00:5E:00:53:01" } else { segment };
        self.template.split('/').map(fill).collect::<Vec<_>>().join("/")
    }
}

/// Every operation of a wireless document and of the Switch Manager list, read without the catalog's parser.
fn operations(wsg: &str) -> Vec<Operation> {
    let mut all = Vec::new();
    for (surface, name) in [(Surface::Wsg, wsg), (Surface::Switchm, SWITCHM)] {
        let document: Value = serde_json::from_slice(&source(name).unwrap()).unwrap();
        for (template, item) in document["paths"].as_object().unwrap() {
            for (method, definition) in item.as_object().unwrap() {
                let method = method.to_uppercase();
                let template = template.replace(":.+", "");
                all.push(Operation { surface, method, template, definition: definition.clone() });
            }
        }
    }
    all
}
