//! Makes up valid changes from the schemas of a wireless Swagger document, for objects that a simulator holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use sz_mcp::catalog::resources::Reach;
use sz_mcp::catalog::{Catalog, Document, classify};
use sz_mcp::config::Limits;
use sz_mcp::model::Surface::Wsg;
use sz_mcp::reversal::ApiCall;
use sz_mcp::simulator::Configuration;

/// Unless they are required: the controller writes these itself, or they must name something that exists.
#[rustfmt::skip]
const NOT_SENT: [&str; 21] = [
    "id", "profileId", "poolId", "hostId", "spaceId", "tenantId", "createDateTime", "modifiedDateTime", "creatorId",
    "modifierId", "creatorUsername", "modifierUsername", "lastModifiedBy", "lastModifiedOn", "information", "domainId",
    "parentDomainId", "zoneId", "apGroupId", "precedenceProfileId", "wlanGroupIds",
];

/// The controller moves only APs that are connected.
const CONNECTED_AP: &str = "00:00:5E:00:53:01";

#[derive(Clone, Debug)]
pub struct Operation {
    pub method: String,
    /// With `*` for each id.
    pub pattern: String,
    pub reach: Reach,
    body: Value,
}

impl Operation {
    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.pattern)
    }
}

pub fn catalog_of(wsg: &[u8], switchm: Option<&[u8]>) -> Catalog {
    let parse = |source| Arc::new(Document::parse(source, &Limits::default()).unwrap());
    Catalog { wsg: Some(parse(wsg)), switchm: switchm.map(parse) }
}

/// Every operation that changes something, but for logon and logoff.
pub fn changing_operations(document: &Value, catalog: &Catalog, surface: sz_mcp::model::Surface) -> Vec<Operation> {
    let mut operations = Vec::new();
    for (template, item) in document["paths"].as_object().unwrap() {
        let starred: Vec<_> = template.split('/').map(|it| if it.starts_with('{') { "*" } else { it }).collect();
        let pattern = starred.join("/");
        for (method, definition) in item.as_object().unwrap() {
            let method = method.to_uppercase();
            if pattern == "/serviceTicket" || !classify(surface, &method, &pattern, catalog.document(surface)).changes {
                continue;
            }
            let parameters = definition["parameters"].as_array().unwrap();
            let body = parameters.iter().find(|it| it["in"] == "body").map_or(Value::Null, |it| it["schema"].clone());
            let reach = catalog.meaning(surface, &method, &pattern).unwrap().meaning.reach.clone();
            operations.push(Operation { method, pattern: pattern.clone(), reach, body });
        }
    }
    operations.sort_by_key(|operation| (operation.pattern.clone(), operation.method.clone()));
    operations
}

pub struct Generator {
    definitions: Value,
    /// Those that can always be undone, but for the upload of DPSKs, which takes a file.
    pub operations: Vec<Operation>,
    pub random: fastrand::Rng,
    /// The path of each object that exists, with how much is set on it.
    objects: BTreeMap<String, usize>,
    /// Paths that only some objects can have: a WLAN with DPSKs on, and an AP in a group that it can leave.
    dpsk_wlan: Option<String>,
    membership: Option<String>,
    /// The objects that others refer to, by pattern. Undo does not repair references to a deleted one, so they stay.
    referred_to: BTreeMap<&'static str, String>,
    is_deleting: bool,
    serial: usize,
    /// The chance that an optional field is sent.
    fullness: f64,
}

impl Generator {
    pub fn new(source: &[u8], catalog: &Catalog, seed: u64) -> Generator {
        let mut document: Value = serde_json::from_slice(source).unwrap();
        let mut operations = changing_operations(&document, catalog, Wsg);
        operations.retain(|operation| operation.reach == Reach::Whole && !operation.pattern.ends_with("/upload"));
        let random = fastrand::Rng::with_seed(seed);
        let definitions = document["definitions"].take();
        Generator {
            definitions,
            operations,
            random,
            objects: BTreeMap::new(),
            dpsk_wlan: None,
            membership: None,
            referred_to: BTreeMap::new(),
            is_deleting: false,
            serial: 0,
            fullness: 1.0,
        }
    }

