use std::time::Duration;

use serde_json::{Value, json};
use sz_mcp::model::{Access, Level};
use sz_mcp::simulator::{Fault, Options, Simulator};

use super::{assert_whole, first_change, patch, read, send, undo, undo_with, vlan};
use crate::safety::{AP, rename, start, wlan};
use crate::support::app::{EVERYTHING, READ, TestApp, WRITE, form, simulator};
use crate::support::process::{command, finish};
use crate::support::{assert_mentions, eventually};

const NONE: [&str; 0] = [];

fn sibling(wlan: &str, collection: &str) -> String {
    format!("{}/{collection}", wlan.split("/wlans").next().unwrap())
}

#[test]
fn a_failed_run_is_taken_back_in_reverse_once_and_that_can_be_undone_too() {
    let (_app, simulator, user) = start(WRITE);
    let path = wlan(&user, "Guest");
    let before = simulator.configuration();
    let secret = patch(&path, json!({ "encryption": { "method": "WPA2", "passphrase": "a new passphrase" } }));
    let group = json!({ "method": "POST", "path": sibling(&path, "apgroups"), "body": { "name": "Annex" } });
    let requests = [vlan(&path, 120), rename("Lobby"), vlan(&path, 121), secret, group];
    let run =
        user.tool(json!({ "code": "for (const request of input) await call(request); throw 1", "input": requests }));
    let after = simulator.configuration();

    let planned = undo_with(&user, &run, json!({ "dry_run": true }));
    assert_eq!([&first_change(&planned)["method"], &first_change(&planned)["outcome"]], ["DELETE", "planned"]);
    assert_eq!(after.differences(&simulator.configuration()), NONE);

    let undone = undo(&user, &run);
    assert_whole(&undone);
    assert_eq!(before.differences(&simulator.configuration()), NONE);
    assert!(!undone.to_string().contains("a new passphrase"));
    assert_eq!(undone["quota"]["used_today"], 1, "an undo is free");
    let record = user.send("GET", &format!("/api/v1/audit/{}", undone["run_id"].as_str().unwrap()), &[], "").json();
    assert_eq!((&record["undoes"], &record["outcome"]), (&run["run_id"], &json!("ok")));

    let sent = simulator.counts().attempted_changes;
    assert_mentions(&undo(&user, &run)["error"]["message"], undone["run_id"].as_str().unwrap());
    assert_eq!(simulator.counts().attempted_changes, sent);
    let redone = undo(&user, &undone);
    assert_eq!(after.by_name().differences(&simulator.configuration().by_name()), NONE, "{redone}");
    assert_eq!(redone["quota"]["used_today"], 2);
}

#[test]
fn an_undo_is_never_refused_for_quota_but_its_undo_is() {
    let app = TestApp::with_limits(|limits| limits.daily_change_runs = 1);
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let undone = undo(&user, &send(&user, &[rename("Lobby")]));
    assert_whole(&undone);
    assert_eq!(undo(&user, &undone)["calls"]["failed"][0]["error"], "quota_exceeded");
    assert_ne!(read(&user, AP)["name"], "Lobby");
}

