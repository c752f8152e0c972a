//! Exports on demand, and the workspace's daily cap.

use std::time::Duration;

use serde_json::{Value, json};
use sz_mcp::config::Settings;
use sz_mcp::library::TEMPLATES;
use sz_mcp::model::UserChange;
use sz_mcp::simulator::{Fault, Options, SECRET_PREFIX, Simulator};

use super::{FOR_EVER, Long, RENAME, change_user, colleague, operator, start, table};
use crate::support::app::{EVERYTHING, READ, TestApp, simulator, small};
use crate::support::client::Client;
use crate::support::{assert_mentions, eventually};

#[test]
fn every_ready_made_export_gives_all_its_columns() {
    let app = TestApp::start();
    let simulator = Simulator::start(Options { clients: 2_500, ..small() }).unwrap();
    let user = app.user(&simulator, READ);
    for template in TEMPLATES {
        user.create(json!({ "name": template.name, "template": template.name }));
        let execution = user.execute(template.name);
        assert_eq!(execution["status"], "done", "{}: {execution}", template.name);
        let rows = table(&user.download(&execution["file"]).text);
        assert_eq!(execution["rows"], rows.len() - 1);
        let columns = template.code.split_once("];").unwrap().0.matches('"').count() / 2;
        assert_eq!(rows[0].len(), columns, "{}: {:?}", template.name, rows[0]);
        for (name, cell) in rows[0].iter().zip(&rows[1]) {
            let is_time = matches!(name.as_str(), "insertionTime" | "lastDetected");
            assert_eq!(cell.parse::<jiff::Timestamp>().is_ok(), is_time, "{name}: {cell}");
            assert!(
                !cell.contains('{') && !cell.parse().is_ok_and(|it: u64| it / 1_000_000_000_000 == 1),
                "{name}: {cell}"
            );
        }
    }
    assert_eq!(user.history("clients")[0]["rows"], 2_500);
}

#[test]
fn emitted_rows_do_not_pile_up_in_memory() {
    let app = TestApp::with_limits(|limits| limits.run_memory = bytesize::ByteSize::mib(16));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let page = "Array.from({length: 500}, (_, n) => ({page, text: `${n}`.padEnd(1000, 'x')}))";
    for (name, each, status) in [("emits", "await emit", "done"), ("keeps", "all.push", "failed")] {
        let code = format!("const all = []; for (let page = 0; page < 60; page++) {each}({page}); return all.flat()");
        user.create(json!({ "name": name, "code": code }));
        assert_eq!(user.execute(name)["status"], status);
    }
    assert_eq!(user.history("emits")[0]["rows"], 30_000);
}

#[test]
fn an_export_only_reads_and_sees_no_secret_whoever_made_it() {
    let (_app, simulator, user) = start(EVERYTHING);
    simulator.inject(Fault::reply(200, json!({ "password": SECRET_PREFIX }).to_string()).on("/rkszones"));
    let code = format!("{RENAME} return [(await call('/rkszones')).body, await save('x', 1)]");
    user.create(json!({ "name": "sly", "code": code, "format": "json" }));
    let execution = user.execute("sly");
    assert_eq!((&execution["status"], simulator.changes().len()), (&json!("partial"), 0));
    assert_mentions(&execution["problem"], "not_permitted");
    let rows = user.download(&execution["file"]).json();
    assert_eq!([&rows[0]["password"], &rows[1]["error"]], ["[masked]", "not_permitted"]);
    assert_eq!(user.get("/files").json()["results"], json!([]));
}

#[test]
fn a_failed_or_partial_execution_never_replaces_the_last_good_file() {
    let app = TestApp::on_sled(|Settings { limits, .. }| {
        limits.daily_exports = 99;
        limits.export_files = 2;
    });
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let code = "paginate({method: 'POST', path: '/query/ap', body: {limit: 20}}, {fields: ['apMac']})";
    user.create(json!({ "name": "aps", "code": code }));
    assert_eq!(user.get("/exports/aps/file").status, 404);
    let good = user.execute("aps");
    let file = user.get("/exports/aps/file").text;
    assert_eq!(table(&file).len(), 61);

    simulator.poison_ap(Some(&table(&file)[30][0]));
    let partial = user.execute("aps");
    assert_eq!(json!([partial["status"], partial["rows"]]), json!(["partial", 40]));
    assert_mentions(&partial["problem"], "The list is incomplete");
    assert_eq!(table(&user.download(&partial["file"]).text).len(), 41);

    simulator.inject(Fault::reply(403, "{}").on("/query/ap"));
    (0..21).for_each(|_| assert_eq!(user.execute("aps")["status"], "failed"));
    let history = user.history("aps");
    assert_eq!((history.len(), &history[19]), (20, &good));
    assert_eq!(user.get("/exports/aps/file").text, file);
    let kept = || std::fs::read_dir(app.settings.data_dir.join("files")).unwrap().count();
    eventually("old files are gone", || kept() == 3);
    assert_eq!((user.send("DELETE", "/api/v1/exports/APS", &[], "").status, kept()), (204, 0));
}

