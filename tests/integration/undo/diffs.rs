use std::time::Duration;

use serde_json::{Value, json};
use sz_mcp::simulator::{Fault, Spelling};

use super::{assert_whole, count, first_change, patch, read, send, vlan};
use crate::safety::{AP, rename, start, wlan};
use crate::support::app::{EVERYTHING, WRITE};
use crate::support::assert_mentions;
use crate::support::process::{command, finish};

#[test]
fn a_change_says_what_it_changed_in_the_reply_the_log_the_csv_and_the_cli() {
    let (app, _simulator, user) = start(WRITE);
    let path = wlan(&user, "Guest");
    let before = read(&user, &path);
    let zone = read(&user, &format!("/rkszones/{}", before["zoneId"].as_str().unwrap()))["name"].clone();
    let from = &before["vlan"]["accessVlan"];
    let object = format!("{} / Guest", zone.as_str().unwrap());
    let summary = format!("{object}: VLAN {from} → 120");
    let diff = json!([{ "field": "vlan.accessVlan", "from": from, "to": 120 }]);

    let planned = user.tool(json!({ "code": "return call(input)", "input": vlan(&path, 120), "dry_run": true }));
    let reply = send(&user, &[vlan(&path, 120)]);
    assert_whole(&reply);
    let logged = user.send("GET", &format!("/api/v1/audit/{}", reply["run_id"].as_str().unwrap()), &[], "").json();
    for change in [first_change(&planned), first_change(&reply), &logged["changes"][0]] {
        assert_eq!((&change["object"], &change["diff"], &change["summary"]), (&json!(object), &diff, &json!(summary)));
    }
    assert_eq!(
        (&first_change(&reply)["effect"], &logged["changes"][0]["effect"]),
        (&json!("applied"), &json!("applied"))
    );
    assert_mentions(user.send("GET", "/api/v1/audit.csv", &[], "").text, &summary);

    let mut run = command(&["run", "-", "--url", &app.url]);
    let (_, _, shown) = finish(run.env("SZMCP_TOKEN", &user.token), format!("await call({})", vlan(&path, 121)));
    assert_mentions(shown, &format!("{object}: VLAN 120 → 121"));
}

#[test]
fn a_creation_has_no_from_a_deletion_no_to_and_an_action_says_why_it_stays() {
    let (_app, _simulator, user) = start(WRITE);
    let groups = wlan(&user, "Guest").split("/wlans").next().unwrap().to_owned() + "/apgroups";
    let code = "const {body} = await call('POST', input, {body: {name: 'Annex'}});
                await call('DELETE', `${input}/${body.id}`);
                await call('PUT', '/aps/00:00:5E:00:53:01/reboot')";
    let reply = user.tool(json!({ "code": code, "input": groups }));
    assert_whole(&reply);
    let [created, deleted, rebooted] = [0, 1, 2].map(|index| &reply["calls"]["changes"][index]);
    assert_eq!(created["diff"], json!([{ "field": "name", "to": "Annex" }]));
    assert!(deleted["diff"].as_array().unwrap().contains(&json!({ "field": "name", "from": "Annex" })), "{deleted}");
    assert_eq!([&created["effect"], &deleted["effect"], &rebooted["effect"]], ["applied", "applied", "unverified"]);
    assert_mentions(&created["summary"], "Annex: created");
    assert_mentions(&rebooted["object"], read(&user, AP)["name"].as_str().unwrap());
    assert!(rebooted["irreversible"].is_string() && created.get("irreversible").is_none(), "{reply}");
}

#[test]
fn a_change_whose_object_gives_no_answer_is_not_sent() {
    let (_app, simulator, user) = start(WRITE);
    for fault in [Fault::DropBefore, Fault::reply(504, ""), Fault::reply(200, "<html>"), Fault::Truncate] {
        simulator.clear_faults();
        simulator.inject(fault.on(AP).method("GET"));
        let reply = send(&user, &[rename("Lobby")]);
        assert_eq!(
            (&reply["partial"], &first_change(&reply)["outcome"]),
            (&json!(true), &json!("not_sent")),
            "{reply}"
        );
        assert_mentions(&reply["calls"]["failed"][0]["message"], "could not be read first");
        assert_eq!(reply["quota"]["used_today"], 0);
    }
    assert_eq!(simulator.counts().attempted_changes, 0);
}

#[test]
fn a_value_that_does_not_hold_makes_the_run_partial() {
    let (_app, simulator, user) = start(WRITE);
    let path = wlan(&user, "Guest");
    let from = read(&user, &path)["vlan"]["accessVlan"].clone();
    simulator.inject(Fault::DropField("vlan.accessVlan").on(&path).times(1));
    let reply = send(&user, &[patch(&path, json!({ "description": "New", "vlan": { "accessVlan": 120 } }))]);
    let change = first_change(&reply);
    assert_eq!(
        (&reply["partial"], &change["outcome"], &change["effect"]),
        (&json!(true), &json!("done"), &json!("differs"))
    );
    assert_eq!(change["diff"][0], json!({ "field": "vlan.accessVlan", "from": from, "to": 120, "got": from }));
    assert!(change["diff"][1].get("got").is_none(), "{change}");
    assert_mentions(&reply["warnings"], "did not hold");
    assert_eq!(user.send("GET", "/api/v1/audit?outcome=partial", &[], "").json()["results"][0]["id"], reply["run_id"]);
}

