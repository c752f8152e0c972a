use std::time::Duration;

use jiff::SignedDuration;
use serde_json::{Value, json};
use sz_mcp::model::{AuditEvent, EventKind, UserId, UserRecord, WorkspaceId};

use super::{account, column, fill, get, last_run, list, record};
use crate::safety::{AP, rename, start};
use crate::support::app::{EVERYTHING, READ, TestApp, WRITE, form};
use crate::support::assert_mentions;

#[test]
fn pages_come_newest_first_whatever_the_order_of_writing() {
    let app = TestApp::start();
    let user = app.user_without_controller(READ);
    let owner = (user.id, account(&app, user.id).workspace);
    let start = app.clock.now() - SignedDuration::from_hours(1);
    let mut random = fastrand::Rng::with_seed(4);
    let mut ids = Vec::new();
    // Like replicas, each with runs that end in another order than they began.
    for _ in 0..3 {
        let times = (0..400).map(|step| start + SignedDuration::from_millis(step * 20 + random.i64(0..1200)));
        ids.extend(fill(&app, owner, "replica", times.collect()));
        app.inside(async |rooms| rooms.audit.flush().await.unwrap());
    }
    ids.sort_by(|a, b| b.cmp(a));

    let pages = [0, 500, 1000].map(|offset| get(&user, &format!("?kind=run&limit=9999&offset={offset}")));
    assert_eq!(column(pages.iter().flat_map(|page| page["results"].as_array().unwrap()), "id"), json!(ids));
    assert_mentions(&pages[1]["warnings"], "offset=1000");
    assert!(pages[2].get("warnings").is_none());
    assert_eq!(list(&user, "").len(), 50);
    for place in [0, 333, 777, 1196] {
        assert_eq!(column(&list(&user, &format!("limit=3&before={}", ids[place])), "id"), json!(ids[place + 1..][..3]));
        assert_eq!(get(&user, &format!("/{}", ids[place]))["program"], "return 1");
    }
    let [since, until] = [3, 5].map(|seconds| start + SignedDuration::from_secs(seconds));
    let period = sz_mcp::model::RecordId::first_at(since)..sz_mcp::model::RecordId::first_at(until);
    ids.retain(|id| period.contains(&(*id).into()));
    assert_eq!(column(&list(&user, &format!("limit=500&since={since}&until={until}")), "id"), json!(ids));
}

#[test]
fn a_search_that_takes_too_long_says_where_to_go_on() {
    let app = TestApp::with_limits(|limits| limits.audit_search_time = Duration::ZERO);
    let user = app.user_without_controller(READ);
    let times = (1..=10).map(|minutes| app.clock.now() - SignedDuration::from_mins(minutes)).collect();
    let ids = fill(&app, (user.id, account(&app, user.id).workspace), "client", times);
    let mut page = get(&user, "?kind=run");
    let mut found = Vec::new();
    while let Some(warning) = page["warnings"][0].as_str() {
        found.extend(page["results"].as_array().unwrap().clone());
        page = get(&user, &format!("?kind=run&before={:.32}", warning.split_once("before=").unwrap().1));
    }
    assert!(!found.is_empty());
    assert_eq!(column(found.iter().chain(page["results"].as_array().unwrap()), "id"), json!(ids));
}

#[test]
fn filters_find_what_they_name() {
    let (app, _simulator, user) = start(WRITE);
    let on = |day: &str, act: &dyn Fn()| {
        app.clock.set(format!("2040-01-{day}T12:00:00Z").parse().unwrap());
        act();
    };
    on("01", &|| drop(user.run("return 1")));
    on("02", &|| drop(user.run("throw 1")));
    on("03", &|| drop(user.call(json!({ "method": "PUT", "path": format!("{AP}/reboot") }))));
    on("04", &|| drop(user.call(json!({ "method": "DELETE", "path": "/rkszones/1" }))));
    on("05", &|| record(&app, AuditEvent::new(user.id, EventKind::SignInFailed)));
    on("06", &|| record(&app, AuditEvent::new(user.id, EventKind::QuotaChanged).detail("70 a day")));
    let days = |query: &str| {
        let times = list(&user, query).into_iter().map(|record| record["at"].as_str().unwrap().to_owned());
        times.filter_map(|at| Some(at.strip_prefix("2040-01-0")?[..1].to_owned())).collect::<String>()
    };
    for (query, expected) in [
        ("kind=&outcome=&q=&since=", "654321"),
        ("kind=RUN", "4321"),
        ("kind=event", "65"),
        ("kind=quota_changed", "6"),
        ("kind=quota_changed&outcome=failed", ""),
        ("changes=true", "43"),
        ("changes=true&kind=event", ""),
        ("outcome=failed", "52"),
        ("outcome=runtime_error", "2"),
        ("outcome=ok", "631"),
        ("outcome=partial", "4"),
        ("outcome=not_sent", "4"),
        ("q=+Reboot+", "3"),
        ("q=delete+/rkszones", "4"),
        ("q=TEST", "4321"),
        ("q=70+a", "6"),
        ("since=2040-01-02&until=2040-01-04", "432"),
        ("since=2040-01-02T13:00&until=2040-01-04T13:00:00%2B02:00", "3"),
        ("since=36h", "65"),
        ("since=2040-01-05&until=2040-01-01", ""),
        ("user=nobody@example.com", ""),
    ] {
        assert_eq!(days(query), expected, "{query}");
    }
    for (query, advice) in [("since=yesterday", "2027-01-31"), ("kind=runs", "sign_in"), ("outcom=ok", "`outcome`")] {
        let response = user.send("GET", &format!("/api/v1/audit?{query}"), &[], "");
        assert!((400..500).contains(&response.status), "{query}");
        assert_mentions(&response.json()["error"]["message"], advice);
    }
}

