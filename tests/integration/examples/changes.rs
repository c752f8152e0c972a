//! The examples that change something: what they return, and what the controller holds afterwards.

use serde_json::json;
use sz_mcp::simulator::SECRET_PREFIX;

use super::{FIRST_AP, items, sample, sample_with, with_each_document};
use crate::support::app::form;
use crate::support::{assert_mentions, eventually};

#[test]
fn the_guest_passphrase_changes_in_sub_domains_too() {
    with_each_document(|lab| {
        let outcomes = lab.run("rotate-passphrase");
        assert_eq!((items(&outcomes["rotated"]).len(), lab.changes()), (6, 6));
        let resort = lab.owner.result("(await zones({domain: 'Harbour Resorts'})).list[0].id");
        let guest = lab.get(&lab.path_of(&format!("/rkszones/{}/wlans", resort.as_str().unwrap()), "Guest"));
        assert_eq!(guest["encryption"]["passphrase"], sample("rotate-passphrase")["passphrase"]);
        assert_eq!(guest["vlan"]["accessVlan"], 20);
        let staff = lab.run_on("rotate-passphrase", sample_with("rotate-passphrase", "ssid", "Staff"));
        assert_eq!((items(&staff["has no passphrase"]).len(), lab.changes()), (6, 6));
    });
}

#[test]
fn a_client_is_kicked_from_its_own_ap() {
    with_each_document(|lab| {
        assert_eq!(lab.run("kick-client"), json!({ "disconnected": true, "from": FIRST_AP, "listedOn": null }));
        assert_eq!(lab.query("/query/client", "rows.length"), 599);
        assert_eq!((&lab.run("kick-client")["disconnected"], lab.changes()), (&json!(false), 1));
    });
}

#[test]
fn a_device_is_blocked_in_every_zone_and_unblocked() {
    with_each_document(|lab| {
        assert_eq!(lab.run("block-device"), json!({ "zonesBefore": 0, "zonesNow": 57 }));
        assert_eq!(lab.query("/blockClient/query", "new Set(rows.map(block => block.zoneId)).size"), 57);
        assert_eq!((&lab.run("block-device")["zonesNow"], lab.changes()), (&json!(57), 1));
        let lifted = lab.run_on("block-device", sample_with("block-device", "action", "unblock"));
        assert_eq!(json!([lifted["zonesNow"], lab.query("/blockClient/query", "rows")]), json!([0, []]));
    });
}

#[test]
fn a_rebooted_ap_is_waited_for() {
    with_each_document(|lab| {
        let outcome = lab.run("reboot-ap");
        assert_eq!(json!([outcome["apMac"], outcome["back"], lab.changes()]), json!([FIRST_AP, true, 1]));
        let ap = lab.get(&format!("/aps/{FIRST_AP}/operational/summary"));
        assert!(ap["connectionState"] == "Connect" && ap["uptime"].as_u64() < Some(600), "{ap}");
        assert_mentions(lab.reply("reboot-ap", json!({ "input": { "name": "AP-0000" } })), "No AP is named AP-0000");
    });
}

#[test]
fn new_aps_end_in_their_zone_and_group() {
    with_each_document(|lab| {
        let outcomes = lab.run("adopt-aps");
        assert_eq!(items(&outcomes["placed"]).len(), 3, "{outcomes}");
        let group = lab.get(&lab.path_of(&format!("{}/apgroups", lab.zone("Cork Office")), "Upper floors"));
        items(&outcomes["placed"]).iter().for_each(|mac| assert_mentions(&group["members"], mac.as_str().unwrap()));
        assert_eq!(lab.run("adopt-aps"), json!({ "placed": [], "stillWaiting": 0 }));
    });
}

#[test]
fn a_spreadsheet_is_checked_whole_and_then_provisioned() {
    with_each_document(|lab| {
        let mut faulty = sample("provision-aps");
        faulty[2]["Zone"] = "Nowhere".into();
        assert_mentions(&lab.reply("provision-aps", json!({ "input": faulty }))["error"], "Row 3 needs");
        assert_eq!(lab.changes(), 0);
        assert_eq!(lab.run("provision-aps"), json!({ "created": 2, "updated": 1, "unchanged": 0, "failed": 0 }));
        assert_eq!(lab.get("/aps/00:00:5E:AA:00:02")["name"], "Café");
        assert_eq!(lab.get(&format!("/aps/{FIRST_AP}"))["name"], "Reception");
        assert_eq!((&lab.run("provision-aps")["unchanged"], lab.changes()), (&json!(3), 3));
    });
}

