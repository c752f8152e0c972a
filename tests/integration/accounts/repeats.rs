//! A form, or a request with an `Idempotency-Key`, acts once however often it is sent.

use std::io::Write;
use std::net::TcpStream;

use super::*;
use crate::support::app::{READ, WRITE, simulator};
use crate::support::{assert_mentions, eventually};

/// One copy of a form, as a page holds it.
struct Press {
    path: String,
    body: String,
}

impl Press {
    fn new(browser: &Browser, path: &str, fields: &[(&str, &str)]) -> Press {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        Press { path: path.into(), body: form.append_pair("csrf", &browser.csrf()).extend_pairs(fields).finish() }
    }

    #[track_caller]
    fn send(&self, browser: &Browser) -> Response {
        browser.send("POST", &self.path, &[], &self.body)
    }

    /// Through each gateway at once, and again after the answer has changed the cookies. Gives the one answer.
    #[track_caller]
    fn send_often(&self, browser: &Browser, gateways: &[&str]) -> Response {
        let tabs: Vec<_> = gateways.iter().map(|url| same_browser(browser, url)).collect();
        let mut answers: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = tabs.iter().map(|tab| scope.spawn(|| self.send(tab))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        answers.extend([self.send(browser), self.send(browser)]);
        let cookies = |answer: &Response| answer.headers.get_all("set-cookie").iter().cloned().collect::<Vec<_>>();
        for answer in &answers {
            assert_eq!(answer.status, 303, "{}: {}", self.path, answer.text);
            assert_eq!(answer.header("location"), answers[0].header("location"));
            assert_eq!(cookies(answer), cookies(&answers[0]));
        }
        assert_eq!(answers.iter().filter(|answer| answer.header("idempotent-replayed").is_empty()).count(), 1);
        answers.remove(0)
    }
}

fn same_browser(browser: &Browser, url: &str) -> Browser {
    Browser { url: url.into(), cookies: browser.cookies.lock().clone().into() }
}

fn path_of(url: &str) -> String {
    url::Url::parse(url).unwrap().path().into()
}

fn an_accounts_forms_act_once(app: &TestApp, gateways: &[&str]) {
    let operator = person(app, "op@example.com", true);
    let browser = app.visitor();
    let press = |path: &str, fields: &[(&str, &str)]| Press::new(&browser, path, fields).send_often(&browser, gateways);
    let invitation = operator.issue("/operator/invitations", json!({ "email": "ann@example.com" })).0;
    press(&path_of(&invitation), &[("email", "ann@example.com"), ("password", PASSWORD)]);
    press(&format!("{}/accept", path_of(&operator.invite("ann@example.com"))), &[]);
    assert_mentions(browser.get("/workspace").text, "You have joined");
    press("/account/password", &[("current_password", PASSWORD), ("password", "another password")]);

    press("/connect", &[("label", "laptop")]);
    let token = Client::new(&app.url, browser.get("/connect").between("<pre>", "</pre>"));
    assert_eq!(token.send("GET", "/api/v1/quota", &[], "").status, 200);
    assert_eq!(browser.get("/api/v1/tokens").json()["count"], 1);

    let id = browser.get("/api/v1/account").json()["id"].as_str().unwrap().to_owned();
    press("/sign-out", &[]);
    let reset = operator.issue(&format!("/operator/users/{id}/reset-link"), Value::Null).0;
    press(&path_of(&reset), &[("password", PASSWORD)]);
    press("/account/delete", &[("email", "ann@example.com"), ("current_password", PASSWORD)]);
    assert_mentions(browser.get("/").text, "Your account is deleted");
}

#[test]
fn a_form_that_is_sent_again_gets_its_first_answer() {
    let app = TestApp::start();
    an_accounts_forms_act_once(&app, &[&app.url, &app.url]);
}

#[test]
fn a_form_that_is_sent_to_two_replicas_acts_on_one() {
    let app = TestApp::on_postgres(|_| ());
    let replica = app.replica();
    an_accounts_forms_act_once(&app, &[&app.url, &replica.url]);
}

#[test]
fn the_same_values_on_a_fresh_page_or_after_an_hour_act_again() {
    let mut app = TestApp::start();
    let ann = person(&app, "ann@example.com", false);
    let [first, second] = [(); 2].map(|()| Press::new(&ann, "/connect", &[("label", "laptop")]));
    let tokens_after = |press: &Press| {
        press.send(&ann);
        ann.read("/tokens")["count"].clone()
    };
    assert_eq!([tokens_after(&first), tokens_after(&second)], [1, 2]);
    app.restart();
    app.clock.advance(59 * MINUTE);
    assert_eq!(tokens_after(&first), 2);
    app.clock.advance(MINUTE);
    assert_eq!(tokens_after(&first), 3);
}

#[test]
fn only_a_users_newest_answers_are_kept() {
    let app = TestApp::with_limits(|limits| limits.receipts_per_user = 2);
    let ann = person(&app, "ann@example.com", false);
    let presses = [(); 3].map(|()| Press::new(&ann, "/workspace/name", &[("name", "Ops")]));
    for press in &presses {
        press.send(&ann);
        app.clock.advance(MINUTE);
    }
    let replayed = [2, 1, 0].map(|at| presses[at].send(&ann).header("idempotent-replayed") == "true");
    assert_eq!(replayed, [true, true, false]);
}

#[test]
fn an_answer_goes_only_to_the_browser_and_the_user_that_asked() {
    let app = TestApp::start();
    let ann = person(&app, "ann@example.com", true);
    let browser = app.visitor();
    let signing_in = Press::new(&browser, "/sign-in", &[("email", "ann@example.com"), ("password", PASSWORD)]);
    signing_in.send(&browser);
    let other = app.visitor();
    other.csrf();
    assert_eq!(signing_in.send(&other).status, 403);
    assert_eq!(browser.send("POST", "/sign-in", &[("sec-fetch-site", "cross-site")], &signing_in.body).status, 403);

    let creating = Press::new(&browser, "/connect", &[("label", "laptop")]);
    creating.send(&browser);
    let token = browser.get("/connect").between("<pre>", "</pre>").to_owned();
    let backup = ann.get("/api/v1/backup").text;
    assert!(backup.contains("laptop") && !backup.contains(&token));
    browser.post("/sign-out", &[]);
    let assert_withheld = || {
        let repeat = creating.send(&browser);
        assert_eq!((repeat.status, repeat.header("set-cookie")), (409, ""));
        assert_mentions(repeat.text, "in a session that has ended");
    };
    assert_withheld();
    sign_in(&browser, "ann@example.com", PASSWORD);
    assert_withheld();
    assert_eq!(ann.read("/tokens")["count"], 1);
}

#[test]
fn a_stranger_leaves_no_answer_behind_and_pushes_out_none() {
    let app = TestApp::with_limits(|limits| limits.receipts_per_user = 2);
    person(&app, "ann@example.com", false);
    let browser = app.visitor();
    let signing_in = Press::new(&browser, "/sign-in", &[("email", "ann@example.com"), ("password", PASSWORD)]);
    signing_in.send(&browser);
    let stranger = app.visitor();
    for path in ["/sign-out", "/connect"].repeat(2) {
        app.clock.advance(MINUTE);
        let press = Press::new(&stranger, path, &[("next", "/library")]);
        for answer in [press.send(&stranger), press.send(&stranger)] {
            assert_eq!((answer.status, answer.header("idempotent-replayed")), (303, ""), "{path}");
        }
    }
    assert_eq!(signing_in.send(&browser).header("idempotent-replayed"), "true");

    let longest = format!("/{}", "a".repeat(8_191));
    assert_eq!(stranger.post("/sign-out", &[("next", &longest)]).header("location"), longest);
    assert_eq!(stranger.post("/sign-out", &[("next", &format!("{longest}a"))]).header("location"), "/");
}

#[test]
fn a_form_whose_session_has_ended_leads_back_to_its_page() {
    let app = TestApp::start();
    let ann = person(&app, "ann@example.com", false);
    let press = Press::new(&ann, "/workspace/name", &[("name", "Ops")]);
    let long = format!("{}&more={}", press.body, "a".repeat(40_000));
    app.clock.advance(30 * DAY);
    let without_cookies = app.visitor();
    for (browser, body) in [(&ann.browser, &press.body), (&without_cookies, &press.body), (&ann.browser, &long)] {
        let referrer = format!("{}/workspace?limit=5", app.url);
        let answer = browser.send("POST", &press.path, &[("referer", &referrer)], body);
        assert_eq!(answer.header("location"), "/sign-in?next=%2Fworkspace%3Flimit%3D5");
        assert_mentions(browser.get("/sign-in").text, "Nothing was done, because your session had ended");
    }
}

fn keyed(client: &Client, key: &str, path: &str, body: &Value) -> Response {
    client.send("POST", path, &[("idempotency-key", key)], body.to_string())
}

#[test]
fn a_run_with_a_key_makes_its_change_once_though_its_sender_hangs_up() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let code = r#"await sleep(300); return (await call({ method: "POST", path: "/rkszones", body: { name: "Once" } })).status"#;
    let arguments = json!({ "code": code });
    let body = arguments.to_string();
    let mut connection = TcpStream::connect(app.settings.listen).unwrap();
    let headers =
        format!("authorization: Bearer {}\r\nidempotency-key: a\r\ncontent-length: {}", user.token, body.len());
    write!(connection, "POST /api/v1/runs HTTP/1.1\r\nhost: gateway\r\n{headers}\r\n\r\n{body}").unwrap();
    let runs = || user.send("GET", "/api/v1/audit?kind=run", &[], "").json()["results"].as_array().unwrap().len();
    eventually("the run has begun", || app.rooms().services.metrics.runs_open.get() == 1 || runs() == 1);
    drop(connection);

