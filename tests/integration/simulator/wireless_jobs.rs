//! What administrators do with APs, clients, zones and WLANs, traps included.

use std::time::Duration;

use serde_json::{Value, json};
use sz_mcp::simulator::{Delays, SECRET_PREFIX};

use super::client::{FIRST_AP, NEVER, OFFLINE_AP, filter, list, small, text, with, with_each_document};

#[test]
fn a_client_is_found_kicked_and_remembered() {
    with_each_document(async |admin| {
        let client = admin.query("POST /query/client", filter("filters", "AP", FIRST_AP)).await.remove(0);
        assert!((-90..-30).contains(&client["rssi"].as_i64().unwrap()));
        let mac = &client["clientMac"];
        let search = filter("extraFilters", "CLIENT", client["clientMac"].clone());
        let count = async || admin.get(&format!("/aps/{FIRST_AP}/operational/summary")).await["clientCount"].as_i64();
        let before = count().await.unwrap();

        assert_eq!(admin.send("POST /clients/disconnect", json!({"mac": mac})).await.refusal(), (400, 103));
        admin.ok("POST /clients/disconnect", json!({"mac": mac, "apMac": OFFLINE_AP})).await;
        assert_eq!(admin.query("POST /query/client", search.clone()).await.len(), 1);
        admin.ok("POST /clients/disconnect", json!({"mac": mac, "apMac": FIRST_AP})).await;
        assert_eq!(admin.query("POST /query/client", search.clone()).await.len(), 0);
        assert_eq!(admin.query("POST /query/historicalclient", search).await.len(), 2);
        assert_eq!(count().await, Some(before - 1));
    });
}

#[test]
fn a_block_holds_in_one_zone_and_is_lifted_by_a_delete_with_a_body() {
    with_each_document(async |admin| {
        let block = json!({"blockClientList": [{"mac": "02:00:5e:00:00:01", "apMac": FIRST_AP}]});
        let id = admin.ok("POST /blockClient", block.clone()).await[0]["id"].clone();
        assert_eq!(admin.send("POST /blockClient", block).await.refusal(), (422, 302));
        let blocks = admin.query("POST /blockClient/query", json!({})).await;
        assert_eq!((blocks.len(), &blocks[0]["mac"]), (1, &json!("02:00:5E:00:00:01")));
        assert!(admin.first_zone().await.ends_with(&text(&blocks[0]["zoneId"])));
        assert_eq!(admin.ok("POST /query/client", json!({"limit": 1})).await["totalCount"], 599);
        admin.ok("DELETE /blockClient", json!({"idList": [id]})).await;
        assert!(admin.query("POST /blockClient/query", json!({})).await.is_empty());
    });
}

#[test]
fn a_reboot_takes_an_ap_and_its_clients_away_for_the_delay() {
    with(small(), async |admin| {
        let summary = async |mac| admin.get(&format!("/aps/{mac}/operational/summary")).await;
        admin.simulator.set_delays(Delays::all(Duration::from_millis(30)));
        assert!(summary(FIRST_AP).await["uptime"].as_i64() >= Some(3600));
        assert_eq!(admin.send("PUT /aps/00:00:5e:00:53:01/reboot", Value::Null).await.status, 204);
        actix_web::rt::time::sleep(Duration::from_millis(40)).await;
        let back = summary(FIRST_AP).await;
        assert!(back["connectionState"] == "Connect" && back["uptime"].as_i64() < Some(3600));

        admin.simulator.set_delays(Delays::all(NEVER));
        admin.ok(&format!("PUT /aps/{FIRST_AP}/reboot"), Value::Null).await;
        assert_eq!(summary(FIRST_AP).await["connectionState"], "Disconnect");
        assert!(admin.query("POST /query/client", filter("filters", "AP", FIRST_AP)).await.is_empty());
        assert_eq!(admin.send("PUT /aps/00:00:5E:FF:FF:FF/reboot", Value::Null).await.refusal(), (403, 211));
        assert_eq!(admin.send("PUT /aps/00005E005301/reboot", Value::Null).await.status, 400);
    });
}

