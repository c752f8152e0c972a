//! The simulated network: its records, its fleet of APs and clients, and the changes that are still on their way.

mod cell;
mod columns;
mod fleet;
mod seed;
mod seed_activity;
mod seed_switches;
mod switching;
mod table;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use indexmap::IndexMap;
use serde_json::{Value, json};

pub use self::cell::{Cell, format_mac, parse_mac};
pub use self::columns::{Column, Rows};
pub use self::fleet::{Ap, Client, FIRMWARE, Health};
pub use self::switching::{PPPOE_FIRMWARE, unconfigured_port, unconfigured_vlan};
pub use self::table::{Layout, Table, path_with};
use super::handlers::text;
use super::{Delays, Options};

pub const TOP_DOMAIN: &str = "8b2081d5-9662-40d9-a3db-2a3cf4dde3f7";
pub const STAGING_ZONE: &str = "Staging Zone";
pub const DEFAULT_GROUP: &str = "default";

/// What `hasMore` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HasMore {
    /// The truth, except that Switch Manager's lists of ports say true on their last page.
    #[default]
    Usual,
    Always,
    Never,
}

#[derive(Clone, Default)]
pub struct Quirks {
    pub page_cap: Option<usize>,
    pub has_more: HasMore,
    pub switch_total_counts_page: bool,
    pub poisoned_ap: Option<u64>,
    pub domain_scoped: bool,
}

type Effect = Box<dyn FnOnce(&mut World) + Send>;

pub struct World {
    /// Shared with copies of the world until one of them writes.
    tables: Vec<Arc<IndexMap<String, Value>>>,
    layouts: Arc<Vec<Layout>>,
    /// By MAC. A deleted AP keeps its entry, since clients refer to APs by position.
    pub aps: IndexMap<u64, Ap>,
    pub clients: Vec<Client>,
    pub quirks: Quirks,
    pub delays: Delays,
    pub backup_bytes: usize,
    /// The PEM certificate and key with which the web service is to restart.
    pub next_certificate: Option<(String, String)>,
    /// Rises whenever a read might answer differently.
    pub revision: u64,
    pub random: fastrand::Rng,
    /// Epoch milliseconds.
    pub started_at: i64,
    started: Instant,
    seed: u64,
    changes: u64,
    serial: u64,
    pending: BTreeMap<(Instant, u64), Effect>,
}

impl World {
    pub fn new(options: &Options) -> World {
        let layouts = Layout::built_in();
        let mut world = World {
            tables: layouts.iter().map(|_| Arc::default()).collect(),
            layouts: Arc::new(layouts),
            aps: IndexMap::with_capacity(options.aps),
            clients: Vec::with_capacity(options.clients),
            quirks: Quirks::default(),
            delays: options.delays,
            backup_bytes: options.backup_bytes,
            next_certificate: None,
            revision: 0,
            random: fastrand::Rng::with_seed(options.seed),
            started_at: options.started_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64,
            started: Instant::now(),
            seed: options.seed,
            changes: 0,
            serial: 0,
            pending: BTreeMap::new(),
        };
        seed::populate(&mut world, options);
        seed_activity::populate(&mut world);
        seed_switches::populate(&mut world, options.switches);
        world
    }

    /// The world as it is now, without the changes that are on their way.
    pub fn copy(&self) -> World {
        World {
            tables: self.tables.clone(),
            layouts: self.layouts.clone(),
            aps: self.aps.clone(),
            clients: self.clients.clone(),
            quirks: self.quirks.clone(),
            next_certificate: None,
            random: self.random.clone(),
            pending: BTreeMap::new(),
            ..*self
        }
    }

    /// Runs `change` on a copy. All that remains of it is that the ids it gave out are not given again.
    pub fn pretend<T>(&mut self, change: impl FnOnce(&mut World) -> T) -> T {
        let mut copy = self.copy();
        let outcome = change(&mut copy);
        self.random = copy.random;
        self.serial = copy.serial;
        outcome
    }

    pub fn table(&self, table: Table) -> &IndexMap<String, Value> {
        &self.tables[table.position()]
    }

    pub fn table_mut(&mut self, table: Table) -> &mut IndexMap<String, Value> {
        Arc::make_mut(&mut self.tables[table.position()])
    }

    pub fn layouts(&self) -> &[Layout] {
        &self.layouts
    }

    pub fn layout(&self, table: Table) -> &Layout {
        &self.layouts[table.position()]
    }

    /// The table whose layout has this path.
    pub fn table_at(&self, path: &str) -> Option<Table> {
        self.layouts.iter().find(|layout| layout.path == path).map(|layout| layout.table)
    }

    pub fn add_table(&mut self, path: &str, parents: Vec<(Table, String)>, key: &str) {
        let table = Table::Described(self.tables.len());
        self.tables.push(Arc::default());
        Arc::make_mut(&mut self.layouts).push(Layout { table, path: path.to_owned(), parents, key: key.to_owned() });
    }

