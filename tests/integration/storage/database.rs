//! Reaching PostgreSQL: TLS, refusals to start, and outages.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use serde_json::json;

use super::records::{block, change};
use super::records::{hash, token, user};
use super::{Place, block_on};
use crate::support::app::{TestApp, WRITE, simulator};
use crate::support::client::{http, tool_call};
use crate::support::postgres::{GUARDED, TestDatabase, Weather, Wire};
use crate::support::process::{Server, command, finish};
use crate::support::stand_in::tls;
use crate::support::{assert_mentions, eventually};
use sz_mcp::model::{Block, Shelf};

fn serve(database: &TestDatabase) -> std::process::Command {
    let mut serve = command(&["serve"]);
    serve.envs(database.variables());
    serve
}

fn refusal(serve: &mut std::process::Command) -> String {
    let (started, _, error) = finish(serve.args(["--listen", "127.0.0.1:0"]), "");
    assert!(!started && !error.contains("hunter"), "{error}");
    error
}

#[test]
fn the_server_is_verified_unless_the_url_disables_tls_and_no_error_shows_the_password() {
    let database = TestDatabase::create();
    let guarded = database.url().replace("test@", &format!("{GUARDED}@"));
    let with_url = |url: String| {
        let mut serve = serve(&database);
        serve.env("SZMCP_DATABASE_URL", url);
        serve
    };
    for mode in ["", "?sslmode=prefer", "?sslmode=require"] {
        assert_mentions(
            refusal(with_url(format!("{guarded}{mode}")).env_remove("SZMCP_DATABASE_CA_FILE")),
            "database_ca_file",
        );
    }
    assert_mentions(refusal(&mut with_url(guarded.replace("127.0.0.1", "localhost"))), "must name the host");
    assert_mentions(refusal(&mut with_url(guarded.replace("%402", "3"))), "password authentication failed");
    assert_mentions(refusal(&mut with_url(format!("{guarded}?hunter=2"))), "database_url must look like");
    assert_mentions(refusal(&mut with_url("[hunter2]".into())), "database_url must look like");

    let by_another_name = format!("{}?sslmode=verify-ca", guarded.replace("127.0.0.1", "localhost"));
    drop(Server::start(&mut with_url(by_another_name.clone())));
    assert_mentions(refusal(with_url(by_another_name.clone()).env_remove("SZMCP_DATABASE_CA_FILE")), "UnknownIssuer");
    let other_authority = tempfile::NamedTempFile::new().unwrap();
    let other = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    std::fs::write(&other_authority, other.cert.pem()).unwrap();
    let mut distrustful = with_url(by_another_name);
    assert_mentions(refusal(distrustful.env("SZMCP_DATABASE_CA_FILE", other_authority.path())), "peer certificate");

    let encrypted = "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
                     WHERE datname = current_database() AND application_name = 'sz-mcp'";
    for (mode, expected) in [("verify-full", "t"), ("disable", "f")] {
        let server = Server::start(&mut with_url(format!(" {guarded}?sslmode={mode}\n")));
        eventually("only this server is connected", || database.query(encrypted) == expected);
        assert!(!server.log().contains("hunter"));
    }
}

#[test]
fn a_certificate_of_version_1_is_named_as_the_cause() {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let authority = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&authority, identity.cert.pem()).unwrap();
    // The version is the first field, counts from 0, and is read before any signature is checked.
    let mut certificate = identity.cert.der().to_vec();
    let version = certificate.windows(5).position(|field| field == [0xa0, 3, 2, 1, 2]).unwrap();
    certificate[version + 4] = 0;
    let config = tls(&certificate.into(), &identity.signing_key, &rustls::version::TLS13).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            // The client asks for TLS in eight bytes.
            socket.read_exact(&mut [0; 8]).and_then(|()| socket.write_all(b"S")).unwrap();
            let _ = rustls::ServerConnection::new(config.clone()).unwrap().complete_io(&mut socket);
        }
    });
    for mode in ["verify-ca", "verify-full"] {
        let mut serve = command(&["serve"]);
        serve.env("SZMCP_DATABASE_URL", format!("postgres://test@{address}/test?sslmode={mode}"));
        serve.env("SZMCP_DATABASE_CA_FILE", authority.path()).env("SZMCP_MASTER_KEY", "ab".repeat(32));
        let error = refusal(&mut serve);
        assert_mentions(&error, "X.509 version 1");
        assert_mentions(&error, "Reissue it with a subjectAltName");
    }
}