    /// Call this first, and again after an undo, which gives some objects new ids.
    pub fn look_at(&mut self, configuration: &Configuration) {
        self.objects = configuration.0.iter().map(|(path, fields)| (path.clone(), fields.to_string().len())).collect();
        let mut all = configuration.0.iter();
        self.dpsk_wlan = all.clone().find(|(_, it)| it["dpsk"]["dpskEnabled"] == true).map(|(path, _)| path.clone());
        self.membership = all.find_map(|(_, ap)| {
            let group = format!("/rkszones/{}/apgroups/{}", ap["zoneId"].as_str()?, ap["apGroupId"].as_str()?);
            let mac = ap["mac"].as_str()?;
            (configuration.0.get(&group)?["name"] != "default").then(|| format!("{group}/members/{mac}"))
        });
        for pattern in ["/firewallProfiles/*", "/certstore/certificate/*"] {
            if !self.referred_to.contains_key(pattern) {
                let first = self.id(pattern);
                self.referred_to.extend(first.map(|id| (pattern, id)));
            }
        }
    }

    /// Lets later changes follow one that was made. `created` is the path of what it created.
    pub fn note(&mut self, call: &ApiCall, created: Option<String>) {
        self.objects.extend(created.map(|path| (path, usize::MAX)));
        if call.method != "DELETE" {
            return;
        }
        let listed =
            call.body.iter().flat_map(|body| [&body["idList"][0], &body["list"][0]["id"]]).find_map(Value::as_str);
        let (collection, id) = listed.map_or((parent(&call.path), last(&call.path)), |id| (&call.path, id));
        let is_gone = |path: &str| path.strip_prefix(collection).is_some_and(|rest| rest.split('/').any(|it| it == id));
        if listed.is_some() || id.contains(['-', ':']) || id.parse::<u64>().is_ok() {
            self.objects.retain(|path, _| !is_gone(path));
        }
    }

    pub fn any(&mut self) -> Operation {
        self.operations[self.random.usize(..self.operations.len())].clone()
    }

    /// One on the same kind of object, so that changes pile up on it.
    pub fn near(&mut self, operation: &Operation) -> Operation {
        let kind = |it: &Operation| {
            it.pattern.trim_start_matches("/rkszones/*/").split('*').next().unwrap().trim_end_matches('/').to_owned()
        };
        let wanted = kind(operation);
        let is_near = |it: &&Operation| {
            kind(it) == wanted && (it.method != "DELETE" || it.pattern.ends_with('*') || self.serial.is_multiple_of(4))
        };
        let near: Vec<_> = self.operations.iter().filter(is_near).collect();
        self.random.choice(near).unwrap_or(operation).clone()
    }

    /// A request with some of the optional fields. `None` if there is no object for it.
    pub fn call(&mut self, operation: &Operation) -> Option<ApiCall> {
        self.fullness = [0.15, 0.5, 0.9][self.random.usize(..3)];
        self.made(operation)
    }

    /// The same with every field, to give later changes something to overwrite and unset.
    pub fn full_call(&mut self, operation: &Operation) -> Option<ApiCall> {
        self.fullness = 1.0;
        self.made(operation)
    }

    fn made(&mut self, operation: &Operation) -> Option<ApiCall> {
        self.serial += 1;
        self.is_deleting = operation.method == "DELETE";
        let path = match operation.pattern.as_str() {
            "/rkszones/*/apgroups/*/members/*" => self.membership.clone()?,
            "/rkszones/*/wlans/*/dpsk/batchGenUnbound" => format!("{}/dpsk/batchGenUnbound", self.dpsk_wlan.as_ref()?),
            "/rkszones/*/aaa" => parent(parent(&self.object("/rkszones/*/aaa/*/*")?)).to_owned(),
            bulk if self.is_deleting && !operation.body.is_null() && !bulk.ends_with('*') => {
                parent(&self.object(&format!("{bulk}/*"))?).to_owned()
            }
            pattern => self.path(pattern)?,
        };
        let body = if operation.body.is_null() { None } else { Some(self.body(operation, &path)?) };
        Some(ApiCall::new(Wsg, &operation.method, path, body))
    }

