//! A walk over every changing operation of a wireless document: each is kept, acts on the network, or is refused.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Map, Value, json};
use sz_mcp::simulator::{Options, Simulator};

use super::client::{Admin, FIRST_AP, WIRELESS, existing_path, list, small, text, with, with_started};
use super::documents::{SERVICES, body, fetch, flatten, is_query, items, members, operations, success};
use crate::support::shared;

/// These leave the configuration as it is. The tests of each job check what they do.
const ACTIONS: [&str; 5] = ["/alert/alarm/", "/clients/", "/reboot", "FileCapture", "/apPacketCapture/stop"];
/// Unless they are required: the controller writes these itself, or they must name something that exists.
#[rustfmt::skip]
const NOT_SENT: [&str; 17] = [
    "id", "profileId", "poolId", "hostId", "spaceId", "createDateTime", "modifiedDateTime", "creatorId", "modifierId",
    "creatorUsername", "modifierUsername", "domainId", "parentDomainId", "apGroupId", "firewallProfileId",
    "precedenceProfileId", "wlanGroupIds",
];
const ROGUE: &str = "06:00:5E:00:00:01";

struct Walk<'a> {
    admin: &'a Admin,
    document: &'a Value,
    /// By method and path, with `{}` for each parameter.
    operations: BTreeMap<(String, String), &'a Value>,
    /// The path of an object in each collection that the walk has gone through.
    objects: HashMap<String, String>,
    serial: usize,
}

type Failure = String;
const UNCHANGED: &str = "nothing changed";

