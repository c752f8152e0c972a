//! Paging, filters, search, sorting and columns.

use std::collections::HashSet;

use serde_json::{Value, json};
use sz_mcp::simulator::{HasMore, Options, Simulator};

use super::client::{FIRST_AP, filter, list, small, small_and_real, text, with};

fn envelope(page: &Value) -> (u64, u64, usize, bool) {
    (
        page["totalCount"].as_u64().unwrap(),
        page["firstIndex"].as_u64().unwrap(),
        list(page).len(),
        page["hasMore"] == true,
    )
}

#[test]
fn both_paging_styles_keep_their_bounds() {
    with(small(), async |admin| {
        assert_eq!(envelope(&admin.get("/aps").await), (250, 0, 100, true));
        assert_eq!(envelope(&admin.get("/aps?index=150&listSize=100").await), (250, 150, 100, false));
        assert_eq!(envelope(&admin.get("/aps?index=999&listSize=1000").await), (250, 999, 0, false));
        assert_eq!(envelope(&admin.get("/rkszones?index=19&listSize=20").await), (45, 19, 20, true));
        for query in ["listSize=1001", "listSize=0", "index=-1", "index=x"] {
            assert_eq!(admin.send(&format!("GET /aps?{query}"), Value::Null).await.refusal(), (400, 101));
        }
        assert_eq!(
            envelope(&admin.ok("POST /query/ap", json!({"page": 3, "limit": 100})).await),
            (250, 200, 50, false)
        );
        assert!(list(&admin.ok("POST /query/ap", json!({"page": u64::MAX, "limit": u64::MAX})).await).is_empty());
        let zero = admin.send("POST /query/ap", json!({"page": 0})).await;
        assert_eq!(
            zero.json()["message"],
            r#"["page"] numeric instance is lower than the required minimum (minimum: 1, found: 0)"#
        );
        for body in [
            json!({"start": 0}),
            filter("filters", "STATUS", "Online"),
            filter("filters", "ZONE", 1),
            json!([]),
            Value::Null,
        ] {
            assert_eq!(admin.send("POST /query/ap", body).await.refusal(), (400, 103));
        }
    });
}

#[test]
fn filters_select_what_a_scan_would() {
    with(small(), async |admin| {
        let all = admin.query("POST /query/ap", json!({})).await;
        let expect = async |criteria: Value, keep: &dyn Fn(&Value) -> bool| {
            let wanted: Vec<_> = all.iter().filter(|ap| keep(ap)).cloned().collect();
            assert!((1..all.len()).contains(&wanted.len()), "{criteria}");
            assert_eq!(admin.query("POST /query/ap", criteria).await, wanted);
        };
        let zone = &all[0]["zoneId"];
        expect(filter("extraNotFilters", "STATUS", "Online"), &|ap| ap["status"] != "Online").await;
        let unwell = json!([{"type": "STATUS", "value": "Offline"}, {"type": "STATUS", "value": "Flagged"}]);
        let criteria = json!({"filters": [{"type": "ZONE", "value": zone}], "extraFilters": unwell});
        expect(criteria, &|ap| ap["zoneId"] == *zone && ap["status"] != "Online").await;
        let harbour = filter("filters", "DOMAIN", admin.id("/domains", "Harbour Hotels").await);
        expect(harbour, &|ap| text(&ap["domainName"]).starts_with("Harbour")).await;
        let later = json!({"extraFilters": [{"type": "DEVICENAME", "operator": "gt", "value": "AP-00247"}]});
        expect(later, &|ap| *text(&ap["deviceName"]) > *"AP-00247").await;
        let search = |kind| json!({"fullTextSearch": {"type": kind, "value": "cork office", "fields": ["zoneName"]}});
        expect(search("AND"), &|ap| ap["zoneName"] == "Cork Office").await;
        expect(search("OR"), &|ap| ["Cork", "Office"].iter().any(|word| text(&ap["zoneName"]).contains(word))).await;
        assert_eq!(all.iter().map(|ap| ap["numClients"].as_u64().unwrap()).sum::<u64>(), 600);
        let wlans = admin.query("POST /query/wlan", json!({})).await;
        assert_eq!(wlans.iter().map(|wlan| wlan["clients"].as_u64().unwrap()).sum::<u64>(), 600);
    });
}

