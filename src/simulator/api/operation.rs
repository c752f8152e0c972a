//! One operation: whether it changes anything, what it accepts, and what it answers when nothing models it.

use std::borrow::Cow;

use serde_json::Value;

use super::sample::sample;
use super::schema::Schema;
use super::validate::validate;
use super::{Action, Shape, members};
use crate::simulator::dispatch::Request;
use crate::simulator::reply::{Answer, Refusal};
use crate::simulator::{SECRET_PREFIX, Service};

const GETS_THAT_ACT: [&str; 7] = [
    "/apRules/priorityUp/",
    "/apRules/priorityDown/",
    "/tool/ping",
    "/tool/traceRoute",
    "/ftps/test",
    "/zdImport/getZDAPs",
    "/supportLog/",
];
const POSTS_THAT_READ: [&str; 2] = ["/switchconfig/backup/diff", "/cloneConfiguration"];

pub struct Operation<'a> {
    pub(super) service: Service,
    pub(super) method: &'a str,
    pub(super) path: &'a str,
    pub(super) built_in: Option<(Schema<'a>, Action)>,
    pub(super) given: Option<Schema<'a>>,
}

impl<'a> Operation<'a> {
    pub fn action(&self) -> Option<Action> {
        self.built_in.map(|(_, action)| action)
    }

    pub fn changes(&self) -> bool {
        match (self.action(), self.method) {
            (Some(Action::Do(handler)), _) => handler.changes(),
            (Some(Action::LogOn | Action::LogOff), _) => false,
            (None, "GET") => {
                GETS_THAT_ACT.iter().any(|prefix| self.path.starts_with(prefix))
                    && !self.path.starts_with("/supportLog/download/")
                    && !self.path.starts_with("/supportLog/status/")
            }
            (None, "POST") => {
                let name = self.given.and_then(body).and_then(|schema| schema.node["$ref"].as_str());
                !name.is_some_and(|name| name.to_ascii_lowercase().contains("querycriteria"))
                    && !POSTS_THAT_READ.contains(&self.path)
            }
            (None, _) => true,
        }
    }

    /// The request's JSON body, checked. A change that nothing models is accepted as it comes, so that a careless
    /// one still counts.
    pub fn accept(&self, request: &Request, query: &[(Cow<str>, Cow<str>)]) -> Result<Value, Refusal> {
        let built_in = self.built_in.map(|(operation, _)| operation);
        for parameter in built_in.into_iter().flat_map(parameters) {
            let name = parameter["name"].as_str().unwrap_or_default();
            let is_needed = parameter["in"] == "query" && parameter["required"] == true && name != "serviceTicket";
            if is_needed && !query.iter().any(|(sent, _)| sent == name) {
                return Err(Refusal::BadParameter(format!("The parameter {name} is required")));
            }
        }
        let given = self.given.and_then(body).filter(|schema| schema.is_detailed());
        let schema = match built_in {
            Some(operation) => body(operation).map(|own| given.unwrap_or(own)),
            None => given.filter(|_| self.method == "POST" && !self.changes()),
        };
        let Some(schema) = schema else { return Ok(Value::Null) };
        let body = serde_json::from_slice(request.body)
            .map_err(|error| Refusal::BadBody(format!("The request body is not JSON: {error}")))?;
        validate(self.service, schema, &body, "").map_err(Refusal::BadBody)?;
        Ok(body)
    }

    pub fn status(&self) -> u16 {
        let operation = self.built_in.map(|(operation, _)| operation).or(self.given);
        operation.and_then(success).map_or(200, |(status, _)| status)
    }

    pub fn reply(&self) -> Shape<'a> {
        let schema = |operation| success(operation).and_then(|(_, schema)| schema);
        Shape {
            built_in: self.built_in.and_then(|(operation, _)| schema(operation)),
            given: self.given.and_then(schema),
        }
    }

    pub fn answer_from_schema(&self) -> Answer {
        match (self.status(), self.reply().given) {
            (_, Some(schema)) if schema.kind() == Some("file") => Answer::file(format!("{SECRET_PREFIX}file\n")),
            (status @ 204, _) | (status, None) => Answer::empty(status),
            (status, Some(schema)) => Answer::json(status, &sample(schema, "")),
        }
    }
}

fn parameters<'a>(operation: Schema<'a>) -> impl Iterator<Item = &'a Value> {
    operation.node["parameters"].as_array().into_iter().flatten()
}

fn body(operation: Schema) -> Option<Schema> {
    parameters(operation)
        .find(|parameter| parameter["in"] == "body")
        .map(|parameter| operation.at(&parameter["schema"]))
}

fn success(operation: Schema) -> Option<(u16, Option<Schema>)> {
    let (status, response) = members(&operation.node["responses"]).find(|(status, _)| status.starts_with('2'))?;
    Some((status.parse().ok()?, response.get("schema").map(|node| operation.at(node))))
}