impl<'a> Walk<'a> {
    fn operation(&self, method: &str, template: &str) -> Option<&'a Value> {
        self.operations.get(&(method.to_owned(), template.to_owned())).copied()
    }

    /// A value with every field, which differs from the last one in each field that can differ.
    fn made_up(&self, schema: &Value) -> Value {
        let schema = flatten(self.document, schema);
        let bound = |keyword: &str, otherwise| schema[keyword].as_f64().map_or(otherwise, |bound| bound as i64);
        if let Some(choices) = schema["enum"].as_array() {
            return choices[self.serial % choices.len()].clone();
        }
        match schema["type"].as_str() {
            Some("array") => (0..bound("minItems", 1).max(1)).map(|_| self.made_up(&schema["items"])).collect(),
            Some("boolean") => json!(self.serial.is_multiple_of(2)),
            Some("integer" | "number") => {
                let least = bound("minimum", 1);
                json!(least + self.serial as i64 % (bound("maximum", least + 9999).saturating_sub(least).min(9999) + 1))
            }
            Some("string") => {
                let text = format!("{:x>1$}", self.serial, bound("minLength", 2).max(2) as usize);
                json!(text[text.len().saturating_sub(bound("maxLength", 99) as usize)..])
            }
            _ => members(&schema["properties"]).map(|(name, field)| (name, self.made_up(field))).collect(),
        }
    }

    fn id(&self, collection: &str) -> &str {
        last(&self.objects[collection])
    }

    /// A body that passes the schema and names objects that exist.
    async fn body_for(&mut self, method: &str, template: &str, path: &str) -> Result<Value, Failure> {
        self.serial += 1;
        let schema = body(self.operation(method, template).unwrap());
        if schema.is_null() {
            return Ok(Value::Null);
        }
        let mut body = self.made_up(schema);
        let required = flatten(self.document, schema)["required"].clone();
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|name, _| !NOT_SENT.contains(&name.as_str()) || items(&required).any(|it| it == name));
            fields.retain(|name, _| name != "dpsk" || method != "post");
        }
        let mac = format!("00:00:5E:AA:{:02X}:{:02X}", self.serial / 256, self.serial % 256);
        let client = json!({"mac": mac, "apMac": FIRST_AP});
        let mut known = json!({
            "id": last(path), "mac": mac, "apMac": FIRST_AP, "apMacs": ["00:00:5E:00:53:04"], "rogueMacList": [ROGUE],
            "clientList": [client], "blockClientList": [client], "memberList": [{"apMac": "00:00:5E:00:53:02"}],
            "firmwareVersion": "7.0.0.0.1404", "zoneId": self.id("/rkszones"), "amount": 1,
            "sciEnabled": true, "enabledBonjourGateway": true,
            "authServiceOrProfile": {"throughController": false, "name": "Staff RADIUS"},
            "serviceCertificates": [{"service": "HOTSPOT", "certificate": {"name": "Default Certificate"}}],
        });
        match template {
            "/dpProfileSettings/{}" => known["dpKey"] = json!(last(path)),
            "/controlPlanes/ipSupport" => known["ipMode"] = json!("IPV4_IPV6"),
            "/applications" => return Ok(json!({"applicationName": "Web", "logLevel": "DEBUG"})),
            "/aps/move" => known["targetZoneId"] = json!(self.admin.id("/rkszones", "Cork Office").await),
            "/rkszones/{}/wlangroups/{}/members" => {
                known["id"] = json!(last(&self.create("/rkszones/{}/wlans").await?))
            }
            "/rkszones/{}/wlans/{}/dpsk" => known["idList"] = json!([last(&self.create(template).await?)]),
            "/alert/alarm/ack" | "/alert/alarm/clear" => known["idList"] = json!([self.alarm().await]),
            "/certstore/setting" | "/certstore/setting/serviceCertificates" => {
                let certificate = self.create("/certstore/certificate").await?;
                let name = self.admin.get(&certificate).await["name"].clone();
                known["serviceCertificates"][0]["certificate"] = json!({"name": name});
                if body.is_array() {
                    return Ok(known["serviceCertificates"].take());
                }
            }
            _ => {}
        }
        for (name, value) in members(&known) {
            if let Some(field) = body.get_mut(name) {
                *field = value.clone();
            }
        }
        Ok(body)
    }

    async fn alarm(&self) -> String {
        text(&self.admin.query("POST /alert/alarm/list", json!({})).await[0]["id"])
    }

    async fn send(&self, method: &str, path: &str, body: Value) -> Result<Value, Failure> {
        let reply = self.admin.send(&format!("{} {path}", method.to_uppercase()), body).await;
        match reply.status {
            ..300 => Ok(reply.json()),
            status => Err(format!("{status} for {method} {path}: {}", reply.json()["message"])),
        }
    }

    /// A path with real ids.
    async fn path(&mut self, template: &str) -> Result<String, Failure> {
        let Some((collection, rest)) = template.rsplit_once("/{}") else { return Ok(template.to_owned()) };
        let id = match last(collection) {
            "apmodel" => "R650".to_owned(),
            "aps" | "byApMac" => FIRST_AP.to_owned(),
            "members" if collection.contains("apgroups") => "00:00:5E:00:53:04".to_owned(),
            "byZoneId" => self.id("/rkszones").to_owned(),
            "alarm" => self.alarm().await,
            "clone" | "priorityUp" | "priorityDown" | "external" | "internal" | "smartClientOnly" => {
                last(&Box::pin(self.object(parent(collection))).await?).to_owned()
            }
            _ => last(&Box::pin(self.object(collection)).await?).to_owned(),
        };
        Ok(format!("{}/{id}{rest}", Box::pin(self.path(collection)).await?))
    }

    /// The object that the walk changes in this collection: a new one, or the first where none can be made.
    async fn object(&mut self, collection: &str) -> Result<String, Failure> {
        if !self.objects.contains_key(collection) {
            let path = match self.creator(collection) {
                Some(_) => Box::pin(self.create(collection)).await?,
                None => existing_path(&self.admin.simulator.configuration(), &format!("{collection}/{{}}")),
            };
            self.objects.insert(collection.to_owned(), path);
        }
        Ok(self.objects[collection].clone())
    }

    /// The POST that makes what a collection holds, or what its deletes reach.
    fn creator(&self, collection: &str) -> Option<String> {
        let zoned = collection.replace("/rkszones/", "/rkszones/{}/").replace("bondPortProfiles", "profile/bondPort");
        let typed = ["batchGenUnbound", "byZoneId/{}", "radius", "internal", "generate", "backup"];
        let mut templates =
            typed.map(|kind| format!("{collection}/{kind}")).into_iter().chain([collection.into(), zoned]);
        templates.find(|template| self.operation("post", template).is_some())
    }

    /// Gives the new object's path.
    async fn create(&mut self, collection: &str) -> Result<String, Failure> {
        let template = self.creator(collection).ok_or(format!("nothing creates in {collection}"))?;
        let path = Box::pin(self.path(&template)).await?;
        let mut body = Box::pin(self.body_for("post", &template, &path)).await?;
        if template == "/rkszones/{}/wlans/{}/dpsk/batchGenUnbound" {
            self.send("patch", parent(parent(&path)), json!({"dpsk": {"dpskEnabled": true}})).await?;
            body = json!({"amount": 1});
        }
        let before = (!self.gives_id(&template)).then(|| self.admin.simulator.configuration());
        let reply = self.send("post", &path, body).await?;
        let Some(before) = before else {
            return Ok(format!(
                "{}/{}",
                Box::pin(self.path(collection)).await?,
                reply["id"].as_str().ok_or("it gave no id")?
            ));
        };
        let after = self.admin.simulator.configuration().0;
        after.into_keys().find(|path| !before.0.contains_key(path)).ok_or(format!("POST {path} added nothing"))
    }

    /// The path to read and the pointer into its reply, where a GET of this path or of one above shows it.
    fn reader(&self, template: &str, path: &str) -> Option<(String, String)> {
        let mut above = (template, path);
        while !above.0.is_empty() {
            if let Some(read) = self.operation("get", above.0) {
                let pointer = &template[above.0.len()..];
                let reply = flatten(self.document, &success(read).1["schema"]);
                let part = pointer
                    .split('/')
                    .skip(1)
                    .try_fold(reply, |part, name| Some(flatten(self.document, part["properties"].get(name)?)))?;
                let is_page = part["properties"]["list"].is_object();
                return (!is_page).then(|| (above.1.to_owned(), pointer.to_owned()));
            }
            above = (parent(above.0), parent(above.1));
        }
        None
    }

    /// Writes every field of the nearest object, so that a delete has something to take away.
    async fn fill(&mut self, template: &str) -> Result<(), Failure> {
        let mut above = template;
        while !above.is_empty() {
            if let Some(method) = ["patch", "put"].into_iter().find(|method| self.operation(method, above).is_some()) {
                let path = self.path(above).await?;
                let body = self.body_for(method, above, &path).await?;
                return self.send(method, &path, body).await.map(drop);
            }
            above = parent(above);
        }
        Ok(())
    }

    async fn try_change(&mut self, method: &str, template: &str) -> Result<(), Failure> {
        let path = self.path(template).await?;
        let body = self.body_for(method, template, &path).await?;
        let collection = template.strip_suffix("/{}").unwrap_or(template);
        match (method, template) {
            (_, "/rkszones/{}/wlans/{}/dpsk/upload") => return self.upload_keys().await,
            (_, "/rkszones/{}/wlans/{}/dpsk/batchGenUnbound") => return self.create(parent(template)).await.map(drop),
            (_, "/rkszones/{}/apgroups/{}/members/{}") => {
                let group = parent(parent(&path));
                let group = match method {
                    "delete" => last(group).to_owned(),
                    _ => self.admin.id(parent(group), "default").await,
                };
                let move_there = json!({"zoneId": self.id("/rkszones"), "apGroupId": group});
                self.send("patch", &format!("/aps/{}", last(&path)), move_there).await?;
            }
            ("delete", "/profiles/vdp/{}") => return self.check_deleted(&path, &path, body).await,
            ("delete", _) if self.creator(collection).is_some() && !template.ends_with("/qosMaps") => {
                let doomed = self.create(collection).await?;
                let id = last(&doomed);
                return match (template == collection, body["list"].is_array()) {
                    (true, true) => self.check_deleted(&doomed, &path, json!({"list": [{"id": id}]})).await,
                    (true, false) => self.check_deleted(&doomed, &path, json!({"idList": [id]})).await,
                    (false, _) => self.check_deleted(&doomed, &format!("{}/{id}", parent(&path)), Value::Null).await,
                };
            }
            ("delete", _) => self.fill(template).await?,
            ("post", _) if self.gives_id(template) => {
                let homes = [(template, path.as_str()), (parent(template), parent(&path))];
                let is_read =
                    |(template, _): &(&str, &str)| self.operation("get", &format!("{template}/{{}}")).is_some();
                if let Some((_, home)) = homes.into_iter().find(is_read) {
                    let created = self.send(method, &path, body.clone()).await?;
                    let id = created["id"].as_str().ok_or("it gave no id")?;
                    return shows(&self.send("get", &format!("{home}/{id}"), Value::Null).await?, &body);
                }
            }
            _ => {}
        }
        let has_own_form =
            ["/members", "/dpsk", "/apList", "/certstore/setting"].iter().any(|end| template.ends_with(end));
        let is_shown_as_sent = (method == "delete" || body.is_object()) && !has_own_form;
        let reader = self.reader(template, &path).filter(|_| is_shown_as_sent);
        let Some((read, pointer)) = reader else { return self.check_in_snapshot(method, &path, body).await };
        let part = async || -> Result<Value, Failure> {
            Ok(self.send("get", &read, Value::Null).await?.pointer(&pointer).cloned().unwrap_or_default())
        };
        let before = part().await?;
        self.send(method, &path, body.clone()).await?;
        let after = part().await?;
        match method {
            "delete" if is_unset(&before) || !is_unset(&after) => Err(format!("it went from {before} to {after}")),
            "delete" => Ok(()),
            _ => shows(&after, &body),
        }
    }

    fn gives_id(&self, template: &str) -> bool {
        let (status, reply) = success(self.operation("post", template).unwrap());
        status != "204" && flatten(self.document, &reply["schema"])["properties"]["id"].is_object()
    }

    async fn check_deleted(&self, object: &str, path: &str, body: Value) -> Result<(), Failure> {
        let status = async || self.admin.send(&format!("GET {object}"), Value::Null).await.status;
        if status().await != 200 {
            return self.check_in_snapshot("delete", path, body).await;
        }
        self.send("delete", path, body).await?;
        match status().await {
            403 => Ok(()),
            status => Err(format!("{status} after its delete")),
        }
    }

    /// For a change that no GET shows in the form in which it was sent.
    async fn check_in_snapshot(&self, method: &str, path: &str, body: Value) -> Result<(), Failure> {
        let before = self.admin.simulator.configuration();
        self.send(method, path, body).await?;
        if self.admin.simulator.configuration() == before { Err(UNCHANGED.into()) } else { Ok(()) }
    }

    async fn upload_keys(&mut self) -> Result<(), Failure> {
        let keys = parent(&self.create("/rkszones/{}/wlans/{}/dpsk").await?).to_owned();
        let url = format!("{}{WIRELESS}{keys}/upload?serviceTicket={}", self.admin.simulator.url(), self.admin.ticket);
        let form = "--b\r\nContent-Disposition: form-data; name=\"uploadFile\"\r\n\r\nUser\nuploaded\r\n--b--\r\n";
        self.admin.http.post(url).content_type("multipart/form-data; boundary=b").send_body(form).await.unwrap();
        let is_kept = list(&self.admin.get(&keys).await).iter().any(|key| key["userName"] == "uploaded");
        if is_kept { Ok(()) } else { Err("the key is not listed".into()) }
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

fn last(path: &str) -> &str {
    path.rsplit('/').next().unwrap()
}

fn is_unset(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(|fields| fields.values().all(is_unset))
}

/// Each field that was sent and that the reply has must hold what was sent, and there must be some.
fn shows(shown: &Value, sent: &Value) -> Result<(), Failure> {
    fn holds(shown: &Value, sent: &Value) -> bool {
        match (shown, sent) {
            (Value::Object(shown), Value::Object(sent)) => {
                sent.iter().all(|(name, sent)| shown.get(name).is_none_or(|shown| holds(shown, sent)))
            }
            (Value::Array(shown), Value::Array(sent)) => {
                shown.len() == sent.len() && shown.iter().zip(sent).all(|(shown, sent)| holds(shown, sent))
            }
            _ => shown == sent,
        }
    }
    let common: Map<_, _> =
        members(sent).filter_map(|(name, _)| Some((name.clone(), shown.get(name)?.clone()))).collect();
    let lost: Vec<_> = common.iter().filter(|(name, shown)| !holds(shown, &sent[name])).collect();
    if common.is_empty() || !lost.is_empty() {
        Err(format!("of {} fields, it shows {lost:?}", common.len()))
    } else {
        Ok(())
    }
}

/// How many operations keep their change and how many only act, and then each that is refused as not modelled.
async fn walk(admin: &Admin) -> String {
    let document = fetch(admin, SERVICES[0].1).await;
    let bare = |path: &str| {
        path.split('/').map(|it| if it.starts_with('{') { "{}" } else { it }).collect::<Vec<_>>().join("/")
    };
    let all = operations(&document).map(|(method, path, operation)| ((method.clone(), bare(path)), operation));
    let zone = admin.first_zone().await;
    let objects = HashMap::from([("/rkszones".to_owned(), zone)]);
    let mut walk = Walk { admin, document: &document, operations: all.collect(), objects, serial: 0 };

    let mut changes: Vec<_> = walk
        .operations
        .iter()
        .filter(|((method, _), it)| method != "get" && !is_query(it))
        .map(|(key, _)| key.clone())
        .collect();
    changes.retain(|(_, template)| !template.ends_with("/apPacketCapture/download"));
    changes.sort_by_key(|(method, template)| (method == "delete", template.clone()));
    let mut kept = 0;
    let mut actions = 0;
    let mut refused = Vec::new();
    let mut failures = Vec::new();
    for (method, template) in changes {
        let line = format!("{} {template}", method.to_uppercase());
        // An operation that is not modelled says so before it looks at ids or a body.
        let takes_input = !body(walk.operation(&method, &template).unwrap()).is_null() || template.contains("{}");
        if takes_input {
            let status = admin.send(&line.replace("{}", "none"), json!("none")).await.status;
            assert!(status >= 400, "{line} took an unknown id or a bad body");
            if status == 501 {
                refused.push(line);
                continue;
            }
        }
        let is_action = ACTIONS.iter().any(|part| template.contains(part));
        match walk.try_change(&method, &template).await {
            Err(failure) if failure.starts_with("501 ") && !takes_input => refused.push(line),
            Ok(()) if !is_action => kept += 1,
            Err(failure) if is_action && failure == UNCHANGED => actions += 1,
            outcome => failures
                .push(format!("{line}: {}", outcome.err().unwrap_or("an action changed the configuration".into()))),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    format!("{kept} kept, {actions} actions, {} refused\n{}", refused.len(), refused.join("\n"))
}

#[test]
fn every_built_in_change_is_kept() {
    with(Options { aps: 12, clients: 12, ..small() }, async |admin| {
        assert_eq!(walk(admin).await, "43 kept, 8 actions, 0 refused\n");
    });
}

fn walk_the_vendors(name: &str, expected: &str) {
    let Some(spec) = shared::path(&format!("smartzone/{name}")) else { return };
    let simulator = Simulator::start(Options { spec: Some(spec), aps: 12, clients: 12, ..small() }).unwrap();
    // The client speaks this version, whichever the document describes.
    simulator.set_versions(&["v13_1"]);
    with_started(simulator, async |admin| {
        let report = walk(admin).await;
        assert_eq!(report.lines().next(), Some(expected), "{report}");
    });
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn every_change_of_release_7_is_kept_or_refused() {
    walk_the_vendors("wsg-v13_1.json", "657 kept, 11 actions, 43 refused");
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn every_change_of_release_6_is_kept_or_refused() {
    walk_the_vendors("wsg-v11_1.json", "650 kept, 11 actions, 45 refused");
}
