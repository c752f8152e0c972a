use sz_mcp::config::SignUp;

use super::*;
use crate::support::assert_mentions;

#[test]
fn a_session_begins_with_the_password_and_lasts_thirty_days() {
    let app = TestApp::start();
    person(&app, "ann@example.com", false);
    let browser = app.visitor();
    assert_eq!(browser.get("/workspace?offset=1").header("location"), "/sign-in?next=%2Fworkspace%3Foffset%3D1");

    let response = sign_in(&browser, "\u{feff} Ann@Example.COM\r\n", PASSWORD);
    assert_eq!((response.status, response.header("location")), (303, "/"));
    for part in ["szmcp_session=", "HttpOnly", "SameSite=Lax", "Max-Age=2592000"] {
        assert_mentions(response.header("set-cookie"), part);
    }
    app.clock.advance(30 * DAY - MINUTE);
    assert!(is_signed_in(&browser));
    app.clock.advance(MINUTE);
    assert!(!is_signed_in(&browser));
    assert_eq!(sign_in(&browser, "ann@example.com", PASSWORD).status, 303);
}

#[test]
fn signing_out_ends_the_session_on_the_server_and_the_oldest_of_too_many_ends() {
    let app = TestApp::with_limits(|limits| limits.sessions_per_user = 2);
    let ann = person(&app, "ann@example.com", false);
    let [second, third] = [(); 2].map(|()| {
        app.clock.advance(MINUTE);
        app.browser(ann.id)
    });
    assert_eq!([&*ann, &second, &third].map(is_signed_in), [false, true, true]);

    let copied = second.cookies.lock().clone();
    assert_mentions(second.submit("/sign-out", &[]).text, "You are signed out.");
    *second.cookies.lock() = copied;
    assert_eq!([&second, &third].map(is_signed_in), [false, true]);
}

#[test]
fn next_never_leads_to_another_site() {
    let app = TestApp::start();
    let ann = person(&app, "ann@example.com", false);
    let led_to =
        |next| ann.get(&sz_mcp::doors::kit::format::link("/sign-in", &[("next", next)])).header("location").to_owned();
    for next in ["//a.example", "/\\a.example", "/\t/a.example", "https://a.example", "javascript:1", "/\r\nx: y"] {
        assert_eq!(led_to(next), "/", "{next:?}");
    }
    assert_eq!(led_to("/connect?a=b%20c&d=http://e"), "/connect?a=b%20c&d=http://e");
}

