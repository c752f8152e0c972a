//! What administrators do with alarms, rogues, captures, backups and the cluster.

use serde_json::{Value, json};
use sz_mcp::simulator::{Options, SECRET_PREFIX};

use super::client::{FIRST_AP, filter, list, small, text, with, with_each_document};

#[test]
fn alarms_are_acknowledged_and_their_summary_is_useless() {
    with_each_document(async |admin| {
        let open = async || admin.query("POST /alert/alarm/list", filter("extraFilters", "ACKNOWLEDGED", "No")).await;
        let alarms = open().await;
        assert!(alarms.iter().any(|alarm| alarm["severity"] == "Critical"));
        assert_eq!(admin.ok("POST /alert/alarmSummary", json!({})).await["criticalCount"], 0);
        let with_unknown = json!({"idList": [alarms[1]["id"], "unknown"]});
        assert_eq!(admin.send("PUT /alert/alarm/ack", with_unknown).await.refusal(), (403, 211));
        admin.ok("PUT /alert/alarm/ack", json!({"idList": [alarms[0]["id"]]})).await;
        assert_eq!(open().await, alarms[1..]);

        let events = admin.query("POST /alert/event/list", json!({})).await;
        let range = json!({"extraTimeRange": {"start": events[4]["insertionTime"], "end": events[2]["insertionTime"]}});
        assert_eq!(admin.query("POST /alert/event/list", range).await, events[2..5]);
    });
}

#[test]
fn rogues_are_marked_and_a_policy_is_copied() {
    with_each_document(async |admin| {
        let rogues = admin.query("POST /query/roguesInfoList", json!({})).await;
        assert_eq!(rogues[1]["ssid"], "=1+1");
        admin.ok("POST /rogue/markKnown", json!({"rogueMacList": [rogues[1]["rogueMac"]]})).await;
        assert_eq!(admin.query("POST /query/roguesInfoList", json!({})).await[1]["type"], "Known");

        let rules =
            admin.get(&format!("{}/rogueApPolicies", admin.first_zone().await)).await["list"][0]["rules"].clone();
        let policies = format!("/rkszones/{}/rogueApPolicies", admin.id("/rkszones", "Cork Office").await);
        let copy = admin.create(&policies, json!({"name": "Copy", "rules": rules})).await;
        assert_eq!(admin.get(&format!("{policies}/{copy}")).await["rules"], rules);
    });
}

#[test]
fn the_cluster_reports_its_health_and_headroom() {
    with_each_document(async |admin| {
        let state = admin.get("/cluster/state").await;
        assert_eq!(state["clusterState"], "In_Service");
        assert_eq!(admin.get("/controller").await["list"][0]["id"], state["currentNodeId"]);
        let samples = admin.get(&format!("/controller/{}/statistics?size=3", text(&state["currentNodeId"]))).await;
        assert!(samples.as_array().unwrap().len() == 3 && samples[2]["cpu"]["percent"].as_f64() > Some(10.0));
        assert_eq!(admin.get("/licensesSummary").await["list"][0]["capacityControlLicenseCount"]["usedCount"], 250);
        assert_eq!(admin.get("/system/devicesSummary").await["totalRemainingApCapacity"], 2250);
    });
}

#[test]
fn a_capture_can_be_downloaded_once_it_is_stopped() {
    with_each_document(async |admin| {
        let step = |name| format!("POST /aps/{FIRST_AP}/apPacketCapture/{name}");
        admin.ok(&step("startFileCapture"), json!({"captureInterface": "RADIO50"})).await;
        assert_eq!(admin.send(&step("download"), Value::Null).await.status, 422);
        admin.ok(&step("stop"), Value::Null).await;
        let file = admin.send(&step("download"), Value::Null).await;
        assert_eq!(file.headers.get("content-type").unwrap(), "application/octet-stream");
        assert_eq!(file.bytes[..8], [0xD4, 0xC3, 0xB2, 0xA1, 2, 0, 4, 0]);
        assert_eq!(admin.simulator.counts().changes, 2);
    });
}

#[test]
fn a_backup_is_as_large_as_its_entry_says_and_holds_secrets() {
    for backup_bytes in [100, 3_000_001] {
        with(Options { backup_bytes, ..small() }, async |admin| {
            let id = admin.create("/configuration/backup", Value::Null).await;
            let entry = list(&admin.get("/configuration").await).remove(3);
            assert!(entry["id"] == id && entry["fileSize"] == backup_bytes);
            assert_eq!(admin.send("GET /configuration/download", Value::Null).await.refusal(), (400, 101));
            let file = admin.send(&format!("GET /configuration/download?backupUUID={id}"), Value::Null).await.bytes;
            assert!(file.len() == backup_bytes && String::from_utf8_lossy(&file).contains(SECRET_PREFIX));
        });
    }
}
