//! The examples under wrong input, names that several things share, and a controller that does not do as it says.

use serde_json::{Value, json};
use sz_mcp::examples;
use sz_mcp::simulator::Fault;

use super::{FIRST_AP, Lab, items, options, sample, sample_with};
use crate::support::assert_mentions;

const FIRST_CLIENT: &str = "02:00:5E:00:00:01";

impl Lab {
    #[track_caller]
    fn refuses(&self, name: &str, input: Value, cause: &str) {
        let before = self.changes();
        assert_mentions(&self.reply(name, json!({ "input": input }))["error"], cause);
        assert_eq!(self.changes(), before, "{name}");
    }

    #[track_caller]
    fn send(&self, method: &str, path: &str, body: Value) -> Value {
        let reply = self.owner.call(json!({ "method": method, "path": path, "body": body }));
        assert_eq!(reply["ok"], true, "{reply}");
        reply["body"].clone()
    }

    /// Gives Maple Schools a second Cork Office, and gives its id.
    fn add_namesake(&self) -> Value {
        let domain = self.get(&self.path_of("/domains", "Maple Schools"))["id"].clone();
        let login = json!({ "apLoginName": "admin", "apLoginPassword": "Change-me-42!" });
        self.send("POST", "/rkszones", json!({ "name": "Cork Office", "domainId": domain, "login": login }))["id"]
            .clone()
    }

    /// From now on, a list has just these rows.
    fn list_only(&self, path: &str, rows: Value) {
        let page = json!({ "totalCount": items(&rows).len(), "hasMore": false, "firstIndex": 0, "list": rows });
        self.simulator.inject(Fault::reply(200, page.to_string()).on(path));
    }