#[test]
fn sorting_spans_pages_and_attributes_choose_columns() {
    with(small(), async |admin| {
        let mut all =
            admin.query("POST /query/client", json!({"attributes": ["traffic", "clientMac", "unknown"]})).await;
        assert_eq!(all[0].as_object().unwrap().keys().collect::<Vec<_>>(), ["clientMac", "traffic"]);
        all.sort_by_key(|client| -client["traffic"].as_i64().unwrap());
        let sorting = json!({"sortColumn": "traffic", "dir": "DESC"});
        let criteria = json!({"attributes": ["clientMac", "traffic"], "sortInfo": sorting, "page": 2, "limit": 10});
        assert_eq!(list(&admin.ok("POST /query/client", criteria).await), all[10..20]);
    });
}

#[test]
fn the_list_of_zones_leaves_out_sub_domains() {
    with(small(), async |admin| {
        assert_eq!(admin.get("/domains").await["totalCount"], 2);
        let mut counts = Vec::new();
        for domain in list(&admin.get("/domains?recursively=true&includeSelf=true").await) {
            let zones = admin.get(&format!("/rkszones?domainId={}", text(&domain["id"]))).await;
            assert_eq!(zones["totalCount"], domain["zoneCount"]);
            counts.push(list(&zones).len());
        }
        assert_eq!(counts, [45, 3, 3, 3, 3]);
    });
}

#[test]
fn paging_can_be_made_to_misbehave_even_after_it_is_cached() {
    with(small(), async |admin| {
        let page = async |page| admin.send("POST /query/ap", json!({"page": page, "limit": 200})).await;
        assert_eq!(envelope(&page(2).await.json()), (250, 200, 50, false));
        admin.simulator.set_has_more(HasMore::Always);
        assert_eq!(envelope(&page(2).await.json()), (250, 200, 50, true));
        admin.simulator.set_has_more(HasMore::Never);
        admin.simulator.cap_page_size(Some(30));
        assert_eq!(envelope(&page(2).await.json()), (250, 30, 30, false));
        admin.simulator.poison_ap(Some(FIRST_AP));
        assert_eq!((page(1).await.status, page(2).await.status), (500, 200));
        assert_eq!(admin.get("/aps").await["list"][0]["mac"], FIRST_AP);
    });
}

#[test]
fn a_scoped_account_queries_its_own_aps_but_lists_no_zones() {
    with(small(), async |admin| {
        let foreign_zone = admin.first_zone().await;
        admin.simulator.scope_account_to_domain(true);
        for path in
            ["/rkszones", "/domains", &foreign_zone, &format!("{foreign_zone}/wlans"), &format!("/aps/{FIRST_AP}")]
        {
            assert_eq!(admin.send(&format!("GET {path}"), Value::Null).await.refusal(), (403, 211), "{path}");
        }
        let aps = admin.query("POST /query/ap", json!({})).await;
        let domains: HashSet<_> = aps.iter().map(|ap| text(&ap["domainName"])).collect();
        assert_eq!(domains, ["Harbour Hotels", "Harbour Resorts"].map(String::from).into());
        admin.get(&format!("/rkszones/{}/wlans", text(&aps[0]["zoneId"]))).await;
        assert_eq!(admin.get("/userGroups/currentUser/permissionCategories").await["extra"]["isSuperAdmin"], false);
    });
}

#[test]
fn the_seed_and_the_start_time_fix_the_state() {
    let options = small();
    let digest = |seed| Simulator::start(Options { seed, ..options.clone() }).unwrap().digest();
    assert_eq!(digest(1), digest(1));
    assert_ne!(digest(1), digest(2));
}

#[test]
#[cfg_attr(no_shared, ignore = "needs ../shared")]
fn the_largest_cluster_has_rows_of_full_width_to_its_last_page() {
    let Some(options) = small_and_real() else { return };
    with(Options { aps: 30_000, clients: 450_000, ..options }, async |admin| {
        for (path, total, width, bytes) in
            [("/query/ap", 30_000, 195, 4800..6000), ("/query/client", 450_000, 53, 1000..1400)]
        {
            let reply = admin.send(&format!("POST {path}"), json!({"page": total / 100, "limit": 100})).await;
            assert_eq!(envelope(&reply.json()), (total, total - 100, 100, false));
            assert_eq!(reply.json()["list"][99].as_object().unwrap().len(), width);
            assert!(bytes.contains(&(reply.bytes.len() / 100)), "{path}: {} bytes", reply.bytes.len());
        }
    });
}
