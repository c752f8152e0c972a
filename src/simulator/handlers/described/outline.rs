//! The general rules that find a document's collections, settings and sub-settings. `exceptions` has the rest.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::holder::{Holder, Setting};
use super::{Endpoint, Members, Role, exceptions, seed};
use crate::simulator::api::{Given, Schema, sample};
use crate::simulator::handlers::{Handler, rules};
use crate::simulator::world::{Table, World};

const AP: &str = "/aps/{}";
const MEMBER: &str = "/rkszones/{}/wlangroups/{}/members/{}";
/// Modelled records that are tied to others in ways that the general rules would break.
const READ_ONLY: [Table; 5] =
    [Table::Switches, Table::PortSettings, Table::SwitchBackups, Table::Nodes, Table::ServiceCertificates];

pub(super) struct Document<'a> {
    /// With each path ahead of those that are under it.
    pub operations: &'a [Given<'a>],
    by_path: HashMap<&'a str, Vec<Given<'a>>>,
}

impl<'a> Document<'a> {
    pub fn new(operations: &'a [Given<'a>]) -> Document<'a> {
        let mut by_path: HashMap<_, Vec<_>> = HashMap::new();
        for operation in operations {
            by_path.entry(operation.path).or_default().push(*operation);
        }
        Document { operations, by_path }
    }

    pub fn get(&self, method: &str, path: &str) -> Option<Given<'a>> {
        self.by_path.get(path)?.iter().find(|operation| operation.method == method).copied()
    }

    /// The operation that writes what is at `path` from a JSON body.
    pub fn update(&self, path: &str) -> Option<Given<'a>> {
        let mut writes = ["PUT", "PATCH", "POST"].into_iter().filter_map(|method| self.get(method, path));
        writes.find(|operation| operation.changes && operation.body.is_some())
    }

    /// The schema of a row in the list at `path`.
    pub fn listed(&self, path: &str) -> Option<Schema<'a>> {
        self.get("GET", path)?.reply?.properties().get("list")?.items()
    }

    /// The schema in which the collection at `path` shows one object.
    pub fn shown(&self, path: &str) -> Option<Schema<'a>> {
        self.get("GET", &format!("{path}/{{}}")).and_then(|item| item.reply).or_else(|| self.listed(path))
    }

    /// A collection is a path whose `/{id}` can be changed or deleted, and which can be added to or read.
    pub fn add_tables(&self, world: &mut World) {
        for operation in self.operations.iter().filter(|it| ["PUT", "PATCH", "DELETE"].contains(&it.method)) {
            let Some(path) = operation.path.strip_suffix("/{}") else { continue };
            let item = self.get("GET", operation.path);
            let is_added_to = self.get("POST", path).is_some_and(|post| post.changes);
            let is_read = self.get("GET", path).is_some() || (item.is_some() && operation.parameter == "id");
            let is_known = world.table_at(path).is_some() || operation.path == AP || path.ends_with("/members");
            if is_known || !(is_added_to || is_read) || (item.is_none() && self.is_typed(path)) {
                continue;
            }
            if let Some(parents) = parents(world, path) {
                world.add_table(path, parents, key(path, operation.parameter, self.shown(path)));
            }
        }
    }

    /// Whether this path only picks a type of the objects that are read one level up, as in `/hotspot/external`.
    fn is_typed(&self, path: &str) -> bool {
        let (base, kind) = split_last(path);
        kind != "{}" && self.get("GET", &format!("{base}/{{}}")).is_some()
    }

    /// The POSTs on sibling paths that create records in the collection at `path`.
    pub fn typed_creates(&self, world: &World, path: &str) -> Vec<Given<'a>> {
        let creates = |it: &&Given| it.method == "POST" && it.changes && has(it.body, "name") && has(it.reply, "id");
        let is_sibling = |it: &&Given| split_last(it.path).0 == path && world.table_at(it.path).is_none();
        self.operations.iter().filter(is_sibling).filter(creates).copied().collect()
    }

    pub fn endpoints(&self, world: &World) -> HashMap<String, Endpoint> {
        let outline = Outline { document: self, world, holders: self.holders(world) };
        let endpoint = |operation: &Given| {
            let role = outline.role(operation).or((!operation.changes).then_some(Role::MadeUp))?;
            Some((operation.signature.to_owned(), Endpoint { owner: outline.owner(operation.path), role }))
        };
        self.operations.iter().filter(|operation| !operation.is_built_in).filter_map(endpoint).collect()
    }

    /// Everything that has fields of its own, by path.
    fn holders(&self, world: &World) -> HashMap<String, Holder> {
        let tables = world.layouts().iter().filter(|layout| !layout.path.is_empty());
        let mut holders: HashMap<_, _> =
            tables.map(|layout| (format!("{}/{{}}", layout.path), Holder::Record(layout.table))).collect();
        holders.insert(AP.to_owned(), Holder::Ap);
        holders.insert(MEMBER.to_owned(), Holder::Member);
        for path in self.operations.iter().map(|operation| operation.path) {
            let is_taken = holders.contains_key(path) || world.table_at(path).is_some();
            if !is_taken && self.is_setting(path) && self.part(&holders, path).is_none() {
                let setting = Setting { path: path.to_owned(), first_value: seed::first_setting(self, path) };
                holders.insert(path.to_owned(), Holder::Setting(Arc::new(setting)));
            }
        }
        holders
    }

    /// A setting is a path whose GET shows what its update takes.
    fn is_setting(&self, path: &str) -> bool {
        if exceptions::is_setting(path) {
            return true;
        }
        let Some(update) = self.update(path).filter(|update| !update.is_built_in) else { return false };
        let Some(read) = self.get("GET", path).filter(|read| !read.is_built_in) else { return false };
        match read.reply {
            Some(_) => update.body.into_iter().flat_map(Schema::properties).any(|(name, _)| has(read.reply, name)),
            None => update.method != "POST",
        }
    }

    /// A sub-setting is a path that goes on from an object's by the names of its fields.
    fn part(&self, holders: &HashMap<String, Holder>, path: &str) -> Option<(Holder, Members, Schema<'a>)> {
        prefixes(path).find_map(|prefix| {
            let holder = holders.get(prefix)?;
            let shown = self.get("GET", prefix).and_then(|read| read.reply).or_else(|| self.update(prefix)?.body)?;
            let members: Members = path[prefix.len()..].split('/').skip(1).map(str::to_owned).collect();
            let schema = members.iter().try_fold(shown, |part, name| part.properties().get(name.as_str()).copied())?;
            Some((holder.clone(), members, schema))
        })
    }
}

