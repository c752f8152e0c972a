//! The Controller, Connect and Console pages, and their part of `/api/v1`.

mod checkup;
mod condition;
mod connect;
mod controller;
mod history;
mod isolation;
mod runs;

use serde_json::{Value, json};
use sz_mcp::simulator::Simulator;

use crate::support::app::{READ, TestApp, User};
use crate::support::browser::Browser;
use crate::support::client::{Client, Response};

const HOSTILE: &str = r#""><img src=x onerror=alert(1)>'"#;
const ZONES: &str = "return call({ path: '/rkszones' })";

/// An account without a controller, signed in.
fn newcomer(app: &TestApp) -> (User, Browser) {
    let user = app.user_without_controller(READ);
    let browser = app.browser(user.id);
    (user, browser)
}

fn settings(simulator: &Simulator) -> Value {
    let username = simulator.username();
    let password = simulator.password();
    json!({ "host": simulator.url(), "username": username, "password": password, "pins": [simulator.pin()] })
}

/// Saves the simulator's settings, with `changes`.
fn save(browser: &Browser, simulator: &Simulator, changes: Value) -> Response {
    let mut settings = settings(simulator);
    settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    browser.fetch("PUT", "/api/v1/controller", settings)
}

fn test(browser: &Browser) -> Value {
    browser.fetch("POST", "/api/v1/controller/test", Value::Null).json()
}

fn saved(browser: &Browser) -> Value {
    browser.get("/api/v1/controller").json()
}

/// A personal token, and its id.
fn token(browser: &Browser, fields: Value) -> (Client, String) {
    let made = browser.fetch("POST", "/api/v1/tokens", fields).json();
    (Client::new(&browser.url, made["token"].as_str().unwrap()), made["id"].as_str().unwrap().into())
}

#[track_caller]
fn assert_only_as_text(page: &Response) {
    assert!(page.text.contains("img src=x onerror") && !page.text.contains("<img src=x"), "{}", page.text);
}
