use serde_json::{Value, json};
use sz_mcp::model::{Access, Level};
use sz_mcp::simulator::{Fault, SECRET_PREFIX};

use super::{AP, assert_refused, start, wlan};
use crate::support::app::{EVERYTHING, READ, WRITE};
use crate::support::assert_mentions;

const READ_SECRETS: Access = Access { level: Level::Read, secrets: true };

#[test]
fn secrets_are_masked_unless_the_token_may_see_them() {
    let (app, simulator, user) = start(READ);
    let trusted = app.token(user.id, READ_SECRETS);
    let guest = json!({ "path": wlan(&user, "Guest") });
    assert_eq!(user.call(guest.clone())["body"]["encryption"]["passphrase"], "[masked]");
    assert_mentions(&trusted.call(guest)["body"]["encryption"]["passphrase"], SECRET_PREFIX);

    let error = json!({ "password": "x", "psk": "", "secret": null, "serviceTicket": "ST-1", "publicKey": "p" });
    simulator.inject(Fault::reply(500, error.to_string()).on("/aps"));
    let masked =
        json!({ "password": "[masked]", "psk": "", "secret": null, "serviceTicket": "[masked]", "publicKey": "p" });
    assert_eq!(user.call(json!({ "path": AP }))["body"], masked);
    let unmasked = &trusted.call(json!({ "path": AP }))["body"];
    assert_eq!([&unmasked["password"], &unmasked["serviceTicket"]], ["x", "[masked]"]);
}

#[test]
fn files_that_cannot_be_masked_need_secrets() {
    let (app, simulator, user) = start(WRITE);
    let backups = user.call(json!({ "surface": "switchm", "method": "POST", "path": "/switchconfig", "body": {} }));
    let backup = backups["body"]["list"][0]["id"].as_str().unwrap();
    let switch = json!({ "surface": "switchm", "path": format!("/switchconfig/download/{backup}") });
    simulator.reset_observations();
    for request in [
        switch.clone(),
        json!({ "path": "/configuration/download?backupUUID=1" }),
        json!({ "path": format!("{AP}/supportLog") }),
        json!({ "method": "POST", "path": format!("{AP}/apPacketCapture/download") }),
    ] {
        assert_refused(&user, request, "needs secrets access");
    }
    assert!(simulator.requests().iter().all(|request| request.path.ends_with("/openapi")));
    assert_mentions(app.token(user.id, READ_SECRETS).call(switch), SECRET_PREFIX);

    let headers = vec![("content-disposition".into(), "attachment; filename=keys.csv".into())];
    simulator.inject(Fault::Reply { status: 200, headers, body: "ann,hunter2".into() }.on("/newer"));
    assert_refused(&user, json!({ "path": "/newer/report" }), "the reply is a file");
}

#[test]
fn a_secret_cannot_be_found_by_searching_or_sorting_on_it() {
    let (app, _simulator, user) = start(READ);
    let query = |body: Value| json!({ "method": "POST", "path": "/query/dpsk", "body": body });
    let search =
        |fields: Value| query(json!({ "fullTextSearch": { "type": "AND", "value": "1001", "fields": fields } }));
    let found = app.token(user.id, READ_SECRETS).call(search(json!(["passphrase"])));
    assert_eq!(found["body"]["totalCount"], 1, "the controller does give keys away like this");

    for request in [
        search(json!(["passphrase"])),
        search(json!(["userName", " PassPhrase.raw"])),
        search(json!(["passphrase^2"])),
        search(json!(["pass*"])),
        search(json!(["_all"])),
        search(json!([])),
        search(json!([""])),
        search(json!(null)),
        query(json!({ "sortInfo": { "sortColumn": "passphrase", "dir": "ASC" } })),
        query(json!({ "extraFilters": [{ "type": "passphrase", "value": "m", "operator": "gt" }] })),
        query(json!({ "extraNotFilters": [{ "type": "SHARED_SECRET", "value": "m" }] })),
        query(json!({ "criteria": "passphrase=m" })),
        query(json!({ "sortInfo": { "sortColumn": "passphrase" } }).to_string().into()),
        json!({ "path": "/identity/guestpass", "query": { "key": "1234" } }),
        json!({ "path": "/aps?sortColumn=password" }),
        json!({
            "surface": "switchm", "method": "POST", "path": "/configurationHistory/detail/query",
            "body": { "fullTextSearch": { "type": "AND", "value": "radius-server key a" } },
        }),
    ] {
        assert_refused(&user, request, "needs secrets access");
    }
    assert_eq!(user.call(search(json!(["userName"])))["status"], 200);
}