#[test]
fn a_move_answers_200_for_more_than_it_does() {
    with_each_document(async |admin| {
        let zone = admin.id("/rkszones", "Cork Office").await;
        let group = admin.id(&format!("/rkszones/{zone}/apgroups"), "Upper floors").await;
        let new = admin.query("POST /query/ap", filter("filters", "REGISTRATIONSTATE", "Pending")).await;
        let mac = text(&new[0]["apMac"]);
        let body =
            json!({"targetZoneId": zone, "targetApGroupId": group, "apMacs": [mac, OFFLINE_AP, "00:00:5E:FF:FF:FF"]});
        let moved = admin.ok("POST /aps/move", body).await;
        assert_eq!((&moved["successApCount"], &moved["failAps"]["count"]), (&json!(2), &json!(1)));
        assert_ne!(admin.get(&format!("/aps/{OFFLINE_AP}")).await["zoneId"], zone);
        let ap = admin.get(&format!("/aps/{mac}/operational/summary")).await;
        assert!(ap["zoneId"] == zone && ap["apGroupId"] != group && ap["registrationState"] == "Approved");

        admin.ok(&format!("PATCH /aps/{mac}"), json!({"apGroupId": group, "name": "Lobby"})).await;
        let members = admin.get(&format!("/rkszones/{zone}/apgroups/{group}")).await["members"].to_string();
        assert!(members.contains(&mac));
        let too_many = json!({"targetZoneId": zone, "apMacs": vec![FIRST_AP; 51]});
        assert_eq!(admin.send("POST /aps/move", too_many).await.status, 400);

        admin.simulator.set_delays(Delays::all(NEVER));
        admin.ok("POST /aps/move", json!({"targetZoneId": zone, "apMacs": [FIRST_AP]})).await;
        assert_ne!(admin.get(&format!("/aps/{FIRST_AP}")).await["zoneId"], zone);
    });
}

#[test]
fn an_ap_is_provisioned_named_and_deleted() {
    with_each_document(async |admin| {
        let new = json!({"mac": "00:00:5e:aa:00:01", "zoneId": admin.id("/rkszones", "Cork Office").await});
        assert_eq!(admin.send("POST /aps", new.clone()).await.status, 201);
        assert_eq!(admin.send("POST /aps", new).await.refusal(), (422, 302));
        admin.ok("PATCH /aps/00:00:5E:AA:00:01", json!({"name": "Café \"1\"", "description": "By the door"})).await;
        let row = admin.query("POST /query/ap", json!({"fullTextSearch": {"value": "CAFÉ"}})).await.remove(0);
        assert_eq!([&row["deviceName"], &row["description"], &row["status"]], ["Café \"1\"", "By the door", "Offline"]);
        let entry = list(&admin.get("/aps?index=250").await).remove(0);
        assert!(entry["mac"] == "00:00:5E:AA:00:01" && entry.get("ip").is_none());
        admin.ok("DELETE /aps/00:00:5E:AA:00:01", Value::Null).await;
        assert_eq!(admin.get("/aps").await["totalCount"], 250);
    });
}

#[test]
fn a_passphrase_is_read_in_clear_and_rotated_by_patch_alone() {
    with_each_document(async |admin| {
        let wlans = format!("{}/wlans", admin.first_zone().await);
        let path = format!("{wlans}/{}", admin.id(&wlans, "Guest").await);
        let wlan = admin.get(&path).await;
        assert!(text(&wlan["encryption"]["passphrase"]).starts_with(SECRET_PREFIX));
        let patch = format!("PATCH {path}");
        let put = format!("PUT {path}");
        assert_eq!(admin.send(&put, wlan).await.refusal(), (400, 103));
        let nameless = admin.send(&put, json!({"ssid": "Guest"})).await;
        assert!(nameless.refusal() == (500, 0) && nameless.json().get("message").is_none());
        assert_eq!(admin.send(&patch, json!({"encryption": {"passphrase": "long enough"}})).await.status, 400);

        let encryption = json!({"method": "WPA2", "passphrase": "long enough"});
        admin.ok(&patch, json!({"encryption": encryption, "firewallProfileId": "unknown"})).await;
        let wlan = admin.get(&path).await;
        assert_eq!([&wlan["encryption"]["passphrase"], &wlan["encryption"]["algorithm"]], ["long enough", "AES"]);
        assert!(wlan["firewallProfileId"].is_null());
        admin.ok(&put, json!({"name": "Guest", "ssid": "Guest"})).await;
        assert_eq!(admin.get(&path).await["encryption"]["method"], "None");
    });
}

#[test]
fn a_customer_gets_a_domain_a_zone_and_a_wlan_for_each_room() {
    with_each_document(async |admin| {
        let domain = admin.create("/domains", json!({"name": "Acme"})).await;
        let login = json!({"apLoginName": "admin", "apLoginPassword": "Secret-123!"});
        let zone = admin.create("/rkszones", json!({"name": "Acme HQ", "domainId": domain, "login": login})).await;
        assert_eq!(admin.get("/rkszones").await["totalCount"], 45);
        assert_eq!(admin.id(&format!("/rkszones?domainId={domain}"), "Acme HQ").await, zone);
        let zone = format!("/rkszones/{zone}");
        assert_eq!(admin.get(&zone).await["login"], login);
        assert_eq!(admin.send(&format!("PUT {zone}"), json!({"name": "Acme HQ"})).await.refusal(), (422, 302));

        let room = json!({"name": "Room 1", "ssid": "Room 1"});
        let wlan = admin.create(&format!("{zone}/wlans"), room.clone()).await;
        assert_eq!(admin.send(&format!("POST {zone}/wlans"), room).await.refusal(), (422, 302));
        let group = format!(
            "{zone}/wlangroups/{}",
            admin.create(&format!("{zone}/wlangroups"), json!({"name": "Room 1"})).await
        );
        admin.ok(&format!("POST {group}/members"), json!({"id": wlan})).await;
        assert_eq!(admin.get(&group).await["members"][0]["name"], "Room 1");
        let elsewhere = format!("GET {}/wlans/{wlan}", admin.first_zone().await);
        assert_eq!(admin.send(&elsewhere, Value::Null).await.refusal(), (403, 211));
        admin.ok(&format!("DELETE {zone}/wlans/{wlan}"), Value::Null).await;
        assert_eq!(admin.get(&group).await["members"], json!([]));

        assert_eq!(admin.send(&format!("DELETE /domains/{domain}"), Value::Null).await.status, 422);
        admin.ok(&format!("DELETE {zone}"), Value::Null).await;
        admin.ok(&format!("DELETE /domains/{domain}"), Value::Null).await;
        assert_eq!(admin.send(&format!("GET {group}"), Value::Null).await.refusal(), (403, 211));
    });
}