#[test]
fn a_wrong_or_missing_key_or_a_newer_format_is_a_refusal_that_changes_nothing() {
    let database = TestDatabase::create();
    assert_mentions(refusal(serve(&database).env_remove("SZMCP_MASTER_KEY")), "set master_key or master_key_file");
    drop(Server::start(&mut serve(&database)));
    let refuses = |serve: &mut std::process::Command, message| {
        let before = database.query("SELECT xmin, * FROM store");
        assert_mentions(refusal(serve), message);
        assert_eq!(database.query("SELECT xmin, * FROM store"), before);
    };
    refuses(serve(&database).env("SZMCP_MASTER_KEY", "ab".repeat(32)), "the master key does not open this store");
    database.query("UPDATE store SET migrations = migrations + 1");
    refuses(&mut serve(&database), "a newer release has migrated");
    database.query(r#"UPDATE store SET header = '{"format": 3}'"#);
    refuses(&mut serve(&database), "format 3");
}

#[test]
fn replicas_that_start_together_migrate_once_and_share_one_data_key() {
    let place = Place::postgres();
    let opened = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| place.open())).map(|opening| opening.join().unwrap())
    });
    let sealed = opened[0].1.seal("test", [], "shared");
    assert!(opened.iter().all(|(_, vault)| vault.open("test", [], &sealed).is_ok()));
}

#[test]
fn what_a_run_reads_is_kept_for_a_moment_but_not_past_this_replicas_write() {
    let place = Place::postgres();
    let (Place::Postgres(database), (store, _)) = (&place, place.open()) else { unreachable!() };
    let is_kept = || {
        let token = token(1, 1);
        block_on(store.add_token(hash(1), &token, 9)).unwrap();
        assert!(block_on(store.token(hash(1))).unwrap().is_some());
        database.query("DELETE FROM token_records");
        let is_kept = block_on(store.token(hash(1))).unwrap().is_some();
        block_on(store.revoke_token(token.user, token.id)).unwrap();
        assert!(block_on(store.token(hash(1))).unwrap().is_none());
        is_kept
    };
    block_on(store.create_user(&user(1), None)).unwrap().unwrap();
    // A busy machine can take longer than the moment.
    eventually("a read is served from memory", is_kept);
}

#[test]
fn while_the_database_is_away_nothing_is_sent_nobody_is_signed_out_and_then_service_resumes() {
    let mut wire = None;
    let simulator = simulator();
    let app = TestApp::on_postgres(|settings| {
        settings.limits.database_wait = Duration::from_secs(2);
        wire = Some(Wire::insert(settings));
    });
    let wire = wire.unwrap();
    let user = app.user(&simulator, WRITE);
    let change = "return (await call({method: 'POST', path: '/rkszones', body: {name: 'New'}})).status";
    let ask = |code: &str| user.send("POST", "/mcp", &[], tool_call(json!({ "code": code })).to_string());
    let ready = || http("GET", &format!("{}/readyz", app.url), &[], "").status;
    assert_eq!(user.call(json!({ "path": "/rkszones" }))["status"], 200);
    for weather in [Weather::Cut, Weather::Silent] {
        wire.set(weather);
        eventually("requests are refused", || {
            let reply = ask(change);
            assert!(matches!(reply.status, 200 | 503), "{}", reply.text);
            reply.status == 503 && reply.text.contains("cannot use its store")
        });
        assert_eq!(user.send("GET", "/api/v1/quota", &[], "").json()["error"]["code"], "unavailable");
        let form = [("content-type", "application/x-www-form-urlencoded")];
        let refresh = http(
            "POST",
            &format!("{}/oauth/token", app.url),
            &form,
            "grant_type=refresh_token&client_id=a&refresh_token=b",
        );
        assert_eq!(refresh.status, 503, "{}", refresh.text);
        eventually("it is not ready", || ready() == 503);
        assert!(simulator.changes().is_empty());

        wire.set(Weather::Clear);
        eventually("service resumes", || ask("return 'back'").text.contains("back") && ready() == 200);
    }
}

#[test]
fn a_runs_end_and_one_of_its_changes_do_not_wait_for_each_other() {
    let place = Place::postgres();
    let Place::Postgres(database) = &place else { unreachable!() };
    let (store, _) = place.open();
    let run = || block(1, 1, Shelf::Changes);
    block_on(store.charge_run(&run(), None, None)).unwrap();
    let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND pid IN (SELECT pid FROM pg_locks WHERE database = \
                   (SELECT oid FROM pg_database WHERE datname = current_database()))";
    // Stands for a slow commit, behind which the two queue in this order.
    let hold = format!(
        "DO $$ BEGIN PERFORM FROM audit_block_records FOR NO KEY UPDATE; PERFORM pg_advisory_xact_lock(7);
         FOR tries IN 1..3000 LOOP EXIT WHEN ({waiting}) >= 2; PERFORM pg_sleep(0.01); END LOOP; END $$"
    );
    std::thread::scope(|scope| {
        scope.spawn(|| database.query(&hold));
        eventually("the block is held", || database.query("SELECT pg_try_advisory_xact_lock(7)") == "f");
        let end = scope.spawn(|| block_on(store.put_blocks(vec![Block { changes: vec![change(0)], ..run() }])));
        eventually("the end waits", || database.query(waiting) == "1");
        block_on(store.add_change(run().head.id, &change(0), None)).unwrap();
        end.join().unwrap().unwrap();
    });
}
