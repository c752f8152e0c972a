//! From a request to the objects that it touches, and from their state before to a [`Change`].

use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::edit::{Edit, Search, Verb};
use super::object::{Object, first_page, id_at, id_of};
use super::values::{Path, at, has, is_mac, is_off, is_unset, items, leaves, names, patched, same, set};
use super::write::{PPPOE_AGENT, TYPE_MEMBERS, Writer, unread_secrets};
use super::{Answer, ApiCall, Change, Known, Rules, Subject, name_of};
use crate::catalog::resources::{
    AP, Action, Meaning, PORT, Reach, Resource, Routed, Rows, SMART_CLIENT, Shape, WLAN, WLAN_GROUP, WLAN_GROUP_MEMBER,
    is_secret, is_setting, listed,
};
use crate::model::Surface;

const UNDESCRIBED: &str = "No Swagger document of the controller describes it, so its inverse is not known.";
const UNREAD: &str = "What it changes could not be read first.";

const DPSKS_LOST: &str = "Its DPSKs are lost for good.";

const SUPPORT: &str = "smartClientSupport";

/// The members of a bulk change to ports that choose the ports.
const PORT_CHOICE: [&str; 4] = ["idList", "ignoreList", "switchId", "groupId"];

/// What a request asks, before anything is read.
#[derive(Default)]
struct Intent {
    /// Each is one object, and lists the types that it may have.
    targets: Vec<Vec<Target>>,
    /// A read that the targets need besides, or in place of, their own.
    list: Option<ApiCall>,
    irreversible: Option<String>,
    created_rows: Option<&'static str>,
}

#[derive(Clone)]
struct Target {
    resource: Arc<Resource>,
    object: Object,
    verb: Verb,
    written: Value,
    /// The member that a replacement is confined to.
    member: Option<String>,
    /// The members that a replacement keeps.
    kept: Vec<String>,
    /// Its state, from the intent's list.
    row: Option<Value>,
}

impl Target {
    fn new(call: &ApiCall, resource: Arc<Resource>, ids: &[String], verb: Verb, written: Value) -> Target {
        let mut object = Object::new(call.surface, &resource.location, ids);
        if resource.is_per_domain {
            object.domain = call.parameter("domainId").or(written["domainId"].as_str()).map(str::to_owned);
        }
        Target { resource, object, verb, written, member: None, kept: Vec::new(), row: None }
    }

    fn read(&self) -> Option<ApiCall> {
        (self.row.is_none() && self.object.is_readable()).then(|| self.object.read())
    }

    /// A proxy or a busy controller can answer 200 with something else than the object.
    fn could_be(&self, state: &Value) -> bool {
        let is_known = |name: &String| self.resource.shape.member(name).is_some();
        self.object.location.is_override || names(&[state]).into_iter().any(is_known)
    }

    fn state(&self, known: &Known) -> Option<Answer> {
        let read = self.object.is_readable().then(|| known.state(&self.object)).flatten();
        read.or_else(|| self.row.clone().map(Answer::Found))
    }
}

impl Rules {
    /// The reads that give the state before a change, but for those already known. They can be sent side by side.
    pub fn reads_before(&self, call: &ApiCall, known: &Known) -> Vec<ApiCall> {
        let intent = self.intent(call, known);
        let reads: IndexSet<_> = intent.targets.iter().flatten().filter_map(Target::read).chain(intent.list).collect();
        reads.into_iter().filter(|read| known.answer(read).is_none()).collect()
    }

    /// The list that tells a creation from older namesakes, should its reply be lost. One answer serves a whole run.
    pub fn census(&self, call: &ApiCall) -> Option<ApiCall> {
        let intent = (call.method == "POST").then(|| self.intent(call, &Known::default()))?;
        search(intent.targets.first()?.first()?).filter(|_| intent.created_rows.is_none()).map(|search| search.list)
    }