#[test]
fn a_customer_gets_a_domain_a_zone_a_wlan_and_aps() {
    with_each_document(|lab| {
        let made = lab.run("onboard-customer");
        let zone = format!("/rkszones/{}", made["zoneId"].as_str().unwrap());
        assert_eq!(lab.get(&zone)["domainId"], made["domainId"]);
        assert_eq!(lab.get(&format!("{zone}/wlans"))["list"][0]["ssid"], "Acme");
        assert_eq!(lab.get("/aps/00:00:5E:00:53:05")["zoneId"], made["zoneId"]);
        assert_mentions(&lab.reply("onboard-customer", json!({}))["error"], "POST /domains failed");
    });
}

#[test]
fn three_hundred_rooms_are_resumed_with_no_write_repeated() {
    with_each_document(|lab| {
        let cut_short = lab.reply("room-wlans", json!({ "max_changes": 650 }));
        assert_eq!((&cut_short["result"]["ready"], lab.changes()), (&json!(50), 650), "{}", cut_short["error"]);
        assert_eq!((lab.run("room-wlans"), lab.changes()), (json!({ "ready": 300, "unfinished": [] }), 900));
        let group = lab.get(&lab.path_of(&format!("{}/wlangroups", lab.zone("Cork Office")), "Room 400"));
        assert_eq!((items(&group["members"]).len(), &group["members"][0]["name"]), (1, &json!("Room 400")));
    });
}

#[test]
fn an_enterprise_ssid_gets_its_radius_server_once() {
    with_each_document(|lab| {
        let made = lab.run("enterprise-ssid");
        let wlan = lab.get(&lab.wlan("Cork Office", "Corp"));
        assert_eq!([&wlan["type"], &wlan["authServiceOrProfile"]["id"]], [&json!("Standard_8021X"), &made["serverId"]]);
        let second = lab.run_on("enterprise-ssid", sample_with("enterprise-ssid", "ssid", "Lab"));
        assert_eq!((&second["serverId"], lab.changes()), (&made["serverId"], 3));
    });
}

#[test]
fn new_dpsks_are_shown_and_old_ones_revoked() {
    with_each_document(|lab| {
        let outcome = lab.run("resident-dpsks");
        assert_eq!(outcome["revoked"], sample("resident-dpsks")["revoke"]);
        let keys = lab.get(&format!("{}/dpsk", lab.wlan("Ashford Campus", "Residents")));
        let key_of =
            |user| items(&keys["list"]).iter().find(|key| key["userName"] == user).map(|key| &key["passphrase"]);
        let issued = &outcome["issued"][1];
        assert_eq!(key_of(issued["userName"].as_str().unwrap()), Some(&issued["passphrase"]));
        assert_eq!((key_of(outcome["revoked"][0].as_str().unwrap()), items(&keys["list"]).len()), (None, 9));
        let again = json!({ "issued": [], "failed": [], "hadAKey": ["flat-9", "flat-10"], "revoked": [], "hadNoKey": ["unit-3-2"] });
        assert_eq!(lab.run("resident-dpsks"), again);
    });
}

#[test]
fn firmware_goes_to_one_zone_at_a_time() {
    with_each_document(|lab| {
        let input = sample("upgrade-firmware");
        let version = |zone: usize| lab.get(&lab.zone(input["zones"][zone].as_str().unwrap()))["version"].clone();
        assert_eq!(lab.run("upgrade-firmware")["started"], input["zones"][0]);
        assert!(version(0) == input["version"] && version(1) != input["version"]);
        lab.simulator.set_delays(sz_mcp::simulator::Delays::all(std::time::Duration::from_secs(3600)));
        eventually("the second zone starts", || lab.run("upgrade-firmware")["started"] == input["zones"][1]);
        assert_eq!(lab.run("upgrade-firmware")["waitingFor"], input["zones"][1]);
        assert_eq!((version(1), lab.changes()), (input["version"].clone(), 2));
    });
}