    /// An existing object whose path fits: mostly the one with most set on it.
    fn object(&mut self, pattern: &str) -> Option<String> {
        let fits = |path: &str| {
            let mut segments = path.split('/');
            pattern.split('/').all(|it| segments.next().is_some_and(|own| it == "*" || it == own))
                && segments.next().is_none()
        };
        let must_stay = |path: &str| self.is_deleting && self.referred_to.values().any(|id| id == last(path));
        let prefix = pattern.split('*').next().unwrap();
        let near = self.objects.range(prefix.to_owned()..).take_while(|(path, _)| path.starts_with(prefix));
        let fitting: Vec<_> = near.filter(|(path, _)| fits(path) && !must_stay(path)).collect();
        let fullest = fitting.iter().max_by_key(|(_, size)| **size).copied();
        let chosen =
            if self.fullness == 1.0 || self.random.f64() < 0.7 { fullest } else { self.random.choice(fitting) };
        chosen.map(|(path, _)| path.clone())
    }

    fn id(&mut self, pattern: &str) -> Option<String> {
        Some(last(&self.object(pattern)?).to_owned())
    }

    fn path(&mut self, pattern: &str) -> Option<String> {
        let Some((collection, rest)) = pattern.rsplit_once("/*") else { return Some(pattern.to_owned()) };
        let object = match last(collection) {
            "apmodel" => format!("{}/R650", self.path(collection)?),
            "byApMac" => format!("{collection}/{}", self.id("/aps/*")?),
            "byZoneId" => format!("{collection}/{}", self.id("/rkszones/*")?),

            "external" | "internal" | "smartClientOnly" => {
                let portal = self.object(&format!("{}/*", parent(collection)))?;
                format!("{}/{}/{}", parent(&portal), last(collection), last(&portal))
            }
            "aaa" => self.object("/rkszones/*/aaa/*/*").map(|it| format!("{}/{}", parent(parent(&it)), last(&it)))?,
            _ => self.object(&format!("{collection}/*"))?,
        };
        Some(object + rest)
    }