    pub fn change(&self, call: ApiCall, known: &Known) -> Change {
        let intent = self.intent(&call, known);
        let mut change = Change {
            device: device(&call),
            call,
            edits: Vec::new(),
            irreversible: None,
            created_rows: intent.created_rows.map(str::to_owned),
            is_accepted: false,
            was_made: None,
        };
        for alternatives in &intent.targets {
            let Some((target, mut edit)) = edit(alternatives, known) else {
                change.irreversible = Some(UNREAD.into());
                continue;
            };
            if let Some(reason) = judge(target, &mut edit) {
                change.irreversible = Some(reason);
            }
            if change.created_rows.is_some() {
                edit.search = None;
            }
            if edit.verb == Verb::Delete {
                change.edits.extend(self.memberships(&edit, intent.list.as_ref().and_then(|list| known.answer(list))));
            }
            if edit.object.is(WLAN_GROUP_MEMBER) {
                let name_from = |read: &ApiCall| name_of(known.answer(read)?.found()?);
                edit.group = Some(name_from(&edit.object.read()).unwrap_or_else(|| "WLAN group".into()));
                let wlan = name_of(&edit.before).or_else(|| name_from(intent.list.as_ref()?));
                edit.name = wlan.unwrap_or_else(|| format!("WLAN {}", edit.object.id()));
            }
            if edit.verb == Verb::Patch {
                edit.before = edit.trimmed(&edit.before);
            }
            change.edits.push(edit);
        }
        if change.edits.is_empty() {
            change.irreversible = Some(intent.irreversible.unwrap_or_else(|| UNREAD.into()));
        }
        if let Some(census) = change.edits.first().and_then(|edit| known.answer(&edit.search.as_ref()?.list)) {
            change.note_census(census);
        }
        change
    }

    /// The resource of a stored edit.
    pub(super) fn resource_of(&self, edit: &Edit) -> Arc<Resource> {
        let Object { surface, location, .. } = &edit.object;
        let method = if edit.verb == Verb::Replace { "PUT" } else { "PATCH" };
        let assumed = || Arc::new(Resource::assumed(*surface, &location.pattern, method));
        self.catalog.resource(*surface, &location.pattern).unwrap_or_else(assumed)
    }

    fn intent(&self, call: &ApiCall, known: &Known) -> Intent {
        let Some(routed) = self.catalog.meaning(call.surface, &call.method, &call.path) else {
            return undescribed(call);
        };
        let mut intent = Intent::default();
        if let Reach::Never(reason) = &routed.meaning.reach {
            intent.irreversible = Some(reason.clone());
        }
        // Without its resource the intent has no targets, which is the answer.
        self.add_targets(&mut intent, call, &routed, known);
        intent
    }

    fn add_targets(&self, intent: &mut Intent, call: &ApiCall, routed: &Routed, known: &Known) -> Option<()> {
        let Routed { meaning, ids, .. } = routed;
        let body = call.body.as_ref().unwrap_or(&Value::Null);
        let target = |pattern: &str, ids: &[String], verb, written| {
            Some(Target::new(call, self.catalog.resource(call.surface, pattern)?, ids, verb, written))
        };
        let regroup = |macs: Vec<String>, written: Value| -> Option<Vec<Vec<Target>>> {
            macs.into_iter().map(|mac| Some(vec![target(AP, &[mac], Verb::Patch, written.clone())?])).collect()
        };
        intent.targets = match &meaning.action {
            Action::Other => Vec::new(),
            Action::Write { resource, member, replaces } => {
                let written = member.as_ref().map_or_else(|| body.clone(), |member| json!({member: body}));
                let verb = if *replaces { Verb::Replace } else { Verb::Patch };
                let target = target(resource, ids, verb, written).filter(|it| it.written.is_object())?;
                vec![vec![Target { member: member.clone(), ..target }]]
            }
            Action::Unset { resource, fields } => {
                let mut written = json!({});
                fields.iter().for_each(|field| set(&mut written, field, Value::Null));
                vec![vec![target(resource, ids, Verb::Patch, written)?]]
            }
            Action::Create { resource, rows } => {
                let bodies =
                    if let Rows::InBody(member) = rows { items(&body[*member]) } else { std::slice::from_ref(body) };
                intent.created_rows = if let Rows::InReply(member) = rows { Some(*member) } else { None };
                let parents = &ids[..ids.len().min(resource.matches('*').count() - 1)];
                if resource == WLAN_GROUP_MEMBER {
                    // Only the WLAN itself gives the name of a new member.
                    let wlan = Vec::from_iter(ids.first().cloned().into_iter().chain(id_at(body, "id")));
                    intent.list = target(WLAN, &wlan, Verb::Patch, Value::Null).and_then(|wlan| wlan.read());
                }
                let creation = |body: &Value| {
                    let written = if body.is_object() { body.clone() } else { json!({}) };
                    let mut target = target(resource, parents, Verb::Create, written)?;
                    if target.resource.keeps_id {
                        target.object = target.object.with_id(&target.object.id_in(body)?);
                    }
                    Some(vec![target])
                };
                bodies.iter().map(creation).collect::<Option<_>>()?
            }
            Action::Delete { resources, is_bulk } => {
                let of_any_type = |ids: &[String]| -> Vec<Target> {
                    resources.iter().filter_map(|it| target(it, ids, Verb::Delete, json!({}))).collect()
                };
                if resources[0] == WLAN && self.catalog.resource(call.surface, WLAN_GROUP_MEMBER).is_some() {
                    let groups = format!("/rkszones/{}/wlangroups", ids.first()?);
                    intent.list = Some(first_page(ApiCall::new(call.surface, "GET", groups, None)));
                }
                if *is_bulk {
                    let listed = [&body["idList"], &body["list"], body].into_iter().find(|list| list.is_array())?;
                    distinct(listed, "id").into_iter().map(|id| of_any_type(&[&ids[..], &[id]].concat())).collect()
                } else {
                    vec![of_any_type(ids)]
                }
            }
            Action::MoveAps => {
                let mut written = json!({"zoneId": body["targetZoneId"]});
                if !is_unset(&body["targetApGroupId"]) {
                    written["apGroupId"] = body["targetApGroupId"].clone();
                }
                regroup(distinct(&body["apMacs"], "apMac"), written)?
            }
            Action::JoinApGroup => {
                let macs = ids.get(2).map_or_else(|| distinct(&body["memberList"], "apMac"), |mac| vec![mac.clone()]);
                regroup(macs, json!({"apGroupId": ids.get(1)}))?
            }
            Action::LeaveApGroup => regroup(vec![ids.get(2)?.clone()], json!({"apGroupId": null}))?,
            Action::WritePorts => {
                let mut query = first_page(ApiCall::new(call.surface, "POST", "/portSettings/query", None));
                query.body.as_mut()?["filters"] = json!([{"type": "switchId", "value": body["switchId"].as_str()?}]);
                intent.list = Some(query.clone());
                let rows = items(&known.answer(&query)?.found()?["list"]);
                let kept = distinct(&body["ignoreList"], "");
                let mut written = body.clone();
                let is_written = |name: &String| !PORT_CHOICE.contains(&name.as_str()) && !kept.contains(name);
                written.as_object_mut()?.retain(|name, _| is_written(name));
                let port = |name: String| {
                    let row = rows.iter().find(|row| row["port"] == name || row["id"] == name)?;
                    let target = target(PORT, &[id_at(row, "id")?], Verb::Replace, written.clone())?;
                    Some(Target { kept: kept.clone(), row: Some(row.clone()), ..target })
                };
                distinct(&body["idList"], "id").into_iter().map(|name| Vec::from_iter(port(name))).collect()
            }
        };
        Some(())
    }