#[test]
fn an_enterprise_wlan_needs_a_radius_server_of_its_zone() {
    with_each_document(async |admin| {
        let zone = admin.first_zone().await;
        let servers = admin.get(&format!("{zone}/aaa/radius")).await;
        assert!(text(&servers["list"][0]["primary"]["sharedSecret"]).starts_with(SECRET_PREFIX));
        let create = format!("POST {zone}/wlans/standard8021X");
        let wlan = json!({"name": "Corp", "ssid": "Corp", "authServiceOrProfile": {"name": "NPS"}});
        assert_eq!(admin.send(&create, wlan.clone()).await.refusal(), (422, 302));
        let server = json!({"name": "NPS", "primary": {"ip": "192.0.2.7", "port": 1812, "sharedSecret": "hush-hush"}});
        let server = admin.create(&format!("{zone}/aaa/radius"), server).await;
        let wlan = admin.get(&format!("{zone}/wlans/{}", text(&admin.ok(&create, wlan).await["id"]))).await;
        assert_eq!([&wlan["type"], &wlan["authServiceOrProfile"]["id"]], ["Standard_8021X", &server]);
    });
}

#[test]
fn dpsks_are_issued_joined_to_clients_and_revoked_by_a_post() {
    with_each_document(async |admin| {
        let wlans = format!("{}/wlans", admin.first_zone().await);
        let at_once = json!({"name": "Flats", "ssid": "Flats", "dpsk": {"dpskEnabled": true}});
        assert_eq!(admin.send(&format!("POST {wlans}"), at_once).await.refusal(), (500, 0));
        let keys = format!("{wlans}/{}/dpsk", admin.id(&wlans, "Residents").await);
        let issued =
            admin.ok(&format!("POST {keys}/batchGenUnbound"), json!({"amount": 1, "userName": "flat-9"})).await;
        let key = &issued["dpskInfoList"][0];
        assert_eq!(text(&key["passphrase"]).len(), 12);
        assert_eq!(list(&admin.get(&keys).await)[8], *key);
        assert_eq!(admin.ok(&format!("POST {keys}"), json!({"idList": [key["id"]]})).await["resultCount"], 1);

        for (last, status, total) in [("first-key", 422, 8), ("second-key", 201, 10)] {
            let head = "--cut\r\nContent-Disposition: form-data; name=\"uploadFile\"; filename=\"keys.csv\"\r\n\r\n";
            let body = format!("{head}User Name,MAC Address,Passphrase\r\na,,first-key\r\nb,,{last}\r\n--cut--\r\n");
            let url =
                format!("{}/wsg/api/public/v13_1{keys}/upload?serviceTicket={}", admin.simulator.url(), admin.ticket);
            let reply = admin.http.post(url).content_type("multipart/form-data; boundary=cut").send_body(body).await;
            assert_eq!(reply.unwrap().status().as_u16(), status);
            assert_eq!(admin.get(&keys).await["totalCount"], total);
        }

        let users = admin.query("POST /query/dpsk", json!({})).await;
        let residents = admin.query("POST /query/client", filter("extraFilters", "SSID", "Residents")).await;
        let has_key = |client: &Value| users.iter().any(|user| user["userName"] == client["userName"]);
        assert!(!residents.is_empty() && residents.iter().all(has_key));
    });
}

#[test]
fn new_zone_firmware_reaches_the_aps_that_are_connected() {
    with_each_document(async |admin| {
        let firmware = format!("{}/apFirmware", admin.first_zone().await);
        let version = admin.get(&firmware).await["list"][1]["firmwareVersion"].clone();
        assert_eq!(admin.send(&format!("PUT {firmware}"), json!({"firmwareVersion": "1.0"})).await.status, 422);
        admin.ok(&format!("PUT {firmware}"), json!({"firmwareVersion": version})).await;
        let aps = list(&admin.ok("POST /query/ap", json!({"limit": 5})).await);
        let upgraded: Vec<_> = aps.iter().map(|ap| ap["firmwareVersion"] == version).collect();
        assert_eq!(upgraded, [true, true, false, true, false]);
    });
}
