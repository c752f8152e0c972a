//! The pages of runs, files and exports.

use serde_json::json;

use super::{FOR_EVER, Long, operator, start};
use crate::support::app::{EVERYTHING, READ};
use crate::support::client::Response;
use crate::support::{assert_mentions, eventually};

fn revision(form: &Response) -> (&str, &str) {
    ("revision", form.between(r#"name="revision" value=""#, "\""))
}

#[test]
fn a_run_is_watched_and_cancelled_and_its_file_deleted() {
    let (app, simulator, user) = start(EVERYTHING);
    let id = user.launch(&format!("console.log('<b>hi'); await save('<i>.json', 1); {FOR_EVER}"));
    let browser = app.browser(user.id);
    let page = format!("/runs/{id}");
    assert_mentions(browser.get("/runs").text, &format!("/history/{id}"));
    eventually("the page shows its file", || browser.get(&page).text.contains("_i_.json"));
    assert_mentions(browser.get(&page).text, "&#60;b&#62;hi");
    let stranger = app.browser(app.user(&simulator, READ).id);
    assert_eq!([stranger.get(&page).status, stranger.post(&format!("{page}/cancel"), &[]).status], [404, 404]);
    browser.submit(&format!("{page}/cancel"), &[]);
    assert_eq!(user.tool(json!({ "run_id": id }))["status"], "cancelled");

    let file = browser.get("/files").between("/api/v1/files/", "\"").to_owned();
    assert_mentions(browser.submit(&format!("/files/{file}/delete"), &[]).text, "No files");
}

#[test]
fn an_export_is_saved_run_previewed_and_capped() {
    let (app, _simulator, user) = start(READ);
    let browser = app.browser(user.id);
    let save =
        |schedule| browser.submit("/exports", &[("name", "é"), ("code", "[{ssid: '<b>'}]"), ("schedule", schedule)]);
    let refused = save("* * * * *");
    assert!(refused.status == 422 && refused.text.contains("at most every") && refused.text.contains("[{ssid:"));
    assert_mentions(save("30 2 * * *").text, "02:30");
    browser.submit("/exports/%C3%A9/execute", &[]);
    user.settled("%C3%A9", 1);
    assert_mentions(browser.get("/exports/%C3%A9").text, "<th>ssid</th></tr><tr><td>&#60;b&#62;</td>");

    let form = browser.get("/exports/%C3%A9/edit");
    assert_mentions(&form.text, "[{ssid:");
    let edit = |code| browser.submit("/exports/%C3%A9/edit", &[("code", code), ("format", "json"), revision(&form)]);
    let refused = edit("return [{typed: 1}");
    assert!(refused.status == 422 && refused.text.contains("syntax error") && refused.text.contains("[{typed: 1}"));
    assert_mentions(edit("return [{vlan: {id: 20}}]").text, "<th>ssid</th>");
    browser.submit("/exports/%C3%A9/execute", &[]);
    user.settled("%C3%A9", 2);
    assert_mentions(browser.get("/exports/%C3%A9").text, "<td>id: 20</td>");

    let cap = format!("/operator/users/{}/exports", user.id);
    assert_eq!(browser.post(&cap, &[("daily_limit", "9")]).status, 403);
    let operator = app.browser(operator(&app));
    assert_eq!(operator.post(&cap, &[("daily_limit", "-1")]).status, 422);
    assert_mentions(operator.submit(&cap, &[("daily_limit", " 1 ")]).text, "The cap is saved");
    assert_mentions(browser.submit("/exports/%C3%A9/execute", &[]).text, "used up");
    assert_mentions(browser.submit("/exports/%C3%A9/delete", &[]).text, "No exports yet");
}

#[test]
fn a_form_from_before_another_edit_is_refused_and_keeps_what_was_typed() {
    let (app, _simulator, user) = start(READ);
    let browser = app.browser(user.id);
    browser.submit("/exports", &[("name", "e"), ("code", "[{older: 1}]")]);
    let save = |form: &Response, code: &str, schedule: &str| {
        browser.post("/exports/e/edit", &[("code", code), ("schedule", schedule), revision(form)])
    };
    let saved = || browser.get("/api/v1/exports/e").json();
    let form = browser.get("/exports/e/edit");
    assert_eq!(save(&form, "[{newer: 1}]", "").status, 303);

    let refused = save(&form, "[{older: 1}]", "15 4 * * *");
    assert_eq!(refused.status, 422);
    for text in ["edited elsewhere", "[{older: 1}]", "15 4 * * *"] {
        assert_mentions(&refused.text, text);
    }
    assert_eq!((&saved()["code"], &saved()["schedule"]), (&json!("[{newer: 1}]"), &json!(null)));
    assert_eq!(save(&refused, "[{both: 1}]", "15 4 * * *").status, 303);
    assert_eq!((&saved()["code"], &saved()["schedule"]), (&json!("[{both: 1}]"), &json!("15 4 * * *")));
}