#[test]
fn a_field_that_was_changed_since_stops_it_all_unless_the_rest_is_asked_for() {
    let (app, simulator, user) = start(WRITE);
    let path = wlan(&user, "Guest");
    let name = read(&user, AP)["name"].clone();
    let passphrase = |to: &str| patch(&path, json!({ "encryption": { "method": "WPA2", "passphrase": to } }));
    let run = send(&user, &[vlan(&path, 120), passphrase("first passphrase"), rename("Lobby")]);
    let colleague = app.user(&simulator, WRITE);
    send(&colleague, &[vlan(&path, 130), passphrase("second passphrase"), patch(AP, json!({ "location": "Roof" }))]);
    let sent = simulator.counts().attempted_changes;

    let refused = undo(&user, &run);
    assert_eq!((&refused["error"]["code"], simulator.counts().attempted_changes), (&json!("conflict"), sent));
    let conflict = |field: &str| {
        let conflicts = refused["error"]["conflicts"].as_array().unwrap();
        let conflict = conflicts.iter().find(|it| it["field"] == field).unwrap_or_else(|| panic!("{refused}"));
        (conflict["expected"].clone(), conflict["found"].clone())
    };
    assert_eq!(conflict("vlan.accessVlan"), (json!(120), json!(130)));
    assert_eq!(conflict("encryption.passphrase"), (json!("[masked]"), json!("[masked]")));

    let rest = undo_with(&user, &run, json!({ "skip_conflicts": true }));
    assert_eq!((&rest["partial"], &read(&user, &path)["vlan"]["accessVlan"]), (&json!(true), &json!(130)));
    assert_eq!([&read(&user, AP)["name"], &read(&user, AP)["location"]], [&name, &json!("Roof")]);
    assert_mentions(&undo(&user, &run)["error"]["message"], "undone already");
    assert!(![refused, rest].map(|reply| reply.to_string()).concat().contains("d passphrase"));
}

#[test]
fn a_deleted_object_comes_back_with_a_new_id_and_an_action_is_said_to_stay() {
    let (app, _simulator, user) = start(WRITE);
    let owner = app.token(user.id, EVERYTHING);
    let path = wlan(&user, "Guest");
    let before = read(&owner, &path);
    let reboot = json!({ "method": "PUT", "path": format!("{AP}/reboot") });
    let undone = undo(&user, &send(&user, &[vlan(&path, 120), json!({ "method": "DELETE", "path": path }), reboot]));
    let recreated = &undone["result"]["recreated"][0];
    assert_mentions(&recreated["notes"], "new");
    let after = read(&owner, &format!("{}/{}", sibling(&path, "wlans"), recreated["id"].as_str().unwrap()));
    assert_eq!([&after["vlan"], &after["encryption"]], [&before["vlan"], &before["encryption"]], "{undone:#}");
    assert_eq!((&undone["partial"], &undone["result"]["irreversible"][0]["method"]), (&json!(true), &json!("PUT")));
}

#[test]
fn only_the_author_or_an_admin_may_ask_and_only_with_the_rights_for_every_step() {
    let (app, simulator, user) = start(EVERYTHING);
    let zone = json!({ "name": "Depot", "login": { "apLoginName": "admin", "apLoginPassword": "Secret-123!" } });
    let run = send(&user, &[json!({ "method": "POST", "path": "/rkszones", "body": zone }), rename("Lobby")]);
    assert_whole(&run);
    let sent = simulator.counts().attempted_changes;
    assert_mentions(&undo(&app.user(&simulator, EVERYTHING), &run)["error"]["message"], "not yours");
    for access in [READ, Access { level: Level::Write, secrets: true }] {
        let refused = undo(&app.token(user.id, access), &run);
        assert_eq!(refused["calls"]["failed"][0]["error"], "not_permitted");
        assert_mentions(&refused["error"]["message"], "nothing was undone");
    }
    let elsewhere = crate::support::app::simulator();
    app.connect(&user, form(&elsewhere));
    assert_mentions(&undo(&user, &run)["error"]["message"], "yours is another");
    assert_eq!((simulator.counts().attempted_changes, elsewhere.counts().attempted_changes), (sent, 0));
    app.connect(&user, form(&simulator));
    assert_whole(&undo(&user, &run));
}

#[test]
fn an_admin_undoes_a_members_run_but_a_member_not_an_admins() {
    let (app, simulator, admin) = start(WRITE);
    let member = app.user(&simulator, WRITE);
    app.join(&member, &admin);
    let by_admin = send(&admin, &[patch(AP, json!({ "location": "Roof" }))]);
    assert_mentions(&undo(&member, &by_admin)["error"]["message"], "not yours");
    assert_whole(&undo(&admin, &send(&member, &[rename("Lobby")])));
    assert_ne!(read(&admin, AP)["name"], "Lobby");
}