struct Outline<'a> {
    document: &'a Document<'a>,
    world: &'a World,
    holders: HashMap<String, Holder>,
}

impl Outline<'_> {
    fn owner(&self, path: &str) -> Option<Holder> {
        let mut holders = prefixes(path).filter_map(|prefix| self.holders.get(prefix));
        holders.find(|holder| !matches!(holder, Holder::Setting(_))).cloned()
    }

    fn role(&self, operation: &Given) -> Option<Role> {
        if let Some(role) = exceptions::role(operation.signature, &self.holders) {
            return Some(role);
        }
        if operation.method == "GET" && operation.changes {
            return None;
        }
        self.role_on_object(operation)
            .or_else(|| self.role_on_collection(operation))
            .or_else(|| self.role_on_part(operation))
    }

    fn role_on_object(&self, operation: &Given) -> Option<Role> {
        let typed = operation.path.strip_suffix("/{}").filter(|path| self.document.is_typed(path));
        let untyped = typed.filter(|_| operation.method == "PUT").map(|path| format!("{}/{{}}", split_last(path).0));
        let holder = self.holders.get(operation.path).or_else(|| self.holders.get(&untyped?))?.clone();
        let has_body = operation.body.is_some();
        Some(match (operation.method, holder) {
            ("GET", Holder::Record(table)) if is_detailed(operation.reply) => Role::Handled(Handler::Get(table)),
            ("GET", holder) => Role::Get(holder, Vec::new()),
            (_, Holder::Record(table)) if READ_ONLY.contains(&table) => return None,
            ("DELETE", Holder::Record(table)) => Role::Delete(vec![table]),
            ("DELETE", holder @ Holder::Setting(_)) => Role::Assign(holder, vec![Vec::new()], json!({})),
            ("PUT", Holder::Record(table)) if has_body => Role::Handled(Handler::Replace(table)),
            ("PUT", holder) if has_body => Role::Replace(holder, Vec::new()),
            ("PATCH", holder) | ("POST", holder @ Holder::Setting(_)) if has_body => Role::Patch(holder, Vec::new()),
            _ => return None,
        })
    }

    fn role_on_collection(&self, operation: &Given) -> Option<Role> {
        let path = operation.path;
        let (base, last) = split_last(path);
        if !operation.changes {
            let tables = match (exceptions::listed_by(path), last) {
                ([], "query") => self.tables_of(base),
                ([], _) => Vec::from_iter(self.world.table_at(path)),
                (paths, _) => paths.iter().filter_map(|path| self.world.table_at(path)).collect(),
            };
            let is_page = operation.reply.is_none() || has(operation.reply, "list");
            let extra = exceptions::extra_of(path).and_then(|setting| self.holders.get(setting)).cloned();
            return (is_page && !tables.is_empty()).then_some(Role::List(tables, extra));
        }
        let writable = |mut tables: Vec<Table>| {
            tables.retain(|table| !READ_ONLY.contains(table));
            (!tables.is_empty()).then_some(tables)
        };
        match (operation.method, last, operation.body) {
            ("DELETE", "{}", _) => writable(self.tables_of(base)).map(Role::Delete),
            ("DELETE", _, Some(_)) => writable(self.tables_of(path)).map(Role::DeleteMany),
            ("POST", "{}", Some(_)) => self.world.table_at(base.strip_suffix("/clone")?).map(Role::Copy),
            ("POST", _, Some(_)) => {
                let is_typed = || self.document.typed_creates(self.world, base).iter().any(|it| it.path == path);
                let table = self.world.table_at(path).or_else(|| self.world.table_at(base).filter(|_| is_typed()))?;
                (!READ_ONLY.contains(&table)).then(|| Role::Create(table, exceptions::implied_by(path)))
            }
            _ => None,
        }
    }

    fn role_on_part(&self, operation: &Given) -> Option<Role> {
        let (holder, members, schema) = self.document.part(&self.holders, operation.path)?;
        Some(match (operation.method, operation.body) {
            ("GET", _) if schema.kind() == Some("object") => Role::Get(holder, members),
            ("DELETE", None) => Role::Assign(holder, vec![members], Value::Null),
            ("PATCH", Some(_)) => Role::Patch(holder, members),
            ("PUT", Some(_)) => Role::Replace(holder, members),
            // It turns the setting on, with values that the controller chooses.
            ("POST", None) => Role::Assign(holder, vec![members], sample(schema, "")),
            _ => return None,
        })
    }

    /// The collection at `path`; or those of every type under it; or the one in every zone that it names without a zone.
    fn tables_of(&self, path: &str) -> Vec<Table> {
        if let Some(table) = self.world.table_at(path) {
            return vec![table];
        }
        let in_zone = path.strip_prefix("/rkszones/").map(|rest| format!("/rkszones/{{}}/{rest}"));
        let fits = |own: &str| {
            split_last(own).0 == path || in_zone.as_deref() == Some(own) || exceptions::listed_by(path).contains(&own)
        };
        self.world.layouts().iter().filter(|layout| fits(&layout.path)).map(|layout| layout.table).collect()
    }
}

