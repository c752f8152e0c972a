//! A database that is there, but locked, read-only or full.

use std::thread;
use std::time::Duration;

use futures_util::future::try_join_all;
use rustix::process::{Pid, Signal, kill_process};
use sz_mcp::config::Settings;
use sz_mcp::store::{Location, Store};

use super::records::user;
use super::{block_on, keys};
use crate::safety::rename;
use crate::support::app::{READ, TestApp, WRITE, simulator};
use crate::support::client::http;
use crate::support::gate::{Gate, WAIT_AT_GATE};
use crate::support::postgres::TestDatabase;
use crate::support::process::{Server, command, demo_command, finish};
use crate::support::{assert_mentions, eventually};

const GATEWAYS: &str = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'sz-mcp'";

fn open(database: &TestDatabase, change: impl FnOnce(&mut Settings)) -> Store {
    let mut settings = Settings::default();
    database.configure(&mut settings);
    change(&mut settings);
    Store::open(Location::of(&settings).unwrap(), &keys()).unwrap().0
}

/// Its tables are made first, with the usual patience.
fn open_impatient(database: &TestDatabase) -> Store {
    drop(open(database, |_| ()));
    open(database, |settings| settings.limits.database_wait = Duration::from_secs(2))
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
    let store = open_impatient(&database);
    let sleepers = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    thread::scope(|scope| {
        let lock = "DO $$ BEGIN LOCK user_records; PERFORM pg_sleep(40); EXCEPTION WHEN query_canceled THEN END $$";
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
    assert_eq!(database.query("SELECT count(*) FROM user_records"), "24");
}

#[test]
fn connections_that_a_burst_opened_are_closed_once_idle() {
    let database = TestDatabase::create();
    let store = open(&database, |settings| settings.limits.database_idle = Duration::from_millis(500));
    let connections = || database.query(&format!("SELECT count(*) {GATEWAYS}"));
    block_on(try_join_all((0..20).map(|_| store.has_operator()))).unwrap();
    let sessions = "SELECT sessions >= 10 FROM pg_stat_database WHERE datname = current_database()";
    // The server publishes its counts a little late.
    eventually("the burst is counted", || database.query(sessions) == "t");
    eventually("steady light use keeps one", || block_on(store.has_operator()).is_ok() && connections() == "1");
    eventually("no use keeps none", || connections() == "0");
    block_on(store.has_operator()).unwrap();
}

#[test]
fn one_users_saves_queue_for_their_lock_without_a_connection() {
    let database = TestDatabase::create();
    let simulator = simulator();
    let app = TestApp::on_sled(|settings| {
        database.configure(settings);
        settings.limits.database_wait = Duration::from_secs(60);
    });
    let greedy = app.user(&simulator, READ);
    let modest = app.user(&simulator, READ);
    // A row of the greedy user's cannot be written until the test lets go, so all their saves stay in line.
    database.query(&format!(
        "CREATE TABLE gate (); INSERT INTO gate DEFAULT VALUES;
         CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS $$
         BEGIN WHILE EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.05); END LOOP; RETURN NEW; END $$;
         CREATE TRIGGER slow BEFORE INSERT ON file_records FOR EACH ROW WHEN (substr(NEW.by_owner, 1, 16) = '\\x{}')
         EXECUTE FUNCTION wait_at_gate()",
        hex::encode(greedy.id.0)
    ));
    let count = |condition: &str| database.query(&format!("SELECT count(*) {GATEWAYS} AND {condition}"));
    let saves = "const saves = Array.from({length: 32}, (_, n) => save(`${n}.txt`, 'x'));
                 return (await Promise.all(saves)).length";
    thread::scope(|scope| {
        let runs = [(); 4].map(|()| scope.spawn(|| greedy.result(saves)));
        eventually("one save is at the gate", || count("wait_event = 'PgSleep'") == "1");
        let saved = modest.run("await save('mine.txt', 'x'); return 1");
        let waiting_for_locks = count("wait_event_type = 'Lock'");
        database.query("DELETE FROM gate");
        assert_eq!(saved["result"], 1, "{saved}");
        assert_eq!(waiting_for_locks, "0");
        assert_eq!(runs.map(|run| run.join().unwrap()), [32; 4]);
    });
}

#[test]
fn a_long_queue_for_a_lock_is_not_reported_as_a_silent_database() {
    let database = TestDatabase::create();
    let store = open_impatient(&database);
    database.query(
        "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.2); RETURN NEW; END $$;
         CREATE TRIGGER slow BEFORE INSERT ON user_records FOR EACH ROW EXECUTE FUNCTION dawdle()",
    );
    let users: Vec<_> = (0..24).map(user).collect();
    let error = block_on(try_join_all(users.iter().map(|user| store.create_user(user, None)))).unwrap_err();
    assert!(error.to_string().contains("other writes for the same lock"), "{error}");
}

#[test]
fn a_read_only_spell_makes_it_unready_and_loses_no_runs_end() {
    let database = TestDatabase::create();
    let simulator = simulator();
    let app = TestApp::on_sled(|settings| database.configure(settings));
    let user = app.user(&simulator, WRITE);
    let ready = || http("GET", &format!("{}/readyz", app.url), &[], "").status;
    let gate = Gate::close(&simulator);
    let program = format!("await call({}); {WAIT_AT_GATE}", rename("Lobby"));
    thread::scope(|scope| {
        scope.spawn(|| user.run(&program));
        gate.await_program();
        make_read_only(&database);
        gate.open();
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
    let simulator = simulator();
    let folder = tempfile::tempdir().unwrap();
    let mut server = Server::start(demo_command(&simulator, folder.path(), "read").envs(database.variables()));
    let client = server.client();
    let gate = Gate::close(&simulator);
    thread::scope(|scope| {
        scope.spawn(|| client.run(WAIT_AT_GATE));
        gate.await_program();
        make_read_only(&database);
        gate.open();
    });
    kill_process(Pid::from_child(&server.child), Signal::TERM).unwrap();
    assert!(!server.child.wait().unwrap().success());
    assert_mentions(server.log(), "the audit records of the runs that ended");
}