    /// The memberships that end with a WLAN or a WLAN group. The controller looks after the default group by itself.
    fn memberships(&self, deletion: &Edit, groups: Option<&Answer>) -> Vec<Edit> {
        let object = &deletion.object;
        let groups = match groups.and_then(Answer::found) {
            Some(page) => items(&page["list"]),
            None if object.is(WLAN_GROUP) => std::slice::from_ref(&deletion.before),
            None => return Vec::new(),
        };
        let Some(resource) = self.catalog.resource(object.surface, WLAN_GROUP_MEMBER) else { return Vec::new() };
        let is_default = |group: &Value| group["name"].as_str().is_some_and(|it| it.eq_ignore_ascii_case("default"));
        let mut edits = Vec::new();
        for group in groups.iter().filter(|group| !is_default(group)) {
            for member in items(&group["members"]).iter().filter(|it| object.is(WLAN_GROUP) || object.is_row(it)) {
                let ids = [object.ids.first().cloned(), id_at(group, "id"), id_at(member, "id")];
                let Some(ids) = ids.into_iter().collect::<Option<Vec<_>>>() else { continue };
                let membership = Object::new(object.surface, &resource.location, &ids);
                edits.push(Edit {
                    is_incidental: true,
                    ..Edit::new(membership, Verb::Delete, member.clone(), json!({}))
                });
            }
        }
        edits
    }
}

/// The ids in a list, which holds them bare or under `key`.
fn distinct(list: &Value, key: &str) -> Vec<String> {
    let ids: IndexSet<_> = items(list).iter().filter_map(|item| id_of(item).or_else(|| id_of(&item[key]))).collect();
    Vec::from_iter(ids)
}

/// The AP or the switch that a request names.
fn device(call: &ApiCall) -> Option<Subject> {
    let body = call.body.as_ref().unwrap_or(&Value::Null);
    let in_path = call.path.split('/').find(|segment| is_mac(segment));
    let mac = in_path.or(body["apMac"].as_str().filter(|mac| is_mac(mac)))?;
    let collection = if call.surface == Surface::Wsg { "aps" } else { "switch" };
    let owner = ApiCall::new(call.surface, "GET", format!("/{collection}/{mac}"), None);
    let client = body["mac"].as_str().filter(|mac| is_mac(mac));
    Some(Subject { name: client.unwrap_or_default().to_owned(), owner: Some(owner) })
}