/// `None` if an id in the path belongs to no collection.
fn parents(world: &World, path: &str) -> Option<Vec<(Table, String)>> {
    let Some((outer, _)) = path.rsplit_once("/{}") else { return Some(Vec::new()) };
    let parent = world.layout(world.table_at(outer)?);
    let field = match (parent.table, parent.key.as_str()) {
        (Table::Zones, _) => "zoneId".to_owned(),
        (Table::Domains, _) => "domainId".to_owned(),
        (Table::SwitchGroups, _) => "groupId".to_owned(),
        (_, "id") => format!("parent{}Id", parent.parents.len()),
        (_, key) => key.to_owned(),
    };
    Some(parent.parents.iter().cloned().chain([(parent.table, field)]).collect())
}

/// The field in which a collection's objects show their ids.
fn key<'a>(path: &str, parameter: &'a str, shown: Option<Schema>) -> &'a str {
    let chosen = rules::CHOSEN_KEYS.iter().find(|(own, _)| *own == path).map(|(_, key)| *key);
    chosen.or([parameter, "id", "profileId"].into_iter().find(|name| has(shown, name))).unwrap_or("id")
}

/// The paths above this one, innermost first.
fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end])
}

fn split_last(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn has(schema: Option<Schema>, field: &str) -> bool {
    schema.is_some_and(|schema| schema.properties().contains_key(field))
}

fn is_detailed(schema: Option<Schema>) -> bool {
    schema.is_some_and(Schema::is_detailed)
}
