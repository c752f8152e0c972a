//! `save`, `emit` and `saveAs`.

use std::time::Duration;

use bytesize::ByteSize;
use serde_json::{Value, json};
use sz_mcp::config::Settings;
use sz_mcp::crypto::Digest;
use sz_mcp::model::CHUNK_BYTES;
use sz_mcp::simulator::{Fault, Options, SECRET_PREFIX, Simulator};

use super::{Long, start, start_on_sled, table};
use crate::support::app::{EVERYTHING, READ, TestApp, WRITE, simulator, small};
use crate::support::client::{http, try_http};
use crate::support::{assert_mentions, eventually};

const BACKUP: &str = "const [{id}] = (await paginate('/configuration')).list;
    return call({path: '/configuration/download', query: {backupUUID: id}, saveAs: 'controller.bak'})";

fn on_disk(app: &TestApp) -> Vec<std::path::PathBuf> {
    std::fs::read_dir(app.settings.data_dir.join("files")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn csv_opens_correctly_in_a_spreadsheet() {
    let (app, _simulator, user) = start_on_sled(READ);
    let rows = r#"[{ssid: '=1+1', rssi: -67, name: 'Café, "B"'}, {name: 'two\nlines', tags: {a: [1]}, ssid: null}]"#;
    let file = user.run(&format!("save('../Zone: é.CSV', {rows})"))["files"][0].clone();
    let response = user.download(&file);
    let expected =
        "\u{feff}ssid,rssi,name,tags\r\n'=1+1,-67,\"Café, \"\"B\"\"\",\r\n,,\"two\nlines\",\"{\"\"a\"\":[1]}\"\r\n";
    assert_eq!(response.text, expected);
    assert_eq!(
        [&file["name"], &file["size"], &file["sha256"]],
        [&json!("_Zone_ é.CSV"), &json!(expected.len()), &json!(Digest::of(expected))]
    );
    assert_mentions(response.header("content-disposition"), "attachment; filename=\"_Zone_ _.CSV\"; filename*=UTF-8''");
    assert!(!String::from_utf8_lossy(&std::fs::read(&on_disk(&app)[0]).unwrap()).contains("lines"));
}

#[test]
fn a_column_that_turns_up_late_is_in_the_header_and_every_row() {
    let (app, _simulator, user) = start_on_sled(READ);
    let code =
        "emit(Array.from({length: 6000}, (_, n) => ({n, text: '=é,\\n'.repeat(12)}))); await emit({late: true}); 1";
    let reply = user.run(code);
    let rows = table(&user.download(&reply["files"][0]).text);
    assert_eq!((&reply["result"], rows.len()), (&json!(1), 6002));
    assert_eq!([&rows[0], &rows[6001]], [&["n", "text", "late"], &["", "", "true"]]);
    assert_eq!(rows[6000], ["5999", &format!("'{}", "=é,\n".repeat(12)), ""]);
    eventually("the first draft is gone", || on_disk(&app).len() == 1);
}

#[test]
fn json_is_kept_whole_far_past_the_reply_s_limit() {
    let (_app, _simulator, user) = start(READ);
    let code = format!(
        "const text = '😀'.repeat(600_000);
         await save('big.json', {{a: text, map: new Map([['k', 1n]])}}); await save('rows.json', [text, text, null]);
         await save('none.json', []); await save('exact.txt', 'x'.repeat({CHUNK_BYTES}))"
    );
    let files = user.run(&code)["files"].clone();
    let text = "😀".repeat(600_000);
    assert!(user.download(&files[0]).json() == json!({ "a": text, "map": { "k": 1 } }));
    assert!(user.download(&files[1]).json() == json!([text, text, null]));
    assert_eq!(user.download(&files[2]).json(), json!([]));
    assert!(user.download(&files[3]).text == "x".repeat(CHUNK_BYTES));
}

#[test]
fn a_file_goes_only_to_its_owner_with_enough_access_and_for_a_week() {
    let (app, simulator, user) = start_on_sled(WRITE);
    let file = user.result("save('a.json', 1)");
    let weaker = app.token(user.id, READ);
    assert_eq!([app.user(&simulator, EVERYTHING).download(&file).status, weaker.download(&file).status], [404, 403]);
    assert_eq!(weaker.get("/files").json()["results"], json!([]));
    let url = file["url"].as_str().unwrap();
    assert_eq!(http("GET", url, &[], "").status, 401);
    assert_mentions(http("GET", url, &[("accept", "text/html")], "").header("location"), "/sign-in?next=");
    assert_eq!(app.browser(user.id).get(url).text, "1");

    app.clock.advance(app.settings.limits.file_retention);
    assert_eq!(user.download(&file).status, 404);
    eventually("it is swept", || on_disk(&app).is_empty());
}

#[test]
fn chunks_that_are_swapped_or_cut_off_do_not_open() {
    let (app, _simulator, user) = start_on_sled(READ);
    let file = user.result(&format!("save('a.txt', 'x'.repeat({}))", 2 * CHUNK_BYTES + 5));
    let path = &on_disk(&app)[0];
    let stride = CHUNK_BYTES + 28;
    let whole = std::fs::read(path).unwrap();
    let bearer = format!("Bearer {}", user.token);
    let swapped = [&whole[stride..2 * stride], &whole[..stride], &whole[2 * stride..]].concat();
    for (content, opens) in [(&swapped[..], false), (&whole[..2 * stride], false), (&whole[..], true)] {
        std::fs::write(path, content).unwrap();
        let download = try_http("GET", file["url"].as_str().unwrap(), &[("authorization", &bearer)], b"");
        assert_eq!(download.is_ok(), opens);
    }
}

#[test]
fn a_file_past_a_limit_is_too_large_and_leaves_nothing() {
    let app = TestApp::on_sled(|Settings { limits, .. }| {
        limits.file_size = ByteSize::kib(600);
        limits.files_per_user = ByteSize::mib(1);
        limits.files_per_run = 1;
    });
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let save = |size: u32| user.result(&format!("save('a.txt', 'x'.repeat({size}))"));
    assert_mentions(save(700_000), "larger than 600");
    eventually("it is gone", || on_disk(&app).is_empty());
    let first = save(600_000);
    assert_eq!(json!([first["ok"], save(600_000)["error"]]), json!([true, "too_large"]));
    assert_eq!(user.send("DELETE", &format!("/api/v1/files/{}", first["id"].as_str().unwrap()), &[], "").status, 204);
    eventually("there is room", || save(600_000)["ok"] == true);
    assert_mentions(user.result("await save('a', 1); save('b', 2)"), "at most 1 files");
}

#[test]
fn a_download_is_bound_by_neither_a_call_s_time_and_size_nor_the_run_s_memory() {
    let app = TestApp::on_sled(|Settings { limits, .. }| {
        limits.controller_reply_size = ByteSize::mib(1);
        limits.run_memory = ByteSize::mib(16);
        limits.controller_request = Duration::from_secs(3);
    });
    let simulator = Simulator::start(Options { backup_bytes: 60 << 20, ..small() }).unwrap();
    let user = app.user(&simulator, EVERYTHING);
    assert_eq!(app.token(user.id, READ).result(BACKUP)["error"], "not_permitted");
    simulator.inject(Fault::StallBody(Duration::from_millis(3500)).on("/configuration/download").times(1));
    let reply = user.result(BACKUP);
    assert_eq!(json!([reply["status"], reply["file"]["size"]]), json!([200, 60 << 20]), "{reply}");

    simulator.inject(Fault::Truncate.on("/configuration/download"));
    assert_eq!(user.result(BACKUP)["error"], "network_error");
    eventually("half a file is not kept", || on_disk(&app).len() == 1);
}

#[test]
fn a_saved_reply_is_masked_like_any_other() {
    let (app, simulator, user) = start(READ);
    let row = json!({ "name": "a, \"b\"", "passphrase": format!("{SECRET_PREFIX},1"), "serviceTicket": "ST-9" });
    let rows = Value::from(vec![row; 20_000]).to_string();
    simulator.inject(Fault::reply(200, rows).on("/aps"));
    let request = json!({ "path": "/aps", "saveAs": "aps.json" });
    let masked = user.download(&user.call(request.clone())["file"]);
    assert!(!masked.text.contains(SECRET_PREFIX) && !masked.text.contains("ST-9"));
    assert_eq!(masked.json()[19_999]["name"], "a, \"b\"");
    let trusted = app.token(user.id, EVERYTHING);
    let open = trusted.download(&trusted.call(request.clone())["file"]).text;
    assert_eq!((open.matches(SECRET_PREFIX).count(), open.contains("ST-9")), (20_000, false));

    simulator.clear_faults();
    let headers = vec![("content-disposition".into(), "attachment".into())];
    simulator.inject(Fault::Reply { status: 200, headers, body: b"key=1".into() }.on("/aps"));
    assert_mentions(user.call(request), "needs secrets");
    let refused = user.run("call({path: '/rkszones/none', saveAs: 'zone.json'})");
    assert!(refused["result"]["body"].is_object() && refused["files"].is_null(), "{refused}");
}

#[test]
fn a_log_longer_than_a_reply_is_saved_whatever_its_punctuation() {
    let app = TestApp::with_limits(|limits| limits.controller_reply_size = ByteSize::kib(512));
    let simulator = simulator();
    let user = app.user(&simulator, READ);
    let request = json!({ "path": "/aps", "saveAs": "a.log" });
    let answer = |kind: &str, log: &str| {
        let headers = vec![("content-type".into(), kind.into())];
        simulator.inject(Fault::Reply { status: 200, headers, body: log.into() }.on("/aps").times(1));
        user.call(request.clone())
    };
    for log in ["[2027-01-02] up\n".repeat(50_000), format!("a 19\" rack\n{}", "up, down\n".repeat(100_000))] {
        assert!(user.download(&answer("text/plain", &log)["file"]).text == log);
        assert_eq!(answer("application/octet-stream", &log.replace(['\n', ','], " "))["error"], "not_permitted");
    }
}
