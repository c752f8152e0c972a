use super::*;
use crate::support::app::{READ, form, simulator};
use crate::support::assert_mentions;

const HOSTILE: &str = "\"><script>alert(1)</script>";

#[test]
fn hostile_text_stays_text() {
    let (app, simulator) = (TestApp::start(), simulator());
    let (ann, bob) = (person(&app, "ann@example.com", true), person(&app, "bob@example.com", false));
    assert_eq!(ann.post("/workspace/name", &[("name", HOSTILE)]).status, 303);
    let (id, controller) = (ann.id, sz_mcp::controllers::ControllerForm { label: HOSTILE.into(), ..form(&simulator) });
    app.inside(async move |rooms| rooms.controllers.save_controller(id, &controller).await.unwrap());
    let (link, query) = (ann.invite("bob@example.com"), |path, name| {
        sz_mcp::doors::kit::format::link(path, &[(name, &format!("/{HOSTILE}"))])
    });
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
    let (sign_in, missing) = (app.visitor().get("/sign-in"), ann.get("/nothing"));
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
    let (ann, name) = (person(&app, "ann@example.com", false), "a".repeat(1024));
    assert_eq!(ann.post("/workspace/name", &[("name", &name)]).status, 413);
    assert_refused(&ann.api("PATCH", "/workspace", json!({ "name": name })), 413, "invalid_request");
}

#[test]
fn home_leads_to_the_next_step() {
    let (app, simulator) = (TestApp::start(), simulator());
    let next_step = |browser: &Browser| browser.get("/").between("class=\"current\"><h3>", "<").to_owned();
    let ann = person(&app, "ann@example.com", false);
    assert_eq!(next_step(&ann), "Connect your controller");
    let (id, controller) = (ann.id, form(&simulator));
    app.inside(async move |rooms| rooms.controllers.save_controller(id, &controller).await.unwrap());
    assert_eq!(next_step(&ann), "Connect your AI client");
    app.token(id, READ);
    assert_eq!(next_step(&ann), "Ask a question");
}
