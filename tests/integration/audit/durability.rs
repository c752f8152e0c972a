use std::time::Duration;

use bytesize::ByteSize;
use serde_json::json;
use sz_mcp::model::{AuditEvent, EventKind};
use sz_mcp::simulator::Fault;

use super::{account, fill, last_run, list, record};
use crate::safety::{rename, start};
use crate::support::app::{READ, TestApp, WRITE, simulator};
use crate::support::client::{tool_call, try_http};
use crate::support::process::demo_on;
use crate::support::{assert_mentions, eventually};

#[test]
fn after_a_kill_each_change_that_arrived_is_in_the_log() {
    let simulator = simulator();
    let folder = tempfile::tempdir().unwrap();
    let program = format!(
        "await Promise.all([0, 1, 2, 3].map(async lane => {{
             for (let n = 0; ; n++) await call({{...{}, body: {{name: `ap-${{lane}}-${{n}}`}}}})
         }}))",
        rename("")
    );
    let body = tool_call(json!({ "code": program, "max_changes": 500 })).to_string();
    for kill_at in [1, 7, 40] {
        let gateway = demo_on(&simulator, folder.path(), "write");
        simulator.reset_observations();
        simulator.inject(Fault::Stall(Duration::from_secs(15)).on("/aps").method("PATCH").after(kill_at - 1).times(1));
        let url = gateway.fact("mcp_url").to_owned();
        let bearer = format!("Bearer {}", gateway.fact("token"));
        let headers = [("authorization", bearer.as_str()), ("content-type", "application/json")];
        std::thread::scope(|scope| {
            scope.spawn(|| assert!(try_http("POST", &url, &headers, body.as_bytes()).is_err()));
            eventually("changes arrive", || simulator.counts().changes >= kill_at);
            drop(gateway);
        });

        let gateway = demo_on(&simulator, folder.path(), "write");
        let run = last_run(&gateway.client());
        let recorded = run["changes"].as_array().unwrap();
        for sent in simulator.changes() {
            let body: serde_json::Value = sent.body.parse().unwrap();
            let change = recorded.iter().find(|change| change["body"] == body).unwrap_or_else(|| panic!("no {body}"));
            assert!(change["outcome"] == "done" || change["outcome"] == "unknown", "{change}");
        }
        assert!(run["change_counts"]["unknown"].as_u64() > Some(0) && run["program"] == program, "{run}");
        assert_eq!(list(&gateway.client(), "outcome=unknown")[0]["id"], run["id"]);
    }
}

#[test]
fn a_run_that_never_wrote_its_end_reads_as_interrupted() {
    let (mut app, simulator, user) = start(WRITE);
    let arguments = json!({ "code": format!("await call({}); await sleep(15000)", rename("Lobby")) }).to_string();
    let token = user.token.clone();
    app.inside(async move |rooms| {
        let caller = rooms.accounts.authenticate(&token).await.unwrap().unwrap();
        actix::spawn(async move { rooms.runs.run(caller, &arguments, sz_mcp::runs::OnDisconnect::Finish).await });
    });
    eventually("the change is answered", || {
        simulator.counts().changes == 1 && last_run(&user)["changes"][0]["status"] == 204
    });
    assert_eq!(last_run(&user)["outcome"], "running");
    app.restart();
    app.clock.advance(Duration::from_secs(30));
    let runs = list(&user, "outcome=interrupted");
    assert!(runs.len() == 1 && runs[0]["change_counts"]["done"] == 1 && runs[0]["wall_ms"].is_null(), "{runs:?}");
}

#[test]
fn a_change_that_cannot_be_recorded_is_not_sent() {
    let app = TestApp::with_limits(|limits| limits.audit_retention = Duration::ZERO);
    let simulator = simulator();
    // The next trim takes the run's record from under it.
    let program = format!(
        "for (let sent = 0; ; sent++) {{
             const reply = await call({});
             if (!reply.ok) return [sent, reply.message];
             await sleep(200);
         }}",
        rename("Lobby")
    );
    let result = app.user(&simulator, WRITE).result(&program);
    assert_eq!(result[0], simulator.counts().attempted_changes);
    assert_mentions(&result[1], "nothing was sent");
}

#[test]
fn a_read_reaches_the_disk_by_itself_and_at_shutdown() {
    let (mut app, simulator, user) = start(READ);
    user.result("return 'before a stop'");
    app.restart();
    assert_eq!(last_run(&user)["program"], "return 'before a stop'");

    let folder = tempfile::tempdir().unwrap();
    // Asking for the record would write it, so this can only wait. A busy machine gets more than its second.
    let survives_a_kill_after = |seconds: u64| {
        let program = format!("return 'killed after {seconds}'");
        let gateway = demo_on(&simulator, folder.path(), "read");
        gateway.client().result(&program);
        std::thread::sleep(Duration::from_secs(seconds));
        drop(gateway);
        let gateway = demo_on(&simulator, folder.path(), "read");
        !list(&gateway.client(), "kind=run").is_empty() && last_run(&gateway.client())["program"] == program
    };
    assert!(survives_a_kill_after(2) || survives_a_kill_after(10));
}

#[test]
fn a_flood_pushes_out_only_its_own_kind_and_age_takes_all() {
    let app = TestApp::with_limits(|limits| {
        limits.audit_reads_per_user = ByteSize::kb(40);
        limits.audit_reads_size = ByteSize::kb(70);
        limits.audit_changes_per_user = ByteSize::kb(10);
        limits.audit_others_per_user = ByteSize::kb(10);
    });
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let other = app.user(&simulator, READ);
    let flood = |user| fill(&app, (user, account(&app, user).workspace), "flood", vec![app.clock.now(); 3_000]);
    let has_at_most = |client, query: &str, most: usize| list(client, &format!("{query}&offset={most}")).is_empty();
    other.result("return 1");
    let change = user.run(&format!("await call({})", rename("Lobby")))["run_id"].clone();
    record(&app, AuditEvent::new(user.id, EventKind::PasswordChanged));

    flood(user.id);
    for _ in 0..20 {
        record(&app, AuditEvent::new(user.id, EventKind::SignInFailed));
        user.tool(json!({ "code": "await call(input)", "input": rename("Lobby"), "dry_run": true }));
    }
    // A record of a read takes about 60 bytes, so 40 kB hold fewer than 700.
    for (query, most) in [("q=flood", 700), ("kind=sign_in_failed", 10), ("outcome=planned", 10)] {
        eventually(query, || has_at_most(&user, query, most));
        assert!(!has_at_most(&user, query, 0), "{query}");
    }
    assert_eq!(list(&user, "outcome=done")[0]["id"], change);
    assert_eq!((list(&user, "kind=password_changed").len(), list(&other, "kind=run").len()), (1, 1));

    (0..3).for_each(|_| drop(flood(app.user_without_controller(READ).id)));
    eventually("the whole shelf is trimmed", || has_at_most(&other, "kind=run", 0));
    assert_eq!(list(&user, "outcome=done")[0]["id"], change);

    app.clock.advance(app.settings.limits.audit_retention);
    eventually("old records go", || has_at_most(&user, "", 0));
}
