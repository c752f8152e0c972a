//! One change: its words, its diff, its read-back, its prediction, and `update`.

use serde_json::{Value, json};
use sz_mcp::catalog::Catalog;
use sz_mcp::model::Surface::{Switchm, Wsg};
use sz_mcp::reversal::{Answer, ApiCall, Change, Effect, Known, Rules, UpdateError, name_of};
use sz_mcp::simulator::{Fault, Spelling};

use super::{Driver, call, differences};
use crate::simulator::client::{Admin, FIRST_AP, filter, small, small_and_real, text, with, with_each_document};
use crate::support::assert_mentions;

pub async fn guest_wlan(admin: &Admin) -> String {
    let wlans = format!("{}/wlans", admin.first_zone().await);
    format!("{wlans}/{}", admin.id(&wlans, "Guest").await)
}

fn changed(change: &Change) -> Value {
    json!(change.diff().into_iter().filter(|field| field.changed).collect::<Vec<_>>())
}

impl Driver<'_> {
    async fn update(&self, line: &str, patch: Value) -> Result<ApiCall, UpdateError> {
        let (surface, path) = line.strip_prefix("sw ").map_or((Wsg, line), |path| (Switchm, path));
        let known = self.read(self.rules.reads_for_update(surface, path, &Known::default())).await;
        self.rules.update(surface, path, &patch, &known)
    }
}

#[test]
fn a_change_has_names_and_values_before_and_after() {
    with_each_document(async |admin| {
        let mut driver = Driver::new(admin).await;
        let wlan = guest_wlan(admin).await;
        let change =
            driver.change(&format!("PATCH {wlan}"), json!({"name": "Guest", "vlan": {"accessVlan": 120}})).await;
        assert_eq!(changed(&change), json!([{"field": "vlan.accessVlan", "from": 20, "to": 120}]));
        assert_eq!(change.diff().len(), 2);
        let subject = change.subject().unwrap();
        let owner = name_of(driver.answer(&subject.owner.unwrap()).await.found().unwrap());
        assert_eq!(format!("{} / {}", owner.unwrap(), subject.name), "Ashford Campus / Guest");

        let groups = format!("{}/wlangroups", admin.first_zone().await);
        let creation = driver.change(&format!("POST {groups}"), json!({"name": "Lobby"})).await;
        assert_eq!(changed(&creation), json!([{"field": "name", "to": "Lobby"}]));
        let deletion = driver.change(&format!("DELETE {groups}/{}", creation.created_id().unwrap()), Value::Null).await;
        assert!(changed(&deletion).as_array().unwrap().contains(&json!({"field": "name", "from": "Lobby"})));

        let reboot = driver.prepare(call(&format!("PUT /aps/{FIRST_AP}/reboot"), Value::Null)).await;
        assert!(reboot.is_action() && reboot.reads_after().is_empty());
        assert_mentions(reboot.irreversible().unwrap(), "an action cannot be taken back");
        assert_eq!(reboot.subject().unwrap().owner.unwrap().path, format!("/aps/{FIRST_AP}"));
    });
}

#[test]
fn reading_back_finds_what_did_not_hold_and_settles_an_unknown_outcome() {
    with_each_document(async |admin| {
        let mut driver = Driver::new(admin).await;
        let wlan = guest_wlan(admin).await;
        let patch =
            |vlan| call(&format!("PATCH {wlan}"), json!({"ssid": format!("v{vlan}"), "vlan": {"accessVlan": vlan}}));
        admin.simulator.inject(Fault::DropField("vlan.accessVlan").on(&wlan).times(1));
        let (change, effect) = driver.make(patch(30)).await;
        assert_eq!((effect, change.was_made()), (Effect::Differs, None));
        assert_eq!(changed(&change)[1], json!({"field": "vlan.accessVlan", "from": 20, "to": 30, "got": 20}));

        admin.simulator.inject(Fault::Respell(&[Spelling::NumbersAsText, Spelling::ReversedLists]).on(&wlan));
        let creation = call(&format!("POST {}/wlans", admin.first_zone().await), json!({"name": "New", "ssid": "New"}));
        for request in [patch(40), creation, call(&format!("DELETE {wlan}"), Value::Null)] {
            let mut change = driver.prepare(request).await;
            driver.verify(&mut change).await;
            assert_eq!(change.was_made(), Some(false), "{:?}", change.call);
            assert!(driver.send(&change.call).await.status < 300);
            assert_ne!(driver.verify(&mut change).await, Effect::Differs);
            assert_eq!(change.was_made(), Some(true), "{:?}", change.call);
        }
    });
}

