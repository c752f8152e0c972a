//! What administrators do with switches, and Switch Manager's own ways of refusing.

use serde_json::{Value, json};
use sz_mcp::simulator::{Delays, SECRET_PREFIX};

use super::client::{Admin, FIRST_AP, NEVER, filter, small, text, with, with_each_document};

const FIRST_SWITCH: &str = "00:00:5E:10:00:01";
const NEWER_SWITCH: &str = "00:00:5E:10:00:02";
const OFFLINE_SWITCH: &str = "00:00:5E:10:00:06";

/// The request that replaces the settings of a switch's first port.
async fn first_port(admin: &Admin, switch: &str) -> String {
    let settings = admin.query("sw POST /portSettings/query", filter("filters", "switchId", switch)).await;
    format!("sw PUT /portSettings/{}", text(&settings[0]["id"]))
}

async fn last_deployment(admin: &Admin) -> Value {
    admin.query("sw POST /configurationHistory/detail/query", json!({})).await.pop().unwrap()
}

#[test]
fn renaming_a_port_turns_it_off() {
    with_each_document(async |admin| {
        let search = filter("extraFilters", "SWITCH", FIRST_SWITCH);
        let port = async || admin.query("sw POST /switch/ports/details", search.clone()).await.remove(0);
        assert_eq!([&port().await["status"], &port().await["connectedDevice"]["remoteDeviceMac"]], ["Up", FIRST_AP]);
        let put = format!("sw PUT /portSettings/{}", text(&port().await["portSettingId"]));
        admin.ok(&put, json!({"portName": "Lobby"})).await;
        let after = port().await;
        assert!(after["name"] == "Lobby" && after["status"] == "Down" && after["poeEnabled"] == false);
        let deployment = last_deployment(admin).await;
        assert!(
            deployment["dispatchStatus"] == "SUCCESS"
                && text(&deployment["clis"]).contains("\n disable\n no inline power")
        );

        admin.ok(&put, json!({"portEnabled": true, "poeEnabled": true, "untaggedVlans": "20"})).await;
        assert_eq!([&port().await["status"], &port().await["unTaggedVlan"]], ["Up", "20"]);
    });
}

/// A read's body without its nulls, at any depth, and without the members named.
fn without(mut value: Value, names: &[&str]) -> Value {
    if let Some(members) = value.as_object_mut() {
        members.retain(|name, member| !member.is_null() && !names.contains(&name.as_str()));
        members.values_mut().for_each(|member| *member = without(member.take(), &[]));
    }
    value
}

const PORT_REPORTS: [&str; 6] =
    ["id", "port", "createdTime", "updatedTime", "poeCapability", "vsixIngressAclConfigName"];

#[test]
fn a_port_refuses_much_of_what_it_reports() {
    with(small(), async |admin| {
        for (switch, with_pppoe) in [(FIRST_SWITCH, 500), (NEWER_SWITCH, 200)] {
            let put = first_port(admin, switch).await;
            let read = async || admin.ok(&put.replace("PUT", "GET"), Value::Null).await;
            let before = read().await;
            let settings = without(without(before.clone(), &PORT_REPORTS), &["switchId", "groupId", "pppoeIa"]);
            for (name, value, status) in [
                ("vsixIngressAclConfigName", before["vsixIngressAclConfigName"].clone(), 422),
                ("portDhcpSnooping", before["portDhcpSnooping"].clone(), 422),
                ("voiceVlanId", Value::Null, 422),
                ("authDefaultVlan", Value::Null, 200),
                ("pppoeIa", without(before["pppoeIa"].clone(), &[]), with_pppoe),
            ] {
                let mut body = settings.clone();
                body[name] = value;
                assert_eq!(admin.send(&put, body).await.status, status, "{name} on {switch}");
            }
            assert_eq!(without(read().await, &["updatedTime"]), without(before, &[]));
        }
    });
}

#[test]
fn a_bulk_change_resets_what_it_neither_gives_nor_ignores() {
    with(small(), async |admin| {
        let ports =
            async || admin.query("sw POST /portSettings/query", filter("filters", "switchId", FIRST_SWITCH)).await;
        let mut body = without(without(ports().await.remove(0), &PORT_REPORTS), &["pppoeIa", "taggedVlans"]);
        body["idList"] = json!(["1/1/2", "1/1/3"]);
        body["ignoreList"] = json!(["portName"]);
        body["untaggedVlans"] = json!("20");
        for (name, value) in [
            ("idList", json!([ports().await[1]["id"]])),
            ("ignoreList", json!(["portEnabled"])),
            ("ignoreList", json!(["broadcastLimitPkts"])),
            ("groupId", Value::Null),
            ("poeClass", Value::Null),
        ] {
            let mut faulty = body.clone();
            faulty[name] = value;
            assert_eq!(admin.send("sw POST /portSettings/bulk", without(faulty, &[])).await.status, 500, "{name}");
        }
        admin.ok("sw POST /portSettings/bulk", body).await;
        let shown = |port: &Value| json!([port["portName"], port["untaggedVlans"], port["taggedVlans"]]);
        assert_eq!(
            ports().await[..3].iter().map(shown).collect::<Value>(),
            json!([["Port 1", "99", "10,20,30"], ["Port 2", "20", null], ["Port 3", "20", null]])
        );
        assert_eq!(text(&last_deployment(admin).await["clis"]).matches("interface").count(), 2);
    });
}