#[test]
fn guessing_is_throttled_alike_whether_or_not_the_account_exists() {
    let mut app = TestApp::with_limits(|limits| limits.sign_in_failures_per_account = 3);
    person(&app, "ann@example.com", false);
    let browser = app.visitor();
    for status in [422, 422, 422, 429] {
        let [known, unknown] = ["ann@example.com", "bob@example.com"].map(|email| sign_in(&browser, email, "a guess"));
        assert_eq!((known.status, unknown.status), (status, status));
        let without_token = |page: &Response| page.text.replace(page.between(r#"name="csrf" value=""#, "\""), "");
        assert_eq!(without_token(&known).replace("ann@", "bob@"), without_token(&unknown));
        let [known, unknown] =
            [known, unknown].map(|it| it.header("ratelimit").split_once(";t=").unwrap().0.to_owned());
        assert_eq!(known, unknown);
    }

    app.restart();
    app.clock.advance(13 * MINUTE);
    let refused = sign_in(&browser, "ANN@example.com", PASSWORD);
    assert_eq!(refused.status, 429);
    assert!((1..=120).contains(&refused.header("retry-after").parse::<u32>().unwrap()));
    assert_mentions(refused.header("ratelimit"), "\"sign-in-account\";r=0");
    app.clock.advance(2 * MINUTE);
    for _ in 0..4 {
        assert_eq!(sign_in(&browser, "ann@example.com", PASSWORD).status, 303, "right passwords do not count");
    }
}

#[test]
fn racing_guesses_never_pass_the_limit() {
    let app = TestApp::start();
    person(&app, "ann@example.com", false);
    let statuses = std::thread::scope(|scope| {
        let guess = || sign_in(&Browser::new(&app.url), "ann@example.com", "a guess").status;
        [(); 30].map(|()| scope.spawn(guess)).map(|thread| thread.join().unwrap())
    });
    assert_eq!([422, 429].map(|status| statuses.iter().filter(|seen| **seen == status).count()), [10, 20]);
}

#[test]
fn one_address_cannot_try_many_accounts_or_make_many() {
    let app = TestApp::with_settings(|settings| {
        settings.limits.sign_in_failures_per_address = 2;
        settings.limits.sign_ups_per_address = 2;
        settings.trusted_proxies = vec!["127.0.0.1/32".parse().unwrap()];
        settings.sign_up = SignUp::Open;
    });
    for (path, allowed) in [("/sign-in", 422), ("/sign-up", 303)] {
        let from = |address: &str| {
            let email = format!("{}@example.com", address.replace(':', "."));
            app.visitor().post_with(path, &[("x-forwarded-for", address)], &[("email", &email), ("password", PASSWORD)])
        };
        let statuses =
            ["2001:db8::1", "2001:db8::2", "2001:db8::3", "2001:db8:1::1"].map(|address| from(address).status);
        assert_eq!(statuses, [allowed, allowed, 429, allowed]);
    }
}

#[test]
fn sign_up_is_closed_unless_opened_and_checks_each_length() {
    let closed = TestApp::start();
    let sign_up = |app: &TestApp, email: &str, password: &str| {
        app.visitor().post("/sign-up", &[("email", email), ("password", password)])
    };
    assert_eq!(sign_up(&closed, "ann@example.com", PASSWORD).status, 403);
    assert_eq!(sign_in(&closed.visitor(), "ann@example.com", PASSWORD).status, 422);

    let app = TestApp::with_settings(|settings| settings.sign_up = SignUp::Open);
    let email = |length: usize| format!("{}@example.com", "a".repeat(length - 12));
    for (email, password, status, says) in [
        (email(255), 10, 422, "at most 254"),
        (email(254), 9, 422, "10 to 500"),
        (email(254), 501, 422, "10 to 500"),
        ("Ann <ann@example.com>".into(), 10, 422, "one email address alone"),
        ("\u{430}nn@example.com".into(), 10, 422, "one email address alone"),
        (email(254), 500, 303, ""),
        (email(20), 10, 303, ""),
        (email(20).to_uppercase(), 10, 409, "already exists"),
    ] {
        let response = sign_up(&app, &email, &"é".repeat(password));
        assert_eq!(response.status, status, "{email} {password}");
        assert_mentions(response.text, says);
    }
}

#[test]
fn changing_the_password_needs_the_old_one_and_ends_other_sessions() {
    let app = TestApp::start();
    let ann = person(&app, "ann@example.com", false);
    let elsewhere = app.browser(ann.id);
    let change =
        |current| ann.post("/account/password", &[("current_password", current), ("password", "a newer password")]);
    assert_mentions(change("a guess").text, "The password is wrong.");
    assert!(is_signed_in(&elsewhere));

    assert_eq!(change(PASSWORD).status, 303);
    assert_eq!([&*ann, &elsewhere].map(is_signed_in), [true, false]);
    assert_eq!([PASSWORD, "a newer password"].map(|it| sign_in(&elsewhere, "ann@example.com", it).status), [422, 303]);

    let guess = || ann.api("PUT", "/account/password", json!({ "current_password": "a guess", "password": PASSWORD }));
    (0..8).for_each(|_| assert_refused(&guess(), 422, "wrong_password"));
    let throttled = guess();
    assert_refused(&throttled, 429, "rate_limited");
    assert_ne!(throttled.header("retry-after"), "");
}

#[test]
#[cfg(target_os = "linux")]
fn hashing_gives_its_memory_back() {
    use crate::support::process::{Server, command};
    let demo = Server::start(&mut command(&["demo", "--aps", "1", "--clients", "1"]));
    let mebibytes = |name: &str| {
        let status = std::fs::read_to_string(format!("/proc/{}/status", demo.child.id())).unwrap();
        status.split_once(name).unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap() / 1024
    };
    let before = mebibytes("RssAnon:");
    let credentials = (demo.fact("url"), demo.fact("email"), demo.fact("password"));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(sign_in(&Browser::new(credentials.0), credentials.1, credentials.2).status, 303));
        }
    });
    let after = mebibytes("RssAnon:");
    let peak = mebibytes("VmHWM:") - mebibytes("RssFile:");
    println!("{before} MiB before, {peak} at the peak, {after} after");
    assert!(after < before + 10 && peak < before + 3 * 46, "{before} MiB before, {peak} at the peak, {after} after");
}

#[test]
fn linking_single_sign_on_is_recorded_as_that_even_in_older_records() {
    use sz_mcp::model::{AuditEvent, EventKind};
    let app = TestApp::start();
    let ann = person(&app, "ann@example.com", false);
    let id = ann.id;
    app.inside(async move |rooms| {
        let older = AuditEvent::new(id, EventKind::PasswordChanged).detail("single sign-on linked");
        rooms.services.record(older).await.unwrap();
        let user = rooms.accounts.user(id).await.unwrap().unwrap();
        rooms
            .accounts
            .set_identity(&user, Some(sz_mcp::crypto::Digest::of("ann")), [127, 0, 0, 1].into())
            .await
            .unwrap();
    });
    ann.post("/account/unlink", &[]);
    let records = ann.read("/audit");
    let mut kinds: Vec<_> =
        records["results"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap()).collect();
    kinds.sort();
    assert_eq!(kinds, ["single_sign_on_linked", "single_sign_on_linked", "single_sign_on_unlinked"]);
}
