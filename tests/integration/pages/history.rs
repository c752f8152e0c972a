//! History, and what Home shows of it.

use serde_json::json;
use sz_mcp::simulator::{Fault, Simulator};

use crate::support::app::{TestApp, User, WRITE, simulator};
use crate::support::browser::Browser;
use crate::support::{assert_mentions, eventually};

const RENAME: &str = "await call({method: 'PATCH', path: '/aps/00:00:5E:00:53:01', body: {name: 'East lobby'}});";

fn start() -> (TestApp, Simulator, User, Browser) {
    let app = TestApp::start();
    let simulator = simulator();
    let user = app.user(&simulator, WRITE);
    let browser = app.browser(user.id);
    (app, simulator, user, browser)
}

/// The row of the list at `path` that has `text`.
#[track_caller]
fn row(browser: &Browser, path: &str, text: &str) -> String {
    let page = browser.get(path).text;
    let mut rows = page.split("<li>").skip(1).filter(|row| row.contains(text));
    let row = rows.next().unwrap_or_else(|| panic!("no row has {text}: {page}"));
    assert!(rows.next().is_none(), "two rows have {text}: {page}");
    row.to_owned()
}

#[test]
fn a_row_shows_its_program_its_failed_calls_and_whether_it_was_a_dry_run() {
    let (_app, _simulator, user, browser) = start();
    user.run("/* fine */ return 1");
    user.tool(
        json!({ "code": "/* short */ await call('/rkszones/1'); await call('/rkszones/2')", "background": true }),
    );
    user.tool(json!({ "code": format!("/* planned */ {RENAME}"), "dry_run": true }));
    let waiting = json!({ "code": "/* waiting */ await sleep(600_000)", "background": true, "dry_run": true });
    user.send("POST", "/api/v1/runs?wait=0", &[], waiting.to_string());
    eventually("the last has begun", || browser.get("/history").text.contains("/* waiting */"));
    for (program, badges) in [
        ("/* fine */", vec!["Succeeded"]),
        ("/* short */", vec!["Partial", "2 calls failed"]),
        ("/* planned */", vec!["Dry run", "1 planned"]),
        ("/* waiting */", vec!["Running", "Dry run"]),
    ] {
        let row = row(&browser, "/history", program);
        let shown = row.split(r#"<span class="badge"#).skip(1).map(|badge| badge.split(['>', '<']).nth(1).unwrap());
        assert_eq!(Vec::from_iter(shown), badges);
    }
}

#[test]
fn a_search_shows_the_change_that_matched_and_leads_to_it() {
    let (_app, _simulator, user, browser) = start();
    let others = "for (let n = 0; n < 52; n++) await call({method: 'PUT', path: '/aps/00:00:5E:00:53:02/reboot'});";
    let run = user.run(&format!("{others} {RENAME}"))["run_id"].take();
    let link = format!("/history/{}?offset=50", run.as_str().unwrap());
    for search in ["0000.5e00.5301", "east+lobby"] {
        let row = row(&browser, &format!("/history?q={search}"), " → East lobby</a>");
        assert_mentions(&row, &format!("{link}#change-53"));
    }
    assert_mentions(browser.get("/history?q=0000.5e00.5301").text, "<mark>PATCH /aps/00:00:5E:00:53:01</mark>");
    assert_mentions(browser.get("/history?q=east+lobby").text, "<mark>name: East lobby</mark>");
    assert_mentions(browser.get(&link).between("change-53", "</li>"), "<dt>name</dt><dd>East lobby</dd>");
}

#[test]
fn a_result_is_shown_as_fields_and_tables_at_each_address_of_its_run() {
    let (_app, _simulator, user, browser) = start();
    let code = "await save('kept.csv', [1]); return {site: {city: 'Cork'}, aps: [{name: 'A', radios: [{band: 5}]}]}";
    let run = user.tool(json!({ "code": code, "background": true }))["run_id"].take();
    for root in ["/history", "/runs", "/activity"] {
        let page = browser.get(&format!("{root}/{}", run.as_str().unwrap())).text;
        for part in ["<dt>site.city</dt><dd>Cork</dd>", "<td>A</td><td>(band: 5)</td>", ">kept.csv</a>", "await save("]
        {
            assert_mentions(&page, part);
        }
    }
}

#[test]
fn browsing_the_endpoints_leaves_no_record() {
    let (_app, _simulator, _user, browser) = start();
    for (question, found) in [
        ("", "Zones"),
        ("query=reboot+an+AP", "/aps/{apMac}/reboot"),
        ("surface=wsg&tag=Zones", "/rkszones"),
        ("surface=wsg&method=GET&path=/rkszones", "type Reply"),
    ] {
        assert_mentions(&browser.get(&format!("/console/endpoints?{question}")).json()["found"], found);
    }
    assert!(browser.get("/console/endpoints?surface=wsg&method=GET&path=/nothing").json()["problem"].is_string());
    assert_eq!(browser.get("/api/v1/audit?kind=run").json()["results"], json!([]));
}

#[test]
fn home_shows_the_last_changes_and_what_needs_attention() {
    let (_app, simulator, user, browser) = start();
    user.run(&format!("/* made */ {RENAME}"));
    user.tool(json!({ "code": format!("/* planned */ {RENAME}"), "dry_run": true }));
    assert_mentions(row(&browser, "/", "/* made */"), "1 done");
    assert!(!browser.get("/").text.contains("/* planned */"));
    assert_mentions(browser.get("/").text, "Nothing needs your attention");

    simulator.inject(Fault::reply(504, "").on("/aps").method("PATCH"));
    let unanswered = user.run(&RENAME.replace("East", "West"))["run_id"].take();
    user.send(
        "POST",
        "/api/v1/exports",
        &[],
        json!({ "name": "broken", "code": "throw new Error('no such site')" }).to_string(),
    );
    user.send("POST", "/api/v1/exports/broken/execute", &[], "");
    eventually("the export has failed", || browser.get("/").text.contains("no such site"));
    assert_mentions(browser.get("/").between("Needs attention", "</section>"), unanswered.as_str().unwrap());
}

/// Presses the button of that name on `page`, and gives the page that it leads to, once no run on it is under way.
#[track_caller]
fn press(browser: &Browser, page: &str, button: &str) -> String {
    let (before, _) = page.split_once(&format!(">{button}</button>")).unwrap_or_else(|| panic!("no {button}: {page}"));
    let form = before.rsplit("<form").next().unwrap();
    let after = |start: &str| form.split_once(start).unwrap().1.split('"').next().unwrap();
    let fields = ["confirmed", "skip_conflicts"].map(|name| (name, after(&format!(r#"name="{name}" value=""#))));
    let next = browser.post(after(r#"action=""#), &fields).header("location").to_owned();
    eventually("the undo ends", || !browser.get(&next).text.contains("data-live"));
    browser.get(&next).text
}

#[test]
fn an_undo_shows_its_steps_first_and_offers_the_rest_after_a_conflict() {
    let (app, simulator, user, browser) = start();
    let ap = |number| format!("/aps/00:00:5E:00:53:0{number}");
    let rename =
        |number, name| format!("await call({{method: 'PATCH', path: '{}', body: {{name: '{name}'}}}});", ap(number));
    let names = || [1, 2].map(|number| user.result(&format!("return (await call('{}')).body.name", ap(number))));
    let first = names();
    let reboot = format!("await call({{method: 'PUT', path: '{}/reboot'}})", ap(3));
    let run = user.run(&format!("{} {} {reboot}", rename(1, "One"), rename(2, "Two")))["run_id"].take();
    let address = format!("/history/{}", run.as_str().unwrap());
    user.run(&rename(2, "Since"));
    assert_mentions(browser.get(&address).between("change-3", "</li>"), "Cannot be undone");
    let stranger = app.browser(app.user(&simulator, WRITE).id);
    assert_eq!(stranger.post(&format!("/runs/{}/undo", run.as_str().unwrap()), &[("confirmed", "true")]).status, 404);

    let stopped = press(&browser, &browser.get(&address).text, "Undo");
    assert_mentions(&stopped, r#"Two</td><td data-label="It is now">Since"#);
    assert!(!stopped.contains("Undo now") && !stopped.contains("skip_conflicts: "));
    let steps = press(&browser, &stopped, "Undo the rest");
    assert_mentions(&steps, &format!("One → {}", first[0].as_str().unwrap()));
    assert_eq!(names(), ["One", "Since"]);
    assert_mentions(press(&browser, &steps, "Undo now"), &format!(r#"href="{address}""#));
    assert_eq!(names(), [first[0].clone(), json!("Since")]);
    let undone = browser.get(&address).text;
    assert!(undone.contains("has been undone in part") && !undone.contains(">Undo</button>"), "{undone}");
}

#[test]
fn an_undo_offers_the_rest_after_a_step_that_was_refused() {
    let (_app, simulator, user, browser) = start();
    let other = "/aps/00:00:5E:00:53:02";
    let name = || user.result(&format!("return (await call('{other}')).body.name"));
    let first = name();
    let code = format!("await call({{method: 'PATCH', path: '{other}', body: {{name: 'Two'}}}}); {RENAME}");
    let run = user.run(&code)["run_id"].take();
    simulator.inject(Fault::reply(422, "{}").on("/aps/00:00:5E:00:53:01").method("PATCH"));

    let steps = press(&browser, &browser.get(&format!("/history/{}", run.as_str().unwrap())).text, "Undo");
    let stopped = press(&browser, &steps, "Undo now");
    assert_eq!(name(), "Two");
    press(&browser, &stopped, "Undo the rest");
    assert_eq!(name(), first);
}

#[test]
fn a_change_that_did_not_hold_is_not_shown_as_done() {
    let (_app, simulator, user, browser) = start();
    simulator.inject(Fault::reply(204, "").on("/aps").method("PATCH"));
    let run = user.run(RENAME)["run_id"].take();
    let page = browser.get(&format!("/history/{}", run.as_str().unwrap()));
    let change = page.between("change-1", "</li>");
    assert!(
        change.contains("Did not hold") && change.contains("but the controller has") && !change.contains("Done"),
        "{change}"
    );
}
