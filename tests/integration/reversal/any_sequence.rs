//! Any sequence of reversible changes, then undo, gives the first configuration, also when either is cut off.

use std::collections::VecDeque;

use serde_json::json;
use sz_mcp::catalog::Catalog;
use sz_mcp::catalog::resources::Action;
use sz_mcp::model::Surface::Wsg;
use sz_mcp::reversal::{ApiCall, Change, Effect, Rules};
use sz_mcp::simulator::Options;

use super::{Driver, named_differences};
use crate::simulator::client::{small_and_real, with};
use crate::support::changes::{Generator, Operation, catalog_of};

const RUN_LENGTH: usize = 60;
const TRIES: usize = 12;

/// Only its reply identifies what such a creation made: DPSKs have no names of their own, and the simulator's queries
/// do not list what is created under `/avc`.
pub fn needs_its_reply(call: &ApiCall) -> bool {
    call.method == "POST" && (call.path.contains("/dpsk/") || call.path.starts_with("/avc/"))
}

struct Trial<'a> {
    driver: Driver<'a>,
    generator: Generator,
    catalog: Catalog,
    faults: Vec<String>,
}

impl Trial<'_> {
    fn note(&mut self, change: &Change) {
        let created = change.created_id().and(change.reads_after().pop()).filter(|read| read.query.is_empty());
        self.generator.note(&change.call, created.map(|read| read.path).filter(|path| !path.contains("/dpsk/")));
    }

    /// One object of each kind, and every setting, with all their fields set.
    async fn furnish(&mut self) {
        for method in ["POST", "PATCH"] {
            self.generator.look_at(&self.driver.admin.simulator.configuration());
            for operation in self.generator.operations.clone().iter().filter(|it| it.method == method) {
                let meaning = self.catalog.meaning(Wsg, method, &operation.pattern).unwrap().meaning;
                let furnishes = matches!(meaning.action, Action::Create { .. } | Action::Write { .. });
                if let Some(call) = self.generator.full_call(operation).filter(|_| furnishes) {
                    self.driver.send(&call).await;
                }
            }
        }
        let admin = self.driver.admin;
        let zone = admin.first_zone().await;
        let wlan = json!({"name": "Keys", "ssid": "Keys", "encryption": {"method": "WPA2", "algorithm": "AES", "passphrase": "12345678"}});
        let wlan = admin.create(&format!("{zone}/wlans"), wlan).await;
        admin.ok(&format!("PATCH {zone}/wlans/{wlan}"), json!({"dpsk": {"dpskEnabled": true}})).await;
        let group = admin.create(&format!("{zone}/apgroups"), json!({"name": "Lobby"})).await;
        let ap = json!({"mac": "00:00:5E:BB:00:01", "zoneId": zone.rsplit('/').next(), "apGroupId": group});
        admin.ok("POST /aps", ap).await;
    }

    /// `Ok` if it changed something. Now and then the gateway dies before it sends, hears or reads back.
    async fn attempt(&mut self, call: ApiCall) -> Result<(), String> {
        let line = format!("{} {}", call.method, call.path);
        let mut change = self.driver.prepare(call).await;
        if let Some(reason) = change.irreversible() {
            return Err(reason.into());
        }
        let death = self.generator.random.usize(if needs_its_reply(&change.call) { 2..16 } else { 0..16 });
        if death == 0 {
            self.driver.record(&change);
            return Err("not sent".into());
        }
        let reply = self.driver.send(&change.call).await;
        if reply.status >= 300 {
            return Err(format!("{} {}", reply.status, reply.json()["message"]));
        }
        let mut stored = change.clone();
        change.accept(Some(&reply.json()));
        let is_heard = death > 1;
        if is_heard {
            stored = change.clone();
        }
        if self.driver.verify(&mut change).await == Effect::Differs {
            let differing: Vec<_> = change.diff().into_iter().filter(|field| field.got.is_some()).take(3).collect();
            self.faults.push(format!("{line} raised a false alarm: {}", json!(differing)));
        }
        self.driver.record(if death > 3 { &change } else { &stored });
        if is_heard || change.created_id().is_none() {
            self.note(&change);
        }
        if change.diff().iter().any(|field| field.changed) { Ok(()) } else { Err("it changed nothing".into()) }
    }

    /// If the call unsets something, gives that a value first.
    async fn set_and_attempt(&mut self, call: ApiCall) -> Result<(), String> {
        let routed = self.catalog.meaning(Wsg, &call.method, &call.path).unwrap();
        let own_put =
            self.generator.operations.iter().find(|it| it.line() == format!("PUT {}", routed.pattern)).cloned();
        if let Some(put) = own_put.filter(|_| matches!(routed.meaning.action, Action::Unset { .. })) {
            let body = self.generator.full_call(&put).and_then(|full| full.body);
            _ = self.attempt(ApiCall::new(Wsg, "PUT", &call.path, body)).await;
        } else if let Action::Unset { resource, fields } = &routed.meaning.action
            && let Some(patch) =
                self.generator.operations.iter().find(|it| it.line() == format!("PATCH {resource}")).cloned()
            && let Some(full) = self.generator.full_call(&patch).and_then(|full| full.body)
        {
            let path: Vec<_> = call.path.split('/').take(resource.split('/').count()).collect();
            let member = &fields[0][0];
            _ = self.attempt(ApiCall::new(Wsg, "PATCH", path.join("/"), Some(json!({member: full[member]})))).await;
        }
        self.attempt(call).await
    }

    /// Cuts the undo off at any step, and starts it again.
    async fn undo(&mut self) -> Result<(), String> {
        for is_cut_off in [true, false] {
            let plan = self.driver.plan_as(!is_cut_off).await;
            if !plan.conflicts.is_empty() || !plan.irreversible.is_empty() {
                let conflicts = &plan.conflicts[..plan.conflicts.len().min(3)];
                let staying: Vec<_> =
                    plan.irreversible.iter().map(|(at, why)| (&self.driver.run[*at].call, why)).collect();
                return Err(format!("resumed: {}; {conflicts:?} {staying:?}", !is_cut_off));
            }
            let latest_cut = plan.steps.iter().take_while(|step| !needs_its_reply(&step.change.call)).count();
            let steps = if is_cut_off { self.generator.random.usize(..=latest_cut) } else { plan.steps.len() };
            self.driver.take(&plan.steps[..steps]).await?;
        }
        Ok(())
    }
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn any_reversible_changes_then_undo_give_the_first_configuration() {
    let options = Options { aps: 6, clients: 0, switches: 1, ..small_and_real().unwrap() };
    let source = std::fs::read(options.spec.as_ref().unwrap()).unwrap();
    let seed = std::env::var("UNDO_SEED").map_or(1, |seed| seed.parse().unwrap());
    with(options, async |admin| {
        let catalog = catalog_of(&source, None);
        let driver = Driver { admin, rules: Rules::new(catalog.clone()), run: Vec::new() };
        let mut trial =
            Trial { driver, generator: Generator::new(&source, &catalog, seed), catalog, faults: Vec::new() };
        trial.furnish().await;

        let mut operations = trial.generator.operations.clone();
        trial.generator.random.shuffle(&mut operations);
        let mut waiting: VecDeque<(Operation, usize)> = operations.into_iter().map(|it| (it, TRIES)).collect();

        let mut present = admin.simulator.configuration();
        let mut first = present.by_name();
        while !waiting.is_empty() {
            trial.generator.look_at(&present);
            for (operation, tries) in waiting.drain(..waiting.len().min(RUN_LENGTH)).collect::<Vec<_>>() {
                let outcome = match trial.generator.call(&operation) {
                    Some(call) if tries < TRIES => trial.set_and_attempt(call).await,
                    Some(call) => trial.attempt(call).await,
                    None => Err("there is no object for it".into()),
                };
                match outcome {
                    Ok(()) => {}
                    Err(why) if tries == 1 => {
                        trial.faults.push(format!("{} was not exercised: {why}", operation.line()))
                    }
                    Err(_) => waiting.push_back((operation.clone(), tries - 1)),
                }
                while trial.generator.random.f64() < 0.3 {
                    let near = trial.generator.near(&operation);
                    if let Some(call) = trial.generator.call(&near) {
                        _ = trial.attempt(call).await;
                    }
                }
            }
            let outcome = trial.undo().await;
            present = admin.simulator.configuration();
            let later = present.by_name();
            match outcome {
                Ok(()) => trial.faults.extend(named_differences(&first, &later).into_iter().take(5)),
                Err(fault) => trial.faults.push(fault),
            }
            trial.driver.run.clear();
            first = later;
        }
        assert!(trial.faults.is_empty(), "with seed {seed}:\n{}", trial.faults.join("\n"));
    });
}