#[test]
fn lesser_alarms_are_acknowledged_and_the_rest_counted() {
    with_each_document(|lab| {
        let count = |test| lab.query("/alert/alarm/list", &format!("rows.filter(alarm => {test}).length"));
        let triage = lab.run("triage-alarms");
        assert_eq!(triage["open"]["Critical"], count("alarm.severity === 'Critical' && alarm.acknowledged === 'No'"));
        assert_eq!(triage["acknowledged"], count("alarm.acknowledged === 'Yes'"));
        assert!(triage["acknowledged"].as_u64() > Some(0) && triage["events"]["AP connected"] == 36, "{triage}");
        assert_eq!(count("['Minor', 'Warning'].includes(alarm.severity) && alarm.acknowledged === 'No'"), 0);
    });
}

#[test]
fn rogues_are_listed_as_data_and_their_policy_is_copied() {
    with_each_document(|lab| {
        let outcome = lab.run("rogues");
        assert_eq!(outcome["copiedTo"], sample("rogues")["to"]);
        assert_eq!(outcome["rogues"]["Known"][0]["rogueMac"], sample("rogues")["known"][0]);
        assert_eq!(outcome["rogues"]["Rogue"][1]["ssid"], "<script>alert(1)</script>");
        let copy = lab.get(&lab.path_of(&format!("{}/rogueApPolicies", lab.zone("Denver Office")), "Campus policy"));
        assert_eq!(copy["rules"][1]["type"], "SsidSpoofingRule");
        assert_eq!(lab.run("rogues")["nameInUse"], sample("rogues")["to"]);
    });
}

#[test]
fn a_certificate_is_renewed_in_two_runs_with_a_new_pin_between() {
    with_each_document(|lab| {
        let renew = |name: &str, replaces: &str| {
            let pair = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
            let input = json!({
                "name": name, "replaces": replaces, "intermediates": [],
                "certificate": pair.cert.pem(), "privateKey": pair.signing_key.serialize_pem(),
            });
            let first = lab.reply("renew-certificate", json!({ "input": input }));
            assert_mentions(&first["result"]["next"], "Approve the new fingerprint");
            eventually("the new certificate is presented", || lab.simulator.certificate_pem() == pair.cert.pem());
            let refused = || lab.owner.call(json!({ "path": "/controller" }))["error"] == "untrusted_certificate";
            eventually("the gateway refuses it", refused);
            lab.app.connect(&lab.owner, form(&lab.simulator));
            lab.run_on("renew-certificate", input)
        };
        let shared = renew("Web 2026", "Default Certificate");
        assert_eq!(json!([shared["deletedOld"], items(&shared["stillUsedBy"]).len()]), json!([false, 3]));
        assert_eq!(renew("Web 2027", "Web 2026")["deletedOld"], true);
        let left = lab.get("/certstore/certificate");
        assert!(left["totalCount"] == 2 && !left.to_string().contains(SECRET_PREFIX), "{left}");
    });
}

#[test]
fn a_port_changes_its_vlans_and_keeps_its_power() {
    with_each_document(|lab| {
        let outcome = lab.run("change-port");
        assert_eq!([&outcome["switchName"], &outcome["port"], &outcome["deployed"]], ["SW-001", "1/1/1", "SUCCESS"]);
        let sent = &lab.owner.call(
            json!({ "surface": "switchm", "method": "POST", "path": "/configurationHistory/detail/query", "body": {} }),
        )["body"];
        assert_eq!(sent["list"][1]["clis"], "interface ethernet 1/1/1\n untagged vlan 20\n tagged vlan 10,30");
        let ports =
            json!({ "surface": "switchm", "method": "POST", "path": "/switch/ports/details", "body": { "limit": 1 } });
        let port = &lab.owner.call(ports)["body"]["list"][0];
        assert_eq!(json!([port["unTaggedVlan"], port["status"], port["poeEnabled"]]), json!(["20", "Up", true]));
        assert_mentions(&lab.run("change-port")["deployed"], "already has these settings");
        let on_an_offline_switch = sample_with("change-port", "device", "00:00:5E:00:53:29");
        assert_mentions(
            &lab.reply("change-port", json!({ "input": on_an_offline_switch }))["error"],
            "to SW-006 failed",
        );
    });
}