#[test]
fn many_who_ask_at_once_send_each_inverse_once() {
    let (_app, simulator, user) = start(WRITE);
    let run = send(&user, &[rename("Lobby")]);
    simulator.inject(Fault::Stall(Duration::from_millis(300)).on(AP).method("PATCH"));
    let replies: Vec<Value> = std::thread::scope(|scope| {
        let asking = [(); 4].map(|()| scope.spawn(|| undo(&user, &run)));
        asking.map(|thread| thread.join().unwrap()).into()
    });
    assert!(replies.iter().any(|reply| reply["result"]["steps_done"] == 1), "{replies:?}");
    assert_eq!(simulator.counts().attempted_changes, 2);
}

#[test]
fn an_undo_that_failed_goes_on_where_it_stopped() {
    let (_app, simulator, user) = start(WRITE);
    let path = wlan(&user, "Guest");
    let before = simulator.configuration();
    let run = send(&user, &[vlan(&path, 120), rename("Lobby")]);
    simulator.inject(Fault::reply(500, "{}").on(&path).method("PATCH").times(1));
    let failed = undo(&user, &run);
    assert_eq!((&failed["partial"], &failed["result"]["steps_done"]), (&json!(true), &json!(1)));
    let rest = undo(&user, &run);
    assert_eq!((&rest["result"]["steps"], before.differences(&simulator.configuration())), (&json!(1), vec![]));
}

#[test]
fn it_outlasts_every_time_limit_and_gives_a_run_id_meanwhile() {
    let app = TestApp::with_limits(|limits| {
        limits.run_wall_clock = Duration::from_secs(3);
        limits.background_wall_clock = Duration::from_secs(1);
    });
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let run = send(&user, &[rename("Lobby")]);
    simulator.inject(Fault::Stall(Duration::from_secs(5)).on(AP).method("PATCH"));
    let started = user.tool(json!({ "undo": run["run_id"] }));
    assert_eq!(started["status"], "running");
    eventually("it ends", || user.tool(json!({ "run_id": started["run_id"] }))["result"]["steps_done"] == 1);
}

#[test]
fn a_run_that_is_going_too_old_or_without_changes_is_refused() {
    let (app, simulator, user) = start(WRITE);
    let code = format!("await call({}); await sleep(600000)", rename("Lobby"));
    let going =
        user.send("POST", "/api/v1/runs?wait=0", &[], json!({ "code": code, "background": true }).to_string()).json();
    eventually("the change arrives", || simulator.counts().changes == 1);
    assert_eq!(undo(&user, &going)["error"]["code"], "busy");
    user.tool(json!({ "run_id": going["run_id"], "cancel": true }));
    assert_whole(&undo(&user, &going));

    let planned = user.tool(json!({ "code": "await call(input)", "input": rename("Attic"), "dry_run": true }));
    assert_mentions(&undo(&user, &planned)["error"]["message"], "nothing to undo");
    let [recent, old] =
        [rename("Attic"), patch(AP, json!({ "location": "Roof" }))].map(|request| send(&user, &[request]));
    app.clock.advance(Duration::from_secs(29 * 24 * 3600));
    assert_whole(&undo(&user, &recent));
    app.clock.advance(Duration::from_secs(2 * 24 * 3600));
    assert_mentions(&undo(&user, &old)["error"]["message"], "too old");
    for arguments in [
        json!({ "undo": "yesterday" }),
        json!({ "undo": old["run_id"], "code": "1" }),
        json!({ "code": "1", "skip_conflicts": true }),
    ] {
        assert_eq!(user.tool(arguments)["error"]["code"], "invalid_arguments");
    }
}

