//! Personal tokens, and what the rooms learn of any token.

use sz_mcp::accounts::{NewToken, TokenError};
use sz_mcp::audit::{Filter, Viewer};
use sz_mcp::model::{Access, Caller, CallerKind, Level, TokenRecord};

use super::flow::*;
use super::lifetimes::{DAY, MINUTE, timed};
use crate::support::app::TestApp;
use crate::support::assert_mentions;

fn caller(app: &TestApp, token: &str) -> Caller {
    let token = token.to_owned();
    app.inside(async move |rooms| rooms.accounts.authenticate(&token).await.unwrap().unwrap())
}

fn session(app: &TestApp) -> Caller {
    Caller { kind: CallerKind::Session, ..caller(app, &app.user_without_controller(Access::default()).token) }
}

fn make(app: &TestApp, maker: &Caller, new: NewToken) -> Result<(String, TokenRecord), TokenError> {
    let maker = maker.clone();
    let made = app.inside(async move |rooms| rooms.accounts.create_personal_token(&maker, new).await);
    made.map(|(token, record)| (token.expose().to_owned(), record))
}

fn new(level: Level, secrets: bool) -> NewToken {
    NewToken { label: "laptop".into(), access: Access { level, secrets }, ..NewToken::default() }
}

#[test]
fn a_token_makes_none_with_more_rights_or_a_longer_life() {
    let app = TestApp::start();
    let manager = NewToken { management: true, lifetime: Some(DAY), ..new(Level::Write, false) };
    let ((token, record), made) = timed(&app, || make(&app, &session(&app), manager).unwrap());
    let manager = caller(&app, &token);
    for more in [new(Level::Admin, false), new(Level::Read, true)] {
        assert!(matches!(make(&app, &manager, more), Err(TokenError::NotPermitted(_))));
    }
    let (child, child_record) = make(&app, &manager, new(Level::Write, false)).unwrap();
    assert_eq!(child_record.expires_at, record.expires_at);
    assert!(matches!(make(&app, &caller(&app, &child), new(Level::Read, false)), Err(TokenError::NotPermitted(_))));
    made.go_just_before(DAY);
    assert!(works(&app.url, &token));
    made.go_to(DAY);
    assert!(!works(&app.url, &token) && !works(&app.url, &child));
}

#[test]
fn labels_and_the_number_of_tokens_are_bounded() {
    let app = TestApp::with_limits(|limits| limits.personal_tokens_per_user = 3);
    let owner = session(&app);
    let labelled = |label: &str| make(&app, &owner, NewToken { label: label.into(), ..NewToken::default() });
    for label in [" ", "two\nlines", &"é".repeat(101)] {
        assert!(matches!(labelled(label), Err(TokenError::Invalid(_))), "{label}");
    }
    assert_eq!(labelled(&format!(" {}\r\n", "é".repeat(100))).unwrap().1.label, "é".repeat(100));
    assert_eq!(race(6, || labelled("racer")).iter().flatten().count(), 1);
    assert!(matches!(labelled("late"), Err(TokenError::TooMany(3))));
}

#[test]
fn the_last_use_moves_once_a_minute() {
    let app = TestApp::start();
    let user = app.user_without_controller(Access::default());
    let id = user.id;
    let last_use = || app.inside(async move |rooms| rooms.accounts.personal_tokens(id).await.unwrap()[0].last_used_at);
    assert_eq!(last_use(), None);
    let (_, used) = timed(&app, || works(&app.url, &user.token));
    let first = last_use().unwrap();
    used.go_just_before(MINUTE);
    assert!(works(&app.url, &user.token));
    assert_eq!(last_use(), Some(first));
    used.go_to(MINUTE);
    assert!(works(&app.url, &user.token));
    assert!(last_use().unwrap() >= first + MINUTE);
}

#[test]
fn a_grant_stays_valid_through_refreshes_until_its_owner_revokes_it() {
    let (app, browser, client) = setting();
    let first = client.connect(&browser);
    let holder = caller(&app, &first.access);
    assert_eq!((holder.kind, holder.client.as_str()), (CallerKind::OAuth, "Test client"));
    app.clock.advance(40 * DAY);
    let second = tokens(client.refresh(&first.refresh));
    let revoked_and_valid = |by: Caller| {
        let holder = holder.clone();
        app.inside(async move |rooms| {
            let revoked = rooms.accounts.revoke_token(&by, holder.credential).await.unwrap();
            (revoked, rooms.accounts.is_still_valid(&holder).await.unwrap())
        })
    };
    assert_eq!(revoked_and_valid(session(&app)), (false, true));
    assert_eq!(revoked_and_valid(Caller { kind: CallerKind::Session, ..holder.clone() }), (true, false));
    assert!(!works(&app.url, &second.access));
}

#[test]
fn the_audit_log_says_what_was_made_and_why_it_ended() {
    let app = TestApp::start();
    let owner = session(&app);
    let user = owner.user;
    let client = OAuthClient::register(&app.url, public());
    let browser = app.browser(user);
    let (_, token) = make(&app, &owner, new(Level::Write, true)).unwrap();
    browser.post(&format!("/connect/{}/revoke", token.id), &[]);
    let first = client.connect(&browser);
    tokens(client.refresh(&first.refresh));
    app.clock.advance(3 * MINUTE);
    client.refresh(&first.refresh);
    let found = app.inside(async move |rooms| {
        let viewer = Viewer::new(&owner, &rooms.services.store.user(user).await.unwrap().unwrap());
        rooms.audit.search(viewer, Filter::default()).await.unwrap().page(0, 50).await.unwrap().records
    });
    let detail = |kind: &str| &found.iter().find(|record| record.kind == kind).unwrap().event.as_ref().unwrap().detail;
    assert_eq!([detail("token_created"), detail("token_revoked")], ["laptop (write, secrets)"; 2]);
    assert_eq!(detail("client_authorized"), "Test client (client.example, read)");
    assert_mentions(detail("client_revoked"), "a spent refresh token was used again");
}
