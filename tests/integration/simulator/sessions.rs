//! Logon, tickets and versions.

use serde_json::{Value, json};
use sz_mcp::simulator::{Options, WhenFull};

use super::client::{WIRELESS, small, text, with};

#[test]
fn one_ticket_serves_both_services_until_logoff() {
    with(small(), async |admin| {
        assert!(admin.ticket.starts_with("ST-1-") && admin.ticket.ends_with("-node-1"));
        assert_eq!(admin.get("/rkszones").await["totalCount"], 45);
        assert_eq!(admin.ok("sw POST /switch", json!({})).await["totalCount"], 12);
        assert_eq!(admin.ok("POST /query/ap", json!({})).await["list"][0]["apMac"], "00:00:5E:00:53:01");
        assert_eq!(admin.send("DELETE /serviceTicket", Value::Null).await.status, 200);
        assert_eq!(admin.send("GET /rkszones", Value::Null).await.refusal(), (401, 201));
        assert_eq!(admin.send("sw POST /switch", json!({})).await.refusal(), (401, 201));
        let counts = admin.simulator.counts();
        assert_eq!((counts.logons, counts.logoffs, counts.live_tickets, counts.connections), (1, 1, 0, 1));
    });
}

#[test]
fn a_logon_takes_two_keys_and_sets_a_cookie() {
    with(small(), async |admin| {
        let reply = admin.log_on(&admin.simulator.password()).await;
        assert_eq!(reply.json()["controllerVersion"], "7.1.1.0.551");
        assert!(reply.headers.get("set-cookie").unwrap().as_bytes().starts_with(b"JSESSIONID="));
        let body = json!({"username": "admin", "password": admin.simulator.password(), "timeZoneUtcOffset": "+00:00"});
        assert_eq!(admin.raw("POST", &format!("{WIRELESS}/serviceTicket"), &body).await.unwrap().refusal(), (400, 103));
    });
}

#[test]
fn wrong_passwords_in_a_row_lock_the_account() {
    with(Options { lockout_after: 2, ..small() }, async |admin| {
        let old = admin.simulator.password();
        admin.simulator.set_password("new");
        for (password, status) in [(&*old, 401), ("new", 200), (&old, 401), ("new", 200), (&old, 401), (&old, 401)] {
            assert_eq!(admin.log_on(password).await.status, status);
        }
        assert_eq!(admin.log_on("new").await.refusal(), (401, 202));
        assert_eq!(admin.simulator.counts().refused_logons, 5);
        admin.simulator.unlock_account();
        assert_eq!(admin.log_on("new").await.status, 200);
    });
}

#[test]
fn a_full_controller_refuses_or_evicts() {
    with(Options { max_sessions: 2, ..small() }, async |admin| {
        let password = admin.simulator.password();
        assert_eq!(admin.log_on(&password).await.status, 200);
        assert_eq!(admin.log_on(&password).await.refusal(), (401, 202));
        admin.get("/controller").await;
        admin.simulator.cap_sessions(2, WhenFull::EvictOldest);
        let newest = text(&admin.log_on(&password).await.json()["serviceTicket"]);
        assert_eq!(admin.send("GET /controller", Value::Null).await.status, 401);
        assert_eq!(admin.simulator.counts().live_tickets, 2);
        admin.ticket = newest;
        admin.get("/controller").await;
        admin.simulator.expire_tickets();
        assert_eq!(admin.send("GET /controller", Value::Null).await.status, 401);
    });
}

#[test]
fn an_upgrade_retires_versions_and_moves_the_swagger() {
    with(small(), async |admin| {
        let fetch = async |path| admin.raw("GET", path, &Value::Null).await.unwrap();
        let versions = async || fetch("/wsg/api/public/apiInfo").await.json()["apiSupportVersions"].clone();
        assert_eq!(versions().await, json!(["v11_0", "v11_1", "v12_0", "v13_0", "v13_1"]));
        assert_eq!(fetch("/wsg/apiDoc/openapi").await.json()["basePath"], WIRELESS);
        admin.simulator.set_versions(&["v14_0", "v9_1"]);
        assert_eq!(versions().await, json!(["v14_0", "v9_1"]));
        assert_eq!(admin.send("GET /rkszones", Value::Null).await.refusal(), (404, 105));
        assert_eq!(fetch("/wsg/apiDoc/openapi").await.json()["basePath"], "/wsg/api/public/v14_0");
        assert_eq!(fetch("/switchm/api/openapi").await.json()["basePath"], "/switchm/api/v14_0");
        admin.simulator.hide_api_info(true);
        assert_eq!(fetch("/wsg/api/public/apiInfo").await.status, 404);
    });
}