    pub fn path_of(&self, table: Table, record: &Value) -> String {
        let layout = self.layout(table);
        let parents = layout.parents.iter().map(|(_, field)| text(&record[field]));
        format!("{}/{}", path_with(&layout.path, parents), text(&record["id"]))
    }

    /// Null when there is none.
    pub fn record(&self, table: Table, id: &str) -> &Value {
        self.table(table).get(id).unwrap_or(&Value::Null)
    }

    /// The records whose `field` is `value`.
    pub fn having<'a>(&'a self, table: Table, field: &'a str, value: &'a str) -> impl Iterator<Item = &'a Value> {
        self.table(table).values().filter(move |record| record[field] == value)
    }

    /// Stores a record under its `id`, or under a new one, which is returned.
    pub fn insert(&mut self, table: Table, mut record: Value) -> String {
        let id = match (record["id"].as_str(), table) {
            (Some(id), _) => id.to_owned(),
            (None, Table::Wlans) => self.next_serial().to_string(),
            (None, _) => self.uuid(),
        };
        record["id"] = json!(id);
        record[&self.layout(table).key] = json!(id);
        self.table_mut(table).insert(id.clone(), record);
        id
    }

    /// Merges `patch` into a record, if it is there.
    pub fn update(&mut self, table: Table, id: &str, patch: &Value) {
        if let Some(record) = self.table_mut(table).get_mut(id) {
            merge(record, patch);
        }
    }

    pub fn uuid(&mut self) -> String {
        let hex = format!("{:032x}", self.random.u128(..));
        format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
    }

    /// A domain's id, and those of all the domains under it.
    pub fn domain_tree(&self, id: &str) -> Vec<String> {
        let children = self.having(Table::Domains, "parentDomainId", id);
        [id.to_owned()].into_iter().chain(children.flat_map(|child| self.domain_tree(text(&child["id"])))).collect()
    }

    /// The domain to which the account is confined, if it is: the first customer's.
    pub fn account_domain(&self) -> Option<&str> {
        self.table(Table::Domains).get_index(1).filter(|_| self.quirks.domain_scoped).map(|(id, _)| id.as_str())
    }

    pub fn may_see_zone(&self, zone: &str) -> bool {
        let domain = &self.record(Table::Zones, zone)["domainId"];
        self.account_domain().is_none_or(|own| self.domain_tree(own).iter().any(|id| domain == id))
    }

    /// Every zone has a default WLAN group and AP group.
    pub fn add_default_groups(&mut self, zone: &str) {
        self.insert(Table::WlanGroups, json!({"zoneId": zone, "name": DEFAULT_GROUP, "members": []}));
        self.insert(Table::ApGroups, json!({"zoneId": zone, "name": DEFAULT_GROUP}));
    }

    pub fn default_group(&self, table: Table, zone: &str) -> String {
        let group = self.having(table, "zoneId", zone).find(|group| group["name"] == DEFAULT_GROUP);
        group.map_or("", |group| text(&group["id"])).to_owned()
    }

    pub fn join_group(&mut self, group: &str, member: Value) {
        let group = self.table_mut(Table::WlanGroups).get_mut(group);
        if let Some(members) = group.and_then(|group| group["members"].as_array_mut()) {
            members.push(member);
        }
    }

    /// Epoch milliseconds.
    pub fn now(&self) -> i64 {
        self.started_at + self.started.elapsed().as_millis() as i64
    }

    /// A number below `bound` that depends only on the seed, `row` and `salt`, and so needs no storing.
    pub fn noise(&self, row: u32, salt: u32, bound: u64) -> i64 {
        let key = (u64::from(row) << 32 | u64::from(salt)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (fastrand::Rng::with_seed(key ^ self.seed).u64(..) % bound) as i64
    }

    pub fn after(&mut self, delay: Duration, effect: impl FnOnce(&mut World) + Send + 'static) {
        let key = (Instant::now() + delay, self.next_serial());
        self.pending.insert(key, Box::new(effect));
    }

    /// Applies the effects that are due.
    pub fn settle(&mut self) {
        while let Some(due) = self.pending.first_entry().filter(|entry| entry.key().0 <= Instant::now()) {
            due.remove()(self);
            self.revision += 1;
        }
    }

    pub fn note_change(&mut self) {
        self.changes += 1;
        self.revision += 1;
    }

    pub fn digest(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.tables.iter().flat_map(|table| table.values()).for_each(|record| record.hash(&mut hasher));
        (self.aps.as_slice(), &self.clients, self.changes).hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}

/// Objects merge member by member; anything else replaces.
pub fn merge(target: &mut Value, patch: &Value) {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            for (name, value) in patch {
                merge(target.entry(name).or_insert(Value::Null), value);
            }
        }
        (target, _) => *target = patch.clone(),
    }
}