    fn body(&mut self, operation: &Operation, path: &str) -> Option<Value> {
        let schema = self.resolved(&operation.body);
        let mut body = self.value(&schema);
        let is_required = |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        let Some(fields) = body.as_object_mut() else { return Some(self.certificates().unwrap_or(body)) };
        fields.retain(|name, _| !NOT_SENT.contains(&name.as_str()) || is_required(name));
        fields.retain(|name, _| name != "dpsk" || operation.method != "POST");

        let zone = path.split('/').nth(2).unwrap_or_default();
        let mac = format!("00:00:5E:AA:{:02X}:{:02X}", self.serial / 256, self.serial % 256);
        for name in schema["properties"].as_object()?.keys() {
            let is_sent = fields.contains_key(name);
            let value = match (name.as_str(), operation.pattern.as_str()) {
                ("idList" | "list", _) if operation.method == "DELETE" => {
                    let is_typed = path.ends_with("/aaa");
                    let id = self.id(&if is_typed { format!("{path}/*/*") } else { format!("{path}/*") })?;
                    if name == "list" { json!([{"id": id}]) } else { json!([id]) }
                }
                ("id", "/rkszones/*/wlangroups/*/members") => json!(self.id(&format!("/rkszones/{zone}/wlans/*"))?),
                ("id", _) if is_sent || operation.method == "DELETE" => json!(last(path)),
                ("zoneId", _) if is_sent => json!(self.id("/rkszones/*")?),
                ("domainId", _) if is_sent => json!(self.id("/domains/*")?),
                ("dpKey", "/dpProfileSettings/*") => json!(last(path)),
                ("dpKey", "/dpProfileSettings") => json!(format!("dp-{}", self.serial)),
                ("mac", _) => json!(mac),
                ("oui", _) => json!(mac[9..]),
                // Omitted, it takes a default that no schema gives, which is a conflict if the read-back is lost.
                ("countryCode", _) if operation.method == "PUT" => json!("IE"),
                ("amount", _) => json!(2),
                ("apMacs", _) => json!([CONNECTED_AP]),
                ("targetZoneId", _) => json!(self.id("/rkszones/*")?),

                ("blockClientList", _) => json!([{"mac": mac, "apMac": self.id("/aps/*")?}]),
                ("serviceCertificates", _) => self.certificates()?,
                ("firewallProfileId", _) if is_sent => json!(self.referred_to.get("/firewallProfiles/*")),
                ("authServiceOrProfile", _) if is_sent => {
                    json!({"throughController": false, "id": self.id(&format!("/rkszones/{zone}/aaa/radius/*"))?})
                }
                ("targetApGroupId" | "passphraseList", _) => Value::Null,
                // Without one, nothing could tell this object from the next.
                ("name" | "profileName" | "poolName" | "taskName" | "ftpName" | "description", _)
                    if operation.method != "PATCH" =>
                {
                    json!(format!("n{}", self.serial))
                }
                _ => continue,
            };
            fields.insert(name.clone(), value);
        }
        fields.retain(|_, value| !value.is_null());
        Some(body)
    }

    fn certificates(&self) -> Option<Value> {
        Some(json!([{"service": "HOTSPOT", "certificate": {"id": self.referred_to.get("/certstore/certificate/*")?}}]))
    }

    fn resolved(&self, schema: &Value) -> Value {
        if let Some(reference) = schema["$ref"].as_str() {
            return self.resolved(&self.definitions[last(reference)]);
        }
        let Some(parts) = schema["allOf"].as_array() else { return schema.clone() };
        let mut properties = Map::new();
        let mut required = Vec::new();
        for part in parts.iter().map(|part| self.resolved(part)) {
            properties.extend(part["properties"].as_object().cloned().unwrap_or_default());
            required.extend(part["required"].as_array().cloned().unwrap_or_default());
        }
        json!({"properties": properties, "required": required})
    }

    fn value(&mut self, schema: &Value) -> Value {
        let bound = |keyword: &str, otherwise| schema[keyword].as_f64().map_or(otherwise, |bound| bound as i64);
        if let Some(choices) = schema["enum"].as_array() {
            return choices[self.random.usize(..choices.len())].clone();
        }
        match schema["type"].as_str() {
            Some("array") => {
                let item = self.resolved(&schema["items"]);
                (0..bound("minItems", 1).max(1)).map(|_| self.value(&item)).collect()
            }
            Some("boolean") => json!(self.random.bool()),
            Some("integer" | "number") => {
                let least = bound("minimum", 1);
                json!(self.random.i64(least..=bound("maximum", least + 999).min(least + 999)))
            }
            Some("string") => {
                let text = format!("{:x>1$}", self.random.u32(..), bound("minLength", 2).max(2) as usize);
                json!(
                    text[text
                        .len()
                        .saturating_sub(bound("maxLength", 12).min(bound("minLength", 0).max(12)) as usize)..]
                )
            }
            _ => {
                let mut fields = Map::new();
                for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                    let is_required = schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
                    if is_required || self.random.f64() < self.fullness {
                        fields.insert(name.clone(), self.value(&self.resolved(field)));
                    }
                }
                fields.into()
            }
        }
    }
}

fn last(path: &str) -> &str {
    path.rsplit('/').next().unwrap()
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').unwrap().0
}