#[test]
fn renaming_a_vlan_turns_off_its_snooping_and_spanning_tree() {
    with(small(), async |admin| {
        let read = async || admin.query("sw POST /vlans/query", json!({})).await.remove(1);
        let shown = |vlan: Value| {
            json!([vlan["name"], vlan["igmpSnooping"], vlan["enableIpv4DhcpSnooping"], vlan["spanningTree"]])
        };
        assert_eq!(shown(read().await), json!(["Staff", "PASSIVE", true, "RSTP"]));
        let put = format!("sw PUT /vlans/{}", text(&read().await["id"]));
        let echoed = without(read().await, &["id", "switchId", "groupId", "vlanId"]);
        assert_eq!(admin.send(&put, echoed).await.status, 500, "an empty list of trusted ports is refused");
        admin.ok(&put, json!({"name": "Office"})).await;
        assert_eq!(shown(read().await), json!(["Office", "IST_NONE", false, "STT_NONE"]));
        assert_eq!(last_deployment(admin).await["configFeature"], "VLAN");
    });
}

#[test]
fn a_deployment_takes_its_delay_and_fails_on_an_offline_switch() {
    with(small(), async |admin| {
        admin.ok(&first_port(admin, OFFLINE_SWITCH).await, json!({})).await;
        assert_eq!(last_deployment(admin).await["dispatchStatus"], "FAILED");

        admin.simulator.set_delays(Delays::all(NEVER));
        admin.ok(&first_port(admin, FIRST_SWITCH).await, json!({})).await;
        let ports = admin.query("sw POST /switch/ports/details", filter("filters", "switchId", FIRST_SWITCH)).await;
        assert_eq!(ports[0]["status"], "Up");
        let group = text(&admin.ok(&format!("sw GET /switch/{FIRST_SWITCH}"), Value::Null).await["groupId"]);
        let ignored = filter("filters", "switchId", OFFLINE_SWITCH);
        let history = admin.query(&format!("sw POST /configurationHistory/query/{group}"), ignored).await;
        assert!(history.len() == 1 && history[0]["deployStatus"] == "STARTED");
        assert_eq!([&history[0]["switchIds"], &history[0]["configType"]], [FIRST_SWITCH, "PORT_CONFIGURATION"]);
        let transaction = filter("filters", "transactionId", history[0]["transactionId"].clone());
        let details = admin.query("sw POST /configurationHistory/detail/query", transaction).await;
        assert!(details.len() == 1 && details[0]["dispatchStatus"] == "IN_PROGRESS");
    });
}

#[test]
fn refusals_take_four_shapes() {
    with(small(), async |admin| {
        let schema = admin.send("sw POST /switch", filter("filters", "SWITCH", FIRST_SWITCH)).await;
        assert!(
            schema.status == 422 && text(&schema.json()["error"]["message"]).starts_with("[&quot;filters/type&quot;]")
        );
        let put = first_port(admin, FIRST_SWITCH).await;
        assert_eq!(admin.send(&put, json!({"lldpQosList": null})).await.status, 422);
        let rule = admin.send(&put, json!({"untaggedVlans": "777"})).await;
        assert!(rule.status == 500 && rule.json()["error"]["msgKey"].is_string());
        assert_eq!(admin.send("sw GET /portSettings/none", Value::Null).await.refusal(), (404, 211));
        let wrong_filter = filter("filters", "switchId", FIRST_SWITCH);
        assert_eq!(admin.send("sw POST /switchconfig", wrong_filter).await.refusal(), (403, 211));
        assert_eq!(admin.simulator.counts().changes, 0);
    });
}

#[test]
fn a_fleet_report_meets_the_quirks_of_lists() {
    with_each_document(async |admin| {
        let switch = admin.query("sw POST /switch", json!({})).await.remove(0);
        assert!(switch["portStatus"]["total"] == 24 && switch["poe"]["percent"].as_f64() > Some(0.0));
        assert_eq!(admin.query("sw POST /traffic/top/usage", json!({})).await[0]["key"], switch["id"]);
        let groups = admin.ok(&format!("sw GET /group/ids/byDomain/{}", text(&switch["domainId"])), Value::Null).await;
        assert_eq!(groups["data"]["list"][0]["id"], switch["groupId"]);

        admin.ok("sw POST /vlans", json!({"switchId": FIRST_SWITCH, "vlanId": 40, "pushTimeType": "NOW"})).await;
        assert_eq!(admin.query("sw POST /vlans/query", json!({})).await.len(), 12 * 5 + 1);
        let copied = filter("extraFilters", "SWITCH", FIRST_SWITCH);
        assert_eq!(admin.query("sw POST /switch", copied.clone()).await.len(), 1);
        assert_eq!(admin.query("sw POST /vlans/query", copied).await.len(), 0);

        let last_page = async || admin.ok("sw POST /switch/ports/details", json!({"page": 3, "limit": 100})).await;
        assert!(last_page().await["hasMore"] == true && last_page().await["totalCount"] == 288);
        admin.simulator.count_switch_pages_only(true);
        assert!(last_page().await["totalCount"] == 88 && last_page().await["rawDataTotalCount"] == 288);
    });
}

#[test]
fn a_switch_backup_is_text_labelled_as_json() {
    with(small(), async |admin| {
        let backups = admin.query("sw POST /switchconfig", filter("extraFilters", "SWITCH", FIRST_SWITCH)).await;
        assert!(backups.len() == 1 && backups[0].get("switchId").is_none());
        let file = admin.send(&format!("sw GET /switchconfig/download/{}", text(&backups[0]["id"])), Value::Null).await;
        assert!(file.headers.get("content-type").unwrap().as_bytes().starts_with(b"application/json"));
        let content = String::from_utf8_lossy(&file.bytes);
        assert!(content.contains("\nhostname SW-001\n") && content.contains(SECRET_PREFIX));
    });
}
