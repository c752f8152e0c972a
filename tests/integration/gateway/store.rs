//! The data folder: what it hides, and when it refuses to open.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::app::{READ, TestApp, simulator};
use crate::support::assert_mentions;
use crate::support::process::{Server, command, finish};

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { contents(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() })
        .collect()
}

#[test]
fn no_token_password_or_ticket_is_stored_in_clear() {
    let mut app = TestApp::on_sled(|_| ());
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    user.call(json!({ "path": "/rkszones" }));
    let ticket = simulator.requests().pop().unwrap().query.replace("serviceTicket=", "");
    app.restart();
    let stored = contents(&app.settings.data_dir).into_values().collect::<Vec<_>>().concat();
    let holds = |text: &str| memchr::memmem::find(&stored, text.as_bytes()).is_some();
    assert!(holds("@example.com"), "the search can find what is in clear");
    assert!(!holds(&user.token) && !holds(&simulator.password()) && !holds(&ticket));
}

#[test]
fn a_wrong_or_lost_key_or_a_newer_format_is_a_refusal_that_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let serve = || {
        let mut serve = command(&["serve", "--data-dir"]);
        serve.arg(folder.path());
        serve
    };
    let refusal = |mut serve: std::process::Command| {
        let before = contents(folder.path());
        let (started, _, error) = finish(serve.args(["--listen", "127.0.0.1:0"]), "");
        assert!(!started && before == contents(folder.path()));
        error
    };
    let running = Server::start(&mut serve());
    assert_mentions(finish(&mut serve(), "").2, "another sz-mcp is using this data folder");
    drop(running);

    let mut with_other_key = serve();
    with_other_key.env("SZMCP_MASTER_KEY", "ab".repeat(32));
    assert_mentions(refusal(with_other_key), "the master key does not open this store");

    let header = folder.path().join("store.json");
    let key = folder.path().join("master.key");
    let saved_header = fs::read(&header).unwrap();
    let saved_key = fs::read_to_string(&key).unwrap();
    fs::write(&header, r#"{"format": 3, "keys": []}"#).unwrap();
    assert_mentions(refusal(serve()), "format 3");
    fs::remove_file(&header).unwrap();
    assert_mentions(refusal(serve()), "header is missing");
    fs::write(&header, saved_header).unwrap();
    fs::remove_file(&key).unwrap();
    assert_mentions(refusal(serve()), "no master.key");
    Server::start(serve().env("SZMCP_MASTER_KEY", saved_key));
}

#[test]
fn half_a_snapshot_left_by_a_kill_does_not_stop_it_opening() {
    let folder = tempfile::tempdir().unwrap();
    let demo = || Server::start(command(&["demo", "--aps", "5", "--clients", "5", "--data-dir"]).arg(folder.path()));
    let token = demo().fact("token").to_owned();
    fs::write(folder.path().join("sled/snap.00000000FFFFFFFF.generating"), b"half a snapshot, cut short").unwrap();
    assert_eq!(demo().fact("token"), token);
}