#[test]
fn a_program_that_throws_or_gives_nothing_fails_without_a_file() {
    let (_app, _simulator, user) = start(READ);
    for (name, code, why) in
        [("throws", "await emit([{a: 1}]);\nthrow new Error('no')", "line 2"), ("silent", "let a", "gave no rows")]
    {
        user.create(json!({ "name": name, "code": code }));
        let execution = user.execute(name);
        assert_eq!(json!([execution["status"], execution["file"]]), json!(["failed", null]));
        assert_mentions(&execution["problem"], why);
    }
}

#[test]
fn a_definition_is_checked_when_it_is_saved() {
    let app = TestApp::with_limits(|limits| limits.exports_per_workspace = 2);
    let user = app.user_without_controller(READ);
    let long = format!("//{}", "😀".repeat(19_998));
    let made = user
        .create(json!({ "name": " Café ", "code": long, "schedule": " 30  2 * * * ", "time_zone": "europe/dublin" }));
    assert_eq!([&made["name"], &made["schedule"], &made["time_zone"]], ["café", "30 2 * * *", "Europe/Dublin"]);
    assert!(user.get("/exports/caf%C3%A9").json()["code"] == long);
    for (member, value, why) in [
        ("name", "CAFÉ", "already"),
        ("name", "../x", "give a name"),
        ("template", "nope", "choose among"),
        ("code", "1", "either"),
        ("schedule", "*/5 * * * *", "at most every 60 minutes"),
        ("schedule", "nightly", "30 2 * * *"),
        ("time_zone", "Mars", "no time zone"),
    ] {
        let mut new = json!({ "name": "b", "template": "aps" });
        new[member] = value.into();
        let response = user.post("/exports", new);
        assert_eq!(response.status, 422, "{value}");
        assert_mentions(response.text, why);
    }
    user.create(json!({ "name": "b", "template": "aps" }));
    assert_mentions(user.post("/exports", json!({ "name": "c", "template": "aps" })).text, "at most 2");
    assert_eq!(user.post("/exports/b/execute", json!({})).json()["error"]["code"], "no_controller");
    assert_eq!(user.get("/export-quota").json()["used_today"], 0);
}

#[test]
fn members_share_an_export_while_its_creator_is_among_them() {
    let (app, simulator, admin) = start(READ);
    let [creator, member] = [(); 2].map(|()| colleague(&app, admin.id, READ));
    app.connect(&creator, crate::support::app::form(&simulator));
    creator.create(json!({ "name": "aps", "template": "aps" }));
    assert_eq!(member.download(&member.execute("aps")["file"]).status, 200);
    assert_eq!(member.send("DELETE", "/api/v1/exports/aps", &[], "").status, 403);
    let stranger = app.user(&simulator, EVERYTHING);
    assert_eq!(
        [stranger.get("/exports/aps/file").status, stranger.post("/exports/aps/execute", json!({})).status],
        [404; 2]
    );

    change_user(&app, creator.id, UserChange::Suspended(true));
    assert_mentions(member.post("/exports/aps/execute", json!({})).text, "suspended");
    change_user(&app, creator.id, UserChange::Suspended(false));
    let by = admin.id;
    let gone = creator.id;
    app.inside(async move |rooms| {
        rooms.accounts.remove_member(&rooms.services.store.user(by).await.unwrap().unwrap(), gone).await.unwrap()
    });
    assert_mentions(member.post("/exports/aps/execute", json!({})).text, "no longer in the workspace");
    assert_eq!(creator.get("/exports/aps/file").status, 404);
    assert_eq!(app.browser(admin.id).fetch("DELETE", "/api/v1/exports/aps", json!({})).status, 204);
}