#[test]
fn a_delay_another_spelling_and_a_later_change_raise_no_false_alarm() {
    let (_app, simulator, user) = start(WRITE);
    let path = wlan(&user, "Guest");
    simulator.inject(Fault::LagReads(2).on(&path).times(1));
    let spellings = &[Spelling::LowerCaseMacs, Spelling::ReversedLists, Spelling::NumbersAsText];
    simulator.inject(Fault::Respell(spellings).on(&path));
    let code = "await call(input[0]); await Promise.all(input.slice(1).map(request => call(request)))";
    let reply = user.tool(json!({ "code": code, "input": ([120, 121, 122, 123].map(|to| vlan(&path, to))) }));
    assert_whole(&reply);
    let changes = reply["calls"]["changes"].as_array().unwrap();
    assert!(changes.iter().all(|change| change["effect"] == "applied"), "{reply}");
    assert_mentions(&changes[3]["summary"], "VLAN 122 → 123");
}

#[test]
fn reading_back_settles_a_lost_answer_only_if_it_shows_the_change() {
    let (_app, simulator, user) = start(WRITE);
    for (fault, name, outcome, effect) in
        [(Fault::DropAfter, "Lobby", "done", "applied"), (Fault::DropBefore, "Attic", "unknown", "differs")]
    {
        simulator.inject(fault.on(AP).method("PATCH").times(1));
        let reply = send(&user, &[rename(name)]);
        let logged = user.send("GET", &format!("/api/v1/audit/{}", reply["run_id"].as_str().unwrap()), &[], "").json();
        for change in [first_change(&reply), &logged["changes"][0]] {
            assert_eq!([&change["outcome"], &change["effect"]], [outcome, effect], "{reply}");
        }
        assert_eq!(reply["partial"], true, "the program was told that the call failed");
    }
}

#[test]
fn a_diff_gives_no_secret_away_and_confirms_no_guess() {
    let (app, simulator, user) = start(WRITE);
    let owner = app.token(user.id, EVERYTHING);
    let path = wlan(&user, "Guest");
    let secret = read(&owner, &path)["encryption"]["passphrase"].as_str().unwrap().to_owned();
    let guess =
        |passphrase: &str| patch(&path, json!({ "encryption": { "method": "WPA2", "passphrase": passphrase } }));
    let plan = |client: &crate::support::client::Client, request: Value| {
        first_change(&client.tool(json!({ "code": "return call(input)", "input": request, "dry_run": true }))).clone()
    };
    let changed = json!([{ "field": "encryption.passphrase", "from": "[masked]", "to": "[masked]" }]);
    assert_eq!(plan(&user, guess(&secret)), plan(&user, guess(&"x".repeat(secret.len()))));
    assert_eq!(plan(&user, guess(&secret))["diff"], changed);
    assert_eq!(plan(&owner, guess(&secret)).get("diff"), None);

    simulator.inject(Fault::Forget.on(&path).times(1));
    let unheld = send(&user, &[guess("another passphrase")]);
    assert_eq!(first_change(&unheld)["diff"][0]["got"], "[masked]");
    let deleted = send(&owner, &[json!({ "method": "DELETE", "path": path })]);
    let csv = user.send("GET", "/api/v1/audit.csv", &[], "").text;
    assert!(![unheld.to_string(), deleted.to_string(), csv].concat().contains(&secret));
}

#[test]
fn a_change_reads_its_object_once_before_and_not_at_all_after_the_runs_own_read() {
    let (_app, simulator, user) = start(WRITE);
    for (first, reads) in [("", 2), ("await call(input.path);", 2), ("await call(input.path); await sleep(2100);", 3)] {
        simulator.reset_observations();
        let reply =
            user.tool(json!({ "code": format!("{first} await call(input)"), "input": rename(&format!("n{reads}")) }));
        assert_whole(&reply);
        assert_eq!(count(&simulator, "GET", AP), reads, "{first}");
    }
}

#[test]
fn the_program_does_not_wait_for_a_read_back_and_the_reply_not_for_ever() {
    let app = crate::support::app::TestApp::with_limits(|limits| limits.read_back_wait = Duration::from_millis(300));
    let simulator = crate::support::app::simulator();
    let user = app.user(&simulator, WRITE);
    simulator.inject(Fault::Stall(Duration::from_secs(600)).on(AP).method("GET").after(1));
    let reply = user.run(&format!("await call({}); return (await call('/rkszones')).status", rename("Lobby")));
    assert_whole(&reply);
    assert_eq!((&reply["result"], &first_change(&reply)["effect"]), (&json!(200), &json!("unverified")));
}

#[test]
fn objects_of_one_name_keep_their_own_values() {
    let (_app, _simulator, user) = start(WRITE);
    let code = "const {list} = await paginate({method: 'POST', path: '/query/ap'}, {fields: ['apMac', 'zoneId']});
                const [one, other, third] = Object.values(Object.groupBy(list, ap => ap.zoneId)).map(aps => aps[0]);
                for (const ap of [one, other]) await update({path: `/aps/${ap.apMac}`, body: {name: 'Lobby'}});
                await call('POST', '/aps/move', {body: {targetZoneId: third.zoneId, apMacs: [one.apMac, other.apMac]}});
                return [one.zoneId, other.zoneId]";
    let reply = user.run(code);
    let diff = reply["calls"]["changes"][2]["diff"].as_array().unwrap();
    let zones: Vec<_> = diff.iter().filter(|it| it["field"] == "Lobby.zoneId").map(|it| &it["from"]).collect();
    assert_eq!(json!(zones), reply["result"], "{reply}");
}
