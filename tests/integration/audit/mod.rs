//! The audit log: what is recorded, what survives, and who reads it.

mod durability;
mod reading;
mod room;
mod runs;

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use sz_mcp::audit::FinishedRun;
use sz_mcp::model::{AuditEvent, Caller, CallerKind, RunId, TokenId, UserId, UserRecord, Verdict, WorkspaceId};

use crate::support::app::{READ, TestApp};
use crate::support::client::Client;

#[track_caller]
fn get(client: &Client, path: &str) -> Value {
    let response = client.send("GET", &format!("/api/v1/audit{path}"), &[], "");
    assert_eq!(response.status, 200, "{path}: {}", response.text);
    response.json()
}

#[track_caller]
fn list(client: &Client, query: &str) -> Vec<Value> {
    get(client, &format!("?{query}"))["results"].as_array().unwrap().clone()
}

/// The newest run, with its changes.
#[track_caller]
fn last_run(client: &Client) -> Value {
    get(client, &format!("/{}?limit=500", list(client, "kind=run")[0]["id"].as_str().unwrap()))
}

fn column<'a>(rows: impl IntoIterator<Item = &'a Value>, name: &str) -> Value {
    rows.into_iter().map(|row| row[name].clone()).collect()
}

fn account(app: &TestApp, user: UserId) -> UserRecord {
    app.inside(async move |rooms| rooms.services.store.user(user).await.unwrap().unwrap())
}

fn record(app: &TestApp, event: AuditEvent) {
    app.inside(async move |rooms| rooms.services.record(event).await.unwrap());
}

/// Records a run that only read at each of `times`, without running it, and returns their ids.
fn fill(app: &TestApp, (user, workspace): (UserId, WorkspaceId), client: &str, times: Vec<Timestamp>) -> Vec<RunId> {
    let credential = TokenId::new(app.clock.now());
    let caller = Caller { user, access: READ, client: client.into(), kind: CallerKind::Personal, credential };
    app.inside(async move |rooms| {
        let ids: Vec<_> = times.into_iter().map(RunId::new).collect();
        for &id in &ids {
            let caller = &caller;
            let program = "return 1";
            let time = Duration::from_micros(150);
            let input = None;
            let dry_run = false;
            let verdict = Verdict::Ok;
            let calls = 0;
            let run = FinishedRun {
                undoes: None,
                id,
                caller,
                workspace,
                controller: sz_mcp::model::ControllerId([0; 16]),
                program,
                input,
                dry_run,
                verdict,
                wall: time,
                cpu: time,
                calls,
                failed_calls: 0,
            };
            rooms.audit.record_read(run).await;
        }
        ids
    })
}
