//! The snapshot, the rules by which configuration is kept, and the faults that bend it.

use serde_json::{Value, json};
use sz_mcp::simulator::{Fault, SECRET_PREFIX, Spelling};

use super::client::{Admin, FIRST_AP, NEVER, filter, list, small, small_and_real, text, with, with_each_document};

async fn guest_wlan(admin: &Admin) -> String {
    let wlans = format!("{}/wlans", admin.first_zone().await);
    format!("{wlans}/{}", admin.id(&wlans, "Guest").await)
}

/// Without nulls at any depth, and without the fields that only a GET has.
fn sendable(shown: &Value, read_only: &[&str]) -> Value {
    let Some(fields) = shown.as_object() else { return shown.clone() };
    let set = fields.iter().filter(|(name, value)| !value.is_null() && !read_only.contains(&name.as_str()));
    set.map(|(name, value)| (name, sendable(value, &[]))).collect()
}

#[test]
fn a_snapshot_shows_a_change_and_nothing_once_it_is_put_back() {
    with_each_document(async |admin| {
        let wlan = guest_wlan(admin).await;
        let ap = format!("/aps/{FIRST_AP}");
        let before = admin.simulator.configuration();
        admin.ok(&format!("PATCH {wlan}"), json!({"vlan": {"accessVlan": 120}})).await;
        admin.ok(&format!("PATCH {ap}"), json!({"name": "Hall", "description": "New"})).await;
        let expected = [
            format!(r#"{ap} description: null -> "New""#),
            format!(r#"{ap} name: "AP-00001" -> "Hall""#),
            format!("{wlan} vlan.accessVlan: 20 -> 120"),
        ];
        assert_eq!(before.differences(&admin.simulator.configuration()), expected);
        admin.ok(&format!("PATCH {wlan}"), json!({"vlan": {"accessVlan": 20}})).await;
        admin.ok(&format!("PATCH {ap}"), json!({"name": "AP-00001", "description": null})).await;
        assert_eq!(before.differences(&admin.simulator.configuration()), [""; 0]);
    });
}

#[test]
fn the_snapshot_is_served_to_a_caller_with_a_ticket() {
    with(small(), async |admin| {
        let url = "/simulator/configuration";
        assert_eq!(admin.raw("GET", url, &Value::Null).await.unwrap().status, 401);
        let configuration = admin.simulator.configuration();
        for (option, expected) in [("&byName=true", configuration.by_name()), ("", configuration)] {
            let served = admin.raw("GET", &format!("{url}?serviceTicket={}{option}", admin.ticket), &Value::Null).await;
            assert!(served.unwrap().json() == json!(expected.0));
        }
    });
}

#[test]
fn by_name_a_re_created_object_is_the_same_but_for_what_it_lost() {
    with_each_document(async |admin| {
        let wlans = format!("{}/wlans", admin.first_zone().await);
        let groups = format!("{}/wlangroups", admin.first_zone().await);
        let group = admin.create(&groups, json!({"name": "Lobby"})).await;
        let body = json!({"name": "Events", "ssid": "Events"});
        let old = admin.create(&wlans, body.clone()).await;
        admin.ok(&format!("POST {groups}/{group}/members"), json!({"id": old})).await;
        let before = admin.simulator.configuration();

        admin.ok(&format!("DELETE {wlans}/{old}"), Value::Null).await;
        let new = admin.create(&wlans, body).await;
        let lost = "/rkszones/<Ashford Campus>/wlangroups/<Lobby>/members/<Events>: removed";
        assert_eq!(before.by_name().differences(&admin.simulator.configuration().by_name()), [lost]);
        admin.ok(&format!("POST {groups}/{group}/members"), json!({"id": new})).await;
        let after = admin.simulator.configuration();
        assert!(after != before && after.by_name() == before.by_name());
    });
}

#[test]
fn ports_and_vlans_keep_what_they_are_sent_and_can_be_put_back() {
    with(small(), async |admin| {
        let before = admin.simulator.configuration();
        // The second switch has the firmware that takes every field.
        let switch = || filter("filters", "switchId", "00:00:5E:10:00:02");
        let port = admin.query("sw POST /portSettings/query", switch()).await.remove(0);
        let vlan = admin.query("sw POST /vlans/query", switch()).await.remove(1);
        #[rustfmt::skip]
        let read_only = [
            "id", "switchId", "groupId", "port", "vlanId", "poeCapability", "vsixIngressAclConfigName", "createdTime",
            "arpInspectionTrustPort",
        ];
        let port_change = json!({"portName": "Desk", "poeEnabled": false, "taggedVlans": "20", "voiceVlanId": 30});
        let vlan_change = json!({"name": "Office", "enableArpInspection": true, "arpInspectionTrustPort": "1/1/2"});
        for (collection, shown, change) in [("portSettings", &port, port_change), ("vlans", &vlan, vlan_change)] {
            let path = format!("/{collection}/{}", text(&shown["id"]));
            let old = sendable(shown, &read_only);
            let mut new = old.clone();
            new.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
            admin.ok(&format!("sw PUT {path}"), new.clone()).await;
            let kept = admin.ok(&format!("sw GET {path}"), Value::Null).await;
            assert!(new.as_object().unwrap().iter().all(|(name, sent)| sendable(&kept[name], &[]) == *sent), "{kept}");
            assert_eq!(before.differences(&admin.simulator.configuration()).len(), change.as_object().unwrap().len());
            admin.ok(&format!("sw PUT {path}"), old).await;
            assert_eq!(before.differences(&admin.simulator.configuration()), [""; 0]);
        }
        admin.ok(&format!("sw DELETE /vlans/{}", text(&vlan["id"])), Value::Null).await;
        admin.ok("sw POST /vlans", sendable(&vlan, &["id", "groupId", "arpInspectionTrustPort"])).await;
        assert_eq!(before.by_name().differences(&admin.simulator.configuration().by_name()), [""; 0]);
    });
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_described_collection_hides_secrets_resets_on_put_and_goes_with_its_parent() {
    let Some(options) = small_and_real() else { return };
    with(options, async |admin| {
        let before = admin.simulator.configuration();
        let ftp = text(&admin.query("POST /ftps/query", json!({})).await[0]["id"]);
        assert!(!admin.get(&format!("/ftps/{ftp}")).await.to_string().contains(SECRET_PREFIX));
        assert_eq!(before.0[&format!("/ftps/{ftp}")]["ftpPassword"], format!("{SECRET_PREFIX}ftpPassword"));
        assert_eq!(admin.send("GET /ftps/none", Value::Null).await.refusal(), (403, 211));
        assert_eq!(admin.send("DELETE /ftps", json!({"idList": [ftp, "none"]})).await.refusal(), (403, 211));

        let zone = json!({"name": "Depot", "login": {"apLoginName": "admin", "apLoginPassword": "a-password"}});
        let zone = format!("/rkszones/{}", admin.create("/rkszones", zone).await);
        let profiles = format!("{zone}/splitTunnelProfiles");
        let rules = json!([{"destinationIp": "192.0.2.0", "destinationIpMask": "255.255.255.0"}]);
        let body = json!({"name": "Printers", "description": "Local", "rules": rules, "defaultAction": "LBO"});
        let id = admin.create(&profiles, body.clone()).await;
        assert_eq!(admin.send(&format!("POST {profiles}"), body).await.refusal(), (422, 302));
        let elsewhere = format!("GET {}/splitTunnelProfiles/{id}", admin.first_zone().await);
        assert_eq!(admin.send(&elsewhere, Value::Null).await.refusal(), (403, 211));
        let shown = admin.get(&format!("{profiles}/{id}")).await;
        assert_eq!(admin.send(&format!("PUT {profiles}/{id}"), shown).await.refusal(), (400, 103));
        admin
            .ok(&format!("PUT {profiles}/{id}"), json!({"name": "Scanners", "rules": rules, "defaultAction": "LBO"}))
            .await;
        let in_zone = filter("filters", "ZONE", zone.rsplit('/').next().unwrap());
        let found = admin.query("POST /rkszones/splitTunnelProfiles/query", in_zone).await;
        assert_eq!((found.len(), &found[0]["name"], &found[0]["description"]), (1, &json!("Scanners"), &Value::Null));
        assert_eq!(list(&admin.get(&profiles).await).len(), 1);

        admin.ok(&format!("PUT {zone}/deleteExpiredDpsk"), json!({"deleteExpiredDpsk": "AfterSixMonths"})).await;
        admin.ok(&format!("DELETE {zone}"), Value::Null).await;
        assert_eq!(before.differences(&admin.simulator.configuration()), [""; 0]);
    });
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_member_added_through_its_ap_group_jams_until_the_ap_is_moved() {
    let Some(options) = small_and_real() else { return };
    with(options, async |admin| {
        let groups = format!("{}/apgroups", admin.first_zone().await);
        let group = admin.id(&groups, "Upper floors").await;
        let member = format!("{groups}/{group}/members/{FIRST_AP}");
        admin.ok(&format!("POST {member}"), Value::Null).await;
        assert!(admin.get(&format!("{groups}/{group}")).await["members"].to_string().contains(FIRST_AP));
        assert_ne!(admin.get(&format!("/aps/{FIRST_AP}")).await["apGroupId"], group);
        assert_eq!(admin.send(&format!("POST {member}"), Value::Null).await.refusal(), (422, 302));
        assert_eq!(admin.send(&format!("DELETE {member}"), Value::Null).await.status, 500);
        admin.ok(&format!("PATCH /aps/{FIRST_AP}"), json!({"apGroupId": group})).await;
        admin.ok(&format!("DELETE {member}"), Value::Null).await;
    });
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn the_gets_that_reorder_ap_rules_undo_each_other() {
    let Some(options) = small_and_real() else { return };
    with(options, async |admin| {
        let zone = json!({"name": "Cork Office"});
        let rule =
            json!({"description": "Tagged", "type": "ProvisionTag", "provisionTag": "depot", "mobilityZone": zone});
        let rule = admin.create("/apRules", rule).await;
        let before = admin.simulator.configuration();
        admin.get(&format!("/apRules/priorityUp/{rule}")).await;
        let first = list(&admin.get("/apRules").await).remove(0);
        assert_eq!(first, json!({"id": rule, "priority": 1, "description": "Tagged"}));
        admin.get(&format!("/apRules/priorityDown/{rule}")).await;
        assert_eq!(before.differences(&admin.simulator.configuration()), [""; 0]);
    });
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn a_switch_document_without_schemas_keeps_and_shows_whole_objects() {
    let Some(options) = small_and_real() else { return };
    with(options, async |admin| {
        let before = admin.simulator.configuration();
        let route = admin.ok("sw POST /staticRoutes", json!({"nextHop": "192.0.2.1", "adminDistance": "1"})).await;
        let path = format!("/staticRoutes/{}", text(&route["id"]));
        admin.ok(&format!("sw PUT {path}"), json!({"nextHop": "192.0.2.2"})).await;
        let shown = admin.query("sw POST /staticRoutes/query", json!({})).await.remove(0);
        assert_eq!((&shown["nextHop"], &shown["adminDistance"]), (&json!("192.0.2.2"), &Value::Null));
        admin.ok("sw DELETE /staticRoutes", json!({"idList": [route["id"]]})).await;
        assert_eq!(admin.send(&format!("sw GET {path}"), Value::Null).await.refusal(), (404, 211));
        assert_eq!(admin.send("sw DELETE /switch/00:00:5E:10:00:01", Value::Null).await.status, 501);
        assert_eq!(before.differences(&admin.simulator.configuration()), [""; 0]);
    });
}

#[test]
fn a_change_is_answered_and_forgotten_in_whole_or_in_part() {
    with(small(), async |admin| {
        let wlan = guest_wlan(admin).await;
        let before = admin.simulator.configuration();
        let change = json!({"ssid": "Visitors", "vlan": {"accessVlan": 120}});
        admin.simulator.inject(Fault::Forget.on("/rkszones").times(2));
        let wlans = format!("{}/wlans", admin.first_zone().await);
        admin.ok(&format!("PATCH {wlan}"), change.clone()).await;
        let id = admin.create(&wlans, json!({"name": "Events", "ssid": "Events"})).await;
        assert_eq!(admin.send(&format!("GET {wlans}/{id}"), Value::Null).await.status, 403);
        assert!(admin.simulator.configuration() == before && admin.simulator.changes().is_empty());

        admin.simulator.inject(Fault::DropField("vlan.accessVlan").on(&wlan));
        admin.ok(&format!("PATCH {wlan}"), change).await;
        let kept = format!(r#"{wlan} ssid: "Guest" -> "Visitors""#);
        assert_eq!(before.differences(&admin.simulator.configuration()), [kept]);
    });
}

#[test]
fn reads_lag_behind_a_change() {
    with(small(), async |admin| {
        let ap = format!("/aps/{FIRST_AP}");
        admin.simulator.inject(Fault::LagReads(2).on("/aps").times(1));
        admin.ok(&format!("PATCH {ap}"), json!({"name": "Hall"})).await;
        admin.get("/domains").await;
        for name in ["AP-00001", "AP-00001", "Hall"] {
            assert_eq!(admin.get(&ap).await["name"], name);
        }
        admin.simulator.inject(Fault::Lag(NEVER).on("/aps"));
        admin.ok(&format!("PATCH {ap}"), json!({"name": "Porch"})).await;
        assert_eq!(admin.get(&ap).await["name"], "Hall");
        assert_eq!(admin.simulator.configuration().0[&ap]["name"], "Porch");
        admin.simulator.clear_faults();
        assert_eq!(admin.get(&ap).await["name"], "Porch");

        admin.simulator.inject(Fault::Lag(std::time::Duration::ZERO).on("/aps"));
        admin.ok(&format!("PATCH {ap}"), json!({"name": "Attic"})).await;
        assert_eq!(admin.get(&ap).await["name"], "Attic");
    });
}

#[test]
fn a_read_is_respelt_and_what_is_stored_is_not() {
    with(small(), async |admin| {
        let policies = format!("{}/rogueApPolicies", admin.first_zone().await);
        let usual = admin.get(&policies).await;
        let spellings = &[Spelling::LowerCaseMacs, Spelling::ReversedLists, Spelling::NumbersAsText];
        admin.simulator.inject(Fault::Respell(spellings).on("/"));
        assert_eq!(admin.get(&format!("/aps/{FIRST_AP}")).await["mac"], FIRST_AP.to_lowercase());
        let page = admin.get(&policies).await;
        assert_eq!((&page["totalCount"], &page["list"][0]["rules"][0]["priority"]), (&json!(1), &json!("2")));
        admin.simulator.clear_faults();
        assert_eq!(admin.get(&policies).await, usual);
    });
}
