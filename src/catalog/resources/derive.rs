//! The general rules that find, in a document, how one kind of object is read, written, created and deleted.

use super::exceptions::{self, Quirk};
use super::{Api, Children, Endpoint, Location, MOST_BYTES, Resource, Shape, Unset, is_setting, starred};
use crate::catalog::operation::Operation;
use crate::catalog::reader::Reader;
use crate::catalog::route::{is_placeholder, segments};

/// What an endpoint takes in memory besides its shape.
const ENDPOINT_BYTES: usize = 1_000;

/// Far more operations than lie under any one path of a real document.
const MOST_BENEATH: usize = 500;

/// The resource at `pattern`, and its size in bytes. `None` if nothing reads it.
pub(super) fn resource(api: Api, pattern: &str) -> Option<(Resource, usize)> {
    let mut parser = Parser::new(api);
    let quirks = exceptions::quirks(api.surface, pattern);
    let mut resource = parser.readable(pattern, quirks)?;
    resource.patch = parser.endpoint("PATCH", pattern);
    resource.puts.extend(parser.endpoint("PUT", pattern));
    if let Some(collection) = pattern.strip_suffix("/*").filter(|_| !resource.location.is_override) {
        parser.add_collection(&mut resource, collection);
    }
    for quirk in quirks {
        match *quirk {
            Quirk::ReadWith(name, value) => resource.location.query.push((name.into(), value.into())),
            Quirk::KeepsId => resource.keeps_id = true,
            Quirk::SetByPost => resource.patch = parser.endpoint("POST", pattern),
            Quirk::CreatedBy(path) => resource.creates = Vec::from_iter(parser.endpoint("POST", path)),
            Quirk::CreatedWithout(member) => {
                resource.creates.iter_mut().for_each(|create| _ = create.body.members.shift_remove(member));
            }
            Quirk::DeletedBy(method, path) => resource.delete = parser.endpoint(method, path),
            Quirk::ListedBy(method, path) => resource.list = parser.list(method, path),
            Quirk::Loses(loss) => resource.loss = Some(loss),
            Quirk::Irreplaceable(reason) => resource.irreplaceable = Some(reason),
            Quirk::RowOf(..) | Quirk::MemberOf(..) | Quirk::IdKey(_) | Quirk::Override => {}
        }
    }
    parser.add_parts(&mut resource);
    parser.add_unsets(&mut resource);
    parser.add_children(&mut resource);
    (!parser.has_failed).then_some((resource, MOST_BYTES - parser.budget))
}

impl<'a> Api<'a> {
    /// A named placeholder, such as `{id}`, stands for `*`.
    pub(super) fn find(self, method: &str, pattern: &str) -> Option<&'a Operation> {
        let wanted = || segments(pattern).map(|segment| if is_placeholder(segment) { "*" } else { segment });
        self.near(method, pattern).find(|operation| starred(operation).eq(wanted()))
    }

    /// The operations whose paths agree with `pattern` up to its first id.
    fn near(self, method: &str, pattern: &str) -> impl Iterator<Item = &'a Operation> {
        let start = pattern.split(['*', '{']).next().unwrap_or_default();
        self.document.operations.iter().filter(move |it| it.method == method && it.path.starts_with(start))
    }

    /// What follows `pattern` in each longer path that has this method.
    pub(super) fn beneath(self, method: &str, pattern: &str) -> Vec<Vec<&'a str>> {
        let tail = |operation: &'a Operation| {
            let mut rest = starred(operation);
            let is_beneath = segments(pattern).all(|it| rest.next() == Some(it));
            is_beneath.then(|| rest.collect::<Vec<_>>()).filter(|tail| !tail.is_empty())
        };
        self.near(method, pattern).filter_map(tail).take(MOST_BENEATH).collect()
    }
}

pub(super) struct Parser<'a> {
    api: Api<'a>,
    reader: Reader<'a>,
    budget: usize,
    /// A schema could not be read, which must not pass for one that takes anything.
    has_failed: bool,
}

impl<'a> Parser<'a> {
    pub fn new(api: Api<'a>) -> Self {
        Parser { api, reader: Reader::new(api.document, 2 * MOST_BYTES), budget: MOST_BYTES, has_failed: false }
    }

    fn shape(&mut self, schema: Option<&serde_json::Value>) -> Shape {
        let Some(schema) = schema else { return Shape::default() };
        let shape = self.reader.schema(schema).ok().and_then(|schema| Shape::of(&schema, &mut self.budget));
        self.has_failed |= shape.is_none();
        shape.unwrap_or_default()
    }

    pub fn takes_body(&mut self, method: &str, pattern: &str) -> bool {
        let signature = self.api.find(method, pattern).and_then(|operation| self.reader.signature(operation).ok());
        signature.is_some_and(|signature| signature.body.is_some())
    }

    pub fn reply(&mut self, method: &str, pattern: &str) -> Option<Shape> {
        let signature = self.reader.signature(self.api.find(method, pattern)?).ok()?;
        Some(self.shape(signature.successes().find_map(|(_, reply)| reply.get("schema"))))
    }

    /// Without its body.
    fn list(&mut self, method: &'static str, pattern: &str) -> Option<Endpoint> {
        let signature = self.reader.signature(self.api.find(method, pattern)?).ok()?;
        self.budget = self.budget.saturating_sub(ENDPOINT_BYTES);
        let takes = |name: &&str| signature.parameters.iter().any(|it| it["in"] == "query" && it["name"] == *name);
        let query = ["domainId", "recursively", "forAccounting"].into_iter().filter(takes).map(str::to_owned);
        Some(Endpoint { method, pattern: pattern.to_owned(), query: query.collect(), ..Endpoint::default() })
    }

