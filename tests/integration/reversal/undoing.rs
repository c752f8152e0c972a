//! Undoing a run: conflicts, new ids, resuming, and what stays.

use serde_json::{Value, json};
use sz_mcp::reversal::{Answer, Known, Step, Undo, UndoPlan};

use super::changes::guest_wlan;
use super::{Driver, call, differences};
use crate::simulator::client::{FIRST_AP, small, small_and_real, with, with_each_document};
use crate::support::assert_mentions;

fn methods(steps: &[Step]) -> Vec<&str> {
    steps.iter().map(|step| &*step.change.call.method).collect()
}

fn conflicts(plan: &UndoPlan) -> Value {
    plan.conflicts.iter().map(|(_, it)| json!([it.object, it.field, it.expected, it.found])).collect()
}

#[test]
fn a_field_that_someone_changed_since_is_a_conflict_and_the_rest_is_offered() {
    with_each_document(async |admin| {
        let mut driver = Driver::new(admin).await;
        let wlan = format!("PATCH {}", guest_wlan(admin).await);
        for vlan in [30, 40, 50] {
            driver.change(&wlan, json!({"vlan": {"accessVlan": vlan}})).await;
        }
        driver.change(&format!("PATCH /aps/{}", FIRST_AP.to_lowercase()), json!({"name": "Hall"})).await;
        admin.ok(&wlan, json!({"ssid": "Theirs"})).await;
        // A value that the run passed through is no conflict only where an earlier attempt may have left it.
        let cases = [(50, false, 4), (30, true, 2), (30, false, 1), (40, false, 1), (20, false, 1), (99, true, 1)];
        for (vlan, is_resumed, steps) in cases {
            admin.ok(&wlan, json!({"vlan": {"accessVlan": vlan}})).await;
            let plan = driver.plan_as(is_resumed).await;
            let is_conflict = steps == 1 && vlan != 20;
            let expected = if is_conflict { json!([["Guest", "vlan.accessVlan", 50, vlan]]) } else { json!([]) };
            assert_eq!((conflicts(&plan), plan.steps.len()), (expected, steps));
        }

        admin.ok(&wlan, json!({"vlan": {"accessVlan": 50}})).await;
        let unknown = driver.prepare(call(&wlan, json!({"vlan": {"accessVlan": 60}}))).await;
        driver.record(&unknown);
        assert_eq!(conflicts(&driver.plan().await), json!([]));
    });
}

#[test]
fn a_put_touches_every_field_that_it_carries() {
    with(small(), async |admin| {
        let mut driver = Driver::new(admin).await;
        let wlan = guest_wlan(admin).await;
        let body =
            json!({"name": "Guest", "ssid": "Visitors", "encryption": {"method": "None"}, "vlan": {"accessVlan": 20}});
        driver.change(&format!("PUT {wlan}"), body).await;
        admin.ok(&format!("PATCH {wlan}"), json!({"vlan": {"accessVlan": 21}})).await;
        assert_eq!(conflicts(&driver.plan().await), json!([["Guest", "vlan.accessVlan", 20, 21]]));
    });
}

#[test]
fn a_created_object_is_deleted_unless_it_has_changed_or_gained_children() {
    with_each_document(async |admin| {
        let mut driver = Driver::new(admin).await;
        let first = admin.simulator.configuration();
        let login = json!({"apLoginName": "admin", "apLoginPassword": "Ap-secret-1"});
        let zone = driver.create("/rkszones", json!({"name": "Depot", "login": login})).await;
        let wlans = format!("/rkszones/{zone}/wlans");
        let wlan = format!("{wlans}/{}", driver.create(&wlans, json!({"name": "Yard", "ssid": "Yard"})).await);
        driver.change(&format!("PATCH {wlan}"), json!({"ssid": "Gate"})).await;
        driver.change("POST /aps/move", json!({"targetZoneId": zone, "apMacs": [FIRST_AP]})).await;

        let theirs = admin.create(&wlans, json!({"name": "Theirs", "ssid": "Theirs"})).await;
        assert_eq!(conflicts(&driver.plan().await), json!([["Depot", "wlans", [], ["Theirs"]]]));
        admin.ok(&format!("DELETE {wlans}/{theirs}"), Value::Null).await;
        admin.ok(&format!("PATCH {wlan}"), json!({"description": "Keep"})).await;
        let expected = json!([["Depot", "wlans", [], ["Yard"]], ["Yard", "description", null, "Keep"]]);
        assert_eq!(conflicts(&driver.plan().await), expected);
        admin.ok(&format!("PATCH {wlan}"), json!({"description": null})).await;
        driver.undo().await;
        assert_eq!(differences(&first, &admin.simulator.configuration()), [""; 0]);
    });
}