#[test]
fn the_command_shows_the_steps_and_then_takes_them() {
    let (app, _simulator, user) = start(WRITE);
    let name = read(&user, AP)["name"].as_str().unwrap().to_owned();
    let run = send(&user, &[rename("Lobby")]);
    for (flags, name_after) in [(&["--dry-run"][..], "Lobby"), (&[], &name)] {
        let mut undo = command(&["undo", run["run_id"].as_str().unwrap(), "--url", &app.url]);
        let (succeeded, _, shown) = finish(undo.args(flags).env("SZMCP_TOKEN", &user.token), "");
        assert!(succeeded && shown.contains(&format!("Lobby → {name}")), "{shown}");
        assert_eq!(read(&user, AP)["name"], name_after);
    }
}

#[test]
fn a_step_that_is_refused_holds_up_the_others_only_until_the_rest_is_asked_for() {
    let (_app, simulator, user) = start(WRITE);
    let path = wlan(&user, "Guest");
    let vlan_before = read(&user, &path)["vlan"].clone();
    let group = json!({ "method": "POST", "path": sibling(&path, "apgroups"), "body": { "name": "Annex" } });
    let run = send(&user, &[group, vlan(&path, 120), rename("Lobby")]);
    simulator.inject(Fault::reply(422, "{}").on(AP).method("PATCH"));
    let stopped = undo(&user, &run);
    assert_mentions(&stopped["error"]["message"], "nothing was undone");
    assert_mentions(&stopped["warnings"], "skip_conflicts");
    assert!(first_change(&stopped)["summary"].as_str().unwrap().starts_with("Not made: "), "{stopped}");

    let rest = undo_with(&user, &run, json!({ "skip_conflicts": true }));
    assert_eq!((&rest["partial"], &read(&user, &path)["vlan"]), (&json!(true), &vlan_before));
    assert!(simulator.requests().iter().all(|request| request.method != "DELETE"));
}

#[test]
fn each_step_looks_at_its_object_again() {
    let (_app, simulator, user) = start(WRITE);
    let path = wlan(&user, "Guest");
    let run = send(&user, &[vlan(&path, 120)]);
    simulator.reset_observations();
    assert_whole(&undo(&user, &run));
    assert_eq!(super::count(&simulator, "GET", &path), 3, "to plan, before its step, and after");
}

#[test]
fn a_long_run_is_checked_in_parts_but_all_of_it_before_any_step() {
    let app = TestApp::start();
    let simulator = Simulator::start(Options { aps: 230, clients: 0, ..Options::default() }).unwrap();
    let user = app.user(&simulator, WRITE);
    let before = simulator.configuration();
    let code = "const {list} = await paginate({method: 'POST', path: '/query/ap'}, {fields: ['apMac']});
                await Promise.all([...list, list[0]].map((ap, n) => update({path: `/aps/${ap.apMac}`, body: {name: `n${n}`}})));
                return `/aps/${list.at(-1).apMac}`";
    let mut run = user.tool(json!({ "code": code, "max_changes": 231, "background": true }));
    while run["status"] == "running" {
        run = user.tool(json!({ "run_id": run["run_id"] }));
    }
    let last = run["result"].as_str().unwrap();
    let edit = send(&user, &[patch(last, json!({ "name": "Mine" }))]);
    assert_eq!((&undo(&user, &run)["error"]["code"], simulator.counts().changes), (&json!("conflict"), 232));
    assert_whole(&undo(&user, &edit));
    assert_eq!(undo(&user, &run)["result"]["steps_done"], 231);
    assert_eq!(before.differences(&simulator.configuration()), NONE);
}

#[test]
fn a_value_that_the_run_passed_through_stays_a_conflict_however_often_one_asks() {
    let (_app, _simulator, user) = start(WRITE);
    let path = wlan(&user, "Guest");
    let run = send(&user, &[vlan(&path, 120), vlan(&path, 130)]);
    send(&user, &[vlan(&path, 120)]);
    for _ in 0..2 {
        assert_eq!(undo(&user, &run)["error"]["code"], "conflict");
    }
}