#[test]
fn an_admin_sees_what_members_did_in_the_workspace_but_no_program() {
    let (app, simulator, admin) = start(WRITE);
    let now = app.clock.now();
    let admins = account(&app, admin.id);
    let member =
        UserRecord { id: UserId::new(now), email: "mia@example.com".into(), workspace_admin: false, ..admins.clone() };
    let id = member.id;
    let controller = form(&simulator);
    app.inside(async move |rooms| {
        rooms.services.store.create_user(&member, None).await.unwrap().unwrap();
        rooms.controllers.save_controller(id, &controller).await.unwrap();
    });
    let earlier = fill(&app, (id, WorkspaceId::new(now)), "elsewhere", vec![now])[0];
    let mia = app.token(id, WRITE);
    let stranger = app.user(&simulator, WRITE);
    stranger.result("return 1");
    admin.result("return 1");
    let change =
        mia.tool(json!({ "code": "await call(input) // hunter2", "input": rename("Lobby") }))["run_id"].clone();
    let change = change.as_str().unwrap();

    let runs = |user, query: &str| {
        let page = app.browser(user).get(&format!("/api/v1/audit?kind=run&{query}")).json();
        column(page["results"].as_array().unwrap(), "user")
    };
    assert_eq!(runs(admin.id, ""), json!(["mia@example.com", admins.email]));
    assert_eq!(runs(admin.id, "user=+Mia@Example.com"), json!(["mia@example.com"]));
    assert_eq!(runs(admin.id, &format!("user={}", stranger.id)), json!([]));
    assert_eq!(runs(id, ""), json!(["mia@example.com", "mia@example.com"]));
    assert_eq!(runs(id, &format!("user={}", admins.email)), json!([]));
    assert_eq!(column(&list(&admin, "kind=run"), "user"), json!([admins.email]), "this token does not manage");

    for root in ["/api/v1/audit", "/activity"] {
        let seen = |user, run: &str| app.browser(user).get(&format!("{root}/{run}"));
        let by_admin = seen(admin.id, change).text;
        assert!(by_admin.contains("Lobby") && !by_admin.contains("hunter2") && !by_admin.contains("sha256"));
        assert_mentions(seen(id, change).text, "hunter2");
        assert_eq!([seen(admin.id, &earlier.to_string()).status, seen(stranger.id, change).status], [404, 404]);
    }
    assert_eq!(app.visitor().get("/api/v1/audit.csv").status, 401);
    assert_eq!(app.visitor().get("/activity").status, 303);
}

#[test]
fn a_token_reads_no_program_of_a_run_with_more_rights() {
    let (app, _simulator, trusted) = start(EVERYTHING);
    trusted.result("return 'hunter2'");
    assert_eq!(last_run(&trusted)["program"], "return 'hunter2'");
    for weaker in [READ, sz_mcp::model::Access { secrets: false, ..EVERYTHING }] {
        assert_eq!(last_run(&app.token(trusted.id, weaker))["program"], Value::Null);
    }
}

#[test]
fn hostile_text_stays_text_on_the_page_and_in_the_download() {
    let (app, _simulator, user) = start(WRITE);
    fill(&app, (user.id, account(&app, user.id).workspace), "=cmd|<script>é", vec![app.clock.now()]);
    let body = json!({ "name": "<script>\"a\", b" });
    user.call(json!({ "method": "PATCH", "path": "/aps/<script>", "body": body }));

    let browser = app.browser(user.id);
    let run = format!("/activity/{}", last_run(&user)["id"].as_str().unwrap());
    for path in ["/activity", "/activity?q=%3Cscript%3E", &run] {
        let page = browser.get(path).text;
        assert!(page.contains("/aps/&#60;script&#62;") && !page.contains("<script>"), "{page}");
    }
    assert_mentions(browser.get("/activity?since=soon").text, "Since must be a date");

    let download = browser.get("/api/v1/audit.csv?kind=run");
    assert_mentions(download.header("content-disposition"), "attachment; filename=\"activity-");
    let mut reader = csv::Reader::from_reader(download.text.strip_prefix('\u{feff}').unwrap().as_bytes());
    let rows: Vec<std::collections::HashMap<String, String>> = reader.deserialize().map(Result::unwrap).collect();
    assert_eq!([&rows[0]["path"], &rows[0]["body"]], ["/aps/<script>", &body.to_string()]);
    assert_eq!((rows.len(), rows[1]["client"].as_str()), (2, "'=cmd|<script>é"));
}

#[test]
fn a_change_is_found_by_a_mac_address_in_any_spelling_or_by_a_name_that_it_sent() {
    let (_app, _simulator, user) = start(WRITE);
    let others = "for (const n of [2, 3, 4, 5]) await call({method: 'PUT', path: `/aps/00:00:5E:00:53:0${n}/reboot`});";
    user.tool(json!({ "code": format!("{others} await call(input)"), "input": rename("East lobby") }));
    user.call(json!({ "method": "PUT", "path": "/aps/00:00:5E:00:53:06/reboot" }));
    for text in ["00:00:5e:00:53:01", "00-00-5E-00-53-01", "0000.5e00.5301", "00005E005301", "east+LOBBY"] {
        assert_eq!(column(&list(&user, &format!("q={text}")), "matching_change"), json!([5]), "{text}");
    }
    assert!(list(&user, "q=0000.5e00.5307").is_empty());
}
