//! What administrators do with switches, and Switch Manager's own ways of refusing.

use serde_json::{Value, json};
use sz_mcp::simulator::{Delays, SECRET_PREFIX};

use super::client::{Admin, FIRST_AP, NEVER, filter, small, text, with, with_each_document};

const FIRST_SWITCH: &str = "00:00:5E:10:00:01";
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
        let search = json!({"fullTextSearch": {"type": "AND", "value": FIRST_AP}});
        let port = async || admin.query("sw POST /switch/ports/details", search.clone()).await.remove(0);
        assert_eq!([&port().await["status"], &port().await["switchId"]], ["Up", FIRST_SWITCH]);
        let put = first_port(admin, FIRST_SWITCH).await;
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
        let wrong_filter = filter("extraFilters", "SWITCH", FIRST_SWITCH);
        assert_eq!(admin.send("sw POST /switchconfig", wrong_filter).await.refusal(), (403, 211));
        assert_eq!(admin.simulator.counts().changes, 0);
    });
}

#[test]
fn a_fleet_report_meets_the_quirks_of_lists() {
    with_each_document(async |admin| {
        let switch = admin.query("sw POST /switch", json!({})).await.remove(0);
        assert!(switch["portStatus"]["total"] == 24 && switch["poe"]["percent"].as_f64() > Some(0.0));
        assert_eq!(admin.query("sw POST /traffic/top/usage", json!({})).await[0]["key"], switch["switchName"]);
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
        let backups = admin.query("sw POST /switchconfig", filter("filters", "switchId", FIRST_SWITCH)).await;
        let file = admin.send(&format!("sw GET /switchconfig/download/{}", text(&backups[0]["id"])), Value::Null).await;
        assert!(file.headers.get("content-type").unwrap().as_bytes().starts_with(b"application/json"));
        let content = String::from_utf8_lossy(&file.bytes);
        assert!(content.contains("\nhostname SW-001\n") && content.contains(SECRET_PREFIX));
    });
}