#[test]
fn a_deleted_object_comes_back_once_under_a_new_id_wherever_the_undo_is_cut_off() {
    with_each_document(async |admin| {
        let mut driver = Driver::new(admin).await;
        let zone = admin.first_zone().await;
        let server =
            |name| json!({"name": name, "primary": {"ip": "192.0.2.1", "port": 1812, "sharedSecret": "s3cret-1"}});
        let [servers, wlans, groups] = ["aaa/radius", "wlans", "wlangroups"].map(|kind| format!("{zone}/{kind}"));
        let old = admin.create(&servers, server("Old")).await;
        let body =
            json!({"name": "Lab", "ssid": "Lab", "authServiceOrProfile": {"throughController": false, "id": old}});
        let id = admin.create(&format!("{wlans}/standard8021X"), body).await;
        let group = admin.create(&groups, json!({"name": "Labs"})).await;
        admin.ok(&format!("POST {groups}/{group}/members"), json!({"id": id, "accessVlan": 7})).await;
        let first = admin.simulator.configuration();

        for cut in 0..=7 {
            let wlan = format!("{wlans}/{}", admin.id(&wlans, "Lab").await);
            let new = driver.create(&servers, server("New")).await;
            driver
                .change(&format!("PATCH {wlan}"), json!({"name": "Lab 2", "authServiceOrProfile": {"id": new}}))
                .await;
            driver.change(&format!("DELETE {servers}/{}", admin.id(&servers, "Old").await), Value::Null).await;
            driver.change(&format!("DELETE {wlan}"), Value::Null).await;
            let steps = driver.plan().await.steps;
            assert_mentions(steps[0].notes.join(" "), "It has a new id");
            assert_mentions(steps[0].notes.join(" "), "WLAN group");
            driver.take(&steps[..cut.min(steps.len())]).await.unwrap();
            driver.undo_as(true).await;
            driver.run.clear();
            assert_eq!(differences(&first, &admin.simulator.configuration()), [""; 0], "cut at {cut}");
        }
    });
}

#[test]
fn what_a_run_created_and_deleted_needs_nothing_and_an_undo_can_be_undone() {
    with(small(), async |admin| {
        let mut driver = Driver::new(admin).await;
        let wlans = format!("{}/wlans", admin.first_zone().await);
        let wlan = format!("{wlans}/{}", driver.create(&wlans, json!({"name": "Brief", "ssid": "Brief"})).await);
        driver.change(&format!("PATCH {wlan}"), json!({"ssid": "Briefer"})).await;
        driver.change(&format!("DELETE {wlan}"), Value::Null).await;
        driver.create(&wlans, json!({"name": "Brief", "ssid": "Lasting"})).await;
        let after_the_run = admin.simulator.configuration();
        assert_eq!(methods(&driver.undo().await), ["DELETE"]);
        assert_eq!(methods(&driver.undo().await)[0], "POST");
        assert_eq!(differences(&after_the_run, &admin.simulator.configuration()), [""; 0]);
    });
}

