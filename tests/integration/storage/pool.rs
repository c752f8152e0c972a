//! A database that is there, but locked, read-only or full.

use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use sz_mcp::config::Settings;
use sz_mcp::store::AccountStore;
use sz_mcp::store::postgres::{Database, PostgresStore};

use super::records::user;
use super::{block_on, keys};
use crate::safety::rename;
use crate::support::app::{TestApp, WRITE, simulator};
use crate::support::client::http;
use crate::support::postgres::TestDatabase;
use crate::support::process::{Server, command, finish};
use crate::support::{assert_mentions, eventually};

const GATEWAYS: &str = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'sz-mcp'";

fn open(database: &TestDatabase, change: impl FnOnce(&mut Settings)) -> PostgresStore {
    let mut settings = Settings::default();
    database.configure(&mut settings);
    change(&mut settings);
    PostgresStore::open(Database::of(&settings).unwrap().unwrap(), &keys()).unwrap().0
}

fn set_read_only(database: &TestDatabase, value: &str) {
    let name = database.query("SELECT current_database()");
    database
        .query(&format!("BEGIN READ WRITE; ALTER DATABASE {name} SET default_transaction_read_only = {value}; COMMIT"));
}

/// Until the database takes writes again, no gateway can use it.
fn make_read_only(database: &TestDatabase) {
    set_read_only(database, "on");
    database.query(&format!("SELECT pg_terminate_backend(pid) {GATEWAYS}"));
}

#[test]
fn a_statement_that_was_given_up_leaves_no_connection_behind() {
    let database = TestDatabase::create();
    let store = open(&database, |settings| settings.limits.database_wait = Duration::from_secs(1));
    let sleepers = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    thread::scope(|scope| {
        let lock = "DO $$ BEGIN LOCK users; PERFORM pg_sleep(40); EXCEPTION WHEN query_canceled THEN END $$";
        scope.spawn(|| database.query(lock));
        eventually("the table is locked", || database.query(&format!("SELECT count(*) {sleepers}")) == "1");
        block_on(store.has_operator()).unwrap_err();
        eventually("nothing waits", || {
            database.query(&format!("SELECT count(*) {GATEWAYS} AND state <> 'idle'")) == "0"
        });
        database.query(&format!("SELECT pg_cancel_backend(pid) {sleepers}"));
    });
    eventually("it works again", || block_on(store.has_operator()).is_ok());
}

#[test]
fn when_the_server_is_full_callers_wait_for_the_open_connections() {
    let database = TestDatabase::create();
    let name = database.query("SELECT current_database()");
    database.query(&format!("CREATE ROLE {name} LOGIN CONNECTION LIMIT 2; ALTER DATABASE {name} OWNER TO {name}"));
    let url = database.url().replace("test@", &format!("{name}@"));
    let replicas = [(); 2].map(|()| open(&database, |settings| settings.database_url = Some(url.clone().into())));
    thread::scope(|scope| {
        for (number, store) in (0..24).zip(replicas.iter().cycle()) {
            scope.spawn(move || block_on(store.create_user(&user(number), None)).unwrap().unwrap());
        }
    });
    assert_eq!(database.query("SELECT count(*) FROM users"), "24");
}

#[test]
fn a_read_only_spell_makes_it_unready_and_loses_no_runs_end() {
    let (database, simulator) = (TestDatabase::create(), simulator());
    let app = TestApp::on_sled(|settings| database.configure(settings));
    let user = app.user(&simulator, WRITE);
    let ready = || http("GET", &format!("{}/readyz", app.url), &[], "").status;
    thread::scope(|scope| {
        let program = format!("await call({}); await sleep(2000)", rename("Lobby"));
        let user = &user;
        scope.spawn(move || user.tool(json!({ "code": program })));
        eventually("the change is sent", || simulator.counts().changes == 1);
        make_read_only(&database);
    });
    eventually("it is not ready", || ready() == 503);
    assert_mentions(finish(command(&["backup", "-", "--direct"]).envs(database.variables()), "").1, r#"{"user""#);

    set_read_only(&database, "off");
    eventually("it is ready", || ready() == 200);
    let run = &user.send("GET", "/api/v1/audit?kind=run", &[], "").json()["results"][0];
    assert!(run["wall_ms"].is_number() && run["change_counts"]["done"] == 1, "{run}");
    assert_eq!(user.call(rename("Hall"))["status"], 204);
}

#[test]
fn a_stop_without_the_database_says_what_was_lost() {
    let database = TestDatabase::create();
    let mut server = Server::start(command(&["demo", "--aps", "20", "--clients", "20"]).envs(database.variables()));
    let client = server.client();
    thread::scope(|scope| {
        scope.spawn(|| client.run("await call({path: '/rkszones'}); await sleep(2000)"));
        let metrics = || http("GET", server.fact("metrics_url"), &[], "").text;
        eventually("the run has started", || metrics().contains(r#"controller_requests_total{outcome="ok"} 1"#));
        make_read_only(&database);
    });
    kill_process(Pid::from_child(&server.child), Signal::TERM).unwrap();
    assert!(!server.child.wait().unwrap().success());
    assert_mentions(server.log(), "the audit records of the runs that ended");
}
