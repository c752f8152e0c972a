//! The rules of changes and their undoing, driven straight against the simulator.

mod any_sequence;
mod changes;
mod reach;
mod undoing;

use serde_json::Value;
use sz_mcp::catalog::Catalog;
use sz_mcp::model::Surface::{Switchm, Wsg};
use sz_mcp::reversal::{Answer, ApiCall, Change, Effect, Known, NewIds, Rules, Step, Undo, UndoPlan};
use sz_mcp::simulator::Configuration;

pub use self::any_sequence::needs_its_reply;
use crate::simulator::client::{Admin, Reply};
use crate::support::changes::catalog_of;

/// The least of an executor: it sends what the rules ask for.
struct Driver<'a> {
    admin: &'a Admin,
    rules: Rules,
    /// The changes so far, as they would come back from the store.
    run: Vec<Change>,
}

/// `line` is a method and a path, after `sw ` for Switch Manager.
fn call(line: &str, body: Value) -> ApiCall {
    let (surface, line) = line.strip_prefix("sw ").map_or((Wsg, line), |line| (Switchm, line));
    let (method, path) = line.split_once(' ').unwrap();
    ApiCall::new(surface, method, path, Some(body).filter(|body| !body.is_null()))
}

async fn served_catalog(admin: &Admin) -> Catalog {
    let wsg = admin.raw("GET", Wsg.swagger_path(), &Value::Null).await.unwrap();
    let switchm = admin.raw("GET", Switchm.swagger_path(), &Value::Null).await.unwrap();
    catalog_of(&wsg.bytes, Some(&switchm.bytes))
}

/// How two configurations differ, but for new ids, and for an empty text in place of none.
fn differences(first: &Configuration, later: &Configuration) -> Vec<String> {
    named_differences(&first.by_name(), &later.by_name())
}

pub fn named_differences(first: &Configuration, later: &Configuration) -> Vec<String> {
    let mut lines = first.differences(later);
    lines.retain(|line| !line.ends_with(r#"null -> """#) && !line.ends_with(r#""" -> null"#));
    lines
}

impl<'a> Driver<'a> {
    async fn new(admin: &'a Admin) -> Driver<'a> {
        Driver { admin, rules: Rules::new(served_catalog(admin).await), run: Vec::new() }
    }

    async fn send(&self, call: &ApiCall) -> Reply {
        let service = if call.surface == Switchm { "sw " } else { "" };
        let query: String = call.query.iter().map(|(name, value)| format!("{name}={value}&")).collect();
        let line = format!("{service}{} {}?{query}", call.method, call.path);
        self.admin.send(line.trim_end_matches(['?', '&']), call.body.clone().unwrap_or_default()).await
    }

    async fn answer(&self, read: &ApiCall) -> Answer {
        let reply = self.send(read).await;
        Answer::of(reply.status, &reply.bytes)
    }

    async fn read(&self, reads: impl IntoIterator<Item = ApiCall>) -> Known {
        let mut known = Known::default();
        for read in reads {
            known.learn(&read, self.answer(&read).await);
        }
        known
    }

    async fn prepare(&self, call: ApiCall) -> Change {
        let reads = self.rules.reads_before(&call, &Known::default()).into_iter().chain(self.rules.census(&call));
        let known = self.read(reads).await;
        self.rules.change(call, &known)
    }

    async fn verify(&self, change: &mut Change) -> Effect {
        change.verify(&self.read(change.reads_after()).await)
    }

    fn record(&mut self, change: &Change) {
        self.run.push(serde_json::from_slice(&serde_json::to_vec(change).unwrap()).unwrap());
    }

    async fn make(&mut self, call: ApiCall) -> (Change, Effect) {
        let mut change = self.prepare(call).await;
        let reply = self.send(&change.call).await;
        assert!(reply.status < 300, "{:?}: {:?}", change.call, reply.bytes);
        change.accept(Some(&reply.json()));
        let effect = self.verify(&mut change).await;
        self.record(&change);
        (change, effect)
    }

    /// Makes a change that must hold.
    async fn change(&mut self, line: &str, body: Value) -> Change {
        let (change, effect) = self.make(call(line, body)).await;
        assert_eq!(effect, Effect::Applied, "{line}: {:?}", change.diff());
        change
    }

    async fn create(&mut self, path: &str, body: Value) -> String {
        self.change(&format!("POST {path}"), body).await.created_id().unwrap().to_owned()
    }

    async fn plan(&self) -> UndoPlan {
        self.plan_as(false).await
    }

    async fn plan_as(&self, is_resumed: bool) -> UndoPlan {
        let mut undo = Undo::new(self.rules.clone(), self.run.clone()).resumed(is_resumed);
        loop {
            let reads = undo.reads();
            if reads.is_empty() {
                return undo.plan();
            }
            for read in reads {
                undo.learn(&read, self.answer(&read).await);
            }
        }
    }

    /// Checks each step again just before it, as the gateway does. Gives the changes made.
    async fn take(&self, steps: &[Step]) -> Result<Vec<Change>, String> {
        let mut ids = NewIds::default();
        let mut made = Vec::new();
        for step in steps {
            let mut planned = step.change.clone();
            ids.apply_to(&mut planned);
            let call = planned.call.clone();
            let known = self.read(self.rules.reads_before(&call, &Known::default())).await;
            if let Some(conflict) = planned.conflicts(&known).first() {
                return Err(format!("{} {} is stale: {conflict:?}", call.method, call.path));
            }
            let reply = self.send(&call).await;
            if reply.status >= 300 {
                return Err(format!(
                    "{} {} {:.300} got {:?}",
                    call.method,
                    call.path,
                    call.body.unwrap_or_default().to_string(),
                    reply.bytes
                ));
            }
            let mut change = self.rules.change(call, &known);
            change.accept(Some(&reply.json()));
            if let Some(placeholder) = &step.placeholder {
                if change.created_id().is_none() {
                    change.note_census(&Answer::Found(serde_json::json!({"list": []})));
                    self.verify(&mut change).await;
                }
                ids.insert(placeholder, change.created_id().ok_or("no id came back")?);
            }
            made.push(change);
        }
        Ok(made)
    }

    /// Undoes the run, which must meet no obstacle, and gives the steps.
    async fn undo(&mut self) -> Vec<Step> {
        self.undo_as(false).await
    }

    async fn undo_as(&mut self, is_resumed: bool) -> Vec<Step> {
        let plan = self.plan_as(is_resumed).await;
        assert!(
            plan.conflicts.is_empty() && plan.irreversible.is_empty(),
            "{:?} {:?}",
            plan.conflicts,
            plan.irreversible
        );
        self.run = self.take(&plan.steps).await.unwrap();
        plan.steps
    }
}