    /// From now on, a change is answered as if it were made.
    fn pretend(&self, method: &str, path: &str) {
        self.simulator.inject(Fault::reply(200, r#"{"resultCount": 0}"#).on(path).method(method));
    }

    fn fail(&self, path: &str) {
        self.simulator.inject(Fault::reply(400, "{}").on(path));
    }
}

#[test]
fn input_that_is_missing_or_of_the_wrong_type_is_named_before_any_change() {
    const OPTIONAL: [&str; 6] = [
        "sync-inventory limit",
        "weak-signal rssiBelow",
        "weak-signal snrBelow",
        "weak-signal top",
        "dpsk-traffic top",
        "triage-alarms hours",
    ];
    let lab = Lab::start(options());
    for example in examples::ALL.iter().filter(|example| !example.input.is_empty()) {
        let error =
            |input: &Value| lab.owner.tool(json!({ "code": example.code, "input": input }))["error"].to_string();
        let good = sample(example.name);
        if !["weak-signal", "dpsk-traffic"].contains(&example.name) {
            assert!(error(&Value::Null).contains(" must "), "{}: {}", example.name, error(&Value::Null));
        }
        for (member, value) in good.as_object().into_iter().flatten() {
            let mut input = good.clone();
            input[member] = if value.is_string() { json!(7) } else { json!(value.get(0).unwrap_or(value).to_string()) };
            assert!(error(&input).contains(member), "{} with {input}: {}", example.name, error(&input));
            if !OPTIONAL.contains(&format!("{} {member}", example.name).as_str()) {
                input.as_object_mut().unwrap().remove(member);
                assert_mentions(error(&input), &format!("input.{member} must"));
            }
        }
    }
    assert_eq!(lab.simulator.counts().attempted_changes, 0);
}

#[test]
fn values_that_would_mislead_are_refused() {
    let lab = Lab::start(options());
    for (name, member, value, cause) in [
        ("rotate-passphrase", "passphrase", json!("short"), "8 to 63"),
        ("rotate-passphrase", "ssid", json!("guest"), "None of the 6 zones has the SSID"),
        ("resident-dpsks", "revoke", json!("unit-3-10"), "must be a list"),
        ("triage-alarms", "acknowledge", json!(["minor"]), "any of Critical"),
        ("weak-signal", "rssiBelow", json!(75), "below 0"),
        ("sync-inventory", "assets", json!([{ "mac": "00:00:5E:00:53:O1" }]), "Asset 1 needs a MAC"),
        ("onboard-customer", "apMacs", json!(["00:00:5E:FF:FF:FF"]), "may not exist: 00:00:5E:FF:FF:FF"),
        ("upgrade-firmware", "zones", json!(["Ashford Library", "Nowhere"]), "Nowhere"),
        (
            "enterprise-ssid",
            "radius",
            json!({ "name": "Staff RADIUS", "ip": "192.0.2.7", "port": 1812, "sharedSecret": "s" }),
            "at 192.0.2.10",
        ),
        ("renew-certificate", "name", json!("Default Certificate"), "Another certificate is named"),
    ] {
        lab.refuses(name, sample_with(name, member, value), cause);
    }
    lab.refuses(
        "provision-aps",
        json!([{ "MAC": FIRST_AP, "Name": "Hall", "Zone": "Cork Office" }]),
        "in another zone",
    );
    lab.refuses("provision-aps", json!([{ "MAC": FIRST_AP, "AP MAC": FIRST_AP }]), "Two columns give the mac");
}

#[test]
fn a_passphrase_stays_with_one_customer() {
    let lab = Lab::start(options());
    let for_all = json!({ "ssid": "Guest", "passphrase": "autumn-lantern-42" });
    lab.refuses("rotate-passphrase", for_all, "Harbour Hotels, Maple Schools");
    let mut top = sample_with("rotate-passphrase", "domain", "Administration Domain");
    assert_eq!((items(&lab.run_on("rotate-passphrase", top.clone())["rotated"]).len(), lab.changes()), (44, 44));
    top["ssid"] = "Residents".into();
    assert_eq!((items(&lab.run_on("rotate-passphrase", top)["has no passphrase"]).len(), lab.changes()), (11, 44));
}

#[test]
fn a_zones_name_that_two_customers_share_is_never_guessed_at() {
    let lab = Lab::start(options());
    let namesake = lab.add_namesake();
    for name in ["adopt-aps", "room-wlans", "enterprise-ssid", "rogues", "provision-aps"] {
        lab.refuses(name, sample(name), "Maple Schools");
    }
    lab.refuses("resident-dpsks", sample_with("resident-dpsks", "zone", "Cork Office"), "Maple Schools");
    lab.refuses("upgrade-firmware", sample_with("upgrade-firmware", "zones", json!(["Cork Office"])), "Maple Schools");

    let mac = "00:00:5E:AA:00:01";
    let sheet = json!([{ "MAC": mac, "Name": "Hall", "Zone": "Cork Office", "Domain": "maple schools" }]);
    assert_eq!(lab.reply("provision-aps", json!({ "input": sheet }))["result"]["created"], 1);
    assert_eq!(lab.get(&format!("/aps/{mac}"))["zoneId"], namesake);
    lab.run_on("enterprise-ssid", sample_with("enterprise-ssid", "zone", "Maple Schools / Cork Office"));
    assert_eq!(lab.get(&format!("/rkszones/{}/wlans", namesake.as_str().unwrap()))["list"][0]["ssid"], "Corp");

    let domains = |rows: &Value, name: &str| -> Vec<Value> {
        items(rows).iter().filter(|row| row[name] == "Cork Office").map(|row| row["domain"].clone()).collect()
    };
    let both = ["Administration Domain", "Maple Schools"];
    assert_eq!(domains(&lab.reply("audit-zones", json!({}))["result"]["zones"], "name"), both);
    let ap = |domain: &str| json!({ "deviceName": domain, "apMac": domain, "zoneId": domain, "zoneName": "Cork Office", "domainName": domain, "status": "Offline" });
    lab.list_only("/query/ap", both.map(ap).into());
    assert_eq!(domains(&lab.run("offline-aps")["sites"], "zone"), both);
}

#[test]
fn a_mac_is_understood_however_it_is_written() {
    let lab = Lab::start(options());
    for device in ["02-00-5e-00-00-01", "0200.5e00.0001", " 02005E000001 "] {
        assert_eq!(lab.run_on("find-device", json!({ "device": device }))["connected"][0]["clientMac"], FIRST_CLIENT);
    }
    assert_eq!(lab.run_on("kick-client", json!({ "mac": "02-00-5e-00-00-01" }))["disconnected"], true);
    lab.run("block-device");
    let lifted = lab.run_on("block-device", json!({ "mac": "0200.5e00.0001", "action": "unblock" }));
    assert_eq!(lifted, json!({ "zonesBefore": 57, "zonesNow": 0 }));
    let marked = lab.run_on("rogues", sample_with("rogues", "known", json!(["06-00-5e-00-00-06"])));
    assert_eq!(marked["rogues"]["Known"][0]["rogueMac"], "06:00:5E:00:00:06");
    let capture = json!({ "apMac": "00005e005301", "captureInterface": "RADIO50", "seconds": 1 });
    assert_eq!(lab.run_on("capture-packets", capture)["file"]["name"], "00005E005301.pcap");
    let made = lab.run_on("onboard-customer", sample_with("onboard-customer", "apMacs", json!(["00-00-5e-00-53-04"])));
    assert_eq!(lab.get("/aps/00:00:5E:00:53:04")["zoneId"], made["zoneId"]);
    assert_eq!(lab.run_on("change-port", sample_with("change-port", "device", "0000.5e00.5302"))["port"], "1/1/2");
}

#[test]
fn headers_and_accents_are_understood_however_they_are_written() {
    let lab = Lab::start(options());
    let mac = "00:00:5E:AA:00:01";
    let mut sheet = json!([{ "MAC Address": mac, " AP Name": "Cafe\u{301}", "zone_name": "Zu\u{308}rich Office " }]);
    assert_eq!(lab.run_on("provision-aps", sheet.clone())["created"], 1);
    sheet[0]["Description"] = "By the door".into();
    assert_eq!(lab.run_on("provision-aps", sheet)["updated"], 1);
    let ap = lab.get(&format!("/aps/{mac}"));
    assert_eq!([&ap["name"], &ap["description"]], ["Café", "By the door"]);
    assert_eq!(ap["zoneId"], lab.get(&lab.zone("Zürich Office"))["id"]);
    let upserts =
        |assets: Value| lab.run_on("sync-inventory", json!({ "assets": assets, "limit": 300 }))["upsert"].take();
    let mut assets = upserts(json!([]));
    assert_eq!(assets[250]["name"], "Café");
    assets[250]["name"] = "Cafe\u{301}".into();
    assert_eq!(upserts(assets), json!([]));

    lab.send("PATCH", &format!("/aps/{FIRST_AP}"), json!({ "name": "Küche" }));
    assert_eq!(lab.run_on("reboot-ap", json!({ "name": "Ku\u{308}che" }))["apMac"], FIRST_AP);
    let keys = |issue: Value, revoke: Value| json!({ "zone": "Zu\u{308}rich Campus", "ssid": "Residents", "issue": issue, "revoke": revoke });
    assert_eq!(items(&lab.run_on("resident-dpsks", keys(json!(["Zoë", "Zoe\u{308}"]), json!([])))["issued"]).len(), 1);
    let left = lab.run_on("resident-dpsks", keys(json!([]), json!(["Zoe\u{308}", "Zo"])));
    assert_eq!([&left["revoked"], &left["hadNoKey"]], [&json!(["Zoë"]), &json!(["Zo"])]);
}

#[test]
fn a_row_that_only_resembles_the_one_wanted_is_left_alone() {
    let lab = Lab::start(options());
    let zone = lab.get(&lab.zone("Ashford Campus"))["id"].clone();
    let client = |mac: &str, ip: &str, ssid: &str| {
        json!({
            "clientMac": mac, "ipAddress": ip, "apMac": FIRST_AP, "rssi": null, "snr": null, "zoneId": zone,
            "ssid": ssid, "userName": "unit-3-2", "traffic": 5,
        })
    };
    let clients =
        [client("02:00:5E:00:00:17", "10.0.0.17", "Staff"), client("02:00:5E:00:00:02", "10.0.0.1", "Residents")];
    lab.list_only("/query/client", clients.into());
    let found = lab.run_on("find-device", json!({ "device": "10.0.0.1" }));
    let [only] = items(&found["connected"]) else { panic!("{found}") };
    assert_eq!(json!([only["ssid"], only["signal"], found["onlySimilar"]]), json!(["Residents", "unknown", 1]));
    assert_eq!((&lab.run("kick-client")["disconnected"], lab.changes()), (&json!(false), 0));
    let heaviest = json!({ "userName": "unit-3-2", "zone": "Ashford Campus", "devices": 1, "bytes": 5 });
    assert_eq!(lab.run("dpsk-traffic")["heaviest"][0], heaviest);

    lab.send("PATCH", &lab.wlan("Ashford Campus", "Guest"), json!({ "ssid": "Residents" }));
    lab.refuses("resident-dpsks", sample("resident-dpsks"), "several WLANs");
}

#[test]
fn a_change_that_was_accepted_and_not_made_is_no_success() {
    let lab = Lab::start(options());
    let keys = format!("{}/dpsk", lab.wlan("Ashford Campus", "Residents"));
    let cases = [
        ("kick-client", "/clients/disconnect", "still lists the same session"),
        ("block-device", "/blockClient", "is blocked in 0 zones"),
        ("adopt-aps", "/aps/move", "not moved"),
        ("onboard-customer", "/aps/move", "these APs are not in it"),
        ("resident-dpsks", keys.as_str(), "deleted 0 of the 1 keys"),
    ];
    lab.list_only("/blockClient/query", json!([]));
    cases.iter().for_each(|(_, path, _)| lab.pretend("POST", path));
    for (name, _, cause) in cases {
        assert_mentions(&lab.reply(name, json!({}))["error"], cause);
    }
    lab.pretend("POST", "/rogue/markKnown");
    assert_eq!(lab.run("rogues")["notListedAsKnown"], sample("rogues")["known"]);
}

#[test]
fn a_list_that_could_not_be_read_whole_is_never_taken_for_all() {
    let lab = Lab::start(options());
    let result = |name| lab.reply(name, json!({}))["result"].clone();
    for path in ["/query/ap", "/query/historicalclient", "/vlans/query", "/switchconfig"] {
        lab.fail(path);
    }
    for name in ["weak-signal", "sync-inventory", "find-device", "switch-report", "pull-backups"] {
        assert_eq!(result(name)["complete"], false, "{name}");
    }
    assert!(result("switch-report")["switches"][0]["vlans"].is_null());
    assert_eq!(items(&result("pull-backups")["failed"]).len(), 12);
    lab.fail(&format!("{}/rogueApPolicies", lab.zone("Denver Office")));
    lab.refuses("rogues", sample("rogues"), "400");

    lab.simulator.clear_faults();
    lab.list_only("/switchconfig", json!([]));
    assert_eq!(items(&result("pull-backups")["noBackup"]).len(), 12);
    lab.simulator.cap_page_size(Some(100));
    lab.simulator.poison_ap(Some("00:00:5E:00:53:F0"));
    lab.send("PATCH", &format!("/aps/{FIRST_AP}"), json!({ "name": "AP" }));
    lab.refuses("reboot-ap", json!({ "name": "AP" }), "500");
}