fn undescribed(call: &ApiCall) -> Intent {
    let known_reason = Meaning::known_reason(call.surface, &call.method, &call.path);
    let intent = Intent { irreversible: Some(known_reason.unwrap_or(UNDESCRIBED).into()), ..Intent::default() };
    let (verb, written) = match (call.method.as_str(), &call.body) {
        _ if known_reason.is_some() => return intent,
        ("PATCH", Some(body @ Value::Object(_))) => (Verb::Patch, body.clone()),
        ("PUT", Some(body @ Value::Object(_))) => (Verb::Replace, body.clone()),
        _ => return intent,
    };
    let resource = Arc::new(Resource::assumed(call.surface, &call.path, &call.method));
    Intent { targets: vec![vec![Target::new(call, resource, &[], verb, written)]], ..Intent::default() }
}

fn search(target: &Target) -> Option<Search> {
    let list = target.resource.list.as_ref().filter(|_| !target.object.has_id())?;
    Some(Search { list: target.object.list(list, &target.written), namesakes: None, found: None })
}

/// `None` if the object could not be read, or if it is not clear of which type it is.
fn edit<'a>(alternatives: &'a [Target], known: &Known) -> Option<(&'a Target, Edit)> {
    let mut found = alternatives.iter().filter_map(|target| match target.state(known) {
        Some(Answer::Found(state)) => target.could_be(&state).then_some((target, state)),
        Some(Answer::Absent) if target.verb == Verb::Create => Some((target, Value::Null)),
        _ => (target.verb == Verb::Create && !target.object.has_id()).then_some((target, Value::Null)),
    });
    let (target, before) = found.next().filter(|_| found.next().is_none())?;
    // Undoing the creation of what was already there must not delete it.
    let verb = if target.verb == Verb::Create && !before.is_null() { Verb::Patch } else { target.verb };
    let mut edit = Edit::new(target.object.clone(), verb, before, target.written.clone());
    edit.search = search(target);
    edit.reset = resets(target, &edit);
    edit.derived = derived(&target.resource, &edit);
    edit.hidden = leaves(&[&edit.written]);
    edit.hidden.retain(|field| !target.resource.shape.names(field) && !has(&edit.before, field));
    edit.hidden.retain(|field| !at(&edit.written, field).is_null());
    Some((target, edit))
}

/// The fields that a replacement omits, and those that are unset while they hold their default.
fn resets(target: &Target, edit: &Edit) -> Value {
    let mut reset = json!({});
    for field in leaves(&[&edit.before]) {
        let before = at(&edit.before, &field);
        let is_reset = match patched(&edit.written, &field) {
            Some(written) => {
                written.is_null() && target.resource.shape.at(&field).is_some_and(|it| it.is_default(before))
            }
            None => edit.verb == Verb::Replace && is_replaced(target, &field, &edit.before),
        };
        if is_reset && !is_unset(before) {
            set(&mut reset, &field, Value::Null);
        }
    }
    reset
}

fn is_replaced(target: &Target, field: &[String], before: &Value) -> bool {
    let name = &field[0];
    let is_taken = match &target.member {
        Some(member) => member == name,
        None => target.resource.puts.iter().any(|put| put.body.at(field).is_some()),
    };
    let is_identity = target.object.is(PORT) && ["port", "switchId", "groupId"].contains(&name.as_str());
    let is_idle = name == PPPOE_AGENT && is_off(&before[name]);
    is_taken && is_setting(field) && !is_identity && !is_idle && !target.kept.contains(name)
}

fn derived(resource: &Resource, edit: &Edit) -> Vec<Path> {
    let mut derived = Vec::new();
    if matches!(edit.verb, Verb::Create | Verb::Delete) {
        let is_created = |field: &Path| resource.creates.iter().any(|create| create.body.at(field).is_some());
        let members = names(&[&edit.before, &edit.written]).into_iter().map(|name| vec![name.clone()]);
        let is_reported =
            |field: &Path| resource.shape.names(field) && !resource.can_write(field) && !is_created(field);
        return members.filter(is_reported).collect();
    }
    let changes = |field: &[String]| edit.intended(field).is_some_and(|to| !same(to, at(&edit.before, field)));
    let group = vec!["apGroupId".to_owned()];
    if edit.object.is(AP) && is_unset(at(&edit.written, &group)) && (changes(&["zoneId".into()]) || changes(&group)) {
        derived.push(group);
    }
    if edit.verb == Verb::Replace && resource.puts.iter().any(|put| put.variant.is_some()) {
        let implied = TYPE_MEMBERS.into_iter().filter(|name| edit.written.get(name).is_none());
        derived.extend(implied.map(|name| vec![name.to_owned()]));
    }
    // The controller fills in the other half of a reference.
    for field in leaves(&[&edit.written]).into_iter().filter(|field| field.len() > 1 && changes(field)) {
        let (parent, name) = field.split_at(field.len() - 1);
        let other = match name[0].as_str() {
            "id" => [parent, &["name".into()]].concat(),
            "name" => [parent, &["id".into()]].concat(),
            _ => continue,
        };
        if has(&edit.before, &other) && !has(&edit.written, &other) {
            derived.push(other);
        }
    }
    derived
}

