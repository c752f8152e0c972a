//! One operation: whether it changes anything, what it accepts, and the shape of its answer.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::schema::Schema;
use super::validate::validate;
use super::{Action, Shape, members};
use crate::simulator::Service;
use crate::simulator::dispatch::Request;
use crate::simulator::reply::Refusal;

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

/// What a given document says of one operation.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub signature: &'a str,
    pub method: &'a str,
    /// With `{}` for each parameter, after the service's prefix.
    pub path: &'a str,
    /// The name of the path's last parameter.
    pub parameter: &'a str,
    pub body: Option<Schema<'a>>,
    pub reply: Option<Schema<'a>>,
    pub built_in_reply: Option<Schema<'a>>,
    pub is_built_in: bool,
    pub changes: bool,
}

impl<'a> Operation<'a> {
    pub(super) fn outline(&self, signature: &'a str) -> Given<'a> {
        let reply = self.reply();
        let parameter = self.path.rsplit_once('{').and_then(|(_, rest)| rest.split([':', '}']).next());
        Given {
            signature,
            method: self.method,
            path: &signature[self.method.len() + 1..],
            parameter: parameter.unwrap_or_default(),
            body: self.given.and_then(body),
            reply: reply.given,
            built_in_reply: reply.built_in,
            is_built_in: self.built_in.is_some(),
            changes: self.changes(),
        }
    }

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

    /// The request's JSON body, checked.
    pub fn accept(&self, request: &Request, query: &[(Cow<str>, Cow<str>)]) -> Result<Value, Refusal> {
        let built_in = self.built_in.map(|(operation, _)| operation);
        for parameter in built_in.into_iter().flat_map(parameters) {
            let name = parameter["name"].as_str().unwrap_or_default();
            let is_needed = parameter["in"] == "query" && parameter["required"] == true && name != "serviceTicket";
            if is_needed && !query.iter().any(|(sent, _)| sent == name) {
                return Err(Refusal::BadParameter(format!("The parameter {name} is required")));
            }
        }
        let given = self.given.and_then(body);
        let detailed = given.filter(|schema| schema.is_detailed());
        let schema = match built_in.map(body) {
            Some(Some(own)) => Some(detailed.unwrap_or(own)),
            None if given.is_some() && self.method != "GET" => detailed,
            _ => return Ok(Value::Null),
        };
        // The vendor's document declares a body for some deletes whose path says it all.
        if built_in.is_none() && self.method == "DELETE" && request.body.is_empty() {
            return Ok(json!({}));
        }
        let body = serde_json::from_slice(request.body)
            .map_err(|error| Refusal::BadBody(format!("The request body is not JSON: {error}")))?;
        if let Some(schema) = schema {
            validate(self.service, schema, &body, "").map_err(Refusal::BadBody)?;
        }
        Ok(body)
    }

    /// The shape of its body.
    pub fn takes(&self) -> Shape<'a> {
        let built_in = self.built_in.and_then(|(operation, _)| body(operation));
        Shape { built_in, given: self.given.and_then(body), is_stored: false }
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
            is_stored: false,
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
