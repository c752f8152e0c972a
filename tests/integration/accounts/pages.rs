use super::*;
use crate::support::app::{READ, form, simulator};
use crate::support::assert_mentions;

const HOSTILE: &str = "\"><script>alert(1)</script>";

#[test]
fn hostile_text_stays_text() {
    let app = TestApp::start();
    let simulator = simulator();
    let ann = person(&app, "ann@example.com", true);
    let bob = person(&app, "bob@example.com", false);
    assert_eq!(ann.post("/workspace/name", &[("name", HOSTILE)]).status, 303);
    let id = ann.id;
    let controller = sz_mcp::controllers::ControllerForm { label: HOSTILE.into(), ..form(&simulator) };
    app.inside(async move |rooms| rooms.controllers.save_controller(id, &controller).await.unwrap());
    let link = ann.invite("bob@example.com");
    let query = |path, name| sz_mcp::doors::kit::format::link(path, &[(name, &format!("/{HOSTILE}"))]);
    for page in [
        ann.get("/"),
        ann.get("/account"),
        ann.get("/workspace"),
        ann.get(&format!("/operator/users/{id}")),
        ann.get(&query("/operator/users", "search")),
        ann.post("/workspace/invitations", &[("email", HOSTILE)]),
        ann.post("/operator/invitations", &[("email", HOSTILE)]),
        bob.get(&link),
        app.visitor().get(&link),
        app.visitor().get(&query("/sign-in", "next")),
        sign_in(&app.visitor(), HOSTILE, PASSWORD),
    ] {
        assert_mentions(&page.text, "&#34;&#62;&#60;script&#62;alert(1)");
        assert!(!page.text.contains("<script>"), "{}", page.text);
    }
}

#[test]
fn pages_carry_a_strict_policy_and_only_dialogs_may_post_elsewhere() {
    let app =
        TestApp::with_settings(|settings| settings.public_url = "https://sz.example.com".to_owned().try_into().ok());
    let ann = person(&app, "ann@example.com", false);
    let sign_in = app.visitor().get("/sign-in");
    let missing = ann.get("/nothing");
    assert_eq!(missing.status, 404);
    assert_mentions(sign_in.header("set-cookie"), "Secure");
    assert_mentions(sign_in.header("strict-transport-security"), "max-age=");
    for (page, has_form_action) in [(ann.get("/account"), true), (sign_in, false), (missing, false)] {
        let policy = page.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        assert_mentions(policy, "frame-ancestors 'none'");
        assert_eq!(policy.contains("form-action"), has_form_action);
        assert_eq!(page.header("cache-control"), "no-store");
    }
}

#[test]
fn a_form_past_the_limit_is_refused() {
    let app = TestApp::with_limits(|limits| limits.form_size = bytesize::ByteSize::kib(1));
    let ann = person(&app, "ann@example.com", false);
    let name = "a".repeat(1024);
    assert_eq!(ann.post("/workspace/name", &[("name", &name)]).status, 413);
    assert_refused(&ann.api("PATCH", "/workspace", json!({ "name": name })), 413, "invalid_request");
}

#[test]
fn home_leads_to_the_next_step() {
    let app = TestApp::start();
    let simulator = simulator();
    let next_step = |browser: &Browser| browser.get("/").between("class=\"current\"><h3>", "<").to_owned();
    let ann = person(&app, "ann@example.com", false);
    assert_eq!(next_step(&ann), "Connect your controller");
    let id = ann.id;
    let controller = form(&simulator);
    app.inside(async move |rooms| rooms.controllers.save_controller(id, &controller).await.unwrap());
    assert_eq!(next_step(&ann), "Connect your controller", "it has not connected yet");
    ann.submit("/controller/test", &[]);
    assert_eq!(next_step(&ann), "Connect your AI client");
    app.token(id, READ);
    assert!(ann.get("/").text.contains("Ask your AI client"));
}

#[test]
fn the_address_of_a_form_opens_its_page() {
    let app = TestApp::start();
    let ann = person(&app, "ann@example.com", true);
    let user = format!("/operator/users/{}", ann.id);
    for (form, page) in [
        ("/account/password", "/account"),
        ("/workspace/invitations", "/workspace"),
        (&format!("/workspace/members/{}/role", ann.id), "/workspace"),
        (&format!("{user}/quota"), &user),
        ("/sign-out", "/"),
    ] {
        assert_eq!(ann.get(form).header("location"), page);
    }
    assert!(is_signed_in(&ann));
    assert_eq!(ann.get("/account/nothing").status, 404);
}