/// Why this edit cannot be undone, or not wholly. It becomes final if half an undo would do harm.
fn judge(target: &Target, edit: &mut Edit) -> Option<String> {
    let resource = &*target.resource;
    let writer = Writer { resource, object: &edit.object };
    let refusal = match edit.verb {
        Verb::Create if resource.delete.is_some() => return None,
        Verb::Create => "The controller has no request that deletes what it creates.".to_owned(),
        Verb::Delete if edit.object.is(WLAN) && edit.before["dpsk"]["dpskEnabled"] == true => {
            match writer.recreate(&edit.before) {
                Ok(_) if !has_only_dpsks(&edit.before) => return Some(DPSKS_LOST.into()),
                Ok(_) => format!("{DPSKS_LOST} It has no passphrase, and cannot be created again without one."),
                Err(reason) => format!("{DPSKS_LOST} {reason}"),
            }
        }
        Verb::Delete => writer.recreate(&edit.before).err()?,
        Verb::Patch | Verb::Replace => {
            let lost = overwritten_secrets(target, edit);
            let left = edit.applied_to(edit.before.clone())?;
            match writer.write(&left, &edit.before, &[]) {
                _ if !lost.is_empty() => format!("It overwrites {}, which no read gives.", listed(&lost)),
                Err(needed) => needed.to_string(),
                Ok(_) if edit.before[SUPPORT] == "SmartClientOnly" && left[SUPPORT] != edit.before[SUPPORT] => {
                    return Some(SMART_CLIENT.into());
                }
                Ok(_) => {
                    let is_unread = |field: &Path| resource.shape.at(field).is_none() && resource.can_write(field);
                    let mut unread = edit.hidden.clone();
                    unread.retain(|field| is_setting(field) && is_unread(field) && had_parent(edit, field));
                    let unread = (!unread.is_empty()).then(|| listed(&unread))?;
                    return Some(format!("Undo cannot restore {unread}, which no read gives."));
                }
            }
        }
    };
    edit.is_final = true;
    Some(refusal)
}

/// DPSK can be turned on only once a WLAN exists, and until then the WLAN would need a key that nobody chose.
fn has_only_dpsks(wlan: &Value) -> bool {
    let encryption = &wlan["encryption"];
    let is_wpa = encryption["method"].as_str().is_some_and(|method| method.starts_with("WPA"));
    let is_enterprise = wlan["type"].as_str().is_some_and(|kind| kind.contains("8021X"));
    is_wpa && !is_enterprise && is_unset(&encryption["passphrase"]) && is_unset(&encryption["saePassphrase"])
}

fn had_parent(edit: &Edit, field: &[String]) -> bool {
    field.len() == 1 || !is_unset(at(&edit.before, &field[..field.len() - 1]))
}

fn overwritten_secrets(target: &Target, edit: &Edit) -> Vec<Path> {
    let Resource { shape, .. } = &*target.resource;
    let bodies: Vec<&Shape> = target.resource.writers().map(|writer| &writer.body).collect();
    let unread = bodies.into_iter().flat_map(|body| unread_secrets(&edit.before, body, shape));
    let mut lost: IndexSet<_> = unread.map(|secret| secret.field).collect();
    // With no schema, only the request shows that there is such a field.
    let is_undescribed_secret = |field: &&Path| is_secret(field) && !shape.is_described() && had_parent(edit, field);
    lost.extend(edit.hidden.iter().filter(is_undescribed_secret).cloned());
    let is_replaced =
        |field: &Path| edit.verb == Verb::Replace && target.member.as_ref().is_none_or(|it| *it == field[0]);
    let is_written = |field: &Path| patched(&edit.written, field).is_some();
    lost.into_iter().filter(|field| is_replaced(field) || is_written(field)).collect()
}