#[test]
fn a_mask_is_never_written_back() {
    let (app, simulator, user) = start(WRITE);
    let path = wlan(&user, "Guest");
    let encryption = &user.call(json!({ "path": path }))["body"]["encryption"];
    let escaped = r#"{"encryption": {"passphrase": "\u005bmasked\u005d"}}"#;
    let file = json!({ "uploadFile": { "base64": "YW5uLCxbbWFza2VkXQ==" } });
    for request in [
        json!({ "method": "PATCH", "path": path, "body": { "encryption": encryption } }),
        json!({ "method": "PATCH", "path": path, "body": escaped }),
        json!({ "method": "PATCH", "path": path, "query": { "passphrase": "[masked]" } }),
        json!({ "method": "POST", "path": format!("{path}/dpsk/upload"), "files": file }),
    ] {
        assert_refused(&user, request.clone(), "would overwrite the real secret");
        assert_refused(&app.token(user.id, EVERYTHING), request, "would overwrite the real secret");
    }
    assert_eq!(simulator.counts().attempted_changes, 0);
    let encryption = json!({ "method": "WPA2", "algorithm": "AES", "passphrase": "a new passphrase" });
    assert_eq!(user.call(json!({ "method": "PATCH", "path": path, "body": { "encryption": encryption } }))["ok"], true);
}

#[test]
fn keys_that_a_call_generated_are_shown_that_once() {
    let (_app, _simulator, user) = start(WRITE);
    let keys = format!("{}/dpsk", wlan(&user, "Residents"));
    let made =
        user.call(json!({ "method": "POST", "path": format!("{keys}/batchGenUnbound"), "body": { "amount": 1 } }));
    let key = made["body"]["dpskInfoList"][0]["passphrase"].as_str().unwrap();
    assert_eq!(key.len(), 12);
    let listed = user.call(json!({ "path": keys }));
    assert_mentions(&listed, made["body"]["dpskInfoList"][0]["id"].as_str().unwrap());
    assert!(!listed.to_string().contains(key));
}

#[test]
fn no_spelling_or_wrapping_gets_a_secret_past_the_mask() {
    let (_app, simulator, user) = start(WRITE);
    let plain = json!({ "passphrase": "hunter22" }).to_string();
    let utf16: Vec<_> = plain.encode_utf16().flat_map(u16::to_le_bytes).collect();
    // A stored block of gzip holds its text as it is.
    let gzip = [b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x01\x19\0\xe6\xff", plain.as_bytes()].concat();
    let encoded = vec![("content-encoding".into(), "gzip".into())];
    let pairs = json!({ "list": vec![json!({ "value": "hunter22", "id": 7, "name": "password" }); 20_000] });
    for (fault, is_ok) in [
        (Fault::reply(200, r#"{"PSK": "hunter22", "PRE_SHARED_KEY": "hunter22"}"#), true),
        (Fault::reply(200, json!({ "config": json!({ "inner": plain }).to_string() }).to_string()), true),
        (Fault::reply(200, pairs.to_string()), true),
        (Fault::reply(422, r#"{"message": "The passphrase 'hunter22' is in use"}"#), false),
        (Fault::reply(200, r#"{"success": false, "error": {"message": "Aaa[secret=hunter22]"}}"#), false),
        (Fault::reply(200, utf16), false),
        (Fault::reply(200, gzip.clone()), false),
        (Fault::Reply { status: 200, headers: encoded, body: gzip }, false),
    ] {
        simulator.inject(fault.on(AP).times(2));
        let reply = user.run(&format!(
            r#"const [read, saved] = [await call("{AP}"), await call({{path: "{AP}", saveAs: "ap.json"}})];
               return [read.ok, saved.ok, JSON.stringify(read).replaceAll("\\u0000", "").includes("hunter22")]"#
        ));
        assert_eq!(reply["result"], json!([is_ok, is_ok, false]), "{reply}");
        assert!(!reply.to_string().contains("hunter22"), "{reply}");
        if is_ok {
            let file =
                user.send("GET", &format!("/api/v1/files/{}", reply["files"][0]["id"].as_str().unwrap()), &[], "");
            assert!(file.text.contains("[masked]") && !file.text.contains("hunter22"));
        }
    }

    let rotate = json!({ "method": "PATCH", "path": wlan(&user, "Guest"), "body": { "encryption": { "passphrase": "hunter22" } } });
    simulator.inject(Fault::reply(422, r#"{"message": "hunter22 is too weak"}"#).on("/rkszones").method("PATCH"));
    for dry_run in [true, false] {
        let reply = user.tool_text(json!({ "code": "return call(input)", "input": rotate, "dry_run": dry_run }));
        assert!(reply.contains("[masked]") && !reply.contains("hunter22"), "{reply}");
    }
    simulator.clear_faults();
    simulator.inject(Fault::reply(200, r#"{"failed": ["hunter22 is weak"]}"#).on(AP));
    let pair = json!({ "method": "PATCH", "path": AP, "body": { "name": "password", "value": "hunter22" } });
    let reply = user.tool_text(json!({ "code": "return call(input)", "input": pair }));
    assert!(reply.contains("[masked] is weak") && !reply.contains("hunter22"), "{reply}");
    for stand_in in ["[MASKED]", "my-[Masked]", "<redacted>", "********"] {
        let mut request = rotate.clone();
        request["body"]["encryption"]["passphrase"] = stand_in.into();
        assert_refused(&user, request, "would overwrite the real secret");
    }
}