#[test]
fn a_form_comes_back_with_all_but_its_passwords() {
    let app = TestApp::start();
    let ann = person(&app, "ann@example.com", true);
    let user = format!("/operator/users/{}", person(&app, "bob@example.com", false).id);
    let long = "w".repeat(101);
    type Fields<'a> = &'a [(&'a str, &'a str)];
    let cases: [(&str, Fields, &str); 7] = [
        ("/workspace/name", &[("name", &long)], &long),
        ("/workspace/invitations", &[("email", "cy"), ("admin", "true")], r#"name="admin" value="true" checked"#),
        (
            "/account/delete",
            &[("email", "ann@example.com"), ("current_password", "a guess")],
            r#"value="ann@example.com""#,
        ),
        ("/sign-in", &[("email", "cy@example.com"), ("password", "a guess")], r#"value="cy@example.com""#),
        ("/connect", &[("label", &long), ("level", "admin")], r#"value="admin" checked"#),
        (&format!("{user}/quota"), &[("daily", "4321"), ("monthly", "-1")], r#"value="4321""#),
        (&format!("{user}/delete"), &[("email", "rob@example.com")], r#"value="rob@example.com""#),
    ];
    for (path, fields, kept) in cases {
        let page = ann.post(path, fields);
        assert_eq!(page.status, 422, "{path}");
        assert_mentions(&page.text, kept);
        assert!(!page.text.contains("a guess"));
    }
}

#[test]
fn no_page_shows_json_or_a_parsers_words() {
    let app = TestApp::start();
    let ann = person(&app, "ann@example.com", true);
    let open = |browser: &Browser, path: &str| browser.send("GET", path, &[("accept", "text/html,*/*;q=0.8")], "");
    let address = "This address has a part that the page cannot use.";
    let form = "a value in the form is missing or cannot be used";
    for (page, status, words) in [
        (open(&ann, "/operator?range=week"), 400, address),
        (open(&ann, "/workspace?offset=-1"), 400, address),
        (open(&ann, "/sign-in/oidc/callback"), 400, address),
        (open(&ann, "/api/v1/exports/aps/file?run_id=1"), 400, address),
        (open(&ann, "/api/v1/exports/aps/file"), 404, "<h1>Page not found</h1>"),
        (ann.post("/connect", &[("level", "root")]), 400, form),
        (ann.post("/workspace/name", &[]), 400, form),
    ] {
        assert_eq!((page.status, page.header("content-type")), (status, "text/html; charset=utf-8"));
        assert_mentions(&page.text, words);
    }
    assert_eq!(open(&app.visitor(), "/api/v1/audit.csv").header("location"), "/sign-in?next=%2Fapi%2Fv1%2Faudit.csv");
    let script = app.token(ann.id, READ).send("GET", "/api/v1/exports/aps/file", &[("accept", "text/html")], "");
    assert_refused(&script, 404, "not_found");
}

#[test]
fn the_side_bar_has_seven_entries_besides_operator_and_each_opens() {
    let app = TestApp::start();
    let ann = person(&app, "ann@example.com", false);
    let side_bar = |path: &str| ann.get(path).between(r#"<nav aria-label="Main">"#, "</nav>").to_owned();
    let home = side_bar("/");
    let paths: Vec<_> = home.split("href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert_eq!(paths.len(), 7);
    for path in paths.into_iter().chain(["/workspace"]) {
        assert_eq!(side_bar(path).matches("aria-current").count(), 1, "{path}");
    }
}

#[test]
fn a_pages_script_gets_advice_that_fits_a_person() {
    let app = TestApp::start();
    let ann = person(&app, "ann@example.com", false);
    let advice = |browser: &Browser| {
        browser.send("POST", "/api/v1/runs", &[("x-csrf-token", "old")], "{}").json()["error"]["message"].take()
    };
    assert_eq!(advice(&ann), "this page is out of date: reload it");
    assert_eq!(advice(&app.visitor()), "your session has ended: sign in again");
}