#[test]
fn deleting_another_s_export_takes_an_admin_s_full_rights_and_is_recorded() {
    let (app, _simulator, admin) = start(READ);
    let creator = colleague(&app, admin.id, READ);
    let delete =
        |client: &Client, name: &str| client.send("DELETE", &format!("/api/v1/exports/{name}"), &[], "").status;
    let managing = |level: &str| {
        let new = json!({ "label": "manager", "level": level, "management": true });
        Client::new(
            &app.url,
            app.browser(admin.id).fetch("POST", "/api/v1/tokens", new).json()["token"].as_str().unwrap(),
        )
    };
    creator.create(json!({ "name": "own", "template": "aps" }));
    assert_eq!(delete(&creator, "own"), 204);
    creator.create(json!({ "name": "nightly", "template": "aps", "schedule": "30 2 * * *" }));
    for client in [&*admin, &app.token(admin.id, EVERYTHING), &managing("read")] {
        assert_eq!(delete(client, "nightly"), 403);
    }
    let manager = managing("write");
    assert_eq!(delete(&manager, "nightly"), 204);

    let events = |kind: &str| manager.get(&format!("/audit?kind={kind}")).json()["results"].clone();
    let created = events("export_created");
    let deleted = events("export_deleted");
    assert_eq!(
        [&created[0]["detail"], &created[1]["detail"]],
        ["nightly, at 30 2 * * * in UTC, through test", "own, on demand, through test"]
    );
    assert_eq!(deleted[0]["detail"], "nightly, at 30 2 * * * in UTC, through manager");
    assert!(deleted[0]["user_id"] == json!(creator.id) && deleted[0]["by"].is_string(), "{deleted}");
    assert!(deleted[1]["by"].is_null() && deleted[2].is_null(), "{deleted}");
}

#[test]
fn an_export_never_overlaps_itself_and_stops_when_deleted() {
    let (app, _simulator, user) = start(READ);
    user.create(json!({ "name": "slow", "code": FOR_EVER }));
    let execute = || user.post("/exports/slow/execute", json!({})).status;
    let mut statuses = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(execute)).map(|it| it.join().unwrap()));
    statuses.sort();
    assert_eq!((statuses, &user.get("/export-quota").json()["used_today"]), ([202, 409, 409, 409], &json!(1)));
    user.send("DELETE", "/api/v1/exports/slow", &[], "");
    eventually("it stops", || app.rooms().services.metrics.runs_open.get() == 0);
}

#[test]
fn racing_executions_never_pass_the_cap_that_an_operator_set() {
    let (app, _simulator, user) = start(READ);
    app.clock.set("2030-05-01T23:00:00Z".parse().unwrap());
    let cap = format!("/api/v1/operator/users/{}/export-quota", user.id);
    assert_eq!(app.browser(user.id).fetch("PUT", &cap, json!({ "daily_limit": 99 })).status, 403);
    assert_eq!(app.browser(operator(&app)).fetch("PUT", &cap, json!({ "daily_limit": 3 })).json()["daily_limit"], 3);
    let names: [_; 10] = std::array::from_fn(|number| format!("e{number}"));
    names.iter().for_each(|name| drop(user.create(json!({ "name": name, "code": "[1]" }))));
    let execute = |name: &str| user.post(&format!("/exports/{name}/execute"), json!({}));
    let replies = std::thread::scope(|scope| {
        names.each_ref().map(|name| scope.spawn(|| execute(name))).map(|it| it.join().unwrap())
    });

    let (started, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 202);
    let mut remaining: Vec<_> = started.iter().map(|reply| reply.json()["remaining_today"].as_u64().unwrap()).collect();
    remaining.sort();
    assert_eq!(remaining, [0, 1, 2]);
    for reply in refused {
        assert_eq!((reply.status, &reply.json()["used_today"]), (429, &json!(3)));
        assert!((3400..=3600).contains(&reply.header("retry-after").parse::<u32>().unwrap()));
        assert_mentions(reply.header("ratelimit"), "\"exports\";r=0");
    }
    app.clock.advance(Duration::from_secs(3600));
    assert_eq!(execute("e0").json()["remaining_today"], 2);
}

