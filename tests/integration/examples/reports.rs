//! The examples that only read.

use serde_json::json;

use super::{FIRST_AP, items, sample_with, sum, with_each_document};

#[test]
fn offline_aps_are_reported_even_when_a_page_fails() {
    with_each_document(|lab| {
        let report = lab.run("offline-aps");
        assert_eq!(json!([report["checked"], report["complete"]]), json!([250, true]));
        for (member, status) in [("offline", "Offline"), ("flagged", "Flagged")] {
            let listed: usize = items(&report["sites"]).iter().map(|site| items(&site[member]).len()).sum();
            assert_eq!(lab.query("/query/ap", &format!("rows.filter(ap => ap.status === '{status}').length")), listed);
        }
        let ashford = items(&report["sites"]).iter().find(|site| site["zone"] == "Ashford Campus").unwrap();
        assert_eq!([&ashford["offline"][0], &ashford["flagged"][0]], ["AP-00003", "AP-00002"]);

        lab.simulator.poison_ap(Some(FIRST_AP));
        let part = &lab.reply("offline-aps", json!({}))["result"];
        assert_eq!(json!([part["checked"], part["complete"], part["failedPages"][0]["page"]]), json!([50, false, 1]));
    });
}

#[test]
fn an_inventory_gets_addresses_and_then_stays_in_step() {
    with_each_document(|lab| {
        let first = lab.run("sync-inventory");
        assert_eq!(json!([first["moreToUpsert"], first["retire"]]), json!([150, ["00:00:5E:FF:FF:FF"]]));
        let expected =
            "rows.slice(0, 100).map(ap => ({mac: ap.apMac, name: ap.deviceName, serial: ap.serial, ip: ap.ip}))";
        assert_eq!(first["upsert"], lab.query("/query/ap", expected));
        let second = lab.run_on("sync-inventory", sample_with("sync-inventory", "assets", first["upsert"].clone()));
        assert_eq!(json!([second["moreToUpsert"], second["retire"]]), json!([50, []]));
    });
}

#[test]
fn a_device_is_found_with_its_signal_and_its_past() {
    with_each_document(|lab| {
        let found = lab.run("find-device");
        let [client] = items(&found["connected"]) else { panic!("{found}") };
        assert_eq!([&client["ap"], &client["rssi"]], [&json!("AP-00001"), &lab.query("/query/client", "rows[0].rssi")]);
        assert_eq!(found["earlier"][0]["apMac"], FIRST_AP);
        for (order, signal) in [("b.rssi - a.rssi", "good"), ("a.rssi - b.rssi", "poor")] {
            let device = lab.query("/query/client", &format!("rows.sort((a, b) => {order})[0].clientMac"));
            assert_eq!(lab.run_on("find-device", json!({ "device": device }))["connected"][0]["signal"], signal);
        }
    });
}

#[test]
fn weak_clients_are_counted_on_every_page() {
    with_each_document(|lab| {
        assert_eq!(items(&lab.run("weak-signal")["worst"]).len(), 20);
        lab.simulator.cap_page_size(Some(100));
        let report = lab.run_on("weak-signal", sample_with("weak-signal", "top", 250));
        let weak = lab.query("/query/client", "rows.filter(it => it.rssi < -75 || it.snr < 15).length");
        assert_eq!(json!([report["clients"], sum(&report["worst"], "weak")]), json!([600, weak]));
        assert!(report["worst"][0]["deviceName"].is_string());
    });
}

#[test]
fn traffic_is_joined_to_dpsk_users() {
    with_each_document(|lab| {
        assert_eq!(lab.run("dpsk-traffic")["users"], 14 * 8);
        let all = &lab.run_on("dpsk-traffic", json!({ "top": 200 }))["heaviest"];
        let residents = "rows.filter(it => it.ssid === 'Residents').reduce((sum, it) => sum + it.traffic, 0)";
        assert_eq!(lab.query("/query/client", residents), sum(all, "bytes"));
        assert!(all[0]["bytes"].as_u64() > all[1]["bytes"].as_u64());
    });
}

#[test]
fn the_cluster_reports_its_load_and_headroom() {
    with_each_document(|lab| {
        let health = lab.run("cluster-health");
        assert_eq!([&health["state"], &health["nodes"][1]["clusterRole"]], ["In_Service", "Follower"]);
        assert!(health["nodes"][0]["cpuPercent"].as_f64() > Some(10.0));
        assert_eq!(health["aps"], json!({ "used": 250, "room": 2250 }));
        assert_eq!(health["licences"][1]["usedCount"], 12);
    });
}

#[test]
fn an_audit_reaches_every_domain_and_names_what_it_could_not_read() {
    with_each_document(|lab| {
        let audit = lab.run("audit-zones");
        assert_eq!(json!([audit["unread"], audit["switches"]]), json!([[], { "ICX8200-24P": 12 }]));
        let wlans: usize = items(&audit["zones"]).iter().map(|zone| items(&zone["wlans"]).len()).sum();
        assert_eq!((items(&audit["zones"]).len(), wlans), (57, 56 * 2 + 14));
        assert_eq!(audit["zones"][0]["wlans"][0], "Staff: Standard_8021X, WPA2");

        let guest = lab.wlan("Cork Office", "Guest");
        lab.simulator.inject(sz_mcp::simulator::Fault::reply(500, "{}").on(&guest));
        assert_eq!(lab.reply("audit-zones", json!({}))["result"]["unread"], json!([guest]));
    });
}

#[test]
fn a_switch_report_counts_each_vlan_once() {
    with_each_document(|lab| {
        let report = lab.run("switch-report");
        assert_eq!(json!([report["complete"], report["vlans"]]), json!([true, [1, 10, 20, 30, 99]]));
        assert_eq!((sum(&report["switches"], "vlans"), &report["switches"][5]["status"]), (60, &json!("OFFLINE")));
        let first = &report["switches"][0];
        assert!(first["poePercent"].as_f64() > Some(0.0) && first["bytes"].as_u64() > Some(0), "{first}");
    });
}