#[test]
fn planned_changes_build_on_each_other_and_go_stale() {
    with(small(), async |admin| {
        let driver = Driver::new(admin).await;
        let wlan = guest_wlan(admin).await;
        let wlans = call(&format!("GET {}/wlans", admin.first_zone().await), Value::Null);
        let mut known = driver.read([call(&format!("GET {wlan}"), Value::Null)]).await;
        let mut plan = |line: String, body| {
            let request = call(&line, body);
            assert_eq!(driver.rules.reads_before(&request, &known), []);
            let mut change = driver.rules.change(request, &known);
            change.accept(Some(&json!({"id": "planned-1"})));
            known.assume(&change);
            change
        };
        let first = plan(format!("PATCH {wlan}"), json!({"ssid": "One"}));
        let second = plan(format!("PATCH {wlan}"), json!({"ssid": "Two"}));
        assert_eq!(changed(&second), json!([{"field": "ssid", "from": "One", "to": "Two"}]));
        plan(format!("POST {}", wlans.path), json!({"name": "New", "ssid": "New"}));
        plan(format!("PATCH {}/planned-1", wlans.path), json!({"ssid": "Newer"}));
        let mut page = admin.get(&wlans.path).await;
        assert!(known.amend(&wlans, &mut page));
        let ssids: Vec<_> = page["list"].as_array().unwrap().iter().map(|row| text(&row["ssid"])).collect();
        assert!(ssids.contains(&"Two".into()) && ssids.contains(&"Newer".into()), "{ssids:?}");

        admin.ok(&format!("PATCH {wlan}"), json!({"description": "Not touched by the plan"})).await;
        assert_eq!(first.conflicts(&driver.read(first.reads()).await), []);
        admin.ok(&format!("PATCH {wlan}"), json!({"ssid": "Theirs"})).await;
        assert_eq!(first.conflicts(&driver.read(first.reads()).await)[0].found, "Theirs");
    });
}

