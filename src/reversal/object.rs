//! One object on a controller: its path, how it is read, what people call it, and how it is found without its id.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::values::{is_mac, is_unset, items, same};
use super::{Answer, ApiCall};
use crate::catalog::classify;
use crate::catalog::resources::{Endpoint, Location, WLAN, WLAN_GROUP_MEMBER, ZONE};
use crate::catalog::secrets::contextual_secret_names;
use crate::model::Surface;

/// The longest page that controllers give.
const PAGE_ROWS: usize = 1_000;

#[rustfmt::skip]
const NAME_KEYS: [&str; 12] = [
    "name", "switchName", "deviceName", "profileName", "poolName", "userName", "ftpName", "sciProfile", "companyName",
    "taskName", "mac", "oui",
];

/// Namesakes that differ in one of these are different objects.
const SCOPE_KEYS: [&str; 4] = ["domainId", "parentDomainId", "zoneId", "switchId"];

/// The same for every spelling of one object's path.
pub type Key = (Surface, String);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Object {
    pub surface: Surface,
    pub location: Location,
    /// One for each `*` of the pattern, but for an object whose own id is still to come.
    pub ids: Vec<String>,
    /// For a setting that each domain has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
}

impl Object {
    pub fn new(surface: Surface, location: &Location, ids: &[String]) -> Object {
        let ids = ids.iter().take(location.pattern.matches('*').count()).cloned().collect();
        Object { surface, location: location.clone(), ids, domain: None }
    }

    pub fn with_id(&self, id: &str) -> Object {
        let mut object = self.clone();
        object.ids.truncate(self.location.pattern.matches('*').count().saturating_sub(1));
        object.ids.push(id.to_owned());
        object
    }

    pub fn has_id(&self) -> bool {
        self.ids.len() == self.location.pattern.matches('*').count()
    }

    pub fn id(&self) -> &str {
        self.ids.last().map_or("", String::as_str)
    }

    pub fn is(&self, pattern: &str) -> bool {
        self.location.pattern == pattern
    }

    /// The names that hold a secret in this object, and something harmless elsewhere.
    pub fn secret_names(&self) -> &'static [&'static str] {
        contextual_secret_names(self.surface, &self.location.pattern)
    }

    pub fn path(&self) -> String {
        self.fill(&self.location.pattern)
    }

    /// `pattern` with this object's ids.
    pub fn fill(&self, pattern: &str) -> String {
        let mut ids = self.ids.iter().map(String::as_str);
        let filled = |segment| match segment {
            "*" => ids.next().unwrap_or("*"),
            "{id}" => self.id(),
            literal => literal,
        };
        pattern.split('/').map(filled).collect::<Vec<_>>().join("/")
    }

    pub fn key(&self) -> Key {
        let path = one_spelling(&self.path());
        (self.surface, self.domain.as_ref().map(|domain| format!("{path}?{domain}")).unwrap_or(path))
    }

    /// For each id in its path, the object that the id names. A WLAN group's member goes by its WLAN's id.
    pub fn named(&self) -> Vec<Key> {
        let pattern = &self.location.pattern;
        let mut paths: Vec<_> = pattern.match_indices('*').map(|(at, _)| self.fill(&pattern[..=at])).collect();
        if let (true, [zone, _, wlan]) = (self.is(WLAN_GROUP_MEMBER), &self.ids[..]) {
            paths[2] = WLAN.replacen('*', zone, 1).replacen('*', wlan, 1);
        }
        paths.iter().map(|path| (self.surface, one_spelling(path))).collect()
    }

    pub fn zone<'a>(&'a self, state: &'a Value) -> Option<&'a str> {
        let is_in_zone = self.location.pattern.strip_prefix(ZONE).is_some_and(|rest| !rest.is_empty());
        self.ids.first().map(String::as_str).filter(|_| is_in_zone).or(state["zoneId"].as_str())
    }

    /// The read that gives the name which goes before this object's.
    pub fn owner(&self, state: &Value) -> Option<ApiCall> {
        let (collection, id) = match self.surface {
            Surface::Wsg => ("rkszones", self.zone(state)?),
            Surface::Switchm => ("switch", state["switchId"].as_str()?),
        };
        let read = ApiCall::new(self.surface, "GET", format!("/{collection}/{id}"), None);
        (is_id(id) && only_reads(&read)).then_some(read)
    }

    pub fn read(&self) -> ApiCall {
        let Location { pattern, read, within, is_row, query, .. } = &self.location;
        let mut call = ApiCall::new(self.surface, "GET", self.fill(read.as_ref().unwrap_or(pattern)), None);
        if *is_row && read.is_some() && within.as_deref() == Some("list") {
            call = first_page(call);
        }
        call.query.extend(query.iter().cloned());
        call.query.extend(self.domain.clone().map(|domain| ("domainId".into(), domain)));
        call
    }

    /// Ids come from programs, and must not turn a read of the object into an action or a download.
    pub fn is_readable(&self) -> bool {
        self.has_id() && self.ids.iter().all(|id| is_id(id)) && only_reads(&self.read())
    }

    /// The object, out of what [`Object::read`] gave.
    pub fn within(&self, answer: &Answer) -> Answer {
        let reply = match answer {
            Answer::Found(reply) => reply,
            Answer::Absent if self.location.is_override => return Answer::Found(json!({})),
            other => return other.clone(),
        };
        let part = self.location.within.as_ref().map_or(reply, |member| &reply[member]);
        if !self.location.is_row {
            let is_object = part.as_object().is_some_and(|members| !members.is_empty() || self.location.is_override);
            return if is_object { Answer::Found(part.clone()) } else { Answer::Refused };
        }
        match items(part).iter().find(|row| self.is_row(row)) {
            Some(row) => Answer::Found(row.clone()),
            None if total(reply) > items(part).len() => Answer::Refused,
            None => Answer::Absent,
        }
    }

    pub fn is_row(&self, row: &Value) -> bool {
        self.id_in(row).is_some_and(|id| id.eq_ignore_ascii_case(self.id()))
    }

    /// The id in a creation's reply, or in a row of a list.
    pub fn id_in(&self, row: &Value) -> Option<String> {
        id_at(row, &self.location.id_key)
    }

    /// The first page of the list in which an object with this state would stand.
    pub fn list(&self, list: &Endpoint, state: &Value) -> ApiCall {
        let mut call = first_page(ApiCall::new(self.surface, list.method, self.fill(&list.pattern), None));
        if let (Some(body), Some(switch)) = (&mut call.body, state["switchId"].as_str()) {
            body["filters"] = json!([{"type": "switchId", "value": switch}]);
        }
        for name in &list.query {
            let value = match name.as_str() {
                "recursively" => Some("true"),
                _ => state[name].as_str(),
            };
            call.query.extend(value.map(|value| (name.clone(), value.to_owned())));
        }
        call
    }

    /// What to call it when it has no name.
    pub fn description(&self) -> String {
        let path = self.path();
        match self.location.pattern.rsplit('/').find(|segment| *segment != "*") {
            Some(kind) if self.is_member() && self.has_id() => format!("{} {}", super::label(kind), self.id()),
            Some(kind) => super::label(kind),
            None => path,
        }
    }

    /// Whether it is one of a collection, as against a setting.
    pub fn is_member(&self) -> bool {
        self.location.pattern.ends_with('*')
    }
}