#[test]
fn a_list_that_changes_while_it_is_read_still_gives_a_good_file_unless_much_is_missing() {
    let (_app, simulator, user) = start(READ);
    user.create(
        json!({ "name": "busy", "code": "paginate({method: 'POST', path: '/query/client', body: {limit: 60}})" }),
    );
    for (final_total, status) in [(101, "done"), (110, "partial")] {
        for (rows, total) in [(0..60, 100), (60..100, final_total)] {
            let list: Vec<_> = rows.map(|id| json!({ "id": id })).collect();
            let page = json!({ "totalCount": total, "hasMore": list.len() == 60, "list": list });
            simulator.inject(Fault::reply(200, page.to_string()).on("/query/client").times(1));
        }
        simulator.inject(Fault::reply(200, json!({ "totalCount": final_total, "list": [] }).to_string()).on("/query"));
        let execution = user.execute("busy");
        assert_eq!(json!([execution["status"], execution["rows"]]), json!([status, 100]), "{execution}");
        simulator.clear_faults();
    }
}

#[test]
fn an_export_is_edited_by_its_creator_and_keeps_its_history() {
    let (app, _simulator, user) = start(READ);
    let patch = |client: &Client, body: Value| client.send("PATCH", "/api/v1/exports/e", &[], body.to_string());
    user.create(json!({ "name": "e", "code": format!("//{}\nreturn [{{old: 1}}]", "😀".repeat(19_000)) }));
    let first = user.execute("e");

    let edited = patch(&user, json!({ "code": "return [{new: 2}]", "schedule": "30 2 * * *" })).json();
    assert!(edited["next_run"].as_str().unwrap().ends_with("T02:30:00Z"), "{edited}");
    assert_eq!(edited["last_good"]["run_id"], first["run_id"]);
    assert_eq!(patch(&user, json!({ "format": "json" })).json()["next_run"], edited["next_run"]);
    assert_eq!(patch(&user, json!({ "schedule": null })).json()["next_run"], Value::Null);
    assert_eq!(patch(&user, json!({ "format": "json" })).status, 200);
    user.post("/exports/e/execute", json!({}));
    assert_eq!(user.download(&user.settled("e", 2)["file"]).json(), json!([{ "new": 2 }]));

    for (body, status) in [(json!({ "schedule": "* * * * *" }), 422), (json!({ "name": "f" }), 400)] {
        assert_eq!(patch(&user, body).status, status);
    }
    assert_eq!(patch(&colleague(&app, user.id, EVERYTHING), json!({ "code": "return []" })).status, 403);
    let events = user.get("/audit?kind=export_edited").json()["results"].take();
    let changed = |event: &Value| event["detail"].as_str().unwrap().rsplit(": ").next().unwrap().to_owned();
    let changed = Vec::from_iter(events.as_array().unwrap().iter().map(changed));
    assert_eq!(changed, ["new schedule", "new format", "new program, schedule"]);
}

#[test]
fn a_program_is_compiled_but_not_run_when_it_is_saved() {
    let (_app, simulator, user) = start(READ);
    user.create(json!({ "name": "e", "code": "await call('/rkszones'); while (true);" }));
    let deep = format!("return {}", "[".repeat(15_000));
    for (code, why) in
        [("const a = 1;\nreturn [a;", "in line 2"), ("let a; let a;", "syntax error"), (&deep, "syntax error")]
    {
        let created = user.post("/exports", json!({ "name": "f", "code": code }));
        let edited = user.send("PATCH", "/api/v1/exports/e", &[], json!({ "code": code }).to_string());
        for refusal in [created, edited] {
            assert_eq!((refusal.status, &refusal.json()["error"]["field"]), (422, &json!("code")));
            assert_mentions(refusal.text, why);
        }
    }
    assert_mentions(&user.get("/exports/e").json()["code"], "while (true)");
    assert_eq!((simulator.counts().requests, &user.get("/audit?kind=run").json()["results"]), (0, &json!([])));
}

#[test]
fn a_page_of_a_list_gives_its_rows_and_is_partial_if_there_are_more() {
    let (_app, _simulator, user) = start(READ);
    let page = |limit| format!("(await call({{method: 'POST', path: '/query/ap', body: {{limit: {limit}}}}}))");
    for (name, code, status, rows) in [
        ("reply", format!("return {}", page(100)), "done", 60),
        ("body", format!("return {}.body", page(100)), "done", 60),
        ("emitted", format!("await emit({}.body)", page(20)), "done", 20),
        ("first-page", format!("return {}.body", page(20)), "partial", 20),
        ("no-page", "return {list: [1, 2], name: 'mine'}".into(), "done", 1),
    ] {
        user.create(json!({ "name": name, "code": code }));
        let execution = user.execute(name);
        assert_eq!(json!([execution["status"], execution["rows"]]), json!([status, rows]), "{name}: {execution}");
    }
    assert_mentions(&user.history("first-page")[0]["problem"], "Use paginate");
}
