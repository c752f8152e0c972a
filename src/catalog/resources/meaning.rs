//! What one changing operation does to which resource, and how far undo reaches for it.

use super::derive::Parser;
use super::{AP, Api, Endpoint, PORT, Resource, exceptions, is_secret, pattern_of};
use crate::catalog::error::clipped;
use crate::catalog::operation::Operation;
use crate::model::Surface;

const MOST_LISTED: usize = 5;
const MOST_TYPES: usize = 8;

const NOT_READABLE: &str = "No read gives what it changes in a form that can be sent back.";
const NOT_DELETABLE: &str = "The controller has no request that deletes what it creates.";
const HALF_JOINS: &str = "The controller can apply it by half, which no read shows. Set the AP's apGroupId instead.";
pub const SMART_CLIENT: &str = "A portal that was for smart clients only may not become so again.";
const NOT_CREATABLE: &str = "The controller has no request that creates what it deletes.";

#[derive(Debug)]
pub struct Meaning {
    pub action: Action,
    pub reach: Reach,
}

/// Resources are named by their patterns.
#[derive(Debug)]
pub enum Action {
    /// It touches no object that can be read.
    Other,
    /// The body goes into the object, or into one member of it.
    Write {
        resource: String,
        member: Option<String>,
        replaces: bool,
    },
    Unset {
        resource: String,
        fields: Vec<Vec<String>>,
    },
    Create {
        resource: String,
        rows: Rows,
    },
    /// Each object is of one of these resources. A bulk deletion has their ids in its body.
    Delete {
        resources: Vec<String>,
        is_bulk: bool,
    },
    MoveAps,
    JoinApGroup,
    LeaveApGroup,
    WritePorts,
}