#[test]
fn ports_and_vlans_are_updated_in_one_request_and_undone_with_any_document_or_none() {
    with_each_document(async |admin| {
        let switch = text(&admin.query("sw POST /switch", json!({})).await[0]["id"]);
        let of_switch = filter("filters", "switchId", &*switch);
        for rules in [Driver::new(admin).await.rules, Rules::new(Catalog::default())] {
            let mut driver = Driver { admin, rules, run: Vec::new() };
            let ports = admin.query("sw POST /portSettings/query", of_switch.clone()).await;
            let port = format!("/portSettings/{}", text(&ports[0]["id"]));
            let first = admin.simulator.configuration();
            let rename = driver.update(&format!("sw {port}"), json!({"portName": "Till"})).await.unwrap();
            let mut all = rename.body.clone().unwrap();
            let (change, effect) = driver.make(rename).await;
            assert_eq!(
                (effect, change.subject().unwrap().name),
                (Effect::Applied, format!("port {}", text(&ports[0]["port"])))
            );
            assert_eq!(changed(&change).as_array().unwrap().len(), 1, "{}", changed(&change));
            assert_eq!(differences(&first, &admin.simulator.configuration()).len(), 1);

            let new = json!({"switchId": switch, "vlanId": 777, "name": "Tills", "pushTimeType": "NOW"});
            let vlan = format!("/vlans/{}", driver.change("sw POST /vlans", new).await.created_id().unwrap());
            driver.make(driver.update(&format!("sw {vlan}"), json!({"name": "Shop"})).await.unwrap()).await;
            all["untaggedVlans"] = json!("777");
            all["switchId"] = json!(switch);
            all["groupId"] = ports[0]["groupId"].clone();
            all["idList"] = json!([ports[0]["port"], ports[1]["port"]]);
            all["ignoreList"] = json!(["portName"]);
            all["dot1XPortControl"] = json!("");
            driver.change("sw POST /portSettings/bulk", all).await;
            let old =
                admin.query("sw POST /vlans/query", of_switch.clone()).await.into_iter().find(|it| it["vlanId"] == 20);
            driver.change(&format!("sw DELETE /vlans/{}", text(&old.unwrap()["id"])), Value::Null).await;
            driver.undo().await;
            assert_eq!(differences(&first, &admin.simulator.configuration()), [""; 0]);
        }
    });
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn update_keeps_secrets_and_refuses_to_reset_one_that_it_cannot_read() {
    with(small_and_real().unwrap(), async |admin| {
        let mut driver = Driver::new(admin).await;
        let wlans = format!("{}/wlans", admin.first_zone().await);
        let encryption = json!({"method": "WPA2", "algorithm": "AES", "passphrase": "kept-secret", "mfp": "disabled"});
        let id = admin.create(&wlans, json!({"name": "Shop", "ssid": "Shop", "encryption": encryption})).await;
        let wlan = format!("{wlans}/{id}");
        let mut echo = admin.get(&wlan).await;
        echo["encryption"] = json!({"mfp": "capable"});
        for patch in [json!({"encryption": {"mfp": "required"}}), echo] {
            let before = admin.simulator.configuration();
            driver.make(driver.update(&wlan, patch).await.unwrap()).await;
            let lines = differences(&before, &admin.simulator.configuration());
            assert!(matches!(&lines[..], [only] if only.contains("encryption.mfp")), "{lines:?}");
        }
        assert_mentions(driver.update(&wlan, json!({"vlanId": 3})).await.unwrap_err(), "does not take vlanId");
        assert!(driver.update(&format!("{wlans}/9999"), json!({"ssid": "x"})).await.unwrap_err().is_unreadable());

        let first = |page: Value| text(&page["list"][0]["id"]);
        let list = format!("/l2AccessControls/{}", first(admin.get("/l2AccessControls").await));
        let before = admin.simulator.configuration();
        let (change, _) = driver.make(driver.update(&list, json!({"description": "Tills"})).await.unwrap()).await;
        assert_eq!((&*change.call.method, differences(&before, &admin.simulator.configuration()).len()), ("PUT", 1));

        let stream = first(admin.get("/northboundDataStreamingProfileList").await);
        let stream = format!("/northboundDataStreamingProfile/{stream}");
        assert_mentions(driver.update(&stream, json!({"name": "Lake"})).await.unwrap_err(), "would reset password");
        let put = driver.update(&stream, json!({"name": "Lake", "password": "new-secret"})).await.unwrap();
        let (change, effect) = driver.make(put).await;
        assert_eq!(effect, Effect::Applied);
        assert_mentions(change.irreversible().unwrap(), "It overwrites password");
    });
}

#[test]
fn no_id_turns_the_read_before_into_an_action_or_a_download() {
    with(small(), async |admin| {
        let rules = Driver::new(admin).await.rules;
        let ids = json!({"idList": [format!("../aps/{FIRST_AP}/supportLog"), "..", "a?b", "download", "", "fine"]});
        let reads = rules.reads_before(&call("DELETE /blockClient", ids), &Known::default());
        assert_eq!(reads, [call("GET /blockClient/fine", Value::Null)]);
        assert_eq!(rules.reads_before(&call("PATCH /tool/ping", json!({"a": 1})), &Known::default()), []);
    });
}

#[test]
fn without_a_document_a_patch_can_be_undone_unless_its_object_is_unreadable() {
    let rules = Rules::new(Catalog::default());
    let patch = call("PATCH /things/1", json!({"size": 2}));
    let read = rules.reads_before(&patch, &Known::default()).remove(0);
    let irreversible = |body: &str| {
        let mut known = Known::default();
        known.learn(&read, Answer::of(200, body.as_bytes()));
        rules.change(patch.clone(), &known).irreversible().map(str::to_owned)
    };
    assert_eq!(irreversible(r#"{"size": 1}"#), None);
    for body in ["{}", "<html>", r#""ok""#, r#"{"message": "busy", "errorCode": 151}"#, r#"{"success": false}"#] {
        assert_mentions(irreversible(body).unwrap(), "could not be read first");
    }
    let creation = rules.change(call("POST /things", json!({})), &Known::default());
    assert_mentions(creation.irreversible().unwrap(), "No Swagger document");
}

#[test]
fn update_answers_a_right_guess_at_a_secret_as_it_does_a_wrong_one() {
    with_each_document(async |admin| {
        let driver = Driver::new(admin).await;
        let wlans = format!("{}/wlans", admin.first_zone().await);
        let keys = format!("{wlans}/{}/dpsk", admin.id(&wlans, "Residents").await);
        let key = admin.get(&keys).await["list"][0].clone();
        let path = format!("{keys}/{}", text(&key["id"]));
        let mut answers = Vec::new();
        for guess in [text(&key["passphrase"]), "a-wrong-one".into()] {
            let answer = driver.update(&path, json!({"userName": "Flat 1", "passphrase": guess})).await;
            answers.push(format!("{answer:?}").replace(&guess, "GUESS"));
        }
        assert_eq!(answers[0], answers[1]);
    });
}

#[test]
fn joining_or_leaving_a_group_reads_as_just_that() {
    with_each_document(async |admin| {
        let mut driver = Driver::new(admin).await;
        let zone = admin.first_zone().await;
        let staff = admin.id(&format!("{zone}/wlans"), "Staff").await;
        let group = admin.create(&format!("{zone}/wlangroups"), json!({"name": "Lobby"})).await;
        let members = format!("{zone}/wlangroups/{group}/members");
        let joined = driver.change(&format!("POST {members}"), json!({"id": staff})).await;
        let left = driver.change(&format!("DELETE {members}/{staff}"), Value::Null).await;
        for (change, is_member) in [(joined, true), (left, false)] {
            assert_eq!(change.subject().unwrap().name, "Lobby");
            assert_eq!(changed(&change)[0], json!({"field": "member Staff", "from": !is_member, "to": is_member}));
        }
    });
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn an_ap_that_joins_or_leaves_a_group_shows_its_old_group_and_its_new() {
    with(small_and_real().unwrap(), async |admin| {
        let mut driver = Driver::new(admin).await;
        let ap = admin.get(&format!("/aps/{FIRST_AP}")).await;
        let groups = format!("/rkszones/{}/apgroups", text(&ap["zoneId"]));
        let group = admin.create(&groups, json!({"name": "Hall"})).await;
        let member = format!("{groups}/{group}/members/{FIRST_AP}");
        let joined = driver.prepare(call(&format!("POST {member}"), Value::Null)).await;
        assert_eq!(joined.subject().unwrap().name, text(&ap["name"]));
        assert_eq!(changed(&joined), json!([{"field": "apGroupId", "from": ap["apGroupId"], "to": group}]));
        admin.ok(&format!("PATCH /aps/{FIRST_AP}"), json!({"apGroupId": group})).await;
        let left = changed(&driver.change(&format!("DELETE {member}"), Value::Null).await);
        assert!(left[0]["from"] == group && left[0]["to"].is_string(), "{left}");
    });
}
