//! Work that outlasts an ordinary run: background runs, files and exports.

mod background;
mod commands;
mod crashes;
mod exports;
mod files;
mod moving;
mod pages;
mod schedules;
mod verdicts;

use serde_json::{Value, json};
use sz_mcp::accounts::NewUser;
use sz_mcp::model::{Access, UserChange, UserId};
use sz_mcp::simulator::Simulator;

use crate::support::app::{TestApp, User, simulator};
use crate::support::client::{Client, Response};
use crate::support::eventually;

const RENAME: &str = "await call({method: 'PATCH', path: '/aps/00:00:5E:00:53:01', body: {name: 'Lobby'}});";
const FOR_EVER: &str = "await sleep(600_000);";

fn start(access: Access) -> (TestApp, Simulator, User) {
    with_user(TestApp::start(), access)
}

/// For tests that look into the data folder.
fn start_on_sled(access: Access) -> (TestApp, Simulator, User) {
    with_user(TestApp::on_sled(|_| ()), access)
}

fn with_user(app: TestApp, access: Access) -> (TestApp, Simulator, User) {
    let simulator = simulator();
    let user = app.user(&simulator, access);
    (app, simulator, user)
}

fn change_user(app: &TestApp, user: UserId, change: UserChange) {
    app.inside(async move |rooms| rooms.services.store.change_user(user, &change, None).await.unwrap().unwrap());
}

/// Another member of `owner`'s workspace, who is no admin.
fn colleague(app: &TestApp, owner: UserId, access: Access) -> User {
    let user = app.user_without_controller(access);
    let workspace = |id| app.inside(async move |rooms| rooms.services.store.user(id).await.unwrap().unwrap().workspace);
    change_user(app, user.id, UserChange::Place { from: workspace(user.id), to: workspace(owner), admin: false });
    user
}

fn operator(app: &TestApp) -> UserId {
    let new = NewUser { email: "operator@example.com".into(), password: None, operator: true };
    app.inside(async move |rooms| rooms.accounts.create_user(new).await.unwrap().id)
}

trait Long {
    fn get(&self, path: &str) -> Response;
    fn post(&self, path: &str, body: Value) -> Response;

    /// Starts a background run without waiting, and gives its id.
    #[track_caller]
    fn launch(&self, code: &str) -> String {
        let reply = self.post("/runs?wait=0", json!({ "code": code, "background": true })).json();
        reply["run_id"].as_str().unwrap_or_else(|| panic!("it did not start: {reply}")).into()
    }

    fn peek(&self, run: &str) -> Value {
        self.get(&format!("/runs/{run}")).json()
    }

    #[track_caller]
    fn create(&self, export: Value) -> Value {
        let response = self.post("/exports", export);
        assert_eq!(response.status, 201, "{}", response.text);
        response.json()
    }

    fn history(&self, name: &str) -> Vec<Value> {
        self.get(&format!("/exports/{name}")).json()["history"].as_array().unwrap().clone()
    }

    /// The newest execution, once there are `count` and it has ended.
    #[track_caller]
    fn settled(&self, name: &str, count: usize) -> Value {
        let has_ended = |history: Vec<Value>| history.len() >= count && history[0]["status"] != "running";
        eventually("the export ends", || has_ended(self.history(name)));
        self.history(name).remove(0)
    }

    #[track_caller]
    fn execute(&self, name: &str) -> Value {
        let response = self.post(&format!("/exports/{name}/execute"), json!({}));
        assert_eq!(response.status, 202, "{}", response.text);
        self.settled(name, 1)
    }

    #[track_caller]
    fn download(&self, file: &Value) -> Response {
        self.get(file["url"].as_str().unwrap_or_else(|| panic!("no file: {file}")).split_once("/api/v1").unwrap().1)
    }
}

impl Long for Client {
    fn get(&self, path: &str) -> Response {
        self.send("GET", &format!("/api/v1{path}"), &[], "")
    }

    fn post(&self, path: &str, body: Value) -> Response {
        self.send("POST", &format!("/api/v1{path}"), &[], body.to_string())
    }
}

/// Fails on rows of unequal length.
fn table(text: &str) -> Vec<Vec<String>> {
    let rows = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes()).into_records();
    rows.map(|row| row.unwrap().iter().map(String::from).collect()).collect()
}
