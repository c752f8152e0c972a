use std::collections::BTreeSet;
use std::process::Command;

use super::*;
use crate::oauth::flow::{OAuthClient, public};
use crate::support::app::{WRITE, form, simulator};
use crate::support::{assert_mentions, eventually};

/// The tables in which a key or a value holds one of `traces`, read from a copy of the store.
fn tables_with(app: &TestApp, traces: &[&[u8]]) -> BTreeSet<String> {
    app.inside(async |rooms| rooms.services.store.flush().await.unwrap());
    let copy = tempfile::tempdir().unwrap();
    assert!(
        Command::new("cp")
            .arg("-R")
            .arg(app.settings.data_dir.join("sled"))
            .arg(copy.path())
            .status()
            .unwrap()
            .success()
    );
    let db = sled::Config::new().path(copy.path().join("sled")).segment_size(4 << 20).open().unwrap();
    let holds = |bytes: &[u8]| traces.iter().any(|trace| memchr::memmem::find(bytes, trace).is_some());
    let records = db.iter().map(Result::unwrap).filter(|(key, value)| holds(key) || holds(value));
    records.map(|(key, _)| String::from_utf8_lossy(key.split(|byte| *byte == 0).next().unwrap()).into()).collect()
}

fn sweep(app: &TestApp) {
    app.inside(async |rooms| rooms.accounts.sweep().await.unwrap());
}

#[test]
fn deleting_an_account_logs_off_its_ticket_and_leaves_no_record() {
    let mut app = TestApp::on_sled(|_| ());
    let simulator = simulator();
    let operator = person(&app, "op@example.com", true);
    let ann = person(&app, "ann@annex.example", true);
    let id = ann.id;
    let controller = form(&simulator);
    app.inside(async move |rooms| rooms.controllers.save_controller(id, &controller).await.unwrap());
    let token = app.token(id, WRITE);
    token.call(json!({ "method": "POST", "path": "/rkszones", "body": { "name": "New" } }));
    token.call(json!({ "path": "/rkszones" }));
    assert_eq!(sign_in(&app.visitor(), "ann@annex.example", "a guess").status, 422);
    ann.post("/workspace/name", &[("name", "Annex")]);
    ann.post("/controller/test", &[]);
    let client = OAuthClient::register(&app.url, public());
    assert_eq!(client.refresh(&client.connect(&ann).refresh).status, 200);
    client.code(&ann);
    ann.invite("bob@example.com");
    ann.issue("/operator/invitations", json!({ "email": "cy@example.com" }));
    operator.issue(&format!("/operator/users/{id}/reset-link"), Value::Null);
    token.call(json!({ "path": "/rkszones" }));

    // So that no batch of reads is still on its way to the audit log.
    app.restart();
    let hex = id.to_string();
    let workspace = ann.read("/workspace")["id"].as_str().unwrap().to_owned();
    let traces = [&id.0, hex.as_bytes(), workspace.as_bytes(), b"annex.example", b"Annex"];
    let before = tables_with(&app, &traces);
    for table in
        ["user", "session", "token", "code", "token-family", "controller", "quota", "audit_block", "link", "workspace"]
    {
        assert!(before.contains(table), "{table} is not in {before:?}");
    }

    let delete = |email, password| ann.submit("/account/delete", &[("email", email), ("current_password", password)]);
    assert_eq!([delete("op@example.com", PASSWORD).status, delete("ann@annex.example", "a guess").status], [422, 422]);
    assert_eq!(simulator.counts().live_tickets, 1);
    assert_mentions(delete("ann@annex.example", PASSWORD).text, "Your account is deleted.");
    eventually("the ticket is logged off", || simulator.counts().live_tickets == 0);
    assert_eq!(token.send("POST", "/mcp", &[], "{}").status, 401);
    assert_eq!(tables_with(&app, &traces), ["erasure".to_owned()].into());

    // As a run still under way could.
    app.inside(async move |rooms| rooms.services.store.override_quota(id, Default::default()).await.unwrap());
    app.clock.advance(61 * MINUTE);
    sweep(&app);
    assert_eq!(tables_with(&app, &traces), BTreeSet::new());
    assert!(is_signed_in(&operator));
    assert_ne!(person(&app, "ann@annex.example", false).id, id);
}

#[test]
fn an_operator_deletes_another_account_by_naming_it() {
    let app = TestApp::start();
    let operator = person(&app, "op@example.com", true);
    let ann = person(&app, "ann@example.com", false);
    let delete =
        |email| operator.api("DELETE", &format!("/operator/users/{}", ann.id), json!({ "email": email })).status;
    assert_eq!(["bob@example.com", "ann@example.com", "ann@example.com"].map(delete), [422, 204, 404]);
    assert!(!is_signed_in(&ann));
}

#[test]
fn the_sweep_removes_what_has_expired_and_nothing_else() {
    let app = TestApp::on_sled(|_| ());
    let ann = person(&app, "ann@example.com", false);
    ann.invite("bob@example.com");
    sign_in(&app.visitor(), "ann@example.com", "a guess");
    let left_after = |wait| {
        app.clock.advance(wait);
        sweep(&app);
        let tables = tables_with(&app, &[b""]).into_iter();
        let expiring = |table: &String| ["guesses", "link", "session"].iter().any(|kind| table.starts_with(kind));
        tables.filter(expiring).collect::<Vec<_>>().join(" ")
    };
    let sessions = "session session-expiry session-user";
    let links = "link link-expiry link-holder link-invitee link-issuer";
    assert_eq!(left_after(MINUTE), format!("guesses guesses-expiry {links} {sessions}"));
    assert_eq!(left_after(DAY), format!("{links} {sessions}"));
    assert_eq!(left_after(7 * DAY), sessions);
    assert_eq!(left_after(30 * DAY), "");
}