    /// `None` for a POST that only reads.
    fn endpoint(&mut self, method: &'static str, pattern: &str) -> Option<Endpoint> {
        let operation = self.api.find(method, pattern).filter(|operation| !operation.takes_query)?;
        let schema = self.reader.signature(operation).ok()?.body;
        let mut body = self.shape(schema.as_ref());
        if !body.is_described() && !body.is_list() {
            body = exceptions::undescribed_body(self.api.surface, method, pattern);
        }
        Some(Endpoint { body, ..self.list(method, pattern)? })
    }

    fn readable(&mut self, pattern: &str, quirks: &[Quirk]) -> Option<Resource> {
        let elsewhere = quirks.iter().filter_map(|quirk| match *quirk {
            Quirk::RowOf(read, within) => Some((read, Some(within), true)),
            Quirk::MemberOf(read, within) => Some((read, Some(within), false)),
            _ => None,
        });
        let api = self.api;
        let mut sources = elsewhere.chain([(pattern, None, false)]);
        let (read, within, is_row) = sources.find(|(read, ..)| api.find("GET", read).is_some())?;
        let mut shape = self.reply("GET", read)?;
        if let Some(member) = within {
            shape = shape.take(member);
        }
        let location = Location {
            pattern: pattern.to_owned(),
            read: (read != pattern).then(|| read.to_owned()),
            query: Vec::new(),
            within: within.map(str::to_owned),
            is_row,
            id_key: exceptions::id_key(api.surface, pattern).into(),
            is_override: quirks.iter().any(|quirk| matches!(quirk, Quirk::Override)),
        };
        let is_per_domain = !pattern.contains('*') && self.list("GET", read)?.query.iter().any(|it| it == "domainId");
        let shape = if is_row { shape.into_item() } else { shape };
        Some(Resource { location, shape, is_per_domain, ..Resource::default() })
    }

    fn add_collection(&mut self, resource: &mut Resource, collection: &str) {
        resource.delete = self.list("DELETE", &resource.location.pattern);
        resource.list = self.list("GET", collection).or_else(|| self.list("POST", &format!("{collection}/query")));
        resource.creates.extend(self.endpoint("POST", collection));
        // Some kinds are created, and replaced, under the name of their type.
        for tail in self.api.beneath("POST", collection) {
            let [variant] = tail[..] else { continue };
            let path = format!("{collection}/{variant}");
            let member = format!("{path}/*");
            let gives_id = self.reply("POST", &path).is_some_and(|reply| reply.members.contains_key("id"));
            if variant == "*" || !gives_id || self.api.find("GET", &member).is_some() {
                continue;
            }
            let typed = |endpoint| Endpoint { variant: Some(variant.to_lowercase()), ..endpoint };
            let create = self.endpoint("POST", &path).filter(|create| create.body.members.contains_key("name"));
            resource.creates.extend(create.map(typed));
            resource.puts.extend(self.endpoint("PUT", &member).map(typed));
        }
    }

    fn add_parts(&mut self, resource: &mut Resource) {
        let pattern = resource.location.pattern.clone();
        for method in ["PATCH", "PUT"] {
            for tail in self.api.beneath(method, &pattern) {
                if let [member] = tail[..]
                    && resource.shape.members.contains_key(member)
                    && let Some(part) = self.endpoint(method, &format!("{pattern}/{member}"))
                {
                    resource.parts.push((member.to_owned(), part));
                }
            }
        }
    }

    fn add_unsets(&mut self, resource: &mut Resource) {
        let own = resource.location.pattern.clone();
        let alone = |name: &str| vec![name.to_owned()];
        for tail in self.api.beneath("DELETE", &own) {
            let pattern = format!("{own}/{}", tail.join("/"));
            let fields: Vec<Vec<String>> = match exceptions::unset_fields(&tail.join("/")) {
                Some(names) => names.iter().copied().map(alone).collect(),
                None => vec![tail.into_iter().map(str::to_owned).collect()],
            };
            if fields.iter().all(|field| resource.shape.names(field) && resource.can_write(field))
                && exceptions::irreversible(self.api.surface, "DELETE", &pattern).is_none()
                && !self.takes_body("DELETE", &pattern)
            {
                resource.unsets.push(Unset { pattern, fields });
            }
        }
        // Deleting a setting, as against an object, unsets all of it.
        let is_object = own.ends_with('*') && !resource.location.is_override;
        if !is_object && self.api.find("DELETE", &own).is_some() {
            let names = resource.writers().take(1).flat_map(|writer| writer.body.members.keys());
            let fields: Vec<_> = names.map(|name| alone(name)).filter(|field| is_setting(field)).collect();
            if !fields.is_empty() {
                resource.unsets.push(Unset { pattern: own, fields });
            }
        }
    }

    fn add_children(&mut self, resource: &mut Resource) {
        let api = self.api;
        let own = &resource.location.pattern;
        let mut children = exceptions::children(api.surface, own);
        children.retain(|children| api.find("GET", &children.list).is_some());
        for tail in api.beneath("GET", own).into_iter().filter(|tail| own.ends_with('*') && !tail.contains(&"*")) {
            let list = format!("{own}/{}", tail.join("/"));
            let pattern = format!("{list}/*");
            if api.find("GET", &pattern).is_some() && children.iter().all(|known| known.list != list) {
                self.budget = self.budget.saturating_sub(ENDPOINT_BYTES);
                let id_key = exceptions::id_key(api.surface, &pattern);
                children.push(Children {
                    list,
                    filter: None,
                    within: "list",
                    id_key,
                    pattern,
                    link: None,
                    only_if: None,
                });
            }
        }
        resource.children = children;
    }
}
