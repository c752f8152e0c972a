//! What `/operator` says, and to whom.

use std::time::Duration;

use sz_mcp::accounts::NewUser;
use sz_mcp::simulator::Fault;

use crate::support::app::{READ, TestApp, simulator};
use crate::support::browser::Browser;
use crate::support::client::http;
use crate::support::{assert_mentions, eventually};

fn operator(app: &TestApp) -> Browser {
    let new = NewUser { email: "operator@example.com".into(), password: None, operator: true };
    app.browser(app.inside(async move |rooms| rooms.accounts.create_user(new).await.unwrap().id))
}

/// The text of each cell in the body of the table named `title`.
fn rows(page: &str, title: &str) -> Vec<Vec<String>> {
    let section = page.split_once(&format!(r#"aria-label="{title}""#)).unwrap().1.split_once("</section>").unwrap().0;
    let text = |cell: &str| {
        let pieces = cell.split('<').filter_map(|piece| Some(piece.split_once('>')?.1.trim()));
        pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(" ")
    };
    section.split("<tr>").skip(2).map(|row| row.split("<td").skip(1).map(text).collect()).collect()
}

#[test]
fn only_operators_see_it() {
    let app = TestApp::start();
    let user = app.user_without_controller(READ);
    assert_eq!(app.browser(user.id).get("/operator").status, 403);
    assert_eq!(app.visitor().get("/operator").status, 303);
    let operator = operator(&app);
    assert_mentions(operator.get("/operator").text, "No one has run a program");
    assert_eq!(operator.get("/operator?range=year").status, 400);
}

#[test]
fn it_ranks_users_and_controllers_within_the_range_and_shows_nothing_of_theirs() {
    let app = TestApp::start();
    let simulator = simulator();
    let light = app.user(&simulator, READ);
    let heavy = app.user(&simulator, READ);
    let [light_email, heavy_email] = [light.id, heavy.id]
        .map(|id| app.inside(async move |rooms| rooms.services.store.user(id).await.unwrap().unwrap().email));
    simulator.inject(Fault::reply(503, "private-reply").on("/rkszones").times(2));
    for _ in 0..3 {
        light.run("await call({path: '/rkszones'}); return 'private-result'");
    }
    heavy.run("for (let i = 0; i < 1e7; i++); throw new Error('private-error')");

    let operator = operator(&app);
    let page = |range: &str| operator.get(&format!("/operator?range={range}")).text;
    eventually("both users are listed", || rows(&page("hour"), "Heaviest users").len() == 2);
    for range in ["5m", "hour", "day"] {
        let page = page(range);
        let users = rows(&page, "Heaviest users");
        assert_eq!([&users[0][..3], &users[1][..3]], [[&heavy_email, "1", "1"], [&light_email, "3", "2"]]);
        assert_eq!(rows(&page, "Failing controllers"), [[&format!("{light_email} 127.0.0.1"), "Server error", "2"]]);
        assert_mentions(&page, "runtime_error");
        for private in ["private-", &simulator.password(), &light.token] {
            assert!(!page.contains(private), "{private}");
        }
    }

    app.clock.advance(Duration::from_mins(61));
    assert_eq!([page("hour"), page("day")].map(|page| rows(&page, "Heaviest users").len()), [0, 2]);
}

#[test]
fn it_lists_registrations_by_address() {
    let app = TestApp::with_limits(|limits| limits.registrations_per_hour = 2);
    let url = format!("{}/oauth/register", app.url);
    let headers = [("content-type", "application/json")];
    let register = |()| http("POST", &url, &headers, r#"{"redirect_uris": ["http://127.0.0.1/back"]}"#).status;
    assert_eq!([(); 3].map(register), [201, 201, 429]);
    let rows = rows(&operator(&app).get("/operator").text, "Client registrations");
    assert_eq!(rows[0][..3], ["127.0.0.1/32 At its limit", "2", "2"]);
}