#[test]
fn a_creation_whose_reply_was_lost_never_takes_an_older_namesake_with_it() {
    with(small(), async |admin| {
        let mut driver = Driver::new(admin).await;
        let creation =
            |name: &str, zone: &str| call(&format!("POST {zone}/wlans"), json!({"name": name, "ssid": name}));
        let zone = admin.first_zone().await;
        for name in ["Guest", "New"] {
            let change = driver.prepare(creation(name, &zone)).await;
            driver.send(&change.call).await;
            driver.record(&change);
        }
        let uncounted = driver.rules.change(creation("Guest", &zone), &Known::default());
        driver.record(&uncounted);
        let plan = driver.plan().await;
        assert_eq!(plan.steps.iter().map(|step| step.change.subject().unwrap().name).collect::<Vec<_>>(), ["New"]);
        assert!(
            matches!(&plan.irreversible[..], [(2, reason)] if reason.contains("cannot tell")),
            "{:?}",
            plan.irreversible
        );
    });
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_portal_gets_its_type_back_and_a_deleted_ap_its_settings() {
    with(small_and_real().unwrap(), async |admin| {
        let mut driver = Driver::new(admin).await;
        let zone = admin.first_zone().await;
        let portals = format!("{zone}/portals/hotspot");
        let mut portal = json!({"name": "Hall", "smartClientSupport": "None", "macAddressFormat": 2});
        let id = admin.create(&format!("{portals}/internal"), portal.clone()).await;
        let ap = format!("/aps/{FIRST_AP}");
        admin.ok(&format!("PATCH {ap}"), json!({"altitude": {"altitudeUnit": "floor", "altitudeValue": 3}})).await;
        let first = admin.simulator.configuration();
        portal["portalUrl"] = json!("https://portal.example");
        driver.change(&format!("PUT {portals}/external/{id}"), portal).await;
        driver.change(&format!("DELETE {ap}"), Value::Null).await;
        driver.undo().await;
        assert_eq!(differences(&first, &admin.simulator.configuration()), [""; 0]);
    });
}

#[test]
fn a_secret_written_unchanged_has_a_step_like_any_other() {
    with(small(), async |admin| {
        let mut driver = Driver::new(admin).await;
        let wlans = format!("{}/wlans", admin.first_zone().await);
        let encryption = |guess| json!({"method": "WPA2", "algorithm": "AES", "passphrase": guess});
        let id = admin
            .create(&wlans, json!({"name": "Shop", "ssid": "Shop", "encryption": encryption("the-right-one")}))
            .await;
        for guess in ["the-right-one", "a-wrong-one"] {
            driver.run.clear();
            driver.change(&format!("PATCH {wlans}/{id}"), json!({"encryption": encryption(guess)})).await;
            assert_eq!(methods(&driver.undo().await), ["PATCH"]);
        }
        for guess in ["the-right-one", "a-wrong-one"] {
            driver.run.clear();
            driver.change(&format!("PATCH {wlans}/{id}"), json!({"encryption": encryption(guess)})).await;
            admin.ok(&format!("PATCH {wlans}/{id}"), json!({"encryption": encryption("a-later-one")})).await;
            let plan = driver.plan().await;
            assert_eq!((plan.conflicts.len(), plan.steps.len()), (1, 0), "{guess}");
            admin.ok(&format!("PATCH {wlans}/{id}"), json!({"encryption": encryption("the-right-one")})).await;
        }
    });
}

#[test]
fn ten_thousand_changes_take_one_round_of_reads_and_one_step_each() {
    with(small(), async |admin| {
        let rules = Driver::new(admin).await.rules;
        let state = |vlan: usize| Answer::Found(json!({"name": "Guest", "vlan": {"accessVlan": vlan}}));
        // Half are to one WLAN, and half to one each.
        let changes = (0..10_000).map(|number: usize| {
            let (id, before) = if number < 5_000 { (0, number) } else { (number, 4_999) };
            let patch = call(&format!("PATCH /rkszones/z/wlans/{id}"), json!({"vlan": {"accessVlan": before + 1}}));
            let mut known = Known::default();
            known.learn(&call(&format!("GET {}", patch.path), Value::Null), state(before));
            rules.change(patch, &known)
        });
        let mut undo = Undo::new(rules.clone(), changes.collect());
        let reads = undo.reads();
        assert_eq!(reads.len(), 5_001);
        reads.iter().for_each(|read| undo.learn(read, state(5_000)));
        let plan = undo.plan();
        assert_eq!((plan.steps.len(), plan.conflicts.len()), (10_000, 0));
        assert_eq!(plan.steps[9_999].change.call.body, Some(json!({"vlan": {"accessVlan": 0}})));
    });
}

#[test]
fn what_a_skipped_object_refers_to_or_is_held_by_is_kept() {
    with_each_document(async |admin| {
        let mut driver = Driver::new(admin).await;
        let zone = admin.first_zone().await;
        let [servers, wlans, groups] = ["aaa/radius", "wlans", "wlangroups"].map(|kind| format!("{zone}/{kind}"));
        let server =
            |name| json!({"name": name, "primary": {"ip": "192.0.2.1", "port": 1812, "sharedSecret": "s3cret-1"}});
        let used = driver.create(&servers, server("Used")).await;
        let spare = driver.create(&servers, server("Spare")).await;
        let body =
            json!({"name": "Lab", "ssid": "Lab", "authServiceOrProfile": {"throughController": false, "id": used}});
        let wlan = driver.create(&format!("{wlans}/standard8021X"), body).await;
        let group = driver.create(&groups, json!({"name": "Labs"})).await;
        driver.change(&format!("POST {groups}/{group}/members"), json!({"id": wlan})).await;
        admin.ok(&format!("PATCH {wlans}/{wlan}"), json!({"ssid": "Theirs"})).await;

        let plan = driver.plan().await;
        assert_eq!(conflicts(&plan), json!([["Lab", "ssid", "Lab", "Theirs"]]));
        assert_eq!(methods(&plan.steps), ["DELETE"]);
        assert_mentions(&plan.steps[0].change.call.path, &spare);
        assert_eq!(plan.irreversible.iter().map(|(change, _)| *change).collect::<Vec<_>>(), [0, 3, 4]);
        assert_mentions(&plan.irreversible[0].1, "kept for Lab");
    });
}

#[test]
fn deleting_a_dpsk_wlan_says_what_is_lost_and_undo_sends_only_what_the_controller_takes() {
    with_each_document(async |admin| {
        let mut driver = Driver::new(admin).await;
        let wlans = format!("{}/wlans", admin.first_zone().await);
        admin.ok(&format!("PATCH {}", guest_wlan(admin).await), json!({"dpsk": {"dpskEnabled": true}})).await;
        for (name, comes_back) in [("Residents", false), ("Guest", true)] {
            driver.run.clear();
            let deletion =
                driver.change(&format!("DELETE {wlans}/{}", admin.id(&wlans, name).await), Value::Null).await;
            assert_mentions(deletion.irreversible().unwrap(), "DPSKs are lost for good");
            let plan = driver.plan().await;
            assert_mentions(&plan.irreversible[0].1, "DPSKs are lost for good");
            assert_eq!(!plan.steps.is_empty(), comes_back, "{name}");
            driver.take(&plan.steps).await.unwrap();
        }
    });
}
