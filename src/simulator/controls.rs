//! What a test can do to a running simulator, and see of it.

use std::time::Duration;

use super::identity::Identity;
use super::world::{Quirks, parse_mac};
use super::{Change, Configuration, Counts, Delays, HasMore, Received, Rule, Service, Simulator, Swagger, WhenFull};

impl Simulator {
    /// Makes matching requests go wrong. The oldest rule that matches is used.
    pub fn inject(&self, rule: Rule) {
        self.controller.lock().faults.add(rule);
    }

    /// Also ends every lag.
    pub fn clear_faults(&self) {
        let mut controller = self.controller.lock();
        controller.faults = Default::default();
        controller.lags = Default::default();
    }

    pub fn set_latency(&self, latency: Duration) {
        self.controller.lock().latency = latency;
    }

    /// Applies to changes made from now on.
    pub fn set_delays(&self, delays: Delays) {
        self.controller.lock().world.delays = delays;
    }

    pub fn expire_tickets(&self) {
        self.controller.lock().sessions.expire_all();
    }

    pub fn cap_sessions(&self, most: usize, when_full: WhenFull) {
        let sessions = &mut self.controller.lock().sessions;
        sessions.most = most;
        sessions.when_full = when_full;
    }

    /// Tickets already minted stay valid.
    pub fn set_password(&self, password: &str) {
        self.controller.lock().sessions.password = password.to_owned();
    }

    pub fn unlock_account(&self) {
        self.controller.lock().sessions.unlock();
    }

    /// An upgrade. `apiInfo` lists these in the order given, and no other version answers.
    pub fn set_versions(&self, versions: &[&str]) {
        let mut controller = self.controller.lock();
        controller.versions = versions.iter().map(|&version| version.to_owned()).collect();
        controller.world.revision += 1;
    }

    pub fn hide_api_info(&self, hidden: bool) {
        self.controller.lock().api_info_hidden = hidden;
    }

    /// Changes only what the Swagger URL serves; operations answer as before.
    pub fn set_swagger(&self, service: Service, swagger: Swagger) {
        self.controller.lock().swaggers[service as usize] = swagger;
    }

    /// Treats a larger `limit` or `listSize` as this one, without saying so.
    pub fn cap_page_size(&self, most: Option<usize>) {
        self.set_quirk(|quirks| quirks.page_cap = most);
    }

    pub fn set_has_more(&self, has_more: HasMore) {
        self.set_quirk(|quirks| quirks.has_more = has_more);
    }

    /// Makes Switch Manager's `totalCount` count the page, leaving the total to `rawDataTotalCount`.
    pub fn count_switch_pages_only(&self, on: bool) {
        self.set_quirk(|quirks| quirks.switch_total_counts_page = on);
    }

    /// Makes any page of `POST /query/ap` that holds this AP answer 500.
    ///
    /// # Panics
    /// If `mac` is not a MAC address.
    pub fn poison_ap(&self, mac: Option<&str>) {
        let mac = mac.map(|mac| parse_mac(mac).expect("a MAC address with colons"));
        self.set_quirk(|quirks| quirks.poisoned_ap = mac);
    }

    /// Confines the account to one customer's domain: it may not list zones or domains, and sees only its own rows.
    pub fn scope_account_to_domain(&self, scoped: bool) {
        self.set_quirk(|quirks| quirks.domain_scoped = scoped);
    }

    /// Restarts the web service on the same port with a new certificate, closing every connection.
    pub fn swap_certificate(&self) -> anyhow::Result<()> {
        self.server.present(Identity::generate()?)
    }

    pub fn counts(&self) -> Counts {
        let controller = self.controller.lock();
        Counts { live_tickets: controller.sessions.live(), ..controller.journal.counts }
    }

    /// The latest 10,000 requests, oldest first, refused ones included.
    pub fn requests(&self) -> Vec<Received> {
        self.controller.lock().journal.requests.iter().cloned().collect()
    }

    /// The latest 100,000 changes that were applied, oldest first.
    pub fn changes(&self) -> Vec<Change> {
        self.controller.lock().journal.changes.iter().cloned().collect()
    }

    /// Empties `requests` and `changes`, and starts the counts again.
    pub fn reset_observations(&self) {
        self.controller.lock().journal.reset();
    }

    /// All that administrators can set, as it is now. A change that reads do not show yet is in it.
    pub fn configuration(&self) -> Configuration {
        let world = &mut self.controller.lock().world;
        world.settle();
        Configuration::of(world)
    }

    /// A digest of the network's whole state. Every change alters it; logons, reads and controls do not.
    pub fn digest(&self) -> String {
        let world = &mut self.controller.lock().world;
        world.settle();
        world.digest()
    }

    fn set_quirk(&self, set: impl FnOnce(&mut Quirks)) {
        let world = &mut self.controller.lock().world;
        set(&mut world.quirks);
        world.revision += 1;
    }
}
