//! Accounts, workspaces and operators, through the pages and `/api/v1`.

mod access;
mod deletion;
mod exposure;
mod links;
mod operators;
mod pages;
mod providers;
mod repeats;
mod sign_in;
mod workspaces;

use std::time::Duration;

use serde_json::{Value, json};
use sz_mcp::accounts::{NewToken, NewUser};
use sz_mcp::model::{Access, UserId};

use crate::support::app::TestApp;
use crate::support::browser::Browser;
use crate::support::client::{Client, Response};

const PASSWORD: &str = "correct horse battery";
const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A signed-in user.
struct Person {
    id: UserId,
    browser: Browser,
}

impl std::ops::Deref for Person {
    type Target = Browser;

    fn deref(&self) -> &Browser {
        &self.browser
    }
}

fn person(app: &TestApp, email: &str, operator: bool) -> Person {
    let new = NewUser { email: email.into(), password: Some(PASSWORD.into()), operator };
    let id = app.inside(async move |rooms| rooms.accounts.create_user(new).await.unwrap().id);
    Person { id, browser: app.browser(id) }
}

#[track_caller]
fn sign_in(browser: &Browser, email: &str, password: &str) -> Response {
    browser.post("/sign-in", &[("email", email), ("password", password)])
}

#[track_caller]
fn is_signed_in(browser: &Browser) -> bool {
    browser.get("/account").status == 200
}

impl Person {
    #[track_caller]
    fn api(&self, method: &str, path: &str, body: Value) -> Response {
        self.fetch(method, &format!("/api/v1{path}"), body)
    }

    #[track_caller]
    fn read(&self, path: &str) -> Value {
        let response = self.api("GET", path, Value::Null);
        assert_eq!(response.status, 200, "{}", response.text);
        response.json()
    }

    /// The URL and id of the link that `path` issues.
    #[track_caller]
    fn issue(&self, path: &str, body: Value) -> (String, String) {
        let response = self.api("POST", path, body);
        assert_eq!(response.status, 201, "{}", response.text);
        ["url", "id"].map(|key| response.json()[key].as_str().unwrap().to_owned()).into()
    }

    #[track_caller]
    fn invite(&self, email: &str) -> String {
        self.issue("/workspace/invitations", json!({ "email": email })).0
    }

    /// A new account in this person's workspace.
    #[track_caller]
    fn member(&self, email: &str) -> Person {
        let browser = Browser::new(&self.url);
        assert_eq!(browser.post(&self.invite(email), &[("email", email), ("password", PASSWORD)]).status, 303);
        let id = browser.get("/api/v1/account").json()["id"].as_str().unwrap().parse().unwrap();
        Person { id, browser }
    }

    fn management_token(&self, app: &TestApp, access: Access) -> Client {
        let cookie = self.cookies.lock()["szmcp_session"].clone();
        let token = app.inside(async move |rooms| {
            let (caller, _) = rooms.accounts.session(&cookie).await.unwrap().unwrap();
            let new = NewToken { label: "automation".into(), access, management: true, ..NewToken::default() };
            rooms.accounts.create_personal_token(&caller, new).await.unwrap().0
        });
        Client::new(&app.url, token.expose())
    }
}

#[track_caller]
fn assert_refused(response: &Response, status: u16, code: &str) {
    assert_eq!((response.status, &response.json()["error"]["code"]), (status, &json!(code)), "{}", response.text);
}

fn emails(list: &Value) -> Vec<&str> {
    list["results"].as_array().unwrap().iter().map(|row| row["email"].as_str().unwrap()).collect()
}