fn is_id(id: &str) -> bool {
    !id.is_empty() && !id.contains('/')
}

fn only_reads(read: &ApiCall) -> bool {
    let class = classify(read.surface, "GET", &read.path, None);
    let is_as_typed = read.request().is_ok_and(|request| request.path.as_str() == read.path);
    is_as_typed && !class.changes && !class.download && !class.needs_secrets
}

pub fn id_of(value: &Value) -> Option<String> {
    match value {
        Value::String(id) => Some(id.clone()),
        Value::Number(id) => Some(id.to_string()),
        _ => None,
    }
}

pub fn id_at(row: &Value, key: &str) -> Option<String> {
    id_of(&row[key]).filter(|id| is_id(id))
}

/// Controllers take a MAC in either case.
pub fn one_spelling(path: &str) -> String {
    let spelled = |segment: &str| if is_mac(segment) { segment.to_uppercase() } else { segment.to_owned() };
    path.split('/').map(spelled).collect::<Vec<_>>().join("/")
}

pub fn first_page(mut list: ApiCall) -> ApiCall {
    if list.method == "POST" {
        list.body = Some(json!({"page": 1, "limit": PAGE_ROWS}));
    } else {
        list.query.push(("listSize".into(), PAGE_ROWS.to_string()));
    }
    list
}

/// The page that follows `earlier` others of `rows` each.
pub fn later_page(first: &ApiCall, earlier: usize, rows: usize) -> ApiCall {
    let mut page = first.clone();
    match &mut page.body {
        Some(body) => {
            body["page"] = json!(earlier + 1);
            body["limit"] = json!(rows);
        }
        None => page.query.push(("index".into(), (earlier * rows).to_string())),
    }
    page
}

/// How many rows a list has on all its pages.
pub fn total(page: &Value) -> usize {
    page["totalCount"].as_u64().unwrap_or(0) as usize
}

/// What people call an object, from its settings or its row in a list.
pub fn name_of(object: &Value) -> Option<String> {
    let text = |key: &str| object[key].as_str().filter(|name| !name.is_empty()).map(str::to_owned);
    let on_switch = object["switchId"].is_string();
    if let Some(port) = text("port").filter(|_| on_switch) {
        return Some(format!("port {port}"));
    }
    if let Some(vlan) = id_at(object, "vlanId").filter(|_| on_switch) {
        return Some(format!("VLAN {vlan}"));
    }
    NAME_KEYS.into_iter().find_map(text)
}

/// By what an object is looked for in its list.
pub fn search_key(object: &Value) -> String {
    let key = name_of(object).or_else(|| object["description"].as_str().map(str::to_owned));
    one_spelling(&key.unwrap_or_default())
}

pub fn is_in_same_scope(a: &Value, b: &Value) -> bool {
    SCOPE_KEYS.into_iter().all(|key| is_unset(&a[key]) || is_unset(&b[key]) || same(&a[key], &b[key]))
}