/// Where a creation lists its objects.
#[derive(Clone, Copy, Debug)]
pub enum Rows {
    One,
    InBody(&'static str),
    InReply(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    Whole,
    /// Some uses cannot be undone, or undoing loses something.
    Partly(String),
    Never(String),
}

impl Meaning {
    fn never(reason: &str) -> Meaning {
        Meaning { action: Action::Other, reach: Reach::Never(reason.into()) }
    }

    /// Why a request that no document describes cannot be undone, where that is known all the same.
    pub fn known_reason(surface: Surface, method: &str, path: &str) -> Option<&'static str> {
        exceptions::irreversible(surface, method, path)
    }
}

pub(super) fn of(api: Api, operation: &Operation) -> Meaning {
    let method = operation.method;
    let pattern = pattern_of(operation);
    if let Some(reason) = exceptions::irreversible(api.surface, method, &pattern) {
        return Meaning::never(reason);
    }
    let action = exceptions::action(api.surface, method, &pattern).or_else(|| match method {
        "POST" => creation(api, &pattern).or_else(|| writing(api, method, &pattern)),
        "DELETE" => unsetting(api, &pattern).or_else(|| deletion(api, &pattern)),
        _ => writing(api, method, &pattern),
    });
    let meaning = action.and_then(|action| Some(Meaning { reach: reach(api, method, &pattern, &action)?, action }));
    meaning.unwrap_or_else(|| Meaning::never(NOT_READABLE))
}

fn parent(pattern: &str) -> &str {
    pattern.rsplit_once('/').map_or("", |(parent, _)| parent)
}

fn is(endpoint: &Endpoint, method: &str, pattern: &str) -> bool {
    endpoint.method == method && endpoint.pattern == pattern
}

fn creation(api: Api, pattern: &str) -> Option<Action> {
    let creates = |resource: &String| {
        api.resource(resource).is_some_and(|it| it.creates.iter().any(|create| is(create, "POST", pattern)))
    };
    let resource = [format!("{pattern}/*"), format!("{}/*", parent(pattern))].into_iter().find(creates)?;
    Some(Action::Create { resource, rows: Rows::One })
}

fn writing(api: Api, method: &str, pattern: &str) -> Option<Action> {
    let untyped = format!("{}/*", parent(parent(pattern)));
    [pattern, parent(pattern), &untyped].into_iter().find_map(|candidate| {
        let member = api.resource(candidate)?.writer(method, pattern)?.0.cloned();
        Some(Action::Write { resource: candidate.to_owned(), member, replaces: method == "PUT" })
    })
}

impl Resource {
    /// This operation among its own, with the member that it writes if it writes only one.
    pub fn writer(&self, method: &str, pattern: &str) -> Option<(Option<&String>, &Endpoint)> {
        let whole = self.writers().map(|writer| (None, writer));
        let parts = self.parts.iter().map(|(member, part)| (Some(member), part));
        whole.chain(parts).find(|(_, writer)| is(writer, method, pattern))
    }
}

fn unsetting(api: Api, pattern: &str) -> Option<Action> {
    let owners = std::iter::successors(Some(pattern), |owner| (!owner.ends_with('*')).then(|| parent(owner)));
    owners.take_while(|owner| !owner.is_empty()).find_map(|owner| {
        let fields = api.resource(owner)?.unsets.iter().find(|unset| unset.pattern == pattern)?.fields.clone();
        Some(Action::Unset { resource: owner.to_owned(), fields })
    })
}

fn deletion(api: Api, pattern: &str) -> Option<Action> {
    let (collection, is_bulk) = pattern.strip_suffix("/*").map_or((pattern, true), |collection| (collection, false));
    if is_bulk && !Parser::new(api).takes_body("DELETE", pattern) {
        return None;
    }
    let mut resources = vec![format!("{collection}/*")];
    if api.resource(&resources[0]).is_none() {
        // One DELETE can serve several types, each of which is read under its own name.
        let typed = api.beneath("GET", collection).into_iter().filter(|tail| matches!(tail[..], [_, "*"]));
        resources = typed.take(MOST_TYPES).map(|tail| format!("{collection}/{}", tail.join("/"))).collect();
        resources.retain(|typed| api.resource(typed).is_some_and(|it| !it.creates.is_empty()));
    }
    (!resources.is_empty()).then_some(Action::Delete { resources, is_bulk })
}

/// `None` if what the operation changes cannot be read after all.
fn reach(api: Api, method: &str, pattern: &str, action: &Action) -> Option<Reach> {
    let writable = |resource| api.resource(resource)?.writers().next().map(|_| Reach::Whole);
    match action {
        Action::Other => None,
        Action::Write { resource, replaces, .. } => {
            let resource = api.resource(resource)?;
            let own = || Some((None, resource.writers().next()?));
            let (member, writer) = resource.writer(method, pattern).or_else(own)?;
            let read = resource.shape.at(member.map_or(&[], std::slice::from_ref))?;
            let is_read = |name: &str| read.member(name).is_some();
            let overlaps = writer.body.members.keys().any(|name| is_read(name));
            let is_alike = if writer.body.is_described() { overlaps } else { writer.body.is_list() == read.is_list() };
            let takes_json = Parser::new(api).takes_body(method, pattern) || api.surface == Surface::Switchm;
            (is_alike && takes_json).then(|| of_writing(&resource, &writer.body.unread(read), *replaces))
        }
        Action::Unset { resource, fields } => {
            let resource = api.resource(resource)?;
            let mut unread = resource.writers().next().map(|it| it.body.unread(&resource.shape)).unwrap_or_default();
            unread.retain(|unread| fields.iter().any(|field| unread.starts_with(field)));
            Some(of_writing(&resource, &unread, true))
        }
        Action::Create { resource, .. } => Some(match api.resource(resource)?.delete {
            Some(_) => Reach::Whole,
            None => Reach::Never(NOT_DELETABLE.into()),
        }),
        Action::Delete { resources, .. } => {
            let reaches: Vec<_> = resources.iter().filter_map(|it| Some(of_deleting(&*api.resource(it)?))).collect();
            let is_never = |reach: &Reach| matches!(reach, Reach::Never(_));
            Some(match reaches.iter().find(|reach| **reach != Reach::Whole).or(reaches.first())? {
                Reach::Never(reason) if !reaches.iter().all(is_never) => Reach::Partly(reason.clone()),
                worst => worst.clone(),
            })
        }
        Action::JoinApGroup => writable(AP).map(|_| Reach::Partly(HALF_JOINS.into())),
        Action::MoveAps | Action::LeaveApGroup => writable(AP),
        Action::WritePorts => writable(PORT),
    }
}

fn of_writing(resource: &Resource, unread: &[Vec<String>], overwrites_all: bool) -> Reach {
    let secrets: Vec<_> = unread.iter().filter(|field| is_secret(field)).cloned().collect();
    if overwrites_all && !secrets.is_empty() {
        Reach::Never(format!("It overwrites {}, which no read gives.", listed(&secrets)))
    } else if !unread.is_empty() {
        Reach::Partly(format!("A change to {} cannot be undone, since no read gives the old value.", listed(unread)))
    } else if resource.location.is_override {
        Reach::Partly("If a read gives the zone's settings for want of the group's own, they become its own.".into())
    } else if resource.puts.iter().any(|put| put.variant.is_some()) {
        Reach::Partly(SMART_CLIENT.into())
    } else {
        Reach::Whole
    }
}

fn of_deleting(resource: &Resource) -> Reach {
    if let Some(reason) = resource.irreplaceable {
        return Reach::Never(reason.into());
    }
    let Some(create) = resource.creates.first() else { return Reach::Never(NOT_CREATABLE.into()) };
    let unread = create.body.unread(&resource.shape);
    let is_needed = |field: &&Vec<String>| is_secret(field) || create.body.at(field).is_some_and(|it| it.is_required);
    let needed: Vec<_> = unread.iter().filter(is_needed).cloned().collect();
    match resource.loss {
        _ if !needed.is_empty() => {
            Reach::Never(format!("Creating it again needs {}, which no read gives.", listed(&needed)))
        }
        Some(loss) => Reach::Partly(loss.into()),
        None if unread.is_empty() => Reach::Whole,
        None => Reach::Partly(format!("No read gives its {}, which is lost.", listed(&unread))),
    }
}

impl Resource {
    /// What a deletion loses even though the object is created again.
    pub fn lost_by_deleting(&self) -> Option<String> {
        if let Reach::Partly(loss) = of_deleting(self) { Some(loss) } else { None }
    }

    pub fn why_not_creatable(&self) -> Option<&'static str> {
        self.irreplaceable.or(self.creates.is_empty().then_some(NOT_CREATABLE))
    }
}

/// A few fields, dotted, for a sentence.
pub fn listed(fields: &[Vec<String>]) -> String {
    let shown: Vec<_> = fields.iter().take(MOST_LISTED).map(|field| clipped(&field.join("."), 80).to_owned()).collect();
    match fields.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