    let repeat = keyed(&user, "a", "/api/v1/runs", &arguments);
    assert_eq!(repeat.header("idempotent-replayed"), "true");
    assert_eq!(repeat.json()["calls"]["changes"].as_array().unwrap().len(), 1, "{}", repeat.text);
    assert_eq!(keyed(&user, "a", "/api/v1/runs", &arguments).text, repeat.text);
    assert_eq!(user.send("GET", "/api/v1/quota", &[], "").json()["used_today"], 1);
}

#[test]
fn a_key_is_for_one_request_of_one_token_and_a_refusal_frees_it() {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let random = json!({ "code": "return Math.random()" });
    assert_eq!(keyed(&user, "a", "/api/v1/runs", &json!({})).status, 400);
    let first = keyed(&user, "a", "/api/v1/runs", &random).json()["result"].clone();
    assert!(first.is_number());
    assert_refused(&keyed(&user, "a", "/api/v1/runs", &json!({ "code": "return 1" })), 422, "key_reused");
    assert_refused(&keyed(&user, "a", "/api/v1/runs?level=read", &random), 422, "key_reused");
    assert_refused(&keyed(&user, "", "/api/v1/runs", &random), 400, "invalid_request");
    assert_ne!(keyed(&user, "b", "/api/v1/runs", &random).json()["result"], first);
    assert_ne!(keyed(&app.token(user.id, READ), "a", "/api/v1/runs", &random).json()["result"], first);
}

#[test]
fn a_repeat_that_waits_too_long_is_told_so_and_does_not_act() {
    let app = TestApp::with_limits(|limits| limits.repeat_wait = Duration::ZERO);
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let slow = json!({ "code": "await sleep(15000)" }).to_string();
    let bearer = format!("Bearer {}", user.token);
    let mut connection = TcpStream::connect(app.settings.listen).unwrap();
    let headers = format!("authorization: {bearer}\r\nidempotency-key: a\r\ncontent-length: {}", slow.len());
    write!(connection, "POST /api/v1/runs HTTP/1.1\r\nhost: gateway\r\n{headers}\r\n\r\n{slow}").unwrap();
    eventually("the run has begun", || app.rooms().services.metrics.runs_open.get() == 1);
    assert_refused(&user.send("POST", "/api/v1/runs", &[("idempotency-key", "a")], &slow), 409, "in_progress");
}
