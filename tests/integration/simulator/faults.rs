//! Faults, and what a test can observe.

use std::time::Duration;

use actix_web::rt::time::{sleep, timeout};
use futures_util::future::join_all;
use serde_json::{Value, json};
use sz_mcp::simulator::{Change, Fault, Service, Swagger};

use super::client::{FIRST_AP, NEVER, WIRELESS, small, with};

const BRIEFLY: Duration = Duration::from_millis(100);

#[test]
fn a_rule_picks_its_requests_by_prefix_method_and_turn() {
    with(small(), async |admin| {
        let headers =
            vec![("retry-after".to_owned(), "7".to_owned()), ("content-type".to_owned(), "text/html".to_owned())];
        let busy = Fault::Reply { status: 429, headers, body: b"<b>\xFF".to_vec() };
        admin.simulator.inject(busy.on("/rkszones").method("get").after(1).times(2));
        assert_eq!(admin.send("POST /rkszones", json!({})).await.status, 400);
        admin.get("/domains").await;
        admin.get("/rkszones").await;
        for _ in 0..2 {
            let reply = admin.send("GET /rkszones", Value::Null).await;
            assert_eq!((reply.status, &reply.bytes[..]), (429, &b"<b>\xFF"[..]));
            assert_eq!(
                ["retry-after", "content-type"].map(|name| reply.headers.get(name).unwrap()),
                ["7", "text/html"]
            );
        }
        admin.get("/rkszones").await;

        admin.simulator.inject(Fault::reply(503, "").on("/switchm"));
        assert_eq!(admin.send("sw POST /switch", json!({})).await.status, 503);
        admin.simulator.clear_faults();
        admin.ok("sw POST /switch", json!({})).await;
    });
}

#[test]
fn a_connection_drops_before_or_after_the_change() {
    with(small(), async |admin| {
        let url = format!("{}{WIRELESS}/aps/{FIRST_AP}/reboot?serviceTicket={}", admin.simulator.url(), admin.ticket);
        for (fault, changes) in [(Fault::DropBefore, 0), (Fault::DropAfter, 1)] {
            admin.simulator.inject(fault.on("/aps").times(1));
            assert!(admin.http.put(&url).send().await.is_err(), "not even a head may arrive");
            assert_eq!(admin.simulator.changes().len(), changes);
        }
    });
}

#[test]
fn a_body_is_cut_short_or_held_up_after_its_head() {
    with(small(), async |admin| {
        let url = format!("{}{WIRELESS}/aps?serviceTicket={}", admin.simulator.url(), admin.ticket);
        let whole = admin.get("/aps").await;
        admin.simulator.inject(Fault::Truncate.on("/aps").times(1));
        assert!(admin.http.get(&url).send().await.unwrap().body().await.is_err());
        admin.simulator.inject(Fault::StallBody(NEVER).on("/aps").times(1));
        assert!(timeout(BRIEFLY, admin.http.get(&url).send().await.unwrap().body()).await.is_err());
        admin.simulator.inject(Fault::StallBody(Duration::from_millis(1)).on("/aps"));
        assert_eq!(admin.get("/aps").await, whole);
    });
}

#[test]
fn stalled_requests_are_in_flight_until_their_callers_leave() {
    with(small(), async |admin| {
        let in_flight = async |count| {
            while admin.simulator.counts().in_flight != count {
                sleep(Duration::from_millis(2)).await;
            }
        };
        admin.simulator.inject(Fault::Stall(NEVER).on("/controller"));
        tokio::select! {
            _ = join_all((0..5).map(|_| admin.get("/controller"))) => panic!("a stalled request was answered"),
            () = in_flight(5) => {}
        }
        timeout(Duration::from_secs(30), in_flight(0)).await.unwrap();
        assert_eq!(admin.simulator.counts().peak_in_flight, 5);
        admin.simulator.set_latency(NEVER);
        assert!(timeout(BRIEFLY, admin.get("/domains")).await.is_err());
    });
}

#[test]
fn an_oddly_spelt_change_takes_effect_and_is_logged_as_sent() {
    with(small(), async |admin| {
        let before = admin.simulator.digest();
        admin.simulator.reset_observations();
        assert_eq!(admin.send("PATCH /aps/00:00:5E:FF:FF:FF", json!({})).await.status, 403);
        assert_eq!(admin.simulator.digest(), before);
        let odd = "//x/../%61ps;a=b/00%3A00:5E:00:53:01/";
        admin.ok(&format!("PATCH {odd}?q=1"), json!({"name": "Hall"})).await;
        assert_ne!(admin.simulator.digest(), before);

        let method = "PATCH".to_owned();
        let body = r#"{"name":"Hall"}"#.to_owned();
        let received = admin.simulator.requests().remove(1);
        assert_eq!([&received.method, &received.path, &received.body], [&method, &format!("{WIRELESS}{odd}"), &body]);
        assert_eq!(received.query, format!("q=1&serviceTicket={}", admin.ticket));
        let change = Change { service: Service::Wireless, method, path: format!("/aps/{FIRST_AP}"), body };
        assert_eq!((admin.simulator.changes(), admin.simulator.counts().attempted_changes), (vec![change], 2));
    });
}

#[test]
fn a_swagger_can_be_hidden_or_replaced() {
    with(small(), async |admin| {
        admin.simulator.set_swagger(Service::Wireless, Swagger::Hidden);
        admin.simulator.set_swagger(Service::Switches, Swagger::Replaced(b"{".to_vec()));
        assert_eq!(admin.raw("GET", "/wsg/apiDoc/openapi", &Value::Null).await.unwrap().status, 404);
        assert_eq!(admin.raw("GET", "/switchm/api/openapi", &Value::Null).await.unwrap().bytes, "{");
        admin.get("/rkszones").await;
    });
}
